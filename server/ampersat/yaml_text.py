"""Loads untrusted YAML, with limits on its length, its depth and the expansion of its aliases."""

from typing import TYPE_CHECKING, Any

from ampersat.errors import SettingsError
from ampersat.wording import invisible_in, named_character

if TYPE_CHECKING:
    import yaml

MAX_CHARACTERS = 256_000
MAX_DEPTH = 32
MAX_NODES = 100_000
_OPENERS = frozenset("\"'[{")
_RESERVED = frozenset("@`%*&!|>")


class YamlError(SettingsError):
    """YAML text is invalid or over a limit.

    `line` is one-based. `bad_escape` means that a backslash in double quotes starts no valid escape sequence.
    """

    def __init__(self, message: str, line: int = 1, *, bad_escape: bool = False) -> None:
        super().__init__(message)
        self.line = line
        self.bad_escape = bad_escape


def load_yaml(text: str) -> Any:
    """Returns the value of a YAML document. Raises YamlError if it is invalid or over a limit."""
    import yaml

    if len(text) > MAX_CHARACTERS:
        raise YamlError(f"it has {len(text):,} characters of YAML and the limit is {MAX_CHARACTERS:,}; split it")
    try:
        _check_limits(text)
        return yaml.safe_load(text)
    except yaml.MarkedYAMLError as error:
        raise _explained(error, text) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise _invalid(f"it has {named_character(text[error.position])}; delete that", line) from None
    except ValueError as error:
        raise _invalid(f"a date or number is impossible ({error}); put it in quotes if it is text", 1) from None


def _invalid(cause: str, line: int, *, bad_escape: bool = False) -> YamlError:
    return YamlError(f"not valid YAML: {cause}", line, bad_escape=bad_escape)


def _explained(error: "yaml.MarkedYAMLError", text: str) -> YamlError:
    """Explains a syntax error by the character at which it happened, since PyYAML's own words are about its tokens."""
    mark, context = error.problem_mark or error.context_mark, error.context_mark
    at, start = mark.index if mark else 0, context.index if context else None
    character, opener = text[at : at + 1], "" if start is None else text[start : start + 1]
    lines = text.rstrip().split("\n")
    line = min(text.count("\n", 0, at) + 1, len(lines))
    # PyYAML has no error codes, but gives this context only for its two errors about escape sequences.
    if error.context == "while scanning a double-quoted scalar":
        return _invalid("a backslash in double quotes starts an escape; use single quotes", line, bad_escape=True)
    if not character and opener in _OPENERS:
        return _invalid(f"a {named_character(opener)} is never closed; close it", text.count("\n", 0, start) + 1)
    if character == "\t":
        return _invalid("a tab is used to indent; use spaces", line)
    if invisible := invisible_in(lines[line - 1]):
        return _invalid(f"the line has {named_character(invisible)}; type it again", line)
    if reserved := next((each for each in (character, opener) if each in _RESERVED), None):
        return _invalid(f"text that starts with {reserved} must be in quotes", line)
    if character == ":":
        return _invalid("text with a colon in it must be in quotes; if there is none, check the indentation", line)
    found = f"{named_character(character)} at column {mark.column + 1}" if character and mark else "the end"
    return _invalid(f"{found} is unexpected; check the indentation, and put text with punctuation in quotes", line)


def _check_limits(text: str) -> None:
    """Raises YamlError if the YAML is too deep or has too many nodes. Aliases are measured without being expanded."""
    import yaml

    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    nodes = 0
    for event in yaml.parse(text, Loader=yaml.SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, nodes))
            sizes[event.anchor] = MAX_NODES  # An alias inside its own collection would expand for ever.
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = nodes - before
        nodes += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(opened) > MAX_DEPTH or nodes > MAX_NODES:
            raise YamlError(
                f"the YAML nests deeper than {MAX_DEPTH} levels or expands to over {MAX_NODES:,} values; simplify it",
                event.start_mark.line + 1 if event.start_mark else 1,
            )
