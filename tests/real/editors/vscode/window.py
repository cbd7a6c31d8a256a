"""One VS Code window, worked with real keys. Every step waits for what it should bring about."""

import contextlib
import json
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import psutil
from playwright.sync_api import expect

from tests.support.sandbox import eventually

PATIENCE = 60
SEND, STOP, NEW_CHAT = "Control+Enter", "Control+Shift+Backspace", "Control+Shift+Digit2"

expect.set_options(timeout=PATIENCE * 1000)

_LINES = """view => [...view.children].sort((a, b) => a.offsetTop - b.offsetTop).map(line => line.textContent)"""
_INPUTS = """() => {
    const inputs = [];
    addEventListener("pointerdown", () => inputs.push("click"), true);
    addEventListener("keydown", event => inputs.push(event.key), true);
    return inputs;
}"""
_CHIPS = """view => {
    const probe = view.parentNode.appendChild(document.createElement("i"));
    probe.style.color = "var(--vscode-ampersat-chipForeground)";
    const colour = getComputedStyle(probe).color;
    probe.remove();
    const spans = [...view.querySelectorAll("span span")];
    return spans.filter(span => getComputedStyle(span).color == colour).map(span => span.textContent);
}"""
_ASIDES = """view => [...view.querySelectorAll("span span")]
    .flatMap(span => ["::before", "::after"].map(side => getComputedStyle(span, side).content))
    .filter(text => text.startsWith('"')).map(text => text.slice(1, -1).trim())"""


class Window:
    def __init__(self, page, sandbox, process, folder):
        self.page, self.sandbox, self.process, self.folder = page, sandbox, process, folder
        self.group = page.locator(".editor-group-container.active")
        self.editor = self.group.locator(".editor-instance > .monaco-editor")
        self.status = page.locator('[id="ampersat.ampersat.status"]')
        self.menu = page.locator(".suggest-widget.visible .monaco-list-row")
        self.choices = page.locator(".quick-input-widget .monaco-list-row:visible")
        self.toasts = page.locator(".notification-toast")
        self.panel = page.frame_locator("iframe.webview").frame_locator("#active-frame")
        self.chat = None

    def wait_until_ready(self):
        expect(self.page.locator(".explorer-folders-view .monaco-list-row").first).to_be_visible()
        self.until(self.starts)

    def starts(self):
        """How many extension hosts have activated the extension."""
        logs = (self.folder / "data" / "logs").rglob("remoteexthost.log")
        return sum("ampersat.ampersat" in log.read_text() for log in logs)

    def reload(self):
        starts, old = self.starts(), set(self.servers())
        self.command("Developer: Reload Window")
        self.until(lambda: self.page.wait_for_timeout(100) or self.starts() > starts)
        self.wait_until_ready()
        self.until(lambda: not old & set(self.servers()))

    def close_all(self):
        self.command("View: Close All Editors")
        # VS Code asks about a chat whose save is still under way.
        question = self.page.get_by_role("dialog").filter(has_text=".chat.md?")

        def closed():
            if question.is_visible():
                question.get_by_role("button", name="Save", exact=True).click()
            return not self.page.locator(".editor-group-container .tab").count()

        self.until(closed)

    def record_inputs(self):
        """Returns a function that lists the clicks and keys since now."""
        return self.page.evaluate_handle(_INPUTS).json_value

    def editor_of(self, ending):
        return self.page.locator(f'.editor-instance > .monaco-editor[data-uri$="{ending}"]')

    def until(self, probe):
        return eventually(probe, PATIENCE)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def type(self, text):
        self.page.keyboard.type(text, delay=10)

    def choose(self, words, label=None):
        """Narrows the open pick list and takes the row that holds `label`."""
        box = self.page.locator(".quick-input-widget input[type=text]")
        expect(box).to_be_focused()
        box.fill(words)
        self.choices.filter(has_text=label or words).first.click()

    def command(self, title):
        self.press("F1")
        expect(self.page.locator(".quick-input-widget input[type=text]")).to_have_value(">")
        self.choose(f">{title}", title)

    def answer(self, question, words):
        expect(self.page.locator(".quick-input-widget")).to_contain_text(question)
        self.type(f"{words}\n")

    def take_from_menu(self, title):
        item = self.page.get_by_role("menuitem", name=title)
        item.hover()
        expect(item).to_be_focused()
        self.press("Enter")

    def open(self, name):
        self.press("Control+p")
        self.choose(str((self.sandbox.root / name).resolve()), name.rpartition("/")[2])
        self.wait_for_focus(name.removeprefix(".."))

    def wait_for_focus(self, ending):
        expect(self.editor).to_have_attribute("data-uri", re.compile(f"{re.escape(ending)}$"))
        expect(self.editor).to_have_class(re.compile(r"\bfocused\b"))

    def new_chat(self):
        """Opens one by its key, and remembers its file as `chat`."""
        with self.opening_a_chat():
            self.press(NEW_CHAT)
        expect(self.status).to_be_visible()

    @contextlib.contextmanager
    def opening_a_chat(self):
        """After the block, waits until another chat than before has the focus, and remembers its file as `chat`."""
        before = self.focused_file()
        yield

        def opened():
            file = self.focused_file()
            return file != before and file and file.name.endswith(".chat.md") and file

        self.chat = self.until(opened)

    def focused_file(self):
        uri = self.page.evaluate("document.activeElement.closest('.monaco-editor')?.dataset.uri")
        return uri and Path(unquote(urlsplit(uri).path))

    def find_chat(self, words):
        """Searches the earlier chats, and takes the first that has those words."""
        self.command("Ampersat: Open Earlier Chat")
        expect(self.page.get_by_placeholder("Search everything")).to_be_focused()
        with self.opening_a_chat():
            self.type(f"{words}\n")

    def wait_for_title(self, title):
        """Waits until the chat's file has been renamed."""
        self.chat = self.chat.with_name(f"{title}.chat.md")
        self.until(self.chat.exists)

    def shown(self):
        """The text in sight in the active editor, cost hints included, with its wrapped lines joined."""
        return "".join(self.editor.locator(".view-lines").first.evaluate(_LINES)).replace("\xa0", " ")

    def see(self, text):
        self.until(lambda: text in self.shown())

    def saved(self, holds):
        """The chat's text, once it has saved itself in a state that satisfies `holds`."""
        with contextlib.suppress(AssertionError):
            return self.until(lambda: holds(text := self.chat.read_bytes().decode()) and text)
        raise AssertionError(f"the saved chat is still {self.chat.read_bytes().decode()!r}")

    def wait_for_sending(self, sending):
        expect(self.group.locator(".editor-actions .codicon-debug-stop")).to_have_count(int(sending))

    def ask(self, model):
        """Sends the draft and waits for the whole reply."""
        asked, replies = len(model.requests), self.chat.read_text().count("chat:assistant")
        self.press(SEND)
        self.until(lambda: len(model.requests) > asked)
        self.saved(
            lambda text: (
                text.count("chat:assistant") > replies and "incomplete -->" not in text.rpartition("chat:assistant")[2]
            )
        )
        self.wait_for_sending(False)

    def chips(self):
        return self.editor.locator(".view-lines").first.evaluate(_CHIPS)

    def asides(self):
        """The words that are drawn in the active editor without being part of its text."""
        return self.editor.locator(".view-lines").first.evaluate(_ASIDES)

    def colour(self, word):
        return self.editor.locator(".view-line span span", has_text=word).evaluate("e => getComputedStyle(e).color")

    def lens(self, title):
        return self.page.locator(".codelens-decoration a", has_text=title)

    def act(self, title, is_first=False):
        """Takes the code action at the cursor whose title holds `title`."""
        row = self.page.locator(".action-widget .monaco-list-row", has_text=title).first

        def offered():
            self.press("Escape", "Control+Period")
            with contextlib.suppress(AssertionError):
                expect(row).to_be_visible(timeout=5000)
            return row.is_visible()

        self.until(offered)
        assert not is_first or "focused" in row.get_attribute("class")
        while "focused" not in row.get_attribute("class"):
            self.press("ArrowDown")
        self.press("Enter")

    def hover(self):
        # A hover that opens under the resting pointer may close at once.
        self.page.mouse.move(0, 0)
        self.press("Control+k", "Control+i")
        return self.page.locator(".monaco-hover:visible")

    def clipboard(self):
        return self.page.evaluate("navigator.clipboard.readText()")

    def configure(self, settings):
        file = self.folder / "data" / "Machine" / "settings.json"
        file.parent.mkdir(exist_ok=True)
        file.write_text(json.dumps(settings))

    def servers(self):
        """The language servers that this editor has started."""
        found = []
        for child in self.process.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if child.cmdline()[-1:] == ["serve"]:
                    found.append(child)
        return found
