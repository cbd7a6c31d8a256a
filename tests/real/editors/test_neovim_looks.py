"""How a chat and its details look on Neovim's screen."""

import contextlib
import re

import pytest

from tests.real.editors.neovim import RELEASES, Neovim
from tests.real.editors.neovim_changes import USUAL
from tests.real.editors.neovim_turns import begin_reply, finish, said, script_slowly
from tests.support.model_server import Answer

pytestmark = pytest.mark.timeout(300)

REPLY = "## Totals\n\n- It is **exact**.\n\n| Name | Use |\n|---|---|\n| `total` | adds prices |\n\nThat is all."


@pytest.fixture(params=RELEASES)
def nvim(request, sandbox):
    sandbox.commit({"cart.py": "def total(prices):\n    return sum(prices)\n", "tax.py": "RATE = 2\n"})
    with contextlib.closing(Neovim(sandbox, request.param)) as nvim:
        yield nvim
        assert "stack traceback" not in nvim.messages


def test_a_turn_has_headings_look_ups_and_buttons_and_can_be_folded_rendered_and_retried(nvim, sandbox):
    sandbox.settings(tools=True)
    nvim.open("cart.py", init=f"{USUAL}vim.keymap.set('i', '<F5>', '<Plug>(ampersat-send)')")
    nvim.keys(r"\aa<C-u>")
    nvim.shows("<F5> sends · @ mentions a file")
    sandbox.model.answers.append(Answer((), calls=(("read_file", {"path": "tax.py"}),)))
    script_slowly(nvim, REPLY, usage={"prompt_tokens": 1200, "completion_tokens": 73}).set()
    nvim.keys("Is a[0] right?<F5>")
    finish(nvim, "That is all.")
    nvim.keys("<Esc>")
    for words in ("❯ You", "73 out", "Read tax.py", "gR Retry   g? Details", "│Is a[0] right?", "<CR> sends"):
        nvim.shows(words)
    assert "chat:" not in nvim.screen and "Is a[0] right?" in nvim.screen.split("\n")[0]
    nvim.keys("5G")
    nvim.shows("<!-- chat:assistant id=")
    nvim.keys("G:vertical resize 30<CR>")
    nvim.wait(lambda: not re.search("chat:|id=|-->", nvim.screen))

    nvim.keys("<C-w>=zM")
    nvim.shows("▸ You: Is a[0] right?")
    assert "Totals" not in nvim.screen and "<CR> sends" in nvim.screen
    nvim.keys("zRgM")
    for words in ("│Totals", "• It is exact.", "| Name  | Use         |", "| total | adds prices |"):
        nvim.shows(words)
    nvim.keys("gMgO")
    nvim.pick("Turns", "right")
    nvim.wait(lambda: nvim.path.name.endswith(".chat.md") and nvim.lua("vim.fn.line('.')") == 2)
    nvim.shows("- It is **exact**.")

    script_slowly(nvim, "A second opinion.").set()
    nvim.keys("gR")
    nvim.pick("model", "scripted")
    finish(nvim, "second opinion.")
    assert said(nvim)[1:] == [("assistant", REPLY), ("assistant", "A second opinion."), ("user", "")]


def test_neither_a_cost_nor_a_diagnostic_is_lost_at_the_windows_edge(nvim):
    nvim.open("cart.py")
    nvim.keys(r"\aa<C-u>See this and that in @cart.py and then @nope.py <Esc>")
    nvim.keys(":vertical resize 40<CR>")
    nvim.shows("! nope.py is not a file")
    for width in range(29, 39):
        nvim.keys(f":vertical resize {width}<CR>")
        nvim.wait(lambda width=width: nvim.lua("vim.fn.winwidth(0)") == width and re.search(r"~\d\d tok", nvim.screen))


GROUPS_AT_THE_END = """(function()
  local row, parser = vim.fn.line("$"), vim.treesitter.highlighter.active[vim.fn.bufnr()]
  if parser then
    parser.tree:parse(true)
    return vim.tbl_map(function(each) return each.capture end, vim.treesitter.get_captures_at_pos(0, row - 1, 4))
  end
  return vim.tbl_map(function(id) return vim.fn.synIDattr(id, "name") end, vim.fn.synstack(row, 5))
end)()"""


@pytest.mark.parametrize(("highlighter", "bold"), [("start", "markup.strong"), ("stop", "markdownBold")])
def test_a_reply_that_stops_inside_a_fence_does_not_make_code_of_later_turns(nvim, highlighter, bold):
    def is_prose():
        groups = nvim.lua(GROUPS_AT_THE_END)
        return bold in groups and not re.search("raw|Code", str(groups))

    nvim.open("cart.py")
    nvim.keys(rf"\aa<Esc>:lua vim.treesitter.{highlighter}()<CR>")
    rest = begin_reply(nvim, "```python\ndef total():", "\n    pass" * 80, "\n# End", keys="AWhy?<C-s>")
    nvim.keys("**later**")
    nvim.wait(is_prose)
    nvim.wait(lambda: "pythonStatement" in str(nvim.lua("vim.inspect_pos(0, 7, 0).extmarks")))
    rest.set()
    finish(nvim, "# End")
    nvim.wait(is_prose)


def test_details_put_what_was_cut_first_and_open_to_each_text_and_source(nvim, sandbox):
    sandbox.write({"big.py": "".join(f"def step_{n}(cart):\n    return cart + {n}\n\n\n" for n in range(900))})
    sandbox.settings(budget=3000, tools=False)
    nvim.open("tax.py", init=USUAL, size=(100, 50))
    nvim.keys(r"\aa<C-u>Compare @cart.py:2 with @big.py <C-s>")
    finish(nvim, "Understood.")
    chat = nvim.buffer
    nvim.keys("<Esc>g?")
    nvim.shows("In full")
    assert re.search(r"Cut or left out.*big\.py[^\n]* cut .*In full.*cart\.py", nvim.screen, re.S)
    width = nvim.lua("vim.fn.winwidth(0)")
    assert width <= 50 and all(len(line) <= width for line in nvim.text.split("\n") if not line.startswith("  │"))
    assert "return sum(prices)" not in nvim.screen
    nvim.keys(":call search('▸ cart.py')<CR><CR>")
    nvim.shows("return sum(prices)")
    nvim.keys("gf")
    nvim.wait(lambda: nvim.path.name == "cart.py" and nvim.lua("vim.fn.line('.')") == 2)
    nvim.keys("<C-w>pq")
    nvim.wait(lambda: nvim.buffer == chat)
    nvim.keys("A/explain<C-s>")
    nvim.shows("The draft")
    nvim.wait(lambda: nvim.buffer != chat and nvim.lua("vim.fn.mode()") == "n")
    nvim.keys("qiNext")
    nvim.wait(lambda: said(nvim)[-1] == ("user", "Next"))
