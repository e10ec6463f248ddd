"""A branch that is put back at its last deployed commit is not thereby what runs."""

import pytest

from tests.memory.world import platform_of


@pytest.fixture
def story(own_story):
    return own_story(platform_of({"dev": {"on_call": ["reviewer"], "approvals": 1}}))


def image(story):
    return story.aws.service(story.app)["container"]["image"]


def rolled_back_and_rewound(story):
    """Returns the commit that was rolled back."""
    story.deployed("good", image="shop:1")
    good = story.repo.branches["main"]
    number = story.deployed("bad", image="shop:2")
    bad = story.repo.branches["main"]
    story.reviewer.say(number, f"/runway rollback {story.app} dev")
    assert "is rolled back to" in story.last_reply(number)
    story.author.push("main", story.file(image="shop:3"))
    story.settle()
    story.second.set_branch("main", good)
    story.author.push("main", story.file(image="shop:4"))
    story.settle()
    return bad


def test_nobody_undoes_a_rollback_alone_by_putting_the_branch_back(story):
    story.admin.set_branch("main", rolled_back_and_rewound(story))
    story.settle()
    issue = story.bot_issue().number
    assert "came by a direct push" in story.result(issue)
    assert "drift" not in story.result(issue).replace(story.app, "")
    for person in (story.admin, story.author, story.second):
        person.say(issue, "/runway apply")
        assert "cannot approve their own change" in story.last_reply(issue)
    assert image(story) == "shop:1"
    story.reviewer.say(issue, story.hold_command(issue))
    assert "· Deployed" in story.result(issue)
    assert image(story) == "shop:2"


def test_whoever_put_the_branch_back_cannot_approve_the_next_pull_request(story):
    story.admin.set_branch("main", rolled_back_and_rewound(story))
    story.settle()
    number = story.planned("count", image="shop:2", count=2)
    story.admin.review(number)
    assert story.settled_check(number) == "action_required"
    story.reviewer.review(number)
    assert story.settled_check(number) == "success"
    story.author.merge(number)
    assert "· Deployed" in story.result(number)


def test_if_github_does_not_say_who_put_the_branch_back_one_more_approval_is_needed(story):
    story.admin.set_branch("main", rolled_back_and_rewound(story))
    story.repo.activity.pop()
    story.wait(200)
    issue = story.bot_issue().number
    story.admin.say(issue, story.hold_command(issue))
    assert "approved by admin; needs 1 more approval" in story.result(issue)
    assert image(story) == "shop:1"


@pytest.mark.parametrize("is_rolled_back", [False, True])
def test_nobody_takes_back_alone_what_a_failed_deploy_has_applied(story, is_rolled_back):
    story.deployed("first", image="shop:1")
    start = story.repo.branches["main"]
    story.aws.simulate("rollouts", f"dev/{story.app}", "FAILED")
    number = story.approved("more", image="shop:2", count=3)
    story.author.merge(number)
    assert "Deploy failed" in story.result(number)
    story.aws.simulate("rollouts", f"dev/{story.app}", "COMPLETED")
    if is_rolled_back:
        story.reviewer.say(number, f"/runway rollback {story.app} dev")
        assert "is rolled back to" in story.last_reply(number)

    story.admin.set_branch("main", start)
    story.settle()
    thread = story.bot_issue().number if is_rolled_back else number
    assert "Deploy held" in story.result(thread)
    story.admin.say(thread, "/runway apply")
    assert "cannot approve their own change" in story.last_reply(thread)
    story.wait(1)
    story.second.say(thread, story.hold_command(thread))
    assert "· Deployed" in story.result(thread)


def test_a_round_trip_bars_nobody_once_the_app_has_been_deployed(story):
    story.deployed("first", image="shop:1")
    start = story.repo.branches["main"]
    story.reviewer.push("main", story.file(image="oops:1"))
    story.settle()
    story.reviewer.set_branch("main", start)
    story.settle()
    story.deployed("next", image="shop:2")
    assert image(story) == "shop:2"


def test_nobody_undoes_a_rollback_alone_by_deleting_the_branch_and_creating_it_again(story):
    bad = rolled_back_and_rewound(story)
    story.admin.set_branch("main", None)
    story.settle()
    story.admin.set_branch("main", bad)
    issue = story.bot_issue().number
    assert "Deploy held" in story.result(issue)
    for person in (story.admin, story.author, story.second):
        person.say(issue, "/runway apply")
        assert "cannot approve their own change" in story.last_reply(issue)
    story.reviewer.say(issue, story.hold_command(issue))
    assert "· Deployed" in story.result(issue)
    assert image(story) == "shop:2"


def test_a_rewind_that_shows_late_is_waited_for_though_the_commit_was_waited_for_before(story):
    story.deployed("first", image="shop:1")
    story.github.hub.lags.draw = lambda what: 60 if what == "activity" else 0
    story.author.push("main", story.file(image="shop:2"))
    back = story.repo.branches["main"]
    story.wait(200)
    story.author.push("main", story.file(image="shop:3"))
    story.wait(200)
    story.admin.set_branch("main", back)
    issue = story.bot_issue().number
    story.wait(30)
    assert "who pushed" not in story.result(issue)
    story.wait(200)
    story.admin.say(issue, story.hold_command(issue))
    assert "cannot approve their own change" in story.last_reply(issue)
