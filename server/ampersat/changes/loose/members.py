"""Aligns a block of whole definitions with a file by their names. What the block leaves out stays.

Each definition that the file has is then aligned with its namesake, line by line. A new one goes beside the block's
nearest known one, or else last.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ampersat.changes.indentation import depth_of, trimmed
from ampersat.changes.loose.fragments import UnrelatedError, fit
from ampersat.changes.loose.imports import imported, is_import
from ampersat.changes.loose.keys import KEY, TABLE
from ampersat.changes.loose.namesakes import in_place_of, indented
from ampersat.changes.loose.resemblance import share_kept
from ampersat.changes.loose.setting import Excerpt, Setting
from ampersat.changes.splices import PlaceError, Splice
from ampersat.index.symbols.parsed import SECONDARY, TYPES, Definition

CONTAINERS = frozenset({*TYPES, "extension", "module", "namespace", "section", TABLE})
_VALUES = ("variable", "field")
_CLEAR_LEAD, _ALIKE, _RELATED = 0.3, 0.7, 0.4


def merged(excerpt: Excerpt | None, setting: Setting) -> list[Splice]:
    """Returns the splices that merge an excerpt's definitions into the file's. Raises PlaceError."""
    if not excerpt:
        raise UnrelatedError
    merge, tops = _Merge(excerpt, setting), outermost(excerpt.definitions)
    is_member = excerpt.is_member or any(re.search(r"\((?:self|cls)\b", d.signature) for d in tops)
    if (is_member or excerpt.margin) and all(d.kind in _VALUES for d in tops):
        raise UnrelatedError
    among = [d for d in setting.definitions if depth_of(setting.lines[d.line - 1]) or not (is_member or excerpt.margin)]
    known = [old for new in tops if (old := merge.namesake(new, among))]
    if not known and not setting.is_named:
        raise UnrelatedError
    cited = setting.cited
    is_cited_elsewhere = cited and not any(d.first - 3 <= cited[1] and cited[0] <= d.last + 2 for d in known)
    if cited and is_cited_elsewhere and not setting.says_added and not merge.is_all_known(tops, known):
        raise PlaceError(f"nothing says whether the block replaces line {cited[0] + 1} or goes beside it", lines=cited)
    owner = _owner(known[0], setting) if known else _class_meant(setting) if is_member or excerpt.margin else None
    return merge.level(tops, range(len(excerpt.lines)), owner)


def outermost(definitions: Sequence[Definition]) -> list[Definition]:
    found: list[Definition] = []
    for definition in definitions:
        if not found or definition.line > found[-1].last:
            found.append(definition)
    return found


def _members(definitions: Sequence[Definition], outer: Definition | None) -> list[Definition]:
    return outermost([d for d in definitions if not outer or (outer.line < d.line and d.last <= outer.last)])


def _owner(member: Definition, setting: Setting) -> Definition | None:
    return next((d for d in reversed(setting.definitions) if d.line < member.line and member.last <= d.last), None)


def _class_meant(setting: Setting) -> Definition:
    """Returns the class for new methods: the one that the reply names or points into, or the file's only one."""
    classes = [d for d in setting.definitions if d.kind in CONTAINERS and _members(setting.definitions, d)]
    places = [place[0] for place in (setting.cited, setting.asked) if place]
    around = [d for d in classes if any(d.first - 1 <= at <= d.last for at in places)]
    meant = [d for d in classes if setting.names(d.name.strip('"'))] or around or classes
    if len(meant) != 1:
        raise PlaceError("nothing says which class or table the block's new members belong to")
    return meant[0]


class _Merge:
    def __init__(self, excerpt: Excerpt, setting: Setting) -> None:
        self._block, self._theirs = excerpt.lines, excerpt.definitions
        self._setting, self._lines, self._ours = setting, setting.lines, setting.definitions

    def level(self, given: Sequence[Definition], rows: range, owner: Definition | None) -> list[Splice]:
        """Merges the definitions `given`, and the other lines among those `rows`, into `owner` or the top level."""
        siblings = _members(self._ours, owner)
        namesakes = [self.namesake(new, siblings) for new in given]
        unshown = [old for old in siblings if old not in namesakes]
        namesakes = [old or self._renamed(new, unshown) for new, old in zip(given, namesakes, strict=True)]
        self._refuse_possible_removal(given, namesakes, siblings)
        splices = list(self._other_lines(given, rows, owner))
        for index, (new, old) in enumerate(zip(given, namesakes, strict=True)):
            splices += self._replaced(old, new) if old else [self._added(index, given, namesakes, siblings)]
        return splices

    def namesake(self, new: Definition, among: Sequence[Definition]) -> Definition | None:
        found = [d for d in among if d.name == new.name and (d.kind in SECONDARY) == (new.kind in SECONDARY)]
        found = [d for d in found if d.signature == new.signature] or found
        if len(found) > 1:
            scores = [share_kept(self._old(d), self._new(new)) for d in found]
            found = [d for d, score in zip(found, scores, strict=True) if score > max(scores) - _CLEAR_LEAD]
        for place in filter(None, (self._setting.cited, self._setting.asked)):
            found = [d for d in found if d.first - 1 < place[1] and place[0] < d.last] or found
        found = [d for d in found if d.parent and self._setting.names(d.parent)] or found
        found = [d for d in found if new.parent and d.qualified == new.qualified] or found
        if len(found) > 1:
            places = ", ".join(str(definition.line) for definition in found[:5])
            raise PlaceError(f"the place is ambiguous: {new.name} is defined at lines {places}")
        return found[0] if found else None

    def is_all_known(self, given: Sequence[Definition], known: Sequence[Definition]) -> bool:
        """Returns whether the block holds nothing but definitions that the file has."""
        return len(given) == len(known) and not any(self._other_lines(given, range(len(self._block)), None))

    def _old(self, definition: Definition) -> list[str]:
        return [line.strip() for line in self._lines[definition.line - 1 : definition.last]]

    def _new(self, definition: Definition) -> list[str]:
        return [line.strip() for line in self._block[definition.line - 1 : definition.last]]

    def _renamed(self, new: Definition, unshown: Sequence[Definition]) -> Definition | None:
        """Returns the definition that `new` is another name for: one with its body, or that the prose says is gone."""
        body = self._new(new)[1:]
        peers = [d for d in unshown if d.kind == new.kind or {d.kind, new.kind} == {"function", "method"}]
        for old in peers:
            if self._setting.says_removed(old.name) and share_kept(self._old(old)[1:], body) >= _RELATED:
                return old
        if self._setting.says_added or len(re.findall(r"\w+", " ".join(body))) < 2:
            return None
        bodies = {old: self._old(old)[1:] for old in peers}
        alike = [d for d, theirs in bodies.items() if min(share_kept(theirs, body), share_kept(body, theirs)) >= _ALIKE]
        if alike and (len(alike) > 1 or bodies[alike[0]] != body):
            doubt = f"{new.name} may be new, or a new name for {alike[0].name}"
            raise PlaceError(doubt, lines=(alike[0].first - 1, alike[0].last))
        return alike[0] if alike else None

    def _replaced(self, old: Definition, new: Definition) -> list[Splice]:
        if old.kind not in CONTAINERS or not (members := _members(self._ours, old)):
            return in_place_of(old, new, self._block, self._setting)
        # What stands above the first member, such as a docstring, is the container's own. It stays if it is left out.
        given = _members(self._theirs, new)
        end = given[0].first - 1 if given else new.last - bool(re.fullmatch(r"\W+|end", self._new(new)[-1]))
        has_own = any(map(self._setting.is_code, trimmed(self._block[new.line : end])))
        heads = replace(old, last=members[0].first - 1 if has_own else old.line), replace(new, last=end)
        splices = in_place_of(
            heads[0], heads[1] if has_own else replace(new, last=new.line), self._block, self._setting
        )
        return [*splices, *self.level(given, range(end, new.last), old)]

    def _added(
        self,
        index: int,
        given: Sequence[Definition],
        namesakes: Sequence[Definition | None],
        siblings: Sequence[Definition],
    ) -> Splice:
        new = given[index]
        shown = [(each, old) for each, old in zip(given, namesakes, strict=True) if old]
        above = [old for each, old in shown if each.line < new.line and not self._has_gap(each, new)]
        below = [old for each, old in shown if each.line > new.line and not self._has_gap(new, each)]
        if below and not above:
            text = (*indented(self._block, new, below[0], self._setting), *_blank_start(self._block[new.last :]))
            return Splice(below[0].first - 1, below[0].first - 1, text)
        # A constant goes with the constants, and anything else after the last that is none.
        level = self._unnested(siblings)
        peers = [d for d in level if (d.kind in _VALUES) == (new.kind in _VALUES)]
        peers = peers or ([] if new.kind in _VALUES else level)
        if cited := self._setting.cited:
            peers = [d for d in peers if d.line <= cited[0]] or peers
        is_in_a_list = not above and new.kind in _VALUES and any(map(str.isalnum, "".join(self._block[new.last :][:1])))
        if not (candidates := above or peers) or (is_in_a_list and new.last not in self._held(given)):
            raise PlaceError(f"nothing says where {new.name} goes")
        beside = candidates[-1]
        spacing = _blank_start((self._block[: new.first - 1] if index else self._lines[: beside.first - 1])[::-1])
        if not (index or spacing or new.line == new.last or (new.kind in (KEY, TABLE) and beside.first > 1)):
            spacing = [""]
        return Splice(beside.last, beside.last, (*spacing, *indented(self._block, new, beside, self._setting)))

    def _unnested(self, siblings: Sequence[Definition]) -> list[Definition]:
        """Returns the siblings without those inside a statement, such as `if __name__ == "__main__":`."""
        depths = [depth_of(self._lines[d.line - 1]) for d in siblings]
        least = min(depths, default=0)
        return [d for d, depth in zip(siblings, depths, strict=True) if depth == least]

    def _has_gap(self, above: Definition, below: Definition) -> bool:
        between = {*range(above.last, below.first - 1)} - self._held(self._theirs, above.last)
        return any(self._block[at].strip() and not self._setting.is_code(self._block[at]) for at in between)

    def _held(self, definitions: Sequence[Definition], start: int = 0) -> set[int]:
        """Returns the rows of the definitions that begin at or after the row `start`."""
        return {at for each in definitions if each.first > start for at in range(each.first - 1, each.last)}

    def _other_lines(self, given: Sequence[Definition], rows: range, owner: Definition | None) -> Iterator[Splice]:
        """Places the lines that belong to no definition: imports with the file's, and others where they align."""
        within = range(owner.line - 1, owner.last) if owner else range(len(self._lines))
        present = (*self._lines[within.start : within.stop], *filter(is_import, self._lines))
        known = {line.strip().rstrip(",") for line in present}
        held = self._held(given)
        for is_held, run in itertools.groupby(rows, lambda at: at in held or not self._block[at].strip()):
            lines = [] if is_held else [self._block[at] for at in run]
            # A short comment stands for left-out code. A longer one is the block's own, and needs a place.
            is_long = len(lines) > 2 and not any(map(self._setting.is_code, lines))
            new = [
                line
                for line in lines
                if (is_long or self._setting.is_code(line)) and line.strip().rstrip(",") not in known
            ]
            if all(map(is_import, new)):
                yield from (imported(line, self._setting) for line in new)
            else:
                yield from fit(self._setting.stretches(lines, within)).splices

    def _refuse_possible_removal(
        self, given: Sequence[Definition], namesakes: Sequence[Definition | None], siblings: Sequence[Definition]
    ) -> None:
        """A block that shows a definition unchanged may mean it as context for removing the one beside it."""
        shown = [(new, old) for new, old in zip(given, namesakes, strict=True) if old]
        for (new, old), (next_new, next_old) in itertools.pairwise(shown):
            between = [d for d in siblings if old.last < d.line < next_old.line and d not in namesakes]
            has_context = self._old(old) == self._new(new) or self._old(next_old) == self._new(next_new)
            if between and has_context and not self._has_gap(new, next_new):
                doubt = f"the block leaves out {between[0].name}, which may or may not mean to remove it"
                raise PlaceError(doubt, lines=(old.first - 1, next_old.last))


def _blank_start(lines: Sequence[str]) -> list[str]:
    """Returns the blank lines with which `lines` start."""
    return [""] * next((at for at, line in enumerate(lines) if line.strip()), 0)
