from dataclasses import replace

import pytest

from bot.core.approval.approvals import (
    Approval,
    Proposal,
    Review,
    is_unsettled,
    not_withdrawn,
    objectors,
    reviewed_proposal,
    standing,
)
from bot.core.approval.commands import Command, Verb, parse_command
from bot.core.approval.verdict import Conclusion, Verdict, conclude, worst
from bot.core.plans.app_plan import AppPlan
from bot.core.plans.causes import without_values_of
from bot.core.plans.model import StackPlan
from bot.core.spec.problems import Problem
from tests.support import PLATFORM, app_plan, resource

DEV = PLATFORM.environments["dev"]
SMALL = app_plan(resource("update", {"a": 1}, {"a": 2}))
LARGE = app_plan(resource("update", {"a": 1}, {"a": 2, "b": 2}))
DESTROYING = app_plan(resource("delete", {}, address="aws_db_instance.this"))


def posted(plan, at=100, head="c1"):
    return Proposal(head, "main", (plan,), id=at, posted_at=at)


def judged(plan, *approvals, held=False, merged=(), **policy):
    return standing(
        plan, approvals, DEV.model_copy(update=policy), {"author": "is the author"}, held=held, merged=merged
    )


def by(login, plan=SMALL, **fields):
    return Approval(login, 200, posted(plan), **fields)


def test_an_approval_stands_while_it_covers_the_newest_plan():
    assert judged(SMALL, by("ann", LARGE)).approved
    assert judged(LARGE, by("ann", SMALL)).ignored == (
        ("ann", "approved an earlier plan, and this one has new changes"),
    )


@pytest.mark.parametrize("approval", [by("author"), Approval("ann", 50, None)])
def test_barred_and_early_approvals_do_not_count(approval):
    assert not judged(SMALL, approval).approved


def test_a_merged_neighbours_changes_and_destroys_need_no_second_approval():
    both = AppPlan(SMALL.unit, (StackPlan("service", (*SMALL.changes, *DESTROYING.changes)),))
    assert not judged(both, by("ann")).approved
    assert judged(both, by("ann"), merged=[DESTROYING]).approved
    assert not judged(both, merged=[DESTROYING]).approved
    assert not judged(LARGE, by("ann"), merged=[DESTROYING]).approved


def test_a_request_for_changes_stands_until_its_maker_approves_or_it_is_dismissed():
    def reviews(*states):
        return [Review(n, "bob", state, "c1", 100 + n) for n, state in enumerate(states)]

    assert objectors(reviews("APPROVED", "CHANGES_REQUESTED", "COMMENTED"), []) == {"bob"}
    assert objectors(reviews("CHANGES_REQUESTED", "APPROVED"), []) == set()
    assert objectors(reviews("DISMISSED"), []) == set()
    assert objectors(reviews("CHANGES_REQUESTED"), [by("bob")]) == set()


def test_a_quorum_is_of_different_people():
    assert judged(SMALL, by("ann"), by("ann"), approvals=2).missing == 1
    assert judged(SMALL, by("ann"), by("bob"), approvals=2).approved


def test_with_no_approvals_required_a_hold_and_a_destroy_still_need_a_person():
    assert judged(SMALL, approvals=0).approved
    assert not judged(SMALL, approvals=0, held=True).approved
    assert not judged(DESTROYING, by("ann", DESTROYING), approvals=0).approved
    assert not judged(DESTROYING, by("author", DESTROYING, destroy=True), approvals=0).approved
    assert judged(DESTROYING, by("ann", DESTROYING, destroy=True), approvals=0).approved


def test_a_review_belongs_to_the_plan_posted_by_then_for_its_commit():
    first, second = posted(SMALL, 100), posted(LARGE, 300, "c2")

    def bound(commit, at):
        return reviewed_proposal(Review(1, "ann", "APPROVED", commit, at), [first, second])

    assert bound("c1", 400) is first
    assert bound("c2", 400) is second
    assert bound("c2", 299) is None  # as when a force-push moves an old review to the new head
    assert bound(None, 400) is None


def test_a_review_just_after_the_plan_grew_gets_the_plan_before():
    proposals = [posted(SMALL, 100), posted(LARGE, 300)]
    assert reviewed_proposal(Review(1, "ann", "APPROVED", "c1", 359), proposals) is proposals[0]
    assert reviewed_proposal(Review(1, "ann", "APPROVED", "c1", 360), proposals) is proposals[1]


def test_any_other_plan_is_unsettled_and_a_further_push_does_not_hide_that():
    assert not is_unsettled([posted(LARGE, 100), posted(LARGE, 300)], 301)
    assert is_unsettled([posted(LARGE, 100), posted(SMALL, 300)], 301)
    assert is_unsettled([posted(SMALL, 100), posted(LARGE, 300), posted(LARGE, 305)], 310)


def test_a_dismissal_or_a_request_for_changes_takes_an_approval_back():
    reviewed, commented = by("ann", review_id=5), by("ann")
    assert not_withdrawn([reviewed], [Review(5, "ann", "DISMISSED", "c1", 200)]) == []
    assert not_withdrawn([reviewed, commented], [Review(6, "ann", "CHANGES_REQUESTED", "c1", 201)]) == []
    harmless = [Review(4, "ann", "CHANGES_REQUESTED", "c1", 199), Review(6, "ann", "COMMENTED", "c1", 201)]
    assert not_withdrawn([reviewed, commented], harmless) == [reviewed, commented]


@pytest.mark.parametrize(
    ("proposal", "approvals", "expected"),
    [
        (Proposal("c", "main"), [], "success"),
        (posted(app_plan()), [], "success"),
        (posted(SMALL), [], "action_required"),
        (posted(SMALL), [by("ann")], "success"),
        (Proposal("c", "main", awaits_permit=True), [], "action_required"),
        (posted(replace(SMALL, error="no")), [by("ann")], "failure"),
        (Proposal("c", "main", error="conflict"), [], "failure"),
        (Proposal("c", "main", problems=(Problem("f", 1, "bad", "Fix it."),)), [], "failure"),
    ],
)
def test_the_check_follows_the_table(proposal, approvals, expected):
    assert conclude(proposal, {plan.unit: judged(plan, *approvals) for plan in proposal.plans}) == expected


def test_the_worst_verdict_wins():
    assert worst(Verdict(conclusion, "", "") for conclusion in Conclusion).conclusion is Conclusion.FAILURE


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("/Runway Plan \r\n\r\n<!-- sync -->", Command(Verb.PLAN)),
        ("\n\n /runway plan\n-- \nSent from my phone", Command(Verb.PLAN)),
        ("/runway\u00a0plan shop", Command(Verb.PLAN, app="shop")),
        ("/runway plan shop prod", Command(Verb.PLAN, app="shop", env="prod")),
        ("/runway approve --destroy `0A1B2C3D`", Command(Verb.APPROVE, plan_id="0a1b2c3d", destroy=True)),
        ("/runway apply", Command(Verb.APPLY)),
        ("/runway", Command(Verb.HELP)),
        ("> /runway plan", None),
        ("```\n/runway plan\n```", None),
        ("    /runway plan", None),
        ("`/runway plan`", None),
        ("Thanks!\n\n/runway plan", None),
        ("/runways plan", None),
        ("", None),
    ],
)
def test_only_the_first_line_can_be_a_command(body, expected):
    assert parse_command(body) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("/runway paln", 'Did you mean "plan"?'),
        ("/runway approve if the tests pass", "takes a plan id"),
        ("/runway approve --destory", "takes a plan id"),
        ("/runway plan a b c", "at most"),
    ],
)
def test_a_mistyped_command_gets_help_and_does_nothing(body, expected):
    command = parse_command(body)
    assert command.verb is Verb.HELP
    assert expected in command.mistake


def test_an_inherited_value_does_not_outlast_a_later_merge():
    def update(**after):
        return app_plan(resource("update", {"image": 1, "cpu": 1}, {"image": 1, "cpu": 1} | after))

    approval = Approval("ann", 200, replace(posted(update(image=2, cpu=2)), merged=(update(image=2),)))
    assert judged(update(image=3, cpu=2), approval, merged=[update(image=2), update(image=3)]).approved
    assert not judged(update(image=3, cpu=2), approval, merged=[update(image=2)]).approved


def test_removing_a_variable_that_was_set_anew_is_not_inherited_from_its_first_removal():
    def removal(value):
        before = {"environment": [{"name": "A", "value": "1"}, {"name": "B", "value": value}]}
        return app_plan(resource("update", before, {"environment": before["environment"][:1]}))

    assert without_values_of([removal("old")], removal("new")) == removal("new")
    assert [change.leaves for change in without_values_of([removal("old")], removal("old")).changes] == [()]
