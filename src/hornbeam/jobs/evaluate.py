"""Measuring a model, or any predictions, against known outcomes."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..explain.dependence import Dependence, main_dependences
from ..explain.importance import Importances
from ..metrics.evaluation import Evaluation, measure
from ..model.decision import Groups
from ..model.fitted import Model
from ..model.schema import Column, Target
from ..model.storage import load_model
from ..predict.predictions import predict_outcome
from ..problem.outside_predictions import are_amounts, check_same_length, shared_classes
from ..problem.positive import find_class
from ..support.errors import HornbeamError, count_of, quote
from ..support.progress import notify
from ..support.results import Result, with_notices
from ..support.text import paragraphs
from ..support.threads import thread_count
from ..tables.cells import Cells, cells_of
from ..tables.encoding import against_the_rest, encode_actual, encode_frame, encode_target
from ..tables.frames import frame_of
from ..tables.reading.options import ReadOptions
from .learner import sampled_importances
from .predict import decisions_of, groups_in, read_batches


@dataclass(frozen=True, repr=False)
class ModelEvaluation(Result):
    """The metrics' own attributes, such as `accuracy` or `rmse`, can be read from this directly."""

    metrics: Evaluation
    importances: Importances
    _model: Model
    _sample: np.ndarray

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "metrics":
            raise AttributeError(name)
        return getattr(self.metrics, name)

    def dependences(self) -> list[Dependence]:
        return main_dependences(self._model, self._sample, self.importances, thread_count())

    def to_dict(self) -> dict[str, Any]:
        return self.metrics.to_dict() | {
            "importances": self.importances.to_dict(),
            "notices": list(self.notices),
        }

    def __str__(self) -> str:
        return paragraphs(
            f"Predictions of {quote(self.metrics.target)}, on {count_of(self.metrics.rows, 'row')}:",
            str(self.metrics),
            str(self.importances),
        )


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
    **reading: Any,
) -> Result:
    """Measure predictions, in any of three forms.

    `evaluate(model, data)`: an estimator or a saved model's path, and a frame or source that holds the target.
    `evaluate(model, X, y)`: with the target apart.
    `evaluate(y_true, y_pred, probabilities)`: any predictions; the probabilities are optional.
    """
    model = as_model(first)
    if model is None:
        return _evaluate_predictions(cells_of(first, "y_true"), cells_of(second, "y_pred"), third, positive)
    if positive is not None and len(model.target.classes) == 2:
        model = replace(
            model, target=replace(model.target, positive=find_class(model.target.classes, positive))
        )
    if third is None:
        return _evaluate_model(model, *labelled_rows(model, second, target, ReadOptions(**reading))[:3])
    frame = frame_of(np.asarray(second) if isinstance(second, list) else second)
    groups = groups_in(second, [each.name for each in model.thresholds.columns]) if model.thresholds else None
    return _evaluate_model(
        model,
        encode_frame(model.schema, frame, thread_count()),
        encode_actual(model.target, cells_of(third, "y")),
        groups,
    )


class Labelled(NamedTuple):
    matrix: np.ndarray
    actual: np.ndarray
    deciding_groups: Groups | None  # those that the model's thresholds go by
    extra: pl.DataFrame  # the columns that were asked for besides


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
    model: Model, data: Any, target: str | None, options: ReadOptions, extra: Sequence[str] = ()
) -> Labelled:
    """The rows of a source that have a target."""
    column = target_column(model, target)
    deciding = [each.name for each in model.thresholds.columns] if model.thresholds else []
    names = list(dict.fromkeys([column.name, *deciding, *extra]))
    matrices, others = [], []
    for batch in read_batches(model, data, options, [*(Column(name, "category") for name in extra), column]):
        matrices.append(batch.matrix)
        others.append(batch.typed[names])
    matrix, rest = np.concatenate(matrices), pl.concat(others, how="vertical_relaxed")
    actual = actual_of(model, cells_of(rest[column.name], column.name))
    if not (known := known_rows(actual, column.name)).all():
        matrix = matrix[known]
        actual = actual[known]
        rest = rest.filter(known)
    return Labelled(matrix, actual, groups_in(rest, deciding) if deciding else None, rest)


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


def _evaluate_model(
    model: Model, matrix: np.ndarray, actual: np.ndarray, groups: Groups | None
) -> ModelEvaluation:
    if len(matrix) != len(actual):
        raise HornbeamError(f"X has {len(matrix):,} rows but y has {len(actual):,}. They must match.")
    warn_of_training_rows(model, matrix)
    importances, sample = sampled_importances(model, matrix, actual)
    outcome = predict_outcome(model, matrix, thread_count())
    metrics = measure(model.target, actual, outcome, decisions_of(model, outcome, groups), model.levels)
    return ModelEvaluation(metrics, importances, model, sample)


def _evaluate_predictions(actual: Cells, predicted: Cells, probabilities: Any, positive: Any) -> Evaluation:
    check_same_length(actual, predicted)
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
    return measure(target, truth, shares, said)
