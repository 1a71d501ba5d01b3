"""Each group's errors at other thresholds, for the report's sliders."""

from typing import Any

import numpy as np

from ..model.decision import Groups

MOST_THRESHOLDS = 60
SAMPLE_ROWS = 50_000


def sweep_thresholds(
    truth: np.ndarray, decided: np.ndarray, scores: np.ndarray, threshold: float | None, groups: Groups
) -> dict[str, Any]:
    """For a range of thresholds: each group's true and false positives, and the one that matches its decisions."""
    cuts = _thresholds(scores)
    cuts = np.unique(cuts if threshold is None else np.append(cuts, threshold))
    shape = (len(groups.keys), 2, len(cuts) + 1)
    cells = (groups.of_row * 2 + truth) * shape[2] + np.searchsorted(cuts, scores, "right")
    counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
    at_least = np.cumsum(counts[:, :, ::-1], axis=2)[:, :, ::-1][:, :, 1:]
    if threshold is None:
        selected = np.bincount(groups.of_row, decided, len(groups.keys))
        starts = np.abs(at_least.sum(axis=1) - selected[:, None]).argmin(axis=1)
    else:
        starts = np.full(len(groups.keys), np.searchsorted(cuts, threshold))
    by_group = {
        name: {"fp": at_least[group, 0], "tp": at_least[group, 1], "start": starts[group]}
        for group, name in enumerate(groups.names)
    }
    return {"thresholds": cuts, "groups": by_group}


def _thresholds(scores: np.ndarray) -> np.ndarray:
    sample = np.sort(scores[:: len(scores) // SAMPLE_ROWS + 1])
    if len(distinct := np.unique(sample)) <= MOST_THRESHOLDS:
        return distinct
    if sample[0] >= 0 and sample[-1] <= 1:
        return np.arange(101) / 100
    return np.array([float(f"{cut:.3g}") for cut in sample[:: len(sample) // MOST_THRESHOLDS]])
