"""What one release writes and the next reads. Most fields have defaults, so a renamed one would be lost in silence."""

import contextlib
import io
import json
import sqlite3
import zlib

from PIL import Image

from tests.released.shapes import ITEM, NULL, USAGE, check
from tests.support.model_server import Answer
from tests.support.raw_client import RawClient
from tests.support.sandbox import eventually

SENT = {"label": str, "text": str, "tag": str, "style": str, "cut": bool, "path": str | NULL, "lines": list | NULL}
SENT |= {"total_lines": int | NULL, "shown": list, "original": str | NULL, "names": list, "image": list | NULL}
FIRST_PROMPT = (
    "You are helping a programmer with their project. Tagged blocks hold files and other material, for reference; "
    "the programmer's own message comes after them. Be direct and brief. Cite code as path:line, and put a file's "
    "path after the language on a code block that changes it. Say so if you need something that is not shown."
)
# The key is a digest of the model, the system prompt, the settings compared, the question and what it mentions.
RUN = {
    "key": "0970eda212f8d12bae2b8ce2-0",
    "reply": "A heron.",
    "usage": {"input": 1000, "output": 10, "cached": 250, "written": 0},
    "requests": 1,
    "price": 0.00101,
    "finished": True,
    "stopped": None,
    "estimated": False,
}


def stored(sandbox, pattern):
    (file,) = sandbox.home.glob(f"state/projects/project-*/{pattern}")
    return file


def turns(sandbox):
    """Each turn's record and details, oldest first."""
    with contextlib.closing(sqlite3.connect(stored(sandbox, "records.sqlite3"))) as db:
        texts = {
            f"#{digest}": zlib.decompress(data).decode() for digest, data in db.execute("SELECT hash, data FROM texts")
        }
        rows = db.execute("SELECT record, details FROM turns ORDER BY created").fetchall()

    def unpacked(value):
        if isinstance(value, dict):
            return {key: unpacked(inner) for key, inner in value.items()}
        if isinstance(value, str):
            return value[1:] if value.startswith("=") else texts[value]
        return list(map(unpacked, value)) if isinstance(value, list) else value

    return [[unpacked(json.loads(column)) for column in row] for row in rows]


def test_a_turn_is_recorded_under_the_released_names(priced, model):
    provider = {"api": "chat-completions", "base_url": f"{model.url}/v1", "context_window": 64_000, "vision": True}
    sources = ["rules", "codemap", "environment"]
    priced.settings(provider=provider | {"input_price": 1, "output_price": 1}, sources=sources)
    Image.new("RGB", (3, 2)).save(picture := io.BytesIO(), "PNG")
    rule = "then: {always_include: [{path: b.py}]}"
    priced.commit({"AGENTS.md": "Tabs.\n", ".ampersat/rules/a.yaml": rule, "b.py": "def b(): ...\n", "c.py": "c = 1\n"})
    priced.write({"a.png": picture.getvalue(), "c.py": "c = 2\n"})
    model.answers = [Answer((), (("read_file", {"path": "no.py"}),)), model.usual, Answer(finish="length")]
    priced.send("@a.py @a.png @$diff @:./")
    priced.write({"a.py": "bird = 'stork'\n"})
    priced.send("And now?")
    (first, details), (second, _) = turns(priced)

    file = {"tag": "file", "style": "inline", "path": "a.py", "lines": [1, 1], "total_lines": 1, "shown": [[1, 1]]}
    mentions = [
        {"typed": "@a.py", "parts": [SENT | file | {"original": "bird = 'heron'\n"}]},
        {"typed": "@a.png", "parts": [SENT | {"tag": "image", "image": ["image/png", str, 3, 2]}]},
        {"typed": "@$diff", "parts": [SENT | {"tag": "diff", "names": [str]}]},
        {"typed": "@:./", "parts": [SENT | {"tag": "directory"}]},
    ]
    record = {"id": str, "created": float, "model": "test/scripted", "reply": "A heron.", "ending": "complete"}
    record |= {"mentions": mentions, "automatic": [{"source": str, "why": str, "sent": SENT, "role": str}]}
    record |= {"exchanges": [{"name": "read_file", "arguments": {"path": "no.py"}, "result": str, "is_error": True}]}
    record |= {"codemap": str, "codemap_for": "0", "tokens": int, "budget": int, "cached": 250, "price": float}
    check(first, record | {"usage": USAGE, "pile": dict.fromkeys(["system", "mention", "draft", *sources], int)})
    assert {(piece["source"], piece["role"]) for piece in first["automatic"]} >= {
        ("rules", "instructions"),
        ("rules", "included"),
        ("environment", "turn"),
    }
    check(second, {"ending": "incomplete", "changes": [SENT | {"tag": "changed"}], "history": ["3f43481f"]})
    tools = [{"name": str, "description": str, "schema": dict}]
    request = {"body": dict, "messages": [["system", [str]], ["user", [str]]], "tools": tools}
    check(details, {"items": [ITEM], "notes": [str], "request": request})


def test_a_record_names_the_style_of_each_mention(sandbox):
    styles = ["numbered", "path", "read", "reference"]
    sandbox.write({f"{style}.py": "x = 1\n" for style in styles})
    with RawClient(sandbox.root) as client:
        client.open("")
        for number, style in enumerate(styles, 1):
            client.notify(
                "workspace/didChangeConfiguration", settings={"ampersat": {"settings": {"mention_style": style}}}
            )
            client.type(f"@{style}.py")
            client.command("send")
            eventually(lambda number=number: client.text.count("Understood.") == number and client.is_idle())
    assert [record["mentions"][0]["parts"][0]["style"] for record, _ in turns(sandbox)] == styles


def test_an_evaluation_writes_the_released_journal_and_resumes_from_one(priced, model):
    priced.write({".ampersat/agents/first.md": FIRST_PROMPT, ".ampersat/config.toml": 'agent = "first"'})
    priced.run("eval", "tasks.yaml")
    journal = stored(priced, "evals/*.jsonl")
    check(json.loads(journal.read_text()), RUN | {"price": float})
    earlier = RUN | {"reply": "A grey heron.", "stopped": "it was cut", "estimated": True}
    earlier["usage"] = {"input": 4, "output": 3, "cached": 2, "written": 1}
    journal.write_text(f"\n{json.dumps(earlier)}")
    check(json.loads(priced.run("eval", "tasks.yaml", "--json").stdout)["runs"], [earlier])
    assert len(model.requests) == 1


def test_a_command_is_logged_under_the_released_names(sandbox):
    sandbox.run("run", "--", "sh", "-c", "echo heron; exit 3", fails=True)
    log = {"command": str, "output": str, "exit_code": 3, "ended_at": float, "folder": str, "note": str | NULL}
    check(json.loads(stored(sandbox, "terminal/*.json").read_text()), log)


def test_an_approved_path_is_kept_under_the_released_names(sandbox):
    sandbox.write({"../outside.py": "x = 1\n", "a.chat.md": "Hi"})
    sandbox.run("explain", "a.chat.md", "--json", "--allow", "../outside.py")
    approvals = json.loads(stored(sandbox, "approvals.json").read_text())
    check(approvals, {"format": 1, "paths": [str(sandbox.root.parent / "outside.py")]})
