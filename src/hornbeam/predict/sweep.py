"""The quicker layout for ensembles of small trees with one output each. It is derived, never saved."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..kernels.inference.sweep import new_tile, sweep_trees
from ..kernels.inference.sweep_plan import (
    CUTS_PER_LINE,
    KEYS,
    LEVELS_PER_LINE,
    MOVE,
    MOVES,
    PIECE,
    PIECES,
    TABLES,
    TOO_DEEP,
    VALUES,
    Sweep,
    plan_sweep,
)
from ..kernels.inference.thresholds import ABOVE_ALL, gather_thresholds, lay_out_searches
from ..model.ensemble import Ensemble

MOST_MOVES_ON_AVERAGE = 2400
"""Beyond this many for each tree, walking only each row's own path is quicker."""
FEWEST_ROWS = 8
SPLITS_PER_ROW = 16
"""A tile costs the same however few its rows. Walking one row costs as much as this many splits of a tile."""
ROWS_PER_PLANNED_SPLIT = 3
"""Planning one split costs as much as walking this many rows down its tree."""
FEWEST_AVERAGED_TREES = 20
"""Averaged trees share few thresholds, so keys cost more. They repay that only with this many trees."""


class Sweeper(NamedTuple):
    sweep: Sweep
    trees: int
    key_bytes: int

    def add_up(self, block: np.ndarray, outputs: int | None) -> np.ndarray:
        """(outputs, rows) sums of the trees; or, for None, (trees, rows) with each one's own values."""
        sums = np.zeros((outputs or self.trees, len(block)))
        sweep_trees(self.sweep, block, new_tile(self.key_bytes), outputs is None, sums)
        return sums


_sweepers: WeakKeyDictionary[Ensemble, Sweeper | None] = WeakKeyDictionary()
_rows_asked: WeakKeyDictionary[Ensemble, int] = WeakKeyDictionary()


def sweeper_for(ensemble: Ensemble, rows: int) -> Sweeper | None:
    """None unless the ensemble and the number of rows suit it. It is planned once walking has cost as much."""
    if rows < FEWEST_ROWS or (ensemble.averaged and len(ensemble) < FEWEST_AVERAGED_TREES):
        return None
    splits = len(ensemble.nodes) // (2 * len(ensemble))
    if rows * SPLITS_PER_ROW < splits:
        return None
    if ensemble not in _sweepers:
        _rows_asked[ensemble] = _rows_asked.get(ensemble, 0) + rows
        if _rows_asked[ensemble] < splits * ROWS_PER_PLANNED_SPLIT:
            return None
        _sweepers[ensemble] = _plan(ensemble)
    return _sweepers[ensemble]


def _plan(ensemble: Ensemble) -> Sweeper | None:
    most_moves = MOST_MOVES_ON_AVERAGE * len(ensemble)
    if len(ensemble.nodes) // 2 > most_moves or (outputs := _output_of_each_tree(ensemble)) is None:
        return None
    starts = ensemble.tree_starts
    trees = (ensemble.nodes, starts, ensemble.entry_starts, ensemble.values, ensemble.sets, outputs)
    order = np.argsort(outputs, kind="stable")
    work = np.empty((4, np.diff(starts).max()), np.int64)
    sweep, counts = _without_trees(ensemble), np.zeros(KEYS + 1, np.int64)
    if plan_sweep(*trees, order, work, sweep, counts) == TOO_DEEP or counts[MOVES] > most_moves:
        return None
    sweep = sweep._replace(
        moves=np.empty(counts[MOVES], MOVE),
        pieces=np.empty(counts[PIECES], PIECE),
        values=np.zeros(counts[VALUES]),
        tables=np.empty(counts[TABLES], np.uint8),
    )
    counts[:KEYS] = 0
    plan_sweep(*trees, order, work, sweep, counts)
    return Sweeper(sweep, len(ensemble), int(counts[KEYS]))


def _output_of_each_tree(ensemble: Ensemble) -> np.ndarray | None:
    entries = ensemble.entry_starts[ensemble.tree_starts].astype(np.int64)
    if ensemble.stats["entries"].max() != 1 or 2 * entries[-1] != len(ensemble.nodes) + len(ensemble):
        return None
    outputs = ensemble.outputs[entries[:-1]]
    return outputs if (np.repeat(outputs, np.diff(entries)) == ensemble.outputs).all() else None


def _without_trees(ensemble: Ensemble) -> Sweep:
    """What a sweep knows of the columns."""
    sizes, codes = np.zeros((2, int(ensemble.nodes["feature"].max()) + 1), np.int64)
    gather_thresholds(ensemble.nodes, ensemble.tree_starts, sizes, np.empty(0, np.uint64), codes)
    starts = np.append(0, np.cumsum(sizes + 1))
    repeated = np.full(starts[-1], ABOVE_ALL)
    gather_thresholds(ensemble.nodes, ensemble.tree_starts, starts[:-1].copy(), repeated, codes)
    for column in np.flatnonzero(sizes > 1).tolist():
        repeated[starts[column] : starts[column + 1]].sort()
    is_kept = np.append(True, repeated[1:] != repeated[:-1]) & (repeated != ABOVE_ALL)
    starts = np.append(0, np.cumsum(is_kept))[starts]
    distinct = np.diff(starts)
    search_starts = np.append(0, np.cumsum(1 << np.frexp(distinct)[1]))
    searches = np.empty(search_starts[-1], np.uint64)
    lay_out_searches(repeated[is_kept], starts, searches, search_starts)
    parts = -(-distinct // CUTS_PER_LINE) - (-codes // LEVELS_PER_LINE)
    line_starts = np.append(0, np.cumsum(2 * parts))
    return Sweep(
        searches,
        search_starts,
        codes,
        line_starts,
        places=np.full(line_starts[-1], -1),
        moves=np.empty(0, MOVE),
        pieces=np.empty(0, PIECE),
        values=np.empty(0),
        tables=np.empty(0, np.uint8),
    )
