"""The command that saves a note which the model proposed, and removes the diagnostic that offered it."""

from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.processes.threads import in_thread

COMMAND = "ampersat.remember"


def register(server: Server) -> None:
    @server.chat_command(COMMAND)
    async def accept(chat: OpenChat, text: str) -> None:
        from ampersat.context.memory.notes import remember

        note = await in_thread(remember, chat.project, text)
        chat.send_notices[:] = [
            (reply_id, notice)
            for reply_id, notice in chat.send_notices
            if not any(fix.command == COMMAND and fix.arguments == (text,) for fix in notice.fixes)
        ]
        chat.refresh_soon(0)
        server.client.show_message(f"remembered in {chat.project.workspace.roots.relpath(note)}")
