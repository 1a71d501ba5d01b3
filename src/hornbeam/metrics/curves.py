"""Curves of a bounded size, whatever the number of rows. They hold aggregates only."""

import numpy as np

from .statistics import counts_from_the_top

ROC_POINTS = 100
FEWEST_IN_A_BIN = 10
CALIBRATION_BINS = 10
FIT_BINS = 25
MOST_FIT_ROWS = 200_000


def roc_curve(is_positive: np.ndarray, scores: np.ndarray) -> list[dict[str, float]]:
    _, negatives, positives = counts_from_the_top(is_positive, scores)
    if not negatives.any() or not positives.any():
        return []
    fpr, tpr = negatives / negatives[-1], positives / positives[-1]
    chosen = np.unique(np.searchsorted(fpr + tpr, np.linspace(0, 2, ROC_POINTS)).clip(max=len(fpr) - 1))
    return [{"fpr": float(fpr[point]), "tpr": float(tpr[point])} for point in chosen]


def equal_bins(scores: np.ndarray, most: int) -> np.ndarray:
    """Each row's bin, of about equal sizes. Equal scores stay together."""
    bins = max(min(most, len(scores) // FEWEST_IN_A_BIN), 1)
    edges = np.unique(np.sort(scores)[np.arange(1, bins) * len(scores) // bins])
    return np.searchsorted(edges, scores, "right")


def calibration_curve(
    is_positive: np.ndarray, scores: np.ndarray, bins: np.ndarray | None = None
) -> list[dict[str, float]]:
    bins = equal_bins(scores, CALIBRATION_BINS) if bins is None else bins
    sums = zip(np.bincount(bins), np.bincount(bins, scores), np.bincount(bins, is_positive), strict=True)
    return [
        {"rows": int(rows), "score": score / rows, "observed": hits / rows}
        for rows, score, hits in sums
        if rows
    ]


def fit_curve(actual: np.ndarray, predicted: np.ndarray) -> dict[str, list[float]]:
    """For bins of predictions: their mean, and the mean and the 10th and 90th percentile of what happened."""
    step = len(actual) // MOST_FIT_ROWS + 1
    actual, predicted = actual[::step], predicted[::step]
    bins = equal_bins(predicted, FIT_BINS)
    parts = [bins == each for each in np.unique(bins)]
    return {
        "predicted": [float(predicted[part].mean()) for part in parts],
        "actual": [float(actual[part].mean()) for part in parts],
        "low": [float(np.quantile(actual[part], 0.1)) for part in parts],
        "high": [float(np.quantile(actual[part], 0.9)) for part in parts],
    }
