"""Clearing a table's body of blank rows, repeated headers, totals and notes."""

import re
from collections.abc import Iterator

import polars as pl

from ...support.errors import quote
from ...support.progress import notify
from .layout import JUNK, Layout, filled, is_gap_cell, value_cells
from .numbers import plain_numbers, read_numbers

LONGEST_FOOTER = 20
MOST_SUMS_CHECKED = 8
SUM_TOLERANCE = 1e-4
_TOTAL = re.compile(
    r"(?i)(grand |overall |sub-? ?)?(totals?|sum|summe|gesamt|totaal|totale|average|mean)\b.{0,20}"
)
_PROSE = re.compile(r"[\s#(:*=]|^\W|(?i:^end$)")


def body_of(batches: Iterator[pl.DataFrame], layout: Layout, announce: bool) -> Iterator[pl.DataFrame]:
    """Each batch is held back until the next arrives, since only the last can have a footer."""
    held, is_whole = None, True
    for batch in batches:
        batch = _without_blanks(batch, layout)
        if held is None:
            held = batch
        elif batch.height:
            yield held
            held, is_whole = batch, False
    if held is not None:
        yield _without_footer(held, layout, is_whole, announce)


def _without_blanks(batch: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    if any(cells.dtype != pl.String and not cells.has_nulls() for cells in batch.iter_columns()):
        return batch
    junk, header = JUNK + "\ufeff", [name.strip(JUNK) for name in layout.header]
    first = batch.to_series().cast(pl.String).str.strip_chars(junk)
    suspect = first.is_null() | first.is_in(["", *header[:1]])
    if not suspect.any():
        return batch
    cells = [
        pl.nth(place).cast(pl.String).str.strip_chars(junk).fill_null("") for place in range(batch.width)
    ]
    unwanted = pl.all_horizontal(cell == "" for cell in cells)
    if len(header) > 1:
        unwanted |= pl.all_horizontal(cell == name for cell, name in zip(cells, header, strict=True))
    return batch.filter(~unwanted)


def _without_footer(batch: pl.DataFrame, layout: Layout, is_whole: bool, announce: bool) -> pl.DataFrame:
    last_rows = batch.tail(LONGEST_FOOTER).cast(pl.String).rows()
    tail = [[(cell or "").strip() for cell in row] for row in last_rows]
    values = value_cells(tail)
    while tail and batch.height > 1 and batch.width > 1:
        row, above = tail.pop(), batch.head(batch.height - 1)
        kind = _footer_kind(row, above, values, layout, is_whole)
        if kind is None:
            break
        batch = above
        if announce:
            notify(f"Skipped {kind} under the table: {quote(', '.join(filter(None, row)), 60)}.")
    return batch


def _footer_kind(
    row: list[str], above: pl.DataFrame, values: set[str], layout: Layout, is_whole: bool
) -> str | None:
    """What to call a last row that is not data."""

    def occurs_above(place: int) -> bool:
        return (above[:, place].cast(pl.String).str.strip_chars() == row[place]).any()

    words = [place for place, cell in enumerate(row) if cell not in values and not is_gap_cell(cell)]
    new_words = [place for place in words if not occurs_above(place)]
    is_sparse = filled(row) <= max(min(len(row) // 3, 2), 1)
    if 0 in new_words and is_sparse and (layout.holds_values[0] or _PROSE.search(row[0])):
        return "a note"
    is_named_total = len(words) == len(new_words) == 1 and _TOTAL.fullmatch(row[words[0]])
    if is_named_total or (is_whole and words == new_words and _adds_up(row, above, values)):
        return "a totals row"
    return None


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
