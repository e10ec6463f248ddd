"""What people did, and what was on show when they did it."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from tests.simulation.oracle import settings

BOT = "runway[bot]"
PLAN, RESULT = "<!-- runway:plan -->", "<!-- runway:deploy -->"
_READING_SECONDS = 60
"""Someone who approves may have read the comment this long ago."""


class Unit(NamedTuple):
    app: str
    env: str


@dataclass(frozen=True)
class Change:
    """One move of the main branch: a merge, or a direct push."""

    index: int
    at: float
    commit: str
    before: str | None
    pull: int | None
    pusher: str | None


@dataclass(frozen=True)
class Shown:
    """One version of a comment of Runway's."""

    at: float
    text: str

    @property
    def plan_id(self):
        return next(iter(re.findall(r"plan id `(\w+)`", self.text)), None)

    @property
    def head(self):
        """The start of the commit that was planned."""
        return next(iter(re.findall(r"<sub>(\w{7}) merged onto", self.text)), None)

    @property
    def results(self):
        """For each unit, the start of a commit and what became of it."""
        rows = re.findall(r"^\| (\w+) \| (\w+) \| ([0-9a-f]{7}) \| (.*) \|$", self.text, re.MULTILINE)
        return {Unit(app, env): (commit, result) for app, env, commit, result in rows}


@dataclass
class Approval:
    login: str
    at: float
    thread: int
    how: str
    """One of review, click, approve and apply."""
    plan_id: str | None = None
    destroy: bool = False
    review_id: int | None = None
    is_withdrawn: bool = False
    was_awaited: bool = False
    """Whether the check of the pull request's head was asking for an approval."""


@dataclass
class Pull:
    people: set[str]
    """Its author, and whoever asked a coding agent for it."""
    is_fork: bool = False
    heads: list[str] = field(default_factory=list)
    pushers: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """By the app that their push changed."""
    objectors: set[str] = field(default_factory=set)
    was_disputed: bool = False
    """Whether anyone ever requested changes or had a review dismissed."""
    permitted: dict[str, float] = field(default_factory=dict)
    """When someone with write access first asked for a plan of each head."""
    on_show: dict[str, float] = field(default_factory=dict)
    """The same for the commit that Runway's comment named then. Just after a push, that is not yet the head."""
    previewed: int = 0
    """How many heads it had when someone with write access last asked for a preview."""
    was_green: bool = False
    """At its merge."""


@dataclass(frozen=True)
class Rollback:
    at: float
    unit: Unit
    login: str
    thread: int
    comment: int
    tip: int
    """The index of the newest change by then."""


@dataclass(frozen=True)
class Word:
    """A command."""

    at: float
    login: str
    thread: int
    comment: int
    text: str


class Ledger:
    def __init__(self, repo, now, apps, approvals_needed, on_call):
        """`approvals_needed` is by environment, in the order in which they deploy."""
        self.repo, self.objects, self.now = repo, repo.bare.objects, now
        self.needed, self.on_call = approvals_needed, on_call
        self.units = [Unit(app, env) for app in apps for env in approvals_needed]
        self.changes = [Change(0, now(), repo.branches["main"], None, None, None)]
        self.pulls, self.approvals, self.rollbacks = {}, [], []
        self.words = []
        self.windows = {}
        """By environment, the start and the end of each freeze in platform.yaml."""
        self.shown = defaultdict(list)
        """By thread and marker, oldest first."""
        self.causes = defaultdict(set)
        """For all that has really gone wrong with each unit, a phrase by which a true report of it is known."""
        self.torn = set()
        """The units whose worker died in an apply, so that AWS may have what the state does not."""
        self.left_unlisted = []
        """When the activity list left out a push, for good."""
        self.left_the_queue = {}
        """When each merge group did, by its commit."""

    def watch(self, delivery):
        """Told of each event as it happens on GitHub, whether or not its webhook arrives."""
        payload = delivery.payload
        if delivery.event == "push" and payload["ref"] == "refs/heads/main":
            self._record_move(payload["before"], payload["after"], payload["sender"]["login"])
        elif delivery.event == "push" and payload["deleted"] and "/gh-readonly-queue/" in payload["ref"]:
            self.left_the_queue[payload["before"]] = self.now()
        elif delivery.event == "issue_comment" and payload["sender"]["login"] == BOT:
            text = payload["comment"]["body"]
            self.shown[payload["issue"]["number"], text.partition("\n")[0]].append(Shown(self.now(), text))

    def permit(self, number):
        pull = self.pulls[number]
        pull.permitted.setdefault(self.repo.pull(number).head, self.now())
        if (shown := self.latest(number, PLAN)) and shown.head:
            pull.on_show.setdefault(shown.head, self.now())

    def settings_at(self, commit, app):
        return settings.read(self.objects.read(commit, settings.path_of(app)))

    def edit_of(self, change, app):
        return settings.differences(self.settings_at(change.before, app), self.settings_at(change.commit, app))

    def hands_in(self, change, app):
        if change.pull is None:
            return {change.pusher}
        return self.pulls[change.pull].people | self.pulls[change.pull].pushers[app]

    def merge_of(self, number):
        return next((change for change in self.changes if change.pull == number), None)

    def changes_at(self, commit):
        """`commit` may be only its start. A rewound branch is at one commit more than once."""
        return [change for change in self.changes if change.commit.startswith(commit)]

    def latest(self, thread, marker):
        return next(reversed(self.shown.get((thread, marker), ())), None)

    def words_of_those_on_call(self, start):
        return [word for word in self.words if word.login in self.on_call and word.text.startswith(start)]

    def reply_to(self, word, phrase):
        """Its first version with that phrase."""
        versions = self.shown.get((word.thread, f"<!-- runway:reply comment:{word.comment} -->"), ())
        return next((it for it in versions if phrase in it.text), None)

    def seen_by(self, approval, marker):
        """GitHub's times are whole seconds, so Runway cannot tell what came first within one."""
        versions = [it for it in self.shown.get((approval.thread, marker), ()) if int(it.at) <= approval.at]
        recent = [it for it in versions if it.at > approval.at - _READING_SECONDS]
        on_show = versions[-len(recent) - 1 :]
        return [it for it in on_show if approval.plan_id is None or approval.plan_id in it.text]

    def delivered(self, unit):
        """The index of the change that GitHub last showed as deployed. Approvals up to there are used up."""
        index = 0
        for deployment in self.repo.deployments:
            is_live = any(it["description"] in ("Live", "Removed") for it in deployment["statuses"])
            if is_live and deployment["environment"] == f"{unit.app} ({unit.env})":
                index = next((it.index for it in self.changes_at(deployment["sha"]) if it.index >= index), index)
        return index

    def _record_move(self, before, after, sender):
        merged = {it.merge_commit: it for it in self.repo.pulls if it.merge_commit and not self.merge_of(it.number)}
        landed = [merged[commit] for commit in reversed(self.objects.between(before, after)) if commit in merged]
        for pull in landed:
            self.pulls[pull.number].was_green = self.repo.check_state("main", pull.head) == "success"
            self._add_change(pull.merge_commit, pull.number, None)
        if not landed:
            self._add_change(after, None, sender)

    def _add_change(self, commit, pull, pusher):
        self.changes.append(Change(len(self.changes), self.now(), commit, self.changes[-1].commit, pull, pusher))
