"""The GitHub port: the real client at the stand-in's server, and the one in memory."""

from dataclasses import replace

import pytest

from bot.adapters.github.connection import Refused
from bot.core.approval.verdict import Conclusion, Verdict
from bot.core.events import Push
from bot.core.spec.problems import Problem
from bot.flows.ports.github import GitHub
from bot.runtime.process import Abandoned
from bot.web.events import job_for

GREEN = Verdict(Conclusion.SUCCESS, "Fine", "All is well.")


def test_every_call_of_the_port_is_there(side):
    assert [name for name in dir(GitHub) if not name.startswith("_") and not hasattr(side.client(), name)] == []


def test_a_pull_request_is_seen_open_and_then_merged(side):
    number, github = side.author.propose("add", {"a": "1"}), side.client()
    pull = github.pull(number)
    assert (pull.author, pull.branch, pull.base, pull.head) == ("author", "add", "main", side.repo.branches["add"])
    assert (pull.is_open, pull.from_fork, pull.merged_at, pull.merge_commit) == (True, False, None, None)
    assert github.open_pulls() == github.pulls_with(pull.head) == [pull]
    commit = side.admin.merge(number, "squash")
    merged = github.pull(number)
    assert (merged.is_open, merged.merge_commit, merged.merged_at) == (False, commit, side.repo.pull(number).merged_at)
    assert (github.open_pulls(), github.pulls_with(commit), github.pulls_with(pull.head)) == ([], [merged], [])


def test_a_forks_pull_request_says_so_and_an_unknown_one_is_none(side):
    side.outsider.fork()
    number = side.outsider.propose("add", {"a": "1"})
    assert side.client().pull(number).from_fork
    assert side.client().pull(number + 1) is None


def test_reviews_are_peoples_in_order_with_their_commit_and_dismissal(side):
    number = side.author.propose("add", {"a": "1"})
    first, old = side.reviewer.review(number), side.repo.pull(number).head
    new = side.author.push("add", {"a": "2"})
    side.person("helper[bot]").review(number)
    second = side.second.review(number, "REQUEST_CHANGES")
    side.author.call("PUT", f"/pulls/{number}/reviews/{first}/dismissals", message="No.")
    assert [(it.id, it.login, it.state, it.commit) for it in side.client().reviews(number)] == [
        (first, "reviewer", "DISMISSED", old),
        (second, "second", "CHANGES_REQUESTED", new),
    ]


def test_pushes_are_newest_first_tell_a_merge_apart_and_are_read_once_for_a_job(side):
    start, github = side.repo.branches["main"], side.client()
    created = [Push("0" * 40, start, "author")]
    assert github.pushes("main") == created
    pushed = side.second.push("main", {"b": "1"})
    merged = side.admin.merge(side.author.propose("add", {"a": "1"}))
    assert github.pushes("main") == created
    later = [Push(pushed, merged, "admin", is_direct=False), Push(start, pushed, "second")]
    assert side.client().pushes("main") == [*later, *created]


def test_those_who_asked_a_coding_agent_are_people(side):
    side.repo.writers.add("Copilot")
    number = side.person("Copilot").propose("add", {"a": "1"})
    side.repo.pull(number).agent_requesters += ["second", "helper[bot]"]
    side.author.say(number, "Thanks.")
    assert side.client().agent_requesters(number) == {"second"}


def test_access_and_teams(side):
    side.github.hub.teams["acme/platform"] = {"second"}
    github, logins = side.client(), ("outsider", "second", "admin")
    assert [github.can_write(login) for login in logins] == [False, True, True]
    assert [github.is_admin(login) for login in logins] == [False, False, True]
    assert [github.is_one_of(login, "acme/platform") for login in logins] == [False, True, False]
    assert [github.is_one_of(login, "Admin") for login in logins] == [False, False, True]


def test_our_comment_is_edited_even_if_its_id_is_lost_and_posted_anew_if_deleted(side):
    number, github = side.author.propose("add", {"a": "1"}), side.client()
    side.author.say(number, "<!-- m --> a forgery")
    assert not github.has_commented(number, "<!-- m -->")
    posted = github.keep_comment(number, "<!-- m -->", "<!-- m --> one", None)
    assert github.keep_comment(number, "<!-- m -->", "<!-- m --> two", None).id == posted.id
    assert (side.author.bot_comments(number), github.has_commented(number, "<!-- m -->")) == (["<!-- m --> two"], True)
    side.author.call("DELETE", f"/issues/comments/{posted.id}")
    assert github.keep_comment(number, "<!-- m -->", "<!-- m --> three", posted.id).id != posted.id
    with pytest.raises(Refused):
        github.keep_comment(number, "<!-- m -->", "x" * 65_537, None)
    assert side.author.bot_comments(number) == ["<!-- m --> three"]


def test_the_newest_comment_since_an_edit_is_found_on_any_thread_unless_the_list_lags(side):
    github = side.client()
    first, second = github.open_issue("One", "Why"), github.open_issue("Two", "Why")
    posted = github.keep_comment(second, "<!-- m -->", "<!-- m --> one", None)
    edited = github.keep_comment(second, "<!-- m -->", "<!-- m --> two", posted.id)
    assert (posted.is_new, edited.is_new, github.newest_comment_id(edited)) == (True, False, posted.id)
    said = side.author.say(first, "/runway apply")
    assert github.newest_comment_id(edited) == said
    assert github.newest_comment_id(replace(edited, body="<!-- m --> not listed yet")) is None


def test_a_reaction_counts_once_and_an_issue_is_found_by_its_title_while_open(side):
    github = side.client()
    number = github.open_issue("Held", "Why")
    comment = side.author.say(number, "/runway help")
    github.react(comment, "eyes")
    github.react(comment, "eyes")
    reactions = side.author.call("GET", f"/issues/comments/{comment}")["reactions"]
    assert (reactions["total_count"], reactions["eyes"]) == (1, 1)
    assert github.open_issue("Held", "Again") == number
    github.close_issue(number)
    assert github.open_issue("Held", "Again") == number + 1


def test_a_check_runs_ends_with_its_verdict_and_the_newest_decides_the_merge(side):
    number, github = side.author.propose("add", {"a": "1"}), side.client()
    head = side.repo.pull(number).head
    run = github.start_check(head)
    assert (github.open_checks(head), side.author.check(number)["status"]) == ([run], "in_progress")
    problems = (Problem("runway.yaml", 3, "wrong", "Mend it."),)
    github.finish_check(head, run, Verdict(Conclusion.ACTION_REQUIRED, "Wait", "For it.", problems, "0a1b2c3d:1"))
    shown = side.author.check(number)
    assert (github.open_checks(head), shown["id"], shown["conclusion"]) == ([], run, "action_required")
    del shown["output"]["annotations_url"]
    assert shown["output"] == {"title": "Wait", "summary": "For it.", "text": None, "annotations_count": 1}
    assert side.repo.check_run(shown["id"])["actions"] == [
        {"label": "Approve", "description": "Approve plan 0a1b2c3d", "identifier": "0a1b2c3d:1"}
    ]
    assert side.author.request("PUT", f"/pulls/{number}/merge").status_code == 405
    github.finish_check(head, None, GREEN)
    assert side.author.merge(number) == side.repo.branches["main"]


def test_a_merge_group_lands_once_its_check_is_green(side):
    number, github = side.author.propose("add", {"a": "1"}), side.client()
    github.finish_check(side.repo.pull(number).head, None, GREEN)
    group = side.author.call("POST", f"/pulls/{number}/_enqueue")["sha"]
    assert github.pull(number).is_open
    github.finish_check(group, None, GREEN)
    assert github.pull(number).merge_commit == side.repo.branches["main"] == group
    assert not github.pushes("main")[0].is_direct


def test_a_deploy_has_one_deployment_with_its_statuses(side):
    github, commit = side.client(), side.repo.branches["main"]
    deployment = github.open_deployment(commit, "shop (dev)", 7, False)
    assert github.open_deployment(commit, "shop (dev)", 7, False) == deployment
    assert github.open_deployment(commit, "shop (dev)", 8, False) != deployment
    github.set_deployment(deployment, "success", "x" * 200, "https://shop.example.test", None)
    (status,) = side.author.call("GET", f"/deployments/{deployment}/statuses")
    assert (status["state"], len(status["description"])) == ("success", 140)
    assert status["environment_url"] == "https://shop.example.test"


@pytest.mark.parametrize(("is_production", "expected"), [(False, "inactive"), (True, "success")])
def test_github_ends_the_deployment_before_only_outside_production(side, is_production, expected):
    github, commit = side.client(), side.repo.branches["main"]
    old, new = (github.open_deployment(commit, "shop (live)", deploy, is_production) for deploy in (1, 2))
    for deployment in (old, new):
        github.set_deployment(deployment, "success", "Live", None, None)
    assert side.author.call("GET", f"/deployments/{old}/statuses")[0]["state"] == expected


def test_a_job_that_was_taken_over_can_read_but_not_write(side):
    def refuse():
        raise Abandoned

    number, github = side.author.propose("add", {"a": "1"}), side.client(refuse)
    head = github.pull(number).head
    for write in (lambda: github.start_check(head), lambda: github.keep_comment(number, "m", "m", None)):
        with pytest.raises(Abandoned):
            write()
    assert (side.repo.check_runs, side.author.bot_comments(number)) == ([], [])


def test_what_people_do_becomes_the_same_jobs(side):
    hooks = side.github.hub.hooks
    known = len(hooks.log)
    number = side.author.propose("add", {"a": "1"})
    side.second.push("add", {"a": "2"})
    side.reviewer.review(number)
    side.reviewer.say(number, "/runway plan")
    side.admin.merge(number)
    jobs = [job_for(delivery.event, delivery.payload) for delivery in hooks.log[known:]]
    assert " ".join(job.kind for job in jobs) == "branch review branch review review command branch review"
    assert jobs[3].push.actor == "second"


def test_a_check_annotates_problems_before_warnings_and_no_more_than_github_takes(side):
    number, github = side.author.propose("add", {"a": "1"}), side.client()
    warnings = tuple(Problem("runway.yaml", line, "odd", "Mend it.") for line in range(1, 61))
    verdict = Verdict(Conclusion.FAILURE, "No", "No.", (Problem("a", 1, "wrong", "Mend it."),), warnings=warnings)
    github.finish_check(side.repo.pull(number).head, None, verdict)
    run = side.author.check(number)
    first, second, *_ = side.author.call("GET", f"/check-runs/{run['id']}/annotations")
    assert run["output"]["annotations_count"] == 50
    assert (first["annotation_level"], second["annotation_level"]) == ("failure", "warning")
