"""How well one column predicts the target."""

import numpy as np

from ..metrics.statistics import auc, share_of
from ..model.schema import Target

MOST_CLASSES = 8
FEWEST_OF_A_CLASS = 8
PRIOR_ROWS = 0.5


class Judge:
    """Scores a binned column on held-out rows: each half of the sample is predicted from the other."""

    def __init__(self, target: Target, actual: np.ndarray, actual_ranks: np.ndarray) -> None:
        self.is_class = bool(target.classes)
        self.measure = "AUC" if self.is_class else "R\u00b2"
        self.half = np.random.default_rng(0).permutation(len(actual)) % 2
        if self.is_class:
            sizes = np.bincount(actual.astype(np.intp), minlength=len(target.classes))
            judged = np.argsort(-sizes, kind="stable")[:MOST_CLASSES] if len(sizes) > 2 else np.array([1])
            places = np.full(len(sizes), len(judged))  # the other classes share the last
            places[judged] = np.arange(len(judged))
            self.classes, self.judged = places[actual.astype(np.intp)], len(judged)
            self.signal = (self.classes == 0).astype(np.float64)
        else:
            self.signal = actual_ranks  # so that a few outliers do not decide

    def score(self, bins: np.ndarray) -> float:
        cells, size = 2 * bins + self.half, 2 * (int(bins.max()) + 1)
        if not self.is_class:
            guesses = _guesses(np.bincount(cells, self.signal, size), np.bincount(cells, minlength=size))
            return 1 - share_of(((self.signal - guesses[cells]) ** 2).mean(), self.signal.var())
        counts = np.bincount(self.classes * size + cells, minlength=(self.judged + 1) * size)
        by_class = counts.reshape(-1, size)
        rows = by_class.sum(axis=0)
        return float(np.mean([_auc(hits, rows) for hits in by_class[:-1]]))

    def wording(self, score: float) -> str:
        return f"nearly decides the target on held-out rows ({self.measure} {score:.3f})"


def _guesses(sums: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each half of each bin, the mean of the other half."""
    other_half = np.arange(len(rows)) ^ 1
    return (sums[other_half] + PRIOR_ROWS * (sums.sum() / rows.sum())) / (rows[other_half] + PRIOR_ROWS)


def _auc(hits: np.ndarray, rows: np.ndarray) -> float:
    misses = rows - hits
    if min(hits.sum(), misses.sum()) < FEWEST_OF_A_CLASS:
        return 0.5
    return auc(np.repeat([True, False], len(rows)), np.tile(_guesses(hits, rows), 2), np.append(hits, misses))
