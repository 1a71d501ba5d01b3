"""Shapley values and interactions of an ensemble's outputs, in the user's own columns."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from ..kernels.inference.shap import NOBODY, Game, add_contributions, measure_trees, new_shap_scratch
from ..kernels.runtime.arrays import aligned_zeros
from ..kernels.runtime.vectors import LANES
from ..model.ensemble import Ensemble
from ..model.schema import Schema
from ..support.memory import require_memory
from ..support.threads import in_order

BLOCK_ROWS = 128
NODES_PER_CALL = 200_000
"""Ctrl-C waits for the kernel."""


def players_of(schema: Schema) -> np.ndarray:
    """Whom each feature's splits are credited to. One that is derived from a single column is that column."""
    count = len(schema.columns)
    derived = [own[0] if len(own) == 1 else place for place, own in enumerate(schema.sources, count)]
    return np.array([*range(count), *derived])


class Shapley:
    def __init__(self, ensemble: Ensemble, schema: Schema) -> None:
        self.ensemble, self.schema = ensemble, schema
        players, starts = players_of(schema), ensemble.tree_starts
        heights = np.zeros(len(ensemble.nodes), np.int32)
        self.used = np.zeros((len(ensemble), len(players)), np.bool_)
        measure_trees(ensemble.nodes, starts, players, heights, self.used)
        depths = heights[starts[:-1]]
        self.depth = int(depths.max())
        # n points integrate degree 2n - 1, which is enough for a path with 2n players.
        needed = np.minimum(depths, self.used.sum(axis=1)).clip(min=1)
        counts, rules = np.unique((needed + 1) // 2, return_inverse=True)
        points, weights = np.concatenate([_quadrature(count) for count in counts.tolist()], axis=1)
        ends = np.cumsum(counts)
        self.game = Game(
            ensemble.nodes,
            ensemble.stats,
            starts,
            ensemble.entry_starts,
            ensemble.outputs,
            ensemble.values,
            ensemble.sets,
            players,
            np.column_stack([ends - counts, ends])[rules],
            points,
            weights,
        )

    def values(self, matrix: np.ndarray, threads: int) -> np.ndarray:
        """(rows, columns, outputs)"""
        return self._by_block(lambda cells: self.schema.by_column(self._found(cells)), 1, matrix, threads)

    def interactions(self, matrix: np.ndarray, threads: int) -> np.ndarray:
        """(rows, columns, columns, outputs)"""
        require_memory(
            8 * len(matrix) * len(self.schema.columns) ** 2 * len(self.ensemble.base),
            f"The interactions of {len(self.schema.columns):,} columns in {len(matrix):,} rows",
            "Ask for fewer rows at a time.",
        )
        return self._by_block(self._pairs, 2, matrix, threads)

    def _by_block(
        self, work: Callable[[np.ndarray], np.ndarray], column_axes: int, matrix: np.ndarray, threads: int
    ) -> np.ndarray:
        results = np.empty((len(matrix), *[len(self.schema.columns)] * column_axes, len(self.ensemble.base)))
        size = LANES * max(math.ceil(min(BLOCK_ROWS, len(matrix) / threads) / LANES), 1)

        def fill(start: int) -> None:
            block = self.schema.with_derived(matrix[start : start + size])
            cells = np.zeros((block.shape[1], LANES * math.ceil(len(block) / LANES)))
            cells[:, : len(block)] = block.T
            results[start : start + size] = np.moveaxis(work(cells), -1, 0)[: len(block)]

        list(in_order(fill, range(0, len(matrix), size), threads))
        if self.ensemble.averaged:
            results /= len(self.ensemble)
        return results

    def _found(self, cells: np.ndarray, held: int = NOBODY, held_at: float = 0.0) -> np.ndarray:
        """(features, outputs, rows). With a `held` player, only of the trees that use it."""
        outputs = len(self.ensemble.base)
        found = aligned_zeros(outputs * cells.size).reshape(outputs, *cells.shape)
        trees = np.arange(len(self.ensemble)) if held == NOBODY else np.flatnonzero(self.used[:, held])
        work = new_shap_scratch(self.game, self.depth, cells.shape[1], outputs)
        step = math.ceil(NODES_PER_CALL * len(self.ensemble) / len(self.ensemble.nodes))
        for first in range(0, len(trees), step):
            add_contributions(self.game, trees[first : first + step], cells, held, held_at, work, found)
        return found.swapaxes(0, 1)

    def _pairs(self, cells: np.ndarray) -> np.ndarray:
        """Half of what knowing one player changes in another's value. The rest of a value is on the diagonal."""
        values = self._found(cells)
        pairs = np.zeros((len(values), *values.shape))
        for player in np.flatnonzero(self.used.any(axis=0)).tolist():
            pairs[player] = (self._found(cells, player, 1.0) - self._found(cells, player, 0.0)) / 2
            pairs[player, player] = 0.0
            pairs[player, player] = values[player] - pairs[player].sum(axis=0)
        return self.schema.by_column(self.schema.by_column(pairs).swapaxes(0, 1))


@cache
def _quadrature(count: int) -> np.ndarray:
    """Points on 0..1, and their weights."""
    points, weights = np.polynomial.legendre.leggauss(count)
    return np.array([points + 1, weights]) / 2
