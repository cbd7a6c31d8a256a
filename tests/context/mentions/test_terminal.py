import functools
import json
import time

import pytest

from ampersat.chat.file import parse
from ampersat.context import piped_input
from ampersat.context.mentions.terminal import lacks_output
from ampersat.errors import BinaryError
from ampersat.readers.terminal.recording import Recording
from ampersat.store import terminal_logs
from ampersat.store.terminal_logs import RecordedRun
from ampersat.workspace.buffers import CommandRun
from tests.support.reading import complaint, offered, read, sent
from tests.support.releasing import released


def log(scope, command, exit_code=0, ago=0):
    terminal_logs.save(
        scope.project.store, released(RecordedRun(command, f"out of {command}", exit_code, time.time() - ago))
    )


def capture(scope, command, output="", exit_code=0, ago=0):
    editor = scope.workspace.editor
    editor.commands = (CommandRun(command, output, exit_code, time.time() - ago), *editor.commands)


def test_logs_and_the_editor_make_one_history(sandbox):
    scope = sandbox.scope()
    log(scope, "make", 2, ago=7300)
    capture(scope, "ls", "\x1b[34msrc\x1b[0m\r\n", ago=200)
    log(scope, "pytest", ago=100)
    capture(scope, "ampersat run -- pytest", "the same run", ago=99)
    assert sent(scope, "@>last.") == sent(scope, "@>1") == "$ pytest\nout of pytest\n"
    assert sent(scope, "@>2") == "$ ls\nsrc\n"
    failed = read(scope, "@>fail?")
    assert (failed.length, failed.about) == (6, "make · exit code 2 · 2 hours ago")
    assert failed.attachments[0].attributes == (("exit_code", "2"),) and failed.attachments[0].is_output
    assert offered(scope, "@>") == ["@>last", "@>fail", "@>2", "@>3"] and offered(scope, "@>mak") == ["@>fail", "@>3"]
    assert len(list((scope.project.store.folder / "terminal").iterdir())) == 2


def test_each_failure_has_its_cause(sandbox):
    scope = sandbox.scope()
    assert "ampersat run" in complaint(scope, "@>last")
    log(scope, "true")
    assert "none of the 1 recorded command failed" in complaint(scope, "@>fail")
    assert "no command 0" in complaint(scope, "@>0") and "no command 2" in complaint(scope, "@>2")
    assert "@>last" in complaint(scope, "@>latest")


def test_missing_output_is_said_and_can_be_asked_about(sandbox):
    scope = sandbox.scope()
    capture(scope, "echo hi", None)
    reading = read(scope, "@>last")
    assert "[output not captured]" in reading.attachments[0].text and reading.notices[0].code == "uncaptured"
    asked = [lacks_output(scope.project, parse(draft)) for draft in ("why? @>last.", "@>1", "@>fail", "`@>last`")]
    assert asked == [True, True, False, False]
    capture(scope, "echo again", "again")
    assert not lacks_output(scope.project, parse("@>last"))


def test_logs_are_pruned_but_the_last_failure_stays(sandbox):
    scope = sandbox.scope()
    log(scope, "ancient", 1, ago=(terminal_logs.MAX_DAYS + 1) * 86_400)
    assert "no command has been recorded" in complaint(scope, "@>fail")
    log(scope, "broken", 1)
    for n in range(terminal_logs.MAX_LOGS + 5):
        log(scope, f"run {n}")
    folder = scope.project.store.folder / "terminal"
    assert len(list(folder.iterdir())) == terminal_logs.MAX_LOGS + 1 and "broken" in sent(scope, "@>fail")
    (folder / "99999999999999999999-1.json").write_bytes(b'{"command": \xff')
    assert "run 24" in sent(scope, "@>last")


MARKERS = "[... 9 bytes of output omitted ...]\n[a file's changes are withheld by the user's privacy settings]\n"
DENIED_DIFF = "diff --git a/.env b/.env\n+canary\n"


def codes(scope):
    return [notice.code for notice in read(scope, "@>last").notices]


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (b"line\n" * 200_000, ["cut"]),
        (DENIED_DIFF.encode(), ["denied"]),
        ("Größe\n".encode("cp1252"), ["encoding"]),
        (MARKERS.encode(), []),
    ],
    ids=["long", "denied", "cp1252", "quoted markers"],
)
def test_notices_follow_what_happened_to_the_output(sandbox, output, expected):
    scope = sandbox.scope()
    recording = Recording(scope.project, "make", scope.project.root)
    recording.output.add(output)
    recording.end(0)
    assert codes(scope) == expected and "canary" not in sent(scope, "@>last")


def test_output_that_the_editor_captured_gives_the_same_notices(sandbox):
    scope = sandbox.scope()
    capture(scope, "git diff", "line\n" * 200_000 + DENIED_DIFF)
    assert codes(scope) == ["cut", "denied"] and "canary" not in sent(scope, "@>last")


@pytest.mark.parametrize(("output", "expected"), [(MARKERS, ["cut", "denied"]), ("plain", []), (None, ["uncaptured"])])
def test_a_log_from_the_first_release_gives_its_notices(sandbox, output, expected):
    scope = sandbox.scope()
    old = {"command": "make", "output": output, "exit_code": 0, "ended_at": time.time(), "folder": None, "note": None}
    (scope.project.store.make("terminal") / "1-1.json").write_text(json.dumps(old))
    assert codes(scope) == expected


def test_piped_input_is_typed_by_content(sandbox):
    piped = functools.partial(piped_input.piped, project=sandbox.project())
    assert piped("\x1b[31mé\x1b[0m\r\n1%\r2%\r\n".encode("utf-16")).text == "é\n2%\n"
    assert piped(b"one\rtwo\r").text == "one\ntwo\n"
    assert piped(b"def f():  \n\tpass\n").text == "def f():  \n\tpass\n"
    notebook = {"cells": [{"cell_type": "markdown", "source": "Hi"}], "nbformat": 4}
    assert piped(json.dumps(notebook).encode()).text == "[cell 1: markdown]\nHi\n"
    with pytest.raises(BinaryError, match="pipe in text"):
        piped(bytes(range(32)) * 9)
