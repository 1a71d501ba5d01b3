"""What each column adds to the output that an explanation speaks of."""

import numpy as np

from ..model.decision import decide
from ..model.fitted import Model
from ..model.schema import Column, Level, Target
from .shap import expected_value, linear_contributions, shap_values

NEW_LEVEL = "(a new level)"


def spoken_outputs(target: Target, outcome: np.ndarray) -> np.ndarray:
    """For each row: the positive of two classes, the likeliest of more, or the middle quantile."""
    if len(target.classes) > 2:
        return decide(outcome)
    return np.full(len(outcome), target.positive if len(target.classes) == 2 else target.middle)


def contributions_to(
    model: Model, matrix: np.ndarray, spoken: np.ndarray, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's baseline, and its (rows, columns) SHAP values, for its `spoken` output."""
    if model.slopes:
        baseline, shares = linear_contributions(model, matrix, threads)
        return np.full(len(matrix), baseline), shares
    expected, values = expected_value(model), shap_values(model, matrix, threads)
    if values.ndim == 3:
        return expected[spoken], values[np.arange(len(values)), :, spoken]
    # One score stands for two classes, and it is the second one's.
    signs = np.where(spoken == 0, -1.0, 1.0) if model.target.classes else np.ones(len(values))
    return expected * signs, values * signs[:, None]


def decoded(column: Column, value: float) -> Level | None:
    if column.kind == "category":
        code = int(value)
        return NEW_LEVEL if code == column.unseen_code else column.levels[code - 1] if code else None
    if np.isnan(value):
        return None
    return column.decode(value) if np.isfinite(value) else value
