"""A project's state follows its folder, and no other folder."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from ampersat.chat.file import parse
from ampersat.settings.home import project_id
from ampersat.settings.schema import RecordLimits
from ampersat.store import approvals, identity, marks, record_store, terminal_logs
from ampersat.store.agent_picks import pick_agent, picks_of
from ampersat.store.chat_search import saved_chats
from ampersat.store.chats import new_chat
from ampersat.store.folder import Store, all_stores, project_root_of, projects_folder
from ampersat.store.merging import open_store
from tests.support.sandbox import AMPERSAT, conversation

HOOK = ("sh", "redact.sh")


@pytest.fixture(autouse=True)
def _needs_creation_times(tmp_path):
    if not marks.mark_of(tmp_path).born:
        pytest.skip("NOT TESTED: the temporary folder's file system keeps no creation times")


def titles(root):
    return [chat.title for chat in saved_chats(open_store(root))]


def with_chat(sandbox, kind="committed"):
    """Makes the project one of that kind, with an unnamed chat."""
    sandbox.write({"a.py": "x = 1\n"})
    if kind == "empty repository":
        sandbox.git("init", "-q")
    elif kind != "plain folder":
        sandbox.commit({})
    if kind == "worktree":
        sandbox.git("worktree", "add", "-q", "../linked")
        sandbox.root = sandbox.root.with_name("linked")
    return new_chat(Store(sandbox.root), "My notes")


def move(sandbox, name="moved"):
    old, sandbox.root = sandbox.root, sandbox.root.parent / name
    os.renames(old, sandbox.root)
    return old


def as_released(store):
    (store.folder / identity.FILE_NAME).unlink()


@pytest.mark.parametrize("kind", ["committed", "empty repository", "plain folder", "worktree"])
@pytest.mark.parametrize("newcomer_first", [False, True])
@pytest.mark.parametrize("place", ["renamed", "far/a/b/c/d/project"])
def test_chats_follow_a_move_and_a_newcomer_at_the_old_path_gets_none(sandbox, kind, newcomer_first, place):
    chat = with_chat(sandbox, kind)
    old = move(sandbox, place)
    subprocess.run(["git", "init", "-q", old], check=True)
    if newcomer_first:
        new_chat(Store(old), "Another matter")
    assert titles(sandbox.root) == ["My notes"]
    assert titles(old) == ["Another matter"] * newcomer_first
    assert project_root_of(chat) == sandbox.root
    assert set(os.listdir(sandbox.root)) <= {"a.py", ".git"}


def test_records_logs_and_approvals_follow_two_moves(sandbox):
    sandbox.commit({"a.py": "as_first_sent = 1\n", "redact.sh": "cat", "sub/b.py": ""})
    sandbox.run("run", "--", "false", fails=True)
    sandbox.send("See @a.py and @>last")
    store, outside = Store(sandbox.root), sandbox.root.with_name("outside.py")
    approvals.approve_path(store, outside)
    approvals.trust(store, HOOK)
    for name in ("first", "second"):
        move(sandbox, name)
        store = Store(sandbox.root)
    record_store.prune(store, RecordLimits(max_days=0))
    (record,) = record_store.load(store, [parse(sandbox.read()).turns[0].reply.id]).values()
    assert "as_first_sent" in record.parts[0].text and record.failed.folder == str(sandbox.root)
    assert [run.folder for run in terminal_logs.load(store)] == [sandbox.root]
    assert [chat.path for chat in saved_chats(store)] == [sandbox.root / "a.chat.md"]
    assert approvals.approved_paths(store) == {outside} and approvals.is_trusted(store, HOOK)


def test_an_evaluation_is_not_paid_for_again_after_a_move(sandbox, model):
    sandbox.write({"tasks.yaml": "styles: [inline]\ntasks: [{question: Which bird, expect: heron}]"})
    sandbox.run("eval", "tasks.yaml", "--yes")
    asked = len(model.requests)
    move(sandbox)
    sandbox.run("eval", "tasks.yaml", "--yes")
    assert len(model.requests) == asked > 0


def test_a_hook_that_reaches_out_of_the_project_must_be_trusted_again_after_each_move(sandbox):
    hook = ("sh", "-c", "../tools/redact")
    for name in ("first", "second"):
        approvals.trust(Store(sandbox.root), hook)
        assert approvals.is_trusted(Store(sandbox.root), hook)
        move(sandbox, name)
        assert not approvals.is_trusted(Store(sandbox.root), hook)


def test_a_chat_that_is_opened_first_finds_its_renamed_project(sandbox):
    chat = with_chat(sandbox)
    move(sandbox)
    assert project_root_of(chat) == sandbox.root


@pytest.mark.parametrize("copying", [["cp", "-a"], ["git", "clone", "-q"]])
@pytest.mark.parametrize("at_old_path", [False, True])
def test_a_copy_or_clone_takes_nothing_even_after_the_original_has_moved(sandbox, copying, at_old_path):
    with_chat(sandbox)
    old = move(sandbox, "archive/project")
    copy = old if at_old_path else old.with_name("copy")
    subprocess.run([*copying, sandbox.root, copy], check=True)
    assert titles(copy) == []
    assert titles(sandbox.root) == ["My notes"]


def test_a_linked_worktree_has_its_own_chats(sandbox):
    main = sandbox.root
    with_chat(sandbox, "worktree")
    assert titles(main) == []


def test_a_fresh_clone_in_place_of_a_deleted_one_goes_on_with_its_chats(sandbox):
    with_chat(sandbox)
    sandbox.git("clone", "-q", "--bare", ".", "../upstream")
    shutil.rmtree(sandbox.root)
    subprocess.run(["git", "clone", "-q", sandbox.root.with_name("upstream"), sandbox.root], check=True)
    assert titles(sandbox.root) == ["My notes"]
    move(sandbox)
    assert titles(sandbox.root) == ["My notes"]


@pytest.mark.parametrize("has_creation_times", [True, False])
def test_another_repository_in_place_of_a_deleted_one_inherits_nothing(sandbox, monkeypatch, has_creation_times):
    if not has_creation_times:
        monkeypatch.setattr(marks, "_born", lambda *_: 0)
    with_chat(sandbox)
    approvals.approve_path(Store(sandbox.root), sandbox.home)
    move(sandbox)
    assert titles(sandbox.root) == ["My notes"]
    shutil.rmtree(sandbox.root)
    sandbox.commit({"b.py": "y = 2\n"})
    assert titles(sandbox.root) == [] and not approvals.approved_paths(Store(sandbox.root))


@pytest.fixture
def other_disk(tmp_path):
    if not os.path.isdir("/dev/shm") or os.stat("/dev/shm").st_dev == tmp_path.stat().st_dev:
        pytest.skip("NOT TESTED: there is no second file system")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)


def test_a_move_to_another_disk_takes_the_chats_but_no_approvals(sandbox, other_disk):
    with_chat(sandbox)
    approvals.approve_path(Store(sandbox.root), sandbox.home)
    approvals.trust(Store(sandbox.root), HOOK)
    pick_agent(Store(sandbox.root), sandbox.root / "a.chat.md", "acp/codex")
    sandbox.git("clone", "-q", ".", other_disk / "clone")
    shutil.copytree(sandbox.root, other_disk / "project")
    assert titles(other_disk / "project") == []
    shutil.rmtree(sandbox.root)
    assert titles(other_disk / "clone") == []
    assert titles(other_disk / "project") == ["My notes"]
    store = Store(other_disk / "project")
    assert not approvals.approved_paths(store) and not approvals.is_trusted(store, HOOK)
    assert not picks_of(store, store.root / "a.chat.md").agents


def released_store(root, name):
    """A state folder as the first release wrote it, with one chat."""
    folder = projects_folder() / project_id(root)
    (folder / "chats").mkdir(parents=True)
    (folder / "root").write_bytes(os.fsencode(root))
    (folder / "chats" / "2026-12-01-0900.chat.md").write_text(conversation(name))
    (folder / "chats" / ".2026-12-01-0900.chat.md.branch").write_text(name.lower())
    (folder / "approvals.json").write_text(f'{{"format": 1, "paths": ["/{name}"]}}')


def at_once(sandbox, count=3):
    """The output of several `ampersat chats` that start together."""
    command = [AMPERSAT, "chats"]
    started = [subprocess.Popen(command, cwd=sandbox.root, stdout=subprocess.PIPE, text=True) for _ in range(count)]
    outputs = [process.communicate()[0] for process in started]
    assert [process.returncode for process in started] == [0] * count
    return outputs


def test_released_state_is_taken_up_and_then_follows_when_processes_start_at_once(sandbox):
    sandbox.commit({"a.py": "x = 1\n"})
    released_store(sandbox.root, "Herons")
    assert all("Herons" in output for output in at_once(sandbox))
    move(sandbox)
    assert all("Herons" in output for output in at_once(sandbox))
    (store,) = all_stores()
    assert store.root == sandbox.root and (store.folder / "root").read_bytes() == os.fsencode(sandbox.root)


def other_spelling(root):
    """Where file names have a case, a link gives one folder two spellings."""
    other = root.with_name(root.name.upper())
    if not other.exists():
        other.symlink_to(root)
    return other


def test_released_stores_for_two_spellings_become_one_when_processes_start_at_once(sandbox):
    released_store(sandbox.root, "Herons")
    sandbox.send("Storks")
    as_released(Store(sandbox.root))
    released_store(other_spelling(sandbox.root), "Cranes")
    assert all(name in output for output in at_once(sandbox) for name in ("Herons", "Storks", "Cranes"))
    (store,) = all_stores()
    assert {chat.branch for chat in saved_chats(store)} == {"herons", "cranes", None}
    assert approvals.approved_paths(store) == {Path("/Herons"), Path("/Cranes")}


def test_two_spellings_share_a_store_before_and_after_it_is_made(sandbox, monkeypatch):
    born = marks.mark_of(sandbox.root).born
    monkeypatch.setattr(marks, "_born", lambda *_: born)
    monkeypatch.setattr(sys, "platform", "darwin")
    first, second = Store(sandbox.root), Store(other_spelling(sandbox.root))
    assert first.make() == second.make() == Store(second.root).folder


def test_a_project_that_moved_before_it_was_known_is_told_how_to_get_its_state(sandbox):
    chat = with_chat(sandbox)
    chat.write_text("See @a.py")
    sandbox.run("send", str(chat), "--allow", "../outside.py")
    pick_agent(Store(sandbox.root), sandbox.root / "a.chat.md", "acp/codex")
    as_released(Store(sandbox.root))
    old = move(sandbox)
    sandbox.write({"a.py": "changed = 1\n"})
    assert f"ampersat chats --from {old}" in sandbox.run("chats").stderr
    sandbox.run("chats", "--from", str(old))
    (store,) = all_stores()
    record_store.prune(store, RecordLimits(max_days=0))
    (found,) = saved_chats(store)
    assert "x = 1" in sandbox.run("explain", str(found.path), "--turn", "1").stdout
    assert not approvals.approved_paths(store) and not picks_of(store, sandbox.root / "a.chat.md").agents


def test_a_project_that_is_still_there_cannot_be_taken_over(sandbox):
    with_chat(sandbox)
    original, sandbox.root = sandbox.root, shutil.copytree(sandbox.root, sandbox.root.with_name("copy"))
    assert "still there" in sandbox.run("chats", "--from", str(original), fails=True).stderr
    assert "nothing else is stored" in sandbox.run("chats", "--from", "../nowhere", fails=True).stderr
    assert titles(original) == ["My notes"]


@pytest.mark.parametrize("damage", [b"", b"[]", b'{"path": 3}', b"\xff"])
def test_a_damaged_identity_costs_no_chats(sandbox, damage):
    with_chat(sandbox)
    (Store(sandbox.root).folder / identity.FILE_NAME).write_bytes(damage)
    assert titles(sandbox.root) == ["My notes"]
