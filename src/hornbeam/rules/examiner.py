"""Measuring sets of rows against outcomes that had no part in choosing them."""

import math
from functools import cached_property

import numpy as np

from ..metrics.statistics import gini, share_of, t_score, wilson, z_score
from ..model.schema import Target
from .gain import Side, tamed
from .rule import Coverage, Figures

ERROR_RATE = 0.05
CLEAR_OF_ZERO = 1.0
"""In standard deviations. Of amounts with both signs, only a mean this far above zero has multiples."""


class Examiner:
    def __init__(self, target: Target, actual: np.ndarray, groups: np.ndarray | None = None) -> None:
        self.target, self.actual, self.groups = target, actual, groups
        self.is_class = bool(target.classes)

    def values(self, outcome: int) -> np.ndarray:
        return (self.actual == outcome).astype(np.float64) if self.is_class else self.actual

    def signal(self, outcome: int) -> np.ndarray:
        """The values as tests see them."""
        return self.values(outcome) if self.is_class else self._tamed

    @cached_property
    def _tamed(self) -> np.ndarray:
        return tamed(self.actual)

    @cached_property
    def has_total(self) -> bool:
        """Whether the rows hold shares of a whole: of the cases, or of an amount that is never negative."""
        return bool(self.actual.min() >= 0)

    def interval(self, values: np.ndarray, mask: np.ndarray) -> tuple[float, float]:
        inside = values[mask]
        if len(inside) < (1 if self.is_class else 2):
            return math.nan, math.nan
        size, mean = self._effective_size(inside, mask), float(inside.mean())
        if self.is_class:
            return wilson(mean * size, size, z_score(ERROR_RATE))
        reach = t_score(ERROR_RATE, round(size) - 1) * float(inside.std(ddof=1)) / math.sqrt(size)
        return max(mean - reach, 0.0 if values.min() >= 0 else -math.inf), mean + reach

    def _effective_size(self, inside: np.ndarray, mask: np.ndarray) -> float:
        """Rows of one group resemble each other, and so count for less."""
        if self.groups is None:
            return len(inside)
        groups, variance = self.groups[mask], inside.var()
        sizes = np.bincount(groups)
        fewest = len(inside) ** 2 / (sizes**2).sum()  # if each group had a single outcome
        if not variance or np.count_nonzero(sizes) < 2:
            return fewest
        between = (np.bincount(groups, inside - inside.mean()) ** 2).sum()
        return min(len(inside), len(inside) ** 2 * variance / max(between, 1e-300))

    def excess(self, mask: np.ndarray, side: Side) -> float:
        """How far the rows lie on the given side of the average. NaN if there are none."""
        values = self.values(side.outcome)
        return side.sign * (share_of(values[mask].sum(), mask.sum()) - values.mean())

    def is_clearly_on(self, mask: np.ndarray, side: Side) -> bool:
        signal = self.signal(side.outcome)
        low, high = self.interval(signal, mask)
        return bool(low > signal.mean() if side.sign > 0 else high < signal.mean())

    def figures(self, mask: np.ndarray, is_open: np.ndarray, outcome: int) -> Figures:
        """`is_open` marks the rows that no earlier rule matches."""
        values, rows = self.values(outcome), int(mask.sum())
        rate, average = share_of(values[mask].sum(), rows), float(values.mean())
        counts = None
        if self.is_class:
            counts = np.bincount(self.actual[mask].astype(np.intp), minlength=len(self.target.classes))
        impurity = math.nan
        if rows:
            impurity = float(values[mask].var()) if counts is None else gini(counts)
        has_multiples = self.has_total or (average > CLEAR_OF_ZERO * values.std() and rate >= 0)
        own, added = self.coverage(mask, outcome), self.coverage(mask & is_open, outcome)
        return Figures(
            rows=rows,
            value=rate if counts is None else counts.tolist(),
            impurity=impurity,
            rate=rate,
            interval=self.interval(values, mask),
            average=average,
            lift=share_of(rate, average) if has_multiples else math.nan,
            share=own.share,
            case_share=own.case_share,
            added=added,
        )

    def coverage(self, mask: np.ndarray, outcome: int) -> Coverage:
        values, rows = self.values(outcome), int(mask.sum())
        total = values[mask].sum()
        case_share = share_of(total, values.sum()) if self.has_total else math.nan
        return Coverage(rows, rows / len(mask), share_of(total, rows), case_share)
