"""The things that apply to an app. Its history is a list of them, and they run one at a time."""

import hashlib
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TypeVar

from bot.core.approval.holds import Hold
from bot.core.approval.judge import Consent
from bot.core.deploy.acts import Act
from bot.core.deploy.domains import Certificate
from bot.core.deploy.freezes import Freeze, Pass
from bot.core.deploy.images import Origin
from bot.core.deploy.rollout import Reaches
from bot.core.deploy.waits import Wait
from bot.core.errors import RunwayError
from bot.core.plans.app_plan import AppPlan
from bot.core.plans.model import Change, StackPlan
from bot.core.spec.catalog import AppEnv
from bot.core.spec.rollback import Pin
from bot.core.spec.settings import Settings

READY_TO_PROMOTE = "ready to promote"


class Status(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    HELD = "held"
    BLOCKED = "blocked"
    FAILED = "failed"


class Step(StrEnum):
    """Of a deploy, where it runs the app's own code."""

    BUILD = "build"
    MIGRATION = "migration"


class StepFailed(RunwayError):
    def __init__(self, step: Step, text: str) -> None:
        super().__init__(text)
        self.step = step


@dataclass(frozen=True)
class Operation:
    """What every kind has: how far it got, and what it left."""

    repository_id: int
    unit: AppEnv
    commit: str
    digest: str
    """Of the desired app at that commit."""
    status: Status = Status.RUNNING
    id: int = 0
    ended_at: int = 0
    error: str | None = None
    failed_step: Step | None = None
    obstacle: str | None = None
    """What blocks it: the id of a lock, or of a state that was not saved."""
    plan: AppPlan | None = None
    started: tuple[StackPlan, ...] = ()
    """What it began to apply, on whichever workers."""
    applied: tuple[str, ...] = ()
    """The stacks that it has applied so far."""
    interruptions: tuple[str, ...] = ()
    url: str | None = None
    outputs: tuple[tuple[str, str], ...] = ()
    modules: str = ""
    """Which version of the modules it applied."""
    settings: Settings | None = None
    """What it is to leave running. None for a broken file, and from a version of Runway that did not keep them."""
    rollouts: Reaches = ()
    acts: tuple[Act, ...] = ()

    @property
    def run_id(self) -> str:
        """All its tries are one run. An id alone can come twice, after a rollback that changed nothing."""
        asked_in = self.pin.source if isinstance(self, Rollback) else ""
        return hashlib.sha256(f"{self.repository_id} {self.id} {self.commit} {asked_in}".encode()).hexdigest()[:32]

    @property
    def whole_plan(self) -> AppPlan | None:
        """With what its earlier tries applied, which a plan that is made after them no longer shows."""
        if not self.started:
            return self.plan
        plan, stacks = self.plan or AppPlan(self.unit), dict[str, StackPlan]()
        for stack in (*plan.stacks, *reversed(self.started)):
            known = stacks.get(stack.stack, stack)
            by_object = {(change.address, change.deposed): change for change in (*known.changes, *stack.changes)}
            stacks[stack.stack] = replace(known, changes=tuple(by_object.values()))
        return replace(plan, stacks=tuple(stacks.values()))

    @property
    def changes(self) -> list[Change]:
        """Of a stack that was planned again after it had begun, also those that were made the first time."""
        plan = self.whole_plan
        return plan.changes if plan else []

    @property
    def running(self) -> str:
        """The commit that its image is from."""
        return self.commit

    @property
    def threads(self) -> tuple[int, ...]:
        """The pull requests and the issue on which it is reported."""
        return ()

    @property
    def outcome(self) -> str:
        return READY_TO_PROMOTE if self.awaits_promotion else self.status

    @property
    def is_stuck(self) -> bool:
        return self.status in (Status.HELD, Status.FAILED)

    @property
    def awaits_promotion(self) -> bool:
        """It is held, but only because every deploy to its environment is."""
        return False

    @property
    def removed(self) -> bool:
        return self.status is Status.SUCCEEDED and self.plan is not None and self.plan.teardown


AnyOperation = TypeVar("AnyOperation", bound=Operation)


@dataclass(frozen=True, kw_only=True)
class Rollback(Operation):
    """On one person's word. It delivers nothing from the branch, so `commit` and `digest` stay the last success's."""

    pin: Pin

    @property
    def running(self) -> str:
        return self.pin.commit


@dataclass(frozen=True)
class GatedOperation(Operation):
    """It applies only what was approved, and is held otherwise."""

    pulls: tuple[int, ...] = ()
    """Those that are owed its result, oldest first."""
    issue: int | None = None
    """Where it is reported when no pull request led to it."""
    consents: tuple[Consent, ...] = ()
    hold: Hold | None = None
    """It stays once it is approved, as its approvals are judged again at each try."""
    requested: bool = False
    """Someone approved the hold or asked for another try."""
    is_retry: bool = False
    """Someone has read why the one before failed, and asked again."""
    waits_for: str | None = None
    """The environment that must deploy first."""
    wait: Wait | None = None
    """Why that has not happened, as of the last try."""
    hurried_by: str | None = None
    """Who on call let it go ahead without waiting."""
    freeze: Freeze | None = None
    """What it waits for, once it is approved and has nothing else to wait for."""
    freeze_pass: Pass | None = None
    log_url: str | None = None
    """Of its build."""
    image_origin: Origin | None = None
    """Of a built image, in an environment that comes after another."""
    certificate: Certificate | None = None
    """Left for a follow-up to attach."""
    set_aside_by: str | None = None
    """Whose rollback took its place."""
    lost_jobs: tuple[str, ...] = ()
    """What became of each Kubernetes Job that was cut short, or never began."""

    @property
    def threads(self) -> tuple[int, ...]:
        return (*self.pulls, self.issue) if self.issue else self.pulls

    @property
    def active_hold(self) -> Hold | None:
        return self.hold if self.status is Status.HELD else None

    @property
    def awaits_promotion(self) -> bool:
        return self.active_hold is not None and self.active_hold.promotion is not None

    @property
    def awaits_certificate(self) -> bool:
        return self.status is Status.SUCCEEDED and self.certificate is not None

    @property
    def is_frozen(self) -> bool:
        return self.status is Status.WAITING and self.freeze is not None

    @property
    def may_meet_a_freeze(self) -> bool:
        """It has stopped for another cause, and a freeze would stop it again once that is gone."""
        return self.status not in (Status.RUNNING, Status.SUCCEEDED) and not (self.is_frozen or self.set_aside_by)

    def is_stopped_by(self, freeze: Freeze) -> bool:
        return self.freeze_pass is None or freeze.since > self.freeze_pass.since

    @property
    def needs_a_person(self) -> bool:
        waits_in_vain = self.status is Status.WAITING and self.wait is not None and self.wait.needs_a_person
        return self.is_stuck or self.status is Status.BLOCKED or waits_in_vain

    @property
    def needs_issue(self) -> bool:
        return self.needs_a_person and not self.threads


@dataclass(frozen=True)
class Deploy(GatedOperation):
    """Brings the app to its branch's tip."""


@dataclass(frozen=True)
class FollowUp(GatedOperation):
    """Attaches a certificate that has been issued. The plan that requested it announced this, and nothing more."""


@dataclass(frozen=True)
class DriftRepair(GatedOperation):
    """Puts back what was changed in AWS. Its issue and its hold are the drift's."""


def pin_of(operation: Operation | None) -> Pin | None:
    return operation.pin if isinstance(operation, Rollback) else None
