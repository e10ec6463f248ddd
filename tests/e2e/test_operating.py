"""The platform team's view of one app's life: the dashboard, Slack, the metrics and the log."""

import json
import re
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families

from bot.sandbox.bot_process import Worker
from bot.sandbox.dashboard import BotWithDashboard, allow_sign_in
from bot.sandbox.github.hooks import loopback_session
from bot.sandbox.github.limits import QUOTA
from bot.sandbox.people import wait_for
from bot.sandbox.slack import Slack
from tests.browser import chromium, sign_in
from tests.e2e.conftest import Story
from tests.support import database_secrets


def everything_stored(bot):
    if "RUNWAY_DATABASE_URL" not in bot.env:
        files = Path(bot.env["RUNWAY_HOME"]).glob("runway.db*")
        return "".join(path.read_text(errors="replace") for path in files)
    with psycopg.connect(bot.env["RUNWAY_DATABASE_URL"].replace("+psycopg", "")) as database:
        query = "SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname IN ('public', 'dbos')"
        tables = [name for (name,) in database.execute(query)]
        return str([database.execute(f"SELECT * FROM {table}").fetchall() for table in tables])


def measured(urls, name, **labels):
    texts = [loopback_session().get(url).text for url in urls]
    samples = [it for text in texts for family in text_string_to_metric_families(text) for it in family.samples]
    return [it.value for it in samples if it.name == name and labels.items() <= it.labels.items()]


@pytest.fixture
def slack():
    with closing(Slack()) as stand_in:
        yield stand_in


@pytest.mark.ci
@pytest.mark.parametrize("is_shared", [False, True], ids=["sqlite", "postgresql"])
def test_a_change_can_be_followed_from_its_check_to_aws_and_into_drift(
    aws, own_bot, own_github, slack, turnstile, tmp_path, app, is_shared, request
):
    env = slack.env | {"RUNWAY_LOG_FORMAT": "json"}
    env |= {"RUNWAY_DATABASE_URL": request.getfixturevalue("postgres_url")} if is_shared else {}
    bot = own_bot(BotWithDashboard, **env)
    env |= allow_sign_in(own_github, bot.url) | {"RUNWAY_METRICS_PORT": "0"}
    worker = own_bot(Worker, **env) if is_shared else None
    story = Story(own_github, bot, tmp_path, app)
    with chromium() as browser:
        page = browser.new_page()
        number = story.approved("first", database=True)

        # The check leads, through sign-in, to the plan.
        sign_in(page, story.author.check(number)["details_url"], "reviewer")
        expect(page.get_by_role("heading", level=1)).to_contain_text(f"Plan of {app} (dev)")
        page.get_by_role("button", name="Unfold all").click()
        expect(page.get_by_text('"ghcr.io/acme/shop:1"')).to_be_visible()
        expect(page.get_by_role("row", name='engine "postgres"')).to_be_visible()
        assert {"init", "plan", "show"} <= set(page.locator(".timings th").all_inner_texts())
        plan_run = page.url.rpartition("/")[2]

        # The comment leads to the deploy, whose log grows while it runs.
        thread = f"{bot.url}/repos/acme/{app}/threads/{number}"
        assert thread in story.plan_comment(number)
        with turnstile.closed(app, "apply"):
            with turnstile.closed(f"{app}.db", "apply") as until_held:
                merged = story.author.merge(number)
                until_held()
                page.goto(thread)
                page.get_by_role("link", name="Deploy", exact=True).last.click()
                expect(page.get_by_role("log")).to_contain_text("Plan to create")
                expect(page.get_by_role("log")).not_to_contain_text("Creation complete")
            expect(page.get_by_role("log")).to_contain_text("Creation complete")
            expect(page.locator("h1 .pill")).to_have_text("running")
        expect(page.locator("h1 .pill")).to_have_text("succeeded")
        deploy_run = page.url.rpartition("/")[2]

        # A push that nobody approved is held, which Slack hears of and cannot change.
        story.settle()
        story.author.push("main", story.file(database=True, count=3))
        (notice,) = wait_for("the notice", lambda: slack.messages)
        assert f"Deploy held: *<{bot.url}/repos/acme/{app}/apps/dev/{app}|" in notice["text"]
        assert "Not approved: count `3`" in notice["text"]
        assert "does not apply" in slack.say(bot.url, f"apply acme/{app}#{story.bot_issue().number}")
        assert re.search(rf"\* held .* runs <.*\|{merged[:7]}>", slack.say(bot.url, "status"))
        page.get_by_role("link", name="Apps").click()
        cell = page.locator(".grid td")
        expect(cell).to_contain_text(re.compile(rf"held.*{app}-dev.apps.example.test.*{merged[:7]}", re.DOTALL))
        cell.locator("summary").click()
        expect(cell.get_by_text(re.compile("^arn:aws:")).first).to_be_visible()

        # Drift is found by a command, which ends before its run would be stored in the usual course.
        aws.client("logs").put_retention_policy(logGroupName=f"/runway/dev/{app}", retentionInDays=365)
        assert aws.runway("drift", **bot.env).returncode == 2
        (notice,) = wait_for("the notice", lambda: slack.messages[1:])
        assert "retention_in_days 365 → 30" in notice["text"]
        page.get_by_role("link", name=f"{app} (dev): held").click()
        expect(page.get_by_text("drift: data loss")).to_be_visible()
        expect(page.get_by_role("row", name=re.compile("^Drift"))).to_contain_text("drifted")

    other = story.author.propose("readme", {"README.md": "More"})
    first = story.author.wait_for_check(other)
    worker = worker or own_bot(Worker, **env, RUNWAY_HOME=bot.env["RUNWAY_HOME"], RUNWAY_WARM_PROVIDER="off")
    assert "Planning" in slack.say(bot.url, f"plan acme/{app}#{other}")
    story.author.wait_for_check(other, "success", newer_than=first)
    story.settle()
    assert aws.service(app)["desiredCount"] == 1

    exporter = wait_for("the worker", lambda: re.search(r"http://\S+/metrics", worker.log.read_text()))[0]
    urls = [f"{bot.url}/metrics", exporter]
    assert measured(urls, "runway_queue_depth", queue="deploys") == [0, 0]
    assert sum(measured(urls, "runway_phase_seconds_count", phase="apply")) == 2
    assert sum(measured(urls, "runway_runs_total", kind="deploy", outcome="succeeded")) == 1
    assert sum(measured(urls, "runway_deploys_total", environment="dev", status="held")) == 1
    assert measured(urls, "runway_warm_fallbacks_total") == [0, 0]
    quotas = measured(urls, "runway_github_quota_remaining")
    assert QUOTA - own_github.limits.quota_used <= min(quotas) <= max(quotas) < QUOTA

    logs = bot.log.read_text() + worker.log.read_text()
    lines = [json.loads(line) for line in logs.splitlines()]
    guids = {delivery.guid for delivery in own_github.hub.hooks.log}
    for run in (plan_run, deploy_run):
        (delivery,) = {line["delivery"] for line in lines if line.get("run") == run}
        assert delivery in guids

    stored = everything_stored(bot)
    assert "Creation complete" in stored
    passwords = [secret["SecretString"] for secret in database_secrets(aws, app).values()]
    access = own_github.hub.access
    assert passwords
    for secret in (*passwords, *access.tokens, access.client_secret, slack.token, slack.signing_secret):
        assert secret not in logs
        assert secret not in stored
