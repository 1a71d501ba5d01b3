"""CSV and its relatives, as batches of text cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from ...errors import HornbeamError, count_of, quote
from ...progress import notify
from ...threads import ahead, thread_count
from .layout import HEAD_ROWS, JUNK, Layout, body_of, filled, find_layout
from .names import check_width
from .options import LONGEST_CELL, ReadOptions
from .text_files import TextFile, count_byte

SEPARATORS = "\t;|,"
"""In order of preference, since commas also turn up inside cells."""
BLOCK = 2**22
HEAD_CHARACTERS = 2**18
CACHED = 2**18


class Delimited:
    def __init__(self, file: TextFile, options: ReadOptions) -> None:
        self.file, self.source, self.passes = file, file.name, 0
        self.short_rows: list[int] = []
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
        lines: list[str] = []
        size, least = 0, (options.skip_rows or 0) + 8
        with file.open() as stream:
            while (
                len(lines) < least + HEAD_ROWS
                and (size < HEAD_CHARACTERS or len(lines) < least)
                and (line := file.line(stream))
            ):
                lines.append(line)
                size += len(line)
        self.separator = options.separator or max(
            SEPARATORS, key=lambda each: self._consistency(lines[options.skip_rows or 0 :], each)
        )
        check_width(min(line.count(self.separator) + 1 for line in lines) if lines else 0)
        rows, starts = [], [0]
        for row, line_number in self._rows(lines, self.separator, strict=False):
            rows.append(row)
            starts.append(line_number)
        self.layout: Layout = find_layout(rows, options.header, options.skip_rows, file.name)
        self.skipped_lines = starts[self.layout.first_data_row]
        self.guess = _guess_numbers(self.layout.names, rows[self.layout.first_data_row :], options)

    def _rows(
        self, lines: Iterator[str] | list[str], separator: str, strict: bool, offset: int = 0
    ) -> Iterator[tuple[list[str], int]]:
        """Each row with the number of its last line."""
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
        finished = 0
        try:
            for row in reader:
                finished = reader.line_num
                yield row, finished + offset
        except csv.Error as error:
            where = f"Line {finished + offset + 1:,} of {self.source}"
            if "field limit" in str(error):
                raise HornbeamError(
                    f"{where} starts a cell of over {LONGEST_CELL:,} characters, the limit. "
                    "Is a quote left open?"
                ) from None
            raise HornbeamError(
                f"{where} opens a quote that is not closed properly, or the file is cut short. Fix that line."
            ) from None

    def _consistency(self, lines: list[str], separator: str) -> tuple[int, int]:
        """How many rows split into the same number of cells. Commas win when nothing splits."""
        try:
            widths = Counter(
                len(row) for row, _ in self._rows(lines, separator, strict=False) if len(row) > 1
            )
        except HornbeamError:
            widths = Counter()
        rows = max(widths.values(), default=0)
        # Short rows count for a little, so that a file which leaves out empty last cells still shows its separator.
        return (
            (rows + widths.total(), 0)
            if widths.total() * 3 > sum(1 for line in lines if line.strip())
            else (0, separator == ",")
        )

    def batches(self, parse_numbers: bool = False) -> Iterator[pl.DataFrame]:
        """The table's body as text. With `parse_numbers`, columns of clean numbers may come as numbers."""
        self.passes += 1
        return body_of(
            self._batches(self.guess if parse_numbers else {}), self.layout, announce=self.passes == 1
        )

    def _batches(self, guess: dict[str, Any]) -> Iterator[pl.DataFrame]:
        def split(block: bytes) -> tuple[pl.DataFrame | None, bytes, int]:
            batch = self._split_quickly(block, guess)
            if batch is None and guess:
                batch = self._split_quickly(block, {})
            lines = count_byte(block, "\n") if batch is None or b'"' in block else batch.height
            return batch, block if batch is None else b"", lines

        line, self.short_rows = self.skipped_lines, []
        blocks = self.file.blocks(line, max(BLOCK, 2**14 * len(self.layout.names)))
        for batch, block, lines in ahead(split, blocks, thread_count()):
            yield self._split_carefully(block.decode(), line) if batch is None else batch
            line += lines
        if self.short_rows and self.passes == 1:
            notify(
                f"{count_of(len(self.short_rows), 'row')} ended early, first on line "
                f"{self.short_rows[0]:,}. The absent cells count as missing."
            )

    def _split_quickly(self, block: bytes, guess: dict[str, Any]) -> pl.DataFrame | None:
        """None unless every row has exactly the header's cells, and the guessed columns hold only numbers."""
        separator = self.separator
        names = self.layout.names
        quotes = count_byte(block, '"')
        if quotes and (quotes % 2 or f'{separator} "'.encode() in block):
            return None
        if pl.Int64 in guess.values() and _has_leading_zero(block, separator):
            guess = {name: dtype for name, dtype in guess.items() if dtype != pl.Int64}
        try:
            batch = pl.read_csv(
                block, has_header=False, separator=separator, schema=dict.fromkeys(names, pl.String) | guess
            )
        except pl.exceptions.PolarsError:
            return None
        if not batch.to_series(-1).has_nulls():  # Polars fills a short row with nulls
            return batch
        spare = count_byte(block, separator) - batch.height * (len(names) - 1)
        if (
            quotes
            and (
                text := batch.select(pl.col(pl.String).str.count_matches(separator, literal=True).sum())
            ).width
        ):
            spare -= sum(text.row(0))
        return None if spare else batch

    def _split_carefully(self, text: str, offset: int) -> pl.DataFrame:
        width, rows = len(self.layout.names), []
        lines = list(io.StringIO(text.rstrip("\x1a"), newline=None))
        # The lenient reader takes spaces after a closing quote; only the strict one notices a quote left open.
        strict = text.count('"') % 2 == 1
        for row, line in self._rows(lines, self.separator, strict, offset):
            if len(row) > width and filled(row[width:]):
                raise HornbeamError(
                    f"Line {line:,} of {self.source} has {len(row)} fields but the header has {width} "
                    "names. Fix the "
                    f"header or quote cells that hold {quote(self.separator)}; "
                    "or pass --separator, or --skip-rows with --no-header."
                )
            if len(row) < width and filled(row):
                is_note = len(row) == 1 and (" " in row[0].strip() or not row[0][:1].isalnum())
                if (
                    line == offset + len(lines)
                    and not text.endswith(("\n", "\r"))
                    and not is_note
                    and not self.short_rows
                ):
                    raise HornbeamError(
                        f"{self.source} is cut short: its last line ({line:,}) has {len(row)} of {width} "
                        "fields. "
                        "Copy the file again, or remove that line."
                    )
                if len(row) == 1 and row[0].lstrip(JUNK).startswith("#"):
                    continue
                if not is_note:
                    self.short_rows.append(line)
            rows.append(row if len(row) == width else (row + [""] * width)[:width])
        columns = zip(*rows, strict=True) if rows else [[]] * width
        return pl.DataFrame(
            [
                pl.Series(name, cells, pl.String)
                for name, cells in zip(self.layout.names, columns, strict=True)
            ]
        )


def _guess_numbers(names: list[str], rows: list[list[str]], options: ReadOptions) -> dict[str, Any]:
    """The columns whose first rows are plain numbers."""
    guess: dict[str, Any] = {}
    for name, cells in zip(
        names, zip(*(row for row in rows if len(row) == len(names)), strict=True), strict=False
    ):
        text = "\n".join(filter(None, cells))
        if re.fullmatch(r"(-?(0|[1-9][0-9]{0,17})(\n|$))+", text):
            guess[name] = pl.Int64
        elif (
            "." in text
            and options.decimal != ","
            and re.fullmatch(r"[0-9.eE+\-\n]+", text)
            and not re.search(r"\.[0-9]*\.", text)
        ):
            guess[name] = pl.Float64
    return guess


def _has_leading_zero(block: bytes, separator: str) -> bool:
    """Whether any cell starts like 01234, which Polars would read as a number without a word."""
    everything = np.frombuffer(block, np.uint8)
    for start in range(0, len(block), CACHED):
        part = everything[start : start + CACHED + 2]
        before = part[:-2]
        opens = (before == ord(separator)) | (before == ord("\n")) | (before == ord('"'))
        if (opens & (part[1:-1] == ord("0")) & (part[2:] - ord("0") < 10)).any():
            return True
    return block[:1] == b"0" and block[1:2].isdigit()
