"""Databases, from the pull request that adds one to the one that removes it."""

import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest

from bot.core.plans.engine import Purpose
from bot.sandbox.aws import clean_environment
from tests.mishaps import faults
from tests.support import app_yaml, database_secrets, desired

LIVE = {"live": {}}


def applied_stacks(story):
    return re.findall(rf"\[TIMING\] apply .*state=apps/\w+/{story.app}/(\w+)", story.bot.log.read_text())


@pytest.mark.ci
def test_one_pull_request_adds_a_database_and_uses_it(story, aws, planner):
    story.deployed()
    number = story.approved("database", database=True)
    comment = story.plan_comment(number)
    assert re.search(r'secrets\[DATABASE_URL\].valueFrom = "arn:aws:secretsmanager:\S+PLACEHOLDER"', comment)
    assert aws.database(story.app) is None

    story.author.push("database", story.file(database=True, image="evil:1"))
    assert story.settled_check(number) == "action_required"
    assert '"ghcr.io/acme/shop:1" -> "evil:1"' in story.plan_comment(number)
    story.author.push("database", story.file(database=True))
    assert story.settled_check(number) == "success"
    story.author.merge(number)
    assert "· Deployed" in story.result(number)
    assert applied_stacks(story) == ["terraform", "db", "terraform"]
    assert story.pending_changes(planner) == []

    stored, database = database_secrets(aws, story.app), aws.database(story.app)
    password, host = stored["password"]["SecretString"], database["Endpoint"]["Address"]
    assert stored["url"]["SecretString"] == f"postgresql://app:{password}@{host}:5432/app?sslmode=require"
    assert aws.service(story.app)["container"]["secrets"] == [
        {"name": "DATABASE_URL", "valueFrom": stored["url"]["ARN"]}
    ]

    s3, bucket = aws.client("s3"), "runway-sandbox-state"
    versions = s3.list_object_versions(Bucket=bucket, Prefix=f"apps/dev/{story.app}/")["Versions"]
    states = [s3.get_object(Bucket=bucket, Key=it["Key"], VersionId=it["VersionId"])["Body"].read() for it in versions]
    kept = [path.read_bytes() for path in Path(story.bot.env["RUNWAY_HOME"]).glob("runway.db*")]
    with planner.open(
        planner.survey(desired(story.app, database={"storage_gb": 99})), "db", Purpose.PREVIEW
    ) as workspace:
        assert workspace.plan()
        plan = workspace.show()
    comments = "".join(story.author.bot_comments(number)).encode()
    assert len(password) == 40
    assert not any(password.encode() in it for it in (*states, *kept, plan, comments, story.bot.log.read_bytes()))

    dropped = story.land("drop", story.file(), destroy=True)
    assert "· Deployed" in story.result(dropped)
    assert applied_stacks(story)[3:] == ["terraform", "db"]
    assert aws.database(story.app) is None
    assert "secrets" not in aws.service(story.app)["container"]
    assert story.pending_changes(planner) == []


def test_a_production_database_is_guarded_until_its_destroy_is_approved_and_applied(story, aws, planner, turnstile):
    story.deployed(database=True, environments=LIVE)
    database, secret = aws.database(story.app, "live"), database_secrets(aws, story.app, "live")["url"]
    assert (database["MultiAZ"], database["DeletionProtection"], database["BackupRetentionPeriod"]) == (True, True, 14)

    number = story.author.propose("remove", {"runway.yaml": None, "runway.yaml.old": app_yaml(story.app)})
    assert "lifts its deletion protection" in story.plan_comment(number)
    story.reviewer.review(number)
    assert story.settled_check(number) == "action_required"
    story.repo.required_checks.clear()
    story.author.merge(number)
    assert "Deploy held" in story.result(number)
    assert aws.database(story.app, "live")["DeletionProtection"]
    assert aws.service(story.app, "live")

    with faults(aws, {"DeleteDBInstance": "refuse"}):
        story.reviewer.say(number, "/runway apply --destroy")
        assert "Deploy failed" in story.result(number)
    assert aws.service(story.app, "live") is None
    assert aws.database(story.app, "live")["DeletionProtection"]

    with turnstile.closed(f"{story.app}.db", "apply") as wait_until_held:
        story.reviewer.say(number, "/runway apply")
        wait_until_held()
        assert not aws.database(story.app, "live")["DeletionProtection"]
    assert "Removed" in story.result(number)
    assert aws.database(story.app, "live") is None
    assert story.pending_changes(planner, "live") == []
    snapshots = aws.client("rds").describe_db_snapshots(SnapshotType="manual")["DBSnapshots"]
    assert [
        it for it in snapshots if it["DBSnapshotIdentifier"].startswith(f"{database['DBInstanceIdentifier']}-final-")
    ]
    deleted = aws.client("secretsmanager").describe_secret(SecretId=secret["ARN"])
    assert (deleted["DeletedDate"] - datetime.now(UTC)).days in (29, 30)

    story.deployed("again", database=True, environments=LIVE)  # while the old secrets keep their names
    assert story.pending_changes(planner, "live") == []


@pytest.mark.ci
def test_stacks_rendered_and_applied_by_hand_leave_the_bot_nothing_to_do(story, aws, tools, tmp_path):
    files = story.file(database=True, redis=True)
    (file := tmp_path / "runway.yaml").write_text(files["runway.yaml"])
    before = aws.runway("plan", str(file), "--env", "dev")
    assert (before.returncode, before.stderr) == (2, "")
    assert "service: 9 to create" in before.stdout

    rendered = aws.runway("render", str(file), "--env", "dev", "--out", str(tmp_path / "out"))
    (tmp_path / "cli.tfrc").write_text(tools["terraform"].cli_config)
    env = clean_environment() | aws.env | {"TF_CLI_CONFIG_FILE": str(tmp_path / "cli.tfrc")}
    for folder in re.search("Apply in this order: (.*)", rendered.stdout)[1].split(", "):
        for command in (["init"], ["apply", "-auto-approve"]):
            subprocess.run([tools["terraform"].executable, *command], cwd=folder, env=env, check=True)
    assert aws.database(story.app)
    assert aws.runway("plan", str(file), "--env", "dev").returncode == 0
    number = story.author.propose("adopt", files)
    assert story.settled_check(number) == "success"
    assert "No changes" in story.plan_comment(number)
