"""The GitHub port in memory. A write is two steps, so that it can take effect and its answer still be lost."""

from contextlib import contextmanager, nullcontext

from bot.adapters.github import graph
from bot.adapters.github.client import LAG_SECONDS, Posted
from bot.adapters.github.connection import Gone, Locked, Refused
from bot.core.approval.approvals import Review
from bot.core.approval.verdict import CHECK_NAME
from bot.core.events import PullRequest, Push, Repository
from bot.sandbox.github.access import APP_ID, BOT, INSTALLATION_ID, SLUG
from bot.sandbox.github.model import ApiError, Comment, Issue
from bot.sandbox.github.routes_deployments import add_status
from bot.sandbox.github.shapes import timestamp, user


def _is_bot(login):
    return user(login)["type"] == "Bot"


def repository_of(hub, repo):
    return Repository(repo.id, repo.full_name, hub.shapes.repo(repo)["clone_url"], INSTALLATION_ID)


class MemoryApp:
    def __init__(self, hub):
        self._hub = hub

    def client(self, repository, before_write=lambda: None, pages=None):
        return nullcontext(MemoryGitHub(self._hub, repository, before_write, pages))

    def glance_at(self, questions):
        return graph.glance_at(self, questions)

    def query(self, text):
        """Of the stand-in's own route."""
        token, _ = self._hub.access.installation_token()
        return self._hub.request(token, "POST", "/graphql", {"query": text}).json

    def repositories(self):
        return [repository_of(self._hub, repo) for repo in self._hub.repos.values() if repo.is_installed]


class MemoryGitHub:
    def __init__(self, hub, repository, before_write=lambda: None, pages=None):
        self.repository, self.pages = repository, pages
        self._hub, self._repo, self._timeline = hub, hub.repo(repository.full_name), hub.timeline
        self._before_write = before_write
        self._pushes, self._permissions, self._members = {}, {}, {}

    def pull(self, number):
        for pause in (*LAG_SECONDS, 0):
            self._read("pull")
            if pull := self._hub.shown_pull(self._repo, number):
                return self._pull(pull)
            self._timeline.sleep(pause)
        return None

    def reading_ahead(self, number, *, reviews, comments):
        """Nothing here takes time, so each is read when it is needed."""
        return nullcontext()

    def open_pulls(self):
        self._read("open_pulls")
        return [self._pull(pull) for pull in reversed(self._shown_pulls()) if pull.is_open]

    def pulls_with(self, commit):
        self._read("pulls_with")
        if not self._hub.links_commits_to_pulls:
            return []
        linked = {pull.number for pull in self._hub.lags.linked_pulls(self._repo)}
        pulls = (pull for pull in self._shown_pulls() if pull.number in linked)
        return [self._pull(it) for it in pulls if commit in it.landed or (it.is_open and it.head == commit)]

    def reviews(self, number):
        self._read("reviews")
        return self._reviews(number)

    def reviews_of(self, numbers):
        self._read("reviews_of")
        return {number: self._reviews(number) for number in numbers if self._hub.shown_pull(self._repo, number)}

    def _reviews(self, number):
        pull = self._hub.shown_pull(self._repo, number)
        if pull is None:
            raise Refused(f"GitHub answered 404 for the reviews of #{number}", 404)
        by_people = (review for review in pull.reviews if not _is_bot(review.author))
        return [Review(it.id, it.author, it.state, it.commit, it.at) for it in by_people]

    def pushes(self, branch):
        if branch not in self._pushes:
            self._read("pushes")
            moves = [it for it in self._hub.lags.activity(self._repo) if it["ref"] == f"refs/heads/{branch}"]
            self._pushes[branch] = [
                Push(it["before"], it["after"], it["actor"]["login"], "merge" not in it["activity_type"])
                for it in reversed(moves[-100:])
            ]
        return self._pushes[branch]

    def agent_requesters(self, number):
        self._read("agent_requesters")
        return frozenset(login for login in self._repo.pull(number).agent_requesters if not _is_bot(login))

    def can_write(self, login):
        return self._permission(login) in ("admin", "write")

    def is_admin(self, login):
        return self._permission(login) == "admin"

    def is_one_of(self, login, name):
        if "/" not in name:
            return login.lower() == name.lower()
        if (login, name) not in self._members:
            self._read("is_one_of")
            self._members[login, name] = login in self._hub.teams.get(name, ())
        return self._members[login, name]

    def keep_comment(self, number, marker, body, known_id):
        issue = self._thread(number)
        comment = next((it for it in issue.comments if it.id == known_id), None)
        doubles = []
        if comment is None:
            self._read("comments")
            comment, *doubles = self._ours(issue, marker) or [None]
        if comment is None and issue.is_locked:
            raise Locked("GitHub answered 403: Unable to create comment because issue is locked.", 403)
        with self._write("keep_comment"):
            if len(body) > self._hub.longest_comment:
                raise Refused("GitHub answered 422: Body is too long", 422)
            issue.comments = [it for it in issue.comments if it not in doubles]
            action, now = "edited" if comment else "created", self._hub.now()
            if comment is None:
                issue.comments.append(comment := Comment(self._hub.new_id(), BOT, body, now, now))
            comment.body, comment.updated_at, issue.updated_at = body, now, now
            shapes = self._hub.shapes
            about = {"comment": shapes.comment(self._repo, issue, comment), "issue": shapes.issue(self._repo, issue)}
            if action == "edited":
                about["changes"] = {}
            self._hub.emit(self._repo, "issue_comment", BOT, action=action, **about)
        return Posted(comment.id, now, body, is_new=action == "created")

    def has_commented(self, number, marker):
        self._read("comments")
        return bool(self._ours(self._thread(number), marker))

    def newest_comment_id(self, posted):
        self._read("newest_comment_id")
        comments = (it for issue in self._repo.shown_issues() for it in issue.comments)
        bodies = {it.id: it.body for it in comments if it.updated_at >= posted.at}
        return max(bodies) if bodies.get(posted.id) == posted.body else None

    def has_thread(self, number):
        self._read("has_thread")
        return any(issue.number == number for issue in self._repo.shown_issues())

    def react(self, comment_id, reaction):
        with self._write("react"):
            reactions = self._repo.comment(comment_id)[1].reactions
            if (BOT, reaction) not in reactions:
                reactions.append((BOT, reaction))

    def open_issue(self, title, body):
        self._read("issues")
        for issue in reversed(self._repo.shown_issues()):
            if issue.is_open and (issue.author, issue.title) == (BOT, title):
                return issue.number
        with self._write("open_issue"):
            if not self._repo.has_issues:
                raise Refused("GitHub answered 410: Issues are disabled for this repo", 410)
            number = len(self._repo.issues) + 1
            self._repo.issues[number] = Issue(number, BOT, title, body, self._hub.now())
        return number

    def close_issue(self, number):
        if self.has_thread(number):
            with self._write("close_issue"):
                self._repo.issues[number].is_open = False

    def start_check(self, head):
        with self._write("start_check"):
            run = self._add_run(head, CHECK_NAME)
            run["output"] = {"title": "Planning", "summary": "Runway is planning this change."}
        return run["id"]

    def open_checks(self, head):
        self._read("open_checks")
        ours = (run for run in reversed(self._repo.check_runs) if (run["head_sha"], run["name"]) == (head, CHECK_NAME))
        return [run["id"] for run in ours if run["status"] != "completed"]

    def finish_check(self, head, run_id, verdict, name=CHECK_NAME):
        with self._write("finish_check"):
            run = next((it for it in self._repo.check_runs if it["id"] == run_id), None) or self._add_run(head, name)
            run.update(status="completed", conclusion=str(verdict.conclusion), completed_at=timestamp(self._hub.now()))
            run["output"] = {"title": verdict.title[:250], "summary": verdict.summary}
            run["annotations"] += [
                {"path": it.file, "start_line": it.line, "end_line": it.line, "annotation_level": level}
                | {"message": f"{it.cause}. {it.suggestion}"}
                for level, it in verdict.annotations
            ]
            if verdict.button:
                description = f"Approve plan {verdict.button.partition(':')[0]}"
                run["actions"] = [{"label": "Approve", "description": description, "identifier": verdict.button}]
            self._hub.advance_queue(self._repo)

    def open_deployment(self, commit, environment, deploy_id, production):
        self._read("deployments")
        wanted = {"sha": commit, "environment": environment, "payload": {"runway_deploy": deploy_id}}
        for deployment in self._repo.deployments:
            if wanted.items() <= deployment.items():
                return deployment["id"]
        with self._write("open_deployment"):
            rest = {"ref": commit, "task": "deploy", "production_environment": production, "statuses": []}
            self._repo.deployments.append(deployment := {"id": self._hub.new_id(), **wanted, **rest})
        return deployment["id"]

    def set_deployment(self, deployment, state, description, url, log):
        with self._write("set_deployment"):
            status = {"id": self._hub.new_id(), "state": state, "description": description[:140]}
            add_status(self._hub, self._repo, deployment, status | {"environment_url": url or "", "log_url": log or ""})

    def _thread(self, number):
        try:
            return self._repo.issue(number)
        except ApiError as error:
            self._read("comments")
            raise Gone(f"GitHub answered {error.status}: {error}", error.status) from None

    def _read(self, call):
        self._timeline.step(f"github.{call}")

    @contextmanager
    def _write(self, call):
        self._before_write()
        self._timeline.step(f"github.{call}")
        yield
        self._timeline.step(f"github.{call}.answer")

    def _permission(self, login):
        if login not in self._permissions:
            self._read("permission")
            is_writer = login in self._repo.writers
            self._permissions[login] = "admin" if login in self._repo.admins else "write" if is_writer else "read"
        return self._permissions[login]

    def _ours(self, issue, marker):
        return [it for it in issue.comments if it.author == BOT and it.body.startswith(marker)]

    def _add_run(self, head, name):
        run = {"id": self._hub.new_id(), "name": name, "head_sha": head, "status": "in_progress", "conclusion": None}
        run |= {"annotations": [], "actions": [], "app": {"id": APP_ID, "slug": SLUG}}
        run |= {"started_at": timestamp(self._hub.now()), "completed_at": None}
        run["details_url"] = f"{self.pages}/commits/{head}" if self.pages else None
        self._repo.check_runs.append(run)
        return run

    def _shown_pulls(self):
        return [shown for pull in self._repo.pulls if (shown := self._hub.shown_pull(self._repo, pull.number))]

    def _pull(self, pull):
        return PullRequest(
            number=pull.number,
            author=pull.author,
            head=pull.head,
            base=pull.trunk,
            from_fork=pull.source is not self._repo,
            is_open=pull.is_open,
            merged_at=pull.merged_at,
            merge_commit=pull.merge_commit,
            updated_at=pull.updated_at,
            branch=pull.branch,
            stacked_on=pull.base if pull.base != pull.trunk else None,
            opened_at=pull.opened_at,
            merged_by=pull.merged_by,
        )
