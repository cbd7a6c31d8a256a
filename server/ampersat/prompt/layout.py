"""Turns a Plan into the Request that is sent to the model.

The order is the system prompt with the instructions and the codemap, the earlier turns, the draft's attachments, diffs
and automatic context, and the draft's text. What changes least comes first, so that a provider can cache it.
"""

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

_RolePart = tuple[Literal["user", "assistant", "tool"], Part]
"""One part of a message, with the role of the message that it belongs in."""


def lay_out(plan: Plan) -> Request:
    """Returns the Request for a Plan. The gate must release it before it can leave."""
    snapshot, fit = plan.snapshot, plan.fit
    pieces = [(piece.role, fitted.placed) for piece, fitted in fit.pieces if fitted.placed]
    front = tuple(Text(sent.text, files=sent.files) for role, sent in pieces if role in ("instructions", "map"))
    system, history = (
        ("", []) if snapshot.history.is_in_session else (snapshot.system, _with_cache_mark(list(_history(plan))))
    )
    attached = [fitted.placed for group in fit.mentions for fitted in group if fitted.placed]
    mentions = list(_attachments(attached, len(fit.history.turns) + 1, tools=bool(snapshot.tools)))
    this_turn_only = [*fit.changes, *(sent for role, sent in pieces if role in ("included", "turn"))]
    words: list[_RolePart] = [("user", Text(snapshot.words))]
    if this_turn_only:
        draft = [*_with_cache_mark(mentions), *_attachments(this_turn_only, 0, tools=False), *words]
    else:
        draft = _with_cache_mark(mentions + words)
    opening = fit.history.turns[0].past.words if fit.history.turns else snapshot.words
    request = Request(system, _messages(history + draft), snapshot.tools, plan.model.max_output, "", front)
    return replace(request, cache_key=hashlib.sha256(f"{request.whole_system}\0{opening}".encode()).hexdigest()[:32])


def _with_cache_mark(role_parts: list[_RolePart]) -> list[_RolePart]:
    """Marks the last text or tool result as the end of a prefix that the next turn repeats, for providers to cache."""
    for index, (role, part) in reversed(list(enumerate(role_parts))):
        if isinstance(part, Text | ToolResult):
            return [*role_parts[:index], (role, replace(part, cache=True)), *role_parts[index + 1 :]]
    return role_parts


def _messages(role_parts: Iterable[_RolePart]) -> tuple[RequestMessage, ...]:
    """Groups consecutive parts of one role into messages. Empty texts are dropped, and the user always comes first."""
    non_empty = [(role, part) for role, part in role_parts if not isinstance(part, Text) or part.text]
    if not non_empty or non_empty[0][0] != "user":
        non_empty.insert(0, ("user", Text("(no message)")))
    groups = itertools.groupby(non_empty, key=lambda pair: pair[0])
    return tuple(RequestMessage(role, tuple(part for _, part in pairs)) for role, pairs in groups)


def _history(plan: Plan) -> Iterator[_RolePart]:
    stage, tools = plan.fit.history, bool(plan.snapshot.tools)
    still_sent = (fitted for fitted in stage.turns[: stage.covered] if fitted.form != "forgotten")
    for covered, turns in itertools.groupby(still_sent, key=lambda fitted: fitted.form == "covered"):
        if covered:
            words = "\n".join(f"[{fitted.past.turn.number}] {fitted.words}" for fitted in turns)
            yield (
                "user",
                Text(envelope("earlier_messages", [("note", "the user's own words, which still hold")], words)),
            )
        else:
            yield from (role_part for fitted in turns for role_part in _turn(fitted, tools=tools))
    yield "user", Text(stage.summary)
    for fitted in stage.turns[stage.covered :]:
        yield from _turn(fitted, tools=tools)


def _turn(fitted: FittedTurn, *, tools: bool) -> Iterator[_RolePart]:
    yield from _attachments(fitted.parts, fitted.past.turn.number, tools=tools)
    yield "user", Text(fitted.words)
    yield "user", Text(fitted.past.tool_calls, files=fitted.past.tool_files)
    yield "assistant", Text(fitted.past.reply)


def _attachments(parts: Sequence[SentAttachment], turn: int, *, tools: bool) -> Iterator[_RolePart]:
    """Yields the parts for some attachments.

    Those in the `read` style are presented as calls of `read_file` with their results, unless the model has no tools.
    """
    read = [sent for sent in parts if tools and sent.style == "read"]
    for sent in (sent for sent in parts if sent not in read):
        yield "user", Text(sent.text, files=sent.files)
        if sent.image:
            yield "user", Image(*sent.image, sent.files)
    if not read:
        return
    yield "user", Text(f"First read {', '.join(sent.label for sent in read)}.")
    # Some providers require ids of exactly nine letters and digits.
    ids = [f"r{turn:05}{index:03}" for index in range(len(read))]
    for call_id, sent in zip(ids, read, strict=True):
        lines = (
            {"start_line": sent.lines[0], "end_line": sent.lines[1]} if sent.lines and not sent.is_whole_file else {}
        )
        yield "assistant", ToolCall(call_id, "read_file", {"path": sent.path, **lines})
    for call_id, sent in zip(ids, read, strict=True):
        yield "tool", ToolResult(call_id, "read_file", sent.text, files=sent.files)
