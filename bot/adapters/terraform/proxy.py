"""One warm provider, behind a gRPC proxy that trims its schema. Runs as a process of its own.

    python proxy.py FOLDER PROVIDER CHECKED

Nearly all of a small plan's time goes into starting the provider and decoding its 7 MB schema.
This starts it once, and passes every call through as raw bytes, except that the two schema calls
list only the types named in FOLDER/keep. It prints the TF_REATTACH_PROVIDERS value when it is ready,
touches FOLDER/heartbeat while the provider answers, and exits when its standard input closes.
In the folder CHECKED, all proxies keep what the provider has said of each provider block.
"""

import ctypes
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import grpc

# The protobuf fields that map a type's name to its schema: resources, data sources,
# ephemeral resources, list resources and actions; and resource identities.
_MAPS = {"GetSchema": {2, 3, 8, 9, 11}, "GetResourceIdentitySchemas": {1}}
_UNLIMITED = [("grpc.max_receive_message_length", -1), ("grpc.max_send_message_length", -1)]
_PR_SET_PDEATHSIG = 1
HEARTBEAT_SECONDS = 1.0


def split(message: bytes, maps: set[int]) -> list[tuple[str | None, bytes]]:
    """A message's fields as they are on the wire, each entry of `maps` with its key."""
    return [(_map_key(payload) if number in maps else None, raw) for number, payload, raw in _fields(message)]


def trim(fields: list[tuple[str | None, bytes]], keep: set[str]) -> bytes:
    return b"".join(raw for key, raw in fields if key is None or key in keep)


def _map_key(entry: bytes) -> str:
    return next(payload for number, payload, _ in _fields(entry) if number == 1).decode()


def _fields(message: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    at = 0
    while at < len(message):
        start = at
        tag, at = _varint(message, at)
        match tag & 7:
            case 0:
                size = _varint(message, at)[1] - at
            case 2:
                size, at = _varint(message, at)
            case wire_type:
                size = {1: 8, 5: 4}[wire_type]
        yield tag >> 3, message[at : at + size], message[start : at + size]
        at += size


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


class _Relay(grpc.GenericRpcHandler):
    def __init__(self, channel: grpc.Channel, service: str, folder: Path, checked: Path) -> None:
        self._channel, self._folder, self._checked = channel, folder, checked
        self._schemas = {
            f"/{service}/{name}": split(_send(channel, f"/{service}/{name}", b"", timeout=120), maps)
            for name, maps in _MAPS.items()
        }

    def service(self, details: grpc.HandlerCallDetails) -> "grpc.RpcMethodHandler[bytes, bytes] | None":
        method = details.method
        if method.startswith("/plugin."):
            return None  # stdio, the broker and Shutdown: the provider's life is ours, not the client's
        return grpc.unary_unary_rpc_method_handler(lambda request, context: self._call(method, request, context))

    def _call(self, method: str, request: bytes, context: grpc.ServicerContext) -> bytes:
        if method in self._schemas:
            return trim(self._schemas[method], set((self._folder / "keep").read_text().split()))
        if method.endswith(("/Stop", "/StopProvider")):
            (self._folder / "spent").touch()  # a stopped provider cancels every later call too
        try:
            if method.endswith(("/PrepareProviderConfig", "/ValidateProviderConfig")):
                return self._validate(method, request)
            return _send(self._channel, method, request)
        except grpc.RpcError as error:
            if error.code() is not grpc.StatusCode.UNIMPLEMENTED:
                (self._folder / "spent").touch()
            context.abort(error.code(), error.details() or "")

    def _validate(self, method: str, request: bytes) -> bytes:
        """Checking the provider block takes a tenth of a second, twice a plan, and depends only on the request."""
        kept = self._checked / hashlib.sha256(request).hexdigest()
        with suppress(OSError):
            return kept.read_bytes()
        reply, partial = _send(self._channel, method, request), kept.with_suffix(f".{os.getpid()}")
        with suppress(OSError):
            self._checked.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(reply)
            partial.replace(kept)
        return reply


def _send(channel: grpc.Channel, method: str, request: bytes, timeout: float | None = None) -> bytes:
    call: grpc.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(method)
    return call(request, timeout=timeout)


def _die_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _reattach_value(provider: "subprocess.Popen[bytes]") -> dict[str, Any]:
    assert provider.stdout
    for line in provider.stdout:
        if found := re.search(rb"TF_REATTACH_PROVIDERS='(.*)'", line):
            (value,) = json.loads(found[1]).values()
            return dict(value)
    raise RuntimeError("the provider ended before it announced its socket")


def _serve(folder: Path, provider: "subprocess.Popen[bytes]", checked: Path) -> NoReturn:
    value = _reattach_value(provider)
    threading.Thread(target=_discard, args=(provider,), daemon=True).start()
    channel = grpc.insecure_channel(f"unix:{value['Addr']['String']}", options=_UNLIMITED)
    relay = _Relay(channel, f"tfplugin{value['ProtocolVersion']}.Provider", folder, checked)
    server = grpc.server(ThreadPoolExecutor(32), handlers=[relay], options=_UNLIMITED)
    server.add_insecure_port(f"unix:{folder / 'proxy'}")
    server.start()
    (folder / "heartbeat").touch()
    ours = value | {"Pid": os.getpid(), "Addr": {"Network": "unix", "String": str(folder / "proxy")}}
    sys.stdout.write(json.dumps(ours) + "\n")
    sys.stdout.flush()
    while True:
        time.sleep(HEARTBEAT_SECONDS)
        _send(channel, "/grpc.health.v1.Health/Check", b"")  # with no deadline: a slow provider may be applying
        (folder / "heartbeat").touch()


def _discard(provider: "subprocess.Popen[bytes]") -> None:
    while provider.stdout and provider.stdout.read(65536):
        pass


def main(folder: Path, executable: str, checked: Path) -> None:
    provider = subprocess.Popen(
        [executable, "-debug"],
        env={**os.environ, "TMPDIR": str(folder), "PLUGIN_UNIX_SOCKET_DIR": str(folder)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # megabytes of trace, which may hold secrets
        preexec_fn=_die_with_parent,
    )

    def leave() -> NoReturn:
        provider.kill()
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)

    def leave_when_unused() -> None:
        os.read(0, 1)  # the bot holds the other end, and so does an apply; the kernel closes it however they die
        leave()

    threading.Thread(target=leave_when_unused, daemon=True).start()
    try:
        _serve(folder, provider, checked)
    finally:
        leave()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
