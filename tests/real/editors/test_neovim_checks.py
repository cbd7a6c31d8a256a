"""Checked answers in a real Neovim."""

import contextlib

from tests.real.editors.neovim import Neovim
from tests.support.model_server import Answer


def test_a_reply_about_unseen_lines_gets_a_hint_whose_fix_attaches_them(sandbox):
    sandbox.commit({"cart.py": "def total(prices):\n    return sum(prices)\n", "README.md": "# Shop\n"})
    sandbox.model.answers += [Answer(("cart.py:2 rounds the total.",)), Answer(("It only adds.",))]
    with contextlib.closing(Neovim(sandbox)) as nvim:
        nvim.open("README.md")
        nvim.keys(r"\aa<C-u>Why is the total wrong?<C-s>")
        hint = nvim.flags("never-seen")
        assert (hint["col"], hint["end_col"], hint["severity"]) == (0, len("cart.py:2"), 4)
        assert "sum(prices)" not in sandbox.model.last
        nvim.keys(f"<Esc>{hint['lnum'] + 1}Ggra")
        nvim.choose("Attach @cart.py and retry")
        nvim.holds("It only adds.")
        assert "sum(prices)" in sandbox.model.last
