"""The dashboard's routes, and what all its answers share."""

from contextlib import suppress

from flask import Blueprint, Response, abort
from sqlalchemy import Engine
from sqlalchemy.exc import SQLAlchemyError
from werkzeug.exceptions import HTTPException, InternalServerError, NotFound, ServiceUnavailable

from bot.adapters.github.connection import Refused, Unavailable
from bot.adapters.store.formats.body import Unreadable
from bot.adapters.store.overview import Overview, repositories_with_deploys
from bot.flows.operate.recent_logs import RecentLogs
from bot.jobs.services import Services
from bot.runtime.logs import log
from bot.web.dashboard.app_pages import AppPages
from bot.web.dashboard.log_page import LogPage
from bot.web.dashboard.lookups import NO_SUCH_PAGE
from bot.web.dashboard.pages import Pages
from bot.web.dashboard.render import ASSETS, Renderer, asset
from bot.web.dashboard.run_pages import RunPages
from bot.web.dashboard.sign_in import SignIn
from bot.web.dashboard.what_next import WhatNext
from bot.web.thread_limit import limit_threads

THREADS = 12
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def warm_up(database: Engine, url: str) -> None:
    """Compiles the templates and decodes each app's records, which would be most of the first overview's time."""
    Renderer(url).compile_all()
    with suppress(SQLAlchemyError, Unreadable):  # the page tells of both
        Overview(database, repositories_with_deploys(database)).apps()


def blueprint(services: Services) -> Blueprint:
    settings, database = services.settings, services.database
    site = Blueprint("dashboard", __name__)
    limit_threads(site, THREADS)
    render = Renderer(str(settings.dashboard_url))
    sign_in = SignIn(settings, database, render)
    sign_in.add_to(site)
    platform = services.planner.platform
    what_next = WhatNext(database, platform, services.clock)
    Pages(database, platform, what_next, render).add_to(site, sign_in.required)
    AppPages(database, platform, what_next, render).add_to(site, sign_in.required)
    logs = RecentLogs(services.planner.targets, services.clock)
    LogPage(database, platform, logs, sign_in.can_write, render).add_to(site, sign_in.required)
    RunPages(database, what_next, render).add_to(site, sign_in.required)

    @site.get("/assets/<name>")
    def get_asset(name: str) -> Response:
        if name not in ASSETS:
            abort(404)
        return Response(asset(name), mimetype=ASSETS[name], headers={"Cache-Control": "max-age=31536000, immutable"})

    def protect(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    def refuse(error: HTTPException) -> Response:
        page = render("error", title=error.name.capitalize(), message=error.description, can_pass=error.code == 503)
        return Response(page, error.code, error.get_headers())

    site.after_request(protect)
    site.register_error_handler(HTTPException, refuse)

    @site.errorhandler(404)
    @site.app_errorhandler(404)
    def without_a_page(_error: NotFound) -> Response:
        """Also for a path that matches no route, and so belongs to no blueprint."""
        return protect(refuse(NotFound(NO_SUCH_PAGE)))

    @site.errorhandler(SQLAlchemyError)
    def without_database(error: SQLAlchemyError) -> Response:
        log.warning("a page could not read the database", cause=str(error).partition("\n")[0])
        return refuse(ServiceUnavailable("The database does not answer. Try again in a moment.", retry_after=5))

    @site.errorhandler(Unreadable)
    def with_an_unreadable_record(error: Unreadable) -> Response:
        log.error("a page could not read a record", cause=str(error))
        return refuse(InternalServerError(str(error)))

    @site.errorhandler(Refused)
    @site.errorhandler(Unavailable)
    def without_github(error: Exception) -> Response:
        log.warning("a page could not ask GitHub", cause=str(error))
        what = f"GitHub refused to say ({error.status})" if isinstance(error, Refused) else "GitHub does not answer"
        message = f"Runway could not ask GitHub what you may see: {what}. Try again in a moment."
        return refuse(ServiceUnavailable(message, retry_after=5))

    return site
