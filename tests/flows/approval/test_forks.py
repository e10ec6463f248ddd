"""A pull request from a fork is planned only when a writer asks."""


def test_a_fork_touches_nothing_until_a_writer_asks_and_again_after_each_push(story, turnstile):
    story.outsider.fork()
    number = story.outsider.propose("add", story.file())
    assert story.settled_check(number) == "action_required"
    assert "comes from a fork" in story.plan_comment(number)
    story.outsider.say(number, "/runway plan")
    assert "needs write access" in story.last_reply(number)
    story.reviewer.review(number)
    story.reviewer.call("POST", f"/check-runs/{story.author.check(number)['id']}/rerequest")
    assert story.settled_check(number) == "action_required"
    assert turnstile.runs(story.app, "init") == []

    story.reviewer.say(number, "/runway plan")
    assert "9 to create" in story.plan_comment(number)
    story.reviewer.say(number, "/runway approve")
    assert story.settled_check(number) == "success"
    story.outsider.push("add", story.file(image="evil:1"))
    assert "comes from a fork" in story.plan_comment(number)
    assert len(turnstile.runs(story.app, "plan")) == 1


def test_a_late_plan_command_does_not_admit_a_forks_newer_commit(story, turnstile):
    story.outsider.fork()
    number = story.outsider.propose("add", story.file())
    story.settle()
    story.github.hub.hooks.muted.add(story.repo.id)
    story.reviewer.say(number, "/runway plan")
    story.github.hub.clock_offset += 30
    story.outsider.push("add", story.file(image="evil:1"))
    story.github.hub.hooks.send(story.deliveries("issue_comment")[-1])
    assert "a commit that Runway had not shown when you commented" in story.last_reply(number)
    assert turnstile.runs(story.app, "init") == []


def test_a_command_before_runways_first_comment_permits_the_commit_that_the_fork_opened_with(story):
    story.outsider.fork()
    number = story.outsider.propose("add", story.file())
    story.reviewer.say(number, "/runway plan")
    assert "9 to create" in story.plan_comment(number)


def test_a_command_before_runways_first_comment_does_not_permit_a_push_of_the_same_second(story, turnstile):
    story.outsider.fork()
    number = story.outsider.propose("add", story.file())
    story.reviewer.say(number, "/runway plan")
    story.github.hub.hooks.muted.add(story.repo.id)
    story.outsider.push("add", story.file(image="evil:1"))
    assert "so nothing was planned" in story.last_reply(number)
    assert turnstile.runs(story.app, "init") == []


def test_a_command_just_after_a_push_that_github_does_not_show_yet_plans_only_the_commit_on_show(story, turnstile):
    story.outsider.fork()
    number = story.outsider.propose("add", story.file())
    story.wait(10)
    story.github.hub.lags.draw = lambda _what: 60
    story.outsider.push("add", story.file(image="evil:1"))
    story.reviewer.say(number, "/runway plan")
    story.wait(300)
    assert "comes from a fork" in story.plan_comment(number)
    said = "\n".join(it.payload["comment"]["body"] for it in story.deliveries("issue_comment"))
    assert "evil:1" not in said
    assert len(turnstile.runs(story.app, "plan")) == 1


def test_a_commit_first_shown_in_the_second_of_the_command_is_not_permitted(story, turnstile):
    story.outsider.fork()
    number = story.outsider.propose("add", story.file())
    story.wait(10)
    story.github.hub.hooks.muted.add(story.repo.id)
    story.reviewer.say(number, "/runway plan")
    command = story.deliveries("issue_comment")[-1]
    story.github.hub.hooks.muted.clear()
    story.outsider.push("add", story.file(image="evil:1"))
    story.settle()
    story.github.hub.hooks.send(command)
    assert "so nothing was planned" in story.last_reply(number)
    assert turnstile.runs(story.app, "init") == []
