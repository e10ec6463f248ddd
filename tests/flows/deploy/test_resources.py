"""An app has resources from the operator's modules, which the operator edits and withdraws."""

import json
from dataclasses import replace

import pytest

from bot.core.spec.catalog import AppEnv
from bot.core.spec.module_code import packed
from bot.core.stacks import resources
from bot.jobs.wiring import open_flows
from tests.flows.operate.test_drift import check_drift
from tests.memory.github import repository_of
from tests.memory.planning import load
from tests.memory.provider import UNKNOWN
from tests.memory.world import platform_of
from tests.offered import note, offering, own_database, queue

PLAIN = platform_of({"dev": {"on_call": ["sam"]}})
POLICY_IS_STATELESS = {"stateless": ["aws_sqs_queue_policy"]}
ORDERS = {"resources": {"orders": {"type": "queue"}}, "variables": {"URL": {"from": "resources.orders.url"}}}


@pytest.fixture
def story(own_story):
    return own_story(offering(PLAIN, queue=queue()))


def offer(story, **modules):
    story.world.restart(offering(PLAIN, **modules))
    story.settle()
    story.wait(60)  # a command in the same second as a new plan is taken to be about the earlier one


def made(story, kind):
    return list(story.aws.memory.account_of(AppEnv(story.app, "dev")).all(kind))


def records(story):
    return story.aws.memory.targets.of(AppEnv(story.app, "dev")).store.objects


def fleet_plan(story):
    with open_flows(story.bot.workers[0].services, repository_of(story.github.hub, story.repo)) as flows:
        (success,) = flows.deployed.all()
        return flows.deployed.replan(success).plan


def with_inputs(**inputs):
    return ORDERS | {"resources": {"orders": {"type": "queue", **inputs}}}


def needs_destroy(story, number):
    story.reviewer.review(number)
    return story.settled_check(number) == "action_required" and "--destroy" in story.plan_comment(number)


def destroy(story, number):
    story.reviewer.say(number, "/runway approve --destroy")
    assert story.settled_check(number) == "success", story.plan_comment(number)
    story.author.merge(number)
    return story.result(number)


def test_one_approval_adds_a_resource_and_uses_it_with_the_image_and_actions_in_view(story, aws, app):
    story.deployed()
    # Values that are also elsewhere in the plan, as the queue's name and "4" are, must not confuse the approval.
    variables = {
        "URL": {"template": "{resources.orders.url}?days={resources.orders.days}"},
        "NAME": {"from": "resources.orders.name"},
        "DAYS": {"from": "resources.orders.days"},
        "THREADS": "4",
    }
    keys = ORDERS | {"variables": variables, "secrets": {"TOKEN": {"from": "resources.orders.token"}}}
    number = story.approved("queue", image="ghcr.io/acme/shop:4", release=["migrate"], **keys)
    comment = story.plan_comment(number)
    for words in (
        "ghcr.io/acme/shop:4",
        "resources.orders: new queue, days 4, fifo false",
        "resources.orders: the app may sqs:SendMessage on (known after apply)",
        "secrets: the app gets access to resources.orders.token",
        "resource `orders` added",
    ):
        assert words in comment
    story.author.merge(number)
    assert "· Deployed" in story.result(number)

    (queue_made,), (token,) = made(story, "aws_sqs_queue"), made(story, "aws_secretsmanager_secret")
    wanted = {"URL": f"{queue_made['id']}?days=4", "NAME": queue_made["name"], "DAYS": "4", "THREADS": "4"}
    assert aws.service(app)["variables"] == wanted
    assert aws.released(app)[-1]["secrets"] == [{"name": "TOKEN", "valueFrom": token["arn"]}]
    (policy,) = made(story, "aws_iam_policy")
    assert json.loads(policy["policy"])["Statement"][0]["Resource"] == [queue_made["arn"]]
    assert [it["policy_arn"] for it in made(story, "aws_iam_role_policy_attachment")] == [policy["arn"]] * 2
    assert sum(token["arn"] in it["policy"] for it in made(story, "aws_iam_role_policy")) == 2
    assert [it.stack for it in aws.memory.applies[1:]] == ["resource-orders", "release", "service"]
    assert f"apps/dev/{app}/resource-orders/terraform.tfstate" in records(story)
    assert story.pending_changes() == []


def test_a_replacement_takes_destroy_and_its_new_value_reaches_the_app(story, aws, app):
    story.deployed(**ORDERS)
    number = story.approved("longer", **with_inputs(days=7))
    assert "resources.orders.days: 4 → 7" in story.plan_comment(number)
    assert "PLACEHOLDER" not in story.plan_comment(number)  # the URL stays, though another value changes
    story.author.merge(number)
    assert "· Deployed" in story.result(number)

    number = story.planned("fifo", **with_inputs(days=7, fifo=True))
    assert needs_destroy(story, number)
    assert "· Deployed" in destroy(story, number)
    (fifo,) = made(story, "aws_sqs_queue")
    assert fifo["name"].endswith(".fifo")
    assert aws.service(app)["variables"] == {"URL": fifo["id"]}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (with_inputs(days=15), 'runway.yaml:5: resources.orders.days: "15" is not allowed'),
        (with_inputs(dyas=1), 'has no input "dyas". Did you mean "days"?'),
        (ORDERS | {"resources": {"orders": {"type": "quue"}}}, 'unknown module "quue". Did you mean "queue"?'),
        (ORDERS | {"variables": {"A": {"from": "resources.orders.urll"}}}, "runway.yaml:7: variables.A: unknown ref"),
        (ORDERS | {"variables": {"A": {"from": "resources.orders.token"}}}, "resources.orders.token is secret"),
    ],
)
@pytest.mark.parametrize("written_as", ["{ url = 1 }", "local.values"])
def test_what_the_module_does_not_take_or_give_fails_at_its_line(own_story, keys, words, written_as):
    story = own_story(offering(PLAIN, queue=queue(keys=written_as)))
    number = story.author.propose("bad", story.file(**keys))
    assert story.settled_check(number) == "failure"
    assert words in story.plan_comment(number)


def test_actions_that_the_review_could_not_show_are_refused(own_story):
    story = own_story(offering(PLAIN, queue=queue([UNKNOWN])))
    number = story.author.propose("queue", story.file(**ORDERS))
    assert story.settled_check(number) == "failure"
    assert 'the actions of its "statements" are not known' in story.plan_comment(number)


def merged_unseen(story, number, **modules):
    """The operator restarts Runway with other modules, just after the merge."""
    story.author.merge(number)
    offer(story, **modules)
    story.wait(300)  # for the new worker to take over
    return story.result(number)


def test_an_edit_that_hides_behind_an_unknown_value_is_not_covered_by_an_earlier_approval(story):
    number = story.approved("queue", **ORDERS)
    assert "· Deploy held" in merged_unseen(story, number, queue=queue(readers="everyone"))
    assert made(story, "aws_sqs_queue") == []
    story.second.say(number, "/runway apply")
    assert "· Deployed" in story.result(number)
    assert made(story, "aws_sqs_queue_policy")[0]["policy"].startswith("everyone")


def test_an_edit_takes_the_approval_of_an_open_pull_request(story):
    number = story.approved("queue", **ORDERS)
    offer(story, queue=queue(["sqs:*"]))
    assert story.settled_check(number) == "action_required"
    assert "the app may sqs:*" in story.plan_comment(number)


def test_an_edit_shows_in_the_fleets_plan_and_rides_along_with_no_deploy_or_rollback(story, aws, app):
    story.deployed(**ORDERS)
    story.deployed("two", image="ghcr.io/acme/shop:2", **ORDERS)
    number = story.approved("three", image="ghcr.io/acme/shop:3", **ORDERS)
    story.author.merge(number)
    story.settle()
    applies = len(aws.memory.applies)
    offer(story, queue=queue(["sqs:SendMessage", "sqs:PurgeQueue"], delay=9))
    story.sweep()
    assert "module.resource-orders.aws_sqs_queue.this" in [it.address for it in fleet_plan(story).changes]
    assert not check_drift(story).plan.changes
    assert len(aws.memory.applies) == applies

    story.writer("sam").say(number, f"/runway rollback {app} dev")
    story.settle()
    assert aws.service(app)["container"]["image"] == "ghcr.io/acme/shop:2"
    assert made(story, "aws_sqs_queue")[0]["delay"] == 0
    assert "PurgeQueue" not in made(story, "aws_iam_policy")[0]["policy"]

    number = story.approved("four", image="ghcr.io/acme/shop:4", **ORDERS)
    assert "the platform team has edited its module" in story.plan_comment(number)
    assert "the app may sqs:PurgeQueue" in story.plan_comment(number)
    assert "· Deploy held" in merged_unseen(story, number, queue=queue(delay=10))
    assert made(story, "aws_sqs_queue")[0]["delay"] == 0
    assert aws.service(app)["container"]["image"] == "ghcr.io/acme/shop:2"


def test_a_change_by_hand_is_drift_even_beside_an_edit(story, aws, app):
    story.deployed(**ORDERS)
    aws.by_hand(app, "aws_sqs_queue", days=1)
    assert [it.type for it in check_drift(story).plan.changes] == ["aws_sqs_queue"]
    offer(story, queue=queue(delay=9))
    assert check_drift(story).plan.changes


@pytest.mark.parametrize("listed", [True, False])
def test_a_deletion_takes_destroy_unless_the_operator_lists_its_type(story, listed):
    story.deployed(**ORDERS)
    offer(story, queue=(queue(readers=None), POLICY_IS_STATELESS if listed else {}))
    number = story.planned("scale", count=2, **ORDERS)
    assert needs_destroy(story, number) is not listed
    if listed:
        story.author.merge(number)
        assert "· Deployed" in story.result(number)
        assert made(story, "aws_sqs_queue_policy") == []


def test_an_approval_without_destroy_does_not_outlast_the_operators_list(story):
    story.deployed(**ORDERS)
    edited = queue(readers=None)
    offer(story, queue=(edited, POLICY_IS_STATELESS))
    number = story.approved("scale", count=2, **ORDERS)
    assert "· Deploy held" in merged_unseen(story, number, queue=edited)
    story.second.say(number, "/runway apply")
    story.settle()
    assert len(made(story, "aws_sqs_queue_policy")) == 1
    story.second.say(number, "/runway apply --destroy")
    assert "· Deployed" in story.result(number)
    assert made(story, "aws_sqs_queue_policy") == []


def test_an_open_pull_request_comes_to_need_destroy_when_the_list_shrinks(story):
    story.deployed(**ORDERS)
    offer(story, queue=(queue(readers=None), POLICY_IS_STATELESS))
    number = story.approved("scale", count=2, **ORDERS)
    offer(story, queue=queue(readers=None))
    assert story.settled_check(number) == "action_required"
    assert "· Deployed" in destroy(story, number)


def test_another_type_is_planned_in_place_and_both_modules_must_list_what_it_deletes(story):
    story.deployed(**ORDERS)
    (before,) = made(story, "aws_sqs_queue")
    offer(story, queue=queue(), private=(queue(readers=None), POLICY_IS_STATELESS))
    number = story.planned("private", **ORDERS | {"resources": {"orders": {"type": "private"}}})
    assert "resources.orders.type: queue → private" in story.plan_comment(number)
    assert needs_destroy(story, number)
    assert "· Deployed" in destroy(story, number)
    assert (made(story, "aws_sqs_queue"), made(story, "aws_sqs_queue_policy")) == ([before], [])


@pytest.mark.parametrize(
    ("modules", "words"),
    [
        ({}, 'unknown module "queue"'),
        ({"queue": (queue(), {"apps": ["other"]})}, 'may not have the module "queue"'),
        ({"queue": None}, "could not be fetched when Runway started"),
    ],
    ids=["withdrawn", "offered to others", "unfetched"],
)
def test_without_its_module_an_app_can_roll_back_and_drop_the_resource_but_not_deploy(story, aws, app, modules, words):
    story.deployed(**ORDERS)
    last = story.deployed("two", image="ghcr.io/acme/shop:2", **ORDERS)
    offer(story, **modules)
    assert words in fleet_plan(story).error
    story.writer("sam").say(last, f"/runway rollback {app} dev")
    story.settle()
    assert aws.service(app)["container"]["image"] == "ghcr.io/acme/shop:1"

    number = story.author.propose("keep", story.file(count=2, **ORDERS))
    assert story.settled_check(number) == "failure"
    assert words in story.plan_comment(number)

    number = story.planned("drop")
    assert "resource `orders` deleted" in story.plan_comment(number)
    assert needs_destroy(story, number)
    assert "· Deployed" in destroy(story, number)
    assert made(story, "aws_sqs_queue") == made(story, "aws_iam_policy") == []
    assert [it.stack for it in aws.memory.applies[-2:]] == ["service", "resource-orders"]
    assert story.pending_changes() == []


@pytest.mark.parametrize(
    ("content", "words"),
    [(packed({"main.tf": b"# another\n"}), "does not match its digest"), (b"PK", "not a sound ZIP archive")],
    ids=["swapped", "damaged"],
)
def test_a_kept_copy_is_checked_against_its_digest(story, content, words):
    story.deployed(**ORDERS)
    key = resources.copy_key(queue().digest)
    sound, records(story)[key] = records(story)[key], content
    offer(story)
    number = story.author.propose("drop", story.file())
    assert story.settled_check(number) == "failure"
    assert words in story.plan_comment(number)
    records(story)[key] = sound
    story.author.say(number, "/runway plan")
    story.settle()
    assert "· Deployed" in destroy(story, number)


def test_a_module_that_stops_giving_permissions_leaves_the_role_a_policy_without_them(story):
    story.deployed(**ORDERS)
    offer(story, queue=queue(actions=None))
    number = story.deployed("scale", count=2, **ORDERS)
    assert "the app may no longer sqs:SendMessage" in story.plan_comment(number)
    assert "sqs:" not in made(story, "aws_iam_policy")[0]["policy"]
    assert story.pending_changes() == []


def test_a_teardown_that_has_lost_its_outputs_still_knows_its_module(story, app):
    """Terraform removes them first, so a teardown that fails half-way leaves such a state."""
    story.deployed(**ORDERS)
    key = f"apps/dev/{app}/resource-orders/terraform.tfstate"
    records(story)[key] = replace(load(records(story)[key]), outputs={}).dump()
    offer(story, queue=(queue(), {"stateless": ["aws_sqs_queue", "aws_sqs_queue_policy", "aws_secretsmanager_secret"]}))
    story.deployed("drop")  # without --destroy, which only that module's list allows
    assert made(story, "aws_sqs_queue") == []


def test_a_modules_database_is_not_the_apps_and_runway_does_not_lift_its_protection(own_story):
    story = own_story(offering(PLAIN, mysql=own_database()))
    number = story.deployed(resources={"legacy": {"type": "mysql"}})
    assert "database added" not in story.plan_comment(number)
    number = story.planned("drop")
    assert "module.resource-legacy.aws_db_instance.this: delete" in story.plan_comment(number)
    assert "The database is deleted" not in story.plan_comment(number)
    assert "Cannot delete protected DB Instance" in destroy(story, number)
    assert made(story, "aws_db_instance")[0]["deletion_protection"]


def test_a_rollback_does_not_attach_a_policy_that_an_edit_has_added(own_story, app):
    story = own_story(offering(PLAIN, queue=queue(actions=None)))
    story.deployed(**ORDERS)
    number = story.deployed("two", image="ghcr.io/acme/shop:2", **ORDERS | {"variables": {}})
    offer(story, queue=queue())
    assert not check_drift(story).plan.changes
    story.writer("sam").say(number, f"/runway rollback {app} dev")
    story.settle()
    assert story.aws.service(app)["variables"] == {"URL": made(story, "aws_sqs_queue")[0]["id"]}
    assert made(story, "aws_iam_role_policy_attachment") == made(story, "aws_iam_policy") == []


def noted(text, key="text"):
    variables = {"NOTE": {"from": f"resources.it.{key}"}}
    return {"resources": {"it": {"type": "note", "text": text}}, "variables": variables, "release": ["migrate"]}


def test_a_value_that_turns_out_empty_takes_no_second_approval(own_story, app):
    story = own_story(offering(PLAIN, note=note()))
    for branch, text in (("first", ""), ("filled", "words"), ("emptied", "")):
        number = story.approved(branch, **noted(text))
        story.author.merge(number)
        assert "· Deployed" in story.result(number)
        assert story.aws.service(app)["variables"] == {"NOTE": text}


def test_a_value_that_is_null_is_named_before_the_merge(own_story):
    story = own_story(offering(PLAIN, note=note()))
    number = story.author.propose("null", story.file(**noted("", "unless_empty")))
    assert story.settled_check(number) == "failure"
    assert "variables.NOTE: resources.it.unless_empty has no value with these inputs" in story.plan_comment(number)


def test_a_list_is_shown_whole_and_in_its_order(own_story):
    story, tags = own_story(offering(PLAIN, note=note())), list("lkjihgfedcba")
    number = story.planned("list", resources={"it": {"type": "note", "tags": tags}})
    assert f'resources.it: new note, tags [{", ".join(tags)}], text ""' in story.plan_comment(number)
