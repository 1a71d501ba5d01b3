"""Conformal prediction intervals for regression forests. They widen where the trees disagree."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..model.ensemble import Ensemble
from ..model.fitted import Model
from ..support.errors import HornbeamError
from .predictions import predict_scores

QUANTILES = 401
FEWEST_ROWS = 20
FINE_FOR_A_MISS = 20  # 2 over the 10% of rows that may miss
FLOOR_SHARES = (0.3, 1.0, 3.0, 10.0)
"""Trees can agree and still be wrong, so one of these shares of the typical disagreement is added to each row's."""

Mean = Callable[[Ensemble], np.ndarray]


def _centre_and_spread(model: Model, mean: Mean) -> tuple[np.ndarray, np.ndarray]:
    """The trees' mean and standard deviation. Linear leaves have no single value, so theirs is taken as even."""
    ensemble = model.ensemble
    centre = mean(ensemble)[:, 0]
    if model.slopes:
        return centre, np.ones_like(centre)
    offset = ensemble.values[0]
    unit = max(ensemble.values.max() - offset, offset - ensemble.values.min()) or 1.0
    squared = replace(ensemble, values=((ensemble.values - offset) / unit) ** 2)
    # The shape of the trees is the same, so what is cached about it carries over.
    vars(squared).update(entry_starts=ensemble.entry_starts, has_sets=ensemble.has_sets)
    variance = mean(squared)[:, 0] - ((centre - offset) / unit) ** 2
    return centre, unit * np.sqrt(np.maximum(variance, 0))


def _interval_score(errors: np.ndarray, scales: np.ndarray) -> float:
    """Winkler's score of 90% intervals: their width, and a fine for each miss."""
    low, high = np.quantile(errors / scales, [0.05, 0.95])[:, None] * scales
    misses = np.maximum(np.maximum(low - errors, errors - high), 0)
    return float(np.mean(high - low + FINE_FOR_A_MISS * misses))


def calibrate(model: Model, actual: np.ndarray, mean: Mean) -> dict[str, Any]:
    centre, spread = _centre_and_spread(model, mean)
    known = ~np.isnan(centre)
    if known.sum() < FEWEST_ROWS:
        return {}
    errors, spread = (actual - centre)[known], spread[known]
    floors = [share * float(spread.mean()) or 1.0 for share in FLOOR_SHARES]
    floor = min(floors, key=lambda each: _interval_score(errors, spread + each))
    scores = errors / (spread + floor)
    return {
        "floor": floor,
        "quantiles": np.quantile(scores, np.linspace(0, 1, QUANTILES), method="weibull").tolist(),
    }


def predict_interval(model: Model, matrix: np.ndarray, level: float, threads: int) -> np.ndarray:
    if not 0 < level < 1:
        raise HornbeamError(f"The level of an interval must lie between 0 and 1, such as 0.9, not {level}.")
    if not model.residuals:
        raise HornbeamError(
            "Intervals need a regression forest with out-of-bag errors: "
            "fit one on at least 50 rows with its defaults, or with oob_score=True."
        )
    quantiles = model.residuals["quantiles"]
    reaches = np.interp([(1 - level) / 2, (1 + level) / 2], np.linspace(0, 1, len(quantiles)), quantiles)
    centre, spread = _centre_and_spread(
        model, lambda ensemble: predict_scores(replace(model, ensemble=ensemble), matrix, threads)
    )
    return centre[:, None] + (spread + model.residuals["floor"])[:, None] * reaches
