"""Measures of a weighted model, and saying which figures the weights have no part in."""

from collections.abc import Iterator

import numpy as np

from ..metrics.measures import Evaluation
from ..metrics.weighted import WeightedClasses, measure_weighted
from ..model.decision import Groups, decide
from ..model.fitted import Model
from ..support.description import Block
from ..support.errors import quote
from ..support.progress import notify

WEIGHT = "weight"
"""Among a model's parameters, the column that weighted its fit."""


def warn_of_unweighted(model: Model, figures: str) -> None:
    if weight := model.parameters.get(WEIGHT):
        notify(f"The model was fitted with the weights in {quote(weight)}, but {figures} each row once.")


def weighted_classes(
    model: Model,
    actual: np.ndarray,
    shares: np.ndarray,
    weights: np.ndarray | None,
    column: str | None,
    deciding_groups: Groups | None = None,
) -> WeightedClasses | None:
    if weights is None or not column or not model.target.classes:
        return None
    decided = decide(shares, model.thresholds, model.target.positive, deciding_groups)
    return measure_weighted(model.target, actual, shares, decided, weights, column)


def describe_measures(
    heading: str, metrics: Evaluation, weight: str | None, weighted: WeightedClasses | None
) -> Iterator[Block]:
    yield from weighted.describe() if weighted else ()
    yield from metrics.describe(
        f"{heading}, weighted by {quote(weight)}." if weight and not weighted else f"{heading}."
    )
