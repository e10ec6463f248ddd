"""Which stacks a deploy applies, and which of them can be applied straight from the check of all."""

from collections.abc import Sequence

from bot.core.plans.app_plan import AppPlan
from bot.core.stacks import names
from bot.core.stacks.app import Layout
from bot.core.stacks.spec import Then

FRESH_SECONDS = 30
"""If the check takes longer, as behind many other plans, the first stack is planned again like the rest."""


def is_due(layout: Layout, plan: AppPlan, stack: str) -> bool:
    return stack == names.MAIN_STACK or bool(plan.changes_in(stack)) or stack in layout.interrupted


def first_to_apply(layout: Layout, plans: Sequence[AppPlan]) -> str | None:
    """None if anything else may come before it, such as a build or a release: no saved plan waits for those."""
    is_settled = layout.order == layout.wanted and not layout.awaited and not layout.interrupted
    if not is_settled or layout.followed_by(Then.IMAGE):
        return None
    for stack, spec in layout.specs.items():
        if any(is_due(layout, plan, stack) for plan in plans):
            return stack if _may_be_planned_unchecked(layout, stack) else None
        if spec.kind.then is not Then.NOTHING:
            return None
    return None


def _may_be_planned_unchecked(layout: Layout, stack: str) -> bool:
    """Its plan is made with the apply role, before anything is known to be approved.

    There `init` could write a first state, and an operator's module could do whatever its data sources do.
    """
    return stack in layout.states and layout.specs[stack].instance is None
