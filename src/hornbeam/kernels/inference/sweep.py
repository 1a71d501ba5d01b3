"""Predicting with small trees, as boosting grows them, by trying every split on sixteen rows at once.

Leaves are numbered from left to right, and a row holds the number of the leftmost leaf that it can still
reach. Taken in pre-order, each split moves those of its rows that go right. Cells become 16-bit keys, so
that one test, (key & keep) > cut, serves thresholds, missing cells and sixteen levels of a set.
A wide set is looked up row by row.
"""

from typing import Any, NamedTuple

import numpy as np

from ..ranks import rank_block
from ..runtime.arrays import aligned_empty
from ..runtime.intrinsics import as_float, bit, select
from ..runtime.jit import inline, kernel
from .walk import word_of

TILE = 512
LINES = 5
"""Rows of keys for each column: missing cells low or high; or, for a set, each fifteen of its codes."""
LEVELS_PER_LINE = 15
HIGHEST_KEY = 2**15 - 1
WIDE_SET = 0
"""The `keep` of a move whose `line` is a wide category."""

MOVE = np.dtype([("line", "i4"), ("keep", "i2"), ("cut", "i2"), ("source", "i2"), ("destination", "i2")])


class Sweep(NamedTuple):
    moves: np.ndarray  # MOVE
    move_starts: np.ndarray  # int64 (trees + 1,)
    values: np.ndarray  # float64: each tree's leaves from left to right
    value_starts: np.ndarray
    outputs: np.ndarray  # for each tree
    thresholds: np.ndarray  # float64: each column's, rising, and then infinity
    threshold_starts: np.ndarray  # int64 (columns + 1,)
    is_set: np.ndarray  # bool (columns,)
    places: np.ndarray  # int64 (columns x LINES): where each line is in a tile; -1 if no split reads it
    wide_columns: np.ndarray  # int64, rising
    wide_cuts: np.ndarray  # uint64: of the wide sets, in the order of their moves
    sets: np.ndarray  # uint64


class Tile(NamedTuple):
    """The rows that are swept together."""

    cells: np.ndarray  # float64: one column
    ranks: np.ndarray  # uint32: among that column's thresholds
    keys: np.ndarray  # int16 (lines, TILE)
    codes: np.ndarray  # uint32 (wide categories, TILE)
    at: np.ndarray  # int16: each row's leftmost leaf


def new_tile(lines: int, wide_columns: int) -> Tile:
    keys = aligned_empty(lines * TILE, np.int16).reshape(lines, TILE)
    codes = np.empty((wide_columns, TILE), np.uint32)
    return Tile(np.empty(TILE), np.empty(TILE, np.uint32), keys, codes, aligned_empty(TILE, np.int16))


def new_plan_scratch(nodes: int) -> np.ndarray:
    return np.empty((3, nodes + 1), np.int64)


@inline
def position_of(value: float, rising: np.ndarray) -> int:
    low, high = 0, len(rising) - 1
    while low < high:
        middle = (low + high) >> 1
        if rising[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def plan_sweep(
    nodes: np.ndarray, tree_starts: np.ndarray, values: np.ndarray, work: np.ndarray, sweep: Sweep
) -> int:
    """Fill the moves, values and places. `values` has one for each node. Return how many lines a tile needs."""
    leaves = work[0]
    leftmost = work[1]
    stack = work[2]
    moves = 0
    lines = 0
    wide_moves = 0
    for number in range(len(tree_starts) - 1):
        tree = nodes[tree_starts[number] : tree_starts[number + 1]]
        for index in range(len(tree) - 1, -1, -1):
            left = np.int64(tree[index].child)
            leaves[index] = 1 if left == index else leaves[left] + leaves[left + 1]
        stack[0], leftmost[0], pending = 0, 0, 1
        while pending:
            pending -= 1
            index = stack[pending]
            node = tree[index]
            left = np.int64(tree[index].child)
            feature = np.int64(tree[index].feature)
            if left == index:
                leaf = sweep.value_starts[number] + leftmost[index]
                sweep.values[leaf] = values[tree_starts[number] + index]
                continue
            leftmost[left], leftmost[left + 1] = leftmost[index], leftmost[index] + leaves[left]
            stack[pending], stack[pending + 1], pending = left + 1, left, pending + 2
            if node.is_set and node.missing_right:
                move = sweep.moves[moves]
                move.line, move.keep = position_of(feature, sweep.wide_columns), WIDE_SET
                move.source, move.destination, moves = leftmost[left], leftmost[left + 1], moves + 1
                sweep.wide_cuts[wide_moves], wide_moves = node.cut, wide_moves + 1
                continue
            thresholds = sweep.thresholds[
                sweep.threshold_starts[feature] : sweep.threshold_starts[feature + 1]
            ]
            for part in range(LINES if node.is_set else 1):
                line, keep, cut = feature * LINES + part, HIGHEST_KEY, 0
                if node.is_set:
                    keep &= np.int64(node.cut >> np.uint64(part * LEVELS_PER_LINE))
                    if keep == 0 or part * LEVELS_PER_LINE >= thresholds[0]:
                        continue
                else:
                    line += np.int64(node.missing_right)
                    cut = position_of(as_float(node.cut), thresholds)
                if sweep.places[line] < 0:
                    sweep.places[line], lines = lines, lines + 1
                move = sweep.moves[moves]
                move.line, move.keep, move.cut = sweep.places[line], keep, cut
                move.source, move.destination, moves = leftmost[left], leftmost[left + 1], moves + 1
        sweep.move_starts[number + 1] = moves
    return lines


@inline
def make_keys(sweep: Sweep, column: int, cells: np.ndarray, ranks: np.ndarray, tile: np.ndarray) -> None:
    thresholds = sweep.thresholds[sweep.threshold_starts[column] : sweep.threshold_starts[column + 1]]
    if not sweep.is_set[column]:
        rank_block(cells, thresholds, ranks)
    for part in range(LINES):
        if sweep.places[column * LINES + part] < 0:
            continue
        keys = tile[sweep.places[column * LINES + part]]
        if sweep.is_set[column]:
            last_code = thresholds[0] - 1
            for row in range(len(cells)):
                place = np.uint32(np.int32(min(cells[row], last_code)) - part * LEVELS_PER_LINE)
                keys[row] = select(place < LEVELS_PER_LINE, 1 << (place & 15), 0)
        else:
            for row in range(len(cells)):
                keys[row] = select(cells[row] == cells[row], np.int64(ranks[row]), part * HIGHEST_KEY)


@inline
def move_by_wide_set(move: Any, cut: np.uint64, sets: np.ndarray, codes: np.ndarray, at: np.ndarray) -> None:
    source, destination = move.source, move.destination
    for row in range(len(codes)):
        in_set = (sets[word_of(cut, codes[row])] & bit(codes[row])) != 0
        at[row] = select((at[row] == source) & in_set, destination, at[row])


@kernel
def sweep_trees(sweep: Sweep, block: np.ndarray, work: Tile, each_tree: bool, sums: np.ndarray) -> None:
    """Add the trees' values to `sums`: (outputs, rows), or (trees, rows) for `each_tree`."""
    cells, ranks, tile, codes, at = work
    for start in range(0, len(block), TILE):
        rows = min(TILE, len(block) - start)
        for column in range(len(sweep.is_set)):
            if sweep.threshold_starts[column + 1] - sweep.threshold_starts[column] > 1:
                for row in range(rows):
                    cells[row] = block[np.uint64(start + row), column]
                make_keys(sweep, column, cells[:rows], ranks, tile)
        for line in range(len(codes)):
            for row in range(rows):
                codes[line, row] = np.int64(block[np.uint64(start + row), sweep.wide_columns[line]])
        padded, wide_moves = (rows + 63) & -64, 0
        for number in range(len(sweep.outputs)):
            for row in range(padded):
                at[row] = 0
            for move in sweep.moves[sweep.move_starts[number] : sweep.move_starts[number + 1]]:
                if move.keep == WIDE_SET:
                    move_by_wide_set(
                        move, sweep.wide_cuts[wide_moves], sweep.sets, codes[move.line][:rows], at
                    )
                    wide_moves += 1
                    continue
                keys = tile[move.line]
                keep = move.keep
                cut = move.cut
                source = move.source
                destination = move.destination
                for row in range(padded):
                    moves = (at[row] == source) & (np.int16(keys[row] & keep) > cut)
                    at[row] = select(moves, destination, at[row])
            values = sweep.values[sweep.value_starts[number] :]
            totals = sums[number if each_tree else np.int64(sweep.outputs[number])][start:]
            for row in range(rows):
                totals[row] += values[np.uint16(at[row])]
