"""What every forecast starts from: the panel, and which kind of trees each series gets."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..support.errors import count_of, listing, quote
from ..support.interface import option
from .drivers import HOLIDAYS
from .outliers import without_outliers
from .panel import Panel
from .patterns.dates import Dates
from .patterns.history import History
from .views import View

SPARSE_SHARE, SMALL_COUNT = 0.1, 5
"""A series with this share of zeros, or of counts with a mean below this, is sparse."""
ERRATIC = 0.5
"""The usual change in logarithm, over a step and over a season, beyond which a median is far from the mean."""
FEWEST_ALONE = 4
FURTHEST_FROM_ONE = 1e50
"""Values beyond it, or within its inverse, are rescaled so that their squares stay finite."""


@dataclass(frozen=True)
class Basis:
    panel: Panel  # with room for the forecast
    season: int
    holidays: str | None
    is_patterned: np.ndarray  # for each series: a level times its patterns, or else trees on its changes
    lags: np.ndarray  # for each series: the periods from its last observation to the forecast's origin
    as_given: np.ndarray  # the panel's values, with their outliers
    is_first_version: bool  # a forecaster saved in format 1 goes on forecasting as it did

    @classmethod
    def of(cls, panel: Panel, season: int, holidays: str | None, transform: str, horizon: int) -> "Basis":
        # Each series may number its steps from its own start, so only dates share an origin.
        lags = (panel.last_periods.max() - panel.last_periods) * (panel.calendar.unit != "number")
        panel = _with_holidays(_near_one(panel).reaching(lags + horizon), holidays)
        is_patterned = _is_short(panel, season)
        if transform == "auto":
            is_patterned |= is_sparse(panel) | _is_erratic(panel, season) | panel.calendar.is_within_month
        as_given = panel.actual
        if not is_patterned.all():
            panel = without_outliers(panel, season, exempt=is_patterned | is_sparse(panel))
        return cls(panel, season, holidays, is_patterned, lags, as_given, is_first_version=False)

    @classmethod
    def of_first_version(cls, panel: Panel, season: int, horizon: int) -> "Basis":
        none = np.zeros(len(panel.names), np.int64)
        panel = panel.reaching(none + horizon)
        return cls(panel, season, None, none > 0, none, panel.actual, is_first_version=True)

    def notes(self) -> Iterator[str]:
        panel = self.panel
        if early := [name for name, lag in zip(panel.names, self.lags, strict=True) if lag]:
            yield (
                f"The history of {listing(early, 5)} ends before the others'. All are forecast from the same date. "
                f"If no row means zero, pass {option('gaps', 'zero')}."
            )
        if len(outliers := np.flatnonzero(np.abs(self.as_given - panel.actual) > 0)):
            time = panel.calendar.times(panel.periods(outliers[:1], 0))[0]
            yield (
                f"Set aside {count_of(len(outliers), 'outlier')}, far from the values around and a season away. "
                f"The first is at {time} in {quote(panel.names[panel.owners[outliers[0]]])}."
            )

    def view(self, transform: str, cutoffs: np.ndarray) -> View:
        return View(self.panel, transform, self.season, cutoffs, gives_means=not self.is_first_version)

    def history(self, cutoffs: np.ndarray) -> History:
        return History(self.panel, cutoffs, self.season, self.holidays)


def is_sparse(panel: Panel) -> np.ndarray:
    counts = panel.totals(~np.isnan(panel.actual))
    means = panel.totals(np.nan_to_num(panel.actual)) / counts
    # Zeros before a launch or after a decline are no sign of a slow product, so sales must resume twice.
    resumes = panel.totals((panel.actual == 0) & (np.append(panel.actual[1:], 0) > 0))
    has_zeros = (panel.totals(panel.actual == 0) >= SPARSE_SHARE * counts) & (resumes >= 2)
    is_small_count = panel.is_count & (means < SMALL_COUNT)
    often_falls = panel.totals(np.diff(panel.actual, append=np.nan) < 0) >= counts / 5
    return (panel.lows >= 0) & (has_zeros | (is_small_count & often_falls))


def _is_erratic(panel: Panel, season: int) -> np.ndarray:
    logs = np.log(np.where(panel.actual > 0, panel.actual, np.nan))
    is_erratic = (panel.lows >= 0) & (panel.lengths > 2 * season)
    for lag in {1, season}:
        changes = np.where(panel.owners == np.roll(panel.owners, lag), logs - np.roll(logs, lag), np.nan)
        # Rises and falls both, which steady growth does not have.
        rises, falls = (panel.totals(each > ERRATIC) for each in (changes, -changes))
        is_erratic &= 4 * np.minimum(rises, falls) > 0.9 * panel.totals(~np.isnan(changes))
    return is_erratic


def _is_short(panel: Panel, season: int) -> np.ndarray:
    """Whether a series is too short to show the season, or the spread, that others in the panel do."""
    is_too_short = panel.lengths < max(1.75 * season, FEWEST_ALONE)
    return is_too_short & ((panel.lengths == 1) | (not is_too_short.all()))


def _near_one(panel: Panel) -> Panel:
    largest = np.nanmax(np.abs(panel.actual))
    if not largest or 1 / FURTHEST_FROM_ONE < largest < FURTHEST_FROM_ONE:
        return panel
    unit = float(np.ldexp(0.5, np.frexp(largest)[1]))
    return replace(panel, actual=panel.actual / unit, unit=unit)


def _with_holidays(panel: Panel, holidays: str | None) -> Panel:
    if not holidays:
        return panel
    periods = panel.periods(np.arange(len(panel.actual)), 0)
    first = int(periods.min())
    counts = Dates(panel.calendar, first, int(periods.max()) - first + 1, holidays).holiday_counts
    inputs = np.column_stack([panel.inputs, counts[periods - first]])
    return replace(panel, inputs=inputs, input_causes=[*panel.input_causes, HOLIDAYS])
