"""The interval of a forecast's total. Errors cancel in a sum, but only as far as they do not move together."""

import numpy as np

from ..metrics.statistics import share_of
from .intervals import Bounds
from .views import Described

USUAL_CORRELATIONS = (0.6, 0.2)
"""Of two errors of one series, and of two series."""
USUAL_HORIZONS = 2
"""How many separate horizons of backtest that belief is worth."""


def _products(values: np.ndarray, series: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """The sums of products of two values from one origin: with itself, within its series, and across series."""
    runs = np.unique(origins * (series.max() + 1) + series, return_inverse=True)[1]
    squares = np.array(
        [sums @ sums for sums in (values, np.bincount(runs, values), np.bincount(origins, values))]
    )
    return np.diff(squares, prepend=0)


def error_correlations(described: Described, values: np.ndarray, bounds: Bounds) -> list[float]:
    """As `USUAL_CORRELATIONS`, from the backtest."""
    panel, series, (places, steps) = described.view.panel, described.owners, described.pairs
    # Each series may number its steps from its own start, so those are aligned at their ends.
    periods = places - panel.ends[series] if panel.calendar.unit == "number" else panel.periods(places, 0)
    origins = np.unique(periods, return_inverse=True)[1]
    errors, widths = (
        _products(each, series, origins) for each in (described.actual - values, bounds[1] - bounds[0])
    )
    if not (errors[0] and widths[0]):
        return list(USUAL_CORRELATIONS)
    # The variance of a value, of a series' total and of all. Such an estimate is off by a factor, not by an amount.
    seen = np.maximum(errors.cumsum() / errors[0], 1) * widths[0]
    usual = (widths * [1, *USUAL_CORRELATIONS]).cumsum()
    horizons = len(np.unique(periods + steps)) / steps.max()
    variances = usual * (seen / usual) ** (horizons / (horizons + USUAL_HORIZONS))
    found = np.divide(np.diff(variances), widths[1:], out=np.array(USUAL_CORRELATIONS), where=widths[1:] > 0)
    return found.clip(0, 1).tolist()


def total_bounds(
    values: np.ndarray, bounds: Bounds, series: np.ndarray, correlations: list[float]
) -> tuple[float, float]:
    """The sums of the bounds where all errors move together; else narrower, and less skewed."""
    products = _products(bounds[1] - bounds[0], series, np.zeros_like(series))
    kept = np.sqrt(np.nan_to_num(share_of(products @ [1, *correlations], products.sum())))
    total, lower, upper = values.sum(), bounds[0].sum(), bounds[1].sum()
    middle, reach = total + kept**2 * ((lower + upper) / 2 - total), kept * (upper - lower) / 2
    return max(middle - reach, lower), min(middle + reach, upper)
