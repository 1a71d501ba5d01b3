"""Fitting, updating and asking a forecaster."""

import os
import zipfile
from collections.abc import Sequence
from copy import copy
from itertools import count
from typing import Any, Self

import numpy as np
import polars as pl

from ..kernels.series import ERROR_SCALE
from ..problem.name_hints import is_named_as_time
from ..support.checks import check, is_amount, is_whole, is_word
from ..support.errors import HornbeamError, count_of, listing, quote
from ..support.progress import notify
from ..tables.cells import cells_of
from ..tables.encoding import describe
from ..tables.reading.names import resolve_name, resolve_names
from ..tables.reading.options import ReadOptions
from ..tables.reading.sources import as_table
from .backtest import run_backtest
from .calendar import infer_calendar
from .forecast_result import Forecast
from .methods import FLAT, LINEAR, TREES, Trees, baselines, pick
from .panel import Panel, Roles, detect_season, lay_out
from .saving import Saved, read_saved, write_saved
from .views import TRANSFORMS, Described, Pairs, View

TRAINING_ROWS, TRAINING_TREES = 160_000, 50
LONGEST_HORIZON = 2000
LONGEST_SEASON = 10_000
SERIES_DRAWN = 12
PERIODS_DRAWN = 300


class Forecaster:
    """Pooled extra trees on scaled changes, checked against simple baselines by a rolling backtest.

    `transform` is "difference", "rate", "log", "none" or "auto". `horizon` is how far ahead to train; asking
    `predict` for more trains again.
    """

    def __init__(
        self,
        season_length: int | None = None,
        level: float = 0.9,
        *,
        horizon: int | None = None,
        transform: str | None = "auto",
    ) -> None:
        _check_season(season_length)
        check("level", level, is_amount(level) and 0 < level < 1, "a share between 0 and 1, such as 0.9")
        is_known = transform is None or is_word(transform, "auto", *TRANSFORMS)
        check("transform", transform, is_known, f"auto, {', '.join(TRANSFORMS)}")
        _check_horizon(1 if horizon is None else horizon)
        self.season_length = season_length
        self.level = level
        self.horizon = horizon
        self.transform = transform or "auto"

    def fit(
        self,
        data: Any,
        *,
        target: str,
        time: str | None = None,
        series: str | None = None,
        inputs: Sequence[str] = (),
        **reading: Any,
    ) -> Self:
        """`data` is a long table: a frame, a path or a database URL.

        `inputs` are known ahead, such as a price. Give their future values in rows with no target, or to `predict`.
        """
        input_names = [inputs] if isinstance(inputs, str) else inputs
        wanted = [name for name in (target, time, series, *input_names) if name]
        table = as_table(_with_time_index(data), ReadOptions(only=wanted if time else (), **reading)).frame
        target = resolve_name(target, table.columns)
        series = series and resolve_name(series, table.columns)
        time = resolve_name(time, table.columns) if time else _guess_time(table, target, series)
        if time is None:
            notify(
                "There is no time column, so the rows are taken as consecutive periods. "
                "Pass --time to name one."
            )
            time = next(
                name for name in (f"period{'_' * marks}" for marks in count()) if name not in table.columns
            )
            table = table.with_columns(pl.int_range(1, pl.len() + 1).over(series or pl.lit(0)).alias(time))
        self._roles = Roles(target, time, series, tuple(resolve_names(inputs, table.columns)))
        if cells_of(table[target], target).kind != "number":
            raise HornbeamError(
                f"The target {quote(target)} does not hold numbers, so it cannot be forecast."
            )
        table = self._usable(table)
        self._calendar = infer_calendar(cells_of(table[time], time), time)
        self._keep(table)
        self.season_length_ = self.season_length or self._calendar.season or detect_season(self._panel)
        return self._train(self.horizon or _usual_horizon(self.season_length_))

    def _usable(self, table: pl.DataFrame) -> pl.DataFrame:
        roles = self._roles
        names = list(dict.fromkeys(filter(None, (roles.target, roles.time, roles.series, *roles.inputs))))
        undated = cells_of(table[roles.time], roles.time).is_missing()
        if undated.any():
            rows = count_of(int(undated.sum()), "row")
            notify(f"Left out {rows} where the time {quote(roles.time)} is missing.")
        return pl.DataFrame([table[name] for name in names]).filter(~undated)

    def _keep(self, table: pl.DataFrame) -> None:
        columns = [describe(name, cells_of(table[name], name)) for name in self._roles.inputs]
        self._panel = lay_out(table, self._roles, self._calendar, columns)
        self._table = table

    def _train(self, horizon: int) -> Self:
        self.backtest_ = run_backtest(self._panel, self.season_length_, horizon, self.transform)
        self._chosen = dict(zip(map(str, self._panel.names), self.backtest_.chosen, strict=True))
        self._trees = Trees.fit(self._view(self.backtest_.transform), horizon, TRAINING_ROWS, TRAINING_TREES)
        return self

    def _view(self, transform: str) -> View:
        return View(self._panel, transform, self.season_length_, self._panel.ends)

    def _check_fitted(self) -> None:
        if not hasattr(self, "_trees"):
            raise HornbeamError("This Forecaster is not fitted yet. Call fit first.")

    def update(self, data: Any, **reading: Any) -> Self:
        """Add observations, or replace those at the same times. The trees stay; call `fit` to retrain them."""
        self._check_fitted()
        new = as_table(_with_time_index(data), ReadOptions(**reading)).frame
        roles = self._roles
        width = self._panel.inputs.shape[1]
        absent = [name for name in self._table.columns if name not in new.columns and name != roles.target]
        if absent:
            raise HornbeamError(f"The new rows lack the columns {listing(absent)}.")
        if roles.target not in new.columns:
            new = new.with_columns(pl.lit(None).alias(roles.target))
        new = self._usable(new)
        keys = [name for name in (roles.series, roles.time) if name]
        if new.select(keys).is_duplicated().any():
            raise HornbeamError("A time appears more than once in the new rows of one series.")
        old = self._table
        both = pl.concat([old, new], how="vertical_relaxed")
        self._keep(both.unique(keys, keep="last", maintain_order=True))
        if self._panel.inputs.shape[1] != width:
            self._keep(old)
            raise HornbeamError(
                f"The inputs {listing(roles.inputs)} have a level or a gap that training never saw. Call fit again."
            )
        return self

    def predict(self, horizon: int, future: Any = None) -> pl.DataFrame:
        """A frame with `series`, `time`, `value`, `lower` and `upper`. `future` holds the coming rows' inputs."""
        return self.forecast(horizon, future).table

    def forecast(self, horizon: int, future: Any = None) -> Forecast:
        """The forecast together with its backtest."""
        self._check_fitted()
        _check_horizon(horizon)
        if future is not None:
            return copy(self).update(future).forecast(horizon)
        if horizon > self.backtest_.horizon:
            self._train(horizon)
        panel, backtest = self._panel, self.backtest_
        pairs = Pairs.every_step(panel.ends - 1, horizon)
        self._check_inputs(pairs, horizon)
        described = self._view(backtest.transform).describe(pairs)
        raw = self._view("difference").describe(pairs)
        forecasts = {TREES: self._trees.predict(described)} | baselines(raw, backtest.horizon)
        names = pl.Series("series", panel.names, strict=False)
        keys = pl.DataFrame([names.gather(described.owners), panel.calendar.times(panel.periods(*pairs))])
        drawn = described.owners < SERIES_DRAWN
        contrasts = [
            keys.with_columns(method=pl.lit(name), value=forecasts[name]).filter(drawn)
            for name in (LINEAR, FLAT)
        ]
        return Forecast(
            target=self._roles.target,
            frequency=panel.calendar.frequency,
            season_length=self.season_length_,
            transform=backtest.transform,
            level=self.level,
            backtest_origins=backtest.origins,
            backtest=backtest.scores,
            _table=keys.with_columns(**self._with_intervals(described, forecasts)),
            _history=_drawn_history(panel, names, max(PERIODS_DRAWN, 4 * horizon)),
            _contrasts=pl.concat(contrasts),
        )

    def _check_inputs(self, pairs: Pairs, horizon: int) -> None:
        if not self._roles.inputs:
            return
        panel = self._panel
        if (panel.ends + horizon > panel.starts[1:]).any() or np.isnan(panel.inputs[pairs.targets]).any():
            raise HornbeamError(
                f"The inputs {listing(self._roles.inputs)} are not known for all {horizon} steps ahead. "
                "Add those rows, with the target empty."
            )

    def _with_intervals(
        self, described: Described, forecasts: dict[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        """The columns `value`, `lower` and `upper`, by each series' chosen method."""
        view, owners = described.view, described.owners
        methods = [self._chosen.get(str(name), TREES) for name in self._panel.names]
        # Only a series that heads for zero along a line may cross it.
        is_line = np.array([method == LINEAR for method in methods])
        has_floor = (view.lows == 0) | ((view.lows > 0) & ~is_line)
        floors = np.where(has_floor, 0, -np.inf)[owners]
        values = np.maximum(pick(forecasts, methods, owners), floors)
        reach = self.backtest_.reach(self.level, described.pairs.steps) * described.facts[:, ERROR_SCALE]
        centres = view.forward(values, owners)
        lower = np.maximum(view.backward(centres - reach, owners), floors)
        upper = view.backward(centres + reach, owners)
        return {"value": values, "lower": np.minimum(lower, values), "upper": np.maximum(upper, values)}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the forecaster, with the history that it forecasts from, for `hornbeam.load`."""
        self._check_fitted()
        parameters = {
            "season_length": self.season_length,
            "level": self.level,
            "horizon": self.horizon,
            "transform": self.transform,
        }
        saved = Saved(
            parameters=parameters,
            roles=self._roles,
            calendar=self._calendar,
            season_length=self.season_length_,
            backtest=self.backtest_,
            chosen=self._chosen,
            trees=self._trees,
            history=self._table,
        )
        write_saved(saved, path)

    @classmethod
    def read(cls, archive: zipfile.ZipFile, header: dict[str, Any]) -> "Forecaster":
        saved = read_saved(archive, header)
        _check_season(saved.season_length)
        forecaster = cls(**saved.parameters)
        forecaster._roles = saved.roles
        forecaster._calendar = saved.calendar
        forecaster._keep(saved.history)
        forecaster.season_length_ = saved.season_length or 1
        forecaster.backtest_ = saved.backtest
        forecaster._chosen = saved.chosen
        forecaster._trees = saved.trees
        _check_horizon(saved.backtest.horizon)
        return forecaster


def _check_season(season: int | None) -> None:
    is_valid = season is None or (is_whole(season, 1) and season <= LONGEST_SEASON)
    check("season_length", season, is_valid, f"None or a whole number from 1 to {LONGEST_SEASON:,}")


def _check_horizon(horizon: int) -> None:
    is_valid = is_whole(horizon, 1) and horizon <= LONGEST_HORIZON
    check("horizon", horizon, is_valid, f"a whole number from 1 to {LONGEST_HORIZON:,}")


def _usual_horizon(season: int) -> int:
    steps = season * 3 // 2 if season > 4 else 2 * season
    return min(max(steps, 6), 60)


def _drawn_history(panel: Panel, names: pl.Series, periods: int) -> pl.DataFrame:
    places = np.flatnonzero((panel.owners < SERIES_DRAWN) & ~np.isnan(panel.actual))
    places = places[panel.ends[panel.owners[places]] - places <= periods]
    times = panel.calendar.times(panel.periods(places, 0))
    return pl.DataFrame([names.gather(panel.owners[places]), times, pl.Series("value", panel.actual[places])])


def _with_time_index(data: Any) -> Any:
    """pandas users often keep the time in the index."""
    index = getattr(data, "index", None)
    is_time = type(index).__name__ in ("DatetimeIndex", "PeriodIndex")
    return data.reset_index() if is_time and data.index.name not in data.columns else data


def _guess_time(table: pl.DataFrame, target: str, series: str | None) -> str | None:
    others = {name: dtype for name, dtype in table.schema.items() if name not in (target, series)}
    found = [name for name in others if _holds_dates(table[name])]
    if not found:
        found = [name for name in others if is_named_as_time(name)]
    if not found and len(others) == 1:
        found = [name for name, dtype in others.items() if dtype.is_numeric()]
    if len(found) > 1:
        raise HornbeamError(f"Several columns could be the time: {listing(found)}. Name one with --time.")
    return found[0] if found else None


def _holds_dates(column: pl.Series) -> bool:
    may = column.dtype in (pl.Date, pl.Datetime, pl.String)
    return may and cells_of(column.drop_nulls().head(100), column.name).kind == "date"
