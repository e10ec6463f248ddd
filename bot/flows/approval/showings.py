"""Notes when a thread first showed a proposal, so that a command can be told to have come before or after."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.adapters.github.client import Posted
from bot.adapters.github.connection import Refused, Unavailable
from bot.adapters.store.proposals import Proposals
from bot.flows.ports.github import Comments
from bot.runtime.logs import log

_NO_THREAD = 0


@dataclass(frozen=True)
class Showings:
    github: Comments
    proposals: Proposals

    def is_owed(self, number: int, proposal_id: int) -> bool:
        proposal = self.proposals.get(proposal_id)
        return not (proposal.posted_at and self.proposals.as_shown_on(number, [proposal]))

    def record_off_github(self, proposal_id: int, at: int) -> None:
        """The dashboard and Slack tell of it, so a command that names it counts. A bare one does not."""
        self.proposals.save_showing(proposal_id, _NO_THREAD, at, None)
        self.proposals.mark_posted(proposal_id, at)

    def record(self, number: int, proposal_ids: Sequence[int], posted: Posted) -> None:
        """The time is saved before GitHub is asked more, as a command that names the plan needs nothing else."""
        for proposal_id in proposal_ids:
            self.proposals.save_showing(proposal_id, number, posted.at, None)
            self.proposals.mark_posted(proposal_id, posted.at)
        try:
            newest = posted.id if posted.is_new else self.github.newest_comment_id(posted)
        except (Refused, Unavailable) as error:
            log.warning("the newest comments could not be listed", cause=str(error))
            return
        for proposal_id in proposal_ids:
            self.proposals.save_showing(proposal_id, number, posted.at, newest)
