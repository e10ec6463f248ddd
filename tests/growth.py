"""Stories that count what grows. The tests run them small, and the benchmark at full size."""

from contextlib import ExitStack, contextmanager

from tests.memory.world import platform_of

OBSTACLES = {
    "a lock": {"dev": {}},
    "a freeze": {"dev": {"on_call": ["pat"]}},
    "a promotion": {"dev": {}, "prod": {"after": "dev", "promote": "manual", "approvers": ["second"]}},
}


def platform_for(obstacle):
    return platform_of(OBSTACLES[obstacle])


@contextmanager
def github_calls(story):
    calls = []

    def note(call):
        if call.startswith("github.") and not call.endswith(".answer"):
            calls.append(call)

    story.github.faults.append(note)
    yield calls
    story.github.faults.remove(note)


class Backlog:
    """An app whose merges cannot go out."""

    def __init__(self, story, obstacle):
        self.story, self.numbers, self._lock = story, [], ExitStack()
        self._keys = {"environments": {env: {} for env in OBSTACLES[obstacle]}}
        self.first = story.approved("first", **self._keys)
        story.author.merge(self.first)
        story.settle()
        if obstacle == "a lock":
            self._lock.enter_context(story.aws.held_lock(story.app))
        elif obstacle == "a freeze":
            story.answer(story.person("pat"), self.first, "/runway freeze dev outage")
        else:
            story.second.say(self.first, "/runway apply")
        story.wait(5)

    def propose(self, by=None):
        story, count = self.story, len(self.numbers) + 1
        files = story.file(**self._keys, variables={f"V{n}": "set" for n in range(count)})
        self.numbers.append(number := (by or story.author).propose(f"change-{count}", files))
        story.wait(3)  # a blocked deploy keeps looking, so the bot is never idle
        return number

    def merge(self, by=None):
        """From opening to the result. Returns the calls to GitHub."""
        with github_calls(self.story) as calls:
            number = self.propose(by)
            self.story.reviewer.review(number)
            self.story.wait(3)
            self.story.author.merge(number)
            self.story.wait(40)  # through a rollout
        return calls

    def unlock(self):
        self._lock.close()

    def result(self, number):
        (body,) = [it for it in self.story.author.bot_comments(number) if it.startswith("<!-- runway:deploy -->")]
        return body


def plans_after_a_merge(story, open_pulls):
    """Returns the other pull requests to the app, how often they were planned again, and all other plans."""
    keys = {"port": 80, "cpu": 256, "memory": 1024}
    story.deployed(**keys)
    numbers = [story.planned(f"open-{n}", **keys | {"port": 8000 + n}) for n in range(open_pulls)]
    merged, plans = story.approved("merged", **keys | {"memory": 2048}), []

    def note(stack, command):
        if command == "plan":
            plans.append(stack.call.inputs["port"] != 80)

    story.world.aws.before_run = note
    story.author.merge(merged)
    story.settle()
    return numbers, plans.count(True), plans.count(False)
