"""Works out what an agent has already, so that it is not sent again: its session's history, and its instructions."""

import hashlib
from dataclasses import replace

from ampersat.chat.file import Chat
from ampersat.context.attachment import Attachment
from ampersat.context.source import Piece
from ampersat.project.project import Project
from ampersat.prompt.envelope import envelope
from ampersat.prompt.snapshot import Memo, Snapshot
from ampersat.settings.known_agents import KNOWN_AGENTS
from ampersat.store.agent_sessions import AgentSession, SeenFile
from ampersat.store.records import Item, SentAttachment
from ampersat.wording import list_some

IN_SESSION = "the agent's session has it"
_MAX_NAMED = 50


def session_version(project: Project, snapshot: Snapshot, chat: Chat, turns: int) -> str:
    """Returns a digest of a chat's first turns and of all else that a session depends on. A change ends the session."""
    policy, summary = snapshot.gate.policy, snapshot.chat.summary
    said = [
        (turn.message.body.words, turn.reply and (turn.reply.id, turn.reply.body.text))
        for turn in chat.all_turns[:turns]
    ]
    agent = snapshot.model.id, snapshot.model.settings.command, project.root, snapshot.system
    return _digest(ascii((agent, policy.privacy, policy.hooks, summary and summary.body.text, said)))


def piece_digest(attachment: Attachment) -> str:
    return _digest(ascii((attachment.label, attachment.text)))


def with_session(snapshot: Snapshot, project: Project) -> Snapshot:
    """Marks the history as held by the chat's session, if that has seen exactly this and no file that is now denied."""
    session, chat = snapshot.session, snapshot.chat
    if not session or session.version != session_version(project, snapshot, chat, len(chat.turns)):
        return snapshot
    if snapshot.gate.denied_among(session.files):
        return snapshot
    changes = snapshot.gate.mask_all(_changes(session, project))
    return replace(snapshot, history=replace(snapshot.history, is_in_session=True, changes=changes, memo=Memo()))


def _changes(session: AgentSession, project: Project) -> tuple[SentAttachment, ...]:
    """Names the session's files that have changed since its last turn, as by an undo. The agent can read them."""
    workspace = project.workspace
    unsaved = workspace.unsaved_among(stamp.relpath for stamp in session.stamps)
    relpaths = tuple(
        stamp.relpath
        for stamp in session.stamps
        if stamp.relpath in unsaved or stamp != SeenFile.of(stamp.relpath, workspace.roots)
    )
    if not relpaths:
        return ()
    text = envelope("changed", [("note", "changed since your last turn")], list_some(list(relpaths), _MAX_NAMED))
    return (SentAttachment("files changed since its last turn", text, "changed", cut=True, names=relpaths),)


def without_what_it_has(snapshot: Snapshot, project: Project) -> Snapshot:
    """Sets aside the automatic context that the agent loads itself, or that its session has been sent."""
    pieces, withheld = [], list(snapshot.automatic.withheld)
    session = snapshot.continued_session
    for piece in snapshot.automatic.pieces:
        if _loads_itself(piece, snapshot, project):
            why = f"{snapshot.model.id} loads it itself"
        elif session and (piece.role == "map" or piece_digest(piece.attachment) in session.pieces):
            why = IN_SESSION
        else:
            pieces.append(piece)
            continue
        withheld.append(Item(piece.source, piece.attachment.label, 0, "dropped", why, is_repeat=True))
    return replace(snapshot, automatic=replace(snapshot.automatic, pieces=tuple(pieces), withheld=tuple(withheld)))


def _loads_itself(piece: Piece, snapshot: Snapshot, project: Project) -> bool:
    """An agent starts with the files in its own folder and those above it. It may never come to the others."""
    if piece.role != "instructions":
        return False
    known = KNOWN_AGENTS.get(snapshot.model.id)
    names = snapshot.model.settings.agent_loads
    own = {folder / name for folder in (project.root, *project.root.parents) for name in names}
    starts = (route[0] for route in piece.routes if len(route) == 1 or (known and known.follows_imports))
    return any(project.workspace.roots.path(relpath) in own for relpath in starts)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
