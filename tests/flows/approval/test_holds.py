"""What reaches the branch without an approval is held."""

import re

from bot.adapters.github.connection import Refused


def test_a_plan_that_changed_after_approval_is_held_and_applies_nothing(story, aws, turnstile):
    story.deployed()
    number = story.approved("image", image="nginx:2")
    aws.set_retention(story.app, 365)
    story.author.merge(number)
    held = story.result(number)
    assert "Deploy held" in held
    assert "retention_in_days = 365 -> 30" in held
    assert "nginx:2" not in held
    assert aws.service(story.app)["container"]["image"] == "ghcr.io/acme/shop:1"

    story.author.say(number, "/runway apply")
    assert "cannot approve their own change" in story.last_reply(number)
    story.outsider.say(number, "/runway apply")
    assert "needs write access" in story.last_reply(number)
    assert len(turnstile.runs(story.app, "apply")) == 1
    story.reviewer.say(number, "/runway apply")
    assert "· Deployed" in story.result(number)
    assert aws.service(story.app)["container"]["image"] == "nginx:2"


def test_a_merge_that_bypassed_the_check_is_held(story, aws):
    number = story.approved("add")
    story.author.push("add", story.file(image="evil:1"))
    story.settle()
    story.repo.required_checks.clear()
    story.author.merge(number)
    assert re.search(r'(?s)Deploy held.*"evil:1"', story.result(number))
    assert aws.service(story.app) is None


def test_a_direct_push_is_held_on_an_issue_and_a_newer_one_supersedes_it(story, aws):
    story.author.push("main", story.file(image="nginx:1", environments={"free": {}}))
    issue = story.bot_issue()
    assert "@author" in issue.body
    stale = story.hold_command(issue.number)
    story.author.push("main", story.file(image="nginx:2", environments={"free": {}}))
    story.settle()
    story.reviewer.say(issue.number, stale)
    assert "is not current" in story.last_reply(issue.number)
    story.reviewer.say(issue.number, "/runway apply")
    assert "changed in the last minute" in story.last_reply(issue.number)
    story.author.say(issue.number, story.hold_command(issue.number))
    assert "cannot approve their own change" in story.last_reply(issue.number)
    assert aws.service(story.app, "free") is None

    story.reviewer.say(issue.number, story.hold_command(issue.number))
    assert not story.bot_issue().is_open
    assert aws.service(story.app, "free")["container"]["image"] == "nginx:2"


def test_a_rewound_branch_cannot_spend_an_old_approval_again(story, aws):
    story.deployed(image="nginx:1")
    old = story.repo.branches["main"]
    story.deployed("second", image="nginx:2")
    story.author.set_branch("main", old)
    assert '"nginx:2" -> "nginx:1"' in story.result(story.bot_issue().number)
    assert "@author" in story.bot_issue().body
    assert aws.service(story.app)["container"]["image"] == "nginx:2"


def test_a_hold_whose_issue_someone_closed_does_not_hide_the_next_one(story):
    story.author.push("main", story.file(image="nginx:1"))
    first = story.bot_issue()
    story.reviewer.call("PATCH", f"/issues/{first.number}", state="closed")
    story.author.push("main", story.file(image="nginx:2"))
    story.settle()
    (second,) = [issue for issue in story.repo.issues.values() if issue.is_open]
    assert second is not first
    assert "nginx:2" in story.result(second.number)


def test_with_issues_turned_off_a_hold_fails_a_check_on_the_commit(story):
    story.fail("github.open_issue", error=Refused("GitHub answered 410: Disabled", 410))
    commit = story.author.push("main", story.file())
    story.settle()
    story.deliver_anew(story.deliveries("push")[-1])
    story.settle()
    (run,) = story.repo.check_runs
    assert (run["head_sha"], run["conclusion"]) == (commit, "failure")
    assert "Turn on the repository's issues" in run["output"]["summary"]


def test_drift_in_a_later_stack_holds_the_earlier_ones_too(story, aws):
    story.deployed()
    number = story.approved("database", database=True)
    aws.set_retention(story.app, 365)
    story.author.merge(number)
    assert "is held and nothing was applied" in story.result(number)
    assert aws.database(story.app) is None


def test_a_destroy_that_was_taken_back_does_not_cover_a_later_direct_push(story, aws):
    story.deployed(database=True)
    aws.simulate("rollouts", f"dev/{story.app}", "FAILED")
    assert "Deploy failed" in story.result(story.land("drop", story.file(), destroy=True))
    number = story.land("restore", story.file(database=True))
    assert "Deploy failed" in story.result(number)
    aws.simulate("rollouts", f"dev/{story.app}", "COMPLETED")
    story.author.push("main", story.file())
    assert "Deploy held" in story.result(number)
    assert aws.database(story.app)
