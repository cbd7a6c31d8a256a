"""Compacts a long chat by adding a visible summary that is sent in place of older turns. Nothing is deleted."""

from ampersat import tokens
from ampersat.chat import edits
from ampersat.chat.edits import Edit
from ampersat.chat.file import Chat
from ampersat.conversation import summary
from ampersat.conversation.download import agree_to_download
from ampersat.conversation.view import ChatChange, ChatView, changed
from ampersat.errors import CompactionError, ModelError
from ampersat.notice import Notice
from ampersat.processes.threads import in_thread
from ampersat.project.project import Project
from ampersat.prompt.budget import stages
from ampersat.prompt.budget.stages import FittedHistory
from ampersat.prompt.plan import Plan

_TASK = (
    "Write notes that can stand in for this conversation: what was found, decided and ruled out, what is still open, "
    "and the files, names and numbers that matter."
)


async def compact_on_request(project: Project, view: ChatView, plan: Plan, argument: str) -> Chat:
    """Runs `/compact` and returns the resulting chat. `argument` is `fast`, or what the summary should focus on."""
    stage = stages.for_compact_command(plan.snapshot.history, plan.model, plan.room)
    if not stage:
        view.notify(
            Notice("command", "there is nothing to compact: only the latest turns are still sent in full", "info")
        )
        return plan.chat
    fast = argument.strip().lower() == "fast"
    focus = "" if fast else await in_thread(plan.snapshot.gate.clean, argument)
    change = await compact(project, view, plan, stage, fast=fast, focus=focus)
    return changed(plan.chat, change) if change else plan.chat


async def compact(
    project: Project,
    view: ChatView,
    plan: Plan,
    stage: FittedHistory,
    *,
    fast: bool = False,
    focus: str = "",
    needed: bool = False,
) -> ChatChange | None:
    """Summarises the turns that `stage` covers, adds the summary to the chat, and returns that change.

    `fast` uses no model. A summary that is no shorter than the turns is discarded and None is returned, unless one is
    `needed` to fit the budget: then a summary made without the model is used.
    """
    history = plan.snapshot.history
    # A summary that is out of date is no basis for the next.
    start = 0 if history.outdated else history.covered
    earlier, turns = "" if history.outdated else history.summary, history.turns[start : stage.covered]
    allowance = stages.summary_allowance(plan.room)
    written = summary.without_model(earlier, turns, allowance)
    if not fast:
        await agree_to_download(view, plan.model)
        task = f"{_TASK} Give most room to: {tokens.head(focus, 100)}." if focus else _TASK
        try:
            written = await summary.with_model(project, view, plan, earlier, turns, allowance, task)
        except ModelError as error:
            raise CompactionError(f"summarising failed: {error}. `/compact fast` needs no model") from None
    parts = (part for past in turns for mention in past.mentions for part in mention.parts)
    replaced = sum(map(tokens.count, [earlier, *(past.reply for past in turns), *(part.text for part in parts)]))
    text = written.text
    if tokens.count(text) >= replaced:
        if not needed:
            view.notify(Notice("command", "the summary was no shorter than the turns, so it was discarded", "info"))
            return None
        text = summary.without_model(earlier, turns, min(allowance, replaced)).text
    attributes = {
        "id": written.id,
        "hash": plan.chat.digest(stage.covered),
        **({"keep": "first"} if stage.first_kept else {}),
    }

    def change(chat: Chat) -> Edit | None:
        return edits.add_summary(chat, stage.covered, attributes, text)

    await view.change(change)
    before = stages.unshortened(history, plan.model, plan.room).tokens
    after = stage.tokens - stage.summary_tokens + tokens.count(text)
    saved = f"the history went from {plan.amount(before)} to {plan.amount(after)} tokens"
    view.notify(
        Notice("compacted", f"{saved}; a summary replaces turns 1-{stage.covered}, and you may edit it", "info")
    )
    return change
