"""SHAP values for any ensemble, shaped as the shap package shapes them."""

import math
from functools import cache
from typing import Any

import numpy as np

from ..kernels.inference.node_values import node_values
from ..kernels.inference.shap import add_contributions, new_shap_scratch
from ..kernels.runtime.vectors import LANES
from ..model.ensemble import Ensemble, Tree
from ..model.fitted import Model
from ..model.outputs import two_class_shares
from ..model.schema import Schema
from ..support.errors import HornbeamError
from ..support.threads import in_order

BLOCK_ROWS = 64
TREES_AT_ONCE = 16


def _has_class_axis(model: Model) -> bool:
    """Averaged trees explain each class's probability. Boosting explains two classes by one log-odds."""
    return model.outputs.scores_are_shares and len(model.target.classes) <= 2


def _check_constant_leaves(model: Model) -> None:
    if model.slopes:
        raise HornbeamError(
            'SHAP values need constant leaves, and this model has linear ones. Fit it with leaves="constant".'
        )


def expected_value(model: Model) -> Any:
    _check_constant_leaves(model)
    expected = _expected_outputs(model.ensemble)
    if _has_class_axis(model):
        return two_class_shares(expected)[0, : len(model.target.classes)]
    return expected if len(expected) > 1 else float(expected[0])


def shap_values(model: Model, matrix: np.ndarray, threads: int) -> np.ndarray:
    _check_constant_leaves(model)
    values = _values_by_output(model, matrix, threads)
    if _has_class_axis(model):
        return np.concatenate([-values, values][: len(model.target.classes)], axis=2)
    return np.ascontiguousarray(values if values.shape[2] > 1 else values[:, :, 0])


def linear_contributions(model: Model, matrix: np.ndarray, threads: int) -> tuple[float, np.ndarray]:
    """For linear leaves: a baseline, and a share for each column that add up to each row's prediction.

    A column gets its average slope's effect, and its SHAP values in the intercept and in every slope.
    """
    expected = _expected_outputs(model.ensemble)
    offsets = model.slopes.offsets(matrix)
    factors = np.column_stack([np.ones(len(matrix)), offsets])
    shares = np.einsum("rco,ro->rc", _values_by_output(model, matrix, threads), factors)
    shares[:, list(model.slopes.columns)] += expected[1:] * offsets
    return float(expected[0]), shares


def _expected_outputs(ensemble: Ensemble) -> np.ndarray:
    roots = sum(node_values(ensemble.tree(number), len(ensemble.base))[0] for number in range(len(ensemble)))
    return ensemble.base + roots / (len(ensemble) if ensemble.averaged else 1)


def players_of(schema: Schema) -> np.ndarray:
    """Whom each feature's splits are credited to. One that is derived from a single column is that column."""
    count = len(schema.columns)
    derived = [own[0] if len(own) == 1 else place for place, own in enumerate(schema.sources, count)]
    return np.array([*range(count), *derived])


def _values_by_output(model: Model, matrix: np.ndarray, threads: int) -> np.ndarray:
    """(rows, columns, outputs)"""
    ensemble, rows, columns = model.ensemble, len(matrix), len(model.schema.features)
    blocks = [
        model.schema.with_derived(matrix[start : start + BLOCK_ROWS]) for start in range(0, rows, BLOCK_ROWS)
    ]
    parts = [np.zeros((len(ensemble.base), columns, len(block))) for block in blocks]
    players = players_of(model.schema)
    for first in range(0, len(ensemble), TREES_AT_ONCE):
        numbers = range(first, min(first + TREES_AT_ONCE, len(ensemble)))
        trees = [_Prepared(ensemble, ensemble.tree(number)) for number in numbers]

        def work(number: int, trees: list[_Prepared] = trees) -> None:
            for tree in trees:
                tree.add_to(parts[number], blocks[number], players)

        list(in_order(work, range(len(blocks)), threads))
    by_column = model.schema.by_column(np.concatenate(parts, axis=2).swapaxes(0, 1))
    return by_column.transpose(2, 0, 1) / (len(ensemble) if ensemble.averaged else 1)


class _Prepared:
    def __init__(self, ensemble: Ensemble, tree: Tree) -> None:
        self.tree, self.depth = tree, tree.depth
        self.values = node_values(tree, len(ensemble.base)).T.copy()
        magnitudes = node_values(tree._replace(values=np.abs(tree.values)), len(ensemble.base))
        self.matters = magnitudes.T.copy() > 0
        columns_used = len(np.unique(tree.nodes["feature"]))
        self.points, self.weights = _quadrature(min(self.depth, columns_used))

    def add_to(self, contributions: np.ndarray, block: np.ndarray, players: np.ndarray) -> None:
        work = new_shap_scratch(self.points, self.weights, self.depth, *block.shape)
        for output in np.flatnonzero(self.matters[:, 0]):
            add_contributions(
                self.tree.nodes,
                self.tree.stats,
                self.values[output],
                self.matters[output],
                self.tree.sets,
                players,
                block,
                work,
                contributions[output],
            )


@cache
def _quadrature(path_columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Points on 0..1 that are exact for the longest path: n of them integrate degree 2n - 1."""
    vectors = max(math.ceil(path_columns / (2 * LANES)), 1)
    points, weights = np.polynomial.legendre.leggauss(vectors * LANES)
    return (points + 1) / 2, weights / 2
