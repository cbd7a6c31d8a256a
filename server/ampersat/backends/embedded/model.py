"""The embedded model, in a child process that is kept for the next turn and ended to stop a reply."""

import asyncio
import contextlib
import json
import os
import re
import subprocess
import sys
import threading
from collections.abc import AsyncGenerator, Iterator

from ampersat import tokens
from ampersat.backends.embedded import weights
from ampersat.backends.formats.parts import as_text
from ampersat.backends.http.error_responses import excerpt
from ampersat.backends.interface import Event, Finished, Json, Model, Reasoning, Request, Text, Usage
from ampersat.errors import ModelError, WindowError
from ampersat.processes.threads import in_thread
from ampersat.progress import Activity, Progress

# After this the model's memory is given back.
IDLE_SECONDS = 900
# The child ends by itself when its input closes, but cannot notice while it is loading weights.
GRACE_SECONDS = 0.3

# Left to itself, a model this small wanders or repeats itself.
_SMOL_SAMPLING = {"temperature": 0.2, "top_p": 0.9, "repetition_penalty": 1.05}


def body(model: Model, request: Request) -> dict[str, Json]:
    messages = [{"role": "system", "content": request.system}] if request.system else []
    for message in request.messages:
        if text := as_text(message):
            messages.append({"role": "assistant" if message.role == "assistant" else "user", "content": text})
    sampling = _SMOL_SAMPLING if "SmolLM2" in model.name else {}
    return {"model": model.name, "messages": messages, "max_tokens": request.max_output, **sampling}


class _Child:
    def __init__(self, name: str) -> None:
        self.name = name
        self.read: list[Json] = []
        self.expiry: asyncio.TimerHandle | None = None
        self.process = subprocess.Popen(
            # -P keeps the working folder, which may be a cloned project, off the import path.
            [sys.executable, "-P", "-m", "ampersat.backends.embedded.runner", name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if os.environ.get("AMPERSAT_DEBUG") else subprocess.DEVNULL,
            env=os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1"},
        )
        assert self.process.stdin and self.process.stdout
        self._requests, self._reports = self.process.stdin, self.process.stdout

    def send(self, request: Json) -> None:
        with contextlib.suppress(OSError, ValueError):
            self._requests.write(json.dumps(request).encode() + b"\n")
            self._requests.flush()

    def hear(self) -> Json:
        line = self._reports.readline()
        if line.endswith(b"\n"):
            return json.loads(line)
        return {"failure": f"its process ended with code {self.process.wait()}, perhaps for lack of memory"}

    def end(self) -> None:
        """It blocks until the process is gone."""
        killing = threading.Timer(GRACE_SECONDS, self.process.kill)
        killing.start()
        with contextlib.suppress(OSError):
            self._requests.close()
        self.process.wait()
        killing.cancel()
        self._reports.close()

    def dismiss(self) -> None:
        threading.Thread(target=self.end).start()


class EmbeddedModel:
    """Runs the embedded model in a child process, one reply at a time, and keeps it loaded for the next turn."""

    def __init__(self) -> None:
        self._idle: list[_Child] = []
        self._answering = threading.Lock()

    async def stream(self, model: Model, sent: Json) -> AsyncGenerator[Event, None]:
        if self._answering.locked():
            yield Progress(f"Waiting for {model.id} to finish another reply")
        while not self._answering.acquire(blocking=False):
            await asyncio.sleep(0.05)
        child = None
        try:
            child = self._take(model.name)
            threading.Thread(target=child.send, args=(sent,), daemon=True).start()
            while "finish" not in (report := await in_thread(child.hear)):
                if "reading" in report:
                    yield await in_thread(_reading, model, sent["messages"], child.read)
                for event in _events(model, report):
                    yield event
            usage = Usage(*report["usage"]) if report["usage"] else None
            if usage:
                await in_thread(weights.timed, model.name, usage.input - usage.cached, report["seconds"])
            child.read = sent["messages"]
            child.expiry = asyncio.get_running_loop().call_later(IDLE_SECONDS, self.close)
            self._idle.append(child)
            child = None
        finally:
            self._answering.release()
            if child:
                child.dismiss()
        yield Finished("length" if report["finish"] == "length" else "stop", usage)

    def _take(self, name: str) -> _Child:
        if self._idle and self._idle[0].name == name and self._idle[0].process.poll() is None:
            child = self._idle.pop()
            if child.expiry:
                child.expiry.cancel()
            return child
        self.close()
        return _Child(name)

    def close(self) -> None:
        while self._idle:
            child = self._idle.pop()
            if child.expiry:
                child.expiry.cancel()
            child.dismiss()


def _reading(model: Model, messages: list[Json], read: list[Json]) -> Progress:
    """What it read for the last turn is not read again."""
    known = next((n for n, (old, new) in enumerate(zip(read, messages, strict=False)) if old != new), len(read))
    new = messages[known:] or messages
    amount = round(model.scale * sum(tokens.count(message["content"]) for message in new))
    wait = weights.duration(model.name, amount)
    return Progress(f"{_short(model)} is reading {tokens.brief(amount)} tokens, which takes {wait}")


def _short(model: Model) -> str:
    return os.path.basename(model.name.rstrip("/\\"))


def _events(model: Model, report: Json) -> Iterator[Event]:
    if "download" in report:
        size = f"{report['download'] / 1e6:,.0f} MB"
        words = (
            f"Downloading {model.name} ({size}) from Hugging Face into {report['into']}, once. Stop or Ctrl-C cancels."
        )
        yield Progress(words, 0.0, lasting=True)
    elif "received" in report:
        amounts = f"{report['received'] / 1e6:,.0f} of {report['of'] / 1e6:,.0f} MB"
        yield Progress(
            f"Downloading {_short(model)}: {amounts}",
            report["received"] / max(report["of"], 1),
            activity=Activity.DOWNLOADING,
        )
    elif "loading" in report:
        yield Progress(f"Loading {_short(model)}")
    elif "refusal" in report:
        raise ModelError(report["refusal"])
    elif "failure" in report:
        if most := re.search(r"sequence length is greater than (\d+)", report["failure"]):
            raise WindowError(f"the prompt is over the {most[1]} tokens of {model.id}; send less", window=int(most[1]))
        remedy = "send again, or choose another model with `ampersat setup model`"
        raise ModelError(f"{model.id} failed: {excerpt(report['failure'])}; {remedy}")
    if report.get("reasoning"):
        yield Reasoning(report["reasoning"])
    if report.get("text"):
        yield Text(report["text"])
