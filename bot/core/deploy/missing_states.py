"""A state that has left its store. To Terraform that is an empty stack, although all that it had still runs."""

from collections.abc import Mapping
from dataclasses import dataclass

from bot.core.deploy.operations import Operation
from bot.core.errors import RunwayError
from bot.core.plans.model import Action, StackPlan
from bot.core.plans.patches import SOURCE
from bot.core.spec.catalog import AppEnv
from bot.core.spec.state_location import StateLocation
from bot.core.stacks import names
from bot.core.stacks.backends import address_of
from bot.core.times import to_the_second

_ADVICE = (
    "What it recorded may still be running, so nothing is planned without it. Restore it, or say that it really is "
    'gone: see "A state is missing" in Runway\'s docs/runbook.md.'
)


class MissingState(RunwayError):
    pass


@dataclass(frozen=True)
class LastVersion:
    """What a bucket has kept of a deleted state."""

    id: str
    written_at: float
    is_empty: bool = False
    """As a destroyed stack leaves it. False too if it cannot be read."""


def stacks_left_by(deploy: Operation) -> frozenset[str]:
    """Of a successful deploy that planned the whole app."""
    if deploy.plan is None or deploy.removed:
        return frozenset()
    kept = (plan.stack for plan in deploy.plan.stacks if plan.stack != SOURCE and _is_kept(plan, deploy))
    return frozenset([names.MAIN_STACK, *kept])


def _is_kept(plan: StackPlan, deploy: Operation) -> bool:
    if not plan.changes:
        return not deploy.interruptions  # an interrupted first apply has its stack planned, even without a state
    return any(change.action is not Action.DELETE for change in plan.changes)


def require_none_missing(
    unit: AppEnv,
    location: StateLocation,
    absent: frozenset[str],
    deleted: Mapping[str, LastVersion],
    refusal: str | None = None,
) -> None:
    """`absent` were deployed and have no state. `refusal` is why the bucket did not tell which were `deleted`."""
    lines = []
    for stack in sorted(absent | deleted.keys()):
        version = deleted.get(stack)
        if version is None or not version.is_empty:
            lines.append(f"The state {address_of(location, names.state_key(unit, stack))} is missing.")
            lines.append(_last_version(location, version, refusal))
    if lines:
        raise MissingState("\n".join([*lines, _ADVICE]))


def _last_version(location: StateLocation, version: LastVersion | None, refusal: str | None) -> str:
    if version:
        return f"Its last version in the bucket is {version.id}, of {to_the_second(version.written_at)}."
    if refusal:
        permission = "s3:ListBucketVersions" if location.backend == "s3" else "storage.objects.list"
        return f"Its last version is not known, which takes {permission}. {refusal}"
    if location.backend == "kubernetes":
        return "Kubernetes keeps no earlier versions of a Secret, so look in your backups."
    return "The bucket has no earlier version of it."
