"""Sending in Neovim, with a model that takes its time and a user who does not wait for it."""

import contextlib
import threading

import pytest

from ampersat.settings.provider import STARTER_MODEL
from tests.real.editors.neovim import RELEASES, Neovim
from tests.real.editors.neovim_changes import USUAL
from tests.real.editors.neovim_turns import PLUGINS, begin_reply, finish, is_complete, said, script_slowly
from tests.support.model_server import Answer
from tests.support.sandbox import YOU

pytestmark = pytest.mark.timeout(300)
on_both_releases = pytest.mark.parametrize("nvim", RELEASES, indirect=True)

REPLY = "It adds the prices up,\nand then it rounds them."


@pytest.fixture
def nvim(request, sandbox):
    sandbox.commit({"cart.py": "def total(prices):\n    return sum(prices)\n", "tools/tax.py": "RATE = 2\n"})
    with contextlib.closing(Neovim(sandbox, getattr(request, "param", "newest"))) as nvim:
        yield nvim
        assert "stack traceback" not in nvim.messages


@on_both_releases
def test_what_is_typed_at_once_after_a_send_during_start_up_is_the_next_draft(nvim, sandbox):
    sandbox.write({"a.chat.md": f"{YOU}\n\nWhy 😀\n"})
    start = script_slowly(nvim, REPLY)
    nvim.open("a.chat.md", "+call feedkeys('GA so?\x13And then', 't')")
    nvim.wait(lambda: said(nvim) == [("user", "Why 😀 so?"), ("assistant", ""), ("user", "And then")])
    nvim.shows("● scripted ")
    start.set()
    nvim.keys(" what?")
    finish(nvim, "rounds them.")
    assert said(nvim)[1:] == [("assistant", REPLY), ("user", "And then what?")] and "And then" not in sandbox.model.last

    script_slowly(nvim, "Nothing.").set()
    nvim.keys("<Esc>gg<CR>iFrom Normal mode")
    finish(nvim, "Nothing.")
    assert said(nvim)[2:] == [("user", "And then what?"), ("assistant", "Nothing."), ("user", "From Normal mode")]


@pytest.mark.parametrize(
    ("nvim", "menu"), [("oldest", ""), ("newest", ""), *(("newest", name) for name in PLUGINS)], indirect=["nvim"]
)
def test_send_closes_any_menu_and_the_reply_streams(nvim, menu):
    nvim.open("cart.py", init=PLUGINS.get(menu, ""))
    script_slowly(nvim, REPLY).set()
    nvim.keys(r"\aa<C-u>See @tax")
    nvim.wait(lambda: nvim.menu or nvim.lua("vim.g.menu"))
    nvim.keys("<C-s>Next")
    finish(nvim, "rounds them.")
    assert said(nvim) == [("user", "See @tax"), ("assistant", REPLY), ("user", "Next")]


def test_completion_plugins_get_no_reason_to_add_brackets_or_to_sort_again(nvim):
    nvim.open("cart.py", init=PLUGINS["cmp"])
    nvim.keys(r"\aa<C-u>@t @#tot")
    nvim.holds("@#tot")

    def items(column):
        params = (
            f"{{ textDocument = {{ uri = vim.uri_from_bufnr(0) }}, position = {{ line = 2, character = {column} }} }}"
        )
        return nvim.lua(
            f"vim.lsp.get_clients()[1]:request_sync('textDocument/completion', {params}, 9000).result.items"
        )

    found = nvim.wait(lambda: items(8)) + items(2)
    assert {"@#total", "@tools/", "@tools/tax.py"} <= {item["textEdit"]["newText"] for item in found}
    # blink.cmp adds brackets to a Method (2) or a Function (3), and nvim-cmp sorts by kind before rank.
    (kind,) = {item["kind"] for item in found}
    assert kind not in (2, 3)


@on_both_releases
def test_undo_in_mid_reply_removes_the_typo_and_never_leaves_a_hole_in_the_reply(nvim):
    nvim.open("cart.py")
    chunks = ("One.\n", "Two.\n", "Three.\n", "Four.\n", "Five.")
    held = {number: threading.Event() for number in range(1, 5)}
    nvim.sandbox.model.answers.append(Answer(chunks, held=held))
    nvim.keys(r"\aaWhy?<C-s>")
    nvim.holds("One.")
    for number, keys in ((1, "Kept<Esc>A tp"), (2, "yo<Esc>")):
        nvim.keys(keys)
        held[number].set()
        nvim.holds(chunks[number])
    nvim.holds("tpyo")
    nvim.keys("uA on")
    nvim.holds("Kept on")
    held[3].set()
    nvim.wait(lambda: said(nvim)[1:] == [("assistant", "One.\nTwo.\nThree.\nFour."), ("user", "Kept on")])
    nvim.keys("<Esc>:undo<CR>:undo<CR>")
    nvim.wait(lambda: "before #" in nvim.messages)
    held[4].set()
    finish(nvim, "Five.")
    assert said(nvim)[1] == ("assistant", "".join(chunks)) and is_complete(nvim)
    nvim.keys("u")
    nvim.wait(lambda: "Five." not in nvim.text)
    assert not is_complete(nvim)


@on_both_releases
def test_a_reply_that_a_reload_or_a_rename_cuts_off_is_incomplete_and_can_be_continued(nvim, sandbox):
    nvim.open("cart.py")
    nvim.keys(r"\aa<Esc>")
    for number, command in enumerate(("edit!", "saveas b.chat.md", "file c.chat.md")):
        sandbox.model.dropped.clear()
        begin_reply(nvim, f"Half {number},", "never.", keys="GAWhy?<C-s>")
        nvim.keys(f"<Esc>:{command}<CR>")
        nvim.wait(sandbox.model.dropped.is_set)
        nvim.shows("g. Continue")
        nvim.shows("● scripted incomplete")
        sandbox.model.answers.append(Answer((f" rest {number}.",)))
        nvim.keys("g.")
        finish(nvim, f"rest {number}.")
        assert said(nvim)[-2][1].split() == ["Half", f"{number},", "rest", f"{number}."] and is_complete(nvim)


def test_typing_after_new_and_after_fork_goes_to_the_draft_and_the_note_is_shown(nvim, sandbox):
    nvim.open("cart.py", init=USUAL)
    script_slowly(nvim, REPLY).set()
    nvim.keys(r"\aa<C-u>Why?<C-s>")
    finish(nvim, "rounds them.")
    first = nvim.buffer
    nvim.keys("<Esc>3Ggra")
    nvim.choose("Fork from here")
    nvim.wait(lambda: nvim.buffer != first)
    fork = nvim.buffer
    nvim.keys("Forked")
    nvim.wait(lambda: said(nvim) == [("user", "Why?"), ("assistant", REPLY), ("user", "Forked")])

    script_slowly(nvim, "- Totals are rounded.").set()
    nvim.keys("<C-u>/new<C-s>")
    nvim.wait(lambda: nvim.buffer != fork)
    nvim.keys("Fresh")
    (note,) = sandbox.root.rglob("memory/*.md")
    nvim.wait(lambda: said(nvim) == [("user", f"@~{note.stem} Fresh")])
    nvim.shows("- Totals are rounded.")
    assert note.name in nvim.messages


def test_a_refused_key_and_a_dropped_reply_each_show_their_remedy(nvim, sandbox):
    nvim.open("cart.py", init=USUAL)
    start = script_slowly(nvim, "", status=401, error={"message": "Incorrect API key"})
    nvim.keys(r"\aa<C-u>Why?<C-s>Typed on")
    nvim.wait(lambda: len(said(nvim)) == 3)
    start.set()
    nvim.shows("gra Set API Key")
    nvim.keys(".")
    nvim.wait(lambda: [(role, words.split()) for role, words in said(nvim)] == [("user", ["Why?", "Typed", "on."])])
    nvim.keys("<Esc>gra")
    nvim.choose("Set API Key")
    nvim.shows("API key for test")
    nvim.keys("sk-right<CR>")
    nvim.pick("Where should the key", "until")
    nvim.wait(lambda: "Set API Key" not in nvim.screen)

    script_slowly(nvim, "First half,", finish=None).set()
    script_slowly(nvim, " and the rest.").set()
    nvim.keys("<CR>")
    nvim.shows("g. Continue")
    nvim.keys("g.")
    finish(nvim, "the rest.")
    assert is_complete(nvim) and sandbox.model.keys[-1] == "Bearer sk-right"
    assert not list(nvim.user.rglob("*keys.json")) and "sk-right" not in nvim.messages


def test_the_question_before_a_download_can_be_declined_and_gives_the_cursor_back(nvim, sandbox, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(sandbox.home / "no-models"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    sandbox.settings(model=STARTER_MODEL)
    nvim.open("cart.py", init=USUAL)
    nvim.keys(r"\aa<C-u>")
    nvim.shows(":Ampersat setup Choose Model")
    nvim.keys("Why?<C-s> More")
    nvim.pick("Download", "", "<Esc>")
    nvim.shows("nothing was downloaded")
    nvim.keys(" words")
    nvim.wait(lambda: [words.split() for _, words in said(nvim)] == [["Why?", "More", "words"]])


def test_a_note_is_accepted_before_the_first_text(nvim, sandbox):
    sandbox.settings(tools=True)
    nvim.open("cart.py")
    sandbox.model.answers.append(Answer((), calls=(("remember", {"text": "Use tabs."}),)))
    start = script_slowly(nvim, REPLY)
    nvim.keys(r"\aa<C-u>Why?<C-s>")
    offer = nvim.wait(lambda: [d for d in nvim.lua("vim.diagnostic.get(0)") if "Use tabs." in d["message"]])[0]
    nvim.keys(f"<Esc>{offer['lnum'] + 1}Ggra")
    nvim.choose("Remember")
    nvim.wait(lambda: "remembered in" in nvim.messages)
    start.set()
    finish(nvim, "rounds them.")
    assert is_complete(nvim) and "Use tabs." in next(sandbox.root.rglob("memory/*.md")).read_text()


def test_the_first_fix_for_a_cut_file_keeps_the_function_that_the_draft_names(nvim, sandbox):
    sandbox.write({"big.py": "".join(f"def step_{n}(cart):\n    return cart + {n}\n\n\n" for n in range(900))})
    sandbox.settings(budget=3000, tools=False)
    nvim.open("big.py")
    nvim.keys(r"\aaWhat does step_700 do?<Esc>")
    nvim.flags("cut")
    nvim.keys("0gra")
    nvim.shows("1: ")
    assert "big.py" in next(line for line in nvim.screen.split("\n") if line.startswith("1: "))
    nvim.keys("1<CR>")
    nvim.wait(lambda: "@big.py What" not in nvim.text)
    nvim.keys("<CR>")
    finish(nvim, "Understood.")
    assert "return cart + 700" in sandbox.model.last
