"""The plan comment with its previews. They change on their own, so the rest of its text is kept."""

from dataclasses import dataclass

from bot.adapters.github.client import Posted
from bot.adapters.github.connection import Refused
from bot.adapters.store.previews import Previews
from bot.adapters.store.threads import Threads
from bot.core.report import previews as report
from bot.core.report.review import MARKER
from bot.flows.commenter import Commenter
from bot.runtime.logs import log


@dataclass(frozen=True)
class PreviewComments:
    records: Previews
    threads: Threads
    commenter: Commenter
    are_on: bool
    """Whether platform.yaml has previews at all."""

    def has_any(self, number: int) -> bool:
        return self.are_on and bool(self.records.of_pull(number))

    def show_plan(self, number: int, text: str, *, always: bool = False) -> Posted | None:
        """Returns the comment if it was written."""
        if not self.are_on:
            return self.commenter.show(number, MARKER, text, always=always)
        is_new = self.records.plan_text(number) != text
        if is_new:  # after a crash, a preview must not put the older plan back
            self.records.save_plan_text(number, None)
        posted = self.commenter.show(number, MARKER, self._with_previews(number, text), always=always)
        if is_new:
            self.records.save_plan_text(number, text)
        return posted

    def refresh(self, number: int) -> None:
        """It judges nothing and leaves the check alone, and so also works once the pull request is closed."""
        previews = self.records.of_pull(number)
        try:
            if text := self.records.plan_text(number):
                self.commenter.show(number, MARKER, self._with_previews(number, text))
            if any(map(report.is_in_trouble, previews)) or self.commenter.id_of(number, report.TROUBLE_MARKER):
                self.commenter.show(number, report.TROUBLE_MARKER, report.trouble(previews))
        except Refused as error:  # as when it is locked or deleted
            log.warning("the previews could not be shown", cause=str(error))

    def _with_previews(self, number: int, text: str) -> str:
        previews = self.records.of_pull(number)
        thread = self.threads.get(number) if previews else None
        return report.with_section(text, previews, thread.pull.head if thread else None)
