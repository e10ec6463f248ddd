"""What the engine prints with `-json`: one message a line."""

import json
import re
from dataclasses import dataclass
from typing import Any

from bot.core.deploy.new_roles import may_be_too_new
from bot.core.plans.engine import EngineFailed
from bot.core.stacks.render import OFFERED_FOLDER
from bot.runtime.logs import log
from bot.runtime.process import Finished
from bot.runtime.scrubbing import scrub

# Drift is mostly a null that a refresh has made empty.
_ROUTINE = ("version", "refresh_start", "refresh_complete", "resource_drift")
# The last two are of runs that ask for a lock at the same moment, which Kubernetes and GCS tell without its holder.
_ANOTHER_RUN = re.compile(
    r"Lock Info:|Saved plan is stale"
    r'|leases\.coordination\.k8s\.io\s+"lock-\S+\s+(already\s+exists|the\s+object\s+has\s+been\s+modified)'
    r'|\.tflock"\s+failed:\s+googleapi:\s+Error\s+412'
)


@dataclass(frozen=True)
class Diagnostic:
    summary: str
    detail: str
    address: str | None
    place: str | None = None
    """If it is in a module of the operator's."""

    @property
    def is_about_aws(self) -> bool:
        """A "Plugin error" is of the connection to the provider, whichever block it names."""
        return (bool(self.address) and self.summary != "Plugin error") or "state lock" in self.summary

    def __str__(self) -> str:
        where = self.place and f"In the platform team's module, at {self.place}"
        return "\n".join(part for part in (f"Error: {self.summary}", self.address, where, self.detail.strip()) if part)


def failure(command: str, done: Finished) -> EngineFailed:
    errors = _errors(done)
    was_killed = done.code < 0
    ending = f"was killed by signal {-done.code}" if was_killed else "failed"
    cause = "\n\n".join(map(str, errors)) or done.stderr[-4000:].decode(errors="replace").strip()
    return EngineFailed(
        scrub(f"`{command}` {ending}.\n\n{cause}".strip()),
        was_killed=was_killed,
        # The engine gives its errors no codes.
        met_another_run=bool(_ANOTHER_RUN.search(cause)),
        is_about_aws=bool(errors) and all(error.is_about_aws for error in errors),
        is_role_too_new=bool(errors)
        and not was_killed
        and all(it.address and may_be_too_new(str(it)) for it in errors),
    )


def _errors(done: Finished) -> list[Diagnostic]:
    diagnostics = [message["diagnostic"] for message in _messages(done) if message.get("type") == "diagnostic"]
    return [
        Diagnostic(found.get("summary", ""), found.get("detail", ""), found.get("address"), place_in_a_module(found))
        for found in diagnostics
        if found.get("severity") == "error"
    ]


def place_in_a_module(diagnostic: dict[str, Any]) -> str | None:
    """Its file and line, if they are of the operator's module."""
    span = diagnostic.get("range") or {}
    folder, _, file = span.get("filename", "").partition("/")
    return f"{file}:{span['start']['line']}" if folder == OFFERED_FOLDER else None


def public_outputs(done: Finished) -> dict[str, Any]:
    """Those of an apply that are not sensitive."""
    for message in _messages(done):
        if message.get("type") == "outputs":
            outputs = message["outputs"].items()
            return {name: entry.get("value") for name, entry in outputs if not entry.get("sensitive")}
    return {}


def _messages(done: Finished) -> list[dict[str, Any]]:
    return [message for line in done.stdout.splitlines() if (message := _message(line))]


def log_line(line: str) -> str | None:
    """Returns the address of a resource whose change begins with this line."""
    message = _message(line) or {"@message": line}
    if text := message.get("@message", "").strip():
        write = log.debug if message.get("type") in _ROUTINE else log.info
        write(text[:2000])
    if message.get("type") == "apply_start":
        return str(message.get("hook", {}).get("resource", {}).get("addr", "")) or None
    return None


def _message(line: str | bytes) -> dict[str, Any] | None:
    try:
        message = json.loads(line)
    except ValueError:
        return None
    return message if isinstance(message, dict) else None
