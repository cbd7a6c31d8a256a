"""All the reading that a Plan needs, done off the event loop."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ampersat import tokens
from ampersat.backends.interface import Model
from ampersat.chat.file import FORMAT, MAX_CHARACTERS, Chat
from ampersat.chat.mentions import Mention
from ampersat.context.attachment import Attachment, from_record
from ampersat.context.kind import Reading
from ampersat.context.rules.agents import system_prompt
from ampersat.context.source import Question
from ampersat.errors import AmpersatError, RefusedError, SettingsError
from ampersat.notice import Notice
from ampersat.processes.threads import in_thread
from ampersat.project.project import Project
from ampersat.project.scope import Scope
from ampersat.prompt.gather.history import read_history
from ampersat.prompt.gather.mentions import distinct, gated, read_mention, resolve
from ampersat.prompt.snapshot import History, Memo, Snapshot
from ampersat.settings.layers import Layer
from ampersat.settings.schema import Settings
from ampersat.yaml_text import YamlError

SYSTEM = (
    "You are helping a programmer with their project. Tagged blocks hold files and other material, for reference; "
    "the programmer's own message comes after them. Be direct and brief. Cite code as path:line, and put a file's "
    "path after the language on a code block that changes it. Say so if you need something that is not shown."
)
# Every token costs the embedded model time, and a small model follows few instructions.
SHORT_SYSTEM = "Answer the question briefly, using the files given."
SMALLEST_WINDOW_FOR_TOOLS = 4000
_NO_MODEL = Model("none", "none", 32_000, "nothing, since the settings are wrong", 4096, assumed=True)
_READERS = 4


@dataclass(frozen=True)
class Occasion:
    """Why a chat is being read. `flags` are the last layer of settings; see Scope for `settling` and `sending`.

    `read` holds mentions that this very send has read already, so that fitting it again fetches no page twice.
    """

    settling: bool = False
    sending: bool = False
    online: bool = True
    automatic: bool = True
    flags: Mapping[str, Any] = field(default_factory=dict)
    given: tuple[Attachment, ...] = ()
    read: Mapping[str, Reading] = field(default_factory=dict)


def scope_of(project: Project, snapshot: Snapshot, occasion: Occasion | None = None) -> Scope:
    occasion = occasion or Occasion()
    return Scope(project, snapshot.settings, snapshot.model, snapshot.chat, occasion.settling, occasion.sending)


async def gather(project: Project, chat: Chat, occasion: Occasion, before: Snapshot | None = None) -> Snapshot:
    """Reads everything afresh. What refuses the turn is a notice of severity `error`, so that editing goes on."""
    snapshot = await in_thread(_begin, project, chat, occasion)
    if snapshot.too_long:
        return snapshot
    scope = scope_of(project, snapshot, occasion)
    readings, history = await asyncio.gather(
        _read_all(distinct(chat.draft.body), scope, occasion.read),
        in_thread(_history, scope, before.history if before else None),
    )
    snapshot = replace(snapshot, readings=readings, history=history)
    if not occasion.automatic:
        return snapshot
    from ampersat.prompt.gather.automatic import read_automatic

    mentioned = (a for _, reading in resolve(chat.draft.body.mentions, readings) for a in reading.attachments)
    question = Question(scope, snapshot.words, (*mentioned, *occasion.given), _last_seen(history))
    return replace(snapshot, automatic=await read_automatic(question, history))


def same_past(chat: Chat, other: Chat) -> bool:
    """Whether all but the draft is the same, and in the same place. Reused messages make this quick."""
    earlier, others = chat.messages[: chat.draft_index], other.messages[: other.draft_index]
    return chat.front_matter == other.front_matter and earlier == others


def retyped(project: Project, snapshot: Snapshot, chat: Chat) -> Snapshot:
    """The snapshot for a chat with the same past and another draft. It reads nothing."""
    return replace(snapshot, chat=chat, words=project.workspace.gate.mask(chat.draft.body.words))


async def catch_up(project: Project, snapshot: Snapshot, chat: Chat) -> Snapshot:
    """Reads only what typing has made new. The settings and the automatic context stay as they were."""
    scope = replace(scope_of(project, snapshot), chat=chat)
    readings = await _read_all(distinct(chat.draft.body), scope, snapshot.readings)
    same = same_past(chat, snapshot.chat)
    history = snapshot.history if same else await in_thread(_history, scope, snapshot.history)
    return replace(retyped(project, snapshot, chat), readings=readings, history=history, memo=Memo())


async def _read_all(mentions: Sequence[Mention], scope: Scope, known: Mapping[str, Reading]) -> dict[str, Reading]:
    def read(share: Sequence[Mention]) -> dict[str, Reading]:
        return {mention.typed: read_mention(mention, scope) for mention in share}

    unread = [mention for mention in mentions if mention.typed not in known]
    shares = filter(None, (unread[start::_READERS] for start in range(_READERS)))
    results = await asyncio.gather(*(in_thread(read, share) for share in shares))
    kept = {mention.typed: known[mention.typed] for mention in mentions if mention.typed in known}
    return kept | {typed: reading for result in results for typed, reading in result.items()}


def _history(scope: Scope, before: History | None) -> History:
    try:
        return read_history(scope, before)
    except AmpersatError as error:
        return History(notices=(Notice("settings", str(error), "error"),))


def _last_seen(history: History) -> tuple[Attachment, ...]:
    record = history.turns[-1].record if history.turns else None
    return tuple(from_record(piece.sent) for piece in record.automatic if piece.role == "turn") if record else ()


def _begin(project: Project, chat: Chat, occasion: Occasion) -> Snapshot:
    """The settings, the model and the stable front."""
    from ampersat.backends.models.describe import describe

    notices: list[Notice] = []
    settings = _settings(project, chat, occasion, notices)
    snapshot = Snapshot(chat, settings, _NO_MODEL, SYSTEM, "")
    try:
        model = describe(settings, online=occasion.online)
        snapshot = replace(snapshot, model=model)
        if snapshot.too_long:
            raise RefusedError(f"this chat has over {MAX_CHARACTERS:,} characters; go on in a new one")
        gate = project.workspace.gate
        snapshot = replace(
            snapshot,
            words=gate.clean(chat.draft.body.words),
            given=tuple(Reading(0, attachments=(gated(attachment, gate),)) for attachment in occasion.given),
        )
        own = system_prompt(scope_of(project, snapshot))
        snapshot = replace(snapshot, system=gate.clean(own) if own else SHORT_SYSTEM if model.embedded else SYSTEM)
        if settings.tools and model.tools and not model.embedded and model.window >= SMALLEST_WINDOW_FOR_TOOLS:
            from ampersat.tools import specs

            snapshot = replace(snapshot, tools=specs())
    except AmpersatError as error:
        notices.append(Notice("settings", str(error), "error"))
    tokens.count(snapshot.system), tokens.count(snapshot.words)
    return replace(snapshot, notices=tuple(notices))


def _settings(project: Project, chat: Chat, occasion: Occasion, notices: list[Notice]) -> Settings:
    """If the front matter is wrong the other layers still hold, and if they are, the defaults."""
    place = (0, chat.front_end)
    try:
        options = chat.options()
    except YamlError as error:
        notices.append(Notice("settings", f"front matter, line {error.line + 1}: {error}", "error", place))
        options = {}
    options.pop("title", None)
    version = options.pop("format", FORMAT)
    if not isinstance(version, int | float) or version > FORMAT:
        message = f"this chat has format {version} and this Ampersat reads format {FORMAT}; upgrade it"
        notices.append(Notice("format", message, "error", place))
    for layers in ((Layer("front matter", options), Layer("flags", occasion.flags)), ()):
        try:
            merged = project.configure(*layers)
        except SettingsError as error:
            notices.append(Notice("settings", str(error), "error", place if str(error).startswith("front") else None))
        else:
            notices += [replace(n, span=place) if n.message.startswith("front") else n for n in merged.notices]
            return merged.settings
    return Settings(sources=())
