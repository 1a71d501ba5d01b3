"""What the calendar says of each period: its place in the day, the week and the year, and its holidays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...model.schema import SECONDS_PER_DAY
from ...support.errors import HornbeamError, quote, suggest
from ..calendar import DAY, MONTH, WEEK, YEAR, Calendar, days_of

NEAR_A_HOLIDAY = 3
"""Days before and after it that may differ too."""


def public_holidays(place: str, years: range) -> dict[np.datetime64, str]:
    """`place` is a country's code, and perhaps a region's, such as "US" or "DE-BY"."""
    import holidays

    country, _, region = place.upper().partition("-")
    known = holidays.list_supported_countries()
    if country not in known:
        raise HornbeamError(
            f"There are no public holidays for {quote(place)}. "
            'Pass a country\'s ISO code, such as "US", or add a region, as in "DE-BY".'
        )
    if region and region not in known[country]:
        raise HornbeamError(f"{country} has no region {quote(region)}. {suggest(region, known[country])}")
    # One language, so that the user's locale does not change how holidays are told apart.
    found = holidays.country_holidays(country, subdiv=region or None, years=years, language="en_US")
    return {np.datetime64(day): name for day, name in sorted(found.items())}


@dataclass(frozen=True)
class Dates:
    """Every array has a value for each period from `first` on, or for each day that those touch."""

    calendar: Calendar
    first: int
    count: int
    holidays: str | None

    @cached_property
    def clock(self) -> np.ndarray:
        return self.calendar.clock(self.first + np.arange(self.count))

    @cached_property
    def _days(self) -> tuple[np.ndarray, np.ndarray]:
        return np.unique(days_of(self.clock), return_inverse=True)

    @property
    def days(self) -> np.ndarray:
        return self._days[0]

    @property
    def day_places(self) -> np.ndarray:
        """For each period, its place in `days`."""
        return self._days[1]

    @property
    def time_of_day(self) -> np.ndarray:
        return self.clock % SECONDS_PER_DAY

    @property
    def weekday(self) -> np.ndarray:
        """From 0 on Monday."""
        return (self.clock // SECONDS_PER_DAY + 3) % 7

    @property
    def day_of_month(self) -> np.ndarray:
        return (self.days - self.days.astype("datetime64[M]")).astype(np.float64)[self.day_places]

    @property
    def share_of_year(self) -> np.ndarray:
        return self.clock / YEAR % 1

    @property
    def anniversaries(self) -> list[np.ndarray]:
        """Ways to number the days so that one comes round each year.

        They find the 25th of December, the fourth Thursday of November and the last Monday of May.
        """
        months = self.days.astype("datetime64[M]")
        month, weekday = months.astype(np.int64) % 12, self.days.astype(np.int64) % 7
        gone, left = (
            (self.days - months).astype(np.int64),
            (months + MONTH - DAY - self.days).astype(np.int64),
        )
        by_weekday = [(month * 5 + days // 7) * 7 + weekday for days in (gone, left)]
        return [month * 31 + gone, *by_weekday] if self.calendar.step_seconds < WEEK else by_weekday

    @cached_property
    def _holidays(self) -> tuple[np.ndarray, np.ndarray]:
        """Their days, between two that are out of reach, and a number from 1 for each name."""
        first, last = self.days[[0, -1]].astype("datetime64[Y]").astype(int) + 1970
        found = public_holidays(self.holidays or "", range(first - 1, last + 2))
        days = np.array(["0001-01-01", *found, "9999-01-01"], "datetime64[D]")
        return days, np.unique(["", *found.values(), ""], return_inverse=True)[1]

    @cached_property
    def _nearest_holiday(self) -> tuple[np.ndarray, np.ndarray]:
        """For each day: how many days after the nearest holiday it lies, and that one's number."""
        days, names = self._holidays
        after = np.searchsorted(days, self.days)
        nearest = after - (self.days - days[after - 1] < days[after] - self.days)
        return (self.days - days[nearest]).astype(np.int64), names[nearest]

    @property
    def days_after_holiday(self) -> np.ndarray:
        return self._nearest_holiday[0].clip(-7, 7)[self.day_places].astype(np.float64)

    @property
    def holiday_anniversaries(self) -> np.ndarray:
        """Numbers the days, or weeks, around each holiday; -1 for the others."""
        distances, names = self._nearest_holiday
        reach = NEAR_A_HOLIDAY if self.calendar.step_seconds < WEEK else 1
        if self.calendar.step_seconds >= WEEK:
            distances = -(-distances // 7)
        return np.where(np.abs(distances) <= reach, names * (2 * reach + 1) + distances + reach, -1)

    @property
    def holiday_counts(self) -> np.ndarray:
        """For each period, how many holidays fall in it."""
        starts = days_of(self.clock)
        if self.calendar.unit == "month":
            starts = starts.astype("datetime64[M]")
            stops = starts + int(self.calendar.step) * MONTH
        else:
            stops = starts + max(int(self.calendar.step_seconds // SECONDS_PER_DAY), 1) * DAY
        days = self._holidays[0]
        return (np.searchsorted(days, stops) - np.searchsorted(days, starts)).astype(np.float64)
