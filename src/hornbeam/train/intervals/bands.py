"""How far held-out rows lie from their predictions, in units of their spread, for each band of predictions."""

from dataclasses import replace

import numpy as np

from ...model.calibration import Band, Calibration
from ..tuning.constants import FLOOR_SHARES, MOST_BANDS, PILE_AT_A_LIMIT, ROWS_IN_A_BAND

LEVELS = np.linspace(0, 1, 201)
SCORED_LEVELS = np.array([0.05, 0.95])
FINE_FOR_A_MISS = 20  # 2 over the 10% of rows that may miss

Limits = tuple[float | None, float | None]
NO_LIMITS: Limits = (None, None)


def limits_of(sample: np.ndarray, least: float, greatest: float) -> Limits:
    """An end of the target's range where rows pile up; or else zero, if the target keeps to one side of it."""
    low = least if np.mean(sample == least) >= PILE_AT_A_LIMIT else 0.0 if least >= 0 else None
    high = greatest if np.mean(sample == greatest) >= PILE_AT_A_LIMIT else 0.0 if greatest <= 0 else None
    is_share = high is None and least >= 0 and 0.9 < greatest <= 1
    return low, 1.0 if is_share else high


def calibrate(actual: np.ndarray, centre: np.ndarray, spread: np.ndarray, limits: Limits) -> Calibration:
    errors, edges = actual - centre, _band_edges(centre)
    places = np.searchsorted(edges, centre)
    members = [np.flatnonzero(places == band) for band in range(len(edges) + 1)]
    floors = np.array([share * spread.mean() or 1.0 for share in FLOOR_SHARES])
    scores = sum(_interval_scores(errors[rows], spread[rows] + floors[:, None]) for rows in members)
    floor = float(floors[np.argmin(scores)])
    in_spreads = errors / (spread + floor)
    bands = [
        Band(
            _quantiles(in_spreads[rows], LEVELS).tolist(),
            *(float(np.mean(actual[rows] == limit)) for limit in limits),
        )
        for rows in members
    ]
    return Calibration(floor, edges, bands, *limits)


def scaled(calibration: Calibration, factor: float) -> Calibration:
    bands = [replace(band, errors=[error * factor for error in band.errors]) for band in calibration.bands]
    return replace(calibration, bands=bands)


def _band_edges(centre: np.ndarray) -> list[float]:
    """Even steps half in rank and half in value, so that a few large predictions are not lost among many small."""
    ordered = np.sort(centre)
    inner = ordered.clip(*np.quantile(ordered, [0.01, 0.99]))
    position = np.linspace(0, 1, len(ordered)) + (inner - inner[0]) / (inner[-1] - inner[0] or 1.0)
    edges: list[float] = []
    start = 0
    for place in np.searchsorted(position, np.linspace(0, position[-1], MOST_BANDS + 1)[1:-1]):
        edge = ordered[min(max(place, start + ROWS_IN_A_BAND), len(ordered)) - 1]
        end = int(np.searchsorted(ordered, edge, "right"))
        if place > start and len(ordered) - end >= ROWS_IN_A_BAND:
            edges, start = [*edges, float(edge)], end
    return edges


def _quantiles(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """NumPy's "weibull" method, by which a new value falls below with just that chance, without its overhead."""
    return np.interp(levels * (len(values) + 1) - 1, np.arange(len(values)), np.sort(values))


def _interval_scores(errors: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """For each row of `scales`, Winkler's score of 90% intervals: their width, and a fine for each miss."""
    reaches = np.array([_quantiles(each, SCORED_LEVELS) for each in errors / scales])
    low, high = reaches.T[:, :, None] * scales
    misses = np.maximum(np.maximum(low - errors, errors - high), 0)
    return np.sum(high - low + FINE_FOR_A_MISS * misses, axis=1)
