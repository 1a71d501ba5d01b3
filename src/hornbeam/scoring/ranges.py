"""Rows beyond the training range, where trees with constant leaves go flat."""

from dataclasses import dataclass

import numpy as np

from ..errors import count_of, quote
from ..model.fitted import Model
from ..model.schema import Level
from ..results import Result

MATTERS = 0.05
"""The share of a model's gain from which a column matters."""
MARGIN = 0.01
"""New rows stray a little beyond any sample's extremes. Only those beyond this share of the range count."""


@dataclass(frozen=True)
class ColumnRange:
    name: str
    low: Level
    high: Level
    below: int
    above: int


@dataclass(frozen=True, repr=False)
class OutOfRange(Result):
    rows: int
    beyond: int  # rows that are out of range in any column that matters
    columns: list[ColumnRange]
    remedy: str

    def __add__(self, other: "OutOfRange") -> "OutOfRange":
        merged = {each.name: each for each in self.columns}
        for each in other.columns:
            below, above = (
                (merged[each.name].below, merged[each.name].above) if each.name in merged else (0, 0)
            )
            merged[each.name] = ColumnRange(
                each.name, each.low, each.high, below + each.below, above + each.above
            )
        return OutOfRange(
            self.rows + other.rows, self.beyond + other.beyond, list(merged.values()), self.remedy
        )

    def __str__(self) -> str:
        if not self.beyond:
            return "No row lies beyond the training range in a column that matters."
        where = "; ".join(
            f"{each.below + each.above:,} in {quote(each.name)}, trained on {each.low} to {each.high}"
            for each in self.columns
        )
        return (
            f"{self.beyond:,} of {count_of(self.rows, 'row')} {'lies' if self.beyond == 1 else 'lie'} "
            f"beyond the training range ({where}). "
            f"The prediction is flat there. {self.remedy}"
        )


def out_of_range(model: Model, matrix: np.ndarray) -> OutOfRange:
    columns, beyond = [], np.zeros(len(matrix), bool)
    for place in np.flatnonzero(model.importances >= MATTERS).tolist():
        column = model.schema.columns[place]
        if column.low is None or column.high is None or place in model.ensemble.slope_columns:
            continue
        margin = MARGIN * column.high - MARGIN * column.low
        cells = np.ascontiguousarray(matrix[:, place], np.float64)
        below = cells < column.low - margin
        above = cells > column.high + margin
        if (counts := (np.count_nonzero(below), np.count_nonzero(above))) != (0, 0):
            columns.append(
                ColumnRange(
                    column.name, column.decode(column.low), column.decode(column.high), *map(int, counts)
                )
            )
            beyond |= below | above
    remedy = 'If the target keeps moving, fit with leaves="linear" (--leaves linear), or use the forecaster.'
    return OutOfRange(
        len(matrix),
        int(np.count_nonzero(beyond)),
        columns,
        "Fit again on rows that cover them." if model.target.classes else remedy,
    )
