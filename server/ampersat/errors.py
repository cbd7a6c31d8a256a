"""Defines Ampersat's exceptions. Each message gives the cause and the remedy, and is shown to the user unchanged."""

from pathlib import Path


class AmpersatError(Exception):
    """The base class of every failure that the user can act on."""


class SettingsError(AmpersatError):
    """A setting has a wrong value, or its file cannot be read."""


class PatternError(SettingsError):
    """A mask pattern is invalid or too slow, so nothing may be sent."""


class StoreError(AmpersatError):
    """Stored state, such as a record or an index, cannot be read or written."""


class UnreadableError(AmpersatError):
    """A file or other input is missing, or cannot be read as text."""


class BinaryError(UnreadableError):
    """The bytes are not text in any encoding."""


class DeniedError(AmpersatError):
    """The privacy gate refuses a path."""


class OutsideError(DeniedError):
    """A typed path is outside the project's root folders, and the user has not approved it."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is outside the project; approve it with the code action or with --allow")
        self.path = path


class HookError(AmpersatError):
    """The redaction hook failed, so nothing may be sent."""


class RefusedError(AmpersatError):
    """A turn cannot be sent until the user changes something."""


class ModelError(AmpersatError):
    """A model or its server failed.

    `passing` means that the failure is temporary, and is true for a RetryableError. `retry_after` is the number of
    seconds that the server asked us to wait.
    """

    def __init__(self, message: str, *, passing: bool = False, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.passing = passing
        self.retry_after = retry_after


class RetryableError(ModelError):
    """A model's server failed in a way that is worth a retry, such as a rate limit or a dropped connection."""

    def __init__(self, cause: str, remedy: str, *, retry_after: float | None = None) -> None:
        super().__init__(f"{cause}; {remedy}", passing=True, retry_after=retry_after)
        self.cause = cause


class ApiKeyError(ModelError):
    """The key for `provider` is missing or was refused. An editor that can ask for a key shows only the `cause`."""

    def __init__(self, cause: str, remedy: str, provider: str) -> None:
        super().__init__(f"{cause}; {remedy}")
        self.cause, self.provider = cause, provider


class SessionLostError(ModelError):
    """An agent cannot go on with an earlier session. The message is the cause alone, since a new one is started."""


class CompactionError(ModelError):
    """The model could not summarise, and the chat is unchanged."""


class WindowError(ModelError):
    """The prompt is larger than the model's context window.

    `tokens` and `window` are the two sizes according to the server, or None if it did not say.
    """

    def __init__(self, message: str, *, tokens: int | None = None, window: int | None = None) -> None:
        super().__init__(message)
        self.tokens = tokens
        self.window = window


class RequestSizeError(WindowError):
    """The request has more bytes than the server accepts, whatever its tokens."""


class RunawayError(ModelError):
    """A response passed a limit that no real reply comes near, such as "32 MB", and was cut off."""

    def __init__(self, model: str, limit: str) -> None:
        super().__init__(f"{model} was stopped after {limit}; send again, or try another model")
