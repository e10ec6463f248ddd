"""Which of the pull requests behind a deploy that does not go out are told each of its turns."""

from collections.abc import Iterable

from bot.core.deploy.operations import GatedOperation, Operation, Status

_NEWEST_FOLLOWING = 3


def is_far_back(number: int, deploy: GatedOperation) -> bool:
    """The first and the newest few are told in full. Else each merge would edit a comment for every one before it."""
    return not _has_ended(deploy) and number in deploy.pulls[1:-_NEWEST_FOLLOWING]


def is_passing(deploy: GatedOperation) -> bool:
    """Whether it runs, or waits only for an earlier environment's deploy that does."""
    waits_briefly = deploy.status is Status.WAITING and deploy.wait is not None and not deploy.wait.is_stuck
    return deploy.status is Status.RUNNING or waits_briefly


def last_stop(number: int, history: Iterable[Operation]) -> GatedOperation | None:
    """Where the pull request's deploy last came to rest, unless that was its end. `history` is newest first."""
    tries = (it for it in history if isinstance(it, GatedOperation) and number in it.pulls)
    stop = next((it for it in tries if not is_passing(it)), None)
    return stop if stop and not _has_ended(stop) else None


def _has_ended(deploy: GatedOperation) -> bool:
    return deploy.status is Status.SUCCEEDED or deploy.set_aside_by is not None
