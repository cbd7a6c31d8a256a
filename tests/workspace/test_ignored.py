import random
import subprocess

import pytest

from ampersat.index.paths.ignore import ignored
from ampersat.index.paths.path_index import Paths
from ampersat.workspace.files import Workspace
from ampersat.workspace.roots import Roots
from tests.test_gitignore import FILES, FOLDERS, some_lines


def asking(*roots):
    """Gives a function from relpaths to those that are ignored. All its calls share one workspace."""
    workspace = Workspace(Roots(roots))
    return lambda *names: set(map(workspace.roots.relpath, ignored(workspace, map(workspace.roots.path, names))))


def left_out_by_both(root):
    """The files that are ignored, after a check that the listing leaves out exactly those."""
    paths = Paths(Workspace(Roots([root])))
    paths.wait()
    files = {
        path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file() and ".git" not in path.parts
    }
    assert asking(root)(*files) == files - set(paths.files())
    return files - set(paths.files())


@pytest.fixture
def processes(monkeypatch):
    started, run = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda command, **how: started.append(command) or run(command, **how))
    return started


def test_the_answers_are_those_of_git_while_the_ignore_files_change(sandbox):
    sandbox.commit({"a/b/ab": "", "b/x.c": "", "d": ""})
    sandbox.write({"a/a/d": "", "b/a/d": "", "a/b/a/d": ""})
    sandbox.git("config", "core.excludesFile", str(sandbox.root / ".git/mine"))
    # Git would take the other names for globs when it looks for them among the tracked files.
    names = [name for name in FILES + FOLDERS if "*" not in name and "[" not in name]
    chance, ask = random.Random(3), asking(sandbox.root)
    for _ in range(150):
        files = chance.sample([".gitignore", "a/.gitignore", "a/b/.gitignore", ".git/info/exclude", ".git/mine"], 2)
        sandbox.write({file: "\n".join(some_lines(chance, ["", "/", "!", "!/"])) for file in files})
        command = ["git", "check-ignore", "-z", "--stdin"]
        by_git = subprocess.run(command, cwd=sandbox.root, input="\0".join(names), capture_output=True, text=True)
        assert ask(*names) == set(by_git.stdout.split("\0")[:-1])


def test_outside_git_the_junk_list_and_ignore_files_count(sandbox):
    junk = {"node_modules/x/i.js", "src/a.pyc", "env/pyvenv.cfg", "env/lib/b.py", "src/gen/c.py"}
    sandbox.write({**dict.fromkeys(junk, ""), "src/a.py": "", "CACHEDIR.TAG": "", "src/.gitignore": "/gen/\n"})
    assert left_out_by_both(sandbox.root) == junk


def test_submodules_and_nested_clones_follow_their_own_rules(sandbox):
    sandbox.commit({"a.py": "", ".gitignore": "*.log\n"})
    for clone in ("nested", "vendor/clone"):
        sandbox.git("clone", "-q", ".", clone)
    sandbox.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(sandbox.root), "vendor/module")
    sandbox.write({".gitignore": "*.log\nvendor/\n", "nested/.gitignore": "*.tmp\na.py\n"})
    sandbox.write(dict.fromkeys(["nested/b.log", "nested/b.tmp", "vendor/module/c.log", "vendor/module/c.py"], ""))
    expected = {"nested/b.tmp", "vendor/module/c.log", "vendor/clone/a.py", "vendor/clone/.gitignore"}
    assert left_out_by_both(sandbox.root) == expected


def test_a_root_inside_a_repository_keeps_the_rules_above_it(sandbox):
    sandbox.commit({"web/dist/kept.js": "", "web/a.js": ""})
    sandbox.write({".gitignore": "/web/dist\nscratch/\n", "web/dist/b.js": "", "scratch/idea.md": ""})
    assert left_out_by_both(sandbox.root / "web") == {"dist/b.js"}
    assert left_out_by_both(sandbox.root / "scratch") == set()


def test_the_innermost_root_decides_and_nothing_outside_is_ignored(sandbox):
    sandbox.write({"web/.gitignore": "*.log\n", "web/kit/a.js": ""})
    ask = asking(sandbox.root / "web", sandbox.root / "web/kit")
    assert ask("web/a.log", "kit/a.log", "kit/", str(sandbox.root / "a.pyc")) == {"web/a.log"}


def test_a_change_to_git_counts_at_once(sandbox, tmp_path):
    sandbox.write({"a.pyc": "", "b.mine": ""})
    ask = asking(sandbox.root)
    assert ask("a.pyc", "b.mine") == {"a.pyc"}
    sandbox.git("init", "-q")
    assert ask("a.pyc", "b.mine") == set()
    (tmp_path / "ignore").write_text("*.mine\n")
    sandbox.git("config", "core.excludesFile", str(tmp_path / "ignore"))
    assert ask("a.pyc", "b.mine") == {"b.mine"}
    sandbox.git("add", "-f", "b.mine")
    assert ask("a.pyc", "b.mine") == set()


def test_git_does_not_run_for_each_path(sandbox, processes):
    sources, logs = ([f"src/{n}.{ending}" for n in range(300)] for ending in ("py", "log"))
    sandbox.commit({"src/7.log": ""})
    sandbox.write({".gitignore": "*.log\n"})
    ask = asking(sandbox.root)
    ask("a.py")
    processes.clear()
    assert ask(*sources) == set() and not processes
    assert ask(*logs) == set(logs) - {"src/7.log"} and len(processes) == 1
    (sandbox.root / ".git").rename(sandbox.root / "gone")
    assert ask(*logs) == set(logs) and len(processes) == 1
