"""Walking rows down finished trees."""

from typing import Any

import numpy as np

from ..runtime.intrinsics import as_float, bit, prefetch, select
from ..runtime.jit import inline, kernel

SET_START_BITS = 40
"""As in `model.ensemble`."""
BATCH = 256
"""Rows that walk together: enough to overlap cache misses, few enough to stay in the nearest cache."""
AHEAD = 12
NODES_PER_LINE = 4
NODES_PER_ROW = 16
"""A tree with fewer nodes than this for each row is cheaper to stream in than to fetch node by node."""
STEPS = 3
"""Rows take this many steps between the checks that retire those at a leaf."""


def new_walk_scratch(rows: int) -> np.ndarray:
    return np.empty((4, rows), np.uint32)


@inline
def word_of(cut: np.uint64, code: int) -> np.uint64:
    """Where a code's bit is, for a wide set. No cell, however wild, leads outside it."""
    last = (cut >> np.uint64(SET_START_BITS)) - np.uint64(1)
    return (cut & np.uint64((1 << SET_START_BITS) - 1)) + min(np.uint64(code) >> np.uint64(6), last)


@inline
def is_in_set(node: Any, value: float, sets: np.ndarray) -> bool:
    code, levels = np.int64(value), node.cut
    if len(sets):
        is_wide = node.is_set & node.missing_right
        levels = select(is_wide, sets[select(is_wide, word_of(node.cut, code), np.uint64(0))], levels)
    return (levels & bit(code)) != 0


@inline
def goes_right(node: Any, value: float, sets: np.ndarray, kinds: tuple[bool, bool]) -> bool:
    """`kinds` says whether there may be sets, and missing cells. As constants, they compile away the other tests."""
    over = value > as_float(node.cut)
    if kinds[1]:
        over |= (value != value) & node.missing_right
    return select(node.is_set, is_in_set(node, value, sets), over) if kinds[0] else over


@inline
def advance(
    tree: np.ndarray,
    sets: np.ndarray,
    cells: np.ndarray,
    at: np.uint64,
    row_start: np.uint64,
    kinds: tuple[bool, bool],
) -> np.uint64:
    node = tree[at]
    value = cells[row_start + np.uint64(node.feature)]
    right = goes_right(node, value, sets, kinds)
    return np.uint64(node.child) + np.uint64(right)


@inline
def descend(
    tree: np.ndarray,
    sets: np.ndarray,
    cells: np.ndarray,
    columns: int,
    active: np.ndarray,
    moving: np.ndarray,
    places: np.ndarray,
    kinds: tuple[bool, bool],
) -> None:
    """Move the `active` rows from their `places` to their leaves.

    No step branches and rows do not depend on each other, so the processor overlaps their cache misses.
    """
    count = len(active)
    while count:
        for _ in range(STEPS):
            for i in range(count):
                row_start = np.uint64(active[i]) * np.uint64(columns)
                at = advance(tree, sets, cells, np.uint64(moving[i]), row_start, kinds)
                prefetch(tree, at)
                moving[i] = at
        remaining = np.uint64(0)
        for i in range(count):
            row, at = active[i], moving[i]
            places[row], active[remaining], moving[remaining] = at, row, at
            remaining += np.uint64(tree[at].child != at)
        count = np.int64(remaining)


@inline
def holds_nan(cells: np.ndarray) -> bool:
    found = False
    for i in range(len(cells)):
        found |= cells[i] != cells[i]
    return found


@kernel
def walk_trees(
    nodes: np.ndarray,
    tree_starts: np.ndarray,
    entry_starts: np.ndarray,
    outputs: np.ndarray,
    values: np.ndarray,
    sets: np.ndarray,
    has_sets: bool,
    cells: np.ndarray,
    skipped: np.ndarray,
    work: np.ndarray,
    sums: np.ndarray,
    leaves: np.ndarray,
) -> None:
    """Walk a block of rows down every tree, in order.

    `cells` is the block, flattened by row. If `sums` has columns, the leaves' entries are added to it;
    otherwise each leaf's number goes to `leaves` (rows, trees). If `skipped` (trees, bytes) has rows, its
    bits mark the rows that each tree leaves out. `work` is from `new_walk_scratch`.
    """
    rows = sums.shape[0]
    columns = len(cells) // rows
    chosen = work[0]
    active = work[1]
    moving = work[2]
    places = work[3]
    for row in range(rows):
        chosen[row] = row
    has_missing = holds_nan(cells)
    for number in range(len(tree_starts) - 1):
        tree = nodes[tree_starts[number] : tree_starts[number + 1]]
        count = rows
        if len(skipped):
            count = 0
            for row in range(rows):
                chosen[np.uint64(count)] = row
                count += 1 - ((skipped[number, row >> 3] >> (row & 7)) & 1)
        if rows * NODES_PER_ROW > len(tree):
            for index in range(0, len(tree), NODES_PER_LINE):
                prefetch(tree, index)
        for first in range(0, count, BATCH):
            batch = chosen[first : min(first + BATCH, count)]
            for i in range(len(batch)):
                active[i], moving[i] = batch[i], 0
            own = active[: len(batch)]
            if has_sets and has_missing:
                descend(tree, sets, cells, columns, own, moving, places, (True, True))
            elif has_sets:
                descend(tree, sets, cells, columns, own, moving, places, (True, False))
            elif has_missing:
                descend(tree, sets, cells, columns, own, moving, places, (False, True))
            else:
                descend(tree, sets, cells, columns, own, moving, places, (False, False))
        starts = entry_starts[tree_starts[number] :]
        for i in range(count):
            row = chosen[i]
            if i + 2 * AHEAD < count:
                prefetch(starts, places[chosen[i + 2 * AHEAD]])
                prefetch(values, starts[places[chosen[i + AHEAD]]])
                prefetch(outputs, starts[places[chosen[i + AHEAD]]])
            if sums.shape[1] == 0:
                leaves[row, number] = places[row]
            elif sums.shape[1] == 1:
                sums[row, 0] += values[starts[places[row]]]
            else:
                for entry in range(np.uint64(starts[places[row]]), np.uint64(starts[places[row] + 1])):
                    sums[row, outputs[entry]] += values[entry]
