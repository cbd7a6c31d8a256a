import json
import sys

import pytest

SCRIPT = "import pathlib, sys\npathlib.Path('ran').touch()\nsys.stdout.write(sys.stdin.read().replace('Ada', 'NAME'))\n"


@pytest.fixture
def hooked(sandbox):
    hook = json.dumps([sys.executable, "redact.py"])
    sandbox.write({".ampersat/config.toml": f"[privacy]\nhook = {hook}\n", "redact.py": SCRIPT, "a.txt": "by Ada\n"})
    return sandbox


def test_a_hook_runs_only_while_it_is_trusted(hooked):
    assert "ampersat trust" in hooked.run("ask", "@a.txt").stderr and not (hooked.root / "ran").exists()
    shown = hooked.run("trust", feed="y\n").stdout
    assert "redact.py" in shown and "replace('Ada', 'NAME')" in shown
    sent = hooked.ask("is Ada in @a.txt?")
    assert "by NAME" in sent and "is NAME in" in sent and "Ada" not in sent
    assert "already trusted" in hooked.run("trust").stdout
    hooked.run("trust", "--revoke")
    assert "by Ada" in hooked.ask("@a.txt")


def test_a_changed_script_needs_trust_again(hooked):
    hooked.run("trust", "--yes")
    hooked.write({"redact.py": f"{SCRIPT}# changed\n"})
    assert "ampersat trust" in hooked.run("ask", "hello").stderr and not (hooked.root / "ran").exists()


@pytest.mark.parametrize("answer", [None, "\n", "no\n"])
def test_without_a_yes_nothing_is_trusted(hooked, answer):
    assert "--yes" in hooked.run("trust", feed=answer, fails=True).stderr
    assert not list(hooked.home.glob("state/projects/*/trust"))


def test_nothing_is_sent_if_the_hook_fails(hooked):
    hooked.write({"redact.py": "raise SystemExit(3)\n"})
    hooked.run("trust", "--yes")
    assert "exited with 3" in hooked.run("ask", "@a.txt", fails=True).stderr and not hooked.model.requests


def test_what_is_shown_cannot_hide_itself(hooked):
    hooked.write({"redact.py": "hidden()\r\x1b[2Kshown()\n"})
    assert r"hidden()\r\x1b[2Kshown()" in hooked.run("trust", "--yes").stdout


def test_a_project_without_a_hook_has_nothing_to_trust(sandbox):
    assert "nothing to trust" in sandbox.run("trust").stdout
