"""Forecasting the recent past from further back: to choose a method, and to size its intervals."""

from dataclasses import dataclass

import numpy as np

from ..kernels import series as kernel
from ..scoring.statistics import share_of, t_score
from .methods import FLAT, LINEAR, TREES, Trees, baselines
from .panel import Panel
from .views import Described, Pairs, View

TRIAL_ROWS, TRIAL_TREES = 40_000, 20
WANTED_ORIGINS = 1200
MOST_ORIGINS = 40
CLEARLY, SURELY = 0.75, 0.02
"""The share of the trees' error that a baseline must beat to be used: for all series, and for a single one."""
WHITE = 1.45


@dataclass(frozen=True)
class Score:
    method: str
    mae: float
    mase: float
    smape: float
    series: int  # how many it is used for


@dataclass(frozen=True)
class Backtest:
    transform: str
    origins: int
    horizon: int
    scores: list[Score]
    chosen: list[str]  # for each series
    # An error is about error_scale x step ** growth x a draw from these evenly spaced quantiles of its size.
    growth: float
    sizes: list[float]
    evidence: float  # about how many independent errors that rests on

    def reach(self, level: float, steps: np.ndarray) -> np.ndarray:
        """In error scales. With few errors to go on, their spread is widened as Student's t would have it."""
        sizes = np.array(self.sizes)
        by_shape = t_score(1 - level, round(self.evidence)) * np.sqrt(np.mean(np.minimum(sizes, 8) ** 2))
        trust = self.evidence / (self.evidence + 10 / (1 - level))
        return (trust * np.quantile(sizes, level) + (1 - trust) * by_shape) * steps**self.growth


def backtest_pairs(panel: Panel, horizon: int) -> tuple[Pairs, np.ndarray]:
    """Rolling origins near each series' end, and the cutoffs before which the trees may learn."""
    lengths = panel.ends - panel.starts[:-1]
    count = min(max(WANTED_ORIGINS // len(lengths), 1), MOST_ORIGINS)
    held = np.minimum(
        horizon + count - 1, np.where(lengths > 2, lengths // 2 if count > 1 else lengths // 3, 0)
    )
    cutoffs = panel.ends - held
    origins = (cutoffs[:, None] - 1 + np.arange(count))[np.arange(count) < held[:, None]]
    origins = origins[~np.isnan(panel.actual[origins])]
    pairs = Pairs(np.repeat(origins, horizon), np.tile(np.arange(1, horizon + 1), len(origins)))
    pairs = pairs.take(np.flatnonzero(pairs.origins + pairs.steps < panel.ends[panel.owners[pairs.origins]]))
    return pairs.take(np.flatnonzero(~np.isnan(panel.actual[pairs.origins + pairs.steps]))), cutoffs


def run_backtest(panel: Panel, season: int, horizon: int, transform: str) -> Backtest:
    pairs, cutoffs = backtest_pairs(panel, horizon)
    series = len(panel.names)
    candidates = ["log", "difference"] if transform == "auto" else [transform]
    if transform == "auto" and not View(panel, "log", season, cutoffs).is_log.any():
        candidates = ["difference"]
    if not len(pairs.origins):
        return Backtest(candidates[0], 0, horizon, [], [TREES] * series, 0.0, [1.0], 1.0)

    views = {name: View(panel, name, season, cutoffs).describe(pairs) for name in {*candidates, "difference"}}
    raw = views["difference"]
    actual = raw.actual
    owners = raw.owners
    scales = _naive_errors(panel, season, cutoffs)
    counts = np.bincount(owners, minlength=series)

    def by_series(predicted: np.ndarray) -> np.ndarray:
        return np.bincount(owners, np.abs(predicted - actual), series) / np.maximum(counts, 1) / scales

    def overall(predicted: np.ndarray) -> float:
        return float(np.minimum(by_series(predicted), 50)[counts > 0].mean())

    trials = {
        name: Trees.fit(views[name].view, horizon, TRIAL_ROWS, TRIAL_TREES).predict(views[name])
        for name in candidates
    }
    transform = min(trials, key=lambda name: overall(trials[name]) * (0.93 if name == "log" else 1.0))
    forecasts = {TREES: trials[transform]} | baselines(raw, horizon)
    names = list(forecasts)
    errors = np.array([by_series(each) for each in forecasts.values()])
    rivals = [name for name in names if name not in (TREES, FLAT)]
    best = min(rivals, key=lambda name: overall(forecasts[name]))
    wins = overall(forecasts[best]) < overall(forecasts[TREES]) * (
        CLEARLY if counts.sum() > 300 else CLEARLY / 2
    )
    chosen = np.full(series, names.index(best) if wins else 0)
    # A straight line whose residuals are mere noise needs only to match the trees.
    last = np.searchsorted(owners, np.arange(series), "right") - 1
    is_line = (
        (raw.facts[last, kernel.WHITENESS] > WHITE)
        & (np.abs(raw.features[last, 9]) * raw.features[last, 16] > 5)
        & (raw.features[last, 16] >= 30)
    )
    chosen[is_line & (errors[names.index(LINEAR)] < errors[0]) & (counts > 0) & (series <= 20)] = names.index(
        LINEAR
    )
    for name in reversed(rivals):
        chosen[errors[names.index(name)] < np.minimum(SURELY * errors[0], 0.01)] = names.index(name)
    if transform == "none":
        chosen[:] = 0

    def score(number: int, predicted: np.ndarray) -> Score:
        misses = np.abs(predicted - actual)
        smape = 200 * np.mean(misses / np.maximum(np.abs(predicted) + np.abs(actual), 1e-300))
        return Score(
            names[number],
            float(misses.mean()),
            float(by_series(predicted)[counts > 0].mean()),
            float(smape),
            int((chosen == number).sum()),
        )

    used = np.array(list(forecasts.values()))[chosen[owners], np.arange(len(owners))]
    scores = [score(number, predicted) for number, predicted in enumerate(forecasts.values())]
    return Backtest(
        transform,
        len(np.unique(pairs.origins)),
        horizon,
        scores,
        [names[each] for each in chosen],
        *_calibrate(views[transform], used),
    )


def _naive_errors(panel: Panel, season: int, cutoffs: np.ndarray) -> np.ndarray:
    """Each series' mean absolute change over a season, before its cutoff: the unit of MASE."""
    places, owners = np.arange(len(panel.actual)), panel.owners
    lags = np.where(cutoffs - panel.starts[:-1] > season, season, 1)[owners]
    valid = (places - lags >= panel.starts[owners]) & (places < cutoffs[owners])
    changes = np.bincount(owners, valid * np.abs(panel.filled - panel.filled[places - lags])) / np.maximum(
        np.bincount(owners, valid), 1
    )
    sizes = np.maximum.reduceat(np.abs(np.nan_to_num(panel.actual)), panel.starts[:-1])
    return np.where(changes > 1e-9 * sizes, changes, np.where(sizes > 0, sizes, 1))


def _calibrate(described: Described, predicted: np.ndarray) -> tuple[float, list[float], float]:
    view = described.view
    owners = described.owners
    steps = described.pairs.steps
    sizes = (
        np.abs(view.forward(described.actual, owners) - view.forward(predicted, owners))
        / described.facts[:, kernel.ERROR_SCALE]
    )
    # Forecasts that overlap in time share their errors, and one long step ahead is worth little more than one.
    evidence = len(np.unique(described.pairs.origins + steps)) / np.sqrt(steps.mean())
    logs = np.log(steps) - np.log(steps).mean()
    growth = (
        np.nan_to_num(
            share_of(
                (logs * np.log(np.minimum(sizes, 8) + 0.3 * np.median(sizes) + 1e-12)).sum(), (logs**2).sum()
            )
        )
        * 1.3
    )
    growth = float(np.clip(growth, -0.25, 0.5) * evidence / (evidence + 10))
    sizes = np.quantile(sizes / steps**growth, (np.arange(500) + 0.5) / 500)
    # The smoother's own one-step errors, over the whole history, count as evidence that the scale is about right.
    typical = np.sqrt(np.mean(np.minimum(sizes, 8) ** 2))
    prior = np.sqrt(np.median(described.features[:, 16])) * (typical > 0.05)
    return (
        growth,
        (sizes * (typical or 1.0) ** (-prior / (prior + evidence))).tolist(),
        float(evidence + prior),
    )
