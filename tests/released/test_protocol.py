"""What docs/protocol.md promises to the authors of clients, as it goes over the wire."""

import threading

import pytest

from tests.released.shapes import NULL, check
from tests.support.model_server import Answer
from tests.support.raw_client import RawClient
from tests.support.sandbox import YOU, conversation, eventually

COMMANDS = """send stop explain retry continue pin unpin fork compact copy setModel expand
    apply approve exclude fetch keep preview remember restore run stopRun
    applyAll applyAt copyBlock askExact insertAtCursor rerun undo"""
POSITION = {"line": int, "character": int}
RANGE = {"start": POSITION, "end": POSITION}
ERROR, WARNING, INFO, HINT = 1, 2, 3, 4


@pytest.fixture
def client(sandbox):
    sandbox.commit({"a.py": "x = 1\ny = 2\n"})
    with RawClient(sandbox.root) as running:
        yield running


def heard(client, method, wanted=lambda _: True):
    """The params of such messages, once there is one."""
    return eventually(lambda: [m["params"] for m in client.heard if m["method"] == method and wanted(m["params"])], 20)


def execute(client, name, *arguments):
    return client.request("workspace/executeCommand", command=f"ampersat.{name}", arguments=[client.uri, *arguments])


def answered(client, model, name, *arguments):
    """Runs a command that calls the model, to its end."""
    before = len(model.requests)
    assert execute(client, name, *arguments) is None
    eventually(lambda: len(model.requests) > before and client.is_idle(), 20)


def diagnosed(client, *expected):
    """Waits until each code has been published with its severity."""
    for code, severity in expected:
        shape = {"code": code, "severity": severity, "source": "ampersat"}.items()
        heard(
            client, "textDocument/publishDiagnostics", lambda p, s=shape: any(d.items() >= s for d in p["diagnostics"])
        )


def test_the_server_advertises_its_commands_and_token_legend(sandbox):
    with RawClient(sandbox.root, initialize=False) as client:
        result = client.request("initialize", processId=None, rootUri=sandbox.root.as_uri(), capabilities={})
        client.open(f"{YOU}\n/pin\n@:./\n")
        colours = client.about("semanticTokens/full")["data"]
    check(result["serverInfo"], {"name": "ampersat", "version": str})
    offered = result["capabilities"]
    assert set(offered["executeCommandProvider"]["commands"]) >= {f"ampersat.{name}" for name in COMMANDS.split()}
    assert offered["semanticTokensProvider"]["legend"]["tokenTypes"][:3] == ["macro", "keyword", "comment"]
    assert colours[3::5] == [2, 1, 0]


def test_a_send_is_reported_placed_explained_and_copied(client, model):
    model.answers = [Answer(held={0: (release := threading.Event())})]
    client.open(f"{YOU}\n\n@a.py")
    status = {"uri": client.uri, "model": "test/scripted", "tokens": int, "budget": int, "text": str}
    status |= {"estimated": True, "refused": False}
    check(heard(client, "ampersat/status")[0], status | {"sending": False, "activity": None})
    assert execute(client, "send") is None
    check(
        heard(client, "ampersat/status", lambda p: p["sending"]), [status | {"sending": True, "activity": str | NULL}]
    )
    release.set()
    eventually(lambda: "Understood." in client.text and client.is_idle())
    place = {"uri": client.uri, "version": int, "range": RANGE, "text": str, "group": str, "follow": bool}
    check(heard(client, "ampersat/place"), [place])

    client.type("And?")
    assert execute(client, "explain") is None and execute(client, "copy") is None
    bar = {"budget": int, "cached": int}
    turns = [
        bar | {"label": label, "sources": [{"name": name, "tokens": int} for name in ("system", middle, "draft")]}
        for label, middle in (("turn 1", "mention"), ("draft", "history"))
    ]
    check(heard(client, "ampersat/pile"), [{"uri": client.uri, "report": str, "turns": turns}])
    check(heard(client, "ampersat/clipboard"), [{"text": str}])


def test_commands_take_their_released_arguments(client, model):
    client.open(conversation("One?", "Yes. " * 200, "Two?", "No. " * 200, "Three?", "Well", ""))
    for name, argument, done in (
        ("pin", 1, lambda: " pin " in client.text),
        ("unpin", 1, lambda: " pin " not in client.text),
        ("setModel", "test/other", lambda: "model: test/other" in client.text),
        ("fork", 1, lambda: list(client.root.parent.glob("**/*.chat.md"))),
    ):
        assert execute(client, name, argument) is None
        eventually(done, 20)
    answered(client, model, "retry", 3, "test/third")
    assert model.requests[-1]["model"] == "third"
    answered(client, model, "continue", 3)
    execute(client, "explain", 3)
    assert heard(client, "ampersat/pile")[0]["turns"][-1]["label"] == "turn 3"
    execute(client, "compact", "fast")
    diagnosed(client, ("compacted", INFO))
    assert "chat:summary" in client.text and len(model.requests) == 2


def test_the_requests_of_a_client_have_their_released_params_and_results(client):
    place = {"uri": (client.root / "a.py").as_uri(), "lines": [1, 2]}
    check(client.request("ampersat/mention", **place), {"text": "@a.py:1-2"})
    uri = client.request("ampersat/newChat", near=place["uri"], mention=place)["uri"]
    listed = {"uri": uri, "title": "@a.py:1-2", "branch": "main", "age": "just now"}
    check(client.request("ampersat/chats", near=None), [listed])
    check(client.request("ampersat/models"), [{"id": str, "detail": str}])
    assert client.ask("ampersat/mention", {"uri": "untitled:1"})["error"]["code"] == -32803


def test_what_a_client_reports_reaches_the_model(client, sandbox, model):
    sandbox.settings(sources=["open_files", "recent_edits"])
    sandbox.write({"long.py": "".join(f"line_{n} = {n}\n" for n in range(1, 3001))})
    uri, long = (client.root / "a.py").as_uri(), (client.root / "long.py").as_uri()
    item = {"uri": long, "languageId": "python", "version": 1, "text": sandbox.read("long.py")}
    client.notify("textDocument/didOpen", textDocument=item)
    client.open("@>last @$selection @$problems")
    client.notify(
        "ampersat/editorState",
        tabs=[long],
        active=long,
        cursor={"uri": long, "line": 2000},
        selection={"uri": uri, "first": 2, "last": 2, "text": "y = 2"},
        problems=[{"uri": uri, "line": 1, "severity": "warning", "message": "unused", "source": "lint"}],
    )
    client.notify("ampersat/terminal", command="make all", output=None, exitCode=2, cwd=str(client.root / "sub"))
    assert client.request("ampersat/uncaptured", uri=client.uri) is True
    diagnosed(client, ("uncaptured", WARNING))
    client.notify("ampersat/terminal", output="no rule", note="from the screen", amend=True)
    assert client.request("ampersat/uncaptured", uri=client.uri) is False
    answered(client, model, "send")
    terminal = ("$ make all\nno rule", 'exit_code="2"', '"sub"', "from the screen")
    for words in (*terminal, 'lines="2-2"', "y = 2", "a.py:1: warning: unused (lint)", "line_2000 = "):
        assert words in model.last
    execute(client, "explain", 1)
    assert "open_files" in [source["name"] for source in heard(client, "ampersat/pile")[0]["turns"][0]["sources"]]


def test_a_client_gives_settings_and_keys_at_the_start_and_later(sandbox, model):
    class Watching(model.RequestHandlerClass):
        def do_POST(self):
            keys.append(self.headers["Authorization"])
            super().do_POST()

    keys, model.RequestHandlerClass = [], Watching
    with RawClient(sandbox.root, initialize=False) as client:
        ours = {"experimental": {"ampersat": {"version": 1}}}
        options = {"settings": {"budget": 5000}, "keys": {"test": "first"}}
        client.request("initialize", rootUri=sandbox.root.as_uri(), capabilities=ours, initializationOptions=options)
        client.open("One?")
        assert heard(client, "ampersat/status")[0]["budget"] == 5000
        answered(client, model, "send")
        client.notify("workspace/didChangeConfiguration", settings={"ampersat": {"settings": {"budget": 6000}}})
        heard(client, "ampersat/status", lambda status: status["budget"] == 6000)
        client.notify("ampersat/keys", keys={"test": "second"})
        client.type("Two?")
        answered(client, model, "send")
    assert keys == ["Bearer first", "Bearer second"]


def test_a_draft_has_the_released_diagnostic_codes(client, sandbox, model):
    provider = {"api": "chat-completions", "base_url": f"{model.url}/v1"}
    sandbox.settings(
        provider=provider, sources=["rules"], mention_limit=200, unknown=1, privacy={"mask_patterns": ["heron"]}
    )
    sandbox.write(
        {".env": "A=1\n", "big.py": "x = 1\n" * 300, "bird.txt": "heron\n", ".ampersat/rules/a.yaml": "no: 1"}
    )
    sandbox.write(
        {".ampersat/config.toml": "privacy.hook = ['cat']", "latin.txt": "déjà vu, à côté\n".encode("cp1252")}
    )
    draft = f"@missing.py @.env @big.py @bird.txt @latin.txt @$diff @a.py @./a.py @!{model.url}/page"
    client.open(conversation("@a.py\n```", "Yes.", draft))
    diagnosed(client, *((code, WARNING) for code in ("unresolved", "denied", "cut", "settings", "rule", "untrusted")))
    diagnosed(client, *((code, INFO) for code in ("masked", "model", "no-record", "empty", "encoding")))
    diagnosed(client, ("marker-in-fence", WARNING), ("untracked", HINT), ("pending", HINT), ("advice", HINT))
    model.pages["/page"] = ("text/plain", "A page.")
    execute(client, "fetch", f"{model.url}/page")
    diagnosed(client, ("fetched", HINT))
    client.replace(0, len(client.text), "## Who <!-- chat:nobody -->\n\n" + conversation("many words " * 9000))
    diagnosed(client, ("format", ERROR), ("over-budget", ERROR))


def test_a_reply_has_the_released_diagnostic_codes(client, sandbox, model):
    sandbox.commit({"src/b.py": "class Cache:\n    def evict(self): ...\n" + "x = 1\n" * 60})
    reply = "See src/b.py:900, src/b.py:50, `src/gone.py` and `Cache.vanish()`."
    model.answers = [Answer((), (("remember", {"text": "Tabs."}),)), Answer((reply,))]
    model.answers += [Answer(finish="length"), Answer(status=400, error={"message": "not today"})]
    client.open("@a.py @src/b.py:1-2")
    answered(client, model, "send")
    diagnosed(
        client,
        ("remember", INFO),
        *((code, HINT) for code in ("no-such-line", "never-seen", "no-such-file", "no-such-name")),
    )
    sandbox.write({"a.py": "x = 3\n"})
    client.type("And?")
    answered(client, model, "send")
    diagnosed(client, ("stale", INFO), ("incomplete", WARNING))
    client.type("So?")
    answered(client, model, "send")
    diagnosed(client, ("send-failed", ERROR))


def test_the_prompt_of_another_tool_is_flagged_and_expanded(client):
    item = {"uri": client.uri, "languageId": "ampersat-prompt", "version": 0, "text": "@$log"}
    client.text, client.uri = item["text"], (client.root / "prompt.txt").as_uri()
    client.notify("textDocument/didOpen", textDocument=item | {"uri": client.uri})
    diagnosed(client, ("unexpanded", WARNING))
    assert execute(client, "expand") is None
    eventually(lambda: "Add files" in client.text, 20)
