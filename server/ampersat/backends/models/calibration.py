"""What replies and overflows teach about a model: how it counts, and how large its window really is."""

import time
from dataclasses import dataclass, replace

from ampersat.backends import cache
from ampersat.backends.interface import Model, WindowSource

# In a shorter request the chat template outweighs the text.
FEWEST_COUNTED = 32
# A report outside these ratios is not a count of the whole prompt.
RATIOS = (0.5, 6.0)
# How much the earlier requests still weigh after each new one. Within that, a request weighs as its size.
FADING = 0.25
# A server may be restarted with a larger window, which no overflow would ever show.
WINDOW_SECONDS = 24 * 3600


@dataclass(frozen=True)
class _Counts:
    counted: float
    reported: float


@dataclass(frozen=True)
class _Window:
    window: int
    instead_of: int
    learnt_at: float


def _subject(model: Model) -> tuple[object, ...]:
    return model.id, model.settings.base_url


def learn(model: Model, counted: int, reported: int) -> None:
    """`counted` is the o200k estimate of a request, before any scale; `reported` is the model's own count."""
    if model.exact or counted < FEWEST_COUNTED or not RATIOS[0] <= reported / counted <= RATIOS[1]:
        return
    before = cache.recall(_Counts, *_subject(model)) or _Counts(0, 0)
    cache.remember(_Counts(before.counted * FADING + counted, before.reported * FADING + reported), *_subject(model))


def learn_window(model: Model, window: int) -> None:
    """It holds for a day, or until the settings or the server give another window than they did."""
    if 0 < window < model.window:
        before = cache.recall(_Window, *_subject(model))
        believed = before.instead_of if before and before.window == model.window else model.window
        cache.remember(_Window(window, believed, time.time()), *_subject(model))


def corrected(model: Model) -> Model:
    counts = cache.recall(_Counts, *_subject(model))
    if counts and counts.counted > 0 and not model.exact:
        model = replace(model, scale=round(counts.reported / counts.counted, 3))
    learnt = cache.recall(_Window, *_subject(model))
    if learnt and learnt.instead_of == model.window and time.time() - learnt.learnt_at < WINDOW_SECONDS:
        model = replace(model, window=learnt.window, window_from=WindowSource.OVERFLOW)
    return model
