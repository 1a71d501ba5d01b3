"""A boosted model's scores after each of its rounds."""

from collections.abc import Iterator

import numpy as np

from ..model.fitted import Model
from .predictions import block_sums


def staged_scores(model: Model, matrix: np.ndarray) -> Iterator[np.ndarray]:
    """Each is (rows, outputs). With linear leaves, the tree that holds the slopes comes before the first round."""
    ensemble, block = model.ensemble, model.schema.with_derived(matrix)
    sums = np.tile(ensemble.base, (len(block), 1))
    for number in range(len(ensemble)):
        sums += block_sums(ensemble.tree(number).alone(len(ensemble.base)), block)
        grown = number + 1 - bool(model.slopes)
        if grown and not grown % model.target.outputs:
            yield model.slopes.apply(sums, matrix).copy()
