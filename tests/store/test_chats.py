import os
import time

import pytest

from ampersat.chat.file import parse
from ampersat.errors import RefusedError, StoreError
from ampersat.store import record_store
from ampersat.store.chat_search import MAX_MATCH, saved_chats
from ampersat.store.chats import MAX_TITLE, delete_chat, new_chat, new_chat_text, prepare_rename
from ampersat.store.folder import Store, project_root_of
from ampersat.store.records import Record
from tests.support.releasing import released
from tests.support.sandbox import conversation


def test_a_new_chat_belongs_to_its_project_and_stays_out_of_git(sandbox):
    sandbox.commit({"a.py": "pass\n"})
    path = new_chat(Store(sandbox.root), "Why?\r\n")
    assert path.read_bytes() == b"Why?\r\n"
    assert project_root_of(path) == sandbox.root
    assert sandbox.git("status", "--porcelain") == ""


def test_a_new_chat_does_not_take_the_name_that_another_has_just_left(sandbox, monkeypatch):
    monkeypatch.setattr(time, "strftime", lambda _form: "2026-01-02-0304")
    first = new_chat(Store(sandbox.root), "Why?")
    first.rename(first.with_name("why.chat.md"))
    assert new_chat(Store(sandbox.root), "How?").name == "2026-01-02-0304-2.chat.md"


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


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_chat_is_found_by_all_the_words_with_its_best_line(sandbox, newline):
    store = Store(sandbox.root)
    text = "---\nmodel: a/b\n---\n" + conversation("About rates", "The count grows.\nA NONCE count too.", "Straße?")
    new_chat(store, text.replace("\n", newline))
    new_chat(store, conversation("About zones", "Count them."))

    def found(query):
        return [(chat.title, chat.line, chat.match) for chat in saved_chats(store, query)]

    assert found("nonce COUNT") == [("About rates", 11, "A NONCE count too.")]
    assert found("strasse rates") == [("About rates", 6, "About rates")]
    assert len(found("count")) == 2
    assert found("assistant") == found("model") == found("zones nonce") == found(".*") == []


def test_the_match_in_a_long_line_is_the_part_with_the_word(sandbox):
    store = Store(sandbox.root)
    new_chat(store, conversation("Hello", f"{'before ' * 50_000}needle\x1b {'after ' * 500}"))
    (chat,) = saved_chats(store, "needle")
    assert "before needle after" in chat.match and len(chat.match) <= MAX_MATCH


def test_a_chat_in_the_project_is_listed_once_it_has_a_reply(sandbox):
    sandbox.send("About herons")
    assert [chat.path for chat in saved_chats(Store(sandbox.root), "understood")] == [sandbox.root / "a.chat.md"]


@pytest.mark.parametrize(
    ("title", "stem"),
    [
        ("Why doesn't @src/a.py work?", "why-doesnt-src-a-py-work"),
        ("../../etc\0/x", "etc-x"),
        ("NUL", "nul-chat"),
        ("हिन्दी में", "हिन्दी-में"),
        ("words " * 40, "-".join(["words"] * 8)),
        ("長" * 300, "長" * 48),
    ],
)
def test_a_title_becomes_a_safe_file_name_in_the_same_folder(sandbox, title, stem):
    store = Store(sandbox.root)
    path = new_chat(store, "Hello")
    assert prepare_rename(store, path, parse("Hello"), title) == path.with_name(f"{stem}.chat.md")


def test_only_a_chat_named_by_its_time_is_renamed_without_a_title(sandbox):
    store = Store(sandbox.root)
    first, second = new_chat(store, "Hello"), new_chat(store, "Hello")
    assert prepare_rename(store, first, parse("???"), None) == first
    named = first.rename(prepare_rename(store, first, parse("Hello"), None))
    assert named.name == "hello.chat.md"
    assert prepare_rename(store, named, parse("Other words"), None) == named
    assert prepare_rename(store, second, parse("Hello"), None).name == "hello-2.chat.md"
    assert prepare_rename(store, second, parse("@src/a.py:3 @>last Why?"), None).name == "why.chat.md"
    with pytest.raises(RefusedError, match="letter or a digit"):
        prepare_rename(store, named, parse("Hello"), " ? ")


def test_a_title_for_a_chat_in_the_project_writes_nothing_there(sandbox):
    sandbox.send("About herons")
    store, path = Store(sandbox.root), sandbox.root / "a.chat.md"
    path.rename(prepare_rename(store, path, parse(sandbox.read()), "Birds: a list"))
    assert [chat.title for chat in saved_chats(store, "birds")] == ["Birds: a list"]
    assert os.listdir(sandbox.root) == ["birds-a-list.chat.md"]


@pytest.mark.parametrize(("front", "title"), [("title: Bird notes", "Bird notes"), ("title: [", "Hello")])
def test_a_title_in_the_front_matter_comes_before_the_first_words(sandbox, front, title):
    new_chat(Store(sandbox.root), f"---\n{front}\n---\nHello")
    assert [chat.title for chat in saved_chats(Store(sandbox.root), title)] == [title]


def test_the_price_of_a_request_without_a_reply_follows_a_rename_and_a_move(sandbox):
    sandbox.write({"a.chat.md": "Hello"})
    store, path = Store(sandbox.root), sandbox.root / "a.chat.md"
    record_store.save(store, released((Record("paid", 1.0, "a/b", price=0.5, stands_alone=True), None)))
    record_store.note_chat(store, path, ["paid"])
    path.rename(prepare_rename(store, path, parse("Hello"), "b"))
    moved = sandbox.root.rename(sandbox.root.with_name("moved"))
    assert [each.price for each in record_store.standing_alone(Store(moved), moved / "b.chat.md", [])] == [0.5]


def test_the_trash_keeps_two_chats_of_one_name(sandbox):
    store, kept = Store(sandbox.root), []
    for words in ("First", "Second"):
        sandbox.send(words)
        kept.append(delete_chat(store, sandbox.root / "a.chat.md"))
    assert ["First" in path.read_text() for path in kept] == [True, False]
    assert saved_chats(store) == []
