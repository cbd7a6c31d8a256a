"""Reads a chat's earlier turns and what they sent, from their records.

Everything passes the privacy gate again, because the privacy settings may have changed since it was first sent.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ampersat import tokens
from ampersat.chat.file import Turn
from ampersat.chat.mentions import Mention
from ampersat.context.mentions import kind_of
from ampersat.errors import DeniedError, StoreError
from ampersat.notice import Fix, Notice
from ampersat.project.scope import Scope
from ampersat.prompt.cutting import Rendering, cut, whole
from ampersat.prompt.envelope import envelope, placeholder
from ampersat.prompt.gather.mentions import MAX_MENTIONS, read_mention
from ampersat.prompt.gather.stale_files import with_changes, with_recorded_changes
from ampersat.prompt.snapshot import History, OldMention, PastTurn
from ampersat.store import record_store
from ampersat.store.records import Record, SentAttachment, ToolExchange

_PREVIEW_TOKENS = 60


def read_history(scope: Scope, before: History | None, changes: Sequence[SentAttachment] | None = None) -> History:
    """Reads the turns before the draft. Finished records never change, so those in `before` are not loaded again.

    The files that those turns sent are compared with the disk, unless `changes` already says what has changed.
    """
    chat, gate = scope.chat, scope.workspace.gate
    ids = {message.id for message in chat.messages if message.id}
    known = before.records if before else {}
    records = {key: record for key, record in known.items() if key in ids and record.ending == "complete"}
    notices = []
    try:
        records |= record_store.load(scope.project.store, ids - records.keys())
    except StoreError as error:
        notices.append(Notice("records", str(error)))
    turns = [_past(turn, records, scope) for turn in chat.turns]
    turns = with_changes(turns, scope) if changes is None else with_recorded_changes(turns, changes)
    summary = chat.summary
    outdated = summary is not None and summary.attributes.get("hash", "") not in ("", chat.digest(chat.covered))
    if summary and outdated:
        message = (
            "a turn above has changed since this summary was written; edit it, or delete it to restore the history"
        )
        notices.append(
            Notice("stale", message, span=summary.marker, fixes=(Fix("Summarise again", command="ampersat.compact"),))
        )
    return History(
        tuple(turns),
        gate.clean(summary.body.text) if summary else "",
        chat.covered,
        summary is not None and summary.attributes.get("keep") == "first",
        outdated,
        tuple(notices),
        records,
    )


def _past(turn: Turn, records: Mapping[str, Record], scope: Scope) -> PastTurn:
    gate = scope.workspace.gate
    record = records.get(turn.reply.id or "") if turn.reply else None
    words, reply = gate.clean(turn.message.body.words), gate.clean(turn.reply.body.text) if turn.reply else ""
    tokens.count(words), tokens.count(reply)
    tool_calls = "\n".join(_preview(exchange, scope) for exchange in record.exchanges) if record else ""
    tool_calls = tool_calls and envelope(
        "tool_calls", [("note", "what you looked up to answer, shortened")], tool_calls
    )
    return PastTurn(turn, words, reply, tuple(past_mentions(turn, record, scope)), tool_calls, record)


def past_mentions(turn: Turn, record: Record | None, scope: Scope) -> Iterator[OldMention]:
    """Yields each mention in a turn's message, with what it sent. A repeated mention has its attachments only once."""
    recorded = {mention.typed: mention.parts for mention in reversed(record.mentions)} if record else {}
    mask, end, seen = scope.workspace.gate.mask, 0, set()
    for mention in turn.message.body.mentions[:MAX_MENTIONS]:
        if mention.start < end:
            continue
        lengths = sorted({c.length for c in (*mention.places(), mention.likeliest)}, reverse=True)
        if length := next((n for n in lengths if mask(mention.typed[:n]) in recorded), None):
            typed = mention.typed[:length]
            old = _replayed(typed, recorded[mask(typed)], scope)
        else:
            old = _unrecorded(mention, scope)
        if old.parts:
            end = mention.start + len(old.typed)
            span = turn.message.span(mention.start, end)
            notices = tuple(replace(notice, span=span) for notice in old.notices)
            yield replace(old, span=span, notices=notices, parts=() if old.typed in seen else old.parts)
            seen.add(old.typed)


def _replayed(typed: str, parts: tuple[SentAttachment, ...], scope: Scope) -> OldMention:
    """Returns a recorded mention, with a placeholder for each attachment that has since been denied."""
    notices = []

    def rechecked(sent: SentAttachment) -> SentAttachment:
        try:
            return recheck_gate(sent, scope)
        except DeniedError as error:
            notices.append(Notice("denied", str(error)))
            return SentAttachment(
                sent.label, placeholder(sent.label, "withheld by the user's privacy settings"), "omitted"
            )

    return OldMention((0, 0), typed, tuple(map(rechecked, parts)), tuple(notices))


def recheck_gate(sent: SentAttachment, scope: Scope) -> SentAttachment:
    """Returns a recorded attachment as today's privacy settings and model allow it. Raises DeniedError."""
    gate = scope.workspace.gate
    for relpath in filter(None, (sent.path, *sent.names)):
        gate.check(scope.workspace.roots.path(relpath))
    if sent.image and not scope.model.vision:
        return SentAttachment(sent.label, placeholder(sent.label, "an image, which this model cannot see"), "omitted")
    text = gate.clean(sent.text)
    tokens.count(text)
    return replace(sent, text=text, original=sent.original and gate.clean(sent.original), diff=gate.clean(sent.diff))


def _unrecorded(mention: Mention, scope: Scope) -> OldMention:
    """Handles an old mention that has no record: project content is read afresh, and the rest gets a placeholder."""
    typed = mention.typed[: mention.likeliest.length]
    if not mention.likeliest.target:
        return OldMention((0, 0), typed, ())
    if kind_of(mention.sigil).rereadable:
        reading = read_mention(mention, scope)
        typed = mention.typed[: reading.length]
        if not any(Path(attachment.path or "").is_absolute() for attachment in reading.attachments):
            limit, form = int(scope.settings.mention_limit / scope.model.scale), Rendering()
            fitted = (
                whole(a, form) if tokens.count(a.text) <= limit else cut(a, limit, form) for a in reading.attachments
            )
            notice = Notice(
                "no-record", f"there is no record of what {typed} sent, so it is read again as it is today", "info"
            )
            return OldMention((0, 0), typed, tuple(filter(None, fitted)), (notice,))
    label = scope.workspace.gate.clean(typed)
    lost = SentAttachment(label, placeholder(label, "no longer available"), "omitted")
    notice = Notice("no-record", f"there is no record of what {typed} sent; mention it again to send it", "info")
    return OldMention((0, 0), typed, (lost,), (notice,))


def _preview(exchange: ToolExchange, scope: Scope) -> str:
    """Returns a tool call with the start of its result. The result is withheld if one of its files is now denied."""
    gate = scope.workspace.gate
    call = f"{exchange.name}({tokens.head(json.dumps(exchange.arguments, ensure_ascii=False), _PREVIEW_TOKENS)})"
    head = tokens.head(exchange.result, _PREVIEW_TOKENS)
    if any(gate.refusal(scope.workspace.roots.path(relpath)) for relpath in exchange.files):
        return gate.clean(f"{call}\n(withheld by the user's privacy settings)")
    rest = tokens.count(exchange.result) - tokens.count(head)
    return gate.clean(f"{call}\n{head.rstrip()}" + (f"\n{tokens.omitted(rest)}" if rest > 0 else ""))
