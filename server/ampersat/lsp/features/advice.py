"""Shows advice on the draft, such as on a repeated mention or a long paste, as hint diagnostics with fixes."""

from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.notice import Notice
from ampersat.processes.threads import in_thread
from ampersat.prompt.plan import Plan


def register(server: Server) -> None:
    server.notice_providers.append(_advice)


async def _advice(chat: OpenChat, plan: Plan) -> list[Notice]:
    from ampersat.prompt.explain.advice import advice, may_hold_a_paste

    def with_commands() -> list[Notice]:
        from ampersat.context.mentions.terminal import commands

        return advice(plan, commands(chat.project))

    # Terminal commands are read from disk, and only the advice on a long paste needs them.
    return await in_thread(with_commands) if may_hold_a_paste(plan) else advice(plan)
