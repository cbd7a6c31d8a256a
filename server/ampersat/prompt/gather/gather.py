"""Reads all that a chat's prompt needs into a Snapshot. Every command and every editor feature reads it this way.

`gather` first works out the settings, the model and the system prompt. Then it reads the draft's mentions and the
earlier turns concurrently. Automatic context comes last, because it depends on both. All of it then passes the privacy
gate together. Nothing is fitted to the budget yet: `prompt/plan.py` does that.
"""

import asyncio
import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ampersat import tokens
from ampersat.backends.interface import Model, WindowSource
from ampersat.chat.file import MAX_CHARACTERS, Chat
from ampersat.context.attachment import Attachment, from_record
from ampersat.context.kind import Reading
from ampersat.context.source import Question
from ampersat.errors import AmpersatError, PatternError, RefusedError, StoreError
from ampersat.notice import Notice
from ampersat.processes.threads import in_thread
from ampersat.project.project import Project
from ampersat.project.read_mode import ReadMode
from ampersat.project.scope import Scope
from ampersat.prompt.calls import calls_in, mentions_of, topic_of, words_of
from ampersat.prompt.gather.agent_session import with_session, without_what_it_has
from ampersat.prompt.gather.configuration import ChatSettings, chat_settings
from ampersat.prompt.gather.history import read_history
from ampersat.prompt.gather.mentions import read_draft
from ampersat.prompt.gather.old_images import with_images_fitted
from ampersat.prompt.gather.past_turn import Recorded, Resend, read_recorded
from ampersat.prompt.gather.system_prompt import built_in_prompt, offered_tools, system_prompt
from ampersat.prompt.gather.unsaved import with_unsaved_marked
from ampersat.prompt.snapshot import History, Memo, Snapshot, resolve
from ampersat.store import record_store
from ampersat.store.agent_sessions import session_of
from ampersat.store.records import Record, SentAttachment

_NO_MODEL = Model("none", "none", 32_000, WindowSource.BAD_SETTINGS, 4096)


@dataclass(frozen=True)
class ReadOptions:
    """ReadOptions say how to read a chat. `mode` decides what readers may do, such as fetch a URL."""

    mode: ReadMode
    flags: Mapping[str, Any] = field(default_factory=dict)
    """The last layer of settings, such as `--model`."""
    given: tuple[Attachment, ...] = ()
    """Attachments that no mention names, such as piped input."""
    already_read: Mapping[str, Reading] = field(default_factory=dict)
    """Mentions that this same send has read, so that fitting the prompt a second time fetches no page twice."""
    resend: Resend | None = None
    """An earlier turn to send in place of the draft."""
    path: Path | None = None
    """The chat's file, by which its agent's session, the user's picks and its other requests are found."""
    to_pipe: bool = False
    """Whether the reply is written to a pipe or a file, which the model is then told."""
    caller: Model | None = None
    """Another program's model, to read for in place of the chosen one. It has its own system prompt and tools."""
    calls_prompts: bool = True
    """Whether a line such as `/review` calls a prompt file. In another tool's prompt, or a `caller`'s, it is text."""


def scope_of(project: Project, snapshot: Snapshot, mode: ReadMode) -> Scope:
    """Returns the Scope in which mentions, sources and tools read for this Snapshot."""
    return Scope(project, snapshot.settings, snapshot.gate, mode, snapshot.model, snapshot.chat)


async def gather(
    project: Project,
    chat: Chat,
    options: ReadOptions,
    before: Snapshot | None = None,
    just_read: ChatSettings | None = None,
) -> Snapshot:
    """Reads the settings, the mentions, the history and the automatic context, in threads.

    A mistake that forbids sending becomes a notice of severity `error` and not an exception, so that the editor's
    features go on working. `before` is an earlier Snapshot of this chat, whose records are reused. `just_read` are the
    settings that `chosen_model` gave a moment ago, for the same chat and options.
    """
    resend = options.resend
    snapshot = await in_thread(_begin, project, resend.as_draft(chat) if resend else chat, options, just_read)
    if snapshot.too_long:
        return snapshot
    scope = scope_of(project, snapshot, options.mode)
    recorded = await in_thread(read_recorded, resend, chat, scope) if resend else Recorded()
    readings, history, other_records = await asyncio.gather(
        read_draft(snapshot, scope, {**options.already_read, **recorded.readings}),
        in_thread(_history, scope, before.history if before else None, recorded.changes),
        in_thread(_other_records, project, options.path, chat),
    )
    snapshot = with_images_fitted(replace(snapshot, readings=readings, history=history, other_records=other_records))
    snapshot = await in_thread(_with_words, snapshot)
    automatic = recorded.automatic
    if options.mode.adds_automatic_context and recorded.sources_to_ask != ():
        from ampersat.prompt.gather.automatic import read_automatic

        question = await in_thread(_question, snapshot, scope)
        fresh = await read_automatic(question, history, recorded.sources_to_ask)
        automatic = replace(fresh, pieces=(*fresh.pieces, *automatic.pieces))
    snapshot = await in_thread(_cleaned, replace(snapshot, automatic=automatic), project)
    if snapshot.model.is_agent and options.mode.continues_session:
        session = await in_thread(session_of, project.store, options.path, project.workspace.roots)
        snapshot = await in_thread(with_session, replace(snapshot, session=session), project)
        return without_what_it_has(snapshot, project)
    return snapshot


def chosen_model(project: Project, chat: Chat, options: ReadOptions) -> tuple[Model, ChatSettings]:
    """Returns the model that `gather` will choose, and the settings. It blocks, and leaves mistakes to `gather`."""
    read = settings, _ = chat_settings(project, chat, options.flags, options.path)
    try:
        return project.models.describe(settings, online=settings.model is None), read
    except AmpersatError:
        return _NO_MODEL, read


def same_history(chat: Chat, other: Chat) -> bool:
    """Returns whether two chats differ only in their drafts. It is quick when they share parsed messages."""
    earlier, others = chat.messages[: chat.draft_index], other.messages[: other.draft_index]
    return chat.front_matter == other.front_matter and earlier == others


def with_draft(snapshot: Snapshot, chat: Chat) -> Snapshot:
    """Returns the Snapshot updated for a chat that differs only in its draft. It reads nothing, and runs no hook."""
    try:
        return replace(snapshot, chat=chat, words=snapshot.gate.mask(words_of(chat.draft.body, snapshot.readings)))
    except PatternError as error:
        return _failed(replace(snapshot, chat=chat, words=""), error)


async def catch_up(project: Project, snapshot: Snapshot, chat: Chat) -> Snapshot:
    """Updates a Snapshot after an edit, reading only new mentions and, if earlier turns have changed, the history.

    The settings and the automatic context stay as they were.
    """
    scope = replace(scope_of(project, snapshot, ReadMode.TYPING), chat=chat)
    readings = await read_draft(snapshot, scope, snapshot.readings)
    same = same_history(chat, snapshot.chat)
    history = snapshot.history if same else await in_thread(_history, scope, snapshot.history)
    snapshot = with_images_fitted(replace(snapshot, readings=readings, history=history, memo=Memo()))
    snapshot = snapshot if same else await in_thread(with_session, replace(snapshot, chat=chat), project)
    return with_draft(await in_thread(_cleaned, snapshot, project), chat)


def _with_words(snapshot: Snapshot) -> Snapshot:
    """Adds the draft's words, with the text of each prompt file that they call."""
    gate = snapshot.gate
    try:
        return replace(
            snapshot, words=gate.mask(gate.screen(words_of(snapshot.chat.draft.body, snapshot.readings)).text)
        )
    except AmpersatError as error:
        return _failed(snapshot, error)


def _question(snapshot: Snapshot, scope: Scope) -> Question:
    """Returns what the automatic sources are asked."""
    body, gate, readings = snapshot.chat.draft.body, snapshot.gate, snapshot.readings
    words = snapshot.words
    if calls := calls_in(body, readings):
        # The words hold the same arguments, so a pattern that fails on those has been reported.
        with contextlib.suppress(PatternError):
            words = gate.mask(gate.screen(topic_of(body, readings)).text)
    resolved = (*resolve(body.mentions, readings), *(each for _, call in calls for each in mentions_of(call, readings)))
    mentioned = (a for reading in (*(reading for _, reading in resolved), *snapshot.given) for a in reading.attachments)
    return Question(scope, words, tuple(mentioned), _previous_context(snapshot.history))


def _cleaned(snapshot: Snapshot, project: Project) -> Snapshot:
    """Passes what was read for the draft through the gate, all at once, so that a hook runs once.

    If the gate fails, the attachments are dropped, since they may be unmasked.
    """
    snapshot = with_unsaved_marked(snapshot, project.workspace)
    read = snapshot.system, snapshot.words, tuple(snapshot.readings.values()), snapshot.given, snapshot.automatic.pieces
    try:
        system, words, readings, given, pieces = snapshot.gate.clean(read)
    except AmpersatError as error:
        snapshot = _failed(snapshot, error)
        system, words, given, pieces = built_in_prompt(), snapshot.words, (), ()
        readings = tuple(Reading(r.length, "denied") if r.attachments else r for r in snapshot.readings.values())
    attachments = (*(a for r in (*readings, *given) for a in r.attachments), *(piece.attachment for piece in pieces))
    # Token counts are cached, so counting in this thread saves the event loop from doing it.
    for text in (system, words, *(attachment.text for attachment in attachments)):
        tokens.estimate(text)
    return replace(
        snapshot,
        system=system,
        words=words,
        readings=dict(zip(snapshot.readings, readings, strict=True)),
        given=given,
        automatic=replace(snapshot.automatic, pieces=pieces),
    )


def _failed(snapshot: Snapshot, error: AmpersatError) -> Snapshot:
    """Adds an error that forbids sending, unless the Snapshot has it already."""
    notice = Notice("settings", str(error), "error")
    return snapshot if notice in snapshot.all_notices else replace(snapshot, notices=(*snapshot.notices, notice))


def _history(scope: Scope, before: History | None, changes: Sequence[SentAttachment] | None = None) -> History:
    """Reads the earlier turns. A failure becomes an error notice."""
    try:
        return read_history(scope, before, changes)
    except AmpersatError as error:
        return History(notices=(Notice("settings", str(error), "error"),))


def _other_records(project: Project, path: Path | None, chat: Chat) -> tuple[Record, ...]:
    if not path:
        return ()
    try:
        return tuple(record_store.standing_alone(project.store, path, (each.id for each in chat.messages if each.id)))
    except StoreError:
        # Reading the history reports a store that cannot be read.
        return ()


def _previous_context(history: History) -> tuple[Attachment, ...]:
    """Returns the automatic context that the previous turn sent for that turn alone."""
    record = history.turns[-1].record if history.turns else None
    return tuple(from_record(piece.sent) for piece in record.automatic if piece.role == "turn") if record else ()


def _begin(project: Project, chat: Chat, options: ReadOptions, just_read: ChatSettings | None) -> Snapshot:
    """Reads what the other readers depend on: the settings, the model, the system prompt and the tools."""
    settings, notices = just_read or chat_settings(project, chat, options.flags, options.path)
    snapshot = Snapshot(chat, settings, project.workspace.gate, _NO_MODEL, built_in_prompt(), "")
    snapshot = replace(snapshot, calls_prompts=options.calls_prompts and not options.caller)
    try:
        model = options.caller or project.models.describe(settings, online=options.mode.asks_about_model)
        snapshot = replace(snapshot, model=model)
        if snapshot.too_long:
            raise RefusedError(f"this chat has over {MAX_CHARACTERS:,} characters; start a new one")
        snapshot = replace(snapshot, given=tuple(Reading(0, attachments=(a,)) for a in options.given))
        if not options.caller:
            scope = scope_of(project, snapshot, options.mode)
            tools = offered_tools(scope)
            snapshot = replace(snapshot, system=system_prompt(scope, tools, to_pipe=options.to_pipe), tools=tools)
    except AmpersatError as error:
        notices += (Notice("settings", str(error), "error"),)
    return replace(snapshot, notices=notices)
