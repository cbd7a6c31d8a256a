"""Builds the report of Explain, which shows what a draft would send or what a past turn sent."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ampersat.backends.interface import Image, Json, Part, Request, Text, ToolCall, ToolResult
from ampersat.errors import RefusedError
from ampersat.markdown import fenced, plain
from ampersat.privacy.gate import Released
from ampersat.prompt.explain import pieces
from ampersat.prompt.explain.chart import Bar, bars, text_bars
from ampersat.prompt.explain.costs import chat_total, draft_total, reply_total
from ampersat.prompt.explain.items import by_source, items
from ampersat.prompt.explain.notices import notices
from ampersat.prompt.layout import lay_out
from ampersat.prompt.plan import Plan
from ampersat.store import record_store
from ampersat.store.folder import Store
from ampersat.store.records import Details, Item, ToolExchange


@dataclass(frozen=True)
class Report:
    """All that Explain shows. `request` has the `body` as it is posted, and its `messages` and `tools` as text."""

    title: str
    headline: str
    tokens: int
    budget: int
    items: tuple[Item, ...]
    notes: tuple[str, ...]
    request: dict[str, Any]
    bars: tuple[Bar, ...]
    contents: pieces.Contents
    exchanges: tuple[ToolExchange, ...] = ()

    def as_json(self) -> Json:
        """Returns the output of `explain --json`. Its keys are released, so they are spelled out here."""
        return {
            "tokens": self.tokens,
            "budget": self.budget,
            "items": [
                {"source": i.source, "label": i.label, "tokens": i.tokens, "state": i.state, "why": i.why}
                for i in self.items
            ],
            "notes": self.notes,
            "exchanges": [
                {"name": e.name, "arguments": e.arguments, "result": e.result, "is_error": e.is_error}
                for e in self.exchanges
            ],
            "request": self.request["body"],
        }


def details(plan: Plan, released: Released[Request]) -> Details:
    """Returns what is stored with a turn so that Explain can show it later."""
    from ampersat.backends.request import request_body

    warnings = (f"{notice.severity}: {notice.message}" for notice in notices(plan))
    model, request = plan.model, released.value
    counted = "exact" if model.exact else f"estimates: o200k times {model.scale:.2f}"
    window = f"The window is {model.window:,} tokens, from {model.window_from}. Counts are {counted}."
    return Details(
        items(plan),
        (window, *plan.snapshot.automatic.notes, *warnings),
        {
            "body": request_body(model, released) if model.provider != "none" else {},
            "messages": message_texts(request),
            "tools": [asdict(tool) for tool in request.tools],
        },
    )


def of_draft(plan: Plan) -> Report:
    """Reports what the draft would send."""
    found = details(plan, plan.snapshot.gate.release(lay_out(plan)))
    headline = " · ".join(filter(None, (plan.model.id, draft_total(plan), chat_total(plan))))
    chart = (*bars(plan), Bar("draft", plan.budget, 0, by_source(found.items)))
    contents = pieces.of_draft(plan, found.request)
    return Report(
        "The draft", headline, plan.tokens, plan.budget, found.items, found.notes, found.request, chart, contents
    )


def of_turn(plan: Plan, store: Store, number: int) -> Report:
    """Reports what a past turn sent, from its record. A draft that already has a reply counts as the last turn."""
    turns = plan.chat.all_turns
    if not 1 <= number <= len(turns):
        raise RefusedError(f"there is no turn {number}; this chat has {len(turns)}, counted from 1")
    reply = turns[number - 1].reply
    record = plan.snapshot.history.records.get(reply.id or "") if reply else None
    found = record and record_store.load_details(store, record)
    if not record or not found:
        raise RefusedError(f"there is no record of turn {number}: it was not sent from this project on this machine")
    headline = f"{record.model} · {reply_total(record)}"
    chart, contents = (
        tuple(bars(plan, upto=number)),
        pieces.of_turn(plan.chat, turns[number - 1].message, record, found.request),
    )
    shown = found.items, found.notes, found.request, chart, contents, record.exchanges
    return Report(f"Turn {number}", headline, record.tokens, record.budget, *shown)


def message_texts(request: Request) -> list[tuple[str, list[str]]]:
    """Returns each message's role, with its parts as text."""
    return [
        ("system", [request.whole_system]),
        *((m.role, [_text(part) for part in m.parts]) for m in request.messages),
    ]


def as_one_text(messages: Sequence[tuple[str, list[str]]]) -> str:
    """Joins messages into one text, for pasting into another tool."""
    return "\n\n".join("\n\n".join([f"[{role}]", *texts]) for role, texts in messages) + "\n"


def for_clipboard(plan: Plan) -> Released[str]:
    """Returns the draft's whole prompt as one text. It blocks while a redaction hook runs."""
    return plan.snapshot.gate.release(as_one_text(message_texts(lay_out(plan))))


def call_text(call: ToolCall | ToolExchange) -> str:
    return f"{call.name}({json.dumps(call.arguments, ensure_ascii=False)})"


def _text(part: Part) -> str:
    if isinstance(part, Text | ToolResult):
        return part.text
    if isinstance(part, ToolCall):
        return call_text(part)
    return f"({part.media_type}, {part.width}x{part.height})" if isinstance(part, Image) else ""


def markdown(report: Report) -> str:
    """Renders a report as a Markdown document."""
    sections = [
        f"# {report.title}",
        plain(report.headline),
        fenced(text_bars(report.bars)),
        "## Pieces",
        "\n".join(map(_row, pieces.in_order_of_concern(report.items))),
        "## Notes",
        "\n".join(f"- {plain(note)}" for note in report.notes),
    ]
    return "\n\n".join([*sections, *(f"## {title}\n\n{fenced(text)}" for title, text in full_texts(report))]) + "\n"


def _row(item: Item) -> str:
    """Returns an item as a line of a list, which unlike a table's row stays readable when it wraps."""
    fate = "" if item.state == "sent" else f"**{item.state}** "
    return f"- {fate}" + plain(" · ".join(filter(None, (item.label, f"{item.tokens:,} tokens", item.source, item.why))))


def full_texts(report: Report) -> list[tuple[str, str]]:
    """Returns the tool schemas, the messages and the tool calls in full, each with a title."""
    tools = pieces.tools_text(report.request)
    steps = ((call_text(e), e.result) for e in report.exchanges)
    return [
        *([("Tools", tools)] if tools else []),
        *((role.capitalize(), "\n\n".join(texts)) for role, texts in report.request["messages"] if any(texts)),
        *((f"Step {number}", f"{call}\n\n{result}") for number, (call, result) in enumerate(steps, 1)),
    ]
