"""The pages in Chromium, at the widths of a desktop and of a phone. SCREENSHOTS names a folder for pictures."""

import os
import re
import time
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect

from bot.adapters.store.runs import History
from bot.core.deploy.app_logs import LogEvent
from bot.core.deploy.drift import Drift
from bot.core.deploy.operations import Deploy, Rollback, Status
from bot.core.spec.catalog import AppEnv
from bot.core.spec.rollback import Pin
from bot.flows import run_recorder
from bot.runtime.logs import log
from bot.sandbox.people import wait_for
from tests.browser import chromium, sign_in
from tests.previews import platform_with_previews
from tests.support import SHOP, app_plan, resource

pytestmark = pytest.mark.slow
MARKUP = '<img src=x onerror="document.title=1">'
DATA_LOSS = app_plan(resource("delete", {"id": "db"}, address="aws_db_instance.this"))
SCREENS = {"desktop": {"width": 1280, "height": 900}, "phone": {"width": 360, "height": 740}}
SCROLLS_SIDEWAYS = """[document.documentElement, ...document.querySelectorAll("main :is(.card, pre)")]
    .filter((it) => it.scrollWidth > it.clientWidth + 1).map((it) => it.id || it.className || it.tagName)"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as shared:
        yield shared


@pytest.fixture
def new_page(browser):
    """Each is a tab of the same person."""
    context = browser.new_context(viewport=SCREENS["desktop"])
    yield context.new_page
    context.close()


@pytest.fixture
def app():
    return "shop"


def fits_every_screen(page, name):
    for screen, size in SCREENS.items():
        page.set_viewport_size(size)
        assert page.evaluate(SCROLLS_SIDEWAYS) == [], f"{name} on a {screen}"
        if folder := os.environ.get("SCREENSHOTS"):
            for scheme in ("dark", "light"):
                page.emulate_media(color_scheme=scheme)
                page.screenshot(path=Path(folder) / f"{name}-{screen}-{scheme}.png", full_page=True)


def test_someone_on_call_finds_what_failed_what_runs_and_what_to_do_on_a_phone(watch, new_page):
    seen = watch({"dev": {}, "prod": {"after": "dev", "approvals": 1}})
    story, keys = seen.story, {"environments": {"dev": {}, "prod": {}}, "database": True, "redis": True}
    keys |= {"workers": {"mail": {"command": ["celery", "worker"], "count": 2}}}
    keys |= {"jobs": {"tidy": {"command": ["bin/tidy"], "schedule": "0 3 * * *"}}}
    story.deployed("v1", image="ghcr.io/acme/shop:1.5", **keys)
    story.wait(600)
    story.deployed("v2", image="ghcr.io/acme/shop:1.6", variables={"MODE": "fast"}, **keys)
    story.aws.simulate("rollouts", "prod/shop", "FAILED")
    number = story.land("v3", story.file(image="ghcr.io/acme/shop:1.7.0", count=5, **keys))
    story.settle()
    now = int(seen.world.timeline.now() * 1000)
    lines = ["Listening on :8080", "DB_PASSWORD=hunter2", "GET /" + "long/" * 60]
    tasks = seen.world.aws.targets.of(AppEnv("shop", "prod")).cloud.tasks
    tasks.logged += [LogEvent(now, "/runway/prod/shop", "ecs/app/0a1b2c3d4e", it, it) for it in lines]
    seen.publish()

    page = new_page()
    sign_in(page, seen.url, "ann")
    fits_every_screen(page, "overview")
    failed = page.get_by_label("shop (prod): failed")
    expect(failed).to_be_in_viewport(ratio=1)
    assert failed.bounding_box()["y"] < page.get_by_label("shop (dev): deployed").bounding_box()["y"]
    for told in ("shop (prod)", "image 1.6 → 1.7.0, count 1 → 5", f"#{number}", "UTC"):
        expect(page.locator(".runs tbody tr", has_text="failed")).to_contain_text(told, use_inner_text=True)

    page.get_by_role("link", name="shop", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("shop (prod) failed")
    expect(page.get_by_label("What next")).to_be_in_viewport()
    expect(page.get_by_label("What next").locator("p code").last).to_have_text("/runway apply")
    expect(page.locator("#live .facts dd").first).to_have_text("ghcr.io/acme/shop:1.6")
    fits_every_screen(page, "app")

    for link, name, shown in (
        ("Plan and log", "run", "ECS rolled back"),
        ("Logs", "logs", "DB_PASSWORD=***"),
        ("Compare with the live deploy", "compare", "fast removed"),
    ):
        page.get_by_role("link", name=link, exact=True).first.click()
        expect(page.locator("main")).to_contain_text(shown)
        fits_every_screen(page, name)
        page.get_by_role("link", name="shop (prod)").first.click()

    page.get_by_role("link", name="Compare deploys").click()
    page.get_by_label("From").select_option(index=2)
    page.get_by_label("To", exact=False).last.select_option(index=0)
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("#differences tr")).to_have_text([re.compile("shop:1.5 → .*1.7.0"), re.compile("count.*1 → 5")])

    story.aws.simulate("rollouts", "prod/shop", "COMPLETED")
    story.reviewer.push("main", story.file(image="ghcr.io/acme/shop:1.8", **keys | {"database": False}))
    story.settle()
    seen.publish()
    for env, name in (("dev", "held"), ("prod", "waiting")):
        page.goto(seen.url + seen.path(env))
        expect(page.get_by_role("heading", level=1)).to_contain_text(name)
        fits_every_screen(page, name)
    page.goto(f"{seen.url}/nothing")
    fits_every_screen(page, "missing")


def test_previews_fit_every_screen(watch, new_page):
    seen = watch(platform=platform_with_previews())
    story, both = seen.story, {"environments": {"dev": {}, "preview": {}}}
    story.deployed("v1", **both)
    story.aws.simulate("rollouts", "preview/shop-pr-3", "FAILED")
    for version in (2, 3):
        story.reviewer.say(story.planned(f"v{version}", image=f"shop:{version}", **both), "/runway preview")
    story.settle()
    seen.publish()
    page = new_page()
    sign_in(page, seen.url, "ann")
    expect(page.locator("#previews .pill")).to_have_text(["failed", "running"])
    page.locator("#previews summary").click()
    fits_every_screen(page, "previews")


def test_an_open_page_keeps_focus_and_folds_as_it_updates_and_says_when_it_cannot(start, own_github, new_page):
    replica = start()
    context, page = replica.context(), new_page()
    own_github.hub.access.user_token("ann")

    def deploy(app, status, **fields):
        context.deploys.save(Deploy(context.repository.id, AppEnv(app, "dev"), "c" * 40, "d", status, **fields))

    for app in ("blog", "shop"):
        deploy(app, Status.SUCCEEDED, url=f"https://{app}.example.test", outputs=(("note", f"of {app}"),))
    page.clock.install()
    sign_in(page, replica.url, "ann")
    page.get_by_text("1 output").last.click()
    link = page.get_by_role("link", name="shop.example.test")
    link.focus()
    deploy("shop", Status.HELD, pulls=(7,))
    page.clock.fast_forward(10_000)
    expect(page.locator(".counts")).to_have_text("2 deployed 1 stuck 0 drifted")
    expect(page.locator(".grid tbody tr").first).to_contain_text(re.compile(r"shop.*held\s+#7", re.DOTALL))
    expect(link).to_be_focused()
    expect(page.get_by_text("of shop")).to_be_visible()
    expect(page.get_by_text("of blog")).to_be_hidden()

    stale = page.get_by_role("status")
    expect(stale).to_be_hidden()
    page.route("**/*", lambda route: route.abort())
    page.clock.fast_forward(10_000)
    expect(stale).to_contain_text(re.compile(r"out of date: Runway last answered at \d\d:\d\d:\d\d UTC"))
    expect(stale).to_be_in_viewport()
    page.unroute("**/*")
    page.clock.fast_forward(30_000)
    expect(stale).to_be_hidden()


def test_an_open_run_gets_its_plan_its_lines_and_its_end_and_is_cleared_by_signing_out(start, own_github, new_page):
    replica = start()
    context, page, other = replica.context(), new_page(), new_page()
    own_github.hub.access.user_token("ann")
    sign_in(other, replica.url, "ann")
    deploy = context.deploys.save(Deploy(context.repository.id, SHOP, "c" * 40, "d"))
    with context.runs.following(lambda: deploy, None) as run:
        log.info("first line")
        wait_for("the run", lambda: History(replica.database, [context.repository.id]).get(run.id))
        page.goto(f"{replica.url}/runs/{run.id}")
        expect(page.get_by_role("heading", level=1)).to_contain_text("running")
        deploy = replace(deploy, plan=DATA_LOSS)
        log.info("second line")
        expect(page.get_by_role("log")).to_contain_text(re.compile("first line.*second line", re.DOTALL))
        page.get_by_role("button", name="Unfold all").click()
        for number in range(100):
            log.info(f"line {number}")
        run.end_as(context.deploys.save(replace(deploy, status=Status.SUCCEEDED)))
    expect(page.get_by_role("heading", level=1)).to_contain_text("succeeded")
    expect(page.get_by_role("button", name="Fold all")).to_be_focused()
    page.reload()
    assert page.get_by_role("log").evaluate("log => log.scrollTop") > 0

    requests = []
    page.on("request", lambda request: requests.append(request.resource_type))
    other.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("link", name="Sign in with GitHub")).to_be_visible(timeout=8000)
    assert "second line" not in page.content()
    assert requests.count("document") == 1


def test_a_page_is_cleared_by_a_sign_out_that_comes_during_its_request(start, own_github, new_page):
    replica, page, other, held = start(), new_page(), new_page(), []
    replica.context()
    own_github.hub.access.user_token("ann")
    page.clock.install()
    sign_in(other, replica.url, "ann")
    page.goto(replica.url)
    page.clock.pause_at(time.time() + 5)  # so that no later poll clears it
    page.route("**/*", lambda route: held.append((route, route.fetch())), times=1)
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    wait_for("the request", lambda: page.title() and held)

    page.evaluate("void sessionChanges.addEventListener('message', () => (window.isTold = true))")
    other.get_by_role("button", name="Sign out").click()
    wait_for("the message", lambda: page.evaluate("window.isTold"))
    ((route, response),) = held
    route.fulfill(response=response)
    expect(page.get_by_role("link", name="Sign in with GitHub")).to_be_visible(timeout=8000)


def test_the_overview_puts_trouble_first_and_text_stays_text_in_light_and_dark(start, own_github, new_page):
    replica, now = start(), int(time.time())
    context = replica.context()
    own_github.hub.access.user_token("ann")

    def deploy(app, env, commit, status=Status.SUCCEEDED, **fields):
        kind = Rollback if "pin" in fields else Deploy
        new = kind(context.repository.id, AppEnv(app, env), commit * 40, "d", status, ended_at=now - 60, **fields)
        return context.deploys.save(new)

    earlier = deploy("blog", "dev", "0")
    deploy("blog", "dev", "1", url="javascript:alert(1)", outputs=(("note", MARKUP),))
    deploy("blog", "prod", "2", pin=Pin("3" * 40, "2" * 40, "ann"))
    deploy("gone", "dev", "4", plan=app_plan(teardown=True))
    shop = deploy("shop", "dev", "5", url="https://shop.example.test")
    deploy("wiki", "dev", "6")
    deploy("wiki", "dev", "7", Status.FAILED, error=MARKUP, pulls=(9,))
    context.drifts.save(Drift(SHOP, "5" * 40, now, DATA_LOSS, issue=8, deploy_id=shop.id))
    context.drifts.save(Drift(AppEnv("blog", "dev"), "0" * 40, now, DATA_LOSS, deploy_id=earlier.id))
    with context.runs.recorded("plan", commit="8" * 40) as run:
        log.info(MARKUP)
        run.plans = (app_plan(resource("update", {"text": "old"}, {"text": MARKUP + "x" * 5000})),)
    run_recorder.finish_saving()

    page, complaints = new_page(), []
    page.clock.install()
    sign_in(page, replica.url, "ann")
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    rows = page.locator(".grid tbody tr")
    expect(rows).to_have_text(
        [
            re.compile(r"wiki.*failed\s+#9.*6666666", re.DOTALL),
            re.compile(r"shop.*deployed\s+drift: data loss.*shop.example.test\s+5555555", re.DOTALL),
            re.compile(r"blog.*deployed.*javascript:alert\(1\)\s+1111111.*rolled back.*3333333", re.DOTALL),
        ]
    )
    expect(page.locator(".counts")).to_have_text("4 deployed 1 stuck 1 drifted")
    page.get_by_text("1 output").click()
    expect(page.get_by_text(MARKUP)).to_be_visible()
    expect(page.locator("a[href^=javascript]")).to_have_count(0)

    shown = {
        "/repos/acme/shop/apps/dev/wiki": MARKUP,
        "/repos/acme/shop/apps/dev/shop": "Every table in it is deleted.",
        f"/runs/{run.id}": "x" * 5000,
        "/": "Recent runs",
    }
    page.set_viewport_size({"width": 390, "height": 800})
    for path, text in shown.items():
        page.goto(replica.url + path)
        assert text in page.inner_text("main")
        assert page.locator("main img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 390

    def brightness(scheme):
        page.emulate_media(color_scheme=scheme)
        colours = page.evaluate("(it => [it.backgroundColor, it.color])(getComputedStyle(document.body))")
        return [min(map(int, re.findall(r"\d+", colour))) > 128 for colour in colours]

    assert (brightness("light"), brightness("dark")) == ([True, False], [False, True])
    deploy("wiki", "dev", "7")
    page.clock.fast_forward(10_000)
    expect(page.locator(".counts")).to_have_text("4 deployed 0 stuck 1 drifted")
    assert complaints == []
