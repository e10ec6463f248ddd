"""Records, arranged as the pages show them."""

import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass

from bot.adapters.store.runs import RunRecord
from bot.core.deploy.operations import READY_TO_PROMOTE
from bot.core.plans.model import Action, Change, Kind
from bot.core.plans.risk import Risk
from bot.core.report import diff
from bot.core.report.masking import masked
from bot.runtime.logs import Line

_TONES = {
    "good": ("deployed", "succeeded", "success", "clean", "no changes", "create"),
    "bad": (
        "failed",
        "failure",
        "blocked",
        "interrupted",
        "delete",
        "rollback failed",
        "timed out",
        "not started",
        "missed",
    ),
    "warn": ("held", "action_required", "drifted", "rolled back", "replace", "unknown"),
    "info": ("changes", "update", "waiting", READY_TO_PROMOTE),
    "busy": ("running", "deploying", "rolling back"),
}


@dataclass(frozen=True)
class RunList:
    runs: list[RunRecord]
    has_older: bool
    kind: str | None
    kinds: tuple[str, ...]


@dataclass(frozen=True)
class Timing:
    phase: str
    source: str
    seconds: float
    start: float
    width: float
    """With `start`, in hundredths of the run."""


def timings(run: RunRecord, lines: Sequence[Line]) -> list[Timing]:
    whole = max(elapsed(run), *(line.at - run.started_at for line in lines), 0.001)
    found = [
        Timing(line.text, line.source, took, 100 * max(0, line.at - took - run.started_at) / whole, 100 * took / whole)
        for line in lines
        if (took := line.seconds) is not None
    ]
    return sorted(found, key=lambda timing: timing.start)


def elapsed(run: RunRecord) -> float:
    """Nothing for a run that has lost its worker, as its end is not known."""
    return (run.ended_at or (time.time() if run.is_running else run.started_at)) - run.started_at


def attributes(change: Change) -> list[tuple[str, str | None, str | None]]:
    """Each name with its whole value before and after. A new object's unknowns share the last row."""
    if change.is_patch:
        return [(diff.printable(name), None, mark) for name, mark in diff.patched_files(change)[0].items()]
    rows, unknown = [], []
    worth_a_row = {leaf.path for leaf in diff.without_repeated_keys(change.leaves)}
    for leaf in masked(change).leaves:
        name = diff.printable(leaf.name or "value")
        if change.action in (Action.CREATE, Action.REPLACE) and leaf.after.kind is Kind.UNKNOWN:
            unknown.append(name)
        elif leaf.path in worth_a_row:
            before, after = (
                None if value.kind is Kind.ABSENT else diff.printable(diff.show(value, sys.maxsize))
                for value in (leaf.before, leaf.after)
            )
            rows.append((name, before, after))
    return [*rows, ("(known after apply)", None, ", ".join(unknown))] if unknown else rows


def tone(word: object) -> str:
    if isinstance(word, Risk):
        return "bad" if word <= Risk.DOWNTIME else "warn"
    return next((name for name, words in _TONES.items() if str(word) in words), "plain")


def stack_of(state_key: str) -> str:
    return state_key.removeprefix("apps/").removesuffix("/terraform.tfstate")


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s" if seconds >= 0.1 else f"{seconds * 1000:.0f} ms"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def ago(at: float) -> str:
    seconds = time.time() - at
    for unit, size in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= size:
            return f"{diff.plural(int(seconds // size), unit)} ago"
    return "just now"
