"""Finds the passages of memory notes that share words with a text."""

import functools
import math
import re
from collections import Counter
from dataclasses import dataclass

from ampersat.context.memory.notes import Note
from ampersat.index.search import terms
from ampersat.workspace.files import File

SHORT_NOTE = 600
"""A matching note of up to this many characters is sent whole."""
_STOP_WORDS = """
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
    """A note that matches a text.

    `text` is its matching passages, or None if the whole note is to be sent. `shared` holds the words that matched.
    """

    note: Note
    file: File
    text: str | None
    shared: tuple[str, ...]
    score: float


def keywords(text: str) -> dict[str, str]:
    """Maps each search term of a text, except stop words, to a word of the text in which it occurs."""
    stop_terms = _stop_terms()
    return {term: word for word in re.findall(r"\w+", text) for term in terms.terms_of(word) if term not in stop_terms}


def recall(words: str, read: list[tuple[Note, File]]) -> list[Recalled]:
    """Returns the notes in `read` that share a word with `words`, best first.

    Rare words count most, and a word in a note's name counts twice.
    """
    wanted = keywords(words)
    passages = {note: _passages(file.text) for note, file in read}
    names = {note: keywords(note.name).keys() & wanted.keys() for note in passages}
    matched = {note: names[note].union(*(wanted.keys() & found for _, found in own)) for note, own in passages.items()}
    note_counts = Counter(term for shared in matched.values() for term in shared)
    recalled = []
    for note, file in read:
        if shared := matched[note]:
            score = sum(math.log(1 + len(read) / note_counts[term]) * (1 + (term in names[note])) for term in shared)
            matching = [text for text, found in passages[note] if found & shared]
            whole = names[note] or len(file.text) <= SHORT_NOTE or len(matching) == len(passages[note])
            text = None if whole else "\n\n".join([*matching, "[... the rest of the note is omitted ...]\n"])
            shared_words = tuple(dict.fromkeys(word for term, word in wanted.items() if term in shared))
            recalled.append(Recalled(note, file, text, shared_words, score))
    return sorted(recalled, key=lambda each: -each.score)


@functools.cache
def _stop_terms() -> frozenset[str]:
    return frozenset(map(terms.stem, _STOP_WORDS.split()))


@functools.lru_cache(maxsize=1024)
def _passages(text: str) -> list[tuple[str, frozenset[str]]]:
    """Splits a note into paragraphs and list items, each with its terms and those of the heading above it."""
    passages, heading, unfinished = [], "", ""
    for piece in _PASSAGE_END.split(text.strip()):
        passage, unfinished = unfinished + piece, ""
        if re.match(r"#{1,6} ", piece) and passage.count("```") == 0:
            heading = piece.partition("\n")[0]
        if piece == heading or passage.count("```") % 2:
            unfinished = f"{passage}\n"
        else:
            passages.append((passage, frozenset(keywords(f"{heading} {passage}"))))
    return [*passages, (unfinished, frozenset(keywords(unfinished)))] if unfinished else passages
