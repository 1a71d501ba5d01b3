"""Making a log-link model's predictions add up to the training rows' total.

Stopping early, blending in logarithms, and the gamma and Tweedie losses themselves all leave it short.
"""

from dataclasses import replace

import numpy as np

from ...model.fitted import Model
from ...predict.predictions import MOST_BLOCK_CELLS
from ..binning.sparse import SparseTable
from .blocks import scores_of
from .executor import LocalRows
from .losses import starting_stride


def balanced(model: Model, rows: LocalRows) -> Model:
    sample, table, ensemble = rows.sample, rows.table, model.ensemble
    chosen = np.arange(0, rows.count, starting_stride(rows.count))
    cells = table.stored.nnz if isinstance(table, SparseTable) else len(chosen) * table.codes.columns
    parts = np.array_split(chosen, min(cells // MOST_BLOCK_CELLS + 1, len(chosen)))
    scores = np.concatenate([scores_of(ensemble, table.decode(part))[:, 0] for part in parts])
    volumes = sample.weights if sample.volumes is None else sample.volumes
    predicted = np.average(np.exp(scores - np.log(sample.unit)), weights=volumes)
    shortfall = np.log(np.average(sample.values, weights=volumes) / predicted)
    return replace(model, ensemble=replace(ensemble, base=ensemble.base + shortfall))
