"""Measuring a model, or any predictions, against known outcomes."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..explain.importance import Importances
from ..fairness.policy import fixed_threshold
from ..metrics.evaluation import measure, measure_classes, measure_model
from ..metrics.measures import Evaluation
from ..metrics.shift import Shift, measure_shift
from ..model.decision import COSTS
from ..model.fitted import UNNAMED, Model
from ..model.outputs import two_class_shares
from ..model.schema import Target
from ..model.storage import load_model
from ..predict.predictions import predict_outcome
from ..problem.outside_predictions import are_amounts, check_same_length, shared_classes
from ..problem.positive import find_class
from ..support.checks import check
from ..support.description import Block
from ..support.errors import HornbeamError, count_of, listing, quote
from ..support.progress import notify
from ..support.results import Result, with_notices
from ..support.threads import thread_count
from ..tables.cells import Cells, cells_of
from ..tables.encoding import encode_target
from ..tables.reading.options import ReadOptions
from ..train.exposure import exposed_rows, multipliers, times_exposure
from .breakdown import Breakdown, break_down
from .drivers import Drivers
from .labelled import Labelled, labelled_rows, rows_apart, warn_of_training_rows
from .predict import exposure_in, with_threshold
from .saved_rules import evaluate_rules, rules_in
from .trials import sampled_importances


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
    exposure: Any = None,
    **reading: Any,
) -> Result:
    """Measure predictions, in any of three forms.

    `evaluate(model, data)`: an estimator or a saved model's path, and a frame or source that holds the target.
    `evaluate(model, X, y)`: with the target apart.
    `evaluate(y_true, y_pred, probabilities)`: any predictions; the probabilities are optional.

    `threshold` decides between two classes in place of the model's own rule, or of `y_pred`. `by` breaks a
    model's measures down by period or group: a column's name, or beside X and y, its cells. `exposure`
    does the same for a model that was fitted with one, in place of the column that it names.
    """
    if rules := rules_in(first, positive=positive, threshold=threshold, by=by):
        if third is not None:
            raise HornbeamError("Rules are evaluated on one table that holds the target. Leave out y.")
        return evaluate_rules(rules, second, target, ReadOptions(**reading))
    model = as_model(first)
    if reading and (model is None or third is not None):
        raise HornbeamError(f"evaluate takes no {listing(reading)} beside y. Leave it out.")
    if model is None:
        if by is not None:
            raise HornbeamError("`by` needs a model. To compare groups for any predictions, use audit.")
        return _evaluate_predictions(
            cells_of(first, "y_true"), cells_of(second, "y_pred"), third, positive, threshold
        )
    model = with_threshold(speaking_of(model, positive), threshold)
    if exposure is not None and model.exposure is None:
        raise HornbeamError("The model was fitted without exposure. Leave it out.")
    if isinstance(exposure, str):
        model, exposure = replace(model, exposure=exposure), None
    if model.exposure == UNNAMED and exposure is None:
        raise HornbeamError(
            "The model was fitted with an exposure that has no column name. Pass exposure= in Python, "
            "or fit it with a column's name."
        )
    if third is None:
        check("exposure", type(exposure).__name__, exposure is None, "the name of a column in the data")
        check("by", type(by).__name__, by is None or isinstance(by, str), "the name of a column in the data")
        also = [model.exposure] if model.exposure else []
        rows = labelled_rows(model, second, target, ReadOptions(**reading), [] if by is None else [by], also)
    else:
        rows = rows_apart(model, second, third, by)
    if exposure is None:
        exposure = exposure_in(model, rows.others if third is None else second)
    else:
        exposure = multipliers(cells_of(exposure, "exposure"), "The exposure", may_be_missing=True)
    if exposure is not None:
        rows, exposure = _exposed(model, rows, exposure)
    warn_of_training_rows(model, rows.matrix)
    importances, sample = sampled_importances(model, rows.matrix, rows.actual, exposure)
    outcome = times_exposure(predict_outcome(model, rows.matrix, thread_count()), exposure)
    by = rows.groups and break_down(
        model, rows.matrix, rows.actual, outcome, rows.deciding_groups, rows.groups
    )
    comparable = rows.actual if exposure is None else None  # a mean amount moves with the exposure
    return ModelEvaluation(
        metrics=measure_model(model, rows.actual, outcome, rows.deciding_groups, exposure=exposure),
        importances=importances,
        by=by,
        shift=measure_shift(model, rows.matrix, comparable) if model.summary else None,
        _model=model,
        _sample=sample,
    )


def _exposed(model: Model, rows: Labelled, exposure: np.ndarray) -> tuple[Labelled, np.ndarray]:
    if len(exposure) != len(rows.actual):
        raise HornbeamError(
            f"X has {len(rows.actual):,} rows but exposure has {len(exposure):,}. They must match."
        )
    if (kept := exposed_rows(exposure, rows.actual, model.target.name)).all():
        return rows, exposure
    notify(f"Left out {count_of(int((~kept).sum()), 'row')} where the exposure is zero or missing.")
    groups = rows.groups and rows.groups.take(kept)
    return Labelled(rows.matrix[kept], rows.actual[kept], None, groups), exposure[kept]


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
        shares = two_class_shares(shares)
    if shares is not None and shares.shape != (len(truth), len(target.classes)):
        raise HornbeamError(
            f"The probabilities have shape {shares.shape}, but there are {len(truth):,} rows and "
            f"{len(target.classes)} classes."
        )
    if shares is not None and not np.isfinite(shares).all():
        raise HornbeamError("Some probabilities are missing or infinite. Leave those rows out.")
    if shares is None or threshold is None:
        return measure_classes(target, truth, said, shares)
    if len(target.classes) != 2:
        raise HornbeamError(f"A threshold decides between two classes, and there are {len(target.classes)}.")
    return measure(target, truth, shares, rule=fixed_threshold(threshold))
