"""The settings that the boosting kernels work by, and the memory that they work in."""

import math
from dataclasses import dataclass

import numpy as np

from ...kernels.levelwise.records import (
    FIRST_LEVEL,
    Bundles,
    Growth,
    Objective,
    Plan,
    Shard,
    TreeBuffer,
    new_plan,
    new_shard,
)
from ...kernels.levelwise.splits import Search, new_search
from ...kernels.split.records import WideLevels
from ...kernels.split.wide_sets import most_words
from ...model.ensemble import NODE, STAT, Tree
from ...support.memory import require_memory
from ...support.threads import in_order
from ..binning.coded_table import CodedTable
from ..binning.wide_levels import finish_sets
from ..options import column_count, directions, row_count
from ..outcome import Outcome
from ..tuning.constants import LEVEL_SMOOTHING, NARROW_SET_PRICE, NARROWING, WIDE_SET_PRICE
from .bundles import bundle_columns, lay_out
from .interactions import interaction_bits
from .losses import Loss
from .options import DEFAULT_DEPTH, DEFAULT_RATE, BoostingOptions

ROWS_FOR_EACH_CELL = 30
"""Threads must swap histograms, so each needs this many rows for a bundle's cell to be worth having."""
HISTOGRAM_CELLS = 2**22
WIDEST_LEVEL = 128
DEEPEST = 64


@dataclass(frozen=True)
class BoostingConfig:
    """All that shards must agree on."""

    loss: Loss
    objective: Objective
    growth: Growth
    bundles: Bundles
    levels: WideLevels  # of no rows
    further_cells: int  # of a histogram, after the bundles'
    earlier_scales: tuple[float, ...] = ()  # where the rounds before these left them

    @property
    def most_nodes(self) -> int:
        by_depth = 2 ** min(self.growth.max_depth + 1, 40)
        by_rows = 2 * self.objective.rows // self.growth.min_leaf + 2
        return min(by_depth, by_rows)

    @property
    def cells(self) -> int:
        return self.bundles.count * self.bundles.pitch + self.further_cells

    @property
    def width(self) -> int:
        """How many nodes are applied at once."""
        return max(min(WIDEST_LEVEL, HISTOGRAM_CELLS // self.cells), 4)

    @property
    def slots(self) -> int:
        return min(self.most_nodes // 2, self.width * (self.growth.max_depth + 1)) + 1

    def plan(self) -> Plan:
        return new_plan(
            self.most_nodes,
            self.width,
            self.slots,
            most_words(self.levels),
            self.growth.interactions.shape[1],
        )

    def search(self) -> Search:
        return new_search(self.cells, self.levels)

    def scales(self) -> np.ndarray:
        return np.array(self.earlier_scales or [1024.0, 1024.0, self.loss.width, 0.0])

    def buffer(self, rounds: int) -> TreeBuffer:
        trees = rounds * len(self.loss.start)
        nodes = trees * self.most_nodes
        columns = len(self.bundles.bundle)
        return TreeBuffer(
            nodes=np.empty(nodes, NODE),
            stats=np.empty(nodes, STAT),
            outputs=np.empty(nodes, np.uint16),
            values=np.empty(nodes),
            sizes=np.empty(trees, np.int64),
            gains=np.zeros((rounds, columns)),
            sets=np.empty(nodes // 2 * most_words(self.levels), np.uint64),
            used=np.zeros(4, np.int64),
        )

    def shared(self, shards: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Room for what shards tell each other: their sums, spans and histograms."""
        return (
            np.zeros((shards, len(self.loss.start), 4), np.int64),
            np.zeros((shards, self.most_nodes, 2), np.int64),
            np.empty((shards, self.slots, self.cells), np.int64),
        )

    def shards(self, table: CodedTable, outcome: Outcome, threads: int, first_row: int = 0) -> list[Shard]:
        rows = len(outcome)
        require_memory(
            rows * (self.bundles.count + 16 * len(self.loss.start) + 12),
            f"Boosting on {rows:,} rows",
            "Use fewer rows or classes, or a cluster.",
        )
        count = min(threads, max(rows // (ROWS_FOR_EACH_CELL * max(self.bundles.pitch, 64)), 1))
        parts = [slice(rows * shard // count, rows * (shard + 1) // count) for shard in range(count)]
        return list(
            in_order(lambda part: self._shard(table, outcome, part, first_row + part.start), parts, count)
        )

    def _shard(self, table: CodedTable, outcome: Outcome, rows: slice, first_row: int) -> Shard:
        """Some of a table's rows. It shares the table's codes: each column is `table.codes.rows` long."""
        size = rows.stop - rows.start
        scores = np.repeat(self.loss.start[:, None], size, axis=1)
        if outcome.scores is not None:
            scores += ((outcome.scores[rows] - self.loss.base) / self.loss.step_unit).T
        bundled, stored = lay_out(table, rows, self.bundles)
        levels = table.codes.levels._replace(bins=table.codes.levels.bins[rows.start :])
        return new_shard(
            table=table.codes._replace(narrow=table.codes.narrow[rows.start :], levels=levels),
            bundled=bundled,
            stored=stored,
            first_row=first_row,
            targets=np.require(outcome.values[rows], requirements=["C", "W"]),
            weights=np.empty(0) if outcome.weights is None else outcome.weights[rows],
            scores=scores,
            scales=self.scales(),
            loss=self.objective.loss,
        )


def configure(
    options: BoostingOptions, loss: Loss, table: CodedTable, outcome: Outcome, rows: int, seed: int
) -> BoostingConfig:
    options = options.settled(
        learning_rate=DEFAULT_RATE,
        max_depth=DEFAULT_DEPTH,
        min_samples_leaf=min(rows // 40 + 1, loss.fewest_rows),
        subsample=1.0,
    )
    min_leaf = min(row_count(options.min_samples_leaf, rows), rows)
    features = np.array(options.features or range(table.codes.columns), np.int64)
    growth = Growth(
        max_depth=min(int(options.max_depth or DEEPEST), DEEPEST),
        min_leaf=min_leaf,
        features=features,
        max_features=column_count(options.max_features, len(features)),
        random_cuts=options.random_cuts,
        learning_rate=float(options.learning_rate),
        l2=float(options.l2_regularization),
        min_gain=float(options.min_split_gain) / loss.step_unit / loss.step_unit,
        longest_step=loss.longest_step,
        level_smoothing=LEVEL_SMOOTHING,
        wide_set_price=WIDE_SET_PRICE,
        narrow_set_price=NARROW_SET_PRICE,
        monotone=directions(options.monotonic_cst, table.schema, outcome),
        interactions=interaction_bits(options.interaction_cst, table.schema),
    )
    objective = _objective(loss, rows, min_leaf, options, seed)
    levels = table.codes.levels._replace(bins=np.empty(0, np.uint16))
    bundles, further_cells = bundle_columns(table, rows, features), 0
    if len(bundles.zero_code):
        further_cells = int(table.codes.first_value[-1])
    elif len(levels.words) or table.codes.is_set.any():
        further_cells = FIRST_LEVEL + int(levels.first_bin[-1])
    return BoostingConfig(loss, objective, growth, bundles, levels, further_cells)


def _objective(loss: Loss, rows: int, min_leaf: int, options: BoostingOptions, seed: int) -> Objective:
    count_bits = max(min_leaf.bit_length() + 3, 8)
    hessian_bits = (64 - count_bits) // 2 - 1
    return Objective(
        loss=loss.kind,
        levels=loss.levels,
        least_width_kept=math.exp(-NARROWING * options.learning_rate),
        subsample=float(options.subsample),
        seed=seed % 2**31,
        rows=rows,
        count_bits=count_bits,
        gradient_shift=count_bits + hessian_bits,
    )


def trees_in(buffer: TreeBuffer, levels: WideLevels) -> tuple[Tree, np.ndarray]:
    """The trees as one run of nodes, and each one's size."""
    nodes, entries, trees, _ = buffer.used
    sets = finish_sets(buffer.nodes[:nodes], levels, buffer.sets)
    grown = Tree(
        buffer.nodes[:nodes], buffer.stats[:nodes], buffer.outputs[:entries], buffer.values[:entries], sets
    )
    return grown, buffer.sizes[:trees]
