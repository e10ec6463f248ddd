"""Runway's comments: the ones that it keeps up to date, and its replies to commands."""

import hashlib
from dataclasses import dataclass

from bot.adapters.github.client import Posted
from bot.adapters.store.threads import Threads
from bot.core.events import Comment, Repository
from bot.core.report import replies
from bot.flows.jobs import ReplyJob, Scheduler
from bot.flows.ports.github import Comments
from bot.runtime.process import Abandoned


class Declined(Exception):
    """A command is not carried out. The text is the reply."""


@dataclass(frozen=True)
class Commenter:
    repository: Repository
    github: Comments
    threads: Threads
    scheduler: Scheduler

    def show(self, number: int, marker: str, body: str, *, always: bool = False) -> Posted | None:
        """Keeps our one comment of a kind up to date. Returns it if it was written."""
        if self.github.pages:
            body += replies.footer(f"{self.github.pages}/threads/{number}")
        known_id, known_digest = self.threads.comment(number, marker)
        digest = hashlib.sha256(body.encode()).hexdigest()
        if digest == known_digest and not always:
            return None
        posted = self.github.keep_comment(number, marker, body, known_id)
        try:
            self.threads.save_comment(number, marker, posted.id, digest)
        except Abandoned:
            self.threads.doubt_comment(number, marker)
            raise
        return posted

    def id_of(self, number: int, marker: str) -> int | None:
        return self.threads.comment(number, marker)[0]

    def reply(self, to: Comment, body: str) -> None:
        """One reply, however often the job runs."""
        marker = replies.marker(to.source)
        self.github.keep_comment(to.number, marker, f"{marker}\n{body}", None)

    def reply_soon(self, to: Comment, text: str) -> None:
        """In a job of its own, so that what it reports is not done again if GitHub fails."""
        self.scheduler.submit(ReplyJob(self.repository, to, replies.reply(to.author, text)))

    def has_replied(self, to: Comment) -> bool:
        return self.github.has_commented(to.number, replies.marker(to.source))
