"""The best place to cut an ordered list of buckets."""

from typing import Any

import numpy as np

from .histogram import END_OF_LIST
from .intrinsics import LANES, lane, lane_sum, load, select, splat, store
from .jit import inline
from .records import ROWS, SUM, WEIGHT, Scratch, Settings
from .summary import BITS_PER_NAT, padded, two_class_entropy, x_log_x

NO_GAIN = -1.0
TIE = 1 + 1e-10
"""Gains this close are equal and the first wins, so rounding cannot change a split."""
WEIGHT_NOISE = 1e-14
"""A share of a node's weight that is indistinguishable from rounding error."""


@inline
def keeps_order(node: Any, left: Any, total: Any, direction: int) -> bool:
    """Whether both children's means lie within the node's bounds and in the required order."""
    centre = node.mean - lane(total, SUM) / lane(total, WEIGHT)
    right = total - left
    left_mean = centre + lane(left, SUM) / lane(left, WEIGHT)
    right_mean = centre + lane(right, SUM) / lane(right, WEIGHT)
    within = min(left_mean, right_mean) >= node.lower and max(left_mean, right_mean) <= node.upper
    return within and (right_mean - left_mean) * direction >= 0


@inline
def scan_sums(
    order: np.ndarray, bins: np.ndarray, node: Any, total: Any, settings: Settings, direction: int
) -> tuple[float, int]:
    """For regression and two classes. Return the best gain and the last position on its left."""
    weight, moment = lane(total, WEIGHT), lane(total, SUM)
    fewest, most = np.float64(settings.min_leaf), lane(total, ROWS) - settings.min_leaf
    scale = (2.0 if node.classes else 1.0) / weight
    table = settings.x_log_x
    left = splat(0.0)
    best, best_position = NO_GAIN, 0
    for position in range(len(order) - 1):
        left = left + load(bins, order[position])
        left_weight, left_moment, left_rows = lane(left, WEIGHT), lane(left, SUM), lane(left, ROWS)
        right_weight = weight - left_weight
        if left_rows < fewest:
            continue
        if left_rows > most or right_weight < weight * WEIGHT_NOISE:
            break
        if direction and not keeps_order(node, left, total, direction):
            continue
        if settings.entropy:
            remaining = two_class_entropy(left_weight, left_moment, table)
            remaining += two_class_entropy(right_weight, moment - left_moment, table)
            gain = abs(node.impurity * weight - remaining * BITS_PER_NAT)
        else:
            # The same as sum(G^2 / H) less the parent's, with one division and no cancellation.
            contrast = left_moment * weight - moment * left_weight
            gain = contrast * contrast * scale / (left_weight * right_weight)
        best_position = select(gain > best * TIE, position, best_position)
        best = gain if gain > best else best
    return best, best_position


@inline
def scan_classes(
    order: np.ndarray, node: Any, total: Any, settings: Settings, linked: bool, scratch: Scratch
) -> tuple[float, int]:
    """As `scan_sums`, for a node that holds more than two classes."""
    weight = lane(total, WEIGHT)
    fewest, most = np.float64(settings.min_leaf), lane(total, ROWS) - settings.min_leaf
    class_left, class_totals, table = scratch.class_left, scratch.class_totals, settings.x_log_x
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
            class_left[scratch.slots[row]] += scratch.stats[np.uint64((link - 1) * LANES + WEIGHT)]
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
