"""What each column adds to the output that an explanation speaks of."""

from typing import Any

import numpy as np

from ..model.decision import decide
from ..model.fitted import Model
from ..model.schema import Target
from ..model.terms import column_shares
from .shap import expected_value, linear_contributions, shap_values


def spoken_outputs(target: Target, outcome: np.ndarray) -> np.ndarray:
    """For each row: the positive of two classes, the likeliest of more, or the middle quantile."""
    if len(target.classes) > 2:
        return decide(outcome)
    return np.full(len(outcome), target.positive if len(target.classes) == 2 else target.middle)


def term_values(model: Model, matrix: np.ndarray) -> np.ndarray:
    """(rows, terms, outputs), for encoded rows."""
    assert model.additive
    block = model.schema.with_derived(matrix)
    return np.stack([term.values[term.cells(block)] for term in model.additive.terms], axis=1)


def spoken_terms(model: Model, matrix: np.ndarray, spoken: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For an additive model: each row's intercept and its (rows, terms) values, for its `spoken` output."""
    base, values = model.ensemble.base, term_values(model, matrix)
    if len(base) > 1:
        return _of_spoken(model.target, base, values, spoken)
    return _of_spoken(model.target, base[0], values[:, :, 0], spoken)


def contributions_to(
    model: Model, matrix: np.ndarray, spoken: np.ndarray, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's baseline, and its (rows, columns) SHAP values, for its `spoken` output.

    An additive model gives its terms instead, each pair's halved between its columns.
    """
    if model.slopes:
        baseline, shares = linear_contributions(model, matrix, threads)
        return np.full(len(matrix), baseline), shares
    if model.additive:
        baselines, values = spoken_terms(model, matrix, spoken)
        return baselines, values @ column_shares(model.additive.terms, model.schema)
    return _of_spoken(model.target, expected_value(model), shap_values(model, matrix, threads), spoken)


def _of_spoken(
    target: Target, expected: Any, values: np.ndarray, spoken: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    if values.ndim == 3:
        return expected[spoken], values[np.arange(len(values)), :, spoken]
    # One score stands for two classes, and it is the second one's.
    signs = np.where(spoken == 0, -1.0, 1.0) if target.classes else np.ones(len(values))
    return expected * signs, values * signs[:, None]
