"""AWS changes under a deployed app, or Runway's modules do."""

import json
import re
import shutil

import pytest

from bot.core.spec.catalog import AppEnv
from bot.core.stacks import names
from bot.sandbox.aws import TARGET
from tests.support import ROOT, app_yaml


def retention(aws, app, days=None):
    logs, group = aws.client("logs"), f"/runway/dev/{app}"
    if days:
        logs.put_retention_policy(logGroupName=group, retentionInDays=days)
    found = logs.describe_log_groups(logGroupNamePrefix=group)["logGroups"]
    return next(it["retentionInDays"] for it in found if it["logGroupName"] == group)


def drift(aws, story, **env):
    done = aws.runway("drift", "--json", **story.bot.env | env)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


@pytest.fixture
def new_version(tmp_path):
    """Runway as it is, with another default in a module. Returns the setting that runs it."""
    for name in ("bot", "modules", "templates"):
        shutil.copytree(ROOT / name, tmp_path / "new" / name, symlinks=True)
    shutil.copy(ROOT / "app.yaml", tmp_path / "new")
    module = tmp_path / "new/modules/ecs-service/task.tf"
    text, count = re.subn(r"(retention_in_days\s*= )\S+", r"\g<1>90", module.read_text())
    assert count == 1
    module.write_text(text)
    return {"PYTHONPATH": str(tmp_path / "new")}


@pytest.mark.ci
def test_drift_gets_one_issue_and_is_put_back_and_an_upgrade_shows_its_reach(
    own_story, aws, turnstile, new_version, app
):
    story, other = own_story(), f"{app}-b"
    files = {"runway.yaml": app_yaml(app, count={"min": 1, "max": 9}), "b/runway.yaml": app_yaml(other)}
    assert "· Deployed" in story.result(story.land("first", files))
    aws.client("ecs").update_service(
        cluster=f"runway-{TARGET}", service=names.resource_name(AppEnv(app, "dev")), desiredCount=7
    )

    upgrade = aws.runway("fleet", "plan", **story.bot.env | new_version)
    assert upgrade.returncode == 2, upgrade.stderr
    assert f"2 apps · routine: {app} (dev), {other} (dev)" in upgrade.stdout
    assert (upgrade.stdout.count("retention_in_days"), "2/2" in upgrade.stderr) == (1, True)
    assert "2 of 2 apps would change" in upgrade.stdout
    assert retention(aws, app) == 30

    retention(aws, other, 365)
    code, rows = drift(aws, story, **new_version)
    assert (code, [(it["app"], it["status"]) for it in rows]) == (2, [(other, "drifted"), (app, "clean")])
    issue = story.bot_issue()
    assert (issue.title, rows[0]["issue"]) == (f"Runway: {other} (dev) has drifted", issue.number)

    story.reviewer.say(issue.number, "/runway plan")
    comment = story.last_reply(issue.number)
    assert re.search(r"(?s)Worst risk: data loss.*365.*30", comment)
    assert len(story.author.bot_comments(story.bot_issue().number)) == 1
    assert "needs write access" in story.answer(story.outsider, issue.number, "/runway apply")
    assert retention(aws, other) == 365
    story.author.say(issue.number, re.search(r"`(/runway apply \w+)", comment)[1])
    assert "· Deployed" in story.result(issue.number)
    assert (retention(aws, other), issue.is_open) == (30, False)
    assert "No drift" in story.author.bot_comments(issue.number)[0]
    assert aws.service(app)["desiredCount"] == 7
    assert len(turnstile.runs(app, "apply")) == 1


@pytest.mark.ci
def test_the_commands_tell_a_clean_app_from_one_being_deployed_and_from_an_error(own_story, aws, turnstile, app):
    story = own_story()
    story.deployed()
    assert drift(aws, story)[0] == 0
    assert aws.runway("fleet", "plan", **story.bot.env).returncode == 0
    number = story.approved("next", image="nginx:2")
    with turnstile.closed(app, "apply") as wait_until_held:
        story.author.merge(number)
        wait_until_held()
        code, (row,) = drift(aws, story)
        assert (code, row["status"], row["cause"]) == (0, "skipped", "a deploy is in progress")
    story.settle()
    code, (row,) = drift(aws, story, AWS_ENDPOINT_URL="http://127.0.0.1:9", AWS_MAX_ATTEMPTS="1")
    assert (code, row["status"]) == (1, "error")
