"""Finding where the table starts, among the titles and units of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from ...support.errors import HornbeamError, count_of, quote
from ...support.progress import notify
from .dates import looks_like_date
from .names import check_width, unique_names
from .numbers import GAPS, looks_numeric

Rows = Sequence[Sequence[str]]

HEAD_ROWS = 200
LONGEST_UNIT = 24
MOSTLY_VALUES = 0.7
JUNK = " \t\xa0,;"
"""A cell of nothing but these is empty: saving a file with the wrong separator leaves them behind."""


@dataclass(frozen=True)
class Layout:
    names: list[str]
    header: list[str]  # as written; empty if there is none
    first_data_row: int
    holds_values: list[bool]  # for each column: numbers or dates


def filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip(JUNK))


def value_cells(rows: Rows) -> set[str]:
    """The cells that look like a number or a date."""
    cells = pl.DataFrame({"cell": list({cell for row in rows for cell in row})}, schema={"cell": pl.String})
    stripped = pl.col("cell").str.strip_chars()
    return set(cells.filter(looks_numeric(stripped) | looks_like_date(stripped))["cell"])


def is_gap_cell(cell: str) -> bool:
    return cell.strip(JUNK).lower() in GAPS


def find_layout(rows: Rows, header: bool | None, skip_rows: int | None, source: str) -> Layout:
    """From the first rows of a source. `skip_rows` and `header` override what would be inferred."""
    places = [place for place in range(skip_rows or 0, len(rows)) if filled(rows[place])]
    if not places:
        raise HornbeamError(f"{source} is empty.")
    head = _Head({place: rows[place] for place in places})
    first = head.past_titles() if skip_rows is None else places[0]
    if titles := places.index(first):
        title = " ".join(rows[places[0]]).strip()
        notify(f"Skipped {count_of(titles, 'line')} above the table, from {quote(title, 60)}.")
    following = places[titles + 1 :]
    if header is None:
        header = head.is_header(first)
        if not header:
            notify(
                "The first row looks like data, so the columns are named column_1, column_2 and so on. "
                "Pass --header if it holds names."
            )
    if not header:
        width = max(len(rows[place]) for place in (first, *following))
        names = unique_names([""] * width)
        return Layout(names, header=[], first_data_row=first, holds_values=head.holds_values)

    if not following:
        raise HornbeamError(f"{source} has a header but no rows.")
    start = following[0]
    if len(following) > 2 and head.is_units(start):
        notify(f"Skipped a row of units under the header: {quote(', '.join(filter(None, rows[start])), 60)}.")
        start = following[1]
    names = unique_names([cell if cell.strip(JUNK) else "" for cell in rows[first]])
    holds_values = head.holds_values[: len(names)]
    return Layout(names, header=list(rows[first]), first_data_row=start, holds_values=holds_values)


class _Head:
    """The first rows that are not blank, by their place in the source, and what their columns hold."""

    def __init__(self, rows: dict[int, Sequence[str]]) -> None:
        width = max(map(len, rows.values()))
        check_width(width)
        self.rows = {place: [*row, *[""] * (width - len(row))] for place, row in rows.items()}
        padded = list(self.rows.values())
        self.values = value_cells(padded)
        self.fullest = max(map(filled, padded))
        self.counts = [Counter(column) for column in zip(*padded, strict=True)]
        full_rows = [row for row in padded if filled(row) > min(self.fullest / 2, 1)]
        body = full_rows[1:] or padded[1:]
        lower_rows = body[len(body) // 3 :]  # the upper ones may be titles, names or units
        self.holds_values = [
            self._mostly_values([row[column] for row in lower_rows]) for column in range(width)
        ]

    def _mostly_values(self, column: list[str]) -> bool:
        cells = [cell for cell in column if not is_gap_cell(cell)]
        return bool(cells) and sum(cell in self.values for cell in cells) >= MOSTLY_VALUES * len(cells)

    def _in_value_columns(self, place: int) -> list[str]:
        return [cell for cell, holds in zip(self.rows[place], self.holds_values, strict=True) if holds]

    def _in_word_columns(self, place: int) -> list[tuple[str, Counter[str]]]:
        """Each cell with the counts of its column."""
        cells = zip(self.rows[place], self.counts, self.holds_values, strict=True)
        return [(cell, counts) for cell, counts, holds in cells if not holds]

    def _is_wide(self, place: int) -> bool:
        return filled(self.rows[place]) * 2 > self.fullest

    def _is_data(self, place: int) -> bool:
        typed = [cell for cell in self._in_value_columns(place) if not is_gap_cell(cell)]
        return sum(cell in self.values for cell in typed) * 2 > len(typed) and self._is_wide(place)

    def _starts_blank(self, place: int) -> bool:
        return not self.rows[place][0].strip()

    def _names_in(self, place: int) -> int:
        """A header may lack one name, over an index, and so be less full than its units."""
        return filled(self.rows[place]) + int(self._starts_blank(place))

    def past_titles(self) -> int:
        """The first row that is as wide as a table's: above the numbers, the fullest row of words."""
        places = list(self.rows)
        data = next(filter(self._is_data, places), places[0])
        if above := places[: places.index(data)]:
            above = [place for place in above if not self.rows[place][0].startswith("#")] or above
            most = max(filled(self.rows[place]) for place in above)
            best = next(place for place in above if self._names_in(place) >= most)
            if self._is_wide(best) or (best + 1 == data and self._starts_blank(best)):
                return best
        return next((place for place in places if self._names_in(place) * 2 > self.fullest), places[0])

    def is_header(self, place: int) -> bool:
        typed = [cell for cell in self._in_value_columns(place) if cell.strip(JUNK)]
        if any(cell not in self.values and not is_gap_cell(cell) for cell in typed):
            return True
        # A name stands alone in a column whose other cells repeat.
        recurs = [
            counts[cell] > 1
            for cell, counts in self._in_word_columns(place)
            if cell.strip() and len(counts) * 4 <= counts.total()
        ]
        if not typed:
            return sum(recurs) * 2 <= len(recurs)
        return _are_numbered_names(typed) or (len(recurs) > 1 and not any(recurs))

    def is_units(self, place: int) -> bool:
        typed = [cell for cell in self._in_value_columns(place) if not is_gap_cell(cell)]
        if not typed or any(cell in self.values or len(cell) > LONGEST_UNIT for cell in typed):
            return False
        repeats = [counts[cell] for cell, counts in self._in_word_columns(place) if not is_gap_cell(cell)]
        if any(count > 1 for count in repeats):
            return False
        looks_like_a_unit = bool(re.fullmatch(r"[(\[].*[)\]]|\S{1,5}", typed[0].strip()))
        return len(typed) > 1 or not repeats or looks_like_a_unit


def _are_numbered_names(cells: list[str]) -> bool:
    """Rising years, or a data frame's default names."""
    if not all(re.fullmatch(r"[0-9]{1,4}", cell.strip()) for cell in cells):
        return False
    numbers = list(map(int, cells))
    are_years = numbers == sorted(set(numbers)) and 1900 <= numbers[0] < numbers[-1] <= 2100
    return are_years or (len(numbers) > 2 and numbers == list(range(len(numbers))))
