"""Loads untrusted YAML, with limits on its length, its depth and the expansion of its aliases."""

from typing import Any

from ampersat.errors import SettingsError

MAX_CHARACTERS = 256_000
MAX_DEPTH = 32
MAX_NODES = 100_000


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
        mark = error.problem_mark or error.context_mark
        line = min(mark.line + 1, text.rstrip().count("\n") + 1) if mark else 1
        problem = "a tab is used to indent; use spaces" if "'\\t'" in str(error.problem) else error.problem
        # PyYAML has no error codes, but gives this context only for its two errors about escape sequences.
        bad_escape = error.context == "while scanning a double-quoted scalar"
        raise YamlError(f"not valid YAML: {problem}", line, bad_escape=bad_escape) from None
    except (yaml.YAMLError, ValueError) as error:
        raise YamlError(f"not valid YAML: {str(error).splitlines()[0]}") from None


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
