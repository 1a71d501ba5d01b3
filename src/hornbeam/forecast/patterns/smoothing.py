"""Exponentially weighted sums along series that lie end to end."""

import numpy as np

from ...kernels.smoothing import decayed_sums


class Runs:
    """Consecutive stretches of an array, each smoothed on its own.

    With a `cycle`, only places a whole number of cycles apart are summed, and half-lives count cycles.
    """

    def __init__(self, edges: np.ndarray) -> None:
        self.edges = np.array(edges, np.int64)
        self.starts, self.sizes = self.edges[:-1], np.diff(edges)
        self.ages = np.arange(edges[-1]) - np.repeat(self.starts, self.sizes)

    def behind(self, values: np.ndarray, half_life: float, cycle: int = 1) -> np.ndarray:
        """At each place, the sum of its value and all earlier ones, each halved for every `half_life` steps."""
        sums = np.empty(len(self.ages))
        values = np.ascontiguousarray(values, np.float64).reshape(sums.shape)
        decayed_sums(values, self.edges, int(cycle), 0.5 ** (1 / half_life), sums)
        return sums

    def around(self, values: np.ndarray, half_life: float, cycle: int = 1) -> np.ndarray:
        """The same on both sides, without the place's own value."""
        return (self.behind(values, half_life, cycle) - values) + (
            self.behind(values, half_life, -cycle) - values
        )
