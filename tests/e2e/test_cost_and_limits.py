"""Prices from the emulator's Pricing API, against sizes in real states; and a limit that is set afterwards."""

import pytest

from tests.mishaps import faults

WHOLE = {
    "architecture": "arm64",
    "count": {"min": 2, "max": 4},
    "workers": {"mail": {"command": ["celery"], "cpu": 1024, "memory": 2048}},
    "services": {"stream": {"paths": ["/stream"]}},
    "jobs": {"report": {"command": ["report"], "schedule": "0 3 * * *"}},
    "database": {"storage_gb": 100},
    "redis": "dedicated",
}


@pytest.mark.ci
def test_an_apps_life_is_priced_and_a_new_limit_stops_all_but_its_way_out(own_story, platform_with, aws, app, tmp_path):
    story = own_story()
    with faults(aws, {"GetProducts": "stall"}) as wait_until_stalled:
        number = story.author.propose("first", story.file(**WHOLE))
        assert story.author.wait_for_check(number)["conclusion"] == "action_required"
        wait_until_stalled()
        assert story.cost_in(story.author.bot_comments(number)[0]) == "no price yet"
    # Small tasks at 7.30 each, three to five; the worker 29.20; the database and Redis 11.68 each; the disk 12.
    assert story.cost(number) == "+$86 to +$101 a month, and no price for job report"
    assert "| Cost (`sample prices`) |" in story.plan_comment(number)
    story.reviewer.review(number)
    assert story.settled_check(number) == "success"
    story.author.merge(number)
    assert "· Deployed" in story.result(number)

    with faults(aws, {"GetProducts": "refuse"}):
        count = {"min": 4, "max": 5, "cpu_percent": 50}
        larger = story.planned(
            "larger", **WHOLE | {"count": count, "database": {"instance": "db.m6g.large", "storage_gb": 100}}
        )
        assert story.cost(larger) == "up to +$15 a month, and no price for the database, the scaling of the service"
    assert "no price: Runway's role is denied `pricing:GetProducts`" in story.plan_comment(larger)

    limited = platform_with(dev={"limits": {"vcpus": 2, "database_gb": 50}})
    story.bot.close()
    story.bot.env |= limited
    story.bot.start()
    story.author.wait_for_check(larger, "failure")
    over = "takes 2.75 vCPUs (the service: 5 x 0.25, workers.mail: 1 x 1, services.stream: 1 x 0.25, jobs.report: 1 x"
    assert over in story.plan_comment(larger)

    (file := tmp_path / "runway.yaml").write_text(story.file(database={"storage_gb": 101})["runway.yaml"])
    planned = aws.runway("plan", str(file), **limited)
    assert planned.returncode == 1
    assert 'runway.yaml:5: the database would have 101 GB, and the limit in "dev" is 50 GB' in planned.stderr

    with faults(aws, {"GetProducts": "refuse"}):  # the prices have outlived the restart
        assert story.cost(story.planned("smaller", **WHOLE | {"count": 2})) == "up to -$15 a month"
        removal = story.author.propose("remove", {"runway.yaml": None})
        assert story.cost(removal) == "-$101 to -$86 a month, and no price for job report"
    assert story.settled_check(removal) == "action_required"
