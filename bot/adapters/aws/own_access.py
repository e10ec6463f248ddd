"""A developer's own access to AWS, as their shell has it. It needs no platform.yaml and assumes no role of Runway's."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import boto3
from botocore import exceptions

from bot.adapters.aws.clients import CLIENT_CONFIG
from bot.core.errors import RunwayError
from bot.runtime.aws_errors import DENIED

_SIGN_IN = "Set AWS_PROFILE to a profile for the app's account, and sign in, as with `aws sso login`."
_BAD_CREDENTIALS = (
    "ExpiredToken",
    "ExpiredTokenException",
    "InvalidClientTokenId",
    "SignatureDoesNotMatch",
    "UnrecognizedClientException",
)
_NO_CREDENTIALS = (
    exceptions.CredentialRetrievalError,
    exceptions.NoCredentialsError,
    exceptions.PartialCredentialsError,
    exceptions.ProfileNotFound,
    exceptions.SSOError,
    exceptions.TokenRetrievalError,
)


class OwnAccess:
    """Gives boto3 clients. Safe to share between threads."""

    def __init__(self, region: str | None, guess_region: Callable[[], str | None]) -> None:
        self._clients: dict[str, Any] = {}
        self._lock = threading.Lock()
        with reading("sign in to AWS"):
            self._session = boto3.Session()
            # The AWS CLI reads AWS_REGION, and boto3 does not.
            region = region or os.environ.get("AWS_REGION") or self._session.region_name or guess_region()
            if not region:
                raise RunwayError("No AWS region is set. Set AWS_REGION, or pass --region, to the one of the app.")
            self.region: str = region
            self.account: str = self("sts").get_caller_identity()["Account"]

    def __call__(self, service: Any) -> Any:
        with self._lock:
            if service not in self._clients:
                self._clients[service] = self._session.client(service, self.region, config=CLIENT_CONFIG)
            return self._clients[service]

    def __str__(self) -> str:
        return f"account {self.account}, {self.region}"


@contextmanager
def reading(action: str) -> Iterator[None]:
    """Names the action in an error, and says what a developer can do about it."""
    try:
        yield
    except (exceptions.ClientError, exceptions.BotoCoreError) as error:
        raise RunwayError(f"Could not {action}: {str(error).rstrip('.')}. {_advice(error)}".strip()) from None


def _advice(error: Exception) -> str:
    code = error.response.get("Error", {}).get("Code") if isinstance(error, exceptions.ClientError) else None
    if code in DENIED:
        return "Check AWS_PROFILE, or ask the platform team for the policy in Runway's docs/status.md."
    if code in _BAD_CREDENTIALS or isinstance(error, _NO_CREDENTIALS):
        return _SIGN_IN
    if isinstance(error, exceptions.ConnectionError | exceptions.InvalidRegionError):
        return "Check the region and your network."
    return ""
