"""A crash is shown to the user once, and fails the test in which it happens."""

import subprocess
import sys

import pytest

from ampersat.crashes import crash_file, record_crash
from tests.support.raw_client import RawClient
from tests.support.sandbox import eventually, fail_if_crashed

BROKEN = """
import importlib, sys
def crash(*_, **__):
    raise KeyError("hunter2")
module, name, *sys.argv[1:] = sys.argv[1:]
setattr(importlib.import_module(f"ampersat.{module}"), name, crash)
from ampersat.cli import main
main()
"""


def broken(module, name, *arguments):
    """The command line of an Ampersat in which one function always crashes."""
    return sys.executable, "-c", BROKEN, module, name, *arguments


def shown(client):
    return [each["params"]["message"] for each in list(client.heard) if each["method"] == "window/showMessage"]


def hover(client):
    assert client.about("hover", position=client.position(0)) is None


def ask_for_chats(client):
    assert "error" in client.ask("ampersat/chats", {})


def report_state(client):
    client.notify("ampersat/editorState", selection={"uri": "untitled:1", "first": 1, "last": 1, "text": "x"})


def take_crash():
    with pytest.raises(pytest.fail.Exception, match="KeyError") as failure:
        fail_if_crashed(crash_file())
    return str(failure.value)


@pytest.mark.parametrize(
    ("module", "name", "provoke"),
    [
        ("lsp.features.hover", "overview", hover),
        ("store.chat_search", "saved_chats", ask_for_chats),
        ("workspace.buffers", "Selection", report_state),
        ("prompt.explain.notices", "notices", lambda client: client.type("a")),
    ],
)
def test_the_editor_is_told_once_and_the_server_goes_on(sandbox, module, name, provoke):
    with RawClient(sandbox.root, broken(module, name, "serve")) as client:
        client.open("Hello")
        for _ in range(3):
            provoke(client)
            eventually(lambda: shown(client))
            assert client.is_idle()
    [message] = shown(client)
    assert "internal error" in message and "KeyError" in message and str(crash_file()) in message
    assert "in crash" in take_crash()


def test_each_send_that_crashes_says_so(sandbox):
    with RawClient(sandbox.root, broken("conversation.send", "send", "serve")) as client:
        client.open("Hello")
        for _ in range(2):
            client.command("send")
            eventually(client.is_idle)
    assert ["KeyError while sending" in message for message in shown(client)] == [True, True]
    take_crash()


def test_a_command_names_the_crash_file_and_shows_no_traceback(sandbox):
    done = subprocess.run(
        broken("store.approvals", "revoke", "trust", "--revoke"), cwd=sandbox.root, capture_output=True
    )
    assert done.returncode == 1 and str(crash_file()) in done.stderr.decode() and b"Traceback" not in done.stderr
    take_crash()


def test_the_exceptions_message_is_neither_stored_nor_shown():
    secret = "".join(reversed("2retnuh"))
    message = record_crash(KeyError(secret), "testing")
    assert secret not in message + take_crash()
