"""Gathers the facts about a pull request, a branch or a hold, and has the core judge them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.adapters.store.proposals import Proposals
from bot.core.approval.approvals import Proposal, Standing
from bot.core.approval.contributors import PullChange
from bot.core.approval.facts import BranchFacts, ReviewFacts
from bot.core.approval.holds import Hold, judge_hold
from bot.core.approval.judge import Undeployed, judge_branch, judge_pull
from bot.core.events import PullRequest
from bot.core.plans.app_plan import AppPlan
from bot.core.spec.catalog import AppEnv
from bot.core.spec.platform import Platform
from bot.core.stacks.app import Layout
from bot.flows.approval.authors import Authors
from bot.flows.approval.given import GivenApprovals, Opinions
from bot.flows.approval.history import BranchHistory, Landed, Span
from bot.flows.approval.layers import Layers
from bot.flows.approval.other_apps import OtherApps
from bot.flows.approval.reviewed_edits import ReviewedEdits
from bot.flows.apps import Apps
from bot.flows.ports.git import Git


@dataclass(frozen=True)
class Gate:
    platform: Platform
    git: Git
    apps: Apps
    proposals: Proposals
    history: BranchHistory
    given: GivenApprovals
    authors: Authors
    edits: ReviewedEdits
    other_apps: OtherApps
    layers: Layers

    def pull_standings(self, pull: PullRequest, proposal: Proposal, opinions: Opinions) -> dict[AppEnv, Standing]:
        """Of an open pull request. Who is behind it makes no difference until somebody has approved."""
        standings = {}
        is_approved = bool(opinions.approvals)
        change = self._change_of(pull) if is_approved else PullChange(pull.number, pull.author)
        for plan in proposal.plans:
            review, base = ReviewFacts(change, {}, objectors=opinions.objectors), Undeployed()
            environment = self.platform.environment(plan.unit.env)
            if is_approved and plan.changes and not environment.is_promoted_by_hand and (tip := proposal.base_tip):
                self.git.ensure(tip, pull.head)
                span = self.history.span_to(plan.unit, pull.base, tip)
                review = self._review(pull, change, opinions, [proposal], span, self.git.merge(tip, pull.head))
                is_outdated = span.since is not None and not self.git.contains(tip, span.since)
                base = self.undeployed(plan.unit, pull.base, self.git.fetch(pull.base) if is_outdated else tip)
                base = replace(base, unapproved=[*base.unapproved, *self.layers.unapproved_below(pull, plan.unit)])
            standings[plan.unit] = judge_pull(plan, review, base, environment, proposal.merged)
        return standings

    def known_change_of(self, pull: PullRequest) -> PullChange:
        return self.authors.known_so_far(pull, self.proposals.recent(pull.number))

    def undeployed(self, unit: AppEnv, branch: str, tip: str) -> Undeployed:
        landed = self._landed(unit, branch, tip)
        if self.is_promoted_by_hand(unit):
            return Undeployed()  # no merge stands approved there, and no pull request's standing depends on one
        return self.judge(unit, self.facts(landed))

    def is_promoted_by_hand(self, unit: AppEnv) -> bool:
        return self.platform.environment(unit.env).is_promoted_by_hand

    def merge_group(
        self, unit: AppEnv, branch: str, base: str, entries: Sequence[tuple[PullRequest, str]], head: str
    ) -> Undeployed:
        """As the branch will be once the entries, each with its commit in the queue, have landed."""
        landed = self._landed(unit, branch, base)
        changing = set(self.apps.commits_changing(unit, base, head))
        queued = [
            replace(pull, merge_commit=commit)
            for pull, commit in entries
            if commit in changing or pull.number in self.proposals.pulls_about(unit)
        ]
        group = replace(landed, span=replace(landed.span, tip=head), pulls=[*landed.pulls, *queued])
        return self.judge(unit, self.facts(group))

    def facts(self, landed: Landed) -> BranchFacts:
        span, merges, later_stacks = landed.span, [], {}
        all_opinions = self.given.on_pulls([pull.number for pull in landed.pulls])
        for pull in landed.pulls:
            opinions, proposals = all_opinions[pull.number], self.proposals.recent(pull.number)
            commit = pull.merge_commit if pull.merge_commit and self.git.has(pull.merge_commit) else None
            review = self._review(pull, self.authors.of(pull, proposals), opinions, proposals, span, commit or span.tip)
            if commit:
                review = replace(review, reverted=self.other_apps.reverted_after(commit, proposals, span))
            merges.append(replace(review, commit=commit, head=pull.head))
            if commit and any(plan.destroys for proposal in proposals for plan in proposal.plans):
                later_stacks[pull.number] = self._stacks_wanted_after(commit, span)
        return BranchFacts(self.edits.keys_at(span.tip, span.unit), merges, landed.pushes, later_stacks)

    def judge(self, unit: AppEnv, facts: BranchFacts) -> Undeployed:
        return judge_branch(unit, facts, self.platform.environment(unit.env))

    def hold_standing(self, hold: Hold) -> tuple[AppPlan, Standing]:
        (plan,) = self.proposals.get(hold.proposal_id).plans
        environment = self.platform.environment(plan.unit.env)
        approvals = self.proposals.approvals_of_hold(hold.proposal_id)
        return plan, judge_hold(hold, plan, approvals, self.given.access_of(approvals, environment), environment)

    def _change_of(self, pull: PullRequest) -> PullChange:
        return self.authors.of(pull, self.proposals.recent(pull.number))

    def _landed(self, unit: AppEnv, branch: str, tip: str) -> Landed:
        span = self.history.span_as_of(unit, branch, tip)
        is_undeployed = self.history.is_undeployed(self.apps.at(tip).desired(unit))
        return self.history.read(span) if is_undeployed or span.via else Landed(span)

    def _review(
        self,
        pull: PullRequest,
        change: PullChange,
        opinions: Opinions,
        proposals: Sequence[Proposal],
        span: Span,
        result: str,
    ) -> ReviewFacts:
        """`result` is the tree with the pull request merged."""
        self.git.ensure(span.since)
        planned = [proposal for proposal in proposals if proposal.plan_for(span.unit)]
        approved = [approval.proposal for approval in opinions.approvals if approval.proposal]
        base = next((it.base_tip for it in reversed(proposals) if it.base_tip), span.tip)
        edits = {}
        for proposal in {it.id: it for it in (*approved, *planned[-1:])}.values():
            if edit := self.edits.read(proposal, pull, base, span):
                edits[proposal.id] = edit
        access = self.given.access_of(opinions.approvals, self.platform.environment(span.unit.env))
        keys = self.edits.keys_at(result, span.unit)
        return ReviewFacts(change, keys, proposals, opinions.approvals, opinions.objectors, access, edits)

    def _stacks_wanted_after(self, commit: str, span: Span) -> frozenset[str]:
        later = self.apps.commits_changing(span.unit, commit, span.tip)
        layouts = (Layout(self.apps.at(it).desired(span.unit), self.platform) for it in later)
        return frozenset(name for layout in layouts for name in layout.wanted)
