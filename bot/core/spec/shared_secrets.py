"""Secrets that the operator offers to several apps."""

from typing import Annotated

from bot.core.spec.grants import AppPattern, is_offered
from bot.core.spec.schema import EnvironmentName, Section, matching


class OfferedSecret(Section):
    name: Annotated[
        str, matching(r"[\w/+=.@-]{1,512}", "a secret's name", "Write it like shared/sentry, not as an ARN.")
    ]
    apps: tuple[AppPattern, ...]
    environments: tuple[EnvironmentName, ...] = ()

    def is_for(self, app: str, env: str) -> bool:
        return is_offered(app, env, self.apps, self.environments)
