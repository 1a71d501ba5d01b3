"""Finding the table among the titles, units, totals and notes of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from ...errors import HornbeamError, count_of, quote
from ...progress import notify
from .dates import looks_like_date
from .names import check_width, unique_names
from .numbers import GAPS, looks_numeric, plain_numbers, read_numbers

Rows = Sequence[Sequence[str]]

HEAD_ROWS = 200
LONGEST_FOOTER = 20
LONGEST_UNIT = 24
JUNK = " \t\xa0,;"
"""A cell of nothing but these is empty: saving a file with the wrong separator leaves them behind."""
_TOTAL = re.compile(
    r"(?i)(grand |overall |sub-? ?)?(totals?|sum|summe|gesamt|totaal|totale|average|mean)\b.{0,20}"
)


@dataclass(frozen=True)
class Layout:
    names: list[str]
    header: list[str]  # as written; empty if there is none
    first_data_row: int
    holds_values: list[bool]  # for each column: numbers or dates


def filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip(JUNK))


def _value_cells(rows: Rows) -> set[str]:
    """The cells that look like a number or a date."""
    cells = pl.DataFrame({"cell": list({cell for row in rows for cell in row})}, schema={"cell": pl.String})
    stripped = pl.col("cell").str.strip_chars()
    return set(cells.filter(looks_numeric(stripped) | looks_like_date(stripped))["cell"])


def _is_gap(cell: str) -> bool:
    return cell.strip(JUNK).lower() in GAPS


def find_layout(rows: Rows, header: bool | None, skip_rows: int | None, source: str) -> Layout:
    """From the first rows of a source. `skip_rows` and `header` override what would be inferred."""
    places = [place for place in range(skip_rows or 0, len(rows)) if filled(rows[place])]
    if not places:
        raise HornbeamError(f"{source} is empty.")
    width = max(len(rows[place]) for place in places)
    check_width(width)
    padded = {place: [*rows[place], *[""] * (width - len(rows[place]))] for place in places}
    values = _value_cells(list(padded.values()))
    fullest = max(map(filled, padded.values()))
    body = [row for row in padded.values() if filled(row) > min(fullest / 2, 1)][1:] or list(padded.values())[
        1:
    ]
    holds_values = [
        _mostly_values(column, values) for column in zip(*body[len(body) // 3 :], strict=True)
    ] or [False] * width
    recurring = [Counter(column) for column in zip(*padded.values(), strict=True)]

    def fits_data(row: list[str]) -> bool:
        typed = [cell for cell, holds in zip(row, holds_values, strict=True) if holds and not _is_gap(cell)]
        return bool(typed) and sum(cell in values for cell in typed) * 2 > len(typed)

    first = places[0]
    if skip_rows is None:
        first = _past_titles(places, padded, fullest, fits_data if any(holds_values) else None)
        if skipped := [place for place in places if place < first]:
            notify(
                f"Skipped {count_of(len(skipped), 'line')} above the table, from "
                f"{quote(' '.join(rows[skipped[0]]).strip(), 60)}."
            )
    if header is None:
        header = _is_header(padded[first], values, holds_values, recurring)
        if not header:
            notify(
                "The first row looks like data, so the columns are named column_1, column_2 and so on. "
                "Pass --header if it holds names."
            )
    if not header:
        return Layout(
            unique_names([""] * max(len(rows[place]) for place in places if place >= first)),
            [],
            first,
            holds_values,
        )

    names = [cell if cell.strip(JUNK) else "" for cell in rows[first]]
    following = [place for place in places if place > first]
    if not following:
        raise HornbeamError(f"{source} has a header but no rows.")
    start = following[0]
    if len(following) > 2 and _is_units(padded[start], values, holds_values, recurring):
        notify(f"Skipped a row of units under the header: {quote(', '.join(filter(None, rows[start])), 60)}.")
        start = following[1]
    return Layout(unique_names(names), list(rows[first]), start, holds_values[: len(names)])


def _mostly_values(column: Sequence[str], values: set[str]) -> bool:
    cells = [cell for cell in column if not _is_gap(cell)]
    return bool(cells) and sum(cell in values for cell in cells) >= 0.7 * len(cells)


def _past_titles(
    places: list[int], rows: dict[int, list[str]], fullest: int, fits_data: Callable[[list[str]], bool] | None
) -> int:
    """The first row that is as wide as a table's: above the numbers, the fullest row of words."""
    if fits_data:
        wide = (place for place in places if fits_data(rows[place]) and filled(rows[place]) * 2 > fullest)
        data = next(wide, places[0])
        above = [place for place in places if place < data and not rows[place][0].startswith("#")] or [
            place for place in places if place < data
        ]
        most = max((filled(rows[place]) for place in above), default=0)
        # A header may lack one name, over an index, and so be less full than its units.
        best = next(
            (place for place in above if filled(rows[place]) + (not rows[place][0].strip()) >= most), None
        )
        if best is not None and (
            filled(rows[best]) * 2 > fullest or (best + 1 == data and not rows[best][0].strip())
        ):
            return best
    return next(
        (place for place in places if filled(rows[place]) + (not rows[place][0].strip()) > fullest / 2),
        places[0],
    )


def _is_header(
    row: list[str], values: set[str], holds_values: list[bool], recurring: list[Counter[str]]
) -> bool:
    typed = [cell for cell, holds in zip(row, holds_values, strict=True) if holds and cell.strip(JUNK)]
    if any(cell not in values and not _is_gap(cell) for cell in typed):
        return True
    # A name stands alone in a column whose other cells repeat.
    levels = [
        counts[cell] > 1
        for cell, holds, counts in zip(row, holds_values, recurring, strict=True)
        if cell.strip() and not holds and len(counts) * 4 <= counts.total()
    ]
    if not typed:
        return not levels or sum(levels) * 2 <= len(levels)
    digits = [int(cell) for cell in typed if re.fullmatch(r"[0-9]{1,4}", cell.strip())]
    is_rising = len(digits) == len(typed) > 1 and digits == sorted(set(digits))
    if is_rising and (
        1900 <= digits[0] < digits[-1] <= 2100 or (digits == list(range(len(digits))) and len(digits) > 2)
    ):
        return True  # years, or a data frame's default names
    return len(levels) > 1 and not any(levels)


def _is_units(
    row: list[str], values: set[str], holds_values: list[bool], recurring: list[Counter[str]]
) -> bool:
    typed = [cell for cell, holds in zip(row, holds_values, strict=True) if holds and not _is_gap(cell)]
    words = [
        (cell, counts)
        for cell, holds, counts in zip(row, holds_values, recurring, strict=True)
        if not holds and not _is_gap(cell)
    ]
    return (
        bool(typed)
        and all(cell not in values and len(cell) <= LONGEST_UNIT for cell in typed)
        and all(counts[cell] == 1 for cell, counts in words)
        and (len(typed) > 1 or not words or bool(re.fullmatch(r"[(\[].*[)\]]|\S{1,5}", typed[0].strip())))
    )


def body_of(batches: Iterator[pl.DataFrame], layout: Layout, announce: bool) -> Iterator[pl.DataFrame]:
    """The batches without blank rows, repeated headers and, at the end, totals and notes."""
    held, alone = None, True
    for batch in batches:
        batch = _without_blanks(batch, layout)
        if held is None:
            held = batch
        elif batch.height:
            yield held
            held, alone = batch, False
    if held is not None:
        yield _without_footer(held, layout, alone, announce)


def _without_blanks(batch: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    if any(cells.dtype != pl.String and not cells.has_nulls() for cells in batch.iter_columns()):
        return batch
    first = batch.to_series().cast(pl.String).str.strip_chars(JUNK + "\ufeff")
    suspect = first.is_null() | first.is_in(["", *(cell.strip(JUNK) for cell in layout.header[:1])])
    if not suspect.any():
        return batch
    cells = [
        pl.nth(place).cast(pl.String).str.strip_chars(JUNK + "\ufeff").fill_null("")
        for place in range(batch.width)
    ]
    unwanted = pl.all_horizontal(cell == "" for cell in cells)
    if len(layout.header) > 1:
        unwanted |= pl.all_horizontal(
            cell == name.strip(JUNK) for cell, name in zip(cells, layout.header, strict=True)
        )
    return batch.filter(~unwanted)


def _without_footer(batch: pl.DataFrame, layout: Layout, is_whole: bool, announce: bool) -> pl.DataFrame:
    tail = [
        [(cell or "").strip() for cell in row] for row in batch.tail(LONGEST_FOOTER).cast(pl.String).rows()
    ]
    values, height = _value_cells(tail), batch.height
    while tail and height > 1 and batch.width > 1:
        row, above = tail.pop(), batch.head(height - 1)
        words = [
            (place, cell)
            for place, cell in enumerate(row)
            if cell and cell not in values and not _is_gap(cell)
        ]
        new_words = [
            (place, cell)
            for place, cell in words
            if not (above[:, place].cast(pl.String).str.strip_chars() == cell).any()
        ]
        is_note = bool(new_words) and new_words[0][0] == 0 and filled(row) <= max(min(batch.width // 3, 2), 1)
        if is_note and (layout.holds_values[0] or re.search(r"[\s#(:*=]|^\W|(?i:^end$)", row[0])):
            kind = "a note"
        elif (len(words) == 1 and new_words and _TOTAL.fullmatch(words[0][1])) or (
            is_whole and _adds_up(row, above, values, len(words) - len(new_words))
        ):
            kind = "a totals row"
        else:
            break
        height -= 1
        if announce:
            notify(f"Skipped {kind} under the table: {quote(', '.join(filter(None, row)), 60)}.")
    return batch.head(height)


def _adds_up(row: list[str], above: pl.DataFrame, values: set[str], known_words: int) -> bool:
    """Whether a row with a gap or a label of its own holds the sums of the columns above it."""
    places = [place for place, cell in enumerate(row) if cell in values]
    if known_words or not places or above.height < 4 or (len(places) == len(row) < 3):
        return False
    for place in places[:8]:
        column = pl.concat([above[:, place].cast(pl.String), pl.Series([row[place]])]).str.strip_chars()
        plain = plain_numbers(column)
        readings = read_numbers(column).by_mark.values() if plain is None else [plain]
        numbers = (reading.cast(pl.Float64, strict=False) for reading in readings)
        if not any(
            each[-1] and (each != 0).sum() > 3 and abs(each.sum() - 2 * each[-1]) <= 1e-4 * abs(each[-1])
            for each in numbers
        ):
            return False
    return True
