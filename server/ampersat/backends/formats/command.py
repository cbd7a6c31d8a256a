"""Any program as the model: the prompt on its standard input, the reply from its standard output."""

import codecs
import contextlib
import io
import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import AsyncGenerator, Iterator
from pathlib import Path
from typing import IO

from ampersat.backends.formats.parts import as_text
from ampersat.backends.formats.wire_format import ProgramFormat
from ampersat.backends.http.error_responses import LONGEST_MESSAGE, excerpt
from ampersat.backends.interface import Event, Finished, Json, Model, Request, Text
from ampersat.backends.keys import Keys
from ampersat.errors import ModelError
from ampersat.processes.threads import in_thread
from ampersat.processes.watchdog import Watchdog
from ampersat.settings.home import config_file

# A program does not know the reply's limit. This many characters for each token of it stop one that never ends.
CHARACTERS_A_TOKEN = 32


def body(model: Model, request: Request) -> dict[str, Json]:
    said = [(message.role, text) for message in request.messages if (text := as_text(message))]
    if any(role != "user" for role, _ in said):
        said = [(role, f"<{role}>\n{text}\n</{role}>") for role, text in said]
    return {"input": "\n\n".join(filter(None, [request.system, *(text for _, text in said)])) + "\n"}


async def run(keys: Keys, model: Model, sent: Json) -> AsyncGenerator[Event, None]:
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")("replace"), translate=True)
    room = model.max_output * CHARACTERS_A_TOKEN
    with tempfile.TemporaryFile() as complaints, _running(model, complaints) as process:
        assert process.stdout
        threading.Thread(target=_feed, args=(process.stdin, sent["input"].encode()), daemon=True).start()
        while True:
            data = await in_thread(process.stdout.read, 65_536)
            if text := decoder.decode(data, final=not data):
                yield Text(text[:room])
            if (room := room - len(text)) <= 0 or not data:
                break
        if room > 0 and (code := await in_thread(process.wait)):
            complaints.seek(max(complaints.seek(0, os.SEEK_END) - LONGEST_MESSAGE, 0))
            words = excerpt(keys.redact(complaints.read().decode(errors="replace"))) or "it said nothing"
            program = model.settings.command[0]
            raise ModelError(f"{program} exited with code {code}: {words}; try the command in a terminal")
    yield Finished("stop" if room > 0 else "length")


def _feed(pipe: IO[bytes], prompt: bytes) -> None:
    """A program may answer before it has read everything, or never read at all."""
    rest = memoryview(prompt)
    with contextlib.suppress(OSError), pipe:
        while rest:
            rest = rest[pipe.write(rest) :]


@contextlib.contextmanager
def _running(model: Model, complaints: IO[bytes]) -> Iterator["subprocess.Popen[bytes]"]:
    """It runs in the home folder, where no cloned project's files can configure or replace it."""
    program, *arguments = model.settings.command
    program = os.path.expanduser(program)
    # Windows finds npm's .cmd files only by their full name; looking in each folder keeps the working one out.
    found = (shutil.which(os.path.join(folder, program)) for folder in os.get_exec_path() if os.path.isabs(folder))
    try:
        process = subprocess.Popen(
            [next(filter(None, found), program), *arguments],
            bufsize=0,
            cwd=Path.home(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=complaints,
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
