"""Tells people what became of a deploy."""

from dataclasses import dataclass, replace
from typing import Protocol

from bot.adapters.github.connection import Gone, Locked, Refused
from bot.adapters.store.audit import Audit
from bot.adapters.store.deploys import Deploys
from bot.adapters.store.drifts import Drifts
from bot.adapters.store.threads import Threads
from bot.core.deploy import backlog
from bot.core.deploy.freezes import audited
from bot.core.deploy.operations import AnyOperation, Deploy, GatedOperation, Operation, Rollback, Status
from bot.core.events import Repository
from bot.core.report import deploy as report
from bot.flows.approval.gate import Gate
from bot.flows.approval.showings import Showings
from bot.flows.commenter import Commenter
from bot.flows.deploy.deployments import GitHubDeployments
from bot.flows.freezes import Freezes
from bot.flows.jobs import DeployJob, DeploymentJob, DriftJob, ReportJob, Scheduler
from bot.flows.ports.github import Checks, Comments
from bot.flows.review.replans import Replans
from bot.flows.slack.notices import Notifier
from bot.runtime.logs import log

_TRIES_SEARCHED = 5


class _GitHub(Comments, Checks, Protocol): ...


@dataclass(frozen=True)
class DeployResults:
    repository: Repository
    github: _GitHub
    deploys: Deploys
    drifts: Drifts
    showings: Showings
    threads: Threads
    audit: Audit
    scheduler: Scheduler
    gate: Gate
    commenter: Commenter
    notifier: Notifier
    replans: Replans
    deployments: GitHubDeployments
    freezes: Freezes

    def conclude(self, operation: AnyOperation, *, is_news: bool = True) -> AnyOperation:
        """Saves the result before anyone is told."""
        saved = self._save(operation, is_news)
        if is_news and isinstance(saved, Deploy) and not backlog.is_passing(saved):
            self.replans.catch_up({saved.unit: saved.digest})
        return saved

    def _save(self, operation: AnyOperation, is_news: bool) -> AnyOperation:
        if is_news and isinstance(operation, GatedOperation) and operation.is_frozen:
            facts = {"commit": operation.commit, "deploy": operation.id, "pulls": operation.pulls}
            entry = self.audit.entry("deploy frozen", **vars(operation.unit), **facts, **audited(operation.freeze))
            return self.deploys.save(operation, entry)
        if not is_news or operation.status is Status.WAITING:
            return self.deploys.save(operation)
        entry = self.audit.entry(
            "rollback ended" if isinstance(operation, Rollback) else "deploy ended",
            **vars(operation.unit),
            commit=operation.running,
            deploy=operation.id,
            status=operation.status,
            pulls=operation.pulls if isinstance(operation, GatedOperation) else (),
        )
        operation = self.deploys.save(operation, entry)
        self.notifier.operation_ended(operation)
        return operation

    def announce(self, deploy: GatedOperation) -> None:
        # Also if it has inherited an issue, which someone may have closed. An open one is found by its title.
        is_on_a_drift_issue = deploy.issue is not None and self.drifts.reported_on(deploy.issue) is not None
        if self.is_unheard(deploy) or (deploy.is_stuck and not deploy.pulls and not is_on_a_drift_issue):
            try:
                deploy = self.deploys.save(replace(deploy, issue=self.github.open_issue(*report.issue(deploy))))
            except Refused as error:
                self._mark_the_commit(deploy, error)
        self.report_soon(deploy)

    def is_unheard(self, deploy: GatedOperation) -> bool:
        """Whether someone has to act, and it has no thread to say so on, or none any more."""
        return deploy.needs_a_person and not any(map(self.github.has_thread, reversed(deploy.threads)))

    def update_drift_issue(self, operation: Operation) -> None:
        """A success may have ended the drift. Any other result changes what the issue can offer."""
        drift = self.drifts.latest(operation.unit)
        if drift and drift.issue and operation.status is Status.SUCCEEDED:
            self.scheduler.submit(DriftJob(self.repository, operation.unit, "check"))
        elif drift and drift.open_issue:
            self.scheduler.submit(DriftJob(self.repository, operation.unit, "report"))

    def report_soon(self, operation: Operation) -> None:
        for number in operation.threads:
            self.scheduler.submit(ReportJob(self.repository, number))
        self.scheduler.submit(DeploymentJob(self.repository, operation.unit))

    def report_overdue(self) -> None:
        for number in sorted(self.deploys.unreported_threads()):
            self.scheduler.submit(ReportJob(self.repository, number))
        for unit in sorted(self.deployments.outdated_apps()):
            self.scheduler.submit(DeploymentJob(self.repository, unit))
        for latest in self.deploys.current():
            if isinstance(latest, GatedOperation) and latest.threads and self.is_unheard(latest):
                self.scheduler.submit(DeployJob(self.repository, latest.unit))  # only that job may give it an issue

    def report(self, job: ReportJob) -> None:
        """A job of its own, so that a saved result is posted however long GitHub is away."""
        deploys = self.deploys.reported_on(job.number)
        stops = {deploy.id: stop for deploy in deploys if (stop := self._in_brief(job.number, deploy))}
        in_full = [deploy for deploy in deploys if deploy.id not in stops]
        holds = {deploy.id: deploy.active_hold for deploy in in_full if deploy.active_hold}
        standings = {deploy_id: self.gate.hold_standing(hold)[1] for deploy_id, hold in holds.items()}
        unshown = [it.proposal_id for it in holds.values() if self.showings.is_owed(job.number, it.proposal_id)]
        outlooks = self.freezes.outlooks(deploy.unit.env for deploy in deploys if deploy.may_meet_a_freeze)
        earlier = {it.id: self.deploys.from_last_success(it.unit, it.id) for it in in_full if _may_mend_a_failure(it)}
        body = report.comment(in_full, standings, outlooks, in_brief=list(stops.values()), earlier=earlier)
        try:
            posted = self.commenter.show(job.number, report.MARKER, body, always=bool(unshown))
        except (Gone, Locked) as error:
            self._do_without(job.number, deploys, error)
            return
        if posted and unshown:
            self.showings.record(job.number, unshown, posted)
        for deploy in deploys:
            if deploy.issue == job.number and deploy.status is Status.SUCCEEDED:
                self.github.close_issue(job.number)
            self.deploys.mark_reported(job.number, deploy)

    def _in_brief(self, number: int, deploy: GatedOperation) -> GatedOperation | None:
        """For a pull request far back in a deploy that does not go out: what to say of it instead."""
        if not backlog.is_far_back(number, deploy):
            return None
        return backlog.last_stop(number, self.deploys.history(deploy.unit, _TRIES_SEARCHED))

    def _do_without(self, number: int, deploys: list[GatedOperation], error: Gone | Locked) -> None:
        """A result that someone must act on stays owed, as the thread may be unlocked, or issues turned on again."""
        log.warning("the result could not be posted", thread=number, cause=str(error))
        for deploy in deploys:
            latest = self.deploys.latest(deploy.unit) or deploy
            if not (deploy.needs_a_person and deploy.id == latest.id and deploy.issue in (None, number)):
                self.deploys.mark_reported(number, deploy)
            elif isinstance(error, Locked):
                self._mark_the_commit(deploy, error)

    def _mark_the_commit(self, deploy: GatedOperation, error: Refused) -> None:
        """For a locked thread, or a repository with its issues turned off. Each sweep tries again."""
        key = f"deploy-{deploy.id}"
        _, shown = self.threads.check(key)
        if shown is None:
            verdict = report.without_thread(deploy, str(error), is_locked=isinstance(error, Locked))
            self.github.finish_check(deploy.commit, None, verdict, f"runway/deploy {deploy.unit}")
            self.threads.save_check(key, None, "posted")


def _may_mend_a_failure(deploy: GatedOperation) -> bool:
    """One that follows a failed deploy has its threads too. A plain merge has only its own."""
    is_plain_merge = len(deploy.pulls) == 1 and not (deploy.issue or deploy.hold or deploy.is_retry)
    return deploy.status in (Status.SUCCEEDED, Status.HELD) and not is_plain_merge
