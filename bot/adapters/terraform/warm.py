"""A pool of warm providers. Each holds one configuration, so each is lent to one run at a time."""

import json
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from bot.core.errors import RunwayError
from bot.core.stacks.render import PROVIDER_SOURCE
from bot.runtime.logs import log, timed
from bot.runtime.process import lower_priority

MAX_RUNS = 200
MAX_BYTES = 900 * 1024 * 1024
_START_SECONDS = 120
_SILENCE_SECONDS = 20
_REST_SECONDS = 60
# In debug mode the provider formats a trace of every call unless told not to.
_QUIET = dict.fromkeys(("TF_LOG_SDK", "TF_LOG_SDK_PROTO", "TF_LOG_PROVIDER", "TF_LOG_PROVIDER_AWS"), "off")


class WarmFailure(RunwayError):
    pass


class WarmProvider:
    def __init__(self, executable: Path, env: Mapping[str, str], checked: Path) -> None:
        self.target: str | None = None
        """None until its first run."""
        self.runs = 0
        self.is_given_up = False
        # Whoever can open a socket has the provider's credentials; mkdtemp's mode is 0700.
        # It is not under RUNWAY_HOME because a socket's path may have only about 100 bytes.
        parent = tempfile.gettempdir()
        self.folder = Path(tempfile.mkdtemp(prefix="runway-", dir=parent if len(parent) < 60 else "/tmp"))
        self.process = subprocess.Popen(
            [
                sys.executable,
                "-P",
                str(Path(__file__).with_name("proxy.py")),
                str(self.folder),
                str(executable),
                str(checked),
            ],
            env={**env, **_QUIET},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        lower_priority(self.process.pid)
        assert self.process.stdout
        with timed("warm-up"):
            ready = select.select([self.process.stdout], [], [], _START_SECONDS)[0]
            line = self.process.stdout.readline() if ready else b""
        if not line:
            self.close()
            raise WarmFailure("the provider did not start")
        # With a small schema the engine's heap is tiny, and Go's default would collect it over and over.
        self.env = {"TF_REATTACH_PROVIDERS": json.dumps({PROVIDER_SOURCE: json.loads(line)}), "GOGC": "400"}

    @property
    def lifeline(self) -> int:
        """A descriptor. The provider lives as long as any process has it open, even after the bot is killed."""
        assert self.process.stdin
        return self.process.stdin.fileno()

    def offer(self, types: Collection[str]) -> None:
        (self.folder / "keep").write_text("\n".join(types))

    def is_alive(self) -> bool:
        try:
            silence = time.time() - (self.folder / "heartbeat").stat().st_mtime
        except FileNotFoundError:
            return False
        return self.process.poll() is None and silence < _SILENCE_SECONDS

    def is_sound(self) -> bool:
        return self.is_alive() and not (self.folder / "spent").exists()

    def memory(self) -> int:
        try:
            proxy = psutil.Process(self.process.pid)
            return sum(process.memory_info().rss for process in (proxy, *proxy.children()))
        except psutil.Error:
            return 0

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        self.process.communicate()
        shutil.rmtree(self.folder, ignore_errors=True)


class Pool:
    def __init__(self, executable: Path, env: Mapping[str, str], size: int, checked: Path) -> None:
        """`checked` is a folder for what the providers have said of each provider block, which outlasts them."""
        self._executable, self._env, self._size, self._checked = executable, env, size, checked
        self._idle: list[WarmProvider] = []
        self._starting = self._waiting = 0
        self._changed = threading.Condition()
        self._rest_until = 0.0
        self._closed = False

    def lease(self, target: str, types: Collection[str]) -> WarmProvider:
        """Never across targets or roles: a provider keeps its API clients, with their credentials and region."""
        while (provider := self._take(target)) and not provider.is_sound():
            log.warning("an idle warm provider had died", target=target)
            provider.close()
        provider = provider or self._start()
        provider.target, provider.runs = target, provider.runs + 1
        try:
            provider.offer(types)
        except OSError as error:
            provider.close()
            raise WarmFailure("the provider went away") from error
        return provider

    def release(self, provider: WarmProvider) -> None:
        is_worn = provider.runs >= MAX_RUNS or provider.memory() >= MAX_BYTES
        if provider.is_sound() and not is_worn and not provider.is_given_up:
            self._keep(provider)
        else:
            log.info("recycling a warm provider", runs=provider.runs, megabytes=provider.memory() >> 20)
            provider.close()

    def give_up(self, provider: WarmProvider) -> None:
        """It ends with the run that has it now, and another is started in its place."""
        provider.is_given_up = True
        self.prepare()

    def forget_checks(self) -> None:
        shutil.rmtree(self._checked, ignore_errors=True)

    def prepare(self) -> None:
        """Starts one in the background, so that the next run need not wait for it."""

        def start() -> None:
            try:
                self._keep(self._start())
            except WarmFailure as error:
                log.warning("no warm provider", cause=str(error))
            finally:
                with self._changed:
                    self._starting -= 1
                    self._changed.notify_all()

        with self._changed:
            self._starting += 1
        threading.Thread(target=start, daemon=True).start()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            idle, self._idle = self._idle, []
        for provider in idle:
            provider.close()

    def _take(self, target: str) -> WarmProvider | None:
        with self._changed:
            while True:
                usable = [it for it in self._idle if it.target in (target, None)]
                if usable:
                    provider = max(reversed(usable), key=lambda it: it.target == target)
                    self._idle.remove(provider)
                    return provider
                if self._waiting >= self._starting:
                    return None
                self._waiting += 1
                self._changed.wait()
                self._waiting -= 1

    def _start(self) -> WarmProvider:
        if time.monotonic() < self._rest_until:
            raise WarmFailure("the provider failed to start a moment ago")
        try:
            return WarmProvider(self._executable, self._env, self._checked)
        except (WarmFailure, OSError) as error:
            self._rest_until = time.monotonic() + _REST_SECONDS
            raise WarmFailure(str(error)) from error

    def _keep(self, provider: WarmProvider) -> None:
        with self._changed:
            self._idle.append(provider)
            extra = self._idle.pop(0) if self._closed or len(self._idle) > self._size else None
            self._changed.notify_all()
        if extra:
            extra.close()
