"""A command that Runway reads late covers only what its author saw, and nothing urgent is done on an old word."""

from contextlib import contextmanager
from dataclasses import replace

import pytest

from bot.adapters.github.connection import Unavailable
from bot.flows.jobs import CommandJob
from bot.web.events import job_for
from tests.memory.world import platform_of

TOO_LATE = "read this command late, so it did not carry it out"


@pytest.fixture
def story(own_story):
    return own_story(platform_of({"dev": {"on_call": ["admin"], "approvals": 1}}))


@contextmanager
def outage(story, seconds=301):
    """No webhook arrives. A sweep comes first, and then the commands, as `MissedCommands` queues them."""
    story.settle()
    hooks = story.github.hub.hooks
    known = len(hooks.log)
    hooks.muted.add(story.repo.id)
    yield
    missed = [(job_for(it.event, it.payload), it.guid) for it in hooks.log[known:]]
    hooks.muted.clear()
    story.wait(seconds)
    for job, guid in missed:
        if isinstance(job, CommandJob):
            story.bot.queues.submit(replace(job, was_missed=True), guid)
    story.settle()


def approve(story, number, how):
    if how == "comment":
        story.reviewer.say(number, "/runway approve")
    else:
        story.reviewer.call("POST", f"/check-runs/{story.author.check(number)['id']}/_click")


@pytest.mark.parametrize("how", ["comment", "click"])
@pytest.mark.parametrize(("is_pushed_to", "expected"), [(False, "success"), (True, "action_required")])
def test_a_missed_approval_counts_for_the_plan_that_was_on_show(story, how, is_pushed_to, expected):
    number = story.planned("add")
    with outage(story, seconds=7200):
        approve(story, number, how)
        if is_pushed_to:
            story.author.push("add", story.file(image="other:1"))
    assert story.settled_check(number) == expected


def test_an_approval_given_before_any_plan_was_posted_approves_nothing(story):
    with outage(story):
        number = story.author.propose("add", story.file())
        story.reviewer.say(number, "/runway approve")
    assert story.settled_check(number) == "action_required"
    assert story.last_reply(number)


def test_a_missed_approval_does_not_outlive_a_dismissal(story):
    number = story.planned("add")
    review = story.reviewer.review(number)
    with outage(story):
        story.reviewer.say(number, "/runway approve")
        story.admin.call("PUT", f"/pulls/{number}/reviews/{review}/dismissals", message="No.")
    assert story.settled_check(number) == "action_required"
    assert "was dismissed" in story.last_reply(number)


def test_a_missed_plan_does_not_run_a_forks_later_commit(story, turnstile):
    story.outsider.fork()
    with outage(story):
        number = story.outsider.propose("add", story.file())
        story.reviewer.say(number, "/runway plan")
        story.outsider.push("add", story.file(image="unseen:1"))
    assert not turnstile.runs(story.app, "plan")
    assert "The fork may have pushed since" in story.last_reply(number)
    story.reviewer.say(number, "/runway plan")
    story.settle()
    assert "unseen:1" in story.plan_comment(number)


@pytest.mark.parametrize(("seconds", "is_deployed"), [(301, True), (3700, False)])
def test_a_missed_apply_releases_a_hold_within_the_hour(story, aws, seconds, is_deployed):
    story.author.push("main", story.file())
    issue = story.bot_issue().number
    with outage(story, seconds):
        story.reviewer.say(issue, "/runway apply")
    assert bool(aws.service(story.app)) == is_deployed
    assert is_deployed or TOO_LATE in story.last_reply(issue)


def test_a_missed_apply_does_not_release_a_later_hold(story, aws):
    story.author.push("main", story.file())
    issue = story.bot_issue().number
    with outage(story):
        story.reviewer.say(issue, "/runway apply")
        story.author.push("main", story.file(image="unseen:1"))
    assert aws.service(story.app) is None
    assert story.last_reply(issue)


@pytest.mark.parametrize("command", ["rollback {} dev", "restart {} dev", "unlock some-id", "apply --now"])
def test_a_missed_command_that_would_act_at_once_is_only_answered(story, aws, command):
    story.deployed("v1", image="nginx:1")
    number = story.deployed("v2", image="nginx:2")
    with outage(story, seconds=5):
        before = aws.service(story.app)
        story.admin.say(number, f"/runway {command.format(story.app)}")
    assert TOO_LATE in story.last_reply(number)
    assert aws.service(story.app) == before


def test_a_rollback_that_waited_out_an_outage_of_github_is_only_answered(story, aws, app):
    story.deployed("v1", image="nginx:1")
    number = story.deployed("v2", image="nginx:2")
    story.fail("github.permission", "git.fetch", error=Unavailable("GitHub is away"))
    story.admin.say(number, f"/runway rollback {app} dev")
    story.wait(700)
    story.github.faults.clear()
    assert TOO_LATE in story.last_reply(number)
    assert aws.service(app)["container"]["image"] == "nginx:2"


def test_a_rollback_that_was_carried_out_keeps_its_reply_when_it_is_read_again(story, app):
    story.deployed("v1", image="nginx:1")
    number = story.deployed("v2", image="nginx:2")
    story.admin.say(number, f"/runway rollback {app} dev")
    asked = story.deliveries("issue_comment")[-1]
    story.wait(700)
    story.deliver_anew(asked)
    assert "is rolled back to `nginx:1`" in story.last_reply(number)
