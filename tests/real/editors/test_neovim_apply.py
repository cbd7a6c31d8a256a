"""Reviewing, applying and undoing a reply's blocks with real keys, on the oldest Neovim and on the newest."""

import contextlib

import pytest

from tests.lsp.blocks import edit
from tests.real.editors.neovim import RELEASES, Neovim
from tests.real.editors.neovim_changes import LAYOUT, USUAL, ask, files, in_review, line, said

pytestmark = pytest.mark.timeout(300)

NAMES = ("cart", "tax", "stock", "orders", "users")
MENTIONS = " ".join(f"@{name}.py" for name in NAMES)


def module(name):
    return "\n\n".join(f"def {name}_{n}(value):\n    return {name}(value, {n})\n" for n in range(30))


def rounding(name, n):
    return edit(f"{name}.py", f"    return {name}(value, {n})", f"    return round({name}(value, {n}))")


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
    chat, layout = nvim.buffer, nvim.lua(LAYOUT)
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
    assert (nvim.buffer, nvim.lua(LAYOUT)) == (chat, layout)
    nvim.shows("def cart_21(value):")


def test_hunks_and_files_are_skipped_and_any_other_way_out_cancels(nvim, sandbox):
    nvim.open("cart.py", init=USUAL + "vim.o.hidden = false")
    reply = rounding("cart", 2) + rounding("cart", 25) + rounding("tax", 5) + rounding("stock", 5)
    ask(nvim, "Round @cart.py @tax.py @stock.py", reply + edit("users.py", "no such line", "x"))
    before, chat, layout = files(sandbox), nvim.buffer, nvim.lua(LAYOUT)
    for way_out in ("q", ":quit<CR>", ":tabclose<CR>", "<C-w>o", ":bdelete<CR>"):
        nvim.keys("gA")
        nvim.shows("accept 4/4")
        nvim.keys(way_out)
        nvim.wait(lambda: nvim.buffer == chat and nvim.lua(LAYOUT) == layout)
    assert files(sandbox) == before

    nvim.keys(":Ampersat apply all<CR>")
    nvim.shows("accept 4/4")
    assert any("! " in row and "users.py" in row for row in nvim.screen.split("\n")[:4])
    nvim.keys("2]c")
    nvim.wait(lambda: line(nvim) == "    return round(cart(value, 25))")
    assert nvim.lua("vim.fn.diff_hlID('.', 1)") and not nvim.lua("vim.fn.diff_hlID(vim.fn.line('.') - 1, 1)")
    assert "Statement" in str(nvim.lua("vim.inspect_pos(0, vim.fn.line('.') - 1, 5).extmarks"))
    nvim.keys("x")
    nvim.shows("1 of 2 kept")
    assert "cart_14" not in nvim.text
    nvim.keys("o")
    nvim.holds("cart_14")
    nvim.keys("<Tab>X<Tab>XX")
    nvim.shows("accept 2/4")
    nvim.keys("<CR>")
    said(nvim, "applied")
    assert files(sandbox) == before | {"cart.py": rounded("cart", 2).encode(), "stock.py": rounded("stock", 5).encode()}
    assert not nvim.lua("vim.iter(vim.fn.getbufinfo()):any(function(b) return b.name:find('^ampersat:') end)")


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


FORMS = {
    "crlf.txt": (b"one\r\ntwo\r\n", b"one\r\n2\r\n3\r\n"),
    "bom.txt": (b"\xef\xbb\xbfone\ntwo\n", b"\xef\xbb\xbfone\n2\n3\n"),
    "latin.txt": (b"caf\xe9\ntwo\n", b"caf\xe9\n2\n3\n"),
    "unended.txt": (b"one\ntwo", b"one\n2\n3"),
    "(a b)/[id].txt": (b"one\ntwo\n", b"one\n2\n3\n"),
}
FILE_OPERATIONS = """```python new/deep/fees.py
FEE = 2
```

```diff
--- a/empty.txt
+++ b/empty.txt
@@ -0,0 +1 @@
+filled
```

```diff
diff --git a/tax.py b/money/vat.py
rename from tax.py
rename to money/vat.py
```

```diff
diff --git a/gone.txt b/gone.txt
deleted file mode 100644
--- a/gone.txt
+++ /dev/null
@@ -1 +0,0 @@
-old
```
"""


def test_every_kind_of_file_is_saved_as_it_was_and_undone_after_a_restart(nvim, sandbox):
    forms = {f"{folder}/{name}": texts for folder in ("open", "shut") for name, texts in FORMS.items()}
    sandbox.commit({name: texts[0] for name, texts in forms.items()} | {"gone.txt": "old\n", "empty.txt": ""})
    before, opened = files(sandbox), [name for name in forms if name.startswith("open/")]
    init = f"{USUAL}vim.o.hidden = false\n"
    loading = "".join(f"vim.fn.bufload(vim.fn.bufadd({name!r}))\n" for name in opened)
    loading += "for _, buf in ipairs(vim.api.nvim_list_bufs()) do vim.bo[buf].buflisted = true end"
    nvim.open("-o", "cart.py", "tax.py", "gone.txt", init=init + loading)
    nvim.keys("O# Unsaved.<Esc>")
    edits = "".join(edit(name, "two", "2\n3") for name in forms)
    ask(nvim, "Change @cart.py", rounding("cart", 2) + edits + FILE_OPERATIONS)
    layout = nvim.lua("vim.fn.winlayout()")
    nvim.keys("ga<CR>")
    said(nvim, "applied")
    made = {"new": False, "new/deep": False, "new/deep/fees.py": b"FEE = 2\n", "empty.txt": b"filled\n"}
    moved = {"money": False, "money/vat.py": before["tax.py"]}
    kept = {name: text for name, text in before.items() if name not in ("tax.py", "gone.txt")}
    assert files(sandbox) == kept | made | moved | {name: texts[1] for name, texts in forms.items()}
    assert nvim.lua("vim.fn.winlayout()") == layout
    assert "money/vat.py" in nvim.screen and not nvim.lua("vim.fn.bufexists('gone.txt')")

    nvim.quit(":wqall<CR>")
    nvim.open("-o", "new/deep/fees.py", "cart.py", init=init + loading)
    nvim.keys(r"\au")
    said(nvim, "undid")
    assert files(sandbox) == before | {"cart.py": b"# Unsaved.\n" + before["cart.py"]}
    assert not nvim.lua("vim.fn.bufexists('new/deep/fees.py')") and nvim.lua("vim.fn.winnr('$')") == 2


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
    ask(nvim, "Fix @>last in @cart.py", edit("cart.py", "def cart_3(value):", "def basket(value):"))
    nvim.keys("ga")
    nvim.wait(lambda: in_review(nvim) and any("! " in row and "shop.py" in row for row in nvim.screen.split("\n")))
    nvim.keys("<CR>gg")
    nvim.shows("g! Run grep -c basket cart.py again")
    nvim.keys("g!")
    said(nvim, "Mention @>last")
    assert "exit code 0" in nvim.messages
