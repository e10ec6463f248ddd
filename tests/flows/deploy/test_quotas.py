"""A new app gets a load balancer with room and stays on it. What no quota has room for is refused before the merge."""

import pytest

from bot.core.plans.quotas import Quota
from bot.core.stacks import names
from bot.core.stacks.balancers import balancers_in
from tests.memory.world import platform_of
from tests.support import app_yaml

ZONE = "Z0APPS"
TWO_OF_EACH = {"balancers": {"public": 2, "internal": 2}, "hosted_zone_id": ZONE}


def platform(**target):
    return platform_of({"dev": {"on_call": ["reviewer"]}}, target)


@pytest.fixture
def story(own_story):
    return own_story(platform(**TWO_OF_EACH))


def account(story):
    return story.world.aws.accounts["sandbox"]


def balancer(story, number, expose="public"):
    return balancers_in(story.world.aws.stores["sandbox"].state(names.SHARED_KEY).outputs, expose)[number - 1]


def fill(story, number, used, expose="public", quota=Quota.TARGET_GROUPS):
    account(story).limits.used_by_others[quota, balancer(story, number, expose).listener_arn] = used


def listeners(story, kind="aws_lb_listener_rule"):
    return sorted(it["listener_arn"] for it in account(story).all(kind))


def records(story):
    return [(it["name"], it["alias"][0]["name"]) for it in account(story).all("aws_route53_record")]


def host(story):
    return f"{story.app}-dev.apps.example.test"


def refusal(story, files):
    number = story.author.propose("refused", files)
    assert story.settled_check(number) == "failure"
    return number, story.plan_comment(number)


def new_apps(story, count):
    return {f"{n}/runway.yaml": app_yaml(f"{story.app}-{n}") for n in range(count)}


@pytest.mark.parametrize("expose", ["public", "internal"])
def test_app_101_is_refused_until_the_target_has_another_load_balancer(own_story, expose):
    story = own_story(platform(hosted_zone_id=ZONE))
    fill(story, 1, 100, expose)
    number, comment = refusal(story, story.file(expose=expose))
    assert f'The {expose} load balancer 1 of target "sandbox" has 100 of the 100 target groups' in comment
    assert f'raise "balancers.{expose}" in platform.yaml and run `runway platform apply`' in comment
    assert "/runway plan" in comment

    story.world.aws.apply_platform(platform(**TWO_OF_EACH))
    story.author.say(number, "/runway plan")
    assert story.settled_check(number) == "action_required"
    story.reviewer.say(number, "/runway approve")
    assert story.settled_check(number) == "success"
    story.author.merge(number)
    assert "· Deployed" in story.result(number)
    second = balancer(story, 2, expose)
    assert (listeners(story), records(story)) == ([second.listener_arn], [(host(story), second.dns_name)])
    assert bool(account(story).find("aws_route53_record", zone_id=ZONE)) == (expose == "public")
    assert "DNS record of its own" not in story.plan_comment(number) + story.result(number)


@pytest.mark.parametrize("number", [1, 2])
def test_an_app_stays_where_it_is_however_full_that_gets(story, number):
    fill(story, 1, 95 if number == 2 else 0)
    story.deployed(image="shop:1")
    fill(story, number, 99)
    fill(story, 3 - number, 0)
    assert story.pending_changes() == []
    pull = story.deployed("next", image="shop:2")
    story.reviewer.say(pull, f"/runway rollback {story.app} dev")
    assert "is rolled back" in story.last_reply(pull)
    assert (listeners(story), len(records(story))) == ([balancer(story, number).listener_arn], number - 1)


def test_a_custom_domain_goes_where_a_certificate_fits_and_is_told_that_load_balancer(story, aws):
    fill(story, 1, 25, quota=Quota.CERTIFICATES)
    aws.simulate("certificates", "shop.test", "PENDING_VALIDATION")
    number, second = story.deployed(custom_domain="shop.test"), balancer(story, 2)
    assert f"point each domain at `{second.dns_name}`" in story.result(number)
    aws.simulate("certificates", "shop.test", "ISSUED")
    story.wait(story.bot.settings.sweep_seconds)
    assert "https://shop.test" in story.result(number)
    assert listeners(story, "aws_lb_listener_certificate") == listeners(story) == [second.listener_arn]

    _, comment = refusal(story, {"b/runway.yaml": app_yaml("rival", custom_domain="shop.test")})
    assert f"The host shop.test is taken by {story.app} (dev)" in comment


def test_an_app_that_cannot_move_is_not_told_to_ask_for_another_load_balancer(story):
    story.deployed()
    fill(story, 1, 25, quota=Quota.CERTIFICATES)
    _, comment = refusal(story, story.file(custom_domain="shop.test"))
    assert 'team to have AWS raise "Certificates per Application Load Balancer"' in comment


def test_without_a_hosted_zone_the_plan_and_the_result_name_the_record_to_make(own_story):
    story = own_story(platform(balancers={"public": 2}))
    fill(story, 1, 95)
    number = story.deployed()
    for comment in (story.plan_comment(number), story.result(number)):
        assert f"`{host(story)}`" in comment
        assert f"DNS record of its own, which points at `{balancer(story, 2).dns_name}`" in comment
    assert records(story) == []


def test_a_change_of_expose_takes_a_place_and_a_record_of_the_other_kind(story):
    fill(story, 1, 95)
    fill(story, 1, 95, "internal")
    for step, expose in enumerate(("public", "internal", "public")):
        story.deployed(f"step-{step}", expose=expose)
        second = balancer(story, 2, expose)
        assert (listeners(story), records(story)) == ([second.listener_arn], [(host(story), second.dns_name)])


def test_a_new_plan_the_queue_and_the_deploy_keep_the_approved_place_while_it_has_room(story):
    number = story.approved("first")
    fill(story, 1, 99)
    story.author.say(number, "/runway plan")
    assert story.settled_check(number) == "success"
    story.enqueue(number)
    story.settle()
    assert "· Deployed" in story.result(number)
    assert listeners(story) == [balancer(story, 1).listener_arn]


@pytest.mark.parametrize("keys", [{}, {"release": ["migrate"]}], ids=["one stack", "several"])
def test_a_deploy_that_finds_no_room_changes_nothing_and_another_place_takes_an_approval(story, aws, keys):
    number = story.approved("first", **keys)
    fill(story, 1, 100)
    fill(story, 2, 100)
    story.author.merge(number)
    assert "has 100 of the 100 target groups" in story.result(number)
    assert (aws.released(story.app), story.world.aws.applies) == ([], [])

    fill(story, 2, 50)
    story.reviewer.say(number, "/runway apply")
    command = story.result(number).partition("can comment `")[2].partition("`")[0]
    assert listeners(story) == []
    story.reviewer.say(number, command)
    assert "· Deployed" in story.result(number)
    assert listeners(story) == [balancer(story, 2).listener_arn]


def test_the_new_apps_of_one_pull_request_share_out_the_room(story):
    fill(story, 1, 99)
    fill(story, 2, 99)
    _, comment = refusal(story, new_apps(story, 3))
    assert comment.count("other apps of this pull request add 1, and this adds 1") == 1
    assert "· Deployed" in story.result(story.land("two", new_apps(story, 2)))
    assert listeners(story) == sorted(balancer(story, number).listener_arn for number in (1, 2))


@pytest.mark.parametrize("quota", [Quota.RULES, Quota.ROLES, Quota.DATABASES, Quota.SUBNET_GROUPS])
def test_a_full_quota_is_refused_at_plan_until_aws_raises_it(own_story, quota):
    story = own_story(platform())
    limits, place = account(story).limits, balancer(story, 1).listener_arn if quota is Quota.RULES else None
    limits.used_by_others[quota, place] = quota.default
    number, comment = refusal(story, story.file(database=True))
    assert f"has {quota.default:,} of the {quota.default:,} {quota.noun} that AWS allows" in comment
    assert f'have AWS raise "{quota.title}" in Service Quotas' in comment
    limits.raised[quota] = quota.default + 2
    story.author.say(number, "/runway plan")
    assert story.settled_check(number) == "action_required"


def test_a_quota_that_may_not_be_read_is_a_warning_and_only_where_it_is_needed(story):
    account(story).limits.unreadable.add(Quota.ROLES)
    comment = story.plan_comment(story.deployed())
    assert "The quota of IAM roles was not checked" in comment
    assert "allow iam:GetAccountSummary" in comment
    assert "not checked" not in story.plan_comment(story.planned("next", count=2))
