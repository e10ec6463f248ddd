"""What the pages say after the real flows have run, with everything else in memory."""

import re
import time
from dataclasses import replace

import pytest

from bot.adapters.store.deploys import Deploys
from bot.adapters.store.overview import Overview
from bot.core.deploy.app_logs import LogEvent
from bot.core.deploy.owners import Owner
from bot.core.errors import RunwayError
from bot.core.spec.catalog import AppEnv
from bot.core.stacks import names
from bot.core.times import to_the_second
from bot.sandbox.people import wait_for
from tests.flows.operate.test_drift import check_drift
from tests.memory.world import platform_of
from tests.offered import offering, queue
from tests.previews import DOMAIN, platform_with_previews
from tests.web.watched import element, text_of

pytestmark = pytest.mark.slow
ON_CALL = {"dev": {"on_call": ["sam"], "approvals": 1}}
LIVE, NEXT = 'id="live"', 'aria-label="What next"'
MARKUP = "<img src=x onerror=alert(1)> [x](javascript:alert(1)) `*"


def merged(story, branch, **keys):
    number = story.approved(branch, **keys)
    story.author.merge(number)
    story.settle()
    return number


def rollouts(story, outcome, process=""):
    story.aws.simulate("rollouts", f"dev/{story.app}{process}", outcome)


def assert_is_in_the_comment(story, number, advice):
    """Word for word."""

    def words(text):
        return re.findall(r"[\w/][\w/-]*", text)

    said = advice.removeprefix("What next").partition("So far:")[0].partition("Comment on #")[0]
    comment = story.result(number).replace("```text", "")
    assert len(words(said)) > 10
    assert " ".join(words(said)) in " ".join(words(comment))


def test_what_runs_and_who_did_it_through_a_failed_rollout_a_rollback_a_restart_a_job_and_a_teardown(watch, app):
    seen = watch(ON_CALL)
    story, sam = seen.story, seen.story.writer("sam")
    rest = {
        "workers": {"mail": {"command": ["mail"], "count": 2}},
        "jobs": {"tidy": {"command": ["tidy"], "schedule": "0 3 * * *"}},
        "database": True,
    }
    story.deployed("v1", image="shop:1.6", **rest)
    cell = seen.read("/", f'id="app/{story.repo.id}/{app}/dev"')
    assert "deployed shop:1.6 count 1 workers mail jobs tidy resources database" in cell
    assert f'class="name" href="{seen.path()}">{app}</a>' in seen.get("/").text
    live = seen.read(seen.path(), LIVE)
    assert 'Workers mail count 2 command ["mail"] Jobs tidy command ["tidy"] schedule 0 3 * * *' in live
    assert "Resources database instance db.t4g.micro" in live

    rollouts(story, "FAILED")
    failed = merged(story, "v2", image="shop:1.7.0", count=5, **rest)
    assert (story.aws.service(app)["desiredCount"], "Deploy failed" in story.result(failed)) == (5, True)
    assert f"failed #{failed} applied in part shop:1.6 count 5" in seen.read("/")
    assert seen.read(seen.path(), LIVE).startswith("Image shop:1.6 Count 5")
    assert "Workers mail count 2" in seen.read(seen.path(), LIVE)
    assert "Jobs tidy image shop:1.7.0 command" in seen.read(seen.path(), LIVE)
    assert "image shop:1.6 → shop:1.7.0 not live count 1 → 5 applied" in seen.history()[0]
    for path in (seen.path(), f"/runs/{seen.runs()[0].id}"):
        advice = seen.read(path, NEXT)
        assert_is_in_the_comment(story, failed, advice)
        assert "someone with write access can comment /runway apply to try again" in advice
        assert f'href="{seen.github_url}/issues/{failed}"' in element(seen.get(path).text, NEXT)

    rollouts(story, "COMPLETED")
    number = story.planned("v3", image="shop:1.7.1", count=5, **rest)
    story.wait(61)
    story.reviewer.review(number)
    story.wait(62)
    sam.merge(number)
    story.settle()
    pull, run = story.repo.pull(number), seen.runs()[0]
    assert run.totals == "image 1.6 → 1.7.1, count 1 → 5"
    for text in (seen.history()[0], seen.read(f"/runs/{run.id}", 'id="story"')):
        assert (
            f"Written by {story.author.login} in #{number} {to_the_second(pull.opened_at)} "
            f"Approved by {story.reviewer.login} in #{number} {to_the_second(pull.reviews[0].at)} "
            f"Merged by sam in #{number} {to_the_second(pull.merged_at)}"
        ) in text
        assert "image shop:1.6 → shop:1.7.1 count 1 → 5 already applied by the failed deploy of" in text
    overtaken = seen.read(f"/runs/{seen.runs()[1].id}")
    assert ("Something newer has taken its place" in overtaken, "/runway apply" in overtaken) == (True, False)

    first, newest = (story.repo.pull(it).merge_commit[:7] for it in (1, number))
    with story.aws.held_lock(app):
        sam.say(number, f"/runway rollback {app} dev")
        story.settle()
    assert f"The rollback of {app} (dev) failed. Nothing was changed." in seen.read(seen.path(), NEXT)
    assert seen.history()[0].startswith(f"Rollback to {first} failed")

    rollouts(story, "EXITING")
    sam.say(number, f"/runway rollback {app} dev")
    story.settle()
    for path in (seen.path(), f"/runs/{seen.runs('rollback')[0].id}"):
        assert f"The rollback of {app} (dev) failed." in seen.read(path, NEXT)
        assert f"/runway rollback {app} dev. Someone on call" in seen.read(path, NEXT)
    assert "rollback failed applied in part shop:1.7.1 or shop:1.6 count 5" in seen.read("/")
    assert f"The failed rollback to {first} was applied in part" in seen.read(seen.path(), LIVE)

    rollouts(story, "COMPLETED")
    sam.say(number, f"/runway rollback {app} dev")
    asked_at = to_the_second(story.world.hub.now())
    story.settle()
    assert seen.read(seen.path(), LIVE).startswith(
        f"Image shop:1.6 Count 5 Commit {first} Rolled back by sam from {newest}"
    )
    assert f"Asked for by sam in #{number} {asked_at} image shop:1.7.1 → shop:1.6" in seen.history()[0]
    assert seen.runs("rollback")[0].totals == "image 1.7.1 → 1.6"

    for command, title in ((f"restart {app} dev", f"Restart of {first}"), (f"run {app} dev tidy", "Job tidy")):
        story.wait(61)
        sam.say(number, f"/runway {command}")
        asked_at = to_the_second(story.world.hub.now())
        story.wait(60)
        assert re.match(f"{title} succeeded .* Asked for by sam in #{number} {asked_at}", seen.history()[0])
    assert seen.read(seen.path(), LIVE).startswith("Image shop:1.6 Count 5")

    story.land("gone", {"runway.yaml": None}, destroy=True)
    story.settle()
    page = seen.read(seen.path())
    assert (f"{app} (dev) removed" in page, "What runs" in page, "It removes the app." in page) == (True, False, True)
    assert "Nothing is deployed yet" in seen.read("/")
    assert seen.get(f"{seen.path()}/logs").status_code == 404


def test_a_new_worker_that_could_not_start_is_shown_as_perhaps_not_running(watch):
    seen = watch()
    seen.story.deployed("v1", image="shop:1")
    rollouts(seen.story, "FAILED")
    merged(seen.story, "v2", image="shop:2", workers={"mail": {"command": ["mail"]}})
    assert 'mail may not be running image shop:2 count 1 command ["mail"]' in seen.read(seen.path(), LIVE)


def test_a_deploy_shows_its_plan_and_progress_and_stays_one_run_through_a_restart_of_the_bot(watch, app):
    seen = watch()
    story = seen.story
    story.deployed("v1", image="shop:1")
    number = story.approved("v2", image="shop:2")
    rollouts(story, "IN_PROGRESS")
    story.author.merge(number)
    story.wait(60)
    run = wait_for("the run", lambda: [it for it in seen.runs() if it.is_running and it.totals])[0]
    wait_for("its log", lambda: "is rolling out: 0 of 1 new tasks run" in seen.read(f"/runs/{run.id}"), 10)
    assert "aws_ecs_task_definition" in seen.read(f"/runs/{run.id}", 'class="card plan"')
    assert "deploying shop:1 or shop:2 count 1" in seen.read("/")

    seen.world.restart()
    story.wait(120)
    rollouts(story, "COMPLETED")
    assert "· Deployed" in story.result(number)
    again, _first = seen.runs()
    assert (again.id, again.started_at, again.state, again.totals) == (
        run.id,
        run.started_at,
        "succeeded",
        "image 1 → 2",
    )
    page = seen.read(f"/runs/{run.id}")
    assert "aws_ecs_task_definition" in seen.read(f"/runs/{run.id}", 'class="card plan"')
    assert (page.count("is rolling out") >= 2, "is live: 1 of 1 new tasks run." in page) == (True, True)


def test_a_locked_state_is_one_run_that_never_shows_as_deploying(watch, app):
    seen = watch(sweep_seconds=30)
    story = seen.story
    story.deployed("v1", image="shop:1")
    number = story.approved("v2", image="shop:2")
    statuses = set()
    with story.aws.held_lock(app):
        story.author.merge(number)
        story.author.wait_for_comment(number, "· Deploy blocked")
        driver = seen.world.bot.database._connection.driver
        newest = "SELECT status FROM runway_deploys ORDER BY id DESC"
        seen.world.timeline.faults.append(lambda _call: statuses.add(driver.execute(newest).fetchone()[0]))
        story.wait(100)
        assert statuses == {"blocked"}
        blocked, _first = seen.runs()
        for path in (seen.path(), f"/runs/{blocked.id}"):
            assert re.search(
                r"ann@laptop.*an admin of this repository can comment /runway unlock \S+", seen.read(path, NEXT)
            )
    assert "· Deployed" in story.result(number)
    assert [(run.id == blocked.id, run.state) for run in seen.runs()] == [(True, "succeeded"), (False, "succeeded")]


def test_a_broken_file_has_a_run_and_a_hold_says_who_can_release_it_with_text_as_text(watch, app):
    seen = watch(ON_CALL)
    story = seen.story
    story.deployed("v1", image="shop:1")
    number = story.author.propose("typo", story.file(databse=True))
    story.settle()
    head = story.repo.pull(number).head
    page = seen.get(f"/repos/acme/{app}/commits/{head}")
    assert "/runs/" in page.url
    for text in (text_of(page.text), seen.read(f"/repos/acme/{app}/threads/{number}")):
        assert re.search(r'failed.*runway.yaml:\d+: unknown key "databse"', text)

    story.reviewer.push("main", story.file(databse=True))
    story.settle()
    assert 'unknown key "databse"' in seen.read(f"/runs/{seen.runs()[0].id}", NEXT)

    story.reviewer.push("main", story.file(image="shop:1", variables={"NOTE": MARKUP, "DB_PASSWORD": "canary-one"}))
    issue = story.bot_issue().number
    for path in (seen.path(), f"/runs/{seen.runs()[0].id}"):
        page, advice = seen.get(path).text, seen.read(path, NEXT)
        assert_is_in_the_comment(story, issue, advice)
        assert ("came by a direct push" in advice, "<img src=x onerror" in advice) == (True, True)
        assert not re.search('<img src=x|href="javascript|canary', page)
    story.author.say(issue, re.search(r"/runway apply \w+", advice)[0])
    approved_at = to_the_second(story.world.hub.now())
    story.settle()
    assert f"Pushed by {story.reviewer.login} Approved by {story.author.login} {approved_at}" in seen.history()[0]
    assert " was held " in seen.history()[1]

    merged(story, "v3", image="shop:2", cpu=512, memory=1024, variables={"DB_PASSWORD": "canary-two"})
    assert seen.read(f"{seen.path()}/compare", 'id="differences"') == (
        "image shop:1 → shop:2 cpu 256 → 512 memory 512 → 1024 "
        f"variables.DB_PASSWORD (sensitive) → (sensitive) variables.NOTE {MARKUP} removed"
    )
    newest, *_, broken, first = re.findall(r'<option value="(\d+)"', seen.get(f"{seen.path()}/compare").text)[:5]
    backwards = seen.read(f"{seen.path()}/compare?from={newest}&to={first}", 'id="differences"')
    assert backwards.endswith("memory 1024 → 512 variables.DB_PASSWORD (sensitive) removed")
    assert "are not recorded" in seen.read(f"{seen.path()}/compare?from={broken}")
    assert [seen.get(f"{seen.path()}/compare?to={it}").status_code for it in (999, "x", 2**70)] == [404, 400, 400]
    assert "canary" not in seen.get(seen.path()).text


def test_a_deploy_that_waits_says_for_what_and_names_who_skipped_the_wait_and_who_retried(watch, app):
    seen = watch({"dev": {}, "prod": {"after": "dev", "on_call": ["sam"]}})
    story, sam, both = seen.story, seen.story.writer("sam"), {"environments": {"dev": {}, "prod": {}}}
    story.deployed("v1", image="shop:1", **both)
    rollouts(story, "FAILED")
    number = merged(story, "v2", image="shop:2", **both)
    waiting = seen.runs(env="prod")[0]
    for path in (seen.path("prod"), f"/runs/{waiting.id}"):
        advice = seen.read(path, NEXT)
        assert_is_in_the_comment(story, number, advice)
        assert "someone on call (sam) can comment /runway apply --now" in advice

    sam.say(number, "/runway freeze prod a <b>sale</b>")
    story.settle()
    assert "Besides, prod is frozen by sam" in seen.read(seen.path("prod"), NEXT)
    rollouts(story, "COMPLETED")
    story.wait(10)
    sam.say(number, "/runway apply")
    story.settle()
    assert re.search(r"Retry asked by sam \d{4}-", seen.history()[0])
    for path in (seen.path("prod"), f"/runs/{waiting.id}"):
        advice = seen.read(path, NEXT)
        assert_is_in_the_comment(story, number, advice)
        assert "waits, because prod is frozen by sam until it is unfrozen (a <b>sale</b>)" in advice

    sam.say(number, "/runway apply --now")
    story.settle()
    assert re.match(r"Deploy of \w+ succeeded live .*Wait skipped by sam \d{4}-", seen.history("prod")[0])
    assert [run.id == waiting.id for run in seen.runs(env="prod") if waiting.commit == run.commit] == [True]


def test_a_failed_build_links_to_its_log(watch, app):
    seen = watch()
    story = seen.story
    story.aws.simulate("builds", f"dev/{app}", "FAILED")
    number = story.land("v1", story.file(image=None, build=".") | {"Dockerfile": "FROM scratch\n"})
    (url,) = re.findall(r"\[build log\]\((.*?)\)", story.result(number))
    for path in (seen.path(), f"/runs/{seen.runs()[0].id}"):
        assert f'<a href="{url}">Build log</a>' in element(seen.get(path).text, NEXT)
    assert "failed #1 Not deployed yet" in seen.read("/")


def test_an_apps_log_is_masked_and_only_for_those_who_can_write_and_only_its_own(watch, app, monkeypatch):
    seen = watch()
    story, path, unit = seen.story, f"{seen.path()}/logs", AppEnv(app, "dev")
    keys = {"secrets": {"MAIL": "mail"}, "variables": {"DB_PASSWORD": "canary-typed"}}
    story.deployed("v1", workers={"mail": {"command": ["mail"]}}, **keys)
    access = seen.world.aws.targets.of(unit)

    def write(stream, *messages, group=f"/runway/dev/{app}", age=1):
        at = int((seen.world.timeline.now() - age) * 1000)
        access.cloud.tasks.logged += [LogEvent(at, group, stream, str(time.time()), it) for it in messages]

    write("ecs/app/older", "an hour and more ago", age=4000)
    write(
        "ecs/app/aaaa", MARKUP, "MAIL=canary-1", "using canary-typed", "postgres://u:canary-2@db", "-----BEGIN KEY-----"
    )
    write("worker-mail/app/bbbb", "sent \x1b[31mone\x1b[0m")
    write("ecs/app/aaaa", "canary3", "-----END KEY-----", "after the key")
    write("ecs/app/cccc", "of another app", group=f"/runway/dev/{app}-2")
    text = seen.read(path, 'id="log"')
    assert all(it in text for it in (MARKUP, "MAIL=***", "using ***", "worker-mail[bbbb] sent one", "after the key"))
    assert not re.search("canary|another app|an hour", text)
    assert "an hour and more ago" in seen.read(f"{path}?minutes=360")
    assert seen.read(f"{path}?process=worker-mail", 'id="log"').endswith("worker-mail[bbbb] sent one")
    assert "app[" not in seen.read(f"{path}?process=worker-mail", 'id="log"')
    assert [seen.get(f"{path}?{it}").status_code for it in ("process=../other", "minutes=7")] == [400, 400]

    write("ecs/app/aaaa", *(f"line {number}." for number in range(700)), age=0)
    text = seen.read(path)
    assert ("line 699." in text, "line 199." in text, "Earlier lines are left out" in text) == (True, False, True)

    def refuse(*_):
        raise RunwayError("Could not read the log: AccessDenied")

    with monkeypatch.context() as patch:
        patch.setattr(access.cloud.tasks, "log_events", refuse)
        page = seen.get(path)
        assert (page.status_code, "AccessDenied" in page.text, "needs the plan role" in page.text) == (502, True, True)
        patch.setattr(access.cloud.tasks, "log_events", lambda *_: ([], False))
        assert "the newest lines are missing" in seen.read(path)

    refused = seen.get(path, "rita")
    assert (refused.status_code, "line 699" in refused.text, seen.get(seen.path(), "rita").ok) == (403, False, True)
    assert seen.get(path, "stranger").status_code == 404
    seen.replica.github.hub.repo(f"acme/{app}").writers.remove("ann")
    assert seen.get(path).status_code == 403
    seen.replica.github.hub.repo(f"acme/{app}").writers.add("ann")
    access.store.delete(names.owner_key(app))
    access.store.claim(app, Owner(1, "acme/other"))
    assert "no longer owns the app" in seen.get(path).text


def test_a_preview_shows_with_its_url_commit_and_expiry_until_it_is_gone(watch, app):
    seen = watch(platform=platform_with_previews({"hours": 2}))
    story, both = seen.story, {"environments": {"dev": {}, "preview": {}}}
    story.deployed("v1", image="shop:1", **both)
    number = story.planned("v2", image="shop:2", **both)
    story.reviewer.say(number, "/runway preview")
    story.settle()
    head, own_page = story.repo.pull(number).head[:7], f"/repos/acme/{app}/apps/preview/{app}-pr-{number}"
    (preview,) = Overview(seen.world.bot.database, [story.repo.id]).previews()
    for path in ("/", seen.path(), own_page):
        assert seen.read(path, 'id="previews"') == (
            f"{app} of #{number} running {app}-pr-{number}.{DOMAIN} "
            f"expires {to_the_second(preview.request.expires_at)} "
            f"runs {head} in preview, asked for by {story.reviewer.login}"
        )
    assert "1 preview" in seen.read("/", 'id="grid"')
    assert "Preview succeeded" in seen.read(own_page, 'id="run-list"')

    story.aws.simulate("rollouts", f"preview/{app}-pr-{number}", "FAILED")
    newer = story.author.push("v2", story.file(image="shop:3", **both))[:7]
    story.settle()
    assert re.search(
        f"failed .* runs {head} could not deploy {newer} .* ECS rolled back", seen.read("/", 'id="previews"')
    )
    story.reviewer.say(number, "/runway preview stop")
    story.settle()
    assert 'id="previews"' not in seen.get("/").text


def test_resources_show_and_a_drift_check_fills_in_what_an_older_release_did_not_record(watch, app):
    seen = watch(platform=offering(platform_of(ON_CALL), queue=queue()))
    story, deploys = seen.story, Deploys(seen.world.bot.database, seen.story.repo.id)
    story.deployed("v1", image="shop:1", resources={"orders": {"type": "queue", "days": 7}})
    deploys.save(replace(deploys.latest(AppEnv(app, "dev")), settings=None, acts=()))
    assert "Image and count not recorded" in seen.read("/")
    assert f"Approved by {story.reviewer.login} in #1 No more is recorded" in seen.history()[0]
    check_drift(story)
    assert "shop:1 count 1 resources orders" in seen.read("/")
    assert "Resources orders days 7 type queue" in seen.read(seen.path(), LIVE)
