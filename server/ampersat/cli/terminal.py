"""Shows a conversation in a terminal. The reply goes to standard output, and all else to standard error."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ampersat.chat.file import Chat
from ampersat.cli.control_characters import printable
from ampersat.conversation.reply import Reply
from ampersat.conversation.view import ChatView
from ampersat.notice import Notice
from ampersat.privacy.gate import Released
from ampersat.progress import Progress
from ampersat.prompt.explain.costs import reply_total
from ampersat.prompt.explain.notices import notices
from ampersat.prompt.explain.report import Report
from ampersat.prompt.plan import Plan
from ampersat.store.records import Record

if TYPE_CHECKING:
    from ampersat.backends.agents.interface import Permission, PermissionOption

_COLOURS = {"error": "red", "warning": "yellow"}


def print_released(text: Released[str]) -> None:
    """Prints a text that is meant for another program or person. A terminal gets it without control characters."""
    click.echo((printable(text.value) if sys.stdout.isatty() else text.value).encode(), nl=False)


class TerminalView(ChatView):
    """A ChatView that keeps the chat in memory, and prints the reply, the notices and the progress."""

    def __init__(self, chat: Chat) -> None:
        super().__init__(chat)
        self._printed_notices: set[str] = set()
        self._progress_showing = False
        self._mid_line = False
        self._last_tenth: int | None = None

    def on_text(self, reply: Reply, delta: str) -> None:
        sys.stdout.write(printable(delta) if sys.stdout.isatty() else delta)
        sys.stdout.flush()
        self._mid_line = not delta.endswith("\n")

    def on_activity(self, reply: Reply, line: str) -> None:
        if line:
            self._print_to_stderr(click.style(line, dim=True))

    async def finish(self, reply: Reply, *, complete: bool) -> None:
        self._end_line()
        await super().finish(reply, complete=complete)

    def on_plan(self, plan: Plan) -> None:
        for notice in notices(plan):
            if notice.severity != "hint":
                self.notify(notice)

    def notify(self, notice: Notice) -> None:
        """Prints a notice, unless the same line has already been printed."""
        place = f"{notice.file}:{notice.line}: " if notice.file else ""
        name = notice.severity if notice.severity in _COLOURS else "note"
        remedy = "; to keep it, put it after /remember in a chat" if notice.code == "remember" else ""
        line = (
            f"{click.style(name, _COLOURS.get(name), dim=name == 'note')}: {printable(place + notice.message)}{remedy}"
        )
        if line not in self._printed_notices:
            self._printed_notices.add(line)
            self._print_to_stderr(line)

    def progress(self, progress: Progress | None) -> None:
        """Prints progress. In a terminal it is one line that the next output erases, unless it is `lasting`.

        A file or a pipe gets the lasting messages, and a line for each tenth of any work that reports a fraction.
        """
        self.clear_progress()
        if progress is None:
            return
        message = printable(" ".join(progress.message.split()))
        if progress.lasting:
            self._print_to_stderr(click.style(message, dim=True))
        elif sys.stderr.isatty() and not self._mid_line:
            done = "" if progress.fraction is None else f" {progress.fraction:.0%}"
            # Line wrapping is turned off around the message, so that erasing one line erases all of it.
            click.echo(f"\x1b[?7l{click.style(message + done, dim=True)}\x1b[?7h", err=True, nl=False)
            self._progress_showing = True
        elif progress.fraction is not None and int(progress.fraction * 10) != self._last_tenth:
            self._last_tenth = int(progress.fraction * 10)
            self._print_to_stderr(message)

    def clear_progress(self) -> None:
        """Erases the progress line, if one is showing."""
        if self._progress_showing:
            click.echo("\r\x1b[K", err=True, nl=False)
            self._progress_showing = False

    def print_usage(self, record: Record | None) -> None:
        """Prints the model and the usage of a finished reply, if its record has them."""
        if record and (record.usage or record.agent):
            self._print_to_stderr(click.style(f"{record.model} · {reply_total(record)}", dim=True))

    async def confirm(self, question: str, action: str) -> bool:
        self.clear_progress()
        return not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()) or click.confirm(question, True, err=True)

    async def permit(self, permission: "Permission") -> "PermissionOption | None":
        from ampersat.cli import permission_prompt

        self.clear_progress()
        if not (keys := permission_prompt.keyboard()):
            remedy = "send it from a terminal or an editor, or choose another agent_mode in your settings"
            self.notify(Notice("permission", f"{permission.agent} was refused, with nobody to ask; {remedy}"))
            return None
        with keys:
            return await permission_prompt.ask(permission, keys)

    async def explain(self, report: Report) -> None:
        from ampersat.cli.report_view import show

        show(report, full=False)

    async def copy(self, text: Released[str]) -> None:
        self.notify(Notice("command", "the prompt follows on standard output; pipe it to your clipboard", "info"))
        print_released(text)

    async def show(self, path: Path, *, to_type_in: bool = False) -> None:
        self.clear_progress()
        click.echo(path)

    def _end_line(self) -> None:
        if self._mid_line:
            click.echo()
            self._mid_line = False

    def _print_to_stderr(self, line: str) -> None:
        self.clear_progress()
        if sys.stdout.isatty():
            self._end_line()
        click.echo(line, err=True)
