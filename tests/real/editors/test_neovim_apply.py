"""Applying a reply's block in a real Neovim."""

import contextlib

import pytest

from tests.real.editors.neovim import RELEASES, Neovim
from tests.support.model_server import Answer

SOURCE = "def total(prices):\n    return sum(prices)\n"
ROUNDED = "def total(prices):\n    return round(sum(prices), 2)\n"
BLOCK = f"```python\n{ROUNDED}```"


@pytest.fixture
def nvim(sandbox):
    sandbox.commit({"cart.py": SOURCE, "README.md": "# Shop\n"})
    with contextlib.closing(Neovim(sandbox)) as nvim:
        yield nvim


def ask(nvim, reply):
    nvim.sandbox.model.answers.append(Answer((reply,)))
    nvim.keys(r"\aa<C-u>Round the total in @cart.py please<C-s>")
    nvim.wait(lambda: nvim.text.count("chat:user") == 2)
    nvim.keys("<Esc>")


def act_on_the_block(nvim, title="Preview and apply this block"):
    nvim.keys("G?```<CR>gra")
    nvim.choose(title)


def answer(nvim, choice):
    nvim.shows("Apply this change")
    assert "+    return round(sum(prices), 2)" in nvim.screen
    nvim.choose(choice)


@pytest.mark.parametrize("opened", ["cart.py", "README.md"])
def test_a_block_is_previewed_applied_and_undone(sandbox, nvim, opened):
    nvim.open(opened)
    ask(nvim, BLOCK)
    act_on_the_block(nvim)
    answer(nvim, "Apply")
    nvim.wait(lambda: "applied to cart.py" in nvim.messages)
    assert (nvim.path.name, f"{nvim.text}\n", sandbox.read("cart.py")) == ("cart.py", ROUNDED, SOURCE)
    nvim.keys("u")
    nvim.wait(lambda: f"{nvim.text}\n" == SOURCE)


def test_a_declined_change_waits_for_the_second_action(nvim):
    nvim.open("cart.py")
    ask(nvim, BLOCK)
    act_on_the_block(nvim)
    answer(nvim, "Not now")
    assert nvim.lua("vim.fn.getbufline(1, 1, '$')") == SOURCE.splitlines()
    nvim.keys("q")
    act_on_the_block(nvim, "Apply the previewed change")
    nvim.wait(lambda: f"{nvim.text}\n" == ROUNDED)


def test_lines_typed_over_since_the_reply_are_not_overwritten(nvim):
    nvim.open("cart.py")
    ask(nvim, BLOCK)
    nvim.keys("<C-w>hGA + 1<Esc><C-w>l")
    nvim.flags("stale")
    act_on_the_block(nvim)
    nvim.wait(lambda: "have changed since the model saw them" in nvim.messages)
    assert nvim.lua("vim.fn.getbufline(1, '$')") == ["    return sum(prices) + 1"]


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize(
    ("before", "block", "after"),
    [
        (None, "text a.txt\none\ntwo", "one\ntwo\n"),
        ("", "text a.txt\none\ntwo", "one\ntwo\n"),
        ("", "diff a.txt\n@@\n+one\n+two", "one\ntwo\n"),
        ("one\n", "diff a.txt\n@@\n one\n+two", "one\ntwo\n"),
        ("one\r\n", "diff a.txt\n@@\n one\n+two", "one\r\ntwo\r\n"),
        ("one", "diff a.txt\n@@\n one\n+two", "one\ntwo\n"),
        ("one\ntwo\n", "diff a.txt\n@@\n one\n-two", "one\n"),
    ],
    ids=["new", "empty", "empty-by-diff", "appended", "crlf", "no-line-end", "removed"],
)
def test_a_change_at_the_end_of_a_file_leaves_no_blank_line(sandbox, release, before, block, after):
    sandbox.commit({"cart.py": SOURCE} | ({} if before is None else {"a.txt": before}))
    with contextlib.closing(Neovim(sandbox, release)) as nvim:
        nvim.open("cart.py")
        ask(nvim, f"```{block}\n```")
        act_on_the_block(nvim)
        nvim.choose("Apply")
        nvim.wait(lambda: "applied to" in nvim.messages)
        nvim.keys(":write<CR>")
        nvim.wait(lambda: not nvim.lua("vim.bo.modified"))
        assert sandbox.read("a.txt") == after
