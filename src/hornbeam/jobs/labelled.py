"""Rows whose outcomes are known, encoded for a model and put in groups."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..fairness.groups import find_groups, group_columns
from ..model.decision import Groups
from ..model.fitted import Model
from ..model.schema import Column
from ..support.errors import HornbeamError, count_of, quote
from ..support.progress import notify
from ..support.threads import thread_count
from ..tables.cells import Cells, cells_of
from ..tables.encoding import against_the_rest, encode_actual, encode_frame
from ..tables.frames import frame_of
from ..tables.reading.conversion import type_opened
from ..tables.reading.names import resolve_name, resolve_names
from ..tables.reading.options import Opened, ReadOptions, Table
from .predict import deciding_groups, read_batches


class Labelled(NamedTuple):
    matrix: np.ndarray
    actual: np.ndarray
    deciding_groups: Groups | None  # those that the model's thresholds go by
    groups: Groups | None  # those that were asked for
    others: pl.DataFrame | None = None  # of a source: the target, and the further columns that were asked for


def rows_apart(model: Model, X: Any, y: Any, by: Any) -> Labelled:
    frame = frame_of(np.asarray(X) if isinstance(X, list) else X)
    matrix = encode_frame(model.schema, frame, thread_count())
    actual = encode_actual(model.target, cells_of(y, "y"))
    if len(matrix) != len(actual):
        raise HornbeamError(f"X has {len(matrix):,} rows but y has {len(actual):,}. They must match.")
    if isinstance(by, str):
        by = {by: frame.cells(frame.names.index(resolve_name(by, frame.names)))}
    groups = None if by is None else find_groups(group_columns(by), len(actual), banded=True)
    return Labelled(matrix, actual, deciding_groups(model, X), groups)


def target_column(model: Model, name: str | None) -> Column:
    return Column(
        name or model.target.name, "category" if model.target.classes else "number", model.target.classes
    )


def actual_of(model: Model, cells: Cells) -> np.ndarray:
    """A table's outcomes in the model's encoding, NaN where they are missing."""
    actual = np.full(len(cells.values), np.nan)
    known = np.flatnonzero(~cells.is_missing())
    actual[known] = encode_actual(model.target, against_the_rest(model.target, cells.take(known)))
    return actual


def labelled_rows(
    model: Model,
    data: Any,
    target: str | None,
    options: ReadOptions,
    by: Sequence[str] = (),
    also: Sequence[str] = (),
) -> Labelled:
    """The rows of a source that have a target. The columns `by` are crossed into groups, and those `also` kept."""
    column = target_column(model, target)
    deciding = [each.name for each in model.thresholds.columns] if model.thresholds else []
    matrices, others, grouping = [], [], []
    for batch in read_batches(model, data, options, [column]):
        matrices.append(batch.matrix)
        others.append(batch.typed[list(dict.fromkeys([column.name, *deciding, *also]))])
        grouping.append(
            pl.DataFrame([batch.source[name] for name in resolve_names(by, batch.source.columns)])
        )
    matrix, rest = np.concatenate(matrices), pl.concat(others, how="vertical_relaxed")
    groups = None
    if by:  # typed by their own cells: the model may know them otherwise, or not at all
        opened = Opened(lambda: iter(grouping), batch.is_typed)
        table = type_opened(opened, replace(options, drop=(), only=(), habits=model.reading))
        groups = groups_of_table(table, table.frame.columns, _categories(model))
    actual = actual_of(model, cells_of(rest[column.name], column.name))
    if not (known := known_rows(actual, column.name)).all():
        matrix, actual, rest = matrix[known], actual[known], rest.filter(known)
        groups = groups and groups.take(known)
    return Labelled(matrix, actual, deciding_groups(model, rest), groups, rest)


def _categories(model: Model) -> set[str]:
    return {column.name for column in model.schema.columns if column.kind == "category"}


def groups_of_table(table: Table, names: Sequence[str], categorical: Collection[str] = ()) -> Groups:
    """Many numbers or dates are put in bands, unless they are codes."""
    columns = {name: cells_of(table.frame[name], name) for name in names}
    columns |= {
        name: columns[name].as_category() for name in names if name in {*table.categorical, *categorical}
    }
    return find_groups(columns, table.frame.height, banded=True)


def known_rows(actual: np.ndarray, name: str) -> np.ndarray:
    known = ~np.isnan(actual)
    if not known.any():
        raise HornbeamError(f"The target {quote(name)} is missing in every row.")
    if not known.all():
        notify(f"Left out {count_of(int((~known).sum()), 'row')} where the target {quote(name)} is missing.")
    return known


def warn_of_training_rows(model: Model, matrix: np.ndarray) -> None:
    """A model keeps no rows, but their number and the extremes of every column give them away."""
    root = model.ensemble.stats[0]
    if len(matrix) not in (root["rows"], root["weight"]):
        return
    for column, cells in zip(model.schema.columns, matrix.T, strict=True):
        finite = cells[np.isfinite(cells)]
        if column.low is not None and (finite.min(initial=np.inf), finite.max(initial=-np.inf)) != (
            column.low,
            column.high,
        ):
            return
    notify(
        "These look like the rows that the model learnt from, so the figures flatter it. Measure it on others."
    )
