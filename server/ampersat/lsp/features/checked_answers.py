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
    from ampersat.checks.findings import Finding


@dataclass
class _Checked:
    """`findings` are about a reply with that `text`, and were last sought in that `state` of the project."""

    text: str
    state: Hashable = None
    findings: "tuple[Finding, ...]" = ()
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
        return list(_hints(turn, checked.findings))

    async def run(chat: OpenChat, plan: Plan, checked: _Checked) -> None:
        try:
            checked.findings = await in_thread(_check, replace(await chat.scope(), chat=plan.chat))
        finally:
            checked.busy = False
        chat.publish_soon()

    server.notices.append(notices)
    server.on_close.append(lambda chat: chats.pop(chat.uri, None))


def _check(scope: Scope) -> "tuple[Finding, ...]":
    from ampersat.checks.findings import check

    try:
        return tuple(check(scope))
    except AmpersatError:
        # The plan reports a damaged index or record in its own words.
        return ()


def _hints(turn: Turn, findings: "tuple[Finding, ...]") -> Iterator[Notice]:
    for finding in findings:
        arguments = turn.number, "", finding.attach or ""
        fix = Fix(f"Attach {finding.attach} and retry", command="ampersat.retry", arguments=arguments)
        span = turn.reply.span(*finding.span) if turn.reply else None
        yield Notice(finding.code, finding.message, "hint", span, (fix,) if finding.attach else ())
