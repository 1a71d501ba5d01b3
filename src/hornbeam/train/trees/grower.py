"""One thread's tools for growing trees: it owns the memory that the kernels work in."""

import threading
from typing import NamedTuple

import numpy as np

from ...kernels.depthwise.finish import finish_tree, prune_tree
from ...kernels.depthwise.grow import grow_extra_tree, grow_tree
from ...kernels.depthwise.tally import COPIES
from ...kernels.runtime.random import load_sample
from ...kernels.runtime.vectors import CODE_LANES, LANES
from ...kernels.split.records import BUCKETS, GROWN, PrefixSums, Sample, Scratch, Settings
from ...model.ensemble import NODE, STAT, Tree
from ...predict.predictions import walk_block
from ..binning.coded_table import CodedTable
from ..outcome import Outcome

UNWEIGHTED = np.empty(0)
LONGEST_LOG_TABLE = 2**24
CLASS_CELLS = 2**18
CACHE_LINE = 64
LEVEL_SMOOTHING = 10.0
"""For ensembles: how far a rare level's statistic is pulled toward its node's."""


class Grown(NamedTuple):
    tree: Tree
    gains: np.ndarray  # for each column


def shares(gains: np.ndarray) -> np.ndarray:
    total = gains.sum()
    return gains / total if total > 0 else gains


def predict_tree(tree: Tree, block: np.ndarray, outputs: int) -> np.ndarray:
    predicted = np.zeros((len(block), outputs))
    walk_block(tree.alone(outputs), block, predicted)
    return predicted


def x_log_x_table(total_weight: float) -> np.ndarray:
    """x log x for whole weights up to a total; empty, so that kernels compute it, when that is too long."""
    if total_weight > LONGEST_LOG_TABLE:
        return np.empty(0)
    weights = np.arange(int(total_weight) + 1, dtype=np.float64)
    return weights * np.log(np.maximum(weights, 1))


class Grower(threading.local):
    """Each thread that uses a Grower gets memory of its own, and reuses it from tree to tree."""

    def __init__(self, table: CodedTable, outcome: Outcome, stop: np.ndarray) -> None:
        self.table, self.outcome, self.stop = table, outcome, stop
        # The operating system backs only the pages that are touched, so sizes can be worst cases.
        rows = len(outcome) + CODE_LANES
        cuts = max(int(np.diff(table.codes.first_value).max()), BUCKETS)
        self.sample = Sample(np.zeros(2 * rows, np.uint32), np.zeros(2 * rows), np.zeros(2 * rows))
        self.scratch = _scratch(rows, table.codes.columns, outcome.class_count, cuts)
        self.grown = np.empty(2 * rows, GROWN)
        self.counts = np.empty(len(outcome), np.uint32)
        self.outputs = np.empty(rows, np.uint16)
        self.values = np.empty(rows)
        self.size = 0

    def grow(self, settings: Settings, counts: np.ndarray, weights: np.ndarray | None) -> None:
        """Grow a tree in which each row counts `counts` x `weights` times."""
        weights = UNWEIGHTED if weights is None else weights
        rows = load_sample(counts, weights, self.outcome.values, self.sample)
        grow = grow_extra_tree if settings.random_cuts else grow_tree
        self.size = grow(self.table.codes, settings, self.sample, rows, self.scratch, self.grown, self.stop)
        if self.stop[0]:
            raise InterruptedError

    def seed(self, seed: int) -> None:
        self.scratch.random[0] = seed

    @property
    def root_loss(self) -> float:
        return float(self.grown[0]["impurity"])

    def prune(self, price: float) -> None:
        """Cut back the last tree. `price` is scikit-learn's `ccp_alpha`, in the scaled target's units."""
        worth, places = np.empty(self.size), np.empty(self.size, np.int64)
        self.size = prune_tree(
            self.grown[: self.size], price * self.grown[0]["weight"], self.sample, worth, places
        )

    def finish(self, weight_unit: float = 1.0) -> Grown:
        nodes = np.empty(self.size, NODE)
        stats = np.empty(self.size, STAT)
        gains = np.zeros(self.table.codes.columns)
        entries = finish_tree(
            self.grown[: self.size],
            self.table.codes,
            self.sample,
            self.scratch,
            self.outcome.class_count > 2,
            (self.outcome.unit, weight_unit),
            nodes,
            stats,
            self.outputs,
            self.values,
            gains,
        )
        return Grown(Tree(nodes, stats, self.outputs[:entries].copy(), self.values[:entries].copy()), gains)


def _vectors(size: int) -> np.ndarray:
    """Zeroed floats that start on a cache line, so that no vector straddles two."""
    padded = np.zeros(size + CACHE_LINE // 8)
    return padded[-padded.ctypes.data % CACHE_LINE // 8 :][:size]


def empty_prefix_sums(size: int) -> PrefixSums:
    return PrefixSums(
        _vectors(size), _vectors(size), _vectors(size), _vectors(size), np.arange(size, dtype=np.float64)
    )


def _scratch(rows: int, columns: int, classes: int, cuts: int) -> Scratch:
    buckets = max(rows, BUCKETS) + 2
    padded = classes + CODE_LANES

    def indices(size: int) -> np.ndarray:
        return _vectors((size + 1) // 2).view(np.uint32)[:size]

    return Scratch(
        random=np.zeros(1, np.uint64),
        features=indices(columns),
        constant_in=np.zeros((columns, 2), np.int32),
        codes=indices(2 * CODE_LANES * (buckets // CODE_LANES + 1)),
        keys=indices(rows),
        few_keys=_vectors(BUCKETS),
        prefixes=empty_prefix_sums(cuts + LANES),
        weights=_vectors(rows),
        moments=_vectors(rows),
        packed=np.empty(rows, np.int64),
        packed_classes=indices(rows),
        cells=indices(rows),
        turns=indices(CODE_LANES),
        tallies=np.zeros(COPIES * (BUCKETS + 1), np.int64),
        class_tallies=_vectors(COPIES * (BUCKETS + 1) * padded // 2).view(np.uint32),
        bins=_vectors(LANES * buckets),
        order=indices(buckets),
        level_keys=np.empty(BUCKETS),
        level_order=indices(BUCKETS),
        words=np.zeros(rows + 4, np.uint64),
        word_ranks=indices(rows + 4),
        slot_of=np.full(padded, -1, np.int32),
        class_at=indices(padded),
        slots=indices(rows),
        class_spread=_vectors(LANES * padded),
        class_totals=_vectors(padded),
        class_left=_vectors(padded),
        class_bins=_vectors(max(BUCKETS * padded, CLASS_CELLS) if classes > 2 else 0),
        first_row=indices(buckets),
        next_row=indices(rows),
        heap=np.empty(rows, np.int32),
        stack=np.empty(rows + 1, np.int32),
    )
