"""A stand-in for Google Cloud Storage: the part of its JSON API that Terraform and the client library use.

It follows the API's documentation, and has never been compared with the service.
"""

import base64
import hashlib
import json
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import google_crc32c
from flask import Flask, Request, Response, request
from flask.typing import ResponseReturnValue

from bot.sandbox.loopback import LoopbackServer

_PAGE = 1000
_OBJECT = "/storage/v1/b/<bucket>/o/<path:name>"


class Refusal(Exception):
    def __init__(self, code: int, reason: str, message: str) -> None:
        self.code, self.reason, self.message = code, reason, message


@dataclass
class Generation:
    name: str
    content: bytes
    number: int
    """As in GCS, the microseconds since 1970."""
    deleted_at: float | None = None

    @property
    def hashes(self) -> dict[str, str]:
        crc = google_crc32c.value(self.content).to_bytes(4, "big")
        md5 = hashlib.md5(self.content, usedforsecurity=False).digest()
        return {"crc32c": base64.b64encode(crc).decode(), "md5": base64.b64encode(md5).decode()}

    def resource(self, bucket: str) -> dict[str, str]:
        ended = {"timeDeleted": _time(self.deleted_at)} if self.deleted_at else {}
        return {
            "kind": "storage#object",
            "bucket": bucket,
            "name": self.name,
            "generation": str(self.number),
            "metageneration": "1",
            "size": str(len(self.content)),
            "crc32c": self.hashes["crc32c"],
            "md5Hash": self.hashes["md5"],
            "timeCreated": _time(self.number / 1e6),
            "updated": _time(self.number / 1e6),
            **ended,
        }


@dataclass
class Bucket:
    is_versioned: bool
    generations: list[Generation] = field(default_factory=list)

    def live(self, name: str) -> Generation | None:
        return next((it for it in self.generations if it.name == name and not it.deleted_at), None)

    def retire(self, generation: Generation) -> None:
        if self.is_versioned:
            generation.deleted_at = time.time()
        else:
            self.generations.remove(generation)


class Gcs:
    def __init__(self) -> None:
        self.token = f"ya29.{secrets.token_hex(20)}"
        self.buckets: dict[str, Bucket] = {}
        self.page_size = _PAGE
        self.faults: list[Callable[[Request], None]] = []
        """Each sees a request first, and may delay it or raise a Refusal."""
        self._lock, self._last_number = threading.Lock(), 0
        app = Flask("gcs", static_folder=None)
        app.before_request(self._admit)
        app.register_error_handler(Refusal, _refuse)
        app.post("/token")(self._grant_token)
        app.get("/storage/v1/b/<bucket>")(self._get_bucket)
        app.get("/storage/v1/b/<bucket>/o")(self._list)
        app.post("/upload/storage/v1/b/<bucket>/o")(self._insert)
        app.delete(_OBJECT)(self._delete)
        for path in (_OBJECT, f"/download{_OBJECT}"):
            app.get(path, endpoint=path)(self._get)
        app.get("/<bucket>/<path:name>")(self._download)  # the XML API, through which Go's library reads
        self._server = LoopbackServer(app)
        self.url = self._server.url
        self.env = {
            "GOOGLE_STORAGE_CUSTOM_ENDPOINT": f"{self.url}/storage/v1/",
            "GOOGLE_OAUTH_ACCESS_TOKEN": self.token,
            "NO_GCE_CHECK": "true",
        }
        self._server.start()

    def close(self) -> None:
        self._server.close()

    def add_bucket(self, name: str, *, is_versioned: bool = True) -> str:
        self.buckets[name] = Bucket(is_versioned)
        return name

    def _admit(self) -> None:
        if request.path != "/token" and request.headers.get("Authorization") != f"Bearer {self.token}":
            raise Refusal(401, "authError", "Invalid Credentials")
        for fault in list(self.faults):
            fault(request)

    def _grant_token(self) -> ResponseReturnValue:
        """To any service account's key whose `token_uri` is this."""
        return {"access_token": self.token, "token_type": "Bearer", "expires_in": 3600}

    def _get_bucket(self, bucket: str) -> ResponseReturnValue:
        return {"kind": "storage#bucket", "name": bucket, "versioning": {"enabled": self._bucket(bucket).is_versioned}}

    def _list(self, bucket: str) -> ResponseReturnValue:
        prefix, delimiter = request.args.get("prefix", ""), request.args.get("delimiter")
        has_versions = request.args.get("versions", "").lower() == "true"
        with self._lock:
            kept = [it for it in self._bucket(bucket).generations if has_versions or not it.deleted_at]
        items, folders = [], set()
        for it in sorted((it for it in kept if it.name.startswith(prefix)), key=lambda it: (it.name, it.number)):
            if delimiter and delimiter in (rest := it.name.removeprefix(prefix)):
                folders.add(prefix + rest.partition(delimiter)[0] + delimiter)
            else:
                items.append(it.resource(bucket))
        start = int(request.args.get("pageToken") or 0)
        end = start + min(int(request.args.get("maxResults") or _PAGE), self.page_size)
        page = {"items": items[start:end], "prefixes": sorted(folders), "nextPageToken": end < len(items) and str(end)}
        return {"kind": "storage#objects", **{key: value for key, value in page.items() if value}}

    def _insert(self, bucket: str) -> ResponseReturnValue:
        about, content = _uploaded()
        name = request.args.get("name") or about["name"]
        with self._lock:
            found = self._bucket(bucket)
            _require_match(earlier := found.live(name))
            if earlier:
                found.retire(earlier)
            self._last_number = max(self._last_number + 1, time.time_ns() // 1000)
            found.generations.append(made := Generation(name, content, self._last_number))
        return made.resource(bucket)

    def _get(self, bucket: str, name: str) -> ResponseReturnValue:
        if request.args.get("alt") == "media":
            return self._download(bucket, name)
        with self._lock:
            return self._find(bucket, name).resource(bucket)

    def _download(self, bucket: str, name: str) -> ResponseReturnValue:
        with self._lock:
            found = self._find(bucket, name)
        hashes = ",".join(f"{kind}={value}" for kind, value in found.hashes.items())
        headers = {"X-Goog-Generation": str(found.number), "X-Goog-Metageneration": "1", "X-Goog-Hash": hashes}
        return Response(found.content, headers=headers, content_type="application/octet-stream")

    def _delete(self, bucket: str, name: str) -> ResponseReturnValue:
        with self._lock:
            found = self._find(bucket, name)
            if "generation" in request.args:
                self._bucket(bucket).generations.remove(found)
            else:
                self._bucket(bucket).retire(found)
        return "", 204

    def _find(self, bucket: str, name: str) -> Generation:
        kept, number = self._bucket(bucket), request.args.get("generation", type=int)
        found = next((it for it in kept.generations if (it.name, it.number) == (name, number)), None)
        found = found if number else kept.live(name)
        if found is None:
            raise Refusal(404, "notFound", f"No such object: {bucket}/{name}")
        _require_match(found)
        return found

    def _bucket(self, name: str) -> Bucket:
        if name not in self.buckets:
            raise Refusal(404, "notFound", "The specified bucket does not exist.")
        return self.buckets[name]


def _require_match(found: Generation | None) -> None:
    """0 asks that there be no live object."""
    wanted = request.args.get("ifGenerationMatch", type=int)
    if wanted is not None and wanted != (found.number if found else 0):
        raise Refusal(412, "conditionNotMet", "At least one of the pre-conditions you specified did not hold.")


def _uploaded() -> tuple[dict[str, Any], bytes]:
    """The object's metadata and its content. Both libraries turn to a resumable upload only past 8 MiB."""
    if request.args.get("uploadType") != "multipart":
        raise Refusal(400, "invalid", "The stand-in takes only multipart uploads.")
    _, *parts, _ = (b"\r\n" + request.get_data()).split(f"\r\n--{request.mimetype_params['boundary']}".encode())
    about, content = (part.partition(b"\r\n\r\n")[2] for part in parts)
    return json.loads(about), content


def _refuse(refusal: Refusal) -> ResponseReturnValue:
    cause = {"domain": "global", "reason": refusal.reason, "message": refusal.message}
    return {"error": {"code": refusal.code, "message": refusal.message, "errors": [cause]}}, refusal.code


def _time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
