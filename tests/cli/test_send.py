import codecs
import os
import signal
import subprocess
import threading

import pytest

from ampersat.chat.file import parse
from tests.support.model_server import Answer
from tests.support.sandbox import AMPERSAT, conversation, eventually


def said(text):
    return [message.body.text for message in parse(text).messages]


def sending(sandbox, rest):
    """A send whose reply has begun, and goes on when `rest` is set."""
    sandbox.write({"a.chat.md": conversation("Question")})
    sandbox.model.answers.append(Answer(("Begun", " and ended."), held={1: rest}))
    process = subprocess.Popen([AMPERSAT, "send", "a.chat.md"], cwd=sandbox.root, stdout=subprocess.PIPE)
    assert process.stdout.read(5) == b"Begun"
    return process


def test_ask_prints_the_reply_alone_and_writes_nothing_into_the_project(sandbox):
    sandbox.write({"a.py": "x = 1\n"})
    done = sandbox.run("ask", "--", "-v in @a.py or @gone.py?")
    assert done.stdout == "Understood.\n" and "gone.py is not a file" in done.stderr
    assert sandbox.model.last.endswith("-v in @a.py or @gone.py?") and os.listdir(sandbox.root) == ["a.py"]


def test_each_bad_file_costs_one_warning_and_the_rest_is_sent(sandbox):
    sandbox.write({"good.py": "fine = 1\n", "blob.bin": bytes(range(256)), ".env": "A=hidden"})
    (sandbox.root / "loop.txt").symlink_to("loop.txt")
    os.mkfifo(sandbox.root / "pipe.txt")
    done = sandbox.run("ask", "@gone.py @blob.bin @.env @loop.txt @pipe.txt @good.py:9 @good.py:3-2 @good.py")
    assert done.stderr.count("warning:") == 7
    assert "fine = 1" in sandbox.model.last and "hidden" not in sandbox.model.last


@pytest.mark.parametrize(
    ("bom", "encoding", "newline"),
    [(codecs.BOM_UTF8, "utf-8", "\r\n"), (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n"), (b"", "cp1252", "\n")],
)
def test_a_chat_keeps_its_encoding_line_ends_and_mode(sandbox, bom, encoding, newline):
    before = bom + f"---\nbudget: 9000\n---\n{conversation('Un café ?')}".replace("\n", newline).encode(encoding)
    sandbox.write({"a.chat.md": before})
    (file := sandbox.root / "a.chat.md").chmod(0o640)
    sandbox.model.answers.append(Answer(("Oui,\nà côté.",)))
    sandbox.run("send", "a.chat.md")
    text = file.read_bytes().removeprefix(bom).decode(encoding)
    assert file.read_bytes().startswith(before) and said(text) == ["Un café ?", "Oui,\nà côté.", ""]
    assert text.count("\n") == text.count(newline) and file.stat().st_mode & 0o777 == 0o640


def test_a_chat_that_contradicts_its_byte_order_mark_is_refused_with_the_cause(sandbox):
    before = codecs.BOM_UTF8 + conversation("Un café ?").encode("cp1252")
    sandbox.write({"a.chat.md": before})
    assert "not valid in its encoding" in sandbox.run("send", "a.chat.md", fails=True).stderr
    assert (sandbox.root / "a.chat.md").read_bytes() == before


def test_a_change_made_during_the_reply_is_kept(sandbox):
    with sending(sandbox, rest := threading.Event()) as process:
        sandbox.write({"a.chat.md": f"{conversation('Question')}Typed meanwhile"})
        rest.set()
        assert process.wait() == 0
    assert said(sandbox.read()) == ["Question", "Begun and ended.", "Typed meanwhile"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_reply_is_kept_as_incomplete(sandbox, number):
    with sending(sandbox, threading.Event()) as process:
        process.send_signal(number)
        assert process.wait() == 130
    eventually(sandbox.model.dropped.is_set)
    assert said(sandbox.read()) == ["Question", "Begun", ""] and "incomplete" in sandbox.read()


@pytest.mark.parametrize(("finish", "fails"), [(None, True), ("length", False)])
def test_a_reply_that_breaks_off_is_marked_and_the_mark_is_not_sent(sandbox, finish, fails):
    sandbox.model.answers.append(Answer(("Half",), finish=finish))
    sandbox.send("Question", fails=fails)
    assert "incomplete" in parse(sandbox.read()).turns[0].reply.attributes
    sandbox.send("More")
    assert "Half" in sandbox.model.last and "incomplete" not in sandbox.model.last


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("---\nformat: 2\n---\nQuestion", "upgrade"),
        ("<!-- chat:robot -->\nx\n<!-- chat:user -->\nQuestion", "not a known role"),
        ("---\nbudget: lots\n---\nQuestion", "budget is wrong"),
        ("x " * 10_000_001, "start a new one"),
    ],
    ids=["format", "role", "option", "size"],
)
def test_a_chat_that_cannot_be_sent_is_left_as_it_was(sandbox, text, cause):
    sandbox.write({"a.chat.md": text})
    assert cause in sandbox.run("send", "a.chat.md", fails=True).stderr
    assert sandbox.read() == text and not sandbox.model.requests


def test_explain_gives_the_very_body_that_send_posts(sandbox):
    sandbox.write({"a.py": "x = 1\n"})
    sandbox.send("First @a.py")
    explained = sandbox.explain(f"{sandbox.read()}Second @a.py:1\n")
    sandbox.send("Second @a.py:1")
    assert sandbox.model.requests[1:] == [explained["request"]]


def test_fixing_a_typo_in_an_old_message_keeps_its_evidence(sandbox):
    sandbox.write({"a.py": "as_it_was = 1\n"})
    sandbox.send("Waht is @a.py?")
    (sandbox.root / "a.py").unlink()
    sandbox.write({"a.chat.md": sandbox.read().replace("Waht", "What")})
    sandbox.send("And now?")
    assert "as_it_was" in sandbox.model.last and "deleted since it was sent" in sandbox.model.last


def test_without_a_record_a_file_is_read_afresh_but_output_is_not(sandbox):
    sandbox.write({"a.py": "today = 1\n", "a.chat.md": conversation("@a.py @>last", "Old reply", "")})
    sandbox.run("run", "--", "echo", "unrelated output")
    assert "read again" in sandbox.send("Again").stderr
    assert "today = 1" in sandbox.model.last and "unrelated output" not in sandbox.model.last


def test_an_export_closes_a_block_that_was_cut_off_with_its_own_fence(sandbox):
    sandbox.write({"a.chat.md": conversation("Show it", "````markdown\n```sh\nls", "Thanks")})
    assert "```sh\nls\n````\n\n## You" in sandbox.run("export", "a.chat.md").stdout


def test_an_export_holds_attachments_as_sent_under_todays_masks(sandbox):
    sandbox.write({"a.py": "owner = 'EMP-12'\n"})
    sandbox.send("Look at @a.py")
    sandbox.write({"a.py": "rewritten\n"})
    sandbox.settings(privacy={"mask_patterns": [r"EMP-\d+"]})
    exported = sandbox.run("export", "a.chat.md").stdout
    assert "owner = '[masked: pattern]'" in exported and "Understood." in exported and "rewritten" not in exported
