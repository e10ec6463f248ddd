import json
import os
import re
import subprocess
import sys
from contextlib import closing

import pytest

from bot.sandbox.aws import Aws, clean_environment
from bot.sandbox.github.bare import git
from tests.support import ROOT, app_yaml, plan_json, resource

pytestmark = pytest.mark.slow  # each test starts the program anew

EXAMPLE = str(ROOT / "examples/shop/runway.yaml")

NO_AWS = {
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}


def runway(*arguments, **env):
    command = [sys.executable, "-m", "bot", *map(str, arguments)]
    return subprocess.run(command, env=clean_environment() | NO_AWS | env, capture_output=True, text=True)


@pytest.fixture
def file(tmp_path, app):
    (path := tmp_path / "runway.yaml").write_text(app_yaml(app))
    return str(path)


def test_validate_needs_no_settings_and_prints_each_environments_spec():
    done = runway("validate", EXAMPLE, "--json", RUNWAY_ENGINE="nonsense")
    specs = json.loads(done.stdout)
    assert (done.returncode, list(specs)) == (0, ["dev", "prod"])
    assert (specs["dev"]["count"], specs["prod"]["variables"]) == (1, {"LOG_LEVEL": "info"})


def test_validate_prints_every_problem_and_exits_one(tmp_path):
    (path := tmp_path / "runway.yaml").write_text("name: shop\nimage: x\nprot: 1\ncpu: 3\n")
    done = runway("validate", path)
    assert (done.returncode, done.stdout) == (1, "")
    assert [line.split(": ")[0] for line in done.stderr.splitlines()] == [f"{path}:3", f"{path}:4"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["validate", "nowhere.yaml"], "nowhere.yaml: cannot read it"),
        (["plan", EXAMPLE, "--env", "dve"], 'does not run in "dve"'),
        (["plan", EXAMPLE], "Set RUNWAY_PLATFORM"),
        (["plan", EXAMPLE, "--evn", "dev"], "No such option"),
        (["summarize", EXAMPLE], "not the output of"),
        (["serve"], "RUNWAY_GITHUB_APP_ID is not set"),
    ],
)
def test_a_mistake_exits_one_with_its_cause_and_no_traceback(arguments, expected):
    done = runway(*arguments)
    assert done.returncode == 1
    assert expected in done.stderr
    assert "Traceback" not in done.stderr


def test_render_writes_a_stack_with_its_module_and_spares_a_foreign_file(tmp_path):
    arguments = ("render", EXAMPLE, "--env", "dev", "--out", tmp_path)
    env = {"RUNWAY_PLATFORM": str(ROOT / "examples/platform.yaml")}
    first, second = (runway(*arguments, **env) for _ in range(2))
    assert (first.returncode, second.returncode) == (0, 0)
    assert "If the app's database is or was restored, do not apply this" in first.stderr
    assert "apps/dev/shop/terraform.tfstate" in (tmp_path / "main.tf").read_text()
    assert [module.name for module in (tmp_path / "modules").iterdir()] == ["ecs-service"]
    (tmp_path / "main.tf").write_text("# mine")
    assert runway(*arguments, **env).returncode == 1
    assert (tmp_path / "main.tf").read_text() == "# mine"


def test_summarize_masks_and_counts_a_plan_saved_by_powershell(tmp_path):
    secret = resource("create", None, {"password": "canary"}, after_sensitive={"password": True})
    (path := tmp_path / "plan.json").write_text(plan_json(secret), encoding="utf-16")
    assert "password = (sensitive)" in runway("summarize", path).stdout
    summary = json.loads(runway("summarize", path, "--json").stdout)
    zeros = dict.fromkeys(("update", "replace", "delete", "import", "move", "forget", "outputs"), 0)
    assert (summary["counts"], len(summary["fingerprint"])) == ({"create": 1, **zeros}, 64)


@pytest.mark.parametrize(
    ("example", "env", "stacks"),
    [
        ("shop", "prod", ["db", "release", "storage"]),
        ("notes", "prod", ["build"]),
        ("dashboards", "dev", []),
        ("n8n", "dev", ["db", "redis"]),
        ("mastodon", "dev", ["bucket", "db", "redis", "release", "storage"]),
    ],
)
def test_each_example_validates_and_renders(example, env, stacks, tmp_path):
    file, platform = ROOT / "examples" / example / "runway.yaml", str(ROOT / "examples/platform.yaml")
    assert runway("validate", file).returncode == 0
    done = runway("render", file, "--env", env, "--out", tmp_path, "--offline", RUNWAY_PLATFORM=platform)
    assert (done.returncode, done.stderr) == (0, "")
    assert sorted(path.parent.name for path in tmp_path.glob("*/main.tf")) == stacks
    assert f"apps/{env}/{example}/terraform.tfstate" in (tmp_path / "main.tf").read_text()


def test_render_says_how_to_make_a_generated_secret_and_writes_none(tmp_path):
    file, platform = ROOT / "examples/n8n/runway.yaml", str(ROOT / "examples/platform.yaml")
    done = runway("render", file, "--out", tmp_path, "--offline", RUNWAY_PLATFORM=platform)
    assert "create-secret --name runway/dev/n8n/@generated/N8N_ENCRYPTION_KEY" in done.stdout
    assert ":secret:runway/dev/n8n/@generated/N8N_ENCRYPTION_KEY" in (tmp_path / "main.tf").read_text()


def test_a_source_has_the_same_tag_in_a_checkout_and_outside_one(tmp_path):
    def tag():
        out, platform = tmp_path / "out", str(ROOT / "examples/platform.yaml")
        done = runway("render", tmp_path / "app/deploy/runway.yaml", "--out", out, RUNWAY_PLATFORM=platform)
        return re.search(r"src-\w{40}", done.stdout + done.stderr)[0]

    (tmp_path / "app/deploy").mkdir(parents=True)
    (tmp_path / "app/deploy/runway.yaml").write_text("name: shop\nbuild: ..\n")
    (tmp_path / "app/Dockerfile").write_text("FROM scratch\n")
    outside = tag()
    for command in (["init"], ["add", "app"], ["commit", "--message", "Add the app"]):
        git(tmp_path, *command)
    (tmp_path / "app/untracked.txt").write_text("x")
    assert tag() == outside


def test_a_missing_tier_stack_is_one_sentence_that_names_the_command(aws, tmp_path):
    platform = json.loads((aws.folder / "platform.yaml").read_text())
    platform["environments"]["dev"]["tier"] = "new"
    (tmp_path / "platform.yaml").write_text(json.dumps(platform))
    (tmp_path / "runway.yaml").write_text(app_yaml("shop", redis=True))
    done = aws.runway("plan", str(tmp_path / "runway.yaml"), RUNWAY_PLATFORM=str(tmp_path / "platform.yaml"))
    assert done.stderr == (
        'The shared stack services/redis-new of target "sandbox" does not exist yet: run `runway platform apply`.\n'
    )


@pytest.mark.full
def test_a_new_account_comes_up_with_opentofu_and_a_lock_table(tools, file, app, tmp_path):
    with closing(Aws(tmp_path / "aws")) as aws:
        aws.env["RUNWAY_ENGINE"] = "tofu"
        zone = aws.client("route53").create_hosted_zone(Name="example.test", CallerReference="1")["HostedZone"]["Id"]
        aws.write_platform({"dev": {}}, locking="dynamodb", hosted_zone_id=zone.split("/")[-1])
        assert "run `runway platform apply`" in aws.runway("plan", file).stderr
        assert aws.runway("platform", "plan").returncode == 2
        assert "Pass --yes" in aws.runway("platform", "apply").stderr
        assert aws.client("s3").list_buckets()["Buckets"] == []

        aws.apply_platform()
        again = aws.runway("platform", "plan")
        assert again.returncode == 0, again.stdout
        assert aws.runway("plan", file).returncode == 2

        lock = {"LockID": {"S": "runway-sandbox-state/environments/shared/terraform.tfstate"}}
        holder = {"Info": {"S": json.dumps({"ID": "lock-123", "Who": "ann@laptop"})}}
        aws.client("dynamodb").put_item(TableName="runway-locks", Item=lock | holder)
        assert "ann@laptop" in aws.runway("platform", "apply", "--yes", RUNWAY_LOCK_TIMEOUT="0").stderr


def test_credentials_for_another_account_are_refused(aws, file, tmp_path):
    def plan(platform):
        (tmp_path / "platform.yaml").write_text(json.dumps(platform))
        done = aws.runway("plan", file, RUNWAY_PLATFORM=str(tmp_path / "platform.yaml"), RUNWAY_HOME=str(tmp_path))
        assert done.returncode == 1
        return done.stderr

    platform = json.loads((aws.folder / "platform.yaml").read_text().replace("123456789012", "999999999999"))
    assert plan(platform).startswith("Could not assume the role arn:aws:iam::999999999999:role/sandbox-plan")
    del platform["targets"]["sandbox"]["plan_role"], platform["targets"]["sandbox"]["apply_role"]
    assert "for account 123456789012, and the target is account 999999999999" in plan(platform)
