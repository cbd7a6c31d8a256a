import itertools
import json

import pytest

from ampersat import tokens, tools
from ampersat.backends.client import ModelClient
from ampersat.backends.interface import Finished, Opaque, Reasoning, Request, RequestMessage, Text, ToolCall, Usage
from ampersat.conversation.tool_loop import loop
from ampersat.conversation.tool_loop.loop import TurnEnded
from ampersat.conversation.tool_loop.repetition import TextRepeats
from ampersat.errors import WindowError
from ampersat.notice import Notice
from ampersat.progress import Progress
from ampersat.store.records import ToolExchange
from tests.support.model_server import Answer, words_in
from tests.support.wire import client

USAGE = {"prompt_tokens": 1000, "completion_tokens": 10}
RUT = "I will look at the file once more to be sure. "
TOO_LONG = Answer(status=400, error={"message": "maximum context length is 100 tokens"})


def calling(name, text=(), **arguments):
    return Answer(text, ((name, arguments),), usage=USAGE)


def of(kind, events):
    return [event for event in events if isinstance(event, kind)]


def said(events, code):
    return " ".join(notice.message for notice in of(Notice, events) if notice.code == code)


@pytest.fixture
def converse(sandbox):
    sandbox.write({"a.py": "".join(f"value_{n} = {n}\n" for n in range(5000)), "b.py": "b = 1\n"})

    async def converse(budget=50_000, offered=None):
        scope = sandbox.scope(model=client().describe(sandbox.project().configure().settings, online=False))
        request = Request(
            "Be brief.", (RequestMessage("user", (Text("QUESTION"),)),), tools.specs() if offered is None else ()
        )
        events = [event async for event in loop.run_tool_loop(scope, request, budget, frozenset())]
        await scope.project.models.close()
        return events

    return converse


async def test_each_step_is_shown_counted_and_appended(model, converse):
    both = Answer((), (("grep", {"pattern": "b ="}), ("read_file", "{broken")), usage=USAGE)
    model.answers = [calling("list_dir", ("Looking.",), path="."), both, Answer(("Done.",), usage=USAGE)]
    events = await converse()
    assert "".join(event.text for event in of(Text, events)) == "Looking.\n\nDone."
    assert [event.message for event in of(Progress, events)] == ["Listing .", "Looking for b =", "Reading"]
    assert [(e.name, e.is_error) for e in of(ToolExchange, events)] == [("list_dir", 0), ("grep", 0), ("read_file", 1)]
    assert of(Usage, events) == [Usage(1000, 10)] * 3 and events[-1] == TurnEnded("stop")
    for before, after in itertools.pairwise(model.requests):
        assert after["messages"][: len(before["messages"])] == before["messages"] and after["tools"] == before["tools"]
    assert "{broken" not in json.dumps(model.requests[-1]["messages"][-3])


async def test_reasoning_goes_back_in_place_and_one_cache_mark_moves_forward(converse, monkeypatch):
    requests = []

    async def stream(_client, _model, request):
        requests.append(request.value)
        if len(requests) < 4:
            yield Opaque("anthropic", len(requests))
            yield ToolCall("id", "read_file", {"path": "a.py", "end_line": len(requests)})
        yield Finished("stop")

    monkeypatch.setattr(ModelClient, "stream", stream)
    assert (await converse())[-1] == TurnEnded("stop")
    for request in requests[1:]:
        parts = [part for message in request.messages for part in message.parts]
        assert [part for part in parts if getattr(part, "cache", False)] == parts[-1:]
    assert [m.parts[0].data for m in requests[-1].messages if m.role == "assistant"] == [1, 2, 3]


@pytest.mark.parametrize("budget", [1200, 3000, 20_000])
async def test_no_request_outgrows_the_budget(model, converse, budget):
    model.answers = [
        Answer((), tuple(("read_file", {"path": "a.py", "start_line": 30 * step + n}) for n in range(3)))
        for step in range(20)
    ]
    events = await converse(budget)
    assert len(model.requests) > 1 and "context is full" in events[-1].stopped
    assert max(tokens.count(words_in(r) + json.dumps(r["tools"])) for r in model.requests) <= budget


async def test_a_cycle_of_calls_gets_one_warning_and_then_a_stop(model, converse):
    model.answers = [calling("read_file", path="b.py"), calling("list_dir", path=".")] * 10
    events = await converse()
    assert len(model.requests) == 6 and model.last.count("you will be stopped") == 1
    assert "repeating a tool call" in events[-1].stopped and events[-1].reason == "length"


async def test_a_model_that_heeds_the_warning_finishes(model, converse):
    model.answers = [*[calling("read_file", path="b.py")] * 3, calling("list_dir", path=".")]
    events = await converse()
    assert events[-1].reason == "stop" and not said(events, "limit")


async def test_repeating_text_is_cut_short_warned_and_stopped_even_without_tools(model, converse):
    model.usual = Answer((RUT,) * 500)
    events = await converse(offered=False)
    assert len(model.requests) == 2 and "You are repeating yourself" in model.last
    assert len(of(Text, events)) < 100 and "repeating its text" in events[-1].stopped


@pytest.mark.parametrize(
    ("text", "is_loop"),
    [
        (RUT * 60, True),
        ("".join(f"Step {n} is to {RUT}\n" for n in range(20)) * 8, True),
        ("no " * 5000, True),
        ("```c\n" + "0x00, 0x01, 0x02, 0x03,\n" * 200, False),
        ("".join(f"| {n} | {RUT} |\n" for n in range(500)), False),
        ("=" * 3000, False),
    ],
    ids=["sentence", "list", "word", "data", "table", "rule"],
)
def test_what_counts_as_repeating_text(text, is_loop):
    prose = TextRepeats()
    assert any(prose.repeats(text[at : at + 7]) for at in range(0, len(text), 7)) == is_loop


@pytest.mark.parametrize("obeys", [True, False])
async def test_the_last_step_is_announced_and_kept_to(sandbox, model, converse, obeys):
    sandbox.settings(max_steps=3)
    model.answers = [calling("read_file", path="a.py", end_line=n) for n in range(1, 3 if obeys else 9)]
    events = await converse()
    assert len(model.requests) == 3 and model.last.count("Answer now") == 1
    assert "max_steps" in (said(events, "limit") if obeys else events[-1].stopped)


async def test_spending_is_capped(sandbox, model, converse):
    priced = {"base_url": f"{model.url}/v1", "api": "chat-completions", "input_price": 1000, "output_price": 0}
    sandbox.settings(provider=priced, max_turn_price=3.5)
    model.answers = [calling("read_file", path="a.py", end_line=n) for n in range(1, 9)]
    assert "spending cap of $3.50" in (await converse())[-1].stopped and len(model.requests) == 4


async def test_a_reported_price_is_capped_too(sandbox, model, converse):
    model.answers = [
        Answer((), (("read_file", {"path": "a.py", "end_line": n}),), usage=USAGE | {"cost": 0.6}) for n in range(1, 9)
    ]
    events = await converse()
    assert "spending cap of $2.00" in events[-1].stopped and len(model.requests) == 4 and not said(events, "price")


async def test_a_token_limit_stands_in_for_an_unknown_price_and_the_user_is_told_once(sandbox, model, converse):
    sandbox.settings(max_turn_tokens=3500)
    model.answers = [calling("read_file", path="a.py", end_line=n) for n in range(1, 9)]
    events = await converse()
    assert "3,500 tokens of unknown price (max_turn_tokens)" in events[-1].stopped and len(model.requests) == 4
    assert said(events, "price").count("capped at 3,500 tokens") == 1


async def test_the_calls_of_a_response_that_ended_badly_are_not_run(model, converse):
    model.answers = [Answer((), (("read_file", {"path": "b.py"}),), finish="unheard_of")]
    events = await converse()
    assert not of(ToolExchange, events) and events[-1] == TurnEnded("other", detail="unheard_of")


async def test_a_helpers_thinking_shows_and_its_cut_report_says_so(model, converse):
    model.answers = [calling("explore", task="TASK"), Answer(("<think>Hm.</think>", "It is in"), finish="length")]
    events = await converse()
    assert of(Reasoning, events) and "It is in\n[The helper was stopped: it reached its limit" in model.last


async def test_a_call_is_not_run_when_no_tools_were_offered(model, converse):
    model.answers = [calling("read_file", path="b.py")]
    events = await converse(offered=False)
    assert not of(ToolExchange, events) and "given none" in events[-1].stopped


async def test_an_overflow_is_the_callers_at_first_and_a_stop_later(model, converse):
    model.answers = [TOO_LONG, calling("read_file", path="b.py"), TOO_LONG]
    with pytest.raises(WindowError):
        await converse()
    assert "context is full" in (await converse())[-1].stopped


async def test_masks_are_reported(sandbox, model, converse):
    sandbox.write({"k.py": "k = 'ghp_" + "aB3" * 12 + "'"})
    model.answers = [calling("read_file", path="k.py")]
    assert said(await converse(), "masked") == "Reading k.py: masked 1 (GitHub token)"


async def test_a_helper_starts_fresh_only_reads_reports_briefly_and_is_counted(model, converse):
    long_report = Answer(tuple(f"Finding {n}.\n" for n in range(2000)), usage=USAGE)
    helper = [calling("explore", task="deeper"), calling("remember", text="x"), calling("read_file", path="b.py")]
    model.answers = [calling("explore", task="TASK"), *helper, long_report, Answer(("Done.",), usage=USAGE)]
    events = await converse()
    last_of_helper = words_in(model.requests[-2])
    assert "TASK" in last_of_helper and "b = 1" in last_of_helper and "QUESTION" not in last_of_helper
    assert "no tool explore" in last_of_helper and "no tool remember" in last_of_helper
    (exchange,) = of(ToolExchange, events)
    assert 1000 < tokens.count(exchange.result) <= 2000 and tokens.OMISSION.search(exchange.result)
    assert "b = 1" not in model.last and of(Text, events) == [Text("Done.")]
    assert Progress("Helper: Reading b.py", lasting=True) in events and sum(of(Usage, events), Usage()) == Usage(
        6000, 60
    )


async def test_a_helper_shares_the_steps_and_leaves_the_last_to_the_turn(sandbox, model, converse):
    sandbox.settings(max_steps=5)
    model.answers = [
        calling("explore", task="TASK"),
        *(calling("read_file", path="a.py", end_line=n) for n in (1, 2, 3)),
    ]
    events = await converse()
    assert len(model.requests) == 5 and "The helper was stopped" in model.last and events[-1].reason == "stop"


async def test_a_failed_helper_is_an_error_result(model, converse):
    model.answers = [calling("explore", task="TASK"), Answer(status=400, error={"message": "not today"})]
    events = await converse()
    assert "not today" in said(events, "tool-failed") and events[-1].reason == "stop"
