"""Sends a Plan to an agent, and records the turn. It does for an agent what `answer.py` does for a model.

The agent's session is opened or resumed, the work tree gets a checkpoint, and the prompt runs. However that ends, the
reply lists the files that changed, and the chat notes what the session has seen.
"""

import contextlib
import hashlib
from collections.abc import AsyncIterator
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from ampersat.atomic import write_atomically
from ampersat.backends.agents import facts
from ampersat.backends.interface import Finished, Model, Request
from ampersat.changes.agent.tracking import Changed, TurnChanges
from ampersat.conversation.agents.choices import running_agent
from ampersat.conversation.agents.listener import TurnListener
from ampersat.conversation.agents.session import after_turn, open_session
from ampersat.conversation.endings import early_ending
from ampersat.conversation.recorder import TurnRecorder
from ampersat.conversation.reply import Reply
from ampersat.conversation.transcript import Transcript
from ampersat.conversation.view import ChatView
from ampersat.errors import AmpersatError, ModelError
from ampersat.notice import Notice
from ampersat.privacy.gate import Released
from ampersat.processes.threads import in_thread, to_its_end
from ampersat.progress import Progress
from ampersat.project.project import Project
from ampersat.prompt.layout import lay_out
from ampersat.prompt.plan import Plan
from ampersat.settings.home import state_folder
from ampersat.store.agent_sessions import keep_session
from ampersat.store.records import AgentTurn, Record

if TYPE_CHECKING:
    from ampersat.backends.agents.agent import Agent, Session


@contextlib.asynccontextmanager
async def started(project: Project, view: ChatView, model: Model) -> AsyncIterator["Agent"]:
    """Lends the agent for a turn. This comes before the Plan, which depends on whether the agent takes images."""
    view.progress(Progress(f"Starting {model.id}"))
    async with running_agent(project, model) as agent:
        if await in_thread(_is_first_use, model):
            warning = "reads files and runs commands by itself, so it may send a file that Ampersat denies or masks"
            view.notify(Notice("command", f"{model.id} {warning}; your privacy settings cover only the prompt"))
        await view.save_buffers()
        yield agent


def _is_first_use(model: Model) -> bool:
    mark = state_folder() / "agents" / hashlib.sha256(ascii(model.id).encode()).hexdigest()[:24]
    if mark.exists():
        return False
    with contextlib.suppress(OSError):
        mark.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(mark, b"")
    return True


async def answer_by_agent(project: Project, view: ChatView, plan: Plan, reply: Reply, agent: "Agent") -> Record:
    """Streams the agent's turn into `reply`, and returns its record.

    Raises SessionLostError before anything is sent, if the Plan counts on a session that the agent no longer has.
    """
    request = await in_thread(plan.snapshot.gate.release, lay_out(plan))
    session = await open_session(project, view, plan, agent)
    turn = _Turn(project, view, plan, reply, request)
    finished = await turn.run(agent, session)
    early = early_ending(plan.model, finished.reason, finished.detail)
    if not turn.recorder.has_text:
        cause = f"{early} and wrote nothing" if early else "sent an empty reply"
        raise ModelError(f"{plan.model.id} {cause}; send again, or try another model")
    if early:
        view.notify(Notice("incomplete", f"{plan.model.id} {early}; use Continue, or retry"))
    return turn.recorder.record


class _Turn:
    """One prompt to an agent, with all that must be done around it."""

    def __init__(self, project: Project, view: ChatView, plan: Plan, reply: Reply, request: Released[Request]) -> None:
        self._project, self._view, self._plan, self._reply, self._request = project, view, plan, reply, request
        self._transcript = Transcript(agent=AgentTurn())
        self.recorder = TurnRecorder(project, view, plan, request, reply, self._transcript)
        self._listener = TurnListener(project, view, self.recorder)

    async def run(self, agent: "Agent", session: "Session") -> Finished:
        project, view = self._project, self._view
        tracked = await TurnChanges.begin(project, view.path, self._reply.id)
        finished, can_go_on = None, True
        try:
            self._listener.waiting()
            finished = await agent.prompt(session, self._request, self._listener)
        except AmpersatError:
            can_go_on = False
            raise
        finally:
            # Even after Stop, the reply must list what has been changed.
            await to_its_end(self._end(tracked, finished, session if can_go_on and agent.is_running else None))
        return finished

    async def _end(self, tracked: TurnChanges, finished: Finished | None, session: "Session | None") -> None:
        view, recorder, listener = self._view, self.recorder, self._listener
        try:
            changes = await tracked.finish()
        except AmpersatError as error:
            changes = Changed(notes=(f"What it changed is not known, and cannot be undone: {error}",))
        self._transcript.agent = await in_thread(self._reported, finished)
        # If the reply can no longer be placed, `finish` says so and saves all of it.
        for piece in listener.text.on_end(changes):
            with contextlib.suppress(AmpersatError):
                await recorder.on_event(piece)
        if not recorder.has_text:
            return
        complete = finished is not None and finished.reason == "stop"
        await recorder.save("complete" if complete else "incomplete")
        if session and view.keeps_records:
            try:
                await in_thread(self._keep, session, changes)
            except AmpersatError as error:
                view.notify(Notice("records", f"the next turn will start a new session: {error}"))
        await view.finish(self._reply, complete=complete)
        await recorder.finish()

    def _reported(self, finished: Finished | None) -> AgentTurn:
        turn = AgentTurn(self._listener.text.answer, asdict(finished.usage) if finished and finished.usage else None)
        if not (usage := self._listener.usage):
            return turn
        facts.record_window(self._plan.model, usage.window)
        return replace(turn, used=usage.used, window=usage.window, cost=usage.cost, currency=usage.currency)

    def _keep(self, session: "Session", changes: Changed) -> None:
        used = {*self._listener.paths, *(file.path for file in changes.changes.files)}
        kept = after_turn(self._project, self._plan, self._reply, session.id, used)
        keep_session(self._project.store, self._view.path, self._plan.snapshot.gate.release(kept))
        session.version = kept.version
