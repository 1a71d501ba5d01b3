"""Typing a source whose cells come as text, with what its columns show of each other."""

import math
import re
from collections.abc import Collection
from typing import Any

import polars as pl

from ...model.stored import Stored
from ...support.errors import HornbeamError
from ...support.threads import in_order, thread_count
from .choice import chosen_columns, unused_columns
from .column_types import TextColumn
from .labels import merge_spellings
from .layout import JUNK
from .names import resolve_names
from .numbers import plain_numbers
from .options import Opened, ReadOptions, Table
from .sentinels import finite_sentinels, without_missing
from .stored import stored_in_sqlite, stored_labels

ROWS_WORTH_A_THREAD = 5000
ROWS_THAT_SHOW_A_MARK = 1000

Pieces = dict[str, list[pl.Series]]
"""Each column, as one series for each batch."""


def type_text(opened: Opened, options: ReadOptions) -> Table:
    """Type every text column. Clean numbers are converted a batch at a time, so their text is never held whole."""
    batches = opened.batches
    pieces, categorical, unused = _take_numbers(opened, options)
    names, missing = list(pieces), tuple(options.missing)
    texts = _take_text(pieces, _holding(pieces, pl.String), opened, missing)
    pointed = _holding(pieces, pl.Float64)
    marks = {"."} if pointed else set()
    if pointed and any(column.numbers and column.numbers.has_commas for column in texts.values()):
        # Beside commas, 1.234 may not be the plain number that it looks like, and its text is evidence.
        opening = next(batches()).head(ROWS_THAT_SHOW_A_MARK)
        pointed = [name for name in pointed if opening[name].dtype == pl.String]
        marks = {mark for name in pointed if (mark := TextColumn(opening[name], missing).decimal_mark())}
        if any(column.decimal_mark() == "," for column in texts.values()):
            texts |= _take_text(pieces, pointed, opened, missing)
    habits = find_habits(texts.values(), marks, options)

    def finish(name: str) -> pl.Series:
        if name not in texts:
            return without_missing(_joined(pieces.pop(name)), missing)
        column = texts.pop(name)
        try:
            cells = column.convert(options, habits)
        except HornbeamError:
            if name not in categorical:
                raise
            cells = column.text
        if cells.dtype == pl.Time and name in categorical:  # as levels, they would be counts of seconds
            cells = column.text
        if cells.dtype == pl.String:
            return merge_spellings(cells, column.labels)
        return without_missing(cells, missing)

    stored: dict[str, Stored] = {}
    in_sqlite = next(batches()) if opened.database == "sqlite" else None

    def finish_and_note(name: str) -> pl.Series:
        written = texts[name].written if name in texts else None
        cells = finish(name)
        if cells.dtype == pl.String and written is not None:
            # A file's empty cell becomes NULL in any database that it is loaded into.
            stored[name] = stored_labels(written, cells, has_empty_text=in_sqlite is not None)
        elif in_sqlite is not None and in_sqlite[name].dtype == pl.String:
            stored[name] = stored_in_sqlite(in_sqlite[name], cells)
        elif missing and cells.dtype.is_numeric() and cells.has_nulls():
            stored[name] = Stored(gaps=finite_sentinels(missing))
        return cells

    frame = pl.DataFrame([cells for cells in map(finish_and_note, names) if not _is_junk(cells)])
    return Table(frame, categorical, habits=habits, unused=unused, stored=stored)


def _holding(pieces: Pieces, dtype: type[pl.DataType]) -> list[str]:
    """The columns that have any cell of this type."""
    return [
        name
        for name, parts in pieces.items()
        if any(part.dtype == dtype and not _is_empty(part) for part in parts)
    ]


def _take_text(
    pieces: Pieces, names: list[str], opened: Opened, missing: tuple[str, ...]
) -> dict[str, TextColumn]:
    """Move these columns out of `pieces`. Those that were partly taken as numbers are read again."""
    if not names:
        return {}
    if converted := [name for name in names if any(part.dtype != pl.String for part in pieces[name])]:
        again = pl.concat([batch.select(pl.selectors.by_name(converted)) for batch in opened.batches()])
        pieces.update({name: [again[name]] for name in converted})
    threads = thread_count() if sum(map(len, pieces[names[0]])) > ROWS_WORTH_A_THREAD else 1

    def take(name: str) -> TextColumn:
        return TextColumn(pl.concat(pieces.pop(name)), missing, natives=opened.natives.get(name))

    return dict(zip(names, in_order(take, names, threads), strict=True))


def _joined(parts: list[pl.Series]) -> pl.Series:
    # An empty part is still text, and would turn the whole column into text.
    parts = [pl.Series(part.name, [None] * len(part)) if _is_empty(part) else part for part in parts]
    if len({part.dtype for part in parts}) == 1:
        cells = pl.concat(parts)
    else:
        cells = pl.concat([part.to_frame() for part in parts], how="vertical_relaxed").to_series()
    # Only a column whose sum is NaN can hold one, and the sum is quicker to find.
    return cells.fill_nan(None) if cells.dtype.is_float() and math.isnan(cells.sum()) else cells


def _take_numbers(opened: Opened, options: ReadOptions) -> tuple[Pieces, frozenset[str], pl.DataFrame]:
    """Each chosen column in pieces, as numbers where a piece is clean; those marked as categorical; the unused."""
    pieces: Pieces = {}
    categorical, wordy = frozenset[str](), set(opened.natives)
    unused: Pieces = {}
    for batch in (opened.first_look or opened.batches)():
        if not pieces:
            categorical = frozenset(resolve_names(options.categorical, batch.columns))
            pieces = {name: [] for name in chosen_columns(batch.columns, options)}
            unused = {name: [] for name in unused_columns(batch.columns, options)}
        for name, parts in unused.items():
            parts.append(batch.get_column(name))
        for name, parts in pieces.items():
            cells = batch.get_column(name)
            if cells.dtype == pl.String and name not in wordy and options.decimal != ",":
                numbers = plain_numbers(without_missing(cells, tuple(options.missing)))
                if numbers is not None:
                    cells = numbers
                elif not _is_empty(cells):
                    wordy.add(name)
            parts.append(cells)
    return pieces, categorical, pl.DataFrame(list(map(_joined, unused.values())))


def find_habits(columns: Collection[TextColumn], marks: set[str], options: ReadOptions) -> dict[str, Any]:
    """How the source spells numbers, dates and gaps: the user's word, else what its columns agree on."""
    marks = marks | {mark for column in columns if (mark := column.decimal_mark())}
    orders = {order for column in columns if (order := column.date_order())}

    def agreed(found: set[str], habit: str) -> str | None:
        return found.pop() if len(found) == 1 else options.habits.get(habit)

    habits = {
        "decimal": options.decimal or agreed(marks, "decimal"),
        "date_order": options.date_order or agreed(orders, "date_order"),
        "missing": list(options.missing),
    }
    return {name: habit for name, habit in habits.items() if habit}


def _is_junk(cells: pl.Series) -> bool:
    """A column with no name and no content, as separators at the ends of lines leave."""
    if not re.fullmatch(r"column_\d+", cells.name):
        return False
    return _is_empty(cells) or (cells.dtype == pl.String and (cells.str.strip_chars(JUNK) == "").all())


def _is_empty(cells: pl.Series) -> bool:
    return cells.null_count() == len(cells)
