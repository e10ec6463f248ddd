"""The steps that stories share, whether they run on real Terraform or in memory."""

import re

from bot.sandbox.github.hooks import Delivery
from bot.sandbox.github.model import Pull
from bot.sandbox.people import Team
from tests.support import app_yaml


class Steps(Team):
    """A repository with one app."""

    def __init__(self, github, bot, folder, app):
        self.bot, self.app = bot, app
        super().__init__(github, folder, f"acme/{app}")

    def file(self, **keys):
        return {"runway.yaml": app_yaml(self.app, **keys)}

    def writer(self, login):
        self.repo.writers.add(login)
        return self.person(login)

    def answer(self, person, number, text):
        """The reply to a command, for when the bot will not be idle."""
        return person.wait_for_comment(number, f"runway:reply comment:{person.say(number, text)} ")

    def planned(self, branch, **keys):
        number = self.author.propose(branch, self.file(**keys))
        assert self.settled_check(number) == "action_required", self.plan_comment(number)
        return number

    def approved(self, branch, **keys):
        number = self.planned(branch, **keys)
        self.reviewer.review(number)
        assert self.settled_check(number) == "success"
        return number

    def deployed(self, branch="first", **keys):
        number = self.approved(branch, **keys)
        self.author.merge(number)
        assert "· Deployed" in self.result(number)
        return number

    def land(self, branch, files, *, destroy=False, base="main"):
        """Proposes, approves and merges. Returns the number."""
        number = self.author.propose(branch, files, base)
        assert self.settled_check(number) == "action_required", self.plan_comment(number)
        self.reviewer.say(number, "/runway approve --destroy" if destroy else "/runway approve")
        assert self.settled_check(number) == "success"
        self.author.merge(number)
        return number

    def enqueue(self, number):
        """Joins the merge queue. Returns the group's commit."""
        return self.author.call("POST", f"/pulls/{number}/_enqueue")["sha"]

    def sweep(self):
        """What the periodic sweep does for the branch."""
        self.deliver_anew([it for it in self.deliveries("push") if it.payload["ref"] == "refs/heads/main"][-1])
        self.settle()

    def plan_comment(self, number):
        return self._comment(number, "<!-- runway:plan -->")

    def cost(self, number, env="dev"):
        return self.cost_in(self.plan_comment(number), env)

    def cost_in(self, comment, env="dev"):
        """The last cell of the app's row."""
        (row,) = [line for line in comment.splitlines() if line.startswith(f"| {self.app} | {env} |")]
        return row.split("|")[-2].strip()

    def result(self, number):
        return self._comment(number, "<!-- runway:deploy -->")

    def last_reply(self, number):
        self.settle()
        return self.author.bot_comments(number)[-1]

    def settled_check(self, number):
        self.settle()
        return self.author.check(number)["conclusion"]

    def hold_command(self, number):
        return re.search(r"`(/runway apply \w+[^`]*)`", self.result(number))[1]

    def bot_issue(self):
        self.settle()
        (issue,) = [issue for issue in self.repo.issues.values() if not isinstance(issue, Pull)]
        return issue

    def deliver_anew(self, delivery):
        self.github.hub.hooks.send(Delivery(delivery.event, delivery.payload))

    def deliveries(self, event):
        ours = [d for d in self.github.hub.hooks.log if d.payload["repository"]["id"] == self.repo.id]
        return [delivery for delivery in ours if delivery.event == event]

    def deployments(self, env="dev"):
        """The newest status of each GitHub Deployment, oldest first."""
        self.settle()
        found = self.reviewer.call("GET", f"/deployments?environment={self.app} ({env})")
        return [self.reviewer.call("GET", f"/deployments/{it['id']}/statuses")[0] for it in reversed(found)]

    def settle(self):
        """Waits until the bot has done all that it is going to do, so that a test can say what did not happen."""
        raise NotImplementedError

    def _comment(self, number, marker):
        self.settle()
        (body,) = [body for body in self.author.bot_comments(number) if body.startswith(marker)]
        return body
