"""Coding a frame. It is a table of one part, so each column is sketched and coded in a single visit."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...kernels.ranks import transpose
from ...model.schema import Column
from ...model.training_summary import SAMPLE_ROWS
from ...support.errors import HornbeamError, listing, quote
from ...support.threads import in_order
from ...tables.cells import Cells
from ...tables.encoding import describe, encode
from ...tables.frames import Frame
from ..copies import with_copies_grouped
from ..outcome import Outcome
from ..rows import sample_rows
from .bins import NARROW_VALUES, Bins
from .codebook import Codebook, Coding, Scored, check_size
from .coded_table import CodedTable, empty_cells
from .level_scores import scoring_folds
from .sketch import Sketch

ROWS_WORTH_A_THREAD = 10_000


class CodedFrame(NamedTuple):
    table: CodedTable
    outcome: Outcome  # with copies of rows grouped, where that matters
    sample: np.ndarray  # some of the rows, encoded


def code_frame(frame: Frame, outcome: Outcome, coding: Coding, threads: int) -> CodedFrame:
    """Code the outcome's rows."""
    rows, count = len(outcome), len(frame.names)
    check_size(rows, count)
    threads = threads if rows > ROWS_WORTH_A_THREAD else 1
    cells = empty_cells(rows, count, coding.code_type)
    by_column = cells[: rows * count].reshape(count, rows)
    sampled = sample_rows(rows, SAMPLE_ROWS)
    sample = np.empty((len(sampled), count), order="F")
    kept: dict[int, np.ndarray] = {}  # the encoded columns that are needed again

    def code_column(place: int, source: Cells) -> Bins:
        source = source.take(outcome.rows)
        source = source.as_category() if place in coding.categorical else source
        column = describe(frame.names[place], source)
        column = _as_known(column, coding.known[place]) if coding.known else column
        values = encode(column, source)
        sample[:, place] = values[sampled]
        bins = Bins.of(Sketch.of(column, values), coding.most_values)
        if not _overflows(bins):
            bins.code(values, by_column[place])
        if _overflows(bins) or bins.is_wide_category or column.kind == "date":
            kept[place] = values
        return bins

    def code_group(group: range) -> list[Bins]:
        return list(map(code_column, group, _read(frame, group)))

    width = min(max(count // (2 * threads), 1), 4 if rows > 10**6 else 8)
    groups = [range(first, min(first + width, count)) for first in range(0, count, width)]
    columns = [bins for group in in_order(code_group, groups, threads, "Coding columns") for bins in group]

    levels = {
        place: kept[place].astype(np.uint32) for place in sorted(kept) if columns[place].is_wide_category
    }
    if coding.holds_rows_out or (levels and coding.scoring == "out_of_fold"):
        outcome = with_copies_grouped(frame, outcome)
    scored = Scored(levels, outcome, scoring_folds(outcome)) if levels else None
    book = Codebook.of(coding, frame.named, columns, scored)
    if book.derived or any(map(_overflows, columns)):
        cells = _with_remaining_codes(book, by_column, kept, scored.folds if scored else None)
    return CodedFrame(CodedTable.of(book, cells, rows, levels, threads), outcome, sample)


def _as_known(column: Column, known: Column) -> Column:
    if new := [level for level in column.levels if level not in known.code_of]:
        raise HornbeamError(
            f"Column {quote(column.name)} has levels that the model lacks: {listing(new)}. "
            "A warm start cannot add any. Set warm_start=False to fit afresh."
        )
    return replace(known, has_missing=column.has_missing)


def _overflows(bins: Bins) -> bool:
    return len(bins.highest) - 1 > NARROW_VALUES


def _with_remaining_codes(
    book: Codebook, by_column: np.ndarray, kept: dict[int, np.ndarray], folds: np.ndarray | None
) -> np.ndarray:
    """New cells, with room for derived features and for an exact tree's columns of very many values."""
    count, rows = by_column.shape
    code_type = np.uint32 if any(map(_overflows, book.features)) else book.coding.code_type
    cells = empty_cells(rows, len(book.features), code_type)
    by_feature = cells[: rows * len(book.features)].reshape(-1, rows)
    by_feature[:count] = by_column
    for place, values in kept.items():
        if _overflows(book.columns[place]):
            book.columns[place].code(values, by_feature[place])
    book.code_derived(kept, folds, by_feature[count:])
    return cells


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
