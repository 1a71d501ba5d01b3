"""From a user's source to a table of a target, a time, perhaps a series, and inputs."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import polars as pl

from ..problem.name_hints import is_named_as_time
from ..support.errors import HornbeamError, count_of, listing, quote
from ..support.interface import option
from ..support.progress import notify
from ..tables.cells import cells_of
from ..tables.reading.names import resolve_name, resolve_names
from ..tables.reading.options import ReadOptions
from ..tables.reading.sources import as_table
from .panel import Roles
from .spellings import joined_dates, not_periods, part_named, spelt_dates
from .zones import at_midnights, with_zone


class Source:
    """A file, a database or a frame, read once."""

    def __init__(self, data: Any, options: ReadOptions) -> None:
        table = as_table(_with_time_index(data), options)
        self.frame, self.habits = table.frame, dict(table.habits)

    def roles(self, target: str, time: Sequence[str], series: str | None, inputs: Sequence[str]) -> Roles:
        columns = self.frame.columns
        target, series = resolve_name(target, columns), series and resolve_name(series, columns)
        input_names = tuple(resolve_names(inputs, columns))
        names = resolve_names(time, columns) or _guess_time(
            self.frame.drop({target, series or target}), input_names
        )
        if cells_of(self.frame[target], target).kind != "number":
            raise HornbeamError(
                f"The target {quote(target)} does not hold numbers, so it cannot be forecast."
            )
        if len(names) == 1:
            return Roles(target, names[0], series, input_names)
        spare = next(name for name in (f"period{'_' * marks}" for marks in count()) if name not in columns)
        if not names:
            notify(
                "There is no time column, so the rows are taken as consecutive periods. "
                f"Pass {option('time')} to name one."
            )
            self.frame = self.frame.with_columns(
                pl.int_range(1, pl.len() + 1).over(series or pl.lit(0)).alias(spare)
            )
        return Roles(target, spare, series, input_names, tuple(names))

    def first_rows(self, roles: Roles, zone: str | None) -> pl.DataFrame:
        times = self._times(roles)
        dates = spelt_dates(times)
        if dates is None and cells_of(times, roles.time).kind != "number":
            raise not_periods(times)
        if dates is None and zone:
            raise HornbeamError(
                f"The time column {quote(roles.time)} holds no dates, so {option('time_zone')} does not apply."
            )
        if dates is not None:
            dates = with_zone(dates, zone) if zone else at_midnights(dates)
        return self._rows(roles, times if dates is None else dates)

    def more_rows(self, roles: Roles, earlier: pl.Series) -> pl.DataFrame:
        """With times of the same kind as the `earlier` ones."""
        needed = filter(None, (*(roles.time_parts or [roles.time]), roles.series, *roles.inputs))
        if absent := [name for name in needed if name not in self.frame.columns]:
            raise HornbeamError(f"The new rows lack the columns {listing(absent)}.")
        if roles.target not in self.frame.columns:
            self.frame = self.frame.with_columns(pl.lit(None, pl.Float64).alias(roles.target))
        times = self._times(roles)
        is_dated = cells_of(earlier.head(1), roles.time).kind == "date"
        dates = spelt_dates(times, is_expected=True) if is_dated else None
        if dates is None and (is_dated or cells_of(times, roles.time).kind != "number"):
            raise HornbeamError(
                f"The forecaster was fitted on {'dates' if is_dated else 'period numbers'} in {quote(roles.time)}, "
                "and the new rows hold something else there. Convert the column first."
            )
        if dates is None:
            return self._rows(roles, times)
        if zone := getattr(earlier.dtype, "time_zone", None):
            return self._rows(roles, with_zone(dates, zone).cast(earlier.dtype))
        if getattr(dates.dtype, "time_zone", None):
            dates = at_midnights(dates).dt.replace_time_zone(None)
        return self._rows(roles, dates)

    def _times(self, roles: Roles) -> pl.Series:
        if roles.time_parts:
            return joined_dates(self.frame, roles.time_parts).alias(roles.time)
        return self.frame[roles.time]

    def _rows(self, roles: Roles, times: pl.Series) -> pl.DataFrame:
        names = dict.fromkeys(filter(None, (roles.target, roles.time, roles.series, *roles.inputs)))
        undated = cells_of(times, roles.time).is_missing()
        if undated.all():
            raise HornbeamError(f"The time {quote(roles.time)} is missing in every row.")
        if undated.any():
            notify(
                f"Left out {count_of(int(undated.sum()), 'row')} where the time {quote(roles.time)} is missing."
            )
        frame = self.frame.with_columns(times.alias(roles.time))
        return pl.DataFrame([frame[name] for name in names]).filter(~undated)


def _with_time_index(data: Any) -> Any:
    """pandas users often keep the time in the index."""
    index = getattr(data, "index", None)
    is_time = type(index).__name__ in ("DatetimeIndex", "PeriodIndex")
    return data.reset_index() if is_time and data.index.name not in data.columns else data


def _guess_time(others: pl.DataFrame, inputs: Sequence[str]) -> list[str]:
    """One column, the parts of a date, or none."""
    dated = [name for name in others.columns if spelt_dates(others[name].drop_nulls().head(100)) is not None]
    named = [name for name in others.columns if is_named_as_time(name) and name not in inputs]
    # A number that could spell a date counts only if nothing else does, and its name agrees.
    found = [name for name in dated if not others[name].dtype.is_numeric()]
    found = found or [name for name in dated if name in named]
    parts = {part_named(name): name for name in others.columns if part_named(name) and name not in inputs}
    if not found and "year" in parts:
        for finer in (["month", "day", "hour"], ["month", "day"], ["week"], ["month"], ["quarter"]):
            if all(part in parts for part in finer):
                return [parts[part] for part in ("year", *finer)]
    found = found or named
    if not found and others.width == 1:
        found = [name for name, dtype in others.schema.items() if dtype.is_numeric() and name not in inputs]
    if len(found) > 1:
        raise HornbeamError(
            f"Several columns could be the time: {listing(found)}. Pass {option('time')} to name one."
        )
    return found
