"""GitHub's error replies."""

import json
import threading
import time
from contextlib import suppress

import pytest
import requests
import responses

from bot.adapters.github.app import App
from bot.adapters.github.connection import Gone, Refused, Throttled, Unavailable
from bot.core.approval.verdict import Conclusion, Verdict
from bot.core.errors import RunwayError
from bot.core.events import Repository
from bot.runtime.settings import BotSettings
from bot.sandbox.github.access import Access
from bot.sandbox.github.shapes import timestamp

API = "http://127.0.0.1:9/api/v3"
REPO = f"{API}/repos/acme/shop"
COMMENTS = f"{REPO}/issues/7/comments"
TOKENS = f"{API}/app/installations/2/access_tokens"
POSTED = {"id": 5, "updated_at": "2026-01-01T00:00:00Z"}
OURS = {"id": 5, "body": "<!-- m -->", "user": {"login": "runway[bot]"}}
PULL = {
    "number": 7,
    "user": None,
    "state": "open",
    "head": {"sha": "a", "repo": None},
    "base": {"ref": "main"},
    "merge_commit_sha": "a test merge",
    "updated_at": POSTED["updated_at"],
}


def app_with(key):
    return App(BotSettings(github_api_url=API, github_app_id=1, github_private_key=key, webhook_secret="s"))


@pytest.fixture(scope="module")
def key():
    return Access(lambda: 0).private_key


@pytest.fixture
def sleeps(monkeypatch):
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    return slept


@pytest.fixture
def http():
    with responses.RequestsMock(assert_all_requests_are_fired=False) as mock:
        for token in ("first", "second"):
            mock.post(TOKENS, json={"token": f"{token}-token", "expires_at": timestamp(int(time.time()) + 3600)})
        mock.get(f"{API}/app", json={"slug": "runway"})
        yield mock


@pytest.fixture
def github(key, http, sleeps):
    with app_with(key).client(Repository(1, "acme/shop", "", 2)) as client:
        yield client


def sent(http, method, url):
    return [c.request for c in http.calls if c.request.method == method and c.request.url.startswith(url)]


def test_calls_share_one_token_pin_the_api_version_and_never_sleep(github, http, sleeps):
    http.post(COMMENTS, json=POSTED)
    for _ in range(3):
        github.comment(7, "text")
    assert len(sent(http, "POST", TOKENS)) == 1
    assert http.calls[-1].request.headers["X-GitHub-Api-Version"] == "2022-11-28"
    assert sleeps == []


def test_a_token_near_its_end_is_renewed_before_use(github, http, monkeypatch):
    http.get(f"{REPO}/pulls/7", json=PULL)
    github.pull(7)
    later = time.time() + 3400
    monkeypatch.setattr(time, "time", lambda: later)
    for _ in ("makes the next token", "uses it"):
        github.pull(7)
    assert http.calls[-1].request.headers["Authorization"] == "token second-token"


def test_a_rejected_token_is_renewed_once_and_then_the_job_is_left_to_the_queue(github, http):
    http.get(f"{REPO}/pulls/7", status=401, json={"message": "Bad credentials"})
    with pytest.raises(Unavailable, match=r"401.*Bad credentials"):
        github.pull(7)
    tokens = [request.headers["Authorization"] for request in sent(http, "GET", REPO)]
    assert tokens == ["token first-token", "token second-token"]


def test_an_early_404_is_tried_again(github, http):
    for status in (404, 404, 200):
        http.get(f"{REPO}/pulls/7", status=status, json=PULL)
    pull = github.pull(7)
    assert (pull.author, pull.from_fork, pull.merge_commit) == ("ghost", True, None)


@pytest.mark.parametrize(("status", "wait"), [(403, 7), (429, 9)])
def test_a_short_rate_limit_is_waited_out_as_told(github, http, sleeps, status, wait):
    http.post(COMMENTS, status=status, headers={"Retry-After": str(wait)}, json={})
    http.post(COMMENTS, json=POSTED)
    assert github.comment(7, "text").id == 5
    assert sleeps == [pytest.approx(wait, abs=0.5)]


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (429, {}),
        (403, {"message": "You have exceeded a secondary rate limit"}),
        (403, {"message": "You have triggered an abuse detection mechanism"}),
        (422, {"message": "Validation Failed", "errors": [{"code": "custom", "message": "was submitted too quickly"}]}),
        (422, {"message": "Validation Failed", "errors": [{"code": "abuse", "field": "base"}]}),
    ],
)
def test_a_throttle_that_names_no_time_stops_comments_for_a_minute_and_blocks_nobody(
    github, http, sleeps, status, body
):
    http.post(COMMENTS, status=status, json=body)
    for _ in range(2):
        with pytest.raises(Throttled) as caught:
            github.comment(7, "text")
        assert caught.value.retry_after == pytest.approx(60, abs=2)
    assert (len(sent(http, "POST", COMMENTS)), sleeps) == (1, [])


def test_a_request_that_is_wrong_is_no_throttle(github, http):
    http.post(COMMENTS, status=422, json={"message": "Validation Failed", "errors": [{"message": "Body is too long"}]})
    with pytest.raises(Refused, match="too long"):
        github.comment(7, "text")


@pytest.mark.parametrize(
    "location",
    [
        "",
        "http://127.0.0.1:10/api/v3/repositories/1/issues/7/comments",
        f"{API}/repositories/99/issues/7/comments",
        f"{API}/repos/acme/other/issues/8/comments",
    ],
)
def test_a_write_that_is_redirected_out_of_its_repository_is_refused(github, http, location):
    http.post(COMMENTS, status=307, headers={"Location": location}, json={})
    with pytest.raises(Refused, match="307"):
        github.comment(7, "text")
    assert [call.request.url for call in http.calls] == [TOKENS, COMMENTS]


def test_a_redirect_in_a_circle_ends(github, http):
    http.post(COMMENTS, status=307, headers={"Location": COMMENTS}, json={})
    with pytest.raises(Refused, match="307"):
        github.comment(7, "text")


def test_a_301_that_leads_nowhere_is_a_thread_that_has_gone(github, http):
    for url in (COMMENTS, f"{REPO}/issues/7"):
        http.get(url, status=301, headers={"Location": ""}, json={})
    http.get(REPO, json={"url": REPO})
    with pytest.raises(Gone):
        github.keep_comment(7, "<!-- m -->", "text", None)


def test_one_installation_never_offers_the_etag_of_another(key, http):
    http.post(TOKENS.replace("/2/", "/3/"), json={"token": "other", "expires_at": timestamp(int(time.time()) + 3600)})
    http.get(f"{REPO}/pulls/7", json=PULL, headers={"ETag": '"a"'})
    app = app_with(key)
    for installation in (2, 3, 2):
        with app.client(Repository(1, "acme/shop", "", installation)) as github:
            github.pull(7)
    assert [request.headers.get("If-None-Match") for request in sent(http, "GET", REPO)] == [None, None, '"a"']


def test_a_long_wait_is_left_to_the_queue(github, http, sleeps):
    spent = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 1800)}
    http.get(f"{REPO}/pulls/7", status=403, headers=spent, json={"message": "API rate limit exceeded"})
    with pytest.raises(Unavailable) as caught:
        github.pull(7)
    assert 1700 < caught.value.retry_after <= 1800
    assert sleeps == []


def test_a_missing_permission_is_not_retried(github, http):
    http.post(COMMENTS, status=403, json={"message": "Resource not accessible by integration"})
    with pytest.raises(Refused, match="Resource not accessible"):
        github.comment(7, "text")
    assert len(sent(http, "POST", COMMENTS)) == 1


@pytest.mark.parametrize(
    "reply", [{"status": 502, "body": "<html>Bad gateway"}, {"body": requests.ConnectionError()}, {"body": '{"cut'}]
)
def test_a_read_backs_off_and_then_gives_up(github, http, sleeps, reply):
    http.get(f"{REPO}/pulls/7", **reply)
    with pytest.raises(Unavailable):
        github.pull(7)
    assert sleeps == [0.5, 2, 5]


def test_a_comment_whose_answer_was_lost_is_not_posted_twice(github, http):
    http.get(COMMENTS, json=[])
    http.post(COMMENTS, status=502)
    http.get(COMMENTS, json=[OURS])
    http.patch(f"{REPO}/issues/comments/5", json=POSTED)
    assert github.keep_comment(7, "<!-- m -->", "<!-- m -->", None).id == 5
    assert len(sent(http, "POST", COMMENTS)) == 1


def test_our_comment_is_found_on_a_later_page_and_an_imitation_is_passed_over(github, http):
    http.patch(f"{REPO}/issues/comments/4", status=404, json={})
    imitation = {**OURS, "id": 1, "user": {"login": "mallory"}}
    http.get(f"{COMMENTS}?per_page=100", json=[imitation], headers={"Link": f'<{COMMENTS}?page=2>; rel="next"'})
    http.get(f"{COMMENTS}?page=2", json=[OURS])
    http.patch(f"{REPO}/issues/comments/5", json=POSTED)
    assert github.keep_comment(7, "<!-- m -->", "new", known_id=4).id == 5


def test_a_check_run_that_is_gone_is_replaced(github, http):
    http.patch(f"{REPO}/check-runs/3", status=404, json={})
    http.post(f"{REPO}/check-runs", json={"id": 4})
    github.finish_check("a", 3, Verdict(Conclusion.FAILURE, "title", "summary"))
    assert '"conclusion": "failure"' in http.calls[-1].request.body


def test_an_outage_is_never_taken_for_an_answer_about_access(github, http):
    http.get(f"{REPO}/collaborators/gone/permission", status=404, json={})
    http.get(f"{REPO}/collaborators/ann/permission", status=500, json={})
    assert not github.can_write("gone")
    with pytest.raises(Unavailable):
        github.can_write("ann")


def test_bots_deleted_users_and_drafts_are_not_reviews(github, http):
    review = {"id": 1, "state": "APPROVED", "commit_id": None, "submitted_at": POSTED["updated_at"]}
    ann = {"login": "ann", "type": "User"}
    others = [{"user": None}, {"user": {"login": "ci[bot]", "type": "Bot"}}, {"user": ann, "submitted_at": None}]
    http.get(f"{REPO}/pulls/7/reviews", json=[review | fields for fields in (*others, {"user": ann})])
    assert [found.login for found in github.reviews(7)] == ["ann"]


def test_a_bad_private_key_is_named_and_not_shown():
    with pytest.raises(RunwayError, match=r"^RUNWAY_GITHUB_PRIVATE_KEY is not an RSA private key in PEM form\.$"):
        app_with("hunter2")


def test_what_is_read_ahead_is_under_way_with_the_blocks_own_call_and_answers_once(github, http):
    together = threading.Barrier(3, timeout=10)

    def with_the_others(answer):
        def reply(_request):
            together.wait()
            return 200, {}, json.dumps(answer)

        return reply

    reviews = f"{REPO}/pulls/7/reviews"
    for url, answer in ((f"{REPO}/pulls/7", PULL), (reviews, []), (COMMENTS, [OURS])):
        http.add_callback("GET", url, with_the_others(answer))
    with github.reading_ahead(7, reviews=True, comments=True):
        assert github.pull(7).head == "a"
    assert (github.reviews(7), github.has_commented(7, "<!-- m -->")) == ([], True)

    http.replace("GET", COMMENTS, json=[])
    assert not github.has_commented(7, "<!-- m -->")


def test_a_failure_to_read_ahead_is_not_taken_for_an_empty_list_nor_kept_from_a_block_that_raised(github, http):
    http.get(f"{REPO}/pulls/7/reviews", status=502)
    with github.reading_ahead(7, reviews=True, comments=False):
        pass
    with pytest.raises(Unavailable):
        github.reviews(7)

    with suppress(KeyError), github.reading_ahead(7, reviews=True, comments=False):
        raise KeyError
    http.replace("GET", f"{REPO}/pulls/7/reviews", json=[])
    assert github.reviews(7) == []
