"""Workers, the release, exposure and what a rollback returns to."""

import pytest

from bot.core.deploy.release import Task, tail
from bot.core.deploy.secrets import Secret, remedy
from bot.core.report.explain import explain
from bot.core.spec.app_file import parse_app
from bot.core.spec.problems import InvalidFile
from bot.core.spec.rollback import rolled_back
from bot.core.stacks.routes import clash, route_of
from tests.support import PLATFORM, app_plan, app_stack, built, desired, resource

BASE = "name: shop\nimage: shop:1\n"
TARGET = PLATFORM.targets["main"]


def test_a_worker_is_sized_like_the_app_and_an_environment_edits_or_drops_it():
    text = BASE + (
        "workers: {mail: {command: [celery]}, pdf: {command: [pdf], memory: 2048}}\n"
        "environments:\n  dev: {workers: {pdf: null}}\n  prod: {cpu: 512, memory: 1024, workers: {mail: {count: 3}}}\n"
    )
    dev, prod = (spec.resolved()["workers"] for spec in parse_app(text.encode(), "runway.yaml").specs.values())
    assert dev == {"mail": {"command": ["celery"], "count": 1, "cpu": 256, "memory": 512}}
    assert prod == {
        "mail": {"command": ["celery"], "count": 3, "cpu": 512, "memory": 1024},
        "pdf": {"command": ["pdf"], "count": 1, "cpu": 512, "memory": 2048},
    }


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("workers: {mail: {count: 2}}", '"workers.mail.command" is missing'),
        ("workers: {mail: {command: []}}", "no program is named"),
        ("workers: {mail: {command: [a], cuont: 2}}", 'Did you mean "count"?'),
        ("workers: {Mail_1: {command: [a]}}", 'Try "mail-1"'),
        ("workers: {mail: {command: [a], cpu: 1024}}", 'cannot pair 512 MiB with cpu 1024 for "mail"'),
        ("workers: {mail: {command: [a], cpu: 300}}", "Fargate has no size 300"),
        ("workers: [mail]", "expected a map"),
        ("release: python manage.py migrate", "expected a list"),
        ("release: []", "no program is named"),
        ("release_timeout: 10m", "a whole number from 1 to 86400"),
        ("expose: private", "'public', 'internal' or 'none'"),
        ("grants: orders", "expected a list"),
        ("registry_secret: user:pass word", "never the secret itself"),
    ],
)
def test_a_mistake_is_named_at_its_line(line, expected):
    with pytest.raises(InvalidFile) as caught:
        parse_app(f"{BASE}{line}\n".encode(), "runway.yaml")
    (problem,) = caught.value.problems
    assert problem.line == 3
    assert expected in str(problem)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"expose": "none", "custom_domain": "a.example.com"}, "is not on the internet"),
        ({"image": None, "build": ".", "registry_secret": "ghcr"}, "takes no password"),
        ({"release": ["x" * 60_000]}, "ECS has room for"),
    ],
)
def test_keys_that_do_not_go_together_are_refused(keys, expected):
    with pytest.raises(InvalidFile, match=expected):
        desired(**keys)


def test_apps_without_a_listener_take_no_route():
    one, other = (
        route_of(it.unit, it.spec, TARGET) for it in (desired(name, expose="none", priority=5) for name in "ab")
    )
    assert clash(one, [other]) is None


def test_the_service_does_not_depend_on_the_release():
    assert app_stack(desired(release=["migrate"]), PLATFORM) == app_stack(desired(), PLATFORM)


def test_a_rollback_takes_the_image_and_variables_and_leaves_secrets_counts_and_data():
    moved = {"KEY": "typed", "DATABASE_URL": "mine"}
    earlier = desired(image="shop:1", registry_secret="ghcr", variables={"A": "1", **moved}, secrets={"OPEN": "open"})
    kept = {"count": 5, "database": True, "secrets": {"KEY": "key"}}
    now = built(desired(variables={"A": "2", "NEW": "1", "OPEN": "now"}, **kept))
    expected = desired(image="shop:1", registry_secret="ghcr", variables={"A": "1", "OPEN": "now"}, **kept)
    assert rolled_back(now, earlier) == expected
    assert rolled_back(now, built(earlier, "src-0")).source.tag == "src-0"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"exit_code": 0, "ended_by_itself": True}, None),
        ({"exit_code": 137, "ended_by_itself": True, "reason": "OOM"}, "The release exited with code 137 (OOM)."),
        ({"exit_code": 0, "reason": "Stopped by ann"}, "The release did not finish: Stopped by ann."),
        ({"reason": "CannotPullContainerError"}, "The release did not finish: CannotPullContainerError."),
    ],
)
def test_only_a_release_that_exits_zero_by_itself_has_succeeded(fields, expected):
    assert Task("arn", 0, has_stopped=True, **fields).failure == expected


@pytest.mark.slow
def test_the_tail_of_a_log_is_short_plain_and_masked():
    lines = ["STRIPE=sk_1", "{'db_password': 'hunter2'}", "\x1b[31mfailed\x1b[0m\nat line 3"]
    assert tail(lines, ["STRIPE"]) == "STRIPE=***\n{'db_password': ***\nfailed\nat line 3"
    long = tail([*["x" * 100_000] * 50, "the cause"], [])
    assert long.endswith("…\nthe cause")
    assert len(long) < 3100


def test_a_deleted_secret_is_to_be_restored_as_its_name_is_still_taken():
    assert remedy("runway/dev/shop/a", "VALUE", Secret.DELETED, TARGET).splitlines()[1] == (
        "  aws secretsmanager restore-secret --secret-id runway/dev/shop/a --region eu-west-1"
    )


def test_what_workers_have_from_the_app_is_said_once_and_what_is_theirs_by_name():
    def definition(address, **after):
        before = {"cpu": "256", "container_definitions": '[{"name": "app", "image": "a:1"}]'}
        after = before | {"container_definitions": '[{"name": "app", "image": "a:2"}]', **after}
        return resource("delete+create", before, after, address=address, entry={"type": "aws_ecs_task_definition"})

    plan = app_plan(
        definition("module.service.aws_ecs_task_definition.this"),
        definition('module.service.aws_ecs_task_definition.worker["mail"]', cpu="512"),
        definition('module.service.aws_ecs_task_definition.worker["pdf"]'),
        definition("module.release.aws_ecs_task_definition.this"),
    )
    assert [entry.text for entry in explain(plan.changes)] == [
        "image: a:1 → a:2, rolling deploy",
        "workers.mail.cpu: 256 → 512, rolling deploy",
    ]
