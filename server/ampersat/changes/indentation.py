"""Gives a block the indentation of the file that it goes into."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

_TAB_WIDTH = 4


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def depth_of(line: str) -> int:
    return len(indent_of(line).expandtabs(_TAB_WIDTH))


def trimmed(lines: Sequence[str]) -> tuple[str, ...]:
    """Returns the lines without the blank ones at either end."""
    solid = [at for at, line in enumerate(lines) if line.strip()]
    return tuple(lines[solid[0] : solid[-1] + 1]) if solid else ()


def opener_of(lines: Sequence[str], at: int) -> int | None:
    """Returns the nearest line above that is indented no further. It opens a closing bracket with the same indent."""
    above = (n for n in range(at - 1, -1, -1) if lines[n].strip() and depth_of(lines[n]) <= depth_of(lines[at]))
    return next(above, None)


def shifted(lines: Iterable[str], old: str, new: str) -> tuple[str, ...]:
    """Replaces the indent `old` with `new` in each line. A line without it, as in a long string, stays as it is."""
    return tuple(new + line[len(old) :] if line.strip() and line.startswith(old) else line for line in lines)


def step_of(lines: Sequence[str]) -> str | None:
    """Returns the usual indent of one level in these lines, or None if they never indent."""
    indents = [indent_of(line) for line in lines if line.strip()]
    steps = Counter(b[len(a) :] for a, b in itertools.pairwise(indents) if b != a and b.startswith(a))
    # One space only aligns the stars of a comment.
    del steps[" "]
    return steps.most_common(1)[0][0] if steps else None


def restyled(block: Sequence[str], lines: Sequence[str]) -> tuple[str, ...]:
    """Returns the block with the file's kind of indent, tabs or spaces, if the file has only one kind."""
    kinds = {line[0] for line in lines if line.startswith(("\t", "  ")) and line.strip()}
    if kinds == {"\t"}:
        spaced = [line for line in block if "\t" not in indent_of(line)]
        step = step_of(spaced) or " " * _TAB_WIDTH
        return _with_indents(block, lambda indent: indent if "\t" in indent else indent.replace(step, "\t"))
    if kinds == {" "}:
        step = step_of(lines) or " " * _TAB_WIDTH
        return _with_indents(block, lambda indent: indent.replace("\t", step))
    return tuple(block)


def fitted(block: Sequence[str], lines: Sequence[str], pairs: Sequence[tuple[int, int]]) -> tuple[str, ...]:
    """Returns the block, indented so that most of the `pairs` (a line of it, a line of the file) have equal indents.

    If the first or last pair agrees already, the block is not shifted: other lines that differ were meant to move.
    """
    theirs, ours = step_of(block), step_of(lines)
    styles = [tuple(block), restyled(block, lines)]
    if theirs and ours and theirs != ours:
        styles.insert(0, _with_indents(block, lambda indent: indent.replace(theirs, ours)))

    def agreeing(candidate: Sequence[str]) -> int:
        return sum(indent_of(candidate[i]) == indent_of(lines[j]) for i, j in pairs)

    def agrees(i: int, j: int) -> bool:
        return indent_of(block[i]) == indent_of(lines[j])

    is_placed = agrees(*pairs[0]) or agrees(*pairs[-1])
    if is_placed and any(agrees(i, j) and indent_of(block[i]) for i, j in pairs):
        return tuple(block)
    candidates = [style if is_placed else _moved(style, pairs[0][0], lines[pairs[0][1]]) for style in styles]
    return max(candidates, key=agreeing)


def _moved(block: Sequence[str], at: int, line: str) -> tuple[str, ...]:
    """Shifts the block so that its line `at` is indented as `line` is."""
    old, new = indent_of(block[at]), indent_of(line)
    if new.endswith(old):
        return shifted(block, "", new.removesuffix(old))
    return shifted(block, old.removesuffix(new), "") if old.endswith(new) else shifted(block, old, new)


def _with_indents(block: Sequence[str], change: Callable[[str], str]) -> tuple[str, ...]:
    return tuple(change(indent_of(line)) + line.lstrip(" \t") if line.strip() else line for line in block)
