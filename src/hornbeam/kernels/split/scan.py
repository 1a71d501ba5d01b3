"""The best place to cut an ordered list of buckets."""

from typing import Any

import numpy as np

from ..depthwise.histogram import END_OF_LIST
from ..depthwise.summary import BITS_PER_NAT, padded, two_class_entropy, x_log_x
from ..runtime.intrinsics import next_step, select
from ..runtime.jit import inline
from ..runtime.vectors import (
    CODE_LANES,
    LANES,
    as_floats,
    first_lanes,
    lane,
    lane_max,
    lane_min,
    lane_sum,
    load,
    maximum,
    minimum,
    splat,
    store,
    where_above,
)
from .records import EVERY_VALUE, MISSING, ROWS, SUM, WEIGHT, PrefixSums, Scratch, Settings

TINY_NODE = 16
NO_GAIN = -1.0
TIE = 1 + 1e-10
"""Gains this close are equal and the first wins, so rounding cannot change a split."""
WEIGHT_NOISE = 1e-14
"""A share of a node's weight that is indistinguishable from rounding error."""


@inline
def squared_gain(left_moment: Any, left_weight: Any, moment: Any, weight: Any) -> Any:
    """`weight` x the fall in squared error, for floats or vectors.

    That is sum(G^2 / H) over the children less the parent's, with one division and no cancellation.
    """
    contrast = left_moment * weight - moment * left_weight
    return contrast * contrast / (left_weight * (weight - left_weight))


@inline
def best_gain(cuts: int, total: Any, min_leaf: int, prefixes: PrefixSums) -> float:
    """Score the first `cuts` of `prefixes` by `squared_gain`, and return the best. No branch depends on the data."""
    weight = splat(lane(total, WEIGHT))
    moment = splat(lane(total, SUM))
    rows = splat(lane(total, ROWS))
    best, refused, part = splat(NO_GAIN), splat(NO_GAIN), 0
    while part * LANES < cuts:
        left_weight = load(prefixes.weights, part)
        left_rows = load(prefixes.rows, part)
        gains = squared_gain(load(prefixes.moments, part), left_weight, moment, weight)
        gains = where_above(weight - left_weight, weight * splat(WEIGHT_NOISE), gains, refused)
        gains = where_above(splat(np.float64(min_leaf)), minimum(left_rows, rows - left_rows), refused, gains)
        gains = first_lanes(cuts - part * LANES, gains, refused)
        store(prefixes.gains, part, gains)
        best, part = maximum(best, gains), next_step(part)
    return lane_max(best)


@inline
def best_entropy_gain(cuts: int, node: Any, total: Any, table: np.ndarray, prefixes: PrefixSums) -> float:
    """Rescore the cuts that `best_gain` allowed, by the fall in two classes' entropy."""
    weight = lane(total, WEIGHT)
    moment = lane(total, SUM)
    best = NO_GAIN
    for cut in range(cuts):
        if prefixes.gains[cut] >= 0:
            remaining = two_class_entropy(prefixes.weights[cut], prefixes.moments[cut], table)
            remaining += two_class_entropy(
                weight - prefixes.weights[cut], moment - prefixes.moments[cut], table
            )
            prefixes.gains[cut] = abs(node.impurity * weight - remaining * BITS_PER_NAT)
            best = max(best, prefixes.gains[cut])
    return best


@inline
def best_monotone_gain(
    cuts: int, total: Any, direction: int, lower: float, upper: float, prefixes: PrefixSums
) -> float:
    """Refuse the cuts whose children's means are out of order or out of bounds, and return the best left."""
    best = NO_GAIN
    for cut in range(cuts):
        left = prefixes.moments[cut] / prefixes.weights[cut]
        right = (lane(total, SUM) - prefixes.moments[cut]) / (lane(total, WEIGHT) - prefixes.weights[cut])
        if not (lower <= min(left, right) and max(left, right) <= upper and (right - left) * direction >= 0):
            prefixes.gains[cut] = NO_GAIN
        best = max(best, prefixes.gains[cut])
    return best


@inline
def score_cuts(
    cuts: int, node: Any, total: Any, settings: Settings, direction: int, prefixes: PrefixSums
) -> tuple[float, float]:
    """For regression and two classes. Return the best score, and the gain that it stands for."""
    best = best_gain(cuts, total, settings.min_leaf, prefixes)
    scale = (2.0 if node.classes else 1.0) / node.weight
    if settings.entropy:
        best = best_entropy_gain(cuts, node, total, settings.x_log_x, prefixes)
        scale = 1.0
    if direction:
        centre = node.mean - lane(total, SUM) / node.weight
        best = best_monotone_gain(cuts, total, direction, node.lower - centre, node.upper - centre, prefixes)
    return best, best * scale


@inline
def least_best(best: float, cuts: int, keys: np.ndarray, prefixes: PrefixSums) -> float:
    """The least key among the cuts that tie with `best`."""
    least, part = splat(np.inf), 0
    while part * LANES < cuts:
        ties = where_above(splat(best * (1 / TIE)), load(prefixes.gains, part), least, load(keys, part))
        least, part = minimum(least, ties), next_step(part)
    return lane_min(least)


@inline
def sum_buckets(order: np.ndarray, bins: np.ndarray, prefixes: PrefixSums) -> None:
    """Fill `prefixes` for a cut after each bucket."""
    left, position = splat(0.0), 0
    while position < len(order):
        left = left + load(bins, order[position])
        prefixes.weights[position], prefixes.moments[position] = lane(left, WEIGHT), lane(left, SUM)
        prefixes.rows[position] = lane(left, ROWS)
        position = next_step(position)


@inline
def sum_left_of(cut: int, codes: np.ndarray, rows: int, scratch: Scratch) -> None:
    """Fill `scratch.prefixes` for one cut."""
    none, edge, part = splat(0.0), splat(np.float64(cut)), 0
    weight, moment, count = none, none, none
    while part * LANES < rows:
        keys = as_floats(load(codes[np.uint64(part * LANES) :], 0), 0)
        weights = where_above(keys, edge, none, load(scratch.weights, part))
        moment = moment + where_above(keys, edge, none, load(scratch.moments, part))
        weight, count = weight + weights, count + where_above(weights, none, splat(1.0), none)
        part = next_step(part)
    store(scratch.prefixes.weights, 0, splat(lane_sum(weight)))
    store(scratch.prefixes.moments, 0, splat(lane_sum(moment)))
    store(scratch.prefixes.rows, 0, splat(lane_sum(count)))


@inline
def sum_pairs(codes: np.ndarray, rows: int, missing_key: int, scratch: Scratch) -> None:
    """Fill `scratch.prefixes` for a cut after each row of a tiny node, where comparing all pairs beats a histogram."""
    keys = scratch.few_keys
    prefixes = scratch.prefixes
    none = splat(0.0)
    part = 0
    for block in range(TINY_NODE // CODE_LANES):
        chosen = where_above(load(codes, block), splat(MISSING), load(codes, block), splat(missing_key))
        chosen = first_lanes(rows - block * CODE_LANES, chosen, splat(EVERY_VALUE))
        store(keys, 2 * block, as_floats(chosen, 0))
        store(keys, 2 * block + 1, as_floats(chosen, 1))
    while part * LANES < rows:
        cuts = load(keys, part)
        left_weight = none
        left_moment = none
        left_rows = none
        i = 0
        while i < rows:
            for step in range(LANES):
                key = splat(keys[i + step])
                left_weight = left_weight + where_above(key, cuts, none, splat(scratch.weights[i + step]))
                left_moment = left_moment + where_above(key, cuts, none, splat(scratch.moments[i + step]))
                left_rows = left_rows + where_above(key, cuts, none, splat(1.0))
            i = next_step(i + LANES - 1)
        store(prefixes.weights, part, left_weight)
        store(prefixes.moments, part, left_moment)
        store(prefixes.rows, part, left_rows)
        part = next_step(part)


@inline
def scan_classes(
    order: np.ndarray, node: Any, total: Any, settings: Settings, linked: bool, scratch: Scratch
) -> tuple[float, int]:
    """For a node with more than two classes. Return the best gain and the last position on its left."""
    weight = lane(total, WEIGHT)
    fewest = np.float64(settings.min_leaf)
    most = lane(total, ROWS) - settings.min_leaf
    class_left = scratch.class_left
    class_totals = scratch.class_totals
    table = settings.x_log_x
    width = padded(node.classes)
    for part in range(width):
        store(class_left, part, splat(0.0))
    left = splat(0.0)
    best, best_position = NO_GAIN, 0
    for position in range(len(order) - 1):
        bucket = np.int64(order[position])
        left = left + load(scratch.bins, bucket)
        left_weight, left_rows = lane(left, WEIGHT), lane(left, ROWS)
        right_weight = weight - left_weight
        link = scratch.first_row[np.uint64(bucket)] if linked else END_OF_LIST
        while link != END_OF_LIST:
            row = np.uint64(link - 1)
            class_left[scratch.slots[row]] += scratch.weights[row]
            link = scratch.next_row[row]
        squares = splat(0.0)
        for part in range(width):
            shares = load(class_left, part)
            if not linked:
                shares = shares + load(scratch.class_bins, bucket * width + part)
                store(class_left, part, shares)
            contrast = shares * splat(weight) - load(class_totals, part) * splat(left_weight)
            squares = squares + contrast * contrast
        if left_rows < fewest:
            continue
        if left_rows > most or right_weight < weight * WEIGHT_NOISE:
            break
        if settings.entropy:
            remaining = x_log_x(left_weight, table) + x_log_x(right_weight, table)
            for slot in range(node.classes):
                share = class_left[slot]
                remaining -= x_log_x(share, table) + x_log_x(class_totals[slot] - share, table)
            gain = abs(node.impurity * weight - remaining * BITS_PER_NAT)
        else:
            gain = lane_sum(squares) / (weight * left_weight * right_weight)
        best_position = select(gain > best * TIE, position, best_position)
        best = gain if gain > best else best
    return best, best_position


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
