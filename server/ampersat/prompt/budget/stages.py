"""Step 2 of the budget ladder: the ever smaller forms that a chat's history can take. Counts are raw tokens."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ampersat import tokens
from ampersat.backends.interface import Model
from ampersat.chat.body import Body
from ampersat.prompt.budget.references import referred
from ampersat.prompt.cutting import PART_TOKENS, cost, head_and_tail
from ampersat.prompt.envelope import envelope, placeholder
from ampersat.prompt.snapshot import History, PastTurn
from ampersat.store.records import SentAttachment

MESSAGE_TOKENS = 4
READ_CALL_TOKENS = 50
_WORDS_ENVELOPE_TOKENS = 30
_PASTE_TOKENS = 300
_SHRUNK_PASTE_TOKENS = 120
_UNWRITTEN = "(The summary is written when this turn is sent.)"


@dataclass(frozen=True)
class FittedTurn:
    """A `slim` turn has placeholders for attachments, a `covered` one only the user's words."""

    past: PastTurn
    form: Literal["whole", "slim", "covered", "forgotten"]
    words: str
    parts: tuple[SentAttachment, ...]
    tokens: int


@dataclass(frozen=True)
class FittedHistory:
    """If it `compacts`, a new summary of the first `covered` turns has to be written before it can be sent."""

    turns: tuple[FittedTurn, ...]
    covered: int
    summary: str
    summary_tokens: int
    first_kept: bool
    compacts: bool
    tokens: int
    changes: tuple[SentAttachment, ...]
    current: tuple[SentAttachment, ...]
    standing: tuple[SentAttachment, ...]


def summary_allowance(room: int) -> int:
    return max(100, min(room // 10, 2000))


def attachment_cost(sent: SentAttachment, model: Model) -> int:
    return cost(sent, model) + (READ_CALL_TOKENS if sent.style == "read" else 0)


def as_it_is(history: History, model: Model, room: int) -> FittedHistory:
    return history.memo.get(("as it is", model.id, room), lambda: _stage(history, model, room, history.covered, 0))


def smaller(history: History, model: Model, room: int) -> tuple[FittedHistory, ...]:
    """Each is smaller than the one before it."""
    return history.memo.get(("smaller", model.id, room), lambda: tuple(_smaller(history, model, room)))


def on_request(history: History, model: Model, room: int) -> FittedHistory | None:
    """What `/compact` makes: all but the last two turns, or the last one in a short chat, are summarised."""
    count = len(history.turns)
    covered = max(_older(as_it_is(history, model, room), room), count - 2)
    covered = min(covered if covered > history.covered else count, count - 1)
    if covered <= history.covered and not history.outdated:
        return None
    return _stage(history, model, room, max(covered, history.covered, 1), 0, compacts=True) if count else None


def _older(base: FittedHistory, room: int) -> int:
    """How many turns come before the latest ones, which together take a quarter of the room at most."""
    running = itertools.accumulate(kept.tokens for kept in reversed(base.turns[base.covered :]))
    latest = sum(1 for total in running if total <= room // 4)
    return len(base.turns) - max(latest, 1)


def _smaller(history: History, model: Model, room: int) -> Iterator[FittedHistory]:
    base = as_it_is(history, model, room)
    count, covered = len(history.turns), history.covered
    older = max(_older(base, room), covered)
    # Placeholders advance in strides that depend only on the turns behind them, so the prefix holds between strides.
    stride = 1 << max(room // 3, 1).bit_length() - 1
    marks = [total // stride for total in itertools.accumulate((kept.tokens for kept in base.turns[:older]), initial=0)]
    ends = [end for end in range(1, older) if marks[end] > marks[end - 1]][-8:]
    shapes = [
        *((covered, end, False, True) for end in (*ends, older)),
        (covered, older, False, False),
        *([(older, 0, True, True), (older, count, True, True)] if older > covered else []),
        (covered, count, False, False),
        (count, 0, True, False),
    ]
    best = base.tokens
    for position, (upto, slim, compacts, spare_first) in enumerate(shapes if count else []):
        stage = _stage(history, model, room, upto, slim, compacts=compacts, spare_first=spare_first)
        # A small gain is not worth the cache that it forfeits, while a summary is still to come.
        worthwhile = room // 8 if older > covered and position < len(ends) + 2 else 0
        if stage.tokens < min(best, base.tokens - worthwhile):
            best = stage.tokens
            yield stage


def _stage(
    history: History,
    model: Model,
    room: int,
    covered: int,
    slim: int,
    *,
    compacts: bool = False,
    spare_first: bool = True,
) -> FittedHistory:
    first_kept = history.first_kept
    if compacts:
        first = as_it_is(history, model, room).turns[0]
        first_kept = spare_first and covered > 2 and first.form == "whole" and first.tokens <= room // 8
    spared = {index for index, past in enumerate(history.turns) if past.turn.pinned} | ({0} if first_kept else set())
    words = _earlier_words({i: history.turns[i].words for i in range(covered) if i not in spared}, room)
    turns: list[FittedTurn] = []
    standing: list[SentAttachment] = []
    for index, past in enumerate(history.turns):
        if index < covered and index not in spared:
            text = words.get(index)
            opens = _WORDS_ENVELOPE_TOKENS if not turns or turns[-1].form != "covered" else 0
            size = 0 if text is None else tokens.count(text) + 4 + opens
            turns.append(FittedTurn(past, "forgotten" if text is None else "covered", text or "", (), size))
            continue
        attached = [part for mention in past.mentions for part in mention.parts]
        slimmed = bool(attached) and index < slim and not past.turn.pinned and not (index == 0 and spare_first)
        parts = []
        for part in attached:
            if slimmed:
                parts.append(SentAttachment(part.label, placeholder(part.label, "removed to save room"), "omitted"))
            else:
                parts.append(referred(part, standing))
                standing.append(parts[-1])
        size = sum(tokens.count(text) + PART_TOKENS for text in (past.words, past.lookups, past.reply) if text)
        size += 2 * MESSAGE_TOKENS + sum(attachment_cost(part, model) for part in parts)
        turns.append(FittedTurn(past, "slim" if slimmed else "whole", past.words, tuple(parts), size))
    summary = _UNWRITTEN if compacts else history.summary
    summary = summary and envelope("summary", [("of", "the conversation so far")], summary)
    summary_tokens = (tokens.count(summary) + PART_TOKENS if summary else 0) + (
        summary_allowance(room) if compacts else 0
    )
    mentions = [mention for kept in turns if kept.form == "whole" for mention in kept.past.mentions]
    return FittedHistory(
        tuple(turns),
        covered,
        summary,
        summary_tokens,
        first_kept,
        compacts,
        summary_tokens + sum(kept.tokens for kept in turns),
        tuple(change for mention in mentions for change in mention.changes),
        tuple(sent for mention in mentions for sent in mention.current),
        tuple(standing),
    )


def _earlier_words(words: dict[int, str], room: int) -> dict[int, str]:
    """Verbatim while they are small. Then pastes shrink, and past half the room the oldest messages go."""
    if sum(map(tokens.count, words.values())) > room // 4:
        words = {index: shrink_pastes(text) for index, text in words.items()}
    running = itertools.accumulate(tokens.count(text) + 4 for text in reversed(words.values()))
    return {index: words[index] for index, total in zip(reversed(words), running, strict=True) if total <= room // 2}


def shrink_pastes(words: str) -> str:
    """A paste is a long code block, or a long run of lines that does not read as prose."""
    if tokens.count(words) < _PASTE_TOKENS:
        return words

    def shrunk(text: str) -> str:
        return head_and_tail(text, _SHRUNK_PASTE_TOKENS) if tokens.count(text) >= _PASTE_TOKENS else text

    def outside_fences(text: str) -> str:
        return "".join(part if _is_prose(part) else shrunk(part) for part in re.split(r"(\n\s*\n)", text))

    pieces, done = [], 0
    for fence in Body(words).fences:
        start, end = fence.content
        pieces += [outside_fences(words[done:start]), shrunk(words[start:end])]
        done = end
    return "".join([*pieces, outside_fences(words[done:])])


def _is_prose(text: str) -> bool:
    plain = re.findall(r"(?<!\S)(?:[^\W\d_]+[,.;:!?]?|[-*]|\d+\.)(?!\S)", text)
    return len(plain) > 0.8 * len(text.split()) and tokens.count(text) < 5 * _PASTE_TOKENS
