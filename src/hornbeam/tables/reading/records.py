"""Columns of Python values, as JSON, SQLite and workbooks give them."""

import datetime
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import polars as pl

from .clocks import spell_duration

_DTYPES = {
    frozenset({int}): pl.Int64,
    frozenset({float}): pl.Float64,
    frozenset({int, float}): pl.Float64,
    frozenset({bool}): pl.Boolean,
    frozenset({bytes}): pl.Binary,
    frozenset({str}): pl.String,
    frozenset({datetime.date}): pl.Date,
    frozenset({datetime.datetime}): pl.Datetime,
    frozenset({datetime.time}): pl.Time,
}


class Gathered(NamedTuple):
    cells: pl.Series
    natives: pl.Series | None = None  # the floats among cells that became text
    has_numbers: bool = False


def gather(name: str, cells: Sequence[Any]) -> Gathered:
    """Values that no one type can hold become text, to be typed as a text file's cells are."""
    types = frozenset(map(type, cells)) - {type(None)}
    if types == {list}:
        return Gathered(
            pl.Series(name, [cell and list(map(str, cell)) for cell in cells], pl.List(pl.String))
        )
    if dtype := _DTYPES.get(types):
        series = pl.Series(name, cells, dtype, strict=False)
        if int not in types or series.null_count() == cells.count(None):  # a long integer becomes null
            return Gathered(series, has_numbers=series.dtype.is_numeric())
    text = pl.Series(name, list(map(as_text, cells)), pl.String if types else pl.Null)
    if float not in types:
        return Gathered(text, has_numbers=int in types)
    return Gathered(
        text, pl.Series(name, [cell if type(cell) is float else None for cell in cells], pl.Float64), True
    )


def as_text(cell: Any) -> str | None:
    if isinstance(cell, datetime.timedelta):
        return spell_duration(cell)
    return None if cell is None else str(cell)


def joined(pieces: Sequence[Gathered]) -> Gathered:
    """One column from its batches."""
    cells = pl.concat([piece.cells.to_frame() for piece in pieces], how="vertical_relaxed").to_series()
    if cells.dtype != pl.String:
        return Gathered(cells)
    natives = pl.concat(map(_floats_of, pieces))
    return Gathered(cells, None if natives.null_count() == len(natives) else natives)


def _floats_of(piece: Gathered) -> pl.Series:
    if piece.cells.dtype == pl.Float64:
        return piece.cells
    absent = pl.Series(piece.cells.name, dtype=pl.Float64).extend_constant(None, len(piece.cells))
    return absent if piece.natives is None else piece.natives


def frame_and_natives(columns: Iterable[Gathered]) -> tuple[pl.DataFrame, dict[str, pl.Series]]:
    columns = list(columns)
    natives = {each.cells.name: each.natives for each in columns if each.natives is not None}
    return pl.DataFrame([each.cells for each in columns]), natives
