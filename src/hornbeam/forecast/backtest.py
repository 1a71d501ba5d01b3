"""Forecasting the recent past from further back: to choose a method, and to size its intervals."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..kernels import series as kernel
from .basis import Basis, is_sparse
from .intervals import (
    USUAL_WIDENING,
    Bounds,
    calibrate_changes,
    change_bounds,
    evidence_in,
    held_share,
    pattern_bounds,
    pattern_widening,
)
from .methods import BASELINES, FLAT, LAST_WEEK, LINEAR, TREES, Trees, baselines, pick
from .panel import Panel
from .patterns.outlook import Outlook
from .patterns.trees import TRIAL
from .scores import Judge, Score
from .totals import USUAL_CORRELATIONS, error_correlations
from .views import Described, Pairs

TRIAL_ROWS, TRIAL_TREES = 40_000, 20
WANTED_ORIGINS = 1200
MOST_ORIGINS = 40
HELD_HORIZONS, HELD_STEPS = 5, 26
"""Hourly to weekly data is tried on this many horizons, or steps if that is more, up to a quarter of it."""
CLEARLY, SURELY = 0.75, 0.02
"""The share of the trees' error that a baseline must beat to be used: for all series, and for a single one."""
MANY_PAIRS = 300
"""With fewer backtest errors than this, a baseline must win twice as clearly."""
LOG_ADVANTAGE = 0.93
WHITE = 1.45
MOST_LINES = 20
"""Among more series than this, some would look straight by chance."""


@dataclass(frozen=True)
class Backtest:
    transform: str
    origins: int
    horizon: int
    scores: list[Score]
    chosen: list[str]  # for each series
    # Of trees on changes: an error is about error_scale x step ** growth x a draw from these quantiles of its size.
    growth: float = 0.0
    sizes: list[float] = field(default_factory=lambda: [1.0])
    evidence: float = 1.0  # about how many independent errors that rests on
    widening: float = USUAL_WIDENING  # of the intervals around a level and its patterns
    coverage: float | None = None
    last_period: int | None = None  # of the history that it ran on
    correlations: list[float] = field(
        default_factory=lambda: list(USUAL_CORRELATIONS)
    )  # of errors, for totals

    def bounds(
        self, basis: Basis, described: Described, values: np.ndarray, reaches: Bounds, level: float
    ) -> Bounds:
        owners = described.owners
        around_changes = change_bounds(described, values, level, self.growth, self.sizes, self.evidence)
        around_patterns = pattern_bounds(values, reaches, self.widening, basis.panel.is_count[owners])
        lower, upper = np.where(basis.is_patterned[owners], around_patterns, around_changes)
        return np.minimum(lower, values), np.maximum(upper, values)


def backtest_pairs(panel: Panel, horizon: int) -> tuple[Pairs, np.ndarray]:
    """Rolling origins near each series' end, and the cutoffs before which the trees may learn."""
    lengths = panel.lengths
    count = min(max(WANTED_ORIGINS // len(lengths), 1), MOST_ORIGINS)
    spare = lengths // 2 if count > 1 else lengths // 3
    held = np.minimum(horizon + count - 1, np.where(lengths > 2, spare, 0))
    cutoffs = panel.ends - held
    origins = (cutoffs[:, None] - 1 + np.arange(count))[np.arange(count) < held[:, None]]
    origins = origins[~np.isnan(panel.actual[origins])]
    return Pairs.every_step(origins, horizon).observed(panel, panel.ends), cutoffs


def _pairs_by_date(panel: Panel, horizon: int) -> tuple[Pairs, np.ndarray]:
    """The same with one date as every series' cutoff, and origins spread over the weeks since."""
    last = panel.last_periods.max()
    wanted = max(HELD_HORIZONS * horizon, HELD_STEPS, 4 * panel.calendar.week)
    held = min(wanted, int(panel.lengths.max()) // 4)
    count = min(max(WANTED_ORIGINS // len(panel.names), 3), MOST_ORIGINS)
    backs = np.unique(np.linspace(min(horizon, held // 2 + 1), held, count).round().astype(np.int64))[::-1]
    firsts = panel.starts[:-1]
    final = firsts + last - panel.first_periods  # the place of the last period, which a series may not reach
    cutoffs = (final + 1 - held).clip(firsts, panel.ends)
    origins = final[:, None] - backs
    origins = origins[(origins < panel.ends[:, None]) & (cutoffs > firsts)[:, None] & (held > 0)]
    origins = origins[~np.isnan(panel.actual[origins])]
    return Pairs.every_step(origins, horizon).observed(panel, panel.ends), cutoffs


def run_backtest(basis: Basis, horizon: int, transform: str, level: float) -> Backtest:
    panel, is_patterned = basis.panel, basis.is_patterned
    by_date = is_patterned.all() and panel.calendar.is_within_month
    pairs, cutoffs = (_pairs_by_date if by_date else backtest_pairs)(panel, horizon)
    candidates = [transform]
    if transform == "auto":
        has_logs = basis.view("log", cutoffs).is_log.any() and not is_patterned.all()
        candidates = ["log", "difference"] if has_logs else ["difference"]
    chosen = [TREES] * len(panel.names)
    if not len(pairs.origins):
        return Backtest(candidates[0], origins=0, horizon=horizon, scores=[], chosen=chosen)

    views = {name: basis.view(name, cutoffs).describe(pairs) for name in {*candidates, "difference"}}
    raw, transform = views["difference"], candidates[0]
    judge, patterned = Judge(raw, by_squares=is_patterned), is_patterned[raw.owners]
    trees, below, above = np.zeros((3, len(patterned)))
    if patterned.any():
        trees, below, above = Outlook.fit(basis.history(cutoffs), TRIAL).predict(pairs, level)
    if not patterned.all():
        transform, changes = _best_transform({name: views[name] for name in candidates}, judge, horizon)
        trees = np.where(patterned, trees, changes)
    has_week = panel.calendar.week not in (1, basis.season) and not basis.is_first_version
    wanted = [name for name in BASELINES if name != LAST_WEEK or has_week]
    forecasts = {TREES: trees} | baselines(raw, horizon, wanted)
    if not basis.is_first_version:
        forecasts = {name: np.maximum(values, panel.floors[raw.owners]) for name, values in forecasts.items()}
    if transform != "none":
        chosen = _choose_methods(forecasts, judge, raw, basis)
    backtest = Backtest(
        transform=transform,
        origins=len(np.unique(pairs.origins)),
        horizon=horizon,
        scores=[judge.score(name, predicted, chosen.count(name)) for name, predicted in forecasts.items()],
        chosen=chosen,
        last_period=int(panel.last_periods.max()),
    )
    return _calibrated(
        backtest, basis, views[transform], pick(forecasts, chosen, raw.owners), (below, above), level
    )


def _best_transform(views: dict[str, Described], judge: Judge, horizon: int) -> tuple[str, np.ndarray]:
    trials = {
        name: Trees.fit(each.view, horizon, TRIAL_ROWS, TRIAL_TREES).predict(each)
        for name, each in views.items()
    }

    def loss(name: str) -> float:
        return judge.overall(trials[name], ~judge.by_squares) * (LOG_ADVANTAGE if name == "log" else 1.0)

    best = min(trials, key=loss)
    return best, trials[best]


def _calibrated(
    backtest: Backtest, basis: Basis, described: Described, values: np.ndarray, reaches: Bounds, level: float
) -> Backtest:
    actual, rows = described.actual, basis.is_patterned[described.owners]
    if not rows.all():
        growth, sizes, evidence = calibrate_changes(described.take(~rows), values[~rows])
        backtest = replace(backtest, growth=growth, sizes=sizes, evidence=evidence)
    if rows.any():
        some = described.take(rows)
        is_count, evidence = (
            basis.panel.is_count[some.owners],
            evidence_in(some.pairs.targets, some.pairs.steps),
        )
        own = reaches[0][rows], reaches[1][rows]
        widening = pattern_widening(values[rows], own, is_count, actual[rows], level, evidence)
        backtest = replace(backtest, widening=widening)
    lower, upper = backtest.bounds(basis, described, values, reaches, level)
    bounds = np.maximum(lower, basis.panel.floors[described.owners]), upper
    return replace(
        backtest,
        coverage=held_share(actual, bounds),
        correlations=error_correlations(described, values, bounds),
    )


def _choose_methods(
    forecasts: dict[str, np.ndarray], judge: Judge, raw: Described, basis: Basis
) -> list[str]:
    """For each series: the trees, unless a baseline has earned its place."""
    series = len(judge.counts)
    errors = {name: judge.by_series(predicted) for name, predicted in forecasts.items()}
    rivals = [name for name in forecasts if name not in (TREES, FLAT)]
    chosen = np.full(series, TREES, dtype=object)
    # A slow product's quiet spell makes a forecast of zero look perfect.
    is_open = (judge.counts > 0) & ~(basis.is_patterned & is_sparse(basis.panel))
    for kind in (basis.is_patterned, ~basis.is_patterned):
        if (kind & is_open).any():
            losses = {name: judge.overall(forecasts[name], kind & is_open) for name in (TREES, *rivals)}
            best = min(rivals, key=losses.__getitem__)
            share = CLEARLY if judge.counts[kind].sum() > MANY_PAIRS else CLEARLY / 2
            if losses[best] < losses[TREES] * share:
                chosen[kind & (is_open | ~basis.is_patterned)] = best
    if series <= MOST_LINES:
        # A straight line whose residuals are mere noise needs only to match the trees.
        chosen[_is_line(raw, series) & (errors[LINEAR] < errors[TREES]) & is_open & ~basis.is_patterned] = (
            LINEAR
        )
    for name in reversed(rivals):
        chosen[is_open & (errors[name] < np.minimum(SURELY * errors[TREES], 0.01))] = name
    return chosen.tolist()


def _is_line(raw: Described, series: int) -> np.ndarray:
    """For each series, as seen from its last origin."""
    last = np.searchsorted(raw.owners, np.arange(series), "right") - 1
    length = raw.features[last, kernel.LENGTH]
    rise = np.abs(raw.features[last, kernel.WHOLE_SLOPE]) * length
    return (raw.facts[last, kernel.WHITENESS] > WHITE) & (rise > 5) & (length >= 30)
