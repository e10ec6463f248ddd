"""What an app runs, from its records: its last success, and whatever the operations since have left of themselves."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from bot.core import features
from bot.core.deploy.operations import Operation, Status, Step
from bot.core.deploy.rollout import OWN_SERVICE, Reach
from bot.core.spec.app import PROCESS_SECTIONS
from bot.core.spec.settings import Value, in_reading_order
from bot.core.stacks import names

UNRECORDED = Value("not recorded")
Possible = tuple[Value | None, ...]
"""Oldest first. More than one where Runway cannot tell which holds. None stands for a key that is not set."""

_IN_THE_TASKS = frozenset(
    {"image", "build", "registry_secret", "architecture", "entrypoint", "command", "cpu", "memory", "port"}
    | {"stop_timeout", "variables", "secrets", "sidecars"}
)
"""ECS takes these back with a rollout. It leaves all else as it was applied."""
_DATA = frozenset({"database", "redis", "storage", "resources"})
"""Applied before the migration and the services, and removed after them."""


@dataclass(frozen=True)
class Running:
    keys: Mapping[str, Possible] = field(default_factory=dict)
    is_recorded: bool = True
    """Not if it rests on a deploy by a version of Runway that did not keep the settings."""
    images: Mapping[str, Possible] = field(default_factory=dict)
    """Of the processes that are to run the app's image, by place such as `jobs.tidy`, where a deploy stopped midway."""

    def of(self, key: str) -> Possible:
        return self.keys.get(key, (None,) if self.is_recorded else (UNRECORDED,))

    def names_in(self, section: str) -> list[str]:
        return sorted({key.split(".")[1] for key in self.keys if key.startswith(f"{section}.")})

    def under(self, prefix: str) -> dict[str, Possible]:
        """Such as `workers.mail`, or "" for all."""
        start = f"{prefix}." if prefix else ""
        keys = in_reading_order(key.removeprefix(start) for key in self.keys if key.startswith(start))
        return {key: self.keys[start + key] for key in keys}

    def process(self, section: str, name: str) -> dict[str, Possible]:
        """Its keys, and its image if that is not the app's."""
        image = self.images.get(f"{section}.{name}")
        return ({"image": image} if image and image != self.of("image") else {}) | self.under(f"{section}.{name}")

    @cached_property
    def data(self) -> dict[str, dict[str, Possible]]:
        """Its database, Redis, storage and each of its `resources`, with their keys."""
        found = {name: {"": self.keys[name]} for name in ("redis", "storage") if name in self.keys}
        if database := self.under("database"):
            found = {"database": database} | found
        for name in self.names_in("resources"):
            found[f"resources.{name}" if name in found else name] = self.under(f"resources.{name}")
        return found

    def after(self, operation: Operation) -> "Running":
        if operation.status is not Status.SUCCEEDED and not has_left_something(operation):
            return self
        if operation.settings is None:
            return Running(is_recorded=operation.removed)
        asked = operation.settings.values
        if operation.status is Status.SUCCEEDED:
            return Running({key: (value,) for key, value in asked.items()})
        keys = {key: _after_a_part(operation, key, self.of(key), asked.get(key)) for key in {**self.keys, **asked}}
        after = Running({key: possible for key, possible in keys.items() if possible != (None,)}, self.is_recorded)
        places = [f"{section}.{name}" for section in PROCESS_SECTIONS for name in after.names_in(section)]
        images = {
            place: _after_a_part(operation, f"{place}.image", self._image_of(place), asked.get("image"))
            for place in places
            if f"{place}.image" not in after.keys
        }
        return replace(after, images=images)

    def _image_of(self, place: str) -> Possible:
        return self.images.get(place, self.of("image")) if self.under(place) else (None,)


def running_after(operations: Iterable[Operation]) -> Running:
    """Oldest first, from a success or from the app's first."""
    running = Running()
    for operation in operations:
        running = running.after(operation)
    return running


def only_in_the_state(operations: Sequence[Operation], asked: Mapping[str, Value]) -> dict[str, Possible]:
    """The keys that the state has as `asked`, so that no plan shows them, though the tasks may run without.

    Each with what they may run instead. `operations` are oldest first, from a success.
    """
    applied = next((it.settings for it in reversed(operations[1:]) if _has_reached_services(it)), None)
    if applied is None:
        return {}
    running = running_after(operations)
    if not running.is_recorded:
        return {}
    of_tasks = (key for key in in_reading_order({**running.keys, **asked}) if _service_of(key) is not None)
    unchanged = (key for key in of_tasks if applied.values.get(key) == asked.get(key))
    return {key: running.of(key) for key in unchanged if running.of(key) != (asked.get(key),)}


def has_left_something(operation: Operation) -> bool:
    """Preparing a build or a migration changes nothing of the running app."""
    return bool(operation.rollouts) or any(not features.kind_of(it.stack).only_prepares for it in operation.started)


def _has_reached_services(operation: Operation) -> bool:
    return any(it.stack == names.MAIN_STACK for it in operation.started) or bool(operation.rollouts)


def _after_a_part(operation: Operation, key: str, before: Possible, asked: Value | None) -> Possible:
    either = tuple(dict.fromkeys([*before, asked]))
    has_reached_services = _has_reached_services(operation)
    if key.partition(".")[0] in _DATA:
        is_past_data = has_reached_services or operation.failed_step is Step.MIGRATION
        if asked is None:
            has_gone_on = operation.settings and not operation.settings.shown  # a teardown has no rollout
            is_live = operation.rollouts and all(reach is Reach.LIVE for _, reach in operation.rollouts)
            return either if has_gone_on or is_live else before
        return (asked,) if is_past_data else either
    if not has_reached_services:
        return before
    if not (operation.rollouts or names.MAIN_STACK in operation.applied):
        return either
    service, rollouts = _service_of(key), dict(operation.rollouts)
    is_removed = service not in (None, OWN_SERVICE) and rollouts and service not in rollouts
    if service is None or is_removed:
        return (asked,)
    return {Reach.LIVE: (asked,), Reach.TAKEN_BACK: before, Reach.UNSETTLED: either}[
        rollouts.get(service, Reach.UNSETTLED)
    ]


def _service_of(key: str) -> str | None:
    """The one whose rollout decides whether the key takes effect. None if it does so as soon as it is applied."""
    match key.split("."):
        case ["workers" | "services", name, inner, *_]:
            return name if inner in _IN_THE_TASKS else None
        case [outer, *_] if outer in _IN_THE_TASKS:
            return OWN_SERVICE
    return None
