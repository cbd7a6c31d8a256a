"""The process that downloads and runs the embedded model. Requests and reports are JSON, one a line.

It ends when its input does, which is how it is stopped, and how it follows a parent that was killed.
"""

import contextlib
import json
import os
import queue
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any, TextIO

from ampersat.backends.embedded.weights import is_folder, local_weights
from ampersat.errors import ModelError

# On a CPU, 32-bit weights read a prompt several times faster than smaller ones, but take twice the memory.
MAX_WIDENED_BYTES = 4 * 10**9
REPORT_SECONDS = 0.25

_WANTED = ["*.json", "*.jinja", "*.safetensors", "tokenizer.model"]
_UNWANTED = ["*/*", "consolidated*"]


class Worker:
    def __init__(self, name: str, reports: TextIO) -> None:
        self._name = name
        self._reports = reports
        self._requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._receiving: Path | None = None

    def report(self, **fields: Any) -> None:
        print(json.dumps(fields), file=self._reports, flush=True)

    def listen(self) -> None:
        for line in sys.stdin.buffer:
            self._requests.put(line)
        # The hub's client never resumes a partial file, nor removes it unless it ends in good order.
        for partial in self._receiving.glob("*.incomplete") if self._receiving else ():
            with contextlib.suppress(OSError):
                partial.unlink()
        os._exit(0)

    def serve(self) -> None:
        runner = self._load(local_weights(self._name) or self._download())
        while True:
            self._answer(runner, json.loads(self._requests.get()))

    def _download(self) -> Path:
        if is_folder(self._name):
            raise ModelError(f"{self._name} lacks config.json, tokenizer.json or *.safetensors; name a folder with all")
        import huggingface_hub as hub

        try:
            files = hub.snapshot_download(self._name, allow_patterns=_WANTED, ignore_patterns=_UNWANTED, dry_run=True)
            if not any(file.filename.endswith(".safetensors") for file in files):
                raise ModelError(f"{self._name} has no safetensors weights; run a GGUF model with Ollama or llama.cpp")
            missing = [file for file in files if file.will_download]
            total, done = sum(file.file_size or 0 for file in missing), 0
            folder = Path(files[0].local_path).parent
            self.report(download=total, into=str(folder.parents[2]))
            # The weights come last, so that having them means having everything.
            for file in sorted(missing, key=lambda file: file.filename.endswith(".safetensors")):
                meter = self._meter(done, total, folder.parents[1] / "blobs")
                folder = Path(hub.hf_hub_download(self._name, file.filename, tqdm_class=meter)).parent
                self._receiving = None
                done += file.file_size or 0
        except ModelError:
            raise
        except Exception as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            remedy = "check the name, the network and the free space, or choose a model with `ampersat setup model`"
            raise ModelError(f"{self._name} cannot be downloaded ({cause}); {remedy}") from None
        return folder

    def _meter(self, before: int, total: int, blobs: Path) -> Any:
        from huggingface_hub.utils.tqdm import tqdm

        worker = self

        class Meter(tqdm):
            received = 0.0
            reported_at = 0.0

            def __init__(self, *arguments: Any, **options: Any) -> None:
                super().__init__(*arguments, **{**options, "disable": True})  # type: ignore[no-untyped-call]
                worker._receiving = blobs

            def update(self, n: float | None = 1) -> None:
                self.received += n or 0
                if time.monotonic() - self.reported_at >= REPORT_SECONDS:
                    self.reported_at = time.monotonic()
                    worker.report(received=min(before + self.received, total), of=total)

        return Meter

    def _load(self, folder: Path) -> Any:
        self.report(loading=True)
        import mistralrs

        small = sum(file.stat().st_size for file in folder.glob("*.safetensors")) <= MAX_WIDENED_BYTES
        weights = mistralrs.Which.Plain(
            str(folder), dtype=mistralrs.ModelDType.F32 if small else mistralrs.ModelDType.Auto
        )
        return mistralrs.Runner(weights, max_seqs=1, prefix_cache_n=4, token_source="none")

    def _answer(self, runner: Any, request: dict[str, Any]) -> None:
        import mistralrs

        self.report(reading=True)
        for chunk in runner.send_chat_completion_request(
            mistralrs.ChatCompletionRequest(**{**request, "model": "default", "stream": True})
        ):
            choice, usage = chunk.choices[0], chunk.usage
            self.report(text=choice.delta.content, reasoning=choice.delta.reasoning_content)
            if choice.finish_reason:
                cached = getattr(usage.prompt_tokens_details, "cached_tokens", 0) if usage else 0
                counts = [usage.prompt_tokens, usage.completion_tokens, cached] if usage else None
                self.report(finish=choice.finish_reason, usage=counts, seconds=usage and usage.total_prompt_time_sec)
                return
        raise RuntimeError("the reply broke off")


def main() -> None:
    # Ctrl-C reaches the whole process group; the parent answers it by closing our input.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # mistralrs logs to standard output.
    worker = Worker(sys.argv[1], os.fdopen(os.dup(1), "w", encoding="ascii"))
    os.dup2(2, 1)
    threading.Thread(target=worker.listen, daemon=True).start()
    try:
        worker.serve()
    except ModelError as error:
        worker.report(refusal=str(error))
    except BaseException as error:  # A Rust panic is no Exception.
        worker.report(failure=str(error) or type(error).__name__)
    finally:
        os._exit(1)


if __name__ == "__main__":
    main()
