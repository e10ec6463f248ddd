"""A thousand apps beside ten, and a burst in one repository beside a quiet one."""

import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from flask import Flask

from benchmarks.installation import Cost, Installation, files_of, installation
from benchmarks.results import Results
from bot.adapters.store.sessions import Sessions
from bot.core.approval.verdict import CHECK_NAME
from bot.sandbox.people import wait_for
from bot.web.dashboard import site
from tests.postgres import Postgres

_APPS_IN_A_REPOSITORY = 5
_WORKERS = 3
_PUSHES = 15
_SWEEPS_AN_HOUR = 12


class Fleet:
    """Three pull requests are open for each ten apps, and every other one is approved."""

    def __init__(self, made: Installation, apps: int) -> None:
        self.made, self.pushes = made, list[Cost]()
        stories = made.deploy([f"team{n}" for n in range(apps // _APPS_IN_A_REPOSITORY)], _APPS_IN_A_REPOSITORY)
        opened = []
        for n in range(apps * 3 // 10):
            story, app = stories[n % len(stories)], n // len(stories)
            opened.append((story, story.author.propose(f"bump-{app}", files_of(story, range(app, app + 1), 2))))
        made.world.settle()
        for story, number in opened[1::2]:
            story.reviewer.review(number)
        made.leave_the_world()
        self._story, self._number = opened[0]
        self._commits = self._later_commits()
        made.fork(_WORKERS)

    def push(self) -> float:
        """Returns the seconds that its review ran. Before that it waits for a worker's next look."""
        commit, hub = self._commits.pop(0), self.made.hub
        with hub.lock:
            self._story.author.set_branch("bump-0", commit)
        delivery = hub.hooks.log[-1]
        with self.made.measured(self.pushes):
            self.made.deliver(delivery)
        if self._story.repo.latest_checks(commit)[CHECK_NAME]["conclusion"] != "action_required":
            raise RuntimeError(f"The push was not planned: {self._story.repo.latest_checks(commit)}")
        _, started, ended = _times(self.made, f"%:delivery-{delivery.guid}")[0]
        return ended - started

    def _later_commits(self) -> list[str]:
        commits = [self._story.repo.pull(self._number).head]
        for version in range(3, 3 + _WORKERS + _PUSHES):
            commits.append(self.made.hub.objects.edit(commits[-1], files_of(self._story, range(1), version)))
        return commits[1:]


@dataclass
class Fleets:
    results: Results
    folder: Path
    apps: int = 1000

    def fleet(self) -> None:
        with ExitStack() as stack:
            postgres, started = stack.enter_context(closing(Postgres())), time.perf_counter()

            def fleet_of(apps: int) -> Fleet:
                made = installation(self.folder / f"fleet-{apps}", postgres.new_database(), apps)
                return Fleet(stack.enter_context(made), apps)

            small, large = fleet_of(10), fleet_of(self.apps)
            small.made.start()
            large.made.start()
            self.results.note(f"{self.apps:,} apps deployed twice in {time.perf_counter() - started:.0f} s")
            self._idle_sweep(large.made)
            self._pushes(small, large)
            self._overview(large.made)
            size = large.made.jobs("pg_database_size(current_database())", "true LIMIT 1")[0][0]
            self.results.note(f"the database has {size / 1e6:.0f} MB")

    def burst(self) -> None:
        with closing(Postgres()) as postgres, installation(self.folder / "burst", postgres.new_database(), 2) as made:
            busy, quiet = made.deploy(["busy", "quiet"], 1)
            made.leave_the_world()
            many, few = _opened(made, busy, 300), _opened(made, quiet, 5)
            made.fork(1)
            made.start()
            for delivery in many:
                made.deliver(delivery)
            # A new worker takes its first job up to a second after its start, whether or not there is a burst.
            wait_for("the burst to begin", lambda: made.jobs(condition="status = 'PENDING'")[0][0])
            for delivery in few:
                made.deliver(delivery)
                time.sleep(2)
            made.settle()
            if not all(busy.author.check(pull.number)["conclusion"] for pull in busy.repo.pulls):
                raise RuntimeError("A pull request of the burst has no finished check.")
            reviews, theirs = _times(made, f"{busy.repo.id}:review:%"), _times(made, f"{busy.repo.id}:%")
            waits = [(queued, started) for queued, started, _ in _times(made, f"{quiet.repo.id}:review:delivery-%")]
        if max(queued for queued, _ in waits) > max(started for _, started, _ in theirs):
            raise RuntimeError("The burst was over before the quiet repository's last pull request.")
        self.results.target(f"{len(reviews)} runs for 300 reviews (under 2 each)", len(reviews) < 600)
        self.results.note(f"{len(theirs)} runs of any kind, as each review also has its base planned")
        waited, longest = max(end - start for start, end in waits), max(end - start for _, start, end in theirs)
        self.results.target(
            f"the quiet one waited up to {waited:.2f} s (one job, up to {longest:.2f})", waited <= longest
        )

    def _idle_sweep(self, made: Installation) -> None:
        """Each worker begins with a new token, as it does once an hour, and so with no answer that it can use again."""
        costs: list[Cost] = []
        for name in ("first", "second", None):
            with made.measured(costs):
                made.sweep(name)
        first, second, in_full = costs
        for name, cost in (("idle sweep", second), ("in full", in_full)):
            self.results.note(
                f"{name}: {cost.seconds:.1f} s, {cost.cpu_seconds:.1f} s of CPU, {cost.jobs} jobs, "
                f"{cost.queries:,} queries, {cost.calls} calls, {cost.quota} of quota"
            )
        hourly = first.quota + (_SWEEPS_AN_HOUR - 1) * second.quota
        full = _WORKERS * in_full.quota  # within an hour, nearly every repository has come to every worker
        self.results.target(f"{hourly} of quota an hour, against {full:,} in full (a tenth)", hourly <= full / 10)

    def _pushes(self, small: Fleet, large: Fleet) -> None:
        seconds = [(small.push(), large.push()) for _ in range(_WORKERS + _PUSHES)][_WORKERS:]
        figures = {"s": [median(times) for times in zip(*seconds, strict=True)]}
        for name in ("calls", "queries"):
            figures[name] = [median(getattr(cost, name) for cost in it.pushes[_WORKERS:]) for it in (small, large)]
        for name, (few, many) in figures.items():
            text = f"a push: {many:.3g} {name}, and {few:.3g} at 10 apps: {many / few:.2f} times (within 1.5)"
            self.results.target(text, many <= 1.5 * few)

    def _overview(self, made: Installation) -> None:
        app = Flask("runway")
        app.register_blueprint(site.blueprint(made.services))
        started = time.perf_counter()
        site.warm_up(made.database, str(made.services.settings.dashboard_url))
        self.results.note(f"a start prepares the overview in {(time.perf_counter() - started) * 1000:.0f} ms")
        browser, seconds = app.test_client(), []
        browser.set_cookie("runway", Sessions(made.database).open("unused", made.viewer))
        for _ in range(8):
            started = time.perf_counter()
            page = browser.get("/")
            seconds.append(time.perf_counter() - started)
            if page.status_code != 200 or "team0-0" not in page.text:
                raise RuntimeError(f"The overview was not shown: {page.text[:2000]}")
        text = f"the overview: {median(seconds) * 1000:.0f} ms, and {seconds[0] * 1000:.0f} the first time (under 300)"
        self.results.target(text, max(median(seconds), seconds[0]) < 0.3)


def _opened(made: Installation, story: Any, count: int) -> list[Any]:
    """The webhooks, which are not yet delivered."""
    deliveries = []
    for n in range(count):
        story.author.propose(f"bump-{n}", files_of(story, range(1), 2 + n))
        deliveries.append(made.hub.hooks.log[-1])
    return deliveries


def _times(made: Installation, ids: str) -> list[tuple[float, float, float]]:
    """When each job was queued, began and ended."""
    rows = made.jobs("created_at, started_at_epoch_ms, updated_at", f"workflow_uuid LIKE '{ids}'".replace(":", r"\:"))
    return [(queued / 1000, started / 1000, ended / 1000) for queued, started, ended in rows]
