"""Measuring predictions that were made elsewhere."""

from typing import Any

import numpy as np

from ..fairness.policy import fixed_threshold
from ..metrics.evaluation import measure, measure_classes
from ..metrics.measures import Evaluation
from ..model.outputs import two_class_shares
from ..model.schema import Target
from ..problem.outside_predictions import are_amounts, check_same_length, shared_classes
from ..support.errors import HornbeamError
from ..tables.cells import Cells
from ..tables.encoding import encode_target


def evaluate_predictions(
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
