"""Plans and applies, each stack in its fixed work directory."""

import json
import os
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from fnmatch import fnmatchcase
from importlib import metadata
from pathlib import Path
from typing import Any

import structlog

from bot.adapters.terraform import directories, initialized, modules, offered, output
from bot.adapters.terraform.directories import LOCAL_STATE_FILE, LOCK_FILE, PLAN_FILE, UNSAVED_FILE
from bot.adapters.terraform.tools import Toolchain
from bot.adapters.terraform.warm import Pool, WarmFailure, WarmProvider
from bot.core.deploy.applies import Unsaved, identify
from bot.core.errors import RunwayError
from bot.core.plans.engine import EngineFailed, Purpose
from bot.core.plans.model import Change
from bot.core.plans.parse import UnreadablePlan, parse_plan
from bot.core.stacks.render import OFFERED_FOLDER, PROVIDER_VERSION, Stack
from bot.core.stacks.resources import uses_other_providers
from bot.runtime import files, metrics, process
from bot.runtime.locks import locked
from bot.runtime.logs import log, timed
from bot.runtime.process import Finished, Stopped, TimedOut, never
from bot.runtime.settings import Settings
from bot.runtime.shutdown import Shutdown

_PASSED_VARIABLES = (
    "PATH",
    "HOME",
    "TMPDIR",
    "AWS_*",
    "SSL_CERT_*",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "*_proxy",
)
_NO_CHANGES, _HAS_CHANGES = 0, 2
# An interrupted apply finishes the calls under way and saves its state; a plan has nothing to save.
_GRACE_SECONDS = {"apply": 120.0}


class Terraform:
    def __init__(
        self,
        settings: Settings,
        shutdown: Shutdown,
        key: bytes = b"",
        backend_variables: Callable[[str], Mapping[str, str]] = lambda _target: {},
    ) -> None:
        self.settings, self.key, self.backend_variables = settings, key, backend_variables
        self.toolchain = Toolchain(settings.tools, settings.engine)
        self.toolchain.require()
        self.modules = modules.unpack(settings.private_home())
        self.env = _environment(settings)
        for_applies = {"ahead": 1, "all": settings.apply_workers}.get(settings.warm_provider, 0)
        checked = settings.home / "checked-provider-blocks" / PROVIDER_VERSION
        self.pool = Pool(self.toolchain.provider, self.env, settings.plan_workers + for_applies, checked)
        self.shutdown = shutdown
        self.version = f"{metadata.version('runway-bot')} {self.modules.name}"
        self._slots = {
            Purpose.PREVIEW: threading.Semaphore(settings.plan_workers),
            # A pull request's preview has its own queue, so it never takes the place of an app's deploy.
            Purpose.APPLY: threading.Semaphore(settings.apply_workers + settings.preview_workers),
        }

    def directory(self, stack: Stack, purpose: Purpose) -> Path:
        return directories.directory_of(self.settings.home, purpose, stack.target, stack.key)

    @contextmanager
    def workspace(
        self,
        stack: Stack,
        purpose: Purpose,
        state_types: Collection[str] = (),
        should_stop: Callable[[], bool] = never,
    ) -> Iterator["Workspace"]:
        directory = self.directory(stack, purpose)
        with (
            self._slots[purpose],
            locked(directory / LOCK_FILE) as lock,
            structlog.contextvars.bound_contextvars(state=stack.key),
        ):
            if should_stop():
                raise Stopped
            workspace = Workspace(self, stack, purpose, lock, should_stop)
            try:
                workspace.open(state_types)
                yield workspace
            finally:
                workspace.close()

    def is_applying(self, target: str, key: str) -> bool:
        return directories.is_in_use(self.settings.home, target, key)

    def local_state(self, stack: Stack) -> bytes | None:
        return _read_if_there(self.directory(stack, Purpose.APPLY) / LOCAL_STATE_FILE)

    def has_unsaved(self, stack: Stack) -> bool:
        return (self.directory(stack, Purpose.APPLY) / UNSAVED_FILE).exists()

    def set_aside_unsaved(self, record: Callable[[str, str, Unsaved], bool]) -> None:
        directories.set_aside_unsaved(self.settings.home, record)

    def read_unsaved(self, unsaved: Unsaved) -> bytes | None:
        """The path is from the database, so it could name any file here, such as the apply role's token."""
        content = _read_if_there(Path(unsaved.path))
        return content if content is not None and identify(content)[1] == unsaved.digest else None

    def warm_up(self) -> None:
        if self.settings.warm_provider != "off":
            self.pool.prepare()

    def close(self) -> None:
        self.pool.close()


def _environment(settings: Settings) -> dict[str, str]:
    """None of the bot's secrets, and none of the machine's own Terraform settings."""
    patterns = (*_PASSED_VARIABLES, *settings.pass_env.replace(",", " ").split())
    passed = {name: value for name, value in os.environ.items() if any(fnmatchcase(name, it) for it in patterns)}
    return passed | {"CHECKPOINT_DISABLE": "1", "TF_IN_AUTOMATION": "1"}


def _read_if_there(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


class Workspace:
    """One stack's directory, locked from render to finish."""

    def __init__(
        self, terraform: Terraform, stack: Stack, purpose: Purpose, lock: int, should_stop: Callable[[], bool]
    ) -> None:
        self.directory = terraform.directory(stack, purpose)
        self._terraform, self._settings = terraform, terraform.settings
        self._stack, self._purpose = stack, purpose
        self._lock, self._should_stop = lock, should_stop
        self._warm: WarmProvider | None = None
        self._shown = b""
        self.begun: set[str] = set()
        """The addresses that the apply has started on."""

    def open(self, state_types: Collection[str]) -> None:
        if (unsaved := self.directory / UNSAVED_FILE).exists():
            raise RunwayError(
                f"An earlier apply could not save its state, and left it in {unsaved} on the bot's machine. "
                "Upload it with `terraform state push`, then remove the file."
            )
        self._terraform.toolchain.require_providers(self._stack.providers)
        code = self._stack.offered.code if self._stack.offered else None
        with timed("render"):
            for name in ("main.tf", "cli.tfrc", "modules", PLAN_FILE):
                files.remove(self.directory / name)
            (self.directory / "main.tf").write_text(self._stack.source, encoding="utf-8")
            (self.directory / "cli.tfrc").write_text(self._terraform.toolchain.cli_config, encoding="utf-8")
            (self.directory / "modules").symlink_to(modules.unpack(self._settings.private_home()))
            if code:
                offered.write(code, self.directory / OFFERED_FOLDER)
        types = frozenset({*modules.types_of(self._stack.module), *(code.types if code else ()), *state_types})
        mode = "off" if self._stack.providers or uses_other_providers(types) else self._settings.warm_provider
        if mode in ("ahead", "all") or (mode == "previews" and self._purpose is Purpose.PREVIEW):
            try:
                self._warm = self._terraform.pool.lease(self._stack.identity, types)
            except WarmFailure as error:
                self._fall_back_to_stock(error)

    def close(self) -> None:
        (self.directory / PLAN_FILE).unlink(missing_ok=True)  # it holds secrets in clear text
        if self._warm:
            self._terraform.pool.release(self._warm)

    def plan(self, *, refresh: bool = True, only: Collection[str] = ()) -> tuple[Change, ...]:
        try:
            return self._plan(refresh, only)
        except (EngineFailed, TimedOut, UnreadablePlan, WarmFailure) as error:
            if self._warm is None:
                raise
            if isinstance(error, EngineFailed) and error.is_about_aws and self._warm.is_sound():
                raise
            self._fall_back_to_stock(error)
        return self._plan(refresh, only)

    def show(self) -> bytes:
        self._shown = self._shown or self._run("show", "-json", PLAN_FILE).stdout
        return self._shown

    def apply(self) -> dict[str, Any]:
        if self._purpose is not Purpose.APPLY:
            raise ValueError("A preview is made without the state lock and must never be applied.")
        if self._warm and self._settings.warm_provider == "ahead":
            self._terraform.pool.give_up(self._warm)
        done = self._run("apply", "-input=false", "-json", self._locking(), PLAN_FILE)
        return output.public_outputs(done)

    def outdate_saved_plans(self) -> None:
        """Raises the state's serial, so that Terraform refuses every plan that was saved before. Follows `plan`."""
        if pulled := self._run("state pull").stdout.strip():
            state = json.loads(pulled)
            path = self.directory / PLAN_FILE  # which `close` removes, and so its secrets
            path.write_text(json.dumps(state | {"serial": state["serial"] + 1}), encoding="utf-8")
            self._run("state push", self._locking(), str(path))

    def set_local_state(self, content: bytes | None) -> None:
        if content is None:
            (self.directory / LOCAL_STATE_FILE).unlink(missing_ok=True)
        else:
            (self.directory / LOCAL_STATE_FILE).write_bytes(content)

    def _plan(self, refresh: bool, only: Collection[str]) -> tuple[Change, ...]:
        self._init()
        self._shown = b""
        arguments = ["-input=false", "-json", "-detailed-exitcode", self._locking(), f"-out={PLAN_FILE}"]
        if not refresh:
            arguments.append("-refresh=false")
        if self._stack.destroys:
            arguments.append("-destroy")
        arguments += [f"-target={address}" for address in only]
        if self._run("plan", *arguments, ok=(_NO_CHANGES, _HAS_CHANGES)).code == _NO_CHANGES:
            return ()
        changes = parse_plan(self.show(), self._terraform.key)
        if not changes:
            raise UnreadablePlan("The plan's exit code says that there are changes, but its JSON lists none.")
        return changes

    def _init(self) -> None:
        toolchain = self._terraform.toolchain
        parts = (self._stack.backend, self._stack.module, self._terraform.modules, toolchain.executable)
        operators = (self._stack.offered and self._stack.offered.code.digest, *self._stack.providers)
        wanted = "\n".join(map(str, (*parts, *operators, toolchain.mirror, bool(self._warm))))
        if initialized.is_intact(self.directory, wanted):
            return
        initialized.clear(self.directory)
        self._run("init", "-input=false", *(["-lock=false"] if self._purpose is Purpose.PREVIEW else []))
        initialized.record(self.directory, wanted)

    def _locking(self) -> str:
        return "-lock=false" if self._purpose is Purpose.PREVIEW else f"-lock-timeout={self._settings.lock_timeout}s"

    def _fall_back_to_stock(self, cause: Exception) -> None:
        log.warning("the warm provider failed; planning with the stock provider", cause=str(cause)[:500])
        metrics.WARM_FALLBACKS.inc()
        self._terraform.pool.forget_checks()  # in case a damaged one is the cause
        if self._warm:
            self._warm.close()
            self._warm = None

    def _log_and_note_begun(self, line: str) -> None:
        if address := output.log_line(line):
            self.begun.add(address)

    def _run(self, command: str, *arguments: str, ok: tuple[int, ...] = (0,)) -> Finished:
        warm, engine = self._warm, self._terraform.toolchain

        def should_stop() -> bool:
            self._terraform.shutdown.require_time()
            if command == "apply":
                return False  # its provider may only be slow, and Terraform itself notices one that has died
            if warm and not warm.is_alive():
                warm.kill()  # or Terraform would wait for it to stop
                raise WarmFailure("The warm provider died or stopped answering.")
            return self._should_stop()

        with timed(command):
            done = process.run(
                [str(engine.executable), f"-chdir={self.directory}", *command.split(), "-no-color", *arguments],
                env={
                    **self._terraform.env,
                    **self._terraform.backend_variables(self._stack.target),
                    **(warm.env if warm else {}),
                    "TF_CLI_CONFIG_FILE": str(self.directory / "cli.tfrc"),
                },
                timeout=self._settings.apply_timeout if command == "apply" else self._settings.plan_timeout,
                grace=_GRACE_SECONDS.get(command, 10),
                scratch=self.directory,
                # What `show` prints is the plan with its secrets; what `init` prints is advice for people.
                on_line=self._log_and_note_begun if command in ("plan", "apply") else None,
                should_stop=should_stop,
                pass_fds=[self._lock, *([warm.lifeline] if warm and command == "apply" else [])],
                survive=command == "apply",  # cut short, it would leave resources that no state knows
            )
        if done.code not in ok:
            raise output.failure(f"{engine.engine} {command}", done)
        return done
