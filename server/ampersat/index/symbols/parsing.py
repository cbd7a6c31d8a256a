"""Finds a file's definitions and imports with tree-sitter.

A grammar can crash or stall on odd input, so the server calls `parse` only in a child process.

A pattern in queries/ captures a definition under the name of its kind, with its `@name`. It may add its `@body`, if
that is not the field of that name, and an `@owner` that qualifies it, such as a Go receiver. Where several patterns
capture one name, the first in the file wins. Other patterns capture a `@comment`, a `@lead` that belongs to the next
definition, such as a decorator, a `@base` of the definition around it, or an `@import` with its `@module`.
"""

import functools
import importlib
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ampersat.index.symbols import components
from ampersat.index.symbols.imports import read_import
from ampersat.index.symbols.languages import TSX, TYPESCRIPT, Language, language_for
from ampersat.index.symbols.parsed import FUNCTIONS, TYPES, Definition, Import, Parsed
from ampersat.index.symbols.references import names_in
from ampersat.index.symbols.sections import sections

if TYPE_CHECKING:
    from tree_sitter import Language as Grammar
    from tree_sitter import Node, Query, Tree

MAX_PARSED_BYTES = 4_000_000
MAX_SIGNATURE = 300
_MAX_NAME = 200
_MAX_NESTING = 16
# A file whose lines are this long on average is minified or data.
_MAX_MEAN_LINE = 1000

_PARTS = frozenset({"name", "body", "owner"})
_CODE = frozenset({"function", "method", "variable", "field", "macro"})
_VALUES = frozenset({"variable", "field"})
_BRACKETED = re.compile(r"<[^<>]*>|\[[^\[\]]*\]|\([^()]*\)")
_SEPARATOR = re.compile(r"::|[:\\]")
_JS_QUALIFIER = re.compile(r"^(?:module\.exports|exports|this)\.|\.prototype\b")
_OPERATOR = re.compile(r"[^\w\s.]+")
_OTHER_CODE = re.compile(rb"[{;(,/]")
_WRAPPING = re.compile(r"(?<=[(\[<])\s*\n\s*|,?\s*\n\s*(?=[)\]>])")
_MACRO = rb"(?:[A-Z_][A-Z\d_]++|\w+_(?:EXPORT|API))\b(?:\s*\((?:[^()]++|\([^()]*+\))*+\))?"
# What follows the name tells `struct API Point {` from the variable in `struct POINT origin{0, 0};`.
_EXPORT_MACROS = re.compile(
    rb"\b(class|struct|union|enum)((?:\s+%s){1,4})(?=\s+(?!final\b)\w++(?:::\w++)*+(?:<[^;{}]*>)?\s*(?:final\s*)?"
    rb"(?::\s*[A-Za-z_:][^;{})]*\{|\{(?:\s*\}|[ \t]*[\r\n/]|[^}]*;)))" % _MACRO
)


@dataclass(slots=True)
class _Match:
    node: "Node"
    start: int
    end: int
    last_line: int
    kind: str
    pattern: int
    captures: "dict[str, list[Node]]"
    name: str = ""
    parent: str = ""
    local: bool = False
    shares_line: bool = False
    bases: list[str] = field(default_factory=list)
    nested_spans: list[tuple[int, int]] = field(default_factory=list)


def language_of(relpath: str) -> str | None:
    language = language_for(relpath)
    return language.name if language else None


def parse(relpath: str, text: str) -> Parsed:
    """Returns what a file defines, imports and uses. It is empty for an unknown language or a huge or minified text."""
    language = language_for(relpath)
    if language is None or not text or len(text) > MAX_PARSED_BYTES:
        return Parsed()
    if not language.grammar:
        return Parsed(sections(text))
    if len(text) > _MAX_MEAN_LINE * (text.count("\n") + 10):
        return Parsed()
    return _parse(language, text.encode(errors="replace"))


@functools.cache
def _load(language: Language) -> "tuple[Grammar, Query]":
    import tree_sitter

    wheel, function = language.grammar.split(".")
    grammar = tree_sitter.Language(getattr(importlib.import_module(f"tree_sitter_{wheel}"), function)())
    folder = Path(__file__).with_name("queries")
    patterns = "".join((folder / f"{name}.scm").read_text("utf-8") for name in language.queries)
    return grammar, tree_sitter.Query(grammar, patterns)


def syntax_tree(language: Language, source: bytes) -> "Tree":
    """Parses a file, after blanking what its grammar cannot read. The tree's offsets are those of `source`."""
    from tree_sitter import Parser

    grammar = _load(_grammar_for(language, source))[0]
    if language.component:
        source = components.scripts(source)
    elif language.name == "cpp":
        source = _EXPORT_MACROS.sub(lambda found: found[1] + re.sub(rb".", b" ", found[2]), source)
    return Parser(grammar).parse(source)


def _grammar_for(language: Language, source: bytes) -> Language:
    """Returns the language whose grammar and queries read the file."""
    if not language.component:
        return language
    return TSX if components.has_jsx(source) else TYPESCRIPT


def _parse(language: Language, source: bytes) -> Parsed:
    from tree_sitter import QueryCursor

    tree, query = syntax_tree(language, source), _load(_grammar_for(language, source))[1]
    source = components.code(source) if language.component else source
    matches: dict[int, _Match] = {}
    imports: dict[int, Import] = {}
    bases: list[Node] = []
    # The first line of each comment or decorator, by its last line.
    leads: dict[int, int] = {}
    kinds: dict[int, str] = {}
    for pattern, captures in QueryCursor(query).matches(tree.root_node):
        if "name" in captures:
            if (kind := kinds.get(pattern)) is None:
                kind = kinds[pattern] = next(key for key in captures if key not in _PARTS and key[0] != "_")
            if language.family == "c":
                captures["name"] = [_declared(captures["name"][0])]
            node, at = captures[kind][0], captures["name"][0].start_byte
            if at not in matches or pattern < matches[at].pattern:
                last = _last_node(language, node, captures)
                matches[at] = _Match(node, node.start_byte, last.end_byte, _last_line(last), kind, pattern, captures)
        elif "base" in captures:
            bases += captures["base"]
        elif "module" in captures:
            statement, module = captures["import"][0], captures["module"][0]
            spelled, names = read_import(language, source, statement, module)
            if names or module.start_byte not in imports:
                imports[module.start_byte] = Import(spelled, statement.start_point[0] + 1, _last_line(statement), names)
        else:
            (node,) = captures.get("comment") or captures["lead"]
            if "lead" in captures or not source[node.start_byte - node.start_point[1] : node.start_byte].strip():
                leads.setdefault(_last_line(node), node.start_point[0] + 1)
    wanted = [match for match in matches.values() if not _is_import(match, imports)]
    kept, outside = _nest(source, sorted(wanted, key=lambda match: (match.start, -match.end)), bases)
    definitions = tuple([_definition(language, source, match, leads) for match in kept])
    uses = names_in(language, source, _spans_without(0, len(source), outside))
    return Parsed(definitions, tuple(imports.values()), uses)


def _last_node(language: Language, node: "Node", captures: "dict[str, list[Node]]") -> "Node":
    """Returns the node with which a definition ends."""
    if language.name == "dart":
        return captures.get("body", [node])[0]
    # An indented block in Scala runs on over the blank lines and comments that follow it.
    while language.name == "scala" and (parts := [p for p in node.children if _is_code(p)]):
        node = parts[-1]
    return node


def _is_code(node: "Node") -> bool:
    return not node.is_extra and node.end_byte > node.start_byte


def _is_import(match: _Match, imports: dict[int, Import]) -> bool:
    """Returns whether a variable is only a name for a module, as in `local json = require("json")`."""
    return match.kind == "variable" and any(match.start < start < match.end for start in imports)


def _declared(node: "Node") -> "Node":
    """Returns the name inside a C declarator."""
    while node.type.endswith("_declarator") and node.named_children:
        node = node.child_by_field_name("declarator") or node.named_children[-1]
    return node


def _nest(source: bytes, matches: list[_Match], bases: "list[Node]") -> tuple[list[_Match], list[tuple[int, int]]]:
    """Qualifies each match by those around it, and drops local variables. Returns the rest, and the outermost spans."""
    kept: list[_Match] = []
    outermost: list[tuple[int, int]] = []
    around: list[_Match] = []
    for match in matches:
        while around and (around[-1].end < match.end or (around[-1].start, around[-1].end) == (match.start, match.end)):
            around.pop()
        if around and match.kind in TYPES and around[-1].node.type == "type_definition":
            around.pop()  # In C, `typedef struct a {} b` gives one thing two names.
        if (
            around
            and around[-1].kind == "function"
            and around[-1].captures.get("body") == match.captures.get("body", 0)
        ):
            around.pop()  # And so does `a.b = a.c = function () {}` in JavaScript.
        outer = around[-1] if around else None
        if outer and (len(around) > _MAX_NESTING or (match.kind in _VALUES and outer.kind in _CODE)):
            continue
        name = _text(source, match.captures["name"][0])
        owners = [_dotted(_text(source, owner)) for owner in match.captures.get("owner", ())]
        if not name.isidentifier() and not _OPERATOR.fullmatch(name):
            *inner, name = _dotted(name).split(".")
            owners += inner
        if not name or name == "_" or len(name) > _MAX_NAME:
            continue
        if outer:
            owners = [outer.parent, outer.name, *owners]
            match.local = outer.local or outer.kind in FUNCTIONS
            match.shares_line = source.find(b"\n", outer.captures["name"][0].start_byte, match.start) < 0
        match.name, match.parent = name, ".".join(filter(None, owners))
        is_member = outer.kind in TYPES or outer.kind == "extension" if outer else False
        if is_member or ("owner" in match.captures and match.kind == "function"):
            match.kind = {"function": "method", "variable": "field"}.get(match.kind, match.kind)
        (outer.nested_spans if outer else outermost).append((match.start, match.end))
        around.append(match)
        kept.append(match)
    _assign_bases(source, kept, bases)
    return kept, outermost


def _assign_bases(source: bytes, matches: list[_Match], bases: "list[Node]") -> None:
    """Adds each base class to the innermost definition around it."""
    types = [match for match in matches if match.kind not in _CODE] if bases else []
    position = 0
    around: list[_Match] = []
    for base in sorted(bases, key=lambda node: node.start_byte):
        while position < len(types) and types[position].start <= base.start_byte:
            around.append(types[position])
            position += 1
        while around and around[-1].end < base.end_byte:
            around.pop()
        if around and (name := _dotted(_text(source, base))):
            around[-1].bases.append(name)


def _definition(language: Language, source: bytes, match: _Match, leads: dict[int, int]) -> Definition:
    name = match.captures["name"][0]
    first, line = match.node.start_point[0] + 1, name.start_point[0] + 1
    while first - 1 in leads and not match.shares_line:
        first = leads[first - 1]
    start, end = _head(source, match, leads, line)
    signature = _signature(language, source[start : min(end, start + 4 * MAX_SIGNATURE)].decode(errors="ignore"))
    uses = names_in(
        language, source, _spans_without(match.start, match.end, sorted([name.byte_range, *match.nested_spans]))
    )
    last = max(line, match.last_line)
    bases = tuple(match.bases)
    return Definition(match.name, match.parent, match.kind, first, line, last, signature, bases, uses, match.local)


def _head(source: bytes, match: _Match, leads: dict[int, int], line: int) -> tuple[int, int]:
    """Returns the byte span of a signature.

    It includes words such as `export`, which stand before the node, and skips annotations, which stand inside it.
    """
    row, column = match.node.start_point
    start = match.start
    if 0 < column < 40 and not _OTHER_CODE.search(source, start - column, start):
        start -= column
    if line > row + 1:
        for _ in range(max((end for end in range(row + 1, min(line, row + 100)) if end in leads), default=row) - row):
            start = source.index(b"\n", start) + 1
    name_end = match.captures["name"][0].end_byte
    body = match.captures["body"][0] if "body" in match.captures else match.node.child_by_field_name("body")
    if body and body.start_byte >= name_end:
        return start, body.start_byte
    line_end = source.find(b"\n", name_end, match.end)
    return start, match.end if line_end < 0 else line_end


def _signature(language: Language, head: str) -> str:
    if "#" in head or "/" in head or "--" in head:
        head = re.sub(language.prose, lambda found: found[0] if found[0][0] in "\"'`[" else "", head)
    if "\n" in head.rstrip():
        head = _WRAPPING.sub("", head)
    signature = " ".join(head.split()).rstrip(":;{,= ")
    signature += "…" if signature.endswith(("(", "[", "\\")) else ""
    return signature if len(signature) <= MAX_SIGNATURE else f"{signature[: MAX_SIGNATURE - 1]}…"


def _spans_without(start: int, end: int, gaps: list[tuple[int, int]]) -> list[tuple[int, int]]:
    spans = []
    for gap_start, gap_end in gaps:
        spans.append((start, gap_start))
        start = max(start, gap_end)
    return [*spans, (start, end)]


def _dotted(name: str) -> str:
    """Turns `a::B<T>` into `a.B`, and drops pointer signs and quotes."""
    name = name[: 2 * _MAX_NAME]
    if "operator" not in name:
        while (shorter := _BRACKETED.sub("", name)) != name:
            name = shorter
    return _JS_QUALIFIER.sub("", _SEPARATOR.sub(".", "".join(name.split())).lstrip("*&#$.").strip("\"'`."))


def _text(source: bytes, node: "Node") -> str:
    return source[node.start_byte : node.end_byte].decode(errors="ignore")


def _last_line(node: "Node") -> int:
    row, column = node.end_point
    return row + 1 if column else row
