"""The stack that is applied first is planned once, unless anything has come between the check and its apply."""

import pytest

from bot.core.deploy.first_apply import FRESH_SECONDS
from bot.core.plans.engine import Purpose
from tests.memory.engine import MemoryEngine
from tests.memory.world import platform_of
from tests.offered import offering, queue

KEYS = {"database": True, "release": ["migrate"]}


@pytest.fixture
def merge(story, turnstile):
    """An approved image bump. Merging it returns its result, and how often the release and the service were planned."""
    story.deployed(image="shop:1", **KEYS)
    number = story.planned("bump", image="shop:2", **KEYS)
    story.reviewer.review(number)
    story.settle()

    def plans():
        return [len(turnstile.runs(stack, "plan")) for stack in (f"{story.app}.release", story.app)]

    def merge(meanwhile=lambda: None):
        before = plans()
        story.author.merge(number)
        meanwhile()
        return story.result(number), [now - then for now, then in zip(plans(), before, strict=True)]

    return merge


def test_the_release_is_planned_once_and_the_service_again_after_it_has_run(story, aws, merge):
    result, plans = merge()
    assert ("· Deployed" in result, plans) == (True, [1, 2])
    assert [container["image"] for container in aws.released(story.app)] == ["shop:1", "shop:2"]


def test_an_unapproved_change_in_a_later_stack_keeps_the_first_from_being_applied(story, aws, merge):
    aws.by_hand(story.app, "aws_ecs_service", health_check_grace_period_seconds=10)
    applies = len(aws.memory.applies)
    result, _ = merge()
    assert "Deploy held" in result
    assert len(aws.memory.applies) == applies


def test_a_plan_that_has_waited_long_for_the_others_is_made_again(story, turnstile, merge):
    def hold_the_check():
        with turnstile.closed(f"{story.app}.db", "plan") as wait_until_held:
            wait_until_held()
            story.wait(FRESH_SECONDS + 1)

    result, plans = merge(hold_the_check)
    assert ("· Deployed" in result, plans) == (True, [2, 2])


def test_an_operators_module_never_runs_with_the_apply_role_on_inputs_that_nobody_approved(own_story, monkeypatch):
    def orders(**inputs):
        return {"resources": {"orders": {"type": "queue", **inputs}}}

    story = own_story(offering(platform_of({"dev": {}}), queue=queue()))
    story.deployed(**orders(days=4))
    number = story.approved("longer", **orders(days=5))
    purposes, workspace = set(), MemoryEngine.workspace

    def noting(engine, stack, purpose, *rest):
        purposes.add(purpose)
        return workspace(engine, stack, purpose, *rest)

    monkeypatch.setattr(MemoryEngine, "workspace", noting)
    story.author.merge(number)
    story.author.push("main", story.file(**orders(days=5, fifo=True)))
    assert "Deploy held" in story.result(number)
    assert purposes == {Purpose.PREVIEW}
