"""One deploy: check the plans of all stacks, then converge each in order and wait for what follows it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from bot.adapters.store.deploys import Deploys
from bot.core import features
from bot.core.approval.covers import covers, uncovered
from bot.core.deploy.builds import Build
from bot.core.deploy.deleted_last import addresses_before, deleted_last
from bot.core.deploy.domains import Certificate, announced
from bot.core.deploy.first_apply import FRESH_SECONDS, first_to_apply, is_due
from bot.core.deploy.freezes import Freeze
from bot.core.deploy.new_roles import makes_a_role
from bot.core.deploy.operations import FollowUp, GatedOperation
from bot.core.deploy.watch import Baseline
from bot.core.errors import RunwayError
from bot.core.events import Repository
from bot.core.plans.app_plan import AppPlan, assemble, require_no_blockers
from bot.core.plans.engine import EngineFailed
from bot.core.plans.model import Change, StackPlan
from bot.core.spec.catalog import DesiredApp
from bot.core.stacks import names
from bot.core.stacks.app import Layout
from bot.core.stacks.spec import Then
from bot.flows.capacity import Capacity, planned_listeners
from bot.flows.deploy.applying import Applier, Progress
from bot.flows.deploy.builds import ImageBuilds
from bot.flows.deploy.database_guard import DatabaseGuard
from bot.flows.deploy.generated_secrets import generate_secrets
from bot.flows.deploy.polling import Poller
from bot.flows.deploy.release import Releases
from bot.flows.deploy.results import DeployResults
from bot.flows.deploy.rollouts import Rollouts
from bot.flows.freezes import Freezes, Frozen
from bot.flows.job_control import JobControl
from bot.flows.kept_modules import keep_module
from bot.flows.planner import Changes, Planner
from bot.flows.ports.engine import Workspace
from bot.flows.review.replans import Replans
from bot.flows.targets import Access


class NotApproved(Exception):
    def __init__(self, plan: AppPlan, unapproved: tuple[StackPlan, ...]) -> None:
        super().__init__()
        self.plan, self.unapproved = plan, unapproved


@dataclass
class Attempt:
    repository: Repository
    planner: Planner
    deploys: Deploys
    control: JobControl
    poller: Poller
    applier: Applier
    builds: ImageBuilds
    databases: DatabaseGuard
    releases: Releases
    rollouts: Rollouts
    results: DeployResults
    replans: Replans
    freezes: Freezes

    progress: Progress[GatedOperation]
    desired: DesiredApp
    approved: list[AppPlan]
    _build: Build | None = field(default=None, init=False)
    _baseline: Baseline | None = field(default=None, init=False)
    _has_begun: bool = field(default=False, init=False)
    _has_outdated_plans: bool = field(default=False, init=False)
    _has_deletions_left: set[str] = field(default_factory=set, init=False)

    def run(self, patches: Changes) -> None:
        """Raises NotApproved rather than apply a change that `approved` does not cover, and Frozen in a freeze."""
        layout = self._survey()
        stacks = [names.MAIN_STACK] if self._is_follow_up else layout.order
        if self._is_follow_up:
            layout = self._with_certificate(layout)
        try:
            if len(stacks) <= 1:  # a lone stack's own check comes before any apply anyway
                self.progress.operation = replace(self.progress.operation, plan=assemble(layout, {}))
                plan, converged = self._plan, None
            else:
                plan, converged = self._check_all_and_apply_first(layout, patches)
            unwanted = [features.kind_of(name) for name in stacks if name not in layout.wanted]
            if any(kind.then is Then.RELEASE for kind in unwanted):
                self.releases.retire(self.desired.unit)
            for name in stacks:
                self.control.give_way_to_rollback(self.desired.unit)
                if len(stacks) == 1:
                    self._converge(layout, name)
                elif name != converged and is_due(layout, plan, name):
                    self._converge(self._survey(), name)
                if name in layout.wanted:
                    self._await(layout, name)
                if name in self._has_deletions_left:
                    self._finish_deleting(name)
        finally:
            self._refresh_open_pulls()
        layout = replace(layout, states=self._access.store.states_of(self.desired.unit))
        self.databases.note_finished_restore(layout)
        self._note_what_runs(layout)

    @property
    def _is_follow_up(self) -> bool:
        return isinstance(self.progress.operation, FollowUp)

    @property
    def _plan(self) -> AppPlan:
        return self.progress.operation.plan or AppPlan(self.desired.unit)

    @property
    def _access(self) -> Access:
        return self.planner.targets.of(self.desired.unit)

    def _survey(self) -> Layout:
        listener = planned_listeners(self.approved).get(self.desired.unit)
        layout = self.planner.survey(self.desired, self.repository, listener=listener)
        return replace(layout, interrupted=self.applier.interrupted_stacks(self.desired.unit))

    def _check_all_and_apply_first(self, layout: Layout, patches: Changes) -> tuple[AppPlan, str | None]:
        """The stack that is expected to be applied first is planned only once. Its name is returned if it was."""
        self.applier.require_free(map(layout.stack, layout.order))
        first = None if self._freeze() else first_to_apply(layout, self.approved)
        if first is None:
            return self._check_all(layout, self._preview_image(layout, patches), patches), None
        deadline = self.poller.clock.now() + FRESH_SECONDS
        with self.applier.opened(layout, first) as workspace:
            plans = self.planner.preview_stacks(layout, layout.order, opened={first: workspace})
            plan = self._check_all(layout, plans, patches)
            may_need_tries = makes_a_role([*self._begun_in(first), *plans[first].changes])
            if first_to_apply(layout, [plan]) != first or may_need_tries or self.poller.clock.now() > deadline:
                return plan, None
            self.control.give_way_to_rollback(self.desired.unit)
            self._apply(layout, workspace, plans[first])
        return plan, first

    def _preview_image(self, layout: Layout, patches: Changes) -> dict[str, StackPlan]:
        """An approved source starts building at once if that takes no apply, while the other stacks are read."""
        done = self.planner.preview_stacks(layout, layout.followed_by(Then.IMAGE))
        can_build = done and not any(stack.changes for stack in done.values())
        if can_build and covers(self.approved, assemble(layout, {}, patches)) and not self._freeze():
            self._build = self.builds.start_early(self.desired)
        return done

    def _check_all(self, layout: Layout, done: Mapping[str, StackPlan], patches: Changes) -> AppPlan:
        plan = self.planner.unless_live(self.planner.preview_rest(layout, done, patches), self.desired)
        Capacity(self.planner.targets).admit(plan)
        self._require_approval(plan, self.approved)
        if plan.changes:
            self._stop_if_frozen()
        return plan

    def _converge(self, layout: Layout, name: str) -> None:
        """The provider does not try again when ECS denies it a role that it has just made. Each try is checked anew."""
        patience = self.poller.for_new_role()
        while True:
            try:
                return self._plan_and_apply(layout, name)
            except EngineFailed as error:
                if not (error.is_role_too_new and makes_a_role(self._begun_in(name)) and patience.wait()):
                    raise
            layout = self._survey()

    def _begun_in(self, name: str) -> list[Change]:
        return [change for it in self.progress.operation.started if it.stack == name for change in it.changes]

    def _plan_and_apply(self, layout: Layout, name: str) -> None:
        layout.require_exports_for(name)
        with self.applier.opened(layout, name) as workspace:
            self._apply(layout, workspace, self.planner.plan(layout, name, workspace))

    def _apply(self, layout: Layout, workspace: Workspace, fresh: StackPlan) -> None:
        """`fresh` is the plan that is saved in the workspace."""
        name = fresh.stack
        self.applier.end_interrupted(self.progress, layout.stack(name), workspace, fresh)
        Capacity(self.planner.targets).admit(assemble(layout, {name: fresh}))
        plan = self.planner.offering_restore(self._with_fresh(layout, fresh), layout)
        follow_up = [announced(plan, attaching=layout.attach)] if self._is_follow_up else []
        self._require_approval(plan, [*self.approved, *follow_up])
        if fresh.changes and features.kind_of(name).then is Then.IMAGE:
            self._stop_if_frozen()  # a build changes nothing of the app, so a freeze can still stop what follows
        elif fresh.changes:
            self._begin()
        if self.desired.spec:
            self.planner.claim(self.desired.unit, self.repository)
        if name in layout.followed_by(Then.ROLLOUT):
            self._baseline = self.rollouts.baseline(self.desired.unit)
        if name in layout.wanted and name not in self._has_deletions_left and deleted_last(fresh):
            self._has_deletions_left.add(name)
            fresh = self._without_last_deletions(layout, fresh, workspace)
        if fresh.changes:
            generate_secrets(self.desired, name, self._access.cloud)
            keep_module(layout, name, self._access.store)
            self._has_outdated_plans = True
            with self.databases.around_apply(layout, name, fresh.changes, self.progress.operation.id):
                self.applier.apply(self.progress, layout.stack(name), workspace, fresh)

    def _freeze(self) -> Freeze | None:
        return None if self._has_begun else self.freezes.stopping(self.progress.operation)

    def _stop_if_frozen(self) -> None:
        if freeze := self._freeze():
            raise Frozen(freeze)

    def _begin(self) -> None:
        """From here on no freeze stops this try: an app is better off with all of a deploy than with half."""
        self._stop_if_frozen()
        self._has_begun = True

    def _without_last_deletions(self, layout: Layout, whole: StackPlan, workspace: Workspace) -> StackPlan:
        """Plans again, for less. It may have nothing that the approvals and the policies were not checked for."""
        addresses = addresses_before(whole)
        part = replace(whole, changes=workspace.plan(only=addresses) if addresses else ())
        if not covers([assemble(layout, {whole.stack: whole})], assemble(layout, {whole.stack: part})):
            raise RunwayError("AWS changed while the deploy was planned. Comment `/runway apply` to try again.")
        return part

    def _finish_deleting(self, name: str) -> None:
        self.control.give_way_to_rollback(self.desired.unit)
        whole = self._plan
        self._converge(self._survey(), name)
        self.progress.operation = replace(self.progress.operation, plan=whole)

    def _with_fresh(self, layout: Layout, planned: StackPlan) -> AppPlan:
        """The deploy's plan, in which the stacks that are still to come keep their previews."""
        plan, fresh = self._plan, assemble(layout, {planned.stack: planned})
        stacks = {stack.stack: stack for stack in (*plan.stacks, *fresh.stacks)}
        aliases, bindings = {*plan.aliases, *fresh.aliases}, dict([*plan.bindings, *fresh.bindings]).items()
        return replace(
            plan, stacks=tuple(stacks.values()), aliases=tuple(sorted(aliases)), bindings=tuple(sorted(bindings))
        )

    def _require_approval(self, plan: AppPlan, approved: list[AppPlan]) -> None:
        self.progress.operation = replace(self.progress.operation, plan=plan)
        require_no_blockers(plan)  # not a hold: no approval overrides a policy
        if not covers(approved, plan):
            raise NotApproved(plan, uncovered(approved, plan))

    def _await(self, layout: Layout, name: str) -> None:
        match layout.specs[name].kind.then:
            case Then.IMAGE:
                self._await_image()
            case Then.RELEASE:
                self.releases.run(layout, name, is_retry=self.progress.operation.is_retry, before_start=self._begin)
            case Then.ROLLOUT:
                self._await_rollout(name)  # before anything is removed: a rollback brings back what uses it

    def _await_image(self) -> None:
        is_hurried = self.progress.operation.hurried_by is not None
        with self.control.giving_way_to_rollback(self.desired.unit):
            origin = self.builds.provide(self.desired, self._build, self._show_log, is_hurried=is_hurried)
        self.progress.operation = replace(self.progress.operation, image_origin=origin)

    def _await_rollout(self, name: str) -> None:
        self._refresh_open_pulls()
        applied = self._plan.changes_in(name)
        if any(change.type == "aws_ecs_service" for change in applied) or not self._is_follow_up:
            with self.control.giving_way_to_rollback(self.desired.unit):
                baseline = self._baseline or self.rollouts.baseline(self.desired.unit)
                self.rollouts.wait(
                    self.desired.unit, baseline, self.progress.operation.changes, note=self.progress.note
                )

    def _show_log(self, url: str) -> None:
        if url != self.progress.operation.log_url:
            self.progress.operation = self.deploys.save(replace(self.progress.operation, log_url=url))
            self.results.report_soon(self.progress.operation)

    def _note_what_runs(self, layout: Layout) -> None:
        # No root that Runway renders has a sensitive output.
        outputs = [(name, str(value)) for stack in layout.wanted for name, value in layout.state(stack).outputs.items()]
        certificate = self._pending_certificate(layout)
        self.progress.operation = replace(
            self.progress.operation, url=layout.url, certificate=certificate, outputs=tuple(outputs)
        )

    def _pending_certificate(self, layout: Layout) -> Certificate | None:
        if layout.requested_certificate is None or not layout.pending_domains:
            return None
        assert layout.balancer
        certificate = self._access.cloud.services.certificate(layout.requested_certificate, layout.pending_domains)
        return replace(certificate, balancer=layout.balancer.dns_name)

    def _with_certificate(self, layout: Layout) -> Layout:
        certificate = self._pending_certificate(layout)
        if certificate is None or certificate.is_pending:
            return layout
        if certificate.is_issued:
            return replace(layout, attach=True)
        if not self.progress.operation.is_retry:
            raise RunwayError(certificate.failure)
        # Deleted, so that the plan requests a new one.
        self._access.cloud.services.delete_certificate(certificate.arn)
        return layout

    def _refresh_open_pulls(self) -> None:
        """Their plans were made against a state that has since changed."""
        if self._has_outdated_plans:
            self._has_outdated_plans = False
            self.replans.request_for({self.desired.unit})
