"""A number for each level of a wide category, by what the level says about the target."""

from statistics import NormalDist
from typing import Literal

import numpy as np

from ..outcome import Outcome
from ..rows import assign_folds, scattered_folds
from ..tuning.constants import LEVEL_FALSE_ALARMS

Scoring = Literal["plain", "reliable", "out_of_fold"]
"""`plain` is each level's mean. `reliable` ties all levels that chance could explain, which keeps one tree
honest and readable. `out_of_fold` codes each training row without its own label, for ensembles."""

POWER_ITERATIONS = 8
FOLDS = 10
NEW_ROWS = FOLDS
"""The fold of a row that had no part in the scores."""
RESOLUTION = 2.0**-20
"""Of the signal's spread. Finer digits are rounding error, which would give away the label that was taken out."""


def scoring_folds(outcome: Outcome) -> np.ndarray:
    if outcome.times is not None:
        return assign_folds(outcome, FOLDS, seed=0)
    return scattered_folds(
        np.arange(len(outcome)) if outcome.group_numbers is None else outcome.group_numbers, FOLDS
    )


def score_levels(
    codes: np.ndarray, size: int, outcome: Outcome, folds: np.ndarray, scoring: Scoring
) -> np.ndarray:
    """(size, FOLDS + 1): each code's score in each fold, and last for new rows.

    A code with no rows is average out of fold; otherwise it is NaN, and so follows the larger branch.
    """
    codes = codes.astype(np.intp)
    weights = np.ones(len(codes)) if outcome.weights is None else outcome.weights / outcome.weights.mean()
    signal = _class_axis(codes, size, outcome, weights) if outcome.class_count > 2 else outcome.values
    signal = signal - np.average(signal, weights=weights)
    totals = np.bincount(codes, weights, size)
    moments = np.bincount(codes, weights * signal, size)
    seen = totals > 0
    scores = moments / np.where(seen, totals, np.nan)
    if scoring != "plain":
        levels, rows = np.count_nonzero(seen), len(codes)
        spread = np.average(signal**2, weights=weights)
        within = (
            np.sum(weights * (signal - scores[codes]) ** 2) / (rows - levels) if rows > levels else spread
        )
        smoothing = np.clip(within / max(spread - within, 1e-3 * within, 1e-300), 1.0, 100.0)
        if scoring == "out_of_fold":
            cells = codes * (FOLDS + 1) + folds
            own_totals, own_moments = (
                np.bincount(cells, each, size * (FOLDS + 1)).reshape(size, -1)
                for each in (weights, weights * signal)
            )
            unit = np.sqrt(spread) * RESOLUTION or 1.0
            return (
                np.rint((moments[:, None] - own_moments) / (totals[:, None] - own_totals + smoothing) / unit)
                * unit
            )
        scores = moments / np.where(seen, totals + smoothing, np.nan)
        bar = NormalDist().inv_cdf(1 - LEVEL_FALSE_ALARMS / (2 * levels))
        # A rare outcome is skewed, so one lucky row must not make a level stand out.
        skew = np.abs(signal).max() * min(within / max(spread, 1e-300), 1.0)
        scores[seen & (np.abs(moments) <= bar * np.sqrt(within * totals) + skew)] = 0.0
    return np.broadcast_to(scores[:, None], (size, FOLDS + 1))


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
