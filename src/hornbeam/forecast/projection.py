"""A trained forecaster's view of the coming periods."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from ..support.errors import HornbeamError, listing
from .backtest import Backtest
from .basis import Basis
from .drivers import Driver, effects_of, rank_drivers
from .forecast_result import Forecast
from .methods import FLAT, LINEAR, TREES, Trees, baselines, pick
from .panel import Roles
from .patterns.outlook import Outlook
from .totals import total_bounds
from .views import Described, Pairs

MOST_SERIES_DRAWN, MOST_POINTS_DRAWN = 500, 120_000
PERIODS_DRAWN = 120
CONTRASTS = (LINEAR, FLAT)


@dataclass(frozen=True)
class Projection:
    basis: Basis
    roles: Roles
    horizon: int
    level: float
    backtest: Backtest
    methods: list[str]  # for each series
    trees: Trees
    outlook: Outlook | None
    notices: tuple[str, ...]

    @cached_property
    def _described(self) -> Described:
        basis, panel = self.basis, self.basis.panel
        origins, steps = Pairs.every_step(panel.ends - 1, self.horizon)
        pairs = Pairs(origins, steps + np.repeat(basis.lags, self.horizon))
        is_unknown = np.isnan(panel.inputs[pairs.targets]).any(axis=1)
        if is_unknown.any():
            first = np.flatnonzero(is_unknown)[:1]
            time = panel.calendar.times(panel.periods(pairs.targets[first], 0))[0]
            raise HornbeamError(
                f"The inputs {listing(self.roles.inputs)} are not known for all {self.horizon} steps ahead, "
                f"such as {time} in {listing([panel.names[first[0] // self.horizon]])}. "
                "Add those rows, with the target empty."
            )
        return basis.view(self.backtest.transform, panel.ends).describe(pairs)

    def _baselines(self, wanted: set[str]) -> dict[str, np.ndarray]:
        if not wanted:
            return {}
        raw = self.basis.view("difference", self.basis.panel.ends).describe(self._described.pairs)
        return baselines(raw, self.backtest.horizon, wanted)

    @cached_property
    def _floors(self) -> np.ndarray:
        panel = self.basis.panel
        may_cross = (panel.lows > 0) & (np.array(self.methods) == LINEAR) & self.basis.is_first_version
        return np.where(may_cross, -np.inf, panel.floors)[self._described.owners]

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        described = self._described
        trees = self.trees.predict(described)
        below = above = np.zeros(len(trees))
        if self.outlook:
            patterns, below, above = self.outlook.predict(described.pairs, self.level)
            trees = np.where(self.basis.is_patterned[described.owners], patterns, trees)
        forecasts = {TREES: trees} | self._baselines(set(self.methods) - {TREES})
        values = np.maximum(pick(forecasts, self.methods, described.owners), self._floors)
        lower, upper = self.backtest.bounds(self.basis, described, values, (below, above), self.level)
        return {"value": values, "lower": np.maximum(lower, self._floors), "upper": upper}

    def _frame(self, places: np.ndarray, **columns: np.ndarray) -> pl.DataFrame:
        panel = self.basis.panel
        names = pl.Series("series", panel.names, strict=False).gather(panel.owners[places])
        values = (
            pl.Series(name, each * panel.unit + 0.0, nan_to_null=True) for name, each in columns.items()
        )
        return pl.DataFrame([names, panel.calendar.times(panel.periods(places, 0)), *values])

    @cached_property
    def table(self) -> pl.DataFrame:
        return self._frame(self._described.pairs.targets, **self._columns)

    @cached_property
    def _earlier(self) -> np.ndarray:
        """For each forecast, its place in the last `horizon` periods of history. A shorter history repeats."""
        panel, owners = self.basis.panel, self._described.owners
        backs = np.tile(np.arange(self.horizon)[::-1], len(panel.names))
        return panel.ends[owners] - 1 - backs % panel.lengths[owners]

    def _fitted(self) -> np.ndarray:
        """What stands in for the history's gaps."""
        panel = self.basis.panel
        if not self.outlook:
            return panel.filled
        return np.where(self.basis.is_patterned[panel.owners], self.outlook.fitted(), panel.filled)

    def _drivers(self, total: float, total_before: float) -> list[Driver]:
        basis, described, values = self.basis, self._described, self._columns["value"]
        patterned = basis.is_patterned[described.owners]
        by_trees = (np.array(self.methods) == TREES)[described.owners]
        effects = []
        if self.outlook:
            put_back = self.outlook.as_before(values, described.pairs.targets, self._earlier)
            effects += effects_of(values, put_back, patterned & by_trees)
        if not patterned.all() and self.backtest.transform != "none":
            effects += effects_of(values, described.as_before(values, self._earlier), ~(patterned & by_trees))
        in_units = [(cause, effect * basis.panel.unit) for cause, effect in effects]
        return rank_drivers(in_units, total, total_before, basis.panel.calendar, basis.season)

    def _drawn(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The recent history and the contrasting forecasts of the largest series, as many as a page can hold."""
        basis, panel, described = self.basis, self.basis.panel, self._described
        periods = max(PERIODS_DRAWN, 3 * self.horizon)
        count = min(MOST_SERIES_DRAWN, max(MOST_POINTS_DRAWN // (periods + 3 * self.horizon), 1))
        sizes = np.bincount(described.owners, np.abs(self._columns["value"]))
        is_drawn = np.zeros(len(sizes), bool)
        is_drawn[np.argsort(-sizes, kind="stable")[:count]] = True
        ages = panel.ends[panel.owners] - np.arange(len(panel.actual))
        places = np.flatnonzero(is_drawn[panel.owners] & (ages > 0) & (ages <= periods))
        history = self._frame(places, value=basis.as_given[places])
        rows = (is_drawn & ~basis.is_patterned)[described.owners]
        contrasts = self._baselines(set(CONTRASTS) if rows.any() else set())
        floored = {name: np.maximum(each, self._floors)[rows] for name, each in contrasts.items()}
        return history, self._frame(described.pairs.targets[rows], **floored)

    @property
    def _periods_since_backtest(self) -> int:
        last = self.backtest.last_period
        return 0 if last is None else max(int(self.basis.panel.last_periods.max()) - last, 0)

    def result(self) -> Forecast:
        basis, panel, backtest = self.basis, self.basis.panel, self.backtest
        values, lower, upper = self._columns.values()
        interval = total_bounds(values, (lower, upper), self._described.owners, backtest.correlations)
        total, total_lower, total_upper = (float(each * panel.unit) for each in (values.sum(), *interval))
        before = np.where(np.isnan(basis.as_given), self._fitted(), basis.as_given)[self._earlier]
        total_before = float(before.sum() * panel.unit)
        history, contrasts = self._drawn()
        named = list(zip(panel.names, self.methods, strict=True))
        return Forecast(
            target=self.roles.target,
            frequency=panel.calendar.frequency,
            season_length=basis.season,
            transform="ratio" if basis.is_patterned.all() else backtest.transform,
            level=self.level,
            total=total,
            total_lower=total_lower,
            total_upper=total_upper,
            total_before=total_before,
            estimated_before=float(np.isnan(basis.as_given[self._earlier]).mean()),
            drivers=self._drivers(total, total_before),
            baselines={
                method: [name for name, used in named if used == method]
                for method in dict.fromkeys(self.methods)
                if method != TREES
            },
            backtest_origins=backtest.origins,
            backtest=backtest.scores,
            backtest_coverage=backtest.coverage,
            periods_since_backtest=self._periods_since_backtest,
            _period_name=panel.calendar.period_name,
            _patterned=int(basis.is_patterned.sum()),
            _table=self.table,
            _history=history,
            _contrasts=contrasts,
            notices=self.notices,
        )
