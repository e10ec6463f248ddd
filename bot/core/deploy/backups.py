"""A database's backups: which of them an app may restore, and which RDS would refuse."""

import hashlib
import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from bot.core.spec.app import Database
from bot.core.spec.catalog import AppEnv
from bot.core.stacks import names
from bot.core.stacks.database import SUFFIX_LENGTH
from bot.core.times import iso_time

_PASSING = ("backing-up", "configuring", "creating", "maintenance", "modifying", "rebooting", "starting", "upgrading")


@dataclass(frozen=True)
class Instance:
    identifier: str
    resource_id: str
    """Unlike the identifier, no later instance has the same."""
    status: str
    is_protected: bool
    version: str
    instance_class: str
    pending_version: str | None = None

    @property
    def is_busy(self) -> bool:
        """With something that ends by itself."""
        return self.status.startswith(_PASSING)

    @property
    def is_going(self) -> bool:
        return self.status == "deleting"


@dataclass(frozen=True, kw_only=True)
class Backup:
    instance: str
    resource_id: str
    """Of that instance."""
    latest: float
    engine: str
    version: str
    storage_gb: int

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])

    def is_of(self, unit: AppEnv) -> bool:
        """By its instance's name, which RDS records itself. Tags could be set by anyone who may tag."""
        return bool(re.fullmatch(rf"{names.prefixed_name(unit)}(-[0-9a-f]{{{SUFFIX_LENGTH}}})?", self.instance))


@dataclass(frozen=True, kw_only=True)
class Snapshot(Backup):
    identifier: str
    status: str
    is_encrypted: bool

    @property
    def is_ready(self) -> bool:
        return self.status == "available"


@dataclass(frozen=True, kw_only=True)
class Window(Backup):
    """The times to which an instance's automated backups can restore it. They may outlive the instance."""

    earliest: float
    instance_created: float


def newest(unit: AppEnv, backups: Iterable[Backup], resource_id: str | None = None) -> str | None:
    """As `database.restore` would name it. Those of the instance with that resource ID come first."""
    usable = [it for it in backups if it.is_of(unit) and (not isinstance(it, Snapshot) or it.is_ready)]
    if not usable:
        return None
    best = max(usable, key=lambda it: (it.resource_id == resource_id, it.latest, isinstance(it, Snapshot)))
    return best.identifier if isinstance(best, Snapshot) else iso_time(best.latest)


def window_with(time: str, unit: AppEnv, windows: Iterable[Window]) -> Window | None:
    """Amid a restore there are two. The app was still on the older instance then."""
    seconds = datetime.fromisoformat(time).timestamp()
    having = [it for it in windows if it.is_of(unit) and it.earliest <= seconds <= it.latest]
    return min(having, key=lambda window: window.instance_created, default=None)


def time_refusals(time: str, unit: AppEnv, wanted: Database, windows: Sequence[Window]) -> Iterator[str]:
    window = window_with(time, unit, windows)
    if window is None:
        own = sorted((math.ceil(it.earliest), it.latest) for it in windows if it.is_of(unit))
        spans = " and ".join(f"from {iso_time(earliest)} to {iso_time(latest)}" for earliest, latest in own)
        hint = f"They reach {spans}." if own else "It has no automated backups, so name a snapshot."
        yield f"{time} is outside the window of the backups of {unit}. {hint}"
        return
    # The provider changes neither in such a restore, so the difference would be left for a plan that nobody approved.
    if window.major != wanted.version:
        yield f"That backup is of PostgreSQL {window.major}. Set database.version to that, and upgrade afterwards."
    if window.storage_gb != wanted.storage_gb:
        yield f"That backup has {window.storage_gb} GB. Set database.storage_gb to that, and change it afterwards."


def snapshot_refusals(
    name: str, snapshot: Snapshot | None, unit: AppEnv, wanted: Database, listed: Collection[str]
) -> Iterator[str]:
    """`listed` are the snapshots that platform.yaml offers to the app."""
    if snapshot is None:
        yield f'The snapshot "{name}" does not exist in the account and region of {unit}.'
    elif not snapshot.is_of(unit) and name not in listed:
        yield (
            f'The snapshot "{name}" is not a backup of {unit}. '
            f"Ask the platform team to list it in platform.yaml, under environments.{unit.env}.snapshots.{unit.app}."
        )
    elif not snapshot.is_ready:
        yield f'The snapshot "{name}" is {snapshot.status}. Plan again when it is available.'
    elif snapshot.engine != "postgres":
        yield f'The snapshot "{name}" is of {snapshot.engine}, and an app\'s database is PostgreSQL.'
    else:
        yield from _misfits(snapshot, wanted)


def snapshot_name(instance: Instance, occasion: str, deploy_id: int) -> str:
    """The same when a deploy is resumed, so that it takes no second one."""
    unique = hashlib.sha256(f"{instance.resource_id}/{deploy_id}".encode()).hexdigest()[:8]
    return f"{instance.identifier}-{occasion}-{unique}"


def _misfits(snapshot: Snapshot, wanted: Database) -> Iterator[str]:
    if not snapshot.is_encrypted:
        yield "The snapshot is not encrypted, and RDS cannot encrypt in a restore. Name a copy made with a KMS key."
    if snapshot.major > wanted.version:
        yield f"The snapshot is of PostgreSQL {snapshot.major}. Set database.version to that or later."
    least = math.ceil(snapshot.storage_gb * 11 / 10)
    if wanted.storage_gb != snapshot.storage_gb and wanted.storage_gb < least:
        yield (
            f"The snapshot has {snapshot.storage_gb} GB, and RDS can only grow a disk, by a tenth or more. "
            f"Set database.storage_gb to {snapshot.storage_gb}, or to {least} or more."
        )
