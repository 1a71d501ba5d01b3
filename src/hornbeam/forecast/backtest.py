"""Forecasting the recent past from further back: to choose a method, and to size its intervals."""

from dataclasses import dataclass

import numpy as np

from ..kernels import series as kernel
from ..metrics.statistics import share_of, t_score
from .methods import FLAT, LINEAR, TREES, Trees, baselines, pick
from .panel import Panel
from .views import Described, Pairs, View

TRIAL_ROWS, TRIAL_TREES = 40_000, 20
WANTED_ORIGINS = 1200
MOST_ORIGINS = 40
CLEARLY, SURELY = 0.75, 0.02
"""The share of the trees' error that a baseline must beat to be used: for all series, and for a single one."""
MANY_PAIRS = 300
"""With fewer backtest errors than this, a baseline must win twice as clearly."""
LOG_ADVANTAGE = 0.93
WORST_MASE = 50
"""A cap, so that one wild series does not choose for all."""
WHITE = 1.45
MOST_LINES = 20
"""Among more series than this, some would look straight by chance."""
LARGEST_SIZE = 8
QUANTILES = 500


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
        by_shape = t_score(1 - level, round(self.evidence)) * _typical(sizes)
        trust = self.evidence / (self.evidence + 10 / (1 - level))
        return (trust * np.quantile(sizes, level) + (1 - trust) * by_shape) * steps**self.growth


def backtest_pairs(panel: Panel, horizon: int) -> tuple[Pairs, np.ndarray]:
    """Rolling origins near each series' end, and the cutoffs before which the trees may learn."""
    lengths = panel.ends - panel.starts[:-1]
    count = min(max(WANTED_ORIGINS // len(lengths), 1), MOST_ORIGINS)
    spare = lengths // 2 if count > 1 else lengths // 3
    held = np.minimum(horizon + count - 1, np.where(lengths > 2, spare, 0))
    cutoffs = panel.ends - held
    origins = (cutoffs[:, None] - 1 + np.arange(count))[np.arange(count) < held[:, None]]
    origins = origins[~np.isnan(panel.actual[origins])]
    return Pairs.every_step(origins, horizon).observed(panel, panel.ends), cutoffs


class _Judge:
    """Measures forecasts of the backtest's pairs."""

    def __init__(self, raw: Described) -> None:
        view = raw.view
        self.actual, self.owners = raw.actual, raw.owners
        self.scales = _naive_errors(view.panel, view.season, view.cutoffs)
        self.counts = np.bincount(raw.owners, minlength=len(view.panel.names))

    def by_series(self, predicted: np.ndarray) -> np.ndarray:
        totals = np.bincount(self.owners, np.abs(predicted - self.actual), len(self.counts))
        return totals / np.maximum(self.counts, 1) / self.scales

    def overall(self, predicted: np.ndarray) -> float:
        return float(np.minimum(self.by_series(predicted), WORST_MASE)[self.counts > 0].mean())

    def score(self, method: str, predicted: np.ndarray, series: int) -> Score:
        misses = np.abs(predicted - self.actual)
        sizes = np.maximum(np.abs(predicted) + np.abs(self.actual), 1e-300)
        return Score(
            method=method,
            mae=float(misses.mean()),
            mase=float(self.by_series(predicted)[self.counts > 0].mean()),
            smape=float(200 * np.mean(misses / sizes)),
            series=series,
        )


def run_backtest(panel: Panel, season: int, horizon: int, transform: str) -> Backtest:
    pairs, cutoffs = backtest_pairs(panel, horizon)
    candidates = [transform]
    if transform == "auto":
        has_logs = View(panel, "log", season, cutoffs).is_log.any()
        candidates = ["log", "difference"] if has_logs else ["difference"]
    chosen = [TREES] * len(panel.names)
    if not len(pairs.origins):
        return Backtest(
            candidates[0],
            origins=0,
            horizon=horizon,
            scores=[],
            chosen=chosen,
            growth=0.0,
            sizes=[1.0],
            evidence=1.0,
        )

    views = {name: View(panel, name, season, cutoffs).describe(pairs) for name in {*candidates, "difference"}}
    raw = views["difference"]
    judge = _Judge(raw)
    trials = {
        name: Trees.fit(views[name].view, horizon, TRIAL_ROWS, TRIAL_TREES).predict(views[name])
        for name in candidates
    }
    transform = min(
        trials, key=lambda name: judge.overall(trials[name]) * (LOG_ADVANTAGE if name == "log" else 1.0)
    )
    forecasts = {TREES: trials[transform]} | baselines(raw, horizon)
    if transform != "none":
        chosen = _choose_methods(forecasts, judge, raw)
    growth, sizes, evidence = _calibrate(views[transform], pick(forecasts, chosen, raw.owners))
    return Backtest(
        transform=transform,
        origins=len(np.unique(pairs.origins)),
        horizon=horizon,
        scores=[judge.score(name, predicted, chosen.count(name)) for name, predicted in forecasts.items()],
        chosen=chosen,
        growth=growth,
        sizes=sizes,
        evidence=evidence,
    )


def _choose_methods(forecasts: dict[str, np.ndarray], judge: _Judge, raw: Described) -> list[str]:
    """For each series: the trees, unless a baseline has earned its place."""
    series = len(judge.counts)
    errors = {name: judge.by_series(predicted) for name, predicted in forecasts.items()}
    rivals = [name for name in forecasts if name not in (TREES, FLAT)]
    best = min(rivals, key=lambda name: judge.overall(forecasts[name]))
    share = CLEARLY if judge.counts.sum() > MANY_PAIRS else CLEARLY / 2
    wins = judge.overall(forecasts[best]) < judge.overall(forecasts[TREES]) * share
    chosen = np.full(series, best if wins else TREES, dtype=object)
    if series <= MOST_LINES:
        # A straight line whose residuals are mere noise needs only to match the trees.
        chosen[_is_line(raw, series) & (errors[LINEAR] < errors[TREES]) & (judge.counts > 0)] = LINEAR
    for name in reversed(rivals):
        chosen[errors[name] < np.minimum(SURELY * errors[TREES], 0.01)] = name
    return chosen.tolist()


def _is_line(raw: Described, series: int) -> np.ndarray:
    """For each series, as seen from its last origin."""
    last = np.searchsorted(raw.owners, np.arange(series), "right") - 1
    length = raw.features[last, kernel.LENGTH]
    rise = np.abs(raw.features[last, kernel.WHOLE_SLOPE]) * length
    return (raw.facts[last, kernel.WHITENESS] > WHITE) & (rise > 5) & (length >= 30)


def _naive_errors(panel: Panel, season: int, cutoffs: np.ndarray) -> np.ndarray:
    """Each series' mean absolute change over a season, before its cutoff: the unit of MASE."""
    places, owners = np.arange(len(panel.actual)), panel.owners
    lags = np.where(cutoffs - panel.starts[:-1] > season, season, 1)[owners]
    valid = (places - lags >= panel.starts[owners]) & (places < cutoffs[owners])
    totals = np.bincount(owners, valid * np.abs(panel.filled - panel.filled[places - lags]))
    changes = totals / np.maximum(np.bincount(owners, valid), 1)
    sizes = np.maximum.reduceat(np.abs(np.nan_to_num(panel.actual)), panel.starts[:-1])
    return np.where(changes > 1e-9 * sizes, changes, np.where(sizes > 0, sizes, 1))


def _calibrate(described: Described, predicted: np.ndarray) -> tuple[float, list[float], float]:
    """The `growth`, `sizes` and `evidence` of a Backtest."""
    view, owners, steps = described.view, described.owners, described.pairs.steps
    misses = np.abs(view.forward(described.actual, owners) - view.forward(predicted, owners))
    sizes = misses / described.facts[:, kernel.ERROR_SCALE]
    # Forecasts that overlap in time share their errors, and one long step ahead is worth little more than one.
    evidence = len(np.unique(described.pairs.targets)) / np.sqrt(steps.mean())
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
