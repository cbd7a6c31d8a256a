"""Reads the file names that a reply gives its blocks: after the fence, on the first line, or in the prose above."""

import fnmatch
import functools
import re
from dataclasses import dataclass, replace

_WORD = r"(?i:(?:(?:new|updated|modified) )?(?:file(?: ?name| ?path)?|path))"
_RANGE = r"(?:(?::|#L?|,? \(?lines? )(?P<first>\d{1,9})(?:[-–]L?(?P<last>\d{1,9}))?\)?)?"
_PLACE = re.compile(rf"(?P<name>.+?){_RANGE}(?: +(?:\([^()/]*\)|\{{[^{{}}]*\}}|[-–—] [^/]*))?")
_NAME = re.compile(r"(?:lib:|[A-Za-z]:(?=[\\/]))?[\w.~@+$/\\\[(][\w.~@+$/\\\[\]() &,'-]*")
_ATTRIBUTE = re.compile(r"""(?:^|\s)(?:title|file|filename|path|name)=(?:"([^"]+)"|'([^']+)'|(\S+))""")
_CITATION = re.compile(r"(\d{1,9}):(\d{1,9}):(.+)")
_COMMENT = re.compile(r"\s*(?:#+|//+|--|\{?/\*+|<!--|;+) *(.+?)\s*(?:\*/\}?|-->)?\s*")
_HEADING = re.compile(r"[\s#>]*(?:[-*] |\d+[.)] )?(.+?)[\s:]*")
_IN_PROSE = re.compile(
    r"`(?P<quoted>[^`\n]{1,200})`"
    r"|(?<![\w./\\-])(?P<plain>[\w.@/\\-]{0,200}(?:\.[A-Za-z]\w{0,11}|[A-Z][a-z]{1,10}file)(?::\d[\d-]{0,19})?)(?!\w)"
)
_LONGEST = 400


@dataclass(frozen=True)
class Label:
    """A Label is what may be a file's name, with the slice of its `lines` that the reply points to.

    One that `is_firm` is surely meant as a file, so it may name a new one. Any other counts only if the file exists.
    """

    name: str
    lines: tuple[int, int] | None = None
    is_firm: bool = False


def in_info(info: str) -> tuple[str, Label | None]:
    """Returns the language and the label in the text after an opening fence, such as `python src/a.py:3-9`."""
    info = info[:_LONGEST]
    if cited := _CITATION.fullmatch(info):
        return "", _label(f"{cited[3]}:{cited[1]}-{cited[2]}", is_firm=True)
    first, rest = re.fullmatch(r"(?s)([^\s:{,]*)[\s:]*(.*)", info).groups()  # type: ignore[union-attr]
    language, rest = ("", info) if re.search(r"[./\\]", first) or re.match(r"[A-Z]:[\\/]", info) else (first, rest)
    if attribute := _ATTRIBUTE.search(info):
        rest = next(filter(None, attribute.groups()))
    label = _label(re.sub(rf"^{_WORD}:? ", "", rest).strip("\"'"))
    # Other words there are options, as in `rust ignore` or `js showLineNumbers`.
    is_firm = attribute or (label and re.search(r"\.\w+$|[/\\]\S+$|^[A-Z]+$|^[A-Z]\w+file$", label.name))
    return language.lower(), label and replace(label, is_firm=bool(is_firm))


def in_comment(line: str, language: str) -> Label | None:
    """Returns the label if the line is a comment that holds only a name, as in `# File: src/a.py`."""
    comment = _COMMENT.fullmatch(line[:_LONGEST])
    return alone(comment[1], language) if comment else None


def in_heading(line: str, language: str) -> Label | None:
    """Returns the label if a line of prose holds only a name, as in ``### 1. **`src/a.py`**``."""
    heading = _HEADING.fullmatch(line[:_LONGEST].replace("**", ""))
    return alone(heading[1], language) if heading else None


def alone(text: str, language: str) -> Label | None:
    """Returns the label if the text is only a name. A name with spaces needs backticks, a folder or `File:`."""
    bare = re.sub(rf"^{_WORD}: *", "", text.strip())
    label = _label(bare.replace("`", ""))
    if not label or (" " in label.name and bare == text.strip() and not re.match(r"`[^`]+`$|\S+/.*\.\w+$", bare)):
        return None
    is_firm = bare != text.strip() or is_file_name(label.name, language)
    return replace(label, is_firm=is_firm)


def in_prose(prose: str) -> tuple[Label, ...]:
    """Returns whatever could be a file's name in some prose, last first."""
    found = (_label(named["quoted"] or named["plain"]) for named in _IN_PROSE.finditer(prose))
    return tuple(dict.fromkeys(reversed([label for label in found if label])))


def is_file_name(name: str, language: str) -> bool:
    """Returns whether a name is usual for a file in that language. `JSON.stringify` is none in any."""
    folder, _, base = name.replace("\\", "/").rpartition("/")
    if re.fullmatch(r"\.\w[\w.-]+", base) or (folder and re.search(r"\.[A-Za-z]\w*$", base)):
        return True
    patterns = _file_patterns()
    return any(fnmatch.fnmatchcase(base, pattern) for pattern in patterns.get(language) or patterns[""])


@functools.cache
def _file_patterns() -> dict[str, tuple[str, ...]]:
    """Returns the patterns of each language's file names. The empty name has those of all languages."""
    from pygments.lexers import get_all_lexers

    found = {alias: patterns for _, aliases, patterns, _ in get_all_lexers(plugins=False) for alias in aliases}
    return {**found, "": tuple({pattern for patterns in found.values() for pattern in patterns})}


def _label(text: str, *, is_firm: bool = False) -> Label | None:
    place = _PLACE.fullmatch(text.strip())
    if not place or not _NAME.fullmatch(name := place["name"].removeprefix("@")) or not re.search(r"\w", name):
        return None
    first, last = int(place["first"] or 0), int(place["last"] or place["first"] or 0)
    return Label(name, (first - 1, last) if 0 < first <= last else None, is_firm)
