"""From a source and a target's name to inputs and an encoded target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from ..errors import HornbeamError, count_of, listing, quote
from ..model.schema import Column, Level, Target
from ..progress import notify
from ..tables.cells import Cells, cells_of
from ..tables.encoding import describe, encode, encode_target
from ..tables.frames import Frame
from ..tables.reading.names import find_name, fold, resolve_name, resolve_names
from ..tables.reading.options import ReadOptions, Table
from ..tables.reading.sources import as_table
from ..train.outcome import Outcome, outcome_of

MOST_NUMBERED_CLASSES = 10
YES = frozenset({"1", "true", "t", "yes", "y", "positive", "pos"})


@dataclass(frozen=True)
class Problem:
    """The rows that have a target."""

    table: Table
    inputs: list[str]
    target: Target
    actual: np.ndarray  # float64: values, or class numbers

    @property
    def rows(self) -> int:
        return len(self.actual)

    @cached_property
    def _cells(self) -> dict[str, Cells]:
        return {}

    def cells(self, name: str) -> Cells:
        if name in self._cells:
            return self._cells[name]
        cells = cells_of(self.table.frame[name], name)
        if cells.kind == "category" or name in self.table.categorical:  # numbers cost nothing to read again
            cells = self._cells[name] = cells.as_category()
        return cells

    def encoded(self, name: str, rows: np.ndarray | None = None) -> tuple[Column, np.ndarray]:
        cells = self.cells(name).take(rows)
        return (column := describe(name, cells)), encode(column, cells)

    def with_inputs(self, inputs: list[str]) -> "Problem":
        narrowed = replace(self, inputs=inputs)
        narrowed._cells.update(self._cells)
        return narrowed

    def frame(self, rows: np.ndarray | None = None) -> Frame:
        return Frame(
            self.inputs,
            True,
            self.rows if rows is None else len(rows),
            lambda place: self.cells(self.inputs[place]).take(rows),
        )

    def outcome(self, rows: np.ndarray | None = None) -> Outcome:
        return outcome_of(self.target, self.actual if rows is None else self.actual[rows])

    def sample(self, most: int, among: np.ndarray | None = None, seed: int = 0) -> np.ndarray:
        """Up to `most` row numbers, in rising order."""
        rows = np.arange(self.rows) if among is None else among
        return (
            rows
            if len(rows) <= most
            else np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))
        )


def pose(
    data: Any,
    target: str,
    *,
    task: str | None = None,
    positive: Any = None,
    drop: Sequence[str] = (),
    only: Sequence[str] = (),
    aside: Sequence[str] = (),
    **reading: Any,
) -> Problem:
    """`aside` names columns that the job needs but that are not inputs, whatever `drop` and `only` say."""
    options = ReadOptions(drop=drop, only=only, needed=(target, *aside), **reading)
    table = as_table(data, options)
    name = resolve_name(target, table.frame.columns)
    frame = table.frame
    cells = cells_of(frame[name], name)
    if absent := int(np.count_nonzero(missing := cells.is_missing())):
        if absent == frame.height:
            raise HornbeamError(f"The target {quote(name)} is missing in every row.")
        notify(f"Left out {count_of(absent, 'row')} where the target {quote(name)} is missing.")
        frame = frame.filter(~missing)
        cells = cells.take(np.flatnonzero(~missing))
    described, actual = encode_target(
        name, cells, _is_classification(name, cells, task, positive is not None or name in table.categorical)
    )
    if actual.min() == actual.max():
        raise HornbeamError(
            f"The target {quote(name)} has the same value in every row, so there is nothing to learn."
        )
    if described.classes:
        described, actual = _with_positive(described, actual, positive)

    reserved = {name, *resolve_names(aside, frame.columns)}
    unusable = [column for column, dtype in frame.schema.items() if dtype.is_nested() or dtype == pl.Binary]
    if unusable:
        notify(f"Left out {listing(unusable)}: lists, records and bytes cannot be inputs.")
    inputs = [column for column in frame.columns if column not in reserved and column not in unusable]
    if not inputs:
        raise HornbeamError(f"There is no column to learn from beside the target {quote(name)}.")
    return Problem(replace(table, frame=frame), inputs, described, actual)


def _is_classification(name: str, cells: Cells, task: str | None, has_classes: bool) -> bool:
    if task not in (None, "classification", "regression"):
        raise HornbeamError("--task must be classification or regression.")
    if cells.kind == "date" and task != "classification":
        raise HornbeamError(
            f"The target {quote(name)} holds dates. Predict a duration, or a class such as on time or late."
        )
    if task or has_classes:
        return task != "regression"
    if cells.kind == "category":
        if len(cells.labels) > max(len(cells.values) / 2, 100):
            raise HornbeamError(
                f"The target {quote(name)} has {len(cells.labels):,} different values in "
                f"{len(cells.values):,} rows, like an ID. Check that it is the right column."
            )
        return True
    distinct = np.unique(cells.values[:1000])
    distinct = np.unique(cells.values) if len(distinct) <= MOST_NUMBERED_CLASSES else distinct
    are_codes = len(distinct) <= min(MOST_NUMBERED_CLASSES, len(cells.values) / 5) and bool(
        (distinct == np.rint(distinct)).all()
    )
    if are_codes and len(distinct) > 2:
        notify(
            f"Took the {len(distinct)} values of {quote(name)} as classes. "
            "Pass --task regression if they are amounts."
        )
    return len(distinct) <= 2 or are_codes


def find_class(classes: Sequence[Level], wanted: Any) -> int:
    names = [str(label) for label in classes]
    if wanted in classes:
        return classes.index(wanted)
    spelt = find_name(str(wanted).removesuffix(".0"), names)
    return names.index(spelt if spelt is not None else resolve_name(str(wanted), names, "class"))


def default_positive(classes: Sequence[Level], actual: np.ndarray) -> int:
    """Of two classes: the one that says yes, else the rarer."""
    if said := [place for place, label in enumerate(classes) if fold(str(label)) in YES]:
        return said[0] if not all(isinstance(label, int | float) for label in classes) else 1
    return int(np.count_nonzero(actual) * 2 <= len(actual))


def _with_positive(target: Target, actual: np.ndarray, positive: Any) -> tuple[Target, np.ndarray]:
    if positive is None:
        return replace(target, positive=default_positive(target.classes, actual)) if len(
            target.classes
        ) == 2 else target, actual
    place = find_class(target.classes, positive)
    if len(target.classes) == 2:
        return replace(target, positive=place), actual
    label = target.classes[place]
    return Target(target.name, (f"not {label}", str(label))), (actual == place).astype(np.float64)
