"""Finding the passages of notes that share words with a text."""

import functools
import math
import re
from collections import Counter
from dataclasses import dataclass

from ampersat.context.memory.notes import Note
from ampersat.index.search import terms
from ampersat.workspace.files import File

SHORT_NOTE = 600
_COMMON = """
a about after again all also am an and any are as at be because been before being both but by can could did do does
doing done don each else for from get got had has have he hello her here hi him his how i if in into is isn it its just
know let like ll make may me might more most much must my need no not note notes now of off ok on once one only or other
our out over please re same she should so some such tell than thank thanks that the their them then there these they
thing this those to too up us use ve very want was way we were what when where which while who why will with would yes
you your
"""
_PASSAGE_END = re.compile(r"\n[ \t]*\n+(?=\S)|\n(?=[-*+] |\d+[.)] |#{1,6} )")


@dataclass(frozen=True)
class Recalled:
    """`text` is the passages that match, or None for the whole note. `shared` holds the words that they share."""

    note: Note
    file: File
    text: str | None
    shared: tuple[str, ...]
    score: float


def keywords(text: str) -> dict[str, str]:
    """Each telling term of a text, with a word in which it stands."""
    common = _common_terms()
    return {term: word for word in re.findall(r"\w+", text) for term in terms.spelled(word) if term not in common}


def recall(words: str, read: list[tuple[Note, File]]) -> list[Recalled]:
    """The notes that share a word with `words`, best first. Rare words count most, and names twice."""
    wanted = keywords(words)
    passages = {note: _passages(file.text) for note, file in read}
    names = {note: keywords(note.name).keys() & wanted.keys() for note in passages}
    held = {note: names[note].union(*(wanted.keys() & found for _, found in own)) for note, own in passages.items()}
    holders = Counter(term for shared in held.values() for term in shared)
    recalled = []
    for note, file in read:
        if shared := held[note]:
            score = sum(math.log(1 + len(read) / holders[term]) * (1 + (term in names[note])) for term in shared)
            matching = [text for text, found in passages[note] if found & shared]
            whole = names[note] or len(file.text) <= SHORT_NOTE or len(matching) == len(passages[note])
            text = None if whole else "\n\n".join([*matching, "[... the rest of the note is omitted ...]\n"])
            said = tuple(dict.fromkeys(word for term, word in wanted.items() if term in shared))
            recalled.append(Recalled(note, file, text, said, score))
    return sorted(recalled, key=lambda each: -each.score)


@functools.cache
def _common_terms() -> frozenset[str]:
    return frozenset(map(terms.stem, _COMMON.split()))


@functools.lru_cache(maxsize=1024)
def _passages(text: str) -> list[tuple[str, frozenset[str]]]:
    """Paragraphs and list items with their terms, among which are those of the heading above."""
    passages, heading, waiting = [], "", ""
    for piece in _PASSAGE_END.split(text.strip()):
        passage, waiting = waiting + piece, ""
        if re.match(r"#{1,6} ", piece) and passage.count("```") == 0:
            heading = piece.partition("\n")[0]
        if piece == heading or passage.count("```") % 2:
            waiting = f"{passage}\n"
        else:
            passages.append((passage, frozenset(keywords(f"{heading} {passage}"))))
    return [*passages, (waiting, frozenset(keywords(waiting)))] if waiting else passages
