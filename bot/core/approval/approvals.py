"""Which plan an approval belongs to, and whether it still counts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from bot.core.approval.covers import covers, uncovered
from bot.core.events import Comment
from bot.core.plans.app_plan import AppPlan, plan_id
from bot.core.plans.causes import without_values_of
from bot.core.spec.catalog import AppEnv
from bot.core.spec.environment import Environment
from bot.core.spec.problems import Problem
from bot.core.spec.rollback import Pin

SETTLING_SECONDS = 60
"""For this long after a plan changes, a bare approval may have been meant for the one before."""
OUTDATED = "approved an earlier plan, and this one has new changes"
TAKEN_BACK = "approved an edit of which a part has been taken back"
_KEYS_NAMED = 5


@dataclass(frozen=True)
class Proposal:
    """Plans as they were put before people: a pull request's, or a held deploy's."""

    head: str
    base: str
    plans: tuple[AppPlan, ...] = ()
    problems: tuple[Problem, ...] = ()
    error: str | None = None
    awaits_permit: bool = False
    """From a fork, and nobody with write access has asked for a plan."""
    renames: tuple[tuple[str, str], ...] = ()
    merged: tuple[AppPlan, ...] = field(default=(), compare=False)
    """The approved plans of pull requests that were merged and not yet deployed. Their changes are in `plans` too."""
    base_tip: str | None = field(default=None, compare=False)
    base_digests: tuple[tuple[AppEnv, str], ...] = ()
    """Of what the base asks for, where that could have changes of its own."""
    base_plans: tuple[AppPlan, ...] = field(default=(), compare=False)
    """What the base alone would change. Added after the comment is posted, unless the app has plans in `merged`."""
    pins: tuple[tuple[AppEnv, Pin], ...] = ()
    """The rollbacks that merging ends."""
    brought_back: tuple[tuple[AppEnv, tuple[str, ...]], ...] = ()
    """The keys that merging sets back to what those rollbacks took away."""
    warnings: tuple[Problem, ...] = field(default=(), compare=False)
    previous_id: int | None = field(default=None, compare=False)
    id: int = 0
    posted_at: int | None = None
    """By GitHub's clock, like the times that it is compared with."""
    newest_comment_id: int | None = field(default=None, compare=False)
    """Only as shown on one thread, and if GitHub said: a comment with a higher id came after this was posted."""

    @property
    def plan_id(self) -> str:
        return plan_id(self.plans)

    @property
    def has_changes(self) -> bool:
        return any(plan.changes for plan in self.plans)

    @property
    def failed(self) -> bool:
        return bool(self.error or self.problems or any(plan.error or plan.blockers for plan in self.plans))

    @property
    def unexplained(self) -> list[AppEnv]:
        """The apps whose base is still to be planned."""
        changed = {plan.unit for plan in self.plans if plan.changes} - {plan.unit for plan in self.base_plans}
        return [unit for unit, _ in self.base_digests if unit in changed]

    def plan_for(self, unit: AppEnv) -> AppPlan | None:
        return next((plan for plan in self.plans if plan.unit == unit), None)

    def may_have_overtaken(self, comment: Comment) -> bool:
        """Whether it may have been posted after the comment. Times are whole seconds, so within one the ids decide."""
        if self.posted_at == comment.at:
            return self.newest_comment_id is None or comment.id <= self.newest_comment_id
        return self.posted_at is None or self.posted_at > comment.at


@dataclass(frozen=True)
class Review:
    id: int
    login: str
    state: str
    commit: str | None
    at: int


@dataclass(frozen=True)
class Approval:
    login: str
    at: int
    proposal: Proposal | None
    """None if no plan had been posted for the commit reviewed. Such an approval never counts."""
    review_id: int | None = None
    destroy: bool = False


@dataclass(frozen=True)
class Standing:
    """How far one app's plan is from being approved."""

    needed: int
    approvers: tuple[str, ...] = ()
    needs_destroy: bool = False
    ignored: tuple[tuple[str, str], ...] = ()
    """Logins whose approval does not count, each with the reason."""
    objectors: tuple[str, ...] = ()
    """Those whose request for changes stands."""
    eligible: tuple[str, ...] = ()
    """The users and teams who may approve, unless that is everyone with write access."""
    untraced: tuple[str, ...] = ()
    """What GitHub could not tell of who is behind the change, for which `needed` is one more."""
    taken_back: tuple[str, ...] = ()
    """Some of the keys for which an approval was dropped."""
    is_promoted_later: bool = False
    """The pull request does not wait for this plan, and nothing said on it approves the deploy."""

    @property
    def missing(self) -> int:
        return max(0, self.needed - len(self.approvers))

    @property
    def approved(self) -> bool:
        return not self.missing and not self.needs_destroy and not self.objectors


def reviewed_proposal(review: Review, proposals: Sequence[Proposal]) -> Proposal | None:
    """The plan that the reviewer can have read. `proposals` are oldest first."""
    seen = posted_by([p for p in proposals if p.head == review.commit], review.at)
    # A review cannot name a plan id, so when in doubt it gets the earlier plan.
    while seen and is_unsettled(seen, review.at):
        seen.pop()
    return seen[-1] if seen and seen[-1].has_changes else None


def posted_by(proposals: Iterable[Proposal], at: int) -> list[Proposal]:
    return [p for p in proposals if p.posted_at is not None and p.posted_at <= at]


def is_unsettled(posted: Sequence[Proposal], at: int) -> bool:
    """Whether another plan was on show within the last minute. A smaller one is no safer: it may lack `expose`."""
    plans = [proposal for proposal in posted if proposal.has_changes]
    return any(
        at - (successor.posted_at or 0) < SETTLING_SECONDS and plans[-1].plan_id != earlier.plan_id
        for earlier, successor in pairwise(plans)
    )


def may_have_changed_since(posted: Sequence[Proposal], comment: Comment) -> bool:
    """Whether the newest plan may have taken another's place after the comment."""
    changes = [successor for earlier, successor in pairwise(posted) if successor.plan_id != earlier.plan_id]
    return bool(changes) and changes[-1].may_have_overtaken(comment)


def not_withdrawn(approvals: Iterable[Approval], reviews: Sequence[Review]) -> list[Approval]:
    """A dismissal, or the same person's later request for changes, takes an approval back."""

    def withdraws(review: Review, approval: Approval) -> bool:
        later = review.id >= approval.review_id if approval.review_id else review.at >= approval.at
        return later and review.login == approval.login and review.state in ("CHANGES_REQUESTED", "DISMISSED")

    return [a for a in approvals if not any(withdraws(review, a) for review in reviews)]


def objectors(reviews: Sequence[Review], approvals: Iterable[Approval]) -> set[str]:
    """Those whose last word is a request for changes. `approvals` are the ones not withdrawn."""
    verdicts = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
    last = {review.login: review.state for review in reviews if review.state in verdicts}
    return {login for login, state in last.items() if state == "CHANGES_REQUESTED"} - {it.login for it in approvals}


def standing(
    plan: AppPlan,
    approvals: Iterable[Approval],
    environment: Environment,
    barred: Mapping[str, str],
    *,
    objections: Iterable[str] = (),
    merged: Sequence[AppPlan] = (),
    held: bool = False,
    taken_back: Mapping[int, Sequence[str]] | None = None,
    untraced: tuple[str, ...] = (),
) -> Standing:
    """`barred` has the reason for each person whose approval cannot count, whatever it covers.

    `taken_back` has, by the id of an approved proposal, the keys that are no longer as it had them.
    """
    if not plan.changes:
        return Standing(needed=0)
    counted: list[Approval] = []
    ignored: dict[str, str] = {}
    dropped: dict[str, Sequence[str]] = {}
    for approval in approvals:
        if approval.login in barred:
            ignored[approval.login] = barred[approval.login]
        elif approval.proposal is None:
            ignored[approval.login] = "approved before the plan was posted"
        elif not _still_covers(approval.proposal, plan, merged):
            ignored[approval.login] = OUTDATED
        elif keys := (taken_back or {}).get(approval.proposal.id):
            ignored[approval.login], dropped[approval.login] = TAKEN_BACK, keys
        else:
            counted.append(approval)
    approvers = sorted({approval.login for approval in counted})
    # Even where pull requests need no approval, a hold is a change that nobody has seen.
    needed = max(environment.approvals, 1) if held else environment.approvals
    if not needed or environment.allow_self_approval:
        untraced = ()  # it makes no difference there who is behind the change
    lost_keys = {key for login, keys in dropped.items() if login not in approvers for key in keys}
    return Standing(
        needed=needed + 1 if untraced else needed,
        approvers=tuple(approvers),
        needs_destroy=_destroys(plan, merged) and not any(approval.destroy for approval in counted),
        ignored=tuple(sorted((login, why) for login, why in ignored.items() if login not in approvers)),
        objectors=tuple(sorted(objections)),
        eligible=environment.approvers,
        untraced=untraced,
        taken_back=tuple(sorted(lost_keys)[:_KEYS_NAMED]),
    )


def _still_covers(approved: Proposal, plan: AppPlan, merged: Sequence[AppPlan]) -> bool:
    """Until a neighbour's merge is deployed, its changes are in this plan too, under its own approval."""
    own = approved.plan_for(plan.unit)
    return own is not None and (covers([own], plan) or covers([*merged, without_values_of(approved.merged, own)], plan))


def _destroys(plan: AppPlan, merged: Sequence[AppPlan]) -> bool:
    """A destroy that came with a merged pull request has been agreed to there."""
    return replace(plan, stacks=uncovered(merged, plan)).destroys if merged else plan.destroys
