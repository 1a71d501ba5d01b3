"""From a source and a target's name to inputs and an encoded target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..model.schema import Column, Target
from ..support.errors import HornbeamError, count_of, listing, quote
from ..support.interface import option
from ..support.progress import notify
from ..tables.cells import Cells, cells_of
from ..tables.encoding import describe, encode, encode_target
from ..tables.frames import Frame
from ..tables.reading.names import resolve_name, resolve_names
from ..tables.reading.options import ReadOptions, Table
from ..tables.reading.sources import as_table
from ..train.copies import with_copies_grouped
from ..train.outcome import Outcome, outcome_of
from ..train.rows import groups_and_times, sample_rows
from .positive import with_positive

MOST_NUMBERED_CLASSES = 10
MANY_LABELS = 100
GLANCE_ROWS = 1000
RANDOM_ROWS = "none"
"""As `split_by`, it asks for random rows even where a column marks entities."""


@dataclass(frozen=True)
class Problem:
    """The rows that have a target."""

    table: Table
    inputs: list[str]
    target: Target
    actual: np.ndarray  # float64: values, or class numbers
    split_by: str | None = None  # the column of dates or entities that governs every split of the rows
    unlabelled: pl.DataFrame | None = None  # the rows that were left out for want of a target

    @property
    def rows(self) -> int:
        return len(self.actual)

    @cached_property
    def _cells(self) -> dict[str, Cells]:
        return {}

    def cells(self, name: str) -> Cells:
        if name in self._cells:
            return self._cells[name]
        is_unused = name in self.table.unused.columns
        cells = cells_of((self.table.unused if is_unused else self.table.frame)[name], name)
        if name in self.table.categorical:
            cells = cells.as_category()
        if cells.kind != "number":  # numbers cost nothing to read again
            self._cells[name] = cells
        return cells

    def encoded(self, name: str, rows: np.ndarray | None = None) -> tuple[Column, np.ndarray]:
        cells = self.cells(name).take(rows)
        column = describe(name, cells)
        return column, encode(column, cells)

    def with_inputs(self, inputs: list[str]) -> "Problem":
        return self._with_same_cells(inputs=inputs)

    def split(self, by: str | None) -> "Problem":
        return self._with_same_cells(split_by=by)

    def _with_same_cells(self, **changes: Any) -> "Problem":
        changed = replace(self, **changes)
        changed._cells.update(self._cells)
        return changed

    def frame(self, rows: np.ndarray | None = None) -> Frame:
        return Frame(
            names=self.inputs,
            named=True,
            rows=self.rows if rows is None else len(rows),
            column=lambda place: self.cells(self.inputs[place]).take(rows),
        )

    def outcome(self, rows: np.ndarray | None = None) -> Outcome:
        """With the groups or times of `split_by`, or else with copies of rows grouped."""
        groups, times = (each if each is None or rows is None else each[rows] for each in self._keys)
        return outcome_of(
            self.target, self.actual if rows is None else self.actual[rows], None, groups, times
        )

    @cached_property
    def _keys(self) -> tuple[np.ndarray | None, np.ndarray | None]:
        if self.split_by:
            return groups_and_times(self.cells(self.split_by))
        return with_copies_grouped(self.frame(), outcome_of(self.target, self.actual)).groups, None

    def sample(self, most: int, among: np.ndarray | None = None, seed: int = 0) -> np.ndarray:
        """Up to `most` row numbers, in rising order."""
        rows = np.arange(self.rows) if among is None else among
        return rows[sample_rows(len(rows), most, seed)]


class SampleSize(NamedTuple):
    """How many rows a search looks at: fewer of a wide table, and more where one of two classes is rare."""

    most_rows: int
    most_cells: int
    fewest_rows: int
    rare_rows: int  # wanted of the rarer class
    most_growth: int  # the factor by which the sample may grow to get them

    def rows_for(self, problem: Problem) -> int:
        size = max(min(self.most_rows, self.most_cells // len(problem.inputs)), self.fewest_rows)
        if len(problem.target.classes) != 2:
            return size
        rarest = int(np.bincount(problem.actual.astype(np.intp)).min())
        return max(size, min(self.rare_rows * problem.rows // rarest, self.most_growth * size))


def split_columns(split_by: str | None) -> list[str]:
    """What a job must set aside, to split its rows as asked."""
    return [split_by] if split_by and split_by != RANDOM_ROWS else []


def read_options(
    target: str, *, keep: Sequence[str] = (), aside: Sequence[str] = (), **reading: Any
) -> ReadOptions:
    """Whatever `drop` and `only` say, `keep` names inputs, and `aside` other columns that the job needs."""
    return ReadOptions(needed=(target, *aside, *([keep] if isinstance(keep, str) else keep)), **reading)


def define_problem(
    data: Any,
    target: str,
    *,
    task: str | None = None,
    positive: Any = None,
    aside: Sequence[str] = (),
    **options: Any,
) -> Problem:
    """The other options are those of `read_options`."""
    table = as_table(data, read_options(target, aside=aside, **options))
    name = resolve_name(target, table.frame.columns)
    frame = table.frame
    cells = cells_of(frame[name], name)
    missing, unlabelled = cells.is_missing(), None
    if absent := int(np.count_nonzero(missing)):
        if absent == frame.height:
            raise HornbeamError(f"The target {quote(name)} is missing in every row.")
        notify(f"Left out {count_of(absent, 'row')} where the target {quote(name)} is missing.")
        table, unlabelled = table.filter(~missing), frame.filter(missing)
        cells = cells.take(np.flatnonzero(~missing))
    has_classes = positive is not None or name in table.categorical
    described, actual = encode_target(name, cells, _is_classification(name, cells, task, has_classes))
    if actual.min() == actual.max():
        raise HornbeamError(
            f"The target {quote(name)} has the same value in every row, so there is nothing to learn."
        )
    if described.classes:
        described, actual = with_positive(described, actual, positive)
    inputs = _usable_inputs(frame, reserved={name, *resolve_names(aside, frame.columns)})
    if not inputs:
        raise HornbeamError(f"There is no column to learn from beside the target {quote(name)}.")
    return Problem(table, inputs, described, actual, unlabelled=unlabelled)


def _usable_inputs(frame: pl.DataFrame, reserved: set[str]) -> list[str]:
    unusable = [column for column, dtype in frame.schema.items() if dtype.is_nested() or dtype == pl.Binary]
    if unusable:
        notify(f"Left out {listing(unusable)}: lists, records and bytes cannot be inputs.")
    return [column for column in frame.columns if column not in reserved and column not in unusable]


def _is_classification(name: str, cells: Cells, task: str | None, has_classes: bool) -> bool:
    if task not in (None, "classification", "regression"):
        raise HornbeamError(f"{option('task')} must be classification or regression.")
    if cells.kind == "date" and task != "classification" and not has_classes:
        raise HornbeamError(
            f"The target {quote(name)} holds dates. Predict a duration, or a class such as on time or late."
        )
    if task or has_classes:
        return task != "regression"
    if cells.kind == "category":
        if len(cells.labels) > max(len(cells.values) / 2, MANY_LABELS):
            raise HornbeamError(
                f"The target {quote(name)} has {len(cells.labels):,} different values in "
                f"{len(cells.values):,} rows, like an ID. Check that it is the right column."
            )
        return True
    distinct = np.unique(cells.values[:GLANCE_ROWS])
    if len(distinct) <= MOST_NUMBERED_CLASSES:
        distinct = np.unique(cells.values)
    are_few = len(distinct) <= min(MOST_NUMBERED_CLASSES, len(cells.values) / 5)
    are_codes = are_few and bool((distinct == np.rint(distinct)).all())
    if are_codes and len(distinct) > 2:
        notify(
            f"Took the {len(distinct)} values of {quote(name)} as classes. "
            f"Pass {option('task', 'regression')} if they are amounts."
        )
    return len(distinct) <= 2 or are_codes
