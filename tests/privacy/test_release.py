"""The way out: what `release` does to a value, and how often the hook and the patterns run."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pytest

from ampersat.errors import SettingsError
from ampersat.privacy import patterns
from ampersat.privacy.fields import FileNames, Local, Verbatim
from tests.support.editor import soon
from tests.support.model_server import Answer
from tests.support.sandbox import YOU, conversation


@dataclass(frozen=True)
class Letter:
    text: str
    more: dict
    kind: Literal["Acme"] = "Acme"
    id: Verbatim[str] = "EMP-1 Acme"
    files: FileNames[tuple[str, ...]] = ("Acme",)
    note: Local[str] = "EMP-1 Acme"


def use_hook(sandbox, change, **settings):
    """Sets a hook that prints the Python expression `change` of `text`. Returns a function that lists its inputs."""
    log = sandbox.root.parent / "hook.log"
    log.touch()
    code = f"import re, sys; text = sys.stdin.read(); open({str(log)!r}, 'a').write(text + chr(0))"
    code += f"; print({change}, end='')"
    sandbox.settings(privacy={"hook": [sys.executable, "-c", code], "mask_patterns": [r"EMP-\d+"]}, **settings)
    return lambda: log.read_text().split("\0")[:-1]


def test_every_string_is_treated_unless_its_field_says_otherwise(sandbox):
    inputs = use_hook(sandbox, "text.replace('Acme', 'X')")
    letter = sandbox.scope().gate.release(Letter("EMP-1 Acme", {"EMP-2": [("Acme", 1, None)]})).value
    assert letter == Letter(
        "[masked: pattern] X", {"[masked: pattern]": [("X", 1, None)]}, note="[masked: pattern] Acme"
    )
    assert len(inputs()) == 1


def test_a_value_that_could_hide_a_string_is_not_released(sandbox):
    with pytest.raises(TypeError):
        sandbox.scope().gate.release(Letter("", {"a": {"a set"}}))


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("text.replace('Acme', 'X')", ["X\n", "a\n\nb X", "=-=-=-=-=-=-=-=-=\n", "c"]),
        ("re.sub('.*Acme.*\\\\n?', '', text)", ["", "a\n", "=-=-=-=-=-=-=-=-=\n", "c"]),
        ("'no' if 'Acme' in text else text", ["no", "no", "=-=-=-=-=-=-=-=-=\n", "c"]),
        ("'> ' + text", ["> Acme\n", "> a\n\nb Acme", "> =-=-=-=-=-=-=-=-=\n", "> c"]),
    ],
    ids=["replaces words", "drops lines", "judges a whole text", "adds a heading"],
)
def test_texts_that_share_a_run_of_the_hook_get_what_each_would_alone(sandbox, change, expected):
    use_hook(sandbox, change)
    assert sandbox.scope().gate.clean(["Acme\n", "a\n\nb Acme", "=-=-=-=-=-=-=-=-=\n", "c"]) == expected


@pytest.mark.parametrize("style", ["inline", "numbered", "read"])
def test_a_hook_that_gives_out_pseudonyms_sees_each_line_once(sandbox, style):
    use_hook(sandbox, "text.replace('Ann', 'Ann2')", mention_style=style)
    sandbox.write({"Ann.txt": "Ann wrote\n\nto Ann\n", "b.txt": "by Ann\n"})
    sandbox.model.answers.append(Answer((), [("read_file", {"path": "b.txt"})], "tool_calls"))
    sent = sandbox.ask("Who is Ann in @Ann.txt?")
    assert "Ann2 wrote" in sent and "by Ann2\n" in f"{sent}\n" and "Who is Ann2 in" in sent


def test_a_text_that_skipped_the_way_in_is_given_to_the_hook_whole(sandbox):
    use_hook(sandbox, "re.sub('(?s)BEGIN.*END', 'gone', text)")
    gate = sandbox.scope().gate
    gate.clean("known\n\n}\n")
    assert gate.release("known\nBEGIN\n\n}\nEND\n").value == "known\ngone\n"


@pytest.mark.parametrize("words", [["{}"], ["-c", "cat | sh '{}'"]])
def test_a_changed_hook_script_is_asked_again(sandbox, words):
    sandbox.write({"hook.sh": "cat\n"})
    sandbox.settings(privacy={"hook": ["sh", *(word.format(sandbox.root / "hook.sh") for word in words)]})
    scope = sandbox.scope()
    assert scope.gate.clean("Acme") == "Acme"
    sandbox.write({"hook.sh": "sed s/Acme/X/\n"})
    assert scope.with_current_gate().gate.clean("Acme") == "X"


async def test_a_keystroke_in_a_long_chat_starts_the_hook_once_on_the_draft_alone(sandbox, editor):
    inputs = use_hook(sandbox, "text", window=900_000)
    chat = editor.open(conversation(*(f"Message {n}" for n in range(1200))) + f"{YOU}\n\nWhy")
    await soon(lambda: "Why" in str(inputs()))
    await chat.hover("Why")
    opened = len(inputs())
    chat.type("?")
    await soon(lambda: len(inputs()) > opened)
    await chat.hover("Why")
    assert opened <= 2 and inputs()[opened:] == ["Why?"]


def test_grep_starts_the_hook_once_for_many_files(sandbox):
    inputs = use_hook(sandbox, "text")
    sandbox.write({f"{n}.txt": f"needle {n}\n" for n in range(150)})
    sandbox.model.answers.append(Answer((), [("grep", {"pattern": "needle"})], "tool_calls"))
    assert "needle 149" in sandbox.ask("Look") and len(inputs()) <= 6


def test_two_patterns_mask_every_row_of_a_large_table(sandbox):
    sandbox.settings(privacy={"mask_patterns": [r"EMP-\d{6}", r"\w+@\w+\.test", "x*"]})
    table = "".join(f"EMP-{n:06},user{n}@shop.test,ok\n" for n in range(50_000))
    assert sandbox.scope().gate.mask(table) == "[masked: pattern],[masked: pattern],ok\n" * 50_000


def test_a_pattern_for_one_character_gives_a_run_one_mask(sandbox):
    sandbox.settings(privacy={"mask_patterns": [r"\d", "masked"]})
    gate = sandbox.scope().gate
    assert gate.mask("a 12345 b") == gate.mask("a [masked: pattern] b") == "a [masked: pattern] b"


@pytest.mark.parametrize(
    ("pattern", "cause"), [("EMP-(", "not a valid regular expression"), ("(a|aa)+$", "ran for over")]
)
async def test_a_wrong_pattern_gives_one_diagnostic_and_nothing_is_sent(sandbox, editor, pattern, cause):
    sandbox.settings(sources=["rules", "memory", "environment", "open_files"])
    slow = "a" * 80 + "!"
    sandbox.write({f"{n}.txt": f"{n} {slow}" for n in range(5)})
    sandbox.write({"AGENTS.md": slow, ".ampersat/config.toml": f"privacy.mask_patterns = ['{pattern}']"})
    chat = editor.open(conversation(*[slow] * 20) + f"{YOU}\n\n{slow} @0.txt @1.txt @2.txt @3.txt @4.txt")
    await chat.diagnostic("settings")
    chat.type(" more")
    await chat.hover("more")
    await chat.hints()
    assert len([found for found in chat.diagnostics() if cause in found.message]) == 1
    await chat.send()
    assert not sandbox.model.requests


def test_a_pattern_that_ran_out_of_time_is_not_tried_on_the_next_text(monkeypatch):
    monkeypatch.setattr(patterns, "PATTERN_SECONDS", 0.01)
    stalling = patterns.MaskPatterns(["(a|aa)+$"])
    for text in ("a" * 80 + "!", "b"):
        with pytest.raises(SettingsError, match="simplify it"):
            stalling.find(text)


FORGETFUL = """
from typing import Any
from ampersat.backends import client, embeddings, interface, request
from ampersat.cli import terminal
from ampersat.conversation.view import ChatView
from ampersat.lsp import clipboard
from ampersat.prompt import expansion
from ampersat.store import record_store, records, terminal_logs

async def route(x: Any, raw: interface.Request, view: ChatView, record: records.Record) -> None:
    client.ModelClient().stream(x, raw)
    request.request_body(x, raw)
    embeddings.embed(x, x, x, x, ["text"], x)
    await view.copy("text")
    await clipboard.copy_text(x, x, "text")
    terminal.print_released("text")
    expansion.Expansion((((0, 0), "text"),), ())
    record_store.save(x, (record, None))
    terminal_logs.save(x, terminal_logs.RecordedRun("ls", "text", 0, 0))
"""


@pytest.mark.slow
def test_a_route_that_forgets_the_gate_fails_the_type_check(tmp_path):
    (tmp_path / "route.py").write_text(FORGETFUL)
    command = [sys.executable, "-m", "mypy", tmp_path / "route.py"]
    output = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True).stdout
    assert output.count('expected "Released[') == FORGETFUL.count("\n    "), output
