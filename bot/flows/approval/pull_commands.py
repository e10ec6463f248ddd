"""`/runway plan` and `/runway approve` on an open pull request."""

from dataclasses import dataclass

from bot.adapters.store.proposals import Proposals
from bot.adapters.store.threads import Threads
from bot.core.approval import forks
from bot.core.approval.approvals import Approval, Proposal, is_unsettled, may_have_changed_since, posted_by
from bot.core.approval.commands import Command
from bot.core.approval.contributors import contributors
from bot.core.approval.proposals import with_another_base
from bot.core.events import Comment, PullRequest, Repository
from bot.core.report import replies
from bot.core.report import review as report
from bot.core.spec.catalog import AppEnv
from bot.core.spec.platform import Platform
from bot.flows.approval.gate import Gate
from bot.flows.approval.given import GivenApprovals
from bot.flows.commenter import Declined
from bot.flows.jobs import ReviewJob
from bot.flows.review.pull_request import PullReview


@dataclass(frozen=True)
class PullCommands:
    repository: Repository
    platform: Platform
    proposals: Proposals
    threads: Threads
    given: GivenApprovals
    gate: Gate
    review: PullReview

    def plan(self, pull: PullRequest, comment: Comment, command: Command) -> None:
        def is_named(unit: AppEnv) -> bool:
            return command.app in (None, unit.app) and command.env in (None, unit.env)

        thread = self.threads.get(pull.number)
        is_permitted = not pull.from_fork or forks.may_plan(
            pull.head, comment.at, self.proposals.recent(pull.number), thread.opened_with if thread else None
        )
        # Without a permit, this shows the fork's new commit as waiting, so that the next command can name it.
        job = ReviewJob(self.repository, pull.number, replan=True)
        before = self.proposals.latest(pull.number)
        self.review.run(job, permit=pull.head if is_permitted else None, only=is_named)
        latest = self.proposals.latest(pull.number)
        if before and latest and not all(map(is_named, with_another_base(before, latest))):
            # Their plans were kept, and now look as if they had been made on the new base.
            self.review.run(ReviewJob(self.repository, pull.number, replan=True, quiet=True))
        if latest and latest.awaits_permit:
            raise Declined(replies.HEAD_IS_NEWER)
        if command.app and latest and not latest.failed and not any(is_named(plan.unit) for plan in latest.plans):
            raise Declined(replies.not_affected(command.app, command.env))

    def approve(self, pull: PullRequest, comment: Comment, command: Command) -> None:
        posted = self._posted_before(comment)
        if not posted or not posted[-1].has_changes:
            raise Declined(replies.NOTHING_TO_APPROVE)
        proposal = posted[-1]
        environments = [self.platform.environment(plan.unit.env) for plan in proposal.plans]
        behind = contributors([self.gate.known_change_of(pull)], ())
        self.given.require_eligible(comment.author, behind, environments)
        if command.plan_id not in (None, proposal.plan_id):
            raise Declined(replies.not_current(str(command.plan_id), [proposal.plan_id]))
        if command.plan_id is None and self._may_mean_another_plan(comment, posted):
            raise Declined(replies.name_the_plan(command.verb, proposal.plan_id, command.destroy))
        # GitHub does not say when a button was clicked, and its webhook can be late. So it gets the earliest time.
        first_shown = next(it.posted_at or 0 for it in posted if it.plan_id == proposal.plan_id)
        at = first_shown if comment.is_click else comment.at
        self.given.record(comment.source, pull.number, Approval(comment.author, at, proposal, destroy=command.destroy))
        self.review.run(ReviewJob(self.repository, pull.number))
        if comment.is_click and comment.author not in {it.login for it in self.given.on_pull(pull.number).approvals}:
            raise Declined(replies.CLICK_MAY_BE_OLDER)

    def _may_mean_another_plan(self, comment: Comment, posted: list[Proposal]) -> bool:
        shown = self.proposals.as_shown_on(comment.number, posted)
        return is_unsettled(shown, comment.at) or may_have_changed_since(shown, comment)

    def _posted_before(self, comment: Comment) -> list[Proposal]:
        proposals = self.proposals.recent(comment.number)
        if comment.is_click:  # timed by our clock, and it names a plan that it can only have had from the check
            return [proposal for proposal in proposals if proposal.posted_at]
        posted = posted_by(proposals, comment.at)
        # Times are in whole seconds; ids tell whether our comment was there at all.
        plan_comment, _ = self.threads.comment(comment.number, report.MARKER)
        is_first = len(posted) == 1 or not posted_by(posted, comment.at - 1)
        return [] if is_first and (plan_comment or 0) > comment.id else posted
