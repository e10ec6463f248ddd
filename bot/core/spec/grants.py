"""Named IAM permissions that the operator offers to some apps."""

import re
from fnmatch import fnmatchcase
from typing import Annotated, ClassVar

from pydantic import field_validator

from bot.core.spec.problems import quote, suggest
from bot.core.spec.schema import EnvironmentName, Fault, Narrowed, Section, matching

_PLACEHOLDER = re.compile(r"(?<!\$)\{([^{}]*)\}")  # ${...} is IAM's own
_NOT_EMPTY = Narrowed({"minItems": 1})

AppPattern = Annotated[str, matching(r"[a-z0-9*-]{1,48}", "an app's name", 'Write it like shop, or "shop-*".')]
IamAction = Annotated[str, matching(r"[a-z0-9-]+:[A-Za-z0-9*]+", "an IAM action", "Write it like sqs:SendMessage.")]
Resource = Annotated[
    str,
    matching(
        r"\*|arn:aws[a-z-]*:[a-z0-9-]+:[^:\s]*:[^:\s]*:[ -~]+",
        "an ARN",
        'Write it like "arn:aws:sqs:{region}:{account}:orders-{env}".',
    ),
]


def is_offered(app: str, env: str, apps: tuple[str, ...], environments: tuple[str, ...]) -> bool:
    """The rule of all that platform.yaml offers: only to the `apps` that match, and anywhere unless it lists where."""
    return any(fnmatchcase(app, pattern) for pattern in apps) and (not environments or env in environments)


class Statement(Section):
    PLACEHOLDERS: ClassVar[tuple[str, ...]] = ("account", "app", "env", "region")

    actions: Annotated[tuple[IamAction, ...], _NOT_EMPTY]
    resources: Annotated[tuple[Resource, ...], _NOT_EMPTY]

    @field_validator("actions", "resources", "environments", check_fields=False)
    @classmethod
    def _is_not_empty(cls, listed: tuple[str, ...]) -> tuple[str, ...]:
        if not listed:
            raise Fault("none is listed", "Add at least one.")
        return listed

    @field_validator("resources")
    @classmethod
    def _have_known_placeholders(cls, resources: tuple[str, ...]) -> tuple[str, ...]:
        for name in (name for resource in resources for name in _PLACEHOLDER.findall(resource)):
            if name not in cls.PLACEHOLDERS:
                raise Fault(f"unknown placeholder {quote(name)}", suggest(name, cls.PLACEHOLDERS, "placeholders"))
        return resources

    def statement(self, **values: str) -> dict[str, list[str]]:
        """`values` fill the placeholders."""
        resources = {_PLACEHOLDER.sub(lambda found: values[found[1]], resource) for resource in self.resources}
        return {"actions": sorted(set(self.actions)), "resources": sorted(resources)}


class Grant(Statement):
    apps: tuple[AppPattern, ...]
    environments: Annotated[tuple[EnvironmentName, ...], _NOT_EMPTY] = ()

    def is_for(self, app: str, env: str) -> bool:
        return is_offered(app, env, self.apps, self.environments)
