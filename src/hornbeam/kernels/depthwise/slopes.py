"""Slopes for linear leaves. Each node keeps its parent's, unless its own rows clearly call for others."""

import numpy as np

from ..runtime.jit import inline, kernel
from ..runtime.vectors import LANES, add_to, lane, load, splat, store
from ..split.records import LEAF
from .records import Sample, half_of

SLOPES = LANES - 1
"""A row's slope columns and its target fill one vector."""
MOMENTS = LANES + 1
FEWEST_ROWS = 5
CHANCE = 9.0
"""The squared z-score that a change of slope must pass; beyond it, the change is trusted more and more."""
NARROW = 0.04
"""A node that spans less than this share of a column's spread says little about the slope outside it."""
CONFINED = 0.06
"""Splits on other columns can leave a node less than this share of the variance that its own bounds admit.

Its slope there is a partial one, and would shoot off in a row where the columns part.
"""
REACH = 3**0.5
"""In standard units, an evenly spread column lies within this of its mean."""


@inline
def covariance(moments: np.ndarray, first: int, weight: float, i: int, j: int) -> float:
    sums = load(moments, first + LANES)
    return lane(load(moments, first + i), j) - lane(sums, i) * lane(sums, j) / weight


@inline
def unexplained(moments: np.ndarray, first: int, weight: float, slopes: np.ndarray) -> float:
    left_over = covariance(moments, first, weight, SLOPES, SLOPES)
    for i in range(SLOPES):
        left_over -= 2 * slopes[i] * covariance(moments, first, weight, i, SLOPES)
        for j in range(SLOPES):
            left_over += slopes[i] * slopes[j] * covariance(moments, first, weight, i, j)
    return left_over


@inline
def refine(
    moments: np.ndarray, first: int, weight: float, rows: int, bounds: np.ndarray, slopes: np.ndarray
) -> None:
    """Correct one slope at a time. `bounds` are the least and most of each column that can reach the node."""
    without_slopes = covariance(moments, first, weight, SLOPES, SLOPES)
    if rows > 1 and unexplained(moments, first, weight, slopes) > without_slopes + 1e-12 * weight:
        for column in range(SLOPES):
            slopes[column] = 0.0  # the overall trend suits these rows better than their parent's slopes do
    for turn in range(SLOPES + 1 if rows >= FEWEST_ROWS else 0):
        column = turn % SLOPES
        spread = covariance(moments, first, weight, column, column)
        pull = covariance(moments, first, weight, column, SLOPES)
        if spread <= 1e-6 * weight:
            continue
        for i in range(SLOPES):
            pull -= slopes[i] * covariance(moments, first, weight, column, i)
        explained = pull * pull / spread
        noise = max(unexplained(moments, first, weight, slopes) - explained, 0.0) / (rows - 2)
        trust = 1 - CHANCE * (1 + 12 / (rows - 2)) * noise / explained if explained > 0 else 0.0
        if trust > 0:
            admitted = (bounds[column, 1] - bounds[column, 0]) ** 2 / 12
            roughness = noise * (rows - 2) / (noise * (rows - 2) + explained)  # an exact line may go on
            needed = max(NARROW * NARROW, min(roughness, CONFINED) * admitted)
            slopes[column] += trust * pull / spread / (1 + (needed * weight / spread) ** 2)


@kernel
def fit_slopes(
    grown: np.ndarray,
    sample: Sample,
    points: np.ndarray,
    axes: np.ndarray,
    cuts: np.ndarray,
    moments: np.ndarray,
    bounds: np.ndarray,
    slopes: np.ndarray,
    centres: np.ndarray,
) -> None:
    """Fill each node's `slopes` and `centres`. `points` has a vector for each row of the table, in standard units.

    `axes` says which slope column each node splits, or -1, and `cuts` where. `moments` and `bounds` are scratch.
    """
    for index in range(len(grown) - 1, -1, -1):
        node, first = grown[index], index * MOMENTS
        if node.child != LEAF:
            for part in range(MOMENTS):
                left = node.child * MOMENTS + part
                store(moments, first + part, load(moments, left) + load(moments, left + MOMENTS))
            continue
        own = half_of(sample, np.int64(node.depth), np.int64(node.start))
        for part in range(MOMENTS):
            store(moments, first + part, splat(0.0))
        for i in range(node.rows):
            point = load(points, own.rows[i])
            weighted = point * splat(own.weights[i])
            for part in range(LANES):
                add_to(moments, first + part, weighted * splat(lane(point, part)))
            add_to(moments, first + LANES, weighted)
    for column in range(SLOPES):
        slopes[0, column], bounds[0, column, 0], bounds[0, column, 1] = 0.0, -REACH, REACH
    for index in range(len(grown)):
        node = grown[index]
        refine(moments, index * MOMENTS, node.weight, np.int64(node.rows), bounds[index], slopes[index])
        for column in range(SLOPES):
            centres[index, column] = lane(load(moments, index * MOMENTS + LANES), column) / node.weight
            if node.child != LEAF:
                slopes[node.child, column] = slopes[node.child + 1, column] = slopes[index, column]
                low, high = bounds[index, column, 0], bounds[index, column, 1]
                is_split, cut = axes[index] == column, min(max(cuts[index], low), high)
                left, right = bounds[node.child, column], bounds[node.child + 1, column]
                left[0], left[1] = low, cut if is_split else high
                right[0], right[1] = cut if is_split else low, high
