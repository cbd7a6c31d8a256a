"""What the benchmarks share: a scratch project, the peers, and the measuring itself."""

import contextlib
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import psutil

from ampersat.index.vectors import vector_store
from ampersat.settings.sources import SOURCE_NAMES
from benchmarks.corpus import DJANGO, corpus
from scripts.programs import CACHE, conda_prefix
from tests.support.model_server import ModelServer
from tests.support.sandbox import Sandbox

WITHOUT_VECTORS = [name for name in SOURCE_NAMES if name != "vectors"]
_BARE = """
from pygls.lsp.server import LanguageServer
server = LanguageServer("bare", "1")
server.feature("textDocument/inlayHint")(lambda params: [])
server.start_io()
"""
BARE_PYGLS = (sys.executable, "-c", _BARE)


def run_cold(command, cwd, feed):
    """Starts the installed program, as a user does. The tests' quicker way would flatter every figure."""
    source = {"stdin": subprocess.DEVNULL} if feed is None else {"input": feed}
    return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", **source)


@contextlib.contextmanager
def scratch(*, django=False):
    """A sandbox with a scripted model and a home of its own. With `django`, a git checkout of that release."""
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model:
        root, home = Path(folder).resolve() / "project", Path(folder).resolve() / "home"
        with mock.patch.dict(os.environ, AMPERSAT_HOME=str(home), NO_PROXY="127.0.0.1"):
            sandbox = Sandbox(root, home, model, run_cold)
            if django:
                shutil.copytree(corpus(DJANGO), root, dirs_exist_ok=True)
                sandbox.commit({})
            yield sandbox


def keep_vectors(sandbox):
    """Embedding takes minutes, so the vectors are kept from one run to the next."""
    name = f"vectors-v{vector_store.VERSION}"
    for folder in (CACHE / "ampersat" / name, sandbox.home / "cache"):
        folder.mkdir(parents=True, exist_ok=True)
    (sandbox.home / "cache" / name).symlink_to(CACHE / "ampersat" / name)


def milliseconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return (time.perf_counter() - started) * 1000


def p95(values):
    return round(statistics.quantiles(values, n=20, method="inclusive")[-1], 1)


def median(values):
    return round(statistics.median(values), 1)


def fzf(names, query, *flags):
    """One thread of fzf, filtering a file of names."""
    program = conda_prefix("fzf", "fzf=0.73") / "bin" / "fzf"
    with names.open("rb") as listing:
        command = [program, "--scheme=path", "--threads=1", f"--filter={query}", *flags]
        return subprocess.run(command, stdin=listing, capture_output=True, text=True).stdout


def fzf_milliseconds(names, query):
    """Its matching alone, without starting or reading."""
    average = re.search(r"avg: ([\d.]+)(ms|s)", fzf(names, query, "--bench=30ms"))
    return float(average[1]) * (1 if average[2] == "ms" else 1000)


def ctags():
    return shutil.which("ctags") or conda_prefix("ctags", "universal-ctags") / "bin" / "ctags"


def child_seconds(work, *arguments, **options):
    """The CPU of the child processes that `work` runs and waits for."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    work(*arguments, **options)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def _family(process, read):
    total = 0
    for each in (process, *process.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += read(each)
    return total


def megabytes(process):
    """Resident, with all its descendants."""
    return round(_family(process, lambda each: each.memory_info().rss) / 1e6)


def cpu_percent(process, seconds):
    """Of one core, with all its descendants, over the next so many seconds."""
    before = _family(process, lambda each: sum(each.cpu_times()[:4]))
    time.sleep(seconds)
    return round((_family(process, lambda each: sum(each.cpu_times()[:4])) - before) / seconds * 100, 2)


def settle(process):
    """Until background work has ended."""
    while cpu_percent(process, 3) > 5:
        pass
