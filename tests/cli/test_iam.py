"""`runway iam`. The stories check that its policies are enough, and tests/core/iam that AWS knows their names."""

import json
from fnmatch import fnmatchcase

import pytest
from typer.testing import CliRunner

from bot.cli.main import app as runway
from bot.core.iam.permissions import Role
from bot.core.iam.policy import INLINE_LIMIT, MANAGED_LIMIT, size
from bot.core.iam.simulation import questions
from bot.core.spec.platform import parse_platform
from tests.support import PLATFORM_YAML

ACCOUNT = "111111111111"


def target(name, account=ACCOUNT, region="eu-west-1", partition="aws", **keys):
    certificate = f"arn:{partition}:acm:{region}:{account}:certificate/abc"
    served = {"base_domain": f"{name}.example.com", "certificate_arn": certificate}
    return {name: {"account_id": account, "region": region, "state_bucket": f"{name}-state", **served, **keys}}


@pytest.fixture
def iam(tmp_path, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.setenv("RUNWAY_PLATFORM", str(tmp_path / "platform.yaml"))

    def run(targets, *arguments):
        environments = {"dev": {"target": next(iter(targets)), "repositories": ["acme/*"]}}
        (tmp_path / "platform.yaml").write_text(json.dumps({"targets": targets, "environments": environments}))
        return CliRunner().invoke(runway, ["iam", *arguments])

    return run


def grants(*printed):
    statements = [statement for it in printed for statement in json.loads(it.stdout)["Statement"]]
    return {(action, arn) for it in statements for action in it["Action"] for arn in it["Resource"]}


def allows(printed, action, resource="*"):
    return any(fnmatchcase(action, actions) and fnmatchcase(resource, arns) for actions, arns in grants(printed))


def test_the_plan_role_reads_every_stack_but_no_file_and_no_secret_of_an_app(iam):
    printed = iam(target("main"), "plan")
    assert (printed.exit_code, printed.stderr) == (0, "")
    assert allows(printed, "elasticache:DescribeReplicationGroups")
    assert allows(printed, "cloudfront:GetDistribution")
    assert allows(printed, "application-autoscaling:DescribeScalableTargets")
    assert allows(printed, "s3:GetBucketPolicy", "arn:aws:s3:::runway-files-default-1")
    assert not allows(printed, "s3:GetObject", "arn:aws:s3:::runway-files-default-1/dev/shop/a")
    secrets = f"arn:aws:secretsmanager:eu-west-1:{ACCOUNT}:secret:runway/dev/shop"
    assert allows(printed, "secretsmanager:GetSecretValue", f"{secrets}/@database/password-1")
    assert not allows(printed, "secretsmanager:GetSecretValue", f"{secrets}/stripe-1")


@pytest.mark.parametrize(
    ("role", "keys", "action", "resource"),
    [
        ("plan", {"locking": "dynamodb"}, "dynamodb:GetItem", "dynamodb:eu-west-1:{}:table/runway-locks"),
        (
            "apply",
            {"locking": "dynamodb", "lock_table": "held"},
            "dynamodb:PutItem",
            "dynamodb:eu-west-1:{}:table/held",
        ),
        ("platform", {"hosted_zone_id": "Z1"}, "route53:ChangeResourceRecordSets", "route53:::hostedzone/Z1"),
        ("apply", {"plan_role": f"arn:aws:iam::{ACCOUNT}:role/planner"}, "sts:AssumeRole", "iam::{}:role/planner"),
    ],
)
def test_a_key_of_the_target_adds_what_it_needs(iam, role, keys, action, resource):
    arn = f"arn:aws:{resource.format(ACCOUNT)}"
    assert allows(iam(target("main", **keys), role), action, arn)
    assert not allows(iam(target("main"), role), action, arn)


def test_no_network_may_be_made_where_one_is_given(iam):
    subnets = ["subnet-0aaaaaaa", "subnet-0bbbbbbb"]
    given = target("main", vpc={"id": "vpc-0123abcd", "public_subnets": subnets, "app_subnets": subnets})
    assert [allows(iam(it, "platform"), "ec2:CreateRoute") for it in (target("main"), given)] == [True, False]


def test_arns_are_in_the_targets_partition_and_one_policy_cannot_span_two(iam):
    targets = target("china", region="cn-north-1", partition="aws-cn") | target("main", "222222222222")
    arns = {arn for _, arn in grants(iam(targets, "apply", "--target", "china"))} - {"*"}
    assert {arn.split(":")[1] for arn in arns} == {"aws-cn"}
    assert "cannot span the partitions aws and aws-cn" in str(iam(targets, "apply").exception)


def test_it_covers_every_target_or_those_named_and_says_when_that_does_not_suit_the_roles(iam):
    role = {"apply_role": "arn:aws:iam::222222222222:role/deployer"}
    targets = target("main") | target("west", region="us-west-2") | target("prod", "222222222222", **role)
    each = {name: iam(targets, "plan", "--target", name) for name in targets}
    assert grants(iam(targets, "plan")) == grants(*each.values())
    assert (ACCOUNT in each["prod"].stdout, each["prod"].stderr) == (False, "")
    assert "use different roles" in iam(targets, "plan").stderr
    assert "serve west too" in each["main"].stderr
    assert iam(targets, "plan", "--target", "main", "--target", "west").stderr == ""
    assert 'Did you mean "prod"?' in str(iam(targets, "plan", "--target", "prd").exception)


@pytest.mark.parametrize(("role", "limit"), [("plan", MANAGED_LIMIT), ("apply", INLINE_LIMIT)])
def test_one_targets_policy_is_one_document_even_with_the_longest_names(iam, role, limit):
    longest = target("a" * 20, region="ap-southeast-2", state_bucket="b" * 63, locking="dynamodb", hosted_zone_id="Z1")
    assert size(json.loads(iam(longest, role).stdout)) <= limit


@pytest.mark.slow
def test_a_long_policy_comes_in_parts_that_each_fit_and_together_allow_the_same(iam):
    assert "inline policy (`aws iam put-role-policy`), or as 2 managed" in iam(target("main"), "apply").stderr
    assert "Attach it as 2 managed" in iam(target("main", hosted_zone_id="Z1"), "platform").stderr
    targets = {name: keys for n in range(20) for name, keys in target(f"region-{n}", region=f"eu-west-{n}").items()}
    whole = iam(targets, "apply")
    assert "inline" not in whole.stderr
    count = int(whole.stderr.split("as ")[-1].split()[0])
    parts = [iam(targets, "apply", "--part", str(number + 1)) for number in range(count)]
    assert max(size(json.loads(part.stdout)) for part in parts) <= MANAGED_LIMIT
    assert grants(*parts) == grants(whole)
    assert f"this policy has {count}" in str(iam(targets, "apply", "--part", str(count + 1)).exception)


@pytest.mark.parametrize(("public", "expected"), [(1, {"runway-main"}), (3, {"runway-main", "rw2-main", "rw3-main"})])
def test_the_simulator_is_asked_only_about_load_balancers_that_the_target_has(public, expected):
    text = PLATFORM_YAML.replace("acme-state", f"acme-state\n    balancers: {{public: {public}}}")
    asked = questions(Role.APPLY, parse_platform(text.encode(), "platform.yaml"), "main")
    assert {arn.split("/")[2] for it in asked for arn in it.resources if ":listener/" in arn} == expected
