"""Checks the result of placing a block, however it was placed. Each check raises if the file would be damaged."""

import re
from collections import Counter
from collections.abc import Sequence

from ampersat import tokens
from ampersat.changes.gaps import holds_marker
from ampersat.changes.indentation import depth_of
from ampersat.changes.splices import ApplyError, PlaceError, Splice, spliced
from ampersat.index.symbols.languages import language_for
from ampersat.index.symbols.syntax import is_checked
from ampersat.privacy.masks import MASK
from ampersat.project.project import Project

PROSE = (".md", ".markdown", ".mdx", ".mdc", ".rst", ".txt", ".diff", ".patch")
_EDIT_MARKER = re.compile(
    r"\s*(?:(?:<{5,}|>{5,})(?:\s*$| ?\w)|[-+]{7} (?:SEARCH|REPLACE)|</?(?:replace|(?:old|new)_str\w*)>\s*$|@@ -\d)"
)
_NUMBER = re.compile(r" *(\d{1,7})(?: ?[|│→:](?: |$)|\t|→)")
_STRING = r"""(?<!f)(?:"[^"\n]*"|'[^'\n]*')"""
_BINDING = re.compile(r"\s*(?:(?:const|let|var|val|local|auto|mut) )*(\w+) *(?:: [^=]+)?:?=(?![=>])")


def check_placeholders(lines: Sequence[str]) -> None:
    """Refuses a block that holds what the model was sent in place of the real text."""
    for line in lines:
        if mask := MASK.search(line):
            raise ApplyError(f"the block contains {mask[0]}, which would overwrite a secret; copy the change by hand")
        if omission := tokens.OMISSION.search(line):
            raise PlaceError(
                f"the block contains the omission marker {omission[0]}", "mention those lines and ask again"
            )


def without_numbers(block: Sequence[str], lines: Sequence[str]) -> tuple[str, ...]:
    """Removes the line numbers that a model has copied from a listing, unless the file's own lines start so."""
    numbers = [_NUMBER.match(line) for line in block]
    values = [int(number[1]) for number in numbers if number]
    is_listing = 2 * len(values) > sum(1 for line in block if line.strip()) and values == sorted(values)
    if not (lines and is_listing) or any(map(_NUMBER.match, lines)):
        return tuple(block)
    return tuple(line[number.end() :] if number else line for line, number in zip(block, numbers, strict=True))


def check_new_lines(relpath: str, lines: Sequence[str], splices: Sequence[Splice]) -> None:
    """Refuses to write a marker or a line number. Prose may speak of them, and a file may have such lines already."""
    known, is_prose = set(map(str.strip, lines)), relpath.endswith(PROSE)
    is_numbered = not lines or any(map(_NUMBER.match, lines))
    for splice in splices:
        has_stubs = any(re.match(r"\s*@(?:\w+\.)?(?:overload|abstractmethod)", line) for line in splice.lines)
        removes = splice.end > splice.start and not has_stubs
        for line in (line for line in splice.lines if line.strip() not in known or line.strip() == "..."):
            quoted, place = f"`{line.strip()[:80]}`", (splice.start, splice.end)
            # Alone, three dots are also Python's empty body: they omit something only if they replace something.
            if holds_marker(line) and (removes or not (is_prose or re.fullmatch(r"\s*\.\.\.\s*", line))):
                raise PlaceError(f"{quoted} is an omission marker and no code", lines=place)
            if line.rstrip().endswith(": ...") and removes and splice.end - splice.start > 1:
                raise PlaceError(f"{quoted} ends in an omission marker", lines=place)
            if _EDIT_MARKER.match(line) and not relpath.endswith((".diff", ".patch")) and (removes or not is_prose):
                raise PlaceError(f"{quoted} is the marker of an edit and no code", lines=place)
            if not is_numbered and re.match(r" *\d{1,7} ?[|│→]( |$)(?!\d)", line):
                raise PlaceError(f"{quoted} starts with a line number", lines=place)


def check_masked_lines(lines: Sequence[str], shown: Sequence[str], splices: Sequence[Splice]) -> None:
    """Refuses to replace a line that the model can only have seen with a secret masked."""
    visible = set(shown)
    if hidden := [at for splice in splices for at in range(splice.start, splice.end) if lines[at] not in visible]:
        raise ApplyError(f"line {hidden[0] + 1} is masked for the model and would be lost; copy the change by hand")


def check_excerpt(relpath: str, lines: Sequence[str], after: Sequence[str], splices: Sequence[Splice]) -> None:
    """Refuses a loose block that unbalances brackets, or drops the line that sets a name which it still uses."""
    if relpath.endswith(PROSE):
        return
    if not is_checked(relpath):
        _check_brackets(lines, after, splices)
    _check_bindings(relpath, lines, splices)


def _check_brackets(lines: Sequence[str], after: Sequence[str], splices: Sequence[Splice]) -> None:
    old, new = (Counter("".join(side)) for side in (lines, after))
    for opening, closing in ("{}", "()", "[]"):
        if old[opening] == old[closing] and new[opening] != new[closing]:
            raise PlaceError(f"the result would have unbalanced {opening}{closing}", lines=_span(splices))


def _check_bindings(relpath: str, lines: Sequence[str], splices: Sequence[Splice]) -> None:
    language = language_for(relpath)
    for at in (at for splice in splices for at in range(splice.start, splice.end)):
        if language and (bound := _BINDING.match(lines[at])) and not lines[at].rstrip().endswith(","):
            name, scope = bound[1], _scope(lines, at)
            inside = [splice for splice in splices if scope.start <= splice.start <= scope.stop]
            old, new = (
                _first_use(name, side[scope.start :], f"{language.prose}|{_STRING}")
                for side in (lines[:at], spliced(lines[: scope.stop], inside))
            )
            if new and not old and depth_of(new) >= depth_of(lines[at]) and not _sets(new, name):
                doubt = f"the block leaves out the line that sets {name}, which is still used"
                raise PlaceError(doubt, lines=(at, at + 1))


def _scope(lines: Sequence[str], at: int) -> range:
    """Returns the lines from the outermost statement around line `at` to the end of the body that holds it."""
    depth = depth_of(lines[at])
    start = max((n for n in range(at) if depth and lines[n][:1].isalpha()), default=0)
    ends = (n for n in range(at, len(lines)) if lines[n].strip() and depth_of(lines[n]) < depth)
    return range(start, next(ends, len(lines)))


def _first_use(name: str, lines: Sequence[str], not_code: str) -> str | None:
    code = re.sub(not_code, "", "\n".join(lines)).split("\n")
    return next((line for line in code if re.search(rf"(?<![\w.#]){name}\b", line)), None)


def _sets(line: str, name: str) -> bool:
    assigns = rf"^(?:(?!\w\()[^=])*\b{name}\b[^=(]*(?<![=!<>+-])=(?![=>])|\b{name} *(?::=|=(?![=>]))"
    return bool(re.search(rf"{assigns}|\b(?:for|as|import|def|function)\b.*\b{name}\b", line))


def syntax_error(relpath: str, before: str, after: str, project: Project) -> PlaceError | None:
    """Returns the refusal if a file that parsed would no longer do so."""
    if not (is_checked(relpath) and before.strip() and after.strip()):
        return None
    line = project.catalog.parser.error_line(relpath, after)
    if line is None or project.catalog.parser.error_line(relpath, before):
        return None
    return PlaceError(f"the result would have a syntax error near line {line}", lines=(max(line - 3, 0), line + 2))


def _span(splices: Sequence[Splice]) -> tuple[int, int]:
    return splices[0].start, splices[-1].end
