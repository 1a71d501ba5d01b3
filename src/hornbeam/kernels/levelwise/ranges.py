"""Joining a curve's bins into ranges, and the thresholds between those."""

import numpy as np

from ..runtime.jit import inline, kernel
from ..split.short_threshold import threshold_between


@inline
def joining_cost(values: np.ndarray, weights: np.ndarray, left: int, right: int) -> float:
    distance = 0.0
    for output in range(values.shape[1]):
        distance += (values[left, output] - values[right, output]) ** 2
    return distance * weights[left] * weights[right] / (weights[left] + weights[right])


@kernel
def join_neighbours(
    values: np.ndarray, weights: np.ndarray, most: int, allowed: float, costs: np.ndarray, ends: np.ndarray
) -> None:
    """Ward's method: join the likest neighbours, down to `most` ranges and on while the squared error is `allowed`.

    `values` (bins, outputs) and the positive `weights` are used up. A range from bin b stops before `ends[b]`,
    which is 0 if none starts there.
    """
    bins = len(weights)
    for left in range(bins):
        ends[left] = left + 1
        costs[left] = joining_cost(values, weights, left, left + 1) if left + 1 < bins else np.inf
    for ranges in range(bins, 1, -1):
        left, before, previous, start = 0, -1, -1, 0
        while start < bins:
            if costs[start] < costs[left]:
                left, before = start, previous
            previous, start = start, ends[start]
        allowed -= costs[left]
        if allowed < 0 and ranges <= most:
            return
        right = ends[left]
        weights[left] += weights[right]
        for output in range(values.shape[1]):
            values[left, output] += (
                (values[right, output] - values[left, output]) * weights[right] / weights[left]
            )
        ends[left], ends[right] = ends[right], 0
        costs[left] = joining_cost(values, weights, left, ends[left]) if ends[left] < bins else np.inf
        if before >= 0:
            costs[before] = joining_cost(values, weights, before, left)


@kernel
def short_thresholds(lows: np.ndarray, highs: np.ndarray, thresholds: np.ndarray) -> None:
    for gap in range(len(lows)):
        thresholds[gap] = threshold_between(lows[gap], highs[gap], np.nan)
