"""Fitting, updating and asking a forecaster."""

import os
import zipfile
from collections.abc import Callable, Sequence
from copy import copy
from operator import call
from pathlib import Path
from typing import Any, Self

import polars as pl

from ..model import storage
from ..model.archive import opened
from ..support.checks import check, is_amount, is_whole, is_word
from ..support.errors import HornbeamError, listing, quote
from ..support.interface import worded
from ..support.progress import collecting_notices, notify
from ..support.threads import in_order, thread_count
from ..tables.cells import cells_of
from ..tables.encoding import describe
from ..tables.reading.options import ReadOptions
from .backtest import run_backtest
from .basis import Basis
from .forecast_result import Forecast
from .frequency import detect_season, infer_calendar
from .methods import TREES, Trees
from .panel import lay_out
from .patterns.dates import public_holidays
from .patterns.outlook import Outlook
from .patterns.trees import FULL, Correction
from .periods import GAPS, SUMS, Rows, add_up, gaps_look_like_zeros, gaps_note, on_the_grid
from .projection import Projection
from .saving import FORMAT, VERSION, Saved, read_saved, write_saved
from .table import Source
from .views import TRANSFORMS
from .zones import check_zone

TRAINING_ROWS, TRAINING_TREES = 160_000, 50
MOST_PLACES_AT_ONCE = 1_000_000
"""On a larger grid, running the backtest beside the final fit would cost too much memory."""
LONGEST_HORIZON = 2000
LONGEST_SEASON = 10_000


class Forecaster:
    """Trees pooled over all series, checked against simple baselines by a rolling backtest.

    Hourly to weekly series, sparse ones and short ones are forecast as a level times its patterns; the others by
    their changes, which a `transform` of "difference", "rate", "log" or "none" also asks for. `horizon` is how far
    ahead to train; asking `predict` for more trains again. `holidays` is a country, such as "US" or "DE-BY".
    """

    def __init__(
        self,
        season_length: int | None = None,
        level: float = 0.9,
        *,
        horizon: int | None = None,
        transform: str | None = "auto",
        holidays: str | None = None,
    ) -> None:
        _check_season(season_length)
        check("level", level, is_amount(level) and 0 < level < 1, "a share between 0 and 1, such as 0.9")
        is_known = transform is None or is_word(transform, "auto", *TRANSFORMS)
        check("transform", transform, is_known, f"auto, {', '.join(TRANSFORMS)}")
        _check_horizon(1 if horizon is None else horizon)
        check("holidays", holidays, isinstance(holidays, str | None), 'None or a country, such as "US"')
        if holidays:
            public_holidays(holidays, range(0))
        self.holidays = holidays
        self.season_length = season_length
        self.level = level
        self.horizon = horizon
        self.transform = transform or "auto"

    def fit(
        self,
        data: Any,
        *,
        target: str,
        time: str | Sequence[str] | None = None,
        series: str | None = None,
        inputs: Sequence[str] = (),
        sum_by: str | None = None,
        gaps: str = "auto",
        time_zone: str | None = None,
        **reading: Any,
    ) -> Self:
        """`data` is a long table: a frame, a path or a database URL.

        `inputs` are known ahead, such as a price. Give their future values in rows with no target, or to `predict`.
        `sum_by` adds rows up by a period, such as "day". `gaps` says whether an absent row is "zero" or "missing".
        """
        check("sum_by", sum_by, sum_by is None or is_word(sum_by, *SUMS), f"None, {', '.join(SUMS)}")
        check("gaps", gaps, is_word(gaps, *GAPS), ", ".join(GAPS))
        if time_zone is not None:
            check_zone(time_zone)
        times, inputs = ([each] if isinstance(each, str) else list(each or ()) for each in (time, inputs))
        wanted = [name for name in (target, *times, series, *inputs) if name]
        with collecting_notices() as self._notices:
            source = Source(data, ReadOptions(only=wanted if times else (), **reading))
            self._roles, self._habits = source.roles(target, times, series, inputs), source.habits
            table = source.first_rows(self._roles, time_zone)
        self._rows, self._is_first_version = Rows(sum_by), False
        summed = self._summed(table, [])
        self._calendar = infer_calendar(summed[self._roles.time])
        if self.holidays and self._calendar.unit == "number":
            raise HornbeamError(
                "Public holidays need dates, and the times are period numbers. Pass dates, or no holidays."
            )
        if gaps == "auto":
            is_zero = bool(sum_by) or gaps_look_like_zeros(summed, self._roles, self._calendar)
            gaps = "zero" if is_zero else "missing"
        self._rows = Rows(sum_by, gaps == "zero")
        self._keep(table)
        self.season_length_ = self.season_length or self._calendar.season or detect_season(self._panel)
        self._train(self.horizon or _usual_horizon(self.season_length_))
        return self._noted()

    def _summed(self, table: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
        return add_up(table, self._roles, self._rows.sum_by, notes) if self._rows.sum_by else table

    def _keep(self, table: pl.DataFrame) -> None:
        roles, are_zero = self._roles, self._rows.gaps_are_zero
        notes: list[str] = []
        rows = on_the_grid(self._summed(table, notes), roles, self._calendar, notes)
        columns = [describe(name, cells_of(table[name], name)) for name in roles.inputs]
        self._panel = lay_out(rows, roles, self._calendar, columns, are_zero)
        known = int((~cells_of(rows[roles.target], roles.target).is_missing()).sum())
        self._notes = list(filter(None, [*notes, gaps_note(self._panel, known, are_zero)]))
        self._table = table
        self._outlook: Outlook | None = None

    def _noted(self) -> Self:
        for note in self._notes:
            notify(note)
        return self

    def _basis(self, horizon: int) -> Basis:
        if self._is_first_version:
            return Basis.of_first_version(self._panel, self.season_length_, horizon)
        return Basis.of(self._panel, self.season_length_, self.holidays, self.transform, horizon)

    def _train(self, horizon: int) -> None:
        basis = self._basis(horizon)
        # Neither needs the other, and each spends much of its time on one core.
        tasks: list[Callable[[], Any]] = [
            lambda: run_backtest(basis, horizon, self.transform, self.level),
            lambda: Outlook.fit(basis.history(basis.panel.ends), FULL) if basis.is_patterned.any() else None,
        ]
        at_once = basis.is_patterned.all() and len(basis.panel.actual) <= MOST_PLACES_AT_ONCE
        self.backtest_, self._outlook = in_order(call, tasks, thread_count() if at_once else 1)
        self._chosen = dict(zip(map(str, self._panel.names), self.backtest_.chosen, strict=True))
        self._correction = self._outlook.correction if self._outlook else Correction([], 0.0, 0)
        self._trees = Trees(None, 0.0)
        if not basis.is_patterned.all():
            view = basis.view(self.backtest_.transform, basis.panel.ends)
            self._trees = Trees.fit(view, horizon, TRAINING_ROWS, TRAINING_TREES)

    def _check_fitted(self) -> None:
        if not hasattr(self, "_trees"):
            raise HornbeamError("This Forecaster is not fitted yet. Call fit first.")

    def update(self, data: Any, **reading: Any) -> Self:
        """Add observations, or replace those at the same times. The trees stay; call `fit` to retrain them."""
        self._check_fitted()
        roles, old = self._roles, self._table
        with collecting_notices() as self._notices:
            new = Source(data, ReadOptions(habits=self._habits, **reading)).more_rows(roles, old[roles.time])
        both = pl.concat([old, new], how="vertical_relaxed")
        before, new = both[: len(old)], both[len(old) :]
        columns = self._panel.input_causes
        kept = before.join(new, roles.keys, "anti", nulls_equal=True, maintain_order="left")
        self._keep(pl.concat([kept, new]))
        if self._panel.input_causes != columns:
            self._keep(old)
            raise HornbeamError(
                f"The inputs {listing(roles.inputs)} have a level or a gap that training never saw. Fit again."
            )
        return self._noted()

    def predict(self, horizon: int, future: Any = None) -> pl.DataFrame:
        """A frame with `series`, `time`, `value`, `lower` and `upper`. `future` holds the coming rows' inputs."""
        return self._project(horizon, future).table

    def forecast(self, horizon: int, future: Any = None) -> Forecast:
        """The forecast together with what drives it, and its backtest."""
        return self._project(horizon, future).result()

    def _project(self, horizon: int, future: Any) -> Projection:
        self._check_fitted()
        _check_horizon(horizon)
        if future is not None:
            return copy(self).update(future)._project(horizon, None)
        if horizon > self.backtest_.horizon:
            self._train(horizon)
        basis = self._basis(self.backtest_.horizon)
        if self._outlook is None and basis.is_patterned.any():
            self._outlook = Outlook.with_trees(basis.history(basis.panel.ends), self._correction)
        notes = list(basis.notes())
        for note in notes:
            notify(note)
        return Projection(
            basis=basis,
            roles=self._roles,
            horizon=horizon,
            level=self.level,
            backtest=self.backtest_,
            methods=[self._chosen.get(str(name), TREES) for name in self._panel.names],
            trees=self._trees,
            outlook=self._outlook,
            notices=(*self._notices, *self._notes, *notes),
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the forecaster, with the history that it forecasts from, for `hornbeam.load`."""
        self._check_fitted()
        parameters = {
            "season_length": self.season_length,
            "level": self.level,
            "horizon": self.horizon,
            "transform": self.transform,
            "holidays": self.holidays,
        }
        saved = Saved(
            parameters=parameters,
            roles=self._roles,
            calendar=self._calendar,
            season_length=self.season_length_,
            backtest=self.backtest_,
            chosen=self._chosen,
            trees=self._trees,
            correction=self._correction,
            rows=self._rows,
            habits=self._habits,
            is_first_version=self._is_first_version,
            history=self._table,
        )
        write_saved(saved, path)

    def differs_from(self, options: dict[str, Any]) -> list[str]:
        """The names of those of the constructor's and `fit`'s options that it was not fitted with."""
        roles, gaps = self._roles, "zero" if self._rows.gaps_are_zero else "missing"
        own: dict[str, list[Any]] = {
            "target": [roles.target],
            "time": [list(roles.time_parts) or [roles.time]],
            "series": [roles.series],
            "inputs": [list(roles.inputs)],
            "sum_by": [self._rows.sum_by],
            "gaps": [gaps, "auto"],
            "time_zone": [self._calendar.zone],
            "season_length": [self.season_length_],
        }
        return [
            name for name, value in options.items() if value not in (own.get(name) or [getattr(self, name)])
        ]

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Forecaster":
        formats = {FORMAT: VERSION, storage.FORMAT: storage.VERSION}
        with Path(path).open("rb") as file, opened(file, quote(path), formats) as (archive, header):
            if header["format"] != FORMAT:
                saving = worded(command="`hornbeam forecast --save`", python="Forecaster.save")
                raise HornbeamError(f"{quote(path)} holds a model, not a forecaster. Make one with {saving}.")
            return cls.read(archive, header)

    @classmethod
    def read(cls, archive: zipfile.ZipFile, header: dict[str, Any]) -> "Forecaster":
        saved = read_saved(archive, header)
        _check_season(saved.season_length)
        forecaster = cls(**saved.parameters)
        forecaster._roles = saved.roles
        forecaster._calendar = saved.calendar
        forecaster._rows = saved.rows
        forecaster._habits = saved.habits
        forecaster._is_first_version = saved.is_first_version
        forecaster._notices = []
        forecaster._keep(saved.history)
        forecaster.season_length_ = saved.season_length or 1
        forecaster.backtest_ = saved.backtest
        forecaster._chosen = saved.chosen
        forecaster._trees = saved.trees
        forecaster._correction = saved.correction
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
