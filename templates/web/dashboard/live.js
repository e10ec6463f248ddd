// Keeps an open page up to date with short requests, none of which waits for news. Pages work without it.
"use strict";

const main = document.querySelector("main");
const sessionChanges = new BroadcastChannel("runway");
const failing = new Set();
let isLeaving = false;

// Runs `step` on `url()`'s answer every `seconds()` while the page is visible, and at once when it is shown again.
// Returns a function that makes it ask now, or as soon as the request that is under way has ended.
function poll(seconds, url, step) {
  let wake, isDue = false, isUrgent = false, answeredAt = new Date();
  const askNow = () => {
    isDue = true;
    wake();
  };
  document.addEventListener("visibilitychange", askNow);
  sessionChanges.addEventListener("message", () => {
    isUrgent = true; // a hidden page must be cleared too
    askNow();
  });
  (async () => {
    for (let failures = 0; ; ) {
      if (!isDue) {
        await new Promise((resolve) => {
          wake = resolve;
          setTimeout(resolve, Math.min(seconds() * 2 ** failures, 30) * 1000);
        });
      }
      const mayRest = document.hidden && !isUrgent;
      isDue = isUrgent = false;
      if (mayRest) continue;
      try {
        const response = await fetch(url(), { signal: AbortSignal.timeout(15000) });
        if (response.status === 401 || response.status === 404) return leave();
        if (!response.ok) throw new Error(response.statusText);
        await step(response);
        [failures, answeredAt] = [0, new Date()];
        failing.delete(url);
      } catch {
        failures += 1;
        if (Date.now() - answeredAt > 5000) failing.add(url);
      }
      const stale = document.getElementById("stale");
      if (failures) stale.querySelector("time").textContent = `${answeredAt.toISOString().slice(11, 19)} UTC`;
      stale.hidden = !failing.size;
    }
  })();
  return askNow;
}

// What is shown is no longer this person's to see. It goes first, in case the reload gets no answer.
function leave() {
  if (isLeaving) return; // each poll finds out, and a second reload would cut the first short
  isLeaving = true;
  main.replaceChildren();
  document.title = "Runway";
  location.reload();
}

// Makes `node` like `fresh` in place, so that focus, folds, scrolling and selection stay.
function morph(node, fresh) {
  if (node.id === "unfold" || node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) return void (node.nodeValue = fresh.nodeValue);
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open") continue;
    if (fresh.hasAttribute(name)) node.setAttribute(name, fresh.getAttribute(name));
    else node.removeAttribute(name);
  }
  const spare = new Set(node.childNodes), wanted = [...fresh.childNodes];
  const take = (fits) => {
    for (const child of spare) if (fits(child)) return spare.delete(child) && child;
  };
  const matches = wanted
    .map((it) => take((child) => (it.id ? child.id === it.id : it.nodeType === Node.ELEMENT_NODE && child.isEqualNode(it))))
    .map((match, at) => match ?? (wanted[at].id ? undefined : take((child) => !child.id && isAlike(child, wanted[at]))));
  for (const child of spare) child.remove();
  wanted.forEach((it, at) => {
    const child = matches[at] ?? it;
    if (node.childNodes[at] !== child) node.insertBefore(child, node.childNodes[at] ?? null);
    if (child !== it) morph(child, it);
  });
}

function isAlike(one, other) {
  return one.nodeName === other.nodeName && one.classList?.[0] === other.classList?.[0];
}

function followParts(parts, seconds) {
  return poll(seconds, () => parts[0].dataset.live || location.href, async (response) => {
    if (response.redirected) return location.replace(response.url);
    const page = new DOMParser().parseFromString(await response.text(), "text/html"), focused = document.activeElement;
    for (const part of parts) morph(part, page.getElementById(part.id));
    if (document.activeElement !== focused) focused.focus({ preventScroll: true }); // its row has moved
    document.title = page.title;
    offerUnfolding();
  });
}

// A run that has ended can go on again, as when its state is unlocked.
function followLog(log, refresh) {
  log.scrollTop = log.scrollHeight; // its end says how it went
  poll(() => (isRunning(log) ? 1 : 10), () => `${log.dataset.url}?from=${log.dataset.next}`, async (response) => {
    const news = await response.json();
    const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
    if (news.html) log.insertAdjacentHTML("beforeend", news.html);
    log.dataset.next = news.next;
    if (isAtEnd) log.scrollTop = log.scrollHeight;
    if (news.running !== isRunning(log)) refresh?.();
    log.toggleAttribute("data-running", news.running);
  });
}

function isRunning(log) {
  return log?.hasAttribute("data-running");
}

function offerUnfolding() {
  const button = document.getElementById("unfold");
  if (!button?.hidden) return;
  let open = false;
  button.hidden = false;
  button.addEventListener("click", () => {
    open = !open;
    for (const change of document.querySelectorAll("details.change")) change.open = open;
    button.textContent = open ? "Fold all" : "Unfold all";
  });
}

if (main.dataset.check) {
  const parts = [...document.querySelectorAll("[data-live]")], log = document.querySelector("#log[data-url]");
  const refresh = parts.length ? followParts(parts, () => (isRunning(log) ? 3 : 10)) : null;
  if (log) followLog(log, refresh);
  if (!log && !parts.length) poll(() => 10, () => main.dataset.check, () => {});
  addEventListener("pageshow", (event) => event.persisted && leave());
  document.querySelectorAll(".app-log").forEach((it) => (it.scrollTop = it.scrollHeight));
  offerUnfolding();
} else {
  sessionChanges.postMessage("signed out"); // perhaps: the other tabs ask
}
