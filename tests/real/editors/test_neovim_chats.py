"""Setting a model up in Neovim, and finding, renaming and deleting chats there."""

import contextlib
import json
import stat

import pytest

from tests.real.editors.neovim import RELEASES, Neovim
from tests.real.editors.neovim_changes import USUAL
from tests.real.editors.neovim_turns import finish, said, script_slowly

pytestmark = pytest.mark.timeout(300)


@pytest.fixture(params=RELEASES)
def nvim(request, sandbox):
    sandbox.commit({"cart.py": "def total(prices):\n    return sum(prices)\n"})
    with contextlib.closing(Neovim(sandbox, request.param)) as nvim:
        nvim.open("cart.py", init=USUAL)
        yield nvim
        assert "stack traceback" not in nvim.messages


def ask(nvim, question, reply):
    script_slowly(nvim, reply).set()
    nvim.keys(rf"<Esc>\aa<C-u>{question}<C-s>")
    finish(nvim, reply)


def test_a_provider_its_key_and_a_model_are_chosen_and_outlast_a_restart(nvim, sandbox):
    work = {"api": "chat-completions", "base_url": f"{sandbox.model.url}/v1", "api_key_env": "WORK_API_KEY"}
    sandbox.settings(model=None, providers={"work": work | {"context_window": 64_000}})
    sandbox.model.pages["/v1/models"] = ("application/json", json.dumps({"data": [{"id": "large"}, {"id": "small"}]}))
    nvim.keys(r"\aa<C-u>Why<C-o>:Ampersat setup<CR>")
    nvim.pick("Where does your model run?", "work")
    nvim.shows("API key for work")
    nvim.keys("sk-work-1")
    nvim.shows("*********")
    nvim.keys("<CR>")
    nvim.pick("Where should the key", "file")
    nvim.pick("Which model?", "sma")
    nvim.wait(lambda: nvim.status.get("model") == "work/small")
    nvim.keys(" so?")
    nvim.wait(lambda: said(nvim) == [("user", "Why so?")])
    (keys,) = nvim.user.rglob("ampersat-keys.json")
    assert stat.S_IMODE(keys.stat().st_mode) == 0o600

    nvim.quit()
    nvim.open("cart.py")
    ask(nvim, "And now?", "It works.")
    assert (sandbox.model.keys[-1], sandbox.model.requests[-1]["model"]) == ("Bearer sk-work-1", "small")


def test_a_chat_gets_its_title_is_found_by_its_words_after_a_move_and_is_renamed_and_deleted(nvim, sandbox):
    ask(nvim, "Why is it wrong?", "It needs banker's rounding.")
    nvim.keys("Half a thou")
    nvim.wait(lambda: nvim.path.name == "why-is-it-wrong.chat.md")
    nvim.keys("ght")
    nvim.wait(lambda: "Half a thought" in nvim.path.read_text())
    nvim.keys("<Esc>:undo 0<CR>")
    nvim.wait(lambda: said(nvim) == [("user", "@cart.py")])
    nvim.keys(":later 99<CR>")
    ask(nvim, "Is it fast?", "Fast enough.")
    nvim.quit()

    sandbox.root = sandbox.root.rename(sandbox.root.with_name("moved"))
    nvim.open("cart.py", init=USUAL)
    nvim.keys(r"\ac")
    nvim.shows("Is it fast?")
    nvim.keys("banker")
    nvim.wait(lambda: "It needs banker's rounding." in nvim.screen and "Is it fast?" not in nvim.screen)
    nvim.keys("<CR>")
    nvim.wait(lambda: nvim.lua("vim.api.nvim_get_current_line()") == "It needs banker's rounding.")
    nvim.shows("g? Details")
    assert nvim.lua("vim.lsp.get_clients({ bufnr = 0 })[1].root_dir") == str(sandbox.root)

    nvim.path.write_text(nvim.path.read_text().replace("It needs", "Theirs: it needs"))
    nvim.keys(":Ampersat rename Rounding, 100% | sure<CR>")
    nvim.wait(lambda: nvim.path.name.startswith("rounding"))
    path = nvim.path
    assert len(list(path.parent.glob("*.chat.md"))) == 2 and "Theirs" in path.read_text()
    nvim.keys(r"GA, unsaved<Esc>\ac")
    nvim.shows("Rounding, 100% | sure")
    nvim.pick("Chats", "banker", "<C-x>")
    nvim.wait(lambda: "moved the chat to" in nvim.messages)
    (trashed,) = sandbox.home.rglob("*rounding*.chat.md")
    assert not path.exists() and "Half a thought, unsaved" in trashed.read_text()
