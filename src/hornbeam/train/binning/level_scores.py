"""Ordering the levels of a category that has too many for a set, by what they say about the target."""

from statistics import NormalDist
from typing import Literal

import numpy as np

from ..outcome import Outcome

Scoring = Literal["plain", "reliable", "out_of_fold"]
"""`plain` is each level's mean. `reliable` ties all levels that chance could explain, which keeps one tree
honest and readable. `out_of_fold` codes each training row without its own label, for ensembles."""

POWER_ITERATIONS = 8
FOLDS = 10
FOLD_SEED = 0x5EED_F01D
"""Not a seed that anyone would generate data with, or folds could follow a column."""
FALSE_ALARMS = 0.5
"""How many levels of pure noise `reliable` expects to single out."""


def score_levels(
    codes: np.ndarray, size: int, outcome: Outcome, scoring: Scoring
) -> tuple[np.ndarray, np.ndarray]:
    """Return a score for each of `size` codes (NaN for those with no rows), and one for each row."""
    weights = np.ones(len(codes)) if outcome.weights is None else outcome.weights / outcome.weights.mean()
    signal = _class_axis(codes, size, outcome, weights) if outcome.class_count > 2 else outcome.values
    signal = signal - np.average(signal, weights=weights)
    totals = np.bincount(codes, weights, size)
    moments = np.bincount(codes, weights * signal, size)
    seen = totals > 0
    means = moments / np.where(seen, totals, np.nan)
    if scoring == "plain":
        return means, means[codes]

    levels, rows = np.count_nonzero(seen), len(codes)
    spread = np.average(signal**2, weights=weights)
    within = np.sum(weights * (signal - means[codes]) ** 2) / (rows - levels) if rows > levels else spread
    smoothing = np.clip(within / max(spread - within, 1e-3 * within, 1e-300), 1.0, 100.0)
    scores = moments / np.where(seen, totals + smoothing, np.nan)
    if scoring == "reliable":
        bar = NormalDist().inv_cdf(1 - FALSE_ALARMS / (2 * levels))
        # A rare outcome is skewed, so one lucky row must not make a level stand out.
        skew = np.abs(signal).max() * min(within / max(spread, 1e-300), 1.0)
        scores[seen & (np.abs(moments) <= bar * np.sqrt(within * totals) + skew)] = 0.0
        return scores, scores[codes]

    cells = codes * FOLDS + np.random.default_rng(FOLD_SEED).integers(FOLDS, size=rows)
    other_totals = totals[codes] - np.bincount(cells, weights)[cells]
    other_moments = moments[codes] - np.bincount(cells, weights * signal)[cells]
    return scores, other_moments / (other_totals + smoothing)


def _class_axis(codes: np.ndarray, size: int, outcome: Outcome, weights: np.ndarray) -> np.ndarray:
    """Each row's class as a number, on the axis along which the levels' class shares differ most."""
    classes = outcome.values.astype(np.intp)
    totals = np.maximum(np.bincount(codes, weights, size), 1e-300)
    axis = np.sqrt(np.arange(outcome.class_count))
    for _ in range(POWER_ITERATIONS):  # which need no levels x classes table
        signal = axis[classes] - np.average(axis[classes], weights=weights)
        level_means = np.bincount(codes, weights * signal, size) / totals
        step = np.bincount(classes, weights * level_means[codes], outcome.class_count)
        if not step.any():
            break
        axis = step / np.abs(step).max()
    return axis[classes]
