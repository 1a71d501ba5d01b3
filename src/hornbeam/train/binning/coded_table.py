"""Replacing each cell by its rank in its column, once, for every tree to share."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...kernels.ranks import BLOCK, finite_range, keep_distinct, rank_values, transpose
from ...kernels.split.records import Codes
from ...model.schema import MOST_COLUMNS, SECONDS_PER_DAY, Column, Schema
from ...support.errors import HornbeamError
from ...support.memory import require_memory
from ...support.threads import in_order
from ...tables.cells import Cells
from ...tables.encoding import describe, encode
from ...tables.frames import Frame
from ..outcome import Outcome
from .level_scores import Scoring, score_levels

BYTE_VALUES = 255
NARROW_VALUES = 65_535
MOST_ROWS = 2**30
ROWS_WORTH_A_THREAD = 10_000
CACHED_BYTES = 2**22
"""A table of codes up to this size stays in the cache, and gains nothing from a copy stored by row."""
TRANSPOSED_CELLS = 2**18
STEPS = {"number": np.array([1]), "date": np.array([SECONDS_PER_DAY, 60, 1])}
WORKING_BYTES = 36
"""For each row, beside its codes: its target, its score and its place in the tree."""
SCATTERED = 16
"""A node with under one row in this many reads by row."""


class Ranked(NamedTuple):
    column: Column
    lowest: np.ndarray  # the values that each code stands for, from MISSING on
    highest: np.ndarray
    has_missing: bool
    level_scores: np.ndarray | None


@dataclass(frozen=True)
class CodedTable:
    schema: Schema
    codes: Codes
    level_scores: dict[int, np.ndarray]

    @cached_property
    def by_column(self) -> np.ndarray:
        codes = self.codes
        cells = codes.wide if len(codes.wide) else codes.narrow
        return cells[: codes.rows * codes.columns].reshape(codes.columns, codes.rows)

    def take(self, rows: np.ndarray | slice) -> "CodedTable":
        """Some rows, coded as these are."""
        cells = np.ascontiguousarray(self.by_column[:, rows])
        stored: dict[str, Any] = {"wide" if cells.dtype == np.uint32 else "narrow": cells.reshape(-1)}
        codes = self.codes._replace(rows=cells.shape[1], by_row_below=0, **stored)
        return CodedTable(self.schema, codes, self.level_scores)

    def values(self, place: int) -> np.ndarray:
        """One column as the trees saw it."""
        return self.codes.highest[self.codes.first_value[place] :].take(self.by_column[place])

    def decode(self, rows: np.ndarray | slice) -> np.ndarray:
        """Some rows as the trees saw them, in the form that prediction kernels read."""
        places = self.by_column[:, rows].T + self.codes.first_value[:-1]
        return np.ascontiguousarray(self.codes.highest.take(places))


def code_table(
    frame: Frame,
    outcome: Outcome,
    threads: int,
    categorical: Collection[int] = (),
    most_values: int | None = NARROW_VALUES,
    scoring: Scoring = "out_of_fold",
) -> CodedTable:
    """Code the outcome's rows. A column with over `most_values` values shares codes between neighbours."""
    rows, columns = len(outcome), len(frame.names)
    check_size(rows, columns)
    cells = empty_cells(rows, columns, most_values)
    by_column = cells[: rows * columns].reshape(columns, rows)
    too_wide: dict[int, np.ndarray] = {}

    def code_column(place: int, source: Cells) -> Ranked:
        source = source.take(outcome.rows)
        source = source.as_category() if place in categorical else source
        ranked, wide = _rank_column(
            frame.names[place], source, outcome, most_values, scoring, by_column[place]
        )
        if wide is not None:
            too_wide[place] = wide
        return ranked

    def code_group(group: range) -> list[Ranked]:
        return [code_column(place, source) for place, source in zip(group, _read(frame, group), strict=True)]

    threads = threads if rows > ROWS_WORTH_A_THREAD else 1
    width = min(max(columns // (2 * threads), 1), 4 if rows > 10**6 else 8)
    groups = [range(first, min(first + width, columns)) for first in range(0, columns, width)]
    ranked = [column for group in in_order(code_group, groups, threads, "Coding columns") for column in group]
    if too_wide:
        cells = cells.astype(np.uint32)
        by_column = cells[: rows * columns].reshape(columns, rows)
        while too_wide:
            place, wide = too_wide.popitem()
            by_column[place] = wide
    return table_of(ranked, frame.named, cells, rows, threads)


def check_size(rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS or rows > MOST_ROWS:
        raise HornbeamError(
            f"The table has {rows:,} rows and {columns:,} columns; "
            f"the limits are {MOST_ROWS:,} and {MOST_COLUMNS:,}."
        )


def code_type(most_values: int | None) -> type:
    return np.uint8 if most_values is not None and most_values <= BYTE_VALUES else np.uint16


def empty_cells(rows: int, columns: int, most_values: int | None) -> np.ndarray:
    """Room for the codes by column and then, where it pays, by row. Boosting has its own copy by row."""
    dtype = np.dtype(code_type(most_values))
    require_memory(
        rows * (2 * dtype.itemsize * columns + WORKING_BYTES),
        f"A fit to {rows:,} rows of {columns:,} columns",
        "Use fewer rows or columns, or a cluster.",
    )
    copies = 2 if 2 * rows * columns > CACHED_BYTES and dtype != np.uint8 else 1
    return np.empty(copies * rows * columns, dtype)


def table_of(ranked: list[Ranked], named: bool, cells: np.ndarray, rows: int, threads: int) -> CodedTable:
    """`cells` is from `empty_cells`, with the codes by column filled in."""
    columns = len(ranked)
    by_column = cells[: rows * columns].reshape(columns, rows)
    has_copy = len(cells) > rows * columns
    if has_copy:
        _copy_by_row(by_column, cells[rows * columns :].reshape(rows, columns), threads)

    lowest = highest = np.concatenate([each.lowest for each in ranked])
    if any(each.lowest is not each.highest for each in ranked):
        highest = np.concatenate([each.highest for each in ranked])
    codes = Codes(
        narrow=np.empty(0, np.uint16) if cells.dtype == np.uint32 else cells,
        wide=cells if cells.dtype == np.uint32 else np.empty(0, np.uint32),
        rows=rows,
        columns=columns,
        by_row_below=rows // SCATTERED if has_copy else 0,
        is_set=np.array([each.column.is_set for each in ranked]),
        has_missing=np.array([each.has_missing for each in ranked]),
        first_value=np.cumsum([0] + [len(each.highest) for each in ranked]),
        lowest=lowest,
        highest=highest,
    )
    scores = {place: each.level_scores for place, each in enumerate(ranked) if each.level_scores is not None}
    return CodedTable(Schema(tuple(each.column for each in ranked), named), codes, scores)


def _is_plain(matrix: np.ndarray) -> bool:
    return matrix.dtype == np.float64 and matrix.flags.c_contiguous and matrix.flags.aligned


def _read(frame: Frame, group: range) -> list[Cells]:
    matrix = frame.matrix
    if matrix is None or not _is_plain(matrix):
        return [frame.cells(place) for place in group]
    # Neighbouring columns share cache lines, so one pass serves the group.
    source = matrix.view()
    columns = np.empty((len(group), frame.rows))
    source.flags.writeable = False  # one signature for the kernel, whatever the caller's flag
    transpose(source, group.start, columns)
    return [Cells("number", column) for column in columns]


def _copy_by_row(by_column: np.ndarray, by_row: np.ndarray, threads: int) -> None:
    step = max(TRANSPOSED_CELLS // len(by_column), 64)

    def copy(start: int) -> None:
        by_row[start : start + step] = by_column[:, start : start + step].T

    list(in_order(copy, range(0, len(by_row), step), threads))


def _rank_column(
    name: str, cells: Cells, outcome: Outcome, most_values: int | None, scoring: Scoring, codes: np.ndarray
) -> tuple[Ranked, np.ndarray | None]:
    """Fill `codes`, or return wider ones beside the description when 16 bits are too few."""
    column = describe(name, cells)
    values = encode(column, cells)
    if column.is_set:
        codes[:] = values
        return rank_levels(column), None
    scores = None
    if column.kind == "category":
        scores, values = score_levels(values.astype(np.intp), column.unseen_code + 1, outcome, scoring)

    values = values if values.flags.carray else values.copy()
    ranked = rank_numbers(column, values, most_values, scores)
    wide = np.empty(len(values), np.uint32) if len(ranked.highest) - 1 > NARROW_VALUES else None
    rank_values(values, ranked.highest[1:], np.empty(BLOCK, np.uint32), codes if wide is None else wide)
    return ranked, wide


def rank_levels(column: Column) -> Ranked:
    identity = np.arange(column.unseen_code, dtype=np.float64)
    return Ranked(column, identity, identity, column.has_missing, None)


def rank_numbers(
    column: Column, values: np.ndarray, most_values: int | None, scores: np.ndarray | None = None
) -> Ranked:
    distinct = np.empty(len(values) + 1)
    count, present = keep_distinct(np.sort(values), distinct)
    distinct.resize(count, refcheck=False)
    has_missing = present < len(values)
    if scores is None:
        low, high, step = finite_range(distinct, STEPS[column.kind])
        low, high = (low, high) if low <= high else (None, None)
        column = Column(
            column.name,
            column.kind,
            has_missing=has_missing,
            low=low,
            high=high,
            step=step,
            origin=column.origin,
            utc=column.utc,
        )
    lowest = highest = distinct
    if most_values and len(distinct) - 1 > most_values:
        ends = np.arange(most_values + 1) * (len(distinct) - 1) // most_values
        lowest = distinct[np.append(0, ends[:-1] + 1)]
        highest = distinct[ends]
    return Ranked(column, lowest, highest, has_missing, scores)
