"""The error tree. Every message gives the cause and the remedy, and is shown to the user as it is."""

from pathlib import Path


class AmpersatError(Exception):
    """A failure that the user can act on."""


class SettingsError(AmpersatError):
    """A setting has a wrong value, or its file cannot be read."""


class StoreError(AmpersatError):
    """State cannot be read or written."""


class UnreadableError(AmpersatError):
    """What was named is missing, or cannot be had as text."""


class BinaryError(UnreadableError):
    """The bytes are not text in any encoding."""


class DeniedError(AmpersatError):
    """The privacy gate refuses a path."""


class OutsideError(DeniedError):
    """A typed path lies outside the roots and has not been approved."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is outside the project; approve it with the code action or with --allow")
        self.path = path


class HookError(AmpersatError):
    """The redaction hook failed, so nothing may be sent."""


class RefusedError(AmpersatError):
    """A turn cannot be sent as it stands."""


class ModelError(AmpersatError):
    """A model or its server failed.

    `passing` is true for a RetryableError. `retry_after` is the number of seconds that the server asked us to wait.
    """

    def __init__(self, message: str, *, passing: bool = False, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.passing = passing
        self.retry_after = retry_after


class RetryableError(ModelError):
    """A model's server failed in a way that may pass, such as a rate limit or a dropped connection."""

    def __init__(self, cause: str, remedy: str, *, retry_after: float | None = None) -> None:
        super().__init__(f"{cause}; {remedy}", passing=True, retry_after=retry_after)
        self.cause = cause


class WindowError(ModelError):
    """The prompt outgrew the model's window. The numbers are the server's, where it gave them."""

    def __init__(self, message: str, *, tokens: int | None = None, window: int | None = None) -> None:
        super().__init__(message)
        self.tokens = tokens
        self.window = window
