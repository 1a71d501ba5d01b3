"""The regular grid that a time column lies on, by the user's own clock."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ..model.schema import SECONDS_PER_DAY, Column
from ..support.errors import HornbeamError, quote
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
SELDOM = 0.1
"""A slot of the week that has rows less often than this share of the usual is closed."""
BY_CHANCE = 1e-3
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
SUM_ADVICE = "Pass --sum-by day, week or month to add the rows up."


def days_of(seconds: np.ndarray) -> np.ndarray:
    return np.floor(seconds / SECONDS_PER_DAY).astype("datetime64[D]")


def _counted(unit: str, times: np.ndarray) -> np.ndarray:
    """Times in units since the epoch. A weekend lies between two weekdays."""
    if unit == "month":
        return days_of(times).astype("datetime64[M]").astype(np.float64)
    if unit == "weekday":
        days = days_of(times)
        return np.busday_count(EPOCH, days) + np.where(np.is_busday(days), 0.0, 0.5)
    return times


def _numbers(times: pl.Series, on_the_clock: bool) -> np.ndarray:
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
        return (_counted(self.unit, _numbers(times, self.on_the_clock)) - self.origin) / self.step

    def _astray(self, times: pl.Series) -> np.ndarray:
        exact = self._steps(times)
        return np.flatnonzero(np.abs(exact - np.rint(exact)) > OFF_GRID)

    def is_open(self, times: pl.Series) -> np.ndarray:
        if not self.open_slots:
            return np.ones(len(times), bool)
        return np.isin(np.rint(self._steps(times)) % (WEEK // self.step), self.open_slots)

    def periods(self, times: pl.Series) -> np.ndarray:
        if len(astray := self._astray(times)):
            column = Column(times.name, "number" if self.unit == "number" else "date")
            time = column.decode(_numbers(times, True)[astray[0]])
            raise HornbeamError(
                f"The times in {quote(times.name)} are not evenly spaced: {time} lies between two periods. "
                + SUM_ADVICE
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
        return self._seconds(periods) if self.on_the_clock else _numbers(self.times(periods), True)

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


def infer_calendar(column: pl.Series) -> Calendar:
    """`column` holds dates or numbers, and no nulls."""
    times = column.unique().sort()
    if len(times) < 2:
        raise HornbeamError(
            f"The time column {quote(column.name)} has only one value, so it shows no frequency."
        )
    if cells_of(times, times.name).kind == "number":
        return _grid("number", _numbers(times, False))
    zone = getattr(times.dtype, "time_zone", None) or ""
    clock = np.unique(_numbers(times, True))
    calendar = _with_closed_slots(replace(_date_grid(clock), zone=zone), times)
    if zone and not calendar.open_slots and calendar.step_seconds < SECONDS_PER_DAY:
        elapsed = replace(_grid("second", _numbers(times, False)), zone=zone, on_the_clock=False)
        if not len(elapsed._astray(times)):
            return elapsed
    return calendar


def _grid(unit: str, times: np.ndarray) -> Calendar:
    counted = _counted(unit, times)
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
    if calendar.unit != "second" or calendar.week == 1 or len(calendar._astray(times)):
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
