"""Streams replies from the embedded model. It runs in a worker, which is kept between turns and ended by Stop."""

import asyncio
import contextlib
import os
import re
import threading
from collections.abc import AsyncGenerator

from ampersat import tokens
from ampersat.backends.embedded import runner, weights
from ampersat.backends.embedded.engines import CHAT_ENGINE
from ampersat.backends.formats.parts import as_text
from ampersat.backends.http.error_responses import excerpt
from ampersat.backends.interface import Event, Finished, Json, Model, Request
from ampersat.backends.keys import Keys
from ampersat.errors import ModelError, WindowError
from ampersat.processes.threads import from_any_thread, in_thread
from ampersat.processes.worker import Worker, WorkerEnded
from ampersat.progress import Activity, Progress

# After this long without a request the worker exits, which frees the model's memory.
IDLE_SECONDS = 900
# A worker that is stopped has this long to remove a partial download.
GRACE_SECONDS = 0.3

# It replaces the other workers' one-thread environment, so the model uses every core.
_ENVIRONMENT = {"HF_HUB_DISABLE_TELEMETRY": "1"}
# With the default sampling, a model this small wanders or repeats itself.
_SMOL_SAMPLING = {"temperature": 0.2, "top_p": 0.9, "repetition_penalty": 1.05}


def body(model: Model, request: Request) -> dict[str, Json]:
    """Builds the request for the embedded model, which takes only text."""
    messages = [{"role": "system", "content": request.system}] if request.system else []
    for message in request.messages:
        if text := as_text(message):
            messages.append({"role": "assistant" if message.role == "assistant" else "user", "content": text})
    sampling = _SMOL_SAMPLING if "SmolLM2" in model.name else {}
    return {"model": model.name, "messages": messages, "max_tokens": request.max_output, **sampling}


class EmbeddedModel:
    """Runs the embedded model in a worker, one reply at a time, and keeps it loaded for the next turn."""

    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        # The worker of the last reply, by the name of its model. There is at most one.
        self._idle: dict[str, Worker] = {}
        self._answering = threading.Lock()

    async def stream(self, model: Model, body: Json) -> AsyncGenerator[Event, None]:
        """Yields the events of a reply. Closing the generator early ends the worker, and so does a failure."""
        CHAT_ENGINE.require()
        if self._answering.locked():
            yield Progress(f"Waiting for {model.id} to finish another reply")
        while not self._answering.acquire(blocking=False):
            await asyncio.sleep(0.05)
        worker = self._take_worker(model.name)
        try:
            async with contextlib.aclosing(_generate(worker, model, body)) as events:
                async for event in events:
                    if isinstance(event, Finished):
                        finished = event
                    else:
                        yield event
            self._idle[model.name] = worker
        except WorkerEnded as ended:
            raise _failure(
                model, f"its process ended with code {ended.exit_code}, perhaps for lack of memory"
            ) from None
        except runner.EngineError as error:
            raise _failure(model, self._keys.redact(str(error))) from None
        finally:
            if model.name not in self._idle:
                _close_in_background(worker)
            self._answering.release()
        # The next reply may start even if the caller never reads past this event.
        yield finished

    def close(self) -> None:
        """Unloads the model, unless it is in the middle of a reply."""
        while self._idle:
            _close_in_background(self._idle.popitem()[1])

    def _take_worker(self, name: str) -> Worker:
        worker = self._idle.pop(name, None)
        self.close()
        return worker or Worker(idle_seconds=IDLE_SECONDS, environment=_ENVIRONMENT, grace_seconds=GRACE_SECONDS)


def _close_in_background(worker: Worker) -> None:
    # The thread is not a daemon, so that Ampersat does not exit before the worker is gone.
    threading.Thread(target=worker.close).start()


async def _generate(worker: Worker, model: Model, body: Json) -> AsyncGenerator[Event, None]:
    """Calls the worker from a thread, and yields its reports as events. The last event is Finished."""
    reports: asyncio.Queue[runner.Report | None] = asyncio.Queue()
    on_report = from_any_thread(asyncio.get_running_loop(), reports.put_nowait)
    # Reading a long prompt on a CPU takes minutes, with no report in between.
    call = asyncio.create_task(
        in_thread(worker.call, runner.generate, model.name, body, on_message=on_report, silence=None)
    )
    call.add_done_callback(lambda _: reports.put_nowait(None))
    try:
        while report := await reports.get():
            yield await _event(model, body, report)
        outcome = await call
    finally:
        call.cancel()
    if usage := outcome.finished.usage:
        await in_thread(weights.record_pace, model.name, usage.input - usage.cached, outcome.prompt_seconds)
    yield outcome.finished


async def _event(model: Model, body: Json, report: runner.Report) -> Event:
    match report:
        case runner.DownloadStarted(total, folder):
            download = f"{model.name} ({total / 1e6:,.0f} MB) from Hugging Face into {folder}"
            return Progress(f"Downloading {download}, once. Stop or Ctrl-C cancels.", 0.0, lasting=True)
        case runner.Downloading(received, total):
            message = f"Downloading {_short_name(model)}: {received / 1e6:,.0f} of {total / 1e6:,.0f} MB"
            return Progress(message, received / max(total, 1), activity=Activity.DOWNLOADING)
        case runner.Loading():
            return Progress(f"Loading {_short_name(model)}")
        case runner.ReadingPrompt(cached):
            return await in_thread(_reading_progress, model, body["messages"][cached:] or body["messages"])
    return report


def _reading_progress(model: Model, messages: list[Json]) -> Progress:
    amount = round(model.scale * sum(tokens.count(message["content"]) for message in messages))
    wait = weights.reading_time(model.name, amount)
    return Progress(f"{_short_name(model)} is reading {tokens.brief(amount)} tokens, which takes {wait}")


def _short_name(model: Model) -> str:
    return os.path.basename(model.name.rstrip("/\\"))


def _failure(model: Model, cause: str) -> ModelError:
    # mistralrs reports an overflow only in the text of its error.
    if limit := re.search(r"sequence length is greater than (\d+)", cause):
        return WindowError(f"the prompt is over the {limit[1]} tokens of {model.id}; send less", window=int(limit[1]))
    remedy = "send again, or choose another model with `ampersat setup model`"
    return ModelError(f"{model.id} failed: {excerpt(cause)}; {remedy}")
