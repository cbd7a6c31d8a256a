"""A client gets only what it announces."""

import itertools
from concurrent.futures import Future

import pytest

from ampersat.lsp.progress_bar import ProgressBar
from ampersat.progress import Progress
from tests.support.raw_client import RawClient
from tests.support.sandbox import eventually


@pytest.fixture
def start(sandbox):
    sandbox.write({"a_b.py": "x = [1] * 2\n"})
    with RawClient(sandbox.root, initialize=False) as client:

        def start(text, **capabilities):
            client.request("initialize", processId=None, rootUri=sandbox.root.as_uri(), capabilities=capabilities)
            client.notify("initialized")
            client.open(text)
            return client

        yield start


def heard(client, method):
    return [message["params"] for message in client.heard if message["method"] == method]


def test_a_client_without_apply_edit_is_told_so_and_nothing_is_paid_for(start, sandbox):
    client = start("Hello")
    client.command("send")
    said = eventually(lambda: heard(client, "window/showMessage") + heard(client, "window/showMessageRequest"))
    assert "workspace.applyEdit" in said[0]["message"] and "ampersat send" in said[0]["message"]
    assert not heard(client, "workspace/applyEdit") and not sandbox.model.requests


def test_a_hover_is_plain_text_unless_markdown_is_announced(start):
    client = start("See @a_b.py", textDocument={"hover": {"contentFormat": ["plaintext"]}})
    contents = client.about("hover", position=client.position(6))["contents"]
    assert contents["kind"] == "plaintext" and contents["value"].startswith("@a_b.py · ")
    assert "\nx = [1] * 2\n" in contents["value"] and "```" not in contents["value"]


def test_without_literals_each_action_is_a_command_and_a_quick_fix_still_edits(start):
    client = start("See @a_c.py", workspace={"applyEdit": True})
    where = {"start": client.position(6), "end": client.position(6)}

    def offered():
        actions = client.about("codeAction", range=where, context={"diagnostics": []})
        assert all(isinstance(action["command"], str) and "edit" not in action for action in actions)
        return [action for action in actions if action["title"] == "Change to @a_b.py"]

    [fix] = eventually(offered)
    client.request("workspace/executeCommand", command=fix["command"], arguments=fix["arguments"])
    [request] = eventually(lambda: heard(client, "workspace/applyEdit"))
    span = {"start": client.position(4), "end": client.position(11)}
    assert request["edit"]["changes"] == {client.uri: [{"range": span, "newText": "@a_b.py"}]}

    client.replace(0, 0, "Now ")
    client.request("workspace/executeCommand", command=fix["command"], arguments=fix["arguments"])
    eventually(lambda: len(heard(client, "window/showMessage")) == 2)
    assert len(heard(client, "workspace/applyEdit")) == 1


class Connection:
    """Stands for a client that creates each bar at once."""

    def __init__(self):
        self.sent = []

    def send_request(self, method, params):
        (created := Future()).set_result(None)
        return created

    def notify(self, method, params):
        self.sent.append((params.token, params.value.kind, getattr(params.value, "percentage", None)))


def test_a_bar_has_percentages_from_its_beginning_or_never_and_they_only_rise():
    bar = ProgressBar(connection := Connection(), "Ampersat", None)
    bar.show(None)
    for fraction in (None, 0.0, 0.5, 0.25, None):
        bar.show(Progress("Working", fraction))
    bar.end()
    bars = [[step[1:] for step in steps] for _, steps in itertools.groupby(connection.sent, lambda step: step[0])]
    assert bars == [
        [("begin", None), ("report", None), ("end", None)],
        [("begin", 0), ("report", 50), ("end", None)],
        [("begin", 25), ("end", None)],
        [("begin", None), ("end", None)],
    ]
