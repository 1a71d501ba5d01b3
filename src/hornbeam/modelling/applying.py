"""Running a saved model over a table, a batch at a time."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..errors import HornbeamError, count_of, listing, quote
from ..model.fitted import Model
from ..model.schema import Column
from ..progress import notify
from ..scoring.predict import predict_outcome
from ..tables.encoding import encode_frame
from ..tables.frames import frame_of
from ..tables.reading.conversion import type_by_schema
from ..tables.reading.names import resolve_names
from ..tables.reading.options import ReadOptions
from ..tables.reading.sources import as_polars, explained, name_of, open_source
from ..threads import thread_count


class Batch(NamedTuple):
    source: pl.DataFrame  # as it was read: text stays text
    typed: pl.DataFrame  # the expected columns
    matrix: np.ndarray
    first_row: int  # from 1


def read_batches(
    model: Model, data: Any, options: ReadOptions, also: Sequence[Column] = ()
) -> Iterator[Batch]:
    """Type a source by the model's schema, and by `also`. At the end, report what the model had never seen."""
    options = replace(
        options,
        expected={column.name: column for column in (*also, *model.schema.columns)},
        habits=model.reading,
    )
    is_source = isinstance(data, str | os.PathLike)
    unseen: dict[str, Counter[str]] = {}
    first_row = 1
    with explained(data if is_source else "The data"):
        for batch in open_source(data, options).batches() if is_source else [as_polars(data)]:
            if not batch.height:
                continue
            if not model.schema.named and "x0" not in batch.columns:
                raise HornbeamError(
                    f"The model was fitted on an array, so it knows its columns as {listing(model.schema.names)}. Name them so."
                )
            typed = type_by_schema(batch, options, first_row)
            matrix = encode_frame(replace(model.schema, named=True), frame_of(typed), thread_count())
            for place, column in enumerate(model.schema.columns):
                if column.kind == "category" and (strangers := matrix[:, place] == column.unseen_code).any():
                    counts = unseen.setdefault(column.name, Counter())
                    for label, rows in (
                        typed[column.name]
                        .filter(strangers)
                        .rename("label")
                        .value_counts(sort=True)
                        .iter_rows()
                    ):
                        counts[label if len(counts) < 100 or label in counts else "..."] += rows
            yield Batch(batch, typed, matrix, first_row)
            first_row += batch.height
    if first_row == 1:
        raise HornbeamError(f"{name_of(data)} has no rows.")
    for name, counts in unseen.items():
        notify(
            f"Column {quote(name)} has levels that the model never saw, in {count_of(counts.total(), 'row')}: {listing(sorted(counts)[:5])}. They follow the larger branch."
        )


def predict_table(
    model: Model, data: Any, options: ReadOptions, carry: Sequence[str] | None = None
) -> Iterator[pl.DataFrame]:
    """Every input row in order: the `carry` columns (all for None) as they were read, then the prediction."""
    for batch in read_batches(model, data, options):
        outcome = predict_outcome(model, batch.matrix, thread_count())
        added = {"prediction": pl.Series(outcome)} if outcome.ndim == 1 else _class_columns(model, outcome)
        names = batch.source.columns if carry is None else resolve_names(carry, batch.source.columns)
        carried = [batch.source[name].alias(f"{name}_input" if name in added else name) for name in names]
        yield pl.DataFrame([*carried, *(cells.alias(name) for name, cells in added.items())])


def _class_columns(model: Model, outcome: np.ndarray) -> dict[str, pl.Series]:
    classes = model.target.classes
    columns = {"prediction": pl.Series(classes, strict=False).gather(outcome.argmax(axis=1))}
    return columns | {
        f"probability_{label}": pl.Series(outcome[:, place]) for place, label in enumerate(classes)
    }
