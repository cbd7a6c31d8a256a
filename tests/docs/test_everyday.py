"""Runs the drafts and the shell commands of the page of everyday tasks, as they are written there."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from scripts.reference import DOCS
from tests.support.agent import edit
from tests.support.model_server import Answer, words_in
from tests.support.sandbox import AMPERSAT

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the page's commands are for a POSIX shell")

CART = "def total(prices):\n    return int(sum(prices))\n"
FIXED = CART.replace("int(sum(prices))", "round(sum(prices), 2)")
TEST = "from src import cart\n\n\ndef test_cents():\n    assert cart.total([1.25]) == 1.25\n"
TASKS = dict(re.findall(r"(?ms)^## (.*?)\n(.*?)(?=^## |\Z)", (DOCS / "everyday.md").read_text("utf-8")))


def block(task, language):
    [text] = re.findall(rf"(?s)```{language}\n(.*?)\n```", TASKS[task])
    return text


def reply(*edits):
    form = "```python {}\n<<<<<<< SEARCH\n{}\n=======\n{}\n>>>>>>> REPLACE\n```\n\n"
    return Answer(tuple(form.format(*each) for each in edits))


@pytest.fixture(autouse=True)
def project(sandbox, monkeypatch):
    sandbox.commit({"src/cart.py": CART, "test_cart.py": TEST, ".gitignore": "__pycache__\n*.chat.md\n"})
    monkeypatch.setenv("PATH", str(Path(AMPERSAT).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


def run(sandbox, line, fails=False):
    """Returns what a line printed in a shell."""
    done = subprocess.run(line, shell=True, cwd=sandbox.root, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    return done.stdout


def test_the_page_has_only_the_tasks_that_are_run_here():
    assert len(TASKS) == 5


def test_a_question_sends_the_function_and_can_be_followed_up(sandbox):
    sandbox.send(block("Ask", "text"))
    for line in block("Ask", "sh").splitlines():
        assert run(sandbox, line) == "Understood.\n"
    requests = list(map(words_in, sandbox.model.requests))
    assert len(requests) == 3 and all(CART in each and "cart.total([1.25])" in each for each in requests)


def test_a_failing_test_is_sent_with_its_output_and_passes_after_apply(sandbox):
    record, ask, apply, check = block("Fix a failing test", "sh").splitlines()
    sandbox.model.usual = reply(("src/cart.py", CART.strip(), FIXED.strip()))
    run(sandbox, record, fails=True)
    sandbox.send(block("Fix a failing test", "text"))
    run(sandbox, ask)
    assert ["assert 1 == 1.25" in words_in(each) for each in sandbox.model.requests] == [True, True]
    run(sandbox, apply)
    assert "1 passed" in run(sandbox, check)


def test_a_change_to_several_files_is_previewed_applied_and_undone(sandbox):
    ask, preview, apply, undo = block("Change several files", "sh").splitlines()
    lines = {"src/cart.py": CART.splitlines()[0], "test_cart.py": TEST.splitlines()[-1]}
    sandbox.model.usual = reply(*((name, line, line.replace("total", "subtotal")) for name, line in lines.items()))
    sandbox.send(block("Change several files", "text"))
    assert CART in sandbox.model.last
    run(sandbox, ask)
    assert "+def subtotal" in run(sandbox, preview) and not sandbox.git("diff")
    run(sandbox, apply)
    assert all("subtotal" in sandbox.read(name) for name in lines)
    run(sandbox, undo)
    assert not sandbox.git("diff")


def test_a_review_gets_what_the_branch_has_committed_and_what_it_has_not(sandbox):
    sandbox.git("checkout", "-qb", "cents")
    sandbox.commit({"src/cart.py": FIXED})
    sandbox.write({"test_cart.py": f"{TEST}# Uncommitted\n"})
    sandbox.send(block("Review a branch", "text"))
    run(sandbox, block("Review a branch", "sh"))
    requests = map(words_in, sandbox.model.requests)
    assert ["+    return round(" in each and "+# Uncommitted" in each for each in requests] == [True, True]


def test_an_agent_gets_the_task_and_its_change_is_undone(sandbox, agent, monkeypatch):
    ask, undo = block("Hand a task to an agent", "sh").splitlines()
    agent.install("codex-acp", monkeypatch)
    sandbox.send(block("Hand a task to an agent", "text"))
    agent.turn(edit("src/cart.py", FIXED), "Fixed.")
    run(sandbox, ask)
    assert [CART in prompt for prompt in agent.prompts] == [True, True] and sandbox.read("src/cart.py") == FIXED
    run(sandbox, undo)
    assert sandbox.read("src/cart.py") == CART
