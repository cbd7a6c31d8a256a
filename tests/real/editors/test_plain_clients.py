"""Editors with no client of ours, each set up by the very lines that the docs or `ampersat setup` give."""

import contextlib
import itertools
import re
import subprocess
import time
from pathlib import Path

import pytest

from ampersat.chat.file import parse
from ampersat.store.chat_search import saved_chats
from ampersat.store.folder import Store
from scripts.programs import conda_prefix
from tests.lsp.blocks import edit
from tests.real.editors.neovim import REPOSITORY, Neovim
from tests.real.editors.terminal import Terminal, user_environment
from tests.real.models.servers import EMBEDDED_MODEL, hub_folder
from tests.support.agent import edit as edit_file
from tests.support.model_server import Answer
from tests.support.sandbox import AMPERSAT

REPLY = ("It is ", "naïve 😀,\n", "but it works.")

CHANGE = (
    edit("src/auth/session.py", "TIMEOUT = 4711", "TIMEOUT = 60")
    + "```python lib/tax.py\nVAT = 2\n```\n\nBoth are done."
)
# An empty draft's hint says "Send is a code action", which is not the menu.
FIRST_ACTION = r" (Send|Stop|Show the whole)\b(?! is)"


@pytest.fixture
def shop(sandbox):
    sandbox.commit({"src/auth/session.py": "TIMEOUT = 4711\n", "src/cart.py": "items = []\n"})
    sandbox.model.answers.append(Answer(REPLY, gap=0.05))
    return sandbox


@pytest.fixture
def terminal():
    with contextlib.closing(Terminal()) as terminal:
        yield terminal


def chat_in(terminal, sandbox, editor, program, *options, more=None, **variables):
    """Follows what `ampersat setup` prints, adds `more` lines to those files by name, and runs `ampersat chat`."""
    environment = user_environment(sandbox.root.parent / "user") | variables
    printed = subprocess.check_output([AMPERSAT, "setup", editor], env=environment, text=True)
    _, *parts = re.split(r"(?m)^[#;]+ Add to (.*)\n", printed)
    for file, lines in zip(map(Path, parts[::2]), parts[1::2], strict=True):
        assert file.is_relative_to(environment["HOME"]) and not file.exists()
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(lines + (more or {}).get(file.name, ""))
    environment["EDITOR"] = " ".join([f"'{program}'", *options])
    terminal.start([AMPERSAT, "chat"], sandbox.root, environment)
    terminal.shows("chat:user")


def check_the_saved_chat(terminal, sandbox):
    def said():
        chats = saved_chats(Store(sandbox.root))
        return chats and [message.body.text for message in parse(chats[0].path.read_text()).messages]

    terminal.wait(lambda: said() == ["Explain @src/auth/session.py please", "".join(REPLY), ""])
    assert "TIMEOUT = 4711" in sandbox.model.last


def open_helix(terminal, sandbox, languages=""):
    prefix = conda_prefix("helix", "helix")
    runtime = str(next(prefix.glob("**/runtime")))
    chat_in(
        terminal, sandbox, "helix", prefix / "bin" / "hx", more={"languages.toml": languages}, HELIX_RUNTIME=runtime
    )

    def hinted():
        # Helix asks for hints only when it goes idle after a key.
        terminal.press("Escape")
        time.sleep(0.5)
        return "tokens" in terminal.screen

    terminal.wait(hinted)


def choose(terminal, title, first="Send"):
    """Takes one of Helix's code actions, once its menu starts with `first`."""

    def menu():
        """The screen's rows from the first code action on, if the menu is open."""
        return list(itertools.dropwhile(lambda row: not re.search(FIRST_ACTION, row), terminal.screen.split("\n")))

    def offered():
        if menu():
            terminal.press("Escape")
            terminal.wait(lambda: not menu())
        terminal.write(" a")
        rows = terminal.wait(menu)
        return first in rows[0] and [number for number, row in enumerate(rows) if title in row]

    terminal.press(*["Down"] * terminal.wait(offered)[0], "Enter")


@pytest.mark.timeout(300)
def test_helix_completes_a_mention_gets_the_reply_and_applies_a_change(terminal, shop):
    open_helix(terminal, shop)
    terminal.write("iExplain @authses")
    terminal.shows("session.py")
    terminal.press("Tab", "Enter")
    terminal.shows("@src/auth/session.py")
    terminal.write(" please")
    terminal.shows("please")
    terminal.press("Escape")
    terminal.shows("NOR")
    terminal.write(" a")
    terminal.wait(lambda: re.search(FIRST_ACTION, terminal.screen))
    terminal.press("Enter")
    terminal.shows("but it works.")
    terminal.write(":write\r")
    check_the_saved_chat(terminal, shop)

    shop.model.answers.append(Answer((CHANGE,)))
    terminal.write("geoChange it")
    terminal.press("Escape")
    terminal.shows("NOR")
    choose(terminal, "Send")
    terminal.shows("Both are done.")
    terminal.write("/Both are\r")
    choose(terminal, "Apply all")
    terminal.shows("+TIMEOUT = 60")
    terminal.write(":buffer-close\r")
    terminal.shows("Both are done.")
    choose(terminal, "Apply the previewed change")
    terminal.shows("applied to src/auth/session.py, new lib/tax.py")
    terminal.write(":write-all\r")
    terminal.wait(
        lambda: (shop.read("src/auth/session.py"), shop.read("lib/tax.py")) == ("TIMEOUT = 60\n", "VAT = 2\n")
    )


@pytest.mark.timeout(300)
def test_helix_allows_reviews_and_undoes_an_agents_edit_by_code_actions(agent, terminal, sandbox):
    sandbox.commit({"rates.toml": "per_kilo = 3\n"})
    agent.turn(edit_file("rates.toml", "per_kilo = 4\n", asks=True), "It is raised.")
    reported = (
        '[[language]]\nname = "toml"\nlanguage-servers = [{ name = "ampersat", only-features = ["diagnostics"] }]\n'
    )
    open_helix(terminal, sandbox, reported)
    terminal.write(":vsplit rates.toml\r")
    terminal.shows("per_kilo = 3")
    terminal.write(" wwiRaise it")
    terminal.press("Escape")
    terminal.wait(lambda: "Raise it" in terminal.screen and "INS" not in terminal.screen)
    choose(terminal, "Send")
    terminal.shows("answer with a code action")
    terminal.shows("+per_kilo = 4")
    choose(terminal, "Show the whole", first="Show")
    terminal.wait(lambda: re.search(r"\d +\+per_kilo = 4", terminal.screen))
    terminal.write(":buffer-close\r")
    terminal.shows("Raise it")
    assert not agent.logged("answer")
    choose(terminal, "Allow", first="Show")
    terminal.wait(lambda: "It is raised." in terminal.screen and re.search(r"[^+]per_kilo = 4", terminal.screen))
    terminal.write("ge")
    choose(terminal, "Review the change")
    terminal.shows("+per_kilo = 4")
    terminal.write(":buffer-close\r")
    terminal.shows("It is raised.")
    choose(terminal, "Undo the change")
    terminal.shows("undid the change to rates.toml")
    assert sandbox.read("rates.toml") == "per_kilo = 3\n" and "per_kilo = 3" in terminal.screen


@pytest.mark.timeout(300)
def test_emacs_completes_a_mention_and_gets_the_reply(terminal, shop):
    chat_in(terminal, shop, "emacs", conda_prefix("emacs", "emacs") / "bin" / "emacs", "-nw")
    terminal.shows("tokens")
    terminal.write("Explain @authses")
    terminal.press("C-M-i")
    terminal.shows("@src/auth/session.py")
    terminal.press("M-Down", "M-Enter")
    terminal.shows("Explain @src/auth/session.py")
    terminal.write(" please")
    terminal.press("C-c", "C-c")
    terminal.shows("but it works.")
    terminal.press("C-x", "C-s")
    check_the_saved_chat(terminal, shop)


def test_plain_neovim_goes_from_the_at_sign_to_the_embedded_models_answer(sandbox):
    sandbox.commit({"docs/capital.txt": "The capital of France is Paris.\n", "src/cart.py": "items = []\n"})
    hub_folder()
    sandbox.settings(model=EMBEDDED_MODEL, providers={"local": {"max_output": 40}})
    lines = re.search(
        r"## Neovim without the plugin.*?```lua\n(.*?)```", (REPOSITORY / "docs/editors.md").read_text(), re.S
    )
    with contextlib.closing(Neovim(sandbox)) as nvim:
        nvim.open("a.chat.md", init=lines[1], plugin=False)
        nvim.wait(lambda: nvim.lua("vim.bo.completeopt"))
        assert not nvim.lua("vim.g.loaded_ampersat")
        nvim.keys("i@captl")
        nvim.wait(lambda: nvim.menu[:1] == ["@docs/capital.txt"])
        nvim.keys("<C-y> What is the capital of France?<Esc>")
        nvim.wait(lambda: re.search(r"@docs/capital\.txt +~?\d+", nvim.screen))
        nvim.keys("gra")
        nvim.choose("Send")

        def reply():
            return "".join(message.body.text for message in parse(nvim.text).messages if message.role == "assistant")

        nvim.wait(lambda: "Paris" in reply(), seconds=800)
        assert parse(nvim.text).messages[0].body.text == "@docs/capital.txt What is the capital of France?"
        assert not sandbox.model.requests
