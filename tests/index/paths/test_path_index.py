import os
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ampersat.index.paths import events, path_index, tree, watch
from ampersat.index.paths.path_index import Paths
from ampersat.workspace.files import Workspace
from ampersat.workspace.roots import Roots
from tests.support.sandbox import eventually

WATCHES = {
    "native": events.start_watch,
    "recursive": lambda roots, report: watch.Recursive(roots, report, watch.Polling(report)),
    "polling": lambda roots, report: watch.Polling(report),
}


def listed(*roots):
    paths = Paths(Workspace(Roots(roots)))
    paths.wait()
    return sorted(paths.files())


def following(sandbox):
    paths, heard = sandbox.project().paths, []
    paths.subscribe(heard.append)
    paths.start()
    eventually(lambda: heard == [None])
    heard.clear()
    return paths, heard


def settles(paths, *relpaths):
    assert eventually(lambda: sorted(paths.files()) == sorted(paths.search("", 99_999)) == sorted(relpaths))


@pytest.fixture(params=WATCHES)
def any_watch(request, monkeypatch):
    monkeypatch.setattr(path_index, "start_watch", WATCHES[request.param])
    monkeypatch.setattr(watch, "_POLL_SECONDS", 0.05)
    monkeypatch.setattr(watch, "_POLL_CPU_SHARE", 0.5)


def test_ignored_files_chats_and_git_itself_are_left_out(sandbox):
    sandbox.commit({"a.py": "", ".gitignore": "out/\n*.log\n", "out/b.py": "", "c.log": "", "talk.chat.md": ""})
    sandbox.write({"new.py": "", "private.txt": "", ".git/info/exclude": "private.txt\n"})
    assert listed(sandbox.root) == [".gitignore", "a.py", "new.py"]


def test_a_tracked_file_is_listed_although_it_is_ignored(sandbox):
    sandbox.commit({"out/kept/b.py": ""})
    sandbox.write({".gitignore": "out/\n", "out/kept/c.py": "", "out/d.py": ""})
    assert listed(sandbox.root) == [".gitignore", "out/kept/b.py"]


def test_the_users_own_ignore_file_counts(sandbox, tmp_path):
    sandbox.commit({"a.py": ""})
    (tmp_path / "ignore").write_text("*.mine\n")
    sandbox.git("config", "core.excludesFile", str(tmp_path / "ignore"))
    sandbox.write({"b.mine": ""})
    assert listed(sandbox.root) == ["a.py"]


def test_without_git_ignore_files_count_and_junk_is_skipped(sandbox):
    junk = ["node_modules/x/i.js", "src/__pycache__/a.pyc", "env/pyvenv.cfg", "env/lib/b.py", "src/gen/c.py"]
    sandbox.write({**dict.fromkeys(junk, ""), "src/a.py": "", "src/.gitignore": "\ufeff/gen/\r\n"})
    assert listed(sandbox.root) == ["src/.gitignore", "src/a.py"]


def test_worktrees_submodules_and_nested_clones_follow_their_own_rules(sandbox, tmp_path):
    sandbox.commit({"a.py": "", ".gitignore": "*.log\n"})
    sandbox.git("clone", "-q", ".", "nested")
    sandbox.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(sandbox.root), "module")
    sandbox.git("worktree", "add", "-q", str(tmp_path / "linked"))
    sandbox.write({"nested/.gitignore": "*.tmp\n", "nested/b.log": "", "nested/b.tmp": "", "module/c.log": ""})
    (tmp_path / "linked" / "d.log").touch()
    inner = ["module/.gitignore", "module/a.py", "nested/.gitignore", "nested/a.py", "nested/b.log"]
    assert listed(sandbox.root) == [".gitignore", ".gitmodules", "a.py", *inner]
    assert listed(tmp_path / "linked") == [".gitignore", "a.py"]


def test_a_root_inside_a_repository_keeps_the_rules_above_it(sandbox):
    sandbox.commit({".gitignore": "/web/dist\n*.log\nscratch/\n", "web/a.js": "", "web/dist/b.js": "", "web/c.log": ""})
    sandbox.write({"scratch/idea.md": ""})
    assert listed(sandbox.root / "web") == ["a.js"]
    assert listed(sandbox.root / "scratch") == ["idea.md"]


def test_each_file_of_several_roots_has_one_relpath(sandbox):
    sandbox.write({"api/README.md": "", "web/README.md": "", "web/kit/b.js": ""})
    roots = [sandbox.root / name for name in ("api", "web", "web/kit")]
    assert listed(*roots) == ["api/README.md", "kit/b.js", "web/README.md"]


def test_the_home_folder_is_listed_without_its_hidden_folders_or_our_state(sandbox, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(sandbox.root))
    monkeypatch.setenv("AMPERSAT_HOME", str(sandbox.root / "own"))
    hidden = [".config/x/a", "Library/b", "own/cache/c", "own/state/d"]
    sandbox.write(dict.fromkeys([*hidden, ".bashrc", "code/.github/ci.yml"], ""))
    assert listed(sandbox.root) == [".bashrc", "code/.github/ci.yml"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs pipes, links and names that are not UTF-8")
def test_odd_entries_do_no_harm(sandbox):
    sandbox.write({"a.py": "", "caf\udce9.txt": "", "two\nlines.md": ""})
    os.mkfifo(sandbox.root / ".gitignore")
    for name, target in (("loop", "loop"), ("up", "."), ("b.py", "a.py")):
        (sandbox.root / name).symlink_to(target)
    paths, _ = following(sandbox)
    settles(paths, "a.py", "b.py", "caf\udce9.txt", "two\nlines.md")
    assert paths.search("caf", 1) == ["caf\udce9.txt"]


def test_past_the_limit_the_deepest_files_are_left_out(sandbox, monkeypatch):
    monkeypatch.setattr(tree, "MAX_FILES", 2)
    sandbox.write({"a": "", "x/b": "", "x/y/c": ""})
    paths, _ = following(sandbox)
    assert list(paths.files()) == ["a", "x/b"] and paths.overflowed


GLOBS = st.sampled_from(
    ["a", "b", "ab", "*", "**", "a*", "?", "*.c", "[ab]", "[!a]", "[^b]*", r"\a", "x.c", "#a", "a "]
)
PATTERNS = st.tuples(
    st.sampled_from(["", "", "!", "/", "!/"]),
    st.lists(GLOBS, min_size=1, max_size=3).map("/".join),
    st.sampled_from(["", "/"]),
).map("".join)


@pytest.fixture(scope="module")
def repository():
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()
        for folder in ("", "a", "b", "a/a", "a/b", "b/a", "a/b/a"):
            (root / folder).mkdir(exist_ok=True)
            for name in ("ab", "x.c", "d"):
                (root / folder / name).touch()
        subprocess.run(["git", "init", "-q"], cwd=root, check=True)
        yield root


@settings(max_examples=200)
@given(st.lists(PATTERNS, max_size=5), st.lists(PATTERNS, max_size=3))
def test_ignore_files_are_read_as_git_reads_them(repository, outer, inner):
    (repository / ".gitignore").write_text("\n".join(outer))
    (repository / "a/.gitignore").write_text("\n".join(inner))
    expected = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd=repository, text=True)
    assert listed(repository) == sorted(expected.split())


@pytest.mark.parametrize("started", [False, True])
def test_an_ending_is_whole_components_in_either_form_of_an_accent(sandbox, started):
    sandbox.write({"src/auth/cafe\u0301.py": "", "src/oauth/café.py": "", "src/auth/xcafé.py": ""})
    paths = following(sandbox)[0] if started else sandbox.project().paths
    paths.wait()
    assert paths.ending_with("auth/café.py") == ["src/auth/cafe\u0301.py"]
    assert len(paths.ending_with("cafe\u0301.py")) == 2 and paths.ending_with("é.py") == []
    assert paths.search_folders("oau", 1) == ["src/oauth"]


def test_creates_renames_writes_and_deletes_are_followed(sandbox, any_watch):
    sandbox.commit({"old.py": "", "src/a.py": "", ".gitignore": "out/\n"})
    paths, heard = following(sandbox)
    (sandbox.root / "old.py").rename(sandbox.root / "fresh.py")
    sandbox.write({"new/deep/b.py": "", "out/c.py": ""})
    settles(paths, ".gitignore", "fresh.py", "new/deep/b.py", "src/a.py")
    (sandbox.root / "new").rename(sandbox.root / "moved")
    shutil.rmtree(sandbox.root / "src")
    settles(paths, ".gitignore", "fresh.py", "moved/deep/b.py")
    assert eventually(lambda: {"old.py", "fresh.py", "new/deep/b.py", "src/a.py"} <= set().union(*heard))
    assert paths.search_folders("dee", 5) == ["moved/deep"]
    heard.clear()
    sandbox.write({"out/c.py": "changed", "moved/deep/b.py": "changed"})
    assert eventually(lambda: "moved/deep/b.py" in set().union(*heard))
    assert "out/c.py" not in set().union(*heard)


def test_changed_rules_are_followed(sandbox, any_watch):
    sandbox.write({"a.py": "", "out/deep/b.py": "", "node_modules/c.js": ""})
    paths, _ = following(sandbox)
    sandbox.write({".gitignore": "b.py\n"})
    settles(paths, ".gitignore", "a.py")
    sandbox.git("init", "-q")
    settles(paths, ".gitignore", "a.py", "node_modules/c.js")
    sandbox.git("add", "-f", "out/deep/b.py")
    settles(paths, ".gitignore", "a.py", "node_modules/c.js", "out/deep/b.py")


def test_a_folder_that_is_swapped_for_another_counts_as_written(sandbox, tmp_path):
    sandbox.write({"src/a.py": "one"})
    shutil.copytree(sandbox.root / "src", tmp_path / "other")
    _, heard = following(sandbox)
    (sandbox.root / "src").rename(tmp_path / "gone")
    (tmp_path / "other").rename(sandbox.root / "src")
    assert eventually(lambda: {"src/a.py"} in heard)


def test_a_root_that_is_removed_and_made_again_is_followed(sandbox):
    sandbox.write({"a.py": ""})
    paths, _ = following(sandbox)
    shutil.rmtree(sandbox.root)
    settles(paths)
    sandbox.write({"src/b.py": ""})
    settles(paths, "src/b.py")


def test_an_editors_events_are_enough(sandbox, monkeypatch):
    monkeypatch.setattr(path_index, "start_watch", lambda roots, report: watch.Watch())
    paths, heard = following(sandbox)
    sandbox.write({"x/y/z.py": ""})
    paths.touch([sandbox.root / "x/y/z.py", Path("/elsewhere/a.py")])
    settles(paths, "x/y/z.py")
    assert eventually(lambda: heard == [{"x/y/z.py"}])


def test_a_branch_switch_of_thousands_of_files_is_followed(sandbox):
    before, after = ([f"{name}/{n % 40}/f{n}.py" for n in range(3000)] for name in ("before", "after"))
    sandbox.commit(dict.fromkeys(before, ""))
    sandbox.git("switch", "-q", "--orphan", "other")
    sandbox.commit(dict.fromkeys(after, ""))
    paths, _ = following(sandbox)
    sandbox.git("switch", "-q", "main")
    settles(paths, *before)


def test_it_answers_while_listing(sandbox, monkeypatch):
    sandbox.write({"first.py": "", "slow/last.py": ""})
    go_on, entries = threading.Event(), tree._entries
    monkeypatch.setattr(path_index, "_BATCHES", (1,))
    monkeypatch.setattr(tree, "_entries", lambda path: entries(path) if "slow" not in path or go_on.wait() else None)
    paths = sandbox.project().paths
    paths.start()
    assert eventually(lambda: paths.search("first", 5)) == ["first.py"] and not paths.ready
    go_on.set()
    paths.wait()
    assert paths.search("last", 5) == ["slow/last.py"]
