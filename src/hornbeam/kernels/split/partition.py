"""Sending a node's rows to its children."""

from typing import Any

import numpy as np

from ..depthwise.buckets import gather, vectors_for
from ..runtime.intrinsics import bit, next_step, select
from ..runtime.jit import inline
from ..runtime.vectors import (
    CODE_LANES,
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
from .records import MISSING, Codes, Sample


@inline
def mark_sides(node: Any, is_set: bool, codes: np.ndarray, rows: int) -> int:
    """Replace each code by 1 if its row goes right, else 0, and return how many go right.

    For a threshold, also record the codes that lie next to it on both sides.
    """
    if is_set:
        levels, right_rows, i = node.right_levels, 0, 0
        while i < rows:
            codes[i] = (levels & bit(codes[i])) != 0
            right_rows, i = right_rows + codes[i], next_step(i)
        return right_rows
    cut, zero, none = splat(node.cut), splat(0), splat(0xFFFFFFFF)
    missing_side = splat(np.int64(node.missing_side > 0))
    under, over, right, part = zero, none, zero, 0
    while part < vectors_for(rows):
        code = load(codes, part)
        under = maximum(under, where_above(code, cut, zero, code))
        over = minimum(over, where_above(code, cut, code, none))
        side = where_above(code, cut, splat(1), where_above(code, zero, zero, missing_side))
        store(codes, part, side)
        right, part = right + side, next_step(part)
    node.cut = lane_max(under)
    node.above = select(lane_min(over) == 0xFFFFFFFF, MISSING, np.int64(lane_min(over)))
    return np.int64(lane_sum(right)) - codes[0] * (part * CODE_LANES - rows)


@inline
def half_of(sample: Sample, depth: int, start: int) -> Sample:
    """The sample from a node's first row on. Even and odd depths live in opposite halves."""
    first = np.uint64(start + (depth & 1) * (len(sample.rows) >> 1))
    return Sample(sample.rows[first:], sample.weights[first:], sample.targets[first:])


@inline
def swap_padding(members: np.ndarray, rows: int, padding: Any) -> Any:
    """Put a vector after a node's rows, so that loops need no tail, and return the one that was there."""
    after = members[np.uint64(rows) :]
    replaced = load(after, 0)
    store(after, 0, padding)
    return replaced


@inline
def gather_padded(table: Codes, feature: int, members: np.ndarray, rows: int, codes: np.ndarray) -> None:
    neighbours = swap_padding(members, rows, splat(members[0]))
    gather(table, feature, members, rows, codes)
    swap_padding(members, rows, neighbours)


@inline
def move_rows(
    sides: np.ndarray, rows: int, left_rows: int, source: Sample, destination: Sample, with_values: bool
) -> None:
    """A stable partition with no branch: rows stay in ascending order, which keeps gathers local."""
    left, right = np.uint64(0), np.uint64(left_rows)
    i = 0
    while i < rows:
        side = np.uint64(sides[i])
        place = select(side != 0, right, left)
        right += side
        left += np.uint64(1) - side
        destination.rows[place] = source.rows[i]
        if with_values:
            destination.weights[place] = source.weights[i]
            destination.targets[place] = source.targets[i]
        i = next_step(i)
