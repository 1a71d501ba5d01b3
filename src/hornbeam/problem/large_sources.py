"""Sources that are too large to hold: a sample stands for them, and counts take a pass over their batches."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..model.schema import Column
from ..support.errors import HornbeamError
from ..support.threads import thread_count
from ..tables.reading.conversion import type_by_schema, type_opened
from ..tables.reading.options import Opened, ReadOptions, Table
from ..tables.reading.sources import explained, open_source, read
from ..train.placement import Batches, Parts
from .definition import Problem, define_problem, read_options

LARGE_CELLS = 50_000_000
FEWEST_SAMPLE_ROWS = 5000
SAMPLE_ROWS, SAMPLE_CELLS = 500_000, 12_000_000


class _Drawn(NamedTuple):
    sample: pl.DataFrame
    draws: np.ndarray
    rows: int  # that it was drawn from


def sample_of(
    opened: Opened, parts: Parts, reading: ReadOptions, most_rows: int, most_cells: int
) -> tuple[Table, int]:
    """Random rows, typed and in the source's order, and how many the source has.

    Each row draws a number, and the smallest numbers win.
    """

    def draw(number: int, batch: pl.DataFrame) -> _Drawn:
        return winners(batch, np.random.default_rng(number).random(batch.height), batch.height)

    def winners(frame: pl.DataFrame, draws: np.ndarray, rows: int) -> _Drawn:
        size = max(min(most_rows, most_cells // max(frame.width, 1)), FEWEST_SAMPLE_ROWS)
        kept = draws <= (np.partition(draws, size - 1)[size - 1] if len(draws) > size else 1.0)
        return _Drawn(frame.filter(kept).rechunk(), draws[kept], rows)

    def merge(first: _Drawn, second: _Drawn) -> _Drawn:
        both = pl.concat([first.sample, second.sample], how="diagonal_relaxed")
        return winners(both, np.append(first.draws, second.draws), first.rows + second.rows)

    sample, _, rows = parts.reduce(draw, merge)
    table = type_opened(opened._replace(batches=lambda: iter([sample]), first_look=None), reading)
    if table.frame.is_empty():
        raise HornbeamError("The table has no rows.")
    return table, rows


def typed_batches(
    source: Any, opened: Opened, reading: ReadOptions, columns: Sequence[Column]
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Each batch as it was read, and its `columns` typed as they are described."""
    reading, first_row = replace(reading, expected={column.name: column for column in columns}), 1
    with explained(source):
        for batch in opened.batches():
            if batch.height:
                yield batch, type_by_schema(batch, reading, first_row)
            first_row += batch.height


@dataclass(frozen=True)
class LargeSource:
    location: str
    opened: Opened
    reading: ReadOptions
    rows: int

    def batches(self, columns: Sequence[Column]) -> Iterator[pl.DataFrame]:
        return (typed for _, typed in typed_batches(self.location, self.opened, self.reading, columns))


def define_whole_or_sample(
    data: Any, target: str, *, task: str | None = None, positive: Any = None, **options: Any
) -> tuple[Problem, LargeSource | None]:
    """As `define_problem`. Of a large source, the problem holds a sample, and the source comes with it."""
    large = None
    if isinstance(data, str | os.PathLike):
        location, reading = os.fspath(data), read_options(target, **options)
        with explained(location):
            opened = open_source(location, reading)
            if opened.cells >= LARGE_CELLS:
                parts = Batches(opened.batches, thread_count())
                data, rows = sample_of(opened, parts, reading, SAMPLE_ROWS, SAMPLE_CELLS)
                large = LargeSource(location, opened, replace(reading, habits=data.habits), rows)
            else:
                data = read(location, reading, opened)
    return define_problem(data, target, task=task, positive=positive, **options), large
