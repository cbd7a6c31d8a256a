"""Scripted edits, and the parts of the window that show their review."""

import contextlib

from playwright.sync_api import expect

from tests.support.model_server import Answer

APPLY, ACCEPT, REWRITE, UNDO = "Control+Alt+Enter", "Control+Enter", "Control+Alt+k", ("Control+k", "Control+z")

_MARKS = """area => [...area.querySelectorAll(".view-line span span")]
    .map(span => getComputedStyle(span, "::after").content).filter(text => text.startsWith('"'))
    .map(text => text.slice(1, -1))"""


def propose(chat, model, *blocks, question="Change it"):
    model.answers.append(Answer(blocks))
    chat.type(question)
    chat.ask(model)


class Work:
    """The project's folder `work`, which holds the files that a test changes."""

    def __init__(self, window):
        self.window, self.root, self.write = window, window.sandbox.root, window.sandbox.write

    def texts(self):
        files = (file for file in (self.root / "work").rglob("*") if file.is_file())
        with contextlib.suppress(FileNotFoundError):
            return {file.relative_to(self.root).as_posix(): file.read_bytes().decode() for file in files}

    def wait_for(self, texts):
        """Waits until the folder has exactly these files on disk."""
        try:
            self.window.until(lambda: self.texts() == texts)
        except AssertionError:
            raise AssertionError(f"the files are still {self.texts()!r}") from None


class Review:
    def __init__(self, window):
        self.window, page = window, window.page
        self.tab = page.locator(".tab", has_text="Review")
        self.group = page.locator(".editor-group-container", has=self.tab)
        self.button = page.locator('[id="ampersat.ampersat.accept"]')
        self.view = page.locator('[id="workbench.view.extension.ampersat-review"]')
        self.lens = window.lens

    def line(self, text):
        """A line of the text after the change."""
        return self.group.locator(".editor.modified .view-lines:not(.line-delete) > .view-line", has_text=text)

    def box(self, label):
        return self.view.locator(".monaco-list-row", has_text=label).get_by_role("checkbox")

    def see_mark(self, text):
        self.window.until(lambda: any(text in mark for mark in self.group.evaluate(_MARKS)))

    def wait_until_open(self, summary):
        expect(self.button).to_have_text(f"Accept {summary}")
        expect(self.group.get_by_role("button", name="Accept Review")).to_be_visible()
        expect(self.group.locator(".line-insert, .line-delete").first).to_be_attached()

    def wait_until_closed(self):
        expect(self.tab).to_have_count(0)
        expect(self.button).to_have_count(0)
