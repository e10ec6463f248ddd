"""What held data was deleted in AWS. No empty one takes its place until someone has agreed to that."""

import pytest

DATABASE = "aws_db_instance"


@pytest.mark.parametrize("kind", [DATABASE, "aws_secretsmanager_secret", "aws_cloudwatch_log_group"])
def test_a_pull_request_is_red_and_needs_destroy(story, aws, kind):
    story.deployed(database=True)
    aws.by_hand(story.app, kind)
    number = story.planned("bump", database=True, image="nginx:2")
    comment = story.plan_comment(number)
    assert all(words in comment for words in ("🔴", "is gone", "makes an empty one", "--destroy"))
    story.reviewer.review(number)
    assert story.settled_check(number) == "action_required"
    story.reviewer.say(number, "/runway approve --destroy")
    assert story.settled_check(number) == "success"
    story.author.merge(number)
    assert "· Deployed" in story.result(number)
    assert story.pending_changes() == []


def test_an_approval_from_before_does_not_cover_it_and_the_hold_needs_destroy(story, aws):
    story.deployed(database=True)
    number = story.approved("bump", database=True, image="nginx:2")
    aws.by_hand(story.app, DATABASE)
    story.author.merge(number)
    result = story.result(number)
    assert all(words in result for words in ("Deploy held", "is gone", "makes an empty one", "--destroy", "restore: "))
    story.reviewer.say(number, "/runway apply")
    assert "Deploy held" in story.result(number)
    assert aws.database(story.app) is None
    story.reviewer.say(number, "/runway apply --destroy")
    assert "· Deployed" in story.result(number)
    assert aws.database(story.app)


def test_the_approval_that_made_a_database_does_not_cover_making_it_again(story, aws):
    aws.simulate("rollouts", f"dev/{story.app}", "FAILED")
    number = story.land("first", story.file(database=True))
    assert "Deploy failed" in story.result(number)
    aws.by_hand(story.app, DATABASE)
    story.author.say(number, "/runway apply")
    assert "Deploy held" in story.result(number)
    assert aws.database(story.app) is None


def test_a_first_deploy_that_stopped_half_way_goes_on_under_its_approval(story, aws):
    (account,) = aws.memory.accounts.values()
    account.refused_types.add(DATABASE)
    number = story.land("first", story.file(database=True))
    assert "Deploy failed" in story.result(number)
    account.refused_types.clear()
    story.author.say(number, "/runway apply")
    assert "· Deployed" in story.result(number)


def test_a_drift_repair_needs_destroy(own_story):
    story = own_story(drift_seconds=600)
    story.deployed(database=True)
    story.aws.by_hand(story.app, DATABASE)
    story.wait(1200)
    number = story.bot_issue().number
    (comment,) = story.author.bot_comments(number)
    assert all(words in comment for words in ("🔴", "is gone", "makes an empty one", "--destroy", "restore: "))
    story.reviewer.say(number, "/runway apply")
    story.settle()
    assert story.aws.database(story.app) is None
    story.reviewer.say(number, "/runway apply --destroy")
    story.settle()
    assert story.aws.database(story.app)


def test_a_merge_group_fails(story, aws):
    story.deployed(database=True)
    number = story.approved("bump", database=True, image="nginx:2")
    aws.by_hand(story.app, DATABASE)
    group = story.enqueue(number)
    story.settle()
    (check,) = [run for run in story.repo.check_runs if run["head_sha"] == group]
    assert check["conclusion"] == "failure"
    assert "the old one is gone" in check["output"]["summary"]
