"""Shows where each block of a reply stands: lenses to apply, copy and undo it, and a diagnostic if it is refused.
A reply whose agent changed files gets Review and Undo.

Only the last reply, and the one that the user last reviewed, are placed. That runs in a thread, when a reply has ended
or one of its files has changed. A keystroke only reads the result.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.rerun import rerun_fix
from ampersat.lsp.server import Server
from ampersat.notice import Fix, Notice, Span
from ampersat.processes.threads import in_thread
from ampersat.prompt.plan import Plan
from ampersat.wording import counted

if TYPE_CHECKING:
    from ampersat.changes.placing.placing import Outcome
    from ampersat.lsp.changes.proposed import Proposed
    from ampersat.lsp.changes.statuses import Applied, Status


@dataclass
class _Known:
    """What is known of one chat's blocks. `statuses` go by each reply's key. `state` is what they were updated for."""

    applied: "Applied"
    statuses: "dict[str, Status]" = field(default_factory=dict)
    state: object = None
    busy: bool = False


@dataclass(frozen=True)
class _Standing:
    """Where one block stands. `outcome` and `title` are None if it has not been placed.

    It `is_applied` only if Ampersat applied it, and not if it merely quotes what its file has.
    """

    block: "Proposed"
    outcome: "Outcome | None"
    title: str | None
    is_applied: bool
    is_last_change: bool

    @property
    def fixes(self) -> tuple[Fix, ...]:
        """What the user can do about a block that has no place."""
        if not self.outcome or self.outcome.changes or self.outcome.is_applied or self.is_applied:
            return ()
        ask = Fix("Ask for an exact edit", command="ampersat.askExact", arguments=(self.block.key,))
        insert = Fix("Insert at the cursor", command="ampersat.insertAtCursor", arguments=(self.block.key,))
        return (ask, insert) if self.outcome.refusal and self.outcome.refusal.can_ask_again else (insert,)


def register(server: Server) -> None:
    blocks = _ReplyBlocks(server)
    server.on_plan.append(blocks.update)
    server.lens_providers.append(blocks.lenses)
    server.notice_providers.append(blocks.notices)
    server.action_providers.append(blocks.actions)
    server.on_close.append(blocks.forget)


class _ReplyBlocks:
    """Keeps what is known of the blocks in each open chat."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._chats: dict[str, _Known] = {}

    def forget(self, chat: OpenChat) -> None:
        self._chats.pop(chat.uri, None)

    async def update(self, chat: OpenChat, plan: Plan) -> None:
        """Places the blocks again if need be. Each new reading of the project gives the Snapshot a new memo."""
        if chat.is_external_prompt or chat.sending or chat.closed:
            return
        from ampersat.lsp.changes.statuses import Applied, applied_in, status_of

        known = self._chats.setdefault(chat.uri, _Known(Applied()))
        if known.busy or known.state is plan.snapshot.memo:
            return
        known.state, known.busy = plan.snapshot.memo, True
        before = known.applied, known.statuses
        try:
            known.applied = await in_thread(applied_in, chat.project, known.applied)
            known.statuses = {
                whole.key: await in_thread(status_of, whole, chat.project, plan, known.statuses.get(whole.key))
                for whole in _followed(chat, plan)
            }
        finally:
            known.busy = False
        if before != (known.applied, known.statuses):
            self._server.client.refresh_annotations()
            chat.publish_soon()
        elif chat.snapshot and chat.snapshot.memo is not known.state:
            chat.publish_soon()

    def lenses(self, chat: OpenChat, plan: Plan) -> Iterator[tuple[int, Fix]]:
        from ampersat.lsp.changes.proposed import latest_first

        for whole in latest_first(chat, plan):
            yield from _lenses(chat, plan, whole, self._chats.get(chat.uri))
        known = self._chats.get(chat.uri)
        for reply_id, made in known.applied.by_agents.items() if known else ():
            if reply := plan.chat.with_id(reply_id):
                yield reply.start, Fix(f"Review {made.size}", command="ampersat.review", arguments=(reply_id,))
                yield reply.start, Fix("Undo", command="ampersat.undo", arguments=(made.id,))

    def notices(self, chat: OpenChat, plan: Plan) -> Iterator[Notice]:
        known = self._chats.get(chat.uri)
        for whole in _followed(chat, plan) if known and known.statuses else ():
            for standing in _standings(chat, whole, known):
                if standing.fixes and standing.outcome and (refusal := standing.outcome.refusal):
                    message = plan.snapshot.gate.mask(f"this block cannot be applied: {refusal.message}")
                    start = standing.block.span[0]
                    line_end = chat.document.line_span(chat.document.line_of(start))[1]
                    yield Notice("unplaced", message, "warning", (start, line_end), standing.fixes)

    def actions(self, chat: OpenChat, plan: Plan, span: Span) -> Iterator[Fix]:
        from ampersat.lsp.changes.proposed import proposed_in

        if not (known := self._chats.get(chat.uri)):
            return
        message = plan.chat.message_at(span[0])
        # The user's cursor is mostly in the draft, so that offers the next steps for the last reply too.
        if message is plan.chat.draft and plan.chat.turns:
            message = plan.chat.turns[-1].reply
        if whole := proposed_in(plan.chat, message):
            standings = list(_standings(chat, whole, known))
            yield from (fix for standing in standings if standing.block.block_at(span[0]) for fix in standing.fixes)
            if any(standing.is_applied for standing in standings) and (rerun := rerun_fix(chat, plan, whole.reply.id)):
                yield rerun
        if message and message.id and (made := known.applied.by_agents.get(message.id)):
            yield Fix(f"Review the change to {made.summary}", command="ampersat.review", arguments=(message.id,))
            if made.id != known.applied.ids[0]:
                yield Fix(f"Undo this reply's change to {made.summary}", command="ampersat.undo", arguments=(made.id,))
        if known.applied.last_summary:
            yield _undo(f"Undo the change to {known.applied.last_summary}", known)


def _followed(chat: OpenChat, plan: Plan) -> "list[Proposed]":
    """Returns the blocks that are kept placed: those of the last reply, and those that were last reviewed."""
    from ampersat.lsp.changes.proposed import proposed_in

    turns = plan.chat.all_turns
    last = turns[-1].reply if turns else None
    reviewed = chat.reviewed
    message = plan.chat.message_at(reviewed.start) if reviewed else None
    if reviewed and reviewed.id and not (message and message.id == reviewed.id):
        message = plan.chat.with_id(reviewed.id)
    ended = (reply for reply in (last, message) if reply and not chat.is_streaming(reply))
    return list({whole.key: whole for whole in (proposed_in(plan.chat, each) for each in ended) if whole}.values())


def _standings(chat: OpenChat, whole: "Proposed", known: _Known | None) -> Iterator[_Standing]:
    from ampersat.changes.applying.journal import block_digest

    status = known.statuses.get(whole.key) if known else None
    for index, block in enumerate(whole.each):
        outcome = status.placement.outcomes[index] if status else None
        is_recorded = is_last = False
        if known and known.applied.ids and (chat.applied or whole.reply.id in known.applied.blocks):
            applied, digest, entry_id = known.applied, block_digest(block.blocks[0]), chat.applied.get(block.key)
            is_recorded = entry_id in applied.ids or digest in applied.blocks.get(whole.reply.id, ())
            is_last = entry_id == applied.ids[0] or (
                applied.last_reply == whole.reply.id and digest in applied.last_blocks
            )
        # An applied block that was edited afterwards no longer fits. One that fits again was taken back in the editor.
        is_applied = is_recorded and not (outcome and outcome.changes)
        yield _Standing(block, outcome, status.titles[index] if status else None, is_applied, is_last)


def _lenses(chat: OpenChat, plan: Plan, whole: "Proposed", known: _Known | None) -> Iterator[tuple[int, Fix]]:
    standings = list(_standings(chat, whole, known))
    status = known.statuses.get(whole.key) if known else None
    in_last_change = [standing for standing in standings if standing.is_last_change]
    title = None
    if status and status.placement.changes:
        title = f"Apply all: {counted(len(status.placement.changes.files), 'file')} ({status.counts})"
    elif not status and not all(standing.is_applied for standing in standings):
        title = "Apply all"
    elif any(standing.is_applied for standing in standings):
        left = sum(1 for each in standings if each.outcome and each.outcome.refusal and not each.is_applied)
        title = f"Applied, {counted(left, 'block')} refused" if left else "Applied"
    if title:
        yield whole.reply.start, Fix(title, command="ampersat.applyAll", arguments=(whole.key,))
    if known and in_last_change:
        yield whole.reply.start, _undo("Undo", known)
    if any(standing.is_applied for standing in standings) and (rerun := rerun_fix(chat, plan, whole.reply.id)):
        yield whole.reply.start, rerun
    for standing in standings:
        start, key = standing.block.span[0], standing.block.key
        if title := _title(standing):
            yield start, Fix(title, command="ampersat.preview", arguments=(key,))
        if standing.outcome and standing.outcome.refusal:
            yield from ((start, fix) for fix in standing.fixes)
        if known and standing.is_last_change and len(in_last_change) == 1 < len(standings):
            yield start, _undo("Undo", known)
        yield start, Fix("Copy", command="ampersat.copyBlock", arguments=(key,))


def _title(standing: _Standing) -> str | None:
    """Returns the title of a block's Apply lens. A block that has no place has no such lens."""
    if standing.is_applied:
        return "Applied"
    if standing.outcome and standing.outcome.is_applied:
        return "Already in the file"
    if standing.outcome:
        return f"Apply to {standing.title}" if standing.outcome.changes else None
    return f"Apply to {path}" if (path := standing.block.blocks[0].path) else "Apply"


def _undo(title: str, known: _Known) -> Fix:
    return Fix(title, command="ampersat.undo", arguments=known.applied.ids[:1])
