"""Scores how well typed letters match a name, with one function for each way of abbreviating it.

A score is a cost: lower is better, and None is no match. Typed text is in the form that `words.letters` gives.
"""

import functools
from typing import NamedTuple

from rapidfuzz.distance import OSA

from ampersat.index.fuzzy.words import stem_and_extension, words

LATE_START = 1.2
TYPO = 2.5
INSIDE_A_WORD = 3.0
ABBREVIATED = 3.5
SCATTERED = 6.0

_SKIPPED_WORD = 1.0
_LEFT_OVER_WORD = 0.25
_CUT_WORD = 0.45
_UNFINISHED = 0.3
_FAR_FOLDER = 0.4

_OPAQUE = frozenset(
    "7z a bin bmp bz2 class dll dylib eot exe gif gz ico jar jpeg jpg lock map mo mp3 mp4 o obj otf png pyc pyo rlib "  # noqa: SIM905
    "snap so svg tar tgz ttf wasm wav webp whl woff woff2 xz zip zst".split()
)


class Name(NamedTuple):
    """A name split into lower-case words. The first `stem` of its `words` come before the extension."""

    words: list[str]
    stem: int
    letters: str
    initials: str


@functools.lru_cache(maxsize=8192)
def split_name(name: str) -> Name:
    """Splits a name into the forms that the cost functions compare."""
    stem, extension = stem_and_extension(name)
    stem_words = words(stem)
    every = stem_words + words(extension)
    return Name(every, len(stem_words), "".join(every), "".join([word[0] for word in every]))


def is_rarely_wanted(candidate: str) -> bool:
    """Returns whether a path names a kind of file that people seldom ask about, such as an image or a lock file."""
    return candidate[candidate.rfind(".") + 1 :] in _OPAQUE and "." in candidate


def by_initials(typed: str, name: Name) -> float | None:
    """Matches the first letters of the words, as `osc` does OrderSummaryCard."""
    initials = name.initials[: name.stem]
    if not initials.startswith(typed):
        return None
    return (0.2 if len(typed) > 2 else 0.6) + (len(initials) > len(typed)) + _LEFT_OVER_WORD * (name.stem - len(typed))


def by_prefix(typed: str, name: Name) -> float | None:
    return _left_over(name, len(typed)) if name.letters.startswith(typed) else None


def by_word_starts(typed: str, name: Name) -> float | None:
    """Matches the starts of some of the words, in order, as `ordsum` does OrderSummaryCard."""
    best = None
    # Each entry: how much of `typed` is matched, at what cost, and the next word.
    waiting = [(0, 0.0, 0)]
    lowest: dict[tuple[int, int], float] = {}
    while waiting:
        start, before, following = waiting.pop()
        index = following - 1
        while (index := name.initials.find(typed[start], index + 1)) >= 0:
            skipped = max(0, min(index, name.stem) - following)
            cost = before + _SKIPPED_WORD * skipped if start else LATE_START + 0.15 * (index - 1) if index else 0.0
            if lowest.get((start, index), 99) <= cost:
                continue
            lowest[start, index] = cost
            word = name.words[index]
            if word.startswith(typed[start:]):
                cost += _LEFT_OVER_WORD * max(0, name.stem - index - 1) + _UNFINISHED * (word != typed[start:])
                best = cost if best is None else min(best, cost)
                continue
            for taken, letter in enumerate(word, 1):
                if typed[start + taken - 1] != letter:
                    break
                waiting.append((start + taken, cost + _CUT_WORD * (taken < len(word)), index + 1))
    return best


def by_substring(typed: str, name: Name) -> float | None:
    at = name.letters.find(typed)
    return None if at < 0 else INSIDE_A_WORD + _left_over(name, at + len(typed))


def by_typo(typed: str, name: Name, start: int = 0) -> float | None:
    """Matches the letters from `start` on, of which one may be wrong, missing, extra or swapped with the next."""
    ends = range(start + len(typed) - 1, min(start + len(typed) + 1, len(name.letters)) + 1)
    costs = [_left_over(name, end) for end in ends if OSA.distance(typed, name.letters[start:end], score_cutoff=1) < 2]
    return TYPO + min(costs) if costs else None


def by_late_typo(typed: str, name: Name) -> float | None:
    """Matches with one typo, from the start of any word but the first."""
    start = 0
    for word in name.words[: name.stem - 1]:
        start += len(word)
        if name.letters[start] in typed[:2] and (cost := by_typo(typed, name, start)) is not None:
            return LATE_START + cost
    return None


def by_subsequence(typed: str, name: Name) -> float | None:
    """Matches the letters in order, with gaps, as `usrsvc` does UserService."""
    first = name.letters.find(typed[0])
    end = _end_of(typed, name.letters)
    if end is None:
        return None
    gaps = end - first - len(typed)
    return (SCATTERED if first else ABBREVIATED) + min(2.0, 0.1 * gaps) + _left_over(name, end)


def scattered(typed: str, folded_candidate: str) -> float | None:
    """Matches the letters in order anywhere in a candidate, folders included.

    It searches from the end, which finds the tightest run near the name.
    """
    end = _end_of(typed[::-1], folded_candidate[::-1])
    return None if end is None else SCATTERED + 3 + 0.05 * (end - len(typed))


def of_folders(typed: tuple[str, ...], folders: list[str], *, loosely: bool) -> float | None:
    """Matches each typed part with one folder, in order. Skipping a folder, counted from the innermost, costs more.

    With `loosely`, a part may be an abbreviation, and need not occur in one piece.
    """
    total, at = 0.0, len(folders)
    for part in reversed(typed):
        for index in reversed(range(at)):
            if (cost := _of_folder(part, folders[index], loosely)) is not None:
                total += cost + _FAR_FOLDER * (index < at - 1)
                at = index
                break
        else:
            return None
    return total


@functools.lru_cache(maxsize=8192)
def _of_folder(typed: str, folder: str, loosely: bool) -> float | None:
    name = split_name(folder)
    if name.letters.startswith(typed):
        return 0.0 if name.letters == typed else 0.2
    if typed in name.letters:
        cost = by_word_starts(typed, name)
        return cost if cost is not None else INSIDE_A_WORD if len(typed) > 2 else None
    if not loosely or _end_of(typed, name.letters) is None:
        return None
    cost = by_word_starts(typed, name)
    return by_subsequence(typed, name) if cost is None else cost


def _left_over(name: Name, end: int) -> float:
    """Returns the cost of the part of the name that follows the first `end` letters."""
    for index, word in enumerate(name.words):
        end -= len(word)
        if end <= 0:
            return _LEFT_OVER_WORD * max(0, name.stem - index - 1) + (end < 0) * _UNFINISHED
    return 0.0


def _end_of(typed: str, text: str) -> int | None:
    """Returns where the earliest occurrence of `typed` as a subsequence of `text` ends."""
    at = 0
    for letter in typed:
        if not (at := text.find(letter, at) + 1):
            return None
    return at
