"""The package as users get it, outside the checkout, on the oldest and the newest Python that it supports."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from scripts.programs import conda_prefix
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


def test_the_wheel_works_on_the_newest_python(clone, sandbox, tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", tmp_path, clone)
    shutil.rmtree(clone)
    run(python(NEWEST), "-m", "venv", tmp_path / "venv")
    scripts, wheel = tmp_path / "venv" / "bin", next(tmp_path.glob("ampersat-*.whl"))
    run(scripts / "python", "-m", "pip", "install", "-c", CHECKOUT / "constraints.txt", wheel)
    does_the_main_job(scripts / "ampersat", sandbox, tmp_path / "user")


def test_an_install_from_a_git_url_works_on_the_oldest_python(clone, sandbox, tmp_path):
    places = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    installing = (sys.executable, "-m", "uv", "tool", "install", "--python", python(OLDEST))
    run(*installing, "--constraints", clone / "constraints.txt", f"git+{clone.as_uri()}", env=os.environ | places)
    assert f"put {tmp_path / 'bin'} first on PATH" in run(tmp_path / "bin" / "ampersat", "doctor", cwd=sandbox.root)
    shutil.rmtree(clone)
    does_the_main_job(tmp_path / "bin" / "ampersat", sandbox, tmp_path / "user")
