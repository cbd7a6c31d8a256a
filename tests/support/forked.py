"""Runs a command of Ampersat in a process of its own, without the second that a cold start takes.

The process is forked from one that has loaded the libraries and the vocabulary. Where the system cannot fork, it is
started cold. A test of start-up itself, of signals or of pipes runs the installed program instead.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from ampersat.cli import main

multiprocessing.set_forkserver_preload(["tests.support.preloaded"])
_CONTEXT = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")


def run_forked(command, cwd, feed=None):
    """Like `subprocess.run` with captured text. `feed` is the standard input."""
    with tempfile.TemporaryDirectory() as folder:
        stdin, stdout, stderr = (Path(folder, name) for name in ("in", "out", "err"))
        stdin.write_bytes((feed or "").encode())
        streams = os.devnull if feed is None else stdin, stdout, stderr
        process = _CONTEXT.Process(target=_run, args=(list(map(str, command)), cwd, dict(os.environ), streams))
        process.start()
        try:
            process.join()
        finally:
            process.kill()
        return subprocess.CompletedProcess(
            command, process.exitcode, stdout.read_text("utf-8"), stderr.read_text("utf-8")
        )


def _run(command, cwd, environment, streams):
    sys.argv = command
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for number, (name, path, mode) in enumerate(zip(("stdin", "stdout", "stderr"), streams, "rww", strict=True)):
        with open(path, mode) as file:
            os.dup2(file.fileno(), number)
        setattr(sys, name, os.fdopen(number, mode, encoding="utf-8", closefd=False))
    main()
