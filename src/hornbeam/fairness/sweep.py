"""Each group's errors at other thresholds, for the report's sliders."""

from typing import Any

import numpy as np

from ..metrics.ranking import Ranking, round_thresholds
from ..model.decision import EVEN, Groups


def sweep_thresholds(
    truth: np.ndarray, selected: np.ndarray, scores: np.ndarray, thresholds: np.ndarray | None, groups: Groups
) -> dict[str, Any]:
    """For a range of thresholds: each group's true and false positives, and the one nearest its decisions.

    `thresholds` gave the selection, if any did: one for all, or each row's.
    """
    if thresholds is None and not (selected != (scores > EVEN))[scores != EVEN].any():
        thresholds = np.array([EVEN])  # the likelier of two classes, whichever way a tie went
    cuts = round_thresholds(scores, () if thresholds is None else np.unique(thresholds))
    by_group = {}
    for name, rows in groups.members().items():
        tp, fp = Ranking(truth[rows], scores[rows]).counts_at(cuts)
        if thresholds is None:
            start = np.abs(tp + fp - np.count_nonzero(selected[rows])).argmin()
        else:
            start = np.searchsorted(cuts, np.broadcast_to(thresholds, scores.shape)[rows[0]])
        is_exact = thresholds is not None and np.array_equal(selected[rows], scores[rows] >= cuts[start])
        by_group[name] = {"fp": fp, "tp": tp, "start": start, "exact": is_exact}
    return {"thresholds": cuts, "groups": by_group}
