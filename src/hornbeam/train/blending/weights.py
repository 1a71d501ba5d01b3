"""How much each member of a blend counts."""

from itertools import permutations

import numpy as np

from ..boosting.losses import Loss
from ..tuning.constants import PULL_TO_EVEN_WEIGHTS, WEIGHT_STEPS


def blend_weights(
    loss: Loss, scores: np.ndarray, actual: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """Shares that sum to 1, from (members, outputs, rows) scores of validation rows.

    No share is negative, so a blend keeps any constraint that all its members keep.
    """
    count = len(scores)
    moves = np.array(
        [np.eye(count)[to] - np.eye(count)[source] for to, source in permutations(range(count), 2)]
    )

    def losses(candidates: np.ndarray) -> np.ndarray:
        return np.average(
            loss.of(np.einsum("cm,mor->cor", candidates, scores), actual), axis=1, weights=weights
        )

    shares = np.full(count, 1 / count)
    pull = PULL_TO_EVEN_WEIGHTS * losses(shares[None])[0] / len(actual)
    for step in WEIGHT_STEPS:
        candidates = np.maximum(np.vstack([shares, shares + step * moves]), 0)
        candidates /= candidates.sum(axis=1, keepdims=True)
        shares = candidates[
            np.argmin(losses(candidates) + pull * ((candidates - 1 / count) ** 2).sum(axis=1))
        ]
    shares[shares < WEIGHT_STEPS[-1]] = 0  # not worth its trees
    return shares / shares.sum()
