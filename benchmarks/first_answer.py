"""Seconds from `ampersat ask` to its request, with no index and with one, beside ctags and three imports.

With AMPERSAT_CASES, a file of cases as for `retrieval`, it measures what such a first question is sent instead.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.corpus import corpus
from benchmarks.measuring import WITHOUT_VECTORS, ctags, milliseconds, scratch
from benchmarks.scaling import write_modules

_IMPORTS = (sys.executable, "-c", "import httpx, numpy, tiktoken")


def to_request(sandbox, question, needed):
    started = time.perf_counter()
    assert needed in sandbox.ask(question)
    return sandbox.model.arrivals[-1] - started


def seconds(sandbox, *command):
    return milliseconds(lambda: subprocess.run(command, cwd=sandbox.root, capture_output=True, check=True)) / 1000


def forget_everything(sandbox):
    shutil.rmtree(sandbox.home / "cache", ignore_errors=True)


def timed(sandbox, question, needed):
    sandbox.settings(sources=WITHOUT_VECTORS)
    cold, warm = [], []
    for _ in range(3):
        forget_everything(sandbox)
        tagging = seconds(sandbox, ctags(), "-R", "-f", sandbox.home / "tags")
        cold.append((to_request(sandbox, question, needed), tagging))
    sandbox.run("index")
    for _ in range(7):
        warm.append((to_request(sandbox, question, needed), seconds(sandbox, *_IMPORTS)))
    columns = (*zip(*cold, strict=True), *zip(*warm, strict=True))
    names = "no_index_s", "ctags_s", "with_index_s", "imports_s"
    return {name: round(statistics.median(column), 2) for name, column in zip(names, columns, strict=True)}


def lines_sent(cases):
    """The share of cases whose line reaches the model when each is the first question, and with the whole index."""
    first, whole = [], []
    for package in dict.fromkeys(case["package"] for case in cases):
        group = [case for case in cases if case["package"] == package]
        with scratch() as sandbox:
            shutil.copytree(corpus(package), sandbox.root, dirs_exist_ok=True)
            sandbox.settings(window=200_000, sources=WITHOUT_VECTORS)
            for case in group:
                forget_everything(sandbox)
                first.append(is_sent(sandbox, case))
            sandbox.run("index")
            whole += (is_sent(sandbox, case) for case in group)
    return {"cases": len(cases), "no_index": statistics.mean(first), "with_index": statistics.mean(whole)}


def is_sent(sandbox, case):
    lines = (sandbox.root / case["relevant"][0]).read_text("utf-8", "replace").split("\n")
    return lines[case["fix_line"] - 1].strip() in sandbox.ask(case["query"])


def run():
    if "AMPERSAT_CASES" in os.environ:
        cases = map(json.loads, Path(os.environ["AMPERSAT_CASES"]).read_bytes().splitlines())
        return lines_sent([case for case in cases if case.get("fix_line") and "earlier" not in case])
    with scratch(django=True) as sandbox:
        django = timed(sandbox, "How does slugify treat spaces?", "def slugify")
    with scratch() as sandbox:
        write_modules(sandbox, 50_000)
        return {"Django": django, "50,000 files": timed(sandbox, "What does step_41234_7 add?", "def step_41234_7(")}
