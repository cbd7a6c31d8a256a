"""Shows hint diagnostics on paths and names in the latest reply that neither the project nor the prompt supports."""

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
    """The result of checking one reply.

    `findings` are about a reply with this `text`. `state` identifies the reply and the project as they were at the last
    check, so a different state calls for another check.
    """

    text: str
    state: Hashable = None
    findings: "tuple[Finding, ...]" = ()
    busy: bool = False


def register(server: Server) -> None:
    chats: dict[str, _Checked] = {}

    def notices(chat: OpenChat, plan: Plan) -> list[Notice]:
        """Returns the findings so far, and starts a check if they are outdated.

        This runs at every keystroke, so it does not wait. The check publishes the diagnostics again when it is done.
        """
        turn = plan.chat.all_turns[-1] if plan.chat.all_turns else None
        if not turn or not turn.reply or chat.sending or chat.is_external_prompt:
            return []
        checked = chats.get(chat.uri)
        if not checked or checked.text != turn.reply.body.text:
            checked = chats[chat.uri] = _Checked(turn.reply.body.text)
        generations = chat.project.catalog.generation, chat.project.indexes.library_generation
        state = turn.reply.id, turn.reply.body.raw, generations, chat.project.workspace.gate
        if checked.state != state and not checked.busy:
            checked.state, checked.busy = state, True
            server.spawn(run_check(chat, plan, checked))
        return list(_hints(turn, checked.findings))

    async def run_check(chat: OpenChat, plan: Plan, checked: _Checked) -> None:
        try:
            checked.findings = await in_thread(_check, replace(await chat.scope(), chat=plan.chat))
        finally:
            checked.busy = False
        chat.publish_soon()

    server.notice_providers.append(notices)
    server.on_close.append(lambda chat: chats.pop(chat.uri, None))


def _check(scope: Scope) -> "tuple[Finding, ...]":
    from ampersat.checks.findings import check

    try:
        return tuple(check(scope))
    except AmpersatError:
        # A damaged index or record is already reported among the Plan's notices.
        return ()


def _hints(turn: Turn, findings: "tuple[Finding, ...]") -> Iterator[Notice]:
    for finding in findings:
        arguments = turn.number, "", finding.attach or ""
        fix = Fix(f"Attach {finding.attach} and retry", command="ampersat.retry", arguments=arguments)
        span = turn.reply.span(*finding.span) if turn.reply else None
        yield Notice(finding.code, finding.message, "hint", span, (fix,) if finding.attach else ())
