"""Finds the apps that a commit would change on its base, and plans them side by side."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor, wait
from dataclasses import dataclass

from bot.adapters.store.deploys import Deploys
from bot.core.errors import RunwayError
from bot.core.events import Repository
from bot.core.plans.app_plan import AppPlan
from bot.core.plans.model import Change
from bot.core.spec.catalog import AppEnv, Catalog, DesiredApp
from bot.core.spec.excess import excesses_over_base
from bot.core.spec.platform import Platform
from bot.core.spec.problems import Problem
from bot.core.stacks import routes
from bot.flows import warnings
from bot.flows.approval.history import BranchHistory
from bot.flows.apps import Apps
from bot.flows.capacity import Capacity
from bot.flows.planner import Planner
from bot.flows.ports.git import Git
from bot.runtime.logs import explain, timed
from bot.runtime.process import Stopped
from bot.runtime.threads import start

_SUPERSEDED_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Affected:
    base: str
    merged: str
    before: Catalog
    apps: tuple[DesiredApp, ...]
    problems: tuple[Problem, ...]
    renames: tuple[tuple[str, str], ...]
    warnings: tuple[Problem, ...]

    @property
    def units(self) -> list[AppEnv]:
        return [desired.unit for desired in self.apps]


@dataclass(frozen=True)
class AffectedApps:
    repository: Repository
    platform: Platform
    git: Git
    apps: Apps
    deploys: Deploys
    history: BranchHistory
    planner: Planner
    executor: Callable[[], Executor]

    def find(self, branch: str, base: str, head: str) -> Affected:
        """Compares the base as it is now with the head merged onto it. Needs no cloud credentials."""
        with timed("find apps"):
            merged = self.git.merge(base, head)
            edit, base_files = self.git.diff(base, merged), self.apps.files(base)
            before = self.apps.read(base_files, base)
            after = self.apps.read([*(file for file in base_files if file not in edit.before), *edit.after], merged)

        # A broken file that this pull request does not touch is not its concern.
        touched = {file.path for file in edit.after}
        found = [*after.problems, *after.misplaced(self.platform, self.repository.full_name)]
        problems = {problem for problem in found if problem.file in touched}
        environments = self.platform.environments_of(self.repository.full_name, branch)
        deployed = [it.unit for it in self.deploys.current() if not it.removed] if before.problems else []
        changed = [desired for desired in after.differences(before, deployed) if desired.unit.env in environments]
        problems.update(problem for desired in changed for problem in desired.problems)
        valid = tuple(desired for desired in changed if not desired.problems)
        for desired in valid:
            problems.update(excesses_over_base(desired, before.desired(desired.unit), self.platform))
        warned = warnings.of_pull(self.git.contexts, after, self.git.written(base, merged), valid)
        return Affected(base, merged, before, valid, tuple(sorted(problems)), tuple(after.renames(before)), warned)

    def plan(
        self,
        affected: Affected,
        patches: Mapping[AppEnv, Sequence[Change]],
        is_superseded: Callable[[], bool],
        known: Iterable[AppPlan] = (),
        earlier: Iterable[AppPlan] = (),
    ) -> tuple[AppPlan, ...]:
        """Raises Stopped, having stopped Terraform, once the pull request has moved on.

        A new app keeps the load balancer that it has in an `earlier` plan.
        """
        stop = threading.Event()
        plans = {plan.unit: plan for plan in (*known, *self._clashes(affected.apps))}
        listeners = Capacity(self.planner.targets).spread(affected.apps, earlier)

        def plan_one(desired: DesiredApp) -> AppPlan:
            if stop.is_set():
                raise Stopped
            unit = desired.unit
            return self._plan(desired, affected.before.desired(unit), patches.get(unit, ()), listeners.get(unit), stop)

        with self.executor() as pool:
            unplanned = [desired for desired in affected.apps if desired.unit not in plans]
            futures = [start(pool, plan_one, desired) for desired in unplanned]
            try:
                while wait(futures, _SUPERSEDED_POLL_SECONDS).not_done:
                    if is_superseded():
                        raise Stopped
            finally:
                stop.set()
        plans |= {future.result().unit: future.result() for future in futures}
        capacity = Capacity(self.planner.targets)
        return tuple(_if_it_fits(plans[unit], capacity) for unit in affected.units)

    def _plan(
        self,
        desired: DesiredApp,
        on_base: DesiredApp,
        patches: Sequence[Change],
        listener: str | None,
        stop: threading.Event,
    ) -> AppPlan:
        try:
            plan = self.planner.preview(desired, self.repository, stop.is_set, tuple(patches), listener)
            is_about_to_be_rebuilt = on_base.source is not None and self.history.is_undeployed(on_base)
            return plan if is_about_to_be_rebuilt else self.planner.unless_live(plan, desired)
        except RunwayError as error:
            return AppPlan(desired.unit, error=desired.without_passwords(explain(error)))

    def _clashes(self, apps: Sequence[DesiredApp]) -> list[AppPlan]:
        """Apps of one pull request that want the same route, which the live listener cannot show yet."""
        taken: dict[str, list[routes.Route]] = {}
        failed = []
        for desired in apps:
            if desired.spec:
                target = self.platform.environment(desired.unit.env).target
                route = routes.route_of(desired.unit, desired.spec, self.platform.targets[target])
                if cause := routes.clash(route, taken.setdefault(target, [])):
                    failed.append(AppPlan(desired.unit, error=cause))
                taken[target].append(route)
        return failed


def _if_it_fits(plan: AppPlan, capacity: Capacity) -> AppPlan:
    try:
        return capacity.admit(plan)
    except RunwayError as error:
        return AppPlan(plan.unit, error=explain(error))
