"""Applying one stack so that a crash at any point leaves a record, and what to do on finding such a record."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any, Generic

from bot.adapters.store.applies import Applies
from bot.adapters.store.audit import Audit
from bot.adapters.store.deploys import Deploys
from bot.adapters.store.workers import Claims
from bot.core import features
from bot.core.deploy.applies import Apply, creations, recovery_steps
from bot.core.deploy.operations import AnyOperation, GatedOperation, Operation, Rollback, Status, StepFailed
from bot.core.deploy.release import LOG_HEADING
from bot.core.deploy.rollout import Reaches
from bot.core.errors import RunwayError
from bot.core.plans.engine import EngineFailed, Purpose
from bot.core.plans.model import StackPlan, fingerprint
from bot.core.spec.catalog import AppEnv, DesiredApp
from bot.core.stacks import names
from bot.core.stacks.app import Layout
from bot.core.stacks.render import Stack
from bot.core.stacks.state import State
from bot.flows.deploy.unsaved import UnsavedStates
from bot.flows.job_control import JobControl
from bot.flows.planner import Planner
from bot.flows.ports.engine import Workspace
from bot.runtime.clock import Clock
from bot.runtime.logs import explain, log
from bot.runtime.threads import for_each


class Blocked(RunwayError):
    """By something that goes away without a change to the app."""

    def __init__(self, text: str, obstacle: str | None = None) -> None:
        super().__init__(text)
        self.obstacle = obstacle


@dataclass
class Progress(Generic[AnyOperation]):
    """An operation as far as it has got, which is still known if a step raises."""

    operation: AnyOperation

    def note(self, rollouts: Reaches) -> None:
        self.operation = replace(self.operation, rollouts=rollouts)

    def stopped_by(self, error: Exception, desired: DesiredApp) -> AnyOperation:
        if isinstance(error, Blocked):
            return replace(self.operation, status=Status.BLOCKED, error=explain(error), obstacle=error.obstacle)
        if not isinstance(error, RunwayError):
            log.error("the deploy failed", exc_info=error)
        step = error.step if isinstance(error, StepFailed) else None
        # The heading must stay whole, as Slack's text is cut at it.
        cause = LOG_HEADING.join(map(desired.without_passwords, explain(error).split(LOG_HEADING)))
        return replace(self.operation, status=Status.FAILED, error=cause, failed_step=step)


def claim_key(target: str, state_key: str) -> str:
    return f"state:{target}/{state_key}"


@dataclass(frozen=True)
class Applier:
    planner: Planner
    deploys: Deploys | None
    """None for previews, whose operations are in no app's history."""
    applies: Applies
    claims: Claims
    audit: Audit
    control: JobControl
    clock: Clock
    unsaved: UnsavedStates
    worker: str

    def require_free(self, stacks: Iterable[Stack]) -> None:
        """Checks before Terraform does, which would keep a worker for as long as it waits."""
        listed, targets = list(stacks), self.planner.targets
        locks = for_each(lambda it: targets.named(it.target).store.lock_on(it.key), listed, self.planner.executor)
        for stack, lock in zip(listed, locks, strict=True):
            store = targets.named(stack.target).store
            earlier = self.applies.unfinished(stack.target, stack.key)
            for apply in earlier:
                if apply.unsaved and not apply.unsaved.is_in(store.read(stack.key)):
                    raise Blocked(recovery_steps(apply, apply.unsaved), apply.unsaved.id)
            if lock:
                known = [apply.describe() for apply in earlier if not apply.unsaved]
                raise Blocked("\n\n".join([lock.describe(self.clock.now()), *known]), lock.id)

    def require_all_free(self, unit: AppEnv) -> None:
        """Also the stacks that have no state: a first apply has only its lock."""
        found = {*self.planner.targets.of(unit).store.stacks_of(unit), *self.interrupted_stacks(unit)}
        states = dict.fromkeys([*features.kinds(), *sorted(found)], State())
        self.require_free(map(Layout(DesiredApp(unit, None), self.planner.platform, states).stack, states))

    def interrupted_stacks(self, unit: AppEnv) -> frozenset[str]:
        target = self.planner.platform.environment(unit.env).target
        keys = {apply.key for apply in self.applies.unfinished(target, names.state_folder(unit))}
        return frozenset(names.stacks_among(unit, keys))

    @contextmanager
    def opened(self, layout: Layout, name: str) -> Iterator[Workspace]:
        stack = layout.stack(name)
        self.unsaved.rescue(stack)  # left by a Terraform that outlived its worker
        self.require_free([stack])
        self.control.require_claim()
        try:
            with (
                self.claims.holding(claim_key(stack.target, stack.key), self.worker),
                self.planner.open(layout, name, Purpose.APPLY) as workspace,
            ):
                yield workspace
        except RunwayError as error:
            met_another_run = isinstance(error, EngineFailed) and error.met_another_run
            if met_another_run or self.planner.engine.has_unsaved(stack):
                self.unsaved.rescue(stack)
                self.require_free([stack])
            if met_another_run:
                raise Blocked(str(error)) from None
            raise

    def end_interrupted(
        self, progress: Progress[AnyOperation], stack: Stack, workspace: Workspace, fresh: StackPlan
    ) -> None:
        """Ends the stack's interrupted applies, unless going on might make something twice."""
        for apply in self.applies.unfinished(stack.target, stack.key):
            if not apply.unsaved and (doubtful := apply.doubtful(fresh.changes)):
                advice = "Look for each in AWS, and import or delete what you find."
                raise RunwayError(f"{apply.describe(doubtful)}\n{advice}")
            if not fresh.changes:  # its worker may only be frozen, and still hold a plan that nothing has made stale
                workspace.outdate_saved_plans()
            operation = progress.operation
            report = apply.describe_leftovers(self.planner.targets.of(operation.unit).store.state(stack.key).addresses)
            self._end(operation, apply, "recovered" if apply.unsaved else "interrupted")
            if not apply.unsaved:
                progress.operation = replace(operation, interruptions=(*operation.interruptions, report))

    def apply(self, progress: Progress[AnyOperation], stack: Stack, workspace: Workspace, plan: StackPlan) -> None:
        """The end is recorded only if Terraform ended by itself and saved its state."""
        self.control.require_claim()
        operation = replace(progress.operation, started=(*progress.operation.started, plan))
        operation = progress.operation = self.deploys.save(operation) if self.deploys else operation
        apply = self._start(operation, stack, plan)
        try:
            workspace.apply()
        except BaseException as error:
            has_ended = isinstance(error, EngineFailed) and not error.was_killed
            if has_ended and not self.planner.engine.has_unsaved(stack):
                self._end(operation, apply, "failed")
            else:
                begun = tuple(address for address in apply.creating if address in workspace.begun)
                self.applies.leave_open(replace(apply, creating=begun))
            raise
        self._end(operation, apply, "succeeded")
        progress.operation = replace(operation, applied=tuple(dict.fromkeys([*operation.applied, stack.name])))

    def _start(self, operation: Operation, stack: Stack, plan: StackPlan) -> Apply:
        apply = Apply(stack.target, stack.key, int(self.clock.now()), self.worker, creations(plan.changes))
        consents = operation.consents if isinstance(operation, GatedOperation) else ()
        facts = _facts(operation, apply) | {
            "fingerprint": fingerprint(plan.changes),
            "changes": [{"action": change.action, "address": change.address} for change in plan.changes],
            "approvals": [asdict(consent) for consent in consents],
        }
        if isinstance(operation, Rollback):
            facts["rollback_by"] = operation.pin.by
        return self.applies.start(operation.id or None, apply, self.audit.entry("apply started", **facts))

    def _end(self, operation: Operation, apply: Apply, outcome: str) -> None:
        self.applies.end(apply, self.audit.entry("apply ended", **_facts(operation, apply), outcome=outcome))


def _facts(operation: Operation, apply: Apply) -> dict[str, Any]:
    about = {**vars(operation.unit), "commit": operation.running, "deploy": operation.id or None}
    return {**about, "target": apply.target, "state": apply.key, "worker": apply.worker}
