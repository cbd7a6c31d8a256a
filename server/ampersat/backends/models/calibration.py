"""Learns from replies how a model counts tokens and thinks, and from refused requests what its limits really are."""

import time
from dataclasses import dataclass, replace

from ampersat.backends import cache
from ampersat.backends.interface import Model, WindowSource

# In a shorter request, the tokens of the chat template outweigh those of the text.
MIN_COUNTED_TOKENS = 32
# A server's count that is outside these multiples of our own is not a count of the whole prompt.
PLAUSIBLE_RATIOS = (0.5, 6.0)
# The earlier totals are multiplied by this before a new request's counts are added. So recent and large requests
# weigh the most.
DECAY = 0.25
# A limit learnt from a refused request expires, because nothing would show that the server was given a larger one.
WINDOW_SECONDS = 24 * 3600


@dataclass(frozen=True)
class _Counts:
    """Decaying totals of prompt tokens, as we counted them and as the server reported them."""

    counted: float
    reported: float


@dataclass(frozen=True)
class _Window:
    """A window that an overflow revealed. `instead_of` is the size that the settings or the server gave."""

    window: int
    instead_of: int
    learnt_at: float


@dataclass(frozen=True)
class _ImageBytes:
    """The most that a request's images may take, since the server refused a request with more."""

    most: int
    learnt_at: float


@dataclass(frozen=True)
class _Template:
    """Whether the model's last reply began inside a thinking block that its chat template had opened."""

    starts_thinking: bool


def _cache_key(model: Model) -> tuple[object, ...]:
    return model.id, model.settings.base_url


def record_counts(model: Model, counted: int, reported: int) -> None:
    """Records one request's token counts, to improve the model's `scale`.

    `counted` is the o200k estimate before any scaling, and `reported` is the model's own count.
    """
    if (
        model.exact
        or counted < MIN_COUNTED_TOKENS
        or not PLAUSIBLE_RATIOS[0] <= reported / counted <= PLAUSIBLE_RATIOS[1]
    ):
        return
    before = cache.load(_Counts, *_cache_key(model)) or _Counts(0, 0)
    cache.store(_Counts(before.counted * DECAY + counted, before.reported * DECAY + reported), *_cache_key(model))


def record_window(model: Model, window: int) -> None:
    """Records the window that an overflow revealed, if it is smaller than the model's.

    It holds for a day, or until the settings or the server give a different window than before.
    """
    if 0 < window < model.window:
        before = cache.load(_Window, *_cache_key(model))
        original = before.instead_of if before and before.window == model.window else model.window
        cache.store(_Window(window, original, time.time()), *_cache_key(model))


def record_image_bytes(model: Model, most: int) -> None:
    """Records a lower limit for the images of one request. It holds for a day."""
    cache.store(_ImageBytes(most, time.time()), *_cache_key(model))


def record_template(model: Model, *, starts_thinking: bool) -> None:
    """Records whether the model's text starts with thinking that has no opening tag."""
    cache.store(_Template(starts_thinking), *_cache_key(model), model.effort)


def corrected(model: Model) -> Model:
    """Returns the model with all that has been learnt about it."""
    counts = cache.load(_Counts, *_cache_key(model))
    if counts and counts.counted > 0 and not model.exact:
        model = replace(model, scale=round(counts.reported / counts.counted, 3))
    learnt = cache.load(_Window, *_cache_key(model))
    if learnt and learnt.instead_of == model.window and time.time() - learnt.learnt_at < WINDOW_SECONDS:
        model = replace(model, window=learnt.window, window_from=WindowSource.OVERFLOW)
    images = cache.load(_ImageBytes, *_cache_key(model))
    if images and time.time() - images.learnt_at < WINDOW_SECONDS:
        model = replace(model, max_image_bytes=images.most)
    template = cache.load(_Template, *_cache_key(model), model.effort)
    return replace(model, starts_thinking=template.starts_thinking) if template else model
