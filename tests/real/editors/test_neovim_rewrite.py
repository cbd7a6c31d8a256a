"""Rewriting a selection and drafting a commit message with real keys, on the oldest Neovim and on the newest."""

import contextlib
import threading

import pytest

from tests.real.editors.neovim import RELEASES, Neovim
from tests.real.editors.neovim_changes import LAYOUT, USUAL, in_review, said, script
from tests.support.model_server import Answer

pytestmark = pytest.mark.timeout(300)

REST = "\n\ndef count(prices):\n    return len(prices)\n"


def total(expression):
    return f"def total(prices):\n    return {expression}\n"


def block(expression):
    return f"```python\n{total(expression)}```"


@pytest.fixture(params=RELEASES)
def nvim(request, sandbox):
    sandbox.commit({"cart.py": total("sum(prices)") + REST})
    with contextlib.closing(Neovim(sandbox, request.param)) as nvim:
        yield nvim


def test_a_selection_is_rewritten_in_place_and_followed_up(nvim, sandbox):
    nvim.open("cart.py", init=f"{USUAL}vim.o.hidden = false", size=(80, 24))
    layout = nvim.lua(LAYOUT)

    def is_back_in_the_code():
        return nvim.path.name == "cart.py" and nvim.lua(LAYOUT) == layout and nvim.lua("vim.fn.mode()") == "n"

    script(nvim, block("round(sum(prices))"))
    nvim.keys(r"Vj\arRound it<C-s>")
    nvim.shows("+     return round(sum(prices))")
    assert "@cart.py:1-2 Round it" in sandbox.model.last
    assert in_review(nvim) and "def count" in nvim.screen and nvim.lua("vim.fn.tabpagenr('$')") == 1
    script(nvim, block("round(sum(prices), 2)"))
    nvim.keys("rTo cents<C-s>")
    nvim.shows("+     return round(sum(prices), 2)")
    nvim.keys("<CR>")
    said(nvim, "applied")
    assert is_back_in_the_code() and sandbox.read("cart.py") == total("round(sum(prices), 2)") + REST

    # The review of this follow-up is ready while the user is typing in the code, and waits.
    typing = threading.Event()
    sandbox.model.answers.append(Answer(("Sure.\n\n", block("abs(round(sum(prices), 2))")), held={1: typing}))
    nvim.keys(r"\arNever negative<C-s>")
    nvim.holds("Sure.")
    chat = nvim.lua("vim.fn.bufnr()")
    assert "To cents" in sandbox.model.last
    nvim.keys("<Esc>qGo# ")
    nvim.wait(lambda: nvim.text.endswith("# "))
    typing.set()
    nvim.wait(lambda: not nvim.lua(f"vim.b[{chat}].ampersat_status.sending"))
    nvim.keys("quixotic<Esc>")
    nvim.shows("+     return abs(")
    nvim.wait(lambda: in_review(nvim))
    nvim.keys(":quit<CR>")
    nvim.wait(is_back_in_the_code)
    assert nvim.text == total("round(sum(prices), 2)") + REST + "# quixotic"

    nvim.keys(r"\ar")
    nvim.holds("@cart.py:5-7 ")
    assert "stack traceback" not in nvim.messages


def test_the_same_key_drafts_the_message_of_a_real_commit(nvim, sandbox):
    sandbox.write({"cart.py": total("round(sum(prices))") + REST})
    sandbox.git("add", "cart.py")
    commit = ["git", "-c", "user.name=Tests", "-c", "user.email=tests@example.org", "commit", "--verbose"]
    nvim.open(init=USUAL, size=(80, 24), started_by=commit)
    template = nvim.text
    script(nvim, "Round the total\n\nCents were shown.")
    nvim.keys(r"\ar")
    nvim.wait(lambda: nvim.text == f"Round the total\n\nCents were shown.\n{template}")
    assert "+    return round(sum(prices))" in sandbox.model.last

    script(nvim, "Round totals")
    nvim.keys(r"\arShorter<C-s>")
    nvim.wait(lambda: nvim.text == f"Round totals\n{template}")
    script(nvim, "Customers saw cents.")
    nvim.keys(r"A in the cart<Esc>\arSay why<C-s>")
    nvim.wait(lambda: nvim.text == f"Round totals in the cart\n\nCustomers saw cents.\n{template}")
    nvim.keys("u")
    nvim.wait(lambda: nvim.text == f"Round totals in the cart\n{template}")
    assert "stack traceback" not in nvim.messages
    nvim.quit("<C-r>:wq<CR>")
    assert sandbox.git("log", "-1", "--format=%B").strip() == "Round totals in the cart\n\nCustomers saw cents."
