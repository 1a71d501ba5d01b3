"""The columns that rules may speak of, the user's own and derived ones, and the rows that a rule matches."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from ..model.condition import Condition
from ..model.derived import Derived, date_parts
from ..model.schema import SECONDS_PER_DAY, Column
from ..problem.definition import Problem
from ..tables.cells import Cells, cells_of
from ..tables.encoding import encode


class Encoded:
    """Some rows of a table, whose columns are encoded as they are first asked for."""

    def __init__(self, cells: Callable[[str], Cells], rows: int) -> None:
        self.cells, self.rows = cells, rows
        self._values: dict[str, np.ndarray] = {}

    @classmethod
    def of(cls, problem: Problem, rows: np.ndarray | None = None) -> "Encoded":
        return cls(lambda name: problem.cells(name).take(rows), problem.rows if rows is None else len(rows))

    @classmethod
    def of_frame(cls, frame: pl.DataFrame, rows: int) -> "Encoded":
        return cls(lambda name: cells_of(frame[name], name), rows)

    def __getitem__(self, column: Column) -> np.ndarray:
        if column.name not in self._values:
            if isinstance(column, Derived):
                values = column.compute(*(self[operand] for operand in column.operands))
            else:
                values = encode(column, self.cells(column.name))
            self._values[column.name] = values.astype(np.intp) if column.kind == "category" else values
        return self._values[column.name]

    def matches(self, conditions: Sequence[Condition]) -> np.ndarray:
        mask = np.ones(self.rows, bool)
        for condition in conditions:
            mask &= condition.matches(self[condition.column])
        return mask


def first_matches(masks: Sequence[np.ndarray], rows: int) -> np.ndarray:
    """For each row, the place of the first mask that holds it, or the number of masks."""
    places = np.full(rows, len(masks))
    for place in reversed(range(len(masks))):
        places[masks[place]] = place
    return places


def own_columns(conditions: Iterable[Condition]) -> list[Column]:
    """The user's columns that the conditions read, once each."""
    columns = (condition.column for condition in conditions)
    own = (
        each for column in columns for each in (column.operands if isinstance(column, Derived) else [column])
    )
    return list({column.name: column for column in own}.values())


def rule_columns(problem: Problem) -> list[Column]:
    """The inputs as the whole table has them, then the parts of its dates."""
    columns = [_with_range(*problem.encoded(name)) for name in problem.inputs]
    return columns + unless_taken((part for column in columns for part in date_parts(column)), problem)


def unless_taken(derived: Iterable[Derived], problem: Problem) -> list[Column]:
    """A rule could not tell a derived column from one of the user's that has its name."""
    taken = set(problem.table.frame.columns)
    return [column for column in derived if column.name not in taken]


def _with_range(column: Column, values: np.ndarray) -> Column:
    if column.kind == "category":
        return column
    is_finite = np.isfinite(values)
    finite = values if is_finite.all() else values[is_finite]
    column = replace(column, has_missing=bool(np.isnan(values).any()))
    if not len(finite):
        return column
    steps = (SECONDS_PER_DAY, 60, 1) if column.kind == "date" else (1,)
    step = next((each for each in steps if (np.rint(finite / each) * each == finite).all()), 0)
    return replace(column, low=float(finite.min()), high=float(finite.max()), step=step)
