"""A place in a list where a rule could go, and what a rule would add there."""

import math
from dataclasses import dataclass

import numpy as np

from .gain import Gain

PRICE = 0.7
SHARE = 0.04
"""Each unit of complexity costs a rule this much log-likelihood, and this share of its gain."""


@dataclass(frozen=True)
class Opening:
    gain: Gain
    labels: np.ndarray
    signal: np.ndarray  # the labels with less noise
    is_open: np.ndarray  # the rows that no earlier rule takes
    means: np.ndarray  # what the rest of the list predicts for each row
    floor: float  # the least mean that belongs this early in the list
    fewest_rows: int

    def weights(self, values: np.ndarray) -> np.ndarray:
        """What totals add up beside the rows: the values, and the gain that the list has from them already."""
        return np.array([values, self.gain.of(1, values, self.means)])

    def totals(self, mask: np.ndarray, values: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(mask & self.is_open)
        return np.array(
            [len(rows), values[rows].sum(), self.gain.of(1, values[rows], self.means[rows]).sum()]
        )

    def score(self, totals: np.ndarray, complexity: np.ndarray | float = 0.0) -> np.ndarray:
        rows, sums, had = totals
        means = sums / np.maximum(rows, 1)
        added = np.where(
            means > self.floor, self.gain.of(rows, sums, means) - had, (means - self.floor) - 1e3
        )
        priced = np.minimum(added, added * (1 - SHARE) ** complexity) - PRICE * complexity
        return np.where(rows >= self.fewest_rows, priced, -math.inf)
