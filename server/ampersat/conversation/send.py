"""Sending a chat's draft: its commands, then its words."""

from dataclasses import dataclass, replace
from typing import Literal

from ampersat.backends.models.calibration import learn, learn_window
from ampersat.chat import edits
from ampersat.chat.file import Chat, Turn
from ampersat.context.memory.notes import remember
from ampersat.conversation.answer import answer
from ampersat.conversation.compaction import compact, compact_on_request
from ampersat.conversation.handover import hand_over
from ampersat.conversation.reply import Reply, new_id
from ampersat.conversation.view import ChatView, changed
from ampersat.errors import RefusedError, WindowError
from ampersat.notice import Notice
from ampersat.processes.threads import in_thread
from ampersat.project.project import Project
from ampersat.prompt.explain import report
from ampersat.prompt.gather.gather import Occasion, gather
from ampersat.prompt.gather.past_turn import to_continue, to_retry
from ampersat.prompt.layout import lay_out
from ampersat.prompt.plan import Plan, plan
from ampersat.prompt.snapshot import Snapshot
from ampersat.store.records import Record

SENDING = Occasion(settling=True, sending=True)
_MAX_COMPACTIONS = 2


@dataclass(frozen=True)
class Again:
    """Going back to the turn of that number, rather than sending the draft. `mentions` are added to it first."""

    how: Literal["retry", "continue"]
    turn: int
    mentions: str = ""


async def send(
    project: Project, view: ChatView, occasion: Occasion = SENDING, before: Snapshot | None = None
) -> Record | None:
    """The record of the turn, if there was one. A refusal or failure raises, and leaves the draft as it was."""
    chat = view.chat
    body = chat.draft.body
    if not body.words and not body.commands:
        view.notify(Notice("empty", "the draft is empty; type a message under the last marker", "info"))
        return None
    if not body.words or body.command("remember") or body.command("compact"):
        chat = await _run_commands(project, view, chat, occasion)
    record = None
    looking = body.command("explain") or body.command("copy")
    if looking:
        await _look(project, view, chat, occasion)
    if body.words and looking:
        view.notify(Notice("command", f"nothing was sent; remove the /{looking.name} line to send this draft", "info"))
    elif body.words:
        record = await _turn(project, view, chat, occasion, before)
    if body.command("new"):
        await hand_over(project, view, view.chat if record else chat, occasion)
    if not body.words:
        await view.change(lambda now: edits.open_draft(now, chat))
    return record


async def go_back(project: Project, view: ChatView, again: Again, occasion: Occasion = SENDING) -> Record:
    turn = _answered(view.chat, again)
    if again.how == "continue" and turn.reply and not turn.reply.id:
        reply_id = new_id()
        await view.change(lambda now: edits.flag(now, _answered(now, again).replies[-1], "id", reply_id))
    await view.change(lambda now: edits.add_mentions(now, _answered(now, again).message, again.mentions))
    return await _turn(project, view, view.chat, occasion, None, again)


def checked(snapshot: Snapshot) -> Plan:
    """The Plan, unless settings or the chat's format forbid going on."""
    faults = (*snapshot.chat.faults(), *snapshot.notices, *snapshot.history.notices, *snapshot.automatic.notices)
    for notice in (*faults, *(notice for reading in snapshot.readings.values() for notice in reading.notices)):
        if notice.severity == "error":
            raise RefusedError(notice.message)
    return plan(snapshot)


def _answered(chat: Chat, again: Again) -> Turn:
    turn = next((turn for turn in chat.all_turns if turn.number == again.turn and turn.reply), None)
    if not turn:
        raise RefusedError(f"turn {again.turn} no longer has a reply; choose the action again")
    return turn


async def _run_commands(project: Project, view: ChatView, chat: Chat, occasion: Occasion) -> Chat:
    """Runs the commands that come before the words."""
    body = chat.draft.body
    planned = checked(await gather(project, chat, Occasion(automatic=False, flags=occasion.flags)))
    if command := body.command("compact"):
        chat = await compact_on_request(project, view, planned, command.argument)
    for command in (command for command in body.commands if command.name == "remember"):
        if command.argument:
            note = await in_thread(remember, project, command.argument)
            view.notify(Notice("command", f"remembered in {project.workspace.roots.relpath(note)}", "info"))
        else:
            view.notify(Notice("command", "there is nothing to remember; write it after /remember, on the same line"))
    if not body.words and (body.command("pin") or body.command("no-compact")):
        view.notify(
            Notice("command", "/pin and /no-compact apply to the words beside them, and there are none", "info")
        )
    return chat


async def _look(project: Project, view: ChatView, chat: Chat, occasion: Occasion) -> None:
    copying = chat.draft.body.command("copy") is not None
    planned = checked(await gather(project, chat, replace(occasion, sending=copying)))
    if chat.draft.body.command("explain"):
        await view.explain(await in_thread(report.of_draft, planned))
    if copying:
        await view.copy(report.as_one_text(report.spoken(lay_out(planned))))


async def _turn(
    project: Project,
    view: ChatView,
    chat: Chat,
    occasion: Occasion,
    before: Snapshot | None,
    again: Again | None = None,
) -> Record:
    """Plans and sends. If the model's server finds the prompt too long, it is fitted again, once."""
    chat, planned = await _prepare(project, view, chat, occasion, before, again)
    try:
        return await answer(project, view, planned, _reply(chat, planned, again), occasion)
    except WindowError as error:
        await in_thread(_learn_from, error, planned)
        # What was learnt may not be enough, and some servers give no numbers at all.
        smaller = min(planned.tokens * 3 // 4, error.window or planned.tokens)
        budget = {} if error.tokens and error.window else {"budget": max(smaller, 1)}
        occasion = replace(occasion, flags={**occasion.flags, **budget}, read=planned.snapshot.readings)
        chat, refitted = await _prepare(project, view, chat, occasion, planned.snapshot, again)
        view.notify(Notice("over-budget", f"{error}; the turn was fitted again, to {refitted.tokens:,} tokens"))
        return await answer(project, view, refitted, _reply(chat, refitted, again), occasion)


def _learn_from(error: WindowError, planned: Plan) -> None:
    if error.tokens:
        learn(planned.model, planned.fit.tokens, error.tokens)
    if error.window:
        learn_window(planned.model, error.window)


async def _prepare(
    project: Project, view: ChatView, chat: Chat, occasion: Occasion, before: Snapshot | None, again: Again | None
) -> tuple[Chat, Plan]:
    """A Plan that fits, and the chat with any summary that this took."""
    for _ in range(_MAX_COMPACTIONS + 1):
        if again:
            read = to_retry if again.how == "retry" else to_continue
            before = await read(project, chat, _answered(chat, again), occasion)
        else:
            before = await gather(project, chat, occasion, before)
        planned = checked(before)
        if planned.over_budget:
            raise RefusedError(planned.over_budget)
        if not planned.fit.stage.compacts:
            view.on_plan(planned)
            return chat, planned
        if change := await compact(project, view, planned, planned.fit.stage, needed=True):
            chat = changed(chat, change)
        occasion = replace(occasion, read=before.readings)
    raise RefusedError("the history does not fit even when summarised; go on in a new chat with /new")


def _reply(chat: Chat, planned: Plan, again: Again | None) -> Reply:
    heading = planned.model.name.rstrip("/").rpartition("/")[2]
    if not again:
        return Reply(chat, chat.draft_index, heading)
    turn = _answered(chat, again)
    index = chat.messages.index(turn.message)
    if again.how == "continue" and turn.reply and turn.reply.id:
        return Reply(chat, index, heading, turn.reply.id, turn.reply.body.text, opened=True)
    return Reply(chat, index, heading)
