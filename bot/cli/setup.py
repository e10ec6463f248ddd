"""The commands that set Runway up."""

import json
import textwrap
import threading
import webbrowser
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.apps import AsJson
from bot.core.errors import RunwayError

if TYPE_CHECKING:
    from bot.core.importers.writer import Imported
    from bot.flows.setup.doctor.results import Result

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


class FileKind(StrEnum):
    APP = "app"
    PLATFORM = "platform"


Kind = Annotated[FileKind, typer.Argument(help="app for runway.yaml, or platform for platform.yaml.")]


def init(
    kind: Kind = FileKind.APP,
    folder: Annotated[Path, typer.Option("--dir", help="Where to write it.")] = Path(),
    name: Annotated[str | None, typer.Option(help="The app's name. Default: the folder's.")] = None,
    image: Annotated[str | None, typer.Option(help="Default: build the folder's Dockerfile, or run a sample.")] = None,
) -> None:
    """Write a commented runway.yaml or platform.yaml. Reads Heroku's or Copilot's files. Never overwrites one."""
    from bot.flows.setup.scaffold import import_apps, write_app, write_platform

    if kind is FileKind.APP and (imported := import_apps(folder, name, image)):
        for app in imported:
            _show_import(folder, app)
    elif kind is FileKind.APP:
        typer.echo(f"Wrote {write_app(folder, name, image)}. Check its port, commit it, and open a pull request.")
    elif name or image:
        raise RunwayError("--name and --image are for `runway init app`.")
    else:
        path = write_platform(folder)
        typer.echo(f"Wrote {path}. Replace the values in <angle brackets>, then run `runway platform apply`.")


def setup(
    url: Annotated[str, typer.Option(envvar="RUNWAY_PUBLIC_URL", help="Where GitHub will reach the bot.")],
    org: Annotated[str | None, typer.Option(help="The organization that owns the App. Default: you.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="For the page on 127.0.0.1. 0 takes a free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page, besides printing its address.")] = True,
    code: Annotated[str | None, typer.Option(help="Finish with the code that GitHub put in the address.")] = None,
) -> None:
    """Register the GitHub App in a browser, and store its credentials where the bot finds them."""
    from bot.flows.setup.register import Registration
    from bot.runtime import settings
    from bot.web.setup import register

    def show(address: str) -> None:
        typer.echo(f"Open {address} to register the App.")
        if browser:  # opening one may not return until it is closed
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    registration = Registration(settings.load(settings.GitHubSettings), url, org)
    install_url = register(registration, port, show) if code is None else registration.finish(code)
    typer.echo(f"The App's credentials are in {registration.path}.")
    typer.echo(f"Install it at {install_url}, then run `runway doctor`.")


def doctor(as_json: AsJson = False) -> None:
    """Check the tools, AWS and GitHub with the bot's settings, and say how to fix what is wrong. Exits 0 or 1."""
    from bot.flows.setup.doctor.examine import examine
    from bot.flows.setup.doctor.results import Status
    from bot.runtime import logs

    logs.configure("error")
    results = []
    for result in examine():
        results.append(result)
        if not as_json:
            _show(result)
    counts = Counter(result.status for result in results)
    if as_json:
        typer.echo(json.dumps([asdict(result) for result in results], indent=2))
    else:
        typer.echo("\n" + ", ".join(f"{status}: {counts[status]}" for status in Status if counts[status]))
    if counts[Status.FAILED]:
        raise typer.Exit(1)


def schema(kind: Kind = FileKind.APP) -> None:
    """Print the JSON Schema of runway.yaml or platform.yaml, for an editor."""
    from bot.core.spec.json_schema import app_schema, platform_schema

    typer.echo(json.dumps(app_schema() if kind is FileKind.APP else platform_schema(), indent=2))


def _show_import(folder: Path, app: "Imported") -> None:
    from bot.core.importers.draft import listing

    typer.echo(f"Wrote {folder / app.path} from {listing(app.sources)}.")
    if app.left_out:
        typer.echo(f"Its comments list what was not carried over ({app.left_out}).")
    if app.to_do:
        typer.echo("To do before the first deploy:\n" + "\n".join(f"- {line}" for line in app.to_do))


def _show(result: "Result") -> None:
    status = typer.style(f"{result.status:8}", fg=_COLOURS.get(result.status))
    text = f"{result.check}{f' ({result.subject})' if result.subject else ''}: {result.detail}"
    text += f"\nFix: {result.fix}" if result.fix else ""
    typer.echo(f"{status} {textwrap.indent(text, ' ' * 9).lstrip()}")


COMMANDS: tuple[Callable[..., None], ...] = (init, setup, doctor, schema)
