"""Registries of base images that the operator lets some apps' builds sign in to."""

import re
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import Field, ValidationInfo, field_validator

from bot.core.spec.grants import AppPattern, is_offered
from bot.core.spec.problems import quote
from bot.core.spec.schema import EnvironmentName, Fault, Narrowed, Section, matching

_ECR_HOST = re.compile(r"([0-9]{12})\.dkr\.ecr\.([a-z0-9-]+)\.amazonaws\.com(?:\.cn)?")
_DOCKER_HUB = "docker.io"
_OTHER_NAMES_OF_DOCKER_HUB = ("index.docker.io", "registry-1.docker.io", "registry.hub.docker.com", "hub.docker.com")
_BUILT_IMAGES = "runway/"

Host = Annotated[
    str,
    matching(
        r"[a-z0-9][a-z0-9-]*(\.[a-z0-9-]+)+(:[0-9]{1,5})?",
        "a registry's host",
        "Write it like ghcr.io or docker.io, with no scheme or path.",
    ),
]
RepositoryPattern = Annotated[
    str, matching(r"[a-z0-9][a-z0-9._/-]{0,200}\*?", "an ECR repository", 'Write it like base/python, or "base/*".')
]


class Registry(Section):
    host: Host
    apps: tuple[AppPattern, ...]
    repositories: Annotated[tuple[RepositoryPattern, ...], Field(validate_default=True)] = ()
    environments: Annotated[tuple[EnvironmentName, ...], Narrowed({"minItems": 1})] = ()

    @field_validator("host")
    @classmethod
    def _is_as_docker_names_it(cls, host: str) -> str:
        if host in _OTHER_NAMES_OF_DOCKER_HUB:
            raise Fault(f"a sign-in to {host} may not count for Docker Hub's images", f"Write {_DOCKER_HUB}.")
        return host

    @field_validator("environments")
    @classmethod
    def _is_not_empty(cls, listed: tuple[str, ...]) -> tuple[str, ...]:
        if not listed:
            raise Fault("none is listed", "Add at least one.")
        return listed

    @field_validator("repositories")
    @classmethod
    def _are_of_ecr(cls, repositories: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        if "host" not in info.data:
            return repositories
        is_ecr = bool(_ECR_HOST.fullmatch(info.data["host"]))
        if is_ecr and not repositories:
            raise Fault("none is listed for a registry in ECR", 'List those that builds may pull, like ["base/*"].')
        if repositories and not is_ecr:
            raise Fault("only ECR's can be listed", "Remove the key, and limit the registry's own token instead.")
        for pattern in repositories:
            if pattern.startswith(_BUILT_IMAGES) or fnmatchcase(_BUILT_IMAGES, pattern):
                raise Fault(f"{quote(pattern)} covers apps' own images", f"Keep base images outside {_BUILT_IMAGES}.")
        return repositories

    @property
    def is_ecr(self) -> bool:
        return bool(self.repositories)

    def is_for(self, app: str, env: str) -> bool:
        return is_offered(app, env, self.apps, self.environments)

    def repository_arns(self, partition: str) -> list[str]:
        place = _ECR_HOST.fullmatch(self.host)
        return [f"arn:{partition}:ecr:{place[2]}:{place[1]}:repository/{it}" for it in self.repositories if place]


def secret_of(name: str) -> str:
    """No environment can be named so, and therefore no app can name the secret."""
    return f"runway/@registries/{name}"
