import json
import shutil
from pathlib import Path

import pytest

from ampersat.errors import AmpersatError
from ampersat.evaluation.journal import Run
from ampersat.evaluation.scores import score, sign_test, verdict, wilson
from ampersat.evaluation.tasks import Task, load_tasks
from tests.support.model_server import Answer, words_in

TASKS = """
styles: [inline, path]
tasks:
  - {question: "Which bird is in @a.py?", expect: heron}
  - {question: "Which fish is in @a.py?", expect: [pike, perch]}
"""
USAGE = {"prompt_tokens": 1000, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 250}}


@pytest.fixture
def priced(sandbox, model):
    """Each request costs ten cents."""
    provider = {"api": "chat-completions", "base_url": f"{model.url}/v1", "context_window": 64_000}
    sandbox.settings(provider=provider | {"input_price": 100, "output_price": 0})
    sandbox.write({"a.py": "bird = 'heron'\n", "tasks.yaml": TASKS})
    model.usual = Answer(("A Heron.",), usage=USAGE)
    return sandbox


def test_each_variant_is_run_and_measured_and_nothing_is_paid_for_twice(priced, model):
    model.answers = [model.usual, Answer((), (("read_file", {"path": "a.py"}),), usage=USAGE)]
    done = priced.run("eval", "tasks.yaml", "--json")
    assert done.stderr.index("Estimate") < done.stderr.index("1/4")
    assert ["heron" in words_in(request) for request in model.requests] == [True, False, True, False, True]
    inline, path = json.loads(done.stdout)["variants"]
    assert (inline["right"], inline["runs"], inline["input_tokens"], inline["cached_share"]) == (1, 2, 1000, 0.25)
    assert (path["round_trips"], path["price"]) == (1.5, pytest.approx(0.15))
    priced.write({"tasks.yaml": TASKS.replace("[pike, perch]", "a heron")})
    table = priced.run("eval", "tasks.yaml").stdout
    assert len(model.requests) == 5 and "2/2" in table and "34% to 100%" in table and "may be chance" in table
    priced.write({"a.py": "bird = 'stork'\n"})
    assert "4 runs. Estimate" in priced.run("eval", "tasks.yaml", "--estimate").stdout and len(model.requests) == 5


def test_it_stops_at_the_cap_or_a_failure_and_goes_on_from_there(priced, model):
    done = priced.run("eval", "tasks.yaml", "--max-price", "0.36", fails=True)
    assert len(model.requests) == 3 and "higher --max-price" in done.stderr and "1 unfinished question" in done.stdout
    model.answers = [Answer(status=400, error={"message": "not today"})]
    assert "not today" in priced.run("eval", "tasks.yaml", fails=True).stderr
    assert "1 run; 3 kept from before" in priced.run("eval", "tasks.yaml").stderr and len(model.requests) == 5
    assert "4 runs. Estimate" in priced.run("eval", "tasks.yaml", "--fresh", "--estimate").stdout


def test_the_cap_holds_inside_a_run_that_keeps_calling_tools(priced, model):
    model.answers = [Answer((), (("read_file", {"path": f"{n}.py"}),), usage=USAGE) for n in range(9)]
    assert "stopped at $0.3000" in priced.run("eval", "tasks.yaml", "--max-price", "0.35", fails=True).stderr
    assert len(model.requests) == 3


def test_the_model_cannot_look_up_the_answers_and_the_users_privacy_settings_hold(sandbox, model):
    sandbox.settings(privacy={"deny": ["private.txt"]})
    tasks = "sources: {searching: [search]}\ntasks: [{question: 'Which wading bird?', expect: heron}]"
    sandbox.write({"tasks.yaml": tasks, "private.txt": "wading bird: heron", "a.txt": "wading bird: stork"})
    calls = ("grep", {"pattern": "wading"}), ("read_file", {"path": "tasks.yaml"}), ("search", {"query": "wading bird"})
    model.answers = [Answer((), calls)]
    sandbox.run("eval", "tasks.yaml", "--yes")
    assert "a.txt:1: wading bird: stork" in model.last and "heron" not in model.last


def test_an_unknown_price_needs_consent(priced, model):
    provider = {"api": "chat-completions", "base_url": f"{model.url}/v1", "context_window": 64_000, "input_price": 1}
    priced.settings(provider=provider)
    assert "--yes" in priced.run("eval", "tasks.yaml", fails=True).stderr and not model.requests


def test_the_example_runs_without_the_styles_that_need_tools(sandbox, model):
    shutil.copytree(Path(__file__).parents[2] / "examples", sandbox.root / "examples")
    sandbox.settings(tools=False)
    done = sandbox.run("eval", "examples/eval/tasks.yaml", "--yes")
    assert "path + no sources is left out" in done.stderr and "contains its expected answer" not in done.stderr
    assert len(model.requests) == 16 and all("LOAN_DAYS = 21" in words_in(request) for request in model.requests)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "has `tasks:`"),
        ("tasks:\n  - question: @a.py\n", r"tasks\.yaml:2: .*starts with @ must be in quotes"),
        ("tasks:\n  - question: Why: a or b?\n", ":2: .*with a colon in it must be in quotes"),
        ("tasks:\n  - question: a\n    expect: \x1b[1mb", r":3: .*invisible character U\+001B"),
        ("tasks:\n  - question: 'a\n    expect: b\n", ":2: .*is never closed"),
        ("tasks:\n  - question: a\n    expect: *.py\n", r":3: .*starts with \* must be in quotes"),
        ("tasks:\n  - question: a\n   expect: b\n", ':3: .*"e" at column 4 is unexpected; check the indentation'),
        ("tasks:\n  - question: a\n    expect\u200b: b\n", "expect<U.200B> in item 1 of tasks is not a known key"),
        ("tasks: [{question: a, expect: b}, {question: c}]", "item 2 of tasks lacks expect"),
        ("tasks: [{question: a, expect: [b, 4]}]", "item 2 of expect in item 1 of tasks is wrong: expected text"),
        ("sources: {few: [serach]}\ntasks: [{question: a, expect: b}]", 'item 1 of sources.few .* no "serach"'),
        ("tasks: [{question: a, expect: 010}]", "it is a number; put it in quotes"),
        ("tasks: [{question: a, expect: ' '}]", "expect in item 1 of tasks is wrong: .* it is empty"),
        ("tasks: [{question: a, expects: b}]", "expects .* did you mean expect"),
        ("styles: [inlined]\ntasks: [{question: a, expect: b}]", "inlined"),
        ("tasks: [{question: a, expect: b}, {question: a, expect: c}]", "asked twice"),
        ("repeats: 9999\ntasks: [{question: a, expect: b}]", "limit is 5,000"),
    ],
)
def test_a_wrong_tasks_file_is_explained(tmp_path, text, cause):
    (tmp_path / "tasks.yaml").write_text(text)
    with pytest.raises(AmpersatError, match=cause):
        load_tasks(tmp_path / "tasks.yaml")


@pytest.mark.parametrize(
    ("expect", "reply", "right"),
    [
        ("4", "It is 4.", True),
        ("4", "42", False),
        ("4", "4.5", False),
        ("4", "0.4", False),
        ("a b(", "A\nB(c)", True),
        ("東京", "は東京だ", True),
    ],
)
def test_what_counts_as_holding_the_text(expect, reply, right):
    assert Task("?", expect).is_answered_by(reply) == right


def test_the_statistics_match_the_textbook():
    assert wilson(0.8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert sign_test([1] * 9 + [0, 1], [0] * 9 + [1, 1]) == pytest.approx(0.0215, abs=1e-4)


@pytest.mark.parametrize(("questions", "repeats", "is_shown"), [(5, 1, False), (5, 20, False), (6, 1, True)])
def test_a_winner_takes_enough_questions_and_repeats_do_not_stand_in_for_them(questions, repeats, is_shown):
    tasks = [Task(str(n), "yes") for n in range(questions)]
    scores = [score(reply, {task: [Run("", reply)] * repeats for task in tasks}) for reply in ("no", "yes")]
    assert verdict(scores).startswith("yes is right more often than no") == is_shown
    assert is_shown or "at least 6" in verdict(scores)
