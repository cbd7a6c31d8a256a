"""Running a converter in a child process: a strange PDF or page can take any time, and would stall typing."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable

from ampersat.errors import UnreadableError

MAX_SECONDS = 30


def convert(module: str, data: bytes, name: str, *arguments: str) -> tuple[list[str], bool]:
    """The pieces of text that the module's converter gave, and whether it came to its end in time."""
    # -P keeps the working directory, which may be a cloned project, off the import path.
    command = [sys.executable, "-P", "-m", module, *arguments]
    try:
        output = subprocess.run(command, input=data, capture_output=True, timeout=MAX_SECONDS).stdout
    except subprocess.TimeoutExpired as late:
        output = late.stdout or b""
    pieces = []
    for line in output.split(b"\n")[:-1]:
        match json.loads(line):
            case {"text": str(text)}:
                pieces.append(text)
            case {"error": str(cause)}:
                raise UnreadableError(f"{name} {cause}")
            case _:
                return pieces, True
    if not pieces:
        raise UnreadableError(f"{name} gave no text within {MAX_SECONDS} s; copy the part that matters to a file")
    return pieces, False


def serve(converter: Callable[..., Iterable[str]]) -> None:
    """The child's side. The converter gets the data and the arguments; its UnreadableError follows the name."""
    # It ends by itself if its parent was killed.
    deadline = threading.Timer(MAX_SECONDS + 1, os._exit, [1])
    deadline.daemon = True
    deadline.start()
    try:
        for text in converter(sys.stdin.buffer.read(), *sys.argv[1:]):
            print(json.dumps({"text": text}), flush=True)
        print("{}")
    except UnreadableError as error:
        print(json.dumps({"error": str(error)}))
    except Exception as error:
        print(json.dumps({"error": f"is damaged ({str(error)[:200] or type(error).__name__}); get a fresh copy"}))
