"""Scoring a node's cuts by the fall in loss that Newton steps promise."""

from typing import Any, NamedTuple

import numpy as np

from ..runtime.intrinsics import as_bits, as_float, select
from ..runtime.jit import inline, specialise
from ..runtime.vectors import LANES
from ..split.cut import Criterion, Cuts, level_key, score_cuts
from ..split.gain import NO_GAIN, squared_gain
from ..split.levels import smoothed_mean
from .records import GRADIENT, HESSIAN, Objective

LEAST_HESSIAN = 1e-3


class PackedHistogram(NamedTuple):
    """One column of a node. Hessians are in the packed unit."""

    sums: np.ndarray  # int64: by code
    running: np.ndarray  # int64: scratch
    total: int
    objective: Objective
    ridge: float
    smoothing: float
    min_leaf: int
    least_hessian: float
    heaviest_hessian: float  # of one row


@inline
def gradient_of(packed: int, objective: Objective) -> float:
    return np.float64(np.int32(packed >> (objective.gradient_shift & 63)))


@inline
def hessian_of(packed: int, objective: Objective) -> float:
    below_gradient = np.uint64(packed & ((1 << (objective.gradient_shift & 63)) - 1))
    return np.float64(np.int32(below_gradient >> np.uint64(objective.count_bits & 63)))


@inline
def holds_rows(packed: int, rows: int, histogram: PackedHistogram) -> bool:
    """Whether a sum has at least that many rows. Its count may have wrapped, but only if its Hessian is large."""
    count = packed & ((1 << histogram.objective.count_bits) - 1)
    return (count >= rows) | (hessian_of(packed, histogram.objective) > rows * histogram.heaviest_hessian)


@inline
def criterion_of(node: Any, histogram: PackedHistogram, scales: np.ndarray, chance: float) -> Criterion:
    """A split also pays `chance`, in packed units."""
    gradient = gradient_of(histogram.total, histogram.objective)
    hessian, ridge = hessian_of(histogram.total, histogram.objective), histogram.ridge
    to_step = scales[HESSIAN] / scales[GRADIENT]
    to_loss = to_step / scales[GRADIENT]
    # A score compares the children with a parent that has both their ridges. The real one has only its own.
    cost = (gradient * gradient * (1 / (hessian + ridge) - 1 / (hessian + 2 * ridge)) + chance) * to_loss
    lower, upper = node.lower / to_step, node.upper / to_step
    return Criterion(hessian, gradient, ridge, lower, upper, to_loss / (hessian + 2 * ridge), cost)


@specialise(score_cuts, PackedHistogram)
def score_packed(histogram: PackedHistogram, order: np.ndarray, cuts: Cuts) -> float:
    sums, running, total, objective, ridge = histogram[:5]
    count, left = len(order) - 1, 0
    for position in range(np.uint64(count)):
        left += sums[order[position]]
        running[position] = left
    for extra in range(LANES - 1):
        running[np.uint64(count + extra)] = 0  # a cut with no rows on its left, which is refused
    gradient, hessian = gradient_of(total, objective), hessian_of(total, objective)
    best = np.int64(as_bits(NO_GAIN))  # bits rank as scores do, and their maximum vectorises
    for i in range((count + LANES - 1) & -LANES):
        left = running[i]
        moment, weight = gradient_of(left, objective), hessian_of(left, objective)
        is_allowed = (
            holds_rows(left, histogram.min_leaf, histogram)
            & holds_rows(total - left, histogram.min_leaf, histogram)
            & (min(weight, hessian - weight) >= histogram.least_hessian)
        )
        score = select(
            is_allowed, squared_gain(moment, weight + ridge, gradient, hessian + 2 * ridge), NO_GAIN
        )
        cuts.weights[i], cuts.moments[i], cuts.scores[i] = weight, moment, score
        best = max(best, np.int64(as_bits(score)))
    return as_float(np.uint64(best))


@specialise(level_key, PackedHistogram)
def level_step(histogram: PackedHistogram, level: int, ordering: int) -> float:
    objective, own = histogram.objective, histogram.sums[level]
    node_step = gradient_of(histogram.total, objective) / max(hessian_of(histogram.total, objective), 1.0)
    return smoothed_mean(
        gradient_of(own, objective), hessian_of(own, objective), node_step, histogram.smoothing
    )
