"""The command that fetches a mentioned URL before sending. Hover then shows the page, and the send uses that copy."""

from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.processes.threads import in_thread
from ampersat.wording import shortened


def register(server: Server) -> None:
    @server.chat_command("ampersat.fetch")
    async def fetch(chat: OpenChat, url: str) -> None:
        from ampersat.context.mentions.url import fetch_now

        try:
            with server.client.progress(f"Fetching {shortened(url)}"):
                await in_thread(fetch_now, chat.project, url, (await chat.fresh_plan()).snapshot.settings)
        finally:
            chat.refresh_soon(0)
