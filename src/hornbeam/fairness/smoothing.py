"""Each row's chance of being positive, as a smooth curve in its score.

Counting raw outcomes would let a search pick the thresholds where luck hides a gap or a cost.
"""

import numpy as np

from ..metrics.statistics import fit_logistic

RANK_CELLS = 1000
EVEN_IN_LOG_ODDS = 1 / (1 + np.exp(-np.linspace(-8, 8, 161)))
"""More edges for the cells. For a very rare outcome, all that matters lies within one cell of ranks."""
LEAST_SCORE = 1e-3
CASES_FOR_A_BEND = 400
MOST_BENDS = 12
PULL_TO_SHARED_SHAPE = 400.0


def smoothed(
    truth: np.ndarray, scores: np.ndarray, weights: np.ndarray, members: list[np.ndarray]
) -> list[np.ndarray]:
    """For each group. It has its own level, and departs from the shared shape only as far as its rows insist.

    `weights` have a mean of 1.
    """
    edges = np.union1d(np.sort(scores)[np.arange(RANK_CELLS) * len(scores) // RANK_CELLS], EVEN_IN_LOG_ODDS)
    cells, size = np.searchsorted(edges, scores), len(edges) + 1
    sizes, hits = np.bincount(cells, weights, size), weights * truth
    cases = min(truth.sum(), (~truth).sum())
    least = min(LEAST_SCORE, max(cases, 1) / len(truth) / 10)
    means = np.clip(np.bincount(cells, weights * scores, size) / np.where(sizes, sizes, 1), least, 1 - least)
    bends = np.linspace(0, 1, 2 + min(cases // CASES_FOR_A_BEND, MOST_BENDS))[:-1]
    ranks = (np.cumsum(sizes) - sizes / 2) / len(scores)
    design = np.column_stack([np.ones(size), _log_odds(means), np.maximum(ranks[:, None] - bends, 0)])
    offsets = _log_odds(np.clip(fit_logistic(design, sizes, np.bincount(cells, hits, size)), 1e-9, 1 - 1e-9))

    def own(rows: np.ndarray) -> np.ndarray:
        if truth[rows].all() or not truth[rows].any():
            return truth[rows] * 1.0
        counts = np.bincount(cells[rows], weights[rows], size), np.bincount(cells[rows], hits[rows], size)
        return fit_logistic(design, *counts, offsets, PULL_TO_SHARED_SHAPE)[cells[rows]]

    return list(map(own, members))


def _log_odds(shares: np.ndarray) -> np.ndarray:
    return np.log(shares / (1 - shares))
