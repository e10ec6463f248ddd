"""An apply whose start is on record, and what is known if its end is not."""

import hashlib
import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from bot.core.plans.model import Action, Change
from bot.core.times import to_the_second

# A second one of these is only another revision, which costs nothing and clashes with nothing.
_HARMLESS_TWICE = ("aws_ecs_task_definition",)
_MOST_LISTED = 30
_LEFT_BEHIND = (
    "Runway cannot delete what the state lacks. Look for each in AWS, and delete it if the app does not use it."
)


@dataclass(frozen=True)
class Unsaved:
    """A state that Terraform could not write to the state store."""

    serial: int
    digest: str
    host: str
    path: str
    copy: str | None = None
    """Its address in the state store."""

    @property
    def id(self) -> str:
        return f"unsaved-{self.digest[:12]}"

    @property
    def file_name(self) -> str:
        return f"{self.digest[:12]}.tfstate"

    def is_in(self, state: bytes | None) -> bool:
        """Whether the saved state is this one, or a later one."""
        serial, digest = identify(state or b"")
        return serial >= 0 <= self.serial and (serial > self.serial or digest == self.digest)


@dataclass(frozen=True)
class Apply:
    target: str
    key: str
    """Of the state."""
    started_at: int
    worker: str = "unknown"
    creating: tuple[str, ...] = ()
    """The addresses that it may have created."""
    unsaved: Unsaved | None = None
    id: int = 0

    def doubtful(self, fresh: Iterable[Change]) -> list[str]:
        """What it may have created and the state does not have."""
        return sorted(set(self.creating).intersection(creations(fresh)))

    def describe_leftovers(self, saved: Collection[str]) -> str:
        """For a deploy that goes on because it no longer wants them. `saved` has the state's addresses."""
        if all(address in saved for address in self.creating):
            return self.describe(())
        # All are listed: of one that it was replacing, the state may have only the predecessor.
        return f"{self.describe()}\n{_LEFT_BEHIND}"

    def is_named_in(self, report: str) -> bool:
        return self.key in report

    def describe(self, doubtful: Iterable[str] | None = None) -> str:
        text = (
            f"An apply of {self.key}, started by {self.worker} at {to_the_second(self.started_at)}, "
            "never reported its end."
        )
        listed = list(self.creating if doubtful is None else doubtful)
        if len(listed) > _MOST_LISTED:
            listed[_MOST_LISTED:] = [f"and {len(listed) - _MOST_LISTED} more"]
        if listed:
            text += "\n  ".join(
                ["\nIt was creating these, which may exist in AWS and be missing from the state:", *listed]
            )
        return text


def has_leftovers(report: str) -> bool:
    return report.endswith(_LEFT_BEHIND)


def creations(changes: Iterable[Change]) -> tuple[str, ...]:
    made = (it for it in changes if it.action in (Action.CREATE, Action.REPLACE) and not it.is_output)
    return tuple(it.address for it in made if it.type not in _HARMLESS_TWICE)


def identify(state: bytes) -> tuple[int, str]:
    """Its serial, which is -1 if it cannot be read, and a digest of its resources."""
    try:
        parsed = json.loads(state)
        serial, content = int(parsed["serial"]), json.dumps(parsed["resources"], sort_keys=True).encode()
    except (ValueError, KeyError, TypeError):
        serial, content = -1, state
    return serial, hashlib.sha256(content).hexdigest()


def recovery_steps(apply: Apply, unsaved: Unsaved) -> str:
    return (
        f"An apply could not save {apply.key}, so its saved state is behind AWS. No worker will apply it until "
        f"that is fixed.\nThe state is kept on {unsaved.host}, in {unsaved.path}, "
        f"{'and has been copied to the store' if unsaved.copy else 'and could not be copied to the store yet'}.\n"
        "1. Fix what refused the write.\n"
        "2. Run `runway render` for the app, and `terraform init` in this stack's folder.\n"
        f"3. {_how_to_fetch(unsaved.copy)}\n"
        "4. terraform state push errored.tfstate\n"
        f"If every copy is lost, import the resources, and an admin can comment `/runway unlock {unsaved.id}`."
    )


def _how_to_fetch(copy: str | None) -> str:
    if copy is None:
        return "Copy that file to errored.tfstate."
    if copy.startswith("s3://"):
        return f"aws s3 cp {copy} errored.tfstate"
    return f"runway state get {copy} > errored.tfstate"
