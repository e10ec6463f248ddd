"""The platform team turns ECS Exec on and off under a deployed app."""

from bot.core.spec.catalog import AppEnv
from bot.jobs.wiring import open_flows
from tests.memory.github import repository_of
from tests.memory.world import platform_of


def test_exec_reaches_an_app_as_drift_that_a_person_applies_or_with_its_next_deploy(own_story, app):
    story, unit = own_story(platform_of({"dev": {}})), AppEnv(app, "dev")
    workers, account = {"mail": {"command": ["mail"]}}, story.aws.memory.account_of(unit)

    def with_exec():
        roles = sum(it["name"] == "ecs-exec" for it in account.all("aws_iam_role_policy"))
        return [it["enable_execute_command"] for it in account.all("aws_ecs_service")], roles

    story.deployed(workers=workers)
    worker = story.world.restart(platform_of({"dev": {"exec": True}}))
    story.settle()
    with open_flows(worker.services, repository_of(story.github.hub, story.repo)) as flows:
        flows.drift.check(flows.drift.deploys.last_success(unit))
        flows.drift.issue.publish(unit)
    assert with_exec() == ([False, False], 0)
    story.reviewer.say(story.bot_issue().number, "/runway apply")
    assert not story.bot_issue().is_open
    assert with_exec() == ([True, True], 1)

    story.world.restart(platform_of({"dev": {}}))
    story.deployed("next", image="nginx:2", workers=workers)
    assert with_exec() == ([False, False], 0)
