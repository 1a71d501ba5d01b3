"""How well scores put the cases of one class first, and what each threshold would select."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..support.errors import HornbeamError, quote
from ..support.interface import option
from .statistics import counts_from_the_top, share_of

TOP_SHARES = (0.01, 0.05, 0.1, 0.2, 0.5)
CURVE_SHARES = (0.005, *(np.arange(1, 101) / 100).tolist())
MOST_THRESHOLDS = 100
SAMPLE_ROWS = 50_000
BUDGET_LEEWAY = 0.005


@dataclass(frozen=True)
class Budget:
    """How many rows can be acted on: a count, or a share of all rows."""

    amount: float
    is_share: bool

    @classmethod
    def parse(cls, text: str) -> "Budget":
        is_share = text.strip().endswith("%")
        try:
            amount = float(text.strip().removesuffix("%")) / 100 if is_share else int(text)
        except ValueError:
            amount = 0
        if not 0 < amount <= (1 if is_share else math.inf):
            raise HornbeamError(
                f"{option('top')} must be a number of rows, such as 500, or a share, such as 10%, not {quote(text)}."
            )
        return cls(amount, is_share)

    def rows_of(self, rows: int) -> int:
        return max(round(self.amount * rows), 1) if self.is_share else min(int(self.amount), rows)


@dataclass(frozen=True)
class Gain:
    """What acting on the rows with the highest scores would bring."""

    top: float  # their share of all rows
    rows: int
    caught: float  # cases among them; where the cut falls in a tie, as many as a random pick would expect
    recall: float
    precision: float
    lift: float
    threshold: float  # their lowest score


class Ranking:
    """For each distinct score from the highest down: the rows and the cases at or above it."""

    def __init__(self, is_positive: np.ndarray, scores: np.ndarray) -> None:
        self.scores, false_alarms, self.caught = counts_from_the_top(is_positive, scores)
        self.selected = false_alarms + self.caught
        self.rows, self.cases = int(self.selected[-1]), int(self.caught[-1])

    def average_precision(self) -> float:
        return share_of((np.diff(self.caught) * self.caught[1:] / self.selected[1:]).sum(), self.cases)

    def gains(self, shares: Iterable[float] = TOP_SHARES) -> list[Gain]:
        return [self._gain(share) for share in shares]

    def _gain(self, share: float) -> Gain:
        rows = Budget(share, is_share=True).rows_of(self.rows)
        last = int(np.searchsorted(self.selected, rows))
        tie = slice(last - 1, last + 1)
        caught = float(np.interp(rows, self.selected[tie], self.caught[tie]))
        recall = share_of(caught, self.cases)
        lift = recall * self.rows / rows
        return Gain(share, rows, caught, recall, caught / rows, lift, float(self.scores[last - 1]))

    def threshold_for(self, rows: int) -> float:
        """The shortest decimal that selects about this many rows, or as nearly as tied scores allow."""
        place = max(int(np.abs(self.selected - rows).argmin()), 1)
        lowest, nearest = float(self.scores[place - 1]), self.selected[place]
        middle = (lowest + self.scores[min(place, len(self.scores) - 1)]) / 2
        short = np.array([float(f"{middle:.{digits}g}") for digits in range(2, 16)])
        is_near = np.abs(np.add(*self.counts_at(short)) - nearest) <= BUDGET_LEEWAY * rows
        return float(short[is_near][0]) if is_near.any() else lowest

    def counts_at(self, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The true and the false positives, where a score of at least the threshold is positive."""
        above = len(self.scores) - np.searchsorted(self.scores[::-1], thresholds)
        return self.caught[above], self.selected[above] - self.caught[above]


def round_thresholds(scores: np.ndarray, also: Iterable[float] = ()) -> np.ndarray:
    """Short decimals to slide through, in rising order: close together where the scores are."""
    sample = np.sort(scores[:: len(scores) // SAMPLE_ROWS + 1])
    cuts = np.unique(sample)
    if len(cuts) > MOST_THRESHOLDS:
        are_probabilities = sample[0] >= 0 and sample[-1] <= 1
        percentiles = sample[np.linspace(0, len(sample) - 1, MOST_THRESHOLDS).astype(np.intp)]
        cuts = np.array([float(f"{cut:.3g}") for cut in percentiles])
        if are_probabilities:
            cuts = np.append(cuts, np.arange(21) / 20)
    return np.union1d(cuts, list(also))
