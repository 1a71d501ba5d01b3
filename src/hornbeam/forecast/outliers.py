"""Lone wild values, which would otherwise bend a series' level, trend and season."""

from dataclasses import replace

import numpy as np
import polars as pl

from .panel import Panel
from .views import View

WILD = 10
"""Times the surprise that nine values in ten stay under."""
NEIGHBOURS = (-2, -1, 1, 2)
FEWEST = 10


def without_outliers(panel: Panel, season: int, exempt: np.ndarray) -> Panel:
    """The panel with each outlier replaced by what its neighbours suggest.

    A value is no outlier if its inputs explain it, or if the same happened a season before or after.
    """
    view, places = View(panel, "log", season, panel.ends), np.arange(len(panel.actual))
    values = np.where(np.isnan(panel.actual), np.nan, view.values)
    firsts, ends = panel.starts[panel.owners], panel.ends[panel.owners]

    def moved(column: np.ndarray, by: int) -> np.ndarray:
        return np.where((places + by >= firsts) & (places + by < ends), np.roll(column, -by), np.nan)

    def neighbours(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Their values in rising order, NaN last, and their median."""
        around = np.sort([moved(column, by) for by in NEIGHBOURS], axis=0)
        counts = np.maximum((~np.isnan(around)).sum(axis=0), 1)
        return around, (around[(counts - 1) // 2, places] + around[counts // 2, places]) / 2

    around, centres = neighbours(values)
    bumps = values - centres
    echoes = [np.nan_to_num(moved(bumps, by)) for by in (-season, season) if season > 1]
    surprises = np.min([np.abs(bumps - echo) for echo in (0, *echoes)], axis=0)
    sizes = {"bump": np.abs(bumps), "step": np.abs(values - moved(values, -1)), "owner": panel.owners}
    larger = pl.max_horizontal(
        pl.col("bump").quantile(0.9, "lower").over("owner"), pl.median("step").over("owner")
    )
    usual = pl.DataFrame(sizes, nan_to_null=True).select(larger).to_series().to_numpy()
    # It must stand above or below every neighbour, which a step to a new level does not.
    clearance = np.maximum(values - np.fmax.reduce(around, axis=0), around[0] - values)
    is_wild = (np.minimum(surprises, 2 * clearance) > WILD * usual + 1e-9 * np.abs(centres)) & (
        places > firsts
    )
    found = np.flatnonzero(is_wild & ((panel.lengths >= FEWEST) & ~exempt)[panel.owners])
    actual = panel.actual.copy()
    last_season = moved(values, -season)
    as_last_season = last_season + neighbours(values - last_season)[1]
    expected = np.where(np.isnan(as_last_season), centres, as_last_season) + view.effects
    actual[found] = view.backward(expected[found], panel.owners[found])
    return replace(panel, actual=actual)
