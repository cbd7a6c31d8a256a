"""Handing a report or a prompt to the user, in whatever way the client allows."""

from pathlib import Path

from ampersat.lsp.client import Client
from ampersat.lsp.open_chat import OpenChat
from ampersat.processes.threads import in_thread
from ampersat.prompt.explain.chart import GLYPHS
from ampersat.prompt.explain.report import Report, markdown


async def _written(chat: OpenChat, name: str, text: str) -> Path:
    await in_thread(chat.project.store.write, name, text.encode(errors="replace"))
    return chat.project.store.folder / name


async def show_report(client: Client, chat: OpenChat, report: Report) -> None:
    path = await _written(chat, "explain.md", await in_thread(markdown, report))
    if not client.is_ours:
        await client.show(path)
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


async def copy_text(client: Client, chat: OpenChat, text: str) -> None:
    """Standard LSP has no clipboard, so a plain client is shown the prompt to copy from."""
    if client.is_ours:
        await client.request("ampersat/clipboard", {"text": text})
        client.say("the prompt is on the clipboard")
    else:
        await client.show(await _written(chat, "prompt.txt", text))
