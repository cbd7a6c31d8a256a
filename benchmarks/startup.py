"""From starting the process to the answer to `initialize`, beside a bare pygls server."""

import time

from benchmarks.measuring import BARE_PYGLS, median, scratch
from tests.support.raw_client import RawClient
from tests.support.sandbox import AMPERSAT


def start(root, command):
    started = time.perf_counter()
    with RawClient(root, command):
        return (time.perf_counter() - started) * 1000


def run():
    with scratch() as sandbox:
        pairs = [(start(sandbox.root, (AMPERSAT, "serve")), start(sandbox.root, BARE_PYGLS)) for _ in range(21)]
    ours, bare = map(median, zip(*pairs, strict=True))
    return {"ms": ours, "bare_pygls_ms": bare, "ratio": round(ours / bare, 2)}
