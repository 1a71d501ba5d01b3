"""A table with each cell replaced by its code, once, for every tree to share."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...kernels.split.records import Codes
from ...model.schema import Schema
from ...support.memory import require_memory
from ...support.threads import in_order
from ..outcome import Outcome
from ..rows import Split
from .bins import Bins
from .codebook import Codebook, Scored
from .level_scores import NEW_ROWS, scoring_folds
from .wide_levels import bin_levels

CACHED_BYTES = 2**22
"""A table of codes up to this size stays in the cache, and gains nothing from a copy stored by row."""
TRANSPOSED_CELLS = 2**18
WORKING_BYTES = 36
"""For each row, beside its codes: its target, its score and its place in the tree."""
SCATTERED = 16
"""A node with under one row in this many reads by row."""


@dataclass(frozen=True)
class CodedTable:
    book: Codebook
    codes: Codes
    levels: dict[int, np.ndarray]  # uint32: each wide category's own codes, by its place

    @classmethod
    def of(
        cls, book: Codebook, cells: np.ndarray, rows: int, levels: dict[int, np.ndarray], threads: int = 1
    ) -> "CodedTable":
        """`cells` is from `empty_cells`, with the codes by column filled in."""
        features, size = book.features, rows * len(book.features)
        has_copy = len(cells) > size
        if has_copy:
            _copy_by_row(cells[:size].reshape(-1, rows), cells[size:].reshape(rows, -1), threads)
        lowest = highest = np.concatenate([bins.lowest for bins in features])
        if any(bins.lowest is not bins.highest for bins in features):
            highest = np.concatenate([bins.highest for bins in features])
        first_value = np.cumsum([0] + [len(bins.highest) for bins in features])
        codes = Codes(
            narrow=np.empty(0, np.uint16) if cells.dtype == np.uint32 else cells,
            wide=cells if cells.dtype == np.uint32 else np.empty(0, np.uint32),
            rows=rows,
            columns=len(features),
            by_row_below=rows // SCATTERED if has_copy else 0,
            is_set=np.array([bins.column.is_set for bins in features]),
            has_missing=np.array([bins.column.has_missing for bins in features]),
            first_value=first_value,
            lowest=lowest,
            highest=highest,
            levels=bin_levels(book.schema, book.common, levels, rows),
        )
        # The book shares these values, which for an exact tree are as many as the cells.
        spans = map(slice, first_value, first_value[1:])
        shared = [
            bins._replace(lowest=lowest[span], highest=highest[span])
            for bins, span in zip(features, spans, strict=True)
        ]
        own = len(book.columns)
        return cls(replace(book, columns=shared[:own], derived=shared[own:]), codes, levels)

    @property
    def schema(self) -> Schema:
        return self.book.schema

    @cached_property
    def by_column(self) -> np.ndarray:
        codes = self.codes
        cells = codes.wide if len(codes.wide) else codes.narrow
        return cells[: codes.rows * codes.columns].reshape(codes.columns, codes.rows)

    def take(self, rows: np.ndarray | slice) -> "CodedTable":
        """Some rows, coded as these are."""
        cells = np.ascontiguousarray(self.by_column[:, rows])
        stored: dict[str, Any] = {"wide" if cells.dtype == np.uint32 else "narrow": cells.reshape(-1)}
        levels = {place: own[rows] for place, own in self.levels.items()}
        stored["levels"] = bin_levels(self.schema, self.book.common, levels, cells.shape[1])
        return CodedTable(
            self.book, self.codes._replace(rows=cells.shape[1], by_row_below=0, **stored), levels
        )

    def divided(self, outcome: Outcome, split: Split) -> tuple["CodedTable", np.ndarray]:
        """The training rows, and a block of the testing rows, whose labels play no part in any level score."""
        training, block = self.take(split.training), self.decode(split.testing)
        if not self.levels:
            return training, block
        outcome = outcome.take(split.training)
        scored = Scored(training.levels, outcome, scoring_folds(outcome))
        book = Codebook.of(self.book.coding, self.book.named, self.book.columns, scored)
        for feature, (place, codes) in enumerate(
            training.levels.items(), len(book.features) - len(self.levels)
        ):
            book.features[feature].code(
                book.fold_scores[place][codes, scored.folds], training.by_column[feature]
            )
            block[:, feature] = book.fold_scores[place][self.levels[place][split.testing], NEW_ROWS]
        return CodedTable.of(book, training.by_column.reshape(-1), len(outcome), training.levels), block

    def extended(self, derived: list[Bins], codes: list[np.ndarray]) -> "CodedTable":
        """With further derived features. The others keep their numbers, so trees grown before still suit."""
        book = replace(self.book, derived=self.book.derived + derived)
        return CodedTable.of(
            book, np.concatenate([self.by_column.reshape(-1), *codes]), self.codes.rows, self.levels
        )

    def values(self, place: int) -> np.ndarray:
        """One feature as the trees saw it."""
        return self.codes.highest[self.codes.first_value[place] :].take(self.by_column[place])

    def decode(self, rows: np.ndarray | slice) -> np.ndarray:
        """Some rows as the trees saw them, in the form that prediction kernels read."""
        places = self.by_column[:, rows].T + self.codes.first_value[:-1]
        block = np.ascontiguousarray(self.codes.highest.take(places))
        for place, codes in self.levels.items():
            block[:, place] = codes[rows]
        return block


def empty_cells(rows: int, features: int, code_type: type) -> np.ndarray:
    """Room for the codes by column and then, where it pays, by row. Boosting has its own copy by row."""
    dtype = np.dtype(code_type)
    require_memory(
        rows * (2 * dtype.itemsize * features + WORKING_BYTES),
        f"A fit to {rows:,} rows of {features:,} columns",
        "Use fewer rows or columns, or a cluster.",
    )
    copies = 2 if 2 * rows * features > CACHED_BYTES and dtype != np.uint8 else 1
    return np.empty(copies * rows * features, dtype)


def _copy_by_row(by_column: np.ndarray, by_row: np.ndarray, threads: int) -> None:
    step = max(TRANSPOSED_CELLS // len(by_column), 64)

    def copy(start: int) -> None:
        by_row[start : start + step] = by_column[:, start : start + step].T

    list(in_order(copy, range(0, len(by_row), step), threads))
