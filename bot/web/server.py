"""The long-running processes."""

import gc
import logging
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import prometheus_client
from flask import Flask
from waitress.server import BaseWSGIServer, MultiSocketServer, create_server

from bot.adapters.github.deliveries import Deliveries
from bot.core.errors import RunwayError
from bot.flows import run_recorder
from bot.flows.slack import notices
from bot.jobs.engine import Engine
from bot.jobs.services import Services
from bot.runtime.logs import log
from bot.runtime.metrics import QueueDepths
from bot.runtime.scrubbing import conceal
from bot.runtime.settings import BotSettings
from bot.web import slack
from bot.web.app import MAX_PAYLOAD_BYTES, create_app, create_worker_app
from bot.web.dashboard import site
from bot.web.missed import MissedCommands

Address = tuple[str, int]
_WEBHOOK_THREADS = 8
_OPTIONAL_FEATURES = {
    "The dashboard is off": ("github_client_id", "github_client_secret", "public_url"),
    "Slack's command answers in no channel": ("slack_signing_secret", "slack_channels"),
    "No notices go to Slack": ("slack_bot_token", "slack_notice_channel"),
}


def run(settings: BotSettings, listen: Address | None, metrics_at: Address | None = None) -> None:
    """Runs jobs, and the routes too if there is an address, until SIGTERM or SIGINT."""
    for secret in (settings.github_client_secret, settings.slack_bot_token, settings.slack_signing_secret):
        conceal(secret.get_secret_value() if secret else "")
    engine = Engine(settings, serves=listen is not None)
    prometheus_client.REGISTRY.register(QueueDepths(engine.depths))
    server = None
    if listen:
        _warn_of_partial_settings(settings)
        platform = engine.services.planner.platform
        app = create_app(settings.webhook_secret.get_secret_value(), platform, engine, engine.is_ready)
        server = listener(with_options(app, engine.services), listen)
        # A request gives up the interpreter lock dozens of times, and by default waits 5 ms for it each time.
        sys.setswitchinterval(0.0005)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    elif metrics_at:
        with _listening_on(metrics_at):
            server = create_server(create_worker_app(engine.is_ready), host=metrics_at[0], port=metrics_at[1])

    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    engine.start()
    # A full collection stops every thread while it walks all that the imports made, which is never garbage.
    gc.freeze()
    if listen and settings.dashboard_url:
        warm_up = partial(site.warm_up, engine.services.database, str(settings.dashboard_url))
        threading.Thread(target=warm_up, name="dashboard", daemon=True).start()
    if notices.are_on(settings):
        arguments = (settings, engine.services.database, stop)
        threading.Thread(target=notices.keep_posting, args=arguments, name="notices", daemon=True).start()
    if server and (address := listen or metrics_at):
        threading.Thread(target=server.run, name="web", daemon=True).start()
        url = f"http://{address[0]}:{getattr(server, 'effective_port', address[1])}"
        log.info(f"listening on {url}" if listen else f"metrics are at {url}/metrics")
    missed = MissedCommands(Deliveries(engine.app), engine.services.database, engine.services.planner.platform, engine)
    threading.Thread(
        target=missed.keep_recovering, args=(settings.sweep_seconds, stop), name="missed", daemon=True
    ).start()
    stop.wait()
    log.info("stopping once the running jobs have finished")
    engine.stop()
    run_recorder.finish_saving()


def with_options(app: Flask, services: Services) -> Flask:
    """What is not set up has no routes at all."""
    if services.settings.dashboard_url:
        app.register_blueprint(site.blueprint(services))
    if services.settings.slack_signing_secret:
        app.register_blueprint(slack.blueprint(services))
    return app


def listener(app: Flask, address: Address) -> MultiSocketServer | BaseWSGIServer:
    with _listening_on(address):
        return create_server(
            app,
            host=address[0],
            port=address[1],
            threads=_WEBHOOK_THREADS + site.THREADS + slack.THREADS,
            max_request_body_size=MAX_PAYLOAD_BYTES,
            outbuf_high_watermark=2**30,  # or a thread would wait for a slow browser to read a large page
        )


@contextmanager
def _listening_on(address: Address) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise RunwayError(f"Cannot listen on {address[0]}:{address[1]}: {error}.") from None


def _warn_of_partial_settings(settings: BotSettings) -> None:
    for effect, names in _OPTIONAL_FEATURES.items():
        missing = [f"RUNWAY_{name.upper()}" for name in names if not getattr(settings, name)]
        is_wanted = any(getattr(settings, name) for name in names if name != "public_url")  # it has other uses
        if missing and is_wanted:
            log.warning(f"{effect}: set {' and '.join(missing)}.")
