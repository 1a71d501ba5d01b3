"""Coding a SciPy sparse matrix. For boosting, a large one keeps only the codes of its stored cells."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...kernels.ranks import choose_bins
from ...model.schema import Column
from ...support.threads import in_order
from ...tables.frames import Frame, frame_of
from ..copies import with_copies_grouped
from ..outcome import Outcome
from ..rows import Split
from .bins import BYTE_VALUES, Bins
from .codebook import Codebook, Coding, check_size
from .coded_table import CodedTable
from .sketch import Sketch

SMALL_CELLS = 2**24
DENSE_SHARE = 0.1
"""A stored cell takes nine bytes and a dense one two, which are also quicker to add up."""
CELLS_PER_BIN, FREE_BINS, FEWEST_BINS = 64, 2**15, 4
"""Every node searches every bin, so columns share a budget of them, in proportion to their stored cells."""
NO_CODE = -1
PROJECTIONS = 4
COLUMNS_PER_STEP = 500


@dataclass(frozen=True)
class SparseFrame(Frame):
    """Its columns are made dense one at a time."""

    stored: Any = None  # by column, with rising rows and no repeats

    @classmethod
    def of(cls, matrix: Any) -> "SparseFrame":
        stored = matrix.tocsc()
        if not stored.has_canonical_format or not stored.data.all():
            stored = stored.copy()
            stored.sum_duplicates()
            stored.eliminate_zeros()
        rows, columns = stored.shape

        def column(place: int) -> np.ndarray:
            own, cells = slice(*stored.indptr[place : place + 2]), np.zeros(rows)
            cells[stored.indices[own]] = stored.data[own]
            return cells

        return cls(frame_of(np.empty((0, columns))).names, False, rows, column, stored=stored)

    @property
    def is_worth_keeping_sparse(self) -> bool:
        cells = self.rows * len(self.names)
        return bool(cells > SMALL_CELLS and self.stored.nnz < DENSE_SHARE * cells)


@dataclass(frozen=True)
class SparseTable(CodedTable):
    """`codes` describes the columns and holds no cells. Its blocks are sparse too."""

    stored: Any  # uint8 codes, by column
    zero_code: np.ndarray  # int64 (columns,): NO_CODE where every cell is stored

    def take(self, rows: np.ndarray | slice) -> "SparseTable":
        stored = self.stored[rows]
        stored.sort_indices()
        return replace(self, stored=stored, codes=self.codes._replace(rows=stored.shape[0]))

    def divided(self, outcome: Outcome, split: Split) -> tuple["SparseTable", Any]:
        return self.take(split.training), self.decode(split.testing)

    def decode(self, rows: np.ndarray | slice) -> Any:
        stored = self.stored[rows]
        places = np.repeat(self.codes.first_value[:-1], np.diff(stored.indptr)) + stored.data
        return _holding(stored, self.codes.highest[places])


def _holding(matrix: Any, values: np.ndarray) -> Any:
    return type(matrix)((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def code_sparse(frame: SparseFrame, outcome: Outcome, coding: Coding) -> tuple[SparseTable, Outcome]:
    """As `code_frame`."""
    matrix = frame.stored if outcome.rows is None else frame.stored[outcome.rows]
    rows, count = matrix.shape
    check_size(rows, count)
    codes, starts = np.empty(matrix.nnz, np.uint8), matrix.indptr.tolist()
    share = max(1 / CELLS_PER_BIN, FREE_BINS / max(matrix.nnz, 1))

    def code_column(place: int) -> Bins:
        own = slice(starts[place], starts[place + 1])
        most = min(
            max(int((own.stop - own.start) * share), FEWEST_BINS) + 2, coding.most_values or BYTE_VALUES
        )
        bins = _bins(frame.names[place], matrix.data[own], rows, most)
        bins.code(matrix.data[own], codes[own])
        return bins

    steps = [range(count)[first : first + COLUMNS_PER_STEP] for first in range(0, count, COLUMNS_PER_STEP)]
    coded = in_order(lambda step: list(map(code_column, step)), steps, 1, "Coding columns")
    book = Codebook(coding, frame.named, [bins for step in coded for bins in step], [], {}, {})
    empty = CodedTable.of(book, np.empty(0, np.uint8), rows, {})
    zero_code = np.add.reduceat(empty.codes.highest < 0, empty.codes.first_value[:-1], dtype=np.int64) + 1
    zero_code[np.diff(starts) == rows] = NO_CODE
    table = SparseTable(empty.book, empty.codes, {}, _holding(matrix, codes), zero_code)
    if coding.holds_rows_out:
        # Rows that agree in a few random sums of their cells are copies.
        directions = np.random.default_rng(0).random((count, PROJECTIONS), np.float32)
        sums = _holding(matrix, codes + np.float32(1)) @ directions
        outcome = replace(with_copies_grouped(frame_of(sums), replace(outcome, rows=None)), rows=outcome.rows)
    return table, outcome


def _bins(name: str, values: np.ndarray, rows: int, most: int) -> Bins:
    """Zero has a bin to itself, which can take two of the `most`."""
    has_zero = len(values) < rows
    cells = np.zeros(len(values) + has_zero)
    cells[: len(values)] = values
    sketch = Sketch.of(Column(name, "number"), cells)
    if len(distinct := sketch.highest) <= most:
        return Bins.of(sketch, None)
    chosen, is_last = np.empty(max(most - 2, 1), np.int64), np.zeros(len(distinct), bool)
    is_last[chosen[: choose_bins(sketch.ends, chosen)]] = True
    if has_zero:
        zero = int(distinct.searchsorted(0))
        is_last[max(zero - 1, 0) : zero + 1] = True
    (lasts,) = is_last.nonzero()
    lowest, highest = np.full((2, len(lasts) + 1), np.nan)
    lowest[1], lowest[2:], highest[1:] = distinct[0], distinct[lasts[:-1] + 1], distinct[lasts]
    return Bins(sketch.column, lowest, highest)
