"""Making a log-link model's predictions add up to the training rows' total.

Stopping early, blending in logarithms, and the gamma and Tweedie losses themselves all leave it short.
"""

from dataclasses import replace

import numpy as np

from ...model.fitted import Model
from ...predict.predictions import MOST_BLOCK_CELLS
from ...support.threads import in_order
from ..binning.sparse import SparseTable
from .blocks import scores_of
from .executor import LocalRows, TrainingRows


def balanced(model: Model, rows: TrainingRows) -> Model:
    """Any other model is returned as it is, and so is one whose rows are held elsewhere."""
    if model.link != "exp" or not isinstance(rows, LocalRows):
        return model
    outcome, table, ensemble = rows.outcome, rows.table, model.ensemble
    cells = table.stored.nnz if isinstance(table, SparseTable) else rows.count * table.codes.columns
    parts = np.array_split(np.arange(rows.count), min(cells // MOST_BLOCK_CELLS + 1, rows.count))
    scores = in_order(lambda part: scores_of(ensemble, table.decode(part))[:, 0], parts, rows.threads)
    volumes = outcome.weights if outcome.volumes is None else outcome.volumes
    predicted = np.average(np.exp(np.concatenate(list(scores)) - np.log(outcome.unit)), weights=volumes)
    shortfall = np.log(np.average(outcome.values, weights=volumes) / predicted)
    return replace(model, ensemble=replace(ensemble, base=ensemble.base + shortfall))
