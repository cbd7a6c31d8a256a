"""The JSON that the command line prints, and the words in it that programs branch on."""

import json
import re
from http.server import BaseHTTPRequestHandler

import pytest

from tests.released.shapes import ITEM, NULL, NUMBER, USAGE, check
from tests.support.model_server import Answer
from tests.support.sandbox import YOU, conversation

REQUEST = {
    "model": "scripted",
    "messages": [{"role": str, "content": str}],
    "max_tokens": int,
    "stream": True,
    "stream_options": {"include_usage": True},
    "tools": [{"type": "function", "function": {"name": str, "description": str, "parameters": dict}}],
}
EXPLAINED = {"tokens": int, "budget": int, "items": [ITEM], "notes": [str], "exchanges": list, "request": REQUEST}


def code(name, lines):
    return "".join(f"{name}_{n} = {n}\n" for n in range(lines))


def fates(explained):
    """Each item's source, label, state and reason, with N for a number of tokens."""
    return {
        (item["source"], item["label"], item["state"], re.sub(r"[\d,]+ tokens", "N tokens", item["why"]))
        for item in explained["items"]
    }


def window_from(sandbox):
    return re.match(r"The window is [\d,]+ tokens, from (.+?)\. Counts", sandbox.explain("Hi")["notes"][0])[1]


def test_explain_gives_each_mention_its_state_and_reason(sandbox):
    sandbox.settings(mention_limit=300, mention_style="reference")
    sandbox.write({"a.py": code("a", 20), "big.py": code("b", 400), ".env": "A=1\n"})
    explained = sandbox.explain("@a.py @a.py @a.py:2-19 @big.py @.env @missing.py")
    check(explained, EXPLAINED | {"exchanges": []})
    assert fates(explained) >= {
        ("system", "system prompt", "sent", ""),
        ("system", "tools", "sent", "read_file, grep, list_dir, find_symbol, search, remember, explore"),
        ("mention", "a.py", "sent", ""),
        ("mention", "@a.py", "sent", "already mentioned"),
        ("mention", "a.py:2-19", "sent", "a pointer to lines above"),
        ("mention", "big.py", "cut", "over mention_limit (N tokens in full)"),
        ("draft", "your words", "sent", ""),
    }
    assert {fate[1:3] for fate in fates(explained)} >= {("@.env", "denied"), ("@missing.py", "unresolved")}


def test_explain_names_the_automatic_sources_and_why_a_piece_was_dropped(sandbox):
    sandbox.settings(sources=["rules", "memory", "search", "graph", "codemap", "environment"], exclude=["set.py"])
    rule = "then: {always_include: [{path: always.py}, {path: set.py}], exclude: [{path: ruled.md}]}"
    files = {f"{name}.py": f"def heron_{name}():\n    return 'heron'\n" for name in ("set", "found", "always")}
    files |= {
        "a.py": "from b import wade\n\nheron = wade()\n",
        "b.py": "def wade():\n    return 1\n",
    }
    files |= {".ampersat/rules/a.yaml": rule, ".ampersat/memory/heron.md": "The heron is grey.\n"}
    sandbox.commit(files | {".ampersat/memory/ruled.md": "The heron is tall.\n"})
    found = fates(sandbox.explain("Where is the heron of @a.py?"))
    sent = {source for source, _, state, _ in found if state == "sent"}
    assert sent >= {"rules", "memory", "search", "graph", "codemap", "environment"}
    reasons = {why.rpartition("; ")[2] for _, _, state, why in found if state == "dropped"}
    assert reasons >= {"excluded by a setting", "excluded by a rule", "already in the prompt"}, found


def test_explain_names_the_limit_that_a_piece_is_over(sandbox):
    sandbox.settings(window=4000, sources=["rules", "environment"], automatic_limit=1)
    sandbox.write({"AGENTS.md": code("rule", 600), "big.py": code("b", 900)})

    def limits(draft):
        return {(source, state, why.rpartition("; ")[2]) for source, _, state, why in fates(sandbox.explain(draft))}

    assert limits("Hi") >= {
        ("rules", "cut", "over a quarter of the budget (N tokens in full)"),
        ("environment", "dropped", "over automatic_limit (N tokens in full)"),
    }
    assert ("mention", "cut", "over the budget (N tokens in full)") in limits("@big.py")


def test_explain_says_what_became_of_each_earlier_turn(sandbox):
    sandbox.settings(window=4000)
    sandbox.write({"a.py": code("a", 200), "b.py": code("b", 200)})
    slimmed = sandbox.explain(conversation("Keep\n/pin", "Yes.", "@a.py", "Yes.", "And?", "Yes.", "@b.py"))
    assert fates(slimmed) >= {
        ("history", "turn 1", "sent", "pinned"),
        ("history", "turn 2", "compressed", "its attachments are placeholders"),
    }
    turns = (text for n in range(60) for text in (f"Question {n}: " + "why so? " * 15, "Because. " * 60))
    assert {(source, state, why) for source, _, state, why in fates(sandbox.explain(conversation(*turns, "So?")))} >= {
        ("history", "compressed", "summarised; your words stay"),
        ("history", "dropped", "summarised; your earlier words outgrew half the budget"),
        ("history", "pending", ""),
    }


def test_explain_of_a_sent_turn_has_its_tool_calls_and_the_next_draft_its_stale_files(sandbox, model):
    sandbox.write({"a.py": code("a", 30)})
    model.answers = [Answer((), (("read_file", {"path": "a.py"}),))]
    sandbox.send("@a.py")
    exchange = {"name": "read_file", "arguments": {"path": "a.py"}, "result": str, "is_error": False}
    turn = json.loads(sandbox.run("explain", "a.chat.md", "--json", "--turn", "1").stdout)
    check(turn, EXPLAINED | {"exchanges": [exchange]})
    sandbox.write({"a.py": code("a", 31)})
    assert ("history", "changes to a.py", "sent", "stale") in fates(sandbox.explain(sandbox.read() + "And now?"))


def test_notes_and_standard_error_start_with_the_severity(sandbox, model):
    sandbox.settings(provider={"api": "chat-completions", "base_url": f"{model.url}/v1"})
    sandbox.commit({"a.py": "x = 1\n"})
    sandbox.write({"new.py": "y = 1\n", "a.chat.md": f"{YOU}\n\n@missing.py @$diff\n"})
    done = sandbox.run("explain", "a.chat.md", "--json")
    assert {note.partition(": ")[0] for note in json.loads(done.stdout)["notes"]} >= {"warning", "info", "hint"}
    assert re.search(r"^warning: ", done.stderr, re.MULTILINE)
    assert sandbox.run("explain", "a.chat.md", "--json", "--turn", "9", fails=True).stderr.startswith("error: ")


def test_explain_says_where_the_window_size_came_from(sandbox, model):
    assert window_from(sandbox) == "your settings"
    sandbox.settings(provider={"api": "chat-completions", "base_url": f"{model.url}/v1"})
    assert window_from(sandbox) == "an assumption"
    model.pages["/v1/models"] = ("application/json", '{"data": [{"id": "scripted", "max_model_len": 32000}]}')
    assert window_from(sandbox) == "the server"
    overflow = "This model's maximum context length is 9000 tokens."
    model.answers = [Answer(status=400, error={"message": overflow})]
    sandbox.write({"big.py": code("b", 2000)})
    sandbox.ask("@big.py")
    assert window_from(sandbox) == "an overflow"


@pytest.mark.parametrize(
    ("most", "parameters", "origin"),
    [
        (8000, "", "the model's maximum"),
        (99_000, "num_ctx 9000", "the model file"),
        (99_000, "", "the default for Ollama"),
    ],
)
def test_explain_says_where_the_window_size_of_an_ollama_model_came_from(sandbox, model, most, parameters, origin):
    class Ollama(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.end_headers()
            facts = {"general.architecture": "a", "a.context_length": most}
            self.wfile.write(json.dumps({"model_info": facts, "parameters": parameters}).encode())

    model.RequestHandlerClass = Ollama
    sandbox.settings(provider={"api": "ollama", "base_url": model.url})
    assert window_from(sandbox) == origin


def test_search_gives_each_hit_its_place_and_score(sandbox):
    sandbox.write({"a.py": "def heron():\n    return 1\n"})
    hits = json.loads(sandbox.run("search", "heron", "--json").stdout)
    check(hits, [{"path": "a.py", "start_line": 1, "end_line": 2, "score": NUMBER}])


def test_eval_gives_the_scores_and_every_run(priced, model):
    priced.write({"tasks.yaml": priced.read("tasks.yaml") + "\nrepeats: 2"})
    model.answers = [Answer(("A",), finish="length", usage=model.usual.usage)]
    results = json.loads(priced.run("eval", "tasks.yaml", "--json").stdout)
    variant = {"variant": "inline + few", "right": 1, "runs": 2, "stopped": 1, "estimated": False}
    variant |= {"interval": [NUMBER, NUMBER], "by_question": [0.5], "price": float, "round_trips": 1}
    variant |= {"input_tokens": 1000, "output_tokens": 10, "cached_share": 0.25}
    run = {"question": "Which bird is in @a.py?", "variant": "inline + few", "key": str, "usage": USAGE}
    run |= {"requests": 1, "price": float, "finished": True, "estimated": False}
    runs = [
        run | {"right": False, "reply": "A", "stopped": "the reply ended early (length)"},
        run | {"right": True, "reply": "A heron.", "stopped": NULL},
    ]
    check(results, {"model": "test/scripted", "complete": True, "variants": [variant], "verdict": str, "runs": runs})


def test_eval_names_its_variants_after_the_styles_and_gives_null_for_an_unknown_price(sandbox, model):
    sandbox.write({"tasks.yaml": "tasks: [{question: 'Which?', expect: [heron]}]"})
    model.usual = Answer(("No.",), finish="content_filter")
    results = json.loads(sandbox.run("eval", "tasks.yaml", "--json", "--yes").stdout)
    unpriced = {"price": None, "estimated": True}
    check(results["variants"], [unpriced | {"variant": name} for name in ("inline", "numbered", "path", "read")])
    check(results["runs"], [unpriced | {"stopped": "the reply ended early (refusal)"}])
