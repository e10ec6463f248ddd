"""One repository on GitHub, for one job. Any call may raise Unavailable or Refused, and a write Abandoned."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from bot.adapters.github.client import Posted
from bot.core.approval.approvals import Review
from bot.core.approval.verdict import CHECK_NAME, Verdict
from bot.core.events import PullRequest, Push, Repository


class Pulls(Protocol):
    """Pull requests, and how branches have moved. What has only just happened may not show yet."""

    def pull(self, number: int) -> PullRequest | None:
        """None if GitHub has deleted or hidden it."""

    def reading_ahead(self, number: int, *, reviews: bool, comments: bool) -> AbstractContextManager[None]:
        """Reads those while the block runs. Unless it raises, they answer the next call that needs each, errors too."""

    def open_pulls(self) -> list[PullRequest]: ...

    def pulls_with(self, commit: str) -> list[PullRequest]:
        """The one whose merge put this commit on its base, and open ones with this head."""

    def reviews(self, number: int) -> list[Review]:
        """Submitted by people, oldest first."""

    def reviews_of(self, numbers: Sequence[int]) -> Mapping[int, list[Review]]:
        """As `reviews`, for many pull requests in one call. Any may be left out, and must then be asked for alone."""

    def pushes(self, branch: str) -> list[Push]:
        """The branch's last hundred moves, newest first, as when this job first asked."""

    def agent_requesters(self, number: int) -> frozenset[str]:
        """Those on whose behalf a coding agent has started work on the pull request."""


class People(Protocol):
    def can_write(self, login: str) -> bool: ...

    def is_admin(self, login: str) -> bool: ...

    def is_one_of(self, login: str, name: str) -> bool:
        """`name` is a user, or a team as ORG/SLUG."""


class Comments(Protocol):
    """What Runway writes on pull requests and issues."""

    @property
    def pages(self) -> str | None:
        """Where the dashboard shows this repository."""

    def keep_comment(self, number: int, marker: str, body: str, known_id: int | None) -> Posted:
        """Edits our one comment that starts with `marker`, or posts it. Refusals include Gone and Locked."""

    def has_commented(self, number: int, marker: str) -> bool: ...

    def newest_comment_id(self, posted: Posted) -> int | None:
        """The highest id among the repository's comments since our edit's second. None if the list lags that edit."""

    def has_thread(self, number: int) -> bool:
        """False once it is deleted, hidden or transferred, and for an issue while issues are turned off."""

    def react(self, comment_id: int, reaction: str) -> None: ...

    def open_issue(self, title: str, body: str) -> int:
        """If we have an open one with this title, that one."""

    def close_issue(self, number: int) -> None: ...


class Checks(Protocol):
    def start_check(self, head: str) -> int:
        """Always a new run."""

    def open_checks(self, head: str) -> list[int]:
        """Our runs on this commit that have not ended."""

    def finish_check(self, head: str, run_id: int | None, verdict: Verdict, name: str = CHECK_NAME) -> None:
        """Without a run, or if it has gone, makes one."""


class Deployments(Protocol):
    def open_deployment(self, commit: str, environment: str, deploy_id: int, production: bool) -> int:
        """One for each deploy, however often this is called."""

    def set_deployment(
        self, deployment: int, state: str, description: str, url: str | None, log: str | None
    ) -> None: ...


class GitHub(Pulls, People, Comments, Checks, Deployments, Protocol):
    @property
    def repository(self) -> Repository: ...
