"""Measuring a model, or any predictions, against known outcomes."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..explain.importance import Importances
from ..metrics.measures import Evaluation
from ..metrics.shift import Shift, measure_shift
from ..metrics.weighted import WeightedClasses
from ..model.fitted import Model
from ..model.storage import load_model
from ..support.checks import check
from ..support.description import Block
from ..support.errors import HornbeamError, count_of, listing, quote
from ..support.results import Result, with_notices
from ..tables.cells import cells_of
from ..tables.reading.options import ReadOptions
from .any_predictions import evaluate_predictions
from .breakdown import Breakdown, break_down
from .drivers import Drivers
from .labelled import Labelled, labelled_rows, rows_apart, warn_of_training_rows
from .overrides import require_named_exposure, speaking_of, with_threshold
from .saved_rules import evaluate_rules, rules_in
from .trials import sampled_importances
from .weighting import WEIGHT, describe_measures, warn_of_unweighted, weighted_classes


@dataclass(frozen=True, repr=False)
class ModelEvaluation(Result):
    """The metrics' own attributes, such as `accuracy` or `rmse`, can be read from this directly."""

    metrics: Evaluation
    importances: Importances
    by: Breakdown | None
    shift: Shift | None  # None for a model that holds no summary of its training table
    weight: str | None  # the name of that column
    weighted: WeightedClasses | None  # for amounts, `metrics` itself is weighted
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
        heading = f"Predictions of {quote(self.metrics.target)}, on {count_of(self.metrics.rows, 'row')}"
        yield from describe_measures(heading, self.metrics, self.weight, self.weighted)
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
    exposure: Any = None,
    weight: Any = None,
    **reading: Any,
) -> Result:
    """Measure predictions, in any of three forms.

    `evaluate(model, data)`: an estimator or a saved model's path, and a frame or source that holds the target.
    `evaluate(model, X, y)`: with the target apart.
    `evaluate(y_true, y_pred, probabilities)`: any predictions; the probabilities are optional.

    `threshold` decides between two classes in place of the model's own rule, or of `y_pred`. `by` breaks a
    model's measures down by period or group: a column's name, or beside X and y, its cells. `exposure`
    does the same for a model that was fitted with one, in place of the column that it names. So does `weight`,
    for any model: how much each row counts.
    """
    if rules := rules_in(first, positive=positive, threshold=threshold, by=by, weight=weight):
        if third is not None:
            raise HornbeamError("Rules are evaluated on one table that holds the target. Leave out y.")
        return evaluate_rules(rules, second, target, ReadOptions(**reading))
    model = as_model(first)
    if reading and (model is None or third is not None):
        raise HornbeamError(f"evaluate takes no {listing(reading)} beside y. Leave it out.")
    if model is None:
        if by is not None:
            raise HornbeamError("`by` needs a model. To compare groups for any predictions, use audit.")
        if weight is not None:
            raise HornbeamError("`weight` needs a model. Leave it out.")
        return evaluate_predictions(
            cells_of(first, "y_true"), cells_of(second, "y_pred"), third, positive, threshold
        )
    model = with_threshold(speaking_of(model, positive), threshold)
    if exposure is not None and model.exposure is None:
        raise HornbeamError("The model was fitted without exposure. Leave it out.")
    if isinstance(exposure, str):
        model, exposure = replace(model, exposure=exposure), None
    if exposure is None:
        require_named_exposure(model)
    if third is None:
        for name, value in {"exposure": exposure, "weight": weight, "by": by}.items():
            check(
                name, type(value).__name__, isinstance(value, str | None), "the name of a column in the data"
            )
    column = weight if isinstance(weight, str) else model.parameters.get(WEIGHT)
    if third is None:
        rows = labelled_rows(
            model, second, target, ReadOptions(**reading), [] if by is None else [by], column
        )
    else:
        rows = rows_apart(model, second, third, by, exposure, column if weight is None else weight)
    if rows.weights is not None:
        return _evaluate_model(model, rows, column if isinstance(weight, str | None) else "weight")
    if weight is not None:
        raise HornbeamError(f"The data has no column {quote(weight)} of weights. Check its name.")
    warn_of_unweighted(model, "the data has no such column, so these figures count")
    return _evaluate_model(model, rows, None)


def _evaluate_model(model: Model, rows: Labelled, weight: str | None) -> ModelEvaluation:
    rows = rows.counted(model.target.name)
    warn_of_training_rows(model, rows.matrix)
    importances, sample = sampled_importances(model, rows.matrix, rows.actual, rows.exposure)
    outcome = rows.outcome(model)
    comparable = rows.actual if rows.exposure is None else None  # a mean amount moves with the exposure
    return ModelEvaluation(
        metrics=rows.measured(model, outcome),
        importances=importances,
        by=break_down(model, rows, outcome, rows.groups) if rows.groups else None,
        shift=measure_shift(model, rows.matrix, comparable) if model.summary else None,
        weight=weight,
        weighted=weighted_classes(model, rows.actual, outcome, rows.weights, weight, rows.deciding_groups),
        _model=model,
        _sample=sample,
    )
