"""Fitting to a source that is too large to hold: screen a sample, then code the whole in parts."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..errors import HornbeamError, count_of, require_extra
from ..model.schema import Column
from ..progress import notify
from ..screening.check import screen
from ..screening.problem import Problem, default_positive, pose
from ..tables.cells import cells_of
from ..tables.encoding import describe
from ..tables.frames import frame_of
from ..tables.reading.conversion import type_by_schema
from ..tables.reading.options import ReadOptions
from ..tables.reading.sources import BYTES_IN_A_CELL, explained, open_source, type_opened
from ..threads import thread_count
from ..train.partitioned.fitting import fit_parts
from ..train.partitioned.parts import Batches, Parts
from ..train.partitioned.summary import Part
from .fitting import Fit, held_out_trial, options_for, summed_up
from .trends import latest_rows_of_a_trend

LARGE_CELLS = 50_000_000
SAMPLE_ROWS = 100_000
SAMPLE_CELLS = 4_000_000
TESTING_ROWS = 50_000
NOT_ABOUT_READING = ("task", "positive")


def fit_large(
    data: Any,
    target: str,
    *,
    model: str,
    parameters: dict[str, Any],
    seed: int,
    cluster: str | None = None,
    keep: Sequence[str] = (),
    **options: Any,
) -> Fit | None:
    """None if the source is better held whole. With a `cluster`, it never is."""
    asked = {name: options.pop(name) for name in NOT_ABOUT_READING if name in options}
    reading = ReadOptions(needed=(target,), **options)
    if not cluster and not _may_be_large(data):
        return None
    with explained(data):
        opened = open_source(data, reading)
        if cluster and not opened.readers:
            raise HornbeamError("--cluster needs Parquet files at a path that every worker can read.")
        if not cluster and opened.cells < LARGE_CELLS:
            return None
        source: Any = nullcontext(Batches(opened.batches, thread_count()))
        if cluster:
            require_extra("distributed", "cluster", "Clusters")
            from ..cluster.parts import read_by_workers

            source = read_by_workers(cluster, opened.readers)
        with source as parts:
            sample = _sample(parts)
            table = type_opened(opened._replace(batches=lambda: iter([sample]), first_look=None), reading)
            if table.frame.is_empty():
                raise HornbeamError("The table has no rows.")
            notify(f"Checking the columns on a sample of {count_of(sample.height, 'row')}.")
            problem = pose(table, target, **asked)
            if not cluster and "leaves" not in parameters and latest_rows_of_a_trend(problem):
                return None
            problem, screening = screen(problem, keep)
            typing = _typing(problem, reading, asked.get("positive"))
            classify = bool(problem.target.classes)
            settings = options_for(model, parameters)
            tested = fit_parts(
                parts.converted(typing), problem.target.name, classify, settings, seed, TESTING_ROWS
            )
    fitted, classes = tested.model, tested.model.target.classes
    if len(classes) == 2:
        positive = problem.target.classes[problem.target.positive]
        place = classes.index(positive) if positive in classes else default_positive(classes, tested.actual)
        fitted = replace(fitted, target=replace(fitted.target, positive=place))
    measured_on = f"{count_of(len(tested.actual), 'row')} held out of the fit"
    trained = held_out_trial(fitted, np.arange(len(tested.actual)), tested.matrix, tested.actual, measured_on)
    return replace(
        summed_up(problem, screening, trained, tested.actual, model, parameters, seed), rows=tested.rows
    )


def _may_be_large(data: Any) -> bool:
    """Decided without opening the source, since opening a pipe, a database or a workbook reads it."""
    path = Path(data).expanduser()
    if data == "-" or "://" in str(data):
        return False
    if not path.is_file():
        return path.is_dir() or not path.exists()
    with path.open("rb") as file:
        is_compressed = file.read(4).startswith((b"PAR1", b"\x1f\x8b"))
    return is_compressed or path.stat().st_size // BYTES_IN_A_CELL >= LARGE_CELLS


def _sample(parts: Parts) -> pl.DataFrame:
    """Random rows, in the source's order. Each draws a number, and the smallest numbers win."""

    def draw(number: int, batch: pl.DataFrame) -> tuple[pl.DataFrame, np.ndarray]:
        return winners(batch, np.random.default_rng(number).random(batch.height))

    def winners(rows: pl.DataFrame, draws: np.ndarray) -> tuple[pl.DataFrame, np.ndarray]:
        size = max(min(SAMPLE_ROWS, SAMPLE_CELLS // max(rows.width, 1)), 5000)
        kept = draws <= (np.partition(draws, size - 1)[size - 1] if len(draws) > size else 1.0)
        return rows.filter(kept).rechunk(), draws[kept]

    def merge(first: Any, second: Any) -> tuple[pl.DataFrame, np.ndarray]:
        return winners(
            pl.concat([first[0], second[0]], how="diagonal_relaxed"), np.append(first[1], second[1])
        )

    return parts.reduce(draw, merge)[0]


@dataclass(frozen=True)
class Typing:
    """Types every batch as the sample was typed."""

    options: ReadOptions  # the target is the last that it expects
    flags: list[str]
    categorical: set[int]
    classify: bool
    one_class: Any  # the class that stands against all others, if any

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
        labels = labels.as_category() if self.classify else labels
        if self.one_class is not None:
            names = (
                self.one_class if str(each) == self.one_class else f"not {self.one_class}"
                for each in labels.labels
            )
            labels = replace(labels, labels=tuple(names))
        return Part(frame_of(typed[inputs]).with_categories(self.categorical), labels)


def _typing(problem: Problem, reading: ReadOptions, positive: Any) -> Typing:
    frame, target = problem.table.frame, problem.target
    expected: dict[str, Column] = {
        name: describe(name, cells_of(frame[name], name)) for name in (*problem.inputs, target.name)
    }
    is_one_against_all = positive is not None and frame[target.name].n_unique() > 2
    return Typing(
        replace(reading, expected=expected, habits=problem.table.habits),
        [name for name in expected if frame[name].dtype == pl.Boolean],
        {place for place, name in enumerate(problem.inputs) if name in problem.table.categorical},
        bool(target.classes),
        target.classes[target.positive] if is_one_against_all else None,
    )
