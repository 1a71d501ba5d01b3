"""Running trees on a block of encoded rows, dense or sparse."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ...model.ensemble import Ensemble
from ...predict.predictions import MOST_BLOCK_CELLS, block_leaves, block_sums
from ...predict.sweep import sweeper_for


def renumbered(ensemble: Ensemble, numbers: np.ndarray) -> Ensemble:
    """With feature `numbers[i]` wherever it split on feature i."""
    nodes = ensemble.nodes.copy()
    nodes["feature"] = np.where(ensemble.stats["entries"], 0, numbers[nodes["feature"]])
    return replace(ensemble, nodes=nodes)


def _on_dense(
    work: Callable[[Ensemble, np.ndarray], np.ndarray], ensemble: Ensemble, block: Any
) -> np.ndarray:
    """Of a sparse block, only the columns that the trees use are made dense, some rows at a time."""
    if isinstance(block, np.ndarray):
        return work(ensemble, block)
    used = np.unique(ensemble.nodes["feature"])
    narrowed = renumbered(ensemble, np.searchsorted(used, np.arange(block.shape[1])))
    cells, step = block[:, used].tocsr().astype(np.float64), max(MOST_BLOCK_CELLS // len(used), 1)
    parts = [
        work(narrowed, cells[start : start + step].toarray()) for start in range(0, cells.shape[0], step)
    ]
    return np.concatenate(parts)


def scores_of(ensemble: Ensemble, block: Any) -> np.ndarray:
    """(rows, outputs)."""
    return _on_dense(block_sums, ensemble, block) + ensemble.base


def steps_of(ensemble: Ensemble, block: Any) -> np.ndarray:
    """(trees, rows): each boosted tree's own value."""
    return _on_dense(_steps, ensemble, block).T


def _steps(ensemble: Ensemble, block: np.ndarray) -> np.ndarray:
    if sweeper := sweeper_for(ensemble, len(block)):
        return sweeper.add_up(block, None).T
    return ensemble.values[ensemble.entry_starts[block_leaves(ensemble, block) + ensemble.tree_starts[:-1]]]


def dense_columns(block: Any, places: np.ndarray) -> np.ndarray:
    cells = block[:, places]
    return np.ascontiguousarray(cells if isinstance(cells, np.ndarray) else cells.toarray(), np.float64)
