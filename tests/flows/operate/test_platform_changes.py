"""platform.yaml changes under deployed apps and open pull requests."""

from dataclasses import replace

import pytest

from bot.adapters.store.threads import Threads
from bot.jobs.chores import warn_of_orphans
from tests.memory.world import platform_of

BEFORE = {"dev": {}, "other": {"branch": "other"}}
THEIRS = {"repositories": ["globex/*"]}
WITHOUT_DEV = {
    "renamed": ({"development": {}}, 'no longer has the environment "dev"'),
    "removed": ({"other": {"branch": "other"}}, 'no longer has the environment "dev"'),
    "closed": (BEFORE | {"dev": THEIRS}, 'no longer opens "dev" to acme/'),
    "closed to the whole repository": ({"dev": THEIRS}, 'no longer opens "dev" to acme/'),
}
NOT_FROM_MAIN = WITHOUT_DEV | {"moved": ({"dev": {"branch": "next"}}, 'now deploys "dev" from the branch "next"')}


@pytest.fixture
def story(own_story):
    return own_story(platform_of(BEFORE))


def restart(story, environments, **how):
    worker = story.world.restart(platform_of(environments), **how)
    story.settle()
    return worker


def warnings_at_start(story, environments, **how):
    worker = restart(story, environments, **how)
    story.world.history.clear()
    warn_of_orphans(worker.services)
    return story.world.history


@pytest.mark.parametrize("change", WITHOUT_DEV)
def test_an_open_pull_request_is_told_that_its_environment_is_gone(story, change):
    story.deployed()
    number = story.approved("bump", image="nginx:2")
    restart(story, WITHOUT_DEV[change][0])
    story.second.review(number)
    assert story.settled_check(number) == "failure"
    assert any(words in story.plan_comment(number) for words in ("unknown environment", "may not deploy"))
    assert story.world.crashes == []

    restart(story, BEFORE)
    assert story.settled_check(number) == "success"


def test_a_plan_of_an_earlier_release_is_made_again_only_if_its_environment_is_gone(story, turnstile):
    number = story.approved("first")
    threads, plans = Threads(story.bot.database, story.repo.id), turnstile.runs(story.app, "plan")
    for environments, conclusion in ((BEFORE, "success"), ({"development": {}}, "failure")):
        threads.save(replace(threads.get(number), platform=None))
        restart(story, environments)
        assert story.settled_check(number) == conclusion
    assert turnstile.runs(story.app, "plan") == plans
    assert "unknown environment" in story.plan_comment(number)


def test_any_changed_key_has_a_pull_request_planned_again_and_only_once(story, turnstile):
    number = story.approved("first")
    story.wait(900)
    plans = len(turnstile.runs(story.app, "plan"))
    changed = platform_of(BEFORE, target={"base_domain": "elsewhere.example.test"})
    for _ in range(2):
        story.world.restart(changed)
        story.wait(900)
    assert len(turnstile.runs(story.app, "plan")) == plans + 1
    assert "elsewhere.example.test" in story.plan_comment(number)
    assert story.settled_check(number) == "action_required"


def test_a_pull_request_to_the_branch_that_an_environment_now_follows_needs_approval(story):
    restart(story, {"dev": {"branch": "next"}})
    number = story.author.propose("first", story.file())
    assert story.settled_check(number) == "success"
    story.wait(900)
    restart(story, BEFORE)
    assert story.settled_check(number) == "action_required"


@pytest.mark.parametrize("change", NOT_FROM_MAIN)
@pytest.mark.parametrize("is_judged_first", [True, False])
def test_a_merge_that_deploys_nothing_says_why(story, aws, change, is_judged_first):
    environments, reason = NOT_FROM_MAIN[change]
    number = story.approved("first")
    if is_judged_first:
        restart(story, environments)
    else:
        story.bot.close()
    story.admin.merge(number)
    restart(story, environments)
    story.wait(900)
    (comment,) = [it for it in story.author.bot_comments(number) if "Nothing was deployed to dev" in it]
    assert reason in comment
    assert story.world.aws.applies == []


def test_a_merge_that_was_deployed_before_the_change_is_not_told_otherwise(story):
    number = story.deployed()
    restart(story, {"development": {}})
    story.deliver_anew(story.deliveries("pull_request")[-1])
    story.settle()
    assert not any("Nothing was deployed" in it for it in story.author.bot_comments(number))


@pytest.mark.parametrize("change", WITHOUT_DEV)
@pytest.mark.parametrize("lose_database", [False, True])
def test_an_orphan_is_named_at_the_start_until_it_is_removed_as_advised(story, aws, change, lose_database):
    environments, cause = WITHOUT_DEV[change]
    story.deployed()
    assert warnings_at_start(story, BEFORE) == []
    (warning,) = warnings_at_start(story, environments, lose_database=lose_database)
    assert all(words in warning for words in (f"{story.app} (dev) of acme/{story.app}", cause, "--destroy"))

    restart(story, BEFORE)
    assert "Removed" in story.result(story.land("remove", {"runway.yaml": None}, destroy=True))
    assert aws.service(story.app) is None
    assert warnings_at_start(story, environments) == []


def test_an_orphan_whose_file_has_gone_meanwhile_is_held_once_its_environment_is_back(story, aws):
    story.deployed()
    restart(story, {"development": {}})
    number = story.author.propose("remove", {"runway.yaml": None})
    story.settle()
    story.author.merge(number)
    restart(story, {"development": {}, "dev": {}})
    assert "Deploy held" in story.result(number)
    story.reviewer.say(number, "/runway apply --destroy")
    assert "Removed" in story.result(number)
    assert aws.service(story.app) is None
