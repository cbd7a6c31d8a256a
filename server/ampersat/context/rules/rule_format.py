"""Parses the YAML of a rule file.

It works on YAML nodes rather than values, because nodes know their lines and keep `on` and `404` as text.
"""

import difflib
import functools
import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from yaml import MappingNode, Node, SafeLoader, ScalarNode, SequenceNode, compose

from ampersat.context.rules import globs
from ampersat.errors import SettingsError
from ampersat.yaml_text import MAX_CHARACTERS, YamlError, load_yaml

DEFAULT_WEIGHT = 2.0
MAX_WEIGHT = 100.0
_KEYS = ("when", "then", "name", "enabled", "id", "description", "priority", "version")
_UNQUOTED_GLOB = re.compile(r"(?:^|[\s\[,])[*!]\S*[*./]")


@dataclass(frozen=True)
class Include:
    """One item of a rule's `always_include`: a file, folder or pattern, and its line in the rule file."""

    path: str
    line: int


@dataclass(frozen=True)
class Boost:
    """A factor for search scores. It applies to a `path` pattern, or to an `entity`, which is a definition's name."""

    weight: float
    path: str | None = None
    entity: str | None = None


@dataclass(frozen=True)
class Rule:
    """One rule of a rule file. It fires when each of its conditions, `words` and `paths`, is empty or has a match."""

    name: str
    line: int
    words: tuple[str, ...]
    paths: tuple[str, ...]
    includes: tuple[Include, ...]
    boosts: tuple[Boost, ...]
    excludes: tuple[str, ...]


@functools.lru_cache(maxsize=1024)
def parse_rules(text: str) -> tuple[Rule | YamlError, ...]:
    """Returns each enabled rule in a rule file, with a YamlError in place of each rule that is invalid."""
    parsed: list[Rule | YamlError] = []
    for document in _documents(text):
        try:
            nodes = _rule_nodes(document)
        except YamlError as error:
            parsed.append(_with_advice(error, document))
            continue
        for node in nodes:
            try:
                parsed += filter(None, [_rule(node)])
            except YamlError as error:
                parsed.append(error)
    return tuple(parsed)


def _documents(text: str) -> Iterator[str]:
    """Yields each YAML document, padded with blank lines to keep its line numbers.

    Code fences and unusual spaces are removed, because pasted text often has them.
    """
    if len(text) > MAX_CHARACTERS:
        yield text
        return
    before = 0
    text = re.sub(r"(?m)^```\w*[ \t]*$", "", text)
    for document in re.split(r"(?m)^---[ \t]*(?:#.*)?$", re.sub("[\xa0\u202f\u3000]", " ", text)):
        if document.strip():
            yield "\n" * before + re.sub("[\u200b\ufeff\x1a]", "", re.sub(r"(?m)[ \t]+$", "", document))
        before += document.count("\n")


def _rule_nodes(document: str) -> list[Node]:
    if load_yaml(document) is None:
        return []
    top = compose(document, Loader=SafeLoader)
    if isinstance(top, MappingNode) and any(str(key.value).lower() == "rules" for key, _ in top.value):
        top = _table(top, "a rule file", ("rules", "name", "description", "version"))["rules"]
    return _items(top)


def _with_advice(error: YamlError, document: str) -> YamlError:
    """Replaces a syntax error with a clearer one if it comes from a common mistake in writing a path."""
    line = document.split("\n")[error.line - 1 :][:1] or [""]
    if _UNQUOTED_GLOB.search(line[0]):
        return YamlError("a pattern that starts with * or ! needs quotes around it in YAML", error.line)
    if error.bad_escape:
        return YamlError("a backslash in double quotes is an escape in YAML; write the path with /", error.line)
    return error


def _rule(node: Node) -> Rule | None:
    rule = _table(node, "a rule", _KEYS)
    if "enabled" in rule and not _flag(rule["enabled"]):
        return None
    when = _table(rule["when"], "when", ("task_contains", "path_matches")) if "when" in rule else {}
    then = _table(rule["then"], "then", ("always_include", "boost", "exclude")) if "then" in rule else {}
    if not then:
        raise _error(rule.get("then", node), "the rule does nothing; give `then` an always_include, boost or exclude")
    for key, value in when.items():
        if not _texts(value, key):
            raise _error(value, f"{key} is empty, so the rule could never fire; list something or remove the line")
    return Rule(
        _text(rule["name"], "name") if "name" in rule else "",
        _line(node),
        tuple(_texts(when.get("task_contains"), "task_contains")),
        tuple(path for path, _ in _paths(when.get("path_matches"), "path_matches")),
        tuple(Include(path, line) for path, line in _paths(then.get("always_include"), "always_include")),
        tuple(boost for item in _items(then.get("boost")) for boost in _boosts(item)),
        tuple(path for path, _ in _paths(then.get("exclude"), "exclude")),
    )


def _boosts(node: Node) -> list[Boost]:
    boost = _table(node, "a boost", ("kg_entity", "path", "weight"))
    weight = _weight(boost["weight"]) if "weight" in boost else DEFAULT_WEIGHT
    boosts = [Boost(weight, path=path) for path, _ in _paths(boost.get("path"), "path")]
    names = _texts(boost.get("kg_entity"), "kg_entity")
    boosts += (Boost(weight, entity=unicodedata.normalize("NFKC", name).rstrip(".()")) for name in names)
    if not boosts:
        raise _error(node, "this boost names nothing; give it a kg_entity or a path, in the same item as its weight")
    return boosts


def _weight(node: Node) -> float:
    try:
        weight = float(_text(node, "weight"))
    except ValueError:
        weight = math.nan
    if not 0 < weight <= MAX_WEIGHT:
        raise _error(node, f"weight is `{node.value}`; write a number above 0 and up to {MAX_WEIGHT:g}, such as 1.5")
    return weight


def _flag(node: Node) -> bool:
    word = _text(node, "enabled").lower()
    if word not in ("true", "yes", "on", "false", "no", "off"):
        raise _error(node, f"enabled is `{node.value}`; write true or false")
    return word in ("true", "yes", "on")


def _paths(node: Node | None, name: str) -> Iterator[tuple[str, int]]:
    """Yields each path or pattern with its line, whether it is written bare or as `path: ...`."""
    for item in _items(node):
        value = (
            _table(item, f"an item of {name}", ("path", "reason")).get("path")
            if isinstance(item, MappingNode)
            else item
        )
        if not (paths := _texts(value, name)):
            raise _error(item, f"an item of {name} has no path; write `- path: docs/a.md`")
        for path in paths:
            if re.match(r"(?i)path\s*[:=]", path):
                raise _error(item, f"{path} needs a colon with a space after it, as in `path: docs/a.md`")
            try:
                globs.compiled((path,))
            except SettingsError as error:
                raise _error(item, str(error)) from None
            yield globs.tidy(path), _line(item)


def _table(node: Node, name: str, keys: tuple[str, ...]) -> dict[str, Node]:
    """Returns a YAML mapping as a dict. Only `keys` are allowed, ignoring case, hyphens, underscores and spaces."""
    if _is_empty(node):
        return {}
    if not isinstance(node, MappingNode):
        raise _error(node, f"{name} must hold lines like `{keys[0]}: ...`, with a space after the colon and no dash")
    by_plain_key = {key.replace("_", ""): key for key in keys}
    table: dict[str, Node] = {}
    merged: dict[str, Node] = {}
    for key_node, value in node.value:
        typed = _text(key_node, "a key")
        if typed == "<<":
            merged |= {k: v for source in _items(value) for k, v in _table(source, name, keys).items()}
        elif (key := by_plain_key.get(re.sub(r"[-_ ]", "", typed.lower()))) is None:
            near = difflib.get_close_matches(typed.lower(), keys, n=1)
            advice = f"did you mean {near[0]}?" if near else f"check its indent, or use {', '.join(keys[:4])}"
            raise _error(key_node, f"{typed} is not a key of {name}; {advice}")
        elif key in table:
            raise _error(key_node, f"{key} appears twice in {name}; join the two, or separate rules with a line of ---")
        else:
            table[key] = value
    return merged | table


def _items(node: Node | None) -> list[Node]:
    if node is None or _is_empty(node):
        return []
    return list(node.value) if isinstance(node, SequenceNode) else [node]


def _texts(node: Node | None, name: str) -> list[str]:
    """Returns the items of a list. Text in straight quotes is one item; other text may be a list with commas."""
    texts = []
    for item in _items(node):
        text = _text(item, name)
        spans_lines = item.end_mark.line > item.start_mark.line
        if (spans_lines or re.match(r"[-•–]\S|[•–] ", text)) and not getattr(item, "style", None):
            raise _error(item, f"each item of {name} must start with a plain dash and a space, or be in quotes")
        texts += [text] if getattr(item, "style", None) in ("'", '"') else globs.listed(text)
    return [text for text in texts if text]


def _text(node: Node, name: str) -> str:
    if not isinstance(node, ScalarNode):
        raise _error(node, f"{name} takes plain text here; put it in quotes if it has a colon or brackets")
    return str(node.value).strip().strip(globs.QUOTES)


def _is_empty(node: Node) -> bool:
    return isinstance(node, ScalarNode) and not node.value


def _line(node: Node) -> int:
    return int(node.start_mark.line) + 1


def _error(node: Node, message: str) -> YamlError:
    return YamlError(message, _line(node))
