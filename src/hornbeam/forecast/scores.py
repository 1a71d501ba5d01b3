"""Measuring the backtest's forecasts."""

from dataclasses import dataclass

import numpy as np

from .panel import Panel
from .views import Described

WORST_MASE = 50
"""A cap, so that one wild series does not choose for all."""


@dataclass(frozen=True)
class Score:
    method: str
    mae: float
    mase: float
    smape: float
    series: int  # how many it is used for
    rmse: float | None = None
    bias: float | None = None  # the forecasts' total less the outcomes', over the outcomes' total size


class Judge:
    def __init__(self, raw: Described, by_squares: np.ndarray) -> None:
        """Series marked in `by_squares` are judged by squared errors, since absolute ones favour a median."""
        view = raw.view
        self.actual, self.owners, self.unit = raw.actual, raw.owners, view.panel.unit
        self.by_squares = by_squares
        self.scales = _naive_errors(view.panel, view.season, view.cutoffs)
        self.counts = np.bincount(raw.owners, minlength=len(view.panel.names))

    def _means(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.owners, values, len(self.counts)) / np.maximum(self.counts, 1)

    def by_series(self, predicted: np.ndarray) -> np.ndarray:
        misses = np.abs(predicted - self.actual)
        return np.where(self.by_squares, np.sqrt(self._means(misses**2)), self._means(misses)) / self.scales

    def overall(self, predicted: np.ndarray, among: np.ndarray) -> float:
        return float(np.minimum(self.by_series(predicted), WORST_MASE)[among & (self.counts > 0)].mean())

    def score(self, method: str, predicted: np.ndarray, series: int) -> Score:
        errors, total = predicted - self.actual, np.abs(self.actual).sum()
        misses = np.abs(errors)
        sizes = np.maximum(np.abs(predicted) + np.abs(self.actual), 1e-300)
        return Score(
            method=method,
            mae=float(misses.mean() * self.unit),
            mase=float((self._means(misses) / self.scales)[self.counts > 0].mean()),
            smape=float(200 * np.mean(misses / sizes)),
            series=series,
            rmse=float(np.sqrt(np.mean(errors**2)) * self.unit),
            bias=float(errors.sum() / total) if total else None,
        )


def _naive_errors(panel: Panel, season: int, cutoffs: np.ndarray) -> np.ndarray:
    """Each series' mean absolute change over a season, before its cutoff: the unit of MASE."""
    places, owners = np.arange(len(panel.actual)), panel.owners
    lags = np.where(cutoffs - panel.starts[:-1] > season, season, 1)[owners]
    valid = (places - lags >= panel.starts[owners]) & (places < cutoffs[owners])
    totals = np.bincount(owners, valid * np.abs(panel.filled - panel.filled[places - lags]))
    changes = totals / np.maximum(np.bincount(owners, valid), 1)
    sizes = np.maximum.reduceat(np.abs(np.nan_to_num(panel.actual)), panel.starts[:-1])
    return np.where(changes > 1e-9 * sizes, changes, np.where(sizes > 0, sizes, 1))
