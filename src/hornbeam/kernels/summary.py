"""What a node's rows add up to, and each row's share in the form that histograms add."""

from typing import Any

import numpy as np

from .intrinsics import LANES, lane, lane_sum, load, splat, store, vector
from .jit import inline
from .records import SQUARES, SUM, WEIGHT, Scratch, Settings

BITS_PER_NAT = 1 / np.log(2)


@inline
def x_log_x(weight: float, table: np.ndarray) -> float:
    # Whole weights, the usual case, make entropy a look-up.
    if len(table):
        return table[np.uint64(np.int64(weight))]
    return weight * np.log(weight) if weight > 0 else 0.0


@inline
def two_class_entropy(weight: float, one_class: float, table: np.ndarray) -> float:
    """Weight x entropy in nats. Centring may have flipped the sign of `one_class`."""
    one_class = abs(one_class)
    return x_log_x(weight, table) - x_log_x(one_class, table) - x_log_x(weight - one_class, table)


@inline
def padded(classes: int) -> int:
    """How many vectors hold one number for each class."""
    return (classes + LANES - 1) >> 2


@inline
def summarise_values(weights: np.ndarray, targets: np.ndarray, stats: np.ndarray) -> Any:
    # Centring on a row of the node keeps small differences between large targets.
    centre = targets[0]
    total = splat(0.0)
    for i in range(len(weights)):
        offset = targets[i] - centre
        moment = weights[i] * offset
        row = vector(weights[i], moment, 1.0, moment * offset)
        store(stats, i, row)
        total = total + row
    return total


@inline
def summarise_classes(weights: np.ndarray, targets: np.ndarray, scratch: Scratch) -> tuple[Any, int]:
    """Renumber the classes that are present, so that deep nodes pay only for the few they hold.

    SUM is the weight outside the first class, which is all that a node with two classes needs.
    """
    classes = 0
    total = splat(0.0)
    for i in range(len(weights)):
        label = np.uint64(np.int64(targets[i]))
        slot = np.int64(scratch.slot_of[label])
        if slot < 0:
            slot = classes
            scratch.slot_of[label] = slot
            scratch.class_at[np.uint64(slot)] = label
            classes += 1
        scratch.slots[i] = slot
        scratch.class_spread[np.uint64(slot * LANES + (i & (LANES - 1)))] += weights[i]
        other = weights[i] * np.float64(slot > 0)
        row = vector(weights[i], other, 1.0, other)
        store(scratch.stats, i, row)
        total = total + row
    store(scratch.class_totals, padded(classes) - 1, splat(0.0))
    for slot in range(classes):
        scratch.class_totals[slot] = lane_sum(load(scratch.class_spread, slot))
        store(scratch.class_spread, slot, splat(0.0))
        scratch.slot_of[scratch.class_at[slot]] = -1
    return total, classes


@inline
def summarise(node: Any, weights: np.ndarray, targets: np.ndarray, settings: Settings, scratch: Scratch) -> Any:
    """Record the node's weight, mean and impurity, and return the sum of its rows' statistics."""
    if settings.classes > 2:
        total, classes = summarise_classes(weights, targets, scratch)
    else:
        total, classes = summarise_values(weights, targets, scratch.stats), settings.classes
    weight = lane(total, WEIGHT)
    offset = lane(total, SUM) / weight
    if classes > 2:
        loss = x_log_x(weight, settings.x_log_x) if settings.entropy else weight
        for slot in range(classes):
            share = scratch.class_totals[slot]
            loss -= x_log_x(share, settings.x_log_x) if settings.entropy else share * share / weight
    elif settings.entropy:
        loss = two_class_entropy(weight, lane(total, SUM), settings.x_log_x)
    else:
        # With two classes, Gini impurity is twice the variance of the class number.
        loss = (lane(total, SQUARES) - offset * lane(total, SUM)) * (2.0 if classes else 1.0)
    node.weight = weight
    node.mean = targets[0] + offset
    node.impurity = max(loss, 0.0) / weight * (BITS_PER_NAT if settings.entropy else 1.0)
    node.classes = classes
    return total
