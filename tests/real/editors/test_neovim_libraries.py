"""An installed library in a real Neovim."""

import contextlib
import re

from tests.real.editors.neovim import Neovim
from tests.support.installing import WITH_PARCEL


def test_a_librarys_names_and_files_complete_cost_and_lead_to_their_source(sandbox):
    sandbox.commit(WITH_PARCEL)
    with contextlib.closing(Neovim(sandbox)) as nvim:
        nvim.open("app.py")
        nvim.keys(r"\aa<C-u>@#parcel.Scale.weigh ")
        nvim.wait(lambda: re.search(r"weigh +~?\d+ tok", nvim.screen))
        nvim.keys("@#parcel.Scale.ta")
        nvim.wait(lambda: nvim.menu[:1] == ["@#parcel.Scale.tare"])
        nvim.shows("py-parcel 2.4.1")
        nvim.keys("<C-y> @lib:parcel/_ba")
        nvim.wait(lambda: nvim.menu[:1] == ["@lib:parcel/_base.py"])
        nvim.keys("<C-y><C-s>")
        nvim.holds("Understood.")
        assert all(body in sandbox.model.last for body in ("WEIGHED", "TARED", "CLOSED"))
        nvim.keys("<Esc>?Scale.tare<CR><C-]>")
        nvim.wait(lambda: nvim.path.name == "_scale.py")
        assert nvim.lua("vim.fn.getline('.')") == "    def tare(self):"
