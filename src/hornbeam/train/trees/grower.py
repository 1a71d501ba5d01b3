"""One thread's tools for growing trees: it owns the memory that the kernels work in."""

import threading
from typing import NamedTuple

import numpy as np

from ...kernels.depthwise.finish import finish_tree, prune_tree
from ...kernels.depthwise.grow import grow_extra_tree, grow_tree
from ...kernels.depthwise.records import Settings, load_sample, new_sample
from ...kernels.depthwise.scratch import new_scratch
from ...kernels.split.records import GROWN
from ...model.ensemble import NODE, STAT, Tree
from ...predict.predictions import walk_block
from ..binning.coded_table import CodedTable
from ..binning.wide_levels import finish_sets
from ..outcome import Outcome

UNWEIGHTED = np.empty(0)
UNBOUNDED = (-np.inf, np.inf)


class Grown(NamedTuple):
    tree: Tree
    gains: np.ndarray  # for each column


def predict_tree(tree: Tree, block: np.ndarray, outputs: int) -> np.ndarray:
    predicted = np.zeros((len(block), outputs))
    walk_block(tree.alone(outputs), block, predicted)
    return predicted


class Grower(threading.local):
    """Each thread that uses a Grower gets memory of its own, and reuses it from tree to tree."""

    def __init__(self, table: CodedTable, outcome: Outcome, stop: np.ndarray) -> None:
        self.table, self.outcome, self.stop = table, outcome, stop
        rows = len(outcome)
        self.sample = new_sample(rows)
        self.scratch = new_scratch(table.codes, rows, outcome.class_count)
        self.grown = np.empty(2 * rows, GROWN)
        self.counts = np.empty(rows, np.uint32)
        self.outputs = np.empty(rows, np.uint16)
        self.values = np.empty(rows)
        self.size = 0

    def grow(self, settings: Settings, counts: np.ndarray, weights: np.ndarray | None) -> None:
        """Grow a tree in which each row counts `counts` x `weights` times."""
        weights = UNWEIGHTED if weights is None else weights
        self.grow_loaded(settings, load_sample(counts, weights, self.outcome.values, self.sample), UNBOUNDED)

    def grow_loaded(self, settings: Settings, rows: int, bounds: tuple[float, float]) -> None:
        """Grow a tree on the first `rows` of the sample."""
        grow = grow_extra_tree if settings.random_cuts else grow_tree
        self.size = grow(
            self.table.codes, settings, self.sample, rows, bounds, self.scratch, self.grown, self.stop
        )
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
        sets = finish_sets(nodes, self.table.codes.levels, self.scratch.sets)
        return Grown(
            Tree(nodes, stats, self.outputs[:entries].copy(), self.values[:entries].copy(), sets), gains
        )
