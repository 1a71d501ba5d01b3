"""A panel up to its cutoffs, with every series on one scale."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...model.schema import SECONDS_PER_DAY
from ..calendar import WEEK, YEAR
from ..drivers import Cause
from ..panel import Panel
from .dates import Dates
from .smoothing import Runs

LIFT = 4
"""A series that goes below zero is raised by this many times its range, where factors act like sums."""
FURTHEST_INPUT = 0.5
"""How far beyond the values seen, as a share of their range, an input's effect goes on growing."""
TINY = 1e-9


@dataclass(frozen=True)
class History:
    panel: Panel
    cutoffs: np.ndarray  # for each series: nothing from this place on is learnt from
    season: int
    holidays: str | None

    def each(self, by_series: np.ndarray) -> np.ndarray:
        """A series' value at each of its places."""
        return np.repeat(by_series, self.runs.sizes)

    @cached_property
    def runs(self) -> Runs:
        return Runs(self.panel.starts)

    @cached_property
    def observed(self) -> np.ndarray:
        return ~np.isnan(self.panel.actual)

    @cached_property
    def known(self) -> np.ndarray:
        return self.observed & (np.arange(len(self.observed)) < self.each(self.cutoffs))

    @cached_property
    def counts(self) -> np.ndarray:
        return np.maximum(self.panel.totals(self.known), 1)

    def means(self, values: np.ndarray) -> np.ndarray:
        """For each series, over its known places."""
        return self.panel.totals(np.where(self.known, values, 0)) / self.counts

    @cached_property
    def lifts(self) -> np.ndarray:
        panel = self.panel
        highs = np.fmax.reduceat(panel.actual, panel.starts[:-1])
        return np.where(panel.lows < 0, LIFT * (highs - panel.lows) - panel.lows, 0)

    @cached_property
    def scales(self) -> np.ndarray:
        means = self.means(self.panel.actual) + self.lifts
        return np.where(means > 0, means, 1)

    @cached_property
    def values(self) -> np.ndarray:
        """Never negative, and 1 on average; 0 in gaps."""
        return np.nan_to_num((self.panel.actual + self.each(self.lifts)) / self.each(self.scales))

    def in_units(self, values: np.ndarray, owners: np.ndarray) -> np.ndarray:
        return values * self.scales[owners] - self.lifts[owners]

    @cached_property
    def periods(self) -> np.ndarray:
        return self.each(self.panel.first_periods) + self.runs.ages

    @cached_property
    def dates(self) -> Dates:
        first = int(self.periods.min())
        return Dates(self.panel.calendar, first, int(self.periods.max()) - first + 1, self.holidays)

    @cached_property
    def moments(self) -> np.ndarray:
        """For each place, its period's place in the arrays of `dates`."""
        return self.periods - self.dates.first

    @cached_property
    def year(self) -> float:
        """The periods in a year, where the year is a pattern beside the cycles; else 0."""
        calendar = self.panel.calendar
        if not calendar.is_within_month:
            return 0
        return calendar.week * YEAR / WEEK if calendar.week > 1 else YEAR / calendar.step_seconds

    @cached_property
    def cycles(self) -> list[int]:
        """The lengths of the patterns that repeat exactly, such as a day's and a week's."""
        is_the_year = self.year and abs(self.season / self.year - 1) < 0.02
        return sorted({1 if is_the_year else self.season, self.panel.calendar.week} - {1})

    def slots(self, cycle: int) -> np.ndarray:
        """For each place, where in the cycle it lies."""
        calendar = self.panel.calendar
        if calendar.on_the_clock or cycle * calendar.step not in (SECONDS_PER_DAY, WEEK):
            return self.periods % cycle
        return (self.dates.clock // calendar.step % cycle).astype(np.int64)[self.moments]

    @cached_property
    def inputs(self) -> list[tuple[Cause, np.ndarray]]:
        """Each column, with the last known value in its gaps, and no further out than is safe."""
        return list(zip(self.panel.input_causes, map(self._tamed, self.panel.inputs.T), strict=True))

    def _tamed(self, column: np.ndarray) -> np.ndarray:
        is_given = np.isfinite(column)
        seen = column[is_given & self.known]
        if not len(seen) or not (width := np.ptp(seen)):
            return np.zeros(len(column))
        latest = np.maximum.accumulate(np.where(is_given, np.arange(len(column)), -1))
        filled = np.where(latest >= self.each(self.runs.starts), column[latest], np.median(seen))
        return ((filled - seen.min()) / width).clip(-FURTHEST_INPUT, 1 + FURTHEST_INPUT)
