"""Scores to choose thresholds on: each from a model, or from trees, that did not learn from its row."""

from collections.abc import Callable

import numpy as np

from ..model.decision import Groups
from ..train.outcome import Outcome
from ..train.rows import FOLDS, cross_validation
from .policy import Policy
from .threshold_search import Chooser

ENOUGH_CASES = 5000
"""Of each class. One threshold for all rows gains nothing from further folds."""

Refit = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Fits to the first rows, and gives the (rows, 2) probabilities of the second."""


def has_enough_cases(actual: np.ndarray) -> bool:
    return bool(np.bincount(actual.astype(np.intp), minlength=2).min() >= ENOUGH_CASES)


def held_out_chooser(
    outcome: Outcome,
    groups: Groups,
    policy: Policy,
    scored: np.ndarray | None,
    refit: Refit,
    seed: int,
    folds: int = FOLDS,
) -> Chooser:
    """The one way to thresholds. Cross-validation scores the rows that are NaN in `scored`."""
    shares = np.full((len(outcome), 2), np.nan) if scored is None else scored.copy()
    is_scored = shares.sum(axis=1) > 0
    for training, testing in () if is_scored.all() else cross_validation(outcome, folds, seed):
        if not policy.is_by_group and has_enough_cases(outcome.values[is_scored]):
            break
        if len(testing := testing[~is_scored[testing]]):
            shares[testing], is_scored[testing] = refit(training, testing), True
    rows, positive = np.flatnonzero(is_scored), outcome.target.positive
    weights = None if outcome.weights is None else outcome.weights[rows]
    return Chooser(
        outcome.values[rows] == positive, shares[rows, positive], groups.take(rows), policy, weights
    )
