"""`/runway apply`: approve a held deploy or a drift's repair, or try a failed deploy again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from bot.adapters.store.applies import Applies
from bot.adapters.store.audit import Audit
from bot.adapters.store.deploys import Deploys
from bot.adapters.store.drifts import Drifts
from bot.adapters.store.proposals import Proposals
from bot.core.approval.approvals import SETTLING_SECONDS, Approval, Proposal, is_unsettled, posted_by
from bot.core.approval.commands import Command, Verb
from bot.core.approval.holds import Hold, hold_of
from bot.core.deploy.backlog import is_far_back
from bot.core.deploy.operations import GatedOperation, Operation, Status
from bot.core.events import CLOCK_TOLERANCE_SECONDS, Comment, Repository
from bot.core.report import drift as drift_report
from bot.core.report import replies
from bot.core.spec.catalog import AppEnv
from bot.core.spec.platform import Platform
from bot.core.stacks import names
from bot.flows.approval.gate import Gate
from bot.flows.approval.given import GivenApprovals
from bot.flows.commenter import Declined
from bot.flows.jobs import DeployJob, DriftJob, Job, ReportJob, Scheduler

_OPERATIONS_SEARCHED = 20


@dataclass(frozen=True)
class HoldCommands:
    repository: Repository
    platform: Platform
    deploys: Deploys
    drifts: Drifts
    proposals: Proposals
    applies: Applies
    audit: Audit
    scheduler: Scheduler
    given: GivenApprovals
    gate: Gate

    def release(self, comment: Comment, command: Command) -> None:
        """Approves this thread's held deploys and, for `apply`, tries its failed ones again."""
        stuck = [it for it in self.deploys.reported_on(comment.number) if it.is_stuck and self._is_latest(it)]
        held = [(deploy, deploy.active_hold) for deploy in stuck if deploy.active_hold]
        plan_ids = [self.proposals.get(hold.proposal_id).plan_id for _, hold in held]
        failed = [deploy for deploy in stuck if _asks_to_retry(comment, command, deploy)]
        if not held and not failed:
            raise Declined(replies.nothing_to_apply(self.deploys.reported_on(comment.number)))
        if command.plan_id and command.plan_id not in plan_ids:
            raise Declined(replies.not_current(command.plan_id, plan_ids))

        # A plan's id shows that the plan was read. A bare command answers only what its own thread shows.
        asked_for = [] if command.plan_id else [*failed, *(deploy for deploy, _ in held)]
        unseen = [deploy for deploy in asked_for if is_far_back(comment.number, deploy)]
        reasons = [replies.shown_elsewhere(deploy) for deploy in unseen]
        for deploy in failed:
            if deploy not in unseen:
                self._retry(deploy, comment)
        for (deploy, hold), plan_id in zip(held, plan_ids, strict=True):
            try:
                if deploy not in unseen and command.plan_id in (None, plan_id):
                    self._approve_deploy(deploy, hold, comment, command)
            except Declined as reason:
                reasons.append(str(reason))
        if reasons:
            raise Declined("\n\n".join(dict.fromkeys(reasons)))

    def repair_drift(self, comment: Comment, command: Command, unit: AppEnv) -> None:
        latest, drift = self.deploys.latest(unit), self.drifts.latest(unit)
        if isinstance(latest, GatedOperation) and latest.is_stuck and latest.issue == comment.number:
            self.release(comment, command)
            return
        if drift is None or drift.hold_id is None or drift.issue != comment.number:
            raise Declined(replies.DRIFT_IS_GONE)
        if latest is None or not drift.can_be_repaired_after(latest):
            raise Declined(f"Nothing was approved. {drift_report.instead_of_repair(drift, latest)}")
        current = self.proposals.get(drift.hold_id).plan_id
        if command.plan_id not in (None, current):
            raise Declined(replies.not_current(str(command.plan_id), [current]))
        report = DriftJob(self.repository, unit, "report")
        if self._approve(unit, hold_of(drift.hold_id), comment, command, report):
            self._resume(latest)
        self.scheduler.submit(report)

    def _is_latest(self, operation: Operation) -> bool:
        latest = self.deploys.latest(operation.unit)
        return latest is not None and latest.id == operation.id

    def _retry(self, deploy: GatedOperation, comment: Comment) -> None:
        """Asking again is how a person says that what an interrupted apply was creating has been looked into."""
        target = self.platform.environment(deploy.unit.env).target
        for apply in self.applies.unfinished(target, names.state_folder(deploy.unit)):
            if apply.is_named_in(deploy.error or ""):  # else nobody has been told of it yet
                self.applies.leave_open(replace(apply, creating=()))
        self.audit.record(
            "retry asked", by=comment.author, **vars(deploy.unit), deploy=deploy.id, source=comment.source
        )
        self._resume(deploy)

    def _approve_deploy(self, deploy: GatedOperation, hold: Hold, comment: Comment, command: Command) -> None:
        report = ReportJob(self.repository, comment.number)
        if self._approve(deploy.unit, hold, comment, command, report, after=self._last_released(deploy.unit)):
            self._resume(deploy)
            return
        for number in deploy.threads:
            self.scheduler.submit(ReportJob(self.repository, number))
        if hold.untraced:  # GitHub may know by now
            self.scheduler.submit(DeployJob(self.repository, deploy.unit))

    def _last_released(self, unit: AppEnv) -> int:
        """The proposal of the newest hold that was deployed from a pull request, or 0."""
        history = self.deploys.history(unit, _OPERATIONS_SEARCHED)
        done = (it for it in history if isinstance(it, GatedOperation) and it.status is Status.SUCCEEDED)
        return next((it.hold.proposal_id for it in done if it.hold and it.issue is None), 0)

    def _approve(
        self, unit: AppEnv, hold: Hold, comment: Comment, command: Command, report: Job, after: int = 0
    ) -> bool:
        """Returns whether the hold now has all the approvals that it needs.

        `report` brings the comment's thread up to date.
        The holds up to `after` have been deployed from other threads, so the comment cannot have been meant for one.
        """
        self.given.require_eligible(comment.author, hold.contributors, [self.platform.environment(unit.env)])
        holds = self.proposals.recent_holds(unit)  # a later one is a drift's, shown on another thread
        posted = posted_by([it for it in holds if after < it.id <= hold.proposal_id], comment.at)
        if not posted or posted[-1].id != hold.proposal_id:
            raise Declined(replies.HOLD_IS_NEWER)
        if command.plan_id is None:
            shown = self.proposals.as_shown_on(comment.number, posted)
            if not shown or shown[-1].id != hold.proposal_id:  # each thread is updated by a job of its own
                self.scheduler.submit(report)
                raise Declined(replies.HOLD_IS_NOT_SHOWN)
            if is_unsettled(posted, comment.at) or self._may_mean_something_else(comment, unit, shown):
                raise Declined(replies.name_the_plan(command.verb, posted[-1].plan_id, command.destroy))
        approval = Approval(comment.author, comment.at, posted[-1], destroy=command.destroy)
        self.given.record(f"comment:{comment.id}:{hold.proposal_id}", None, approval)
        _, standing = self.gate.hold_standing(hold)
        return standing.approved

    def _may_mean_something_else(self, comment: Comment, unit: AppEnv, shown: Sequence[Proposal]) -> bool:
        """Than the newest of the holds `shown`: an earlier one, or another try at a deploy that had failed."""
        if shown[-1].may_have_overtaken(comment) or is_unsettled(shown, comment.at):
            return True
        if comment.at - (shown[-1].posted_at or 0) >= SETTLING_SECONDS:
            return False
        recent = self.deploys.history(unit, _OPERATIONS_SEARCHED)
        undelivered = takewhile(lambda it: it.status is not Status.SUCCEEDED, recent)
        return any(it.status is Status.FAILED and comment.number in it.threads for it in undelivered)

    def _resume(self, operation: Operation) -> None:
        self.deploys.request(operation)
        self.scheduler.submit(DeployJob(self.repository, operation.unit))


def _asks_to_retry(comment: Comment, command: Command, deploy: GatedOperation) -> bool:
    can_have_read_it = deploy.ended_at <= comment.at + CLOCK_TOLERANCE_SECONDS
    return deploy.status is Status.FAILED and command.verb is Verb.APPLY and not command.plan_id and can_have_read_it
