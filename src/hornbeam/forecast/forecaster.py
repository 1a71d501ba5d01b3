"""Fitting, updating, saving and asking a forecaster."""

import io
import json
import os
import zipfile
from collections.abc import Sequence
from copy import copy
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
import polars as pl

from ..atomic import replacing
from ..errors import HornbeamError, count_of, listing, quote
from ..kernels.series import ERROR_SCALE
from ..model import storage
from ..model.name_hints import is_named_as_time
from ..model.validation import require
from ..progress import notify
from ..tables.cells import cells_of
from ..tables.encoding import describe
from ..tables.reading.names import resolve_name, resolve_names
from ..tables.reading.options import ReadOptions
from ..tables.reading.sources import as_table
from ..train.options import check, is_amount, is_whole, is_word
from .backtest import Backtest, Score, run_backtest
from .calendar import Calendar, infer_calendar
from .methods import FLAT, LINEAR, TREES, Trees, baselines
from .panel import Roles, detect_season, lay_out
from .results import Forecast
from .views import TRANSFORMS, Pairs, View

FORMAT, VERSION = "hornbeam-forecaster", 1
TRAINING_ROWS, TRAINING_TREES = 160_000, 50
LONGEST_HORIZON = 2000
SERIES_DRAWN = 12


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
        check(
            "season_length",
            season_length,
            season_length is None or (is_whole(season_length, 1) and season_length <= 10_000),
            "None or a whole number from 1 to 10,000",
        )
        check("level", level, is_amount(level) and 0 < level < 1, "a share between 0 and 1, such as 0.9")
        check(
            "transform",
            transform,
            transform is None or is_word(transform, "auto", *TRANSFORMS),
            f"auto, {', '.join(TRANSFORMS)}",
        )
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
        wanted = [
            name
            for name in (target, time, series, *([inputs] if isinstance(inputs, str) else inputs))
            if name
        ]
        table = as_table(data, ReadOptions(only=wanted if time else (), **reading)).frame
        target = resolve_name(target, table.columns)
        series = series and resolve_name(series, table.columns)
        time = resolve_name(time, table.columns) if time else _guess_time(table, target, series)
        if time is None:
            notify(
                "There is no time column, so the rows are taken as consecutive periods. "
                "Pass --time to name one."
            )
            time = "period"
            table = table.with_columns(period=pl.int_range(1, pl.len() + 1).over(series or pl.lit(0)))
        self._roles = Roles(target, time, series, tuple(resolve_names(inputs, table.columns)))
        if cells_of(table[target], target).kind != "number":
            raise HornbeamError(
                f"The target {quote(target)} does not hold numbers, so it cannot be forecast."
            )
        table = self._usable(table)
        self._calendar = infer_calendar(cells_of(table[time], time), time)
        self._keep(table)
        self.season_length_ = self.season_length or self._calendar.season or detect_season(self._panel)
        season = self.season_length_
        return self._train(self.horizon or min(max(season * 3 // 2 if season > 4 else 2 * season, 6), 60))

    def _usable(self, table: pl.DataFrame) -> pl.DataFrame:
        roles = self._roles
        names = list(dict.fromkeys(filter(None, (roles.target, roles.time, roles.series, *roles.inputs))))
        if (undated := cells_of(table[roles.time], roles.time).is_missing()).any():
            notify(
                f"Left out {count_of(int(undated.sum()), 'row')} where the time {quote(roles.time)} is "
                "missing."
            )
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
        new = as_table(data, ReadOptions(**reading)).frame
        roles = self._roles
        width = self._panel.inputs.shape[1]
        if absent := [
            name for name in self._table.columns if name not in new.columns and name != roles.target
        ]:
            raise HornbeamError(f"The new rows lack the columns {listing(absent)}.")
        new = self._usable(
            new if roles.target in new.columns else new.with_columns(pl.lit(None).alias(roles.target))
        )
        keys = [name for name in (roles.series, roles.time) if name]
        if new.select(keys).is_duplicated().any():
            raise HornbeamError("A time appears more than once in the new rows of one series.")
        old = self._table
        self._keep(
            pl.concat([old, new], how="vertical_relaxed").unique(keys, keep="last", maintain_order=True)
        )
        if self._panel.inputs.shape[1] != width:
            self._keep(old)
            raise HornbeamError(
                f"The inputs {listing(roles.inputs)} have a level that training never saw. Call fit again."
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
        pairs = Pairs(
            np.repeat(panel.ends - 1, horizon), np.tile(np.arange(1, horizon + 1), len(panel.names))
        )
        if self._roles.inputs and (
            (panel.ends + horizon > panel.starts[1:]).any()
            or np.isnan(panel.inputs[pairs.origins + pairs.steps]).any()
        ):
            raise HornbeamError(
                f"The inputs {listing(self._roles.inputs)} are not known for all {horizon} steps ahead. "
                "Add those rows, with the target empty."
            )
        described = self._view(backtest.transform).describe(pairs)
        view, owners = described.view, described.owners
        forecasts = {TREES: self._trees.predict(described)} | baselines(
            self._view("difference").describe(pairs), backtest.horizon
        )
        chosen = np.array([list(forecasts).index(self._chosen.get(str(name), TREES)) for name in panel.names])
        values = np.array(list(forecasts.values()))[chosen[owners], np.arange(len(owners))]
        # Only a series that heads for zero along a line may cross it.
        floors = np.where(
            (view.lows >= 0)[owners]
            & ((chosen[owners] != list(forecasts).index(LINEAR)) | (view.lows == 0)[owners]),
            0,
            -np.inf,
        )
        values = np.maximum(values, floors)
        reach = backtest.reach(self.level, pairs.steps) * described.facts[:, ERROR_SCALE]
        lower, upper = (
            view.backward(view.forward(values, owners) + sign * reach, owners) for sign in (-1, 1)
        )
        names = pl.Series("series", panel.names, strict=False)
        frame = pl.DataFrame([names.gather(owners), panel.calendar.times(panel.periods(*pairs))])
        table = frame.with_columns(
            value=values, lower=np.minimum(np.maximum(lower, floors), values), upper=np.maximum(upper, values)
        )

        drawn = owners < SERIES_DRAWN
        places = np.flatnonzero((panel.owners < SERIES_DRAWN) & ~np.isnan(panel.actual))
        places = places[panel.ends[panel.owners[places]] - places <= max(300, 4 * horizon)]
        history = pl.DataFrame(
            [
                names.gather(panel.owners[places]),
                panel.calendar.times(panel.periods(places, 0)),
                pl.Series("value", panel.actual[places]),
            ]
        )
        contrasts = pl.concat(
            [
                frame.with_columns(method=pl.lit(name), value=forecasts[name]).filter(drawn)
                for name in (LINEAR, FLAT)
            ]
        )
        return Forecast(
            self._roles.target,
            panel.calendar.frequency,
            self.season_length_,
            backtest.transform,
            self.level,
            backtest.origins,
            backtest.scores,
            table,
            history,
            contrasts,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the forecaster, with the history that it forecasts from, for `hornbeam.load`."""
        self._check_fitted()
        header = {
            "format": FORMAT,
            "version": VERSION,
            "parameters": {
                "season_length": self.season_length and int(self.season_length),
                "level": self.level,
                "horizon": self.horizon and int(self.horizon),
                "transform": self.transform,
            },
            "roles": asdict(self._roles),
            "calendar": asdict(self._calendar),
            "season_length": int(self.season_length_),
            "backtest": asdict(self.backtest_),
            "chosen": self._chosen,
            "trust": self._trees.trust,
        }
        history, trees = io.BytesIO(), io.BytesIO()
        self._table.write_parquet(history)
        if self._trees.model:
            storage.write_model(self._trees.model, trees)
        with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
            for name, content in (
                (storage.HEADER, json.dumps(header).encode()),
                ("history.parquet", history.getvalue()),
                ("trees", trees.getvalue()),
            ):
                archive.writestr(zipfile.ZipInfo(name), content)

    @classmethod
    def read(cls, archive: zipfile.ZipFile, header: dict[str, Any]) -> "Forecaster":
        forecaster, model = cls(**header["parameters"]), None
        forecaster._roles = replace(roles := Roles(**header["roles"]), inputs=tuple(roles.inputs))
        forecaster._calendar = Calendar(**header["calendar"])
        forecaster._keep(pl.read_parquet(archive.read("history.parquet")))
        forecaster.season_length_ = cls(header["season_length"]).season_length or 1
        forecaster.backtest_ = replace(
            backtest := Backtest(**header["backtest"]),
            scores=[Score(**each) for each in header["backtest"]["scores"]],
        )
        forecaster._chosen = dict(header["chosen"])
        if content := archive.read("trees"):
            with storage.opened(
                io.BytesIO(content), "inside the forecaster", {storage.FORMAT: storage.VERSION}
            ) as opened:
                model = storage.read_model(*opened)
        forecaster._trees = Trees(model, float(header["trust"]))
        require(backtest.transform in TRANSFORMS, "the transform is unknown")
        return forecaster


def _check_horizon(horizon: Any) -> None:
    check(
        "horizon",
        horizon,
        is_whole(horizon, 1) and horizon <= LONGEST_HORIZON,
        f"a whole number from 1 to {LONGEST_HORIZON:,}",
    )


def _guess_time(table: pl.DataFrame, target: str, series: str | None) -> str | None:
    others = {name: dtype for name, dtype in table.schema.items() if name not in (target, series)}
    found = [name for name, dtype in others.items() if dtype in (pl.Date, pl.Datetime)]
    found = (
        found
        or [name for name in others if is_named_as_time(name)]
        or [name for name, dtype in others.items() if dtype.is_numeric() and len(others) == 1]
    )
    if len(found) > 1:
        raise HornbeamError(f"Several columns could be the time: {listing(found)}. Name one with --time.")
    return found[0] if found else None
