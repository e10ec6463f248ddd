"""Requests through PyGithub, with our own retries: its default sends a failed POST eleven times."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import requests
from github import Auth, Github
from github.Requester import Requester

from bot.adapters.github.pacer import Kind, Pacer, kind_of
from bot.adapters.github.replies import KeptReplies, Reply
from bot.adapters.github.tokens import Token, Tokens, pauses_over
from bot.core.errors import RunwayError
from bot.runtime import metrics
from bot.runtime.logs import log
from bot.runtime.scrubbing import scrub, scrub_values

API_VERSION = "2022-11-28"  # later ones drop merge_commit_sha
BACKOFF_SECONDS = (0.5, 2.0, 5.0)
LONGEST_WAIT_SECONDS = 10.0
"""For a turn. A job that would wait longer goes back to its queue, and leaves the worker free."""
_PAGE_SIZE = 100
_MOST_REDIRECTS = 3
# GitHub acts on these values, so they must arrive as they are. All other text in a request is scrubbed.
_EXACT_KEYS = frozenset(
    {"conclusion", "environment", "head_sha", "identifier", "name", "path", "ref", "secret", "state", "status"}
)
_IN_REPOSITORY = re.compile(r"/(?:repos/[^/]+/[^/?]+|repositories/(?P<id>\d+))(?P<rest>[^?]*)")
_MARKER = re.compile(r"<!-- runway:[^>\n]* -->")


class Unavailable(RunwayError):
    """GitHub did not answer, or asked us to come back later."""

    def __init__(self, text: str, retry_after: float = 0) -> None:
        super().__init__(text)
        self.retry_after = retry_after


class Throttled(Unavailable):
    """The request had no effect, and can be sent again after `retry_after` seconds. Nothing has gone wrong."""


class Refused(RunwayError):
    def __init__(self, text: str, status: int) -> None:
        super().__init__(text)
        self.status = status


class Gone(Refused):
    """The issue or pull request has been deleted, hidden or transferred, or the repository's issues are turned off."""


class Locked(Refused):
    """The thread takes no comments."""


@dataclass(frozen=True)
class Installation:
    """What the connections of one installation share."""

    id: int
    tokens: Tokens
    pacer: Pacer
    kept: KeptReplies


@dataclass(frozen=True)
class _Request:
    verb: str
    url: str
    body: object = None
    is_repeatable: bool = True
    is_conditional: bool = True

    def __str__(self) -> str:
        return f"{self.verb} {self.url}"


class Connection:
    """For one job. Its threads can share it: a PyGithub client is not thread-safe, so each request borrows one."""

    def __init__(
        self, base_url: str, caller: Auth.Auth | Installation, *, repository: int | None = None, patient: bool = True
    ) -> None:
        """A redirect to another `repository` is not followed. Unless `patient`, nothing is waited for or sent again."""
        self._base_url, self._repository, self._patient = base_url.rstrip("/"), repository, patient
        self._installation = caller if isinstance(caller, Installation) else None
        self._pacer = caller.pacer if isinstance(caller, Installation) else Pacer()
        self._new_client = partial(
            Github,
            auth=None if isinstance(caller, Installation) else caller,
            base_url=self._base_url,
            retry=None,
            timeout=15 if patient else 5,
            seconds_between_requests=None,
            seconds_between_writes=None,
            api_version=API_VERSION,
            user_agent="runway",
        )
        self._idle: list[Github] = []

    def close(self) -> None:
        for client in self._idle:
            client.close()

    def call(self, verb: str, path: str, body: object = None, *, repeatable: bool = True) -> Any:
        """A call that is not `repeatable` is not sent again when it may already have taken effect."""
        return self._request(_Request(verb, path, _scrubbed(body), repeatable))[1]

    def query(self, text: str) -> Any:
        """GraphQL, which has a quota of its own. Most of its errors come with the status 200."""
        with self._requester() as requester:
            url = requester.graphql_url
        return self._request(_Request("POST", url, {"query": text}))[1]

    def pages(self, path: str, key: str | None = None) -> Iterator[Any]:
        url: str | None = f"{path}{'&' if '?' in path else '?'}per_page={_PAGE_SIZE}"
        while url:
            reply, data = self._request(_Request("GET", url))
            if reply.is_reused and not reply.next_page and len(data[key] if key else data) >= _PAGE_SIZE:
                # An ETag does not cover the links, so a full last page keeps its own when another is added.
                reply, data = self._request(_Request("GET", url, is_conditional=False))
            yield from data[key] if key else data
            url = reply.next_page

    def _request(self, request: _Request) -> tuple[Reply, Any]:
        """Waits for its turn, and tries again after a throttle or an outage."""
        kind = kind_of(request.verb, request.url)
        pauses = iter(BACKOFF_SECONDS if self._patient else ())
        patience = LONGEST_WAIT_SECONDS if self._patient else 0.0
        while True:
            wait = self._pacer.take_turn(kind, patience)
            if wait > patience:
                raise Throttled(f"GitHub's limit on {kind} is reached, for another {wait:.0f} seconds.", wait)
            if wait:
                patience -= wait
                time.sleep(wait)
            try:
                reply = self._authorized(request)
                if reply.status < 300:
                    return reply, reply.data()
            except (requests.RequestException, ValueError) as error:  # ValueError: a reply cut short
                metrics.GITHUB_REQUESTS.labels("none").inc()
                cause = scrub(f"GitHub did not answer {request}: {error}")
            else:
                cause = scrub(f"GitHub answered {reply.status} to {request}: {reply.message}")
                if reply.is_throttle:
                    held = self._pacer.hold(kind, reply.told_to_wait)
                    if held > patience or next(pauses, None) is None:
                        raise Throttled(cause, max(held, 1))
                    log.warning("retrying", cause=cause)
                    continue
                if reply.status == 401 and self._installation:
                    raise Unavailable(cause)  # GitHub has just issued this token, so the fault is its own
                if reply.status < 500:
                    raise Refused(cause, reply.status)
            pause = next(pauses, None)
            if pause is None or not request.is_repeatable:
                raise Unavailable(cause)
            log.warning("retrying", cause=cause)
            time.sleep(pause)

    def _authorized(self, request: _Request) -> Reply:
        if self._installation is None:
            return self._followed(request, {})
        tokens = self._installation.tokens
        reply = self._believed(request, token := tokens.current())
        if reply.status == 401:
            tokens.drop(token)
            reply = self._believed(request, tokens.current())
        return reply

    def _believed(self, request: _Request, token: Token) -> Reply:
        """A refusal counts only once the token is no longer new. It has had no effect, so a write is sent again too."""
        for pause in pauses_over(token.seconds_new):
            reply = self._conditional(request, token)
            if reply.status not in (401, 403, 404) or reply.is_throttle:
                return reply
            time.sleep(pause)
        return self._conditional(request, token)

    def _conditional(self, request: _Request, token: Token) -> Reply:
        headers = {"Authorization": f"token {token.value}"}
        if request.verb != "GET" or self._installation is None:
            return self._followed(request, headers)
        kept, key = self._installation.kept, (self._installation.id, request.url)
        known = kept.get(*key) if request.is_conditional else None
        reply = self._followed(request, headers | ({"If-None-Match": known.headers["etag"]} if known else {}))
        if reply.status == 304 and known:
            return known
        kept.keep(*key, reply)
        return reply

    def _followed(self, request: _Request, headers: dict[str, str]) -> Reply:
        """PyGithub follows only a 301. A write to a repository that was renamed or transferred gets a 307."""
        reply = self._send(request, headers)
        for _ in range(_MOST_REDIRECTS):
            location = reply.headers.get("location", "")
            if reply.status not in (302, 307, 308) or not self._may_follow(request.url, location):
                break
            reply = self._send(replace(request, url=location), headers)
        return reply

    def _may_follow(self, asked: str, location: str) -> bool:
        """The token goes to no other host, and nothing is written on an issue that has moved to another repository."""
        if not location.lower().startswith(f"{self._base_url.lower()}/"):
            return False
        before, after = _IN_REPOSITORY.search(asked), _IN_REPOSITORY.search(location)
        if before is None or after is None:
            return before is after
        is_ours = self._repository is None or after["id"] in (None, str(self._repository))
        return is_ours and after["rest"] == before["rest"]

    @contextmanager
    def _requester(self) -> Iterator[Requester]:
        try:
            client = self._idle.pop()
        except IndexError:
            client = self._new_client()
        try:
            yield client.requester
        finally:
            self._idle.append(client)

    def _send(self, request: _Request, headers: dict[str, str]) -> Reply:
        try:
            with self._requester() as requester:
                answer = requester.requestJson(request.verb, request.url, None, dict(headers), request.body)
        except RuntimeError as error:  # a 301 that leads to another host, or as for a transferred issue, nowhere
            answer = 301, {}, json.dumps({"message": str(error)})
        reply = Reply(*answer)
        metrics.GITHUB_REQUESTS.labels(f"{reply.status // 100}xx").inc()
        is_rest = kind_of(request.verb, request.url) is not Kind.QUERY
        for name, gauge in metrics.GITHUB_QUOTA.items():
            if is_rest and self._installation and (value := reply.headers.get(f"x-ratelimit-{name}", "")).isdigit():
                gauge.labels(self._installation.id).set(int(value))
        return reply


def _scrubbed(body: object) -> object:
    """A comment keeps the marker on its first line, by which it is found again."""
    text = body.get("body") if isinstance(body, dict) else None
    if isinstance(body, dict) and isinstance(text, str) and (marker := _MARKER.match(text)):
        return scrub_values(body | {"body": marker[0] + scrub(text[marker.end() :])}, _EXACT_KEYS | {"body"})
    return scrub_values(body, _EXACT_KEYS)
