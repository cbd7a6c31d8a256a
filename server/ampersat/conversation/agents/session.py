"""Opens an agent's session for a turn, and notes afterwards what it has seen, so that the next turn can go on in it."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ampersat.conversation.agents.choices import wanted
from ampersat.conversation.reply import Reply
from ampersat.conversation.view import ChatView, changed
from ampersat.notice import Notice
from ampersat.processes.threads import in_thread
from ampersat.project.project import Project
from ampersat.prompt.gather.agent_session import piece_digest, session_version
from ampersat.prompt.plan import Plan
from ampersat.store.agent_sessions import AgentSession, SeenFile, forget_session

if TYPE_CHECKING:
    from ampersat.backends.agents.agent import Agent, Session


async def open_session(project: Project, view: ChatView, plan: Plan, agent: "Agent") -> "Session":
    """Resumes the session that the Plan counts on, or opens a new one, and sets its mode and its model."""
    earlier = plan.snapshot.continued_session
    session = await (agent.resume_session(earlier.id, earlier.version) if earlier else agent.new_session())
    for kind, value in (await in_thread(wanted, project, view.path, plan.model)).items():
        if kind in session.offers:
            await agent.pick(session, kind, value)
        else:
            view.notify(Notice("model", f"{plan.model.id} offers no {kind}s, so {value} was not set; upgrade it"))
    # If the turn fails or this process is killed, the session will have seen more than the chat holds.
    session.version = ""
    await in_thread(forget_session, project.store, view.path)
    return session


def after_turn(project: Project, plan: Plan, reply: Reply, key: str, used: Iterable[Path]) -> AgentSession:
    """Describes the session `key`, whose agent has just written `reply` and has read or changed the files `used`.

    It has seen the chat as it was sent, whatever the user has typed since. It blocks.
    """
    snapshot, fit, roots = plan.snapshot, plan.fit, project.workspace.roots
    earlier = snapshot.continued_session or AgentSession(key, "")
    chat = changed(reply.asked, replace(reply, opened=False).next_edit)
    turn = chat.turn_at(chat.messages[reply.index].start)
    mentioned = [*fit.history.attachments, *(each.sent for group in fit.mentions for each in group if each.sent)]
    automatic = [(piece, each.sent) for piece, each in fit.pieces if each.sent]
    # A new session would not keep the agent from a file that is denied already.
    watched = {roots.relpath(path) for path in used if not snapshot.gate.refusal(path)}
    watched.update((sent.path for sent in mentioned if sent.path), (stamp.relpath for stamp in earlier.stamps))
    files = watched.union(earlier.files, *(sent.files for sent in (*mentioned, *(sent for _, sent in automatic))))
    files.update(*(fitted.past.tool_files for fitted in fit.history.turns))
    whole = (piece for piece, sent in automatic if piece.role == "instructions" or not sent.cut)
    return AgentSession(
        key,
        session_version(project, snapshot, chat, turn.number if turn else 0),
        tuple(sorted(files)),
        tuple(sorted({*earlier.pieces, *(piece_digest(piece.attachment) for piece in whole)})),
        tuple(SeenFile.of(relpath, roots) for relpath in sorted(watched)),
    )
