"""Conformal prediction intervals. Their width follows each row's spread, and their shape its band of predictions."""

from dataclasses import replace

import numpy as np

from ..model.calibration import Band
from ..model.fitted import Model
from ..support.errors import HornbeamError
from .predictions import predict_point, predict_sums


def predict_interval(model: Model, matrix: np.ndarray, level: float, threads: int) -> np.ndarray:
    if not 0 < level < 1:
        raise HornbeamError(f"The level of an interval must lie between 0 and 1, such as 0.9, not {level}.")
    if not (calibration := model.calibration):
        raise HornbeamError(
            "Intervals need a numeric target and the errors of held-out rows: fit a forest or a boosted model to at "
            "least 50 rows with its defaults, with oob_score=True, or with early stopping."
        )
    centre = predict_point(model, matrix, threads)
    if model.spread:
        spread = np.exp(predict_sums(model.spread, model.schema, matrix, threads)[:, 0])
    else:
        spread = _disagreement(model, matrix, centre, threads)
    reaches = np.array([_reaches(band, level) for band in calibration.bands])
    bounds = (
        centre[:, None]
        + (spread + calibration.floor)[:, None] * reaches[np.searchsorted(calibration.edges, centre)]
    )
    low, high = calibration.low, calibration.high
    return bounds.clip(-np.inf if low is None else low, np.inf if high is None else high)


def _reaches(band: Band, level: float) -> np.ndarray:
    """Where many outcomes lie on a limit, the interval runs to it, and all misses fall on the other side."""
    miss = 1 - level
    to_low, to_high = band.at_low > miss / 2, band.at_high > miss / 2
    below = miss if to_high and not to_low else 0.0 if to_low else miss / 2
    reaches = np.interp([below, below + level], np.linspace(0, 1, len(band.errors)), band.errors)
    return np.where([to_low, to_high], [-np.inf, np.inf], reaches)


def _disagreement(model: Model, matrix: np.ndarray, centre: np.ndarray, threads: int) -> np.ndarray:
    """The spread of a forest from a version 1 file: its trees' standard deviation, or even for linear leaves."""
    if model.slopes:
        return np.ones_like(centre)
    values, offset = model.ensemble.values, model.ensemble.values[0]
    unit = max(values.max() - offset, offset - values.min()) or 1.0
    squared = replace(model.ensemble, values=((values - offset) / unit) ** 2)
    variance = predict_sums(squared, model.schema, matrix, threads)[:, 0] - ((centre - offset) / unit) ** 2
    return unit * np.sqrt(np.maximum(variance, 0))
