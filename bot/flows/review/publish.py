"""Puts a proposal before people: its comment, and its check."""

from dataclasses import dataclass

from bot.adapters.github.client import Posted
from bot.adapters.github.connection import Refused, Throttled
from bot.adapters.store.proposals import Proposals
from bot.adapters.store.threads import Thread
from bot.core.approval.approvals import Proposal
from bot.core.approval.verdict import Conclusion
from bot.core.report import review as report
from bot.flows.approval.gate import Gate
from bot.flows.approval.given import GivenApprovals, Opinions
from bot.flows.approval.showings import Showings
from bot.flows.commenter import Commenter
from bot.flows.freezes import Freezes
from bot.flows.preview.comments import PreviewComments
from bot.flows.review.check import RequiredCheck
from bot.flows.review.pricing import Pricing
from bot.flows.review.waits import ExpectedWaits
from bot.runtime.clock import Clock
from bot.runtime.logs import log


@dataclass(frozen=True)
class Publisher:
    proposals: Proposals
    showings: Showings
    given: GivenApprovals
    gate: Gate
    waits: ExpectedWaits
    pricing: Pricing
    freezes: Freezes
    commenter: Commenter
    comments: PreviewComments
    check: RequiredCheck
    clock: Clock

    def publish(self, thread: Thread, proposal: Proposal, *, always: bool) -> None:
        """Unless `always`, a pull request that concerns no app gets no comment."""
        pull = thread.pull
        opinions = self.given.on_pull(pull.number) if proposal.has_changes else Opinions()
        standings = self.gate.pull_standings(pull, proposal, opinions)
        waits = self.waits.of(pull, proposal)
        outlooks = self.freezes.outlooks(plan.unit.env for plan in proposal.plans if plan.changes)
        verdict = report.verdict(proposal, standings, pull.number, waits, outlooks)
        priced = self.pricing.of(proposal)
        has_news = proposal.plans or proposal.failed or proposal.awaits_permit or proposal.warnings
        if has_news or always or self._has_or_needs_comment(pull.number):
            previous = self.proposals.get(proposal.previous_id) if proposal.previous_id else None
            early = {it.login for it in opinions.approvals if it.proposal and it.proposal.head != proposal.head}
            body = report.comment(
                proposal, standings, previous, early, waits, self.clock.now(), outlooks, priced.estimates
            )
            try:
                if posted := self.comments.show_plan(pull.number, body, always=always or not proposal.posted_at):
                    self._mark_posted(pull.number, proposal, posted)
            except Throttled:
                if thread.verdict and verdict.conclusion is not Conclusion.SUCCESS:
                    self.check.finish(thread, verdict, settled=False)  # the one that is shown may be green
                raise
            except Refused as error:
                verdict = report.failure("The plan could not be posted", str(error))
                self._post_short(pull.number, proposal)
        self.check.finish(thread, verdict)
        self.pricing.complete_soon(pull.number, priced)

    def _mark_posted(self, number: int, proposal: Proposal, posted: Posted) -> None:
        """Only a plan in place of an error or of "no changes" needs its order among the comments looked up.

        A first plan's comment has a new id, and one that follows another plan must be named for a minute anyway.
        """
        is_new_plan = proposal.has_changes and not proposal.posted_at
        if is_new_plan and not all(it.has_changes for it in self.proposals.recent(number, most=2)):
            self.showings.record(number, [proposal.id], posted)
        else:
            self.proposals.mark_posted(proposal.id, posted.at)

    def _has_or_needs_comment(self, number: int) -> bool:
        return bool(self.commenter.id_of(number, report.MARKER)) or self.comments.has_any(number)

    def _post_short(self, number: int, proposal: Proposal) -> None:
        try:
            self.comments.show_plan(number, report.short_comment(proposal))
        except Refused as error:
            log.warning("no comment could be posted", cause=str(error))
