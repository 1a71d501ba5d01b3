"""Sending a node's rows to its children."""

from typing import Any

import numpy as np

from .intrinsics import bit, select
from .jit import inline
from .records import MISSING, Sample


@inline
def mark_sides(node: Any, is_set: bool, codes: np.ndarray) -> int:
    """Replace each code by 1 if its row goes right, else 0, and return how many go right.

    For a threshold, also record the codes that lie next to it on both sides.
    """
    right_rows = np.uint32(0)
    if is_set:
        levels = node.right_levels
        for i in range(len(codes)):
            codes[i] = (levels & bit(codes[i])) != 0
            right_rows = np.uint32(right_rows + codes[i])
        return np.int64(right_rows)
    cut, missing_right = np.uint32(node.cut), node.missing_side > 0
    none = np.uint32(0xFFFFFFFF)
    under, over = np.uint32(MISSING), none
    for i in range(len(codes)):
        code = codes[i]
        left_code, right_code = (code if code <= cut else np.uint32(MISSING)), (code if code > cut else none)
        under, over = max(under, left_code), min(over, right_code)
        right = np.uint32((code > cut) | ((code == MISSING) & missing_right))
        codes[i] = right
        right_rows = np.uint32(right_rows + right)
    node.cut, node.above = under, (MISSING if over == none else over)
    return np.int64(right_rows)


@inline
def half_of(sample: Sample, depth: int, start: int, rows: int) -> Sample:
    """The rows of a node. Even and odd depths live in opposite halves of the sample."""
    first = start + (depth & 1) * (len(sample.rows) >> 1)
    last = first + rows
    return Sample(sample.rows[first:last], sample.weights[first:last], sample.targets[first:last])


@inline
def move_rows(sides: np.ndarray, left_rows: int, source: Sample, destination: Sample) -> None:
    """A stable partition with no branch: rows stay in ascending order, which keeps gathers local."""
    left, right = np.uint64(0), np.uint64(left_rows)
    for i in range(len(sides)):
        side = np.uint64(sides[i])
        place = select(side != 0, right, left)
        right += side
        left += np.uint64(1) - side
        destination.rows[place] = source.rows[i]
        destination.weights[place] = source.weights[i]
        destination.targets[place] = source.targets[i]
