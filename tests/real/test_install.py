"""The package as users get it, outside the checkout, on the oldest and the newest Python that it supports."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ampersat.cli.editors.vsix import find_npm
from scripts.programs import UnavailableError, conda_prefix
from tests.support.raw_client import RawClient
from tests.support.sandbox import eventually

CHECKOUT = Path(__file__).parents[2]
OLDEST, NEWEST = "3.11", "3.14"


def python(version):
    if version == "{}.{}".format(*sys.version_info):
        return sys.executable
    return conda_prefix(f"python-{version}", f"python={version}", "pip") / "bin" / "python"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def clone(tmp_path):
    """A repository of the files that git would commit now."""
    folder = tmp_path / "clone"
    for name in run("git", "ls-files", "-zco", "--exclude-standard", cwd=CHECKOUT).split("\0"):
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(CHECKOUT / name, folder / name)
    identity = ("-c", "user.name=Tests", "-c", "user.email=tests@example.org")
    for arguments in (("init",), ("add", "-A"), (*identity, "commit", "-m", "Release")):
        run("git", *arguments, cwd=folder)
    return folder


@pytest.fixture
def without_node(tmp_path):
    """The variables of a machine that has no Node.js, but has git and what its scripts need."""
    if not find_npm():
        raise UnavailableError("building the VS Code extension needs Node.js")
    (tmp_path / "git-only").mkdir()
    for name in ("git", "sed", "basename", "uname"):
        (tmp_path / "git-only" / name).symlink_to(shutil.which(name))
    return {"PATH": str(tmp_path / "git-only")}


def sets_up_vscode(program, folder, **variables):
    """Has `setup vscode` install the extension in a real code-server."""
    prefix, editor = conda_prefix("code-server", "code-server=4.114"), folder / "editor"
    words = [prefix / "bin" / "node", prefix / "share" / "code-server" / "out" / "node" / "entry.js"]
    words += [
        "--config",
        folder / "config.yaml",
        "--user-data-dir",
        folder / "data",
        "--extensions-dir",
        folder / "all",
    ]
    editor.write_text(f'#!/bin/sh\nEXTENSIONS_GALLERY={{}} exec {shlex.join(map(str, words))} "$@"\n')
    editor.chmod(0o755)
    assert "Installed ampersat-" in run(program, "setup", "vscode", "--editor", editor, env=os.environ | variables)
    assert run(editor, "--list-extensions").split() == ["ampersat.ampersat"]
    [installed] = (folder / "all").glob("ampersat.ampersat-*")
    assert "ampersat.send" in (installed / "dist" / "extension.js").read_text()
    assert "vscode-languageclient" in (installed / "dist" / "third-party.txt").read_text()
    assert (installed / "LICENSE").is_file() and (installed / "language" / "chat.tmLanguage.json").is_file()


def does_the_main_job(program, sandbox, user):
    sandbox.settings(sources=["search", "graph", "codemap"])
    sandbox.write({"a.py": "def alpha():\n    return 4711\n", "b.rs": "fn beta() -> u32 { 815 }\n"})
    assert run(program, "ask", "Compare @#alpha with @#beta", cwd=sandbox.root) == "Understood.\n"
    assert "return 4711" in sandbox.model.last and "{ 815 }" in sandbox.model.last
    with RawClient(sandbox.root, (program, "serve")) as client:
        client.open("")
        eventually(lambda: "@b.rs" in client.offers("@b.r"))
        client.type("s")
        client.command("send")
        eventually(lambda: "Understood." in client.text)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    run(program, "setup", "neovim", env=environment | {"HOME": str(user)})
    assert next(user.rglob("plugin/ampersat.lua")).read_text() and next(user.rglob("doc/ampersat.txt")).read_text()


def test_the_wheel_works_on_the_newest_python_and_needs_no_node(clone, sandbox, tmp_path, without_node):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", tmp_path, clone)
    shutil.rmtree(clone)
    run(python(NEWEST), "-m", "venv", tmp_path / "venv")
    scripts, wheel = tmp_path / "venv" / "bin", next(tmp_path.glob("ampersat-*.whl"))
    run(scripts / "python", "-m", "pip", "install", "-c", CHECKOUT / "constraints.txt", wheel)
    does_the_main_job(scripts / "ampersat", sandbox, tmp_path / "user")
    sets_up_vscode(scripts / "ampersat", tmp_path, **without_node)

    # As on a platform that has neither engine.
    run(scripts / "python", "-m", "pip", "uninstall", "-y", "mistralrs", "onnxruntime")
    sandbox.settings(sources=None)
    assert "files indexed" in run(scripts / "ampersat", "index", cwd=sandbox.root)
    run(scripts / "ampersat", "ask", "What does alpha return?", cwd=sandbox.root)
    assert "return 4711" in sandbox.model.last
    report = run(scripts / "ampersat", "doctor", cwd=sandbox.root)
    assert "needs mistralrs" in report and "needs onnxruntime" in report


def test_an_install_from_a_git_url_works_on_the_oldest_python_without_node(clone, sandbox, tmp_path, without_node):
    places = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    installing = (sys.executable, "-m", "uv", "tool", "install", "--python", python(OLDEST))
    environment = os.environ | places | without_node
    run(*installing, "--constraints", clone / "constraints.txt", f"git+{clone.as_uri()}", env=environment)
    assert f"put {tmp_path / 'bin'} first on PATH" in run(tmp_path / "bin" / "ampersat", "doctor", cwd=sandbox.root)
    shutil.rmtree(clone)
    does_the_main_job(tmp_path / "bin" / "ampersat", sandbox, tmp_path / "user")
    assert "Install Node.js" in run(tmp_path / "bin" / "ampersat", "setup", "vscode", env=environment)
    sets_up_vscode(tmp_path / "bin" / "ampersat", tmp_path)
