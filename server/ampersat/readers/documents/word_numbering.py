"""Works out the numbers that Word shows before list items and headings. The file holds only the rules for them."""

import re
from collections import defaultdict
from xml.etree.ElementTree import Element

from ampersat.readers.html.convert import numeral

_KINDS = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}
_MAX_STYLE_DEPTH = 20


class Numbering:
    """Counts a document's paragraphs, in order. `numbering` and `styles` are the roots of the parts of those names."""

    def __init__(self, numbering: Element, styles: Element) -> None:
        self._lists = {_get(each, "numId"): each for each in numbering.findall("{*}num")}
        self._schemes = {_get(each, "abstractNumId"): each for each in numbering.findall("{*}abstractNum")}
        self._styles = {_get(each, "styleId"): each for each in styles.findall("{*}style")}
        # Lists with the same scheme continue one another, unless one says where it starts.
        self._counts: dict[str, dict[int, int]] = defaultdict(dict)
        self._started: set[tuple[str, int]] = set()

    def label(self, paragraph: Element) -> str:
        """Counts the paragraph, and returns its label, such as `4.2` or `(b)`. It is empty if there is none."""
        list_id, depth = self._inherited(paragraph, "numId"), int(self._inherited(paragraph, "ilvl") or 0)
        if (instance := self._lists.get(list_id)) is None:
            return ""
        scheme_id = _value(instance, "abstractNumId")
        holders = [self._schemes.get(scheme_id, instance), *instance.findall("{*}lvlOverride")]
        levels = {int(_get(level, "ilvl") or 0): level for holder in holders for level in holder.findall("{*}lvl")}
        if depth not in levels:
            return ""
        counts = self._counts[scheme_id] = {at: n for at, n in self._counts[scheme_id].items() if at <= depth}
        restarts = [_value(each, "startOverride") for each in holders[1:] if _get(each, "ilvl") == str(depth)]
        if any(restarts) and (list_id, depth) not in self._started:
            counts[depth] = int(restarts[0]) - 1
        self._started.add((list_id, depth))
        counts[depth] = counts[depth] + 1 if depth in counts else _start(levels[depth])

        def number(found: re.Match[str]) -> str:
            level = levels.get(at := int(found[1]) - 1, levels[depth])
            return numeral(counts.setdefault(at, _start(level)), _KINDS.get(_value(level, "numFmt"), ""))

        is_numbered = _value(levels[depth], "numFmt") not in ("bullet", "none")
        return re.sub(r"%(\d)", number, _value(levels[depth], "lvlText") or f"%{depth + 1}.") if is_numbered else ""

    def _inherited(self, paragraph: Element, name: str) -> str:
        """Returns a numbering property of the paragraph, or else of its style or a style that this is based on."""
        holder: Element | None = paragraph
        for _ in range(_MAX_STYLE_DEPTH):
            if holder is None:
                break
            if value := _value(holder, f"pPr/numPr/{name}"):
                return value
            holder = self._styles.get(_value(holder, "pPr/pStyle") or _value(holder, "basedOn"))
        return ""


def _start(level: Element) -> int:
    return int(_value(level, "start") or 1)


def _value(element: Element, path: str) -> str:
    found = element.find("/".join(f"{{*}}{step}" for step in path.split("/")))
    return "" if found is None else _get(found, "val")


def _get(element: Element, name: str) -> str:
    """Returns an attribute, whichever of the format's two namespaces the file uses."""
    return next((value for key, value in element.attrib.items() if key.endswith(f"}}{name}")), "")
