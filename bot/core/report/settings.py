"""What a deploy changes of what was live, in a line and in the words of runway.yaml."""

from collections.abc import Sequence
from dataclasses import replace

from bot.core.deploy.operations import Operation, Rollback, Status
from bot.core.deploy.running import Possible, has_left_something, only_in_the_state
from bot.core.report.diff import first_few, printable
from bot.core.report.markdown import code
from bot.core.spec.app import NAMED_SECTIONS
from bot.core.spec.catalog import DesiredApp
from bot.core.spec.passwords import MASK
from bot.core.spec.problems import Problem
from bot.core.spec.settings import Difference, Settings, Value, differences, settings_of

_MOST_NAMED = 3
_MOST_LEFT_OUT = 20
_LONGEST = 90
_SAME = "no change in runway.yaml"


def since_live(operation: Operation, live: Operation | None) -> str:
    """Empty where the plan says it better: for a new or a removed app, or if the file is as it was."""
    return (_changes(live.settings, operation.settings) if live else None) or ""


def plan_after_a_failure(desired: DesiredApp, earlier: Sequence[Operation]) -> Problem | None:
    """A warning that its plan does not start from what is live. `earlier` begins with the app's last success."""
    failed = _applied_in_part(earlier)
    changes = _changes(earlier[0].settings, settings_of(desired)) if failed else None
    if failed is None or changes is None:
        return None
    cause = (
        f"the plan of {desired.unit} starts from {failed.running[:7]}, which was applied in part and did not go live"
    )
    return desired.problem_at(
        ("image",), cause, f"Since the last success, {earlier[0].running[:7]}: {changes or _SAME}."
    )


def left_out_of_the_plan(desired: DesiredApp, earlier: Sequence[Operation]) -> Problem | None:
    """A warning with what a rollout that did not go live has left in the state."""
    values = _left_out(settings_of(desired), earlier)
    if not values:
        return None
    cause = f"the plan of {desired.unit} leaves out values that are in Terraform's state, but may not be running"
    return desired.problem_at(("image",), cause, f"Its deploy also puts these live: {values}.")


def deploy_after_a_failure(deploy: Operation, earlier: Sequence[Operation]) -> str | None:
    """In Markdown: what its own plan leaves unsaid. `earlier` begins with the success before it."""
    failed = _applied_in_part(earlier)
    changes = _changes(earlier[0].settings, deploy.settings) if failed else None
    if failed is None or changes is None:
        return None
    text = (
        f"**{deploy.unit}** since what was live: {code(changes) if changes else _SAME}. "
        f"In between, {failed.running[:7]} had been applied in part."
    )
    if values := _left_out(deploy.settings, earlier):
        text += f" The plan leaves out what was in the state, but may not have been running: {code(values)}."
    return text


def _left_out(asked: Settings | None, earlier: Sequence[Operation]) -> str:
    """A rollback counts while it runs: nobody approved its values, and a plan may be approved before it ends."""
    if not (asked and asked.shown and earlier):
        return ""
    counted = [it for it in earlier if it.status is not Status.RUNNING or isinstance(it, Rollback)]
    left_out = only_in_the_state(counted, asked.values)
    words = [_as_set(key, asked.values.get(key), running) for key, running in left_out.items()]
    return first_few(words, _MOST_LEFT_OUT)


def _as_set(key: str, value: Value | None, running: Possible) -> str:
    """As in `differences`, a value that looks harmless is hidden if it takes the place of a hidden one."""
    is_hidden = any(it and it.digest for it in running)
    text = f"{key} removed" if value is None else f"{key} = {MASK if is_hidden else value}"
    return printable(text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…")


def _applied_in_part(earlier: Sequence[Operation]) -> Operation | None:
    stopped = (it for it in reversed(earlier[1:]) if it.status is not Status.RUNNING)
    return next(filter(has_left_something, stopped), None)


def _changes(was: Settings | None, asked: Settings | None) -> str | None:
    """None unless both are known, and both have the app."""
    if not (was and was.shown and asked and asked.shown):
        return None
    before, after = was.values, asked.values
    whole_parts = {_part_of(key) for key in before} ^ {_part_of(key) for key in after}
    found = (
        replace(it, key=_part_of(it.key)) if _part_of(it.key) in whole_parts else it
        for it in differences(before, after)
    )
    return first_few(list(dict.fromkeys(map(_short, found))), _MOST_NAMED)


def _part_of(key: str) -> str:
    """Such as `database` or `workers.mail`, which is named once if it comes or goes."""
    section, *inner = key.split(".")
    if section in (*NAMED_SECTIONS, "resources"):
        return f"{section}.{inner[0]}"
    return section if section in ("database", "build") else key


def _short(difference: Difference) -> str:
    before, after = difference.before, difference.after
    if difference.key == "image" and before and after and before.rpartition(":")[0] == after.rpartition(":")[0] != "":
        difference = Difference("image", before.rpartition(":")[2][:20], after.rpartition(":")[2][:20])
    text = str(difference)
    return printable(text if len(text) <= _LONGEST else f"{difference.key[:_LONGEST]} changed")
