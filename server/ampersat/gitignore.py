"""Matches paths against patterns that are written as in `.gitignore`."""

from collections.abc import Iterable

from pathspec import GitIgnoreSpec

from ampersat.errors import SettingsError


class Patterns:
    """A list of patterns. Creating one raises SettingsError if a pattern is not valid."""

    def __init__(self, lines: Iterable[str]) -> None:
        try:
            self._spec = GitIgnoreSpec.from_lines(lines, backend="simple")
        except ValueError as error:
            raise SettingsError(f"a path pattern is not valid: {error}; write it as in .gitignore") from None

    def matches(self, relpath: str) -> bool:
        return self._spec.match_file(relpath)
