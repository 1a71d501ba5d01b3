"""Measuring a model, or any predictions, against known outcomes."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import HornbeamError, count_of, quote
from ..model.fitted import Model
from ..model.schema import Column, Target
from ..model.storage import load_model
from ..progress import notify
from ..results import Result, paragraphs
from ..scoring.importance import Importances, permutation_importance
from ..scoring.metrics import Evaluation, measure
from ..scoring.predict import predict_outcome
from ..screening.problem import default_positive, find_class
from ..tables.cells import Cells, cells_of
from ..tables.encoding import encode_actual, encode_frame, encode_target
from ..tables.frames import frame_of
from ..tables.reading.options import ReadOptions
from ..threads import thread_count
from .applying import read_batches
from .fitting import IMPORTANCE_COLUMNS, IMPORTANCE_ROWS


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

    def to_dict(self) -> dict[str, Any]:
        return self.metrics.to_dict() | {"importances": self.importances.to_dict()}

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
        return _evaluate_model(model, *labelled_rows(model, second, target, ReadOptions(**reading)))
    matrix = encode_frame(
        model.schema, frame_of(np.asarray(second) if isinstance(second, list) else second), thread_count()
    )
    return _evaluate_model(model, matrix, encode_actual(model.target, cells_of(third, "y")))


def target_column(model: Model, name: str | None) -> Column:
    return Column(
        name or model.target.name, "category" if model.target.classes else "number", model.target.classes
    )


def actual_of(model: Model, cells: Cells) -> np.ndarray:
    """A table's outcomes in the model's encoding, NaN where they are missing."""
    actual, known = np.full(len(cells.values), np.nan), np.flatnonzero(~cells.is_missing())
    classes = model.target.classes
    if (
        cells.kind == "category" and len(classes) == 2 and classes[0] == f"not {classes[1]}"
    ):  # one class against the rest
        cells = replace(cells, labels=tuple(classes[label == classes[1]] for label in cells.labels))
    actual[known] = encode_actual(model.target, cells.take(known))
    return actual


def labelled_rows(
    model: Model, data: Any, target: str | None, options: ReadOptions
) -> tuple[np.ndarray, np.ndarray]:
    column = target_column(model, target)
    batches = [
        (batch.matrix, actual_of(model, cells_of(batch.typed[column.name], column.name)))
        for batch in read_batches(model, data, options, [column])
    ]
    matrix, actual = (np.concatenate(parts) for parts in zip(*batches, strict=True))
    known = known_rows(actual, column.name)
    return (matrix, actual) if known.all() else (matrix[known], actual[known])


def known_rows(actual: np.ndarray, name: str) -> np.ndarray:
    known = ~np.isnan(actual)
    if not known.any():
        raise HornbeamError(f"The target {quote(name)} is missing in every row.")
    if not known.all():
        notify(f"Left out {count_of(int((~known).sum()), 'row')} where the target {quote(name)} is missing.")
    return known


def _evaluate_model(model: Model, matrix: np.ndarray, actual: np.ndarray) -> ModelEvaluation:
    if len(matrix) != len(actual):
        raise HornbeamError(f"X has {len(matrix):,} rows but y has {len(actual):,}. They must match.")
    threads, some = thread_count(), np.random.default_rng(0).permutation(len(actual))[:IMPORTANCE_ROWS]
    importances = permutation_importance(
        model,
        matrix[some],
        actual[some],
        lambda block: predict_outcome(model, block, 1),
        threads,
        IMPORTANCE_COLUMNS,
    )
    return ModelEvaluation(
        measure(model.target, actual, predict_outcome(model, matrix, threads)),
        importances,
        model,
        matrix[some],
    )


def are_amounts(actual: Cells, predicted: Cells) -> bool:
    """Whether two columns are measurements and not class labels."""
    if actual.kind != "number" or predicted.kind != "number":
        return False
    values = np.concatenate([actual.values[:5000], predicted.values[:5000]]).astype(np.float64)
    return bool((values != np.rint(values)).any()) or len(np.unique(values)) > 30


def shared_classes(actual: Cells, predicted: Cells, positive: Any) -> tuple[Target, np.ndarray, np.ndarray]:
    """The classes that either column holds, and both columns as class numbers."""
    found = [
        encode_target(name, cells, True)[0].classes
        for name, cells in (("y_true", actual), ("y_pred", predicted))
    ]
    labels = {*found[0], *found[1]}
    if labels <= {0, 1}:  # even if only one of them turns up
        labels |= {type(next(iter(labels)))(each) for each in (0, 1)}
    target = Target("y", tuple(sorted(labels, key=lambda label: (isinstance(label, str), label))))
    truth, said = encode_actual(target, actual), encode_actual(target, predicted)
    if len(target.classes) == 2:
        target = replace(
            target,
            positive=default_positive(target.classes, truth)
            if positive is None
            else find_class(target.classes, positive),
        )
    return target, truth, said.astype(np.intp)


def _evaluate_predictions(actual: Cells, predicted: Cells, probabilities: Any, positive: Any) -> Evaluation:
    if (
        len(actual.values) != len(predicted.values)
        or actual.values.ndim != 1
        or predicted.values.ndim != 1
        or not len(actual.values)
    ):
        raise HornbeamError(
            f"y_true and y_pred must be columns of one length, not of shapes {actual.values.shape} and {predicted.values.shape}."
        )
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
            f"The probabilities have shape {shares.shape}, but there are {len(truth):,} rows and {len(target.classes)} classes."
        )
    return measure(target, truth, shares, said)
