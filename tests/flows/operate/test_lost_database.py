"""An app leaves its branch while the bot is stopped, and the bot starts again on an empty database."""

from bot.core.deploy.owners import Owner
from bot.core.errors import RunwayError
from bot.core.spec.catalog import AppEnv
from bot.core.stacks import names


def merge_a_teardown_unseen(story):
    story.deployed(database=True)
    number = story.author.propose("remove", {"runway.yaml": None})
    story.settle()
    story.reviewer.say(number, "/runway approve --destroy")
    assert story.settled_check(number) == "success"
    story.bot.close()
    story.author.merge(number)
    story.wait(60)
    return number


def test_a_merged_teardown_is_held_until_someone_releases_it(story, aws):
    number = merge_a_teardown_unseen(story)
    story.world.restart(lose_database=True)
    assert "Deploy held" in story.result(number)
    assert aws.service(story.app)
    story.reviewer.say(number, "/runway apply --destroy")
    assert "Removed" in story.result(number)
    assert (aws.service(story.app), aws.database(story.app)) == (None, None)


def test_a_removal_that_the_history_does_not_have_is_held_on_an_issue(story, aws):
    before = story.repo.branches["main"]
    story.deployed()
    story.bot.close()
    story.admin.set_branch("main", before)
    story.wait(60)
    story.world.restart(lose_database=True)
    number = story.bot_issue().number
    assert "Deploy held" in story.result(number)
    story.reviewer.say(number, "/runway apply --destroy")
    assert "Removed" in story.result(number)
    assert aws.service(story.app) is None


def test_the_search_outlasts_an_outage_and_then_ends(story):
    def fail(call):
        if call == "state.apps":
            raise RunwayError("S3 is down")

    number, faults, calls = merge_a_teardown_unseen(story), story.world.timeline.faults, []
    faults.append(fail)
    story.world.restart(lose_database=True)
    story.settle()
    faults.remove(fail)
    story.wait(900)
    assert "Deploy held" in story.result(number)
    faults.append(calls.append)
    story.wait(900)
    assert "git.fetch" in calls
    assert "state.apps" not in calls


def test_an_app_that_was_removed_and_another_repositorys_app_are_left_alone(story):
    story.deployed()
    (store,) = story.world.aws.stores.values()
    store.objects[names.state_key(AppEnv("theirs", "dev"))] = store.objects[names.state_key(AppEnv(story.app, "dev"))]
    store.claim("theirs", Owner(1, "acme/theirs"))
    assert "Removed" in story.result(story.land("remove", {"runway.yaml": None}, destroy=True))
    calls = []
    story.world.timeline.faults.append(calls.append)
    story.world.restart(lose_database=True)
    story.settle()
    assert "state.apps" in calls
    assert not {"engine.plan", "github.open_issue"} & set(calls)
