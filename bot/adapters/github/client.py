"""The calls that Runway makes on one repository.

They go through PyGithub's requester and not its objects, which fetch again behind an attribute.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from bot.adapters.github import graph
from bot.adapters.github.connection import Connection, Gone, Locked, Refused, Unavailable
from bot.core.approval.approvals import Review
from bot.core.approval.verdict import CHECK_NAME, Verdict
from bot.core.events import PullRequest, Push, Repository, landing_branch, seconds
from bot.core.times import iso_time
from bot.runtime.scrubbing import scrub
from bot.runtime.threads import start

T = TypeVar("T")
LAG_SECONDS = (0.5, 1.5)
"""A webhook can arrive before the API knows what it tells of."""
_GONE = (301, 404, 410)
"""A deleted issue gives 410. What belongs to a transferred one gives 404, or a 301 that leads nowhere."""


@dataclass(frozen=True)
class Posted:
    id: int
    at: int
    body: str
    is_new: bool = False
    """Created, and not edited."""


class Client:
    def __init__(
        self,
        connection: Connection,
        repository: Repository,
        own_login: Callable[[], str],
        before_write: Callable[[], None] = lambda: None,
        pages: str | None = None,
    ) -> None:
        """`pages` is where the dashboard shows this repository."""
        self.repository, self.pages = repository, pages
        self._connection, self._own_login, self._before_write = connection, own_login, before_write
        self._root = f"/repos/{repository.full_name}"
        self._permissions: dict[str, str] = {}
        self._pushes: dict[str, list[Push]] = {}
        self._members: dict[tuple[str, str], bool] = {}
        self._read_ahead: dict[str, Future[list[Any]]] = {}

    @contextmanager
    def reading_ahead(self, number: int, *, reviews: bool, comments: bool) -> Iterator[None]:
        wanted = {f"/pulls/{number}/reviews": reviews, f"/issues/{number}/comments": comments}
        with ThreadPoolExecutor() as pool:
            lists = {path: start(pool, self._list_now, path) for path in wanted if wanted[path]}
            yield
        self._read_ahead = lists

    def pull(self, number: int) -> PullRequest | None:
        """None if GitHub has deleted or hidden it, as it does when its author's account is flagged."""
        for pause in (*LAG_SECONDS, 0):
            if found := self._unless_gone("GET", f"/pulls/{number}"):
                return self._pull(found)
            time.sleep(pause)
        return None

    def open_pulls(self) -> list[PullRequest]:
        return [self._pull(found) for found in self._connection.pages(f"{self._root}/pulls?state=open")]

    def pulls_with(self, commit: str) -> list[PullRequest]:
        return [self._pull(found) for found in self._connection.pages(f"{self._root}/commits/{commit}/pulls")]

    def reviews(self, number: int) -> list[Review]:
        """Submitted by people. Another bot's approval is not a person's."""
        return [
            Review(r["id"], r["user"]["login"], r["state"], r.get("commit_id"), seconds(r["submitted_at"]))
            for r in self._list(f"/pulls/{number}/reviews")
            if r.get("submitted_at") and r.get("user") and r["user"].get("type") != "Bot"
        ]

    def reviews_of(self, numbers: Sequence[int]) -> dict[int, list[Review]]:
        return graph.reviews_of(self._connection, self.repository, numbers)

    def pushes(self, branch: str) -> list[Push]:
        """The branch's last hundred moves, newest first, as when this job first asked."""
        if branch not in self._pushes:
            found = self._call("GET", f"/activity?per_page=100&ref={quote(f'refs/heads/{branch}', safe='')}")
            self._pushes[branch] = [
                Push(a["before"], a["after"], (a.get("actor") or {}).get("login"), "merge" not in a["activity_type"])
                for a in found
            ]
        return self._pushes[branch]

    def agent_requesters(self, number: int) -> frozenset[str]:
        """The event's actor is the person who asked. GitHub's own VS Code extension takes a co-author from it."""
        events = self._connection.pages(f"{self._root}/issues/{number}/timeline")
        actors = (event.get("actor") for event in events if event.get("event") == "copilot_work_started")
        return frozenset(actor["login"] for actor in actors if actor and actor.get("type") != "Bot")

    def can_write(self, login: str) -> bool:
        return self._permission(login) in ("admin", "write")

    def is_admin(self, login: str) -> bool:
        return self._permission(login) == "admin"

    def is_one_of(self, login: str, name: str) -> bool:
        """`name` is a user, or a team as ORG/SLUG."""
        org, _, team = name.partition("/")
        if not team:
            return login.lower() == name.lower()
        if (login, name) not in self._members:
            try:
                found = self._connection.call("GET", f"/orgs/{org}/teams/{team}/memberships/{quote(login, safe='')}")
            except Refused as error:
                is_out_of_sight = error.status == 403 and not self._belongs_to_organization(org)
                if error.status != 404 and not is_out_of_sight:
                    raise
                found = {}
            self._members[login, name] = found.get("state") == "active"
        return self._members[login, name]

    def comment(self, number: int, body: str) -> Posted:
        return _posted(self._call("POST", f"/issues/{number}/comments", {"body": body}, repeatable=False), is_new=True)

    def keep_comment(self, number: int, marker: str, body: str, known_id: int | None) -> Posted:
        """Edits our one comment that starts with `marker`, or posts it."""
        with self._on_thread(number):
            if known_id and (edited := self._edit(known_id, body)):
                return edited
            return _once(lambda _: self._edit_ours(number, marker, body) or self.comment(number, body))

    def has_commented(self, number: int, marker: str) -> bool:
        with self._on_thread(number):
            return bool(self._ours(number, marker))

    def newest_comment_id(self, posted: Posted) -> int | None:
        after = iso_time(posted.at - 1)
        bodies = {it["id"]: it.get("body") for it in self._list_now(f"/issues/comments?since={after}")}
        return max(bodies) if bodies.get(posted.id) == posted.body else None

    def has_thread(self, number: int) -> bool:
        found = self._unless_gone("GET", f"/issues/{number}")
        if found and found["repository_url"].endswith(self._root):
            return True
        # This raises if it is the whole repository that cannot be seen, and tells its rename from an issue's transfer.
        home = self._call("GET", "")["url"]
        return bool(found) and found["repository_url"] == home

    def react(self, comment_id: int, reaction: str) -> None:
        self._call("POST", f"/issues/comments/{comment_id}/reactions", {"content": reaction})

    def open_issue(self, title: str, body: str) -> int:
        def find_or_open(_: bool) -> Any:
            ours = self._connection.pages(f"{self._root}/issues?state=open&creator={quote(self._own_login())}")
            issue = next((issue for issue in ours if issue["title"] == scrub(title)), None)
            return issue or self._call("POST", "/issues", {"title": title, "body": body}, repeatable=False)

        return int(_once(find_or_open)["number"])

    def close_issue(self, number: int) -> None:
        if self.has_thread(number):  # or a redirect could close it where it has been transferred to
            self._call("PATCH", f"/issues/{number}", {"state": "closed"})

    def start_check(self, head: str) -> int:
        """Always a new run: GitHub does not reopen a completed one."""
        output = {"title": "Planning", "summary": "Runway is planning this change."}
        body = {"name": CHECK_NAME, "head_sha": head, "status": "in_progress", "output": output, **self._link(head)}

        def start(look_first: bool) -> int:
            found = self.open_checks(head) if look_first else []
            return found[0] if found else int(self._call("POST", "/check-runs", body, repeatable=False)["id"])

        return _once(start)

    def open_checks(self, head: str) -> list[int]:
        query = urlencode({"check_name": CHECK_NAME, "filter": "all"})
        runs = self._connection.pages(f"{self._root}/commits/{head}/check-runs?{query}", "check_runs")
        ours = (run for run in runs if f"{(run.get('app') or {}).get('slug')}[bot]" == self._own_login())
        return [run["id"] for run in ours if run["status"] != "completed"]

    def finish_check(self, head: str, run_id: int | None, verdict: Verdict, name: str = CHECK_NAME) -> None:
        annotations = [
            {
                "path": problem.file,
                "start_line": problem.line,
                "end_line": problem.line,
                "annotation_level": level,
                "message": f"{problem.cause}. {problem.suggestion}",
            }
            for level, problem in verdict.annotations
        ]
        output = {"title": verdict.title[:250], "summary": verdict.summary, "annotations": annotations}
        body: dict[str, object] = {"status": "completed", "conclusion": verdict.conclusion, "output": output}
        if verdict.button:
            description = f"Approve plan {verdict.button.partition(':')[0]}"
            body["actions"] = [{"label": "Approve", "description": description, "identifier": verdict.button}]
        if not (run_id and self._unless_gone("PATCH", f"/check-runs/{run_id}", body)):
            self._call("POST", "/check-runs", {"name": name, "head_sha": head, **self._link(head), **body})

    def open_deployment(self, commit: str, environment: str, deploy_id: int, production: bool) -> int:
        """Looks first, because an earlier POST may have landed before its answer was lost."""
        payload = {"runway_deploy": deploy_id}
        query = urlencode({"sha": commit, "environment": environment})
        for found in self._connection.pages(f"{self._root}/deployments?{query}"):
            if found.get("payload") == payload:
                return int(found["id"])
        body = {
            "ref": commit,
            "environment": environment,
            "production_environment": production,
            "payload": payload,
            # By default GitHub would merge the default branch in, and insist on every check of the commit.
            "auto_merge": False,
            "required_contexts": [],
        }
        return int(self._call("POST", "/deployments", body, repeatable=False)["id"])

    def set_deployment(self, deployment: int, state: str, description: str, url: str | None, log: str | None) -> None:
        links = {key: link for key, link in (("environment_url", url), ("log_url", log)) if link}
        body = {"state": state, "description": description[:140], **links}
        self._call("POST", f"/deployments/{deployment}/statuses", body)

    @contextmanager
    def _on_thread(self, number: int) -> Iterator[None]:
        try:
            yield
        except Refused as error:
            if error.status in _GONE and not self.has_thread(number):
                raise Gone(str(error), error.status) from None
            if error.status == 403 and (self._unless_gone("GET", f"/issues/{number}") or {}).get("locked"):
                raise Locked(str(error), error.status) from None
            raise

    def _edit(self, comment_id: int, body: str) -> Posted | None:
        edited = self._unless_gone("PATCH", f"/issues/comments/{comment_id}", {"body": body})
        return _posted(edited) if edited else None

    def _edit_ours(self, number: int, marker: str, body: str) -> Posted | None:
        """There can be two, if a frozen worker posted as it woke."""
        ours = self._ours(number, marker)
        for double in ours[1:]:
            self._unless_gone("DELETE", f"/issues/comments/{double['id']}")
        return self._edit(ours[0]["id"], body) if ours else None

    def _ours(self, number: int, marker: str) -> list[Any]:
        comments = self._list(f"/issues/{number}/comments")
        return [it for it in comments if (it.get("body") or "").startswith(marker) and _login(it) == self._own_login()]

    def _list(self, path: str) -> list[Any]:
        """What was read ahead answers once."""
        ahead = self._read_ahead.pop(path, None)
        return ahead.result() if ahead else self._list_now(path)

    def _list_now(self, path: str) -> list[Any]:
        return list(self._connection.pages(self._root + path))

    def _belongs_to_organization(self, org: str) -> bool:
        """An installation sees no other organization's teams, and on a personal account none."""
        owner = self._call("GET", "")["owner"]
        return bool(owner["type"] == "Organization" and owner["login"].lower() == org.lower())

    def _permission(self, login: str) -> str:
        if login not in self._permissions:
            found = self._unless_gone("GET", f"/collaborators/{quote(login, safe='')}/permission")
            self._permissions[login] = found["permission"] if found else "none"
        return self._permissions[login]

    def _link(self, head: str) -> dict[str, str]:
        return {"details_url": f"{self.pages}/commits/{head}"} if self.pages else {}

    def _call(self, verb: str, path: str, body: object = None, *, repeatable: bool = True) -> Any:
        if verb != "GET":
            self._before_write()
        return self._connection.call(verb, self._root + path, body, repeatable=repeatable)

    def _unless_gone(self, verb: str, path: str, body: object = None) -> Any:
        try:
            return self._call(verb, path, body)
        except Refused as error:
            if error.status not in _GONE:
                raise
            return None

    def _pull(self, found: dict[str, Any]) -> PullRequest:
        merged_at, base = found.get("merged_at"), landing_branch(found)
        return PullRequest(
            number=found["number"],
            author=_login(found),
            head=found["head"]["sha"],
            base=base,
            from_fork=(found["head"].get("repo") or {}).get("id") != self.repository.id,
            is_open=found["state"] == "open",
            merged_at=seconds(merged_at) if merged_at else None,
            merge_commit=found.get("merge_commit_sha") if merged_at else None,
            updated_at=seconds(found["updated_at"]),
            branch=found["head"].get("ref"),
            stacked_on=found["base"]["ref"] if found["base"]["ref"] != base else None,
            opened_at=seconds(found["created_at"]) if found.get("created_at") else None,
            merged_by=(found.get("merged_by") or {}).get("login"),
        )


def _once(create: Callable[[bool], T]) -> T:
    """A POST may have landed before its answer was lost, so `create` is told to look before it sends another."""
    try:
        return create(False)
    except Unavailable as error:
        if error.retry_after:
            raise
    return create(True)


def _login(found: dict[str, Any]) -> str:
    return str((found.get("user") or {}).get("login", "ghost"))


def _posted(found: dict[str, Any], *, is_new: bool = False) -> Posted:
    return Posted(found["id"], seconds(found["updated_at"]), found.get("body", ""), is_new)
