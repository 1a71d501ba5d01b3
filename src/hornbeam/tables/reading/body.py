"""Clearing a table's body of blank rows, repeated headers, totals and notes."""

import re
from collections.abc import Iterator

import polars as pl

from ...support.errors import count_of, quote
from ...support.progress import notify
from .layout import JUNK, Layout, filled, is_gap_cell, value_cells
from .numbers import plain_numbers, read_numbers

FOOTER_ROWS = range(20, 200)
FOOTER_CELLS = 20_000
"""So many last cells are searched for a footer, within those bounds on its rows."""
MOST_SUMS_CHECKED = 8
SUM_TOLERANCE = 1e-4
_TOTAL = re.compile(
    r"(?i)(grand |overall |sub-? ?)?(totals?|sum|summe|gesamt|totaal|totale|average|mean)\b.{0,20}"
)
_PROSE = re.compile(r"[\s#(:*=]|^\W|(?i:^end$)")
_NOTE_NUMBER = re.compile(r"(?i)(?:note )?[(\[]?(\d{1,3})(?:\.0|[.):\]/])?")


def body_of(batches: Iterator[pl.DataFrame], layout: Layout, announce: bool) -> Iterator[pl.DataFrame]:
    """Each batch is held back until the next arrives, since only the last can have a footer."""
    held, is_whole = None, True
    for batch in batches:
        if (is_blank := _blanks(batch, layout)) is not None:
            batch = batch.filter(~is_blank)
        if held is None:
            held = batch
        elif batch.height:
            yield held
            held, is_whole = batch, False
    if held is not None:
        yield _without_footer(held, layout, is_whole, announce)


def rows_of_body(table: pl.DataFrame, layout: Layout) -> pl.Series:
    """The same for a table that is held whole, as row numbers."""
    is_blank = _blanks(table, layout)
    rows = pl.int_range(table.height, eager=True) if is_blank is None else (~is_blank).arg_true()
    return rows.head(_without_footer(table[rows], layout, is_whole=True, announce=True).height)


def _blanks(batch: pl.DataFrame, layout: Layout) -> pl.Series | None:
    """Which rows are empty or repeat the header. None if it is plain that none do."""
    if any(cells.dtype != pl.String and not cells.has_nulls() for cells in batch.iter_columns()):
        return None
    junk, header = JUNK + "\ufeff", [name.strip(JUNK) for name in layout.header]
    first = batch.to_series().cast(pl.String).str.strip_chars(junk)
    suspect = first.is_null() | first.is_in(["", *header[:1]])
    if not suspect.any():
        return None
    cells = [
        pl.nth(place).cast(pl.String).str.strip_chars(junk).fill_null("") for place in range(batch.width)
    ]
    unwanted = pl.all_horizontal(cell == "" for cell in cells)
    if len(header) > 1:
        unwanted |= pl.all_horizontal(cell == name for cell, name in zip(cells, header, strict=True))
    return batch.select(unwanted).to_series()


def _without_footer(batch: pl.DataFrame, layout: Layout, is_whole: bool, announce: bool) -> pl.DataFrame:
    length = min(max(FOOTER_CELLS // batch.width, FOOTER_ROWS.start), FOOTER_ROWS.stop)
    tail = [[(cell or "").strip() for cell in row] for row in batch.tail(length).cast(pl.String).rows()]
    values = value_cells(tail)
    skipped: dict[str, list[list[str]]] = {"note": [], "totals row": []}
    while tail and batch.height > 1 and batch.width > 1:
        numbered = _numbered_notes(tail, values)
        kind = (
            "note"
            if numbered
            else _footer_kind(tail[-1], batch.head(batch.height - 1), values, layout, is_whole)
        )
        if kind is None:
            break
        count = numbered or 1
        skipped[kind][:0] = tail[-count:]
        batch, tail = batch.head(batch.height - count), tail[:-count]
    for kind, rows in skipped.items():
        if rows and announce:
            what = f"a {kind}" if len(rows) == 1 else count_of(len(rows), kind)
            notify(f"Skipped {what} under the table: {quote(', '.join(filter(None, rows[0])), 60)}.")
    return batch


def _numbered_notes(tail: list[list[str]], values: set[str]) -> int:
    """How many last rows hold only a number and some words, and count up from 1 below a fuller row."""
    wanted = None
    for count, row in enumerate(reversed(tail[1:]), 1):
        cells = list(filter(None, row))
        number = _NOTE_NUMBER.fullmatch(cells[0]) if len(cells) == 2 < len(row) else None
        if not number or cells[1] in values or wanted not in (None, int(number[1])):
            break
        wanted = int(number[1]) - 1
        if not wanted:
            is_prose = sum(" " in each for row in tail[-count:] for each in row) * 2 > count
            return count if is_prose and not _has_short_rows(tail[:-count]) else 0
    return 0


def _has_short_rows(above: list[list[str]]) -> bool:
    """Whether two cells are nothing unusual for a row of this table."""
    return sum(filled(row) == 2 for row in above) * 4 > len(above)


def _footer_kind(
    row: list[str], above: pl.DataFrame, values: set[str], layout: Layout, is_whole: bool
) -> str | None:
    """What to call a last row that is not data."""

    def is_new(place: int) -> bool:
        return not (above[:, place].cast(pl.String).str.strip_chars() == row[place]).any()

    words = [place for place, cell in enumerate(row) if cell not in values and not is_gap_cell(cell)]
    is_sparse = filled(row) <= max(min(len(row) // 3, 2), 1)
    if 0 in words and is_sparse and (layout.holds_values[0] or _PROSE.search(row[0])) and is_new(0):
        return "note"
    is_named_total = len(words) == 1 and _TOTAL.fullmatch(row[words[0]])
    if not (is_named_total or is_whole) or not all(map(is_new, words)):
        return None
    return "totals row" if is_named_total or _adds_up(row, above, values) else None


def _adds_up(row: list[str], above: pl.DataFrame, values: set[str]) -> bool:
    """Whether a row holds the sums of the columns above it."""
    places = [place for place, cell in enumerate(row) if cell in values]
    if not places or above.height < 4 or (len(places) == len(row) < 3):
        return False
    for place in places[:MOST_SUMS_CHECKED]:
        column = pl.concat([above[:, place].cast(pl.String), pl.Series([row[place]])]).str.strip_chars()
        plain = plain_numbers(column)
        readings = read_numbers(column).by_mark.values() if plain is None else [plain]
        if not any(_ends_in_its_sum(reading.cast(pl.Float64, strict=False)) for reading in readings):
            return False
    return True


def _ends_in_its_sum(numbers: pl.Series) -> bool:
    total = numbers[-1]
    if not total or (numbers != 0).sum() <= 3:
        return False
    return abs(numbers.sum() - 2 * total) <= SUM_TOLERANCE * abs(total)
