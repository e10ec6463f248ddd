"""Reading GitHub's record of a branch's pushes, which can lag and can have gaps."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, takewhile

from bot.core.events import NO_COMMIT, Push


def leading_to(tip: str, since: str | None, pushes: Sequence[Push]) -> list[Push]:
    """Those after `since`, or else since the branch was created. Both lists are newest first."""
    start = next((position for position, push in enumerate(pushes) if push.after == tip), 0)
    found = []
    for push in takewhile(lambda push: push.after not in (since, NO_COMMIT), pushes[start:]):
        found.append(push)
        if push.before == since:
            break
    return found


def round_trips(since: str, pushes: Sequence[Push]) -> Iterator[list[Push]]:
    """Each run of moves that left `since` and came back to it. All are newest first."""
    trip: list[Push] = []
    for push in pushes:
        if push.after == since:
            trip = [push]
        elif trip:
            trip.append(push)
        if trip and push.before == since:
            yield trip
            trip = []


def is_unbroken(since: str | None, tip: str, pushes: Sequence[Push]) -> bool:
    """Whether these, newest first, lead all the way from `since` to `tip`, and each names its pusher."""
    befores, afters = [push.before for push in pushes], [push.after for push in pushes]
    return [tip, *befores] == [*afters, since] and all(push.actor for push in pushes)


def without_restorations(pushes: Sequence[Push]) -> list[Push]:
    """Deleting a branch and pressing "Restore branch" changes nothing in it. Both lists are newest first."""
    undone = set()
    for position, (newer, older) in enumerate(pairwise(pushes)):
        if older.after == NO_COMMIT and newer.after == older.before:
            undone |= {position, position + 1}
    return [push for position, push in enumerate(pushes) if position not in undone]


def gaps(heads: Sequence[str], pushes: Iterable[Push], *, from_fork: bool) -> list[Push]:
    """The pushes to a pull request that must have happened, and that are on no record.

    `heads` are the commits at which Runway has seen it, the present one last. GitHub tells an App nothing of a fork's
    pushes before the pull request was opened.
    """
    origins: dict[str, list[str]] = {}
    for push in pushes:
        if push.actor:
            origins.setdefault(push.after, []).append(push.before)
    missing, explained, pending = [], {NO_COMMIT}, [heads[-1]]
    while pending:
        commit = pending.pop()
        if commit in explained:
            continue
        explained.add(commit)
        if commit in origins:
            pending += origins[commit]
            continue
        earlier = heads[: heads.index(commit)] if commit in heads else [it for it in heads if it not in explained]
        if earlier:
            missing.append(Push(earlier[-1], commit, None))
            pending.append(earlier[-1])
        elif not from_fork:
            missing.append(Push(NO_COMMIT, commit, None))
    return missing
