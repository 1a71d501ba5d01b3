"""Which rows each tree of a forest sees, and with what weight."""

from numbers import Integral

import numpy as np

from ..kernels.runtime.random import draw_bootstrap
from .outcome import Outcome


class Bagging:
    """As in scikit-learn, a bootstrap draws rows in proportion to their weights."""

    def __init__(self, outcome: Outcome, bootstrap: bool, max_samples: float | None, balance: bool) -> None:
        self.outcome = outcome
        self.bootstrap = bootstrap
        self.balance = balance
        rows = len(outcome)
        share = 1.0 if max_samples is None else max_samples
        self.draws = int(share) if isinstance(share, Integral) else max(int(share * rows), 1)
        self.cumulative, self.guide = np.empty(0), np.empty(0, np.int64)
        if bootstrap and outcome.weights is not None:
            self.cumulative = np.cumsum(outcome.weights)
            self.cumulative /= self.cumulative[-1]
            self.guide = np.searchsorted(self.cumulative, np.arange(rows) / rows)

    def draw(self, state: np.ndarray, counts: np.ndarray, hold_out: bool = False) -> np.ndarray | None:
        """Fill `counts` and return the weights that go with them. `hold_out` leaves some rows out in any case."""
        if not self.bootstrap and not hold_out:
            counts[:] = 1
            return self.outcome.weights
        draw_bootstrap(state, self.draws, self.cumulative, self.guide, counts)
        if not self.bootstrap:
            np.minimum(counts, 1, out=counts)
            return self.outcome.weights
        if not self.balance:
            return None
        classes = self.outcome.values.astype(np.intp)
        sizes = np.bincount(classes, counts)
        return (self.draws / np.count_nonzero(sizes) / np.maximum(sizes, 1))[classes]
