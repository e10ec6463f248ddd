"""What must not grow with a backlog or a fleet, and what must still be found. `make bench` has the full sizes."""

import re
from dataclasses import replace

import pytest

from bot.adapters.github.connection import Unavailable
from bot.adapters.store.proposals import Proposals
from bot.core.deploy.backlog import last_stop
from bot.core.deploy.operations import Deploy, Status
from bot.core.errors import RunwayError
from bot.core.spec.catalog import AppEnv
from bot.flows import unchanged
from tests.growth import Backlog, github_calls, plans_after_a_merge, platform_for
from tests.memory.story import Story
from tests.memory.world import platform_of

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("obstacle", "headline"),
    [
        ("a lock", "Deploy blocked"),
        ("a freeze", "Deploy waiting"),
        ("a promotion", "Ready to promote"),
    ],
)
def test_each_further_merge_behind_an_obstacle_costs_the_same_calls(own_story, obstacle, headline):
    backlog = Backlog(own_story(platform_for(obstacle), sweep_seconds=9999), obstacle)
    costs = [len(backlog.merge()) for _ in range(7)]
    assert costs[-1] == costs[-2] <= 2 * costs[0]
    results = [backlog.result(number) for number in backlog.numbers]
    assert all(f"· {headline}" in result for result in results)
    in_brief = [f"#{backlog.numbers[0]} and the newest merge say why" in result for result in results]
    assert in_brief == [False, True, True, True, False, False, False]
    if obstacle == "a lock":
        backlog.unlock()
    elif obstacle == "a freeze":
        backlog.story.person("pat").say(backlog.first, "/runway unfreeze dev")
    else:
        backlog.story.wait(61)
        command = re.search(r"`(/runway apply \w+)`", backlog.result(backlog.numbers[0]))[1]
        backlog.story.second.say(backlog.numbers[1], command)
    assert all("· Deployed" in backlog.story.result(number) for number in backlog.numbers)


@pytest.mark.parametrize("obstacle", ["a lock", "a freeze"])
def test_a_dismissal_in_the_backlog_counts_at_once_though_its_webhook_is_lost(own_story, obstacle):
    story = own_story(platform_for(obstacle), sweep_seconds=9999)
    backlog = Backlog(story, obstacle)
    for author in (story.author, story.second, story.author):
        backlog.merge(author)
    dismissed, number = backlog.numbers[1], backlog.propose()
    story.github.hub.hooks.muted.add(story.repo.id)
    story.admin.call(
        "PUT", f"/pulls/{dismissed}/reviews/{story.repo.pull(dismissed).reviews[0].id}/dismissals", message="no"
    )
    story.github.hub.hooks.muted.clear()

    with github_calls(story) as calls:
        story.second.review(number)
        story.wait(3)
    assert "github.reviews_of" in calls
    assert story.author.check(number)["conclusion"] == "action_required"  # their own merge is now unapproved

    backlog.unlock()
    story.person("pat").say(backlog.first, "/runway unfreeze dev")
    assert "· Deploy held" in story.result(dismissed)
    assert "V1" not in story.aws.service(story.app)["variables"]


@pytest.mark.parametrize("outcome", ["held", "failed"])
def test_a_bare_apply_does_nothing_where_only_the_outcome_is_shown(own_story, outcome):
    def refuse(_stack, command):
        if command == "apply":
            raise RunwayError("AccessDenied")

    story, numbers = own_story(sweep_seconds=9999), []
    story.world.aws.before_run = refuse
    for count in range(1, 6):
        propose = story.planned if outcome == "held" else story.approved
        numbers.append(number := propose(f"change-{count}", count=count))
        story.admin.merge(number)
        story.settle()
    story.world.aws.before_run = lambda _stack, _command: None
    story.wait(61)
    assert f"{outcome.capitalize()}. #{numbers[0]} and the newest" in story.result(numbers[1])

    assert f"Read all of it on #{numbers[0]} or #{numbers[-1]}" in story.answer(
        story.second, numbers[1], "/runway apply"
    )
    assert f"· Deploy {outcome}" in story.result(numbers[0])
    story.second.say(numbers[0], "/runway apply")
    assert all("· Deployed" in story.result(number) for number in numbers)


def test_a_deploy_that_has_ended_does_not_stand_in_for_the_one_that_runs():
    running = Deploy(1, AppEnv("shop", "dev"), "commit", "digest", pulls=(1, 2, 3, 4, 5))
    failed = replace(running, status=Status.FAILED)
    assert last_stop(2, [running, failed]) == failed
    assert last_stop(2, [running, replace(running, status=Status.SUCCEEDED), failed]) is None
    assert last_stop(2, [running, replace(failed, set_aside_by="pat")]) is None


def test_a_merge_plans_each_open_pull_request_once(story):
    numbers, plans, _ = plans_after_a_merge(story, 2)
    assert plans == 2
    assert not any("Not from this pull request" in story.plan_comment(number) for number in numbers)


def test_a_deploy_that_applies_nothing_has_them_planned_at_its_end(story):
    story.deployed(port=80, cpu=256, memory=1024)
    number, since = story.planned("open", port=81, cpu=256, memory=1024), story.world.timeline.now()
    story.author.push("main", story.file(port=80, cpu=512, memory=1024))
    assert "Not from this pull request" in story.plan_comment(number)
    assert story.world.timeline.now() - since < 10


def test_planning_one_environment_meanwhile_leaves_no_other_on_the_old_base(own_story):
    story = own_story(platform_of({"dev": {}, "prod": {}}))
    keys = {"port": 80, "cpu": 256, "memory": 1024, "environments": {"dev": {}, "prod": {}}}
    story.deployed(**keys)
    number = story.planned("open", **keys | {"port": 81})
    places = story.bot.workers[0].sizes
    places["deploys"] = 0
    story.author.push("main", story.file(**keys | {"cpu": 512}))
    story.wait(2)
    story.author.say(number, f"/runway plan {story.app} dev")
    story.wait(5)
    places["deploys"] = 2
    story.bot.sweep()
    story.settle()
    plans = Proposals(story.bot.database, story.repo.id).latest(number).plans
    assert ["512" in repr(plan.changes) for plan in plans] == [True, True]


class TestAnIdleSweep:
    @pytest.fixture
    def story(self, own_story, monkeypatch):
        """Two repositories. The first has a pull request that was approved long ago."""
        monkeypatch.setattr(unchanged, "FEWEST_REPOSITORIES", 2)
        story = own_story(platform_of({"dev": {"approvers": ["acme/ops"]}}))
        story.github.hub.teams["acme/ops"] = {"reviewer"}
        story.neighbour, story.number = Story(story.world, "neighbour"), story.approved("first")
        story.wait(1000)
        story.github.hub.hooks.muted |= {story.repo.id, story.neighbour.repo.id}
        return story

    def swept(self, story):
        with github_calls(story) as calls:
            story.bot.sweep()
            story.settle()
        return calls

    def test_asks_nothing_of_each_repository_and_still_finds_a_lost_pull_request_or_push(self, story):
        assert self.swept(story) == []
        opened = story.neighbour.author.propose("new", story.neighbour.file())
        assert self.swept(story).count("github.open_pulls") == 1
        assert story.neighbour.settled_check(opened) == "action_required"
        story.author.push("first", story.file(port=81))
        self.swept(story)
        assert story.settled_check(story.number) == "action_required"

    @pytest.mark.parametrize("loss", ["dismissed", "objected to", "no longer a writer", "left the team"])
    def test_finds_an_approval_that_has_gone_though_the_pull_requests_time_is_the_same(self, story, loss):
        pull = story.repo.pull(story.number)
        updated_at = pull.updated_at
        if loss == "dismissed":
            story.admin.call("PUT", f"/pulls/{pull.number}/reviews/{pull.reviews[0].id}/dismissals", message="no")
        elif loss == "objected to":
            story.second.review(pull.number, "REQUEST_CHANGES")
        else:
            (story.repo.writers if loss == "no longer a writer" else story.github.hub.teams["acme/ops"]).remove(
                "reviewer"
            )
        pull.updated_at = updated_at
        self.swept(story)
        assert story.settled_check(pull.number) != "success"

    def test_finds_that_chained_pull_requests_have_become_a_stack(self, story):
        upper = story.author.propose("upper", story.file(port=81), base="first")
        story.wait(1000)
        assert story.settled_check(upper) == "success"  # it lands on no deploy branch
        times = [(pull, pull.updated_at) for pull in story.repo.pulls]
        story.author.call("POST", "/stacks", pull_requests=[story.number, upper])
        for pull, updated_at in times:
            pull.updated_at = updated_at
        self.swept(story)
        assert story.settled_check(upper) == "action_required"

    def test_is_in_full_when_the_query_fails(self, story, monkeypatch):
        def fail(_text):
            raise Unavailable("GitHub answered 502")

        monkeypatch.setattr(story.bot.workers[0].services.app, "query", fail)
        assert self.swept(story).count("github.open_pulls") == 2
