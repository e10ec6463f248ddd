"""Who had a hand in a change, and so cannot be the second person who agrees to it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

CODING_AGENTS = frozenset(
    {
        "Copilot",
        "copilot-swe-agent[bot]",
        "chatgpt-codex-connector[bot]",
        "claude[bot]",
        "cursor[bot]",
        "devin-ai-integration[bot]",
        "google-labs-jules[bot]",
    }
)
"""They write what a person tells them to. Renovate and Dependabot do not, so nobody stands behind those."""


@dataclass(frozen=True)
class PushedChange:
    """A push that changed an app, to a pull request or straight to the base."""

    commit: str
    pusher: str | None
    """None if GitHub does not say."""
    lost_merge: str | None = None
    """Of a rewind: the merge that had made its change before, and whose people are unknown now that it is gone."""

    @property
    def question(self) -> str:
        """What GitHub could not tell."""
        if self.lost_merge:
            return f"who was behind {self.lost_merge[:7]}, a merge that has left the branch"
        return f"who pushed {self.commit[:7]}"


@dataclass(frozen=True)
class PullChange:
    number: int
    author: str
    pushes: tuple[PushedChange, ...] = ()
    requesters: frozenset[str] = frozenset()
    """Those who set a coding agent to work on it."""

    @property
    def agents(self) -> frozenset[str]:
        return CODING_AGENTS.intersection([self.author, *(push.pusher for push in self.pushes)])


@dataclass(frozen=True)
class Contributors:
    people: Mapping[str, str] = field(default_factory=dict)
    """Each with what they did."""
    untraced: tuple[str, ...] = ()
    """What GitHub could not tell, such as "who pushed 1a2b3c4". That person may be one of the approvers."""


def contributors(pulls: Iterable[PullChange], unapproved: Iterable[PullChange | PushedChange]) -> Contributors:
    """The one answer for a pull request, a merge group, a hold and a drift.

    `pulls` are what people are asked to approve. `unapproved` is what else the plan contains: the changes on the
    base since the app's last successful deploy that do not stand approved themselves.
    """
    inherited = [_behind(change) for change in unapproved]
    own = [_behind(pull) for pull in pulls]
    people = {login: "had a hand in an undeployed change on the base" for it in inherited for login in it.people}
    for found in own:
        people |= found.people
    untraced = (question for found in (*own, *inherited) for question in found.untraced)
    return Contributors(people, tuple(dict.fromkeys(untraced)))


def _behind(change: PullChange | PushedChange) -> Contributors:
    pushes = change.pushes if isinstance(change, PullChange) else (change,)
    people = {push.pusher: "pushed a change to this pull request" for push in pushes if push.pusher}
    untraced = [push.question for push in pushes if push.pusher is None]
    if isinstance(change, PullChange):
        if change.agents:
            requesters = sorted(change.requesters - CODING_AGENTS)
            people |= dict.fromkeys(requesters, "asked a coding agent for this change")
            if not requesters:
                untraced.append(f"who asked {min(change.agents)} for #{change.number}")
        people[change.author] = "is the author"
    return Contributors(people, tuple(untraced))
