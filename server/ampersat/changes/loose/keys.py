"""Outlines a settings or style file, for which there is no grammar: its keys, tables and rules."""

import itertools
import posixpath
import re
from collections.abc import Sequence

from ampersat.changes.indentation import depth_of
from ampersat.index.symbols.parsed import Definition

TABLE, KEY = "table", "key"
"""The kinds of a definition that holds others, and of one that does not."""

_KEY = re.compile(r"""\s*(?P<name>"[^"]*"|[\w.$/@<-][^:={}"]*?)\s*(?::(?:\s|$)|:(?=["{\[])|=)""")
_RULE = re.compile(r"\s*(?P<name>[^{}/]+?)\s*\{")
_TARGET = re.compile(r"(?P<name>[^\s:=#][^:=]*?)\s*(?::|[?+]?=)")
_HEADER = re.compile(r"(?P<name>\[\[?[^\[\]=,]+\]\]?)\s*(?:#.*)?$")
_STARTS = {
    **dict.fromkeys((".json", ".jsonc", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".properties"), _KEY),
    **dict.fromkeys((".css", ".scss", ".less"), _RULE),
    **dict.fromkeys((".mk", "makefile"), _TARGET),
}


def keys_in(relpath: str, lines: Sequence[str]) -> list[Definition] | None:
    """Returns the file's keys, the outer before the inner, or None if it is no such file.

    A key spans the lines below it that are indented further, and its closing bracket. What lies in a list is no key.
    """
    base = posixpath.basename(relpath).lower()
    if not (start := _STARTS.get(posixpath.splitext(base)[1] or base)):
        return None
    found: list[Definition] = []
    listed_until = 0
    for at, line in enumerate(lines):
        header = _HEADER.match(line) if base.endswith((".toml", ".ini", ".cfg")) else None
        if at < listed_until or not (named := header or start.match(line[:400])):
            continue
        end = _end_of_table(lines, at) if header else _end_of_key(lines, at)
        inner = next((text.strip() for text in lines[at + 1 : end] if text.strip()), "")
        is_list = not header and (line.rstrip().endswith(("[", "|", ">", "|-", '"""')) or inner.startswith("- "))
        has_keys = not is_list and any(map(start.match, lines[at + 1 : end]))
        listed_until = listed_until if has_keys else end
        parent = next((outer.qualified for outer in reversed(found) if outer.last > at), "")
        name = named["name"].replace(".", "·")
        found.append(Definition(name, parent, TABLE if has_keys else KEY, at + 1, at + 1, end, line.strip()))
    return found


def _end_of_table(lines: Sequence[str], start: int) -> int:
    end = next((at for at in range(start + 1, len(lines)) if _HEADER.match(lines[at])), len(lines))
    return next(at for at in range(end, start, -1) if lines[at - 1].strip() and lines[at - 1][0] not in "#;")


def _end_of_key(lines: Sequence[str], start: int) -> int:
    end, depth = start + 1, depth_of(lines[start])
    for at in range(start + 1, len(lines)):
        text = lines[at].strip()
        is_level = depth_of(lines[at]) == depth
        if text and is_level and text[0] in "]}" and lines[start].rstrip().endswith(("{", "[")):
            return at + 1
        if text and depth_of(lines[at]) <= depth and not (is_level and text.startswith("- ")):
            break
        end = at + 1 if text else end
    return end


def with_commas(lines: Sequence[str]) -> list[str]:
    """Returns JSON that has one value on a line, with a comma wherever one belongs at the end of a line."""
    solid = [at for at, line in enumerate(lines) if line.strip()]
    mended = list(lines)
    for at, below in itertools.pairwise(solid):
        bare = lines[at].rstrip().removesuffix(",")
        is_wanted = not bare.endswith(("{", "[", ":")) and lines[below].lstrip()[0] not in "]},"
        if is_wanted != lines[at].rstrip().endswith(","):
            mended[at] = bare + "," * is_wanted
    return mended
