"""Plans an app, stack by stack. It needs neither GitHub nor the bot's database."""

from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from dataclasses import replace

from bot.core import features
from bot.core.cost.sizes import resizes
from bot.core.deploy.missing_states import require_none_missing
from bot.core.deploy.owners import Owner
from bot.core.errors import RunwayError
from bot.core.events import Repository
from bot.core.plans.app_plan import AppPlan, assemble, changing_exports
from bot.core.plans.engine import Purpose
from bot.core.plans.model import Change, Finding, StackPlan
from bot.core.plans.patches import SOURCE
from bot.core.plans.refusals import refusals
from bot.core.plans.resources import resource_refusals, stack_plan
from bot.core.plans.secrets import masked_plan
from bot.core.spec.catalog import AppEnv, DesiredApp
from bot.core.spec.excess import excesses
from bot.core.spec.platform import Platform
from bot.core.spec.rights import require_fenced, require_rights
from bot.core.stacks import names
from bot.core.stacks.app import Layout
from bot.core.stacks.database import largest_disk_gb
from bot.core.stacks.render import Stack
from bot.core.stacks.spec import Then
from bot.flows.capacity import Capacity
from bot.flows.databases import with_database, with_newest_backup
from bot.flows.kept_modules import with_applied_modules
from bot.flows.mentions import unknown_apps
from bot.flows.ports.engine import Engine, Workspace
from bot.flows.ports.policy import PolicyRunner
from bot.flows.ports.state import StateStore
from bot.flows.preflight import read_surroundings, require_fit
from bot.flows.secret_checks import refusals_for_build
from bot.flows.targets import Targets
from bot.runtime.logs import timed
from bot.runtime.process import never
from bot.runtime.threads import start

Changes = tuple[Change, ...]
DeployedStacks = Callable[[AppEnv], frozenset[str]]


class Planner:
    """`executor` is given the number of stacks that are to be planned side by side."""

    def __init__(
        self,
        platform: Platform,
        engine: Engine,
        targets: Targets,
        policies: PolicyRunner,
        executor: Callable[[int], Executor],
        deployed_stacks: DeployedStacks = lambda _unit: frozenset(),
    ) -> None:
        self.platform = platform
        self.engine = engine
        self.targets = targets
        self._policies = policies
        self.executor = executor
        self._deployed_stacks = deployed_stacks

    def with_records(self, deployed_stacks: DeployedStacks) -> "Planner":
        """On the same engine. Without records, only a bucket's versions can tell that a state is missing."""
        return Planner(self.platform, self.engine, self.targets, self._policies, self.executor, deployed_stacks)

    def close(self) -> None:
        self.engine.close()

    def survey(
        self,
        desired: DesiredApp,
        repository: Repository | None = None,
        purpose: Purpose = Purpose.PREVIEW,
        listener: str | None = None,
    ) -> Layout:
        """Reads what exists of an app, and checks what AWS would only refuse at apply.

        An app that is on no load balancer yet goes on that of `listener`, if it has room.
        """
        if desired.spec:
            require_fenced(desired.unit.app, desired.spec, desired.unit.env, self.platform)
            require_rights(desired.spec, desired.unit.env, self.platform)
        access = self.targets.of(desired.unit, purpose)
        deployed = self._deployed_stacks(desired.unit)  # first: a deploy that ends meanwhile only adds states
        with timed("preflight"), self.executor(3) as pool:
            states = start(pool, access.store.states_of, desired.unit)
            surroundings = start(pool, read_surroundings, desired, self.platform, access, self.executor)
            access.require_states()
            owner = access.store.owner(desired.unit.app) if repository else None
            if desired.spec is None and _is_another(owner, repository):
                return Layout(desired, self.platform)  # not this repository's to remove
            _require_owner(desired.unit, owner, repository)
            if repository and desired.spec and owner is None:
                self._require_name_is_free(desired.unit, repository)
            layout = Layout(desired, self.platform, states.result())
            _require_states(layout, deployed, access.store)
            layout = with_applied_modules(with_database(layout, access), access.store)
            if desired.spec:
                around, service = surroundings.result(), layout.state(names.MAIN_STACK)
                require_fit(layout, desired.spec, around, access)
                place = Capacity(self.targets).place(desired, service, around.balancers, listener)
                layout = replace(layout, balancer=place)
        return layout.awaiting_absent_exports()

    def open(
        self, layout: Layout, stack: str, purpose: Purpose, should_stop: Callable[[], bool] = never
    ) -> AbstractContextManager[Workspace]:
        if purpose is Purpose.APPLY:
            self.targets.of(layout.desired.unit).require_states()  # they may have been moved since the survey
        return self.workspace(layout.stack(stack), purpose, layout.state(stack).types, should_stop)

    def workspace(
        self, stack: Stack, purpose: Purpose, state_types: Collection[str] = (), should_stop: Callable[[], bool] = never
    ) -> AbstractContextManager[Workspace]:
        """A preview is made with the plan role, where the target has one."""
        if purpose is Purpose.APPLY:
            chosen = stack
        elif stack.without_backend and not state_types and self._has_no_state(stack):
            chosen = stack.without_backend
        else:
            chosen = stack.read_only or stack
        return self.engine.workspace(chosen, purpose, state_types, should_stop)

    def preview(
        self,
        desired: DesiredApp,
        repository: Repository | None = None,
        should_stop: Callable[[], bool] = never,
        patches: Changes = (),
        listener: str | None = None,
    ) -> AppPlan:
        layout = self.survey(desired, repository, listener=listener)
        plan = self.preview_rest(layout, {}, patches, should_stop)
        return replace(plan, resizes=resizes(layout, {it.stack for it in plan.stacks if it.changes}))

    def preview_rest(
        self,
        layout: Layout,
        done: Mapping[str, StackPlan],
        patches: Changes = (),
        should_stop: Callable[[], bool] = never,
        *,
        judge: bool = True,
    ) -> AppPlan:
        """The whole app's plan, of which the stacks in `done` have been previewed."""
        rest = [name for name in layout.order if name not in done]
        plans = {**done, **self.preview_stacks(layout, rest, should_stop, judge=judge)}
        changing = changing_exports(layout, plans) - layout.placeholders
        if changing:  # their users were planned with old values
            layout = layout.awaiting(layout.placeholders | changing)
            users = layout.users_of({export.stack for export in changing})
            plans |= self.preview_stacks(layout, users, should_stop, judge=judge)
        return self.offering_restore(assemble(layout, plans, patches), layout)

    def offering_restore(self, plan: AppPlan, layout: Layout) -> AppPlan:
        return with_newest_backup(plan, layout, self.targets.of(plan.unit, Purpose.PREVIEW))

    def preview_stacks(
        self,
        layout: Layout,
        stacks: Sequence[str],
        should_stop: Callable[[], bool] = never,
        *,
        judge: bool = True,
        opened: Mapping[str, Workspace] | None = None,
    ) -> dict[str, StackPlan]:
        """A stack that is `opened` already is planned there."""

        def preview(stack: str) -> StackPlan:
            if opened and stack in opened:
                return self.plan(layout, stack, opened[stack])
            with self.open(layout, stack, Purpose.PREVIEW, should_stop) as workspace:
                return self.plan(layout, stack, workspace) if judge else stack_plan(layout, stack, workspace.plan())

        with self.executor(max(len(stacks), 1)) as pool:
            # The later a stack is in the order, the more it reads, and so the longer its plan takes.
            futures = {stack: start(pool, preview, stack) for stack in reversed(stacks)}
        return {stack: futures[stack].result() for stack in stacks}

    def plan(self, layout: Layout, stack: str, workspace: Workspace) -> StackPlan:
        """With the verdicts of the policy tools."""
        if causes := self._refusals_of(layout, stack):
            raise RunwayError("\n".join(causes))
        changes = workspace.plan()
        if causes := [*refusals(changes), *resource_refusals(layout, stack, changes)]:
            raise RunwayError("\n".join(causes))
        has_policies = changes and self.platform.policies_of(layout.desired.unit.env)
        findings = self.findings(layout, stack, workspace.show()) if has_policies else ()
        return replace(stack_plan(layout, stack, changes), findings=findings)

    def findings(self, layout: Layout, stack: str, document: bytes) -> tuple[Finding, ...]:
        """What the policy tools say of a plan's JSON."""
        unit = layout.desired.unit
        policies = self.platform.policies_of(unit.env)
        if not policies:
            return ()
        masked, rendered = masked_plan(document), layout.stack(stack)
        found = (self._policies.run(name, policy, unit, rendered, masked) for name, policy in policies.items())
        return tuple(replace(it, text=layout.desired.without_passwords(it.text)) for it in found)

    def unless_live(self, plan: AppPlan, desired: DesiredApp) -> AppPlan:
        """Without its patches if their image already runs, as after a deploy by hand."""
        stacks = tuple(stack for stack in plan.stacks if stack.stack != SOURCE)
        is_live = stacks != plan.stacks and not any(stack.changes for stack in stacks) and self.has_image(desired)
        return replace(plan, stacks=stacks) if is_live else plan

    def has_image(self, desired: DesiredApp) -> bool:
        builds = self.targets.of(desired.unit, Purpose.PREVIEW).cloud.builds
        return desired.source is not None and builds.has_image(names.namespace(desired.unit), desired.source.tag)

    def claim(self, unit: AppEnv, repository: Repository) -> None:
        store = self.targets.of(unit).store
        owner = store.owner(unit.app) or store.claim(unit.app, Owner(repository.id, repository.full_name))
        _require_owner(unit, owner, repository)

    def require_owner(self, unit: AppEnv, repository: Repository) -> None:
        _require_owner(unit, self.targets.of(unit, Purpose.PREVIEW).store.owner(unit.app), repository)

    def _has_no_state(self, stack: Stack) -> bool:
        return self.targets.named(stack.target, Purpose.PREVIEW).store.read(stack.key) is None

    def _refusals_of(self, layout: Layout, stack: str) -> list[str]:
        """The survey leaves these out, since none may stop a rollback or a drift check."""
        if too_large := excesses(layout.desired, self.platform, largest_disk_gb(layout.states)):
            return list(map(str, too_large))
        if layout.database and layout.database.stack == stack and layout.database.refusal:
            return [layout.database.refusal]
        access = self.targets.of(layout.desired.unit, Purpose.PREVIEW)
        if stack in layout.followed_by(Then.IMAGE):
            return list(refusals_for_build(layout, access.cloud))
        if stack == names.MAIN_STACK:
            return list(unknown_apps(layout.desired, access.store))
        return []

    def _require_name_is_free(self, unit: AppEnv, repository: Repository) -> None:
        """In every target: an app's secrets and grants wait for it in production before it is deployed there."""
        for target, access in self.targets.for_previews.items():
            if target != self.platform.environment(unit.env).target:
                _require_owner(unit, access.store.owner(unit.app), repository)


def _require_states(layout: Layout, deployed: frozenset[str], store: StateStore) -> None:
    """The bucket's versions are not listed for an app whose states are as its record says, as most are."""
    unit, absent = layout.desired.unit, deployed.difference(layout.states)
    found, wanted = ({features.kind_of(name).name for name in stacks} for stacks in (layout.states, layout.wanted))
    is_as_recorded = deployed and not absent and found >= wanted
    if is_as_recorded and wanted:
        return
    try:
        deleted, refusal = store.deleted_states(unit), None
    except RunwayError as error:
        deleted, refusal = {}, str(error)
    require_none_missing(unit, layout.target.state_location, absent, deleted, refusal)


def _is_another(owner: Owner | None, repository: Repository | None) -> bool:
    return owner is not None and repository is not None and owner.repository_id != repository.id


def _require_owner(unit: AppEnv, owner: Owner | None, repository: Repository | None) -> None:
    if owner and _is_another(owner, repository):
        raise RunwayError(f'The app name "{unit.app}" belongs to {owner.repository}. Choose another name.')
