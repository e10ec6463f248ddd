"""Every module applies, and then plans nothing, on an emulator that Runway was not written against."""

import json
import shutil
from contextlib import closing

import pytest

from bot.core import assets
from bot.core.plans.engine import Purpose
from bot.core.stacks.rollback import rollback_stack
from bot.core.stacks.shared import bootstrap_stack, networking_stack, tier_stacks
from bot.flows.setup.platform import apply_platform, plan_platform
from bot.sandbox.aws import ACCOUNT, BASE_DOMAIN, REGION, TARGET
from tests.modules.ministack import Ministack
from tests.support import built, desired

pytestmark = pytest.mark.full

UNKNOWN = {"aws_appautoscaling_target", "aws_appautoscaling_policy"}
"""This emulator has no Application Auto Scaling."""
FORGOTTEN = {
    "aws_codebuild_project.logs_config",
    "aws_codebuild_project.queued_timeout",
    "aws_vpc_security_group_egress_rule.description",
    "aws_vpc_security_group_egress_rule.tags_all",
}
"""What this emulator does not give back as it was set, so that each plan sets it again."""
QUEUE_INPUTS = {name: {"type": "number", "default": 5} for name in ("retention_days", "visibility_seconds", "attempts")}


@pytest.fixture
def ministack(tmp_path):
    (tmp_path / "ministack").mkdir()
    with closing(Ministack(tmp_path / "ministack", ACCOUNT)) as emulator:
        yield emulator


@pytest.fixture
def planner(ministack, open_planner, tmp_path, monkeypatch):
    for name in ("AWS_ENDPOINT_URL", "HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(name, ministack.url)
    certificate = ministack.client("acm").request_certificate(DomainName=f"*.{BASE_DOMAIN}")["CertificateArn"]
    target = {"account_id": ACCOUNT, "region": REGION, "state_bucket": "runway-second-state"}
    target |= {"base_domain": BASE_DOMAIN, "certificate_arn": certificate}
    platform = {"targets": {TARGET: target}, "environments": {"dev": {"target": TARGET, "repositories": ["acme/*"]}}}
    shutil.copytree(assets.ROOT / "examples" / "modules" / "queue", tmp_path / "queue")
    platform["modules"] = {"queue": {"source": "./queue", "apps": ["*"], "inputs": QUEUE_INPUTS}}
    (tmp_path / "platform.yaml").write_text(json.dumps(platform))
    return open_planner(platform=tmp_path / "platform.yaml")


def test_every_module_applies_and_then_plans_nothing(planner):
    applied, left = [], []

    def apply(stack, **how):
        with planner.workspace(stack, Purpose.APPLY) as workspace:
            changes = workspace.plan(**how)
            if any(change.type in UNKNOWN for change in changes):
                workspace.plan(only=[change.address for change in changes if change.type not in UNKNOWN])
            workspace.apply()
            # An apply of a part saves no output.
            left.extend(change for change in workspace.plan(**how) if change.type not in (*UNKNOWN, "output"))
        applied.append(stack)

    def deploy(wanted):
        for name in planner.survey(wanted).order:
            apply(planner.survey(wanted).stack(name))

    apply_platform(planner, TARGET, lambda _plan: None)
    left += [change for plan in plan_platform(planner, TARGET) for change in plan.changes]
    platform = planner.platform
    applied += [bootstrap_stack(platform, TARGET), networking_stack(platform, TARGET), *tier_stacks(platform, TARGET)]

    keys = {"database": True, "redis": True, "storage": True, "release": ["migrate"], "count": {"min": 1, "max": 3}}
    deploy(built(desired("shop", workers={"mail": {"command": ["mail"]}}, **keys)))
    deploy(desired("bell", expose="none", redis="dedicated", storage="dedicated"))
    deploy(desired("post", expose="none", resources={"letters": {"type": "queue"}}))
    deploy(desired("blog", image="nginx:2"))
    deploy(desired("blog", image="nginx:2", expose="internal"))
    rollback = rollback_stack(planner.survey(desired("blog", image="nginx:1", expose="internal")), ())
    apply(rollback.stack, refresh=False, only=rollback.addresses)

    assert {stack.module for stack in applied} == {name.split("/")[0] for name in assets.module_files()}
    assert {f"{change.type}.{leaf.path[0]}" for change in left for leaf in change.leaves} == FORGOTTEN
