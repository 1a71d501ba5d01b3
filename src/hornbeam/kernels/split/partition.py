"""Sending a node's rows to its children."""

from typing import Any

import numpy as np

from ..runtime.intrinsics import count_bits, next_step, select
from ..runtime.jit import inline
from ..runtime.vectors import (
    CODE_LANES,
    LANES,
    lane_max,
    lane_min,
    lane_sum,
    load,
    maximum,
    minimum,
    odd_lanes,
    reorder,
    splat,
    store,
    store_from,
    vectors_for,
    where_above,
)
from .records import MISSING


def _marked_first(lanes: int) -> np.ndarray:
    """For each set of lanes, as bits: the order that puts those lanes first."""
    order = np.argsort(~np.arange(2**lanes)[:, None] >> np.arange(lanes) & 1, kind="stable")
    width = CODE_LANES // lanes
    return (order[..., None] * width + np.arange(width)).astype(np.uint32).reshape(-1)


CODE_ORDERS, FLOAT_ORDERS = _marked_first(CODE_LANES), _marked_first(LANES)


@inline
def mark_sides(node: Any, is_set: bool, codes: np.ndarray, rows: int) -> tuple[int, int, int]:
    """Replace each code by 1 if its row goes right, else 0.

    Return how many go right and, for a threshold, the codes that lie next to it on the left and the right.
    """
    cut, zero, none = splat(node.cut), splat(0), splat(0xFFFFFFFF)
    missing_side = splat(np.int64(node.missing_side > 0))
    low_levels, high_levels = splat(node.right_levels), splat(node.right_levels >> np.uint64(32))
    under, over, right, part = zero, none, zero, 0
    while part < vectors_for(rows):
        code = load(codes, part)
        if is_set:
            side = (where_above(code, splat(31), high_levels, low_levels) >> (code & splat(31))) & splat(1)
        else:
            under = maximum(under, where_above(code, cut, zero, code))
            over = minimum(over, where_above(code, cut, code, none))
            side = where_above(code, cut, splat(1), where_above(code, zero, zero, missing_side))
        store(codes, part, side)
        right, part = right + side, next_step(part)
    above = select(lane_min(over) == 0xFFFFFFFF, MISSING, np.int64(lane_min(over)))
    return np.int64(lane_sum(right)) - codes[0] * (part * CODE_LANES - rows), np.int64(lane_max(under)), above


@inline
def first_place(halves: np.ndarray, depth: int, start: int) -> np.uint64:
    """Where a node's rows begin. Even and odd depths live in opposite halves."""
    return np.uint64(start + (depth & 1) * (len(halves) >> 1))


@inline
def move_vector(
    value: Any,
    going_right: int,
    orders: np.ndarray,
    destination: np.ndarray,
    left: np.uint64,
    right: np.uint64,
) -> None:
    every_lane = len(orders) // CODE_LANES - 1
    store_from(destination, left, reorder(value, load(orders, every_lane ^ going_right)))
    store_from(destination, right, reorder(value, load(orders, going_right)))


@inline
def move_floats(
    arrays: tuple[np.ndarray, np.ndarray], first: int, going_right: int, left: np.uint64, right: np.uint64
) -> None:
    """As many as one vector of codes holds."""
    (source, destination), lower = arrays, going_right & ((1 << LANES) - 1)
    move_vector(load(source, first >> 2), lower, FLOAT_ORDERS, destination, left, right)
    left, right = left + np.uint64(LANES - count_bits(lower)), right + np.uint64(count_bits(lower))
    move_vector(load(source, (first >> 2) + 1), going_right >> LANES, FLOAT_ORDERS, destination, left, right)


@inline
def move_rows(
    sides: np.ndarray, rows: int, left_rows: int, source: np.ndarray, destination: np.ndarray, carried: Any
) -> None:
    """A stable partition with no branch: rows stay in ascending order, which keeps gathers local.

    `carried` is None, or two (source, destination) pairs of float arrays that move in the same way.
    """
    left, right = np.uint64(0), np.uint64(left_rows)
    i = 0
    # Whole vectors are written, so this stops while each side still has room for one.
    while min(left_rows - np.int64(left), rows - np.int64(right)) >= CODE_LANES:
        going_right = odd_lanes(load(sides, i >> 3))
        move_vector(load(source, i >> 3), going_right, CODE_ORDERS, destination, left, right)
        if carried is not None:
            move_floats(carried[0], i, going_right, left, right)
            move_floats(carried[1], i, going_right, left, right)
        right += np.uint64(count_bits(going_right))
        left += np.uint64(CODE_LANES - count_bits(going_right))
        i = next_step(i + CODE_LANES - 1)
    while i < rows:
        side = np.uint64(sides[i])
        place = select(side != 0, right, left)
        right += side
        left += np.uint64(1) - side
        destination[place] = source[i]
        if carried is not None:
            (first, first_moved), (second, second_moved) = carried
            first_moved[place], second_moved[place] = first[i], second[i]
        i = next_step(i)
