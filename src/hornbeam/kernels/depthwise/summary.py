"""What a node's rows add up to, and each row's share in the form that histograms add."""

from typing import Any, NamedTuple

import numpy as np

from ..runtime.intrinsics import next_step, select
from ..runtime.jit import inline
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
    vector,
)
from ..split.gain import BITS_PER_NAT, two_class_entropy, x_log_x
from .records import SUM, WEIGHT, Sample, Settings
from .scratch import Scratch

EARLY_ROWS = 32
"""Whether one of a node's first rows brings a new class cannot be foreseen, so they take no branch on it."""


class Extent(NamedTuple):
    """The largest weight and the largest weight x centred target in a node. The second is 0 if it is pure."""

    weight: float
    moment: float


@inline
def padded(classes: int) -> int:
    """How many vectors hold one number for each class."""
    return (classes + LANES - 1) >> 2


@inline
def summarise_values(own: Sample, rows: int, as_flag: bool, scratch: Scratch) -> tuple[Any, float, Extent]:
    """Return the totals, the weighted sum of squares and the largest terms.

    Centring on a row of the node keeps small differences between large targets. With `as_flag` the
    target is whether a row's class differs from that row's, which is all that two classes need.
    """
    zero, centre = splat(0.0), splat(own.targets[0])
    weight_sum = zero
    moment_sum = zero
    squares = zero
    top_weight = zero
    top_moment = zero
    part = 0
    while part * LANES < rows:
        weight = first_lanes(rows - part * LANES, load(own.weights, part), zero)
        offset = load(own.targets, part) - centre
        if as_flag:
            offset = minimum(offset * offset, splat(1.0))
        moment = weight * offset
        store(scratch.weights, part, weight)
        store(scratch.moments, part, moment)
        weight_sum = weight_sum + weight
        moment_sum = moment_sum + moment
        squares = squares + moment * offset
        top_weight = maximum(top_weight, weight)
        top_moment = maximum(top_moment, maximum(moment, zero - moment))
        part = next_step(part)
    total = vector(lane_sum(weight_sum), lane_sum(moment_sum), rows, 0.0)
    return total, lane_sum(squares), Extent(lane_max(top_weight), lane_max(top_moment))


@inline
def summarise_classes(own: Sample, rows: int, scratch: Scratch) -> int:
    """Renumber the classes that are present, so that deep nodes pay only for those. Return how many.

    It follows `summarise_values`, whose padded weights it reads.
    """
    classes, i = 0, 0
    while i < rows:
        label = np.uint64(np.int64(own.targets[i]))
        slot = np.int64(scratch.slot_of[label])
        if i < EARLY_ROWS or slot < 0:
            slot = select(slot < 0, classes, slot)
            scratch.slot_of[label], scratch.class_at[np.uint64(slot)] = slot, label
            classes += np.int64(slot == classes)
        scratch.slots[i] = slot
        i = next_step(i)
    for extra in range(LANES - 1):
        scratch.slots[rows + extra] = 0
    i = 0
    while i < rows:
        # Rows take turns among partial sums, so a run of one class does not wait on itself.
        for turn in range(LANES):
            cell = np.uint64(scratch.slots[i + turn] * LANES + turn)
            scratch.class_spread[cell] += scratch.weights[i + turn]
        i = next_step(i + LANES - 1)
    store(scratch.class_totals, padded(classes) - 1, splat(0.0))
    slot = 0
    while slot < classes:
        scratch.class_totals[slot] = lane_sum(load(scratch.class_spread, slot))
        store(scratch.class_spread, slot, splat(0.0))
        scratch.slot_of[scratch.class_at[slot]] = -1
        slot = next_step(slot)
    return classes


@inline
def summarise(node: Any, own: Sample, settings: Settings, scratch: Scratch) -> tuple[Any, Extent]:
    """Record the node's weight, mean and impurity. Return the sum of its rows' statistics and their extent."""
    rows, classes = np.int64(node.rows), settings.classes
    total, squares, extent = summarise_values(own, rows, classes > 2, scratch)
    if classes > 2:
        classes = summarise_classes(own, rows, scratch) if extent.moment else 1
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
        loss = (squares - offset * lane(total, SUM)) * (2.0 if classes else 1.0)
    node.weight = weight
    node.mean = own.targets[0] + offset
    node.impurity = max(loss, 0.0) / weight * (BITS_PER_NAT if settings.entropy else 1.0)
    node.classes = classes
    return total, extent
