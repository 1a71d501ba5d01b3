"""Reading each of a text column's values once, however many rows hold it."""

from typing import cast

import numpy as np
import polars as pl

from ..cells import ABSENT, FEW_ROWS, codes_and_labels, renumbered, rows_by_label
from .numbers import are_gaps


class Distinct:
    """The `cells` that are not gaps. A reading of them has a value for each, or null where it fails.

    Where most rows differ, as times do, finding the repeats would cost more than reading them again.
    """

    def __init__(self, column: pl.Series) -> None:
        self.name = column.name
        if len(column) > FEW_ROWS and cast(int, column.approx_n_unique()) * 2 > len(column):
            places, cells = np.arange(len(column)), column
        else:
            places, cells = codes_and_labels(column)
        if (is_gap := are_gaps(cells)).any():
            places, cells = renumbered(places, ~is_gap.to_numpy()), cells.filter(~is_gap)
        self.places, self.cells = places, cells
        self.rows = rows_by_label(places, len(cells))[1:]

    def __len__(self) -> int:
        return len(self.cells)

    def share(self, reading: pl.Series) -> float:
        """The share of rows that it could read."""
        return int(self.rows[reading.is_not_null().to_numpy()].sum()) / max(int(self.rows.sum()), 1)

    def unread_rows(self, reading: pl.Series) -> np.ndarray:
        return np.flatnonzero(np.append(reading.is_null().to_numpy(), False)[self.places])

    def spread(self, reading: pl.Series) -> pl.Series:
        """A value for each row."""
        places = pl.Series(self.places)
        return reading.gather(places.set(places == ABSENT, None)).rename(self.name)
