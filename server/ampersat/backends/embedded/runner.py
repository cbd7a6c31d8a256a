"""Downloads, loads and runs the embedded model. `generate` runs in a worker, and sends `Report`s to the parent."""

import contextlib
import functools
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ampersat.backends.embedded.weights import is_folder, local_weights
from ampersat.backends.interface import Finished, Json, Reasoning, Text, Usage
from ampersat.errors import ModelError
from ampersat.processes.worker import on_stop, send_message

# On a CPU, 32-bit weights read a prompt several times faster than smaller ones, but take twice the memory.
# Weights of up to this size on disk are converted to 32 bits.
MAX_WIDENED_BYTES = 4 * 10**9
REPORT_SECONDS = 0.25

_WANTED = ["*.json", "*.jinja", "*.safetensors", "tokenizer.model"]
_UNWANTED = ["*/*", "consolidated*"]


@dataclass(frozen=True)
class DownloadStarted:
    """A download of `total` bytes into `folder` has begun."""

    total: int
    folder: Path


@dataclass(frozen=True)
class Downloading:
    """`received` of the download's `total` bytes have arrived."""

    received: float
    total: int


@dataclass(frozen=True)
class Loading:
    """The weights are being loaded into memory."""


@dataclass(frozen=True)
class ReadingPrompt:
    """The model is reading the prompt. It has the first `cached_messages` in its cache from the last reply."""

    cached_messages: int


Report = DownloadStarted | Downloading | Loading | ReadingPrompt | Reasoning | Text


@dataclass(frozen=True)
class Outcome:
    """How a reply ended, and how long the model took to read its prompt."""

    finished: Finished
    prompt_seconds: float = 0


class EngineError(Exception):
    """The inference engine failed. This carries the text of its error, which may itself be impossible to pickle."""


@dataclass
class _LoadedModel:
    engine: Any
    last_messages: list[Json] = field(default_factory=list)


def generate(name: str, body: Json) -> Outcome:
    """Generates one reply, after downloading and loading the model if that is needed."""
    try:
        return _generate(_load(name), body)
    except ModelError:
        raise
    except BaseException as error:  # A Rust panic is not an Exception.
        raise EngineError(str(error) or type(error).__name__) from None


def _generate(model: _LoadedModel, body: Json) -> Outcome:
    import mistralrs

    pairs = enumerate(zip(model.last_messages, body["messages"], strict=False))
    send_message(ReadingPrompt(next((index for index, (old, new) in pairs if old != new), len(model.last_messages))))
    model.last_messages = body["messages"]
    request = mistralrs.ChatCompletionRequest(**{**body, "model": "default", "stream": True})
    for chunk in model.engine.send_chat_completion_request(request):
        choice = chunk.choices[0]
        if reasoning := choice.delta.reasoning_content:
            send_message(Reasoning(reasoning))
        if text := choice.delta.content:
            send_message(Text(text))
        if choice.finish_reason:
            finished = Finished("length" if choice.finish_reason == "length" else "stop", _usage(chunk.usage))
            return Outcome(finished, chunk.usage.total_prompt_time_sec if chunk.usage else 0)
    raise RuntimeError("the reply broke off")


def _usage(usage: Any) -> Usage | None:
    if not usage:
        return None
    return Usage(usage.prompt_tokens, usage.completion_tokens, getattr(usage.prompt_tokens_details, "cached_tokens", 0))


@functools.cache
def _load(name: str) -> _LoadedModel:
    """Loads the model once. It stays in memory for as long as the worker lives."""
    folder = local_weights(name) or _download(name)
    send_message(Loading())
    import mistralrs

    small = sum(file.stat().st_size for file in folder.glob("*.safetensors")) <= MAX_WIDENED_BYTES
    which = mistralrs.Which.Plain(str(folder), dtype=mistralrs.ModelDType.F32 if small else mistralrs.ModelDType.Auto)
    return _LoadedModel(mistralrs.Runner(which, max_seqs=1, prefix_cache_n=4, token_source="none"))


def _download(name: str) -> Path:
    """Downloads the files that the hub's cache lacks, and returns the model's folder."""
    if is_folder(name):
        raise ModelError(f"{name} lacks config.json, tokenizer.json or *.safetensors; name a folder with all")
    import huggingface_hub as hub

    try:
        files = hub.snapshot_download(name, allow_patterns=_WANTED, ignore_patterns=_UNWANTED, dry_run=True)
        if not any(file.filename.endswith(".safetensors") for file in files):
            raise ModelError(f"{name} has no safetensors weights; run a GGUF model with Ollama or llama.cpp")
        missing = [file for file in files if file.will_download]
        total, done = sum(file.file_size or 0 for file in missing), 0
        folder = Path(files[0].local_path).parent
        send_message(DownloadStarted(total, folder.parents[2]))
        # The weights come last, so that having them means having everything.
        for file in sorted(missing, key=lambda file: file.filename.endswith(".safetensors")):
            folder = _download_file(name, file.filename, folder.parents[1] / "blobs", done, total).parent
            done += file.file_size or 0
    except ModelError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        remedy = "check the name, the network and the free space, or choose a model with `ampersat setup model`"
        raise ModelError(f"{name} cannot be downloaded ({cause}); {remedy}") from None
    return folder


def _download_file(name: str, filename: str, blobs: Path, done: int, total: int) -> Path:
    """Downloads one file and reports its progress. The files before it made up `done` of the `total` bytes."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import tqdm

    class ProgressBar(tqdm):
        received = 0.0
        reported_at = 0.0

        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **{**options, "disable": True})  # type: ignore[no-untyped-call]
            # The bar is made once the transfer starts. Until then, a partial file may be another process's.
            transfer.enter_context(on_stop(lambda: _remove_partial_files(blobs)))

        def update(self, n: float | None = 1) -> None:
            self.received += n or 0
            if time.monotonic() - self.reported_at >= REPORT_SECONDS:
                self.reported_at = time.monotonic()
                send_message(Downloading(min(done + self.received, total), total))

    with contextlib.ExitStack() as transfer:
        return Path(hf_hub_download(name, filename, tqdm_class=ProgressBar))


def _remove_partial_files(blobs: Path) -> None:
    """Deletes unfinished downloads. The hub's client never resumes one, and removes it only on an orderly exit."""
    for partial in blobs.glob("*.incomplete"):
        with contextlib.suppress(OSError):
            partial.unlink()
