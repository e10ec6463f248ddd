"""Whether an environment is frozen, why, and until when."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from bot.core.spec.environment import Environment
from bot.core.spec.freeze import WEEK, Window
from bot.core.times import iso_time

NOTICE_SECONDS = 3600
"""Pull requests are told of a window this long before it begins."""
_HORIZON = 5 * WEEK
"""Weekly windows that leave no gap for this long leave none at all."""


@dataclass(frozen=True)
class Order:
    """A `/runway freeze`, or with no reason a `/runway unfreeze`. The one that was given last stands."""

    by: str
    at: int
    comment_id: int
    reason: str | None


@dataclass(frozen=True)
class Freeze:
    """All that freezes an environment at one moment."""

    since: int
    """When the newest of its causes began."""
    reasons: tuple[str, ...]
    by: str | None
    """Who froze it by command, if anyone did."""
    until: int | None
    """None if it does not end by itself."""
    timezone: str
    """In which to show its times."""
    on_call: tuple[str, ...]


@dataclass(frozen=True)
class Pass:
    """`/runway apply --now`, for one deploy and for the freeze that was in force then."""

    by: str
    since: int
    """As that freeze had it. A cause that begins later stops the deploy again."""


@dataclass(frozen=True)
class Outlook:
    current: Freeze | None = None
    coming: Freeze | None = None
    """One that is about to begin, if there is none now."""
    changes_at: int | None = None
    """When the clock alone may next change either."""


@dataclass(frozen=True)
class _Span:
    start: int
    end: int
    window: Window


def outlook_of(environment: Environment, order: Order | None, now: float) -> Outlook:
    windows, on_call = environment.freeze, environment.on_call
    spans = _spans(windows, now)
    current = _by_window(windows, on_call, now)
    if order and order.reason is not None:
        since = max(order.at, current.since) if current else order.at
        reasons = (order.reason, *(current.reasons if current else ()))
        current = Freeze(since, tuple(dict.fromkeys(reasons)), order.by, None, "UTC", on_call)
    soon = [span.start for span in spans if now < span.start <= now + NOTICE_SECONDS]
    coming = _by_window(windows, on_call, min(soon)) if soon and not current else None
    moments = (moment for span in spans for moment in (span.start - NOTICE_SECONDS, span.start, span.end))
    return Outlook(current, coming, min((moment for moment in moments if moment > now), default=None))


def audited(freeze: Freeze | None) -> dict[str, object]:
    """What an entry in the audit trail says of the freeze that was in force."""
    if freeze is None:
        return {}
    until = iso_time(freeze.until) if freeze.until else None
    return {"freeze": {"reasons": freeze.reasons, "by": freeze.by, "until": until}}


def _by_window(windows: Sequence[Window], on_call: tuple[str, ...], moment: float) -> Freeze | None:
    active = [span for span in _spans(windows, moment) if span.start <= moment < span.end]
    if not active:
        return None
    last = _last_without_a_gap(windows, max(active, key=lambda span: span.end))
    return Freeze(
        since=max(span.start for span in active),
        reasons=tuple(dict.fromkeys(span.window.reason for span in active if span.window.reason)),
        by=None,
        until=last.end if last else None,
        timezone=(last or active[0]).window.timezone,
        on_call=on_call,
    )


def _last_without_a_gap(windows: Sequence[Window], last: _Span) -> _Span | None:
    """Follows the windows that overlap or touch. None if they go round for ever."""
    weekly_since = last.end
    while last.end - weekly_since < _HORIZON.total_seconds():
        following = [span for span in _spans(windows, last.end) if span.start <= last.end < span.end]
        if not following:
            return last
        last = max(following, key=lambda span: span.end)
        if last.window.start.day:
            weekly_since = last.end
    return None


def _spans(windows: Sequence[Window], around: float) -> list[_Span]:
    """Of each weekly window, also the next."""
    day = datetime.fromtimestamp(around, UTC).date()
    return [
        _Span(min(_moments(start, window.timezone)), max(_moments(end, window.timezone)), window)
        for window in windows
        for start, end in window.occurrences(day - WEEK, day + 2 * WEEK)
    ]


def _moments(on_the_clock: datetime, timezone: str) -> tuple[int, ...]:
    """When the clocks show that time: twice if they go back over it, and as they jump if they skip it."""
    zone = ZoneInfo(timezone)
    first, second = (int(on_the_clock.replace(tzinfo=zone, fold=fold).timestamp()) for fold in (0, 1))
    if first <= second:
        return first, second

    def is_past(moment: int) -> bool:
        return datetime.fromtimestamp(moment, zone).replace(tzinfo=None) >= on_the_clock

    return (second + bisect.bisect_left(range(second, first), True, key=is_past),)
