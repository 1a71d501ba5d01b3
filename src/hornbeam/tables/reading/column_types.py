"""Deciding what a column of text holds. Every text source is typed here, from its distinct cells."""

import datetime
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import polars as pl

from ...support.errors import HornbeamError, count_of, listing, quote
from ...support.interface import option
from ...support.progress import notify
from .clocks import are_times_of_day, as_times, looks_like_clock, read_seconds
from .dates import century_pivot, looks_like_date, read_dates
from .distinct import Distinct
from .labels import few_labels, is_tidy, tidy
from .layout import MOST_HEADER_ROWS
from .numbers import GAPS, Readings, are_gaps, as_numbers, looks_numeric, read_numbers, without_decimal_mark
from .options import ReadOptions

MOSTLY = 0.8
"""Above this share of numbers or dates, the other cells are mistakes and not levels."""
FEW_STRAYS = 3
STRAY_SHARE = 0.05
"""Among whole numbers, more text than both of these is no accident."""
MOST_CODES = 30
MOST_NUMBERED = 200
"""Whole numbers look like codes if there are few of them, or if they count from 1 up to no more than this."""
FAR_AHEAD = datetime.timedelta(days=3652)
PROBE = 300
WORTH_READING = 0.3
"""A column is read as numbers or dates only if more than this share of a probe looks like them."""
_CODE = r"^[A-Za-z]{1,4}[\-./ ]?\d\S*$|^\d+[A-Za-z]\d\S*$"
_ORDER_WORDS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


class TextColumn:
    """`kind` forces "number" or "date", as a model's schema does. `natives` are cells that were numbers already."""

    def __init__(
        self,
        cells: pl.Series,
        missing: tuple[str, ...],
        kind: str | None = None,
        first_row: int = 1,
        natives: pl.Series | None = None,
    ) -> None:
        self.name = cells.name
        self.written = self.cells = cells
        self.forced = kind
        self.first_row = first_row
        self.labels = few_labels(cells)
        # A few labels show at a glance whether there is anything to tidy.
        if self.labels is None or not all(is_tidy(label, missing) for label in self.labels):
            self.cells = tidy(cells, missing)
            self.labels = self.labels and few_labels(self.cells)
        self.text = self.cells
        if natives is not None:
            is_native = natives.is_not_null() & self.cells.is_not_null()
            self.cells = without_decimal_mark(natives).zip_with(is_native, self.cells)

    @cached_property
    def _distinct(self) -> Distinct:
        return Distinct(self.cells)

    def _might_be(self, test: Callable[[pl.Expr], pl.Expr]) -> bool:
        if self.labels and not any(character.isdigit() for label in self.labels for character in label):
            return False
        return bool(self._probe.select(test(pl.col("cell")).mean() > WORTH_READING).item())

    @cached_property
    def _probe(self) -> pl.DataFrame:
        cells = self.cells.drop_nulls() if self.cells.null_count() * 2 > len(self.cells) else self.cells
        probe = cells.gather_every(len(cells) // PROBE + 1)
        probe = probe.filter(~are_gaps(probe))
        return (probe if len(probe) else self._distinct.cells).to_frame("cell")

    @cached_property
    def numbers(self) -> Readings | None:
        possible = self.forced == "number" or (not self.forced and self._might_be(looks_numeric))
        return read_numbers(self._distinct.cells) if possible and len(self._distinct) else None

    @cached_property
    def dates(self) -> dict[str, pl.Series] | None:
        possible = self.forced == "date" or (not self.forced and self._might_be(looks_like_date))
        if not possible or not len(self._distinct):
            return None
        return read_dates(self._distinct.cells, century_pivot(self.name))

    def decimal_mark(self) -> str | None:
        """The mark that this column alone proves."""
        return self._proven(self.numbers.by_mark) if self.numbers else None

    def date_order(self) -> str | None:
        if not self.dates:
            return None
        proven = self._proven({order: self.dates[order] for order in ("dmy", "mdy")})
        year_last = self.dates[proven or "dmy"]
        return "ymd" if self._distinct.share(self.dates["ymd"]) > self._distinct.share(year_last) else proven

    def _proven(self, readings: dict[str, pl.Series]) -> str | None:
        """Which of two readings reads most rows, and more than the other."""
        shares = {name: self._distinct.share(reading) for name, reading in readings.items()}
        worse, better = sorted(shares, key=shares.__getitem__)
        return better if shares[better] > shares[worse] and shares[better] >= MOSTLY else None

    def convert(self, options: ReadOptions, habits: Mapping[str, Any]) -> pl.Series:
        """`options` are the user's word. The source's `habits` settle only what the column leaves open."""
        if self.forced and not len(self._distinct):
            dtype = pl.Float64 if self.forced == "number" else pl.Date
            return pl.Series(self.name, [None] * len(self.cells), dtype)
        words = {label.lower() for label in self.labels or ()}.difference(GAPS)
        if words and words <= {"true", "false"} and self.forced != "date":
            return self._distinct.spread(self._distinct.cells.str.to_lowercase() == "true")
        values = None
        if self.forced != "date" and self._might_be(looks_like_clock):
            values = self._as_clocks(options)
        if values is None and self.numbers:
            values = self._as_numbers(self.numbers, options, habits.get("decimal"))
        if values is None and self.dates:
            values = self._as_dates(self.dates, options, habits.get("date_order"))
        return self.text if values is None else self._distinct.spread(values)

    def _as_clocks(self, options: ReadOptions) -> pl.Series | None:
        """Times of day, or else durations in seconds."""
        cells = self._distinct.cells
        seconds = read_seconds(cells)
        if not self._is_whole_column(seconds, "times", options):
            return None
        if are_times_of_day(seconds):
            return as_times(seconds)
        # Beside 1:05:30, 45:30 is likely to be minutes.
        is_unclear = not self.forced and {1, 2} <= set(cells.str.count_matches(":"))
        return None if is_unclear else seconds

    def _as_numbers(self, readings: Readings, options: ReadOptions, usual: str | None) -> pl.Series | None:
        mark = options.decimal or self.decimal_mark()
        digits = readings.by_mark[mark or usual or "."]
        if not self._is_whole_column(digits, "numbers", options):
            return None
        if len(readings.units) > 1:
            raise HornbeamError(
                f"Column {quote(self.name)} mixes units: {listing(readings.units)}. "
                f"Convert them to one, or pass {option('categorical', [self.name])}."
            )
        unclear = self._distinct.cells.filter(readings.by_mark["."] != readings.by_mark[","]).sort()
        if not mark and len(unclear):
            if usual:
                notify(
                    f"Read {quote(unclear[0])} in column {quote(self.name)} "
                    f"with {quote(usual)} as the decimal mark."
                )
            elif len(commas := unclear.filter(unclear.str.contains(",", literal=True))):
                raise HornbeamError(
                    f"Column {quote(self.name)} is ambiguous: "
                    f"the comma in {quote(commas[0])} could mark thousands or decimals. "
                    f"Pass {option('decimal', '.')} if it marks thousands, "
                    f"or {option('decimal', ',')} if it marks decimals."
                )
        numbers = as_numbers(digits)
        if numbers is None and (self.forced or not digits.equals(self._distinct.cells)):
            return digits.cast(pl.Float64)
        return numbers

    def _as_dates(
        self, readings: dict[str, pl.Series], options: ReadOptions, usual: str | None
    ) -> pl.Series | None:
        order = options.date_order
        if not order and self.date_order() == "dmy" and not readings["ymd"].has_nulls():
            first = self._distinct.cells.min()
            notify(
                f"Read {quote(first)} in column {quote(self.name)} as day first. "
                f"Pass {option('date_order', 'ymd')} if it is not."
            )
        order = order or self.date_order()
        dates = readings[order or usual or "dmy"]
        if not self._is_whole_column(dates, "dates", options):
            return None
        unclear = self._distinct.cells.filter(
            readings["dmy"].to_physical() != readings["mdy"].to_physical()
        ).sort()
        if not order and len(unclear):
            # Nobody puts the month first with dots.
            if not usual and not unclear.str.contains(r"^\d+\. ?\d+\.").all():
                raise HornbeamError(
                    f"Column {quote(self.name)} is ambiguous: "
                    f"{quote(unclear[0])} could have the day or the month first. "
                    f"Pass {option('date_order', 'dmy')} or {option('date_order', 'mdy')}."
                )
            notify(
                f"Read {quote(unclear[0])} in column {quote(self.name)} as {_ORDER_WORDS[usual or 'dmy']}."
            )
        self._note_century(dates)
        is_zoned = getattr(dates.dtype, "time_zone", None)
        return dates.dt.convert_time_zone("UTC") if is_zoned and not options.for_learning else dates

    def _note_century(self, dates: pl.Series) -> None:
        latest = dates.arg_max() or 0
        cell, year = self._distinct.cells[latest], dates.slice(latest, 1).dt.year().item()
        if year and year > (datetime.date.today() + FAR_AHEAD).year and str(year) not in cell:
            notify(
                f"Read {quote(cell)} in column {quote(self.name)} as a day in {year}. "
                f"If it is {year - 100}, write the years with four digits."
            )

    def _is_whole_column(self, reading: pl.Series, what: str, options: ReadOptions) -> bool:
        """Whether every cell was read. A few strays among measurements are an error."""
        if not reading.has_nulls():
            return True
        share = self._distinct.share(reading)
        if share < 0.5 and not self.forced:
            return False
        rows = self._distinct.unread_rows(reading).tolist()
        cell, as_gap = quote(stray := self.cells[rows[0]], 60), option("missing", [stray])
        if not self.forced and (share < MOSTLY or self._holds_codes(reading, self.cells[rows], share)):
            notify(
                f"Read column {quote(self.name)} as text: it holds {what}, but also cells such as {cell}. "
                f"Pass {as_gap} if that is a gap."
            )
            return False
        if not share and len(self._distinct) > FEW_STRAYS:
            raise HornbeamError(
                f"Column {quote(self.name)} should hold {what}, but has only cells such as {cell}. "
                "Convert the column first."
            )
        extent = f" (and {count_of(len(rows) - 1, 'more row')})" if len(rows) > 1 else ""
        alternative = "" if self.forced else f" or {option('categorical', [self.name])}"
        header = ""
        if options.header_rows and not self.forced and rows[-1] == len(rows) - 1 < MOST_HEADER_ROWS:
            longer = option("header_rows", options.header_rows + len(rows))
            header = f" If the row belongs to the header, pass {longer}."
        raise HornbeamError(
            f"Column {quote(self.name)} mixes {what} with text: row {rows[0] + self.first_row:,} holds {cell}"
            f"{extent}. Fix the cell, or pass {as_gap}{alternative}.{header}"
        )

    def _holds_codes(self, reading: pl.Series, unread: pl.Series, share: float) -> bool:
        """Whether the cells that could not be read belong in the column, as "D" does among boats 1 to 16."""
        others = unread.rename("cell").value_counts(name="rows")
        counts = others["rows"].to_list()
        if len(counts) >= 3 and others["cell"].str.contains(_CODE).sum() > MOSTLY * len(counts):
            return True
        if len(self._distinct) <= 12 and min(counts) >= 5:
            return True
        read = self._distinct.cells.filter(reading.is_not_null())
        if not read.str.contains(r"^[0-9]+$").all():
            return False
        numbers = read.cast(pl.Float64).to_numpy()
        are_codes = len(read) <= MOST_CODES or (numbers.min() <= 1 and numbers.max() <= MOST_NUMBERED)
        are_many = sum(counts) > FEW_STRAYS and 1 - share > STRAY_SHARE
        return (are_many and (are_codes or len(counts) > FEW_STRAYS)) or (are_codes and max(counts) > 1)
