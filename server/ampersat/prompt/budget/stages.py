"""Builds ever shorter versions of a chat's history, for step 2 of fitting a turn to its budget.

Each version is called a stage. First the attachments of older turns become placeholders, and then those turns are
summarised. Counts are raw o200k tokens, and `room` is the whole budget in those tokens.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from ampersat import tokens
from ampersat.backends.interface import Model
from ampersat.chat.body import Body
from ampersat.prompt.budget.references import as_reference
from ampersat.prompt.cutting import PART_TOKENS, cost, head_and_tail
from ampersat.prompt.envelope import envelope, placeholder
from ampersat.prompt.snapshot import History, OldMention, PastTurn
from ampersat.store.records import SentAttachment

# The overhead of one message, and of the `read_file` call that the `read` style adds to an attachment.
MESSAGE_TOKENS = 4
READ_CALL_TOKENS = 50
_WORDS_ENVELOPE_TOKENS = 30
_PASTE_TOKENS = 300
_SHRUNK_PASTE_TOKENS = 120
_SUMMARY_PLACEHOLDER = "(The summary is written when this turn is sent.)"


@dataclass(frozen=True)
class FittedTurn:
    """An earlier turn in the form in which it will be sent."""

    past: PastTurn
    form: Literal["whole", "slim", "covered", "forgotten"]
    """How much of the turn is sent.

    "whole": all of it.
    "slim": its text and its reply, with placeholders for its attachments.
    "covered": only the user's text, because the summary covers the turn.
    "forgotten": nothing but what the summary says, because the user's text did not fit either.
    """
    words: str
    """The user's text as it is sent. In a covered turn, long pastes may be shortened."""
    parts: tuple[SentAttachment, ...]
    """The attachments, or their placeholders."""
    tokens: int


@dataclass(frozen=True)
class FittedHistory:
    """One stage: the earlier turns and their summary, in the form in which they would be sent."""

    turns: tuple[FittedTurn, ...]
    covered: int
    """How many turns, from the first, the summary covers."""
    summary: str
    """The summary in its tag, or empty if there is none. If the stage `compacts`, this is a placeholder."""
    summary_tokens: int
    """The cost of the summary, including the room reserved for one that is still to be written."""
    first_kept: bool
    """Whether the first turn is still sent, although the summary covers it."""
    compacts: bool
    """Whether a new summary has to be written before this stage can be sent."""
    tokens: int
    """The cost of the turns and the summary, without `changes`."""
    changes: tuple[SentAttachment, ...]
    """A diff or a one-line note for each file that has changed since one of the whole turns sent it."""
    current: tuple[SentAttachment, ...]
    """The attachments of the whole turns that are known to match their files still."""
    attachments: tuple[SentAttachment, ...]
    """Every attachment that is sent and is not a placeholder. The `reference` style can point to these."""


def summary_allowance(room: int) -> int:
    """Returns the tokens to reserve for a summary that is still to be written."""
    return max(100, min(room // 10, 2000))


def attachment_cost(sent: SentAttachment, model: Model) -> int:
    """Returns the tokens that an attachment adds to a request, including the tool call of the `read` style."""
    return cost(sent, model) + (READ_CALL_TOKENS if sent.style == "read" else 0)


def old_mention_cost(old: OldMention, model: Model) -> int:
    """Returns the tokens that a mention or a call in an earlier turn adds to a request."""
    return tokens.count(old.prompt) + sum(attachment_cost(part, model) for part in old.parts)


def unshortened(history: History, model: Model, room: int) -> FittedHistory:
    """Returns the history as the chat has it, with its present summary if any. In an agent's session it is free."""

    def make() -> FittedHistory:
        stage = _stage(history, model, room, history.covered, 0)
        if not history.is_in_session:
            return stage
        turns = tuple(replace(fitted, tokens=0) for fitted in stage.turns)
        return replace(stage, turns=turns, summary_tokens=0, tokens=0, changes=history.changes)

    return history.memo.get(("unshortened", model.id, room), make)


def shorter_stages(history: History, model: Model, room: int) -> tuple[FittedHistory, ...]:
    """Returns the ways to shorten the history, each shorter than the one before it."""
    if history.is_in_session:
        return ()
    return history.memo.get(("shorter", model.id, room), lambda: tuple(_shorter_stages(history, model, room)))


def for_compact_command(history: History, model: Model, room: int) -> FittedHistory | None:
    """Returns the stage that `/compact` asks for, or None if there is nothing new to summarise.

    It summarises all but the last two turns, or all but the last one in a short chat.
    """
    count = len(history.turns)
    covered = max(_count_older_turns(unshortened(history, model, room), room), count - 2)
    covered = min(covered if covered > history.covered else count, count - 1)
    if covered <= history.covered and not history.outdated:
        return None
    return _stage(history, model, room, max(covered, history.covered, 1), 0, compacts=True) if count else None


def _count_older_turns(base: FittedHistory, room: int) -> int:
    """Counts the turns before the latest ones. The latest are those that fit a quarter of the room, or at least one."""
    running = itertools.accumulate(fitted.tokens for fitted in reversed(base.turns[base.covered :]))
    latest = sum(1 for total in running if total <= room // 4)
    return len(base.turns) - max(latest, 1)


def _shorter_stages(history: History, model: Model, room: int) -> Iterator[FittedHistory]:
    base = unshortened(history, model, room)
    count, covered = len(history.turns), history.covered
    older = max(_count_older_turns(base, room), covered)
    # Attachments are removed in large strides whose ends depend only on the turns before them. The start of the prompt
    # then stays the same for several turns, so the provider can cache it.
    stride = 1 << max(room // 3, 1).bit_length() - 1
    steps = [
        total // stride for total in itertools.accumulate((fitted.tokens for fitted in base.turns[:older]), initial=0)
    ]
    ends = [end for end in range(1, older) if steps[end] > steps[end - 1]][-8:]
    # The arguments of `_stage`, from the mildest to the harshest: (covered, slim, compacts, spare_first).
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
        # While summarising is still an option, a small saving is not worth invalidating the provider's cache.
        min_saving = room // 8 if older > covered and position < len(ends) + 2 else 0
        if stage.tokens < min(best, base.tokens - min_saving):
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
    """Builds the stage that summarises the first `covered` turns and removes the attachments of the first `slim`.

    Pinned turns are always sent whole. With `spare_first`, the first turn keeps its attachments, and a new summary
    leaves it whole if it is small.
    """
    first_kept = history.first_kept
    if compacts:
        first = unshortened(history, model, room).turns[0]
        first_kept = spare_first and covered > 2 and first.form == "whole" and first.tokens <= room // 8
    exempt = {index for index, past in enumerate(history.turns) if past.turn.pinned} | ({0} if first_kept else set())
    words = _earlier_words({i: history.turns[i].words for i in range(covered) if i not in exempt}, room)
    turns: list[FittedTurn] = []
    sent_parts: list[SentAttachment] = []
    for index, past in enumerate(history.turns):
        if index < covered and index not in exempt:
            text = words.get(index)
            tag_tokens = _WORDS_ENVELOPE_TOKENS if not turns or turns[-1].form != "covered" else 0
            size = 0 if text is None else tokens.count(text) + 4 + tag_tokens
            turns.append(FittedTurn(past, "forgotten" if text is None else "covered", text or "", (), size))
            continue
        attached = [part for mention in past.mentions for part in mention.parts]
        slimmed = bool(attached) and index < slim and not past.turn.pinned and not (index == 0 and spare_first)
        parts = []
        for part in attached:
            if slimmed:
                parts.append(SentAttachment(part.label, placeholder(part.label, "removed to save room"), "omitted"))
            else:
                parts.append(as_reference(part, sent_parts))
                sent_parts.append(parts[-1])
        size = sum(tokens.count(text) + PART_TOKENS for text in (past.words, past.tool_calls, past.reply) if text)
        size += 2 * MESSAGE_TOKENS + sum(attachment_cost(part, model) for part in parts)
        turns.append(FittedTurn(past, "slim" if slimmed else "whole", past.words, tuple(parts), size))
    summary = _SUMMARY_PLACEHOLDER if compacts else history.summary
    summary = summary and envelope("summary", [("of", "the conversation so far")], summary)
    summary_tokens = (tokens.count(summary) + PART_TOKENS if summary else 0) + (
        summary_allowance(room) if compacts else 0
    )
    mentions = [mention for fitted in turns if fitted.form == "whole" for mention in fitted.past.mentions]
    return FittedHistory(
        tuple(turns),
        covered,
        summary,
        summary_tokens,
        first_kept,
        compacts,
        summary_tokens + sum(fitted.tokens for fitted in turns),
        tuple(change for mention in mentions for change in mention.changes),
        tuple(sent for mention in mentions for sent in mention.current),
        tuple(sent_parts),
    )


def _earlier_words(words: dict[int, str], room: int) -> dict[int, str]:
    """Returns the user's text for each summarised turn that is still sent, by the turn's index.

    If the texts take over a quarter of the room, their pastes are shortened. Past half, the oldest are left out.
    """
    if sum(map(tokens.count, words.values())) > room // 4:
        words = {index: shrink_pastes(text) for index, text in words.items()}
    running = itertools.accumulate(tokens.count(text) + 4 for text in reversed(words.values()))
    return {index: words[index] for index, total in zip(reversed(words), running, strict=True) if total <= room // 2}


def shrink_pastes(words: str) -> str:
    """Cuts each paste in a message down to its beginning and end.

    A paste is a long code block, or a long run of lines that does not read as prose.
    """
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
