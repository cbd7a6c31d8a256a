"""Shows the Explain report and new chats, and copies text, with a fallback for clients that know only LSP."""

from pathlib import Path

from ampersat.lsp.client import Client
from ampersat.lsp.document import Document
from ampersat.lsp.open_chat import OpenChat
from ampersat.privacy.gate import Released
from ampersat.processes.threads import in_thread
from ampersat.prompt.explain.chart import GLYPHS
from ampersat.prompt.explain.report import Report, markdown


async def _write_state_file(chat: OpenChat, name: str, text: str) -> Path:
    await in_thread(chat.project.store.write, name, text.encode(errors="replace"))
    return chat.project.store.folder / name


async def show_report(client: Client, chat: OpenChat, report: Report) -> None:
    """Writes the report to a Markdown file and shows it. An extended client also gets the token chart's data."""
    path = await _write_state_file(chat, "explain.md", await in_thread(markdown, report))
    if not client.is_extended:
        await client.show_file(path)
        return
    turns = [
        {
            "label": bar.label,
            "budget": bar.budget,
            "cached": bar.cached,
            "sources": [{"name": name, "tokens": bar.sources[name]} for name in GLYPHS if name in bar.sources],
        }
        for bar in report.bars
    ]
    client.notify("ampersat/pile", {"uri": chat.uri, "report": path.as_uri(), "turns": turns})


async def show_chat(client: Client, path: Path) -> None:
    """Opens a new chat with the cursor at the end of its draft."""
    document = Document(path.as_uri(), await in_thread(path.read_text, "utf-8"), encoding=client.encoding)
    # Neovim shows no empty line after the last line end.
    end = len(document.text.removesuffix("\n") if client.is_neovim else document.text)
    await client.show_file(path, selection=document.range((end, end)))


async def copy_text(client: Client, chat: OpenChat, text: Released[str], what: str = "prompt") -> None:
    """Copies a prompt or a block. LSP has no clipboard, so a standard client opens a file to copy from."""
    if client.is_extended:
        await client.request("ampersat/clipboard", {"text": text.value})
        client.show_message(f"the {what} is on the clipboard")
    else:
        await client.show_file(path := await _write_state_file(chat, f"{what}.txt", text.value))
        client.show_message(f"this editor lets no server use its clipboard, so copy the {what} from {path}")
