"""Predicting with small trees, as boosting grows them, by trying every split on a whole tile of rows.

Each row holds a one-byte label for the node that it has reached. A left child keeps its parent's label, so a
split only relabels those of its rows that go right. Cells become one-byte keys, and labels stay in registers
for a whole tree: a split costs three or four instructions for each register.
"""

from typing import NamedTuple

import numpy as np

from ..runtime.arrays import aligned_empty
from ..runtime.intrinsics import next_step, select
from ..runtime.jit import inline, kernel
from .labels import TILE, move_above, move_members, store_labels, zero_labels
from .sweep_plan import CUTS_PER_LINE, LEVELS_PER_LINE, SIGN_BIT, Sweep
from .thresholds import SEARCHES, rank_cells

PIECES_PER_PASS = 4


class Tile(NamedTuple):
    """The rows that are swept together."""

    cells: np.ndarray  # float64: one column
    sought: np.ndarray  # uint64: those cells, sortable
    ranks: np.ndarray  # int32: among that column's thresholds, negative if missing; or its codes
    keys: np.ndarray  # uint8: lines, end to end
    labels: np.ndarray  # uint8: a line for each piece of a pass


def new_tile(key_bytes: int) -> Tile:
    keys, labels = aligned_empty(key_bytes, np.uint8), aligned_empty(PIECES_PER_PASS * TILE, np.uint8)
    return Tile(np.zeros(TILE), np.empty(TILE, np.uint64), np.empty(TILE, np.int32), keys, labels)


@inline
def make_number_keys(ranks: np.ndarray, places: np.ndarray, keys: np.ndarray) -> None:
    for line in range(len(places)):
        if places[line] >= 0:
            own, lowest, missing = (
                keys[places[line] :],
                (line >> 1) * CUTS_PER_LINE,
                (line & 1) * CUTS_PER_LINE,
            )
            for row in range(len(ranks)):
                key = min(max(np.int32(ranks[row] - lowest), np.int32(0)), np.int32(CUTS_PER_LINE))
                own[row] = select(ranks[row] >= 0, key, np.int32(missing)) ^ SIGN_BIT


@inline
def make_level_keys(codes: np.ndarray, places: np.ndarray, keys: np.ndarray) -> None:
    for part in range(len(places) // 2):
        if places[2 * part] >= 0:
            table_bytes, masks = keys[places[2 * part] :], keys[places[2 * part] + TILE :]
            for row in range(len(codes)):
                code = np.uint32(codes[row] - part * LEVELS_PER_LINE)
                table_bytes[row] = (code >> 3) & 15
                masks[row] = select(code < LEVELS_PER_LINE, np.uint32(1 << (code & 7)), np.uint32(0))


@inline
def make_keys(sweep: Sweep, rows: np.ndarray, work: Tile) -> None:
    cells, ranks = work.cells, work.ranks[: (len(rows) + SEARCHES - 1) & -SEARCHES]
    for column in range(len(sweep.codes)):
        places = sweep.places[sweep.line_starts[column] : sweep.line_starts[column + 1]]
        if not len(places):
            continue
        for row in range(len(rows)):
            cells[row] = rows[row, np.uint64(column)]
        if sweep.codes[column]:
            last = sweep.codes[column] - 1.0
            for row in range(len(rows)):
                ranks[row] = np.int32(min(cells[row], last))
            make_level_keys(ranks[: len(rows)], places, work.keys)
        else:
            search = sweep.searches[sweep.search_starts[column] : sweep.search_starts[column + 1]]
            rank_cells(cells, search, work.sought, ranks)
            make_number_keys(ranks, places, work.keys)


@inline
def label_rows(sweep: Sweep, piece: int, work: Tile, line: int) -> None:
    labels = zero_labels()
    place, end = sweep.pieces[piece - 1].moves_end if piece else 0, sweep.pieces[piece].moves_end
    while place < end:
        move = sweep.moves[np.uint64(place)]
        if move.line >= 0:
            labels = move_above(labels, move.source, move.destination, work.keys, move.line, move.cut)
        else:
            labels = move_members(
                labels, move.source, move.destination, work.keys, ~move.line, sweep.tables, move.cut
            )
        place = next_step(place)
    store_labels(work.labels, line * TILE, labels)


@inline
def total_of(sweep: Sweep, piece: int, each_tree: bool) -> int:
    return sweep.pieces[piece].tree if each_tree else sweep.pieces[piece].output


@kernel
def sweep_trees(sweep: Sweep, block: np.ndarray, work: Tile, each_tree: bool, sums: np.ndarray) -> None:
    """Add the trees' values to `sums`: (outputs, rows), or (trees, rows) for `each_tree`."""
    labels, pieces, values = work.labels, sweep.pieces, sweep.values
    for start in range(0, len(block), TILE):
        make_keys(sweep, block[start : start + TILE], work)
        piece = 0
        while piece < len(pieces):
            total, last = total_of(sweep, piece, each_tree), piece + PIECES_PER_PASS - 1
            totals = sums[total][start : start + TILE]
            together = last < len(pieces) and total_of(sweep, last, each_tree) == total
            count = PIECES_PER_PASS if together else 1
            for line in range(count):
                label_rows(sweep, piece + line, work, line)
            a = values[pieces[piece].values_start :]
            if together:
                b = values[pieces[piece + 1].values_start :]
                c = values[pieces[piece + 2].values_start :]
                d = values[pieces[last].values_start :]
                for row in range(len(totals)):
                    so_far = totals[row] + a[labels[row]] + b[labels[TILE + row]]
                    totals[row] = so_far + c[labels[2 * TILE + row]] + d[labels[3 * TILE + row]]
            else:
                for row in range(len(totals)):
                    totals[row] += a[labels[row]]
            piece += count
