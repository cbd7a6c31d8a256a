"""The budget ladder, judged by what reaches the model."""

import asyncio
import random
import re

import pytest

from ampersat import tokens
from ampersat.chat.file import parse
from ampersat.conversation.send import send
from ampersat.conversation.view import ChatView
from ampersat.errors import RefusedError
from ampersat.prompt.explain.items import items
from ampersat.settings.sources import SOURCE_NAMES
from ampersat.workspace.buffers import Buffer
from tests.support.model_server import Answer, words_in
from tests.support.sandbox import conversation

SIZES = (3, 40, 400, 2500)


def code(name, lines):
    return "".join(f"{name}_{n} = {n}\n" for n in range(lines))


class Watched(ChatView):
    def on_plan(self, plan):
        self.plan = plan


def random_chat(chance):
    """Its text, each message's words, and the replies and files that are pinned."""
    texts, words, pinned = [], [], []
    for turn in range(chance.choice([0, 1, 3, 10, 40])):
        words.append(f"Rule {turn} is to stay in view.")
        reply = f"Reply {turn}. " + "It goes on and on. " * chance.choice([1, 20, 200]) + f"End {turn}."
        pin = chance.random() < 0.08
        size = chance.choice([None, chance.choice(SIZES)])
        pinned += [reply, code(f"f{size}", size or 0)] * pin
        texts += [words[-1] + f" @f{size}.txt" * bool(size) + "\n/pin" * pin, reply]
    mentions = " ".join(f"@f{size}.txt" for size in chance.sample(SIZES, chance.randint(0, 3)))
    words.append(f"Now {mentions} " + "please " * chance.choice([1, 1, 300, 3000]) + "answer.")
    return conversation(*texts, words[-1]), words, pinned


@pytest.mark.parametrize("seed", range(60))
def test_a_random_turn_fits_or_is_refused_and_keeps_what_must_stay(sandbox, seed):
    chance = random.Random(seed)
    sandbox.settings(window=chance.choice([2000, 3000, 8000, 32_000, 1_000_000]), sources=["open_files", "rules"])
    sandbox.write({"AGENTS.md": "Always use tabs.\n", **{f"f{size}.txt": code(f"f{size}", size) for size in SIZES}})
    project, (text, words, pinned) = sandbox.project(), random_chat(chance)
    opened, content = sandbox.root / "open.txt", code("open", 200)
    project.workspace.editor.put(Buffer(opened.as_uri(), opened, opened.name, content, content))
    view = Watched(parse(text))
    try:
        asyncio.run(send(project, view))
    except RefusedError as refusal:
        needed, budget = (int(n.replace(",", "")) for n in re.findall(r"(?:takes|budget is) ([\d,]+)", str(refusal)))
        assert needed > budget and view.chat.text == text and not sandbox.model.requests
        assert sum(map(tokens.count, [*pinned, *words])) > budget / 2
        return
    sent, listed = sandbox.model.last, items(view.plan)
    assert all(tokens.count(words_in(request)) <= view.plan.budget for request in sandbox.model.requests)
    assert tokens.count(sent) <= view.plan.tokens <= view.plan.budget
    assert [kept for kept in (*words, *pinned, "Always use tabs.") if kept not in sent] == []
    if any(item.source == "mention" and "over the budget" in item.why for item in listed):
        assert not [item for item in listed if item.source in set(SOURCE_NAMES) - {"rules"} and item.tokens]
    assert [m.body.text for m in view.chat.messages if m.role != "summary"][:-2] == [
        message.body.text for message in parse(text).messages
    ]


def states(explained, source):
    return [item["state"] for item in explained["items"] if item["source"] == source]


def test_old_attachments_go_before_any_reply_is_summarised(sandbox):
    sandbox.settings(window=16_000, tools=False)
    sandbox.write({f"f{n}.txt": code(f"f{n}", 400) for n in range(5)})
    turns = [text for n in range(4) for text in (f"Look at @f{n}.txt", f"Reply {n}.")]
    explained = sandbox.explain(conversation(*turns, "And @f4.txt"))
    sent = words_in(explained["request"])
    assert "compressed" in states(explained, "history") and states(explained, "mention") == ["sent"]
    assert all(f"Reply {n}." in sent for n in range(4)) and "f1_0" not in sent and "f3_399" in sent


def test_long_output_is_shortened_before_a_file_is_cut(sandbox):
    sandbox.settings(window=8000, tools=False)
    sandbox.write({"f.txt": code("f", 450), "log": code("log", 600)})
    sandbox.run("run", "--", "cat", "log")
    explained = sandbox.explain("@f.txt @>last")
    assert states(explained, "mention") == ["sent", "cut"]
    assert re.search(r"log_0 .*tokens omitted.*log_599", words_in(explained["request"]), re.DOTALL)


def test_no_compact_refuses_rather_than_shrinks(sandbox):
    sandbox.settings(window=4000)
    sandbox.write({"f.txt": code("f", 2000)})
    assert "/no-compact forbids" in sandbox.send("/no-compact\n@f.txt", fails=True).stderr
    assert not sandbox.model.requests


def test_an_overflow_is_fitted_again_once_and_fetches_no_page_twice(sandbox):
    sandbox.model.pages["/view"] = "text/plain", code("view", 2000)
    sandbox.model.answers.append(Answer(status=400, error={"code": "context_length_exceeded", "message": "too long"}))
    assert "fitted again" in sandbox.send(f"@!{sandbox.model.url}/view").stderr
    first, second = map(words_in, sandbox.model.requests)
    assert len(second) < len(first) and sandbox.model.fetched.count("/view") == 1
