"""Finding the calendar that a time column keeps to, and the season where that does not tell it."""

from dataclasses import replace

import numpy as np
import polars as pl

from ..model.schema import SECONDS_PER_DAY
from ..support.errors import HornbeamError, quote
from ..tables.cells import cells_of
from .calendar import MONTH, Calendar, as_numbers, days_of, in_units
from .panel import Panel

SELDOM = 0.1
"""A slot of the week that has rows less often than this share of the usual is closed."""
BY_CHANCE = 1e-3
LONGEST_DETECTED_SEASON = 24


def infer_calendar(column: pl.Series) -> Calendar:
    """`column` holds dates or numbers, and no nulls."""
    times = column.unique().sort()
    if len(times) < 2:
        raise HornbeamError(
            f"The time column {quote(column.name)} has only one value, so it shows no frequency."
        )
    if cells_of(times, times.name).kind == "number":
        return _grid("number", as_numbers(times, False))
    zone = getattr(times.dtype, "time_zone", None) or ""
    clock = np.unique(as_numbers(times, True))
    calendar = _with_closed_slots(replace(_date_grid(clock), zone=zone), times)
    if zone and not calendar.open_slots and calendar.step_seconds < SECONDS_PER_DAY:
        elapsed = replace(_grid("second", as_numbers(times, False)), zone=zone, on_the_clock=False)
        if not len(elapsed.astray(times)):
            return elapsed
    return calendar


def _grid(unit: str, times: np.ndarray) -> Calendar:
    counted = in_units(unit, times)
    gaps = np.diff(counted)
    step = float(np.median(gaps[gaps < 1.5 * gaps.min()]))
    if unit == "number" and (counted % 1).any():  # rounding in the file must not add up over the span
        step = float((counted[-1] - counted[0]) / np.rint(gaps / step).sum())
    return Calendar(unit, float(counted[0]), step)


def _date_grid(times: np.ndarray) -> Calendar:
    days, gaps = days_of(times), np.diff(times)
    months = days.astype("datetime64[M]")
    numbers = (days - months).astype(int) + 1
    days_left = ((months + MONTH) - days).astype(int) - 1
    if gaps.min() >= 25 * SECONDS_PER_DAY and len(np.unique(months)) == len(months):
        monthly = _grid("month", times)
        if ((numbers == numbers.max()) | (days_left == 0)).all():
            return replace(monthly, day_of_month=int(numbers.max()) if days_left.any() else 31)
        # A holiday beside a weekend can move the first or last business day by four days.
        if np.is_busday(days).all() and np.ptp(gaps) and min(days_left.max(), np.ptp(numbers)) <= 4:
            day = 31 if days_left.max() <= 4 else int(numbers.min())
            return replace(monthly, day_of_month=day, on_business_days=True)
    is_each_weekday = np.is_busday(days).all() and len(np.unique(days.astype(np.int64) % 7)) == 5
    if len(days) > 7 and is_each_weekday and np.median(gaps) == gaps.min() == SECONDS_PER_DAY:
        return _grid("weekday", times)
    return _grid("second", times)


def _with_closed_slots(calendar: Calendar, times: pl.Series) -> Calendar:
    if calendar.unit != "second" or calendar.week == 1 or len(calendar.astray(times)):
        return calendar
    steps, week = np.unique(calendar.periods(times)), calendar.week
    is_closed = _closed(steps, week)
    if week % 7 == 0 and week > 7:  # a few days show the opening hours, long before the weeks do
        is_closed |= np.tile(_closed(steps, week // 7), 7)
    return replace(calendar, open_slots=tuple(np.flatnonzero(~is_closed).tolist()) if is_closed.any() else ())


def _closed(steps: np.ndarray, cycle: int) -> np.ndarray:
    """For each slot of a cycle: whether it has so few rows that chance cannot be the cause."""
    seen = np.bincount(steps % cycle, minlength=cycle)
    chances = (steps[-1] - np.arange(cycle)) // cycle + 1
    usual = seen.sum() / chances[seen > 0].sum()
    is_seldom = seen <= np.floor(SELDOM * usual * chances) * (usual > 0.5)
    return is_seldom & (chances >= 2) & ((1 - usual) ** (chances - seen) < BY_CHANCE)


def detect_season(panel: Panel) -> int:
    """For period numbers: the lag at which changes clearly repeat; else 1."""
    changes = np.diff(panel.filled)
    is_break = np.isnan(panel.actual[1:]) | (panel.owners[1:] != panel.owners[:-1])
    owners = np.where(is_break, -1, panel.owners[1:])
    valid = owners >= 0
    sizes = np.maximum(np.bincount(owners[valid], minlength=len(panel.names)), 1)
    changes = changes - (np.bincount(owners[valid], changes[valid], len(sizes)) / sizes)[owners]
    spreads = np.sqrt(np.bincount(owners[valid], changes[valid] ** 2, len(sizes)) / sizes)[owners]
    varies = spreads > 1e-9 * np.abs(panel.filled[1:])
    changes = valid * changes / np.where(varies, spreads, np.inf).clip(min=1e-300)
    count = max(valid.sum(), 1)
    lags = range(2, min(LONGEST_DETECTED_SEASON, int(sizes.max()) // 2) + 1)
    products = [(changes[lag:] * changes[:-lag] * (owners[lag:] == owners[:-lag])).sum() for lag in lags]
    echoes = np.array(products) / count
    if not len(echoes) or echoes.max() < max(0.12, 3.5 / np.sqrt(count)):
        return 1
    # A smooth season echoes at the lags beside its own too, so take the top of the first tall peak.
    is_peak = echoes >= np.append(echoes[1:], -np.inf)
    return lags[int(np.argmax(is_peak & (echoes > 0.85 * echoes.max())))]
