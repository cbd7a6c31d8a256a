"""The embedded model, as far as it can be known without loading it."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from ampersat.backends import cache
from ampersat.backends.interface import Model, WindowSource
from ampersat.backends.json_values import number
from ampersat.backends.providers import EMBEDDED
from ampersat.settings.provider import STARTER_MODEL, Provider

# Reading the prompt is what takes the time, so the window is kept well below most models' maximum.
WINDOW = 4096
STARTER_MEGABYTES = 727
# Tokens a second on two cores, until this machine has been timed.
USUAL_PACE = 70
# A shorter prompt says more about the start-up than about the pace.
FEWEST_TIMED = 100

_SMOL_SCALE = 1.15


@dataclass(frozen=True)
class _Pace:
    tokens_a_second: float


def embedded_model(name: str, provider: Provider) -> Model:
    folder = local_weights(name)
    most = _maximum(folder) if folder else 0
    window, window_from = (
        provider.context_window or WINDOW,
        WindowSource.SETTINGS if provider.context_window else WindowSource.EMBEDDED_DEFAULT,
    )
    if 0 < most < window:
        window, window_from = most, WindowSource.MODEL_MAXIMUM
    return Model(
        EMBEDDED,
        name,
        window,
        window_from,
        max_output=window,
        scale=_SMOL_SCALE if "SmolLM2" in name else 1.0,
        embedded=True,
        caveat=_caveat(name, fetched=folder is not None),
        settings=provider,
        free=True,
    )


def _caveat(name: str, *, fetched: bool) -> str | None:
    if f"{EMBEDDED}/{name}" != STARTER_MODEL:
        return None if fetched or is_folder(name) else f"The first send downloads {name} from Hugging Face."
    download = "" if fetched else f" The first send downloads it ({STARTER_MEGABYTES} MB)."
    return (
        f"{name.rpartition('/')[2]} is a small starter model that runs on this machine: its answers are rough, and it "
        f"takes {reading_time(name, 1000)} to read 1,000 tokens.{download} `ampersat setup model` chooses a better one."
    )


def is_folder(name: str) -> bool:
    """Only by its spelling: a folder in a cloned project must not stand in for a model on the hub."""
    return name.startswith((".", "~")) or os.path.isabs(name)


def local_weights(name: str) -> Path | None:
    """The folder that holds the whole model, if nothing needs to be downloaded."""
    try:
        folder = Path(os.path.abspath(os.path.expanduser(name))) if is_folder(name) else _snapshot(name)
        index = folder / "model.safetensors.index.json"
        shards = set(json.loads(index.read_bytes())["weight_map"].values()) if index.exists() else set()
        needed = (folder / file for file in ("config.json", *shards))
        whole = any(folder.glob("*.safetensors")) and any(folder.glob("tokenizer.*")) and all(map(Path.exists, needed))
        return folder if whole else None
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None


def _snapshot(name: str) -> Path:
    from huggingface_hub.constants import HF_HUB_CACHE

    stored = Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
    return stored / "snapshots" / (stored / "refs" / "main").read_text().strip()


def _maximum(folder: Path) -> int:
    try:
        return number(json.loads((folder / "config.json").read_bytes()), "max_position_embeddings")
    except (OSError, ValueError):
        return 0


def reading_time(name: str, tokens: float) -> str:
    """How long the model will take to read so many tokens."""
    pace = cache.recall(_Pace, name)
    seconds = tokens / (pace.tokens_a_second if pace else USUAL_PACE)
    if seconds >= 90:
        return f"about {seconds / 60:.0f} minutes"
    return f"about {max(round(seconds), 1) if seconds < 10 else 5 * round(seconds / 5)} s"


def record_pace(name: str, tokens: int, seconds: float) -> None:
    if tokens >= FEWEST_TIMED and seconds > 0:
        cache.remember(_Pace(tokens / seconds), name)
