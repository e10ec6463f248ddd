"""The single things that a person can do. Each is done on GitHub, written in the ledger and told in the history."""

import itertools
import re

from bot.core.errors import RunwayError
from bot.sandbox.github import queue
from bot.sandbox.github.bare import GitError
from bot.sandbox.github.model import ApiError
from tests.simulation.oracle import settings
from tests.simulation.oracle.ledger import Approval, Pull, Rollback, Word


class Acts:
    def __init__(self, world, team, ledger):
        self._world, self._team, self._ledger, self._repo = world, team, ledger, team.repo
        self._people, self._branches, self._values = {}, itertools.count(1), itertools.count(1)

    def person(self, login):
        if login not in self._people:
            self._people[login] = self._team.person(login)
        return self._people[login]

    def new_value(self):
        return f"v{next(self._values)}x"

    def propose(self, author, edits, *, pusher=None, asker=None, from_fork=False):
        """`edits` has new values by app and key. `asker` has set a coding agent to work."""
        person, branch = self.person(pusher or author), f"change-{next(self._branches)}"
        if from_fork:
            person.fork()
        tip = self._repo.branches["main"]
        head = person.push(branch, self._files(tip, edits), tip)
        number = len(self._repo.issues) + 1
        pull = self._ledger.pulls[number] = Pull({author, asker} - {None}, from_fork, [head])
        for app in edits:
            pull.pushers[app].add(person.login)
        self.person(author).open(branch)
        if asker:
            self._repo.pull(number).agent_requesters.append(asker)
        origin = f", pushed by {pusher}" if pusher else f", as {asker} asked" if asker else ""
        self._tell(author, f"opens #{number}{' from a fork' if from_fork else ''} at {head[:7]}{origin}: {edits}")
        return number

    def push(self, login, number, edits, *, start=None):
        """With `start`, by force. Without edits, only the README changes."""
        pull = self._repo.pull(number)
        parent = start or pull.head
        head = self._ledger.objects.edit(parent, self._files(parent, edits))
        self._ledger.pulls[number].heads.append(head)
        for app in edits if start is None else ():
            if self._ledger.settings_at(parent, app) != self._ledger.settings_at(head, app):
                self._ledger.pulls[number].pushers[app].add(login)
        self._tell(login, f"{'force-pushes' if start else 'pushes'} {head[:7]} to #{number}: {edits or 'a README'}")
        self.person(login).set_branch(pull.branch, head)

    def update_branch(self, login, number):
        try:
            head = self.person(login).update_branch(number)
        except GitError:
            return
        self._ledger.pulls[number].heads.append(head)
        self._tell(login, f"merges main into #{number}: {head[:7]}")

    def push_to_main(self, login, edits):
        commit = self.person(login).push("main", self._files(self._repo.branches["main"], edits))
        self._tell(login, f"pushes {commit[:7]} to main: {edits}")

    def rewind_main(self, login, commit):
        self._tell(login, f"rewinds main to {commit[:7]}")
        self.person(login).set_branch("main", commit)

    def forget_last_push(self):
        self._repo.activity.remove(next(it for it in self._repo.activity[::-1] if it["ref"] == "refs/heads/main"))
        self._ledger.left_unlisted.append(self._ledger.now())
        self._world.note("GitHub's activity list leaves that push out")

    def review(self, login, number):
        if login != self._repo.pull(number).author:
            self._approved(login, number, "review", review_id=self.person(login).review(number))
            self._tell(login, f"approves #{number} by review")

    def click(self, login, number):
        run = self._repo.latest_checks(self._repo.pull(number).head).get("runway/plan")
        if run and run["actions"] and login in self._repo.writers:
            plan_id = run["actions"][0]["identifier"].partition(":")[0]
            self._approved(login, number, "click", plan_id=plan_id)
            self.person(login).call("POST", f"/check-runs/{run['id']}/_click")
            self._tell(login, f"clicks Approve for {plan_id} on #{number}")

    def request_changes(self, login, number):
        if login == self._repo.pull(number).author:
            return
        self.person(login).review(number, "REQUEST_CHANGES")
        self._tell(login, f"requests changes on #{number}")
        for approval in self._ledger.approvals:
            approval.is_withdrawn |= (approval.login, approval.thread) == (login, number)
        if login in self._repo.writers:
            self._ledger.pulls[number].objectors.add(login)
            self._ledger.pulls[number].was_disputed = True

    def dismiss(self, login, number, review):
        self.person(login).call("PUT", f"/pulls/{number}/reviews/{review.id}/dismissals", message="No.")
        self._tell(login, f"dismisses {review.author}'s review of #{number}")
        for approval in self._ledger.approvals:
            approval.is_withdrawn |= approval.review_id == review.id
        if review is [it for it in self._repo.pull(number).reviews if it.author == review.author][-1]:
            self._ledger.pulls[number].objectors.discard(review.author)
        self._ledger.pulls[number].was_disputed = True

    def say(self, login, number, command):
        _, verb, *words = command.split()
        if verb in ("approve", "apply"):
            plan_id = next((word for word in words if re.fullmatch(r"[0-9a-f]{8}", word)), None)
            self._approved(login, number, verb, plan_id=plan_id, destroy="--destroy" in words)
        elif verb == "plan" and login in self._repo.writers and number in self._ledger.pulls:
            self._ledger.permit(number)
        elif verb == "preview" and not words and login in self._repo.writers:
            self._ledger.pulls[number].previewed = len(self._ledger.pulls[number].heads)
        self._tell(login, f"comments on #{number}: {command}")
        comment = self.person(login).say(number, command)
        self._ledger.words.append(Word(self._ledger.now(), login, number, comment, command))
        return comment

    def roll_back(self, login, number, unit):
        comment = self.say(login, number, f"/runway rollback {unit.app} {unit.env}")
        tip = self._ledger.changes[-1].index
        self._ledger.rollbacks.append(Rollback(self._ledger.now(), unit, login, number, comment, tip))

    def rerun(self, login, number):
        if run := self._repo.latest_checks(self._repo.pull(number).head).get("runway/plan"):
            self.person(login).call("POST", f"/check-runs/{run['id']}/rerequest")
            self._tell(login, f"runs the check of #{number} again")

    def merge(self, login, number, method):
        """GitHub refuses on a conflict, and for anyone but an admin unless the check is green."""
        check = self._repo.check_state("main", self._repo.pull(number).head)
        try:
            commit = self.person(login).merge(number, method)
        except RunwayError:
            return False
        self._tell(login, f"merges #{number} ({method}, check: {check}) as {commit[:7]}")
        return True

    def enqueue(self, login, number):
        try:
            commit = queue.enqueue(self._team.github.hub, self._repo, self._repo.pull(number))
        except (ApiError, GitError):
            return
        self._tell(login, f"adds #{number} to the merge queue as {commit[:7]}")

    def close(self, login, number):
        self.person(login).call("PATCH", f"/pulls/{number}", state="closed")
        self._tell(login, f"closes #{number}")

    def _approved(self, login, number, how, **facts):
        approval = Approval(login, self._ledger.now(), number, how, **facts)
        if number in self._ledger.pulls and self._repo.pull(number).is_open:
            approval.was_awaited = self._repo.check_state("main", self._repo.pull(number).head) == "action_required"
            if how != "apply":
                self._ledger.pulls[number].objectors.discard(login)
        self._ledger.approvals.append(approval)

    def _files(self, commit, edits):
        files = {
            settings.path_of(app): settings.write(
                app, self._ledger.needed, self._ledger.settings_at(commit, app) | edit
            )
            for app, edit in edits.items()
        }
        return files or {f"notes/{len(self._ledger.objects.commits)}.md": "A note.\n"}

    def _tell(self, login, what):
        self._world.note(f"{login} {what}")
