"""A place in a list where a rule could go, and what a rule would add there."""

import math
from dataclasses import dataclass

import numpy as np

from .gain import Gain

PRICE = 0.6
SHARE = 0.04
"""Each unit of complexity costs a rule this much log-likelihood, and this share of its gain."""
OUT_OF_REACH = 1e3
"""Rows below the floor score lower than any above it, but in order, since more conditions may yet lift them."""


def priced(gain: np.ndarray | float, complexity: np.ndarray | float) -> np.ndarray:
    return np.minimum(gain, gain * (1 - SHARE) ** complexity) - PRICE * complexity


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
            means > self.floor, self.gain.of(rows, sums, means) - had, (means - self.floor) - OUT_OF_REACH
        )
        return np.where(rows >= self.fewest_rows, priced(added, complexity), -math.inf)
