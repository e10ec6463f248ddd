"""Seconds since the epoch, written out in UTC."""

from datetime import UTC, datetime


def iso_time(moment: float) -> str:
    """As JSON output, runway.yaml and RDS have it."""
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%SZ}"


def to_the_minute(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M} UTC"


def to_the_second(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M:%S} UTC"
