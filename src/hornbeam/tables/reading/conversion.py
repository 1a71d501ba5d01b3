"""From batches of cells to one typed table."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import polars as pl

from ...model.schema import Level
from ...support.errors import HornbeamError, listing
from ...support.threads import in_order, thread_count
from ..cells import are_dates
from .column_types import TextColumn, tidy
from .labels import few_labels, merge_spellings, respell
from .layout import JUNK
from .names import find_name, resolve_names
from .numbers import GAPS, plain_numbers
from .options import Batches, Opened, ReadOptions, Table

ROWS_WORTH_A_THREAD = 5000
ROWS_THAT_SHOW_A_MARK = 1000

Pieces = dict[str, list[pl.Series]]
"""Each column, as one series for each batch."""


def chosen_columns(names: list[str], options: ReadOptions) -> list[str]:
    needed = set(resolve_names(options.needed, names))
    unwanted = set(resolve_names(options.drop, names)) - needed
    wanted = set(resolve_names(options.only, names) or names) | needed
    if not wanted - unwanted:
        raise HornbeamError("Every column was dropped. Keep at least one.")
    return [name for name in names if name in wanted and name not in unwanted]


def unused_columns(names: list[str], options: ReadOptions) -> list[str]:
    """Those dropped by name come first, and then the leftmost, where keys usually are."""
    chosen = set(chosen_columns(names, options))
    left_out = dict.fromkeys([*resolve_names(options.drop, names), *names])
    return [name for name in left_out if name not in chosen][: options.most_unused]


def columns_to_read(names: list[str], options: ReadOptions) -> set[str]:
    return {*chosen_columns(names, options), *unused_columns(names, options)}


def expected_columns(names: list[str], options: ReadOptions) -> dict[str, str]:
    """The model's name for each of the source's columns that it expects."""
    present = set(names)
    found = {wanted: wanted if wanted in present else find_name(wanted, names) for wanted in options.expected}
    return {
        name: wanted
        for wanted, name in found.items()
        if name is not None and (name == wanted or name not in found)
    }


def type_opened(opened: Opened, options: ReadOptions) -> Table:
    if opened.is_typed:
        table = type_native(pl.concat(opened.batches()), options)
    else:
        table = type_text(opened.first_look or opened.batches, opened.batches, options)
        kept = [cells for cells in table.frame.get_columns() if not _is_junk(cells)]
        table = replace(table, frame=pl.DataFrame(kept))
    names = set(table.frame.columns)
    categorical = table.categorical | opened.categorical
    return replace(table, categorical=categorical & names, keys=opened.keys & names)


def _is_junk(cells: pl.Series) -> bool:
    """A column with no name and no content, as separators at the ends of lines leave."""
    if not re.fullmatch(r"column_\d+", cells.name):
        return False
    return _is_empty(cells) or (cells.dtype == pl.String and (cells.str.strip_chars(JUNK) == "").all())


def _is_empty(cells: pl.Series) -> bool:
    return cells.null_count() == len(cells)


def type_text(first_look: Batches, batches: Batches, options: ReadOptions) -> Table:
    """Type every text column. Clean numbers are converted a batch at a time, so their text is never held whole."""
    pieces, categorical, unused = _take_numbers(first_look, options)
    names, missing = list(pieces), tuple(options.missing)
    texts = _take_text(pieces, _holding(pieces, pl.String), batches, missing)
    pointed = _holding(pieces, pl.Float64)
    marks = {"."} if pointed else set()
    if pointed and any(column.numbers and column.numbers.has_commas for column in texts.values()):
        # Beside commas, 1.234 may not be the plain number that it looks like, and its text is evidence.
        opening = next(batches()).head(ROWS_THAT_SHOW_A_MARK)
        pointed = [name for name in pointed if opening[name].dtype == pl.String]
        marks = {mark for name in pointed if (mark := TextColumn(opening[name], missing).decimal_mark())}
        if any(column.decimal_mark() == "," for column in texts.values()):
            texts |= _take_text(pieces, pointed, batches, missing)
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
            cells = column.cells
        if cells.dtype == pl.String:
            return merge_spellings(cells, column.labels)
        return without_missing(cells, missing)

    return Table(pl.DataFrame([finish(name) for name in names]), categorical, habits=habits, unused=unused)


def _holding(pieces: Pieces, dtype: type[pl.DataType]) -> list[str]:
    """The columns that have any cell of this type."""
    return [
        name
        for name, parts in pieces.items()
        if any(part.dtype == dtype and not _is_empty(part) for part in parts)
    ]


def _take_text(
    pieces: Pieces, names: list[str], batches: Batches, missing: tuple[str, ...]
) -> dict[str, TextColumn]:
    """Move these columns out of `pieces`. Those that were partly taken as numbers are read again."""
    if not names:
        return {}
    if converted := [name for name in names if any(part.dtype != pl.String for part in pieces[name])]:
        again = pl.concat([batch.select(pl.selectors.by_name(converted)) for batch in batches()])
        pieces.update({name: [again[name]] for name in converted})
    threads = thread_count() if sum(map(len, pieces[names[0]])) > ROWS_WORTH_A_THREAD else 1
    columns = in_order(lambda name: TextColumn(pl.concat(pieces.pop(name)), missing), names, threads)
    return dict(zip(names, columns, strict=True))


def _joined(parts: list[pl.Series]) -> pl.Series:
    # An empty part is still text, and would turn the whole column into text.
    frames = [
        pl.DataFrame({part.name: [None] * len(part)}) if _is_empty(part) else part.to_frame()
        for part in parts
    ]
    cells = pl.concat(frames, how="vertical_relaxed").to_series()
    return cells.fill_nan(None) if cells.dtype.is_float() and cells.is_nan().any() else cells


def _take_numbers(batches: Batches, options: ReadOptions) -> tuple[Pieces, frozenset[str], pl.DataFrame]:
    """Each chosen column in pieces, as numbers where a piece is clean; those marked as categorical; the unused."""
    pieces: Pieces = {}
    categorical, wordy = frozenset[str](), set()
    unused: Pieces = {}
    for batch in batches():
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


def type_native(frame: pl.DataFrame, options: ReadOptions) -> Table:
    """For a source that has types of its own."""

    def settle(name: str) -> pl.Series:
        cells = without_missing(frame[name], tuple(options.missing))
        return merge_spellings(cells, few_labels(cells)) if cells.dtype == pl.String else cells

    categorical = frozenset(resolve_names(options.categorical, frame.columns))
    settled = pl.DataFrame([settle(name) for name in chosen_columns(frame.columns, options)])
    unused = pl.DataFrame([frame[name] for name in unused_columns(frame.columns, options)])
    return Table(settled, categorical, habits=find_habits([], set(), options), unused=unused)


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
        # Dates that serve as levels may be spelt in any way, like other dates.
        kind = "date" if are_dates(column.levels) else column.kind
        if kind == "category":
            columns[wanted] = _as_levels(cells, column.levels, missing)
        elif cells.dtype != pl.String:
            columns[wanted] = cells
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


def _as_levels(cells: pl.Series, levels: tuple[Level, ...], missing: tuple[str, ...]) -> pl.Series:
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
    words = [level for level in levels if isinstance(level, str)]
    if cells.dtype == pl.String and all(word and word == word.strip() for word in words):
        if len(words) < len(levels):  # among numbers or booleans, "n/a" is a gap and not a level
            missing += tuple(cell for cell in cells.unique().drop_nulls() if cell.strip().lower() in GAPS)
        cells = tidy(cells, missing)
    return respell(cells, levels)
