"""The warm provider's hazards. `test_warm_equivalence.py` shows that it plans the same."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from structlog.testing import capture_logs

from bot.adapters.terraform import proxy, warm
from bot.core.errors import RunwayError
from bot.core.plans.engine import Purpose
from bot.core.plans.model import counts
from bot.sandbox.people import wait_for
from tests.support import Turnstile, desired, fake_tools, has_ended

FALLBACK = "the warm provider failed; planning with the stock provider"


def field(number, payload):
    return bytes([number << 3 | 2, len(payload)]) + payload


def test_trimming_drops_only_the_map_entries_of_unused_types():
    used, unused = (field(2, field(1, name) + field(2, b"schema")) for name in (b"aws_used", b"aws_unused"))
    others = field(1, field(1, b"aws_unused")) + b"\x20\x96\x01" + b"\x29" + bytes(8) + b"\x35" + bytes(4)
    assert proxy.trim(proxy.split(unused + others + used, {2}), {"aws_used"}) == others + used


@pytest.fixture
def pool(open_planner):
    return open_planner(plan_workers=1, apply_workers=1, warm_provider="all").engine.pool


def test_a_provider_is_lent_to_one_run_at_a_time_and_never_to_another_target(pool):
    first, second = pool.lease("a", []), pool.lease("a", [])
    assert first is not second
    pool.release(first)
    other = pool.lease("b", [])
    assert other is not first
    assert pool.lease("a", []) is first
    for provider in (first, second, other):
        pool.release(provider)
    assert [has_ended(it.process.pid) for it in (first, second, other)] == [True, False, False]  # one for each worker


def test_both_sockets_are_in_a_private_folder_that_goes_with_the_provider(pool):
    provider = pool.lease("a", [])
    (child,) = psutil.Process(provider.process.pid).children()
    assert provider.folder.stat().st_mode & 0o777 == 0o700
    assert len([path for path in provider.folder.iterdir() if path.is_socket()]) == 2
    assert [file.path for file in child.open_files() if "log" in file.path] == []
    provider.close()
    assert not provider.folder.exists()


@pytest.mark.parametrize("limit", ["MAX_RUNS", "MAX_BYTES"])
def test_a_provider_is_recycled_by_count_and_by_memory(pool, monkeypatch, limit):
    provider = pool.lease("a", [])
    pool.release(provider)
    assert pool.lease("a", []) is provider
    monkeypatch.setattr(warm, limit, 2)
    pool.release(provider)
    assert has_ended(provider.process.pid)


@pytest.mark.parametrize(
    ("victim", "blow"),
    [
        ("provider", signal.SIGKILL),
        pytest.param("proxy", signal.SIGKILL, marks=pytest.mark.ci),
        pytest.param("provider", signal.SIGSTOP, marks=pytest.mark.ci),
        pytest.param("proxy", signal.SIGSTOP, marks=pytest.mark.ci),
    ],
)
def test_a_plan_whose_provider_dies_or_hangs_runs_again_the_stock_way(open_planner, tools, tmp_path, app, victim, blow):
    turnstile = Turnstile(tmp_path, tools["terraform"])
    planner = open_planner(tools=turnstile.tools)
    provider = planner.engine.pool.lease("sandbox", [])
    planner.engine.pool.release(provider)
    processes = {"proxy": psutil.Process(provider.process.pid)}
    (processes["provider"],) = processes["proxy"].children()
    with capture_logs() as logs, ThreadPoolExecutor() as threads:
        with turnstile.closed(app, "plan") as wait_until_held:
            planning = threads.submit(planner.preview, desired(app))
            wait_until_held()
            processes[victim].send_signal(blow)
        assert counts(planning.result().changes)["create"] == 9
        assert counts(planner.preview(desired(app)).changes)["create"] == 9
    assert [entry["event"] for entry in logs].count(FALLBACK) == 1
    assert all(has_ended(process.pid) for process in processes.values())


@pytest.mark.full
def test_a_damaged_check_of_the_provider_block_costs_one_stock_plan(open_planner, tmp_path, app):
    planner = open_planner()
    planner.preview(desired(app))
    checks = list((tmp_path / "home" / "checked-provider-blocks").glob("*/*"))
    assert checks
    for check in checks:
        check.write_text("junk")
    with capture_logs() as logs:
        for _ in range(2):
            assert counts(planner.preview(desired(app)).changes)["create"] == 9
    assert [entry["event"] for entry in logs].count(FALLBACK) == 1


def test_a_provider_that_cannot_start_is_not_tried_again_at_every_plan(open_planner, tmp_path, app):
    planner = open_planner(tools=fake_tools(tmp_path / "tools", "true").root)
    with capture_logs() as logs:
        for _ in range(2):
            assert planner.preview(desired(app)).changes == []
    causes = [entry["cause"] for entry in logs if entry["event"] == FALLBACK]
    assert causes == ["the provider did not start", "the provider failed to start a moment ago"]


def test_by_default_a_provider_ends_with_its_apply_and_another_is_started_ahead(open_planner, app):
    planner = open_planner(warm_provider="ahead")
    pool = planner.engine.pool
    pool.release(provider := pool.lease("sandbox/apply", []))
    with planner.open(planner.survey(desired(app)), "service", Purpose.APPLY) as workspace:
        workspace.plan()
        workspace.apply()
    assert has_ended(provider.process.pid)
    ended_at, fresh = time.time(), pool.lease("another", [])
    assert (fresh.runs, psutil.Process(fresh.process.pid).create_time() < ended_at) == (1, True)
    pool.release(fresh)


@pytest.mark.ci
def test_an_apply_waits_for_a_provider_that_is_only_slow(open_planner, app, monkeypatch):
    planner = open_planner()
    planner.engine.pool.release(provider := planner.engine.pool.lease("sandbox/apply", []))
    (child,) = psutil.Process(provider.process.pid).children()
    with (
        planner.open(planner.survey(desired(app)), "service", Purpose.APPLY) as workspace,
        ThreadPoolExecutor() as threads,
    ):
        workspace.plan()
        monkeypatch.setattr(warm, "_SILENCE_SECONDS", 2)
        child.suspend()
        applying = threads.submit(workspace.apply)
        wait_for("it to look dead", lambda: not provider.is_alive())
        time.sleep(1)
        child.resume()
        assert applying.result()["url"]


def test_an_apply_is_never_run_again(open_planner, tools, tmp_path, app):
    turnstile = Turnstile(tmp_path, tools["terraform"])
    planner = open_planner(tools=turnstile.tools)
    provider = planner.engine.pool.lease("sandbox/apply", [])
    planner.engine.pool.release(provider)
    with (
        planner.open(planner.survey(desired(app)), "service", Purpose.APPLY) as workspace,
        ThreadPoolExecutor() as threads,
    ):
        workspace.plan()
        with turnstile.closed(app, "apply") as wait_until_held:
            applying = threads.submit(workspace.apply)
            wait_until_held()
            provider.process.kill()
        with pytest.raises(RunwayError):
            applying.result()
    assert len(turnstile.runs(app, "apply")) == 1


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("off", []), ("previews", ["preview"]), ("ahead", ["preview", "apply"]), ("all", ["preview", "apply"])],
)
def test_the_setting_says_which_runs_are_warm(open_planner, tools, tmp_path, app, mode, expected):
    script = f'[ "$2" = plan ] && [ -n "$TF_REATTACH_PROVIDERS" ] && echo "$1" >> {tmp_path}/warm; exit 0'
    (tmp_path / "warm").touch()
    planner = open_planner(tools=fake_tools(tmp_path / "tools", script, tools["terraform"]).root, warm_provider=mode)
    for purpose in Purpose:
        with planner.open(planner.survey(desired(app)), "service", purpose) as workspace:
            workspace.plan()
    assert [line.split("/work/")[-1].split("/")[0] for line in (tmp_path / "warm").read_text().split()] == expected
