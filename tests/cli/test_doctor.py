"""Each check of `runway doctor`, failing. tests/e2e/test_first_deploy.py has them all pass."""

import json
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from bot.adapters.terraform.tools import PROVIDER
from bot.core.spec.platform import parse_platform
from bot.core.stacks import names
from bot.flows.setup.doctor import aws as aws_checks
from bot.flows.setup.doctor import github as github_checks
from bot.flows.setup.doctor import machine
from bot.flows.setup.doctor.examine import examine
from bot.runtime.settings import BotSettings, Settings, StoreSettings
from bot.sandbox.aws import ACCOUNT, TARGET, clean_environment
from bot.sandbox.github.access import APP_ID, INSTALLATION_ID
from tests.support import PLATFORM, PLATFORM_YAML, fake_tools, lock_table


def troubles(results):
    """What did not pass, as text by check. Every failure and warning must come with its fix."""
    found = [it for it in results if it.status != "ok"]
    assert all(it.fix for it in found if it.status != "skipped")
    return {it.check: f"{it.status}: {it.detail} {it.fix}" for it in found}


def only(results, check):
    found = troubles(results)
    assert [name for name, text in found.items() if not text.startswith("skipped")] == [check], found
    return found[check]


@pytest.mark.slow
def test_in_an_empty_folder_it_says_what_to_run(tmp_path):
    env = clean_environment() | {"RUNWAY_HOME": str(tmp_path / "home"), "RUNWAY_TOOLS": str(tmp_path / "tools")}
    done = subprocess.run(
        [sys.executable, "-m", "bot", "doctor"], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (1, "")
    for command in ("runway init platform", "runway tools install --engine terraform", "runway setup"):
        assert f"`{command}`" in done.stdout
    assert done.stdout.endswith("ok: 3, failed: 4, skipped: 9\n")


def test_wrong_settings_a_broken_platform_and_readable_credentials_are_named(tmp_path, monkeypatch):
    monkeypatch.setenv("RUNWAY_ENGINE", "pulumi")
    assert "RUNWAY_ENGINE" in only(examine(), "settings")
    monkeypatch.delenv("RUNWAY_ENGINE")
    for name, path in {"HOME": "", "TOOLS": "tools", "PLATFORM": "platform.yaml"}.items():
        monkeypatch.setenv(f"RUNWAY_{name}", str(tmp_path / path))
    (tmp_path / "platform.yaml").write_text(PLATFORM_YAML.replace("eu-west-1\n", "Ireland\n"))
    stored = tmp_path / "github-app.env"
    stored.write_text("RUNWAY_GITHUB_APP_ID=1\nRUNWAY_GITHUB_PRIVATE_KEY=canary\nRUNWAY_WEBHOOK_SECRET=canary\n")
    stored.chmod(0o644)
    found = troubles(examine())
    assert "platform.yaml:4: targets.main.region" in found["platform"]
    assert "chmod 600" in found["bot settings"]
    assert "not an RSA private key" in found["app"]
    assert "canary" not in str(found)


def test_damaged_tools_an_old_git_a_missing_policy_and_a_database_that_is_down_are_named(tmp_path, monkeypatch):
    toolchain = fake_tools(tmp_path / "tools", "echo Terraform v1.2.3")
    (tmp_path / "git").write_text("#!/bin/sh\necho git version 2.34.1\n")
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    platform = parse_platform(f"{PLATFORM_YAML}policies: {{rules: {{command: [conftest]}}}}".encode(), "")
    url = "postgresql://bot:canary-password@127.0.0.1:9/runway"
    found = troubles(machine.examine(StoreSettings(home=tmp_path, tools=toolchain.root, database_url=url), platform))
    assert "2.34.1 Install git 2.38 or later" in found["git"]
    assert "v1.2.3 Remove" in found["engine"]
    assert f"Remove {PROVIDER.prefix(toolchain.root)}" in found["provider"]
    assert "no program conftest" in found["policy"]
    assert "port 9 failed" in found["database"]
    assert "canary" not in found["database"]


def test_postgresql_must_let_the_bot_make_its_tables(postgres_url, tmp_path):
    def database(url):
        settings = StoreSettings(home=tmp_path, tools=tmp_path, database_url=url)
        return next(it for it in machine.examine(settings, None) if it.check == "database")

    assert database(postgres_url).status == "ok"
    not_its_own = f"{postgres_url.rpartition('/')[0]}/postgres"
    assert "may not create tables in postgres" in troubles([database(not_its_own)])["database"]
    assert "must start with postgresql://" in troubles([database("mysql://127.0.0.1:9/runway")])["database"]


@pytest.fixture
def target(aws, open_planner):
    """Examines the sandbox's target without its roles, and with other keys. `open_planner` sets the environment."""

    def examine_target(**keys):
        platform = json.loads(Path(aws.env["RUNWAY_PLATFORM"]).read_text())
        del platform["targets"][TARGET]["plan_role"], platform["targets"][TARGET]["apply_role"]
        platform["targets"][TARGET] |= keys
        return list(aws_checks.examine(Settings(), parse_platform(json.dumps(platform).encode(), "")))

    return examine_target


def test_credentials_that_are_missing_or_for_another_account_stop_the_targets_checks(aws, target, monkeypatch):
    other = {"account_id": "999999999999", "certificate_arn": aws.certificate.replace(ACCOUNT, "999999999999")}
    results = target(**other)
    assert f"are for account {ACCOUNT}" in only(results, "credentials")
    assert [it.status for it in results] == ["failed", "skipped", "skipped", "skipped"]
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert "Unable to locate credentials" in only(target(), "credentials")


def test_each_role_is_tried(aws, target, app):
    trust = {"Effect": "Allow", "Principal": {"AWS": ACCOUNT}, "Action": "sts:AssumeRole"}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [trust]})
    role = aws.client("iam").create_role(RoleName=app, AssumeRolePolicyDocument=policy)["Role"]["Arn"]
    assert f"have {role}-gone trust them" in only(target(apply_role=f"{role}-gone"), "credentials")
    results = target(apply_role=role, plan_role=f"{role}-gone")
    assert f"assumed-role/{app}/" in results[0].detail
    assert f"Have {role}-gone trust the bot" in only(results, "plan role")


def test_a_target_is_examined_at_each_step_of_its_making(aws, target, app):
    s3, apply = aws.client("s3"), f"`runway platform apply --target {TARGET}`"
    assert f"does not exist. With `runway iam platform` attached to your credentials, run {apply}" in only(
        target(state_bucket=app), "bucket"
    )

    s3.create_bucket(Bucket=app)
    found = troubles(target(state_bucket=app, locking="dynamodb", lock_table=app))
    assert found["bucket"].startswith(f"warning: s3://{app} keeps no versions")
    assert found["lock"].startswith(f"failed: The table {app} does not exist.")
    assert found["shared stacks"].startswith("failed: Not applied yet: networking, redis-default, storage-default")

    s3.put_bucket_versioning(Bucket=app, VersioningConfiguration={"Status": "Enabled"})
    shared = "runway-sandbox-state"
    for prefix in ("environments/", "services/"):
        for entry in s3.list_objects_v2(Bucket=shared, Prefix=prefix)["Contents"]:
            s3.copy_object(Bucket=app, Key=entry["Key"], CopySource=f"{shared}/{entry['Key']}")
    assert troubles(target(state_bucket=app, **lock_table(aws, app))) == {}
    assert "Not applied yet: public load balancer 2" in only(target(balancers={"public": 2}), "shared stacks")
    assert aws.client("dynamodb").scan(TableName=app)["Items"] == []

    for name, created in (("busy", datetime.now(UTC).isoformat()), ("stuck", "2020-01-01T00:00:00Z")):
        lock = {"ID": f"{name}-id", "Who": "ci@host", "Created": created}
        s3.put_object(Bucket=app, Key=f"apps/dev/{name}/terraform.tfstate.tflock", Body=json.dumps(lock))
    text = only(target(state_bucket=app), "lock")
    assert "ID: stuck-id\nWho: ci@host" in text
    assert "busy" not in text
    assert "Contents" not in s3.list_objects_v2(Bucket=app, Prefix="doctor/")

    state = json.load(s3.get_object(Bucket=app, Key=names.SHARED_KEY)["Body"])
    state["outputs"]["listener_arn"]["value"] += "0"
    s3.put_object(Bucket=app, Key=names.SHARED_KEY, Body=json.dumps(state))
    assert "listener is gone" in troubles(target(state_bucket=app))["shared stacks"]

    def deny(action):
        statement = {"Effect": "Deny", "Principal": "*", "Action": action, "Resource": f"arn:aws:s3:::{app}/*"}
        s3.put_bucket_policy(Bucket=app, Policy=json.dumps({"Version": "2012-10-17", "Statement": [statement]}))

    deny("s3:PutObject")
    assert "docs/iam.md" in only(target(state_bucket=app), "bucket")


def test_a_quota_that_is_nearly_used_up_is_a_warning(aws, target):
    roles = aws.client("iam").get_account_summary()["SummaryMap"]["Roles"]
    try:
        aws.set_quotas({"RolesQuota": roles})
        text = only(target(), "quotas")
    finally:
        aws.set_quotas({})
    assert text.startswith("warning: In use: target groups on public load balancers: ")
    assert f"IAM roles: {roles} of {roles}; RDS instances: " in text
    assert text.endswith('For more IAM roles, have AWS raise "Roles per account" in Service Quotas.')


@pytest.fixture
def survey(own_github, monkeypatch):
    """Examines an App that is set up well, until a test changes the stand-in."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    repo = own_github.hub.create_repo("acme/shop", set())
    repo.branches["main"], repo.required_checks["main"] = "a" * 40, "runway/plan"
    own_github.hub.create_repo("globex/other", set())
    own_github.hub.hooks.url = "http://127.0.0.1:9/webhook"
    app = {"github_app_id": APP_ID, "github_private_key": own_github.hub.access.private_key, "webhook_secret": "x"}

    def examine_app(platform=PLATFORM, **fields):
        settings = BotSettings(**{"github_api_url": own_github.url, **app, **fields})
        return list(github_checks.examine(settings, platform))

    return examine_app


def answer(github, path, body, status=200):
    reply = json.dumps(body), status, {"Content-Type": "application/json"}
    github.faults.insert(0, lambda request: reply if request.path.endswith(path) else None)


def test_the_app_its_permissions_and_its_installation_are_checked(survey, own_github):
    access = own_github.hub.access
    assert troubles(survey()) == {}
    assert "401" in only(survey(github_app_id=1), "app")
    assert "to http://127.0.0.1:8/webhook at" in only(survey(public_url="http://127.0.0.1:8"), "webhook")
    listed = parse_platform(PLATFORM_YAML.replace("acme/*", "acme/shop, acme/notes").encode(), "")
    assert "not installed on acme/notes. Install it there" in only(survey(listed), "repositories")

    access.accepted = access.permissions | {"deployments": "read"}
    assert "not granted deployments: write. Have an owner accept" in only(survey(), "installation")
    access.permissions, access.accepted = access.accepted, None
    del access.permissions["members"]
    access.events.remove("push")
    assert "lacks deployments: write, members: read, the event push. Add them" in only(survey(), "permissions")

    own_github.hub.hooks.url = None
    suspended = {"account": {"login": "acme"}, "html_url": "PAGE", "permissions": {}, "suspended_at": "2020-01-01"}
    answer(own_github, f"/app/installations/{INSTALLATION_ID}", suspended | {"target_type": "Organization"})
    found = troubles(survey())
    assert found["webhook"].startswith("failed: The App has no webhook.")
    assert found["installation"] == "failed: It is suspended. Unsuspend it at PAGE."
    answer(own_github, "/app/installations", [])
    assert f"Install it at {own_github.url}/apps/runway/installations/new" in troubles(survey())["installation"]


def test_the_check_must_be_required_from_this_app_by_a_ruleset_or_classic_protection(survey, own_github):
    repo = own_github.hub.repos["acme/shop"]
    repo.required_checks["main"] = "lint"
    assert only(survey(), "required check").startswith("failed: runway/plan is not required")
    del repo.branches["main"]
    assert only(survey(), "required check").startswith("warning: There is no such branch")

    answer(own_github, "/rules/branches/main", {"message": "Upgrade to GitHub Pro"}, 403)
    cases = [(APP_ID, "everyone", None), (None, "everyone", "any source"), (1, "everyone", "another App")]
    for source, level, expected in [*cases, (APP_ID, "off", "not required")]:
        required = {"enforcement_level": level, "checks": [{"context": "runway/plan", "app_id": source}]}
        answer(own_github, "/shop/branches/main", {"protection": {"required_status_checks": required}})
        assert expected in only(survey(), "required check") if expected else troubles(survey()) == {}
