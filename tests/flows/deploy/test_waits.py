"""An environment that comes after another says why it waits, and how the wait ends."""

import pytest

from bot.adapters.store.audit import Audit
from bot.core.spec.catalog import AppEnv
from tests.memory.world import platform_of

BOTH = {"dev": {}, "prod": {}}


def platform(**prod):
    return platform_of({"dev": {"on_call": ["sam"]}, "prod": {"after": "dev", "on_call": ["pat"], **prod}})


@pytest.fixture
def story(own_story):
    return own_story(platform())


def image(story, env="prod"):
    return story.aws.service(story.app, env)["container"]["image"]


def said(story, login, number, text):
    """Those on call have no write access."""
    story.person(login).say(number, text)
    story.settle()
    return next(it for it in reversed(story.author.bot_comments(number)) if "runway:reply" in it)


def break_dev(story):
    story.deployed(image="shop:1", environments=BOTH)
    story.aws.simulate("rollouts", f"dev/{story.app}", "FAILED")
    return story.land("bad", story.file(image="shop:2", environments=BOTH))


def hotfix(story):
    return story.file(image="shop:2", environments={"dev": {}, "prod": {"image": "hotfix:1"}})


def test_a_hotfix_behind_a_broken_environment_is_warned_told_why_and_let_through_by_whoever_is_on_call(story):
    broken = break_dev(story)
    number = story.land("hotfix", hotfix(story))
    cause = f"`dev`, which failed its last deploy (#{broken})"
    assert f"will wait for {cause}" in story.plan_comment(number)
    assert f"waits for {cause}" in story.result(number)
    assert "(`pat`) can comment `/runway apply --now`" in story.result(number)

    assert "--now" in said(story, "reviewer", number, "/runway apply")
    for login in ("reviewer", "sam"):
        assert "Only those on call for `prod`" in said(story, login, number, "/runway apply --now")
    assert image(story) == "shop:1"

    assert "no longer waits for `dev`" in said(story, "pat", number, "/runway apply --now")
    assert "· Deployed" in story.result(number)
    assert "on the word of `pat`" in story.result(number)
    assert image(story) == "hotfix:1"
    (entry,) = [it for it in Audit(story.bot.database).entries() if it["event"] == "wait skipped"]
    assert (entry["by"], entry["env"], entry["after"]) == ("pat", "prod", "dev")
    assert "nothing to skip" in said(story, "pat", number, "/runway apply --now")

    later = story.land("later", story.file(image="shop:3", environments=BOTH))
    assert "Waiting for dev" in story.result(later)


def test_skipping_the_wait_approves_nothing(story):
    break_dev(story)
    story.author.push("main", hotfix(story))
    story.settle()
    number = max(story.repo.issues)
    said(story, "pat", number, "/runway apply --now")
    assert "Held" in story.result(number)
    assert image(story) == "shop:1"

    story.reviewer.say(number, "/runway apply")
    story.settle()
    assert image(story) == "hotfix:1"


def test_a_push_that_waits_in_vain_gets_an_issue(story):
    story.deployed(image="shop:1", environments=BOTH)
    story.author.push("main", story.file(image="shop:2", environments=BOTH))
    story.settle()
    (issue,) = [it for it in story.repo.issues.values() if "(prod)" in it.title]
    assert "which has a deploy that is held for approval" in story.result(issue.number)


def test_an_open_pull_request_is_warned_for_as_long_as_the_earlier_environment_is_broken(own_story):
    story = own_story(platform(branch="release", on_call=[]))
    story.deployed(image="shop:1", environments=BOTH)
    number = story.author.propose("promote", story.file(image="shop:1", environments=BOTH), release_branch(story))
    assert "will wait" not in story.plan_comment(number)

    story.aws.simulate("rollouts", f"dev/{story.app}", "FAILED")
    broken = story.land("bad", story.file(image="shop:2", environments=BOTH))
    assert "Nobody can skip the wait" in story.plan_comment(number)
    assert "--now" not in story.plan_comment(number)

    story.aws.simulate("rollouts", f"dev/{story.app}", "COMPLETED")
    story.author.say(broken, "/runway apply")
    assert "will wait" not in story.plan_comment(number)


def release_branch(story):
    story.author.push("release", {"runway.yaml": None, "RELEASE": "1"})
    return "release"


def test_a_change_to_both_environments_gets_no_warning(story):
    break_dev(story)
    assert "will wait" not in story.plan_comment(story.planned("fix", image="shop:3", environments=BOTH))


def test_what_was_rolled_back_is_not_promoted_from_another_branch(own_story):
    story = own_story(platform(branch="release"))
    story.deployed("first", image="shop:1", environments=BOTH)
    bad = story.deployed("bad", image="shop:2", environments=BOTH)
    said(story, "sam", bad, f"/runway rollback {story.app} dev")
    number = story.land("promote", story.file(image="shop:2", environments=BOTH), base=release_branch(story))
    assert "will wait for `dev`, which was rolled back" in story.plan_comment(number)
    assert "waits for `dev`, which was rolled back" in story.result(number)
    assert story.aws.service(story.app, "prod") is None


def test_what_was_rolled_back_does_not_go_on_along_a_shared_branch_until_it_is_fixed(story):
    story.deployed(image="shop:1", environments=BOTH)
    store = story.world.aws.targets.of(AppEnv(story.app, "prod")).store
    lock = store.take_lock(f"apps/prod/{story.app}/terraform.tfstate", "someone")
    number = story.land("bad", story.file(image="shop:2", environments=BOTH))
    story.author.wait_for_comment(number, "Deploy blocked")
    story.person("sam").say(number, f"/runway rollback {story.app} dev")
    story.author.wait_for_comment(number, "is rolled back to")
    store.held.pop(lock.key, None)
    assert "waits for `dev`, which was rolled back" in story.result(number)
    assert image(story) == "shop:1"

    story.deployed("fix", image="shop:3", environments=BOTH)
    assert image(story) == "shop:3"


def test_an_image_that_was_rolled_back_is_not_promoted_by_an_override_but_another_is(story):
    def images(dev, prod):
        return story.file(environments={"dev": {"image": dev}, "prod": {"image": prod}})

    story.land("first", images("shop:1", "shop:1"))
    story.settle()
    bad = story.land("bad", images("shop:2", "shop:1"))
    story.settle()
    said(story, "sam", bad, f"/runway rollback {story.app} dev")
    number = story.land("promote", images("shop:2", "shop:2"))
    assert "will wait for `dev`, which was rolled back" in story.plan_comment(number)
    assert "Waiting for dev" in story.result(number)
    assert "· Deployed" in story.result(story.land("hotfix", images("shop:2", "hotfix:1")))
