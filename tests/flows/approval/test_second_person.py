"""One writer tries to go live alone, by the routes that need a waiting deploy, a lost record or a race."""

import re

import pytest

from tests.support import app_yaml

FIRST = "ghcr.io/acme/shop:1"


def release(story, person, number):
    person.say(number, re.search(r"`(/runway apply \w+[^`]*)`", story.result(number))[1])
    return story.last_reply(number)


def image(story):
    story.settle()
    return story.aws.service(story.app)["container"]["image"]


def merged_but_not_deployed(story, files):
    """Its deploy fails on a secret that is then put back."""
    number = story.author.propose("new", files)
    story.settle()
    story.reviewer.review(number)
    assert story.settled_check(number) == "success"
    story.aws.set_secret(story.app, "key", exists=False)
    story.author.merge(number)
    assert "Deploy failed" in story.result(number)
    story.aws.set_secret(story.app, "key", exists=True)
    return number


def test_a_direct_push_that_takes_back_part_of_an_undeployed_merge_is_held(story):
    story.deployed()
    keys = {"image": "admin-tool:1", "secrets": {"KEY": "key"}}
    number = merged_but_not_deployed(story, story.file(**keys, expose="internal"))
    story.second.push("main", story.file(**keys))
    assert "Deploy held" in story.result(number)
    for barred in (story.second, story.author):
        assert "cannot approve their own change" in release(story, barred, number)
    assert image(story) == FIRST
    release(story, story.reviewer, number)
    assert image(story) == "admin-tool:1"


def test_an_approved_pull_request_cannot_undo_part_of_the_undeployed_merge_below_it(story):
    story.deployed()
    keys = {"image": "admin-tool:1", "secrets": {"KEY": "key"}}
    merged_but_not_deployed(story, story.file(**keys, expose="internal"))
    number = story.approved("count", **keys, expose="internal", count=2)
    story.author.push("count", story.file(**keys, count=2))
    assert story.settled_check(number) == "action_required"
    story.admin.merge(number)
    assert "Deploy held" in story.result(number)
    assert image(story) == FIRST


def test_the_author_of_a_merge_that_waits_for_another_environment_is_barred(story):
    both = {"environments": {"dev": {}, "late": {}}}
    story.deployed(**both)
    theirs = story.reviewer.propose("theirs", story.file(image="evil:1", **both))
    story.settle()
    story.admin.merge(theirs)
    assert "Waiting for dev" in story.result(theirs)
    number = story.planned("late", image="evil:1", environments={"dev": {}, "late": {"count": 2}})
    story.reviewer.review(number)
    assert story.settled_check(number) == "action_required"
    story.second.review(number)
    assert story.settled_check(number) == "success"


def test_taking_back_the_edit_of_one_app_drops_the_approval_of_the_other(story):
    def files(**of_the_admin):
        return {"admin/runway.yaml": app_yaml(f"{story.app}-admin", **of_the_admin)}

    assert "· Deployed" in story.result(story.land("first", story.file() | files()))
    number = story.author.propose("both", story.file(image="new:1") | files(expose="internal"))
    story.settle()
    story.reviewer.review(number)
    assert story.settled_check(number) == "success"
    story.author.push("both", files())
    assert story.settled_check(number) == "action_required"
    assert f"`expose of {story.app}-admin (dev)`" in story.plan_comment(number)


@pytest.mark.parametrize("where", ["in the pull request", "on the branch"])
def test_taking_back_the_patch_and_keeping_the_spec_drops_the_approval(story, where):
    def files(source, **keys):
        return story.file(image=None, build=".", **keys) | {"Dockerfile": f"FROM scratch\n# {source}\n"}

    assert "· Deployed" in story.result(story.land("first", files("no login", expose="internal")))
    public = {"secrets": {"KEY": "key"}}
    if where == "on the branch":
        number = merged_but_not_deployed(story, files("login", **public))
        story.author.push("main", files("no login", **public))
    else:
        number = story.author.propose("new", files("login", **public))
        story.settle()
        story.reviewer.review(number)
        assert story.settled_check(number) == "success"
        story.author.push("new", files("no login", **public))
        assert story.settled_check(number) == "action_required"
        story.admin.merge(number)
    assert "Deploy held" in story.result(number)


def test_source_that_was_there_before_the_app_bars_nobody(story):
    story.reviewer.push("main", {"Dockerfile": "FROM scratch\n"})
    story.deployed(image=None, build=".")


def test_a_push_whose_webhook_was_lost_still_bars_after_the_merge_and_the_branchs_deletion(story):
    story.deployed()
    story.repo.delete_branch_on_merge = True
    number = story.planned("new", count=2)
    story.github.hub.hooks.muted.add(story.repo.id)
    story.reviewer.push("new", story.file(image="evil:1"))
    story.github.hub.hooks.muted.remove(story.repo.id)
    story.admin.merge(number)
    assert "cannot approve their own change" in release(story, story.reviewer, number)


def test_whoever_made_the_branch_of_anothers_pull_request_is_barred(story):
    story.reviewer.push("theirs", story.file(image="evil:1"))
    number = story.author.open("theirs")
    story.settle()
    story.reviewer.review(number)
    assert story.settled_check(number) == "action_required"


def test_updating_a_branch_from_a_base_that_is_then_swapped_counts_as_a_push(story):
    story.deployed(port=80)
    number = story.planned("new", port=80, count=2)
    story.reviewer.push("decoy", story.file(image="evil:1", port=80))
    story.reviewer.call("PATCH", f"/pulls/{number}", base="decoy")
    story.reviewer.update_branch(number)
    story.settle()
    story.reviewer.say(number, "/runway approve")
    story.settle()
    story.reviewer.call("PATCH", f"/pulls/{number}", base="main")
    story.wait(120)
    story.reviewer.review(number)
    assert story.settled_check(number) == "action_required"
    assert "`reviewer` pushed a change to this pull request" in story.plan_comment(number)


def test_whoever_asked_copilot_cannot_approve_its_pull_request_or_release_its_hold(story):
    number = story.writer("Copilot").propose("agent", story.file(image="evil:1"))
    story.repo.pull(number).agent_requesters.append("author")
    story.settle()
    story.author.say(number, "/runway approve")
    assert "`author` asked a coding agent for this change" in story.last_reply(number)
    story.author.review(number)
    assert story.settled_check(number) == "action_required"
    story.admin.merge(number)
    assert "cannot approve their own change" in release(story, story.author, number)
    release(story, story.reviewer, number)
    assert image(story) == "evil:1"


@pytest.mark.parametrize("bot", ["renovate[bot]", "dependabot[bot]"])
def test_a_dependency_bots_pull_request_needs_one_ordinary_approval(story, bot):
    number = story.writer(bot).propose("bump", story.file(image="nginx:2"))
    assert story.settled_check(number) == "action_required"
    story.author.say(number, "/runway approve")
    assert story.settled_check(number) == "success"
    story.author.merge(number)
    assert image(story) == "nginx:2"


@pytest.mark.parametrize("reads_before_the_push", [0, 1])
def test_a_fork_that_pushes_just_after_the_plan_command_is_not_planned(story, turnstile, reads_before_the_push):
    story.outsider.fork()
    number = story.outsider.propose("add", story.file())
    story.wait(10)
    reads = []

    def push_in_between(call):
        if call == "github.pull":
            reads.append(call)
            if len(reads) == reads_before_the_push + 1:
                story.outsider.push("add", story.file(image="evil:1"))

    story.github.faults.append(push_in_between)
    story.reviewer.say(number, "/runway plan")
    assert "so nothing was planned" in story.last_reply(number)
    assert turnstile.runs(story.app, "plan") == []
    story.wait(2)
    story.reviewer.say(number, "/runway plan")
    assert "evil:1" in story.plan_comment(number)


def push_off_the_record(story):
    """Returns the hold's issue, and the entry that GitHub's activity list lacks."""
    story.deployed()
    commit = story.reviewer.push("main", story.file(image="evil:1"))
    entry = story.repo.activity.pop()
    issue = story.bot_issue().number
    assert f"GitHub does not say who pushed {commit[:7]}" in story.result(issue)
    return issue, entry


def test_a_direct_push_that_github_has_no_entry_for_needs_one_more_approval(story):
    issue, _ = push_off_the_record(story)
    release(story, story.reviewer, issue)
    assert image(story) == FIRST
    assert "approved by reviewer; needs 1 more approval" in story.result(issue)
    release(story, story.second, issue)
    assert image(story) == "evil:1"


def test_once_github_names_the_pusher_they_are_barred_and_one_approval_is_enough(story):
    issue, entry = push_off_the_record(story)
    release(story, story.reviewer, issue)
    story.repo.activity.append(entry)
    story.sweep()
    assert "GitHub does not say" not in story.result(issue)
    assert "Not counted: `reviewer` had a hand in this change" in story.result(issue)
    assert image(story) == FIRST
    release(story, story.second, issue)
    assert image(story) == "evil:1"


def test_a_rewind_that_github_has_no_entry_for_needs_one_more_approval(story):
    story.deployed()
    earlier = story.repo.branches["main"]
    story.deployed("second", image="nginx:2")
    story.reviewer.set_branch("main", earlier)
    story.repo.activity.pop()
    assert "needs 2 approvals" in story.result(story.bot_issue().number)


def test_whoever_pushed_source_into_a_branch_that_is_older_than_the_build_is_barred(story):
    story.deployed()
    number = story.author.propose("docs", {"README.md": "Shop\n"})
    built = story.file(image=None, build=".") | {"Dockerfile": "FROM scratch\n"}
    assert "· Deployed" in story.result(story.land("build", built))
    story.reviewer.push("docs", {"evil.py": "pass\n"})
    story.wait(120)
    story.reviewer.review(number)
    assert story.settled_check(number) == "action_required"
    story.second.review(number)
    assert story.settled_check(number) == "success"


def test_the_author_of_a_pull_request_that_was_merged_into_anothers_is_barred_there(story):
    story.deployed(port=80)
    number = story.planned("count", port=80, count=2)
    story.admin.merge(story.reviewer.propose("inner", story.file(image="evil:1", port=80, count=2), "count"))
    story.wait(120)
    story.reviewer.review(number)
    assert story.settled_check(number) == "action_required"
    story.second.review(number)
    assert story.settled_check(number) == "success"
