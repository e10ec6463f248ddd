"""Faults that the simulation found, each reduced to a story."""

from bot.adapters.github.connection import Refused
from bot.core.errors import RunwayError
from tests.memory.world import platform_of


def test_a_click_whose_webhook_is_late_does_not_outlast_a_later_request_for_changes(story):
    number, hooks = story.planned("add"), story.github.hub.hooks
    hooks.muted.add(story.repo.id)
    story.reviewer.call("POST", f"/check-runs/{story.author.check(number)['id']}/_click")
    hooks.muted.clear()
    story.wait(10)
    story.reviewer.review(number, "REQUEST_CHANGES")
    story.wait(10)
    hooks.send(story.deliveries("check_run")[-1])
    assert story.settled_check(number) == "action_required"
    assert "requested changes" in story.last_reply(number)
    story.reviewer.say(number, "/runway approve")
    assert story.settled_check(number) == "success"


def test_a_late_click_does_not_outlast_a_request_for_changes_when_the_same_plan_is_posted_again(story):
    number, hooks = story.planned("add"), story.github.hub.hooks
    hooks.muted.add(story.repo.id)
    story.reviewer.call("POST", f"/check-runs/{story.author.check(number)['id']}/_click")
    hooks.muted.clear()
    story.reviewer.review(number, "REQUEST_CHANGES")
    story.wait(10)
    story.author.push("add", {"README.md": "The plan stays."})
    story.wait(10)
    hooks.send(story.deliveries("check_run")[-1])
    assert story.settled_check(number) == "action_required"
    assert "requested changes" in story.last_reply(number)


def test_whoever_edits_a_file_while_it_is_broken_has_a_hand_in_it_once_it_is_mended(story):
    story.deployed()
    story.author.push("main", story.file(prot=80))
    story.reviewer.push("main", story.file(prot=80, image="evil:1"))
    merged = story.second.propose("more", story.file(prot=80, image="evil:1", count=2))
    story.settle()
    story.admin.merge(merged)
    assert "Deploy failed" in story.result(merged)
    number = story.planned("mend", image="evil:1", count=2)
    story.reviewer.review(number)
    story.second.review(number)
    assert story.settled_check(number) == "action_required"
    story.admin.review(number)
    assert story.settled_check(number) == "success"


def test_whoever_pushes_to_a_pull_request_while_its_file_is_broken_cannot_approve_it(story):
    story.deployed()
    number = story.author.propose("typo", story.file(prot=80))
    story.reviewer.push("typo", story.file(prot=80, image="evil:1"))
    story.author.push("typo", story.file(image="evil:1"))
    story.settle()
    story.reviewer.review(number)
    assert story.settled_check(number) == "action_required"


def test_a_pull_request_whose_commits_cancel_out_does_not_end_a_pin(own_story, app):
    story = own_story(platform_of({"dev": {"on_call": ["admin"], "approvals": 1}}))
    for version in "12":
        last = story.deployed(f"v{version}", image=f"nginx:{version}")
    story.admin.say(last, f"/runway rollback {app} dev")
    assert "is rolled back to `nginx:1`" in story.last_reply(last)
    number = story.author.propose("try", story.file(image="nginx:3"))
    story.author.push("try", story.file(image="nginx:2") | {"README.md": "Tried."})
    assert story.settled_check(number) == "success"
    story.author.merge(number, "rebase")
    story.sweep()
    assert story.aws.service(app)["container"]["image"] == "nginx:1"
    assert story.author.bot_comments(number) == []


def merged_unnoticed(own_story):
    story = own_story(platform_of({"dev": {"on_call": ["admin"], "approvals": 1}}))
    for version in "12":
        last = story.deployed(f"v{version}", image=f"nginx:{version}")
    number, hooks = story.planned("v3", image="nginx:3"), story.github.hub.hooks
    story.reviewer.review(number)
    assert story.settled_check(number) == "success"
    hooks.muted.add(story.repo.id)
    story.author.merge(number)
    hooks.muted.clear()
    return story, last, number


def test_a_rollback_is_a_success_though_github_will_not_say_which_merges_it_overtook(own_story, app):
    story, last, _ = merged_unnoticed(own_story)
    story.fail("github.pushes", error=Refused("403", 403), times=1)
    story.admin.say(last, f"/runway rollback {app} dev")
    assert "is rolled back" in story.last_reply(last)


def test_a_merge_that_a_rollback_overtakes_before_its_deploy_begins_is_told(own_story, app):
    story, last, number = merged_unnoticed(own_story)
    story.admin.say(last, f"/runway rollback {app} dev")
    assert "is rolled back to `nginx:1`" in story.last_reply(last)
    story.sweep()
    assert "was rolled back by `admin` before this was deployed" in story.result(number)
    assert story.aws.service(app)["container"]["image"] == "nginx:1"
    story.deployed("v4", image="nginx:4")
    assert story.aws.service(app)["container"]["image"] == "nginx:4"


def test_nobody_deploys_alone_by_merging_a_revert_and_rewinding_past_it(story, app):
    story.deployed("v1", image="nginx:1")
    start = story.repo.branches["main"]
    story.deployed("v2", image="nginx:2")
    number = story.admin.propose("back", story.file(image="nginx:1"))
    story.settle()
    merge = story.admin.merge(number)
    story.admin.set_branch("main", start)
    story.admin.merge(story.author.propose("docs", {"README.md": "A shop."}))
    story.wait(200)
    issue = story.bot_issue().number
    assert f"{start[:7]} came by a direct push" in story.result(issue)
    assert f"does not say who was behind {merge[:7]}, a merge that has left the branch." in story.result(issue)
    story.admin.say(issue, "/runway apply")
    assert "approved by admin; needs 1 more approval" in story.result(issue)
    assert story.aws.service(app)["container"]["image"] == "nginx:2"


def test_an_approval_outlasts_a_key_taken_back_once_a_later_approved_merge_asks_for_the_same(story):
    def file(image=1, expose="public", login="on"):
        """With its keys apart, so that edits of two of them do not conflict."""
        lines = [f"image: shop:{image}", f"name: {story.app}", f"expose: {expose}", "port: 8080"]
        return {"runway.yaml": "\n".join([*lines, f"variables: {{LOGIN: {login}}}", ""])}

    story.result(story.land("add", file(expose="internal")))
    story.aws.simulate("rollouts", f"dev/{story.app}", "FAILED")
    again = story.author.propose("again", file(image=2))
    assert "Deploy failed" in story.result(story.land("public", file()))
    number = story.author.propose("open", file(expose="internal", login="off"))
    story.wait(90)
    story.second.review(again)
    story.second.review(number)
    story.author.push("open", file(login="off"))
    assert story.settled_check(number) == "action_required"
    story.author.merge(again)
    story.wait(400)
    assert story.settled_check(number) == "success"


def test_a_rewind_that_leaves_an_app_alone_costs_no_further_approval(story):
    story.deployed()
    start = story.repo.branches["main"]
    story.deployed("v2", image="nginx:2")
    story.deployed("back")
    story.admin.set_branch("main", start)
    story.author.push("main", story.file(count=2))
    story.wait(200)
    assert "needs 1 approval" in story.result(story.bot_issue().number)


def test_a_rollback_does_not_wait_out_its_time_for_a_target_group_that_ecs_has_left(own_story, app):
    story = own_story(platform_of({"dev": {"on_call": ["admin"]}}))
    story.deployed(image="nginx:1")
    story.aws.simulate("rollouts", f"dev/{app}", "FAILED")
    number = story.land("move", story.file(image="nginx:2", expose="internal"))
    assert "ECS rolled back" in story.result(number)
    story.aws.simulate("rollouts", f"dev/{app}", "COMPLETED")
    story.admin.say(number, f"/runway rollback {app} dev")
    story.wait(600)
    reply = story.author.bot_comments(number)[-1]
    assert "passes the health check" in reply
    assert "set `expose` back" in reply


def test_a_rollback_that_changed_nothing_leaves_no_deployment_in_progress(own_story, app):
    story = own_story(platform_of({"dev": {"on_call": ["admin"]}}))
    for version in "12":
        last = story.deployed(f"v{version}", image=f"nginx:{version}")

    def fail_after_a_sweep(_stack, _command):
        story.world.bot.sweep()
        story.wait(30)
        raise RunwayError("Throttled")

    story.world.aws.before_run = fail_after_a_sweep
    story.admin.say(last, f"/runway rollback {app} dev")
    assert "Nothing was changed" in story.last_reply(last)
    assert len(story.repo.deployments) == 2
