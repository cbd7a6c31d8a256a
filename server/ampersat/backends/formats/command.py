"""Uses any program as the model. It gets the prompt on standard input, and writes the reply to standard output."""

import codecs
import contextlib
import io
import os
import subprocess
import tempfile
import threading
from collections.abc import AsyncGenerator, Iterator
from pathlib import Path
from typing import IO

from ampersat.backends.formats.parts import as_text
from ampersat.backends.formats.wire_format import ProgramFormat
from ampersat.backends.http.error_responses import MAX_EXCERPT_CHARS, excerpt
from ampersat.backends.interface import Event, Finished, Json, Model, Request, Text
from ampersat.backends.keys import Keys
from ampersat.errors import ModelError
from ampersat.processes.programs import find_program
from ampersat.processes.threads import in_thread
from ampersat.processes.watchdog import Watchdog
from ampersat.settings.home import config_file

# A program is not told the reply's limit. To stop one that never ends, its output is cut at this many characters for
# each token of the limit.
MAX_CHARS_PER_TOKEN = 32


def body(model: Model, request: Request) -> dict[str, Json]:
    """Writes the request as one text. Messages get role tags only if some of them are not the user's."""
    turns = [(message.role, text) for message in request.messages if (text := as_text(message))]
    if any(role != "user" for role, _ in turns):
        turns = [(role, f"<{role}>\n{text}\n</{role}>") for role, text in turns]
    return {"input": "\n\n".join(filter(None, [request.system, *(text for _, text in turns)])) + "\n"}


async def run(keys: Keys, model: Model, body: Json) -> AsyncGenerator[Event, None]:
    """Runs the program and yields its output as a reply. Closing the generator ends the program."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")("replace"), translate=True)
    room = model.max_output * MAX_CHARS_PER_TOKEN
    with tempfile.TemporaryFile() as stderr, _start_program(model, stderr) as process:
        assert process.stdout
        threading.Thread(target=_write_prompt, args=(process.stdin, body["input"].encode()), daemon=True).start()
        while True:
            data = await in_thread(process.stdout.read, 65_536)
            if text := decoder.decode(data, final=not data):
                yield Text(text[:room])
            if (room := room - len(text)) <= 0 or not data:
                break
        if room > 0 and (code := await in_thread(process.wait)):
            stderr.seek(max(stderr.seek(0, os.SEEK_END) - MAX_EXCERPT_CHARS, 0))
            cause = excerpt(keys.redact(stderr.read().decode(errors="replace"))) or "it said nothing"
            program = model.settings.command[0]
            raise ModelError(f"{program} exited with code {code}: {cause}; try the command in a terminal")
    yield Finished("stop" if room > 0 else "length")


def _write_prompt(pipe: IO[bytes], prompt: bytes) -> None:
    """Writes the prompt and closes the pipe. A program may answer before it has read everything, or never read."""
    rest = memoryview(prompt)
    with contextlib.suppress(OSError), pipe:
        while rest:
            rest = rest[pipe.write(rest) :]


@contextlib.contextmanager
def _start_program(model: Model, stderr: IO[bytes]) -> Iterator["subprocess.Popen[bytes]"]:
    """Starts the program, and ends it with its children if it is still running when the block is left.

    It runs in the home folder, where no cloned project's files can configure or replace it.
    """
    program, *arguments = model.settings.command
    try:
        process = subprocess.Popen(
            [find_program(program), *arguments],
            bufsize=0,
            cwd=Path.home(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "it is not a valid command"
        place = f"providers.{model.provider} in {config_file()}"
        raise ModelError(f"{program} cannot run ({cause}); install it, or correct {place}") from None
    watchdog = Watchdog(process)
    try:
        yield process
    finally:
        # A program that has finished may leave a server running for its next use.
        if process.returncode is None:
            watchdog.end_group()
        else:
            watchdog.dismiss()
        threading.Thread(target=_close_after_exit, args=(process,), daemon=True).start()


def _close_after_exit(process: "subprocess.Popen[bytes]") -> None:
    process.wait()
    if process.stdout:
        process.stdout.close()


FORMAT = ProgramFormat(body, run)
