"""Numbers and dates with many values, as a few bands or periods."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from ..tables.cells import ABSENT, Cells

MOST_VALUES = 20
"""Up to this many numbers, or dates, are each a group."""
BANDS = 5
MOST_PERIODS = 24
MONDAY_OFFSET = 3
"""NumPy's weeks start on a Thursday."""


def in_bands(cells: Cells) -> Cells | None:
    """A category whose labels are in rising order; None if the cells are few enough to be groups as they are."""
    if cells.kind == "category":
        return None
    present = ~cells.is_missing()
    values = cells.values[present]
    if len(np.unique(values)) <= MOST_VALUES:
        return None
    places, labels = _periods(values) if cells.kind == "date" else _bands(values)
    codes = np.full(len(present), ABSENT)
    codes[present] = places
    return Cells("category", codes, tuple(labels))


def _bands(values: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Of about equal sizes, cut at round numbers. A band holds its lower cut."""
    finite = np.sort(values[np.isfinite(values)]).astype(np.float64)
    cuts = finite[np.arange(1, BANDS) * len(finite) // BANDS]
    # A pile at the lowest value is a band of its own.
    cuts = np.unique(np.maximum(cuts, finite[finite > finite[0]][0]))
    room = np.diff([finite[0], *cuts]).min()
    unit = 10.0 ** math.floor(math.log10(room))
    are_whole = bool((finite == np.rint(finite)).all())
    step = unit * (5 if room >= 5 * unit else 1 if room >= 2 * unit else 0.5)
    step = max(step, 1) if are_whole else step
    cuts = np.unique([float(f"{round(cut / step) * step:.15g}") for cut in cuts])
    spelt = [f"{cut:,.15g}" for cut in cuts]
    if are_whole:
        ends = [f" to {cut - 1:,.15g}" if cut - 1 > low else "" for low, cut in pairwise(cuts)]
    else:
        ends = [f" to under {cut}" for cut in spelt[1:]]
    middle = [low + end for low, end in zip(spelt, ends, strict=False)]
    return np.searchsorted(cuts, values, "right"), [f"under {spelt[0]}", *middle, f"{spelt[-1]} and over"]


def _periods(seconds: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The shortest of days, weeks, months, quarters and years that makes few enough."""
    days, of_row = np.unique(
        np.floor(seconds).astype("datetime64[s]").astype("datetime64[D]"), return_inverse=True
    )
    months = days.astype("datetime64[M]")
    mondays = days - (days.astype(np.int64) + MONDAY_OFFSET) % 7
    quarters = months - months.astype(np.int64) % 3
    calendars: list[tuple[np.ndarray, Callable[[Any], str]]] = [
        (days, str),
        (mondays, "week of {}".format),
        (months, str),
        (quarters, lambda first: f"{first.astype('datetime64[Y]')} Q{first.astype(np.int64) % 12 // 3 + 1}"),
        (days.astype("datetime64[Y]"), str),
    ]
    starts, spell = next(
        (each for each in calendars if len(np.unique(each[0])) <= MOST_PERIODS), calendars[-1]
    )
    periods, of_day = np.unique(starts, return_inverse=True)
    return of_day[of_row], [spell(period) for period in periods]
