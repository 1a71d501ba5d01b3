"""The regular grid that a time column lies on."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ..model.schema import SECONDS_PER_DAY, Column
from ..support.errors import HornbeamError, quote
from ..tables.cells import Cells
from ..tables.writing import as_series

HOUR, WEEK = 3600, 7 * SECONDS_PER_DAY
DAY, MONTH = np.timedelta64(1, "D"), np.timedelta64(1, "M")
EPOCH = np.datetime64("1970-01-01")
OFF_GRID = 0.02
"""How far from a whole period a time may lie."""
FREQUENCIES: dict[tuple[str, float], str] = {
    ("month", 1): "monthly",
    ("month", 3): "quarterly",
    ("month", 12): "yearly",
    ("weekday", 1): "each weekday",
    ("second", HOUR): "hourly",
    ("second", SECONDS_PER_DAY): "daily",
    ("second", WEEK): "weekly",
}
CYCLES = {"month": [12], "weekday": [5], "second": [SECONDS_PER_DAY, WEEK, 52 * WEEK]}


def _days(seconds: np.ndarray) -> np.ndarray:
    return np.floor(seconds / SECONDS_PER_DAY).astype("datetime64[D]")


def _counted(unit: str, times: np.ndarray) -> np.ndarray:
    """Times in units since the epoch. A weekend lies between two weekdays."""
    if unit == "month":
        return _days(times).astype("datetime64[M]").astype(np.float64)
    if unit == "weekday":
        days = _days(times)
        return np.busday_count(EPOCH, days) + np.where(np.is_busday(days), 0.0, 0.5)
    return times


@dataclass(frozen=True)
class Calendar:
    """Period 0 is at `origin`, and each is `step` units long."""

    unit: str  # number, second, month or weekday
    origin: float
    step: float
    day_of_month: int = 1  # 31 for month ends
    utc: bool = False

    def periods(self, times: np.ndarray, name: str) -> np.ndarray:
        exact = (_counted(self.unit, times) - self.origin) / self.step
        astray = np.flatnonzero(np.abs(exact - np.rint(exact)) > OFF_GRID)
        if len(astray):
            time = Column(name, "number" if self.unit == "number" else "date").decode(times[astray[0]])
            raise HornbeamError(
                f"The times in {quote(name)} are not evenly spaced: {time} lies between two periods. "
                "Add the rows up by day, week or month first."
            )
        return np.rint(exact).astype(np.int64)

    def seconds(self, periods: np.ndarray) -> np.ndarray:
        counted = self.origin + periods * self.step
        if self.unit == "month":
            months = counted.astype("datetime64[M]")
            next_first = (months + MONTH).astype("datetime64[D]")
            days = np.minimum(months.astype("datetime64[D]") + self.day_of_month * DAY, next_first) - DAY
        elif self.unit == "weekday":
            days = np.busday_offset(EPOCH, counted.astype(np.int64))
        else:
            return counted
        return days.astype(np.float64) * SECONDS_PER_DAY

    def times(self, periods: np.ndarray) -> pl.Series:
        values = self.seconds(periods)
        if self.unit == "number":
            are_whole = self.origin % 1 == self.step % 1 == 0
            return pl.Series("time", values.astype(np.int64) if are_whole else values.round(10))
        moments = as_series("time", Cells("date", values, utc=self.utc))
        are_days = self.unit != "second" or self.origin % SECONDS_PER_DAY == self.step % SECONDS_PER_DAY == 0
        return moments.cast(pl.Date) if are_days and not self.utc else moments

    @property
    def season(self) -> int | None:
        """None where the frequency does not say."""
        if self.unit == "number":
            return None
        cycles = CYCLES[self.unit]
        if self.unit == "second" and self.step < 300:  # a day would be too many steps
            cycles = [HOUR, *cycles]
        for cycle in cycles:
            if cycle > self.step and cycle % self.step == 0:
                return int(cycle // self.step)
        return 1

    @property
    def frequency(self) -> str:
        units = "" if self.unit == "number" else f" {self.unit}s"
        return FREQUENCIES.get((self.unit, self.step), f"in steps of {self.step:g}{units}")

    def features(self, periods: np.ndarray) -> list[np.ndarray]:
        """Month and day, for cycles other than the season."""
        if self.unit == "number":
            return []
        days = _days(self.seconds(periods))
        months = days.astype("datetime64[M]")
        month_of_year = months.astype(np.float64) % 12
        if self.unit == "month":
            return [month_of_year]
        return [month_of_year, (days - months).astype(np.float64), days.astype(np.float64) % 7]


def infer_calendar(cells: Cells, name: str) -> Calendar:
    if cells.kind == "category":
        raise HornbeamError(
            f"The time column {quote(name)} holds text such as {quote(cells.labels[0])}. "
            "It needs dates or period numbers: convert it, or pass the file's path and let Hornbeam read it."
        )
    times = np.unique(cells.values).astype(np.float64)
    if len(times) < 2:
        raise HornbeamError(f"The time column {quote(name)} has only one value, so it shows no frequency.")
    unit, day_of_month = _date_unit(times) if cells.kind == "date" else ("number", 1)
    counted = _counted(unit, times)
    gaps = np.diff(counted)
    step = float(np.median(gaps[gaps < 1.5 * gaps.min()]))
    if unit == "number" and (counted % 1).any():  # rounding in the file must not add up over the span
        step = float((counted[-1] - counted[0]) / np.rint(gaps / step).sum())
    return Calendar(unit, float(counted[0]), step, day_of_month, cells.utc)


def _date_unit(times: np.ndarray) -> tuple[str, int]:
    """The unit that these rising times are counted in, and their day of the month if that is months."""
    days, gaps = _days(times), np.diff(times)
    months = days.astype("datetime64[M]")
    is_end = (days + DAY).astype("datetime64[M]") != months
    numbers = (days - months).astype(int) + 1
    if gaps.min() >= 27 * SECONDS_PER_DAY and ((numbers == numbers.max()) | is_end).all():
        return "month", 31 if is_end.all() else int(numbers.max())
    if len(days) > 7 and np.is_busday(days).all() and np.median(gaps) == gaps.min() == SECONDS_PER_DAY:
        return "weekday", 1
    return "second", 1
