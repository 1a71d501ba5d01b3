"""The best place to cut a column's bins. Missing cells, ties, the order of levels and monotone bounds are here.

A grower brings its own kind of histogram, for which it specialises `score_cuts` and `level_key`.
"""

from typing import Any, NamedTuple

import numpy as np

from ..runtime.arrays import aligned_empty
from ..runtime.intrinsics import next_step
from ..runtime.jit import inline
from ..runtime.vectors import CODE_LANES, LANES, first_lanes, lane_min, load, minimum, splat, where_above
from .gain import NO_GAIN
from .levels import record_levels, sort_levels
from .records import BUCKETS, EVERY_VALUE, MISSING

TIE = 1 + 1e-10
"""Gains this close are equal and the first wins, so rounding cannot change a split."""


class Cuts(NamedTuple):
    """The cuts that are being tried. The arrays of floats are padded to whole vectors."""

    order: np.ndarray  # uint32: the occupied bins, rising, and a spare place
    weights: np.ndarray  # on the left of each cut
    moments: np.ndarray
    scores: np.ndarray  # NO_GAIN for a cut that is not allowed
    positions: np.ndarray  # 0, 1, 2 and so on
    level_keys: np.ndarray
    level_order: np.ndarray  # uint32


def new_cuts(bins: int) -> Cuts:
    size = max(bins, BUCKETS) + CODE_LANES
    return Cuts(
        order=aligned_empty(size, np.uint32),
        weights=aligned_empty(size),
        moments=aligned_empty(size),
        scores=aligned_empty(size),
        positions=np.arange(size, dtype=np.float64),
        level_keys=aligned_empty(BUCKETS),
        level_order=aligned_empty(BUCKETS, np.uint32),
    )


class Criterion(NamedTuple):
    """How to read the sums and scores of a node's cuts. A child's value is moment / (weight + ridge)."""

    weight: float
    moment: float
    ridge: float
    lower: float  # bounds on both values, for a monotone column
    upper: float
    scale: float  # a cut's gain is its score x scale - cost
    cost: float


def score_cuts(histogram: Any, order: np.ndarray, cuts: Cuts) -> float:
    """Fill `cuts` for a cut after each bin of `order` but the last, and return the best score."""
    raise NotImplementedError


def level_key(histogram: Any, level: Any, ordering: int) -> float:
    """What a level is sorted by."""
    raise NotImplementedError


@inline
def best_monotone_score(count: int, direction: int, criterion: Criterion, cuts: Cuts) -> float:
    """Refuse the cuts whose children's values are out of order or out of bounds, and return the best left."""
    best = NO_GAIN
    for cut in range(count):
        weight, moment = cuts.weights[cut], cuts.moments[cut]
        left = moment / (weight + criterion.ridge)
        right = (criterion.moment - moment) / (criterion.weight - weight + criterion.ridge)
        is_within = criterion.lower <= min(left, right) and max(left, right) <= criterion.upper
        if not (is_within and (right - left) * direction >= 0):
            cuts.scores[cut] = NO_GAIN
        best = max(best, cuts.scores[cut])
    return best


@inline
def choose_cut(
    best: float,
    count: int,
    keys: np.ndarray,
    direction: int,
    criterion: Criterion,
    to_beat: float,
    cuts: Cuts,
) -> tuple[float, int]:
    """The gain and the least key of the best of `count` scored cuts; NO_GAIN unless it is better than `to_beat`."""
    if direction:
        best = best_monotone_score(count, direction, criterion, cuts)
    gain = best * criterion.scale - criterion.cost
    if not (gain > to_beat * TIE and gain >= 0):
        return NO_GAIN, 0
    least, part = splat(np.inf), 0
    while part * LANES < count:
        scores = first_lanes(count - part * LANES, load(cuts.scores, part), splat(NO_GAIN))
        ties = where_above(splat(best * (1 / TIE)), scores, least, load(keys, part))
        least, part = minimum(least, ties), next_step(part)
    return gain, np.int64(lane_min(least))


@inline
def best_cut(
    histogram: Any, count: int, orderings: int, direction: int, criterion: Criterion, node: Any, cuts: Cuts
) -> bool:
    """Search the `count` bins in `cuts.order`. Record a split that beats `node.gain` in `node`, in bins.

    Levels are tried in each of `orderings` orders. With none, the bins are values: they keep their order,
    and missing cells are tried first and then last. A `direction` of 1 or -1 makes the column monotone.
    """
    order = cuts.order[:count]
    has_missing = order[0] == MISSING
    improved = False
    for attempt in range(orderings if orderings else 1 + has_missing):
        if orderings:
            for place in range(count):
                cuts.level_keys[place] = level_key(histogram, np.int64(order[place]), attempt)
            sort_levels(order, cuts.level_keys, cuts.level_order)
        elif attempt:
            order = cuts.order[1 : count + 1]
            order[count - 1] = MISSING
        best = score_cuts(histogram, order, cuts)
        if direction and has_missing and not attempt:
            cuts.scores[0] = (
                NO_GAIN  # or it could hide this pass's other cuts, and then be refused in the next
            )
        gain, last = choose_cut(best, count - 1, cuts.positions, direction, criterion, node.gain, cuts)
        # "Is missing" turns up in both passes. The second states it with missing cells on the right.
        if gain >= 0 and (orderings or order[last] != MISSING):
            improved, node.gain, node.above = True, gain, order[last + 1]
            node.cut = EVERY_VALUE if node.above == MISSING else np.int64(order[last])
            node.missing_side = (1 if attempt else -1) if has_missing else 0
            if orderings:
                record_levels(node, order, last)
    return improved
