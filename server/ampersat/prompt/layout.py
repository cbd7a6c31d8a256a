"""From a Plan to a Request: the stable front, the history, the mentions, automatic context, and the draft's words."""

import hashlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

from ampersat.backends.interface import Image, Part, Request, RequestMessage, Text, ToolCall, ToolResult
from ampersat.prompt.budget.stages import FittedTurn
from ampersat.prompt.envelope import envelope
from ampersat.prompt.plan import Plan
from ampersat.store.records import SentAttachment

Spoken = tuple[Literal["user", "assistant", "tool"], Part]


def lay_out(plan: Plan) -> Request:
    snapshot, fit = plan.snapshot, plan.fit
    pieces = [(piece.role, fitted.placed) for piece, fitted in fit.pieces if fitted.placed]
    system = "\n\n".join([snapshot.system, *(sent.text for role, sent in pieces if role in ("instructions", "map"))])
    history = _cached(list(_history(plan)))
    attached = [fitted.placed for group in fit.mentions for fitted in group if fitted.placed]
    mentions = list(_attachments(attached, len(fit.stage.turns) + 1, tools=bool(snapshot.tools)))
    this_turn_only = [*fit.changes, *(sent for role, sent in pieces if role in ("included", "turn"))]
    words: list[Spoken] = [("user", Text(snapshot.words))]
    if this_turn_only:
        draft = [*_cached(mentions), *_attachments(this_turn_only, 0, tools=False), *words]
    else:
        draft = _cached(mentions + words)
    opening = fit.stage.turns[0].past.words if fit.stage.turns else snapshot.words
    key = hashlib.sha256(f"{system}\0{opening}".encode()).hexdigest()[:32]
    return Request(system, _messages(history + draft), snapshot.tools, plan.model.max_output, key)


def _cached(spoken: list[Spoken]) -> list[Spoken]:
    """Marks the end of what the next turn will repeat."""
    for index, (role, part) in reversed(list(enumerate(spoken))):
        if isinstance(part, Text | ToolResult):
            return [*spoken[:index], (role, replace(part, cache=True)), *spoken[index + 1 :]]
    return spoken


def _messages(spoken: Iterable[Spoken]) -> tuple[RequestMessage, ...]:
    said = [(role, part) for role, part in spoken if not isinstance(part, Text) or part.text]
    if not said or said[0][0] != "user":
        said.insert(0, ("user", Text("(no message)")))
    groups = itertools.groupby(said, key=lambda pair: pair[0])
    return tuple(RequestMessage(role, tuple(part for _, part in pairs)) for role, pairs in groups)


def _history(plan: Plan) -> Iterator[Spoken]:
    stage, tools = plan.fit.stage, bool(plan.snapshot.tools)
    remembered = (kept for kept in stage.turns[: stage.covered] if kept.form != "forgotten")
    for covered, turns in itertools.groupby(remembered, key=lambda kept: kept.form == "covered"):
        if covered:
            words = "\n".join(f"[{kept.past.turn.number}] {kept.words}" for kept in turns)
            yield (
                "user",
                Text(envelope("earlier_messages", [("note", "the user's own words, which still hold")], words)),
            )
        else:
            yield from (spoken for kept in turns for spoken in _turn(kept, tools=tools))
    yield "user", Text(stage.summary)
    for kept in stage.turns[stage.covered :]:
        yield from _turn(kept, tools=tools)


def _turn(kept: FittedTurn, *, tools: bool) -> Iterator[Spoken]:
    yield from _attachments(kept.parts, kept.past.turn.number, tools=tools)
    yield "user", Text(kept.words)
    yield "user", Text(kept.past.lookups)
    yield "assistant", Text(kept.past.reply)


def _attachments(parts: Sequence[SentAttachment], turn: int, *, tools: bool) -> Iterator[Spoken]:
    """In the `read` style they come as the results of calls, unless this model has no tools to have called."""
    read = [sent for sent in parts if tools and sent.style == "read"]
    for sent in (sent for sent in parts if sent not in read):
        yield "user", Text(sent.text)
        if sent.image:
            yield "user", Image(*sent.image)
    if not read:
        return
    yield "user", Text(f"First read {', '.join(sent.label for sent in read)}.")
    # Some providers insist on ids of exactly nine letters and digits.
    ids = [f"r{turn:05}{index:03}" for index in range(len(read))]
    for call_id, sent in zip(ids, read, strict=True):
        lines = (
            {"start_line": sent.lines[0], "end_line": sent.lines[1]} if sent.lines and not sent.is_whole_file else {}
        )
        yield "assistant", ToolCall(call_id, "read_file", {"path": sent.path, **lines})
    for call_id, sent in zip(ids, read, strict=True):
        yield "tool", ToolResult(call_id, "read_file", sent.text)
