"""From batches of cells to one typed table."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import polars as pl

from ...model.schema import Level
from ...model.stored import AS_READ, Stored, stored_in
from ...support.errors import HornbeamError, listing
from ...support.threads import in_order, thread_count
from ..cells import ISO_DATE, ISO_TIME, are_dates
from ..singles import are_decimals
from .choice import chosen_columns, expected_columns, unused_columns
from .column_types import TextColumn, tidy
from .dates import read_dates
from .labels import few_labels, merge_spellings, respell
from .layout import JUNK
from .names import resolve_names
from .numbers import GAPS, as_decimals, plain_numbers
from .options import Opened, ReadOptions, Table
from .sentinels import finite_sentinels, without_missing
from .stored import stored_in_sqlite, stored_labels

ROWS_WORTH_A_THREAD = 5000
ROWS_THAT_SHOW_A_MARK = 1000

Pieces = dict[str, list[pl.Series]]
"""Each column, as one series for each batch."""


def type_opened(opened: Opened, options: ReadOptions) -> Table:
    if opened.is_typed:
        table = type_native(pl.concat(opened.batches()), options)
    else:
        table = type_text(opened, replace(options, header_rows=opened.header_rows or None, header=None))
        kept = [cells for cells in table.frame.get_columns() if not _is_junk(cells)]
        table = replace(table, frame=pl.DataFrame(kept))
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


def _is_junk(cells: pl.Series) -> bool:
    """A column with no name and no content, as separators at the ends of lines leave."""
    if not re.fullmatch(r"column_\d+", cells.name):
        return False
    return _is_empty(cells) or (cells.dtype == pl.String and (cells.str.strip_chars(JUNK) == "").all())


def _is_empty(cells: pl.Series) -> bool:
    return cells.null_count() == len(cells)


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

    frame = pl.DataFrame(list(map(finish_and_note, names)))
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
    frames = [
        pl.DataFrame({part.name: [None] * len(part)}) if _is_empty(part) else part.to_frame()
        for part in parts
    ]
    cells = pl.concat(frames, how="vertical_relaxed").to_series()
    return cells.fill_nan(None) if cells.dtype.is_float() and cells.is_nan().any() else cells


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


def type_native(frame: pl.DataFrame, options: ReadOptions) -> Table:
    """For a source that has types of its own."""
    settled = {name: _settled(frame[name], options) for name in chosen_columns(frame.columns, options)}
    return Table(
        pl.DataFrame([cells for cells, _ in settled.values()]),
        frozenset(resolve_names(options.categorical, frame.columns)),
        habits=find_habits([], set(), options),
        unused=pl.DataFrame([frame[name] for name in unused_columns(frame.columns, options)]),
        stored={name: stored for name, (_, stored) in settled.items()},
    )


def _settled(written: pl.Series, options: ReadOptions) -> tuple[pl.Series, Stored]:
    missing = tuple(options.missing)
    if written.dtype == pl.String:
        cells = without_missing(written, missing)
        first = cells[cells.is_not_null().arg_max() or 0] if len(cells) else None
        labels = merge_spellings(cells, few_labels(cells))
        stored = stored_labels(written, labels, has_empty_text=True)
        if not first or not (ISO_DATE.fullmatch(first) or ISO_TIME.fullmatch(first)):
            return labels, stored
        return _zoned(labels) if options.for_learning else labels, replace(stored, type="text")
    if not written.dtype.is_numeric():
        return written, Stored(type="interval" if written.dtype == pl.Duration else "plain")
    is_single = written.dtype == pl.Float32 and options.for_learning
    numbers = as_decimals(written) if is_single and are_decimals(written.to_numpy()) else written
    cells = without_missing(numbers, missing)
    gaps = finite_sentinels(missing) if missing and cells.null_count() > numbers.null_count() else ()
    if numbers is written and not gaps:
        return cells, AS_READ
    return cells, Stored(type="plain" if numbers is written else "float32", gaps=gaps)


def _zoned(text: pl.Series) -> pl.Series:
    """Text that is all ISO times with an offset, as moments in their zone. Other text as it is."""
    present = text.drop_nulls()
    if not present.str.contains(r"^\d{4}-\d\d-\d\d.*:.*[+\-]\d\d:?\d\d$").all():
        return text
    distinct = present.unique()
    moments = read_dates(distinct)["ymd"]
    return text if moments.has_nulls() else text.replace_strict(distinct, moments, default=None)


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
    missing = (*options.missing, *options.habits.get("missing", ()))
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
