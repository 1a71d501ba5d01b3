"""Walking rows down finished trees."""

from typing import Any

import numpy as np

from .intrinsics import as_float, bit, select
from .jit import inline, kernel

STEPS = 4
"""Rows take this many steps between the checks that retire those at a leaf."""


@inline
def goes_right(node: Any, value: float) -> bool:
    in_set = (node.cut & bit(np.int64(value))) != 0
    over = (value > as_float(node.cut)) | ((value != value) & node.missing_right)
    return select(node.is_set, in_set, over)


@inline
def advance(tree: np.ndarray, cells: np.ndarray, at: np.uint64, row_start: np.uint64, plain: bool) -> np.uint64:
    node = tree[at]
    value = cells[row_start + np.uint64(node.feature)]
    right = value > as_float(node.cut) if plain else goes_right(node, value)
    return np.uint64(node.child) + np.uint64(right)


@inline
def descend(
    tree: np.ndarray, cells: np.ndarray, columns: int, active: np.ndarray, places: np.ndarray, plain: bool
) -> None:
    """Move the `active` rows from their `places` to their leaves.

    No step branches and rows do not depend on each other, so the processor overlaps their cache misses.
    """
    count = len(active)
    while count:
        remaining = np.uint64(0)
        for i in range(count):
            row = active[i]
            at, row_start = np.uint64(places[row]), np.uint64(row) * np.uint64(columns)
            for _ in range(STEPS):
                at = advance(tree, cells, at, row_start, plain)
            places[row] = at
            active[remaining] = row
            remaining += np.uint64(tree[at].child != at)
        count = np.int64(remaining)


@kernel
def walk_trees(
    nodes: np.ndarray,
    tree_starts: np.ndarray,
    entry_starts: np.ndarray,
    outputs: np.ndarray,
    values: np.ndarray,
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
    bits mark the rows that each tree leaves out. `work` is uint32 (3, rows).
    """
    rows = sums.shape[0]
    columns = len(cells) // rows
    chosen, active, places = work[0], work[1], work[2]
    plain = not has_sets
    for i in range(len(cells)):
        plain &= cells[i] == cells[i]
    for number in range(len(tree_starts) - 1):
        tree = nodes[tree_starts[number] : tree_starts[number + 1]]
        count = 0
        for row in range(rows):
            chosen[np.uint64(count)], active[np.uint64(count)], places[row] = row, row, 0
            count += 1 - ((skipped[number, row >> 3] >> (row & 7)) & 1) if len(skipped) else 1
        # Two copies of the loop: most blocks have no sets and no missing cells, and need only compare.
        if plain:
            descend(tree, cells, columns, active[:count], places, True)
        else:
            descend(tree, cells, columns, active[:count], places, False)
        starts = entry_starts[tree_starts[number] :]
        for i in range(count):
            row = chosen[i]
            if sums.shape[1] == 0:
                leaves[row, number] = places[row]
            elif sums.shape[1] == 1:
                sums[row, 0] += values[starts[places[row]]]
            else:
                for entry in range(np.uint64(starts[places[row]]), np.uint64(starts[places[row] + 1])):
                    sums[row, outputs[entry]] += values[entry]
