"""What a reviewer reads: the app's changes in the app's words, each said once."""

import re
from collections import Counter

import pytest

COUNTS = re.compile(r"\d+ (to (create|update|replace|delete)|created|updated|replaced|deleted|outputs?)")
WORKERS = {name: {"command": [name]} for name in ("mail", "jobs", "cron")}
LARGE = {"workers": WORKERS, "release": ["migrate"], "database": True}
TWO = {"environments": {"dev": {}, "live": {}}}
ECR = "012345678901.dkr.ecr.eu-west-1.amazonaws.com"


def unfolded(comment):
    return re.sub(r"(?s)<details>.*?</details>", "", comment)


def repeats(comment):
    text = unfolded(comment)
    lines = [line for line in text.splitlines() if line and not line.startswith("|--")]
    changes = re.findall(r"`([^`/][^`]*: [^`]*)`", text)
    return [it for it, count in Counter([*lines, *changes]).items() if count > 1]


def entries(comment):
    return [line for line in unfolded(comment).splitlines() if line.startswith("- ")]


def test_a_tag_bump_reads_as_a_new_image_from_the_check_to_the_result(story):
    story.deployed(**LARGE)
    number = story.planned("bump", **LARGE, image="ghcr.io/acme/shop:2")
    comment, check = story.plan_comment(number), story.author.check(number)["output"]
    assert "### Runway · Waiting for approval: new image `shop:2`\n" in comment
    assert f"| {story.app} | dev | image | 🟢 routine |" in comment
    assert check["title"] == "Waiting for approval: new image shop:2"
    story.reviewer.review(number)
    assert "Ready to merge: new image `shop:2`\n" in story.plan_comment(number)
    story.author.merge(number)
    assert "| Applied: new image `shop:2` ·" in story.result(number)
    assert not COUNTS.search(unfolded(comment + check["summary"] + story.result(number)))


@pytest.mark.parametrize(
    ("before", "after", "title"),
    [
        ({}, {"count": 3}, "count 3"),
        ({}, {"count": {"min": 1, "max": 4}}, "count changed"),
        ({}, {"cpu": 512, "memory": 1024}, "cpu 512, memory 1024"),
        ({}, {"variables": {"A": "1", "B": "|"}, "image": "shop:2"}, "new image shop:2, 2 variables"),
        ({}, {"command": ["a", "|"]}, "command changed"),
        ({}, {"port": 9000}, "port 9000"),
        ({}, {"health_check": "/up"}, "health check /up"),
        ({}, {"health_check": {"start_timeout": 600}}, "health check start timeout 600"),
        ({}, {"health_check": {"interval": 30, "timeout": 9}}, "health check interval 30, health check timeout 9"),
        ({"workers": WORKERS}, {"workers": WORKERS, "stop_timeout": 120}, "stop timeout 120"),
        ({}, {"variables": {"A": ""}}, "1 variable"),
        ({}, {"expose": "none"}, "route removed"),
        ({"expose": "none"}, {}, "route added"),
        ({}, {"expose": "internal"}, "made internal"),
        ({"expose": "internal"}, {}, "made public"),
        ({}, {"database": True}, "database added"),
        ({"database": True}, {}, "database deleted"),
        ({}, {"storage": True}, "file storage added"),
        ({}, {"redis": True}, "Redis added"),
        ({}, {"release": ["migrate"]}, "release command added"),
        ({"release": ["migrate"]}, {}, "release command removed"),
        ({}, {"workers": {"mail": {"command": ["mail"]}}}, "worker mail added"),
        ({"workers": {"mail": {"command": ["mail"]}}}, {}, "worker mail removed"),
        ({"workers": WORKERS}, {"workers": WORKERS, "cpu": 512, "memory": 1024}, "cpu 512, memory 1024"),
        ({}, {"custom_domain": "shop.example.com"}, "custom domain added"),
    ],
)
def test_a_title_names_what_the_file_changed(story, before, after, title):
    story.deployed(**before)
    number = story.planned("edit", **after)
    assert repeats(story.plan_comment(number)) == []
    assert story.author.check(number)["output"]["title"] == f"Waiting for approval: {title}"


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ({}, {"storage": True}, "storage: the app can read and write its own files"),
        ({"storage": True}, {}, "storage: the app can no longer read or write its files"),
        ({}, {"image": f"{ECR}/team/shop:1"}, "the app can pull from the ECR repository team/shop"),
    ],
)
def test_a_policy_is_told_by_what_it_lets_the_app_do(story, before, after, words):
    story.deployed(**LARGE, **before)
    text = unfolded(story.plan_comment(story.planned("edit", **LARGE, **after)))
    assert text.count(words) == 1
    assert not re.search("arn:|IAM policy|IAM role", text)


def test_what_two_environments_share_is_listed_once_and_a_push_repeats_nothing(story):
    story.deployed(**TWO)
    number = story.planned("edit", **TWO, image="shop:2", storage=True)
    story.author.push("edit", story.file(image="shop:3", storage=True, environments={"dev": {}, "live": {"count": 4}}))
    comment = story.plan_comment(number)
    assert repeats(comment) == []
    shared, own = comment.split(f"#### {story.app} (dev), {story.app} (live)\n")[1].split(f"#### {story.app} (live)\n")
    assert "- 🆕 `image: ghcr.io/acme/shop:1 → shop:3" in shared
    assert entries(own)[-1] == "- 🆕 `count: 1 → 4`"


def test_a_hold_lists_what_the_plan_did_with_the_diff_folded_below(story):
    story.deployed(database=True)
    number = story.planned("edit", image="shop:2", storage=True)
    planned = entries(story.plan_comment(number))
    story.admin.merge(number)
    held = story.result(number)
    assert entries(held) == planned
    assert "🔴 **data loss** · `database: delete`" in planned[0]
    assert "| Held: database deleted, file storage added, new image `shop:2` ·" in held
    assert "module.db.aws_db_instance.this (delete, DATA IS LOST)" in held
    assert "module." not in unfolded(held)
    assert repeats(held) == []


def test_the_same_hold_in_two_environments_is_listed_once(story):
    story.deployed(**TWO)
    number = story.planned("edit", **TWO, image="shop:2")
    story.admin.merge(number)
    assert f"nobody approved the same changes as in {story.app} (dev)" in story.result(number)
    assert repeats(story.result(number)) == []


def cause(comment):
    return re.search(r"Cause: (.*?)\.$", unfolded(comment), re.MULTILINE)[1]


def test_a_hold_names_the_merge_that_lacked_approval(story):
    story.deployed()
    number = story.planned("edit", count=2)
    story.admin.merge(number)
    assert cause(story.result(number)) == f"#{number} was merged without approval"
    story.admin.merge(second := story.planned("more", count=3))
    assert cause(story.result(second)) == f"#{number} and #{second} were merged without approval"


def test_a_hold_names_the_direct_push(story):
    story.deployed()
    commit = story.second.push("main", story.file(count=2))
    held = story.result(story.bot_issue().number)
    assert cause(held) == f"{commit[:7]} came by a direct push, with no pull request"


def test_a_hold_says_that_part_of_an_approved_merge_was_taken_back(story, aws):
    story.deployed()
    keys = {"image": "shop:2", "secrets": {"KEY": "key"}}
    number = story.approved("edit", **keys, expose="internal")
    aws.set_secret(story.app, "key", exists=False)
    story.author.merge(number)
    story.settle()
    aws.set_secret(story.app, "key", exists=True)
    story.second.push("main", story.file(**keys))
    assert cause(story.result(number)).startswith(f"a part of what was approved in #{number} was taken back; ")
    assert "without approval" not in story.result(number)


def test_a_hold_after_an_approved_merge_blames_drift_or_an_upgrade(story, aws):
    story.deployed()
    number = story.approved("edit", count=2)
    aws.by_hand(story.app, "aws_cloudwatch_log_group", retention_in_days=365)
    story.author.merge(number)
    assert cause(story.result(number)) == "drift in AWS or an upgrade of Runway since the plan was reviewed"
    assert "**data loss** · `log group: retention_in_days 365 → 30`" in story.result(number)


def test_a_merge_that_had_nothing_to_approve_is_not_blamed_for_drift(story, aws):
    story.deployed(release=["migrate"])
    number = story.author.propose("edit", story.file(release=["migrate"], release_timeout=99))
    assert story.settled_check(number) == "success"
    aws.by_hand(story.app, "aws_appautoscaling_target", min_capacity=9)
    story.author.merge(number)
    assert cause(story.result(number)).startswith("drift")


def test_a_merge_whose_plan_runway_has_lost_is_held_for_that(story):
    story.deployed()
    number = story.approved("edit", count=2)
    story.bot.close()
    story.author.merge(number)
    story.world.restart(lose_database=True)
    story.wait(story.bot.settings.sweep_seconds)
    assert cause(story.result(number)).startswith("Runway has no record of a plan for #")


def test_a_failed_migration_is_called_that(story, aws):
    story.deployed()
    number = story.approved("edit", release=["migrate"], database=True)
    aws.simulate("releases", f"dev/{story.app}", "FAILED")
    story.author.merge(number)
    said = "(dev)**: the migration (the release command) failed. Runway had already changed the database.\n"
    assert said in unfolded(story.result(number))


def test_a_failed_build_is_called_that(story, aws):
    aws.simulate("builds", f"dev/{story.app}", "FAILED")
    number = story.land("add", {**story.file(image=None, build="."), "Dockerfile": "FROM scratch\n"})
    assert "(dev)**: the image build failed.\n" in unfolded(story.result(number))


def test_a_failed_apply_names_the_part_of_the_app_and_no_stack(story, aws):
    story.deployed()
    number = story.approved("edit", database=True)
    (account,) = aws.memory.accounts.values()
    account.refused_types.add("aws_db_instance")
    story.author.merge(number)
    assert "(dev)**: changing the database failed.\n" in unfolded(story.result(number))


def test_the_merge_queue_says_what_is_not_approved_as_a_plan_would(story, aws):
    story.deployed()
    number = story.approved("edit", image="shop:2")
    aws.by_hand(story.app, "aws_cloudwatch_log_group", retention_in_days=365)
    commit = story.enqueue(number)
    story.settle()
    (summary,) = [run["output"]["summary"] for run in story.repo.check_runs if run["head_sha"] == commit]
    assert "new image `shop:2`" in summary
    assert "🔴 **data loss** · `log group: retention_in_days 365 → 30`" in unfolded(summary)
    assert not COUNTS.search(unfolded(summary))
