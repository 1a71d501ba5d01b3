"""A long table as series on a regular grid, laid end to end."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from ..errors import HornbeamError, quote
from ..model.schema import Column, Level
from ..tables.cells import cells_of
from ..tables.encoding import describe, encode
from .calendar import Calendar

MOST_GAPS = 20
"""Periods for each observation. Beyond it, the times are events and not a series."""


@dataclass(frozen=True)
class Roles:
    target: str
    time: str
    series: str | None
    inputs: tuple[str, ...]


@dataclass(frozen=True)
class Panel:
    names: list[Level | None]
    starts: np.ndarray  # (series + 1,): where each one's grid begins, future periods with inputs included
    ends: np.ndarray  # one past each one's last observation
    first_periods: np.ndarray
    actual: np.ndarray  # NaN in gaps
    inputs: np.ndarray  # (periods, columns), with each level of a category as a column
    calendar: Calendar

    @cached_property
    def owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.names)), np.diff(self.starts))

    @cached_property
    def filled(self) -> np.ndarray:
        """Gaps on the straight line between their neighbours. No forecast starts in one, so none sees ahead."""
        known = np.flatnonzero(~np.isnan(self.actual))
        return np.interp(np.arange(len(self.actual)), known, self.actual[known])

    def periods(self, origins: np.ndarray, steps: np.ndarray | int) -> np.ndarray:
        owners = self.owners[origins]
        return self.first_periods[owners] + origins - self.starts[owners] + steps


def lay_out(table: pl.DataFrame, roles: Roles, calendar: Calendar, input_columns: list[Column]) -> Panel:
    values = encode(Column(roles.target, "number"), cells_of(table[roles.target], roles.target))
    periods = calendar.periods(cells_of(table[roles.time], roles.time).values.astype(np.float64), roles.time)
    owners, labels = np.zeros(len(values), np.intp), [roles.target]
    if roles.series:
        column = describe(roles.series, cells := cells_of(table[roles.series], roles.series).as_category())
        owners, labels = encode(column, cells).astype(np.intp), [None, *column.levels]  # type: ignore[list-item]
    order = np.lexsort((periods, owners))
    owners = owners[order]
    periods = periods[order]
    values = values[order]
    if len(twins := np.flatnonzero((np.diff(owners) == 0) & (np.diff(periods) == 0))):
        where = (
            f" in series {quote(labels[owners[twins[0]]])}. Add the rows up"
            if roles.series
            else ". Name the column that tells series apart with --series, or add the rows up"
        )
        raise HornbeamError(
            f"The time {calendar.times(periods[twins[:1]])[0]} appears more than once{where} first."
        )
    if np.isinf(values).any():
        raise HornbeamError(f"The target {quote(roles.target)} contains infinity. Drop or cap those rows.")

    known = ~np.isnan(values)
    present, first_known, counts = np.unique(owners[known], return_index=True, return_counts=True)
    if not len(present):
        raise HornbeamError(f"The target {quote(roles.target)} is missing in every row.")
    firsts = periods[known][first_known]
    lasts = periods[known][first_known + counts - 1]
    finals = periods[np.searchsorted(owners, present, "right") - 1]
    if (lasts - firsts + 1).sum() > MOST_GAPS * known.sum():
        raise HornbeamError(
            f"The times in {quote(roles.time)} are too uneven: nearly all periods are empty. "
            "Add the rows up by day, week or month first."
        )
    starts = np.append(0, np.cumsum(finals - firsts + 1))
    numbers = np.searchsorted(present, owners).clip(max=len(present) - 1)
    kept = (present[numbers] == owners) & (periods >= firsts[numbers])
    places = (starts[numbers] + periods - firsts[numbers])[kept]
    columns = [values] + [
        each[order] for column in input_columns for each in _spread(column, table[column.name])
    ]
    grid = np.full((starts[-1], len(columns)), np.nan)
    grid[places] = np.column_stack(columns)[kept]
    return Panel(
        [labels[owner] for owner in present],
        starts,
        starts[:-1] + lasts - firsts + 1,
        firsts,
        grid[:, 0].copy(),
        grid[:, 1:],
        calendar,
    )


def _spread(column: Column, series: pl.Series) -> list[np.ndarray]:
    values = encode(column, cells_of(series, column.name))
    if column.kind != "category":
        return [values]
    if len(column.levels) > 30:
        raise HornbeamError(
            f"The input {quote(column.name)} has {len(column.levels):,} levels; "
            "the limit for a forecast is 30."
        )
    return [(values == code) * 1.0 for code in range(1 + (not column.has_missing), len(column.levels) + 1)]


def detect_season(panel: Panel) -> int:
    """For period numbers: the lag, up to 24, at which changes clearly repeat; else 1."""
    changes = np.diff(panel.filled)
    owners = np.where(
        np.isnan(panel.actual[1:]) | (panel.owners[1:] != panel.owners[:-1]), -1, panel.owners[1:]
    )
    valid = owners >= 0
    sizes = np.maximum(np.bincount(owners[valid], minlength=len(panel.names)), 1)
    changes = changes - (np.bincount(owners[valid], changes[valid], len(sizes)) / sizes)[owners]
    spreads = np.sqrt(np.bincount(owners[valid], changes[valid] ** 2, len(sizes)) / sizes)[owners]
    changes = (
        valid
        * changes
        / np.where(spreads > 1e-9 * np.abs(panel.filled[1:]), spreads, np.inf).clip(min=1e-300)
    )
    lags = range(2, min(24, int(sizes.max()) // 2) + 1)
    echoes = np.array(
        [
            (changes[lag:] * changes[:-lag] * (owners[lag:] == owners[:-lag])).sum() / max(valid.sum(), 1)
            for lag in lags
        ]
    )
    if not len(echoes) or echoes.max() < max(0.12, 3.5 / np.sqrt(max(valid.sum(), 1))):
        return 1
    return lags[int(np.argmax(echoes > 0.85 * echoes.max()))]
