"""Copies text to the clipboard, with a fallback for clients that know only LSP."""

from ampersat.lsp.client import Client
from ampersat.lsp.open_chat import OpenChat
from ampersat.privacy.gate import Released
from ampersat.processes.threads import in_thread


async def copy_text(client: Client, chat: OpenChat, text: Released[str], what: str = "prompt") -> None:
    """Copies a prompt or a block. LSP has no clipboard, so a standard client opens a file to copy from."""
    if client.is_extended:
        await client.request("ampersat/clipboard", {"text": text.value})
        client.show_message(f"the {what} is on the clipboard")
    else:
        path = await in_thread(chat.project.store.write, f"{what}.txt", text.value.encode(errors="replace"))
        await client.show_file(path)
        client.show_message(f"this editor lets no server use its clipboard, so copy the {what} from {path}")
