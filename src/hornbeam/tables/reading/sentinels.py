"""Cells that the user calls missing, such as -999."""

import math

import polars as pl


def _sentinels_in(missing: tuple[str, ...]) -> tuple[float, ...]:
    return tuple(pl.Series(missing).str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls())


def finite_sentinels(missing: tuple[str, ...]) -> tuple[float, ...]:
    """Those that JSON and SQL can spell."""
    return tuple(filter(math.isfinite, _sentinels_in(missing)))


def without_missing(cells: pl.Series, missing: tuple[str, ...]) -> pl.Series:
    if missing and cells.dtype == pl.String:
        return cells.set(cells.is_in(missing), None)
    if missing and cells.dtype.is_numeric():
        return cells.set(cells.cast(pl.Float64).is_in(_sentinels_in(missing)), None)
    return cells
