"""Fitting to a source that is too large to hold: screen a sample, then code the whole in parts."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ..model.schema import Column, Target
from ..problem.definition import RANDOM_ROWS, Problem
from ..problem.large_sources import sample_of
from ..problem.positive import default_positive
from ..screening.check import screen
from ..support.errors import HornbeamError, count_of, require_extra
from ..support.progress import notify
from ..support.threads import thread_count
from ..tables.cells import cells_of
from ..tables.encoding import against_the_rest, describe
from ..tables.frames import frame_of
from ..tables.reading.conversion import type_by_schema
from ..tables.reading.options import Opened, ReadOptions, Table
from ..train.binning.parts import Part
from ..train.fit_parts import fit_parts
from ..train.placement import Batches, Parts
from .fit_result import Fit
from .learner import TESTING_ROWS, Learner, tested
from .trends import latest_rows_of_a_trend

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
    """None if a trend or repeated entities call for the whole table, which a `cluster` never holds."""
    if cluster and split_by not in (None, RANDOM_ROWS):
        raise HornbeamError("--cluster fits without --group or --split-by.")
    with _parts_of(opened, cluster) as parts:
        table, _ = sample_of(opened, parts, reading, SAMPLE_ROWS, SAMPLE_CELLS)
        problem = define_problem(table)
        if not cluster and latest_rows_of_a_trend(problem, learner):
            return None
        notify(f"Checking the columns on a sample of {count_of(table.frame.height, 'row')}.")
        problem, screening = screen(problem, keep, RANDOM_ROWS if cluster else split_by)
        if problem.split_by:
            return None
        target, typed = problem.target, parts.converted(_typing(problem, reading))
        model, matrix, actual, rows = fit_parts(
            typed, target.name, bool(target.classes), learner.options, learner.seed, TESTING_ROWS
        )
    if len(classes := model.target.classes) == 2:
        positive = target.classes[target.positive]
        place = classes.index(positive) if positive in classes else default_positive(classes, actual)
        model = replace(model, target=replace(model.target, positive=place))
    trained = tested(model, rows, np.arange(len(actual)), matrix, actual, "of the fit")
    return learner.summed_up(problem, screening, trained)


def _parts_of(opened: Opened, cluster: str | None) -> AbstractContextManager[Parts]:
    if not cluster:
        return nullcontext(Batches(opened.batches, thread_count()))
    if not opened.readers:
        raise HornbeamError("--cluster needs Parquet files at a path that every worker can read.")
    require_extra("distributed", "cluster", "Clusters")
    from ..cluster.parts import read_by_workers

    return read_by_workers(cluster, opened.readers)


@dataclass(frozen=True)
class Typing:
    """Types every batch as the sample was typed."""

    options: ReadOptions  # the target is the last that it expects
    flags: list[str]
    categorical: set[int]
    target: Target

    def __call__(self, batch: pl.DataFrame) -> Part:
        *inputs, target = self.options.expected
        typed = type_by_schema(batch, self.options)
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
        return Part(frame_of(typed[inputs]).with_categories(self.categorical), labels)


def _typing(problem: Problem, reading: ReadOptions) -> Typing:
    frame, target = problem.table.frame, problem.target
    expected: dict[str, Column] = {
        name: describe(name, cells_of(frame[name], name)) for name in (*problem.inputs, target.name)
    }
    return Typing(
        replace(reading, expected=expected, habits=problem.table.reading_of(expected)),
        [name for name in expected if frame[name].dtype == pl.Boolean],
        {place for place, name in enumerate(problem.inputs) if name in problem.table.categorical},
        target,
    )
