"""The stand-in, served on a free loopback port."""

import secrets
from collections.abc import Callable
from pathlib import Path

from flask import Flask, Request, g, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from bot.core import assets
from bot.sandbox.github import (  # noqa: F401  (they add the routes)
    routes_deliveries,
    routes_deployments,
    routes_graphql,
    routes_oauth,
    routes_setup,
    routes_stacks,
    routes_threads,
    traffic,
)
from bot.sandbox.github.git_http import git_http
from bot.sandbox.github.hub import Hub
from bot.sandbox.github.limits import Limits
from bot.sandbox.github.model import ApiError, Json
from bot.sandbox.github.moves import Moves
from bot.sandbox.github.pages import acting, reading  # noqa: F401  (they add the pages)
from bot.sandbox.github.pages.site import error_page, is_from_a_browser, site
from bot.sandbox.github.rest import api
from bot.sandbox.loopback import LoopbackServer

_HELP = {"documentation_url": "https://docs.github.com/rest"}


class GitHub:
    def __init__(self, folder: Path) -> None:
        app = Flask("github", template_folder=assets.TEMPLATES / "stand_in", static_folder=None)
        app.register_blueprint(api)
        app.register_blueprint(git_http)
        app.register_blueprint(site)
        app.register_error_handler(ApiError, refuse)
        app.register_error_handler(HTTPException, refuse)
        app.before_request(self._interfere)
        app.after_request(traffic.record_exchange)
        self._server = LoopbackServer(app)
        self.url = self._server.url
        self.hub = app.extensions["hub"] = Hub(folder, self.url, secrets.token_hex(20))
        self.limits, self.moves = Limits(app, self.hub), Moves(app, self.hub)
        self.faults: list[Callable[[Request], ResponseReturnValue | None]] = []
        """Each sees a request first, and may delay it or answer in GitHub's place."""
        self._server.start()

    def close(self) -> None:
        self.hub.hooks.close()
        self._server.close()

    def _interfere(self) -> ResponseReturnValue | None:
        answer = next((answer for fault in list(self.faults) if (answer := fault(request))), None)
        g.is_fault = answer is not None
        return answer


def refuse(error: ApiError | HTTPException) -> tuple[Json | str, int]:
    message, status = (str(error), error.status) if isinstance(error, ApiError) else (error.name, error.code or 500)
    return error_page(message, status) if is_from_a_browser() else ({"message": message, **_HELP}, status)
