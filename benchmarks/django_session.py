"""A server on Django with every source and its vectors: sending, searching, memory and idle CPU.

The peer for sending is httpx posting the finished request; for memory and CPU it is a bare pygls server.
"""

import time

import httpx

from ampersat.context.retrieval.search import search
from benchmarks.measuring import (
    BARE_PYGLS,
    cpu_percent,
    keep_vectors,
    median,
    megabytes,
    milliseconds,
    p95,
    scratch,
    settle,
)
from benchmarks.questions import questions
from tests.support.raw_client import RawClient
from tests.support.sandbox import eventually

# Past this, the child processes that have nothing to do have ended.
IDLE_SECONDS = 100


def first_byte(sandbox, send):
    asked, started = len(sandbox.model.arrivals), time.perf_counter()
    send()
    eventually(lambda: sandbox.model.arrivals[asked:])
    return (sandbox.model.arrivals[asked] - started) * 1000


def sending(sandbox, client):
    """In chats of five turns, with no pause between the last key and Send."""
    ours, bare = [], []
    with httpx.Client(base_url=sandbox.model.url) as peer:
        for number, (question, path) in enumerate(questions(45)):
            if not number % 5:
                client.replace(0, len(client.text), "")
                time.sleep(1)
            client.type(question + f" See @{path}" * (number % 3 == 0))
            ours.append(first_byte(sandbox, lambda: client.command("send")))
            eventually(client.is_idle)
            time.sleep(1)
            bare.append(first_byte(sandbox, lambda: peer.post("/v1/chat/completions", json=sandbox.model.requests[-1])))
    return {"median_ms": median(ours[5:]), "p95_ms": p95(ours[5:]), "httpx_median_ms": median(bare)}


def searching(sandbox):
    scope = sandbox.scope()
    scope.project.catalog.start()
    times = [milliseconds(search, question, scope, 10) for question, _ in questions(105)]
    scope.project.indexes.close()
    return {"median_ms": median(times[5:]), "p95_ms": p95(times[5:])}


def memory(client):
    """Each thousand edits type twenty questions, with a pause after each, in which the context is read again."""
    sizes = []
    for number, (question, path) in enumerate(questions(200)):
        client.replace(0, len(client.text), f"@{path} ")
        for key in question.ljust(49)[:49]:
            client.type(key)
            client.about("inlayHint", range={"start": client.position(0), "end": client.position(len(client.text))})
        time.sleep(0.6)
        sizes += [megabytes(client.process)] * (number % 20 == 19)
    time.sleep(IDLE_SECONDS)
    return {"mb_after_each_1000_edits": sizes, "idle_mb": megabytes(client.process)}


def run():
    with scratch(django=True) as sandbox:
        sandbox.settings(window=128_000, sources=None)
        keep_vectors(sandbox)
        sandbox.run("index")
        figures = {"search": searching(sandbox)}
        with RawClient(sandbox.root) as client, RawClient(sandbox.root, BARE_PYGLS) as bare:
            client.open("Where is the query compiled?")
            settle(client.process)
            figures |= {"send": sending(sandbox, client), "memory": memory(client)}
            figures["memory"]["bare_pygls_mb"] = megabytes(bare.process)
            figures["idle_cpu_percent"] = cpu_percent(client.process, 30)
            figures["bare_pygls_idle_cpu_percent"] = cpu_percent(bare.process, 5)
    return figures
