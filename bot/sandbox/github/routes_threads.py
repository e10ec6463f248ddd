"""Routes about pull requests, reviews, issues and comments."""

from flask import Response, request

from bot.core.events import seconds
from bot.sandbox.github import queue
from bot.sandbox.github.access import BOT
from bot.sandbox.github.bare import ZERO
from bot.sandbox.github.model import ApiError, Comment, Issue, Json, Pull, Repo, Review
from bot.sandbox.github.rest import fields, hub, paged, route
from bot.sandbox.github.routes_app import commit_at
from bot.sandbox.github.shapes import REACTIONS, user

_REVIEW_STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}


@route("GET", "/pulls", "pull_requests")
def list_pulls(repo: Repo, login: str) -> Response:
    pulls = hub().lags.pulls(repo) if login == BOT else repo.pulls
    return paged([hub().shapes.listed_pull(repo, pull) for pull in reversed(pulls) if _has_state(pull)])


@route("POST", "/pulls", "pull_requests", anyone=True)
def create_pull(repo: Repo, login: str) -> tuple[Json, int]:
    return hub().shapes.pull(repo, hub().open_pull(repo, login, fields("title", "head", "base"))), 201


@route("GET", "/pulls/<int:number>", "pull_requests")
def get_pull(repo: Repo, login: str, number: int) -> Json:
    return hub().shapes.pull(repo, _as_shown(repo, login, number))


@route("PATCH", "/pulls/<int:number>", "pull_requests", anyone=True)
def update_pull(repo: Repo, login: str, number: int) -> Json:
    pull, body = repo.pull(number), fields()
    if body.get("base", pull.base) != pull.base:
        _require_author_or_writer(repo, pull.author, login)
        if body["base"] not in repo.branches or not pull.is_open:
            raise ApiError(422, "Validation Failed: base")
        before, pull.base = pull.base, body["base"]
        old_base = {"ref": {"from": before}, "sha": {"from": repo.branches.get(before, ZERO)}}
        hub().pull_event(repo, pull, "edited", login, changes={"base": old_base})
    _update(repo, pull, login, body)
    return hub().shapes.pull(repo, pull)


@route("PUT", "/pulls/<int:number>/merge", "contents")
def merge_pull(repo: Repo, login: str, number: int) -> Json:
    pull, body = repo.pull(number), fields()
    if body.get("sha", pull.head) != pull.head:
        raise ApiError(409, "Head branch was modified. Review and try the merge again.")
    sha = hub().merge(repo, pull, login, body.get("merge_method", "merge"))
    return {"sha": sha, "merged": True, "message": "Pull Request successfully merged"}


@route("POST", "/pulls/<int:number>/_enqueue", "contents")
def enqueue_pull(repo: Repo, _login: str, number: int) -> Json:
    """This and the next stand for calls that GitHub offers only through GraphQL."""
    return {"sha": queue.enqueue(hub(), repo, repo.pull(number))}


@route("POST", "/pulls/<int:number>/_ready", "pull_requests")
def mark_ready(repo: Repo, login: str, number: int) -> Json:
    repo.pull(number).draft = False
    hub().pull_event(repo, repo.pull(number), "ready_for_review", login)
    return hub().shapes.pull(repo, repo.pull(number))


@route("GET", "/commits/<sha>/pulls", "pull_requests")
def list_pulls_with_commit(repo: Repo, login: str, sha: str) -> Response:
    pulls = hub().lags.linked_pulls(repo) if login == BOT else repo.pulls
    found = [pull for pull in pulls if sha in pull.landed or (pull.is_open and sha == pull.head)]
    return paged([hub().shapes.listed_pull(repo, pull) for pull in found])


@route("GET", "/pulls/<int:number>/reviews", "pull_requests")
def list_reviews(repo: Repo, login: str, number: int) -> Response:
    pull = _as_shown(repo, login, number)
    return paged([hub().shapes.review(repo, pull, review) for review in pull.reviews])


@route("POST", "/pulls/<int:number>/reviews", "pull_requests", anyone=True)
def create_review(repo: Repo, login: str, number: int) -> Json:
    pull, body = repo.pull(number), fields("event")
    if body["event"] not in _REVIEW_STATES:
        raise ApiError(422, "Validation Failed: event")
    if login == pull.author and body["event"] != "COMMENT":
        raise ApiError(422, "Can not approve your own pull request")
    commit = commit_at(repo, body.get("commit_id") or pull.head)
    review = Review(hub().new_id(), login, _REVIEW_STATES[body["event"]], commit, body.get("body", ""), hub().now())
    pull.reviews.append(review)
    return _review_event(repo, pull, review, "submitted", login)


@route("PUT", "/pulls/<int:number>/reviews/<int:review_id>/dismissals", "pull_requests")
def dismiss_review(repo: Repo, login: str, number: int, review_id: int) -> Json:
    pull = repo.pull(number)
    for review in pull.reviews:
        if review.id == review_id:
            review.state = "DISMISSED"
            return _review_event(repo, pull, review, "dismissed", login)
    raise ApiError(404, "Not Found")


@route("GET", "/issues", "issues")
def list_issues(repo: Repo, _login: str) -> Response:
    issues = [i for i in reversed(repo.shown_issues()) if request.args.get("creator") in (None, i.author)]
    return paged([hub().shapes.issue(repo, issue) for issue in issues if _has_state(issue)])


@route("POST", "/issues", "issues", anyone=True)
def create_issue(repo: Repo, login: str) -> tuple[Json, int]:
    repo.require_issues()
    body = fields("title")
    issue = Issue(len(repo.issues) + 1, login, body["title"], _sized(body.get("body") or ""), hub().now())
    repo.issues[issue.number] = issue
    return hub().shapes.issue(repo, issue), 201


@route("GET", "/issues/<int:number>", "issues")
def get_issue(repo: Repo, _login: str, number: int) -> Json:
    return hub().shapes.issue(repo, repo.issue(number))


@route("PATCH", "/issues/<int:number>", "issues", anyone=True)
def update_issue(repo: Repo, login: str, number: int) -> Json:
    _update(repo, repo.issue(number), login, fields())
    return hub().shapes.issue(repo, repo.issue(number))


@route("GET", "/issues/<int:number>/comments", "issues")
def list_comments(repo: Repo, _login: str, number: int) -> Response:
    issue = repo.issue(number)
    return paged([hub().shapes.comment(repo, issue, comment) for comment in issue.comments])


@route("GET", "/issues/comments", "issues")
def list_all_comments(repo: Repo, _login: str) -> Response:
    """By id. `since` keeps those that were last updated after that time."""
    since = seconds(request.args["since"]) if "since" in request.args else 0
    found = [(issue, it) for issue in repo.shown_issues() for it in issue.comments if it.updated_at > since]
    return paged([hub().shapes.comment(repo, *pair) for pair in sorted(found, key=lambda pair: pair[1].id)])


@route("GET", "/issues/<int:number>/timeline", "issues")
def list_timeline(repo: Repo, _login: str, number: int) -> Response:
    """Of its many kinds of event, comments and the start of a coding agent's work."""
    issue = repo.issue(number)
    requesters = issue.agent_requesters if isinstance(issue, Pull) else []
    events = [{"event": "copilot_work_started", "actor": user(login)} for login in requesters]
    for comment in issue.comments:
        events.append(
            hub().shapes.comment(repo, issue, comment) | {"event": "commented", "actor": user(comment.author)}
        )
    return paged(events)


@route("POST", "/issues/<int:number>/comments", "issues", anyone=True)
def create_comment(repo: Repo, login: str, number: int) -> tuple[Json, int]:
    issue = repo.issue(number)
    issue.require_unlocked(is_writer=login in repo.writers)
    comment = Comment(hub().new_id(), login, _sized(fields("body")["body"]), hub().now(), hub().now())
    issue.comments.append(comment)
    return _comment_event(repo, issue, comment, "created", login), 201


@route("GET", "/issues/comments/<int:comment_id>", "issues")
def get_comment(repo: Repo, _login: str, comment_id: int) -> Json:
    return hub().shapes.comment(repo, *repo.comment(comment_id))


@route("PATCH", "/issues/comments/<int:comment_id>", "issues", anyone=True)
def update_comment(repo: Repo, login: str, comment_id: int) -> Json:
    issue, comment = repo.comment(comment_id)
    _require_author_or_writer(repo, comment.author, login)
    changes = {"body": {"from": comment.body}}
    comment.body, comment.updated_at = _sized(fields("body")["body"]), hub().now()
    return _comment_event(repo, issue, comment, "edited", login, changes=changes)


@route("DELETE", "/issues/comments/<int:comment_id>", "issues", anyone=True)
def delete_comment(repo: Repo, login: str, comment_id: int) -> tuple[str, int]:
    issue, comment = repo.comment(comment_id)
    _require_author_or_writer(repo, comment.author, login)
    issue.comments.remove(comment)
    _comment_event(repo, issue, comment, "deleted", login)
    return "", 204


@route("GET", "/issues/comments/<int:comment_id>/reactions", "issues")
def list_reactions(repo: Repo, _login: str, comment_id: int) -> Response:
    _, comment = repo.comment(comment_id)
    return paged([hub().shapes.reaction(comment, who, kind) for who, kind in comment.reactions])


@route("POST", "/issues/comments/<int:comment_id>/reactions", "issues", anyone=True)
def create_reaction(repo: Repo, login: str, comment_id: int) -> tuple[Json, int]:
    comment, kind = repo.comment(comment_id)[1], fields("content")["content"]
    if kind not in REACTIONS:
        raise ApiError(422, "Validation Failed: content")
    is_new = (login, kind) not in comment.reactions
    if is_new:
        comment.reactions.append((login, kind))
    return hub().shapes.reaction(comment, login, kind), 201 if is_new else 200


def _as_shown(repo: Repo, login: str, number: int) -> Pull:
    pull = hub().lags.pull(repo, number) if login == BOT else repo.pull(number)
    if pull is None:
        raise ApiError(404, "Not Found")
    return pull


def _update(repo: Repo, issue: Issue, login: str, body: Json) -> None:
    _require_author_or_writer(repo, issue.author, login)
    issue.title, issue.body = body.get("title", issue.title), body.get("body", issue.body)
    if "state" not in body or (body["state"] == "open") == issue.is_open:
        return
    if isinstance(issue, Pull) and (issue.merged_at or issue.branch not in issue.source.branches):
        raise ApiError(422, "Validation Failed: state cannot be changed")
    issue.is_open = not issue.is_open
    if isinstance(issue, Pull):
        hub().follow_head(repo, issue)
        hub().pull_event(repo, issue, "reopened" if issue.is_open else "closed", login)


def _review_event(repo: Repo, pull: Pull, review: Review, action: str, login: str) -> Json:
    shape, pull.updated_at = hub().shapes.review(repo, pull, review), hub().now()
    hub().lags.note_pull(repo, pull)
    about = {"review": shape | {"state": review.state.lower()}, "pull_request": hub().shapes.listed_pull(repo, pull)}
    hub().emit(repo, "pull_request_review", login, action=action, **about)
    return shape


def _comment_event(repo: Repo, issue: Issue, comment: Comment, action: str, login: str, **extra: Json) -> Json:
    shape, issue.updated_at = hub().shapes.comment(repo, issue, comment), hub().now()
    about = {"comment": shape, "issue": hub().shapes.issue(repo, issue), **extra}
    hub().emit(repo, "issue_comment", login, action=action, **about)
    return shape


def _has_state(issue: Issue) -> bool:
    return request.args.get("state", "open") in ("all", "open" if issue.is_open else "closed")


def _sized(body: str) -> str:
    if len(body) > 65_536:
        raise ApiError(422, "Validation Failed: Body is too long (maximum is 65536 characters)")
    return body


def _require_author_or_writer(repo: Repo, author: str, login: str) -> None:
    if login != author and login not in repo.writers:
        raise ApiError(403, "Must have push access to the repository")
