import contextlib
import os
import sqlite3
import subprocess
import sys
import zlib

import pytest

from ampersat.store import record_store
from ampersat.store.folder import Store
from tests.support.model_server import Answer
from tests.support.sandbox import AMPERSAT

TOKEN = "ghp_" + "Zq8Xw3Vt6Rp1Nm4Lk7" + "Jh2Gf5Ds9Ab0Cy3Eu6"


def stored(sandbox):
    """All that the project's state folder holds, as text."""
    folder = Store(sandbox.root).folder
    data = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    if (folder / record_store.FILE_NAME).exists():
        with contextlib.closing(sqlite3.connect(folder / record_store.FILE_NAME)) as db:
            data += [zlib.decompress(text) for (text,) in db.execute("SELECT data FROM texts")]
    return b"".join(data).decode(errors="replace")


def test_it_goes_on_with_the_mentions_and_piped_input_of_every_earlier_question(sandbox, model):
    sandbox.write({"../outside.py": "heron = 1\n"})
    model.answers = [Answer(("First <!-- chat:user --> reply",)), Answer(("Second reply",))]
    sandbox.run("ask", "Why @../outside.py", feed="piped stork\n")
    assert sandbox.run("ask", "-c", "And then?").stderr == ""
    sandbox.run("ask", "--continue", "Thanks")
    assert [message["role"] for message in model.requests[-1]["messages"][1:]] == ["user", "assistant"] * 2 + ["user"]
    assert model.requests[-1]["messages"][1] == model.requests[0]["messages"][1]
    assert all(words in model.last for words in ("heron = 1", "piped stork", "First <!-- chat:user --> reply", "then?"))
    assert sandbox.run("chats").stdout == ""


def test_only_the_last_conversation_is_kept_and_it_is_masked(sandbox, model):
    assert "no earlier question" in sandbox.run("ask", "-c", "Why?", fails=True).stderr
    sandbox.run("ask", f"About herons {TOKEN}", feed=f"{'a long stork ' * 50}{TOKEN}\n")
    assert "herons" in stored(sandbox) and "stork" in stored(sandbox) and TOKEN not in stored(sandbox)
    sandbox.run("ask", "About cranes")
    assert "herons" not in stored(sandbox) and "stork" not in stored(sandbox)


def test_a_question_that_fails_or_is_not_kept_replaces_nothing(sandbox, model):
    sandbox.run("ask", "About herons")
    sandbox.run("ask", "--no-keep", "About storks")
    model.answers = [Answer(status=401)]
    sandbox.run("ask", "About cranes", fails=True)
    assert "storks" not in stored(sandbox)
    sandbox.run("ask", "-c", "Why?")
    assert "herons" in model.last and "cranes" not in model.last


def test_piped_input_that_quotes_a_file_is_withheld_once_that_is_denied(sandbox, model):
    sandbox.commit({"birds.txt": "stork\n"})
    sandbox.write({"birds.txt": "heron\n"})
    sandbox.run("ask", "Review", feed=sandbox.git("diff"))
    sandbox.settings(privacy={"deny": ["birds.txt"]})
    assert "birds.txt" in sandbox.run("ask", "-c", "Again").stderr
    assert "heron" not in model.last


def test_automatic_context_can_be_turned_off(sandbox, model):
    sandbox.settings(sources=["rules"])
    sandbox.write({"AGENTS.md": "Indent with tabs.\n", "a.py": "heron = 1\n"})
    assert "Indent with tabs" in sandbox.ask("Hello")
    sandbox.run("ask", "--no-context", "See @a.py")
    assert "Indent with tabs" not in model.last and "heron = 1" in model.last


def ask_at_a_terminal(sandbox, *arguments):
    """Returns what was printed on standard error."""
    screen, terminal = os.openpty()
    streams = {"stdin": subprocess.DEVNULL, "stdout": terminal, "stderr": subprocess.PIPE}
    try:
        return subprocess.run([AMPERSAT, "ask", *arguments], cwd=sandbox.root, check=True, text=True, **streams).stderr
    finally:
        os.close(screen)
        os.close(terminal)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_reply_that_changes_a_file_points_to_apply_at_a_terminal(sandbox, model):
    assert "apply" not in ask_at_a_terminal(sandbox, "Hi")
    model.usual = Answer(("```python new.py\nC = 1\n```\n",))
    assert "`ampersat apply` makes this reply's changes" in ask_at_a_terminal(sandbox, "Add C")
    assert "apply" not in ask_at_a_terminal(sandbox, "--no-keep", "Add C") + sandbox.run("ask", "Add C").stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_the_model_is_told_of_a_pipe_but_not_at_a_terminal(sandbox, model):
    assert "goes to a pipe or a file" in sandbox.ask("Hello")
    ask_at_a_terminal(sandbox, "Hi")
    assert "pipe" not in model.last
