"""Measuring a model, or any predictions, against known outcomes."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..explain.importance import Importances
from ..fairness.groups import find_groups, group_columns
from ..fairness.policy import fixed_threshold
from ..metrics.evaluation import measure, measure_classes, measure_model
from ..metrics.measures import Evaluation
from ..metrics.shift import Shift, measure_shift
from ..model.decision import COSTS, Groups
from ..model.fitted import Model
from ..model.schema import Column, Target
from ..model.storage import load_model
from ..predict.predictions import predict_outcome
from ..problem.outside_predictions import are_amounts, check_same_length, shared_classes
from ..problem.positive import find_class
from ..support.description import Block
from ..support.errors import HornbeamError, count_of, quote
from ..support.progress import notify
from ..support.results import Result, with_notices
from ..support.threads import thread_count
from ..tables.cells import Cells, cells_of
from ..tables.encoding import against_the_rest, encode_actual, encode_frame, encode_target
from ..tables.frames import frame_of
from ..tables.reading.conversion import type_opened
from ..tables.reading.names import resolve_name, resolve_names
from ..tables.reading.options import Opened, ReadOptions, Table
from .breakdown import Breakdown, break_down
from .drivers import Drivers
from .learner import sampled_importances
from .predict import deciding_groups, read_batches, with_threshold


@dataclass(frozen=True, repr=False)
class ModelEvaluation(Result):
    """The metrics' own attributes, such as `accuracy` or `rmse`, can be read from this directly."""

    metrics: Evaluation
    importances: Importances
    by: Breakdown | None
    shift: Shift | None  # None for a model that holds no summary of its training table
    _model: Model
    _sample: np.ndarray

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "metrics":
            raise AttributeError(name)
        return getattr(self.metrics, name)

    @property
    def _drivers(self) -> Drivers:
        return Drivers(self._model, self._sample, self.importances)

    def to_dict(self) -> dict[str, Any]:
        own = super().to_dict()
        return own.pop("metrics") | own

    def describe(self) -> Iterator[Block]:
        rows = count_of(self.metrics.rows, "row")
        yield from self.metrics.describe(f"Predictions of {quote(self.metrics.target)}, on {rows}.")
        for part in (self.shift, self.by):
            yield from part.describe() if part else ()
        yield from self._drivers.describe()


def as_model(model: Any) -> Model | None:
    """The model in an estimator or a file."""
    if isinstance(model, str | os.PathLike):
        return load_model(model)
    return model if isinstance(model, Model) else getattr(model, "_model", None)


@with_notices
def evaluate(
    first: Any,
    second: Any,
    third: Any = None,
    /,
    *,
    positive: Any = None,
    target: str | None = None,
    threshold: float | None = None,
    by: Any = None,
    **reading: Any,
) -> Result:
    """Measure predictions, in any of three forms.

    `evaluate(model, data)`: an estimator or a saved model's path, and a frame or source that holds the target.
    `evaluate(model, X, y)`: with the target apart.
    `evaluate(y_true, y_pred, probabilities)`: any predictions; the probabilities are optional.

    `threshold` decides between two classes in place of the model's own rule, or of `y_pred`. `by` breaks a
    model's measures down by period or group: a column's name, or beside X and y, its cells.
    """
    model = as_model(first)
    if model is None:
        if by is not None:
            raise HornbeamError("`by` needs a model. To compare groups for any predictions, use audit.")
        return _evaluate_predictions(
            cells_of(first, "y_true"), cells_of(second, "y_pred"), third, positive, threshold
        )
    model = with_threshold(speaking_of(model, positive), threshold)
    if third is None:
        rows = labelled_rows(model, second, target, ReadOptions(**reading), [] if by is None else [by])
    else:
        rows = _rows_apart(model, second, third, by)
    warn_of_training_rows(model, rows.matrix)
    importances, sample = sampled_importances(model, rows.matrix, rows.actual)
    outcome = predict_outcome(model, rows.matrix, thread_count())
    return ModelEvaluation(
        metrics=measure_model(model, rows.actual, outcome, rows.deciding_groups),
        importances=importances,
        by=break_down(model, rows.matrix, rows.actual, outcome, rows.deciding_groups, rows.groups)
        if rows.groups
        else None,
        shift=measure_shift(model, rows.matrix, rows.actual) if model.summary else None,
        _model=model,
        _sample=sample,
    )


def speaking_of(model: Model, positive: Any) -> Model:
    """A model of two classes with this one as its positive. It decides as before."""
    target, rule = model.target, model.thresholds
    if (
        positive is None
        or len(target.classes) != 2
        or find_class(target.classes, positive) == target.positive
    ):
        return model
    swapped = {
        name: model.parameters[other]
        for name, other in zip(COSTS, COSTS[::-1], strict=True)
        if other in model.parameters
    }
    return replace(
        model,
        target=replace(target, positive=1 - target.positive),
        thresholds=rule and rule.mirrored(),
        parameters=model.parameters | swapped,
    )


class Labelled(NamedTuple):
    matrix: np.ndarray
    actual: np.ndarray
    deciding_groups: Groups | None  # those that the model's thresholds go by
    groups: Groups | None  # those that were asked for


def _rows_apart(model: Model, X: Any, y: Any, by: Any) -> Labelled:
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
    model: Model, data: Any, target: str | None, options: ReadOptions, by: Sequence[str] = ()
) -> Labelled:
    """The rows of a source that have a target. The columns `by` are crossed into groups."""
    column = target_column(model, target)
    deciding = [each.name for each in model.thresholds.columns] if model.thresholds else []
    matrices, others, grouping = [], [], []
    for batch in read_batches(model, data, options, [column]):
        matrices.append(batch.matrix)
        others.append(batch.typed[list(dict.fromkeys([column.name, *deciding]))])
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
    return Labelled(matrix, actual, deciding_groups(model, rest), groups)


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


def _evaluate_predictions(
    actual: Cells, predicted: Cells, probabilities: Any, positive: Any, threshold: float | None
) -> Evaluation:
    check_same_length(actual, predicted)
    if threshold is not None and probabilities is None:
        raise HornbeamError("A threshold needs the probabilities: evaluate(y_true, y_pred, probabilities).")
    if are_amounts(actual, predicted) and probabilities is None:
        return measure(
            Target("y"),
            encode_target("y_true", actual, False)[1],
            encode_target("y_pred", predicted, False)[1],
        )
    target, truth, said = shared_classes(actual, predicted, positive)
    shares = None if probabilities is None else np.asarray(probabilities, np.float64)
    if shares is not None and shares.ndim == 1:
        shares = np.column_stack([1 - shares, shares])
    if shares is not None and shares.shape != (len(truth), len(target.classes)):
        raise HornbeamError(
            f"The probabilities have shape {shares.shape}, but there are {len(truth):,} rows and "
            f"{len(target.classes)} classes."
        )
    if shares is None or threshold is None:
        return measure_classes(target, truth, said, shares)
    if len(target.classes) != 2:
        raise HornbeamError(f"A threshold decides between two classes, and there are {len(target.classes)}.")
    return measure(target, truth, shares, rule=fixed_threshold(threshold))
