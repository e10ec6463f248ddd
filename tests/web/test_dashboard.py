import http.client
import json
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest
import sqlalchemy as sa

from bot.adapters.store import tables
from bot.adapters.store.formats.deploys import brief_of, dump_deploy
from bot.adapters.store.formats.drifts import dump_drift
from bot.adapters.store.runs import History, RunRecord, Runs
from bot.core.deploy.drift import Drift
from bot.core.deploy.operations import Deploy, Status
from bot.core.errors import RunwayError
from bot.core.plans.app_plan import AppPlan
from bot.core.spec.catalog import AppEnv
from bot.core.spec.settings import settings_of
from bot.flows import run_recorder
from bot.runtime.logs import log, timed
from bot.runtime.process import Abandoned, Stopped
from bot.runtime.scrubbing import conceal
from bot.sandbox.github.hooks import Delivery, loopback_session
from bot.sandbox.people import wait_for
from bot.web.dashboard import render, site
from bot.web.dashboard.site import THREADS
from tests.support import ROOT, SHOP, app_plan, desired, resource
from tests.web.watched import text_of

DATA_LOSS = app_plan(resource("delete", {"id": "db"}, address="aws_db_instance.this"))


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    return request.getfixturevalue("postgres_url") if request.param == "postgresql" else f"sqlite:///{tmp_path}/db"


def stored(context, run):
    run_recorder.finish_saving()
    history = History(context.services.database, [context.repository.id])
    record = history.get(run.id)
    return record, [line.text for line in history.lines(record)]


def test_any_replica_shows_a_run_as_it_goes_and_no_secret_is_stored(start, url):
    worker, web = start(url), start(url)
    context, ann = worker.context(), worker.signed_in()
    conceal('canary"é-concealed')
    password = resource("create", None, {"password": "canary-in-plan"}, after_sensitive={"password": True})

    with context.runs.recorded("plan", commit="abcdef12", numbers=(7,)) as run:
        tail = f"{web.url}/runs/{run.id}/log"
        log.info('first canary"é-concealed\0\ud800', cause="ghs_canary0123456789abcdef")
        news = wait_for("the first line", lambda: (it := ann.get(tail)).ok and it.json()["next"] and it.json())
        assert news["running"]
        assert r"first ***\x00\ud800 cause=***" in news["html"]
        log.debug("routine")
        with timed("show"):
            log.error("second", exc_info=ValueError("canary-in-traceback"))
        run.plans = (app_plan(password), AppPlan(AppEnv("blog", "dev"), error='bad canary"é-concealed\ud800'))

    assert stored(context, run)[1][1:] == ["second", "show"]
    rest = ann.get(tail, params={"from": news["next"]}).json()
    assert ("first" in rest["html"], "second" in rest["html"], rest["next"], rest["running"]) == (False, True, 3, False)
    page = ann.get(f"{web.url}/repos/acme/shop/commits/abcdef12")
    assert page.url == f"{web.url}/runs/{run.id}"
    assert "<ins>(sensitive)</ins>" in page.text
    assert "bad ***" in page.text
    context.drifts.save(Drift(SHOP, "c", 1, DATA_LOSS, issue=81))
    context.deploys.save(Deploy(context.repository.id, SHOP, "c", "d", Status.HELD, issue=82))
    assert run.id not in ann.get(f"{web.url}/repos/acme/shop/threads/8").text
    for path in ("/", "/repos/acme/shop/apps/dev/blog", *(f"/repos/acme/shop/threads/{it}" for it in (7, 81, 82))):
        assert run.id in ann.get(web.url + path).text
    assert run.id not in ann.get(f"{web.url}/repos/acme/shop/threads/{2**70}").text
    for path in ("/runs/%00", "/repos/acme/shop/apps/%00/x", "/repos/acme/shop/commits/%25", "/assets/run.html"):
        assert ann.get(web.url + path).status_code == 404

    def everything():
        with web.database.connect() as connection:
            ours = (tables.runs, tables.run_lines, tables.run_subjects)
            return [row for table in ours for row in connection.execute(sa.select(table))]

    Runs(web.database).prune(int(time.time()) - 600)
    assert len(everything()) == 1 + 3 + 3
    assert "canary" not in str(everything())
    Runs(web.database).prune(int(time.time()) + 1)
    assert everything() == []


@pytest.mark.parametrize(
    ("raised", "outcome", "error"),
    [
        (RunwayError("No such bucket."), "failed", "No such bucket."),
        (KeyError("canary"), "failed", "Internal error: KeyError. See the bot's log."),
        (Stopped(), "superseded", None),
        (Abandoned(), "interrupted", None),
    ],
)
def test_an_exception_passes_through_and_ends_the_run(start, raised, outcome, error):
    context = start().context()
    with pytest.raises(type(raised)), context.runs.recorded("deploy", commit="c") as run:
        raise raised
    record, _ = stored(context, run)
    assert (record.state, record.error) == (outcome, error)


def test_a_quiet_run_stays_running_and_one_without_its_worker_does_not(start):
    replica = start(RUNWAY_WORKER_TIMEOUT=1)
    context = replica.context()
    history = History(replica.database, [context.repository.id])
    with context.runs.recorded("deploy", commit="c") as run:
        first = wait_for("the run", lambda: history.get(run.id))
        Runs(replica.database).save(replace(first, id="killed"), [], 0)
        wait_for("the lease to end", lambda: history.get("killed").state == "interrupted", 10)
        wait_for("the lease to be renewed", lambda: history.get(run.id).state == "running", 10)
    assert "Its worker stopped" in replica.signed_in().get(f"{replica.url}/runs/killed").text


def test_a_job_does_not_wait_for_the_database_and_its_log_is_bounded(start, monkeypatch):
    monkeypatch.setattr(run_recorder, "MOST_LINES", 3)
    replica = start()
    context = replica.context()
    with replica.database.begin() as writer:
        writer.execute(tables.notices.delete())
        with context.runs.recorded("plan", commit="c") as run, timed("plan"):
            for number in range(9):
                log.info(f"line {number}")
        assert History(replica.database, [context.repository.id]).get(run.id) is None
    assert stored(context, run)[1] == ["line 0", "line 1", "line 2", "The rest is only in the bot's own log.", "plan"]


def test_history_is_paged_and_filtered(start):
    replica = start()
    repository, ann = replica.context().repository, replica.signed_in()
    for at in range(60):
        kind = "drift" if at == 58 else "plan"
        Runs(replica.database).save(RunRecord(f"r{at}", repository.id, kind, "c", 1.7e9 + at / 7, 0), [], 0)
    first = ann.get(f"{replica.url}/runs?kind=plan").text
    second = ann.get(f"{replica.url}/runs" + re.search(r'href="(.*)">Older', first)[1].replace("&amp;", "&")).text
    assert re.findall(r"/runs/r(\d+)", first + second) == [str(at) for at in range(59, -1, -1) if at != 58]
    assert "Older" not in second
    assert ann.get(f"{replica.url}/runs?kind=other").status_code == 400


def test_stuck_and_idle_pages_leave_the_webhook_its_threads_and_connections(start, own_github):
    replica = start()
    cookies, released = replica.signed_in().cookies.get_dict(), threading.Event()
    with replica.database.begin() as connection:
        connection.execute(tables.sessions.update().values(checked_at=0))
    own_github.faults.append(lambda _: released.wait(10) and None)
    own_github.hub.hooks.url = f"{replica.url}/webhook"

    with ExitStack() as stack:
        for _ in range(120):  # more than the server accepts at once
            tab = stack.enter_context(closing(http.client.HTTPConnection(replica.url[7:], timeout=10)))
            tab.request("GET", "/assets/live.js")
            assert tab.getresponse().read()
        pool = stack.enter_context(ThreadPoolExecutor(40))
        pages = [pool.submit(loopback_session().get, replica.url, cookies=cookies) for _ in range(40)]
        wait_for("the surplus to be turned away", lambda: sum(it.done() for it in pages) >= 40 - THREADS, 10)
        assert own_github.hub.hooks.send(Delivery("ping", {})) == 202
        assert sum(not page.done() for page in pages) == THREADS
        released.set()
    assert sorted(page.result().status_code for page in pages) == [200] * THREADS + [503] * (40 - THREADS)
    assert all(page.result().ok or "Runway is busy" in page.result().text for page in pages)


def test_without_its_database_a_page_says_so_at_once(start):
    replica = start()
    ann = replica.signed_in()
    with replica.database.begin() as connection:
        connection.exec_driver_sql("DROP TABLE runway_sessions")
    page = ann.get(replica.url, timeout=10)
    assert (page.status_code, "The database does not answer" in page.text) == (503, True)


def test_a_page_with_a_damaged_record_names_the_row(start):
    replica = start()
    context, ann = replica.context(), replica.signed_in()
    context.deploys.save(Deploy(context.repository.id, SHOP, "c", "d"))
    with replica.database.begin() as connection:
        connection.exec_driver_sql("UPDATE runway_deploy_briefs SET body = '{'")
    site.warm_up(replica.database, replica.url)
    page = ann.get(replica.url)
    assert page.status_code == 500
    assert "Row 1 of runway_deploys is damaged" in page.text


def test_the_first_overview_after_a_start_has_no_record_left_to_decode(start, monkeypatch):
    replica = start()
    context, ann = replica.context(), replica.signed_in()
    context.deploys.save(Deploy(context.repository.id, SHOP, "only in this test", "d"))
    site.warm_up(replica.database, replica.url)
    monkeypatch.delattr("bot.adapters.store.overview.load_body")
    assert ann.get(replica.url).status_code == 200


def test_the_first_overview_after_a_start_has_no_template_left_to_compile(start, monkeypatch):
    render._templates.cache_clear()  # earlier tests have compiled them
    replica = start()
    ann = replica.signed_in()
    site.warm_up(replica.database, replica.url)
    monkeypatch.delattr("jinja2.Environment.compile")
    assert ann.get(replica.url).status_code == 200
    assert ann.get(f"{replica.url}/no-such-page").status_code == 404


def test_orphans_are_named_with_the_way_to_remove_them(start):
    web = start()
    context, ann = web.context(), web.signed_in()
    for unit, teardown in ((SHOP, False), (AppEnv("shop", "old"), False), (AppEnv("blog", "old"), True)):
        plan = AppPlan(unit, teardown=teardown)
        context.deploys.save(Deploy(context.repository.id, unit, "c", "d", Status.SUCCEEDED, plan=plan))
    for path in ("/", "/repos/acme/shop", "/repos/acme/shop/apps/old/shop"):
        page = ann.get(web.url + path).text
        assert all(words in page for words in ("1 orphaned app", "shop (old) of acme/shop is still", "--destroy"))
    assert "orphan" not in ann.get(f"{web.url}/repos/acme/shop/apps/dev/shop").text


def test_an_unknown_path_or_app_and_an_unreachable_github_each_get_a_plain_page_with_a_way_back(start, own_github):
    web = start()
    web.context()
    ann, app = web.signed_in(), "/repos/acme/shop/apps/dev/none"
    for path in ("/nothing", "/repos/acme", app, f"{app}?kind=", f"{app}/compare", f"{app}/logs"):
        page = ann.get(web.url + path)
        assert (page.status_code, "There is no such page" in page.text) == (404, True), path
        assert '<a href="/">Go to the apps</a>' in page.text
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    with web.database.begin() as connection:
        connection.execute(tables.sessions.update().values(checked_at=0))
    own_github.close()
    page = ann.get(web.url)
    assert page.status_code == 503
    assert text_of(page.text).endswith("GitHub does not answer. Try again in a moment. Try againGo to the apps")


@pytest.mark.slow
def test_a_github_that_hangs_is_given_up_on_and_shows_nothing_until_it_answers(start, own_github):
    web = start()
    web.context()
    ann, newcomer, answers_again = web.signed_in(), loopback_session(), threading.Event()
    callback = web.callback(newcomer, "ann")
    with web.database.begin() as connection:
        connection.execute(tables.sessions.update().values(checked_at=0))

    def hang(_request):
        answers_again.wait(60)

    own_github.faults.append(hang)
    try:
        with ThreadPoolExecutor() as pool:  # an open page waits 15 seconds for its news
            pages = list(
                pool.map(lambda session, url: session.get(url, timeout=15), (ann, newcomer), (web.url, callback))
            )
    finally:
        answers_again.set()
    for page in pages:
        assert page.status_code == 503
        assert text_of(page.text).endswith("GitHub does not answer. Try again in a moment. Try againGo to the apps")
    assert "Nothing is deployed yet" in ann.get(web.url).text


def test_a_try_that_was_taken_over_cannot_overwrite_the_run(start, url):
    web = start(url)
    repository = web.context().repository
    first = RunRecord("r", repository.id, "deploy", "c", 1, 2, tried_at=1)
    runs, history = Runs(web.database), History(web.database, [repository.id])
    runs.save(first, [], 0, (DATA_LOSS,))
    runs.save(replace(first, tried_at=5, ended_at=6, outcome="succeeded"), [], 0)
    runs.save(replace(first, ended_at=7, outcome="interrupted"), [], 0)
    assert (history.get("r").state, history.plans(first)) == ("succeeded", (DATA_LOSS,))


@pytest.mark.parametrize("name", ["succeeded", "rollback", "blocked", "waiting", "set-aside", "running", "teardown"])
def test_a_record_of_the_first_release_shows_and_says_what_it_lacks(start, name):
    web = start()
    repository, ann = web.context().repository, web.signed_in()
    with web.database.begin() as connection:
        for kind in ("succeeded", name):
            body = json.loads((ROOT / f"tests/released/bodies/deploy-{kind}.json").read_text())
            body |= {"repository_id": repository.id, "unit": vars(SHOP)}
            row = {**vars(SHOP), "repository_id": repository.id, "status": body["status"], "requested": False}
            connection.execute(tables.deploys.insert().values(**row, body=json.dumps(body)))
    app = f"{web.url}/repos/acme/shop/apps/dev/shop"
    overview, page, compared = (text_of(ann.get(it).text) for it in (web.url, app, f"{app}/compare"))
    assert "who did this, and when" in page
    assert "are not recorded" in compared
    assert ("What next" in page) == (name in ("blocked", "waiting", "set-aside"))
    if name != "teardown":
        assert "Image and count not recorded" in overview
        assert "Image not recorded Count not recorded" in page


@pytest.mark.slow
def test_the_overview_of_2000_apps_takes_as_many_queries_as_that_of_two(start, url):
    web = start(url)
    repository, ann, queries = web.context().repository, web.signed_in(), []
    plan = app_plan(*(resource("create", None, {"text": "x" * 2000}, address=f"aws_a.n{it}") for it in range(10)))
    settings = settings_of(desired("shop", variables={f"NAME_{it}": "value" for it in range(20)}))

    def add(numbers):
        deploys, briefs, checks = [], [], []
        for number in numbers:
            unit = AppEnv(f"app-{number}", "dev")
            key = {**vars(unit), "repository_id": repository.id}
            for at, status in enumerate([Status.SUCCEEDED] * 2 + [Status.FAILED] * (number % 50 == 49)):
                deploy = Deploy(
                    repository.id, unit, "c", "d", status, 3 * number + at + 1, plan=plan, settings=settings
                )
                deploys.append({**key, "id": deploy.id, "status": status, "requested": False, "body": whole})
                briefs.append({"deploy_id": deploy.id, "status": status, "body": dump_deploy(brief_of(deploy))})
            checks.append({**key, "at": 1, "body": dump_drift(Drift(unit, "c", 1, AppPlan(unit), deploy_id=deploy.id))})
        with web.database.begin() as connection:
            for table, rows in ((tables.deploys, deploys), (tables.deploy_briefs, briefs), (tables.drifts, checks)):
                connection.execute(table.insert(), rows)

    def visit(query=""):
        queries.clear()
        page = ann.get(web.url + query)
        return len(queries), text_of(page.text)

    whole = dump_deploy(Deploy(repository.id, SHOP, "c", "d", plan=plan))
    sa.event.listen(web.database, "before_cursor_execute", lambda *_: queries.append(1))
    add(range(2))
    few, _ = visit()
    add(range(2, 2000))
    visits = [visit() for _ in range(2)]
    assert [count for count, _ in visits] == [few] * 2
    text = visits[0][1]
    assert "2000 deployed 40 stuck 0 drifted" in text
    assert (text.count(" failed "), "Page 1 of 40, of 2000 apps" in text.replace(",000", "000")) == (40, True)
    assert re.findall(r"app-\d+", visit("?q=P-998")[1]) == ["app-998"]
    assert " failed " not in visit("?page=2")[1]
