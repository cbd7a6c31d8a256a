"""Describes the embedded model without loading it: where its files are, its window, and how fast it reads."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from ampersat.backends import cache
from ampersat.backends.embedded.engines import CHAT_ENGINE
from ampersat.backends.interface import Model, WindowSource
from ampersat.backends.json_values import number
from ampersat.backends.providers import EMBEDDED
from ampersat.settings.provider import STARTER_MODEL, Provider

# Reading the prompt is what takes the time, so the window is kept well below most models' maximum.
WINDOW = 4096
STARTER_MEGABYTES = 727
# Prompt tokens read in a second on two cores. It is the estimate until this machine has been timed.
DEFAULT_PACE = 70
# A shorter prompt says more about the start-up than about the pace.
MIN_TIMED_TOKENS = 100

# SmolLM2's tokens for each o200k token.
_SMOL_SCALE = 1.15


@dataclass(frozen=True)
class _Pace:
    tokens_a_second: float


def embedded_model(name: str, provider: Provider) -> Model:
    """Describes the model `name`, which is a Hugging Face repository or a folder."""
    folder = local_weights(name)
    max_window = _max_window(folder) if folder else 0
    window, window_from = (
        provider.context_window or WINDOW,
        WindowSource.SETTINGS if provider.context_window else WindowSource.EMBEDDED_DEFAULT,
    )
    if 0 < max_window < window:
        window, window_from = max_window, WindowSource.MODEL_MAXIMUM
    return Model(
        EMBEDDED,
        name,
        window,
        window_from,
        max_output=window,
        scale=_SMOL_SCALE if "SmolLM2" in name else 1.0,
        embedded=True,
        caveat=CHAT_ENGINE.absence or _caveat(name, downloaded=folder is not None),
        settings=provider,
        free=True,
    )


def _caveat(name: str, *, downloaded: bool) -> str | None:
    if f"{EMBEDDED}/{name}" != STARTER_MODEL:
        return None if downloaded or is_folder(name) else f"The first send downloads {name} from Hugging Face."
    download = "" if downloaded else f" The first send downloads it ({STARTER_MEGABYTES} MB)."
    return (
        f"{name.rpartition('/')[2]} is a small starter model that runs on this machine: its answers are rough, and it "
        f"takes {reading_time(name, 1000)} to read 1,000 tokens.{download} `ampersat setup model` chooses a better one."
    )


def pending_download(name: str) -> str | None:
    """Names what using this model would download first, with its size if that is known."""
    if CHAT_ENGINE.absence or is_folder(name) or local_weights(name):
        return None
    return f"the starter model ({STARTER_MEGABYTES} MB)" if f"{EMBEDDED}/{name}" == STARTER_MODEL else name


def is_folder(name: str) -> bool:
    """Whether a model's name is a path to a folder.

    Only the spelling decides, so that a folder in a cloned project cannot stand in for a model on the hub.
    """
    return name.startswith((".", "~")) or os.path.isabs(name)


def local_weights(name: str) -> Path | None:
    """Returns the folder that holds the complete model, or None if any file is missing."""
    try:
        folder = Path(os.path.abspath(os.path.expanduser(name))) if is_folder(name) else _snapshot(name)
        index = folder / "model.safetensors.index.json"
        shards = set(json.loads(index.read_bytes())["weight_map"].values()) if index.exists() else set()
        needed = (folder / file for file in ("config.json", *shards))
        complete = (
            any(folder.glob("*.safetensors")) and any(folder.glob("tokenizer.*")) and all(map(Path.exists, needed))
        )
        return folder if complete else None
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None


def _snapshot(name: str) -> Path:
    """Returns the model's folder in the Hugging Face cache."""
    from huggingface_hub.constants import HF_HUB_CACHE

    stored = Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
    return stored / "snapshots" / (stored / "refs" / "main").read_text().strip()


def _max_window(folder: Path) -> int:
    try:
        return number(json.loads((folder / "config.json").read_bytes()), "max_position_embeddings")
    except (OSError, ValueError):
        return 0


def reading_time(name: str, tokens: float) -> str:
    """Estimates how long the model takes to read so many tokens, as a phrase such as "about 15 s"."""
    pace = cache.load(_Pace, name)
    seconds = tokens / (pace.tokens_a_second if pace else DEFAULT_PACE)
    if seconds >= 90:
        return f"about {seconds / 60:.0f} minutes"
    return f"about {max(round(seconds), 1) if seconds < 10 else 5 * round(seconds / 5)} s"


def record_pace(name: str, tokens: int, seconds: float) -> None:
    """Stores how fast the model read a prompt, for later estimates."""
    if tokens >= MIN_TIMED_TOKENS and seconds > 0:
        cache.store(_Pace(tokens / seconds), name)
