"""Kills at seeded moments: no typed text is lost, no store is unreadable, no process is left."""

import contextlib
import json
import random
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from ampersat.chat.file import parse
from ampersat.store import record_store
from ampersat.store.folder import Store
from tests.support.raw_client import RawClient
from tests.support.sandbox import AMPERSAT, conversation, eventually

REPLY = "word " * 12
HISTORY = [text for n in range(5) for text in (f"Typed {n}.", f"Reply {n}. {'It goes on. ' * 40}".strip())]
MODEL = """
import sys
from tests.support.model_server import Answer, ModelServer
server = ModelServer()
server.usual = Answer(("word ",) * 12, gap=0.02)
print(server.url, flush=True)
sys.stdin.read()
"""


@pytest.fixture(params=[1, pytest.param(20, marks=pytest.mark.slow)])
def rounds(request):
    """How many kills each test makes. The slow tier makes two hundred in all."""
    return request.param


@contextlib.contextmanager
def model_process(sandbox):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with psutil.Popen([sys.executable, "-c", MODEL], cwd=Path(__file__).parents[2], text=True, **pipes) as process:
        address = f"{process.stdout.readline().strip()}/v1"
        sandbox.settings(provider={"api": "chat-completions", "base_url": address, "context_window": 64_000})
        yield process


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def kill(process):
    """Its children must follow by themselves."""
    with contextlib.suppress(psutil.NoSuchProcess):
        process.suspend()
        children = process.children(recursive=True)
        process.kill()
        eventually(lambda: all(map(is_gone, children)), 20)


def start(sandbox, *arguments):
    return psutil.Popen([AMPERSAT, *arguments], cwd=sandbox.root, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def duration(sandbox, *arguments):
    """Of an undisturbed run, so that the kills are spread over it on a machine of any speed."""
    started = time.monotonic()
    subprocess.run([AMPERSAT, *arguments], cwd=sandbox.root, capture_output=True, check=True)
    return time.monotonic() - started


def check(sandbox, text, *typed):
    chat = parse(text)
    assert [words for words in (*HISTORY, *typed) if words not in text] == []
    assert not chat.summary or chat.summary.body.text == REPLY.strip()
    store = Store(sandbox.root)
    records = record_store.load(store, [message.id for message in chat.messages if message.id])
    for reply in (message for message in chat.messages if message.role == "assistant" and message.id):
        assert REPLY.startswith(reply.body.text)
        assert not reply.body.text or record_store.load_details(store, records[reply.id])
        assert reply.body.text == REPLY.strip() or "incomplete" in reply.attributes


@pytest.mark.parametrize("victim", ["ampersat", "model"])
@pytest.mark.parametrize("draft", ["Question @a.py", "/compact"])
def test_a_kill_in_the_terminal(sandbox, draft, victim, rounds):
    chance, files = random.Random(draft + victim), {"a.py": "x = 1\n", "a.chat.md": conversation(*HISTORY, draft)}
    with model_process(sandbox):
        sandbox.write(files)
        seconds = duration(sandbox, "send", "a.chat.md")
    for _ in range(rounds):
        sandbox.write(files)
        with model_process(sandbox) as model, start(sandbox, "send", "a.chat.md") as sending:
            time.sleep(chance.uniform(0.3, 1) * seconds)
            kill(model if victim == "model" else sending)
            # A model that is gone is asked again for several seconds, which a user would cut short.
            with contextlib.suppress(psutil.TimeoutExpired):
                sending.wait(seconds)
            if not is_gone(sending):
                sending.terminate()
            assert b"Traceback" not in sending.stderr.read()
        check(sandbox, sandbox.read(), draft)
    sandbox.settings()
    sandbox.send("And once more")


@pytest.mark.parametrize("victim", ["ampersat", "model"])
@pytest.mark.parametrize("draft", ["Question @a.py", "/compact"])
def test_a_kill_in_the_editor(sandbox, draft, victim, rounds):
    chance = random.Random(draft + victim)
    sandbox.write({"a.py": "x = 1\n"})
    for _ in range(rounds):
        with model_process(sandbox) as model, RawClient(sandbox.root) as client:
            client.open(conversation(*HISTORY, draft))
            assert client.is_idle()
            client.command("send")
            client.type("Typed meanwhile.")
            time.sleep(chance.uniform(0, 0.7))
            kill(model if victim == "model" else client.process)
            if victim == "model":
                time.sleep(0.1)
                client.command("stop")
                eventually(client.is_idle)
        check(sandbox, client.text, draft, "Typed meanwhile.")


@pytest.mark.parametrize("victim", ["ampersat", "worker"])
def test_a_kill_while_indexing(sandbox, victim, rounds):
    chance = random.Random(victim)
    sandbox.settings(sources=["search"])

    def rewrite(mark):
        body = "".join(f"def step_{k}(order):\n    return order.total + {k}\n\n" for k in range(30))
        sandbox.write({f"src/m{n}.py": f"def {mark}x{n}():\n    pass\n\n{body}" for n in range(200)})

    rewrite("first")
    seconds = duration(sandbox, "index")
    for number in range(rounds):
        rewrite(f"round{number}")
        with start(sandbox, "index") as indexing:
            time.sleep(chance.uniform(0.2, 0.9) * seconds)
            with contextlib.suppress(psutil.NoSuchProcess):
                for process in [indexing] if victim == "ampersat" else indexing.children():
                    kill(process)
            complaints = indexing.stderr.read()
            assert victim == "ampersat" or indexing.wait() == 0, complaints
        hits = json.loads(sandbox.run("search", "--json", f"round{number}x7").stdout)
        assert (hits[0]["path"], hits[0]["start_line"]) == ("src/m7.py", 1)
