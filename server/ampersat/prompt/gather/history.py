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
from ampersat.context.kind import Reading
from ampersat.context.mentions import kind_of
from ampersat.context.prompts.call import Call
from ampersat.errors import DeniedError, StoreError
from ampersat.notice import Fix, Notice
from ampersat.project.scope import Scope
from ampersat.prompt.cutting import Rendering, cut, whole
from ampersat.prompt.envelope import envelope, placeholder
from ampersat.prompt.gather.mentions import MAX_MENTIONS, read_mention
from ampersat.prompt.gather.past_calls import past_calls
from ampersat.prompt.gather.stale_files import with_changes, with_recorded_changes
from ampersat.prompt.snapshot import History, OldMention, PastTurn
from ampersat.store.records import Record, SentAttachment, ToolExchange

_PREVIEW_TOKENS = 60


def read_history(scope: Scope, before: History | None, changes: Sequence[SentAttachment] | None = None) -> History:
    """Reads the turns before the draft. Finished records never change, so those in `before` are not loaded again.

    The files that those turns sent are compared with the disk, unless `changes` already says what has changed.
    """
    chat = scope.chat
    ids = {message.id for message in chat.messages if message.id}
    known = before.records if before else {}
    records = {key: record for key, record in known.items() if key in ids and record.ending == "complete"}
    notices = []
    try:
        records |= scope.project.records(ids - records.keys())
    except StoreError as error:
        notices.append(Notice("records", str(error)))
    summary = chat.summary
    read = [_past(turn, records, scope) for turn in chat.turns], summary.body.text if summary else "", changes
    turns, summary_text, changes = scope.gate.clean(read)
    for past in turns:
        # Token counts are cached, so counting in this thread saves the event loop from doing it.
        for text in (past.words, past.reply, *(sent.text for old in past.mentions for sent in old.parts)):
            tokens.count(text)
    turns = with_changes(turns, scope) if changes is None else with_recorded_changes(turns, changes)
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
        summary_text,
        chat.covered,
        summary is not None and summary.attributes.get("keep") == "first",
        outdated,
        tuple(notices),
        records,
    )


def _past(turn: Turn, records: Mapping[str, Record], scope: Scope) -> PastTurn:
    record = records.get(turn.reply.id or "") if turn.reply else None
    called = [_old_call(turn, *each, scope) for each in past_calls(turn, record, scope)]
    prompts = {old.typed: old.prompt for old in called if old.prompt}
    words = scope.gate.screen(turn.message.body.words_with(prompts)).text
    reply = turn.reply.body.text if turn.reply else ""
    calls = [(each, not scope.gate.denied_among(each.files)) for each in (record.exchanges if record else ())]
    previews = "\n".join(_preview(exchange, scope, is_allowed=is_allowed) for exchange, is_allowed in calls)
    tool_calls = previews and envelope("tool_calls", [("note", "what you looked up to answer, shortened")], previews)
    files = tuple(relpath for exchange, is_allowed in calls if is_allowed for relpath in exchange.files)
    mentions = (*past_mentions(turn, record, scope), *called)
    if record and record.given:
        mentions += (replace(replayed("", record.given, scope), span=turn.message.span(0, 0)),)
    return PastTurn(turn, words, reply, mentions, tool_calls, record, files)


def _old_call(
    turn: Turn, line: Mention, reading: Reading, parts: tuple[SentAttachment, ...], scope: Scope
) -> OldMention:
    old, span = replayed(line.typed, parts, scope), turn.message.span(line.start, line.start + reading.length)
    notices = tuple(replace(notice, span=span) for notice in (*reading.notices, *old.notices))
    prompt = reading.text if isinstance(reading, Call) else ""
    return replace(old, span=span, notices=notices, prompt=prompt, location=reading.location)


def past_mentions(turn: Turn, record: Record | None, scope: Scope) -> Iterator[OldMention]:
    """Yields each mention in a turn's message, with what it sent. A repeated mention has its attachments only once."""
    mask, end = scope.gate.mask, 0
    # A record has each mention masked, so several may read the same. Those are told apart by their order.
    recorded: dict[str, list[tuple[SentAttachment, ...]]] = {}
    for sent in record.mentions if record else ():
        recorded.setdefault(mask(sent.typed), []).extend(filter(None, [sent.parts]))
    known: dict[str, OldMention] = {}
    for mention in turn.message.body.mentions[:MAX_MENTIONS]:
        if mention.start < end:
            continue
        lengths = sorted({c.length for c in (*mention.places(), mention.likeliest)}, reverse=True)
        if length := next((n for n in lengths if mask(mention.typed[:n]) in recorded), None):
            typed = mention.typed[:length]
            waiting = recorded[mask(typed)]
            old = known.get(typed) or replayed(typed, waiting.pop(0) if waiting else (), scope)
        else:
            old = _unrecorded(mention, scope)
        if old.parts:
            end = mention.start + len(old.typed)
            span = turn.message.span(mention.start, end)
            notices = tuple(replace(notice, span=span) for notice in old.notices)
            yield replace(old, span=span, notices=notices, parts=() if old.typed in known else old.parts)
            known[old.typed] = old


def replayed(typed: str, parts: tuple[SentAttachment, ...], scope: Scope) -> OldMention:
    """Returns a recorded mention, with a placeholder for each attachment that has since been denied."""
    notices = []

    def rechecked(sent: SentAttachment) -> SentAttachment:
        try:
            return if_still_allowed(sent, scope)
        except DeniedError as error:
            notices.append(Notice("denied", str(error)))
            return SentAttachment(
                sent.label, placeholder(sent.label, "withheld by the user's privacy settings"), "omitted"
            )

    return OldMention((0, 0), typed, tuple(map(rechecked, parts)), tuple(notices))


def if_still_allowed(sent: SentAttachment, scope: Scope) -> SentAttachment:
    """Returns a recorded attachment as the model can take it. Raises DeniedError if it quotes a denied file."""
    if sent.path:
        scope.gate.check(scope.workspace.roots.path(sent.path))
    for message in scope.gate.denied_among(sent.files).values():
        raise DeniedError(message)
    if sent.image and not scope.model.vision:
        return SentAttachment(sent.label, placeholder(sent.label, "an image, which this model cannot see"), "omitted")
    return sent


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
            masked = scope.gate.mask_all(reading.attachments)
            fitted = (whole(a, form) if tokens.estimate(a.text) <= limit else cut(a, limit, form) for a in masked)
            notice = Notice(
                "no-record", f"there is no record of what {typed} sent, so it is read again as it is today", "info"
            )
            return OldMention((0, 0), typed, tuple(filter(None, fitted)), (notice,))
    label = scope.gate.mask(typed)
    lost = SentAttachment(label, placeholder(label, "no longer available"), "omitted")
    notice = Notice("no-record", f"there is no record of what {typed} sent; mention it again to send it", "info")
    return OldMention((0, 0), typed, (lost,), (notice,))


def _preview(exchange: ToolExchange, scope: Scope, *, is_allowed: bool) -> str:
    """Returns a tool call with the start of its result, which is withheld unless its files are still allowed."""
    arguments, result = scope.gate.mask_all((exchange.arguments, exchange.result))
    call = f"{exchange.name}({tokens.head(json.dumps(arguments, ensure_ascii=False), _PREVIEW_TOKENS)})"
    if not is_allowed:
        return f"{call}\n(withheld by the user's privacy settings)"
    head = tokens.head(result, _PREVIEW_TOKENS)
    rest = tokens.count(result) - tokens.count(head)
    return f"{call}\n{head.rstrip()}" + (f"\n{tokens.omitted(rest)}" if rest > 0 else "")
