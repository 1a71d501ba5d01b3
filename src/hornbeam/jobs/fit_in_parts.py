"""Fitting to a source that is too large to hold: screen a sample, then code the whole in parts."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ..model.schema import Target
from ..problem.definition import Problem
from ..problem.holdout import how_split
from ..problem.large_sources import sample_of
from ..problem.positive import default_positive
from ..screening.check import screen
from ..support.errors import HornbeamError, count_of, quote, require_extra
from ..support.interface import option
from ..support.progress import notify
from ..support.threads import thread_count
from ..tables.cells import cells_of
from ..tables.encoding import against_the_rest, describe
from ..tables.frames import frame_of
from ..tables.reading.conversion import type_by_schema
from ..tables.reading.options import Opened, ReadOptions, Table
from ..train.binning.part_summary import Part
from ..train.exposure import multipliers
from ..train.fit_parts import fit_parts
from ..train.outcome import Outcome
from ..train.placement import Batches, Parts
from .fit_result import Fit
from .learner import Learner
from .trends import latest_rows_of_a_trend
from .trials import TESTING_ROWS, summed_up, tested

SAMPLE_ROWS = 100_000
SAMPLE_CELLS = 4_000_000


def fit_large(
    opened: Opened,
    reading: ReadOptions,
    define_problem: Callable[[Table], Problem],
    learner: Learner,
    keep: Sequence[str],
    split_by: str | None,
    cluster: str | None,
) -> Fit | None:
    """None if a trend calls for the whole table, which a `cluster` never holds."""
    with _parts_of(opened, cluster) as parts:
        table, _ = sample_of(opened, parts, reading, SAMPLE_ROWS, SAMPLE_CELLS)
        problem = define_problem(table)
        learner = replace(learner, roles=learner.roles.found_in(problem))
        weight = learner.roles.weight
        if not cluster and latest_rows_of_a_trend(problem, learner):
            return None
        notify(f"Checking the columns on a sample of {count_of(table.frame.height, 'row')}.")
        problem, screening = screen(problem, keep, split_by)
        target, typed = problem.target, parts.converted(_typing(problem, reading, weight))
        model, rows, trial, matrix, held = fit_parts(
            typed, target.name, bool(target.classes), learner.options, learner.seed, TESTING_ROWS
        )
    actual, how = held.actual, _how_held_out(problem, held)
    if model is not trial:
        how += ", before the final fit on all rows"
    if len(classes := model.target.classes) == 2:
        positive = target.classes[target.positive]
        place = classes.index(positive) if positive in classes else default_positive(classes, actual)
        model, trial = (replace(each, target=replace(each.target, positive=place)) for each in (model, trial))
    trained = tested(trial, rows, np.arange(len(actual)), matrix, actual, how)
    if weight:
        weights = np.ones(len(actual)) if held.weights is None else held.weights
        trained = trained._replace(weights=weights * held.weight_unit)
    return summed_up(learner, problem, screening, trained._replace(model=model, held=held))


def _how_held_out(problem: Problem, held: Outcome) -> str:
    if not problem.split_by:
        return "of the fit"
    if held.times is None:
        return how_split(problem)
    column = describe(problem.split_by, problem.cells(problem.split_by))
    return f"from {column.decode(held.times.min())} on, by {quote(problem.split_by)}"


def _parts_of(opened: Opened, cluster: str | None) -> AbstractContextManager[Parts]:
    if not cluster:
        return nullcontext(Batches(opened.batches, thread_count()))
    if not opened.readers:
        raise HornbeamError(f"{option('cluster')} needs Parquet files at a path that every worker can read.")
    require_extra("distributed", "cluster", "Clusters")
    from ..cluster.parts import read_by_workers

    return read_by_workers(cluster, opened.readers)


@dataclass(frozen=True)
class Typing:
    """Types every batch as the sample was typed."""

    options: ReadOptions
    inputs: list[str]
    flags: list[str]
    categorical: set[int]
    target: Target
    split_by: str | None
    weight: str | None

    def __call__(self, batch: pl.DataFrame) -> Part:
        target, typed = self.target.name, type_by_schema(batch, self.options)
        typed = typed.with_columns(
            typed[name].replace_strict({"False": False, "True": True}, return_dtype=pl.Boolean)
            for name in self.flags
            if typed[name].dtype == pl.String
        )
        if (missing := cells_of(typed[target], target).is_missing()).any():
            typed = typed.filter(~missing)
        labels = cells_of(typed[target], target)
        if self.target.classes:
            labels = against_the_rest(self.target, labels.as_category())
        groups = cells_of(typed[self.split_by], self.split_by) if self.split_by else None
        frame = frame_of(typed[self.inputs]).with_categories(self.categorical)
        return Part(frame, labels, self._weights(typed), groups)

    def _weights(self, typed: pl.DataFrame) -> np.ndarray | None:
        """A row without one has none, and so is left out."""
        if not (name := self.weight):
            return None
        cells = cells_of(typed[name], name)
        return np.nan_to_num(multipliers(cells, f"The weight {quote(name)}", may_be_missing=True))


def _typing(problem: Problem, reading: ReadOptions, weight: str | None) -> Typing:
    table, target = problem.table, problem.target
    names = [*problem.inputs, target.name, *filter(None, [problem.split_by, weight])]
    columns = {name: (table.frame if name in table.frame else table.unused)[name] for name in names}
    expected = {name: describe(name, cells_of(column, name)) for name, column in columns.items()}
    return Typing(
        replace(reading, expected=expected, habits=table.reading_of(expected)),
        problem.inputs,
        [name for name, column in columns.items() if column.dtype == pl.Boolean],
        {place for place, name in enumerate(problem.inputs) if name in table.categorical},
        target,
        problem.split_by,
        weight,
    )
