"""Collects automatic context, which is what Ampersat adds without a mention, from the enabled sources."""

import asyncio
import contextlib
from collections.abc import Sequence

from ampersat.context.attachment import Attachment
from ampersat.context.rules.effects import effects
from ampersat.context.source import Piece, Question, SourceResult
from ampersat.context.sources import source_named
from ampersat.crashes import record_crash
from ampersat.errors import AmpersatError, PatternError, SettingsError
from ampersat.gitignore import Patterns
from ampersat.notice import Notice
from ampersat.processes.threads import in_thread
from ampersat.prompt.snapshot import Automatic, History
from ampersat.settings.schema import SourceName
from ampersat.settings.sources import BY_PRIORITY
from ampersat.store.records import Item


async def read_automatic(question: Question, history: History, only: Sequence[str] | None = None) -> Automatic:
    """Asks every enabled source, or `only` some, concurrently. Returns their pieces in order of priority."""
    scope = question.scope
    names = [source.name for source in BY_PRIORITY if source.name in scope.settings.sources]
    names = [name for name in names if only is None or name in only]
    if not names:
        return Automatic()
    await in_thread(_import, names)
    answers = await asyncio.gather(*(in_thread(_ask, name, question, history) for name in names))
    return await in_thread(_combined, dict(zip(names, answers, strict=True)), question)


def summary_key(history: History) -> str:
    """Returns a key that changes when the chat is compacted, which is when the codemap may be rebuilt."""
    return str(history.covered)


def _import(names: Sequence[str]) -> None:
    """Imports the sources before any starts, since one that lists the project's files is slow beside a busy thread."""
    # `_ask` meets the same failure, and reports it.
    with contextlib.suppress(Exception):
        for name in names:
            source_named(name)


def _ask(name: SourceName, question: Question, history: History) -> SourceResult:
    """Asks one source. A failure becomes a notice."""
    try:
        source = source_named(name)
        if question.scope.model.embedded and not source.for_embedded_model:
            return SourceResult()
        return (name == "codemap" and _fixed_map(question, history)) or source.find(question)
    except PatternError as error:
        return SourceResult(notices=(Notice("settings", str(error), "error"),))
    except AmpersatError as error:
        return SourceResult(notices=(Notice("source", f"{name} is left out: {error}"),))
    except Exception as error:
        return SourceResult(notices=(Notice("source", record_crash(error, f"asking the source {name}")),))


def _fixed_map(question: Question, history: History) -> SourceResult | None:
    """Returns the codemap that the chat has been using, unless the user has since denied or excluded a file on it."""
    record, scope = history.last_record, question.scope
    if not record or record.codemap is None or record.codemap_for != summary_key(history):
        return None
    excluded = Patterns(scope.settings.exclude)
    if any(map(excluded.matches, record.codemap_files)) or scope.gate.denied_among(record.codemap_files):
        return None
    attachment = Attachment("codemap", "codemap", record.codemap, names=record.codemap_files)
    return SourceResult((Piece("codemap", attachment, "fixed for this chat", "map"),))


def _combined(answers: dict[SourceName, SourceResult], question: Question) -> Automatic:
    """Merges the sources' results, and sets aside the pieces that a setting or a rule excludes."""
    notices = [notice for found in answers.values() for notice in found.notices]
    try:
        by_user = Patterns(question.scope.settings.exclude)
    except SettingsError as error:
        return Automatic(notices=(Notice("settings", f"exclude: {error}", "error"),))
    by_rule = effects(question)
    pieces, withheld = [], []
    for name, found in answers.items():
        withheld += [Item(name, relpath, 0, "denied", reason) for relpath, reason in found.denied]
        if found.pending:
            withheld.append(Item(name, name, 0, "pending", "the index is still being built"))
        for piece in found.pieces:
            path = piece.attachment.path
            if path and by_user.matches(path):
                withheld.append(Item(piece.source, piece.attachment.label, 0, "dropped", "excluded by a setting"))
            elif path and piece.role == "turn" and by_rule.excludes(path):
                withheld.append(Item(piece.source, piece.attachment.label, 0, "dropped", "excluded by a rule"))
            else:
                pieces.append(piece)
    notes = dict.fromkeys(note for found in answers.values() for note in found.notes)
    return Automatic(tuple(pieces), tuple(withheld), tuple(dict.fromkeys(notices)), tuple(notes))
