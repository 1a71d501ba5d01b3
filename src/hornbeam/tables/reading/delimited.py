"""CSV and its relatives, as batches of text cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from ...support.errors import HornbeamError, count_of, quote
from ...support.interface import option
from ...support.progress import notify
from ...support.threads import ahead, thread_count
from .body import body_of
from .layout import HEAD_ROWS, JUNK, filled, find_layout
from .names import check_width
from .options import LONGEST_CELL, ReadOptions
from .quotes import block_with_quotes_escaped, with_quotes_escaped
from .separators import find_separator
from .text_files import TextFile, count_byte, split_block

BLOCK = 2**22
HEAD_CHARACTERS = 2**18
FEWEST_HEAD_LINES = 8
BLOCK_FOR_EACH_COLUMN = 2**14
CACHED_BYTES = 2**18

Dtypes = dict[str, type[pl.DataType]]


class Delimited:
    def __init__(self, file: TextFile, options: ReadOptions) -> None:
        self.file, self.source, self.passes = file, file.name, 0
        self.short_rows: list[int] = []
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
        skipped = options.skip_rows or 0
        lines = _first_lines(file, skipped + FEWEST_HEAD_LINES)
        self.separator = options.separator or find_separator(lines[skipped:])
        lines = with_quotes_escaped(lines, self.separator)
        check_width(min(line.count(self.separator) + 1 for line in lines) if lines else 0)
        rows, starts = [], [0]
        for row, line_number in self._rows(lines, strict=False):
            rows.append(row)
            starts.append(line_number)
        self.layout = find_layout(rows, options, file.name)
        self.skipped_lines = starts[self.layout.first_data_row]
        self.guess = _guess_numbers(self.layout.names, rows[self.layout.first_data_row :], options)

    def _rows(self, lines: Iterable[str], strict: bool, offset: int = 0) -> Iterator[tuple[list[str], int]]:
        """Each row with the number of its last line."""
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=strict)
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

    def batches(self, parse_numbers: bool = False) -> Iterator[pl.DataFrame]:
        """The table's body as text. With `parse_numbers`, columns of clean numbers may come as numbers."""
        self.passes += 1
        batches = self._batches(self.guess if parse_numbers else {})
        return body_of(batches, self.layout, announce=self.passes == 1)

    def _batches(self, guess: Dtypes) -> Iterator[pl.DataFrame]:
        def split(block: bytes) -> tuple[pl.DataFrame | None, bytes, int]:
            block = block_with_quotes_escaped(block, self.separator, len(self.layout.names))
            quotes = count_byte(block, '"')
            batch = self._split_quickly(block, quotes, guess)
            if batch is None and guess:
                batch = self._split_quickly(block, quotes, {})
            length = count_byte(block, "\n") if batch is None or quotes else batch.height
            return batch, block if batch is None else b"", length

        line, self.short_rows = self.skipped_lines, []
        blocks = self.file.blocks(line, max(BLOCK, BLOCK_FOR_EACH_COLUMN * len(self.layout.names)))
        for batch, block, lines in ahead(split, blocks, thread_count()):
            yield self._split_carefully(block.decode(), line) if batch is None else batch
            line += lines
        if self.short_rows and self.passes == 1:
            notify(
                f"{count_of(len(self.short_rows), 'row')} ended early, first on line "
                f"{self.short_rows[0]:,}. The absent cells count as missing."
            )

    def _split_quickly(self, block: bytes, quotes: int, guess: Dtypes) -> pl.DataFrame | None:
        """None unless every row has exactly the header's cells, and the guessed columns hold only numbers."""
        separator, names = self.separator, self.layout.names
        if quotes and (quotes % 2 or f'{separator} "'.encode() in block):
            return None
        if separator == " " and (block.startswith(b" ") or b"  " in block or b"\n " in block):
            return None
        if pl.Int64 in guess.values() and _has_leading_zero(block, separator + '"' * bool(quotes)):
            guess = {name: dtype for name, dtype in guess.items() if dtype != pl.Int64}
        try:
            batch = split_block(block, dict.fromkeys(names, pl.String) | guess, separator)
        except pl.exceptions.PolarsError:
            return None
        if not batch.to_series(-1).has_nulls():  # Polars fills a short row with nulls
            return batch
        spare = count_byte(block, separator) - batch.height * (len(names) - 1)
        if quotes:
            in_cells = batch.select(pl.col(pl.String).str.count_matches(separator, literal=True).sum())
            spare -= sum(counts.item() for counts in in_cells.iter_columns())
        return None if spare else batch

    def _split_carefully(self, text: str, offset: int) -> pl.DataFrame:
        names = self.layout.names
        width, rows = len(names), []
        lines = list(io.StringIO(text.rstrip("\x1a"), newline=None))
        unended_line = None if text.endswith(("\n", "\r")) else offset + len(lines)
        # The lenient reader takes spaces after a closing quote; only the strict one notices a quote left open.
        strict = text.count('"') % 2 == 1
        for row, line in self._rows(lines, strict, offset):
            if len(row) > width and filled(row[width:]):
                raise HornbeamError(
                    f"Line {line:,} of {self.source} has {len(row)} fields but the header has {width} names. "
                    f"Fix the header or quote cells that hold {quote(self.separator)}; "
                    f"or pass {option('separator')}, or {option('skip_rows')} with {option('header', False)}."
                )
            if len(row) < width and filled(row):
                is_note = len(row) == 1 and (" " in row[0].strip() or not row[0][:1].isalnum())
                if line == unended_line and not is_note and not self.short_rows:
                    raise HornbeamError(
                        f"{self.source} is cut short: its last line ({line:,}) has {len(row)} of {width} "
                        "fields. Copy the file again, or remove that line."
                    )
                if len(row) == 1 and row[0].lstrip(JUNK).startswith("#"):
                    continue
                if not is_note:
                    self.short_rows.append(line)
            rows.append(row if len(row) == width else (row + [""] * width)[:width])
        columns = zip(*rows, strict=True) if rows else [[]] * width
        series = [pl.Series(name, cells, pl.String) for name, cells in zip(names, columns, strict=True)]
        return pl.DataFrame(series)


def _first_lines(file: TextFile, fewest: int) -> list[str]:
    """Enough to find the layout from."""
    lines: list[str] = []
    size = 0
    with file.open() as stream:
        while len(lines) < fewest or (len(lines) < fewest + HEAD_ROWS and size < HEAD_CHARACTERS):
            if not (line := file.line(stream)):
                break
            lines.append(line)
            size += len(line)
    return lines


def _guess_numbers(names: list[str], rows: list[list[str]], options: ReadOptions) -> Dtypes:
    """The columns whose first rows are plain numbers."""
    guess: Dtypes = {}
    columns = zip(*(row for row in rows if len(row) == len(names)), strict=True)
    for name, cells in zip(names, columns, strict=False):
        text = "\n".join(filter(None, cells))
        if re.fullmatch(r"(-?(0|[1-9][0-9]{0,17})(\n|$))+", text):
            guess[name] = pl.Int64
        elif "." in text and options.decimal != ",":
            has_two_points = re.search(r"\.[0-9]*\.", text)
            if re.fullmatch(r"[0-9.eE+\-\n]+", text) and not has_two_points:
                guess[name] = pl.Float64
    return guess


def _has_leading_zero(block: bytes, openers: str) -> bool:
    """Whether any cell starts like 01234, which Polars would read as a number without a word."""
    everything = np.frombuffer(block, np.uint8)
    for start in range(0, len(block), CACHED_BYTES):
        part = everything[start : start + CACHED_BYTES + 3]
        precedes_a_cell, is_blank = part == ord("\n"), part <= ord(" ")
        for opener in openers:
            precedes_a_cell |= part == ord(opener)
        precedes_a_cell[1:] |= is_blank[1:] & (precedes_a_cell | is_blank)[:-1]  # padding
        if (precedes_a_cell[:-2] & (part[1:-1] == ord("0")) & (part[2:] - ord("0") < 10)).any():
            return True
    return bool(re.match(rb"\s*0\d", block))
