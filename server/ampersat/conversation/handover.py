"""Carries a conversation over into a new chat, for `/new` and Fork."""

from pathlib import Path

from ampersat.chat.edits import DRAFT_MARKER
from ampersat.chat.file import Chat, Turn
from ampersat.chat.mentions import write_mention
from ampersat.context.memory.notes import new_note
from ampersat.conversation import summary
from ampersat.conversation.download import agree_to_download
from ampersat.conversation.view import ChatView
from ampersat.notice import Notice
from ampersat.processes.threads import in_thread
from ampersat.project.project import Project
from ampersat.project.read_mode import ReadMode
from ampersat.prompt.gather.gather import ReadOptions, gather
from ampersat.prompt.plan import checked_plan
from ampersat.store import record_store
from ampersat.store.agent_picks import copy_picks
from ampersat.store.chats import new_chat, new_chat_text

_TASK = (
    "List, as short bullets, the decisions that were made in this conversation, the standing rules that the user set, "
    "and what is still to do."
)
_NOTE_TOKENS = 500


async def hand_over(project: Project, view: ChatView, chat: Chat, options: ReadOptions) -> None:
    """Drafts a memory note of the chat's decisions, shows it, and opens a fresh chat that mentions it."""
    planned = checked_plan(await gather(project, chat, ReadOptions(ReadMode.SUMMARY, options.flags, path=view.path)))
    history, mention = planned.snapshot.history, ""
    if history.turns:
        await agree_to_download(view, planned.model)
        allowance = min(_NOTE_TOKENS, planned.room // 5)
        written = await summary.with_model(project, view, planned, "", history.turns, allowance, _TASK)
        title = " ".join(history.turns[0].words.split()[:8])
        note = await in_thread(new_note, project, title, written.text)
        mention = write_mention(note.stem, sigil="~")
        await view.show(note)
        relpath = project.workspace.roots.relpath(note)
        view.notify(
            Notice("command", f"the new chat starts from a note, which is now in the project: {relpath}", "info")
        )
    front = f"{chat.text[: chat.front_end]}\n" if chat.front_end else ""
    path = await in_thread(new_chat, project.store, front + new_chat_text(mention))
    await in_thread(copy_picks, project.store, view.path, path)
    await view.show(path, to_type_in=True)


def fork(project: Project, chat: Chat, turn: Turn, origin: Path | None) -> Path:
    """Creates a chat with everything up to the end of `turn`. It shares the records, so it sends the same history."""
    newline = chat.newline
    path = new_chat(project.store, f"{chat.text[: turn.end].rstrip()}{newline * 2}{DRAFT_MARKER}{newline * 2}")
    record_store.note_chat(project.store, path, (m.id for m in chat.messages if m.id and m.start < turn.end))
    copy_picks(project.store, origin, path)
    return path
