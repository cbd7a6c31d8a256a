"""Pairs each item of a report with the text that the model got for it, and with its place in the chat."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ampersat.chat.file import Chat, Message
from ampersat.prompt.explain.items import SYSTEM_PROMPT, TOOLS, WORDS, summary_label, turn_label
from ampersat.prompt.plan import Plan
from ampersat.store.records import Item, Record, SentAttachment


@dataclass(frozen=True)
class Contents:
    """What the items of a report hold, by their labels. `messages` are those that stand in the chat itself."""

    texts: Mapping[str, str] = field(default_factory=dict)
    messages: Mapping[str, Message] = field(default_factory=dict)

    def text_of(self, item: Item) -> str | None:
        """Returns the text that the model got for an item, if it got any and that is known."""
        return self.texts.get(item.label) if item.state in ("sent", "cut") else None


def of_draft(plan: Plan, request: Mapping[str, Any]) -> Contents:
    fit, history = plan.fit, plan.fit.history
    fitted = [*(each for group in fit.mentions for each in group), *(each for _, each in fit.pieces)]
    texts = _texts(request, [*(each.placed for each in fitted if each.placed), *fit.changes])
    texts |= {mention.typed: mention.prompt for mention in plan.mentions if mention.prompt}
    for turn in history.turns:
        said = [*(part.text for part in turn.parts), turn.words, turn.past.tool_calls, turn.past.reply]
        texts[turn_label(turn.past.turn.number)] = "\n\n".join(filter(None, said))
    texts[summary_label(history.covered)] = history.summary
    return Contents(texts, _messages(plan.chat, plan.chat.draft))


def of_turn(chat: Chat, question: Message, record: Record, request: Mapping[str, Any]) -> Contents:
    """The earlier turns get no text here, since the chat may have been edited. The whole request has them."""
    prompts = {call.typed: call.text for call in record.calls or () if call.text}
    return Contents(_texts(request, record.parts) | prompts, _messages(chat, question))


def in_order_of_concern(listed: Iterable[Item]) -> list[Item]:
    """Returns the items with the losses first, starting with what the user asked for. Repeats go last."""

    def rank(item: Item) -> int:
        return 3 if item.is_repeat else 2 if item.state == "sent" else int(item.source != "mention")

    return sorted(listed, key=rank)


def tools_text(request: Mapping[str, Any]) -> str:
    """Returns a request's tool schemas, one on each line."""
    return "\n".join(json.dumps(tool, ensure_ascii=False) for tool in request["tools"])


def _texts(request: Mapping[str, Any], parts: Iterable[SentAttachment]) -> dict[str, str]:
    texts = {part.label: part.text for part in reversed(list(parts))}
    (_, (system,)), *_, (_, last) = request["messages"]
    # Instructions and the codemap follow the system prompt in the same message, but are items of their own.
    end = min((at for text in texts.values() if (at := system.find(text)) > 0), default=len(system))
    return texts | {SYSTEM_PROMPT: system[:end].rstrip(), TOOLS: tools_text(request), WORDS: last[-1]}


def _messages(chat: Chat, question: Message) -> dict[str, Message]:
    summary = {summary_label(chat.covered): chat.summary} if chat.summary else {}
    return {WORDS: question, **{turn_label(turn.number): turn.message for turn in chat.turns}, **summary}
