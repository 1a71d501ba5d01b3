"""Copies of rows in a table that comes in parts. A hash of a row's cells names its group, in whichever part it lies."""

from typing import NamedTuple

import numpy as np

from ..model.schema import Target
from ..tables.cells import Cells
from ..tables.frames import frame_of
from .binning.part_summary import Part
from .copies import GLANCE_ROWS, with_copies_grouped
from .outcome import Outcome
from .rows import SCATTER
from .split_keys import split_keys


def grouped_by_cells(part: Part) -> Part:
    """The same rows, with identical ones in one group."""
    hashes = np.zeros(part.frame.rows, np.uint64)
    for place in range(len(part.frame.names)):
        hashes ^= _numbers(part.frame.cells(place)).view(np.uint64)
        hashes ^= hashes >> np.uint64(32)  # a round number has all its bits at the top
        hashes *= SCATTER
    return part._replace(groups=Cells("number", hashes.view(np.int64)))


class Twins(NamedTuple):
    """The rows with the lowest keys: a sample that holds each row's twins, and is the same for any parts."""

    keys: np.ndarray
    cells: np.ndarray  # (rows, columns); the target's is last

    @classmethod
    def of(cls, part: Part) -> "Twins":
        """From a part that is `grouped_by_cells`."""
        keys = (part := part.with_weight()).keys(0)
        assert keys is not None
        rows = _lowest(keys)
        columns = [part.frame.cells(place).take(rows) for place in range(len(part.frame.names))]
        return cls(keys[rows], np.column_stack([*map(_numbers, [*columns, part.target.take(rows)])]))

    def merged(self, other: "Twins") -> "Twins":
        rows = _lowest(keys := np.append(self.keys, other.keys))
        return Twins(keys[rows], np.vstack([self.cells, other.cells])[rows])

    def are_copies(self, table_rows: int) -> bool:
        outcome = Outcome(Target(""), self.cells[:, -1], None, 1.0, 1.0, None)
        return with_copies_grouped(frame_of(self.cells[:, :-1]), outcome, table_rows).groups is not None


def _lowest(keys: np.ndarray) -> np.ndarray:
    return np.argsort(keys, kind="stable")[:GLANCE_ROWS]


def _numbers(cells: Cells) -> np.ndarray:
    """Floats whose bits depend on a cell's value alone: not on its part's levels or types, nor on the sign of zero."""
    values = split_keys(cells, 0) if cells.kind == "category" else np.add(cells.values, 0, dtype=np.float64)
    values[cells.is_missing()] = np.nan
    return values
