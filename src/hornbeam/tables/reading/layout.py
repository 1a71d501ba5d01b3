"""Finding where the table starts, among the titles and units of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from ...support.errors import HornbeamError, count_of, quote
from ...support.interface import option
from ...support.progress import notify
from .clocks import looks_like_clock
from .dates import looks_like_date
from .headers import ANSWER_TAGS, heads_groups, names_from
from .names import check_width, unique_names
from .numbers import GAPS, looks_numeric
from .options import ReadOptions

Rows = Sequence[Sequence[str]]

HEAD_ROWS = 200
MOST_HEADER_ROWS = 4
STRANGERS_IN_A_HEADER = 3
"""A row of words alone is part of the header if this many of them are in columns whose other cells all repeat."""
MOSTLY_VALUES = 0.7
JUNK = " \t\xa0,;"
"""A cell of nothing but these is empty: saving a file with the wrong separator leaves them behind."""


@dataclass(frozen=True)
class Layout:
    names: list[str]
    header: list[str]  # as written; empty if there is none
    header_rows: int
    first_data_row: int
    holds_values: list[bool]  # for each column: numbers or dates


def filled(row: Sequence[str]) -> int:
    return len([cell for cell in row if cell.strip(JUNK)])


def value_cells(rows: Rows) -> set[str]:
    """The cells that look like a number or a date."""
    cells = pl.DataFrame({"cell": list({cell for row in rows for cell in row})}, schema={"cell": pl.String})
    stripped = pl.col("cell").str.strip_chars()
    return set(
        cells.filter(looks_numeric(stripped) | looks_like_date(stripped) | looks_like_clock(stripped))["cell"]
    )


def is_gap_cell(cell: str) -> bool:
    return cell.strip(JUNK).lower() in GAPS


def find_layout(rows: Rows, options: ReadOptions, source: str) -> Layout:
    """From the first rows of a source. The options override what would be inferred."""
    places = [place for place in range(options.skip_rows or 0, len(rows)) if filled(rows[place])]
    if not places:
        raise HornbeamError(f"{source} is empty.")
    head = _Head({place: rows[place] for place in places})
    first = head.past_titles() if options.skip_rows is None else places[0]
    if titles := places.index(first):
        title = " ".join(rows[places[0]]).strip()
        notify(f"Skipped {count_of(titles, 'line')} above the table, from {quote(title, 60)}.")
    places = places[titles:]
    if options.header is False or not (options.header or options.header_rows or head.is_header(first)):
        if options.header is None:
            notify(
                "The first row looks like data, so the columns are named column_1, column_2 and so on. "
                f"Pass {option('header', True)} if it holds names."
            )
        names = unique_names([""] * max(len(rows[place]) for place in places))
        return Layout(names, [], header_rows=0, first_data_row=first, holds_values=head.holds_values)

    count = options.header_rows or head.header_rows(places)
    if count >= len(places):
        raise HornbeamError(f"{source} has a header but no rows.")
    if count > 1 and not options.header_rows:
        second = quote(", ".join(filter(None, rows[places[1]])), 60)
        notify(
            f"Took {count} rows as the header: the names, and a row of units or details such as {second}. "
            f"Pass {option('header_rows', 1)} if the second is data."
        )
    width = max(len(rows[place]) for place in places[:count])
    header = [
        [cell if cell.strip(JUNK) else "" for cell in head.rows[place][:width]] for place in places[:count]
    ]
    names = unique_names(names_from(header))
    return Layout(names, header[0], count, places[count], head.holds_values[:width])


class _Head:
    """The first rows that are not blank, by their place in the source, and what their columns hold."""

    def __init__(self, rows: dict[int, Sequence[str]]) -> None:
        width = max(map(len, rows.values()))
        check_width(width)
        self.rows = {place: [*row, *[""] * (width - len(row))] for place, row in rows.items()}
        padded = list(self.rows.values())
        self.values = value_cells(padded)
        self.filled = {place: filled(row) for place, row in rows.items()}
        self.fullest = max(self.filled.values())
        self.counts = [Counter(column) for column in zip(*padded, strict=True)]
        full_rows = [row for place, row in self.rows.items() if self.filled[place] > min(self.fullest / 2, 1)]
        wide_rows = [row for place, row in self.rows.items() if self._is_wide(place)]
        # Footnotes may outnumber the rows of a short table, and the rows of a sparse one are not wide.
        body = (wide_rows if len(wide_rows) > MOST_HEADER_ROWS else full_rows)[1:] or padded[1:]
        lower_rows = body[len(body) // 3 :]  # the upper ones may be titles, names or units
        self.holds_values = [
            self._mostly_values([row[column] for row in lower_rows]) for column in range(width)
        ]

    def _mostly_values(self, column: list[str]) -> bool:
        values = sum(cell in self.values for cell in column)
        words = sum(cell not in self.values and not is_gap_cell(cell) for cell in column)
        return values > 0 and values >= MOSTLY_VALUES * (values + words)

    def _in_value_columns(self, place: int) -> list[str]:
        return [cell for cell, holds in zip(self.rows[place], self.holds_values, strict=True) if holds]

    def _in_word_columns(self, place: int) -> list[tuple[str, Counter[str]]]:
        """Each cell with the counts of its column."""
        cells = zip(self.rows[place], self.counts, self.holds_values, strict=True)
        return [(cell, counts) for cell, counts, holds in cells if not holds]

    def _is_wide(self, place: int) -> bool:
        return self.filled[place] * 2 > self.fullest

    def _is_data(self, place: int) -> bool:
        typed = [cell for cell in self._in_value_columns(place) if not is_gap_cell(cell)]
        return sum(cell in self.values for cell in typed) * 2 > len(typed) and self._is_wide(place)

    def _starts_blank(self, place: int) -> bool:
        return not self.rows[place][0].strip()

    def _names_in(self, place: int) -> int:
        """A header may lack one name, over an index, and so be less full than its units."""
        return self.filled[place] + int(self._starts_blank(place))

    def past_titles(self) -> int:
        """The first row that is as wide as a table's: above the numbers, the fullest row of words."""
        places = list(self.rows)
        data = next(filter(self._is_data, places), places[0])
        if data - 1 in self.rows and self._heads(data - 1) and self._holds_years(data):
            return data - 1
        if above := places[: places.index(data)]:
            above = [place for place in above if not self.rows[place][0].startswith("#")] or above
            if len(above) > 1 and self._heads(above[-2]):
                return above[-2]
            most = max(self.filled[place] for place in above)
            best = next(place for place in above if self._names_in(place) >= most)
            if self._is_wide(best) or (best + 1 == data and self._starts_blank(best)):
                return best - 1 if best - 1 in above and self._heads(best - 1) else best
        return next((place for place in places if self._names_in(place) * 2 > self.fullest), places[0])

    def _heads(self, place: int) -> bool:
        """Whether a row names groups of the columns that the next row names."""
        return place + 1 in self.rows and heads_groups(self.rows[place], self.rows[place + 1])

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

    def header_rows(self, places: list[int]) -> int:
        """`places` start with the header's first row. At least two are left as data."""
        count = 1
        while count < min(MOST_HEADER_ROWS, len(places) - 2) and self._adds_to_header(places, count):
            count += 1
        return count

    def _adds_to_header(self, places: list[int], number: int) -> bool:
        """Whether a row is unlike all those below it, as units, questions and descriptions are."""
        place, below = places[number], [self.rows[each] for each in places[number + 1 :]]
        typed = [cell for cell in self._in_value_columns(place) if not is_gap_cell(cell)]
        if any(cell in self.values for cell in typed):
            return number == 1 and self._heads(places[0]) and self._holds_years(place)
        words = [
            (cell, Counter(row[column] for row in below))
            for column, cell in enumerate(self.rows[place])
            if not self.holds_values[column] and not is_gap_cell(cell)
        ]
        # Under a question with boxes to tick, the second row's words do come again as answers.
        is_tagged = any(cell.strip() in ANSWER_TAGS and cell not in counts for cell, counts in words)
        if is_tagged or (not typed and self._heads(places[number - 1]) and self._lacks_a_key(place, below)):
            return True
        if any(cell in counts for cell, counts in words):
            return False
        strangers = sum(len(counts) * 4 <= counts.total() for _, counts in words)
        if not typed:
            return self._heads(places[number - 1]) or strangers >= STRANGERS_IN_A_HEADER
        looks_like_a_unit = bool(re.fullmatch(r"[(\[{].*[)\]}]|\S{1,5}", typed[0].strip()))
        return len(typed) > 1 or not words or looks_like_a_unit or strangers > 0

    def _lacks_a_key(self, place: int, below: Rows) -> bool:
        """Whether its first cell is empty, as in no row below."""
        return self._starts_blank(place) and all(row[0].strip() for row in below)

    def _holds_years(self, place: int) -> bool:
        cells = [cell.strip() for cell in self.rows[place] if cell in self.values]
        return len(cells) > len(set(cells)) > 1 and all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells)


def _are_numbered_names(cells: list[str]) -> bool:
    """Rising years, or a data frame's default names."""
    if not all(re.fullmatch(r"[0-9]{1,4}", cell.strip()) for cell in cells):
        return False
    numbers = list(map(int, cells))
    are_years = numbers == sorted(set(numbers)) and 1900 <= numbers[0] < numbers[-1] <= 2100
    return are_years or (len(numbers) > 2 and numbers == list(range(len(numbers))))
