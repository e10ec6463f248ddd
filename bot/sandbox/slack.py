"""A stand-in for Slack: it takes messages, and sends signed slash commands."""

import hmac
import secrets
import time
from collections.abc import Callable
from urllib.parse import urlencode

import requests
from flask import Flask, request
from flask.typing import ResponseReturnValue

from bot.sandbox.github.hooks import loopback_session
from bot.sandbox.github.model import Json
from bot.sandbox.loopback import LoopbackServer
from bot.sandbox.people import wait_for

CHANNEL, NOTICE_CHANNEL = "C0PLATFORM", "C0DEPLOYS"


class Slack:
    def __init__(self) -> None:
        self.token, self.signing_secret = f"xoxb-{secrets.token_hex(20)}", secrets.token_hex(16)
        self.messages: list[Json] = []
        self.late_answers: list[Json] = []
        self.faults: list[Callable[[], ResponseReturnValue]] = []
        """Each answers one `chat.postMessage` in Slack's place."""
        app = Flask("slack", static_folder=None)
        app.post("/api/chat.postMessage")(self._post_message)
        app.post("/commands/<_trigger>")(self._respond)
        self._server = LoopbackServer(app)
        self.url = self._server.url
        self.env = {
            "RUNWAY_SLACK_API_URL": f"{self.url}/api/",
            "RUNWAY_SLACK_BOT_TOKEN": self.token,
            "RUNWAY_SLACK_SIGNING_SECRET": self.signing_secret,
            "RUNWAY_SLACK_CHANNELS": CHANNEL,
            "RUNWAY_SLACK_NOTICE_CHANNEL": NOTICE_CHANNEL,
        }
        self._server.start()

    def close(self) -> None:
        self._server.close()

    def signed(self, text: str, channel: str = CHANNEL, age: int = 0) -> tuple[bytes, dict[str, str]]:
        """The body and headers of `/runway TEXT`."""
        trigger = secrets.token_hex(8)
        at = str(int(time.time()) - age)
        body = urlencode(
            {
                "command": "/runway",
                "text": text,
                "channel_id": channel,
                "user_id": "U0SOMEONE",
                "trigger_id": trigger,
                "response_url": f"{self.url}/commands/{trigger}",
            }
        )
        digest = hmac.new(self.signing_secret.encode(), f"v0:{at}:{body}".encode(), "sha256").hexdigest()
        return body.encode(), {
            "Content-Type": "application/x-www-form-urlencoded",
            "X-Slack-Request-Timestamp": at,
            "X-Slack-Signature": f"v0={digest}",
        }

    def send(self, bot_url: str, body: bytes, headers: dict[str, str]) -> requests.Response:
        with loopback_session() as session:
            return session.post(f"{bot_url}/slack/command", data=body, headers=headers, timeout=30)

    def say(self, bot_url: str, text: str, channel: str = CHANNEL) -> str:
        """The answer, whether it comes at once or late."""
        known = len(self.late_answers)
        answer = self.send(bot_url, *self.signed(text, channel)).json()
        if answer["text"] == "One moment…":
            answer = wait_for("the late answer", lambda: self.late_answers[known:])[0]
        return str(answer["text"])

    def _post_message(self) -> ResponseReturnValue:
        if self.faults:
            return self.faults.pop(0)()
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            return {"ok": False, "error": "invalid_auth"}
        message = request.get_json()
        if message.get("channel") not in (CHANNEL, NOTICE_CHANNEL):
            return {"ok": False, "error": "channel_not_found"}
        self.messages.append(message)
        return {"ok": True, "channel": message["channel"], "ts": f"{time.time():.6f}"}

    def _respond(self, _trigger: str) -> str:
        self.late_answers.append(request.get_json())
        return "ok"
