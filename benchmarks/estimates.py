"""How far `explain` is from llama-server's own count, before any reply and after one real turn.

Each trial starts from nothing, sends one passage, and then estimates another of the same kind: as the next turn of
that chat, and as a new chat. The peer is the plain o200k count, which is what the first estimate is.
"""

import json
import os
import random
import statistics
import sysconfig
import tempfile
from pathlib import Path
from pydoc_data.topics import topics
from types import SimpleNamespace
from unittest import mock

import httpx

from tests.real.models.servers import llama_server
from tests.support.sandbox import Sandbox

TRIALS = 6
CHARACTERS = 3500


def passages(texts):
    long_enough = [text for text in texts if len(text) > 2 * CHARACTERS]
    chosen = random.Random(0).sample(long_enough, 2 * TRIALS)
    return [text[len(text) // 2 :][:CHARACTERS] for text in chosen]


def error(server, sandbox, chat):
    plan = json.loads(sandbox.run("explain", chat, "--json").stdout)
    with httpx.Client(base_url=server.url, trust_env=False, timeout=600) as client:
        prompt = client.post("/apply-template", json=plan["request"]).json()["prompt"]
        counted = len(client.post("/tokenize", json={"content": prompt}).json()["tokens"])
    return abs(plan["tokens"] / counted - 1) * 100


def trial(server, first, second):
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, AMPERSAT_HOME=f"{folder}/home"):
        sandbox = Sandbox(Path(folder, "project"), Path(folder, "home"), SimpleNamespace(url=server.url))
        sandbox.settings(model="test/smol", provider=server.provider(max_output=4))
        question = "What is @second.txt about?\n"
        sandbox.write({"first.txt": first, "second.txt": second, "new.chat.md": question})
        before = error(server, sandbox, "new.chat.md")
        sandbox.send("What is @first.txt about?")
        sandbox.write({"a.chat.md": sandbox.read() + question})
        return before, error(server, sandbox, "a.chat.md"), error(server, sandbox, "new.chat.md")


def run():
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    kinds = {"Python": [file.read_text(encoding="utf-8") for file in modules], "English": sorted(set(topics.values()))}
    results = {}
    with llama_server(8192) as server:
        for kind, texts in kinds.items():
            chosen = passages(texts)
            trials = [trial(server, *pair) for pair in zip(chosen[::2], chosen[1::2], strict=True)]
            for name, errors in zip(("plain o200k", "next turn", "new chat"), zip(*trials, strict=True), strict=True):
                figures = {"median": round(statistics.median(errors), 1), "worst": round(max(errors), 1)}
                results[f"{kind}, {name}, % off"] = figures
    return results
