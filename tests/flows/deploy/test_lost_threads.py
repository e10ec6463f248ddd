"""The issue or pull request on which Runway reports is deleted, transferred or locked."""

import pytest

from bot.sandbox.github.model import Pull

SWEEP = 300


@pytest.fixture
def story(own_story):
    return own_story(sweep_seconds=SWEEP)


def open_issues(story):
    return [issue for issue in story.repo.shown_issues() if issue.is_open and not isinstance(issue, Pull)]


def comments_tried_in_a_sweep(story):
    calls = []
    story.github.faults.append(calls.append)
    story.wait(SWEEP)
    return sum(call in ("github.comments", "github.keep_comment") for call in calls)


@pytest.mark.parametrize("fate", ["deleted", "transferred"])
def test_a_hold_whose_issue_has_gone_gets_another_and_is_released_there(story, aws, fate):
    story.author.push("main", story.file())
    first = story.bot_issue()
    if fate == "deleted":
        first.is_deleted = True
    else:
        first.transferred_to = story.github.hub.create_repo("acme/other", set()), 1
    story.wait(2 * SWEEP)
    (second,) = open_issues(story)
    assert "is held" in story.result(second.number)
    story.reviewer.say(second.number, "/runway apply")
    assert "· Deployed" in story.result(second.number)
    assert aws.service(story.app)
    assert (open_issues(story), comments_tried_in_a_sweep(story)) == ([], 0)


def test_a_success_whose_issue_was_deleted_is_not_reported_for_ever(story, turnstile):
    story.author.push("main", story.file())
    issue = story.bot_issue()
    with turnstile.closed(story.app, "apply") as wait_until_held:
        story.reviewer.say(issue.number, "/runway apply")
        wait_until_held()
        issue.is_deleted = True
    story.settle()
    assert (open_issues(story), comments_tried_in_a_sweep(story)) == ([], 0)


def test_a_failure_whose_pull_request_is_hidden_gets_an_issue(story, aws):
    aws.simulate("rollouts", f"dev/{story.app}", "FAILED")
    number = story.approved("add")
    story.author.merge(number)
    story.settle()
    story.repo.issues[number].is_deleted = True
    story.wait(2 * SWEEP)
    (issue,) = open_issues(story)
    assert "a pull request that GitHub no longer shows" in issue.body
    assert "failed" in story.result(issue.number)


def test_a_hold_is_shown_on_its_commit_while_issues_are_turned_off(story):
    commit = story.author.push("main", story.file())
    issue = story.bot_issue()
    story.repo.has_issues = False
    story.wait(3 * SWEEP)
    assert [(run["head_sha"], run["conclusion"]) for run in story.repo.check_runs] == [(commit, "failure")]
    story.repo.has_issues = True
    story.reviewer.say(issue.number, "/runway apply")
    assert "· Deployed" in story.result(issue.number)


def test_a_failure_on_a_locked_thread_fails_its_commit_and_is_posted_once_it_is_unlocked(story, aws):
    aws.simulate("rollouts", f"dev/{story.app}", "FAILED")
    number = story.approved("add")
    story.repo.pull(number).is_locked = True
    commit = story.author.merge(number)
    story.wait(2 * SWEEP)
    (run,) = story.repo.latest_checks(commit).values()
    assert run["conclusion"] == "failure"
    assert "Unlock the conversation" in run["output"]["summary"]
    story.repo.pull(number).is_locked = False
    story.wait(SWEEP)
    assert "failed" in story.result(number)


def test_a_success_on_a_locked_thread_is_not_reported_for_ever(story):
    number = story.approved("add")
    story.repo.pull(number).is_locked = True
    story.author.merge(number)
    assert [status["state"] for status in story.deployments()] == ["success"]
    assert comments_tried_in_a_sweep(story) == 0


def test_drift_whose_issue_was_deleted_gets_another_before_the_next_check(own_story):
    story = own_story(sweep_seconds=SWEEP, drift_seconds=3000)
    story.deployed()
    story.aws.set_retention(story.app, 1)
    story.wait(3500)
    story.bot_issue().is_deleted = True
    story.wait(2 * SWEEP)
    (issue,) = open_issues(story)
    story.reviewer.say(issue.number, "/runway apply")
    story.settle()
    assert story.aws.retention(story.app) == 30
