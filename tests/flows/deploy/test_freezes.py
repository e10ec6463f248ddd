"""A frozen environment: approved merges wait, say why and until when, and go on by themselves."""

import re
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from unittest.mock import Mock

import pytest

from bot.adapters.github.connection import Throttled
from bot.adapters.store.audit import Audit
from bot.core.spec.catalog import AppEnv
from bot.web.events import job_for
from tests.built_app import files
from tests.flows.operate.test_drift import check_drift
from tests.memory.story import Story, Turnstile
from tests.memory.timeline import START
from tests.memory.world import platform_of
from tests.previews import previewed, running

# Simulated time starts on Friday 2027-01-15, at 09:00 in Paris.
LUNCH = {"from": "Fri 11:02", "to": "Fri 12:02", "timezone": "Europe/Paris", "reason": "lunch rush"}
BEGINS, ENDS = START + 7320, START + 10920
UNTIL = "until Fri 2027-01-15 12:02 Europe/Paris"
BOTH = {"dev": {}, "prod": {}}
ONE = "ghcr.io/acme/shop:1"


def platform(prod=None, **dev):
    ours = {"on_call": ["pat"]}
    return platform_of({"dev": ours | dev, **({"prod": ours | prod} if prod else {})})


@pytest.fixture
def story(own_story):
    return own_story(platform())


@pytest.fixture
def lunch(own_story):
    """Sweeps are far apart, so they alone would not be on time."""
    return own_story(platform(freeze=[LUNCH]), sweep_seconds=1000)


def wait_until(story, moment):
    story.wait(moment - story.world.timeline.now())


def image(story, env="dev"):
    service = story.aws.service(story.app, env)
    return service and service["container"]["image"]


def said(story, number, text, by="pat"):
    """Those on call have no write access."""
    return story.answer(story.person(by), number, text)


def frozen(story, env="dev", **keys):
    """Returns the pull request of the first deploy, on which the environment was then frozen."""
    number = story.deployed(**keys)
    assert "is frozen by `pat`" in said(story, number, f"/runway freeze {env} outage")
    return number


def audited(story, event):
    return [it for it in Audit(story.bot.database).entries() if it["event"] == event]


def test_a_window_is_announced_holds_a_merge_back_and_lets_it_go_on_time(lunch):
    story = lunch
    story.deployed()
    number, other = story.approved("next", image="shop:2"), story.planned("other", count=2)
    assert "freeze" not in story.plan_comment(number)
    wait_until(story, BEGINS - 3590)
    assert "begins on Fri 2027-01-15 11:02 Europe/Paris (`lunch rush`)" in story.plan_comment(number)
    wait_until(story, BEGINS + 10)
    assert f"`dev` is frozen {UNTIL} (`lunch rush`)" in story.plan_comment(number)
    assert story.settled_check(number) == "success"

    story.author.merge(number)
    result = story.result(number)
    assert "· Deploy waiting" in result
    assert f"waits, because `dev` is frozen {UNTIL} (`lunch rush`). It goes on by itself" in result
    assert not re.search("fail|held|blocked|unfreeze", result, re.IGNORECASE)
    assert story.deployments()[-1]["state"] == "queued"
    (entry,) = audited(story, "deploy frozen")
    assert entry["pulls"] == [number]
    assert entry["freeze"] == {"reasons": ["lunch rush"], "by": None, "until": "2027-01-15T11:02:00Z"}

    wait_until(story, ENDS - 1)
    assert image(story) == ONE
    wait_until(story, ENDS + 10)
    assert image(story) == "shop:2"
    assert "· Deployed" in story.result(number)
    assert not re.search("freeze|frozen", story.plan_comment(other))


def test_a_deploy_and_its_follower_wait_with_no_deploy_job_and_no_call_to_github(own_story, monkeypatch):
    def calls_in_two_sweeps():
        story.wait(700)
        story.settle()
        calls = []
        story.world.timeline.faults[:] = [calls.append]
        story.wait(600)
        return sorted(call for call in calls if not call.startswith(("store", "queue")))

    story = own_story(platform({"after": "dev"}))
    first = frozen(story, environments=BOTH)
    at_rest = calls_in_two_sweeps()
    number = story.land("next", story.file(image="shop:2", environments=BOTH))
    assert f"**{story.app} (prod)** waits for `dev`, which is frozen (#{number})" in story.result(number)
    enqueue = Mock(wraps=story.bot.queues.enqueue)
    monkeypatch.setattr(story.bot.queues, "enqueue", enqueue)
    assert calls_in_two_sweeps() == at_rest
    kinds = {call.args[0].kind for call in enqueue.call_args_list}
    assert ("branch" in kinds, "deploy" in kinds) == (True, False)

    said(story, first, "/runway unfreeze dev")
    assert ("· Deployed" in story.result(number), image(story, "prod")) == (True, "shop:2")


def test_a_window_that_ends_while_the_bot_is_down_lets_all_its_merges_go_at_the_start(lunch):
    story = lunch
    story.deployed()
    wait_until(story, BEGINS)
    numbers = [story.land(tag, story.file(image=f"shop:{tag}")) for tag in "23"]
    assert all(UNTIL in story.result(number) for number in numbers)
    story.bot.close()
    wait_until(story, ENDS + 100)
    story.bot.start()
    assert all("· Deployed" in story.result(number) for number in numbers)
    assert image(story) == "shop:3"


@pytest.mark.parametrize(("friday", "hours"), [("2027-03-26 16:00+01:00", 63), ("2027-10-29 16:00+02:00", 65)])
def test_a_weekend_in_which_the_clocks_change_ends_at_eight_on_the_wall(own_story, friday, hours):
    weekend = {"from": "Fri 16:00", "to": "Mon 08:00", "timezone": "Europe/Paris"}
    story, start = (
        own_story(platform(freeze=[weekend]), sweep_seconds=50_000),
        datetime.fromisoformat(friday).timestamp(),
    )
    story.bot.close()
    wait_until(story, start)
    story.bot.start()
    number = story.land("first", story.file())
    assert re.search("frozen until Mon [0-9-]+ 08:00 Europe/Paris", story.result(number))
    wait_until(story, start + hours * 3600 - 1)
    assert image(story) is None
    story.wait(10)
    assert image(story) == ONE


def test_a_freeze_by_command_is_for_every_repository_and_outlasts_a_restart(story):
    blog = Story(story.world, "blog")
    theirs, mine = blog.approved("add"), story.deployed()
    incident = story.author.call("POST", "/issues", title="Checkout is down")["number"]
    assert "for every repository" in said(story, incident, "/runway freeze dev Checkout is DOWN")
    why = "`dev` is frozen by `pat` until it is unfrozen (`Checkout is DOWN`)"
    assert why in blog.plan_comment(theirs)

    story.world.restart()
    blog.author.merge(theirs)
    assert why in blog.result(theirs)
    assert "`/runway unfreeze dev`" in blog.result(theirs)
    assert why in said(blog, theirs, "/runway apply", by="reviewer")
    said(story, mine, "/runway freeze dev now the database")
    assert "(`now the database`)" in blog.result(theirs)
    assert image(blog) is None

    assert "is not frozen now" in said(story, mine, "/runway unfreeze dev")
    assert "· Deployed" in blog.result(theirs)
    orders = [(it["by"], it["env"], it.get("reason")) for it in audited(story, "frozen") + audited(story, "unfrozen")]
    assert orders == [("pat", "dev", "Checkout is DOWN"), ("pat", "dev", "now the database"), ("pat", "dev", None)]


def test_only_those_on_call_freeze_and_only_from_a_repository_of_that_environment(own_story):
    theirs = {"on_call": ["pat"], "repositories": ["globex/*"]}
    story = own_story(platform_of({"dev": {"on_call": ["pat"]}, "prod": {}, "theirs": theirs}))
    number = story.planned("first")
    assert "Only those on call for `dev` can freeze it: `pat`" in said(story, number, "/runway freeze dev x", "admin")
    assert "Nobody may freeze `prod`" in said(story, number, "/runway freeze prod x", "admin")
    for env in ("theirs", "prd"):
        assert f"no environment `{env}`. It has: `dev`, `prod`." in said(story, number, f"/runway freeze {env} x")
    assert "Nothing was frozen" in said(story, number, "/runway freeze dev")
    assert (audited(story, "frozen"), "frozen" in story.plan_comment(number)) == ([], False)

    said(story, number, "/runway freeze dev x")
    assert "can unfreeze it: `pat`" in said(story, number, "/runway unfreeze dev", "admin")
    assert "Nothing was unfrozen" in said(story, number, "/runway unfreeze dev tomorrow")
    assert "is frozen" in story.plan_comment(number)

    story.world.restart(platform_of({"dev": {}}))
    assert "Nobody can skip the wait" in story.plan_comment(number)


def test_a_reason_stays_text(story):
    first, number = story.deployed(), story.approved("next", image="shop:2")
    reply = said(story, first, "/runway freeze dev `a` | @acme/all </details> \x1b\0 {{ 7 }}")
    story.author.merge(number)
    for text in (reply, story.plan_comment(number), story.result(number)):
        assert r"(`` `a` | @acme/all </details> \x1b\x00 {{ 7 }} ``)" in text


def test_commands_stand_in_the_order_in_which_they_were_given_however_late_or_often_they_are_read(story):
    first = frozen(story)
    number, hooks = story.land("next", story.file(image="shop:2")), story.github.hub.hooks

    def missed(text):
        story.settle()
        hooks.muted.add(story.repo.id)
        story.person("pat").say(first, text)
        hooks.muted.clear()
        return replace(job_for("issue_comment", hooks.log[-1].payload), was_missed=True)

    thaw, again, last = map(missed, ("/runway unfreeze dev", "/runway freeze dev again", "/runway unfreeze dev"))
    story.wait(7200)
    for job in (again, again, thaw):
        story.bot.queues.submit(job)
    assert "A later command by `pat` has overtaken this one. `dev` is frozen" in story.last_reply(first)
    assert (image(story), len(audited(story, "frozen")), audited(story, "unfrozen")) == (ONE, 2, [])
    for job in (last, again):
        story.bot.queues.submit(job)
    assert "· Deployed" in story.result(number)


def test_a_freeze_holds_even_while_github_keeps_its_answer_back(story):
    first, number = story.deployed(), story.approved("next", image="shop:2")
    story.fail("react", error=Throttled("slow down", 600), times=1)
    story.person("pat").say(first, "/runway freeze dev outage")
    story.wait(5)
    story.author.merge(number)
    assert "· Deploy waiting" in story.result(number)


def test_unfreeze_does_not_end_a_window_but_taking_it_out_of_the_file_does(lunch):
    story = lunch
    first = frozen(story)
    number = story.land("next", story.file(image="shop:2"))
    wait_until(story, BEGINS + 10)
    assert "until it is unfrozen (`outage`, `lunch rush`)" in story.result(number)
    assert f"is still frozen {UNTIL}" in said(story, first, "/runway unfreeze dev")
    assert UNTIL in story.result(number)
    story.world.restart(platform())
    assert "· Deployed" in story.result(number)


def test_now_passes_for_that_deploy_alone(story):
    frozen(story)
    number = story.land("hotfix", story.file(image="shop:2"))
    story.settle()
    assert "Only those on call" in said(story, number, "/runway apply --now", "admin")
    assert "no longer waits for the freeze of `dev`" in said(story, number, "/runway apply --now")
    assert "did not wait for the freeze, on the word of `pat`" in story.result(number)
    assert "environment before it" not in story.result(number)
    (entry,) = audited(story, "wait skipped")
    assert (entry["by"], entry["freeze"]["reasons"]) == ("pat", ["outage"])
    assert "· Deploy waiting" in story.result(story.land("later", story.file(image="shop:3")))
    assert image(story) == "shop:2"


def test_what_is_not_approved_is_held_at_once_and_now_does_not_approve_it(story):
    first = frozen(story)
    story.author.push("main", story.file(image="shop:2"))
    issue = story.bot_issue()
    assert "· Deploy held" in story.result(issue.number)
    assert "Besides, `dev` is frozen by `pat`" in story.result(issue.number)
    assert "nothing to skip" in said(story, issue.number, "/runway apply --now")
    said(story, first, "/runway unfreeze dev")
    assert "frozen" not in story.result(issue.number)

    said(story, first, "/runway freeze dev again")
    story.reviewer.say(issue.number, "/runway apply")
    assert "· Deploy waiting" in story.result(issue.number)
    assert image(story) == ONE
    said(story, first, "/runway unfreeze dev")
    assert ("· Deployed" in story.result(issue.number), issue.is_open) == (True, False)


def test_what_changes_in_aws_during_the_wait_is_held_even_after_now(story, aws):
    frozen(story)
    number = story.land("next", story.file(image="shop:2"))
    story.settle()
    aws.set_retention(story.app, 1)
    said(story, number, "/runway apply --now")
    assert ("· Deploy held" in story.result(number), image(story)) == (True, ONE)


def test_a_rollback_and_a_restart_pass_and_the_rollback_is_not_undone_by_the_thaw(story):
    story.deployed("good")
    bad = frozen(story, image="shop:2")
    waiting = story.land("more", story.file(image="shop:3"))
    story.settle()
    assert "is restarted" in said(story, bad, f"/runway restart {story.app} dev")
    said(story, bad, f"/runway rollback {story.app} dev")
    assert "was rolled back by `pat` before this was deployed" in story.result(waiting)
    assert audited(story, "rollback asked")[0]["freeze"]["by"] == "pat"
    said(story, bad, "/runway unfreeze dev")
    story.settle()
    assert image(story) == ONE


@pytest.mark.parametrize(("stack", "command", "goes_on"), [("", "plan", False), (".db", "apply", True)])
def test_a_freeze_stops_a_deploy_that_has_changed_nothing_and_lets_the_others_finish(story, stack, command, goes_on):
    first = story.deployed()
    number = story.approved("next", image="shop:2", database=True, release=["migrate"])
    with Turnstile(story.world).closed(story.app + stack, command) as wait_until_held:
        story.author.merge(number)
        wait_until_held()
        said(story, first, "/runway freeze dev outage")
    assert ("· Deployed" if goes_on else "· Deploy waiting") in story.result(number)
    changed = (image(story) != ONE, bool(story.aws.database(story.app)), bool(story.aws.released(story.app)))
    assert changed == (goes_on,) * 3


def test_what_is_left_of_a_deploy_that_was_cut_short_waits_and_the_comment_says_what_has_changed(story, aws):
    first, number = story.deployed(), story.approved("next", image="shop:2", database=True)
    with ExitStack() as lock:
        with Turnstile(story.world).closed(f"{story.app}.db", "apply") as wait_until_held:
            story.author.merge(number)
            wait_until_held()
            lock.enter_context(aws.held_lock(story.app))
        story.author.wait_for_comment(number, "Deploy blocked")
        said(story, first, "/runway freeze dev outage")
    assert "Runway had already changed the database" in story.result(number)
    assert ("· Deploy waiting" in story.result(number), image(story)) == (True, ONE)
    said(story, first, "/runway unfreeze dev")
    assert "· Deployed" in story.result(number)


def test_a_revert_of_what_waits_has_nothing_to_change_and_succeeds(story):
    frozen(story)
    number = story.land("next", story.file(image="shop:2"))
    story.settle()
    revert = story.author.propose("revert", story.file())
    assert (story.settled_check(revert), "frozen" in story.plan_comment(revert)) == ("success", False)
    story.author.merge(revert)
    assert "Applied: no changes" in story.result(number)


def test_a_freeze_that_begins_during_the_build_stops_the_rest_and_none_starts_in_a_freeze(story, aws):
    aws.simulate("builds", f"dev/{story.app}", "IN_PROGRESS")
    number = story.land("first", files(story))
    story.author.wait_for_comment(number, "build log")
    said(story, number, "/runway freeze dev outage")
    aws.simulate("builds", f"dev/{story.app}", "SUCCEEDED")
    assert "· Deploy waiting" in story.result(number)
    later = story.land("second", {"web/more.py": "x"})
    assert "· Deploy waiting" in story.result(later)
    assert (image(story), len(aws.builds(story.app))) == (None, 1)
    said(story, number, "/runway unfreeze dev")
    assert "· Deployed" in story.result(later)


@pytest.mark.parametrize("image_too", [{}, {"image": "shop:2"}])
def test_a_retry_waits_and_runs_no_migration(story, aws, image_too):
    story.deployed(release=["migrate"])
    aws.simulate("releases", f"dev/{story.app}", "FAILED")
    number = story.land("next", story.file(release=["migrate", "--all"], **image_too))
    assert "· Deploy failed" in story.result(number)
    aws.simulate("releases", f"dev/{story.app}", "SUCCEEDED")
    said(story, number, "/runway freeze dev outage")
    story.author.say(number, "/runway apply")
    assert ("· Deploy waiting" in story.result(number), len(aws.released(story.app))) == (True, 2)
    said(story, number, "/runway unfreeze dev")
    assert ("· Deployed" in story.result(number), len(aws.released(story.app))) == (True, 3)


def test_a_repair_of_drift_and_a_teardown_wait(story, aws):
    first = frozen(story)
    aws.set_retention(story.app, 1)
    check_drift(story)
    issue = story.bot_issue()
    story.reviewer.say(issue.number, "/runway apply")
    assert ("· Deploy waiting" in story.result(issue.number), aws.retention(story.app)) == (True, 1)
    said(story, first, "/runway unfreeze dev")
    assert ("· Deployed" in story.result(issue.number), aws.retention(story.app)) == (True, 30)

    said(story, first, "/runway freeze dev again")
    number = story.land("remove", {"runway.yaml": None}, destroy=True)
    assert ("· Deploy waiting" in story.result(number), image(story)) == (True, ONE)
    said(story, first, "/runway unfreeze dev")
    assert ("Removed" in story.result(number), image(story)) == (True, None)


def test_an_issued_certificate_is_attached_after_the_freeze(story, aws):
    aws.simulate("certificates", "shop.test", "PENDING_VALIDATION")
    number = frozen(story, custom_domain="shop.test")
    aws.simulate("certificates", "shop.test", "ISSUED")
    story.wait(700)
    assert "shop.test" not in aws.memory.live(AppEnv(story.app, "dev")).hosts
    said(story, number, "/runway unfreeze dev")
    story.settle()
    assert "shop.test" in aws.memory.live(AppEnv(story.app, "dev")).hosts


def test_one_now_passes_both_waits_but_not_a_freeze_that_begins_later(own_story):
    story = own_story(platform({"after": "dev"}))
    first = frozen(story, "prod", environments=BOTH)
    for env in BOTH:
        story.aws.simulate("rollouts", f"{env}/{story.app}", "FAILED")
    number = story.land("next", story.file(image="shop:2", environments=BOTH))
    assert "Besides, `prod` is frozen" in story.result(number)
    assert "no longer waits for `dev` or the freeze of `prod`" in said(story, number, "/runway apply --now")
    assert story.result(number).count("| Failed") == 2

    said(story, first, "/runway freeze prod worse")
    story.author.say(number, "/runway apply")
    assert "waits, because `prod` is frozen by `pat` until it is unfrozen (`worse`)" in story.result(number)


def test_now_for_a_frozen_environment_sends_nothing_untried_to_those_after_it(own_story):
    chain = {"dev": {}, "staging": {"after": "dev"}, "prod": {"after": "staging"}}
    story = own_story(platform_of({env: it | {"on_call": ["pat"]} for env, it in chain.items()}))
    environments = {env: {} for env in chain}
    frozen(story, environments=environments)
    story.aws.simulate("rollouts", f"dev/{story.app}", "FAILED")
    number = story.land("next", story.file(image="shop:2", environments=environments))
    assert "From someone on call for `dev` too, the first lets only `dev` pass." in story.result(number)
    reply = said(story, number, "/runway apply --now")
    assert "no longer waits for the freeze of `dev`" in reply
    assert f"**{story.app} (prod)** still waits for `staging`" in reply
    assert ("| Failed" in story.result(number), image(story, "staging"), image(story, "prod")) == (True, ONE, ONE)
    assert [entry["env"] for entry in audited(story, "wait skipped")] == ["dev"]

    said(story, number, "/runway apply --now")
    story.settle()
    assert image(story, "prod") == "shop:2"


def test_a_deploy_that_waits_with_other_merges_says_that_now_takes_them_along(story):
    frozen(story)
    feature = story.land("feature", story.file(image="shop:2"))
    assert "It is one deploy" not in story.result(feature)
    hotfix = story.land("hotfix", story.file(image="shop:2", count=2))
    assert f"It is one deploy for #{feature}, #{hotfix}, which go out together." in story.result(hotfix)


def test_a_promotion_can_be_given_in_a_freeze_and_goes_out_after_it(own_story):
    story = own_story(platform({"after": "dev", "promote": "manual"}))
    number = story.approved("first", environments=BOTH)
    said(story, number, "/runway freeze prod outage")
    assert "A promotion can be given, but its deploy will wait." in story.plan_comment(number)
    story.author.merge(number)
    assert "· Ready to promote" in story.result(number)
    story.reviewer.say(number, "/runway apply")
    assert ("· Deploy waiting" in story.result(number), image(story), image(story, "prod")) == (True, ONE, None)
    said(story, number, "/runway unfreeze prod")
    assert ("· Deployed" in story.result(number), image(story, "prod")) == (True, ONE)


def test_previews_are_not_frozen(own_story):
    story = own_story(platform_of({"dev": {"on_call": ["pat"]}, "preview": {"preview": {}, "on_call": ["pat"]}}))
    first = frozen(story)
    assert "for previews, which are never frozen" in said(story, first, "/runway freeze preview outage")
    number = previewed(story, image="shop:2")
    story.author.call("PATCH", f"/pulls/{number}", state="closed")
    assert running(story, number) is None
