"""Laying trees out as the moves that a sweep makes.

A label is a byte, so a tree with more leaves than that is cut into pieces. Each piece starts again from the
root, and gives 0 to the rows that end in another.
"""

from typing import Any, NamedTuple

import numpy as np

from ..runtime.intrinsics import as_float
from ..runtime.jit import inline, kernel
from .labels import IN_EVERY_BYTE, TABLE_BYTES, TILE
from .thresholds import rank_of
from .walk import word_of

LABELS = 256
CUTS_PER_LINE = 255
LEVELS_PER_LINE = 8 * TABLE_BYTES
SIGN_BIT = 128
"""Flipped in keys and cuts, because processors compare signed bytes."""
TOO_DEEP = -1

MOVE = np.dtype(
    [
        ("line", "i4"),  # where its keys start; for a set, the complement of that
        ("cut", "u4"),  # for a set, where its table starts
        ("source", "u4"),
        ("destination", "u4"),
    ]
)
PIECE = np.dtype([("tree", "i8"), ("output", "i8"), ("moves_end", "i8"), ("values_start", "i8")])


class Sweep(NamedTuple):
    """A column has parts, each with two lines of keys.

    A part of a number serves CUTS_PER_LINE thresholds: missing cells are low in one line, high in the other.
    A part of a category serves LEVELS_PER_LINE codes, with both lines.
    """

    searches: np.ndarray  # uint64: each column's thresholds, laid out for searching
    search_starts: np.ndarray  # int64 (columns + 1,)
    codes: np.ndarray  # int64 (columns,): how many its sets have room for; 0 for a number
    line_starts: np.ndarray  # int64 (columns + 1,)
    places: np.ndarray  # int64: where each line starts among a tile's keys; -1 if no split reads it
    moves: np.ndarray  # MOVE
    pieces: np.ndarray  # PIECE
    values: np.ndarray  # float64: each piece's, by label
    tables: np.ndarray  # uint8


MOVES, PIECES, VALUES, TABLES, KEYS = range(5)
"""What `plan_sweep` counts."""


@inline
def place_of(sweep: Sweep, line: int, lines: int, counts: np.ndarray) -> int:
    if sweep.places[line] < 0:
        sweep.places[line] = counts[KEYS]
        counts[KEYS] += lines * TILE
    return sweep.places[line]


@inline
def add_move(sweep: Sweep, line: int, cut: int, source: int, destination: int, counts: np.ndarray) -> None:
    if len(sweep.pieces):
        move = sweep.moves[counts[MOVES]]
        move.line, move.cut = line, cut
        move.source, move.destination = source * IN_EVERY_BYTE, destination * IN_EVERY_BYTE
    counts[MOVES] += 1


@inline
def add_split(
    sweep: Sweep, node: Any, sets: np.ndarray, source: int, destination: int, counts: np.ndarray
) -> None:
    column = np.int64(node.feature)
    first = sweep.line_starts[column]
    if not node.is_set:
        search = sweep.searches[sweep.search_starts[column] : sweep.search_starts[column + 1]]
        part, cut = divmod(rank_of(as_float(node.cut), search), CUTS_PER_LINE)
        place = place_of(sweep, first + 2 * part + np.int64(node.missing_right), 1, counts)
        add_move(sweep, place, (cut ^ SIGN_BIT) * IN_EVERY_BYTE, source, destination, counts)
        return
    for part in range((sweep.line_starts[column + 1] - first) // 2):
        low = high = node.cut
        if node.missing_right:
            low = sets[word_of(node.cut, part * LEVELS_PER_LINE)]
            high = sets[word_of(node.cut, part * LEVELS_PER_LINE + 64)]
        if low | high:
            place = place_of(sweep, first + 2 * part, 2, counts)
            add_move(sweep, ~place, counts[TABLES], source, destination, counts)
            for byte in range(TABLE_BYTES if len(sweep.pieces) else 0):
                word = low if byte < 8 else high
                sweep.tables[counts[TABLES] + byte] = word >> np.uint64(8 * (byte & 7))
            counts[TABLES] += TABLE_BYTES


@kernel
def plan_sweep(
    nodes: np.ndarray,
    tree_starts: np.ndarray,
    entry_starts: np.ndarray,
    values: np.ndarray,
    sets: np.ndarray,
    outputs: np.ndarray,
    order: np.ndarray,
    work: np.ndarray,
    sweep: Sweep,
    counts: np.ndarray,
) -> int:
    """Fill the sweep with the trees in `order`; if it has no room for pieces, only count. Return 0 or TOO_DEEP.

    `outputs` has one for each tree. `work` is int64 (4, the most nodes in a tree). The sweep's values start at 0.
    """
    leaves, leftmost, label_of, stack = work[0], work[1], work[2], work[3]
    for number in order:
        root = tree_starts[number]
        tree = nodes[root : tree_starts[number + 1]]
        for index in range(len(tree) - 1, -1, -1):
            left = np.int64(tree[index].child)
            leaves[index] = 1 if left == index else leaves[left] + leaves[left + 1]
        covered = 0
        while covered < leaves[0]:
            stack[0], leftmost[0], label_of[0], pending, labels, before = 0, 0, 0, 1, 1, covered
            while pending:
                pending -= 1
                index = stack[pending]
                left = np.int64(tree[index].child)
                if leftmost[index] + leaves[index] <= covered:
                    continue
                if left == index:
                    covered += 1
                    if len(sweep.pieces):
                        sweep.values[counts[VALUES] + label_of[index]] = values[entry_starts[root + index]]
                    continue
                if labels == LABELS:
                    break
                add_split(sweep, tree[index], sets, label_of[index], labels, counts)
                leftmost[left], leftmost[left + 1] = leftmost[index], leftmost[index] + leaves[left]
                label_of[left], label_of[left + 1], labels = label_of[index], labels, labels + 1
                stack[pending], stack[pending + 1], pending = left + 1, left, pending + 2
            if covered == before:
                return TOO_DEEP
            if len(sweep.pieces):
                piece = sweep.pieces[counts[PIECES]]
                piece.tree, piece.output = number, outputs[number]
                piece.moves_end, piece.values_start = counts[MOVES], counts[VALUES]
            counts[PIECES] += 1
            counts[VALUES] += labels
    return 0
