"""Making one row of each series and period: adding rows up, and deciding what an absent row means."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from ..support.errors import HornbeamError, count_of, quote
from ..support.interface import option
from ..tables.cells import cells_of
from .calendar import HOUR, Calendar
from .panel import Panel, Roles

SUMS = {"hour": "1h", "day": "1d", "week": "1w", "month": "1mo", "quarter": "1q", "year": "1y", "step": ""}
GAPS = ("auto", "zero", "missing")
MANY_GAPS = 0.05
"""Stretches of absent rows for each row that is there."""
NEAR_ZERO = 0.4
"""Values that come down to this share of their mean could well be zero at times."""


@dataclass(frozen=True)
class Rows:
    """How a table's rows become periods."""

    sum_by: str | None = None
    gaps_are_zero: bool = False


def _merged(table: pl.DataFrame, roles: Roles, target: pl.Expr) -> pl.DataFrame:
    """Rows of one series and time as one, with the mean of each numeric input and the first of any other."""
    inputs = [
        pl.col(name).mean() if table[name].dtype.is_numeric() else pl.col(name).drop_nulls().first()
        for name in roles.inputs
        if name not in roles.keys
    ]
    return table.group_by(roles.keys, maintain_order=True).agg(target, *inputs)


def add_up(table: pl.DataFrame, roles: Roles, period: str, notes: list[str]) -> pl.DataFrame:
    """A first or last period that the rows cover only in part is left out, since it would look like a slump."""
    value = pl.col(roles.target).cast(pl.Float64).fill_nan(None)
    total = pl.when(value.is_not_null().any()).then(value.sum())
    if period == "step":
        return _merged(table, roles, total)
    if not table[roles.time].dtype.is_temporal():
        raise HornbeamError(
            f"The time column {quote(roles.time)} holds no dates, so it has no {period}s. "
            f"Pass {option('sum_by', 'step')}."
        )
    if period == "hour" and table[roles.time].dtype == pl.Date:
        raise HornbeamError(
            f"The time column {quote(roles.time)} holds days, so it has no hours. Pass {option('sum_by', 'day')}."
        )
    starts = pl.col(roles.time).dt.truncate(SUMS[period])
    summed = _merged(table.with_columns(starts), roles, total)
    times = table.filter(value.is_not_null())[roles.time].unique().sort()
    for start in _partial_periods(times, period):
        summed = summed.with_columns(pl.when(pl.col(roles.time) != start).then(roles.target))
        shown = start if period == "hour" else f"{start:%Y-%m-%d}"
        notes.append(f"The rows cover only part of the {period} from {shown}, so it is not learnt from.")
    return summed


def _partial_periods(times: pl.Series, period: str) -> Iterator:
    """Those at either end whose rows begin later, or stop earlier, than nearly every other period's."""
    grain = "1m" if period == "hour" else "1h" if period == "day" else "1d"
    frame = times.dt.truncate(grain).to_frame("at")
    spans = frame.group_by(start=pl.col("at").dt.truncate(SUMS[period])).agg(
        first=pl.min("at"), last=pl.max("at")
    )
    spans = spans.sort("start").with_columns(end=pl.col("start").dt.offset_by(SUMS[period]))
    if len(spans) < 4:
        return
    lengths = (spans["end"] - spans["start"]).dt.total_seconds().to_numpy()
    late, early = spans["first"] - spans["start"], spans["end"] - spans["last"]
    for place, missed in ((0, late), (-1, early)):
        shares = missed.dt.total_seconds().to_numpy() / lengths
        if shares[place] > np.quantile(shares[1:-1], 0.95) + 0.04:
            yield spans["start"][place]


def on_the_grid(table: pl.DataFrame, roles: Roles, calendar: Calendar, notes: list[str]) -> pl.DataFrame:
    """Without rows at closed times, and with the hour that comes twice when clocks go back as one."""
    if calendar.open_slots:
        notes.append(f"Other times are all but absent, so the forecast keeps to {calendar.opening_times}.")
        is_open = calendar.is_open(table[roles.time])
        if closed := table.filter(~is_open)[roles.target].count():
            notes.append(f"Left out {count_of(closed, 'row')} at other times.")
        table = table.filter(is_open)
    if calendar.unit == "second" and calendar.step <= HOUR and calendar.on_the_clock:
        time = pl.col(roles.time).dt
        is_small_hours = (time.hour() <= 3) & time.month().is_in([3, 4, 9, 10, 11])
        twins = (
            table.filter(pl.len().over(roles.keys) > 1)
            if table[roles.time].dtype == pl.Datetime
            else table.clear()
        )
        if len(twins) and twins.select((is_small_hours & (time.weekday() == 7)).all()).item():
            notes.append("An hour comes twice where the clocks go back. Its two values are averaged.")
            return _merged(table, roles, pl.col(roles.target).mean())
    return table


def gaps_look_like_zeros(table: pl.DataFrame, roles: Roles, calendar: Calendar) -> bool:
    """An extract of sales has no row of zero, many scattered gaps, and values that come near zero."""
    cells = cells_of(table[roles.target], roles.target)
    rows = pl.DataFrame(
        {
            "series": table[roles.series] if roles.series else np.zeros(len(table)),
            "period": calendar.periods(table[roles.time]),
            "value": cells.values.astype(np.float64),
        }
    ).filter(~cells.is_missing())
    if calendar.unit == "number" or len(rows) < 20 or not (rows["value"] > 0).all():
        return False
    value = pl.col("value")
    each = rows.group_by("series").agg(
        gaps=(pl.col("period").sort().diff() > 1).sum(),
        is_low=(value.min() <= NEAR_ZERO * value.mean()) | ((value.min() == 1) & (value % 1 == 0).all()),
    )
    return each.filter("is_low")["gaps"].sum() >= max(MANY_GAPS * len(rows), each["gaps"].sum() / 2)


def gaps_note(panel: Panel, rows: int, are_zero: bool) -> str:
    """`rows` is how many have a target."""
    if are_zero:
        absent = int((~np.isnan(panel.actual)).sum()) - rows
        meaning = f"zero. If they are unknown, pass {option('gaps', 'missing')}."
    else:
        absent = int(panel.lengths.sum()) - rows
        meaning = f"unknown. If no row means zero, pass {option('gaps', 'zero')}."
    return (
        f"The history has gaps: {count_of(absent, 'period')} with no value, taken as {meaning}"
        if absent
        else ""
    )
