"""A column of Python values, as JSON and SQLite give them, as a series."""

import re
from collections.abc import Sequence
from typing import Any

import polars as pl

_DTYPES = {
    frozenset({int}): pl.Int64,
    frozenset({float}): pl.Float64,
    frozenset({int, float}): pl.Float64,
    frozenset({bool}): pl.Boolean,
    frozenset({bytes}): pl.Binary,
    frozenset({str}): pl.String,
}


def series_of(name: str, cells: Sequence[Any]) -> pl.Series:
    """Values that no one type can hold become text, to be typed as a text file's cells are."""
    types = frozenset(map(type, cells)) - {type(None)}
    if types == {list}:
        return pl.Series(name, [cell and list(map(str, cell)) for cell in cells], pl.List(pl.String))
    if dtype := _DTYPES.get(types):
        series = pl.Series(name, cells, dtype, strict=False)
        if int not in types or series.null_count() == cells.count(None):  # a long integer becomes null
            return series
    return pl.Series(name, list(map(_as_text, cells)), pl.String if types else pl.Null)


def _as_text(cell: Any) -> str | None:
    if cell is None:
        return None
    # With a fourth decimal, the point cannot be taken for a mark of thousands.
    return f"{cell}0" if isinstance(cell, float) and re.fullmatch(r".*\.\d{3}", str(cell)) else str(cell)
