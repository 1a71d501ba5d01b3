"""Rows whose outcomes are known, encoded for a model and put in groups."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..fairness.groups import find_groups, group_columns
from ..metrics.evaluation import measure_model
from ..metrics.measures import Evaluation
from ..model.decision import Groups
from ..model.fitted import Model
from ..model.schema import Column, Target
from ..predict.predictions import predict_outcome
from ..support.errors import HornbeamError, quote
from ..support.progress import notify
from ..support.threads import thread_count
from ..tables.cells import Cells, cells_of
from ..tables.encoding import against_the_rest, encode_actual, encode_frame
from ..tables.frames import frame_of
from ..tables.reading.conversion import type_opened
from ..tables.reading.names import find_name, resolve_name, resolve_names
from ..tables.reading.options import Opened, ReadOptions, Table
from ..train.exposure import exposed_rows, multipliers, times_exposure
from .batches import deciding_groups, exposure_in, read_batches
from .roles import kept_rows


class Labelled(NamedTuple):
    matrix: np.ndarray
    actual: np.ndarray
    deciding_groups: Groups | None  # those that the model's thresholds go by
    groups: Groups | None  # those that were asked for
    exposure: np.ndarray | None = None
    weights: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Labelled":
        matrix, actual, deciding, groups, *amounts = self
        return Labelled(
            matrix[rows],
            actual[rows],
            deciding and deciding.take(rows),
            groups and groups.take(rows),
            *(None if each is None else each[rows] for each in amounts),
        )

    def counted(self, target: str) -> "Labelled":
        """Without the rows whose exposure or weight is zero or missing."""
        rows = self
        if rows.exposure is not None:
            rows = rows._where(exposed_rows(rows.exposure, rows.actual, target), "exposure")
        return rows if rows.weights is None else rows._where(rows.weights > 0, "weight")

    def _where(self, is_counted: np.ndarray, role: str) -> "Labelled":
        return (
            self if kept_rows(is_counted, f"the {role}", "zero or missing").all() else self.take(is_counted)
        )

    def outcome(self, model: Model) -> np.ndarray:
        return times_exposure(predict_outcome(model, self.matrix, thread_count()), self.exposure)

    def measured(self, model: Model, outcome: np.ndarray) -> Evaluation:
        return measure_model(model, self.actual, outcome, self.deciding_groups, self.weights, self.exposure)


def rows_apart(model: Model, X: Any, y: Any, by: Any, exposure: Any, weight: Any) -> Labelled:
    """`exposure` and `weight` are values. A `weight` may also name a column that X could have."""
    frame = frame_of(np.asarray(X) if isinstance(X, list) else X)
    matrix = encode_frame(model.schema, frame, thread_count())
    actual = encode_actual(model.target, cells_of(y, "y"))
    if isinstance(weight, str):
        weight = X[weight] if frame.named and weight in frame.names else None
    exposure = exposure_in(model, X) if exposure is None else _multipliers(exposure, "exposure")
    weights = None if weight is None else _multipliers(weight, "weight")
    for name, values in {"y": actual, "exposure": exposure, "weight": weights}.items():
        if values is not None and len(values) != len(matrix):
            raise HornbeamError(
                f"X has {len(matrix):,} rows but {name} has {len(values):,}. They must match."
            )
    if isinstance(by, str):
        by = {by: frame.cells(frame.names.index(resolve_name(by, frame.names)))}
    groups = None if by is None else find_groups(group_columns(by), len(actual), banded=True)
    return Labelled(matrix, actual, deciding_groups(model, X), groups, exposure, weights)


def _multipliers(values: Any, name: str) -> np.ndarray:
    return multipliers(cells_of(values, name), f"The {name}", may_be_missing=True)


def target_column(target: Target, name: str | None) -> Column:
    return Column(name or target.name, "category" if target.classes else "number", target.classes)


def known_outcomes(target: Target, column: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """The rows that have an outcome, and those outcomes as the target encodes them."""
    cells = cells_of(column, column.name)
    known = np.flatnonzero(present_rows(cells, f"the target {quote(column.name)}"))
    return known, encode_actual(target, against_the_rest(target, cells.take(known)))


def present_rows(cells: Cells, subject: str) -> np.ndarray:
    return kept_rows(~cells.is_missing(), subject, "missing")


def labelled_rows(
    model: Model,
    data: Any,
    target: str | None,
    options: ReadOptions,
    by: Sequence[str] = (),
    weight: str | None = None,
) -> Labelled:
    """The rows of a source that have a target. The columns `by` are crossed into groups.

    They have weights if the source has the column `weight`.
    """
    column = target_column(model.target, target)
    deciding = [each.name for each in model.thresholds.columns] if model.thresholds else []
    expected = list(dict.fromkeys([column.name, *deciding, *filter(None, [model.exposure])]))
    matrices, typed, grouping, weighing = [], [], [], []
    for batch in read_batches(model, data, options, [column]):
        source = batch.source
        matrices.append(batch.matrix)
        typed.append(batch.typed[expected])
        grouping.append(pl.DataFrame([source[name] for name in resolve_names(by, source.columns)]))
        if weight and (found := find_name(weight, source.columns)) is not None:
            weighing.append(source[[found]])

    def as_table(batches: list[pl.DataFrame]) -> Table:
        """Typed by their own cells: the model may know them otherwise, or not at all."""
        opened = Opened(lambda: iter(batches), batch.is_typed)
        return type_opened(opened, replace(options, drop=(), only=(), habits=model.reading))

    rest, groups = pl.concat(typed, how="vertical_relaxed"), None
    if by:
        table = as_table(grouping)
        groups = groups_of_table(table, table.frame.columns, _categories(model))
    weights = _multipliers(as_table(weighing).frame.to_series(), "weight") if weighing else None
    known, actual = known_outcomes(model.target, rest[column.name])
    rows = Labelled(np.concatenate(matrices), np.empty(rest.height), None, groups, None, weights)
    if len(known) < rest.height:
        rows, rest = rows.take(known), rest[known]
    return rows._replace(
        actual=actual, deciding_groups=deciding_groups(model, rest), exposure=exposure_in(model, rest)
    )


def _categories(model: Model) -> set[str]:
    return {column.name for column in model.schema.columns if column.kind == "category"}


def groups_of_table(table: Table, names: Sequence[str], categorical: Collection[str] = ()) -> Groups:
    """Many numbers or dates are put in bands, unless they are codes."""
    columns = {name: cells_of(table.frame[name], name) for name in names}
    columns |= {
        name: columns[name].as_category() for name in names if name in {*table.categorical, *categorical}
    }
    return find_groups(columns, table.frame.height, banded=True)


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
