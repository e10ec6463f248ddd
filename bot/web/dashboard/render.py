"""The templates, and the files that they link to."""

import hashlib
from datetime import UTC, datetime
from functools import cache
from urllib.parse import urlsplit

import jinja2
from flask import g

from bot.core import assets
from bot.core.deploy.orphans import REMEDY
from bot.core.plans.risk import Risk, assess
from bot.core.report import diff, freezes, outcome
from bot.core.report.explain import explain
from bot.core.report.gist import gist
from bot.core.spec.settings import in_reading_order
from bot.core.times import to_the_second
from bot.web.dashboard import grid, happenings, views

ASSETS = {"style.css": "text/css", "live.js": "text/javascript", "icon.svg": "image/svg+xml"}
_FOLDER = assets.TEMPLATES / "web" / "dashboard"


@cache
def asset(name: str) -> bytes:
    return (_FOLDER / name).read_bytes()


class Renderer:
    def __init__(self, url: str) -> None:
        self.root = urlsplit(url).path
        """What a proxy in front takes off each path."""
        self._templates = _templates(self.root)

    def __call__(self, template: str, **values: object) -> str:
        return self._templates.get_template(f"{template}.html").render(**values)

    def compile_all(self) -> None:
        for name in self._templates.list_templates(extensions=["html"]):
            self._templates.get_template(name)


@cache
def _templates(root: str) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    links = {name: f"{root}/assets/{name}?{hashlib.sha256(asset(name)).hexdigest()[:12]}" for name in ASSETS}
    templates.globals.update(root=root, assets=links, Risk=Risk, g=g, orphan_remedy=REMEDY)
    templates.filters.update(
        ago=views.ago,
        assess=assess,
        attributes=views.attributes,
        by_urgency=lambda changes: sorted(changes, key=diff.urgency),
        describe_freeze=lambda freeze: freezes.describe(freeze, str),
        duration=views.duration,
        elapsed=views.elapsed,
        exactly=to_the_second,
        explain=explain,
        already_changed=outcome.already_changed,
        in_reading_order=in_reading_order,
        printable=diff.printable,
        status_of=grid.status_of,
        title_of=happenings.title_of,
        urgency=grid.urgency,
        failure=outcome.failure,
        gist=gist,
        why_held=outcome.why_held,
        heading=diff.heading,
        plural=diff.plural,
        stack_of=views.stack_of,
        tone=views.tone,
        totals=diff.totals,
        utc=lambda at: datetime.fromtimestamp(at, UTC),
    )
    return templates
