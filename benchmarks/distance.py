"""An image bump of an app with several stacks, with AWS and GitHub at a real distance."""

import re
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from flask import Request

from benchmarks.delays import longest_chain
from benchmarks.results import Results
from benchmarks.rig import Rig

_KEYS = "database: true\nstorage: true\nrelease: [bin/migrate]\n"
_APPS = ["far"]
_REST_SECONDS = 5
"""People are slower than this, and a provider that is being started ahead has then started."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    floor: float
    calls: int
    phases: dict[str, float]


class Distance:
    def __init__(self, rig: Rig) -> None:
        self._rig, self._team = rig, rig.team("far")
        rig.deploy(self._team, _APPS)
        rig.time_baseline(_APPS, 1)

    def round(self) -> tuple[Timing, Timing, float]:
        """From opening to the check, from the merge to "Deployed", and the unit."""
        rig, team, version = self._rig, self._team, next(self._rig.versions)
        branch, number = f"bump-{version}", len(team.repo.issues) + 1
        team.author.push(branch, rig.files(_APPS, version), "origin/main")
        self._rest()  # or the unit would share the cores with what the last round left
        unit = rig.time_baseline(_APPS, version)
        opened = self._time(lambda: team.author.open(branch), b'"action_required"')
        team.reviewer.review(number)
        return opened, self._time(lambda: team.author.merge(number), b" Deployed"), unit

    def _rest(self) -> None:
        self._rig.settle()
        time.sleep(_REST_SECONDS)

    def _time(self, act: Callable[[], object], awaited: bytes) -> Timing:
        """Until GitHub has been sent a comment or check with `awaited`."""
        rig, arrived, ends = self._rig, threading.Event(), []

        def watch(request: Request) -> None:
            if re.search("/(comments|check-runs)", request.path) and awaited in request.get_data():
                ends.append(time.perf_counter())
                arrived.set()

        self._rest()
        rig.github.faults.append(watch)
        logged, started = rig.bot.log.stat().st_size, time.perf_counter()
        act()
        if not arrived.wait(600):
            raise RuntimeError(f"GitHub was never sent {awaited!r}:\n{rig.bot.log_tail()}")
        rig.github.faults.remove(watch)
        rig.settle()
        calls = rig.delays.between(started, ends[0])
        return Timing(ends[0] - started, longest_chain(calls), len(calls), rig.phases_since(logged))


def at_a_distance(results: Results, folder: Path, rounds: int) -> None:
    with ExitStack() as stack:
        distance = Distance(Rig(folder / "far", stack, far=True, keys=_KEYS))
        openings, merges, units = zip(*(distance.round() for _ in range(rounds)), strict=True)
    unit = results.times("the unit, a stock init and plan", list(units))
    for name, timings, most in (("opened to check", openings, 0.3), ("merge to Deployed", merges, 1.25)):
        seconds = results.times(name, [it.seconds for it in timings])
        results.profile([it.phases for it in timings])
        floor, calls = median(it.floor for it in timings), median(it.calls for it in timings)
        results.note(f"  {calls:.0f} calls; those that follow each other wait {floor:.2f} s, {floor / unit:.2f} units")
        results.target(f"{name}: {seconds / unit:.2f} units (at most {most})", seconds / unit <= most)
