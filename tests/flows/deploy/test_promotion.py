"""`promote: manual`: a merge reaches dev at once, and prod on its approvers' word."""

import re

import pytest

from bot.adapters.store.deploys import Deploys
from bot.core.deploy.overview import AppState
from bot.core.events import Repository
from bot.core.report import chat
from bot.core.spec.catalog import AppEnv
from tests.memory.story import Turnstile
from tests.memory.world import platform_of

BOTH = {"dev": {}, "prod": {}}
PROD = {"after": "dev", "promote": "manual", "approvers": ["alice", "bob"]}
ONE, TWO, THREE = (f"ghcr.io/acme/shop:{tag}" for tag in "123")


@pytest.fixture
def story(own_story, request):
    story = own_story(platform_of({"dev": {}, "prod": PROD | getattr(request, "param", {})}))
    story.alice, story.bob = story.writer("alice"), story.writer("bob")
    return story


def merge(story, branch, by=None, **keys):
    by = by or story.author
    number = by.propose(branch, story.file(**{"environments": BOTH} | keys))
    if story.settled_check(number) != "success":
        story.reviewer.say(number, "/runway approve --destroy")
    assert story.settled_check(number) == "success", story.plan_comment(number)
    by.merge(number)
    story.settle()
    return number


def promote(story, person, number, flags=""):
    (plan_id,) = re.findall(r"/runway apply (\w{8})", story.result(number))
    person.say(number, f"/runway apply {plan_id} {flags}")
    return story.result(number)


def live(story, **keys):
    promote(story, story.alice, merge(story, "first", **keys))


def image_in(story, env):
    service = story.aws.service(story.app, env)
    return service and service["container"]["image"]


def test_a_merge_reaches_dev_at_once_and_prod_on_an_approvers_word(story):
    number = merge(story, "first")
    assert "promoted after the merge" in story.plan_comment(number)
    result = story.result(number)
    assert "· Ready to promote" in result
    assert "`alice` or `bob` can comment `/runway apply " in result
    assert not re.search("held|nobody approved|without approval|revert|WARNING", result, re.IGNORECASE)
    assert (image_in(story, "dev"), image_in(story, "prod")) == (ONE, None)
    assert story.deployments("prod")[-1]["description"] == "Ready to promote"

    story.reviewer.say(number, "/runway apply")
    assert "alice" in story.last_reply(number)
    story.sweep()
    assert image_in(story, "prod") is None

    story.alice.say(number, "/runway apply")
    assert "· Deployed" in story.result(number)
    assert image_in(story, "prod") == ONE


@pytest.mark.parametrize("story", [{}, {"approvals": 0}], indirect=True)
def test_approving_the_pull_request_promotes_nothing(story):
    number = story.planned("first", environments=BOTH)
    story.alice.review(number)
    assert story.settled_check(number) == "success"
    story.author.merge(number)
    assert "· Ready to promote" in story.result(number)
    assert image_in(story, "prod") is None


def test_a_change_to_prod_alone_merges_unapproved_and_its_author_cannot_promote_it(story):
    live(story)
    number = story.alice.propose("more", story.file(environments={"dev": {}, "prod": {"count": 3}}))
    assert story.settled_check(number) == "success"
    story.alice.merge(number)
    assert "· Ready to promote" in promote(story, story.alice, number)
    assert "had a hand" in story.last_reply(number)
    assert "· Deployed" in promote(story, story.bob, number)
    assert story.aws.service(story.app, "prod")["desiredCount"] == 3


def test_two_approvers_with_a_change_each_promote_together(story):
    live(story)
    first = merge(story, "hers", story.alice, image=TWO)
    second = merge(story, "his", story.bob, image=TWO, count=2)
    assert f"They come from #{first}, #{second}." in story.result(first)
    assert "Not counted: `alice` had a hand" in promote(story, story.alice, second)
    assert image_in(story, "prod") == ONE
    assert "· Deployed" in promote(story, story.bob, second)
    assert "· Deployed" in story.result(first)
    assert image_in(story, "prod") == TWO


def test_a_destroy_takes_the_flag_from_someone_other_than_its_author(story):
    live(story, database=True)
    merge(story, "hers", story.alice)
    number = merge(story, "his", story.bob, count=2)
    promote(story, story.alice, number, "--destroy")
    assert "needs `--destroy`" in promote(story, story.bob, number)
    assert story.aws.database(story.app, "prod")
    assert "· Deployed" in promote(story, story.bob, number, "--destroy")
    assert not story.aws.database(story.app, "prod")


@pytest.mark.parametrize("story", [{"approvals": 2}], indirect=True)
def test_a_later_merge_needs_its_own_promotion(story):
    first = merge(story, "first")
    promote(story, story.alice, first)
    second = merge(story, "second", image=TWO)
    assert "needs 1 more approval" in promote(story, story.bob, second)
    assert image_in(story, "prod") is None
    promote(story, story.alice, second)
    assert image_in(story, "prod") == TWO


def test_a_plan_that_fails_for_prod_still_stops_the_merge(story):
    story.aws.set_secret(story.app, "key", "prod", exists=False)
    number = story.author.propose("first", story.file(environments=BOTH, secrets={"KEY": "key"}))
    assert story.settled_check(number) == "failure"


def test_a_merge_group_does_not_wait_for_the_promotion(story):
    commit = story.enqueue(story.approved("first", environments=BOTH))
    story.settle()
    (check,) = story.author.call("GET", f"/commits/{commit}/check-runs")["check_runs"]
    assert check["conclusion"] == "success"


def test_a_promotion_names_a_direct_push(story):
    live(story)
    story.author.push("main", story.file(environments={"dev": {}, "prod": {"count": 3}}))
    assert "came by a direct push" in story.result(story.bot_issue().number)


def test_nothing_is_offered_for_promotion_while_dev_fails(story):
    live(story)
    story.aws.simulate("rollouts", f"dev/{story.app}", "FAILED")
    number = merge(story, "bad", image=TWO)
    story.alice.say(number, "/runway apply")
    assert "Ready to promote" not in story.result(number)
    assert "It can be promoted once `dev` has deployed." in story.result(number)
    assert image_in(story, "prod") == ONE


def test_an_image_that_dev_never_ran_is_warned_of_before_the_merge_and_at_the_promotion(story):
    live(story)
    number = merge(story, "skips", environments={"dev": {}, "prod": {"image": THREE}})
    assert f'"prod" is to get {THREE}, which "dev" has never run' in story.plan_comment(number)
    assert f"`dev` has never run `{THREE}`" in story.result(number)


def test_an_image_that_dev_ran_earlier_or_gets_with_the_same_merge_is_not(story):
    live(story)
    numbers = [
        merge(story, "two", environments={"dev": {"image": TWO}, "prod": {}}),
        merge(story, "three", environments={"dev": {"image": THREE}, "prod": {}}),
        merge(story, "follows", environments={"dev": {"image": THREE}, "prod": {"image": TWO}}),
        merge(story, "both", image="ghcr.io/acme/shop:4"),
    ]
    assert not any("never run" in story.plan_comment(it) + story.result(it) for it in numbers)


def test_slack_and_the_overview_do_not_call_it_stuck(story):
    live(story)
    merge(story, "skips", environments={"dev": {}, "prod": {"image": THREE}})
    latest = Deploys(story.world.bot.database, story.repo.id).latest(AppEnv(story.app, "prod"))
    state = AppState(latest, None, None)
    assert (state.status, state.is_stuck) == ("ready to promote", False)
    notice = chat.deploy_notice(latest, chat.Links(Repository(1, "acme/shop", "https://example.test/shop", 1), None))
    assert notice.startswith(":large_blue_circle: Ready to promote")
    assert f"`dev` has never run `{THREE}`" in notice


def test_a_request_for_changes_stops_the_merge_of_a_change_to_prod_alone(story):
    live(story)
    number = story.author.propose("more", story.file(environments={"dev": {}, "prod": {"count": 3}}))
    assert story.settled_check(number) == "success"
    story.alice.review(number, "REQUEST_CHANGES")
    assert story.settled_check(number) == "action_required"
    story.alice.review(number)
    assert story.settled_check(number) == "success"


@pytest.mark.parametrize("story", [{"on_call": ["reviewer"]}], indirect=True)
def test_a_rollback_calls_off_the_promotion_and_its_change_needs_the_next_one(story):
    live(story)
    promote(story, story.alice, merge(story, "two", image=TWO))
    hers = merge(story, "hers", story.alice, image=THREE)
    story.reviewer.say(hers, f"/runway rollback {story.app} prod")
    story.settle()
    number = merge(story, "next", image=THREE, count=2)
    assert "Promoting this ends the pin" in story.plan_comment(number)
    promote(story, story.alice, number)
    assert image_in(story, "prod") == ONE
    promote(story, story.bob, number)
    assert image_in(story, "prod") == THREE


def test_a_promotion_whose_plan_has_grown_is_shown_whole_and_says_why_it_is_back(story):
    live(story)
    number = merge(story, "two", image=TWO)
    story.aws.by_hand(story.app, "aws_cloudwatch_log_group", env="prod", retention_in_days=365)
    result = promote(story, story.alice, number)
    assert "Its plan has changed since `alice` promoted it." in result
    assert "retention_in_days 365 → 30" in result
    assert f"image: {ONE} → {TWO}" in result
    assert "· Deployed" in promote(story, story.alice, number)


def test_a_sidecars_image_that_dev_never_ran_is_warned_of(story):
    live(story)
    number = merge(story, "agent", environments={"dev": {}, "prod": {"sidecars": {"agent": {"image": "agent:1"}}}})
    assert '"prod" is to get agent:1, which "dev" has never run' in story.plan_comment(number)


def test_a_promotion_that_comes_back_half_done_shows_what_is_left(story):
    live(story)
    number = merge(story, "two", image=TWO, database=True)
    story.wait(60)  # before that, an approval must name its plan
    with Turnstile(story.world).closed(f"{story.app}.db", "apply") as reached:
        story.alice.say(number, "/runway apply")
        reached()
        story.aws.by_hand(story.app, "aws_cloudwatch_log_group", env="prod", retention_in_days=365)
    result = story.result(number).partition("<details>")[0]
    assert "Runway had already changed the database" in result
    assert "database: create" not in result
    assert f"image: {ONE} → {TWO}" in result


def test_a_bare_command_is_enough_unless_the_plan_has_just_replaced_one_that_still_waited(story):
    live(story)
    story.alice.say(merge(story, "two", image=TWO), "/runway apply")
    story.settle()
    assert image_in(story, "prod") == TWO

    number = merge(story, "three", image=THREE)
    merge(story, "more", image=THREE, count=5)
    story.alice.say(number, "/runway apply")
    assert re.search(r"/runway apply \w{8}", story.last_reply(number))
    assert image_in(story, "prod") == TWO
