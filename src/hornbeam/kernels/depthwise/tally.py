"""Adding up a node's rows by bucket, in integers: the fast path, for small whole weights.

A row's count, weight and moment share one integer, so a histogram update is one add. Rows take turns among
copies of the histogram, so a run of equal values does not wait on itself. Sums of classes are exact; a
numeric target is rounded to about seven digits of the node's own range, which can only matter between tied
splits.
"""

from typing import Any

import numpy as np

from ..runtime.intrinsics import ROUNDER, as_bits, as_float, eight_at, lowest_bit, nearest_integer, next_step
from ..runtime.jit import inline
from ..runtime.vectors import (
    CODE_LANES,
    LANES,
    add_to,
    as_floats,
    lane_or,
    lane_sum,
    load,
    splat,
    store,
    vector,
    vectors_for,
    where_above,
)
from ..split.records import BUCKETS
from .scratch import COPIES, Scratch
from .summary import Extent, padded

CHUNK = 4096
"""Tallies move to the float histogram this often, before any field can overflow."""
ROWS_WORTH_COPIES = 120
HEAVIEST = 31
WEIGHT_SHIFT, MOMENT_SHIFT = 13, 30
MOMENT_BITS = 20


@inline
def tally_width(classes: int) -> int:
    """How many vectors of integers hold one for each class."""
    return (classes + CODE_LANES - 1) >> 3


@inline
def copy_spacing(node: Any) -> int:
    """How far apart the copies of the histogram lie; 0 where merging them would cost more than they save."""
    cells = tally_width(node.classes) * CODE_LANES if node.classes > 2 else 1
    return (BUCKETS + 1) * cells if node.rows >= ROWS_WORTH_COPIES + CODE_LANES * cells else 0


@inline
def pack_rows(node: Any, extent: Extent, scratch: Scratch) -> tuple[float, float]:
    """Pack each row, padding included. Return the power of two that a packed moment counts in, and their sum."""
    rows = np.int64(node.rows)
    spacing = copy_spacing(node)
    packed_sum = 0
    exponent = max(np.int64(as_bits(extent.moment) >> np.uint64(52)) - MOMENT_BITS + 1, 1)
    unit = as_float(np.uint64(exponent << 52))
    if node.classes > 2:
        for i in range(vectors_for(rows) * CODE_LANES):
            scratch.packed_classes[i] = (as_bits(scratch.weights[i] + ROUNDER) << WEIGHT_SHIFT) + 1
    else:
        scale = 1 / unit
        for i in range((rows + LANES - 1) & -LANES):
            weight = np.int64(np.uint32(as_bits(scratch.weights[i] + ROUNDER)))
            moment = nearest_integer(scratch.moments[i] * scale)
            scratch.packed[i] = (moment << MOMENT_SHIFT) + (weight << WEIGHT_SHIFT) + 1
            packed_sum += moment
    for extra in range(CODE_LANES - 1):
        place = np.uint64(rows + extra)
        scratch.packed[place], scratch.packed_classes[place], scratch.slots[place] = 0, 0, 0
    for turn in range(CODE_LANES):
        scratch.turns[turn] = (turn & (COPIES - 1)) * spacing
    return unit, packed_sum * unit


@inline
def place_rows(keys: np.ndarray, node: Any, scratch: Scratch) -> np.uint64:
    """Work out each row's cell, and return the occupied buckets as bits.

    This is a pass of its own because an add that has to wait for its address holds up the ones behind it.
    """
    cells = splat(tally_width(node.classes) * CODE_LANES)
    zero, low, high, part = splat(0), splat(0), splat(0), 0
    while part < vectors_for(node.rows):
        bucket = load(keys, part)
        cell = bucket * cells + load(scratch.slots, part) if node.classes > 2 else bucket
        store(scratch.cells, part, cell + load(scratch.turns, 0))
        mark = splat(1) << (bucket & splat(31))
        low = low | where_above(bucket, splat(31), zero, mark)
        high = high | where_above(bucket, splat(31), mark, zero)
        part = next_step(part)
    return np.uint64(lane_or(low)) | (np.uint64(lane_or(high)) << np.uint64(32))


@inline
def add_rows(cells: np.ndarray, packed: np.ndarray, first: int, last: int, tallies: np.ndarray) -> None:
    while first < last:
        places = eight_at(cells, first)
        for turn in range(CODE_LANES):
            tallies[places[turn]] += packed[np.uint64(first + turn)]
        first = next_step(first + CODE_LANES - 1)


@inline
def take_values(bucket: int, spacing: int, tallies: np.ndarray) -> int:
    tally, tallies[bucket] = tallies[bucket], 0
    if spacing:
        for copy in range(1, COPIES):
            tally += tallies[np.uint64(bucket + copy * spacing)]
            tallies[np.uint64(bucket + copy * spacing)] = 0
    return tally


@inline
def take_classes(bucket: int, classes: int, spacing: int, scratch: Scratch) -> int:
    """Move one bucket's class tallies to the class histogram, and return their sum."""
    width, sums, part = tally_width(classes), splat(0), 0
    while part < width:
        tallies = splat(0)
        for copy in range(COPIES if spacing else 1):
            slot = bucket * width + part + copy * (spacing >> 3)
            tallies = tallies + load(scratch.class_tallies, slot)
            store(scratch.class_tallies, slot, splat(0))
        # An odd width spills zeros into the next bucket, which adds nothing to it.
        weights = tallies >> splat(WEIGHT_SHIFT)
        slot = bucket * padded(classes) + 2 * part
        add_to(scratch.class_bins, slot, as_floats(weights, 0))
        add_to(scratch.class_bins, slot + 1, as_floats(weights, 1))
        sums, part = sums + tallies, next_step(part)
    return np.int64(lane_sum(sums))


@inline
def tally_rows(keys: np.ndarray, node: Any, unit: float, scratch: Scratch) -> int:
    """Fill the histogram, list the occupied buckets in `scratch.cuts.order` and return how many."""
    occupied = place_rows(keys, node, scratch)
    spacing = copy_spacing(node)
    first = 0
    count = 0
    while first < node.rows:
        last = min(first + CHUNK, node.rows)
        if node.classes > 2:
            add_rows(scratch.cells, scratch.packed_classes, first, last, scratch.class_tallies)
        else:
            add_rows(scratch.cells, scratch.packed, first, last, scratch.tallies)
        waiting, first, count = occupied, last, 0
        while waiting:
            bucket = lowest_bit(waiting)
            waiting &= waiting - np.uint64(1)
            if node.classes > 2:
                tally = take_classes(bucket, node.classes, spacing, scratch)
            else:
                tally = take_values(bucket, spacing, scratch.tallies)
            weight = (tally & ((1 << MOMENT_SHIFT) - 1)) >> WEIGHT_SHIFT
            added = vector(weight, (tally >> MOMENT_SHIFT) * unit, tally & ((1 << WEIGHT_SHIFT) - 1), 0.0)
            add_to(scratch.bins, bucket, added)
            scratch.cuts.order[count] = bucket
            count = next_step(count)
    return count
