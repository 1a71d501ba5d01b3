"""A column's values and how many rows have each, in a form that merges.

Past a given size, neighbouring values share a cell of a grid that is fixed by their bits. So a sketch is the
same however the rows were divided.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...kernels.ranks import finite_range, keep_distinct
from ...model.schema import EXACT_INTEGERS, SECONDS_PER_DAY, Column
from ...support.errors import HornbeamError, quote
from ...tables.cells import Cells
from ...tables.encoding import level_order

STEPS = {"number": np.array([1]), "date": np.array([SECONDS_PER_DAY, 60, 1])}
NO_VALUES = np.empty(0)


@dataclass(frozen=True)
class Sketch:
    column: Column  # with its levels, or its range and step
    lowest: np.ndarray  # for each cell of the grid; the same array as `highest` while every value has its own
    highest: np.ndarray
    ends: np.ndarray  # int32: the rows in each cell and those below it
    dropped_bits: int = 0

    @classmethod
    def of(cls, column: Column, values: np.ndarray, most: int | None = None) -> "Sketch":
        """From encoded cells."""
        if column.kind == "category":
            return cls(column, NO_VALUES, NO_VALUES, np.empty(0, np.int32))
        distinct, ends = np.empty(len(values) + 1), np.empty(len(values) + 1, np.int32)
        count, present = keep_distinct(np.sort(values), distinct, ends)
        distinct.resize(count, refcheck=False)
        ends.resize(count, refcheck=False)
        low, high, step = finite_range(distinct, STEPS[column.kind])
        low, high = (low, high) if low <= high else (None, None)
        column = replace(column, has_missing=present < len(values), low=low, high=high, step=step)
        sketch = cls(column, distinct, distinct, ends)
        return sketch if most is None or count <= most else sketch._on_grid(most)

    @property
    def is_blank(self) -> bool:
        return not (self.column.levels or len(self.ends))

    @property
    def counts(self) -> np.ndarray:
        return np.diff(self.ends, prepend=0)

    def as_cells(self) -> Cells:
        """Each level once, or else the ends."""
        if levels := self.column.levels:
            return Cells("category", np.arange(len(levels)), levels)
        return Cells(self.column.kind, np.append(self.lowest[:1], self.highest[-1:]) + self.column.origin)

    def merged(self, other: "Sketch", most: int) -> "Sketch":
        if self.is_blank or other.is_blank:
            filled = other if self.is_blank else self
            has_missing = self.column.has_missing or other.column.has_missing
            return replace(filled, column=replace(filled.column, has_missing=has_missing))
        if self.column.kind != other.column.kind:
            raise HornbeamError(
                f"Column {quote(self.column.name)} is a {self.column.kind} in some parts of the table "
                f"and a {other.column.kind} in others. Give it one type."
            )
        origin = min(self.column.origin, other.column.origin)
        first, second = self._from_origin(origin), other._from_origin(origin)
        lowest = np.append(first.lowest, second.lowest)
        order = np.argsort(lowest, kind="stable")
        both = Sketch(
            _merged_column(first.column, second.column),
            lowest[order],
            np.append(first.highest, second.highest)[order],
            np.cumsum(np.append(first.counts, second.counts)[order], dtype=np.int32),
            max(first.dropped_bits, second.dropped_bits),
        )
        return both._on_grid(most) if len(lowest) else both

    def _from_origin(self, origin: int) -> "Sketch":
        column, shift = self.column, self.column.origin - origin
        if not shift:
            return self
        assert column.low is not None and column.high is not None
        if shift + column.high > EXACT_INTEGERS:
            raise HornbeamError(
                f"Column {quote(column.name)} spans so wide a range that its integers cannot be told apart. "
                "Drop it, or cast it to floats."
            )
        column = replace(column, origin=origin, low=column.low + shift, high=column.high + shift)
        return replace(self, column=column, lowest=self.lowest + shift, highest=self.highest + shift)

    def _on_grid(self, most: int) -> "Sketch":
        """On the finest grid that leaves at most this many cells occupied."""
        bits = (self.lowest + 0.0).view(np.uint64)  # which makes one value of 0.0 and -0.0
        differences = bits[1:] ^ bits[:-1]  # neighbours stay apart while any of these bits is kept
        dropped = self.dropped_bits
        if len(bits) > most:
            dropped = max(dropped, int(np.partition(differences, -most)[-most]).bit_length())
        starts = np.append(0, np.flatnonzero(differences >> np.uint64(dropped)) + 1)
        ends = self.ends[np.append(starts[1:], len(bits)) - 1]
        lowest = self.lowest[starts]
        return Sketch(
            self.column,
            lowest,
            np.maximum.reduceat(self.highest, starts) if dropped else lowest,
            ends,
            dropped,
        )


def _merged_column(first: Column, second: Column) -> Column:
    ranged = [each for each in (first, second) if each.low is not None]
    return replace(
        first,
        levels=tuple(sorted({*first.levels, *second.levels}, key=level_order)),
        has_missing=first.has_missing or second.has_missing,
        low=min((each.low for each in ranged if each.low is not None), default=None),
        high=max((each.high for each in ranged if each.high is not None), default=None),
        step=min((each.step for each in ranged), default=0),
    )
