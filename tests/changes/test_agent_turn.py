import asyncio
import os
import stat
import subprocess
import sys
import time

import pytest

from ampersat.changes.agent.tracking import TurnChanges
from ampersat.changes.applying import journal, on_disk
from ampersat.changes.applying.undo import ConflictError
from ampersat.errors import AmpersatError
from ampersat.readers.work_tree import checkpoint
from ampersat.store import checkpoints
from tests.support.sandbox import YOU, eventually

LINES = "".join(f"line {n}\n" for n in range(1, 13))
FILES = {
    "a.py": LINES,
    "src/old.py": LINES.replace("line", "row"),
    "run.sh": "echo hello\n",
    "crlf.txt": b"one\r\ntwo\r\n",
    "latin.txt": "un café très chaud, déjà prêt\nfin\n".encode("cp1252"),
    "wide.txt": "one\ntwo\n".encode("utf-16"),
    "logo.png": b"\x89PNG\0\0\0\1\2\3",
    "empty.txt": "",
}
CHANGES = {
    "an edit": ("sed -i 's/line 3/three/' a.py", "a.py"),
    "a new file in new folders": ("mkdir -p x/y && echo new > x/y/n.py", "new x/y/n.py"),
    "a new empty file": ("touch n.py", "new n.py"),
    "a deleted folder": ("rm -r src", "deleted src/old.py"),
    "a deleted empty file": ("rm empty.txt", "deleted empty.txt"),
    "a rename": ("mv src/old.py new.py", "src/old.py → new.py"),
    "a rename with an edit": ("mv src/old.py new.py && echo more >> new.py", "src/old.py → new.py"),
    "a file made a folder": ("rm a.py && mkdir -p a.py/x && echo new > a.py/x/n", "deleted a.py, new a.py/x/n"),
    "a file moved into its own name": ("mv a.py t && mkdir a.py && mv t a.py/n", "a.py → a.py/n"),
    "a folder made a file": ("rm -r src && echo new > src", "new src, deleted src/old.py"),
    "a file moved to its folder's name": ("mv src/old.py t && rmdir src && mv t src", "src/old.py → src"),
    "a mode": ("chmod 755 run.sh", "run.sh (mode 644 → 755)"),
    "a file made read-only": ("echo more >> run.sh && chmod 444 run.sh", "run.sh (mode 644 → 444)"),
    "line ends": ("printf 'one\\ntwo\\n' > crlf.txt", "crlf.txt"),
    "an edit with CRLF": ("printf 'one\\r\\n2\\r\\n' > crlf.txt", "crlf.txt"),
    "an edit in cp1252": ("echo plus >> latin.txt", "latin.txt"),
    "an edit that changes the encoding": ("echo é > latin.txt", "latin.txt"),
    "only the encoding": ("printf 'one\\ntwo\\n' > wide.txt", "wide.txt"),
    "a binary file": ("printf '\\0\\0x' >> logo.png", "logo.png"),
    "a text file made binary": ("cp logo.png a.py", "a.py"),
    "a new binary file": ("cp logo.png copy.png", "new copy.png"),
    "a deleted binary file": ("rm logo.png", "deleted logo.png"),
    "a renamed binary file": ("mv logo.png icon.png", "logo.png → icon.png"),
    "an edit that keeps size and time": ("cp -p a.py ../t && sed -i s/3/x/ a.py && touch -r ../t a.py", "a.py"),
}


def tree(root):
    paths = (path for path in root.rglob("*") if ".git" not in path.parts)
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mode) for path in paths}


@pytest.fixture
def project(sandbox):
    sandbox.write(FILES)
    (sandbox.root / "run.sh").chmod(0o644)
    project = sandbox.project()
    project.configure()
    return project


def turn(project, *steps, reply="r1"):
    """A turn in which each step is the agent's shell command, or a function for what the user does."""

    async def run():
        tracked = await TurnChanges.begin(project, project.root / "a.chat.md", reply)
        for step in steps:
            step() if callable(step) else subprocess.run(step, shell=True, cwd=project.root, check=True)
        return await tracked.finish()

    return asyncio.run(run())


def undo(project):
    on_disk.undo(journal.latest(project), project)


def user_saves(project, name, old, new):
    def save():
        path = project.root / name
        before = path.read_text() if path.exists() else ""
        path.write_text(before.replace(old, new))
        for listener in project.workspace.editor.save_listeners:
            listener(path, before, path.read_text())

    return save


@pytest.mark.parametrize(("command", "name"), CHANGES.values(), ids=CHANGES)
def test_a_change_is_named_and_undone_to_the_byte(project, command, name):
    before = tree(project.root)
    changed = turn(project, command)
    assert (", ".join(file.name for file in changed.changes.files), changed.notes) == (name, ())
    undo(project)
    assert tree(project.root) == before


def test_a_folder_in_a_files_place_stays_once_the_user_has_added_to_it(sandbox, project):
    turn(project, CHANGES["a file made a folder"][0])
    sandbox.write({"a.py/x/mine": "mine\n"})
    before = tree(project.root)
    with pytest.raises(AmpersatError, match="is a folder"):
        undo(project)
    assert tree(project.root) == before


@pytest.mark.parametrize("change", ["a file made a folder", "a folder made a file"])
def test_a_failed_undo_puts_back_what_was_in_the_way(project, monkeypatch, change):
    turn(project, CHANGES[change][0], "echo more >> wide.txt")
    before, write = tree(project.root), on_disk.write_atomically

    def until_the_disk_is_full(path, *arguments, **options):
        if path.name == "wide.txt":
            raise OSError("No space left on device")
        return write(path, *arguments, **options)

    monkeypatch.setattr(on_disk, "write_atomically", until_the_disk_is_full)
    with pytest.raises(AmpersatError, match=r"try again$"):
        undo(project)
    assert tree(project.root) == before


def test_a_turn_that_changes_only_chats_and_caches_leaves_nothing_to_undo(sandbox, project):
    sandbox.commit({})
    changed = turn(project, "touch a.py; echo x > a.chat.md; mkdir __pycache__; touch __pycache__/a.pyc .a.py.swp")
    assert (changed.changes.files, changed.notes, journal.latest(project)) == ((), (), None)


def test_git_is_left_as_it_was_and_runs_no_filter(sandbox, project):
    sandbox.commit({".gitattributes": "* filter=mark\n"})
    sandbox.git("config", "filter.mark.clean", "touch ../ran; cat")
    sandbox.git("config", "core.fsmonitor", "touch ../ran")
    files = {path: path.read_bytes() for path in (sandbox.root / ".git").rglob("*") if path.is_file()}
    assert turn(project, "echo more >> a.py").changes
    assert {path: path.read_bytes() for path in (sandbox.root / ".git").rglob("*") if path.is_file()} == files
    assert not (sandbox.root.parent / "ran").exists()


def test_after_a_commit_on_another_branch_undo_restores_the_files_and_says_what_stays(sandbox, project):
    sandbox.commit({})
    changed = turn(project, "git checkout -qb fix", lambda: sandbox.commit({"a.py": "new\n"}))
    assert "from main (" in changed.notes[0] and "to fix (" in changed.notes[0]
    undo(project)
    assert sandbox.read("a.py") == LINES and sandbox.git("show", "fix:a.py") == "new\n"


def test_a_change_to_gitignore_neither_makes_old_files_new_nor_deletes_any(sandbox, project):
    sandbox.commit({".gitignore": "build/\n*.log\n", "build/out.txt": "built\n", "app.log": "log\n"})
    sandbox.write({"notes/n.txt": "mine\n"})
    assert turn(project, "echo notes/ > .gitignore").changes.summary == ".gitignore (+1 -2)"


def test_what_cannot_be_undone_is_named_and_left_alone(sandbox, project, monkeypatch):
    monkeypatch.setattr(checkpoint, "MAX_FILE_BYTES", 1000)
    sandbox.commit({".gitignore": "*.log\n", "app.log": "log\n", "big.txt": "x" * 2000, ".env": "KEY=hush-hush\n"})
    sandbox.write({"../download.csv": "the only copy\n"})
    os.utime(sandbox.root / "../download.csv", (1, 1))
    changed = turn(project, "echo y | tee -a app.log big.txt a.py; mv .env env.txt; ln -s a.py l; mv ../download.csv .")
    assert [file.name for file in changed.changes.files] == ["a.py"]
    causes = {"app.log": "ignored", "big.txt": "so much", "env.txt": "denied", "l": "link", "download.csv": "only copy"}
    for name, cause in causes.items():
        assert any(f" {name}:" in note and cause in note for note in changed.notes), name
    undo(project)
    assert all((sandbox.root / name).exists() for name in causes)


def test_a_denied_file_is_not_copied_and_the_copies_are_private(sandbox, project):
    sandbox.write({".env": "KEY=hush-hush\n"})
    turn(project)
    with checkpoints.opened(project.store) as stored:
        assert stored.latest().files[".env"].digest is None
    assert stat.S_IMODE((project.store.folder / checkpoints.FILE_NAME).stat().st_mode) == 0o600


@pytest.mark.parametrize("user_first", [True, False])
def test_undo_keeps_what_the_user_saved_during_the_turn(sandbox, project, user_first):
    steps = ["sed -i 's/line 3/three/' a.py", user_saves(project, "a.py", "line 9", "mine")]
    others = user_saves(project, "run.sh", "hello", "hi"), user_saves(project, "mine.py", "", "x = 1\n")
    assert turn(project, *steps[:: -1 if user_first else 1], *others).changes.summary == "a.py (+1 -1)"
    undo(project)
    assert sandbox.read("a.py") == LINES.replace("line 9", "mine")
    assert (sandbox.read("run.sh"), sandbox.read("mine.py")) == ("echo hi\n", "x = 1\n")


def test_undo_is_refused_where_the_user_rewrote_the_agents_line(sandbox, project):
    turn(project, "sed -i 's/line 3/three/' a.py", user_saves(project, "a.py", "three", "mine"))
    with pytest.raises(ConflictError, match=r"a\.py:3"):
        undo(project)


def test_undo_brings_back_a_saved_edit_that_the_agent_overwrote(sandbox, project):
    turn(project, user_saves(project, "a.py", "line 9", "mine"), "echo all new > a.py")
    undo(project)
    assert sandbox.read("a.py") == LINES.replace("line 9", "mine")


def test_old_checkpoints_go_with_the_contents_that_only_they_held(project, monkeypatch):
    monkeypatch.setattr(checkpoints, "MAX_CHECKPOINTS", 2)
    for number in range(4):
        turn(project, f"echo {number} > a.py", reply=f"r{number}")
    with checkpoints.opened(project.store) as stored:
        assert stored.latest(["r0", "r1"]) is None
        assert stored.content(stored.latest().files["a.py"].digest) == b"2\n"
        with pytest.raises(IndexError):
            stored.content(checkpoints.digest_of(LINES.encode()))


KILLED = """
import asyncio, pathlib
from ampersat.app import App
from ampersat.changes.agent.tracking import TurnChanges

async def main():
    project = App().current_project()
    project.configure()
    await TurnChanges.begin(project, pathlib.Path("a.chat.md"), "r1")
    path = pathlib.Path("a.py")
    path.write_text(path.read_text().replace("line 3", "three"))
    await asyncio.sleep(600)

asyncio.run(main())
"""


def test_after_a_kill_the_agents_changes_are_undone_and_later_ones_are_kept(sandbox, project):
    def running():
        with checkpoints.opened(project.store) as stored:
            return next((each for each in stored.running().values() if each.seen), None)

    sandbox.write({"a.chat.md": f"{YOU}\n\nchange it\n"})
    with subprocess.Popen([sys.executable, "-c", KILLED], cwd=sandbox.root) as process:
        try:
            eventually(running)
            assert "is left to undo" in sandbox.run("apply", "a.chat.md", "--undo", fails=True).stderr
        finally:
            process.kill()
    sandbox.write({"a.py": sandbox.read("a.py").replace("line 9", "mine"), "later.py": "mine\n"})
    for name in ("a.py", "later.py"):
        os.utime(sandbox.root / name, (time.time() + 3600,) * 2)
    assert "-three\n+line 3\n" in sandbox.run("apply", "a.chat.md", "--undo", "--dry-run").stdout
    sandbox.run("apply", "a.chat.md", "--undo")
    assert (sandbox.read("a.py"), sandbox.read("later.py")) == (LINES.replace("line 9", "mine"), "mine\n")
