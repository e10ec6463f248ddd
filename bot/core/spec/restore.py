"""`database.restore`: a snapshot's identifier, or a time."""

import re
from datetime import datetime
from typing import Annotated

from bot.core.spec import json_shapes
from bot.core.spec.problems import quote
from bot.core.spec.schema import Fault, Null, Rule, describe
from bot.core.times import iso_time

# RDS puts "rds:" before the name of an automated snapshot, and AWS Backup "awsbackup:" before its own.
_SNAPSHOT = r"(rds:|awsbackup:)?[A-Za-z][A-Za-z0-9-]{0,254}"
_LOCAL_TIME = r"[0-9]{4}-[0-9]{2}-[0-9]{2}[Tt ][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?"
_TIME = _LOCAL_TIME + r" ?([Zz]|UTC|[+-][0-9]{2}:?[0-9]{2})"
_EXAMPLE = "2026-03-01T09:30:00Z"


def is_time(restore: str) -> bool:
    return restore[0].isdigit()


def _snapshot(value: object) -> str:
    if isinstance(value, str) and value.startswith("arn:"):
        hint = 'Write only what follows "snapshot:". Copy a snapshot of another account or region here first.'
        raise Fault("a snapshot is named by its identifier, not its ARN", hint)
    if not isinstance(value, str) or isinstance(value, Null) or not re.fullmatch(_SNAPSHOT, value):
        raise Fault(f"expected a snapshot's identifier, got {describe(value)}", "Write it like shop-before-import.")
    return value.lower()  # as RDS stores it


def _time(value: str) -> str:
    if re.fullmatch(_LOCAL_TIME, value):
        raise Fault(f"{quote(value)} has no time zone", "End it with Z for UTC, or with an offset such as +01:00.")
    if not re.fullmatch(_TIME, value):
        raise Fault(f"expected a snapshot's identifier or a time, got {quote(value)}", f"Write a time like {_EXAMPLE}.")
    date, clock = value[:10], value[11:].upper().replace("UTC", "Z").replace(" ", "")
    try:
        return iso_time(datetime.fromisoformat(f"{date}T{clock}").timestamp())
    except (ValueError, OverflowError):
        raise Fault(f"there is no such time as {quote(value)}", f"Write it like {_EXAMPLE}.") from None


def _snapshot_or_time(value: object) -> str:
    """In one spelling, so that writing the same backup in another way is no new restore."""
    if isinstance(value, str) and value.lower() in ("true", "false", "yes", "no", "on", "off"):
        raise Fault(f"{quote(value)} names no backup", f"Give a snapshot's identifier, or a time like {_EXAMPLE}.")
    return _time(value) if isinstance(value, str) and re.match("[0-9]", value) else _snapshot(value)


SnapshotId = Annotated[str, Rule(_snapshot, accepts=json_shapes.text_matching(_SNAPSHOT))]
Restore = Annotated[str | None, Rule(_snapshot_or_time, accepts=json_shapes.text_matching(f"{_SNAPSHOT}|{_TIME}"))]
