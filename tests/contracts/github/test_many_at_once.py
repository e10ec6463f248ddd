"""One query says what a call for each would."""

from bot.adapters.github.graph import reviews_of
from bot.core.events import Repository


def test_the_reviews_of_many_pull_requests_are_those_of_each(side):
    numbers = [side.author.propose(f"branch-{n}", {f"{n}.md": "text"}) for n in range(3)]
    dismissed = side.reviewer.review(numbers[0])
    side.admin.call("PUT", f"/pulls/{numbers[0]}/reviews/{dismissed}/dismissals", message="no")
    side.second.review(numbers[0], "REQUEST_CHANGES")
    side.reviewer.review(numbers[1])
    side.person("other[bot]").review(numbers[1])
    client = side.client()
    found = client.reviews_of(numbers)
    assert found == {number: client.reviews(number) for number in numbers}
    assert [[it.state for it in found[n]] for n in numbers] == [["DISMISSED", "CHANGES_REQUESTED"], ["APPROVED"], []]
    assert 99 not in client.reviews_of([*numbers, 99])


def test_an_answer_that_is_not_whole_is_left_out():
    class Answering:
        def __init__(self, repository_id=1, has_more=False, errors=(), nodes=()):
            reviews = {"reviews": {"pageInfo": {"hasNextPage": has_more}, "nodes": nodes}}
            self.reply = {"data": {"repo0": {"databaseId": repository_id, "pull7": reviews}}, "errors": errors}

        def query(self, _text):
            return self.reply

    repository = Repository(1, "acme/shop", "", 1)
    assert reviews_of(Answering(), repository, [7]) == {7: []}
    partly = [{"message": "Something went wrong", "path": ["repo0", "pull7"]}]
    for connection in (Answering(has_more=True), Answering(repository_id=2), Answering(errors=partly)):
        assert reviews_of(connection, repository, [7]) == {}
    review = {"state": "APPROVED", "submittedAt": "2026-01-01T00:00:00Z", "commit": None}
    review["author"] = {"__typename": "User", "login": "ann"}
    assert len(reviews_of(Answering(nodes=[review | {"fullDatabaseId": "5"}]), repository, [7])[7]) == 1
    for node in (review, review | {"fullDatabaseId": None}):
        assert reviews_of(Answering(nodes=[node]), repository, [7]) == {}
