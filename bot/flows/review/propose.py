"""From a pull request's head to the plans that people are asked to approve."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

from bot.adapters.git.mirror import FetchFailed
from bot.adapters.github.connection import Unavailable
from bot.adapters.store.deploys import Deploys
from bot.adapters.store.threads import Thread
from bot.core.approval.approvals import Proposal
from bot.core.errors import RunwayError
from bot.core.events import PullRequest, Repository
from bot.core.plans.app_plan import AppPlan
from bot.core.report import replies
from bot.core.report.review import MARKER
from bot.core.report.settings import left_out_of_the_plan, plan_after_a_failure
from bot.core.spec.catalog import AppEnv, DesiredApp
from bot.core.spec.problems import Problem
from bot.flows.approval.gate import Gate
from bot.flows.approval.patches import SourcePatches
from bot.flows.commenter import Commenter
from bot.flows.jobs import Scheduler
from bot.flows.operate.pins import Pins
from bot.flows.ports.git import Remote
from bot.flows.ports.github import Pulls
from bot.flows.review.affected import Affected, AffectedApps
from bot.flows.review.base_plans import BasePlans
from bot.flows.runs import RunLog
from bot.flows.untried import UntriedImages
from bot.runtime.logs import log
from bot.runtime.process import Stopped
from bot.runtime.threads import start


@dataclass(frozen=True)
class Proposer:
    repository: Repository
    github: Pulls
    git: Remote
    deploys: Deploys
    scheduler: Scheduler
    affected: AffectedApps
    gate: Gate
    patches: SourcePatches
    pins: Pins
    runs: RunLog
    base_plans: BasePlans
    untried: UntriedImages
    commenter: Commenter
    executor: Callable[[int], Executor]
    max_apps: int

    def propose(
        self, thread: Thread, kept: list[AppPlan], earlier: Sequence[AppPlan], start_check: Callable[[], None]
    ) -> Proposal:
        """`kept` are plans that need not be made again. Raises Stopped if the pull request moves on meanwhile."""
        pull = thread.pull
        try:
            affected = self.affected.find(pull.base, self.git.fetch(pull.base, (pull.number, pull.head)), pull.head)
        except (FetchFailed, Unavailable):
            raise
        except RunwayError as error:
            return self._unplanned(pull, Proposal(pull.head, pull.base, error=str(error)))
        warnings = (*self.untried.warnings(affected.apps, affected.merged), *affected.warnings)
        proposal = self._propose(thread, affected, kept, earlier, start_check)
        return replace(proposal, warnings=(*proposal.warnings, *warnings))

    def require_unmerged(self, pull: PullRequest, last: Proposal) -> None:
        """For when nothing is left of its last plan, which is also how a merge looks until GitHub shows it."""
        tip = self.git.fetch(pull.base)
        for plan in last.plans:
            if plan.unit.env in self.gate.platform.environments:
                self.gate.undeployed(plan.unit, pull.base, tip)  # waits until each commit there has an origin
        if self._has_moved(pull):
            raise Stopped

    def _propose(
        self,
        thread: Thread,
        affected: Affected,
        kept: list[AppPlan],
        earlier: Sequence[AppPlan],
        start_check: Callable[[], None],
    ) -> Proposal:
        pull = thread.pull
        if affected.problems or not affected.apps:
            return self._unplanned(pull, Proposal(pull.head, pull.base, problems=affected.problems))
        if pull.from_fork and thread.permit != pull.head:
            return Proposal(pull.head, pull.base, awaits_permit=True)
        if len(affected.apps) > self.max_apps:
            refusal = replies.too_many_apps(len(affected.apps), self.max_apps)
            return self._unplanned(pull, Proposal(pull.head, pull.base, error=refusal))
        with self.executor(1) as pool:
            started = start(pool, start_check)
            proposal = self._plan(pull, affected, kept, earlier)
        try:
            started.result()
        except Unavailable as error:  # the plan is kept, and its verdict makes a run if there is none
            log.warning("the check could not be started", cause=str(error))
        needs_comment = self.commenter.id_of(pull.number, MARKER) is None
        with self.github.reading_ahead(pull.number, reviews=proposal.has_changes, comments=needs_comment):
            if self._has_moved(pull):
                raise Stopped
        return proposal

    def _unplanned(self, pull: PullRequest, proposal: Proposal) -> Proposal:
        self.runs.record_refusal("plan", proposal, (pull.number,))
        return proposal

    def _plan(self, pull: PullRequest, affected: Affected, kept: list[AppPlan], earlier: Sequence[AppPlan]) -> Proposal:
        def is_superseded() -> bool:
            return self.scheduler.has_news(self.repository, pull.number) and self._has_moved(pull)

        # Read before planning: a deploy that ends meanwhile may still have its changes in the plan.
        undeployed = [self.gate.undeployed(unit, pull.base, affected.base) for unit in affected.units]
        built = [desired.unit for desired in affected.apps if desired.source]
        patches = {unit: self.patches.of_pull(unit, pull, affected.base, affected.merged) for unit in built}
        with self.runs.recorded("plan", commit=pull.head, numbers=(pull.number,)) as run:
            run.plans = self.affected.plan(affected, patches, is_superseded, kept, earlier)
        # Who may approve depends on whether those merges do more than was approved, so this cannot wait.
        behind = [
            affected.before.desired(unit) for unit, it in zip(affected.units, undeployed, strict=True) if it.approved
        ]
        base_plans = tuple(self.base_plans.plan(self.repository, desired) for desired in behind)
        return Proposal(
            pull.head,
            pull.base,
            run.plans,
            renames=affected.renames,
            merged=tuple(plan for base in undeployed for plan in base.plans),
            base_tip=affected.base,
            base_digests=self._base_digests(affected),
            base_plans=base_plans,
            pins=tuple((unit, pin) for unit in affected.units if (pin := self.pins.of(unit))),
            brought_back=tuple((it.unit, keys) for it in affected.apps if (keys := self.pins.brought_back_by(it))),
            warnings=tuple(warning for desired in affected.apps for warning in self._after_a_failure(desired)),
        )

    def _after_a_failure(self, desired: DesiredApp) -> list[Problem]:
        earlier = self.deploys.from_last_success(desired.unit)
        return list(filter(None, (plan_after_a_failure(desired, earlier), left_out_of_the_plan(desired, earlier))))

    def _has_moved(self, pull: PullRequest) -> bool:
        try:
            now = self.github.pull(pull.number)
        except Unavailable:
            return False  # the plan is kept, and is bound to its commit either way
        return now is None or not pull.is_same_change(now)

    def _base_digests(self, affected: Affected) -> tuple[tuple[AppEnv, str], ...]:
        """An app that is neither on the base nor deployed has only the pull request's changes."""
        on_base = map(affected.before.desired, affected.units)
        return tuple((it.unit, it.digest) for it in on_base if it.spec or (not it.problems and self._exists(it.unit)))

    def _exists(self, unit: AppEnv) -> bool:
        latest = self.deploys.latest(unit)
        return latest is not None and not latest.removed
