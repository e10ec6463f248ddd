"""boto3's errors, as errors that name the action under way."""

from botocore.exceptions import BotoCoreError, ClientError

from bot.core.errors import RunwayError

DENIED = ("AccessDenied", "AccessDeniedException")
"""The code of a refusal, which AWS's services spell in two ways."""


class doing:
    """Names the action in an error. An AWS error code in `unless` just ends the block."""

    def __init__(self, action: str, unless: tuple[str, ...] = ()) -> None:
        self._action, self._unless = action, unless

    def __enter__(self) -> None:
        return None

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> bool:
        if isinstance(error, ClientError) and error.response.get("Error", {}).get("Code") in self._unless:
            return True
        if isinstance(error, ClientError | BotoCoreError):
            raise RunwayError(f"Could not {self._action}: {error}") from None
        return False
