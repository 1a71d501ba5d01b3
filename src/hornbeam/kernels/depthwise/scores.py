"""Scoring a node's cuts by squared error, Gini impurity or entropy."""

from typing import Any, NamedTuple

import numpy as np

from ..runtime.intrinsics import next_step
from ..runtime.jit import inline, specialise
from ..runtime.random import random_unit
from ..runtime.vectors import (
    LANES,
    first_lanes,
    lane,
    lane_max,
    lane_sum,
    load,
    maximum,
    minimum,
    splat,
    store,
    where_above,
)
from ..split.cut import Criterion, Cuts, level_key, score_cuts
from ..split.gain import BITS_PER_NAT, NO_GAIN, squared_gain, two_class_entropy, x_log_x
from ..split.levels import smoothed_mean
from .histogram import END_OF_LIST
from .records import ROWS, SUM, WEIGHT, Settings
from .scratch import Scratch
from .summary import padded

WEIGHT_NOISE = 1e-14
"""A share of a node's weight that is indistinguishable from rounding error."""


class Histogram(NamedTuple):
    """The sums in `scratch.bins` and, for over two classes, beside them."""

    node: Any
    total: Any
    linked: bool  # whether each bucket's classes are a list of rows
    first_slot: int  # the class whose share gives the first order of levels
    settings: Settings
    scratch: Scratch


@inline
def criterion_of(node: Any, total: Any, settings: Settings, cost: float) -> Criterion:
    moment = lane(total, SUM)
    centre = node.mean - moment / node.weight
    # With two classes, Gini impurity is twice the variance of the class number.
    scale = 1.0 if settings.entropy or node.classes > 2 else (2.0 if node.classes else 1.0) / node.weight
    lower, upper = node.lower - centre, node.upper - centre
    return Criterion(lane(total, WEIGHT), moment, 0.0, lower, upper, scale, cost)


@inline
def score_sums(count: int, node: Any, total: Any, settings: Settings, scratch: Scratch) -> float:
    """Score `count` cuts from the sums on their left, for regression and two classes. Return the best."""
    cuts = scratch.cuts
    weight, moment, rows = splat(lane(total, WEIGHT)), splat(lane(total, SUM)), splat(lane(total, ROWS))
    fewest = splat(np.float64(settings.min_leaf))
    best, refused, part = splat(NO_GAIN), splat(NO_GAIN), 0
    while part * LANES < count:
        left_weight = load(cuts.weights, part)
        left_rows = load(scratch.left_rows, part)
        scores = squared_gain(load(cuts.moments, part), left_weight, moment, weight)
        scores = where_above(weight - left_weight, weight * splat(WEIGHT_NOISE), scores, refused)
        scores = where_above(fewest, minimum(left_rows, rows - left_rows), refused, scores)
        scores = first_lanes(count - part * LANES, scores, refused)
        store(cuts.scores, part, scores)
        best, part = maximum(best, scores), next_step(part)
    if settings.entropy:
        return rescore_by_entropy(count, node, total, settings.x_log_x, cuts)
    return lane_max(best)


@inline
def rescore_by_entropy(count: int, node: Any, total: Any, table: np.ndarray, cuts: Cuts) -> float:
    """Score the cuts that are allowed by the fall in two classes' entropy."""
    weight, moment = lane(total, WEIGHT), lane(total, SUM)
    best = NO_GAIN
    for cut in range(count):
        if cuts.scores[cut] >= 0:
            remaining = two_class_entropy(cuts.weights[cut], cuts.moments[cut], table)
            remaining += two_class_entropy(weight - cuts.weights[cut], moment - cuts.moments[cut], table)
            cuts.scores[cut] = abs(node.impurity * weight - remaining * BITS_PER_NAT)
            best = max(best, cuts.scores[cut])
    return best


@inline
def score_classes(
    order: np.ndarray, node: Any, total: Any, settings: Settings, linked: bool, scratch: Scratch
) -> float:
    """For a node with more than two classes. A score is the gain itself."""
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
    best, scores = NO_GAIN, scratch.cuts.scores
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
        if left_rows < fewest or left_rows > most or right_weight < weight * WEIGHT_NOISE:
            gain = NO_GAIN
        elif settings.entropy:
            remaining = x_log_x(left_weight, table) + x_log_x(right_weight, table)
            for slot in range(node.classes):
                share = class_left[slot]
                remaining -= x_log_x(share, table) + x_log_x(class_totals[slot] - share, table)
            gain = abs(node.impurity * weight - remaining * BITS_PER_NAT)
        else:
            gain = lane_sum(squares) / (weight * left_weight * right_weight)
        scores[position] = gain
        best = gain if gain > best else best
    return best


@specialise(score_cuts, Histogram)
def score_buckets(histogram: Histogram, order: np.ndarray, cuts: Cuts) -> float:
    node, total, linked, _, settings, scratch = histogram
    if node.classes > 2:
        return score_classes(order, node, total, settings, linked, scratch)
    left, position = splat(0.0), 0
    while position < len(order):
        left = left + load(scratch.bins, order[position])
        cuts.weights[position], cuts.moments[position] = lane(left, WEIGHT), lane(left, SUM)
        scratch.left_rows[position] = lane(left, ROWS)
        position = next_step(position)
    return score_sums(len(order) - 1, node, total, settings, scratch)


@specialise(level_key, Histogram)
def level_mean(histogram: Histogram, level: int, ordering: int) -> float:
    """A level's smoothed mean, or its share of one class. Extra trees shuffle the levels."""
    node, total, _, first_slot, settings, scratch = histogram
    if settings.random_cuts:
        return random_unit(scratch.random)
    sums = load(scratch.bins, level)
    moment, node_moment = lane(sums, SUM), lane(total, SUM)
    if node.classes > 2:
        slot = first_slot + ordering
        moment = scratch.class_bins[level * padded(node.classes) * LANES + slot]
        node_moment = scratch.class_totals[slot]
    return smoothed_mean(moment, lane(sums, WEIGHT), node_moment / node.weight, settings.level_smoothing)
