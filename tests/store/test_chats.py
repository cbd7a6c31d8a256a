import os
import time

import pytest

from ampersat.errors import StoreError
from ampersat.store.chats import MAX_TITLE, new_chat, new_chat_text, saved_chats
from ampersat.store.folder import Store, project_root_of


def test_a_new_chat_belongs_to_its_project_and_stays_out_of_git(sandbox):
    sandbox.commit({"a.py": "pass\n"})
    path = new_chat(Store(sandbox.root), "Why?\r\n")
    assert path.read_bytes() == b"Why?\r\n"
    assert project_root_of(path) == sandbox.root
    assert sandbox.git("status", "--porcelain") == ""


def test_chats_of_the_same_minute_do_not_replace_each_other(sandbox):
    paths = [new_chat(Store(sandbox.root), f"Question {n}") for n in range(12)]
    assert [path.read_text() for path in paths] == [f"Question {n}" for n in range(12)]


def test_the_list_gives_title_branch_and_age_with_the_latest_first(sandbox):
    sandbox.commit({"a.py": "pass\n"})
    store = Store(sandbox.root)
    old = new_chat(store, "---\nmodel: a/b\n---\n" + new_chat_text("@a.py") + "Why is\nit slow?\n/pin\n")
    os.utime(old, (0, time.time() - 2.5 * 86_400))
    sandbox.git("switch", "-qc", "fix/speed")
    new_chat(store, "Second")
    new_chat(store, new_chat_text())
    assert [(chat.title, chat.branch, chat.age) for chat in saved_chats(store)] == [
        ("Second", "fix/speed", "just now"),
        ("@a.py Why is it slow?", "main", "2 days ago"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("shift", ["", " "])
def test_a_title_is_read_in_the_encoding_of_its_chat_wherever_the_read_stops(sandbox, encoding, shift):
    store = Store(sandbox.root)
    new_chat(store, "").write_bytes(f"Un café ?{shift} {'é' * 20_000}".encode(encoding))
    assert saved_chats(store)[0].title.startswith("Un café ? éé")


def test_odd_files_do_not_break_the_list(sandbox):
    store = Store(sandbox.root)
    assert saved_chats(store) == []
    path = new_chat(store, "")
    path.write_bytes(b"\x1b[2J\xff" + b"long " * 10_000)
    path.with_name("folder.chat.md").mkdir()
    (chat,) = saved_chats(store)
    assert chat.branch is None and chat.title.isprintable() and len(chat.title) <= MAX_TITLE


def test_a_state_folder_that_cannot_be_written_is_explained(sandbox):
    (sandbox.home / "state").write_text("in the way")
    with pytest.raises(StoreError, match="AMPERSAT_HOME"):
        new_chat(Store(sandbox.root), "")
