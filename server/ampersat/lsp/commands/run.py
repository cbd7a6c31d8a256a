"""The commands that run a `!CMD` line of the draft, run a turn's failed command again, and stop either.

Nothing else in a chat ever runs a shell command.
"""

import threading
from collections.abc import Iterator

from ampersat.errors import RefusedError
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.rerun import failed_line
from ampersat.lsp.server import Server
from ampersat.notice import Fix, Span
from ampersat.processes.threads import in_thread
from ampersat.prompt.plan import Plan
from ampersat.wording import list_some, shortened


def register(server: Server) -> None:
    running: dict[tuple[str, str], threading.Event] = {}

    @server.chat_command("ampersat.run")
    async def run(chat: OpenChat, command: str) -> None:
        if command not in (line.argument for line in chat.chat.draft.body.runs):
            raise RefusedError("that command is no longer a `!` line of the draft; choose Run again")
        await run_and_report(chat, command)

    @server.chat_command("ampersat.rerun")
    async def rerun(chat: OpenChat, reply_id: str | None = None) -> None:
        plan = await chat.plan()
        latest = (message.id for message in reversed(plan.chat.messages) if failed_line(chat, plan, message.id))
        if not (command := failed_line(chat, plan, reply_id or next(latest, None))):
            raise RefusedError("no failed command is known that can be run again; type `!CMD` in the draft instead")
        # Without a reply's id, no title has shown the user what will run.
        if reply_id or await server.client.ask(f"Run `{command}` again?", "Run", "Not now") == "Run":
            await run_and_report(chat, command)
        else:
            server.client.show_message(f"nothing was run; the action Run {command} again does it")

    async def run_and_report(chat: OpenChat, command: str) -> None:
        from ampersat.readers.terminal.running import run_line

        if (key := (chat.uri, command)) in running:
            raise RefusedError(f"`{shortened(command)}` is still running; wait for it, or stop it")
        running[key] = stop = threading.Event()
        try:
            if buffers := await in_thread(chat.project.workspace.unsaved):
                unsaved = [chat.project.workspace.roots.relpath(buffer.path) for buffer in buffers if buffer.path]
                advice = "save, and run it again"
                server.client.show_message(
                    f"the command will not see the unsaved text in {list_some(unsaved)}; {advice}", "warning"
                )
            with server.client.progress(f"Running {shortened(command)}", cancel=stop.set):
                ending = await in_thread(run_line, chat.project, command, stop)
        finally:
            stop.set()
            del running[key]
            for other in server.chats.values():
                other.refresh_soon(0)
        server.client.show_message(f"`{shortened(command)}`: {ending}. Mention @>last to send its output.")

    @server.chat_command("ampersat.stopRun")
    def stop_run(chat: OpenChat, command: str | None = None) -> None:
        for (uri, each), stop in running.items():
            if uri == chat.uri and command in (None, each):
                stop.set()

    def actions(chat: OpenChat, _plan: Plan, span: Span) -> Iterator[Fix]:
        """Offers Run only on the command's own line, so that it is never picked by mistake for Send."""
        draft = chat.chat.draft
        for line in draft.body.runs:
            start, end = draft.span(*line.span)
            if start <= span[1] and span[0] <= end and (chat.uri, line.argument) not in running:
                yield Fix(f"Run {shortened(line.argument)}", command="ampersat.run", arguments=(line.argument,))
        for command in (command for uri, command in running if uri == chat.uri):
            yield Fix(f"End {shortened(command)}", command="ampersat.stopRun", arguments=(command,))

    server.action_providers.append(actions)
    server.on_close.append(stop_run)
