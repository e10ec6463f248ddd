"""A command without a plan id does not count for what was posted while it was typed, or later in its own second."""

import re
from contextlib import contextmanager

import pytest

from bot.adapters.github.connection import Refused, Throttled, Unavailable
from bot.adapters.store import tables
from bot.adapters.store.proposals import Proposals
from tests.flows.operate.test_drift import check_drift
from tests.memory.github import MemoryGitHub
from tests.memory.world import platform_of

LATE_OR_AGAIN = pytest.mark.parametrize("is_late", [True, False], ids=["late", "again"])


@pytest.fixture
def story(own_story):
    return own_story(platform_of({"dev": {"approvals": 1}}))


@contextmanager
def within_a_second(story):
    timeline = story.world.timeline
    story.wait(90 - timeline.now() % 1)
    second = int(timeline.now())
    yield
    assert int(timeline.now()) == second, "the story took more than its second"


@contextmanager
def overtaken(story, number, text, is_late):
    """The block runs after the comment, in its second. Then the command's job runs, for the first time or again."""
    hooks = story.github.hub.hooks
    with within_a_second(story):
        if is_late:
            hooks.muted.add(story.repo.id)
        story.reviewer.say(number, text)
        command = story.deliveries("issue_comment")[-1]
        hooks.muted.clear()
        story.settle()
        yield
        story.settle()
    story.wait(5)
    story.deliver_anew(command)
    story.settle()


def failed_deploy(story):
    story.deployed(image="shop:1")
    story.aws.simulate("rollouts", f"dev/{story.app}", "FAILED")
    number = story.land("broken", story.file(image="shop:2"))
    assert "Deploy failed" in story.result(number)
    story.aws.simulate("rollouts", f"dev/{story.app}", "COMPLETED")
    return number


def obey_the_reply(story, number):
    story.reviewer.say(number, re.search(r"`(/runway \w+ \w{8})`", story.last_reply(number))[1])


@LATE_OR_AGAIN
@pytest.mark.parametrize(
    "shown",
    [{"databse": True}, {"image": "shop:2"}, {"image": "tool:1", "expose": "internal"}],
    ids=["an error", "another change", "more changes"],
)
def test_an_approval_does_not_count_for_a_plan_that_took_anothers_place_in_its_second(story, shown, is_late):
    story.deployed()
    number = story.author.propose("edit", story.file(**shown))
    with overtaken(story, number, "/runway approve", is_late):
        story.author.push("edit", story.file(image="tool:1"))
    assert story.settled_check(number) == "action_required"
    obey_the_reply(story, number)
    assert story.settled_check(number) == "success"


def test_an_approval_counts_if_the_same_plan_is_posted_again_in_its_second(story):
    number = story.planned("add")
    with overtaken(story, number, "/runway approve", is_late=True):
        story.author.push("add", {"README.md": "A shop."})
    assert story.settled_check(number) == "success"


def test_an_approval_that_follows_a_mended_plan_in_its_second_counts(story):
    number = story.author.propose("add", story.file(databse=True))
    assert story.settled_check(number) == "failure"
    with within_a_second(story):
        story.author.push("add", story.file())
        story.settle()
        story.reviewer.say(number, "/runway approve")
    assert story.settled_check(number) == "success"


@pytest.mark.parametrize(("is_listed", "result"), [(True, "· Deployed"), (False, "Deploy held")])
def test_a_command_that_follows_a_hold_in_its_second_counts_if_github_has_shown_the_order(story, is_listed, result):
    def refuse(step):
        if step == "github.newest_comment_id" and not is_listed:
            raise Unavailable("GitHub answered 502")

    story.world.timeline.faults.append(refuse)
    number = story.planned("add")
    with within_a_second(story):
        story.admin.merge(number)
        assert "Deploy held" in story.result(number)
        story.reviewer.say(number, "/runway apply")
    assert result in story.result(number)


def test_a_command_that_follows_a_new_comment_in_its_second_counts_with_no_list(story, monkeypatch):
    calls = []
    monkeypatch.setattr(MemoryGitHub, "newest_comment_id", lambda *_: calls.append("github.newest_comment_id"))
    story.deployed()
    story.aws.set_retention(story.app, 1)
    with within_a_second(story):
        check_drift(story)
        story.reviewer.say(story.bot_issue().number, "/runway apply")
    story.settle()
    assert story.aws.retention(story.app) != 1
    assert "github.newest_comment_id" not in calls


@LATE_OR_AGAIN
def test_a_command_does_not_release_a_first_hold_posted_later_in_its_second(story, is_late):
    number = story.planned("add")
    with overtaken(story, number, "/runway apply", is_late):
        story.admin.merge(number)
    assert "Deploy held" in story.result(number)
    story.reviewer.say(number, story.hold_command(number))
    assert "· Deployed" in story.result(number)


def test_a_late_retry_does_not_release_a_hold_posted_in_its_second(story):
    number = failed_deploy(story)
    with overtaken(story, number, "/runway apply", is_late=True):
        story.author.push("main", story.file(image="evil:1"))
    assert "Deploy held" in story.result(number)
    obey_the_reply(story, number)
    assert "· Deployed" in story.result(number)


def test_a_retry_that_runs_again_does_not_release_the_hold_that_it_led_to(story):
    number = failed_deploy(story)
    story.aws.set_retention(story.app, 365)
    with overtaken(story, number, "/runway apply", is_late=False):
        assert "Deploy held" in story.result(number)
    assert "Deploy held" in story.result(number)
    assert story.aws.retention(story.app) == 365


def test_an_approval_typed_while_a_part_of_the_edit_is_taken_back_does_not_count_for_the_rest(story):
    story.deployed()
    number = story.planned("tool", image="tool:1", expose="internal")
    story.wait(90)
    story.author.push("tool", story.file(image="tool:1"))
    story.wait(3)
    story.reviewer.say(number, "/runway approve")
    assert story.settled_check(number) == "action_required"
    obey_the_reply(story, number)
    assert story.settled_check(number) == "success"


@pytest.mark.parametrize(("seconds", "result"), [(3, "Deploy held"), (61, "· Deployed")])
def test_a_retry_typed_while_a_hold_takes_the_failures_place_does_not_release_it(story, seconds, result):
    number = failed_deploy(story)
    story.author.push("main", story.file(image="evil:1"))
    story.wait(seconds)
    story.reviewer.say(number, "/runway apply")
    assert result in story.result(number)


@pytest.fixture
def behind(story, monkeypatch):
    """A pull request that still shows an older hold, since its edits are throttled until the patch is undone."""
    story.deployed(image="shop:1")
    for version in (2, 3):
        story.admin.merge(number := story.planned(f"v{version}", image=f"shop:{version}"))
    story.wait(90)
    keep_comment = MemoryGitHub.keep_comment

    def throttled(github, thread, marker, body, known_id):
        if thread == number and "Deploy held" in body:
            raise Throttled("GitHub answered 429", 30)
        return keep_comment(github, thread, marker, body, known_id)

    monkeypatch.setattr(MemoryGitHub, "keep_comment", throttled)
    story.author.push("main", story.file(image="evil:1"))
    story.wait(100)
    assert "evil" not in "".join(story.author.bot_comments(number))
    return number


def test_a_command_does_not_release_a_hold_that_only_another_thread_shows(story, behind, monkeypatch):
    story.reviewer.say(behind, "/runway apply")
    story.wait(5)
    monkeypatch.undo()
    story.wait(400)
    assert "does not show the newest plan yet" in story.last_reply(behind)
    assert all(words in story.result(behind) for words in ("Deploy held", "evil:1"))
    story.reviewer.say(behind, "/runway apply")
    assert "· Deployed" in story.result(behind)


def test_a_holds_minute_runs_from_when_the_commands_own_thread_shows_it(story, behind, monkeypatch):
    monkeypatch.undo()
    story.author.wait_for_comment(behind, "evil:1")
    story.wait(3)
    story.reviewer.say(behind, "/runway apply")
    assert "Deploy held" in story.result(behind)
    obey_the_reply(story, behind)
    assert "· Deployed" in story.result(behind)


def test_a_command_does_not_repair_a_drift_that_its_issue_could_not_show(story, monkeypatch):
    def refuse(*_):
        raise Refused("GitHub answered 403", 403)

    story.deployed()
    story.aws.set_retention(story.app, 1)
    check_drift(story)
    issue = story.bot_issue().number
    story.aws.by_hand(story.app, "aws_ecs_service")
    monkeypatch.setattr(MemoryGitHub, "keep_comment", refuse)
    check_drift(story)
    monkeypatch.undo()
    story.wait(90)
    assert "does not show the newest plan yet" in story.answer(story.reviewer, issue, "/runway apply")
    assert not story.aws.service(story.app)
    story.wait(90)
    story.reviewer.say(issue, "/runway apply")
    story.settle()
    assert story.aws.service(story.app)


def test_a_hold_can_be_released_if_its_report_stopped_while_it_was_being_recorded(story, monkeypatch):
    def fail_once(*_):
        monkeypatch.undo()
        raise Unavailable("GitHub answered 502")

    number = story.planned("add")
    monkeypatch.setattr(Proposals, "mark_posted", fail_once)
    story.admin.merge(number)
    story.wait(400)
    story.reviewer.say(number, "/runway apply")
    assert "· Deployed" in story.result(number)


def test_a_hold_from_an_earlier_release_takes_bare_commands_as_it_did(own_story):
    story = own_story(platform_of({"dev": {"approvals": 2}}))
    for version in (1, 2):
        story.admin.merge(number := story.planned(f"v{version}", image=f"shop:{version}"))
    story.wait(90)
    with story.bot.workers[0].services.database.begin() as connection:
        assert connection.execute(tables.showings.delete()).rowcount
    for person in (story.reviewer, story.second):
        person.say(number, "/runway apply")
        story.wait(5)
    assert "· Deployed" in story.result(number)
