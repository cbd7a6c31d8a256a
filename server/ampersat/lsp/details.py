"""Shows the report of Explain: as data for an extended client's own view, and as a Markdown file for any other."""

from ampersat.lsp.client import Client
from ampersat.lsp.open_chat import OpenChat
from ampersat.processes.threads import in_thread
from ampersat.prompt.explain.chart import GLYPHS, Bar
from ampersat.prompt.explain.pieces import in_order_of_concern
from ampersat.prompt.explain.report import Report, call_text, markdown
from ampersat.store.records import Item


async def show_report(client: Client, chat: OpenChat, report: Report) -> None:
    text = await in_thread(markdown, report)
    path = await in_thread(chat.project.store.write, "explain.md", text.encode(errors="replace"))
    if not client.is_extended:
        await client.show_file(path)
        return
    details = {
        "title": report.title,
        "headline": report.headline,
        "tokens": report.tokens,
        "budget": report.budget,
        "notes": report.notes,
        "pieces": [_piece(chat, report, item) for item in in_order_of_concern(report.items)],
        "steps": [{"call": call_text(e), "result": e.result, "isError": e.is_error} for e in report.exchanges],
    }
    turns = list(map(_bar, report.bars))
    client.notify("ampersat/pile", {"uri": chat.uri, "report": path.as_uri(), "turns": turns, "details": details})


def _bar(bar: Bar) -> dict[str, object]:
    sources = [{"name": name, "tokens": bar.sources[name]} for name in GLYPHS if name in bar.sources]
    return {"label": bar.label, "budget": bar.budget, "cached": bar.cached, "sources": sources}


def _piece(chat: OpenChat, report: Report, item: Item) -> dict[str, object]:
    uri, line = None, None
    if item.path:
        uri, line = chat.project.workspace.roots.path(item.path).as_uri(), item.line or 1
    elif message := report.contents.messages.get(item.label):
        uri, line = chat.uri, chat.document.line_of(message.start) + 1
    return {
        "source": item.source,
        "label": item.label,
        "tokens": item.tokens,
        "state": item.state,
        "why": item.why,
        "text": report.contents.text_of(item),
        "uri": uri,
        "line": line,
    }
