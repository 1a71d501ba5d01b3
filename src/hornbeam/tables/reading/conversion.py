"""From batches of cells to one typed table."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

import polars as pl

from ...errors import HornbeamError, listing
from ...threads import in_order, thread_count
from .column_types import TextColumn, tidy
from .labels import few_labels, merge_spellings, respell
from .names import find_name, resolve_names
from .numbers import GAPS, plain_numbers
from .options import ReadOptions, Table

Batches = Callable[[], Iterator[pl.DataFrame]]
"""Reads a source from its start, each time that it is called."""

ROWS_WORTH_A_THREAD = 5000


def chosen_columns(names: list[str], options: ReadOptions) -> list[str]:
    needed = set(resolve_names(options.needed, names))
    unwanted = set(resolve_names(options.drop, names)) - needed
    wanted = set(resolve_names(options.only, names) or names) | needed
    if not wanted - unwanted:
        raise HornbeamError("Every column was dropped. Keep at least one.")
    return [name for name in names if name in wanted and name not in unwanted]


def expected_columns(names: list[str], options: ReadOptions) -> dict[str, str]:
    """The model's name for each of the source's columns that it expects."""
    present = set(names)
    found = {wanted: wanted if wanted in present else find_name(wanted, names) for wanted in options.expected}
    return {
        name: wanted
        for wanted, name in found.items()
        if name is not None and (name == wanted or name not in found)
    }


def type_text(first_look: Batches, batches: Batches, options: ReadOptions) -> Table:
    """Type every text column. Clean numbers are converted a batch at a time, so their text is never held whole."""
    pieces, categorical = _take_numbers(first_look, options)
    names, missing = list(pieces), tuple(options.missing)
    threads = _threads(sum(map(len, pieces[names[0]])))

    def as_text(chosen: list[str], read_again: list[str]) -> dict[str, TextColumn]:
        if read_again:
            again = pl.concat([batch.select(pl.selectors.by_name(read_again)) for batch in batches()])
            pieces.update({name: [again[name]] for name in read_again})
        columns = in_order(lambda name: TextColumn(pl.concat(pieces.pop(name)), missing), chosen, threads)
        return dict(zip(chosen, columns, strict=True))

    dtypes = {
        name: {piece.dtype for piece in parts if piece.null_count() < len(piece)}
        for name, parts in pieces.items()
    }
    wordy = [name for name in names if pl.String in dtypes[name]]
    texts = as_text(
        wordy, [name for name in wordy if any(piece.dtype != pl.String for piece in pieces[name])]
    )
    pointed = [name for name in pieces if pl.Float64 in dtypes[name]]
    marks = {"."} if pointed else set()
    if pointed and any(column.numbers and column.numbers.has_commas for column in texts.values()):
        # Beside commas, 1.234 may not be the plain number that it looks like, and its text is evidence.
        opening = next(batches())
        pointed = [name for name in pointed if opening[name].dtype == pl.String]
        marks = {TextColumn(opening[name].head(1000), missing).decimal_mark() or "" for name in pointed} - {
            ""
        }
        if any(column.decimal_mark() == "," for column in texts.values()):
            texts |= as_text(pointed, pointed)
    habits = find_habits(texts.values(), marks, options)

    def finish(name: str) -> pl.Series:
        if name not in texts:
            parts = [
                piece.to_frame()
                if piece.null_count() < len(piece)
                else pl.DataFrame({name: [None] * len(piece)})
                for piece in pieces.pop(name)
            ]
            cells = pl.concat(parts, how="vertical_relaxed").to_series()
            return without_missing(
                cells.fill_nan(None) if cells.dtype.is_float() and cells.is_nan().any() else cells, missing
            )
        column = texts.pop(name)
        try:
            cells = column.convert(
                options.decimal, habits.get("decimal"), options.date_order, habits.get("date_order")
            )
        except HornbeamError:
            if name not in categorical:
                raise
            cells = column.cells
        return (
            merge_spellings(cells, column.labels)
            if cells.dtype == pl.String
            else without_missing(cells, missing)
        )

    return Table(pl.DataFrame([finish(name) for name in names]), categorical, habits=habits)


def _take_numbers(
    batches: Batches, options: ReadOptions
) -> tuple[dict[str, list[pl.Series]], frozenset[str]]:
    """Each chosen column in pieces, as numbers where a piece is clean; and the columns marked as categorical."""
    pieces: dict[str, list[pl.Series]] = {}
    categorical, wordy = frozenset[str](), set()
    for batch in batches():
        if not pieces:
            categorical = frozenset(resolve_names(options.categorical, batch.columns))
            pieces = {name: [] for name in chosen_columns(batch.columns, options)}
        for name, parts in pieces.items():
            cells = batch.get_column(name)
            if cells.dtype == pl.String and name not in wordy and options.decimal != ",":
                numbers = plain_numbers(
                    cells.set(cells.is_in(options.missing), None) if options.missing else cells
                )
                wordy.update([name] if numbers is None and cells.null_count() < len(cells) else [])
                cells = cells if numbers is None else numbers
            parts.append(cells)
    return pieces, categorical


def find_habits(columns: Collection[TextColumn], marks: set[str], options: ReadOptions) -> dict[str, Any]:
    """How the source spells numbers, dates and gaps: the user's word, else what its columns agree on."""
    marks = marks | {mark for column in columns if (mark := column.decimal_mark())}
    orders = {order for column in columns if (order := column.date_order())}
    habits = {
        "decimal": options.decimal or (marks.pop() if len(marks) == 1 else options.habits.get("decimal")),
        "date_order": options.date_order
        or (orders.pop() if len(orders) == 1 else options.habits.get("date_order")),
        "missing": list(options.missing),
    }
    return {name: habit for name, habit in habits.items() if habit}


def type_native(frame: pl.DataFrame, options: ReadOptions) -> Table:
    """For a source that has types of its own."""

    def settle(name: str) -> pl.Series:
        cells = without_missing(frame[name], tuple(options.missing))
        return merge_spellings(cells, few_labels(cells)) if cells.dtype == pl.String else cells

    categorical = frozenset(resolve_names(options.categorical, frame.columns))
    settled = pl.DataFrame([settle(name) for name in chosen_columns(frame.columns, options)])
    return Table(settled, categorical, habits=find_habits([], set(), options))


def without_missing(cells: pl.Series, missing: tuple[str, ...]) -> pl.Series:
    if missing and cells.dtype == pl.String:
        return cells.set(cells.is_in(missing), None)
    if missing and cells.dtype.is_numeric():
        sentinels = pl.Series(missing).str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls()
        return cells.set(cells.cast(pl.Float64).is_in(sentinels.implode()), None)
    return cells


def type_by_schema(batch: pl.DataFrame, options: ReadOptions, first_row: int = 1) -> pl.DataFrame:
    """The columns that a model expects, under its names and as its kinds. Nothing is guessed from the cells."""
    names = expected_columns(batch.columns, options)
    if absent := [name for name in options.expected if name not in names.values()]:
        raise HornbeamError(
            f"The data lacks columns that are needed: {listing(absent)}. It has {listing(batch.columns)}."
        )
    missing = (*options.missing, *options.habits.get("missing", ()))
    columns: dict[str, pl.Series | TextColumn] = {}
    for name, wanted in names.items():
        cells, column = batch[name], options.expected[wanted]
        if cells.dtype in (pl.Categorical, pl.Enum):
            cells = cells.cast(pl.String)
        if column.kind == "category":
            columns[wanted] = _as_levels(cells, column.levels, missing)
        elif cells.dtype != pl.String:
            columns[wanted] = cells
        else:
            cells = tidy(cells, missing) if missing else cells
            is_plain = column.kind == "number" and "," not in (options.decimal, options.habits.get("decimal"))
            numbers = plain_numbers(cells) if is_plain else None
            columns[wanted] = TextColumn(cells, (), column.kind, first_row) if numbers is None else numbers
    texts = [column for column in columns.values() if isinstance(column, TextColumn)]
    habits = find_habits(texts, set(), options)
    typed = {
        name: column.convert(
            options.decimal, habits.get("decimal"), options.date_order, habits.get("date_order")
        )
        if isinstance(column, TextColumn)
        else column
        for name, column in columns.items()
    }
    return pl.DataFrame({name: without_missing(cells, missing) for name, cells in typed.items()})


def _as_levels(cells: pl.Series, levels: tuple[Any, ...], missing: tuple[str, ...]) -> pl.Series:
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
    if (
        cells.dtype == pl.String
        and "" not in levels
        and not any(isinstance(level, str) and level != level.strip() for level in levels)
    ):
        are_words = all(isinstance(level, str) for level in levels)
        gaps = (
            ()
            if are_words
            else tuple(cell for cell in cells.unique().drop_nulls() if cell.strip().lower() in GAPS)
        )
        cells = tidy(cells, missing + gaps)
    return respell(cells, levels)


def _threads(rows: int) -> int:
    return thread_count() if rows > ROWS_WORTH_A_THREAD else 1
