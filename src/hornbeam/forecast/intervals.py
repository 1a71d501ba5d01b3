"""Intervals, and their calibration on the backtest."""

import numpy as np

from ..kernels import series as kernel
from ..metrics.statistics import share_of, t_score
from .views import Described

LARGEST_SIZE = 8
QUANTILES = 500
WIDENINGS = np.geomspace(0.5, 4, 43)
USUAL_WIDENING, USUAL_EVIDENCE = 1.08, 60.0
"""A forecast misses by a little more than the fit to the past does; and how many errors that belief is worth."""

Bounds = tuple[np.ndarray, np.ndarray]


def evidence_in(targets: np.ndarray, steps: np.ndarray) -> float:
    """Forecasts that overlap in time share their errors, and one long step ahead is worth little more than one."""
    return len(np.unique(targets)) / np.sqrt(steps.mean())


def pattern_bounds(values: np.ndarray, reaches: Bounds, widening: float, is_count: np.ndarray) -> Bounds:
    lower, upper = values - widening * reaches[0], values + widening * reaches[1]
    return np.where(is_count, np.round(lower), lower), np.where(is_count, np.round(upper), upper)


def held_share(actual: np.ndarray, bounds: Bounds) -> float:
    return float(np.mean((bounds[0] <= actual) & (actual <= bounds[1])))


def pattern_widening(
    values: np.ndarray,
    reaches: Bounds,
    is_count: np.ndarray,
    actual: np.ndarray,
    level: float,
    evidence: float,
) -> float:
    """The factor on the reaches with which the intervals would have held `level` of the outcomes."""
    held = np.array(
        [held_share(actual, pattern_bounds(values, reaches, each, is_count)) for each in WIDENINGS]
    )
    # Of the factors that do equally well, the nearest to the usual one.
    best = WIDENINGS[np.argmin(np.abs(held - level) + 0.002 * np.abs(np.log(WIDENINGS / USUAL_WIDENING)))]
    return float(USUAL_WIDENING * (best / USUAL_WIDENING) ** (evidence / (evidence + USUAL_EVIDENCE)))


def change_bounds(
    described: Described, values: np.ndarray, level: float, growth: float, sizes: list[float], evidence: float
) -> Bounds:
    """With few errors to go on, their spread is widened as Student's t would have it."""
    view, owners = described.view, described.owners
    by_shape = t_score(1 - level, round(evidence)) * _typical(np.array(sizes))
    trust = evidence / (evidence + 10 / (1 - level))
    scales = (trust * np.quantile(sizes, level) + (1 - trust) * by_shape) * described.pairs.steps**growth
    reach, centres = scales * described.facts[:, kernel.ERROR_SCALE], view.forward(values, owners)
    return view.backward(centres - reach, owners), view.backward(centres + reach, owners)


def calibrate_changes(described: Described, predicted: np.ndarray) -> tuple[float, list[float], float]:
    """The `growth`, `sizes` and `evidence` of a Backtest."""
    view, owners, steps = described.view, described.owners, described.pairs.steps
    misses = np.abs(view.forward(described.actual, owners) - view.forward(predicted, owners))
    sizes = misses / described.facts[:, kernel.ERROR_SCALE]
    evidence = evidence_in(described.pairs.targets, steps)
    growth = float(_growth(sizes, steps) * evidence / (evidence + 10))
    sizes = np.quantile(sizes / steps**growth, (np.arange(QUANTILES) + 0.5) / QUANTILES)
    # The smoother's own one-step errors, over the whole history, count as evidence that the scale is about right.
    typical = _typical(sizes)
    prior = np.sqrt(np.median(described.features[:, kernel.LENGTH])) if typical > 0.05 else 0.0
    sizes = sizes * (typical or 1.0) ** (-prior / (prior + evidence))
    return growth, sizes.tolist(), float(evidence + prior)


def _growth(sizes: np.ndarray, steps: np.ndarray) -> float:
    """The power of the step that errors grow by, from a regression of one logarithm on the other."""
    log_steps = np.log(steps) - np.log(steps).mean()
    log_sizes = np.log(np.minimum(sizes, LARGEST_SIZE) + 0.3 * np.median(sizes) + 1e-12)
    slope = np.nan_to_num(share_of((log_steps * log_sizes).sum(), (log_steps**2).sum()))
    return np.clip(slope * 1.3, -0.25, 0.5)


def _typical(sizes: np.ndarray) -> float:
    return np.sqrt(np.mean(np.minimum(sizes, LARGEST_SIZE) ** 2))
