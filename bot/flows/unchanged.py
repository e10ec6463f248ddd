"""Finds the repositories in which a sweep would learn nothing from GitHub, with a few calls for all of them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from sqlalchemy import Engine

from bot.adapters.store.deploys import Deploys
from bot.adapters.store.proposals import Proposals
from bot.adapters.store.threads import Threads
from bot.core.approval.approvals import Approval
from bot.core.approval.glance import Glance, Question, is_unchanged
from bot.core.deploy.operations import Rollback, Status
from bot.core.errors import RunwayError
from bot.core.events import PullRequest, Repository
from bot.core.spec.platform import Platform
from bot.flows.ports.github import People
from bot.runtime.clock import Clock
from bot.runtime.logs import log

FEWEST_REPOSITORIES = 10
"""With fewer, asking each whether its kept answers still hold costs less."""
_DAY_SECONDS = 86_400


class Glances(Protocol):
    def glance_at(self, questions: Sequence[Question]) -> Mapping[Repository, Glance]:
        """Without the repositories for which GitHub's answer is not whole."""


@dataclass(frozen=True)
class _Known:
    pulls: Sequence[PullRequest]
    approved: Mapping[int, Sequence[Approval]]
    """Of the green pull requests."""

    @property
    def approvers(self) -> list[str]:
        return sorted({approval.login for approvals in self.approved.values() for approval in approvals})


@dataclass(frozen=True)
class UnchangedRepositories:
    """In any doubt a repository is not among them, and is then swept in full."""

    platform: Platform
    github: Glances
    people: Callable[[Repository], AbstractContextManager[People]]
    database: Engine
    clock: Clock
    period: float

    def among(self, repositories: Sequence[Repository]) -> set[Repository]:
        if len(repositories) < FEWEST_REPOSITORIES:
            return set()
        try:
            known = {
                it: found for it in repositories if not self._has_its_daily_turn(it) and (found := self._known(it))
            }
            glances = self.github.glance_at([Question(it, list(k.approved), k.approvers) for it, k in known.items()])
            return {it for it, glance in glances.items() if self._is_unchanged(it, known[it], glance)}
        except RunwayError as error:
            log.warning("every repository is swept in full", cause=str(error))
            return set()

    def _has_its_daily_turn(self, repository: Repository) -> bool:
        sweeps_a_day = max(1, int(_DAY_SECONDS / self.period))
        return (int(self.clock.now() / self.period) + repository.id) % sweeps_a_day == 0

    def _known(self, repository: Repository) -> _Known | None:
        """None where a green check also rests on other pull requests' approvals."""
        threads, proposals = Threads(self.database, repository.id).still_open(), Proposals(self.database, repository.id)
        green = [thread.pull for thread in threads if thread.is_green]
        approved = {pull.number: given for pull in green if (given := proposals.approvals(pull.number))}
        promotes_a_branch = any(self.platform.deployed_from(pull.branch) for pull in green if pull.branch)
        if promotes_a_branch or _may_be_stacked([thread.pull for thread in threads]):
            return None
        if approved and self._has_undeployed_merges(repository):
            return None
        return _Known([thread.pull for thread in threads], approved)

    def _has_undeployed_merges(self, repository: Repository) -> bool:
        """Those that wait to be promoted have no approval yet that anything could rest on."""
        judged = {name for name, it in self.platform.environments.items() if not it.is_promoted_by_hand}
        latest = (it for it in Deploys(self.database, repository.id).current() if it.unit.env in judged)
        return any(isinstance(it, Rollback) or it.status is not Status.SUCCEEDED for it in latest)

    def _is_unchanged(self, repository: Repository, known: _Known, glance: Glance) -> bool:
        if not is_unchanged(glance, known.pulls, known.approved):
            return False
        proposals = Proposals(self.database, repository.id)
        needed = set()
        for number, approvals in known.approved.items():
            proposal = proposals.latest(number)
            for plan in proposal.plans if proposal else ():
                environment = self.platform.environments.get(plan.unit.env)
                if environment and environment.approvers and not environment.is_promoted_by_hand:
                    needed |= {(approval.login, tuple(environment.approvers)) for approval in approvals}
        if not needed:
            return True
        with self.people(repository) as people:
            return all(any(people.is_one_of(login, name) for name in listed) for login, listed in sorted(needed))


def _may_be_stacked(pulls: Sequence[PullRequest]) -> bool:
    """A glance does not show that pull requests which were chained by their branches have become a stack."""
    branches = {pull.branch for pull in pulls if not pull.from_fork}
    return any(pull.stacked_on or pull.base in branches for pull in pulls)
