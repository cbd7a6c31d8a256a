import json
import os
import shlex
import subprocess
import sys
import tomllib

import pytest
from click.testing import CliRunner

from ampersat.cli.commands import setup
from ampersat.cli.editors import helix, mcp_hosts, neovim, vscode
from tests.support.sandbox import AMPERSAT


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """A user with nothing on PATH but git and what a test puts there."""
    folder = tmp_path / "user"
    (folder / "bin").mkdir(parents=True)
    (folder / "bin" / "git").symlink_to(subprocess.check_output(["which", "git"], text=True).strip())
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "NVIM_APPNAME", "VISUAL", "EDITOR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PATH", str(folder / "bin"))
    return folder


def install_program(user, name, code="print(*sys.argv[1:], sep='\\n')"):
    (user / "bin" / name).write_text(f"#!{sys.executable}\nimport sys\n{code}\n")
    (user / "bin" / name).chmod(0o755)


def test_setting_neovim_up_again_replaces_only_our_copy(sandbox, user):
    sandbox.run("setup", "neovim")
    (neovim.target() / "lua" / "ampersat" / "obsolete.lua").touch()
    assert "another version" in sandbox.run("doctor").stdout
    sandbox.run("setup", "neovim")
    assert neovim.is_current() and not (user / ".config").exists()
    assert (neovim.target() / "installed-by").read_text() == f"{AMPERSAT}\n"


def test_a_plugin_that_the_user_put_there_is_kept(sandbox):
    neovim.target().mkdir(parents=True)
    (neovim.target() / "mine.lua").touch()
    assert "move it away" in sandbox.run("setup", "neovim", fails=True).stderr
    assert os.listdir(neovim.target()) == ["mine.lua"]


def test_printed_lines_name_the_program_by_path_unless_it_is_on_path(sandbox, user):
    assert f'command = "{AMPERSAT}"' in sandbox.run("setup", "helix").stdout
    (user / "bin" / "ampersat").symlink_to(AMPERSAT)
    assert '(ampersat-mode "ampersat" "serve")' in sandbox.run("setup", "emacs").stdout
    assert os.listdir(user) == ["bin"]


def test_an_awkward_path_stays_one_string():
    path = 'C:\\Users\\Zoë "Z"\\ampersat.exe'
    assert tomllib.loads(helix.lines(path)[0].text)["language-server"]["ampersat"]["command"] == path


def test_vscode_gets_the_package_or_the_user_is_told_why_not(sandbox, user):
    sandbox.write({"a.vsix": b""})
    assert "Install from VSIX" in sandbox.run("setup", "vscode", "--vsix", "a.vsix").stdout
    install_program(user, "code", "open('called', 'w').write(' '.join(sys.argv[1:]))")
    assert "ampersat.serverPath" in sandbox.run("setup", "vscode", "--vsix", "a.vsix").stdout
    assert sandbox.read("called") == f"--install-extension {sandbox.root / 'a.vsix'} --force"
    install_program(user, "code", "sys.exit('not a zip file')")
    assert "not a zip file" in sandbox.run("setup", "vscode", "--vsix", "a.vsix", fails=True).stderr


def test_chat_opens_a_new_chat_or_the_last_one_that_has_words(sandbox, user, monkeypatch):
    install_program(user, "my editor")
    monkeypatch.setenv("EDITOR", "'my editor' --wait")
    assert "no chats yet" in sandbox.run("chat", "--last", fails=True).stderr
    option, first = sandbox.run("chat").stdout.splitlines()
    assert option == "--wait" and first.startswith(str(sandbox.home))
    with open(first, "a") as chat:
        chat.write("Why?\n")
    assert first not in sandbox.run("chat").stdout
    assert first in sandbox.run("chat", "--last").stdout


@pytest.mark.parametrize(("editor", "remedy"), [("", "set EDITOR"), ("nonesuch", "change EDITOR"), ("'a", "quotes")])
def test_chat_without_an_editor_says_so_and_makes_no_file(sandbox, monkeypatch, editor, remedy):
    monkeypatch.setenv("EDITOR", editor)
    assert remedy in sandbox.run("chat", fails=True).stderr
    assert not list(sandbox.home.glob("**/*.chat.md"))


def test_doctor_reports_a_sound_set_up_and_sends_no_prompt(sandbox):
    sandbox.commit({"a.py": "x = 1\n"})
    sandbox.model.pages["/v1/models"] = ("application/json", '{"data": [{"id": "scripted"}]}')
    sandbox.run("index")
    report = sandbox.run("doctor").stdout
    assert "/v1 answers" in report and "1 file," in report and "warning" not in report
    assert not sandbox.model.requests


def test_doctor_goes_on_past_each_fault_and_then_fails(sandbox):
    sandbox.commit({"a.py": "x = 1\n"})
    sandbox.run("index")
    next(sandbox.home.glob("cache/**/index.sqlite")).write_bytes(b"rubbish" * 1000)
    provider = {"api": "chat-completions", "base_url": sandbox.model.url, "api_key_env": "UNSET_KEY"}
    sandbox.settings(provider=provider, modle="a/b")
    report = sandbox.run("doctor", fails=True).stdout
    assert "modle" in report and "set UNSET_KEY" in report and "`ampersat index` builds it again" in report
    (sandbox.home / "config.toml").write_text("model = ")
    assert "not valid TOML" in sandbox.run("doctor", fails=True).stdout


def test_without_node_the_user_is_told_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr(vscode, "checkout", lambda: tmp_path)
    shown = CliRunner().invoke(setup.command, ["vscode"]).output
    assert "is not installed" in shown and "Install Node.js" in shown
    (tmp_path / "dist").mkdir()
    (tmp_path / "dist" / "ampersat-1.vsix").touch()
    assert str(tmp_path / "dist" / "ampersat-1.vsix") in CliRunner().invoke(setup.command, ["vscode"]).output


def test_a_failed_build_of_the_extension_shows_what_npm_said(sandbox, user):
    install_program(user, "node")
    install_program(user, "npm", "sys.exit('npm error network ENOTFOUND')")
    failure = sandbox.run("setup", "vscode", fails=True).stderr
    assert "`npm ci` failed" in failure and "reaches its registry" in failure and "ENOTFOUND" in failure


def test_the_lines_for_each_mcp_host_keep_an_awkward_path_whole():
    program = '/opt/it\'s "mine"/ampersat'
    for host in mcp_hosts.HOSTS:
        comment, line = mcp_hosts.lines(host, program).splitlines()
        if comment.endswith("run"):
            assert shlex.split(line)[:3] == [host, "mcp", "add"] and shlex.split(line)[-2:] == [program, "mcp"]
        else:
            (entry,) = (servers["ampersat"] for servers in json.loads(line).values())
            assert ([entry["command"], *entry["args"]] if "args" in entry else entry["command"])[:2] == [program, "mcp"]


def test_setup_mcp_prints_every_host_or_the_one_that_is_named(sandbox):
    assert sandbox.run("setup", "mcp").stdout.count(AMPERSAT) == len(mcp_hosts.HOSTS)
    assert sandbox.run("setup", "mcp", "codex").stdout == f"# Codex: run\ncodex mcp add ampersat -- {AMPERSAT} mcp\n"
