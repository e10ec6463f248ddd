"""Many reads in one GraphQL query. It only saves calls: whatever it does not answer in full is left out."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, Protocol, TypeVar

from bot.adapters.github.connection import Refused, Unavailable
from bot.core.approval.approvals import Review
from bot.core.approval.glance import Glance, Listed, Question
from bot.core.events import Repository, seconds
from bot.runtime.logs import log

T = TypeVar("T")
_AT_ONCE = 50
"""Pull requests or repositories. GitHub ends a query after ten seconds."""
_REVIEWS = (
    "reviews(first: 100) { pageInfo { hasNextPage } "
    "nodes { fullDatabaseId state submittedAt commit { oid } author { __typename login } } }"
)
_OPEN_PULLS = (
    "pullRequests(states: OPEN, first: 100) { pageInfo { hasNextPage } "
    "nodes { number headRefOid baseRefName updatedAt } }"
)
_WRITES = ("ADMIN", "MAINTAIN", "WRITE")


class Queries(Protocol):
    def query(self, text: str) -> Any: ...


class _Incomplete(Exception):
    pass


_NOT_WHOLE = (_Incomplete, KeyError, TypeError)
"""The last two are how a missing field shows, and a null one. GitHub's schema lets most be null."""


def reviews_of(connection: Queries, repository: Repository, numbers: Sequence[int]) -> dict[int, list[Review]]:
    found = {}
    for batch in _batches(numbers):
        (answer,) = _ask(connection, [(repository, _pulls(batch))])
        for number in batch if answer else ():
            try:
                found[number] = _reviews(answer[f"pull{number}"])
            except _NOT_WHOLE:
                continue
    return found


def glance_at(connection: Queries, questions: Sequence[Question]) -> dict[Repository, Glance]:
    found = {}
    for batch in _batches(questions):
        parts = [(it.repository, f"{_OPEN_PULLS} {_pulls(it.approved)} {_people(it.approvers)}") for it in batch]
        for question, answer in zip(batch, _ask(connection, parts), strict=True):
            try:
                found[question.repository] = _glance(question, answer)
            except _NOT_WHOLE:
                continue
    return found


def _batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + _AT_ONCE] for start in range(0, len(items), _AT_ONCE))


def _pulls(numbers: Sequence[int]) -> str:
    return " ".join(f"pull{number}: pullRequest(number: {number}) {{ {_REVIEWS} }}" for number in numbers)


def _people(logins: Sequence[str]) -> str:
    fields = "{ edges { permission node { login } } }"
    return " ".join(
        f"person{at}: collaborators(login: {json.dumps(login)}, first: 1) {fields}" for at, login in enumerate(logins)
    )


def _ask(connection: Queries, parts: Sequence[tuple[Repository, str]]) -> list[Any]:
    """The answer for each repository. None for one about which GitHub reports any error."""
    selections = []
    for at, (repository, fields) in enumerate(parts):
        owner, name = map(json.dumps, repository.full_name.split("/"))
        selections.append(f"repo{at}: repository(owner: {owner}, name: {name}) {{ databaseId {fields} }}")
    try:
        reply = connection.query(f"query {{ {' '.join(selections)} }}") or {}
    except (Refused, Unavailable) as error:
        reply = {"errors": [{"message": str(error)}]}
    errors = reply.get("errors") or []
    if errors:
        log.warning("a GraphQL query failed, so each thing is asked for by itself", cause=errors[0].get("message"))
    failed = {(error.get("path") or ["all"])[0] for error in errors}
    answers = []
    for at, (repository, _) in enumerate(parts):
        answer = None if failed & {"all", f"repo{at}"} else (reply.get("data") or {}).get(f"repo{at}")
        is_ours = answer and answer.get("databaseId") == repository.id  # a name can be taken over
        answers.append(answer if is_ours else None)
    return answers


def _glance(question: Question, answer: Any) -> Glance:
    pulls = frozenset(
        Listed(it["number"], it["headRefOid"], it["baseRefName"], seconds(it["updatedAt"]))
        for it in _all(answer, "pullRequests")
    )
    writers = frozenset(
        login
        for at, login in enumerate(question.approvers)
        for edge in (answer[f"person{at}"] or {}).get("edges") or ()
        if edge and edge["node"]["login"] == login and edge["permission"] in _WRITES
    )
    return Glance(pulls, {number: _reviews(answer[f"pull{number}"]) for number in question.approved}, writers)


def _reviews(pull: Any) -> list[Review]:
    """As `Client.reviews` gives them: submitted, and by people."""
    return [
        Review(
            int(it["fullDatabaseId"]),
            it["author"]["login"],
            it["state"],
            (it["commit"] or {}).get("oid"),
            seconds(it["submittedAt"]),
        )
        for it in _all(pull, "reviews")
        if it["submittedAt"] and it["author"] and it["author"]["__typename"] != "Bot"
    ]


def _all(parent: Any, field: str) -> list[Any]:
    listed = parent and parent[field]
    if not listed or listed["pageInfo"]["hasNextPage"] or listed["nodes"] is None or None in listed["nodes"]:
        raise _Incomplete
    return list(listed["nodes"])
