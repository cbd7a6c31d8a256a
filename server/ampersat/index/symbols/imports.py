"""Reads the module and the names of an import statement that a query has found."""

import re
from typing import TYPE_CHECKING

from ampersat.index.symbols.languages import Language

if TYPE_CHECKING:
    from tree_sitter import Node

_IMPORTED = re.compile(r"([\w$]+|\*)(?:\s+as\s+([\w$]+))?")
_COMMENT = re.compile(r"(?:#|//).*")
_KEYWORDS = frozenset(
    {"import", "from", "as", "type", "use", "using", "pub", "static", "const", "let", "var", "local", "require"}
    | {"_", "export", "include", "function", "crate", "self", "require_relative", "require_once", "source"}
)
# These rewrite a statement in the words that most languages share. The module has been replaced with ` _ `.
_REWRITES = {
    "dart": ((r"\bhide\b.*|\bif\s*\(.*?\)\s*\S+|\b(?:show|deferred)\b|^part(?: of)?", ""),),
    "scala": (
        (r"^.*? _ (\.\s*\{.*?\}|[^,]*).*", r" _ \1"),
        ("=>", " as "),
        (r"(?<=\.)_|(?<=[{,])\s*_|\bgiven\b[^,}]*", "*"),
    ),
    "elixir": ((r"^import.*", "*"), (r",\s*as:", " as "), (r"^use.*|^alias|,\s*\w+:.*", "")),
}


def read_import(
    language: Language, source: bytes, statement: "Node", module: "Node"
) -> tuple[str, tuple[tuple[str, str], ...]]:
    """Returns the `module` and `names` of an `Import`."""
    end = (_last_of_path(module) if language.name == "scala" else module).end_byte
    rest = source[statement.start_byte : module.start_byte] + b" _ " + source[end : statement.end_byte]
    words = _COMMENT.sub("", rest.decode(errors="ignore"))
    for pattern, replacement in _REWRITES.get(language.name, ()):
        words = re.sub(pattern, replacement, words, flags=re.S)
    names = [(alias or name, name) for name, alias in _IMPORTED.findall(words) if alias or name not in _KEYWORDS]
    spelled = "".join(source[module.start_byte : end].decode(errors="ignore").split()).strip("\"'`<>")
    return spelled, tuple(dict.fromkeys(names))


def _last_of_path(part: "Node") -> "Node":
    """Returns the last name in `a.b.c`, for which Scala's grammar has no single node."""
    while (dot := part.next_sibling) and dot.type == "." and (name := dot.next_sibling) and name.type == "identifier":
        part = name
    return part
