"""Finds the blocks that a command is about, by a key or by a position, and places them."""

import contextlib
import functools
import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from ampersat.changes.placing.evidence import Evidence, evidence_for
from ampersat.changes.placing.placing import Placement, place
from ampersat.changes.reading.blocks import Block, blocks_in
from ampersat.chat.body import Body
from ampersat.chat.file import Chat, Message
from ampersat.chat.purpose import is_rewrite
from ampersat.errors import RefusedError, StoreError
from ampersat.lsp.open_chat import OpenChat
from ampersat.notice import Span
from ampersat.project.project import Project
from ampersat.prompt.plan import Plan


@dataclass(frozen=True)
class Proposed:
    """Blocks of a reply that are reviewed together: all of them, or one. `keys` has each block's key.

    A key is a hash of the reply's id and its text up to the end of the block, so it stays valid while the user types
    elsewhere in the chat.
    """

    reply: Message
    blocks: tuple[Block, ...]
    keys: tuple[str, ...]

    @property
    def key(self) -> str:
        """The key of these blocks together. For one block, it is that block's key."""
        return self.keys[0] if len(self.keys) == 1 else f"all-{self.keys[-1]}"

    @property
    def span(self) -> Span:
        """Where the blocks are in the chat."""
        return self.reply.span(self.blocks[0].span[0], self.blocks[-1].span[1])

    @property
    def each(self) -> list["Proposed"]:
        return [Proposed(self.reply, (block,), (key,)) for block, key in zip(self.blocks, self.keys, strict=True)]

    def block_at(self, offset: int) -> "Proposed | None":
        return next((one for one in self.each if one.span[0] <= offset < one.span[1]), None)

    def evidence(self, project: Project, plan: Plan) -> Mapping[str, Evidence]:
        """Returns what the model had seen. It blocks, to load the record of a reply that has only just ended."""
        records = dict(plan.snapshot.history.records)
        with contextlib.suppress(StoreError):
            records |= project.records([self.reply.id] if self.reply.id else [])
        return evidence_for(plan.chat, self.reply, records)

    def place(self, project: Project, plan: Plan, seen: Mapping[str, Evidence] | None = None) -> Placement:
        """Places the blocks in the files as they are now. It blocks. `seen` saves working out the evidence again."""
        seen = self.evidence(project, plan) if seen is None else seen
        return place(self.blocks, project, seen, rewriting=is_rewrite(plan.chat))


def proposed_in(chat: Chat, message: Message | None) -> Proposed | None:
    """Returns all the blocks of a message, or None unless it is a reply and has some."""
    if not message or message.role != "assistant":
        return None
    blocks, keys = _blocks_and_keys(message.id, message.body, is_rewrite(chat))
    return Proposed(message, blocks, keys) if blocks else None


def latest_first(chat: OpenChat, plan: Plan) -> Iterator[Proposed]:
    """Yields the blocks of each reply that has some and has ended."""
    messages = (message for message in reversed(plan.chat.messages) if not chat.is_streaming(message))
    return filter(None, (proposed_in(plan.chat, each) for each in messages))


def with_key(plan: Plan, key: str) -> Proposed:
    """Returns the block, or the reply's blocks, that have this key. Raises RefusedError if they have been edited."""
    for whole in filter(None, (proposed_in(plan.chat, each) for each in reversed(plan.chat.messages))):
        if key == whole.key:
            return whole
        if key in whole.keys:
            return whole.each[whole.keys.index(key)]
    raise RefusedError("that block has changed; choose the action on it again")


def last(chat: OpenChat, plan: Plan) -> Proposed:
    """Returns the blocks of the last reply that has some, or raises RefusedError."""
    if chat.sending:
        raise RefusedError("a reply is still being written; wait for it, or stop it")
    if not (found := next(latest_first(chat, plan), None)):
        raise RefusedError("no reply in this chat has a block to apply; ask for a change first")
    return found


@functools.lru_cache(maxsize=4096)
def _blocks_and_keys(reply_id: str | None, body: Body, rewriting: bool) -> tuple[tuple[Block, ...], tuple[str, ...]]:
    """It is cached because an editor asks for the lenses of every reply again and again while the user types."""
    blocks = blocks_in(body) or (_only_fence(body) if rewriting else ())
    named = (ascii((reply_id, body.raw[: block.span[1]].rstrip())) for block in blocks)
    return blocks, tuple(hashlib.sha256(name.encode()).hexdigest()[:16] for name in named)


def _only_fence(body: Body) -> tuple[Block, ...]:
    """Returns the one code block of a rewrite's reply, which is the new code even if it looks like a command."""
    if len(body.fences) != 1:
        return ()
    fence = body.fences[0]
    opening = body.raw[fence.span[0] : fence.content[0]].rstrip().removesuffix(fence.info)
    as_code = Body(f"{opening}code\n{body.raw[fence.content[0] :]}")
    return tuple(replace(block, span=fence.span) for block in blocks_in(as_code)[:1])
