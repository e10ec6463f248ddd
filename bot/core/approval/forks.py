"""Which commit of a fork a `/runway plan` was meant for. A comment names none, and the fork can push at any time."""

from collections.abc import Sequence

from bot.core.approval.approvals import Proposal, posted_by


def may_plan(head: str, asked_at: int, proposals: Sequence[Proposal], opened_with: str | None) -> bool:
    """Whether `head` is the commit that the person who asked can have read. `proposals` are oldest first."""
    # Times are whole seconds, so they cannot tell whether a push or a post came before the comment or just after it.
    if shown := posted_by(proposals, asked_at - 1):
        return shown[-1].head == head
    return head == opened_with
