"""Finds the blocks of a reply that are meant for files."""

from dataclasses import dataclass

from ampersat.changes.proposals import Proposal, proposal_in
from ampersat.chat.body import Body
from ampersat.notice import Span


@dataclass(frozen=True)
class Block:
    """A Block is a part of a reply that proposes a change: a fenced code block, or an edit outside any fence.

    `span` is its place in the reply's body. `code` is what Copy and "insert at the cursor" take. `path` is the file
    that the reply names for it, if any.
    """

    span: Span
    code: str
    path: str | None
    proposal: Proposal


def blocks_in(body: Body) -> tuple[Block, ...]:
    """Returns the blocks of a reply in order, without those that hold commands or output. It reads no file."""
    found = ((fence, proposal_in(body, fence)) for fence in body.fences)
    return tuple(Block(fence.span, "\n".join([*p.block, ""]), p.path, p) for fence, p in found if p.is_for_a_file)
