"""The regular grid that a time column lies on, by the user's own clock."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ..model.schema import SECONDS_PER_DAY, Column
from ..support.errors import HornbeamError, quote
from ..support.interface import option
from ..tables.cells import Cells, cells_of
from ..tables.writing import as_series

HOUR, WEEK, YEAR = 3600, 7 * SECONDS_PER_DAY, 365.25 * SECONDS_PER_DAY
DAY, MONTH = np.timedelta64(1, "D"), np.timedelta64(1, "M")
EPOCH = np.datetime64("1970-01-01")
UNITS = ("number", "second", "weekday", "month")
OFF_GRID = 0.02
"""How far from a whole period a time may lie."""
SHORTEST_WEEKLY_STEP = 60
"""In seconds. With finer steps, a week has too many slots to learn or to list."""
FREQUENCIES: dict[tuple[str, float], str] = {
    ("month", 1): "monthly",
    ("month", 3): "quarterly",
    ("month", 12): "yearly",
    ("weekday", 1): "each weekday",
    ("second", HOUR): "hourly",
    ("second", SECONDS_PER_DAY): "daily",
    ("second", WEEK): "weekly",
}
PERIOD_NAMES = {"hourly": "hour", "daily": "day", "each weekday": "weekday", "weekly": "week"}
PERIOD_NAMES |= {"monthly": "month", "quarterly": "quarter", "yearly": "year"}
CYCLES = {"month": [12], "weekday": [5], "second": [SECONDS_PER_DAY, WEEK, 52 * WEEK]}


def sum_advice() -> str:
    return f"Pass {option('sum_by', 'day')}, or another period, to add the rows up."


def days_of(seconds: np.ndarray) -> np.ndarray:
    return np.floor(seconds / SECONDS_PER_DAY).astype("datetime64[D]")


def in_units(unit: str, times: np.ndarray) -> np.ndarray:
    """Times in units since the epoch. A weekend lies between two weekdays."""
    if unit == "month":
        return days_of(times).astype("datetime64[M]").astype(np.float64)
    if unit == "weekday":
        days = days_of(times)
        return np.busday_count(EPOCH, days) + np.where(np.is_busday(days), 0.0, 0.5)
    return times


def as_numbers(times: pl.Series, on_the_clock: bool) -> np.ndarray:
    """Period numbers as they are, and dates as seconds."""
    if on_the_clock and times.dtype == pl.Datetime:
        times = times.dt.replace_time_zone(None)
    return cells_of(times, times.name).values.astype(np.float64)


@dataclass(frozen=True)
class Calendar:
    """Period 0 is at `origin`, and each is `step` units long."""

    unit: str
    origin: float
    step: float
    day_of_month: int = 1  # 31 for month ends
    on_business_days: bool = False  # a month's day moves off a weekend
    zone: str = ""
    on_the_clock: bool = True  # if not, a day on which the clocks change has more or fewer periods
    open_slots: tuple[int, ...] = ()  # if some never occur: the steps from `origin`, within a week, that do

    def _steps(self, times: pl.Series) -> np.ndarray:
        times = times.dt.convert_time_zone(self.zone) if self.zone and times.dtype == pl.Datetime else times
        return (in_units(self.unit, as_numbers(times, self.on_the_clock)) - self.origin) / self.step

    def astray(self, times: pl.Series) -> np.ndarray:
        exact = self._steps(times)
        return np.flatnonzero(np.abs(exact - np.rint(exact)) > OFF_GRID)

    def is_open(self, times: pl.Series) -> np.ndarray:
        if not self.open_slots:
            return np.ones(len(times), bool)
        return np.isin(np.rint(self._steps(times)) % (WEEK // self.step), self.open_slots)

    def periods(self, times: pl.Series) -> np.ndarray:
        if len(astray := self.astray(times)):
            column = Column(times.name, "number" if self.unit == "number" else "date")
            time = column.decode(as_numbers(times, True)[astray[0]])
            raise HornbeamError(
                f"The times in {quote(times.name)} are not evenly spaced: {time} lies between two periods. "
                + sum_advice()
            )
        steps = np.rint(self._steps(times)).astype(np.int64)
        if not self.open_slots:
            return steps
        weeks, slots = np.divmod(steps, int(WEEK // self.step))
        return weeks * len(self.open_slots) + np.searchsorted(self.open_slots, slots)

    def _seconds(self, periods: np.ndarray) -> np.ndarray:
        if self.open_slots:
            weeks, ranks = np.divmod(periods, len(self.open_slots))
            periods = weeks * (WEEK // self.step) + np.array(self.open_slots)[ranks]
        counted = self.origin + periods * self.step
        if self.unit == "month":
            months = counted.astype("datetime64[M]")
            next_first = (months + MONTH).astype("datetime64[D]")
            days = np.minimum(months.astype("datetime64[D]") + self.day_of_month * DAY, next_first) - DAY
            if self.on_business_days:
                days = np.busday_offset(days, 0, "modifiedfollowing")
        elif self.unit == "weekday":
            days = np.busday_offset(EPOCH, counted.astype(np.int64))
        else:
            return counted
        return days.astype(np.float64) * SECONDS_PER_DAY

    def clock(self, periods: np.ndarray) -> np.ndarray:
        """What the local clock shows, as seconds since 1970."""
        return self._seconds(periods) if self.on_the_clock else as_numbers(self.times(periods), True)

    def times(self, periods: np.ndarray) -> pl.Series:
        values = self._seconds(periods)
        if self.unit == "number":
            are_whole = self.origin % 1 == self.step % 1 == 0
            return pl.Series("time", values.astype(np.int64) if are_whole else values.round(10))
        moments = as_series("time", Cells("date", values))
        if not self.on_the_clock:
            return moments.dt.replace_time_zone("UTC").dt.convert_time_zone(self.zone)
        if self.zone:
            return in_zone(moments, self.zone)
        are_days = self.unit != "second" or self.origin % SECONDS_PER_DAY == self.step % SECONDS_PER_DAY == 0
        return moments.cast(pl.Date) if are_days else moments

    @property
    def step_seconds(self) -> float:
        """A period's usual length; 0 for period numbers."""
        return (
            self.step * {"number": 0, "second": 1, "weekday": SECONDS_PER_DAY, "month": YEAR / 12}[self.unit]
        )

    @property
    def is_within_month(self) -> bool:
        return self.unit in ("second", "weekday") and self.step_seconds < 4 * WEEK

    @property
    def week(self) -> int:
        """The periods in a week, or 1 where a week is no cycle."""
        if self.unit == "weekday":
            return 5
        has_week = self.unit == "second" and self.step >= SHORTEST_WEEKLY_STEP and WEEK % self.step == 0
        return len(self.open_slots) or int(WEEK // self.step) if has_week else 1

    @property
    def season(self) -> int | None:
        """None where the frequency does not say."""
        if self.unit == "number":
            return None
        if self.open_slots:
            weekdays = days_of(self._seconds(np.arange(self.week))).astype(np.int64) % 7
            each_day = np.unique(weekdays, return_counts=True)[1]
            return int(each_day[0]) if each_day.min() == each_day.max() > 1 else self.week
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

    @property
    def period_name(self) -> str:
        return PERIOD_NAMES.get(self.frequency, "step")

    @property
    def opening_times(self) -> str:
        """Such as "Monday to Friday 08:00 to 17:00; Saturday 08:00 to 12:00"."""
        moments = as_series("time", Cells("date", self._seconds(np.arange(self.week))))
        days = (
            pl.DataFrame({"number": moments.dt.weekday(), "name": moments.dt.strftime("%A")})
            .with_columns(time=moments.dt.strftime("%H:%M"))
            .group_by("number", "name")
            .agg(hours=pl.format(" {} to {}", pl.col("time").min(), pl.col("time").max()))
            .sort("number")
        )
        run = pl.struct("hours", pl.col("number") - pl.int_range(pl.len())).rle_id().alias("run")
        runs = days.group_by(run, "hours", maintain_order=True).agg("name")
        return "; ".join(
            " to ".join(dict.fromkeys((names[0], names[-1]))) + hours * (self.step < SECONDS_PER_DAY)
            for _, hours, names in runs.rows()
        )

    def features(self, periods: np.ndarray) -> list[np.ndarray]:
        """Month and day, for cycles other than the season."""
        if self.unit == "number":
            return []
        days = days_of(self.clock(periods))
        months = days.astype("datetime64[M]")
        month_of_year = months.astype(np.float64) % 12
        if self.unit == "month":
            return [month_of_year]
        return [month_of_year, (days - months).astype(np.float64), days.astype(np.float64) % 7]


def in_zone(clock: pl.Series, zone: str) -> pl.Series:
    """Clock times as moments. One that the clocks skip becomes the hour after it."""
    exact, later = (
        each.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
        for each in (clock, clock.dt.offset_by("1h"))
    )
    return exact.fill_null(later)
