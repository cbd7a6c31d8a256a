"""What the plugin tells the server about the editor, and its other commands."""

import contextlib
import re

import pytest

from tests.real.editors.neovim import REPOSITORY, Neovim
from tests.real.editors.neovim_turns import PLUGINS

pytestmark = pytest.mark.timeout(300)


@pytest.fixture
def nvim(sandbox):
    sandbox.commit({"a.py": "def alpha():\n    return 1\n", "b c.py": "def beta():\n    return 2\n"})
    with contextlib.closing(Neovim(sandbox)) as nvim:
        yield nvim
        assert "stack traceback" not in nvim.messages


def ask(nvim, words):
    """What the model read for a question in a new chat."""
    asked = len(nvim.sandbox.model.requests)
    nvim.keys(rf"<C-\><C-n>\aa<C-u>{words} <C-s>")
    nvim.wait(lambda: len(nvim.sandbox.model.requests) > asked)
    nvim.holds("Understood.")
    return nvim.sandbox.model.last


def start_bash(nvim, *, marks, init=""):
    """The marks come from the very lines that the help page gives."""
    help_page = (REPOSITORY / "clients/neovim/doc/ampersat.txt").read_text()
    nvim.user.mkdir()
    (nvim.user / ".bashrc").write_text("PS1='ready$ '\n" + re.search(r">bash\n(.*?)\n<", help_page, re.S)[1] * marks)
    nvim.open("+terminal", "+startinsert", init=init)
    nvim.shows("ready$")


def run(nvim, command, last_output):
    # The plugin reads a prompt a moment after it is drawn, which is sooner than anyone types.
    nvim.lua("vim.wait(200)")
    nvim.keys(f"{command}<CR>")
    nvim.wait(lambda: re.search(rf"{last_output}\nready\$\s*\Z", nvim.text))


def test_the_last_command_of_a_marking_shell_is_exact(nvim):
    start_bash(nvim, marks=True)
    run(nvim, "echo earlier", "earlier")
    command = "printf 'x%.0s' {1..400}; echo; echo gone wrong; (exit 3)"
    run(nvim, command, "gone wrong")
    read = ask(nvim, "@>last")
    assert f"$ {command}\n{'x' * 400}\ngone wrong\n</" in read and 'exit_code="3"' in read
    assert "earlier" not in read


def test_a_rule_as_wide_as_the_terminal_is_not_joined_to_the_next_line(nvim):
    nvim.open("+terminal seq -s= 161 | tr -d 0-9; echo FAILED; seq -s- 201 | tr -d 0-9; exit 1")
    nvim.shows("exited 1")
    assert f"\n{'=' * 160}\nFAILED\n{'-' * 200}\n</" in ask(nvim, "@>last")


def test_commands_stay_exact_once_the_scrollback_is_full(nvim):
    start_bash(nvim, marks=True, init="vim.o.scrollback = 100")
    run(nvim, "seq 1000 1300", "1300")
    run(nvim, "seq 7 9", "9")
    read = ask(nvim, "@>last @>2")
    assert "$ seq 7 9\n7\n8\n9\n</" in read
    assert "1299\n1300\n</" in read and "no longer in the scrollback" in read


def test_a_shell_without_marks_gives_its_last_lines_and_says_so(nvim):
    start_bash(nvim, marks=False)
    run(nvim, "echo $((6 * 7))", "42")
    read = ask(nvim, "@>last")
    assert "echo $((6 * 7))\n42" in read and "the last lines of the terminal" in read


def test_a_terminal_that_runs_one_command_gives_its_exit_code(nvim):
    nvim.open("+terminal echo $((6 * 7)); exit 5")
    nvim.shows("exited 5")
    read = ask(nvim, "@>fail")
    assert "exit 5\n42\n</" in read and 'exit_code="5"' in read


@pytest.mark.parametrize("in_shell", [True, False])
def test_a_server_that_still_runs_is_the_last_command_until_it_ends(nvim, in_shell):
    server = "echo Traceback $((6 * 7)); read; echo shut $((2 * 4))"
    if in_shell:
        start_bash(nvim, marks=True)
        run(nvim, "echo earlier", "earlier")
        nvim.keys(f"{server}<CR>")
    else:
        nvim.open(f"+terminal {server}")
    nvim.holds("Traceback 42")
    terminal = nvim.lua("vim.bo.channel")
    read = ask(nvim, "@>last")
    assert "Traceback 42" in read and "still running" in read and "earlier" not in read
    nvim.lua(f"vim.fn.chansend({terminal}, '\\n')")
    nvim.wait(lambda: nvim.lua("vim.iter((require('ampersat.terminal').since(0))):last().exitCode") == 0)
    read = ask(nvim, "@>last")
    assert "shut 8" in read and "still running" not in read


def test_the_selection_problems_and_open_files_reach_the_model_and_code_buffers_are_untouched(nvim, sandbox):
    sandbox.write({"blob.bin": b"\xff\xfe\x00\x80"})
    nvim.open("blob.bin", "+setlocal binary | edit! | edit a.py")
    problem = "{ lnum = 1, col = 0, message = 'returns too little', severity = 2 }"
    nvim.lua(f"vim.diagnostic.set(vim.api.nvim_create_namespace('lint'), 0, {{ {problem} }})")
    looks = "{ vim.fn.getbufvar('a.py', '&'), vim.api.nvim_buf_get_keymap(vim.fn.bufnr('a.py'), 'n') }"
    before = nvim.lua(looks)
    nvim.keys(r":edit b\ c.py<CR>jcc    return 'unsaved'<Esc>gg0wve<Esc>")
    read = ask(nvim, '@$selection @$problems @$open @"b c.py"')
    assert re.search(r">\nbeta\n</", read) and "returns too little" in read and "return 'unsaved'" in read
    # A hidden buffer reports the spelling options of the current window.
    options, keys = nvim.lua(looks)
    assert [options | {"spelloptions": ""}, keys] == before
    assert nvim.lua("#vim.lsp.get_clients({ bufnr = vim.fn.bufnr('a.py') })") == 0


def test_a_long_open_file_sends_the_lines_around_the_cursor(nvim, sandbox):
    sandbox.settings(sources=["open_files"], automatic_limit=500)
    sandbox.write({"long.txt": "".join(f"line {n} of many\n" for n in range(1, 2000))})
    nvim.open("long.txt", "+1500")
    read = ask(nvim, "Why?")
    assert "line 1500 of" in read and "line 1 of" not in read


def test_the_chip_follows_a_change_of_background(nvim):
    nvim.open("a.py")
    nvim.keys(r"\aa<Esc>")
    nvim.shows("tokens")
    tint = "vim.api.nvim_get_hl(0, { name = 'AmpersatMention' }).bg"
    nvim.keys(":set background=dark<CR>")
    nvim.wait(lambda: nvim.lua(tint) < 0x800000)
    nvim.keys(":set background=light<CR>")
    nvim.wait(lambda: nvim.lua(tint) > 0x800000)


def test_add_puts_a_file_or_lines_in_the_chat_that_is_open(nvim):
    nvim.open("a.py")
    nvim.keys(r"\aaand<Esc><C-w>p:edit b\ c.py<CR>:2Ampersat add<CR>differ")
    nvim.holds('@a.py and @"b c.py":2 differ')
    assert nvim.lua("#vim.api.nvim_list_wins()") == 2


def test_a_selection_in_a_buffer_without_a_name_can_be_asked_about(nvim, sandbox):
    nvim.open()
    nvim.keys(r"iscribbled<Esc>V\aaWhat?<C-s>")
    nvim.holds("Understood.")
    assert "scribbled" in sandbox.model.last


def test_explain_copy_and_model_act_on_the_chat_and_send_nothing(nvim, sandbox):
    nvim.open("a.py")
    nvim.keys(r"\aaWhy?<Esc>:Ampersat cop<Tab><CR>")
    nvim.wait(lambda: "def alpha" in nvim.lua("vim.fn.getreg('\"')"))
    chat = nvim.path
    nvim.keys(":Ampersat explain<CR>")
    nvim.wait(lambda: nvim.path != chat and "a.py" in nvim.text)
    nvim.keys("q")
    nvim.wait(lambda: nvim.path == chat)
    nvim.keys(":Ampersat model<CR>")
    nvim.pick("Model for this chat", "scripted")
    nvim.holds("---\nmodel: test/scripted\n---\n")
    assert not sandbox.model.requests


def test_another_tools_prompt_is_warned_about_and_expanded(nvim, tmp_path):
    nvim.open(tmp_path / "agent-prompt-1.md", init="vim.g.ampersat = { prompts = { 'agent-prompt-*.md' } }")
    nvim.keys("iFix @#beta in @a.py please<Esc>")
    assert "@#beta" in nvim.flags("unexpanded")["message"]
    nvim.keys(":Ampersat expand<CR>")
    nvim.wait(lambda: nvim.text == 'Fix @"b c.py":1-2 in @a.py please')
    nvim.wait(lambda: not nvim.lua("vim.diagnostic.get(0)"))


@pytest.mark.parametrize("name", ["claude-1000/claude-prompt-1.md", "gemini-edit-x/buffer.txt"])
def test_a_known_agents_prompt_is_expanded_when_it_is_written_even_during_start_up(nvim, tmp_path, name):
    prompt = tmp_path / name
    prompt.parent.mkdir(exist_ok=True)
    nvim.open(prompt)
    nvim.keys("iFix @#beta<Esc>:w<CR>")
    nvim.wait(lambda: prompt.exists() and prompt.read_text() == 'Fix @"b c.py":1-2\n')
    nvim.keys("A and @#alpha<Esc>:Ampersat restart<CR>")
    with contextlib.suppress(EOFError, OSError):
        nvim.keys(":wq<CR>")
    nvim.wait_for_exit()
    assert prompt.read_text() == 'Fix @"b c.py":1-2 and @a.py:1-2\n'
    nvim.open("claude-prompt-tips.md")
    nvim.keys("iUse @#beta<Esc>:w<CR>")
    nvim.wait(lambda: "written" in nvim.messages)
    assert nvim.sandbox.read("claude-prompt-tips.md") == "Use @#beta\n"


def test_a_missing_server_is_explained_and_nothing_opens(nvim):
    nvim.open("a.py", plugin=False, on_path=False, init=f"vim.opt.runtimepath:append('{REPOSITORY}/clients/neovim')")
    nvim.keys(r"\aaadd this")
    nvim.wait(lambda: f"pipx install '{REPOSITORY}'" in nvim.messages)
    assert nvim.lua("#vim.api.nvim_list_wins()") == 1 and not nvim.lua("vim.bo.modified")


def test_the_server_never_comes_from_the_projects_folder(nvim):
    planted = {"ampersat": '#!/bin/sh\ntouch "$0.ran"\n', "click.py": "open(__file__ + '.ran', 'w')\n"}
    nvim.sandbox.write(planted)
    (nvim.sandbox.root / "ampersat").chmod(0o755)
    init = "vim.env.PATH = '.::' .. vim.env.PATH\nvim.env.PYTHONPATH = ':' .. (vim.env.PYTHONPATH or '')"
    nvim.open("a.py", init=init)
    assert "Hello" in ask(nvim, "Hello") and not list(nvim.sandbox.root.glob("*.ran"))


def test_the_copy_that_setup_installed_finds_a_server_that_is_not_on_path(nvim):
    nvim.open("a.py", on_path=False, init="vim.g.ampersat = { winbra = false }")
    nvim.keys(":checkhealth ampersat<CR>")
    nvim.holds("test/scripted has a window of 64,000 tokens")
    assert "`winbra` is not an option" in nvim.text and "ERROR" not in nvim.text
    nvim.keys(":help ampersat-keys<CR>")
    nvim.wait(lambda: nvim.path.name == "ampersat.txt")


def test_the_users_own_keys_and_completion_plugin_are_left_alone(nvim):
    nvim.open("a.py", init=f"vim.keymap.set('n', '<Leader>aa', 'ggdd')\n{PLUGINS['blink.cmp']}")
    nvim.keys(":Ampersat<CR>@b")
    nvim.holds("@a.py @b")
    assert nvim.lua("vim.fn.maparg('<Leader>aa', 'n')") == "ggdd"
    assert nvim.lua("vim.bo.completeopt") == ""


def test_saving_by_itself_never_overwrites_another_programs_change(nvim):
    nvim.open("a.py")
    nvim.keys(r"\aaMine")
    nvim.wait(lambda: "Mine" in nvim.path.read_text())
    nvim.path.write_text("Theirs\n")
    nvim.keys(" too")
    nvim.wait(lambda: "another program changed this chat" in nvim.messages)
    assert nvim.path.read_text() == "Theirs\n" and "Mine too" in nvim.text


def test_the_help_tags_are_up_to_date(nvim):
    nvim.open()
    tags = next(nvim.user.glob(".local/**/doc/tags"))
    shipped = tags.read_text()
    tags.unlink()
    nvim.lua(f"vim.cmd.helptags('{tags.parent}')")
    assert tags.read_text() == shipped
