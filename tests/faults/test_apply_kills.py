"""Kills during `ampersat apply` and its undo: each file stays whole, and the next run finishes or takes it back."""

import random
import subprocess

import psutil
import pytest

from tests.support.sandbox import AMPERSAT, conversation

NAMES = [f"src/m{n:02}.txt" for n in range(20)]
BEFORE = {name: f"{name} is old\n" + "filler\n" * 3000 for name in NAMES}
AFTER = {name: text.replace("old\n", "old\nand new\n") for name, text in BEFORE.items()} | {"made/deep/n.txt": "new\n"}
EDIT = "```text {0}\n<<<<<<< SEARCH\n{0} is old\n=======\n{0} is old\nand new\n>>>>>>> REPLACE\n```\n\n"
REPLY = "```text made/deep/n.txt\nnew\n```\n\n" + "".join(map(EDIT.format, NAMES))


def files(sandbox):
    found = (path for path in sandbox.root.rglob("*") if path.is_file() and path.name != "a.chat.md")
    return {path.relative_to(sandbox.root).as_posix(): path.read_text() for path in found}


def kill_after_writing(sandbox, name, *flags):
    """The writes take a small part of the run, so the kill follows one of them and not the clock."""
    path = sandbox.root / name
    first = path.stat().st_ino
    with psutil.Popen([AMPERSAT, "apply", "a.chat.md", *flags], cwd=sandbox.root, stdout=subprocess.DEVNULL) as process:
        while path.stat().st_ino == first and process.poll() is None:
            pass
        if process.poll() is None:
            process.kill()
    for name, text in files(sandbox).items():
        assert name.endswith(".tmp") or text in (BEFORE.get(name), AFTER[name])


@pytest.mark.parametrize("rounds", [1, pytest.param(5, marks=pytest.mark.slow)])
@pytest.mark.parametrize("killed", ["apply, then undo", "apply, then apply", "undo"])
def test_a_kill_while_files_are_written(sandbox, killed, rounds):
    chance = random.Random(killed)
    sandbox.write({**BEFORE, "a.chat.md": conversation("Add a line to each", REPLY)})
    for _ in range(rounds):
        if killed == "undo":
            sandbox.run("apply", "a.chat.md")
        kill_after_writing(sandbox, chance.choice(NAMES[:10]), *["--undo"] * (killed == "undo"))
        if killed == "apply, then apply":
            sandbox.run("apply", "a.chat.md")
            assert files(sandbox) == AFTER
        # On a busy machine an undo may end before the kill comes, and then nothing is left to undo.
        sandbox.run("apply", "a.chat.md", "--undo", fails=None if killed == "undo" else False)
        assert files(sandbox) == BEFORE and not (sandbox.root / "made").exists()
