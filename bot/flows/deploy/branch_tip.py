"""Brings an app to its branch's tip, if it is due."""

from dataclasses import dataclass, replace

from bot.adapters.git.mirror import NoSuchBranch
from bot.adapters.store.deploys import Deploys
from bot.adapters.store.drifts import Drifts
from bot.core.approval.holds import hold_of
from bot.core.deploy import schedule
from bot.core.deploy.freezes import Pass
from bot.core.deploy.operations import Deploy, GatedOperation, Operation, Rollback, Status
from bot.core.events import Repository
from bot.core.spec.catalog import AppEnv, DesiredApp
from bot.flows.approval.gate import Gate
from bot.flows.approval.history import BranchHistory, Span
from bot.flows.apps import Apps
from bot.flows.deploy.applying import Applier, Blocked, Progress
from bot.flows.deploy.delivery import Delivery
from bot.flows.deploy.order import EnvironmentOrder
from bot.flows.deploy.results import DeployResults
from bot.flows.deploy.unrecorded import UnrecordedApps
from bot.flows.freezes import Freezes
from bot.flows.jobs import DeployJob, Hurry, Scheduler
from bot.flows.planner import Planner
from bot.flows.ports.git import Remote
from bot.runtime.clock import Clock
from bot.runtime.logs import log


@dataclass(frozen=True)
class Deployer:
    repository: Repository
    planner: Planner
    git: Remote
    apps: Apps
    deploys: Deploys
    drifts: Drifts
    scheduler: Scheduler
    clock: Clock
    history: BranchHistory
    gate: Gate
    applier: Applier
    delivery: Delivery
    order: EnvironmentOrder
    results: DeployResults
    unrecorded: UnrecordedApps
    freezes: Freezes
    blocked_poll_seconds: float

    def run(self, job: DeployJob) -> None:
        environment = self.planner.platform.environments.get(job.unit.env)
        if environment is None or environment.preview or not environment.allows(self.repository.full_name):
            return
        latest = self.deploys.latest(job.unit)
        if job.hurry:
            latest = self._hurried(latest, job.hurry)
        if job.if_unblocked and not self._is_unblocked(latest):
            return
        try:
            span = self.history.span_to(job.unit, environment.branch, self.git.fetch(environment.branch))
        except NoSuchBranch:
            return  # a deleted branch takes nothing down
        desired = self.apps.at(span.tip).desired(job.unit)
        if deploy := self._next(desired, span, latest):
            ended = self._still_frozen(deploy, latest) or self._still_blocked(deploy, desired, latest)
            self._conclude(ended or self.delivery.carry_out(deploy, desired, span), latest, span)
        elif isinstance(latest, GatedOperation) and self.results.is_unheard(latest):
            self.results.announce(latest)
        elif isinstance(latest, Rollback):
            self._tell_overtaken_merges(replace(span, tip=latest.pin.tip, via=()))

    def _tell_overtaken_merges(self, span: Span) -> None:
        """A deploy that a rollback set aside before it began has not learnt of its pull requests."""
        deploy = next((it for it in self.deploys.history(span.unit) if isinstance(it, GatedOperation)), None)
        if deploy and deploy.set_aside_by:
            self.git.ensure(span.tip)
            pulls = tuple(dict.fromkeys([*deploy.pulls, *self.history.read(span).owed_a_result]))
            if pulls != deploy.pulls:
                self.results.report_soon(self.deploys.save(replace(deploy, pulls=pulls)))

    def _hurried(self, latest: Operation | None, hurry: Hurry) -> Operation | None:
        """The word was given for one deploy, which may have gone ahead or been superseded since."""
        if not (isinstance(latest, GatedOperation) and latest.id == hurry.deploy and latest.status is Status.WAITING):
            return latest
        if latest.waits_for:
            latest = replace(latest, hurried_by=hurry.by)
        if hurry.frozen_since is not None:
            latest = replace(latest, freeze_pass=Pass(hurry.by, hurry.frozen_since))
        return self.deploys.save(latest)

    def _still_frozen(self, deploy: GatedOperation, latest: Operation | None) -> GatedOperation | None:
        """It was planned when it began to wait, and is planned again when it may go on."""
        if not (isinstance(latest, GatedOperation) and latest.is_frozen and latest.id == deploy.id):
            return None
        freeze = self.freezes.stopping(latest)
        return replace(latest, freeze=freeze) if freeze else None

    def _next(self, desired: DesiredApp, span: Span, latest: Operation | None) -> GatedOperation | None:
        unit, seen = desired.unit, schedule.last_seen(latest)
        fresh = Deploy(self.repository.id, unit, span.tip, desired.digest, modules=self.planner.engine.version)
        self.git.ensure(seen)
        edited = bool(self.apps.commits_changing(unit, seen, span.tip))
        if edited and isinstance(latest, Rollback) and not schedule.is_due(desired, latest):
            edited = not self.history.cancels_out(replace(span, since=seen, via=()))
        if isinstance(latest, GatedOperation) and not edited and self._has_been_traced(latest, span):
            latest = replace(latest, requested=True)
        if due := schedule.next_operation(fresh, desired, latest, edited=edited, drift=self.drifts.latest(unit)):
            return due
        if latest is None and self.unrecorded.is_running(unit):
            return fresh  # its removal has left the branch's history too
        if isinstance(latest, GatedOperation) and latest.awaits_certificate and (requested := latest.certificate):
            now = self.planner.targets.of(unit).cloud.services.certificate(requested.arn, requested.domains)
            return schedule.follow_up(fresh, requested, now)
        return None

    def _has_been_traced(self, latest: GatedOperation, span: Span) -> bool:
        """Whether GitHub now tells what it could not when this was held."""
        hold = latest.active_hold
        if hold is None or not hold.untraced:
            return False
        return hold_of(hold.proposal_id, self.gate.facts(self.history.read(span))).untraced != hold.untraced

    def _conclude(self, deploy: GatedOperation, before: Operation | None, span: Span) -> None:
        log.info(f"deploy {deploy.status}", commit=deploy.commit)
        ended = replace(deploy, ended_at=int(self.clock.now()))
        is_news = schedule.is_news(deploy, before)
        deploy = self.results.conclude(ended, is_news=is_news)
        if deploy.status is Status.BLOCKED:
            self._try_again_soon(deploy.unit)
        if deploy.status is Status.HELD and self.history.has_other_merges(span, deploy.pulls):
            self.deploys.request(deploy)
            self.scheduler.submit(DeployJob(self.repository, deploy.unit))
        if is_news:
            self.delivery.runs.record_end(deploy)
            self.results.update_drift_issue(deploy)
            self.order.wake_followers(deploy.unit)
        self.results.announce(deploy)

    def _is_unblocked(self, latest: Operation | None) -> bool:
        """Asks only AWS, so that waiting costs none of GitHub's quota."""
        if latest is None or latest.status is not Status.BLOCKED:
            return False
        try:
            self.applier.require_all_free(latest.unit)
        except Blocked as blocked:
            if blocked.obstacle == latest.obstacle:
                self._try_again_soon(latest.unit)
                return False
        return True

    def _still_blocked(
        self, deploy: GatedOperation, desired: DesiredApp, latest: Operation | None
    ) -> GatedOperation | None:
        """Else each sweep would show it as deploying, and might start a Kubernetes Job, to find the same lock."""
        if not isinstance(latest, GatedOperation):
            return None
        try:
            if latest.id == deploy.id and latest.status is Status.BLOCKED:
                self.applier.require_all_free(latest.unit)
        except Blocked as blocked:
            if blocked.obstacle == latest.obstacle or not self.delivery.apply_role.is_here:
                return Progress(latest).stopped_by(blocked, desired)
        return None

    def _try_again_soon(self, unit: AppEnv) -> None:
        self.scheduler.submit_later(DeployJob(self.repository, unit, if_unblocked=True), self.blocked_poll_seconds)
