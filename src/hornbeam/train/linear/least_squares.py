"""Least squares on a few columns, in which a missing or infinite cell counts as average."""

import numpy as np

from ..outcome import Outcome

CHANCE = 8.0
"""The F statistic that a column must exceed, before allowing for how many were tried."""
COLLINEAR = 1e-3
"""A column with less of its variance left than this repeats those already chosen."""
NEARLY_COLLINEAR = 0.1
"""The same, where the plane is a rough fit."""


def finite_means(values: np.ndarray) -> np.ndarray:
    finite = np.isfinite(values)
    return np.where(finite, values, 0).sum(axis=0) / np.maximum(finite.sum(axis=0), 1)


def spreads_of(offsets: np.ndarray) -> np.ndarray:
    return np.maximum(offsets.std(axis=0), 1e-300)


def regress(offsets: np.ndarray, outcome: Outcome) -> np.ndarray:
    """The intercept, then the slopes."""
    scales = np.append(1, spreads_of(offsets))
    design = np.column_stack([np.ones(len(offsets)), offsets]) / scales
    weighted = design if outcome.weights is None else design * outcome.weights[:, None]
    return np.linalg.lstsq(weighted.T @ design, weighted.T @ outcome.values, rcond=1e-10)[0] / scales


def select_forward(offsets: np.ndarray, outcome: Outcome, most: int) -> list[int]:
    """The columns of a plane.

    Columns that move together can take large slopes that cancel, and shoot off in a row where they part. So the
    more a plane leaves unexplained, the more of its own variance a column needs to join it.
    """
    roots = np.sqrt(np.ones(len(outcome)) if outcome.weights is None else outcome.weights)[:, None]
    data = np.column_stack([offsets / spreads_of(offsets), outcome.values])
    data = (data - np.average(data, axis=0, weights=roots[:, 0] ** 2)) * roots
    gram = data.T @ data
    unexplained = _add_columns(gram, len(data), most, COLLINEAR)[1]
    return _add_columns(gram, len(data), most, np.clip(unexplained, COLLINEAR, NEARLY_COLLINEAR))[0]


def _add_columns(gram: np.ndarray, rows: int, most: int, least_left: float) -> tuple[list[int], float]:
    """Add the best one, for as long as it explains more than chance would. Also the share of variance that stays."""
    whole = np.diag(gram).copy()
    bar = CHANCE + np.log(len(gram) - 1)
    chosen: list[int] = []
    while len(chosen) < min(most, rows - 3):
        fresh = np.diag(gram)[:-1] > least_left * whole[:-1]
        explained = np.where(fresh, gram[-1, :-1] ** 2 / np.where(fresh, np.diag(gram)[:-1], 1), 0)
        best = int(explained.argmax())
        by_chance = bar * (gram[-1, -1] - explained[best]) / (rows - len(chosen) - 2)
        if explained[best] <= max(by_chance, 1e-12 * whole[-1]):
            break
        chosen.append(best)
        gram = gram - np.outer(gram[best], gram[best]) / gram[best, best]
    return chosen, gram[-1, -1] / (whole[-1] or 1.0)
