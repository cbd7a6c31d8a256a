"""Splits a call's arguments, hands them to the placeholders that ask, and keeps track of those that are left."""

import re
from collections.abc import Sequence
from typing import NamedTuple

# Unlike in a shell, a quote counts only around a whole word, so an apostrophe or a backslash needs no escape.
_WORD = re.compile(r"""(?:([\w-]+)=)?(?:(?:"([^"]*)"|'([^']*)'|“([^”]*)”)(?!\S)|(\S+))""")


class _Word(NamedTuple):
    """One argument without its quotes. It has a `name` if it was written as `name=value`."""

    name: str
    value: str


class Arguments:
    """The text that follows a prompt's name. Each method returns None if the user gave no such argument."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._words = [_Word(name, "".join(values)) for name, *values in _WORD.findall(text)]
        self._unused = set(range(len(self._words)))

    @property
    def has_unused(self) -> bool:
        return bool(self._unused)

    def whole(self) -> str:
        """Returns all of them as they were typed, which may be nothing."""
        self._unused.clear()
        return self._text

    def at(self, index: int) -> str | None:
        if not 0 <= index < len(self._words):
            return None
        self._unused.discard(index)
        name, value = self._words[index]
        return f"{name}={value}" if name else value

    def for_input(self, name: str, inputs: Sequence[str]) -> str | None:
        """Takes `name=value`. Without names, an only input gets all the arguments, and several `inputs` one each."""
        by_name = {word.name: index for index, word in enumerate(self._words) if word.name in inputs}
        if name in by_name:
            self._unused.discard(by_name[name])
            return self._words[by_name[name]].value
        if by_name or not self._words:
            return None
        if len(inputs) == len(self._words):
            return self.at(inputs.index(name))
        return self.whole() if len(inputs) == 1 else None
