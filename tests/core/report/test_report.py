import json
import re
from dataclasses import replace

import pytest

from bot.core.approval.approvals import Proposal, Standing
from bot.core.deploy.drift import Drift
from bot.core.deploy.operations import Deploy, Status
from bot.core.plans.app_plan import AppPlan
from bot.core.plans.model import Finding, StackPlan
from bot.core.report import drift, review
from bot.core.spec.catalog import AppEnv
from bot.core.spec.problems import Problem
from bot.sandbox.github.pages.site import markdown
from tests.support import SHOP, app_plan, resource

HOSTILE = "```\n````</details> @team | <img src=x> **bold**\n- dash\x1b[2J\u202e"


def proposal(*plans, **fields):
    found = Proposal("abcdef0" + "0" * 33, "main", plans, **fields)
    return found, {plan.unit: Standing(needed=1, needs_destroy=plan.destroys) for plan in plans}


def task(value):
    return {"container_definitions": json.dumps([{"name": "app", "environment": [{"name": value, "value": value}]}])}


def test_users_text_never_leaves_its_code_block():
    plans = (
        app_plan(resource("create", None, {"value": HOSTILE, HOSTILE: 1})),
        AppPlan(AppEnv("blog", "dev"), error=HOSTILE),
        replace(
            app_plan(resource("update", task("x"), task(HOSTILE), address="aws_ecs_task_definition.this")),
            unit=AppEnv("a", "dev"),
        ),
        AppPlan(
            AppEnv("b", "dev"),
            (StackPlan("db", app_plan(resource("delete")).changes, (Finding("tool", False, True, HOSTILE),)),),
        ),
    )
    found = proposal(*plans, error=HOSTILE, problems=(Problem(HOSTILE, 1, HOSTILE, ""),))
    body = review.comment(*found, previous=proposal(plans[0])[0])
    html = str(markdown(body))
    assert html.count("@team") >= 6
    assert not re.search("@team|bold|<img|dash", re.sub(r"<code.*?</code>", "", html, flags=re.DOTALL))
    diffs = re.findall(r"`+diff\n(.*?)\n`{3,}\n", body, re.DOTALL)
    (created,) = [diff for diff in diffs if "(create)" in diff]
    assert all(line.startswith("+ ") and line.isprintable() for line in created.split("\n"))
    assert html.count("<details>") == html.count("</details>") == 3


def test_a_huge_plan_drops_whole_entries_and_keeps_totals_and_destroys():
    many = [resource("create", None, {"v": "語" * 100}, address=f"aws_a.r{'x' * 60}{n}") for n in range(900)]
    found = proposal(app_plan(*many, resource("delete", {}, address="aws_s3_bucket.z")))
    body = review.comment(*found)
    assert 50_000 < len(body.encode()) <= 65_535
    assert "900 to create, 1 to delete" in body
    assert "- aws_s3_bucket.z (delete, DATA IS LOST)" in body
    left_out = int(re.search(r"For lack of room, (\d+) changes", body)[1])
    assert body.count("(create)") + left_out == 900


def test_the_check_fits_its_limit_in_bytes_whatever_fails():
    plans = [AppPlan(AppEnv(f"app{n}", "dev"), error="語" * 30_000) for n in range(300)]
    verdict = review.verdict(*proposal(*plans))
    assert len(verdict.summary.encode()) <= 65_535
    assert "more are left out" in verdict.summary


def test_a_long_value_is_shown_where_it_differs():
    plan = app_plan(resource("update", {"v": "x" * 900 + "old"}, {"v": "x" * 900 + "new"}))
    assert re.search('xold".* -> .*xnew"', review.comment(*proposal(plan)))


@pytest.mark.slow
def test_ten_thousand_changes_still_fit_with_the_worst_first():
    edits = [resource("update", {"v": "a"}, {"v": "語" * 50}, address=f"aws_a.r{n}") for n in range(10_000)]
    found = proposal(app_plan(*edits, resource("delete", {}, address="aws_db_instance.z")))
    for text in (review.comment(*found), review.verdict(*found).summary):
        assert len(text.encode()) <= 65_535
        assert text.index("database: delete") < text.index("aws_a.r0")
        assert text.count("aws_a.r") + int(re.search(r"For lack of room, (\d+) more", text)[1]) == 10_000


def test_policy_output_never_crowds_out_a_change():
    wordy = tuple(Finding(name, True, True, "x" * 4000) for name in "ab")
    changes = app_plan(resource("update", {"image": "a"}, {"image": "new"})).changes
    plans = [
        AppPlan(AppEnv(f"app{n}", "dev"), (StackPlan("service", changes, tuple(map(replace, wordy))),))
        for n in range(9)
    ]
    assert review.comment(*proposal(*plans)).count("image a → new") == 9


def test_the_headline_does_not_reassure_when_a_change_is_not_judged():
    hidden = resource("create", None, {}, address="aws_sqs_queue_policy.this", after_unknown={"policy": True})
    body = review.comment(*proposal(app_plan(hidden, resource("update", {"v": 1}, {"v": 2}))))
    assert "⚪ **Worst risk: not judged**" in body
    assert not re.search("🟢|routine|No data loss", body)


def test_a_title_shows_no_value_that_is_sensitive_long_or_markup():
    def title(image):
        sides = ({"container_definitions": json.dumps([{"name": "app", "image": it}])} for it in ("old", image))
        edit = resource("delete+create", *sides, address="aws_ecs_task_definition.this")
        secret = resource("create", None, {"password": "canary"}, after_sensitive={"password": True})
        return review.verdict(*proposal(app_plan(edit, secret))).title

    assert title("acme/shop:2") == "Waiting for approval: new image shop:2, 1 other resource changed"
    for image in ("shop:canary", "a|b", "x" * 300, HOSTILE):
        assert title(image) == "Waiting for approval: new image, 1 other resource changed"


def test_a_drift_is_titled_by_what_drifted():
    edit = resource("update", {"retention_in_days": 7}, {"retention_in_days": 30}, address="aws_cloudwatch_log_group.a")
    found = Drift(SHOP, "a" * 40, 0, app_plan(edit))
    assert "### Runway · Drift: log group\n" in drift.comment(
        found, Standing(needed=1), Deploy(1, SHOP, found.commit, "", Status.SUCCEEDED)
    )
