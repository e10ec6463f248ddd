"""GitHub asks Runway to slow down. Things come later, and nothing fails."""

import pytest

from bot.adapters.github.connection import Throttled
from tests.memory.world import platform_of

THROTTLED = Throttled("GitHub answered 422: was submitted too quickly", 60)


@pytest.mark.parametrize("call", ["reviews", "keep_comment", "finish_check"])
def test_a_throttled_review_stays_pending_and_ends_after_one_plan(story, turnstile, call):
    story.fail(f"github.{call}", error=THROTTLED, times=3)
    number = story.author.propose("add", story.file())
    story.wait(100)
    assert [run["conclusion"] for run in story.repo.check_runs] in ([], [None])
    story.author.wait_for_check(number, "action_required")
    assert {run["conclusion"] for run in story.repo.check_runs} == {"action_required"}
    assert len(turnstile.runs(story.app, "plan")) == 1


def test_a_throttled_start_of_the_check_neither_fails_it_nor_costs_the_plan(story, turnstile):
    story.fail("github.start_check", error=THROTTLED)
    story.author.propose("add", story.file())
    story.wait(100)
    assert [run["conclusion"] for run in story.repo.check_runs] == ["action_required"]
    assert len(turnstile.runs(story.app, "plan")) == 1


def test_a_check_does_not_stay_green_while_its_comment_is_throttled(story):
    number = story.approved("add")
    story.fail("github.keep_comment", error=THROTTLED)
    story.reviewer.review(number, "REQUEST_CHANGES")
    story.wait(10)
    assert story.author.check(number)["conclusion"] == "action_required"


def test_a_reply_and_a_result_outlast_more_throttles_than_a_job_has_attempts(story):
    number = story.approved("add")
    story.fail("github.keep_comment", error=THROTTLED)
    story.author.merge(number)
    story.author.say(number, "/runway help")
    story.wait(3 * 3600)
    story.github.faults.clear()
    story.wait(70)
    comments = story.author.bot_comments(number)
    assert [sum(phrase in body for body in comments) for phrase in ("· Deployed", "/runway rollback")] == [1, 1]


def test_a_rollback_does_not_wait_for_its_acknowledgement(own_story):
    story = own_story(platform_of({"dev": {"on_call": ["second"], "approvals": 1}}))
    story.deployed("v1", image="nginx:1")
    number = story.deployed("v2", image="nginx:2")
    story.fail("github.keep_comment", "github.react", error=THROTTLED)
    story.second.say(number, f"/runway rollback {story.app} dev")
    story.wait(50)
    assert story.aws.service(story.app)["container"]["image"] == "nginx:1"


def test_a_declined_command_is_not_judged_again_when_its_reply_was_throttled(story):
    number = story.planned("add")
    story.fail("github.keep_comment", error=THROTTLED, times=2)
    story.outsider.say(number, "/runway approve")
    story.wait(10)
    story.repo.writers.add("outsider")
    story.wait(200)
    assert story.settled_check(number) == "action_required"
    assert "write access" in story.last_reply(number)
