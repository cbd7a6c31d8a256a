"""An agent's turn with real keys, on the oldest Neovim and on the newest."""

import contextlib
import time

import pytest

from tests.lsp.changes.test_agents import LINES, changed
from tests.real.editors.neovim import RELEASES, Neovim
from tests.real.editors.neovim_changes import USUAL, in_review, said
from tests.support.agent import edit, pause, shell

pytestmark = pytest.mark.timeout(300)


@pytest.fixture(params=RELEASES)
def nvim(request, sandbox, agent):
    sandbox.commit({"a.py": LINES})
    with contextlib.closing(Neovim(sandbox, request.param)) as nvim:
        yield nvim
        assert "stack traceback" not in nvim.messages


def test_a_request_takes_no_keys_and_the_change_is_reviewed_and_undone_around_the_users_edits(nvim, sandbox, agent):
    def code():
        return "".join(f"{line}\n" for line in nvim.lua("vim.api.nvim_buf_get_lines(1, 0, -1, true)"))

    def makes_no_buffers():
        newest = nvim.lua("vim.fn.bufnr('$')")
        time.sleep(0.5)
        return nvim.lua("vim.fn.bufnr('$')") == newest

    first = changed(3, l1="before")
    agent.turn(edit("a.py", first, asks=True), pause(), edit("a.py", changed(3, 11, l1="before", l5="saved")), "Done.")
    nvim.open("a.py", init=USUAL)
    nvim.keys(r"ccbefore<Esc>\aa<C-u>Change it<C-s>")
    nvim.shows("+agent 3")
    nvim.shows("waiting for you")
    assert sandbox.read("a.py") == changed(l1="before")
    nvim.keys("y<CR>1<CR>allow<CR>")
    nvim.holds("y\n1\nallow")
    # Unloading a buffer makes the request's window open anew. If that went on and on, the screen would freeze.
    nvim.keys("<Esc>3kdG:new | bwipeout<CR>")
    nvim.wait(lambda: nvim.lua("vim.fn.histget(':')") == "new | bwipeout")
    nvim.wait(makes_no_buffers, 10)
    nvim.keys(r"\ay")
    nvim.wait(lambda: "Always allow" in (screen := nvim.screen) and screen.find("+agent 3") > screen.find("Always"))
    assert not agent.logged("answer")
    nvim.pick("asks", "allow")
    nvim.wait(lambda: code() == first and "+agent 3" not in nvim.screen)

    nvim.keys("<C-w>w5Gccsaved<Esc>:write<CR>7Gccun")
    nvim.wait(lambda: "saved" in sandbox.read("a.py") and "un\n" in code())
    agent.go_on()
    nvim.wait(lambda: "agent 11" in code())
    nvim.keys("saved<Esc><C-w>w")
    nvim.shows("Review 1 file (+2 -2)")
    assert code() == changed(3, 11, l1="before", l5="saved", l7="unsaved")

    nvim.keys("ga")
    nvim.wait(lambda: in_review(nvim))
    nvim.keys("]cx")
    nvim.shows("keep 1/2")
    nvim.keys("<CR>")
    said(nvim, "and kept the rest")
    assert code() == changed(11, l1="before", l5="saved", l7="unsaved")
    nvim.keys(r"\au")
    said(nvim, "undid the change to a.py")
    assert sandbox.read("a.py") == changed(l1="before", l5="saved")
    nvim.keys("<C-w>w:write<CR>")
    nvim.wait(lambda: sandbox.read("a.py") == changed(l1="before", l5="saved", l7="unsaved"))

    agent.turn(shell("rm -r build"))
    nvim.keys("<C-w>w:Ampersat agent mode<CR>")
    nvim.pick("Which mode", "read")
    said(nvim, "uses the mode read-only")
    nvim.keys("GoClean up<C-s>")
    nvim.shows("asks: rm -r build")
    nvim.keys("<Esc>")
    nvim.wait(lambda: nvim.lua("vim.fn.mode()") == "n")
    nvim.keys("<C-c>")
    nvim.wait(lambda: nvim.status["sending"] is False and "asks" not in nvim.screen)
    assert agent.logged("answer")[-1]["result"]["outcome"] == {"outcome": "cancelled"}
