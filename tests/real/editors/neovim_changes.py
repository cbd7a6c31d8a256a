"""Steps that the tests of reviews, undo and rewrites in Neovim share."""

from tests.support.model_server import Answer

# With Neovim's usual command line, a hit-enter prompt blocks the socket and so fails the test.
USUAL = "vim.o.cmdheight = 1\n"

# The windows and their options, without the one that shows a long message.
LAYOUT = """{
  vim.fn.winlayout(), vim.fn.tabpagenr('$'), vim.o.diffexpr, vim.o.diffopt, vim.o.scrollopt,
  vim.iter(vim.api.nvim_list_wins()):map(function(win)
    local o, place = vim.wo[win], vim.api.nvim_win_get_config(win)
    return place.focusable and {
      place, o.diff, o.wrap, o.list, o.number, o.scrollbind, o.foldmethod, o.statuscolumn, o.winbar, o.statusline
    } or nil
  end):totable(),
}"""


def script(nvim, reply):
    nvim.sandbox.model.answers.append(Answer((reply,)))


def ask(nvim, question, reply):
    """Asks in a new chat, and leaves the cursor in its next draft in Normal mode."""
    script(nvim, reply)
    nvim.keys(rf"\aa<C-u>{question} <C-s>")
    nvim.wait(lambda: nvim.text.count("chat:user") == 2 and nvim.status.get("sending") is False)
    nvim.keys("<Esc>")
    nvim.shows(" Copy")


def in_review(nvim):
    return nvim.lua("vim.bo.filetype") == "ampersat-review"


def line(nvim):
    return nvim.lua("vim.api.nvim_get_current_line()")


def said(nvim, words):
    nvim.wait(lambda: words in nvim.messages)


def files(sandbox):
    """Every file and folder of the project, with each file's bytes."""
    paths = (path for path in sandbox.root.rglob("*") if ".git" not in path.parts)
    return {path.relative_to(sandbox.root).as_posix(): path.is_file() and path.read_bytes() for path in paths}
