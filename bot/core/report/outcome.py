"""Why a deploy stopped, in the app's words."""

from collections.abc import Iterable

from bot.core import features
from bot.core.approval.holds import Hold, HoldCause, Why
from bot.core.deploy.operations import Operation, Step

_FAILURES = {
    Step.BUILD: "the image build failed",
    Step.MIGRATION: "the migration (the release command) failed",
}
_CAUSES = {
    Why.TAKEN_BACK: "a part of what was approved in {} was taken back",
    Why.DIRECT_PUSH: "{} came by a direct push, with no pull request",
    Why.UNAPPROVED_MERGE: "{} {was} merged without approval",
    Why.NO_RECORD: "Runway has no record of a plan for {}, which counts as a merge without approval",
}
_MOST_NAMED = 5


def failure(operation: Operation) -> str | None:
    """What failed, if Runway knows more than that the deploy did."""
    if operation.failed_step:
        return _FAILURES[operation.failed_step]
    if operation.started and operation.started[-1].stack not in operation.applied:
        return f"changing {_part(operation.started[-1].stack)} failed"
    return None


def already_changed(operation: Operation) -> str:
    """Of a deploy that stopped on its way. Preparing a build or a migration changes nothing of the running app."""
    stacks = [stack for stack in operation.applied if not features.kind_of(stack).only_prepares]
    return _and(map(_part, stacks))


def why_held(hold: Hold) -> str | None:
    """None for a hold from a version of Runway that did not record its causes."""
    if hold.causes is None:
        return None
    return (
        "; ".join(filter(None, (_clause(hold.causes, why) for why in _CAUSES)))
        or "drift in AWS or an upgrade of Runway since the plan was reviewed"
    )


def direct_pushes(hold: Hold) -> str | None:
    """The only cause that is news in a promotion."""
    return _clause(hold.causes or (), Why.DIRECT_PUSH)


def _clause(causes: Iterable[HoldCause], why: Why) -> str | None:
    subjects = [cause.subject for cause in causes if cause.why is why]
    if not subjects:
        return None
    rest = len(subjects) - _MOST_NAMED
    named = _and([*subjects[:_MOST_NAMED], f"{rest} more"] if rest > 0 else subjects)
    return _CAUSES[why].format(named, was="was" if len(subjects) == 1 else "were")


def _part(stack: str) -> str:
    return features.kind_of(stack).noun


def _and(words: Iterable[str]) -> str:
    *first, last = list(dict.fromkeys(words)) or [""]
    return f"{', '.join(first)} and {last}" if first else last
