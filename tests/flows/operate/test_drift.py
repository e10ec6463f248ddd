"""AWS changes under a deployed app."""

import re

from bot.core.spec.catalog import AppEnv
from bot.jobs.wiring import open_flows
from tests.memory.github import repository_of
from tests.memory.story import Turnstile
from tests.memory.world import platform_of


def check_drift(story):
    """As `runway drift` does. Returns what it found, or why it left the app out."""
    unit = AppEnv(story.app, "dev")
    with open_flows(story.bot.workers[0].services, repository_of(story.github.hub, story.repo)) as flows:
        found = flows.drift.check(flows.drift.deploys.last_success(unit))
        flows.drift.issue.publish(unit)
    return found


def test_the_schedule_checks_once_among_workers_and_closes_what_mended_itself(own_story, app):
    story = own_story(sweep_seconds=3, drift_seconds=6)
    aws, turnstile, now = story.aws, Turnstile(story.world), story.world.timeline.now
    story.bot.start()
    story.deployed()
    started, plans = now(), len(turnstile.runs(app, "plan"))
    aws.set_retention(app, 1)
    issue = story.wait_for("the issue", lambda: story.repo.issues.get(2))
    story.wait_for("its comment", lambda: issue.comments)
    aws.set_retention(app, 30)
    story.wait_for("it to be closed", lambda: not issue.is_open)
    assert len(turnstile.runs(app, "plan")) - plans <= (now() - started) / 6 + 1
    assert (len(story.repo.issues), len(issue.comments), len(turnstile.runs(app, "apply"))) == (2, 1, 1)


def test_a_repair_needs_the_quorum_and_a_deploy_in_progress_is_left_out(own_story, app):
    story = own_story(platform_of({"dev": {"approvals": 2}}))
    aws, turnstile = story.aws, Turnstile(story.world)
    number = story.planned("first")
    for person in (story.reviewer, story.second):
        person.review(number)
    story.settle()
    story.author.merge(number)
    story.settle()
    assert not check_drift(story).plan.changes
    aws.set_retention(app, 1)
    assert check_drift(story).plan.changes
    issue = story.bot_issue()
    story.reviewer.say(issue.number, "/runway apply")
    assert "approved by reviewer; needs 1 more approval" in story.last_reply(issue.number)
    assert aws.retention(app) == 1
    with turnstile.closed(app, "apply") as wait_until_held:
        story.second.say(issue.number, "/runway apply")
        wait_until_held()
        assert check_drift(story) == "a deploy is in progress"
    story.settle()
    assert (aws.retention(app), issue.is_open) == (30, False)


def test_a_drift_check_leaves_a_held_deploy_open_to_approval(story, aws, app):
    story.deployed()
    number = story.approved("next", image="nginx:2")
    aws.set_retention(app, 1)
    story.author.merge(number)
    command = re.search(r"`(/runway apply \w+)", story.result(number))[1]
    assert check_drift(story).plan.changes
    story.reviewer.say(number, command)
    assert "· Deployed" in story.result(number)
    assert not story.bot_issue().is_open
