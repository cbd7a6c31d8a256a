"""Downloads and runs an ONNX embedding model on this machine. Only a child process uses it."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ampersat.errors import ModelError

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_BATCH = 16


def fetch(name: str) -> tuple[str, str]:
    """Returns the paths of a model's weights and tokenizer. `name` is a folder, or a model on the Hugging Face hub."""
    folder = Path(os.path.expanduser(name))
    if folder.is_absolute():
        found = [folder / file for file in _WEIGHTS if (folder / file).is_file()]
        if found and (folder / _TOKENIZER).is_file():
            return str(found[0]), str(folder / _TOKENIZER)
    else:
        os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_PROGRESS_BARS="1")
        for offline in (True, False):
            weights = next(filter(None, (_download(name, file, offline=offline) for file in _WEIGHTS)), None)
            if weights and (tokenizer := _download(name, _TOKENIZER, offline=offline)):
                return weights, tokenizer
    raise ModelError(f"{name} has no {_WEIGHTS[1]} with a {_TOKENIZER}; set `embeddings` to an ONNX model")


def _download(name: str, file: str, *, offline: bool) -> str | None:
    from huggingface_hub import errors, hf_hub_download

    try:
        return hf_hub_download(name, file, local_files_only=offline)
    except errors.RemoteEntryNotFoundError:
        return None
    except Exception as error:
        if offline:
            return None
        cause = str(error).strip().split("\n")[0][:200]
        raise ModelError(f"{name} cannot be downloaded ({cause}); check the network and `embeddings`") from None


class Encoder:
    """A loaded embedding model, which runs on one thread."""

    def __init__(self, weights: str, tokenizer: str) -> None:
        import onnxruntime
        import tokenizers

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        try:
            self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
            self._tokenizer = tokenizers.Tokenizer.from_file(tokenizer)
        except Exception as error:
            raise ModelError(f"{weights} cannot be loaded ({str(error)[:200]}); delete it to fetch it again") from None
        self._tokenizer.no_padding()

    def encode(self, texts: Sequence[str], max_tokens: int) -> NDArray[np.float32]:
        """Returns a vector for each text, in the direction of the mean of its token vectors.

        Texts of similar length are batched together, since padding takes as long as real tokens.
        """
        self._tokenizer.enable_truncation(max_tokens)
        tokens = [self._tokenizer.encode(text).ids for text in texts]
        order = np.argsort([len(ids) for ids in tokens])
        parts = [self._run([tokens[n] for n in order[at : at + _BATCH]]) for at in range(0, len(order), _BATCH)]
        return np.concatenate(parts)[np.argsort(order)]

    def _run(self, tokens: list[list[int]]) -> NDArray[np.float32]:
        ids = np.zeros((len(tokens), max(map(len, tokens))), np.int64)
        mask = np.zeros_like(ids)
        for row, each in enumerate(tokens):
            ids[row, : len(each)], mask[row, : len(each)] = each, 1
        known = {"input_ids": ids, "attention_mask": mask}
        feed = {given.name: known.get(given.name, np.zeros_like(ids)) for given in self._session.get_inputs()}
        output = self._session.run(None, feed)[0]
        return np.asarray(output if output.ndim == 2 else (output * mask[:, :, None]).sum(axis=1), np.float32)


# Each index has child processes of its own, and uses one model at a time.
load = functools.lru_cache(maxsize=1)(Encoder)
