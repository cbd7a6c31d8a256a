import json
from pathlib import Path

from ampersat.store.chats import new_chat
from ampersat.store.folder import Store
from tests.support.sandbox import conversation


def listed(sandbox, *words):
    return json.loads(sandbox.run("chats", *words, "--json").stdout)


def test_a_search_prints_the_title_the_line_and_its_place(sandbox):
    assert listed(sandbox) == [] and "no chats yet" in sandbox.run("chats").stderr
    path = new_chat(Store(sandbox.root), conversation("About rates", "The \x1b[2Jnonce grows."))
    sandbox.send("About zones")
    assert sandbox.run("chats", "nonce").stdout == f"About rates  just now\n  The [2Jnonce grows.\n  {path}:7\n"
    assert [(chat["path"], chat["line"]) for chat in listed(sandbox, "zones")] == [(f"{sandbox.root}/a.chat.md", 1)]
    assert len(listed(sandbox)) == 2 and "try fewer" in sandbox.run("chats", "zones", "nonce").stderr


def test_a_chat_is_renamed_and_deleted_by_its_name(sandbox):
    path = new_chat(Store(sandbox.root), conversation("About rates"))
    named = Path(sandbox.run("chats", "--rename", path.name, "Tax", "in", "2027").stdout.strip())
    assert [(chat["path"], chat["title"]) for chat in listed(sandbox)] == [(str(named), "Tax in 2027")]
    assert named == path.with_name("tax-in-2027.chat.md")
    assert "About rates" in Path(listed(sandbox, "--delete", named.name)["path"]).read_text()
    assert listed(sandbox) == []


def test_only_one_existing_chat_can_be_deleted(sandbox):
    sandbox.write({"a.py": "", "a.chat.md": "One", "b.chat.md": "Two"})
    assert "not a chat" in sandbox.run("chats", "--delete", "a.py", fails=True).stderr
    assert "no chat c.chat.md" in sandbox.run("chats", "--delete", "c.chat.md", fails=True).stderr
    assert sandbox.run("chats", "--delete", "a.chat.md", "b.chat.md", fails=True).returncode == 2
    assert len(list(sandbox.root.iterdir())) == 3
