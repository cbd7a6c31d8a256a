"""Every request gets an answer, and the server goes on."""

import random

import pytest
from lsprotocol import types

from tests.support.raw_client import RawClient
from tests.support.sandbox import conversation, eventually

JUNK = [None, -1, 2**40, 1.5, True, "", "x", "\ud83d", [], [None], {}, {"uri": 3}, {"line": -1, "character": "a"}]
REQUESTS = sorted(m for m, (_, response, *_) in types.METHOD_TO_TYPES.items() if response and "/" in m)


@pytest.fixture
def client(sandbox):
    with RawClient(sandbox.root) as client:
        client.open(conversation("@a.py", "In a.py:1\n```py\nx\n```", "@"))
        yield client
        assert client.is_idle()


@pytest.mark.parametrize(
    ("body", "key", "code"),
    [
        (b"{not json", None, -32700),
        (b"\xff\xfe", None, -32700),
        (b"[" * 100_000, None, -32700),
        (b"[]", None, -32600),
        (b'{"id": "a"}', "a", -32600),
        (b'{"id": "a", "method": 7}', "a", -32600),
        (b'{"id": "a", "method": "no/such"}', "a", -32601),
        (b'{"id": "a", "method": "textDocument/hover"}', "a", -32602),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_broken_message_gets_the_protocols_error(client, body, key, code):
    assert client.exchange(body, key)["error"]["code"] == code


def test_a_request_before_initialize_is_refused(sandbox):
    with RawClient(sandbox.root, initialize=False) as client:
        assert client.ask("textDocument/hover", {})["error"]["code"] == -32002


def test_any_request_with_any_params_is_answered(client):
    chance = random.Random(0)
    for method in [*REQUESTS, "ampersat/chats", "ampersat/newChat", "ampersat/models", "ampersat/mention"] * 8:
        at = {"line": chance.choice([0, 2, 6, 999]), "character": chance.choice([0, 2, 999])}
        params = {"textDocument": {"uri": client.uri}, "position": at, "range": {"start": at, "end": at}}
        params |= {"context": {"diagnostics": [], "triggerKind": 1}, "uri": client.uri}
        params[chance.choice([*params, "other"])] = chance.choice(JUNK)
        assert client.ask(method, params).keys() & {"result", "error"}


def test_any_command_with_any_arguments_is_answered_and_deletes_nothing(sandbox, client):
    with RawClient(sandbox.root, initialize=False) as other:
        listed = other.request("initialize", capabilities={})["capabilities"]["executeCommandProvider"]["commands"]
    chance, before = random.Random(0), client.text
    for command in listed * 12:
        arguments = [chance.choice([client.uri] * 30 + JUNK), *chance.choices(JUNK, k=chance.randint(0, 3))]
        answer = client.ask("workspace/executeCommand", {"command": command, "arguments": arguments})
        assert answer.keys() & {"result", "error"}
        client.command("stop")
    remaining = iter(client.text)
    assert all(character in remaining for character in before)


@pytest.mark.parametrize("method", ["ampersat/editorState", "ampersat/terminal", "ampersat/keys"])
def test_a_malformed_notification_spoils_no_later_send(sandbox, client, method):
    chance = random.Random(0)
    names = ("tabs", "active", "selection", "problems", "command", "output", "exitCode", "cwd", "keys")
    for _ in range(100):
        client.notify(method, **{name: chance.choice(JUNK) for name in chance.sample(names, 4)})
    client.type("@$problems @$selection @$open @>last")
    client.command("send")
    eventually(lambda: "Understood." in client.text and client.is_idle())
