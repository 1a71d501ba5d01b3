"""Rows beyond the training range, where trees with constant leaves go flat."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..model.fitted import Model
from ..model.schema import Level
from ..support.description import Block, Text
from ..support.errors import count_of, quote
from ..support.interface import option
from ..support.results import Result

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
            if earlier := merged.get(each.name):
                each = replace(each, below=earlier.below + each.below, above=earlier.above + each.above)
            merged[each.name] = each
        columns = list(merged.values())
        return replace(self, rows=self.rows + other.rows, beyond=self.beyond + other.beyond, columns=columns)

    @property
    def is_common(self) -> bool:
        """Whether more rows lie beyond than the odd one that any new sample has."""
        return self.beyond * 100 > self.rows

    def describe(self) -> Iterator[Block]:
        yield Text(self._finding(), "headline")

    def _finding(self) -> str:
        if not self.beyond:
            return "No row lies beyond the training range in a column that matters."
        where = "; ".join(
            f"{each.below + each.above:,} in {quote(each.name)}, trained on {_short(each.low)} to {_short(each.high)}"
            for each in self.columns
        )
        verb = "lies" if self.beyond == 1 else "lie"
        return (
            f"{self.beyond:,} of {count_of(self.rows, 'row')} {verb} beyond the training range ({where}). "
            "The prediction is flat there."
        ) + (f" {self.remedy}" if self.is_common else "")


def _short(end: Level) -> str:
    return f"{end:.6g}" if isinstance(end, float) else str(end)


def limits_of(model: Model) -> list[tuple[int, float, float]]:
    """For each column that matters and has no slope: its place, and its least and most cell within range."""
    limits = []
    for place in np.flatnonzero(model.importances >= MATTERS).tolist():
        column = model.schema.columns[place]
        if column.low is not None and column.high is not None and place not in model.slopes.columns:
            margin = MARGIN * column.high - MARGIN * column.low
            limits.append((place, column.low - margin, column.high + margin))
    return limits


def out_of_range(model: Model, matrix: np.ndarray) -> OutOfRange:
    """The range is that of the finite cells. An infinite one is a mark, like a gap, and no trend leads to it."""
    columns, beyond = [], np.zeros(len(matrix), bool)
    for place, least, most in limits_of(model):
        column, cells = model.schema.columns[place], np.ascontiguousarray(matrix[:, place], np.float64)
        below, above = (cells < least) & (cells > -np.inf), (cells > most) & (cells < np.inf)
        rows_below, rows_above = int(np.count_nonzero(below)), int(np.count_nonzero(above))
        if (rows_below or rows_above) and column.low is not None and column.high is not None:
            low, high = column.decode(column.low), column.decode(column.high)
            columns.append(ColumnRange(column.name, low, high, below=rows_below, above=rows_above))
            beyond |= below | above
    return OutOfRange(
        rows=len(matrix), beyond=int(np.count_nonzero(beyond)), columns=columns, remedy=_remedy(model)
    )


def _remedy(model: Model) -> str:
    if model.target.classes:
        return "Fit again on rows that cover them."
    return f"If the trend goes on, fit with {option('leaves', 'linear')}; for a series over time, use the forecaster."
