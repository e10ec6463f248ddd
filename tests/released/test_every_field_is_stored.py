"""Values are made from the types' own fields, so these fail when a type gains a field that its format lacks."""

import itertools
from dataclasses import MISSING, asdict, fields, is_dataclass, replace
from enum import Enum
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints

import pytest

from bot.adapters.store.sessions import Sessions
from bot.core.viewer import Viewer
from bot.jobs.payloads import dump_job, load_job
from tests.released.kinds import JOBS, KINDS

IN_COLUMNS = {"proposal": ("id", "posted_at", "newest_comment_id"), "apply": ("id",), "drift": ("id",)}
IN_COLUMNS |= dict.fromkeys(["deploy", "rollback", "follow-up", "drift-repair"], ("id", "requested"))
DERIVED = {"Change.stateless", "Change.unjudged"}
"""Worked out again from the other fields whenever the record is loaded."""
CHOICES = range(7)
"""As many as the largest enum or union has members."""
_numbers = itertools.count(1)


def example(kind, choice, default=MISSING):
    """A value of that type in which nothing is a default. `choice` picks among the members of enums and unions."""
    origin, arguments = get_origin(kind), get_args(kind)
    if is_dataclass(kind):
        hints = get_type_hints(kind)
        stored = [it for it in fields(kind) if f"{kind.__name__}.{it.name}" not in DERIVED]
        return kind(**{it.name: example(hints[it.name], choice, it.default) for it in stored})
    if origin in (Union, UnionType):
        return example(_pick([it for it in arguments if it is not NoneType], choice), choice, default)
    if origin is Literal:
        return _pick(arguments, choice)
    if origin in (tuple, frozenset):
        return origin(example(it, choice) for it in arguments if it is not ...)
    if issubclass(kind, Enum):
        return _pick(list(kind), choice)
    if kind is bool:
        return default is not True
    return {int: int, float: float, str: str}[kind](next(_numbers))


def _pick(members, choice):
    assert len(members) <= len(CHOICES)
    return members[choice % len(members)]


def contents(value):
    """With the fields that `==` leaves out."""
    return [asdict(it) for it in value] if isinstance(value, tuple) else asdict(value)


def without_columns(name, value):
    if name not in IN_COLUMNS:
        return value
    return replace(value, **{it.name: it.default for it in fields(value) if it.name in IN_COLUMNS[name]})


def saved_and_loaded(engine, name, value):
    kind = KINDS[name]
    return without_columns(name, kind.load_text(engine, kind.saved_text(engine, value)))


@pytest.mark.parametrize("name", KINDS)
def test_every_field_of_a_record_is_stored(engine, name):
    for choice in CHOICES:
        value = without_columns(name, example(KINDS[name].type, choice))
        assert contents(saved_and_loaded(engine, name, value)) == contents(value)


@pytest.mark.parametrize("kind", JOBS, ids=lambda kind: kind.__name__)
def test_every_field_of_a_job_is_stored(kind):
    for choice in CHOICES:
        job = example(kind, choice)
        assert contents(load_job(dump_job(job), "The job")) == contents(job)


def test_every_field_of_a_viewer_is_stored(engine):
    viewer, sessions = example(Viewer, 0), Sessions(engine)
    assert contents(sessions.get(sessions.open("token", viewer)).viewer) == contents(viewer)
