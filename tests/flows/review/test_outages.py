"""GitHub fails during a review, and the check still ends."""

import pytest

from bot.adapters.git.faults import fault_of
from bot.adapters.git.mirror import FetchFailed
from bot.adapters.github.connection import Refused, Unavailable
from tests.memory.hub import LONGEST_COMMENT


def test_an_error_after_the_check_has_started_still_finishes_it_and_a_rerun_recovers(story):
    story.fail("github.reviews", error=TypeError("an answer of a shape that nobody expected"))
    number = story.author.propose("unlucky", story.file())
    assert story.settled_check(number) == "failure"
    assert story.author.check(number)["output"]["title"] == "Internal error"
    story.github.faults.clear()
    story.reviewer.call("POST", f"/check-runs/{story.author.check(number)['id']}/rerequest")
    assert story.settled_check(number) == "action_required"


def test_a_plan_that_cannot_be_posted_fails_the_check_and_cannot_be_approved(story):
    story.github.hub.longest_comment = 1000
    number = story.author.propose("unseen", story.file())
    assert story.settled_check(number) == "failure"
    assert "could not be posted" in story.plan_comment(number)
    story.reviewer.review(number)
    story.settle()
    story.github.hub.longest_comment = LONGEST_COMMENT
    story.reviewer.review(number, "COMMENT")
    assert story.settled_check(number) == "action_required"


def test_an_outage_while_posting_is_retried_without_planning_again(story, turnstile):
    story.fail("github.keep_comment", error=Unavailable("GitHub answered 502"), times=2)
    number = story.author.propose("patient", story.file())
    assert story.settled_check(number) == "action_required"
    assert "9 to create" in story.plan_comment(number)
    assert len(turnstile.runs(story.app, "plan")) == 1


def test_a_check_that_cannot_be_started_costs_no_plan_and_still_ends(story, turnstile):
    story.fail("github.start_check", error=Unavailable("GitHub answered 502"))
    number = story.author.propose("unannounced", story.file())
    assert story.settled_check(number) == "action_required"
    assert len(turnstile.runs(story.app, "plan")) == 1


def test_a_green_check_does_not_stay_during_a_plan_whose_check_could_not_be_started(story, turnstile):
    number = story.approved("back")
    once_green = story.author.check(number)["head_sha"]
    story.author.push("back", story.file(port=81))
    assert story.settled_check(number) == "action_required"
    story.reviewer.review(number, "REQUEST_CHANGES")
    story.settle()
    story.fail("github.start_check", error=Unavailable("GitHub answered 502"))
    with turnstile.closed(story.app, "plan") as wait_until_held:
        story.author.set_branch("back", once_green)
        wait_until_held()
        assert story.author.check(number)["conclusion"] == "failure"
    assert story.settled_check(number) == "action_required"


def test_a_check_left_open_on_an_old_commit_is_ended_by_the_sweep(story, turnstile):
    with turnstile.closed(story.app, "plan") as wait_until_held:
        number = story.author.propose("add", story.file())
        wait_until_held()
        (old,) = story.repo.check_runs
        story.fail("github.finish_check", error=Refused("GitHub answered 422: No", 422), times=1)
        story.author.push("add", story.file(port=81))
    story.author.wait_for_check(number, "action_required")
    assert story.wait_for("the old run to end", lambda: old["conclusion"]) == "cancelled"


@pytest.mark.parametrize(
    ("stderr", "title"),
    [
        ("fatal: write error: No space left on device\nfatal: index-pack failed", "Runway's disk is full"),
        ("error: unable to create temporary file: Disk quota exceeded", "Runway's disk is full"),
        ("fatal: sha1 file 'objects/pack/tmp_pack_a' write error. Out of diskspace", "Runway's disk is full"),
        ("remote: fatal: No space left on device\nfatal: early EOF", "The repository could not be fetched"),
        ("fatal: unable to access 'https://github.test/a.git/': Could not resolve host", "GitHub could not be reached"),
    ],
)
def test_a_failed_fetch_names_its_cause_and_is_tried_again(story, stderr, title):
    story.fail("git.fetch", error=FetchFailed(stderr, fault_of(stderr)))
    number = story.author.propose("unfetched", story.file())
    story.wait(10)
    assert story.author.check(number)["output"]["title"] == title
    story.github.faults.clear()
    assert story.settled_check(number) == "action_required"
