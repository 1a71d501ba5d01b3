"""What a histogram holds for categories, and the ordered buckets of a wide one."""

import numpy as np

from ..runtime.jit import inline
from ..split.records import BUCKETS, Codes
from ..split.wide_sets import LevelSums, bucket_levels
from .records import FIRST_LEVEL, ROW_COUNT, SQUARES, Objective
from .scores import PackedHistogram, gradient_of, hessian_of


@inline
def fill_levels(
    members: np.ndarray, table: Codes, packed: np.ndarray, objective: Objective, cells: np.ndarray
) -> None:
    """Add up the zeroed `cells` that follow the bundles'. All gradients' sizes fit 31 bits, so their squares fit."""
    rows, squares = 0, 0
    for i in range(len(members)):
        gradient = packed[members[i]] >> (objective.gradient_shift & 63)
        rows, squares = rows + np.int64(packed[members[i]] != 0), squares + gradient * gradient
    cells[ROW_COUNT], cells[SQUARES] = rows, squares
    for number in range(len(table.levels.words)):
        bins, sums = (
            table.levels.bins[number * table.rows :],
            cells[FIRST_LEVEL + table.levels.first_bin[number] :],
        )
        for i in range(len(members)):
            sums[bins[members[i]]] += packed[members[i]]


@inline
def dispersion(cells: np.ndarray, histogram: PackedHistogram) -> float:
    """What a random split gains, in packed units."""
    gradient = gradient_of(histogram.total, histogram.objective)
    squares = cells[SQUARES] - gradient * gradient / max(cells[ROW_COUNT], 1)
    return max(squares, 0.0) / max(hessian_of(histogram.total, histogram.objective), 1.0)


@inline
def list_buckets(
    levels: np.ndarray, histogram: PackedHistogram, sums: LevelSums, order: np.ndarray
) -> tuple[int, int]:
    """Sum the packed `levels` by bucket into `histogram`, and list the occupied buckets in `order`.

    Return how many there are, and how many levels were placed.
    """
    objective, buckets = histogram.objective, histogram.sums
    for level in range(len(levels)):
        sums.weights[level] = hessian_of(levels[level], objective)
        sums.moments[level] = gradient_of(levels[level], objective)
    sums.weights[0] = 0.0
    step = gradient_of(histogram.total, objective) / max(hessian_of(histogram.total, objective), 1.0)
    placed = bucket_levels(sums, len(levels), step, histogram.smoothing)
    for bucket in range(BUCKETS):
        buckets[bucket] = 0
    rest = histogram.total
    for level in range(len(levels)):
        if sums.buckets[level]:
            buckets[sums.buckets[level]] += levels[level]
            rest -= levels[level]
    buckets[0], count = rest, 0
    for bucket in range(BUCKETS):
        order[count] = bucket
        count += np.int64(buckets[bucket] != 0)
    return count, placed
