"""Time and peak memory for ten times the files, and for ten times the chat. The smaller run is the peer."""

import subprocess
import time

import psutil

from benchmarks.keystroke import chat_of
from benchmarks.measuring import WITHOUT_VECTORS, megabytes, scratch
from tests.support.sandbox import AMPERSAT


def cost(sandbox, *arguments):
    started, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen([AMPERSAT, *arguments], cwd=sandbox.root, **quiet) as process:
        while process.poll() is None:
            peak = max(peak, megabytes(process))
            time.sleep(0.03)
    assert process.returncode == 0
    return {"s": round(time.perf_counter() - started, 2), "mb": peak}


def write_modules(sandbox, count):
    for n in range(count):
        code = "".join(f"def step_{n}_{k}(order):\n    return order.total_{k} + {n}\n" for k in range(20))
        sandbox.write({f"d{n // 50}/m{n}.py": code})


def indexing(files):
    with scratch() as sandbox:
        sandbox.settings(sources=WITHOUT_VECTORS)
        write_modules(sandbox, files)
        return cost(sandbox, "index")


def sending(turns):
    with scratch() as sandbox:
        sandbox.settings(window=10_000_000)
        sandbox.write({"a.chat.md": chat_of(turns, "And now?")})
        return cost(sandbox, "send", "a.chat.md")


def compared(small, large):
    return {"small": small, "large": large, "growth": {key: round(large[key] / small[key], 1) for key in small}}


def run():
    return {
        "indexing 5,000 and 50,000 files": compared(indexing(5000), indexing(50_000)),
        "sending a chat of 1 MB and 10 MB": compared(sending(200), sending(2000)),
    }
