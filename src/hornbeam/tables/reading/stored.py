"""Noting how a source holds each column, so that SQL can read it in the same way."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

import polars as pl

from ...model.sql_text import moment_in, number_in, seconds_in
from ...model.stored import AS_READ, CENTURY_PIVOT, CLOCK, DATE_LAYOUTS, Stored
from .numbers import INFINITY

MOST_SPELLINGS = 5000
CELLS_OF_A_SHAPE = 4
CELLS_THAT_SHOW_A_LAYOUT = 60
PROBE = 10_000
_PLAIN_MOMENT = r"^\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?$"

Reader = Callable[[str, Stored], str]


def stored_labels(written: pl.Series, labels: pl.Series, has_empty_text: bool) -> Stored:
    """Every cell that was read as something else."""
    if written is labels:
        return AS_READ
    pairs = pl.DataFrame({"cell": written, "label": labels})
    pairs = pairs.filter(pl.col("cell").ne_missing(pl.col("label"))).unique()
    pairs = pairs.filter(~pl.col("cell").str.contains("\0", literal=True))  # which SQL cannot spell
    pairs = pairs if has_empty_text else pairs.filter(pl.col("cell") != "")
    is_padded = _has_padding(pairs["cell"]) and not _has_padding(labels)
    pairs = pairs.with_columns(pl.col("cell").str.strip_chars(" ")).unique() if is_padded else pairs
    pairs = pairs.sort("cell")
    return Stored(
        is_padded=is_padded,
        gaps=tuple(pairs.filter(pl.col("label").is_null())["cell"]),
        spellings=tuple(pairs.filter(pl.col("cell") != pl.col("label")).rows()),
    )


def _has_padding(cells: pl.Series) -> bool:
    return bool((cells.str.starts_with(" ") | cells.str.ends_with(" ")).any())


def stored_in_sqlite(written: pl.Series, typed: pl.Series) -> Stored:
    """For text that was read as values. SQLite itself tries each recipe, and the cells that it misreads are listed."""
    pairs = pl.DataFrame({"cell": written, "value": _as_sqlite_gives(typed)}).drop_nulls("cell")
    stored = Stored(type="text")
    if typed.dtype == pl.Boolean or pairs["value"].is_null().all():
        return stored
    if typed.dtype.is_numeric():  # most are plain, and need no trial
        is_plain = pl.col("cell").cast(pl.Float64, strict=False) == pl.col("value")
        pairs = pairs.filter(~(is_plain & pl.col("value").is_finite()).fill_null(False))
        if pairs.is_empty():
            return stored
    elif (
        typed.dtype != pl.Time
        and not pairs["value"].has_nulls()
        and written.str.contains(_PLAIN_MOMENT).all()
    ):
        return replace(stored, type="plain")
    pairs = pairs.unique(maintain_order=True)
    known = pairs.drop_nulls("value")
    read, recipes = _recipes(known, typed.dtype, stored)
    sample = known.gather_every(known.height // CELLS_THAT_SHOW_A_LAYOUT + 1)
    stored = min(recipes, key=lambda recipe: _misread(sample, read, recipe).height)
    return _with_exceptions(pairs, read, stored)


def _as_sqlite_gives(typed: pl.Series) -> pl.Series:
    if typed.dtype == pl.Time:
        return typed.cast(pl.Int64) / 1e9
    if typed.dtype.is_temporal():
        return typed.cast(pl.Datetime("us")).dt.round("1ms").dt.strftime("%Y-%m-%d %H:%M:%S%.3f")
    return typed


def _recipes(pairs: pl.DataFrame, dtype: pl.DataType, stored: Stored) -> tuple[Reader, Iterator[Stored]]:
    if dtype == pl.Time:
        return seconds_in, iter([stored])
    if dtype.is_temporal():
        return moment_in, _date_recipes(pairs, stored)
    return number_in, _number_recipes(pairs["cell"], stored)


def _number_recipes(cells: pl.Series, stored: Stored) -> Iterator[Stored]:
    yield replace(stored, layout=CLOCK) if cells.str.contains(":").any() else stored
    endless = cells.str.contains(INFINITY)
    words = sorted(set(cells.filter(endless).str.strip_chars(" +-")), key=len, reverse=True)
    others = cells.filter(~endless).str.extract_all(r"[A-Za-z]{2,}\.?|[^0-9eE+\-.,]").explode().drop_nulls()
    signs = [
        (sign, "-" if sign in "(\u2212" else "")
        for sign in sorted(others.unique(), key=lambda sign: (-len(sign), sign))
    ]
    for marks in ([(",", "")], [(".", ""), (",", ".")]):
        yield replace(stored, replacements=(*((word, "9e999") for word in words), *signs, *marks))


def _date_recipes(pairs: pl.DataFrame, stored: Stored) -> Iterator[Stored]:
    yield stored
    cells = pairs["cell"].head(PROBE)
    yield replace(stored, replacements=((" UTC", ""), (" +", "+"), (" -", "-")))
    if zones := set(cells.str.extract(r":\d\d[\d.]* ?([+\-]\d\d(?:\d\d)?)$").drop_nulls()):
        short = sorted(zone for zone in zones if len(zone) == 5 or zone[0] == "+")
        yield replace(stored, replacements=tuple((zone, f"{zone[:3]}:{zone[3:] or '00'}") for zone in short))
    separators = sorted(set(re.findall(r"[^\w ]", "".join(cells))))
    spaced = (*((separator, " ") for separator in separators), ("  ", " "))
    years = pairs["value"].str.slice(0, 4).cast(pl.Int64, strict=False)
    pivot = min([CENTURY_PIVOT, *(years.filter(years.is_between(1900, 1999)).unique() - 1900)])
    for layout in DATE_LAYOUTS:
        yield replace(
            stored,
            replacements=spaced,
            layout=layout,
            century_pivot=pivot if "y" in layout else CENTURY_PIVOT,
        )


def _with_exceptions(pairs: pl.DataFrame, read: Reader, stored: Stored) -> Stored:
    """Cells that differ only in their digits fare alike, so a few of each shape are tried first."""
    pairs = pairs.with_columns(shape=pl.col("cell").str.replace_all(r"\d", "9"))
    tried = pairs.drop_nulls("value").group_by("shape").head(CELLS_OF_A_SHAPE)
    is_doubtful = pl.col("shape").is_in(_misread(tried, read, stored)["shape"].implode())
    doubtful = pairs.filter(is_doubtful | pl.col("value").is_null())
    if doubtful.height > MOST_SPELLINGS:
        return replace(stored, is_legible=False)
    misread = _misread(doubtful, read, stored).select("cell", "value").sort("cell")
    gaps = misread.filter(pl.col("value").is_null())["cell"]
    return replace(stored, gaps=tuple(gaps), spellings=tuple(misread.drop_nulls().rows()))


def _misread(pairs: pl.DataFrame, read: Reader, stored: Stored) -> pl.DataFrame:
    import sqlite3

    with closing(sqlite3.connect(":memory:")) as database:
        query = f"SELECT {read(':cell', stored)}"
        found = [database.execute(query, {"cell": cell}).fetchone()[0] for cell in pairs["cell"]]
    return pairs.filter(pl.Series(list(map(_differ, found, pairs["value"])), dtype=pl.Boolean))


def _differ(found: Any, meant: Any) -> bool:
    if isinstance(meant, float) and isinstance(found, int | float):
        return not math.isclose(found, meant, rel_tol=1e-14)
    return found != meant
