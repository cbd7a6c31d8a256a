"""Weaves an agent's words, and a short line for each thing that it does, into the text of one reply.

A reply only grows while it streams, so a line is never rewritten: a failure or a finished step gets another.
"""

import os
from collections.abc import Iterator

from ampersat.backends.agents.interface import Steps, ToolUse
from ampersat.backends.interface import Text
from ampersat.changes.agent.tracking import Changed
from ampersat.changes.reading.fences import CUT_OFF_NOTE
from ampersat.chat.body import Body
from ampersat.conversation.recorder import ActivityLine
from ampersat.markdown import plain
from ampersat.project.project import Project
from ampersat.wording import counted, list_some, shortened

MAX_LISTED_FILES = 30
_LINE_LENGTH = 110
_NOTE_LENGTH = 1000
_LABELS = {
    "read": "Read",
    "edit": "Edit",
    "delete": "Delete",
    "move": "Move",
    "search": "Search",
    "execute": "Run",
    "think": "Think",
    "fetch": "Fetch",
    "switch_mode": "Mode",
}
_ABOUT_FILES = ("read", "edit", "delete", "move")


class ReplyText:
    """Makes the pieces of a reply, to follow the text `earlier`. `answer` is the agent's last run of words."""

    def __init__(self, project: Project, earlier: str) -> None:
        self._project, self._gate = project, project.workspace.gate
        self.answer = ""
        self._words = earlier
        self._follows_words = self._has_words = bool(earlier)
        self._is_at_start = not earlier
        self._is_continued = bool(earlier)
        self._waiting: list[str] = []
        self._pending: dict[str, ToolUse] = {}
        self._shown: set[str] = set()
        self._failed: set[str] = set()
        self._steps: dict[str, bool] = {}

    def describe(self, use: ToolUse) -> str:
        """Returns a tool call's line. Agents word their titles in many ways, so one about files just names them."""
        return self._line(_LABELS.get(use.kind, "Tool"), self._subject(use))

    def on_words(self, text: str) -> Iterator[Text]:
        # Qwen sends an empty piece between a call and its true title, which is no sign that the call has been made.
        if text.strip():
            self._show_pending()
        yield from self._lines()
        if not self._follows_words:
            if not text.strip():
                return
            text = text.lstrip("\r\n")
            if not self._is_at_start:
                yield Text("\n") if self._has_words else ActivityLine("\n")
            self._words = self.answer = ""
        elif self._is_continued and not self._missing_fence:
            text = f"\n\n{text}"
        self._is_continued = False
        self._words += text
        self.answer += text
        self._follows_words, self._has_words, self._is_at_start = True, True, False
        yield Text(text)

    def on_tool(self, use: ToolUse) -> Iterator[Text]:
        """A pending call waits for its line, since some agents give its true title only when it starts."""
        if use.status == "pending":
            self._pending[use.id] = use
            return
        self._show(use)
        if use.status == "failed":
            self._fail(use, "Failed")
        yield from self._lines()

    def on_question(self, use: ToolUse) -> Iterator[Text]:
        self._show(use)
        yield from self._lines()

    def on_refusal(self, use: ToolUse) -> Iterator[Text]:
        self._fail(use, "Refused")
        yield from self._lines()

    def on_steps(self, plan: Steps) -> Iterator[Text]:
        for words, is_done in plan.steps:
            if self._steps.get(words) != is_done:
                self._waiting.append(self._line("Done" if is_done else "Plan", words))
            self._steps[words] = is_done
        yield from self._lines()

    def on_end(self, changed: Changed) -> Iterator[Text]:
        self._show_pending()
        files = changed.changes.files
        self._waiting += (self._line("Changed", file.name, _NOTE_LENGTH) for file in files[:MAX_LISTED_FILES])
        if rest := files[MAX_LISTED_FILES:]:
            self._waiting.append(f"Changed: {counted(len(rest), 'more file')}")
        self._waiting += (self._line("Note", note, _NOTE_LENGTH) for note in changed.notes)
        if self._waiting and (fence := self._missing_fence):
            yield from self._close_block(fence)
        yield from self._lines()

    def _close_block(self, fence: str) -> Iterator[Text]:
        """Ends a code block that the agent left open. The note after it keeps it from being applied as if whole."""
        closing = ("" if self._words.endswith("\n") else "\n") + f"{fence}\n"
        self._words += closing
        self._waiting.insert(0, CUT_OFF_NOTE)
        yield ActivityLine(closing)

    def _show_pending(self) -> None:
        for use in list(self._pending.values()):
            self._show(use)

    def _show(self, use: ToolUse) -> None:
        self._pending.pop(use.id, None)
        if use.id not in self._shown:
            self._shown.add(use.id)
            self._waiting.append(self.describe(use))

    def _fail(self, use: ToolUse, label: str) -> None:
        if use.id not in self._failed:
            self._failed.add(use.id)
            self._waiting.append(self._line(label, self._subject(use)))

    def _subject(self, use: ToolUse) -> str:
        if use.paths and use.kind in _ABOUT_FILES:
            return list_some([self._project.workspace.roots.relpath(path) for path in use.paths])
        return (use.command or use.title).replace(f"{self._project.root}{os.sep}", "")

    def _line(self, label: str, subject: str, length: int = _LINE_LENGTH) -> str:
        line = shortened(f"{label}: {self._gate.mask(subject)}", length)
        return "".join(character if character.isprintable() else "\ufffd" for character in line)

    def _lines(self) -> Iterator[Text]:
        """Yields the waiting lines. Inside a code block they would become its code, so they wait until it is closed."""
        if not self._waiting or self._missing_fence:
            return
        lines, self._waiting = self._waiting, []
        for line in lines:
            gap = "\n" * (2 - self._words[-2:].count("\n") * self._words.endswith("\n")) if self._follows_words else ""
            self._follows_words = self._is_at_start = False
            yield ActivityLine(f"{gap}> - {plain(line)}\n", line=line)

    @property
    def _missing_fence(self) -> str:
        return Body(self._words).missing_fence if self._follows_words else ""
