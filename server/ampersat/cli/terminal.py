"""Shows a conversation in a terminal. The reply goes to standard output, and all else to standard error."""

import sys
from pathlib import Path

import click

from ampersat.chat.file import Chat
from ampersat.conversation.reply import Reply
from ampersat.conversation.view import ChatView
from ampersat.notice import Notice
from ampersat.progress import Progress
from ampersat.prompt.explain.costs import reply_total
from ampersat.prompt.explain.notices import notices
from ampersat.prompt.explain.report import Report
from ampersat.prompt.plan import Plan
from ampersat.store.records import Record

_COLOURS = {"error": "red", "warning": "yellow"}
# A reply or a file name must not be able to drive the terminal.
_CONTROLS = dict.fromkeys({*range(32), *range(127, 160)} - {9, 10}, "\ufffd") | {13: ""}


def printable(text: str) -> str:
    return text.translate(_CONTROLS)


class TerminalView(ChatView):
    def __init__(self, chat: Chat) -> None:
        super().__init__(chat)
        self._told: set[str] = set()
        self._waiting = False
        self._mid_line = False
        self._tenth: int | None = None

    def on_text(self, reply: Reply, delta: str) -> None:
        sys.stdout.write(printable(delta) if sys.stdout.isatty() else delta)
        sys.stdout.flush()
        self._mid_line = not delta.endswith("\n")

    async def finish(self, reply: Reply, *, complete: bool) -> None:
        self._end_line()
        await super().finish(reply, complete=complete)

    def on_plan(self, plan: Plan) -> None:
        for notice in notices(plan):
            if notice.severity != "hint":
                self.notify(notice)

    def notify(self, notice: Notice) -> None:
        place = f"{notice.file}:{notice.line}: " if notice.file else ""
        name = notice.severity if notice.severity in _COLOURS else "note"
        remedy = "; to keep it, put it after /remember in a chat" if notice.code == "remember" else ""
        line = (
            f"{click.style(name, _COLOURS.get(name), dim=name == 'note')}: {printable(place + notice.message)}{remedy}"
        )
        if line not in self._told:
            self._told.add(line)
            self._say(line)

    def progress(self, progress: Progress | None) -> None:
        self.clear()
        if progress is None:
            return
        message = printable(" ".join(progress.message.split()))
        if progress.lasting:
            self._say(click.style(message, dim=True))
        elif sys.stderr.isatty() and not self._mid_line:
            done = "" if progress.fraction is None else f" {progress.fraction:.0%}"
            # Without wrapping, so that one erased line is all of it.
            click.echo(f"\x1b[?7l{click.style(message + done, dim=True)}\x1b[?7h", err=True, nl=False)
            self._waiting = True
        elif progress.fraction is not None and int(progress.fraction * 10) != self._tenth:
            self._tenth = int(progress.fraction * 10)
            self._say(message)

    def clear(self) -> None:
        if self._waiting:
            click.echo("\r\x1b[K", err=True, nl=False)
            self._waiting = False

    def sum_up(self, record: Record | None) -> None:
        if record and record.usage:
            self._say(click.style(f"{record.model} · {reply_total(record)}", dim=True))

    async def explain(self, report: Report) -> None:
        from ampersat.cli.report_view import show

        show(report, full=False)

    async def copy(self, text: str) -> None:
        self.notify(Notice("command", "the prompt follows on standard output; pipe it to your clipboard", "info"))
        click.echo(printable(text) if sys.stdout.isatty() else text, nl=False)

    async def show(self, path: Path) -> None:
        self.clear()
        click.echo(path)

    def _end_line(self) -> None:
        if self._mid_line:
            click.echo()
            self._mid_line = False

    def _say(self, line: str) -> None:
        self.clear()
        if sys.stdout.isatty():
            self._end_line()
        click.echo(line, err=True)
