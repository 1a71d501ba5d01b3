"""Reading a table as a saved model needs it, a batch at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..fairness.groups import find_groups
from ..model.decision import Groups
from ..model.fitted import Model
from ..model.schema import Column
from ..predict.ranges import out_of_range
from ..rules.source_batches import open_batches
from ..support.errors import HornbeamError, listing, quote
from ..support.progress import notify
from ..support.threads import thread_count
from ..tables.cells import cells_of
from ..tables.encoding import encode_frame
from ..tables.frames import frame_of
from ..tables.levels import UnseenLevels
from ..tables.reading.conversion import type_by_schema
from ..tables.reading.names import find_name
from ..tables.reading.options import ReadOptions
from ..train.exposure import multipliers


class Batch(NamedTuple):
    source: pl.DataFrame  # as it was read: text stays text
    typed: pl.DataFrame  # the expected columns
    matrix: np.ndarray
    first_row: int  # from 1
    is_typed: bool  # whether the source has types of its own, so that its text is only text


def read_batches(
    model: Model, data: Any, options: ReadOptions, also: Sequence[Column] = ()
) -> Iterator[Batch]:
    """Type a source by the model's schema, and by `also`. At the end, report what the model had never seen."""
    also = [*also, *(model.thresholds.columns if model.thresholds else ())]
    also += [Column(model.exposure, "number")] if model.exposure else []
    options = replace(
        options,
        expected={column.name: column for column in (*also, *model.schema.columns)},
        habits=model.reading,
    )
    unseen, ranges = UnseenLevels(), None
    with open_batches(data, options) as batches:
        for batch, first_row, is_typed in batches:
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
            matrix = encode_frame(
                replace(model.schema, named=True), frame_of(typed), thread_count(), unseen=unseen
            )
            ranges = out_of_range(model, matrix) if ranges is None else ranges + out_of_range(model, matrix)
            yield Batch(batch, typed, matrix, first_row, is_typed)
    if ranges and ranges.beyond:
        notify(str(ranges))
    unseen.report()


def groups_in(table: Any, names: Sequence[str]) -> Groups:
    if absent := [name for name in names if name not in getattr(table, "columns", ())]:
        raise HornbeamError(f"The model has thresholds by group, so the data needs {listing(absent)}.")
    return find_groups({name: cells_of(table[name], name) for name in names}, len(table))


def deciding_groups(model: Model, table: Any) -> Groups | None:
    """The groups that the model's thresholds go by, if they go by any."""
    columns = model.thresholds.columns if model.thresholds else ()
    return groups_in(table, [column.name for column in columns]) if columns else None


def exposure_in(model: Model, table: Any) -> np.ndarray | None:
    """From the model's own column, if it has one. NaN where it is missing."""
    if not (name := model.exposure):
        return None
    if name not in getattr(table, "columns", ()):
        raise HornbeamError(f"The model multiplies by the exposure in {quote(name)}, which the data lacks.")
    return multipliers(cells_of(table[name], name), f"The exposure {quote(name)}", may_be_missing=True)
