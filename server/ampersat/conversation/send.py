"""Sends a chat's draft. This is where a message starts its way to the model.

`send` runs the draft's slash commands and then sends its words, in three steps: `gather` reads everything that the
prompt needs into a Snapshot, `checked_plan` fits that to the token budget, and `answer` streams the reply into the chat
and records the turn. `resend` takes the same steps for an earlier turn.
"""

from dataclasses import replace

from ampersat.backends.interface import Model
from ampersat.backends.models.calibration import record_counts, record_image_bytes, record_window
from ampersat.chat import edits
from ampersat.chat.file import Chat
from ampersat.context.memory.notes import remember
from ampersat.conversation.answer import answer
from ampersat.conversation.download import agree_to_download
from ampersat.conversation.reply import Reply, new_id
from ampersat.conversation.view import ChatView, changed
from ampersat.errors import RefusedError, RequestSizeError, SessionLostError, WindowError
from ampersat.notice import Notice
from ampersat.processes.threads import in_thread
from ampersat.project.project import Project
from ampersat.project.read_mode import ReadMode
from ampersat.prompt.explain import report
from ampersat.prompt.gather.configuration import ChatSettings
from ampersat.prompt.gather.gather import ReadOptions, chosen_model, gather
from ampersat.prompt.gather.past_turn import Resend
from ampersat.prompt.plan import Plan, checked_plan
from ampersat.prompt.snapshot import Snapshot
from ampersat.store.agent_sessions import forget_session
from ampersat.store.records import Record

_PLAIN_SEND = ReadOptions(ReadMode.SEND)
_MAX_COMPACTIONS = 2
_BYTES_PER_TOKEN = 4


async def send(
    project: Project, view: ChatView, options: ReadOptions = _PLAIN_SEND, before: Snapshot | None = None
) -> Record | None:
    """Runs the draft's commands and sends its words. Returns the turn's record, or None if no turn was sent.

    `before` is an earlier Snapshot of this chat, whose records are reused. A refusal or a failure raises an error and
    leaves the draft as it was.
    """
    chat, options = view.chat, replace(options, path=view.path)
    body = chat.draft.body
    if not body.words and not body.commands:
        view.notify(Notice("empty", "the draft is empty; type a message under the last marker", "info"))
        return None
    if not body.words or body.command("remember") or body.command("compact"):
        chat = await _run_commands(project, view, chat, options)
    record = None
    inspecting = body.command("explain") or body.command("copy")
    if inspecting:
        await _explain_or_copy(project, view, chat, options)
    if body.words and inspecting:
        view.notify(
            Notice("command", f"nothing was sent; remove the /{inspecting.name} line to send this draft", "info")
        )
    elif body.words:
        record = await _send_turn(project, view, chat, options, before)
    if body.command("new"):
        from ampersat.conversation.handover import hand_over

        await hand_over(project, view, view.chat if record else chat, options)
    if not body.words:
        await view.change(lambda now: edits.open_draft(now, chat))
    return record


async def resend(
    project: Project, view: ChatView, request: Resend, model: str | None = None, mentions: str = ""
) -> Record:
    """Retries an earlier turn or continues its reply. `mentions` are added to the turn's message first."""
    turn = request.turn_in(view.chat)
    if request.action == "continue" and turn.reply and not turn.reply.id:
        reply_id = new_id()
        await view.change(lambda now: edits.flag(now, request.turn_in(now).replies[-1], "id", reply_id))
    await view.change(lambda now: edits.add_mentions(now, request.turn_in(now).message, mentions))
    options = ReadOptions(ReadMode.SEND, {"model": model}, resend=request, path=view.path)
    return await _send_turn(project, view, view.chat, options, None)


async def _run_commands(project: Project, view: ChatView, chat: Chat, options: ReadOptions) -> Chat:
    """Runs `/compact` and `/remember`, which take effect before the words are sent. Returns the resulting chat."""
    body = chat.draft.body
    planned = checked_plan(await gather(project, chat, ReadOptions(ReadMode.SUMMARY, options.flags, path=view.path)))
    if command := body.command("compact"):
        from ampersat.conversation.compaction import compact_on_request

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


async def _explain_or_copy(project: Project, view: ChatView, chat: Chat, options: ReadOptions) -> None:
    """Shows or copies the prompt that the draft would send, without sending it."""
    copying = chat.draft.body.command("copy") is not None
    mode = ReadMode.COPY if copying else ReadMode.EXPLAIN
    planned = checked_plan(await gather(project, chat, replace(options, mode=mode)))
    if chat.draft.body.command("explain"):
        await view.explain(await in_thread(report.of_draft, planned))
    if copying:
        await view.copy(await in_thread(report.for_clipboard, planned))


async def _send_turn(
    project: Project, view: ChatView, chat: Chat, options: ReadOptions, before: Snapshot | None
) -> Record:
    """Sends one turn. Its reply is opened before the slow work starts, and withdrawn if it gets no text."""
    model, just_read = await in_thread(chosen_model, project, chat, options)
    reply = _reply(chat, model, options.resend)
    is_new = not reply.opened
    view.begin(reply)
    try:
        if model.is_agent:
            return await _plan_for_agent(project, view, chat, options, before, reply, model)
        await agree_to_download(view, model)
        # The user may take any time over the question about a download, and change the settings meanwhile.
        chat, planned = await _plan_turn(project, view, chat, options, before, None if model.embedded else just_read)
        return await _answer_or_refit(project, view, chat, options, planned, reply)
    finally:
        if is_new and not reply.text:
            await view.withdraw(reply)


async def _answer_or_refit(
    project: Project, view: ChatView, chat: Chat, options: ReadOptions, planned: Plan, reply: Reply
) -> Record:
    """Streams the turn's reply. If the model's server finds the turn too long, it is fitted again, once."""
    try:
        return await answer(project, view, planned, reply)
    except WindowError as error:
        smaller = await in_thread(_learn_from, error, planned)
        budget = {} if smaller is None else {"budget": max(smaller, 1)}
        options = replace(options, flags={**options.flags, **budget}, already_read=planned.snapshot.readings)
        _, refitted = await _plan_turn(project, view, chat, options, planned.snapshot)
        view.notify(Notice("over-budget", f"{error}; the turn was fitted again, to {refitted.tokens:,} tokens"))
        return await answer(project, view, refitted, reply)


async def _plan_for_agent(
    project: Project,
    view: ChatView,
    chat: Chat,
    options: ReadOptions,
    before: Snapshot | None,
    reply: Reply,
    model: Model,
) -> Record:
    """Plans the turn and has the agent take it. If its session is gone, the turn is planned again for a new one."""
    from ampersat.conversation.agents.turn import answer_by_agent, started

    # The settings may change while the agent starts, and the Plan must be for this one.
    options = replace(options, flags={**options.flags, "model": model.id})
    async with started(project, view, model) as agent:
        chat, planned = await _plan_turn(project, view, chat, options, before)
        try:
            return await answer_by_agent(project, view, planned, reply, agent)
        except SessionLostError as error:
            await in_thread(forget_session, project.store, view.path)
            options = replace(options, already_read=planned.snapshot.readings)
            _, planned = await _plan_turn(project, view, chat, options, planned.snapshot)
            cause = f"{model.id} cannot go on with this chat's session, since {error}"
            view.notify(Notice("model", f"{cause}; a new one gets the history, in {planned.tokens:,} tokens", "info"))
            return await answer_by_agent(project, view, planned, reply, agent)


def _learn_from(error: WindowError, planned: Plan) -> int | None:
    """Remembers what the error shows of the model's limits. Returns a lower budget, unless that is enough to fit."""
    model = planned.model
    if isinstance(error, RequestSizeError):
        old = sum(len(sent.image[1]) for sent in planned.fit.history.attachments if sent.image)
        if old > _BYTES_PER_TOKEN * planned.tokens:
            # Earlier turns' images outweigh all the text, so the next plan keeps at most half of them.
            record_image_bytes(model, old // 2)
            return None
    if error.tokens:
        record_counts(model, planned.fit.tokens, error.tokens)
    if error.window:
        record_window(model, error.window)
    if error.tokens and error.window:
        return None
    # Our estimate could not be corrected, so it gets a margin.
    if error.window and error.window < model.window:
        return min(planned.budget, error.window * 6 // 10)
    return planned.tokens * 3 // 4


async def _plan_turn(
    project: Project,
    view: ChatView,
    chat: Chat,
    options: ReadOptions,
    before: Snapshot | None,
    just_read: ChatSettings | None = None,
) -> tuple[Chat, Plan]:
    """Returns the chat and a Plan that fits the budget. The chat gains a summary if the history needs one."""
    for _ in range(_MAX_COMPACTIONS + 1):
        before, just_read = await gather(project, chat, options, before, just_read), None
        planned = checked_plan(before)
        if planned.over_budget:
            raise RefusedError(planned.over_budget)
        if not planned.fit.history.compacts:
            view.on_plan(planned)
            return chat, planned
        from ampersat.conversation.compaction import compact

        if change := await compact(project, view, planned, planned.fit.history, needed=True):
            chat = changed(chat, change)
        options = replace(options, already_read=before.readings)
    raise RefusedError("the history does not fit even when summarised; start a new chat with /new")


def _reply(chat: Chat, model: Model, request: Resend | None) -> Reply:
    """Returns the Reply to stream into: a new one, or the existing one if it is being continued."""
    heading = model.short_name
    if not request:
        return Reply(chat, chat.draft_index, heading)
    turn = request.turn_in(chat)
    index = chat.messages.index(turn.message)
    if request.action == "continue" and turn.reply and turn.reply.id:
        return Reply(chat, index, heading, turn.reply.id, turn.reply.body.text, opened=True)
    return Reply(chat, index, heading)
