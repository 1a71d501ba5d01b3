"""The quicker layout for ensembles of small trees with one output each. It is derived, never saved."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..kernels.inference.sweep import (
    HIGHEST_KEY,
    LINES,
    MOVE,
    Sweep,
    new_plan_scratch,
    new_tile,
    plan_sweep,
    sweep_trees,
)
from ..model.ensemble import Ensemble, thresholds_of, wide_splits

MOST_NODES_ON_AVERAGE = 1400
"""Beyond this, walking only each row's own path is quicker."""
FEWEST_ROWS = 24


class Sweeper(NamedTuple):
    sweep: Sweep
    lines: int

    def add_up(self, block: np.ndarray, outputs: int | None) -> np.ndarray:
        """(outputs, rows) sums of the trees; or, for None, (trees, rows) with each one's own values."""
        sums = np.zeros((outputs or len(self.sweep.outputs), len(block)))
        sweep_trees(
            self.sweep, block, new_tile(self.lines, len(self.sweep.wide_columns)), outputs is None, sums
        )
        return sums


_sweepers: WeakKeyDictionary[Ensemble, Sweeper | None] = WeakKeyDictionary()


def sweeper_for(ensemble: Ensemble, rows: int) -> Sweeper | None:
    """None unless the ensemble and the number of rows suit it."""
    if ensemble.averaged or rows < FEWEST_ROWS:
        return None
    if ensemble not in _sweepers:
        _sweepers[ensemble] = _plan(ensemble)
    return _sweepers[ensemble]


def _plan(ensemble: Ensemble) -> Sweeper | None:
    starts = ensemble.tree_starts
    entries = ensemble.entry_starts
    sizes = np.diff(starts)
    value_starts = entries[starts].astype(np.int64)
    outputs = ensemble.outputs[value_starts[:-1]]
    has_one_output_each = (
        ensemble.stats["entries"].max() == 1
        and (np.repeat(outputs, np.diff(value_starts)) == ensemble.outputs).all()
    )
    if not has_one_output_each or sizes.mean() > MOST_NODES_ON_AVERAGE or sizes.max() > HIGHEST_KEY:
        return None
    splits = ensemble.nodes.take(np.flatnonzero(ensemble.stats["entries"] == 0))
    wide = wide_splits(splits)
    wide_columns = np.unique(splits["feature"][wide]).astype(np.int64)
    splits = np.delete(splits, wide) if len(wide) else splits
    splits = splits.take(np.argsort(splits["feature"], kind="stable"))
    columns = np.split(splits, np.cumsum(np.bincount(splits["feature"]))[:-1])
    is_set = np.array([len(column) > 0 and column["is_set"][0] for column in columns])
    # A set has no thresholds, so its entry says how many codes it can have.
    listed = [
        [_codes_in(column["cut"])] if sets else np.unique(thresholds_of(column))
        for column, sets in zip(columns, is_set, strict=True)
    ]
    if max(map(len, listed)) >= HIGHEST_KEY:
        return None
    sweep = Sweep(
        moves=np.empty(len(splits) + len(wide) + (LINES - 1) * np.count_nonzero(splits["is_set"]), MOVE),
        move_starts=np.zeros(len(starts), np.int64),
        values=np.empty(len(ensemble.values)),
        value_starts=value_starts,
        outputs=outputs,
        thresholds=np.concatenate([part for own in listed for part in (own, [np.inf])]),
        threshold_starts=np.cumsum([0] + [len(own) + 1 for own in listed]),
        is_set=is_set,
        places=np.full(len(columns) * LINES, -1),
        wide_columns=wide_columns,
        wide_cuts=np.empty(len(wide), np.uint64),
        sets=ensemble.sets,
    )
    scratch = new_plan_scratch(sizes.max())
    lines = plan_sweep(ensemble.nodes, starts, ensemble.values[entries[:-1]], scratch, sweep)
    return Sweeper(sweep, lines)


def _codes_in(sets: np.ndarray) -> float:
    """How many codes the sets tell apart. All higher ones go the way of the last of those."""
    top_bit_everywhere = (sets.view(np.int64) >> 63).view(np.uint64)
    differing = np.bitwise_or.reduce(sets ^ top_bit_everywhere)
    return float(int(differing).bit_length() + 1)
