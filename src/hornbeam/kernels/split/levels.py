"""Putting the levels of a category in an order that can be cut."""

from typing import Any

import numpy as np

from ..runtime.intrinsics import bit
from ..runtime.jit import inline


@inline
def smoothed_mean(moment: float, weight: float, node_mean: float, smoothing: float) -> float:
    """How far a level lies from its node's mean, pulled toward it by the weight `smoothing`."""
    return (moment - node_mean * weight) / (weight + smoothing)


@inline
def sort_levels(order: np.ndarray, keys: np.ndarray, spare: np.ndarray) -> None:
    """Sort a few buckets by `keys`. Counting smaller keys has no branches to mispredict."""
    for i in range(len(order)):
        rank = 0
        for j in range(len(order)):
            rank += np.int64((keys[j] < keys[i]) | ((keys[j] == keys[i]) & (j < i)))
        spare[np.uint64(rank)] = order[i]
    for i in range(len(order)):
        order[i] = spare[i]


@inline
def record_levels(node: Any, order: np.ndarray, position: int) -> None:
    left, right = np.uint64(0), np.uint64(0)
    for i in range(len(order)):
        if i <= position:
            left |= bit(order[i])
        else:
            right |= bit(order[i])
    node.left_levels, node.right_levels = left, right
