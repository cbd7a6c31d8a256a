"""Reviewing, applying and undoing a reply's blocks with real keys, on the oldest Neovim and on the newest."""

import contextlib

import pytest

from tests.real.editors.neovim import RELEASES, Neovim
from tests.real.editors.neovim_changes import LAYOUT, USUAL, ask, exact_edit, in_review, said

pytestmark = pytest.mark.timeout(300)

NAMES = ("cart", "tax", "stock", "orders", "users")
MENTIONS = " ".join(f"@{name}.py" for name in NAMES)


def module(name):
    return "\n\n".join(f"def {name}_{n}(value):\n    return {name}(value, {n})\n" for n in range(30))


def rounding(name, n):
    return exact_edit(f"{name}.py", f"    return {name}(value, {n})", f"    return round({name}(value, {n}))")


def rounded(name, *numbers):
    text = module(name)
    for n in numbers:
        text = text.replace(f"{name}(value, {n})", f"round({name}(value, {n}))")
    return text


@pytest.fixture(params=RELEASES)
def nvim(request, sandbox):
    sandbox.commit({f"{name}.py": module(name) for name in NAMES})
    with contextlib.closing(Neovim(sandbox, request.param)) as nvim:
        yield nvim
        assert "stack traceback" not in nvim.messages


@pytest.mark.parametrize("size", [(160, 45), (80, 24)], ids=["wide", "narrow"])
def test_five_files_are_seen_and_accepted_in_five_keys(nvim, sandbox, size):
    nvim.open("users.py", init=USUAL, size=size)
    ask(nvim, f"Round these {MENTIONS}", "".join(rounding(name, 20) for name in NAMES))
    chat, layout = nvim.path, nvim.lua(LAYOUT)
    pressed, unseen = [], {f"return round({name}(value, 20))" for name in NAMES}

    def press(key):
        pressed.append(key)
        nvim.press(key)

    press("g")
    press("a")
    nvim.shows("<CR> accept 5/5")
    assert nvim.lua("vim.wo.diff") == (size[0] == 160)
    while unseen := {text for text in unseen if text not in nvim.screen}:
        assert len(pressed) < 4, nvim.screen
        press("C-f")
        nvim.wait(lambda: any(text in nvim.screen for text in unseen))
        assert "q cancel" in nvim.screen
    press("Enter")
    said(nvim, "applied")
    assert len(pressed) <= 5
    assert [sandbox.read(f"{name}.py") for name in NAMES] == [rounded(name, 20) for name in NAMES]
    assert (nvim.path, nvim.lua(LAYOUT)) == (chat, layout)
    nvim.shows("def cart_21(value):")


def test_blocks_show_their_keys_and_the_users_mappings_stay(nvim, sandbox):
    mine = "for _, key in ipairs({ 'gA', 'x' }) do vim.keymap.set('n', key, '<Cmd>let g:mine = 1<CR>') end\n"
    nvim.open("cart.py", init=f"{USUAL}{mine}vim.g.ampersat = {{ save = false }}")
    ask(nvim, "Round @cart.py @tax.py", rounding("cart", 2) + rounding("tax", 5))
    nvim.shows("ga Apply to tax.py (+1 -1)   gy Copy")
    nvim.shows(":Ampersat apply all Apply all: 2 files (+2 -2)")
    nvim.keys("gg2]cgy")
    nvim.wait(lambda: "round(tax" in nvim.lua("vim.fn.getreg('\"')"))
    nvim.keys("<C-o>")
    nvim.wait(lambda: nvim.lua("vim.fn.line('.')") == 1)
    nvim.keys("G2[cga")
    nvim.shows("<CR> accept 1/1")
    nvim.shows(" s skip")
    nvim.keys("x<CR>")
    said(nvim, "applied")
    nvim.shows(r"\au Undo")
    assert nvim.lua("vim.g.mine") == 1
    nvim.keys("<C-w>h")
    nvim.wait(lambda: f"{nvim.text}\n" == rounded("cart", 2))
    assert sandbox.read("cart.py") == module("cart")
    nvim.keys("u")
    nvim.wait(lambda: f"{nvim.text}\n" == module("cart"))


def test_lines_typed_over_since_the_reply_are_not_overwritten(nvim):
    nvim.open("cart.py", init=USUAL, size=(80, 24))
    ask(nvim, "Round @cart.py", rounding("cart", 0))
    nvim.keys("<C-w>h2GCmine()<Esc><C-w>lga")
    said(nvim, "not applied")
    assert not in_review(nvim) and nvim.lua("vim.fn.getbufline(1, 2)") == ["mine()"]


def test_a_caller_left_behind_is_named_and_the_failed_command_runs_again(nvim, sandbox):
    sandbox.commit({"shop.py": "from cart import cart_3\n\ncart_3(1)\n"})
    nvim.open("cart.py", init=USUAL, size=(80, 24))
    nvim.keys(":tab terminal grep -c basket cart.py<CR>")
    nvim.shows("[Process exited 1]")
    nvim.keys(":tabclose<CR>")
    ask(nvim, "Fix @>last in @cart.py", exact_edit("cart.py", "def cart_3(value):", "def basket(value):"))
    nvim.keys("ga")
    nvim.wait(lambda: in_review(nvim) and any("! " in row and "shop.py" in row for row in nvim.screen.split("\n")))
    nvim.keys("<CR>gg")
    nvim.shows("g! Run grep -c basket cart.py again")
    nvim.keys("g!")
    said(nvim, "Mention @>last")
    assert "exit code 0" in nvim.messages
