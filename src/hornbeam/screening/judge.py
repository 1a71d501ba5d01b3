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
            common = np.argsort(-np.bincount(actual.astype(np.intp)), kind="stable")
            judged = common[:MOST_CLASSES] if len(target.classes) > 2 else [1]
            self.signals = [(actual == each).astype(np.float64) for each in judged]
        else:
            self.signals = [actual_ranks]  # so that a few outliers do not decide

    def score(self, bins: np.ndarray) -> float:
        cells = 2 * bins + self.half
        size = 2 * (int(bins.max()) + 1)
        other_half = np.arange(size) ^ 1
        rows = np.bincount(cells, minlength=size)
        scores = []
        for signal in self.signals:
            sums = np.bincount(cells, signal, size)
            guesses = (sums[other_half] + PRIOR_ROWS * signal.mean()) / (rows[other_half] + PRIOR_ROWS)
            if self.is_class:
                enough = min(signal.sum(), len(signal) - signal.sum()) >= FEWEST_OF_A_CLASS
                scores.append(auc(signal > 0, guesses[cells]) if enough else 0.5)
            else:
                scores.append(1 - share_of(((signal - guesses[cells]) ** 2).mean(), signal.var()))
        return float(np.mean(scores))

    def wording(self, score: float) -> str:
        return f"nearly decides the target on held-out rows ({self.measure} {score:.3f})"
