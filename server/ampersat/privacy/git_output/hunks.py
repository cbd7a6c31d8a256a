"""Finds where the hunks of one file's patch end.

Lines are counted against the hunk's header where that works out. Otherwise the counts only set limits, and a doubtful
line is taken to be the file's.
"""

import re
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import takewhile

from ampersat.privacy.git_output.lines import OMISSION, Lines, Margin

# When its input is not a terminal, `git add -p` prints the next hunk on the line of its prompt.
_PROMPT = r".{0,80}\[y,n,q[^\]]{0,40}\]\?"
_RANGES = r"(?P<ranges>(?:-[\d,]{1,41} ){1,64}\+[\d,]{1,41})"
_HUNK = re.compile(rf"(?:{_PROMPT}.{{0,80}}?)?@@+ {_RANGES} @@|@@(?: .* @@)?$")
_ASKS = re.compile(_PROMPT)
_BINARY = re.compile(r"(?:literal|delta) \d+$")
_BASE85 = re.compile(r"[A-Za-z](?:[!-~]{5})+$")
_WORD_CHANGE = re.compile(r"\[-.{1,200}-\]|\{\+.{1,200}\+\}|-\]$|\+\}$")
_ADDED = re.compile(r"\+[^+\s]")
_LINE_CHANGE = re.compile(r"\+|-[^-\s]|-  ")
_COMMIT = re.compile(r"commit [0-9a-f]{7,64}\b|From [0-9a-f]{40,64} ")
# These usually follow a patch: a fence, a shell's prompt, a one-line commit, a submodule and a mail's signature.
_SEQUEL = re.compile(
    r"```|~~~|(?:\(\S{1,80}\) )?(?:\S{1,80}@\S{1,200} ?\S{0,200} ?[$%#]|[$❯➜]|PS .{1,200}>)(?: |$)"
    r"|[0-9a-f]{7,64} \S|Submodule \S+ [0-9a-f]+\.\.|-- ?$"
)
_NODE = re.compile(r"(?:^| )\*[ |/\\.-]{1,200}(?:commit )?[0-9a-f]{7}")
_QUESTION = re.compile(r"\w[\w']* [^=]*\?\s*$")
_MAX_LINES_BETWEEN_HUNKS = 2
_MAX_LINES_AFTER_PROMPT = 40
_MAX_STRAY_LINES = 8
_CONVINCING_LINES = 20


@dataclass(frozen=True)
class Hunks:
    """Reads what follows one header. `headers` has the first line of every header in the text.

    A method that looks for an end returns the index of the first line that is left out.
    """

    lines: Lines
    margin: Margin
    headers: Container[int]

    def end(self, start: int) -> int:
        """Returns the end of the patch whose header ends at `start`."""
        if start < len(self.lines) and self.margin.remove(self.lines[start]) == "GIT binary patch":
            return self._binary_end(start + 1)
        at = end = start
        patience = _MAX_LINES_BETWEEN_HUNKS
        while at < len(self.lines) and at not in self.headers and patience >= 0:
            line = self.lines[at] if (bare := self.margin.remove(self.lines[at])) is None else bare
            if hunk := _HUNK.match(line):
                at = end = self._hunk_end(at + 1, hunk["ranges"])
                patience = _MAX_LINES_BETWEEN_HUNKS
            elif at == end and OMISSION.match(line):
                at = end = max(at + 1, self._hunk_end(at, None))
            elif at == end and (_ADDED.match(line) or (at == start and line.startswith("-"))):
                # The patch was shortened by hand, and has lost a hunk's header or its true counts.
                at = end = max(at + 1, self._signed_end(at, len(self.lines)))
            elif _ASKS.match(line):
                at = end = at + 1
                patience = _MAX_LINES_AFTER_PROMPT
            elif _ends_patch(line):
                break
            else:
                at, patience = at + 1, patience - bool(line)
        return end

    def _from(self, start: int) -> Iterator[tuple[int, str | None]]:
        """Yields each index and line up to the next hunk. A line that lacks the margin is None."""
        for at in range(start, len(self.lines)):
            line = self.margin.remove(self.lines[at])
            if line and _HUNK.match(line):
                return
            yield at, line

    def _binary_end(self, start: int) -> int:
        end = start
        for at, line in self._from(start):
            shown = line or self.lines[at]
            if _BINARY.match(shown) or OMISSION.match(shown) or (at == end and _BASE85.match(shown)):
                end = at + 1
            elif line != "" or at > end:
                break
        return end

    def _hunk_end(self, start: int, ranges: str | None) -> int:
        sizes = self._sizes(ranges)
        if len(sizes) > 2:
            return self._combined_end(start, sizes)
        if ranges and (
            end := self._porcelain_end(start, sizes[-1])
            or self._counted_end(start, sizes)
            or self._end_with_other_signs(start, sizes[0], sizes[-1])
        ):
            following = self.margin.remove(self.lines[end]) if end < len(self.lines) else None
            return end + (following or "").startswith("\\ ")
        end = self._signed_end(start, sum(sizes))
        if self._is_unified(start, end, *sizes):
            return end
        return max(end, self._words_end(start, *sizes))

    def _combined_end(self, start: int, sizes: list[int]) -> int:
        """Reads a merge's hunk. git can give too low a count for one that has no context."""
        end = self._counted_end(start, sizes)
        if end and end < len(self.lines) and not {"+", "-"} & set((self.margin.remove(self.lines[end]) or "")[:2]):
            return end
        return self._signed_end(start, len(self.lines))

    def _sizes(self, ranges: str | None) -> list[int]:
        """Returns the number of lines in each parent and then in the result. Without ranges, there is no limit."""
        if not ranges:
            return [len(self.lines)] * 2
        return [int(size.split(",")[1] or 1) if "," in size else 1 for size in ranges.split()]

    def _porcelain_end(self, start: int, new: int) -> int | None:
        """Reads --word-diff=porcelain, which has a line for each run of words and `~` for each line's end."""
        end, line_ends = start, 0
        for at, line in self._from(start):
            # git leaves the graph out before most `~` lines and before some runs of words.
            if line == "~" or (line is None and self.lines[at][-2:].strip() == "~"):
                end, line_ends = at + 1, line_ends + 1
            elif OMISSION.match(line or self.lines[at]):
                new = 0
            elif at in self.headers:
                break
            elif line is not None and line[:1] in " +-":
                end += bool(line) and at == end
            elif (line is not None and not self.margin.has_graph) or _ends_patch(self.lines[at]):
                break
        return end if line_ends >= max(new, 1) else None

    def _counted_end(self, start: int, sizes: list[int]) -> int | None:
        """Reads a whole unified or combined hunk."""
        left, parents, changed = list(sizes), len(sizes) - 1, False
        for at, line in self._from(start):
            if line is None:
                break
            if line.startswith("\\ "):
                continue
            signs = line[:parents].ljust(parents)
            if signs.strip(" +-"):
                break
            changed = changed or not signs.isspace()
            present = "-" if "-" in signs else " "
            for side, sign in enumerate(f"{signs} "):
                left[side] -= sign == present
            if min(left) < 0:
                break
            if not any(left):
                return at + 1 if changed else None
        return None

    def _end_with_other_signs(self, start: int, old: int, new: int) -> int | None:
        """Reads a hunk printed with --output-indicator-*, as the longest run whose three signs add up to its sizes."""
        signs: Counter[str] = Counter()
        end, total = None, 0
        for at, line in self._from(start):
            if line is None or line == "~" or line[:1].isalnum() or line.startswith(("[-", "{+", "```")):
                break
            if line.startswith("\\ "):
                continue
            signs[line[:1] or " "] += 1
            total += 1
            if len(signs) > 3 or total > old + new:
                break
            expected = sorted(filter(None, (old + new - total, total - old, total - new)))
            if not total == old == new and expected == sorted(signs.values()) and signs.keys() - set(" +-"):
                end = at + 1
        return end

    def _is_unified(self, start: int, end: int, old: int, new: int) -> bool:
        """Returns whether a hunk that could not be counted is unified, and no word diff of lines that have signs."""
        lines = [self.margin.remove(line) or "" for line in self.lines[start:end] if not OMISSION.match(line)]
        signed = list(takewhile(lambda line: line[:1] in " +-", lines))
        signs = "".join(line[:1] or " " for line in signed)
        if any(map(_WORD_CHANGE.search, lines)):
            return False
        # People paste only the changed lines of a hunk, and go on writing after a blank line.
        if signed == lines and any(map(_ADDED.match, lines)) and self.lines[end : end + 1] == [""]:
            return not any(map(_WORD_CHANGE.search, self.lines[end : start + old + new]))
        if len(lines) == end - start and self._fits_words(start, old, new):
            return False
        if not old or not new:
            return set(signs) == {"+" if new else "-"} and signed == lines
        if len(signs) >= _CONVINCING_LINES:
            return any(map(_LINE_CHANGE.match, signed))
        return "-+" in signs and signed == lines

    def _fits_words(self, start: int, old: int, new: int) -> bool:
        """Returns whether the lines up to the next hunk, file or commit are as many as a word diff would have."""
        count = 0
        for at, line in self._from(start):
            if at in self.headers or count > old + new or _ends_patch(self.lines[at] if line is None else line):
                break
            if line and _WORD_CHANGE.search(line):
                return True
            count += 1
        return (new or old) <= count <= old + new

    def _signed_end(self, start: int, most: int) -> int:
        """Reads a unified hunk that is cut short, has a gap, or has stray lines such as the rest of a wrapped one."""
        end, stray, after_blank = start, 0, False
        for at, line in self._from(start):
            shown = line or self.lines[at]
            if OMISSION.match(shown) or shown == "~":
                end, stray, most = at + 1, 0, len(self.lines)
            elif most <= 0 or (at in self.headers and (line or "").startswith("--- ")):
                break
            elif line == "":
                if stray:
                    break
            elif line and line[0] in " +-\\":
                end, stray, most = at + 1, 0, most - 1
            elif after_blank or stray == _MAX_STRAY_LINES or at in self.headers or _ends_patch(shown):
                break
            else:
                stray += 1
            after_blank = line == ""
        return end

    def _words_end(self, start: int, old: int, new: int) -> int:
        """Reads a word diff, which has every line of the new text and up to `old` more for the removed lines.

        A file's own line can look like a hunk's header, so such a line only ever widens the limits.
        """
        certain, limit, room = self._certain_end(start, old, new), start + old + new, new
        end, marked, paused, after_blank, after_gap = start, False, False, False, False
        for at in range(start, len(self.lines)):
            line = self.margin.remove(self.lines[at])
            shown = self.lines[at] if line is None else line
            if OMISSION.match(shown):
                certain, limit, room, after_gap = at + 1, len(self.lines), len(self.lines), True
            elif at >= limit or (at >= certain and (at in self.headers or _COMMIT.match(shown))):
                break
            elif hunk := _HUNK.match(shown):
                if after_gap:
                    return at
                old, *_, new = self._sizes(hunk["ranges"])
                certain = max(certain, self._certain_end(at + 1, old, new))
                limit, room = max(limit, at + 1 + old + new), max(room, new + 1)
            changed = bool(_WORD_CHANGE.search(shown))
            marked = marked or changed
            # Where changes are marked, only a blank line or one that ends in a removal can be an extra line.
            room -= bool(shown.strip()) and not shown.endswith("-]")
            if marked and room < 0 and at >= certain:
                break
            if at < certain or changed:
                paused = False
            elif self._leaves_margin(at) or _SEQUEL.match(shown) or (after_blank and _QUESTION.match(shown)):
                paused = True
            after_blank = not shown.strip()
            if not paused and not after_blank:
                end = at + 1
        return end

    def _leaves_margin(self, at: int) -> bool:
        """git leaves the graph out of some lines of a word diff, so there only the next commit's node counts."""
        line = self.lines[at]
        return self.margin.remove(line) is None and (not self.margin.has_graph or bool(_NODE.search(line)))

    def _certain_end(self, start: int, old: int, new: int) -> int:
        """Returns the end of the lines that a word diff must have, unless the text is too short to hold them."""
        end = start + (new or old)
        return end if end <= len(self.lines) else start


def _ends_patch(line: str) -> bool:
    return bool(_COMMIT.match(line) or _SEQUEL.match(line))
