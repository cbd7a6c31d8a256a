"""Finds the first syntax error in a file. A grammar can crash or stall, so this too runs only in a child process."""

import ast
import json
import posixpath
import re
import tomllib
import warnings

from ampersat.index.symbols.languages import language_for
from ampersat.index.symbols.parsing import MAX_PARSED_BYTES, syntax_tree

_DATA = (".json", ".toml", ".yaml", ".yml")


def is_checked(relpath: str) -> bool:
    language = language_for(relpath)
    return relpath.lower().endswith(_DATA) or bool(language and language.grammar)


def is_certain(relpath: str) -> bool:
    """Returns whether the language's own parser finds the errors. A grammar may lack the newest syntax."""
    return relpath.lower().endswith((*_DATA, ".py", ".pyi"))


def error_line(relpath: str, text: str) -> int | None:
    """Returns the one-based line of the first syntax error, or None if there is none or the language is unknown."""
    extension, language = posixpath.splitext(relpath)[1].lower(), language_for(relpath)
    if extension in _DATA:
        return _in_data(extension, text)
    if not (language and language.grammar) or len(text) > MAX_PARSED_BYTES:
        return None
    if language.name == "python":
        # The grammar overlooks wrong indentation. Python finds that, but may be older than the file's syntax.
        try:
            with warnings.catch_warnings(action="ignore"):
                ast.parse(text)
            return None
        except IndentationError as error:
            return error.lineno or 1
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            pass
    node = syntax_tree(language, text.encode(errors="replace")).root_node
    if not node.has_error:
        return None
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    return node.start_point[0] + 1


def _in_data(extension: str, text: str) -> int | None:
    import yaml

    try:
        if extension == ".json":
            json.loads(text)
        elif extension == ".toml":
            tomllib.loads(text)
        else:
            # Parsing alone builds no values, so it allows any tag and expands no alias.
            sum(1 for _ in yaml.parse(text, Loader=yaml.SafeLoader))
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        # All three parsers give the line in their message, and tomllib gives it nowhere else.
        return int(re.findall(r"line (\d+)", f"line {text.count(chr(10))} {error}")[-1]) or 1
    return None
