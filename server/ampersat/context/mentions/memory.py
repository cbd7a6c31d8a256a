"""Reads `@~name`: the memory note of that name, or else the notes that contain those words."""

import difflib
import re
import unicodedata

from ampersat.chat.mentions import Mention, spellings, write_mention
from ampersat.context.kind import Completion, Kind, Location, Reading, unresolved
from ampersat.context.memory.notes import Note, notes, read_notes
from ampersat.context.memory.recall import keywords, recall
from ampersat.errors import DeniedError, UnreadableError
from ampersat.notice import Fix, Notice
from ampersat.project.scope import Scope
from ampersat.wording import counted, list_some, shortened

MAX_MATCHES = 10


def _read(mention: Mention, scope: Scope) -> Reading:
    known = notes(scope.project)
    if not known:
        advice = "write one with `/remember TEXT`, or save it as .ampersat/memory/NAME.md"
        return unresolved(mention.likeliest.length, f"there are no notes yet; {advice}")
    candidates = list(mention.candidates())
    for candidate in candidates:
        spelled = set(map(_folded, spellings(candidate.target)))
        if named := [note for note in known if spelled & {_folded(note.name), _folded(note.name + note.path.suffix)}]:
            return _by_name(candidate.length, named, scope)
    typed = next((c for c in candidates if re.fullmatch(r"[\w+-]*\w", c.target)), next(iter(candidates)))
    if mention.quoted is None and not re.fullmatch(r"[\w+-]+", typed.target):
        typed = mention.likeliest
    return _by_words(typed.length, typed.target, known, scope)


def _by_name(length: int, named: list[Note], scope: Scope) -> Reading:
    """Attaches the notes of one name. There may be two: the project's and the user's."""
    try:
        read = [(note, file) for note in named if (file := note.read(scope)).text.strip()]
    except (DeniedError, UnreadableError) as error:
        return Reading.failed(length, error)
    if not read:
        return unresolved(length, f"the note {named[0].name} is empty; write in {named[0].path}")
    attachments = tuple(note.attachment(file) for note, file in read)
    return Reading(length, attachments=attachments, location=Location(read[0][0].path))


def _by_words(length: int, words: str, known: list[Note], scope: Scope) -> Reading:
    """Attaches the best of the notes that contain every keyword in `words`."""
    read, notices = read_notes(scope)
    wanted = set(keywords(words).values())
    found = [each for each in recall(words, read) if set(each.shared) >= wanted]
    if not found:
        names = difflib.get_close_matches(words.lower(), dict.fromkeys(note.name for note in known))
        near = [write_mention(name, sigil="~") for name in names]
        advice = f"did you mean {near[0]}?" if near else f"the notes are {list_some([note.name for note in known])}"
        fixes = (Fix(f"Change to {text}", text) for text in near)
        return unresolved(length, f"no note is named {shortened(words)} or contains those words; {advice}", *fixes)
    if found[MAX_MATCHES:]:
        notices.append(
            Notice("cut", f"{len(found)} notes match and the best {MAX_MATCHES} are sent; add a word", "info")
        )
    attachments = tuple(each.note.attachment(each.file, each.text) for each in found[:MAX_MATCHES])
    about = f"{counted(len(found), 'matching note')}: {list_some([each.note.name for each in found])}"
    return Reading(
        length, attachments=attachments, notices=tuple(notices), location=Location(found[0].note.path), about=about
    )


def _complete(typed: str, scope: Scope, limit: int) -> list[Completion]:
    """Offers notes that match by name, then by content. If none does, it offers names that are spelled similarly."""
    wanted = _folded(typed.strip('"'))
    texts = {note.name: file.text for note, file in reversed(read_notes(scope)[0])}
    names = sorted(texts, key=lambda name: (not _folded(name).startswith(wanted), wanted not in _folded(name), name))
    found = [name for name in names if wanted in _folded(name) or wanted in _folded(texts[name])]
    return [
        Completion(write_mention(name, sigil="~"), shortened(texts[name].lstrip("# \n")))
        for name in (found or difflib.get_close_matches(wanted, names))[:limit]
    ]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


KIND = Kind("A memory note, by its name or its words", _read, _complete)
