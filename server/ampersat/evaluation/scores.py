"""Scores the runs of an evaluation, and tests whether the differences between variants are significant.

The statistics count questions and not runs, because repeats of one question are not independent.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from ampersat.backends.models.prices import total_price
from ampersat.evaluation.journal import Run
from ampersat.evaluation.tasks import Task
from ampersat.wording import counted

_Z_95 = 1.96
_SIGNIFICANCE_LEVEL = 0.05


@dataclass(frozen=True)
class Score:
    """The results of one variant.

    `interval` is the 95% confidence interval of the share of right answers, and `by_question` is that share for each
    question. Tokens, round trips and price are means for one run.
    """

    variant: str
    right: int
    runs: int
    interval: tuple[float, float]
    stopped: int
    input_tokens: float
    output_tokens: float
    cached_share: float
    round_trips: float
    price: float | None
    estimated: bool
    by_question: tuple[float, ...]


def score(variant: str, answers: Mapping[Task, Sequence[Run]]) -> Score:
    """Scores one variant, given the runs of each task under it."""
    runs = [run for repeats in answers.values() for run in repeats]
    marks = [[task.is_answered_by(run.reply) for run in repeats] for task, repeats in answers.items()]
    shares = tuple(map(fmean, marks))
    sent, spent = sum(run.usage.input for run in runs), total_price([run.price for run in runs])
    return Score(
        variant,
        right=sum(map(sum, marks)),
        runs=len(runs),
        interval=wilson(fmean(shares), len(shares)),
        stopped=sum(run.stopped is not None for run in runs),
        input_tokens=sent / len(runs),
        output_tokens=fmean(run.usage.output for run in runs),
        cached_share=sum(run.usage.cached for run in runs) / sent if sent else 0,
        round_trips=fmean(run.requests for run in runs),
        price=None if spent is None else spent / len(runs),
        estimated=any(run.estimated for run in runs),
        by_question=shares,
    )


def wilson(share: float, count: int) -> tuple[float, float]:
    """Returns the 95% Wilson score interval of a proportion that was seen in `count` samples."""
    weight = _Z_95**2 / count
    spread = _Z_95 * math.sqrt(share * (1 - share) / count + weight / (4 * count))
    return max(0, (share + weight / 2 - spread) / (1 + weight)), min(1, (share + weight / 2 + spread) / (1 + weight))


def sign_test(one: Sequence[float], other: Sequence[float]) -> float:
    """Returns the two-sided p-value of a sign test over the questions on which two variants differ."""
    wins = [a > b for a, b in zip(one, other, strict=True) if a != b]
    fewer = min(sum(wins), len(wins) - sum(wins))
    return min(1, 2 * sum(math.comb(len(wins), k) for k in range(fewer + 1)) / (1 << len(wins)))


def verdict(scores: Sequence[Score]) -> str:
    """Returns a sentence that says which variants the best one beats by more than chance.

    The best is picked after the results are known, so p-values are multiplied by the number of pairs (Bonferroni).
    """
    if len(scores) < 2:
        return "There is nothing to compare it with."
    pairs = math.comb(len(scores), 2)
    best = max(scores, key=lambda each: each.right)
    beaten = [
        each.variant for each in scores if sign_test(best.by_question, each.by_question) * pairs < _SIGNIFICANCE_LEVEL
    ]
    if beaten:
        return f"{best.variant} is right more often than {', '.join(beaten)}, beyond chance. Other gaps may be chance."
    needed = math.floor(math.log2(2 * pairs / _SIGNIFICANCE_LEVEL)) + 1
    return (
        f"With {counted(len(best.by_question), 'question')}, any gap in right answers here may be chance: "
        f"one variant would have to beat another on at least {needed} of them."
    )
