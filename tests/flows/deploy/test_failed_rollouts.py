"""Rollouts that fail or never end."""

import pytest

from tests.memory.world import platform_of


def test_a_first_rollout_that_failed_is_started_again_by_a_fix_that_makes_no_new_revision(story, aws):
    aws.simulate("rollouts", f"dev/{story.app}", "FAILED")
    number = story.land("first", story.file())
    assert "ECS could not start" in story.result(number)
    aws.simulate("rollouts", f"dev/{story.app}", "COMPLETED")
    assert "· Deployed" in story.result(story.land("mend", story.file(health_check="/ok")))


def test_a_rollout_and_a_build_that_never_end_fail_at_their_deadlines(own_story):
    story = own_story(rollout_timeout=1, build_timeout=1)
    aws = story.aws
    aws.simulate("rollouts", f"dev/{story.app}", "IN_PROGRESS")
    assert "was not live after 1 seconds" in story.result(story.land("first", story.file()))
    aws.simulate("builds", f"dev/{story.app}", "IN_PROGRESS")
    number = story.land("build", story.file(image=None, build=".") | {"Dockerfile": "FROM scratch\n"})
    assert "The build was stopped after 1 seconds" in story.result(number)


@pytest.mark.parametrize(
    ("keys", "changes"),
    [({"image": "shop:1.7.1", "count": 5}, "image 1.6 → 1.7.1, count 1 → 5"), ({"image": "shop:1.6"}, "no change in")],
)
def test_after_a_failed_rollout_both_comments_give_the_changes_since_what_was_live(story, aws, keys, changes):
    first = story.land("first", story.file(image="shop:1.6"))
    story.result(first)
    aws.simulate("rollouts", f"dev/{story.app}", "FAILED")
    failed = story.land("broken", story.file(image="shop:1.7.0", count=5))
    assert "Deploy failed" in story.result(failed)
    live, broken = (story.repo.pull(number).merge_commit[:7] for number in (first, failed))

    aws.simulate("rollouts", f"dev/{story.app}", "COMPLETED")
    mend = story.land("mend", story.file(**keys))
    result, plan = story.result(mend), story.repo.pull(mend).comments[0].body
    assert f"starts from {broken}, which was applied in part" in plan
    assert f"Since the last success, {live}: {changes}" in plan
    assert f"since what was live: {changes}" in result.replace("`", "")
    assert f"In between, {broken} had been applied in part." in result

    later = story.land("later", story.file(image="shop:1.8"))
    assert "in part" not in story.result(later) + story.repo.pull(later).comments[0].body


def test_a_hold_after_a_failed_rollout_gives_the_changes_since_what_was_live(story, aws):
    story.deployed("first", image="shop:1.6")
    aws.simulate("rollouts", f"dev/{story.app}", "FAILED")
    failed = story.land("broken", story.file(image="shop:1.7.0"))
    assert "Deploy failed" in story.result(failed)
    story.author.push("main", story.file(image="shop:1.7.1"))
    story.settle()
    assert "Deploy held" in story.result(failed)
    assert "since what was live: `image 1.6 → 1.7.1`" in story.result(failed)


def take_a_rollback_back(story):
    """The state is left with MODE=old, which does not run."""
    story.deployed("old", image="shop:1", variables={"MODE": "old"})
    number = story.deployed("new", image="shop:1")
    story.aws.simulate("rollouts", f"dev/{story.app}", "FAILED")
    story.admin.say(number, f"/runway rollback {story.app} dev")
    assert "failed" in story.last_reply(number)
    story.aws.simulate("rollouts", f"dev/{story.app}", "COMPLETED")


def test_a_plan_names_the_values_that_the_state_has_from_a_rollback_that_was_taken_back(own_story):
    story = own_story(platform_of({"dev": {"on_call": ["admin"], "approvals": 1}}))
    take_a_rollback_back(story)
    assert "also puts" not in story.plan_comment(story.planned("other", image="shop:2"))
    number = story.deployed("again", image="shop:2", variables={"MODE": "old"})
    assert "Its deploy also puts these live: variables.MODE = old." in story.plan_comment(number)
    assert "also puts" not in story.plan_comment(story.planned("later", image="shop:3", variables={"MODE": "old"}))


def test_a_hold_names_the_values_that_the_state_has_from_a_rollback_that_was_taken_back(own_story):
    story = own_story(platform_of({"dev": {"on_call": ["admin"], "approvals": 1}}))
    take_a_rollback_back(story)
    story.author.push("main", story.file(image="shop:2", variables={"MODE": "old"}))
    story.settle()
    result = story.result(story.bot_issue().number)
    assert "Deploy held" in result
    assert "may not have been running: `variables.MODE = old`." in result


def test_a_plan_names_what_a_failed_deploy_left_in_the_state_and_not_in_the_app(story, aws):
    story.deployed("first", image="shop:1", variables={"GONE": "1"})
    aws.simulate("rollouts", f"dev/{story.app}", "FAILED")
    keys = {"count": 2, "variables": {f"V{number:02}": "on" for number in range(30)}}
    assert "Deploy failed" in story.result(story.land("broken", story.file(image="shop:2", **keys)))
    comment = story.plan_comment(story.planned("mend", image="shop:3", **keys))
    assert "also puts these live: variables.GONE removed, variables.V00 = on, " in comment
    assert "variables.V18 = on and 11 more." in comment


def test_a_value_left_in_the_state_is_hidden_if_it_is_a_password_or_takes_the_place_of_one(story, aws):
    story.deployed("first", image="shop:1", variables={"DB": "postgres://shop:hunter2hunter2@db/shop"})
    aws.simulate("rollouts", f"dev/{story.app}", "FAILED")
    variables = {"API_PASSWORD": "s3cretS3cret99", "DB": "hunter2hunter2"}
    assert "Deploy failed" in story.result(story.land("broken", story.file(image="shop:2", variables=variables)))
    comment = story.plan_comment(story.planned("mend", image="shop:3", variables=variables))
    assert "these live: variables.API_PASSWORD = (sensitive), variables.DB = (sensitive)." in comment
    assert "hunter2" not in comment
