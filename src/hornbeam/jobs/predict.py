"""Running a saved model over a table, a batch at a time."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..explain.explanation import Explanation
from ..explain.one_row import explain
from ..fairness.groups import find_groups
from ..model.decision import Groups, decide
from ..model.fitted import Model
from ..model.schema import Column
from ..predict.intervals import predict_interval
from ..predict.predictions import predict_outcome
from ..predict.ranges import out_of_range
from ..support.errors import HornbeamError, count_of, listing, quote
from ..support.progress import notify
from ..support.results import with_notices
from ..support.threads import thread_count
from ..tables.cells import cells_of
from ..tables.encoding import encode_frame
from ..tables.frames import frame_of
from ..tables.reading.conversion import type_by_schema
from ..tables.reading.locations import name_of
from ..tables.reading.names import find_name, resolve_names
from ..tables.reading.options import ReadOptions
from ..tables.reading.sources import as_polars, explained, open_source

MOST_UNSEEN_LEVELS = 100


class Batch(NamedTuple):
    source: pl.DataFrame  # as it was read: text stays text
    typed: pl.DataFrame  # the expected columns
    matrix: np.ndarray
    first_row: int  # from 1


def read_batches(
    model: Model, data: Any, options: ReadOptions, also: Sequence[Column] = ()
) -> Iterator[Batch]:
    """Type a source by the model's schema, and by `also`. At the end, report what the model had never seen."""
    also = [*also, *(model.thresholds.columns if model.thresholds else ())]
    options = replace(
        options,
        expected={column.name: column for column in (*also, *model.schema.columns)},
        habits=model.reading,
    )
    is_source = isinstance(data, str | os.PathLike)
    unseen: dict[str, Counter[str]] = {}
    first_row, ranges = 1, None
    with explained(data if is_source else "The data"):
        for batch in open_source(data, options).batches() if is_source else [as_polars(data)]:
            if not batch.height:
                continue
            if not model.schema.named and "x0" not in batch.columns:
                raise HornbeamError(
                    "The model was fitted on an array, so it knows its columns as "
                    f"{listing(model.schema.names)}. Name them so."
                )
            as_asked = {
                column.name: batch[found]
                for column in also
                if (found := find_name(column.name, batch.columns)) is not None
            }
            typed = type_by_schema(batch.with_columns(**as_asked), options, first_row)
            matrix = encode_frame(replace(model.schema, named=True), frame_of(typed), thread_count())
            _count_unseen(model, typed, matrix, unseen)
            ranges = out_of_range(model, matrix) if ranges is None else ranges + out_of_range(model, matrix)
            yield Batch(batch, typed, matrix, first_row)
            first_row += batch.height
    if first_row == 1:
        raise HornbeamError(f"{name_of(data)} has no rows.")
    if ranges and ranges.beyond:
        notify(str(ranges))
    for name, counts in unseen.items():
        notify(
            f"Column {quote(name)} has levels that the model never saw, in "
            f"{count_of(counts.total(), 'row')}: {listing(sorted(counts)[:5])}. "
            "They follow the larger branch."
        )


def _count_unseen(
    model: Model, typed: pl.DataFrame, matrix: np.ndarray, unseen: dict[str, Counter[str]]
) -> None:
    for column, codes in zip(model.schema.columns, matrix.T, strict=True):
        if column.kind == "category" and (strangers := codes == column.unseen_code).any():
            counts = unseen.setdefault(column.name, Counter())
            labels = typed[column.name].filter(strangers).rename("label")
            for label, rows in labels.value_counts(sort=True).iter_rows():
                counts[label if len(counts) < MOST_UNSEEN_LEVELS or label in counts else "..."] += rows


def groups_in(table: Any, names: Sequence[str]) -> Groups:
    if absent := [name for name in names if name not in getattr(table, "columns", ())]:
        raise HornbeamError(f"The model has thresholds by group, so the data needs {listing(absent)}.")
    return find_groups({name: cells_of(table[name], name) for name in names}, len(table))


def deciding_groups(model: Model, typed: pl.DataFrame) -> Groups | None:
    return (
        groups_in(typed, [column.name for column in model.thresholds.columns]) if model.thresholds else None
    )


def decisions_of(model: Model, outcome: np.ndarray, groups: Groups | None) -> np.ndarray | None:
    """Class numbers: by the groups' thresholds if the model has them. None for a numeric target."""
    return decide(outcome, model.thresholds, model.target.positive, groups) if model.target.classes else None


def predict_table(
    model: Model,
    data: Any,
    options: ReadOptions,
    carry: Sequence[str] | None = None,
    level: float | None = None,
) -> Iterator[pl.DataFrame]:
    """Every input row in order: the `carry` columns (all for None) as they were read, then the prediction."""
    target, threads = model.target, thread_count()
    for batch in read_batches(model, data, options):
        outcome = predict_outcome(model, batch.matrix, threads)
        added: dict[str, Any] = {"prediction": outcome[:, target.middle] if target.quantiles else outcome}
        if (decided := decisions_of(model, outcome, deciding_groups(model, batch.typed))) is not None:
            added["prediction"] = pl.Series(target.classes, strict=False).gather(decided)
        labels = [f"probability_{label}" for label in target.classes]
        labels += [f"quantile_{each}" for each in target.quantiles]
        added |= {label: outcome[:, place] for place, label in enumerate(labels)}
        if level is not None:
            added["lower"], added["upper"] = predict_interval(model, batch.matrix, level, threads).T
        names = batch.source.columns if carry is None else resolve_names(carry, batch.source.columns)
        carried = [batch.source[name].alias(f"{name}_input" if name in added else name) for name in names]
        yield pl.DataFrame([*carried, *(pl.Series(name, cells) for name, cells in added.items())])


@with_notices
def explain_row(model: Model, data: Any, options: ReadOptions, row: int) -> Explanation:
    """`row` counts from 1, below the header."""
    last = 0
    for batch in read_batches(model, data, options):
        last = batch.first_row + len(batch.matrix) - 1
        if row <= last:
            place = row - batch.first_row
            groups = deciding_groups(model, batch.typed.slice(place, 1))
            threshold = float(model.thresholds.for_rows(groups)[0]) if model.thresholds and groups else None
            return explain(model, batch.matrix[[place]], threshold)
    raise HornbeamError(f"There is no row {row:,}: the data has {count_of(last, 'row')}.")
