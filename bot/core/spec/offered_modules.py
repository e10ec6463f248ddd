"""`modules`: Terraform modules of the operator's own, which apps ask for under `resources`."""

from typing import Annotated

from pydantic import Field, GetCoreSchemaHandler, GetJsonSchemaHandler, ValidatorFunctionWrapHandler
from pydantic_core import CoreSchema, core_schema

from bot.core.spec import json_shapes
from bot.core.spec.grants import AppPattern, Statement, is_offered
from bot.core.spec.module_inputs import InputName, InputValue, ModuleInput
from bot.core.spec.resources import Resource
from bot.core.spec.schema import EMPTY_IF_NULL, EnvironmentName, Fault, Null, Section, describe, matching

NAME_PREFIX = "res-"
"""Of every `context.name`, so that the roles' permissions can be narrowed to what the modules make."""
_GIT_URL = r"((https?|ssh|git|file)://|\w[\w.-]*@[\w.-]+:|\.{0,2}/)[!-~]+"
_INNER_FOLDER = r"\.|(\./)?\w[\w.-]*(/\w[\w.-]*)*/?"

ResourceType = Annotated[str, matching(r"[a-z][a-z0-9_]*", "a resource type", "Write it like aws_sqs_queue_policy.")]


class GitSource(Section):
    git: Annotated[str, matching(_GIT_URL, "a git URL", "Write it like https://github.com/acme/modules.git.")]
    commit: Annotated[
        str, matching(r"[0-9a-f]{40}", "a commit's whole SHA", "A branch or a tag could move. Ask `git rev-parse`.")
    ]
    path: Annotated[str, matching(_INNER_FOLDER, "a folder in the repository", "Write it like modules/queue.")] = "."


class ModuleStatement(Statement):
    PLACEHOLDERS = ("account", "name", "region")


class Permissions(Section):
    """What Runway's own roles need in order to run a module. The apply role gets both lists."""

    plan: tuple[ModuleStatement, ...] = ()
    apply: tuple[ModuleStatement, ...] = ()


def _folder_or_git(value: object, as_git: ValidatorFunctionWrapHandler) -> object:
    if isinstance(value, dict):
        return as_git(value)
    if not isinstance(value, str) or isinstance(value, Null) or not value.isprintable() or not value:
        raise Fault(f"expected a folder, got {describe(value)}", "Write it like ./modules/queue.")
    if "://" in value or "::" in value or value.startswith("git@"):
        raise Fault(f"{describe(value)} is not a folder", "For a repository, write {git: URL, commit: SHA, path: DIR}.")
    return value


class _FolderOrGit:
    """Unlike a union, it words an error only for the form that was written."""

    def __get_pydantic_core_schema__(self, _union: object, handler: GetCoreSchemaHandler) -> CoreSchema:
        as_written = core_schema.plain_serializer_function_ser_schema(lambda source: source)
        git = handler.generate_schema(GitSource)
        return core_schema.no_info_wrap_validator_function(_folder_or_git, git, serialization=as_written)

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> json_shapes.Schema:
        return json_shapes.either({"type": "string", "minLength": 1}, handler(schema))


class OfferedModule(Section):
    source: Annotated[str | GitSource, _FolderOrGit()]
    apps: tuple[AppPattern, ...]
    environments: tuple[EnvironmentName, ...] = ()
    inputs: Annotated[dict[InputName, ModuleInput], EMPTY_IF_NULL] = Field(default={})
    stateless: tuple[ResourceType, ...] = ()
    permissions: Permissions = Permissions()

    def is_for(self, app: str, env: str) -> bool:
        return is_offered(app, env, self.apps, self.environments)

    def values_for(self, resource: Resource) -> dict[str, InputValue]:
        """With the defaults. Only for a resource that has no denial."""
        typed = {name: resource.inputs.get(name, it.default) for name, it in self.inputs.items()}
        return {name: self.inputs[name].read(value) for name, value in typed.items() if value is not None}
