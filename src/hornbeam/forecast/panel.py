"""A long table as series on a regular grid, laid end to end."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from ..model.schema import Column, Level
from ..support.errors import HornbeamError, quote
from ..support.interface import option
from ..tables.cells import cells_of
from ..tables.encoding import describe, encode
from .calendar import Calendar, sum_advice
from .drivers import Cause

MOST_GAPS = 20
"""Periods for each observation. Beyond it, the times are events and not a series."""
MOST_ZEROS = 2000
"""The same where an empty period means zero."""
MOST_INPUT_LEVELS = 30


@dataclass(frozen=True)
class Roles:
    target: str
    time: str
    series: str | None
    inputs: tuple[str, ...]
    time_parts: tuple[str, ...] = ()  # the columns that `time` was made of, such as a year and a month

    @property
    def keys(self) -> list[str]:
        """The columns that tell rows apart."""
        return [name for name in (self.series, self.time) if name]


@dataclass(frozen=True)
class Panel:
    names: list[Level | None]
    starts: np.ndarray  # (series + 1,): where each one's grid begins, future periods with inputs included
    ends: np.ndarray  # one past each one's last observation
    first_periods: np.ndarray
    actual: np.ndarray  # NaN in gaps
    inputs: np.ndarray  # (periods, columns), with each level of a category as a column
    input_causes: list[Cause]  # what each of those columns stands for
    calendar: Calendar
    unit: float = 1.0  # `actual` times this is in the user's units

    @cached_property
    def owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.names)), np.diff(self.starts))

    @cached_property
    def filled(self) -> np.ndarray:
        """Gaps on the straight line between their neighbours. No forecast starts in one, so none sees ahead."""
        known = np.flatnonzero(~np.isnan(self.actual))
        return np.interp(np.arange(len(self.actual)), known, self.actual[known])

    @cached_property
    def lows(self) -> np.ndarray:
        return np.fmin.reduceat(self.actual, self.starts[:-1])

    @cached_property
    def floors(self) -> np.ndarray:
        """A series that was never negative is never forecast below zero."""
        return np.where(self.lows >= 0, 0, -np.inf)

    @cached_property
    def is_count(self) -> np.ndarray:
        return (self.lows >= 0) & (self.totals(np.nan_to_num(self.actual) % 1) == 0) & (self.unit == 1)

    @property
    def lengths(self) -> np.ndarray:
        return self.ends - self.starts[:-1]

    @property
    def last_periods(self) -> np.ndarray:
        return self.first_periods + self.lengths - 1

    def totals(self, values: np.ndarray) -> np.ndarray:
        """For each series, the sum of a value at each of its places."""
        return np.add.reduceat(values, self.starts[:-1], dtype=np.float64)

    def reaching(self, steps: np.ndarray) -> "Panel":
        """With room on the grid for so many steps after each series' last observation."""
        starts = np.append(0, np.cumsum(np.maximum(np.diff(self.starts), self.lengths + steps)))
        moves = starts[:-1] - self.starts[:-1]
        places = np.arange(len(self.actual)) + moves[self.owners]
        actual, inputs = np.full(starts[-1], np.nan), np.full((starts[-1], self.inputs.shape[1]), np.nan)
        actual[places], inputs[places] = self.actual, self.inputs
        return replace(self, starts=starts, ends=self.ends + moves, actual=actual, inputs=inputs)

    def periods(self, origins: np.ndarray, steps: np.ndarray | int) -> np.ndarray:
        owners = self.owners[origins]
        return self.first_periods[owners] + origins - self.starts[owners] + steps


class _Rows(NamedTuple):
    """A table's rows, by series and then by time."""

    order: np.ndarray
    owners: np.ndarray  # places in `labels`
    periods: np.ndarray
    values: np.ndarray
    labels: list[Level | None]


def _sorted_rows(table: pl.DataFrame, roles: Roles, calendar: Calendar) -> _Rows:
    values = encode(Column(roles.target, "number"), cells_of(table[roles.target], roles.target))
    periods = calendar.periods(table[roles.time])
    owners = np.zeros(len(values), np.intp)
    labels: list[Level | None] = [roles.target]
    if roles.series:
        cells = cells_of(table[roles.series], roles.series).as_category()
        column = describe(roles.series, cells)
        owners, labels = encode(column, cells).astype(np.intp), [None, *column.levels]
    order = np.lexsort((periods, owners))
    return _Rows(order, owners[order], periods[order], values[order], labels)


def _check_rows(rows: _Rows, roles: Roles, calendar: Calendar) -> None:
    twins = np.flatnonzero((np.diff(rows.owners) == 0) & (np.diff(rows.periods) == 0))
    if len(twins):
        repeated = f"The time {calendar.times(rows.periods[twins[:1]])[0]} appears more than once"
        if roles.series:
            label = rows.labels[rows.owners[twins[0]]]
            raise HornbeamError(f"{repeated} in series {quote(label)}. {sum_advice()}")
        raise HornbeamError(
            f"{repeated}. Pass {option('series')} to name the column that tells series apart. Or: {sum_advice()}"
        )
    if np.isinf(rows.values).any():
        raise HornbeamError(f"The target {quote(roles.target)} contains infinity. Drop or cap those rows.")
    if np.isnan(rows.values).all():
        raise HornbeamError(f"The target {quote(roles.target)} is missing in every row.")


def lay_out(
    table: pl.DataFrame, roles: Roles, calendar: Calendar, input_columns: list[Column], gaps_are_zero: bool
) -> Panel:
    rows = _sorted_rows(table, roles, calendar)
    _check_rows(rows, roles, calendar)
    order, owners, periods, values, labels = rows
    known = ~np.isnan(values)
    present, first_known, counts = np.unique(owners[known], return_index=True, return_counts=True)
    firsts = periods[known][first_known]
    lasts = periods[known][first_known + counts - 1]
    finals = periods[np.searchsorted(owners, present, "right") - 1]
    if gaps_are_zero:
        lasts = np.full_like(lasts, lasts.max())
        finals = np.maximum(finals, lasts)
    if (lasts - firsts + 1).sum() > (MOST_ZEROS if gaps_are_zero else MOST_GAPS) * known.sum():
        raise HornbeamError(
            f"The times in {quote(roles.time)} are too uneven: nearly all periods are empty. {sum_advice()}"
        )
    starts = np.append(0, np.cumsum(finals - firsts + 1))
    numbers = np.searchsorted(present, owners).clip(max=len(present) - 1)
    kept = (present[numbers] == owners) & (periods >= firsts[numbers])
    places = (starts[numbers] + periods - firsts[numbers])[kept]
    inputs = [(column.name, each) for column in input_columns for each in _spread(column, table[column.name])]
    grid = np.full((starts[-1], 1 + len(inputs)), np.nan)
    ends = starts[:-1] + lasts - firsts + 1
    if gaps_are_zero:
        grid[np.arange(len(grid)) < np.repeat(ends, np.diff(starts)), 0] = 0
    grid[places] = np.column_stack([values, *(each[order] for _, each in inputs)])[kept]
    return Panel(
        names=[labels[owner] for owner in present],
        starts=starts,
        ends=ends,
        first_periods=firsts,
        actual=grid[:, 0].copy(),
        inputs=grid[:, 1:],
        input_causes=[Cause(name, is_input=True) for name, _ in inputs],
        calendar=calendar,
    )


def _spread(column: Column, series: pl.Series) -> list[np.ndarray]:
    values = encode(column, cells_of(series, column.name))
    if column.kind != "category":
        return [values]
    if len(column.levels) > MOST_INPUT_LEVELS:
        raise HornbeamError(
            f"The input {quote(column.name)} has {len(column.levels):,} levels; "
            f"the limit for a forecast is {MOST_INPUT_LEVELS}."
        )
    # One level goes without a column, unless missing cells already do.
    first = 1 if column.has_missing else 2
    return [(values == code).astype(np.float64) for code in range(first, len(column.levels) + 1)]
