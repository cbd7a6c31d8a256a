import os
import time

from ampersat import tokens
from ampersat.context.source import Question
from ampersat.context.sources.recent_edits import MAX_TOKENS, find
from tests.support.editor import soon
from tests.support.reading import open_buffer, read

TOKEN = "ghp_" + "a1B2" * 9
LINES = "".join(f"line_{n} = {n}\n" for n in range(1, 1001))


def edits(scope, mentioned=()):
    return {piece.attachment.path: piece.attachment.text for piece in find(Question(scope, "", mentioned)).pieces}


def test_an_edited_buffer_gives_a_small_masked_diff_without_git(sandbox):
    scope = sandbox.scope()
    open_buffer(scope, "a.py", LINES.replace("= 500\n", f"= '{TOKEN}'\n"), LINES, edited_at=time.time())
    open_buffer(scope, "old.py", "new\n", "old\n", edited_at=time.time() - 7200)
    open_buffer(scope, ".env", "new\n", "old\n", edited_at=time.time())
    open_buffer(scope, "ends.py", "same\r\n", "same\n", edited_at=time.time())
    assert edits(scope) == {
        "a.py": "@@ -498,5 +498,5 @@\n line_498 = 498\n line_499 = 499\n-line_500 = 500\n"
        "+line_500 = '[masked: GitHub token]'\n line_501 = 501\n line_502 = 502\n"
    }


def test_of_many_changes_those_at_the_cursor_are_kept(sandbox):
    scope = sandbox.scope()
    open_buffer(scope, "a.py", LINES.replace("0\n", "0 + 1\n"), LINES, edited_at=time.time(), edited_line=700)
    text = edits(scope)["a.py"]
    assert "+line_700 = 700 + 1" in text and "line_10 " not in text and text.endswith("more changes omitted ...]\n")
    assert tokens.count(text) < MAX_TOKENS + 20


def test_changes_on_disk_count_while_they_are_recent(sandbox):
    names = ("a.py", "old.py", ".env", "x.chat.md", "yarn.lock")
    sandbox.commit({**dict.fromkeys(names, "before\n"), "secret.pem": LINES, "moved.py": LINES[:500]})
    sandbox.git("mv", "secret.pem", "plain.txt")
    sandbox.git("mv", "moved.py", "here.py")
    sandbox.write(dict.fromkeys(names, "after\n"))
    os.utime(sandbox.root / "old.py", (1, 1))
    assert edits(sandbox.scope()) == {"a.py": "@@ -1 +1 @@\n-before\n+after\n"}


def test_what_the_draft_already_sends_is_not_repeated(sandbox):
    sandbox.commit({"a.py": "before\n"})
    sandbox.write({"a.py": "after\n"})
    scope = sandbox.scope()
    assert edits(scope, read(scope, "@a.py").attachments) == edits(scope, read(scope, "@$diff").attachments) == {}


def test_an_ignored_file_is_left_out_even_when_it_is_open(sandbox):
    sandbox.commit({".gitignore": "scratch/\n"})
    scope = sandbox.scope()
    open_buffer(scope, "scratch/a.py", "new\n", "old\n", edited_at=time.time())
    assert edits(scope) == {}


async def test_the_editor_follows_a_save_and_then_its_commit(sandbox, editor):
    sandbox.settings(sources=["recent_edits"])
    sandbox.commit({"a.py": "limit = 100\n"})
    chat = editor.open("Hello")

    async def is_listed(expected):
        return ("edits to a.py" in await chat.hover("Hello")) == expected

    await soon(lambda: is_listed(False))
    sandbox.write({"a.py": "limit = 250\n"})
    await soon(lambda: is_listed(True))
    sandbox.commit({})
    await soon(lambda: is_listed(False))
