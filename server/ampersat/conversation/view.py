"""Defines ChatView, through which sending edits a chat and reports to the user: in a buffer, a file or memory."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ampersat.atomic import write_atomically
from ampersat.chat.edits import Edit
from ampersat.chat.file import Chat, parse
from ampersat.conversation.reply import Reply
from ampersat.notice import Notice
from ampersat.privacy.gate import Released
from ampersat.processes.threads import in_thread
from ampersat.progress import Progress
from ampersat.prompt.explain.report import Report
from ampersat.prompt.plan import Plan

if TYPE_CHECKING:
    from ampersat.backends.agents.interface import Permission, PermissionOption

ChatChange = Callable[[Chat], Edit | None]


def changed(chat: Chat, change: ChatChange) -> Chat:
    """Returns the chat after applying the edits that `change` asks for, until it asks for no more."""
    while edit := change(chat):
        chat = parse(edit.applied_to(chat.text), chat, edit.start)
    return chat


class ChatView:
    """A ChatView holds a chat and shows what happens to it.

    This base class keeps the chat in memory and shows nothing. The command line and the editor subclass it.
    """

    path: Path | None = None
    keeps_records = False

    def __init__(self, chat: Chat) -> None:
        self.chat = chat

    async def change(self, change: ChatChange) -> None:
        """Applies edits until `change` asks for none. Raises DisturbedError if the user's own edits prevent that."""
        self.chat = changed(self.chat, change)

    def begin(self, reply: Reply) -> None:
        """Is called as soon as a turn is sent, before anything is read. An editor shows the reply's heading now."""

    async def withdraw(self, reply: Reply) -> None:
        """Takes back whatever `begin` showed, because the send has ended without any text."""

    def on_text(self, reply: Reply, delta: str) -> None:
        """Shows `delta`, the newest text of the reply. Raises DisturbedError if the reply cannot be placed any more."""

    def on_activity(self, reply: Reply, line: str) -> None:
        """Is called in place of `on_text` when the reply has gained a `line` about what an agent does."""
        self.on_text(reply, "")

    async def finish(self, reply: Reply, *, complete: bool) -> None:
        """Places the rest of the reply in the chat, and flags it if it is incomplete."""
        await self.change(lambda chat: reply.next_edit(chat) or reply.flag_edit(chat, complete=complete))

    def on_plan(self, plan: Plan) -> None:
        """Is called with the Plan that is about to be sent."""

    def notify(self, notice: Notice) -> None:
        """Shows a warning or a note that came up while sending."""

    def progress(self, progress: Progress | None) -> None:
        """Shows what is being waited for. None clears it, once text is arriving."""

    async def confirm(self, question: str, action: str) -> bool:
        """Asks whether to go on with `action`. With nobody to ask, the answer is yes."""
        return True

    async def permit(self, permission: "Permission") -> "PermissionOption | None":
        """Returns the user's answer to an agent's request. None refuses it, as when there is nobody to ask.

        A turn asks one question at a time, and cancels this call if it ends first.
        """
        return None

    async def save_buffers(self) -> None:
        """Puts unsaved text on disk, where an agent reads it. It is called before an agent's turn."""

    async def write_file(self, path: Path, text: str) -> None:
        """Writes a file for an agent, which then reads it back from disk. Raises OSError or AmpersatError."""
        await in_thread(path.parent.mkdir, parents=True, exist_ok=True)
        await in_thread(write_atomically, path, text.encode(errors="replace"), private=False)

    async def explain(self, report: Report) -> None:
        """Shows the report."""

    async def copy(self, text: Released[str]) -> None:
        """Hands the text over for pasting."""

    async def show(self, path: Path, *, to_type_in: bool = False) -> None:
        """Brings a new file to the user's attention. `to_type_in` asks for the cursor to go to its end."""
