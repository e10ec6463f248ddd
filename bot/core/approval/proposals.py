"""How a pull request's new proposal follows its last one."""

from dataclasses import replace

from bot.core.approval.approvals import Proposal
from bot.core.plans.causes import starts_alike
from bot.core.spec.catalog import AppEnv


def is_repeat_of(last: Proposal, proposal: Proposal) -> bool:
    return replace(proposal, id=last.id, posted_at=last.posted_at) == last


def compared_with(last: Proposal, proposal: Proposal) -> int | None:
    """The id of the proposal that the comment's "Since the last plan" starts from."""
    if last.head != proposal.head and last.has_changes and last.posted_at:
        return last.id
    return last.previous_id if not last.has_changes or last.plan_id == proposal.plan_id else None


def with_another_base(last: Proposal, proposal: Proposal) -> set[AppEnv]:
    """The apps for which the base has come to ask for something else."""
    before = dict(last.base_digests)
    return {unit for unit, digest in proposal.base_digests if before.get(unit, digest) != digest}


def with_base_plans_of(last: Proposal, proposal: Proposal) -> Proposal:
    """Most pushes change only the new values, so the base need not be planned again."""
    same_base = {unit for unit, _ in set(proposal.base_digests) & set(last.base_digests)}
    same_base -= {plan.unit for plan in proposal.base_plans}
    kept = list(proposal.base_plans)
    for base_plan in last.base_plans:
        now, then = proposal.plan_for(base_plan.unit), last.plan_for(base_plan.unit)
        if base_plan.unit in same_base and now and then and starts_alike(now, then):
            kept.append(base_plan)
    return replace(proposal, base_plans=tuple(kept))
