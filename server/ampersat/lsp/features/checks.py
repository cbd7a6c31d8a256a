"""Hints on the paths and names in the latest reply that the project, or what the model was sent, does not bear out."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ampersat.chat.file import Turn
from ampersat.errors import AmpersatError
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.notice import Fix, Notice
from ampersat.processes.threads import in_thread
from ampersat.project.scope import Scope
from ampersat.prompt.plan import Plan

if TYPE_CHECKING:
    from ampersat.checks.findings import Doubt


@dataclass
class _Checked:
    """`doubts` are about a reply with that `text`, and were last sought in that `state` of the project."""

    text: str
    state: Hashable = None
    doubts: "tuple[Doubt, ...]" = ()
    busy: bool = False


def register(server: Server) -> None:
    chats: dict[str, _Checked] = {}

    def notices(chat: OpenChat, plan: Plan) -> list[Notice]:
        """It runs at every keystroke, so it only starts a check, which publishes again when it is done."""
        turn = plan.chat.all_turns[-1] if plan.chat.all_turns else None
        if not turn or not turn.reply or chat.sending or chat.is_prompt:
            return []
        checked = chats.get(chat.uri)
        if not checked or checked.text != turn.reply.body.text:
            checked = chats[chat.uri] = _Checked(turn.reply.body.text)
        state = turn.reply.id, turn.reply.body.raw, chat.project.catalog.generation, chat.project.workspace.gate
        if checked.state != state and not checked.busy:
            checked.state, checked.busy = state, True
            server.spawn(run(chat, plan, checked))
        return list(_hints(turn, checked.doubts))

    async def run(chat: OpenChat, plan: Plan, checked: _Checked) -> None:
        try:
            checked.doubts = await in_thread(_check, replace(await chat.scope(), chat=plan.chat))
        finally:
            checked.busy = False
        chat.publish_soon()

    server.notices.append(notices)
    server.on_close.append(lambda chat: chats.pop(chat.uri, None))


def _check(scope: Scope) -> "tuple[Doubt, ...]":
    from ampersat.checks.findings import check

    try:
        return tuple(check(scope))
    except AmpersatError:
        # The plan reports a damaged index or record in its own words.
        return ()


def _hints(turn: Turn, doubts: "tuple[Doubt, ...]") -> Iterator[Notice]:
    for doubt in doubts:
        arguments = turn.number, "", doubt.attach or ""
        fix = Fix(f"Attach {doubt.attach} and retry", command="ampersat.retry", arguments=arguments)
        span = turn.reply.span(*doubt.span) if turn.reply else None
        yield Notice(doubt.code, doubt.message, "hint", span, (fix,) if doubt.attach else ())
