"""`database.restore`, from the pull request that asks for it to the one that takes the key away."""

import re

import pytest
from ruamel.yaml import YAML

from bot.core.errors import RunwayError
from bot.core.times import iso_time
from tests.memory.world import platform_of

INSTANCE = "aws_db_instance"


def account(story):
    (only,) = story.aws.memory.accounts.values()
    return only


def instances(story):
    return list(account(story).all(INSTANCE))


def url_secret(story, env="dev"):
    (secret,) = story.aws.service(story.app, env)["container"]["secrets"]
    return secret["valueFrom"]


def with_backup(story, **keys):
    """Deploys a database, and takes the snapshot "monday" of it."""
    story.deployed(database=True, **keys)
    (old,) = instances(story)
    account(story).backups.take(old, "monday")
    return old


def restore(story, backup="monday", branch="restore", **keys):
    return story.land(branch, story.file(database={"restore": backup}, **keys), destroy=True)


def drop_the_key(story, **keys):
    number = story.author.propose("tidy", story.file(database=True, **keys))
    assert story.settled_check(number) == "success"
    assert "No changes" in story.plan_comment(number)
    story.author.merge(number)
    story.settle()


def refusal(story, backup):
    number = story.author.propose("restore", story.file(database={"restore": backup}))
    assert story.settled_check(number) == "failure"
    return story.plan_comment(number)


def test_one_approval_with_destroy_covers_the_snapshot_the_restore_the_move_and_the_deletion(story):
    old, old_secret = with_backup(story, release=["migrate"]), url_secret(story)
    number = story.planned("restore", database={"restore": "monday"}, release=["migrate"])
    comment = story.plan_comment(number)
    assert all(words in comment for words in ("🔴", "restored from `monday`", "snapshotted first", "--destroy"))
    assert "leaves no snapshot" not in comment
    assert all(it in comment.splitlines()[1] for it in ("database restored from a backup", "old database deleted"))
    story.reviewer.review(number)
    assert story.settled_check(number) == "action_required"
    story.reviewer.say(number, "/runway approve --destroy")
    assert story.settled_check(number) == "success"

    calls, applied = [], len(story.aws.memory.applies)
    story.world.timeline.faults.append(calls.append)
    story.author.merge(number)
    assert "· Deployed" in story.result(number)
    assert calls.index("cloud.start_snapshot.done") < calls.index("engine.apply") < calls.index("cloud.start_task")
    assert "cloud.revisions" not in calls[calls.index("cloud.delete_database") :]
    (new,) = instances(story)
    stacks = [it.stack for it in story.aws.memory.applies[applied:]]
    assert stacks == [f"db-{new['identifier'][-7:]}", "release", "service", "db"]
    assert new["snapshot_identifier"] == "monday"
    assert url_secret(story) != old_secret
    assert account(story).get("aws_secretsmanager_secret", url_secret(story))
    left = sorted(name.removeprefix(old["identifier"])[:-8] for name in account(story).backups.snapshots)
    assert left == ["", "-before-restore-", "-final-"]
    assert story.pending_changes() == []


def test_the_key_can_go_or_stay_even_when_its_backup_has_expired(story):
    with_backup(story)
    assert "· Deployed" in story.result(restore(story))
    restored = instances(story)
    del account(story).backups.snapshots["monday"]
    assert story.pending_changes() == []
    drop_the_key(story)
    story.deployed("bump", database=True, image="shop:2")
    assert instances(story) == restored


@pytest.mark.parametrize("second", ["the same snapshot", "a time on the first instance"])
def test_a_second_restore_works_and_so_does_a_teardown_with_deletion_protection(story, second):
    live = {"environments": {"live": {}}}
    first = with_backup(story, **live)
    story.wait(60)
    time = iso_time(story.world.timeline.now() - 30)
    assert "· Deployed" in story.result(restore(story, **live))
    (restored,) = instances(story)
    drop_the_key(story, **live)

    assert "· Deployed" in story.result(restore(story, "monday" if "same" in second else time, "again", **live))
    (last,) = instances(story)
    assert last["resource_id"] != restored["resource_id"]
    assert last["deletion_protection"]
    if "time" in second:
        assert last["restore_to_point_in_time"][0]["source_dbi_resource_id"] == first["resource_id"]
    assert story.pending_changes("live") == []

    assert "Removed" in story.result(story.land("remove", {"runway.yaml": None, "note": "gone"}, destroy=True))
    assert instances(story) == []


@pytest.mark.parametrize("step", ["releases", "rollouts"])
def test_the_old_database_stays_until_the_app_is_live_on_the_new_one(story, step):
    old, old_secret = with_backup(story, release=["migrate"]), url_secret(story)
    story.aws.simulate(step, f"dev/{story.app}", "FAILED")
    number = restore(story, release=["migrate"])
    assert "Deploy failed" in story.result(number)
    assert old in instances(story)
    assert url_secret(story) == old_secret
    story.aws.simulate(step, f"dev/{story.app}", "SUCCEEDED" if step == "releases" else "COMPLETED")
    story.author.say(number, "/runway apply")
    assert "· Deployed" in story.result(number)
    assert [it.get("snapshot_identifier") for it in instances(story)] == ["monday"]


def test_removing_the_key_calls_off_a_restore_that_the_app_has_not_moved_to(story):
    old = with_backup(story)
    story.aws.simulate("rollouts", f"dev/{story.app}", "FAILED")
    assert "Deploy failed" in story.result(restore(story))
    story.aws.simulate("rollouts", f"dev/{story.app}", "COMPLETED")
    number = story.land("revert", story.file(database=True), destroy=True)
    assert "An unfinished restore left two databases" in story.plan_comment(number)
    assert "· Deployed" in story.result(number)
    assert instances(story) == [old]


def test_removing_the_key_keeps_the_new_database_once_the_app_has_moved_to_it(story):
    def refuse_deletion(call):
        if call == "cloud.delete_database":
            raise RunwayError("AccessDenied")

    live = {"environments": {"live": {}}}
    with_backup(story, **live)
    story.world.timeline.faults.append(refuse_deletion)
    assert "Deploy failed" in story.result(restore(story, **live))
    assert [it["deletion_protection"] for it in instances(story)] == [True, True]
    story.world.timeline.faults.remove(refuse_deletion)
    assert "· Deployed" in story.result(story.land("tidy", story.file(database=True, **live), destroy=True))
    assert [it.get("snapshot_identifier") for it in instances(story)] == ["monday"]


def test_nothing_is_restored_if_the_old_database_cannot_be_snapshotted(story):
    def refuse(call):
        if call == "cloud.start_snapshot":
            raise RunwayError("SnapshotQuotaExceeded")

    old = with_backup(story)
    story.world.timeline.faults.append(refuse)
    assert "SnapshotQuotaExceeded" in story.result(restore(story))
    assert instances(story) == [old]


@pytest.mark.parametrize(
    ("call", "count"),
    [
        ("cloud.start_snapshot.done", 1),
        ("engine.apply.done", 1),
        ("engine.apply.done", 2),
        ("cloud.protect.done", 1),
        ("cloud.delete_database.done", 1),
        ("engine.apply.done", 3),
    ],
)
def test_another_worker_finishes_a_restore_whose_worker_died(story, call, count):
    live, timeline, seen = {"environments": {"live": {}}}, story.world.timeline, []

    def hang(name):
        seen.append(name)
        if name == call and seen.count(call) == count:
            timeline.sleep(10**6)

    with_backup(story, **live)
    timeline.faults.append(hang)
    number = restore(story, **live)
    timeline.wait_for(call, lambda: seen.count(call) == count)
    story.bot.close()
    story.bot.start()
    assert "· Deployed" in story.result(number)
    assert [it.get("snapshot_identifier") for it in instances(story)] == ["monday"]
    assert sum("before-restore" in name for name in account(story).backups.snapshots) == 1
    assert story.pending_changes("live") == []


def test_a_restore_that_was_pushed_without_review_is_held_for_destroy(story):
    old = with_backup(story)
    story.author.push("main", story.file(database={"restore": "monday"}))
    (comment,) = story.author.bot_comments(story.bot_issue().number)
    assert all(words in comment for words in ("Deploy held", "restored from `monday`", "--destroy"))
    assert instances(story) == [old]


def test_the_lines_that_the_comment_offers_bring_back_a_database_that_is_gone(story):
    with_backup(story)
    story.aws.by_hand(story.app, INSTANCE)
    comment = story.plan_comment(story.planned("bump", database=True, image="shop:2"))
    offered = YAML(typ="safe").load(re.search("`(environments: .*?)`", comment)[1])
    assert "· Deployed" in story.result(story.land("restore", story.file(database=True, **offered), destroy=True))
    assert [it.get("snapshot_identifier") for it in instances(story)] == ["monday"]


def test_a_restored_database_that_is_gone_is_red_too(story):
    with_backup(story)
    assert "· Deployed" in story.result(restore(story))
    account(story).backups.take(instances(story)[0], "tuesday")
    drop_the_key(story)
    story.aws.by_hand(story.app, INSTANCE)
    comment = story.plan_comment(story.planned("bump", database=True, image="shop:2"))
    assert all(words in comment for words in ("is gone", "makes an empty one", 'restore: "tuesday"', "--destroy"))


def test_the_plan_fails_for_a_snapshot_that_does_not_exist_and_names_one_that_does(story):
    with_backup(story)
    comment = refusal(story, "mnoday")
    assert 'The snapshot "mnoday" does not exist' in comment
    assert "newest backup is" in comment


def test_the_plan_fails_for_a_time_outside_the_window(story):
    with_backup(story)
    assert "is outside the window" in refusal(story, "2001-01-01T00:00:00Z")


@pytest.mark.parametrize("is_listed", [False, True])
def test_an_existing_database_moves_in_only_from_a_snapshot_that_platform_yaml_lists(own_story, app, is_listed):
    listed = {"snapshots": {app: ["legacy"]}}
    story = own_story(platform_of({"dev": listed if is_listed else {"snapshots": {"other": ["legacy"]}}, "qa": listed}))
    outsider = {"identifier": "old", "resource_id": "db-1", "engine_version": "14.9", "allocated_storage": 20}
    account(story).backups.take(outsider, "legacy")
    if not is_listed:
        assert f"is not a backup of {app} (dev)" in refusal(story, "legacy")
        return
    number = story.planned("move", database={"restore": "legacy"})
    story.reviewer.review(number)
    assert story.settled_check(number) == "action_required"
    story.reviewer.say(number, "/runway approve --destroy")
    story.settle()
    story.author.merge(number)
    assert "· Deployed" in story.result(number)
    assert [it["snapshot_identifier"] for it in instances(story)] == ["legacy"]
