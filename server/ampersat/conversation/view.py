"""Where a conversation takes place: a buffer, a file, or only memory."""

from collections.abc import Callable
from pathlib import Path

from ampersat.chat.edits import Edit
from ampersat.chat.file import Chat, parse
from ampersat.conversation.reply import Reply
from ampersat.notice import Notice
from ampersat.progress import Progress
from ampersat.prompt.explain.report import Report
from ampersat.prompt.plan import Plan

ChatChange = Callable[[Chat], Edit | None]


def changed(chat: Chat, change: ChatChange) -> Chat:
    while edit := change(chat):
        chat = parse(edit.applied_to(chat.text), chat, edit.start)
    return chat


class ChatView:
    """A chat in memory, with nobody watching. The terminal and the editor override what they can do better."""

    path: Path | None = None
    keeps_records = False

    def __init__(self, chat: Chat) -> None:
        self.chat = chat

    async def change(self, change: ChatChange) -> None:
        """Makes edits until `change` asks for none. Raises DisturbedError."""
        self.chat = changed(self.chat, change)

    def on_text(self, reply: Reply, delta: str) -> None:
        """More of the reply has arrived. Raises DisturbedError if it can no longer be placed."""

    async def finish(self, reply: Reply, *, complete: bool) -> None:
        await self.change(lambda chat: reply.next_edit(chat) or reply.marking(chat, complete=complete))

    def on_plan(self, plan: Plan) -> None:
        """This is about to be sent."""

    def notify(self, notice: Notice) -> None:
        """Something came up while sending."""

    def progress(self, progress: Progress | None) -> None:
        """What is being waited for, or None once text flows."""

    async def explain(self, report: Report) -> None:
        """Shows the report."""

    async def copy(self, text: str) -> None:
        """Hands the text over for pasting."""

    async def show(self, path: Path) -> None:
        """Brings a new file to the user's attention."""
