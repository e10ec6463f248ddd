"""The parts of images in ECR. Through its API, which takes the target's role and needs no Docker."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import requests
from botocore.exceptions import ClientError

from bot.adapters.aws.clients import Clients
from bot.core.deploy.images import Manifest, NotAllowed
from bot.core.errors import RunwayError
from bot.runtime.aws_errors import DENIED, doing

if TYPE_CHECKING:
    from mypy_boto3_ecr import ECRClient

_PART_BYTES = 5 * 2**20
"""The least that ECR takes of any part but the last."""
_PIECE_BYTES = 2**20
_MANIFEST_TYPES = (
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.oci.image.index.v1+json",
)


class Registry:
    def __init__(self, client: Clients) -> None:
        self._client = client

    def digest_of(self, repository: str, tag: str) -> str | None:
        with _asking(f"look for the image {repository}:{tag}", "ImageNotFoundException", "RepositoryNotFoundException"):
            found = self._ecr.describe_images(repositoryName=repository, imageIds=[{"imageTag": tag}])["imageDetails"]
            return found[0]["imageDigest"] if found else None
        return None

    def manifest(self, repository: str, digest: str) -> Manifest | None:
        action = f"read the image {repository}@{digest}"
        with _asking(action, "RepositoryNotFoundException"):
            answer = self._ecr.batch_get_image(
                repositoryName=repository, imageIds=[{"imageDigest": digest}], acceptedMediaTypes=_MANIFEST_TYPES
            )
            for image in answer["images"]:
                return Manifest(image["imageManifest"], image["imageManifestMediaType"])
            for failure in answer["failures"]:
                if failure["failureCode"] != "ImageNotFound":
                    raise RunwayError(f"Could not {action}: {failure['failureCode']}: {failure['failureReason']}")
        return None

    def put_manifest(self, repository: str, manifest: Manifest, tag: str | None) -> None:
        exists = ("ImageAlreadyExistsException", "ImageTagAlreadyExistsException")
        with _asking(f"put the image {manifest.digest} in {repository}", *exists):
            self._ecr.put_image(
                repositoryName=repository,
                imageManifest=manifest.text,
                imageManifestMediaType=manifest.media_type,
                imageDigest=manifest.digest,
                **({"imageTag": tag} if tag else {}),
            )

    def has_layer(self, repository: str, digest: str) -> bool:
        with _asking(f"look for the layer {digest} in {repository}"):
            found = self._ecr.batch_check_layer_availability(repositoryName=repository, layerDigests=[digest])["layers"]
        return any(layer["layerAvailability"] == "AVAILABLE" for layer in found)

    def read_layer(self, repository: str, digest: str) -> Generator[bytes, None, None]:
        action = f"read the layer {digest} of {repository}"
        with _asking(action):
            url = self._ecr.get_download_url_for_layer(repositoryName=repository, layerDigest=digest)["downloadUrl"]
        try:
            with requests.get(url, stream=True, timeout=(10, 60)) as response:
                if response.status_code != requests.codes.ok:
                    raise RunwayError(f"Could not {action}: its download answered {response.status_code}.")
                yield from response.iter_content(_PIECE_BYTES)
        except requests.RequestException as error:  # not its text, which has the signed address
            raise RunwayError(f"Could not {action}: its download ended with {type(error).__name__}.") from None

    def write_layer(self, repository: str, digest: str, pieces: Iterable[bytes]) -> None:
        with _asking(f"put the layer {digest} in {repository}", "LayerAlreadyExistsException"):
            upload, sent = self._ecr.initiate_layer_upload(repositoryName=repository)["uploadId"], 0
            for part in _parts(pieces):
                self._ecr.upload_layer_part(
                    repositoryName=repository,
                    uploadId=upload,
                    partFirstByte=sent,
                    partLastByte=sent + len(part) - 1,
                    layerPartBlob=part,
                )
                sent += len(part)
            self._ecr.complete_layer_upload(repositoryName=repository, uploadId=upload, layerDigests=[digest])

    @property
    def _ecr(self) -> "ECRClient":
        client: ECRClient = self._client("ecr")
        return client


@contextmanager
def _asking(action: str, *unless: str) -> Iterator[None]:
    with doing(action, unless):
        try:
            yield
        except ClientError as error:
            if error.response.get("Error", {}).get("Code") in DENIED:
                raise NotAllowed(f"Could not {action}: {error}") from None
            raise


def _parts(pieces: Iterable[bytes]) -> Iterator[bytes]:
    waiting = bytearray()
    for piece in pieces:
        waiting += piece
        while len(waiting) >= _PART_BYTES:
            yield bytes(waiting[:_PART_BYTES])
            del waiting[:_PART_BYTES]
    if waiting:
        yield bytes(waiting)
