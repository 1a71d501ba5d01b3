"""From batches of cells to one typed table, by what they hold or by what a model expects."""

from dataclasses import replace

import polars as pl

from ...model.schema import Level
from ...model.stored import AS_READ, stored_in
from ...support.errors import HornbeamError, listing
from ..cells import are_dates
from .choice import expected_columns
from .column_types import TextColumn
from .labels import respell, tidy
from .native_types import type_native
from .numbers import GAPS, as_decimals, plain_numbers
from .options import Opened, ReadOptions, Table
from .sentinels import without_missing
from .text_types import find_habits, type_text


def type_opened(opened: Opened, options: ReadOptions) -> Table:
    if opened.is_typed:
        table = type_native(pl.concat(opened.batches()), options)
    else:
        table = type_text(opened, replace(options, header_rows=opened.header_rows or None, header=None))
    names = set(table.frame.columns)
    declared = {
        name: replace(table.stored.get(name, AS_READ), **each.to_dict())
        for name, each in opened.stored.items()
    }
    return replace(
        table,
        categorical=(table.categorical | opened.categorical) & names,
        keys=opened.keys & names,
        database=opened.database,
        stored={**table.stored, **declared},
    )


def type_by_schema(batch: pl.DataFrame, options: ReadOptions, first_row: int = 1) -> pl.DataFrame:
    """The columns that a model expects, under its names and as its kinds. Nothing is guessed from the cells."""
    names = expected_columns(batch.columns, options)
    if absent := [name for name in options.expected if name not in names.values()]:
        raise HornbeamError(
            f"The data lacks columns that are needed: {listing(absent)}. It has {listing(batch.columns)}."
        )
    missing = options.all_missing
    columns: dict[str, pl.Series | TextColumn] = {}
    for name, wanted in names.items():
        cells, column = batch[name], options.expected[wanted]
        if cells.dtype in (pl.Categorical, pl.Enum):
            cells = cells.cast(pl.String)
        # Dates that serve as levels may be spelt in any way, like other dates.
        kind = "date" if are_dates(column.levels) else column.kind
        if kind == "category":
            columns[wanted] = _as_levels(cells, column.levels, missing)
        elif cells.dtype != pl.String:
            is_decimal = stored_in(options.habits, wanted).type == "float32" and cells.dtype.is_float()
            columns[wanted] = as_decimals(cells) if is_decimal else cells
        else:
            cells = tidy(cells, missing) if missing else cells
            is_plain = column.kind == "number" and "," not in (options.decimal, options.habits.get("decimal"))
            numbers = plain_numbers(cells) if is_plain else None
            columns[wanted] = TextColumn(cells, (), kind, first_row) if numbers is None else numbers
    texts = [column for column in columns.values() if isinstance(column, TextColumn)]
    habits = find_habits(texts, set(), options)
    typed = {
        name: column.convert(options, habits) if isinstance(column, TextColumn) else column
        for name, column in columns.items()
    }
    return pl.DataFrame({name: without_missing(cells, missing) for name, cells in typed.items()})


def with_natives_typed(opened: Opened, options: ReadOptions) -> Opened:
    """Type the mixed columns that a model takes as numbers, while their native cells can still be told from text."""
    frame = next(opened.batches())
    missing = options.all_missing
    columns = [
        TextColumn(frame[name], missing, "number", natives=opened.natives[name])
        for name, wanted in expected_columns(frame.columns, options).items()
        if name in opened.natives and options.expected[wanted].kind == "number"
    ]
    habits = find_habits(columns, set(), options)
    frame = frame.with_columns(column.convert(options, habits) for column in columns)
    return opened._replace(batches=lambda: iter([frame]))


def _as_levels(cells: pl.Series, levels: tuple[Level, ...], missing: tuple[str, ...]) -> pl.Series:
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
    words = [level for level in levels if isinstance(level, str)]
    if cells.dtype == pl.String and all(word and word == word.strip() for word in words):
        if len(words) < len(levels):  # among numbers or booleans, "n/a" is a gap and not a level
            missing += tuple(cell for cell in cells.unique().drop_nulls() if cell.strip().lower() in GAPS)
        cells = tidy(cells, missing)
    return respell(cells, levels)
