"""The plugin's main job, with real keystrokes, on the oldest Neovim that it supports and on the newest."""

import contextlib
import re

import pytest

from tests.real.editors.neovim import RELEASES, Neovim
from tests.real.editors.neovim_turns import begin_reply, finish, said
from tests.support.model_server import Answer

pytestmark = pytest.mark.timeout(300)

SESSION = "def refresh(token):\n    return token.expires > now()\n\n\ndef revoke(token):\n    token.expires = 0\n"


@pytest.fixture(params=RELEASES)
def nvim(request, sandbox):
    sandbox.commit({"src/auth/session.py": SESSION, "src/auth/login.py": "import session\n", "README.md": "# Shop\n"})
    with contextlib.closing(Neovim(sandbox, request.param)) as nvim:
        nvim.open("src/auth/session.py")
        yield nvim
        assert "stack traceback" not in nvim.messages


def test_one_key_opens_a_chat_about_the_selection_and_one_sends_it(nvim, sandbox):
    nvim.keys(r"Vj\aaIs this right?<C-s>")
    finish(nvim, "Understood.")
    question = "@src/auth/session.py:1-2 Is this right?"
    assert said(nvim) == [("user", question), ("assistant", "Understood."), ("user", "")]
    assert "token.expires > now()" in sandbox.model.last and "def revoke" not in sandbox.model.last
    nvim.keys("And now?")
    nvim.wait(lambda: said(nvim)[-1] == ("user", "And now?"))
    nvim.wait(lambda: nvim.path.read_text() == nvim.text + "\n")
    assert sandbox.git("status", "--porcelain") == ""


def test_a_mention_completes_and_shows_its_chip_cost_and_content(nvim):
    nvim.keys(r"\aa<C-u>@authlogx")
    nvim.holds("@authlogx")
    nvim.keys("<BS>")
    nvim.wait(lambda: nvim.menu[:1] == ["@src/auth/login.py"])
    nvim.keys("<C-y><Esc>")
    nvim.wait(lambda: said(nvim) == [("user", "@src/auth/login.py")])
    nvim.wait(lambda: "AmpersatMention" in str(nvim.lua("vim.inspect_pos()")))
    nvim.wait(lambda: any(char.isdigit() for char in nvim.screen.partition("@src/auth/login.py")[2].split("\n")[0]))
    assert "scripted" in nvim.lua("require('ampersat').statusline()")
    nvim.shows(nvim.status["text"].partition(" · price")[0])
    nvim.keys("K")
    nvim.shows("import session")


def test_a_prompt_file_completes_shows_its_cost_and_text_and_is_sent(nvim, sandbox):
    prompt = 'description = "Check a release"\nprompt = "Check {{args}} against @{README.md}"\n'
    sandbox.write({".gemini/commands/git/check2.toml": prompt})
    nvim.keys(r"\aa<C-u>/")
    nvim.wait(lambda: {"/compact", "/review", "/git:check2"} <= set(nvim.menu))
    nvim.keys("git:c")
    nvim.wait(lambda: nvim.menu == ["/git:check2"])
    nvim.shows("tok · Check a release")
    nvim.keys("<C-y> v2<Esc>0")
    nvim.wait(lambda: re.search(r"/git:check2 +~\d+ tok +v2", nvim.screen))
    nvim.keys("K")
    nvim.shows("Check v2 against @README.md")
    nvim.keys("A<C-s>")
    finish(nvim, "Understood.")
    assert "Check v2 against" in sandbox.model.last and "# Shop" in sandbox.model.last


def test_a_cost_follows_its_file_while_the_chat_stands_still(nvim, sandbox):
    nvim.keys(r"\aa<C-u>See @README.md <Esc>")
    nvim.wait(lambda: re.search(r"README\.md +~\d\d tok", nvim.screen))
    sandbox.write({"README.md": "Many more words.\n" * 50})
    nvim.wait(lambda: re.search(r"README\.md +~\d\d\d tok", nvim.screen))


def test_a_draft_over_the_budget_is_flagged_while_typing_and_not_sent(nvim, sandbox):
    sandbox.settings(budget=400, tools=False)
    nvim.keys(r"\aa<Esc>600aword <Esc>o")
    assert nvim.flags("over-budget")["severity"] == 1
    nvim.wait(lambda: nvim.status.get("refused"))
    before = nvim.text
    nvim.keys("<C-s>")
    nvim.wait(lambda: "400" in nvim.messages)
    assert nvim.text == before and not sandbox.model.requests


def test_typing_above_and_below_a_streaming_reply_loses_nothing(nvim, sandbox):
    words = [f"wörd{n}😀" + ("\n" if n % 7 == 6 else " ") for n in range(120)]
    sandbox.model.answers.append(Answer((*words, "End."), gap=0.02))
    nvim.keys(r"\aaWhy?<C-s>")
    nvim.holds("wörd0")
    for number in range(25):
        nvim.keys(f"<Esc>3GA a{number}<Esc>GA b{number}")
        nvim.holds(f" b{number}")
    finish(nvim, "End.")
    above, below = ("".join(f" {letter}{number}" for number in range(25)) for letter in "ab")
    assert said(nvim) == [
        ("user", f"@src/auth/session.py Why?{above}"),
        ("assistant", "".join(words) + "End."),
        ("user", below),
    ]


def test_a_reply_waits_for_an_open_menu_and_both_arrive_whole(nvim):
    rest = begin_reply(nvim, "First.\n", "Second.\n", "Third.")
    nvim.keys("See @authlog")
    nvim.wait(lambda: nvim.menu[:1] == ["@src/auth/login.py"])
    nvim.lua(COUNT_REFUSALS)
    rest.set()
    nvim.wait(lambda: nvim.lua("vim.g.refused"))
    assert nvim.menu and "Second." not in nvim.text
    nvim.keys("<C-y> too")
    finish(nvim, "Third.")
    assert said(nvim)[1:] == [("assistant", "First.\nSecond.\nThird."), ("user", "See @src/auth/login.py too")]


COUNT_REFUSALS = """(function(handlers)
  local place = handlers["ampersat/place"]
  handlers["ampersat/place"] = function(...)
    local answer = place(...)
    vim.g.refused = vim.g.refused or not answer.applied
    return answer
  end
end)(vim.lsp.get_clients()[1].handlers)"""


def test_a_mention_that_matches_nothing_does_not_hold_a_reply_up(nvim):
    rest = begin_reply(nvim, "First.\n", "Second.")
    nvim.keys("@auth")
    nvim.wait(lambda: nvim.menu)
    nvim.keys("zzqqzzqq")
    nvim.wait(lambda: "zzqqzzqq" in nvim.text and not nvim.menu)
    rest.set()
    finish(nvim, "Second.")
    assert said(nvim)[-1] == ("user", "@authzzqqzzqq")


def test_an_undisturbed_reply_is_one_undo_step_and_typing_is_another(nvim):
    begin_reply(nvim, "First.\n", "Second.\n", "Third.").set()
    finish(nvim, "Third.")
    answered = nvim.text
    nvim.keys("More<Esc>")
    nvim.holds("More")
    nvim.keys("u")
    nvim.wait(lambda: nvim.text == answered)
    nvim.keys("u")
    nvim.wait(lambda: said(nvim) == [("user", "@src/auth/session.py Why?")])


def test_the_view_follows_a_reply_until_the_user_scrolls_away(nvim):
    rest = begin_reply(nvim, "".join(f"early {n}\n" for n in range(90)), "late\n" * 90 + "End.")
    nvim.shows("early 89")
    nvim.keys("<Esc>gg")
    nvim.shows("Why?")
    rest.set()
    finish(nvim, "End.")
    assert nvim.lua("vim.fn.line('w0')") == 1


def test_stop_closes_the_connection_and_keeps_the_text(nvim, sandbox):
    begin_reply(nvim, "First.\n", "Never.")
    nvim.keys("<Esc>")
    nvim.shows("<C-C> stop")
    # If CTRL-C arrives while Neovim is busy, it interrupts that work and runs no mapping. A user presses it again.
    nvim.wait(lambda: nvim.press("C-c") or sandbox.model.dropped.wait(5))
    finish(nvim, "incomplete")
    assert said(nvim)[1] == ("assistant", "First.")


def test_closing_in_mid_reply_stops_it_and_the_chat_is_in_the_list(nvim, sandbox):
    begin_reply(nvim, "First.\n", "Never.")
    chat = nvim.path
    nvim.keys("Unsent<Esc>:bdelete<CR>")
    nvim.wait(sandbox.model.dropped.is_set)
    assert not nvim.lua(f"vim.fn.bufloaded('{chat}')")
    nvim.keys(r"\ac")
    nvim.shows("(main, just now)")
    nvim.pick("Chats", "")
    nvim.wait(lambda: nvim.path == chat)
    assert said(nvim)[1:] == [("assistant", "First."), ("user", "Unsent")]
    nvim.shows("g. Continue")
    nvim.keys("<CR>")
    finish(nvim, "Understood.")


def test_a_crashed_server_restarts_and_still_knows_the_unsaved_code(nvim, sandbox):
    nvim.keys(r"ounsaved = 1<Esc>\aa")
    nvim.wait(lambda: nvim.status.get("model"))
    (server,) = nvim.servers()
    server.kill()
    nvim.wait(lambda: [other for other in nvim.servers() if other != server])
    nvim.keys("Still there?<C-s>")
    finish(nvim, "Understood.")
    assert "unsaved = 1" in sandbox.model.last
