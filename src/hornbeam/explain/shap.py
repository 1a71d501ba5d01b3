"""SHAP values for any ensemble, shaped as the shap package shapes them."""

from typing import Any

import numpy as np

from ..kernels.inference.node_values import node_values
from ..model.ensemble import Ensemble
from ..model.fitted import Model
from ..model.outputs import two_class_shares
from ..support.errors import HornbeamError
from .shapley import Shapley


def _has_class_axis(model: Model) -> bool:
    """Averaged trees explain each class's probability. Boosting explains two classes by one log-odds."""
    return model.outputs.scores_are_shares and len(model.target.classes) <= 2


def _check_constant_leaves(model: Model) -> None:
    if model.slopes:
        raise HornbeamError(
            'SHAP values need constant leaves, and this model has linear ones. Fit it with leaves="constant".'
        )


def expected_value(model: Model) -> Any:
    _check_constant_leaves(model)
    expected = _expected_outputs(model.ensemble)
    if _has_class_axis(model):
        return two_class_shares(expected)[0, : len(model.target.classes)]
    return expected if len(expected) > 1 else float(expected[0])


def shap_values(model: Model, matrix: np.ndarray, threads: int) -> np.ndarray:
    _check_constant_leaves(model)
    return _shaped(model, Shapley(model.ensemble, model.schema).values(matrix, threads))


def shap_interaction_values(model: Model, matrix: np.ndarray, threads: int) -> np.ndarray:
    """(rows, columns, columns), and then classes as in `shap_values`, which a sum over either column axis gives."""
    _check_constant_leaves(model)
    return _shaped(model, Shapley(model.ensemble, model.schema).interactions(matrix, threads))


def _shaped(model: Model, by_output: np.ndarray) -> np.ndarray:
    if _has_class_axis(model):
        return np.concatenate([-by_output, by_output][: len(model.target.classes)], axis=-1)
    return by_output if by_output.shape[-1] > 1 else by_output[..., 0]


def linear_contributions(model: Model, matrix: np.ndarray, threads: int) -> tuple[float, np.ndarray]:
    """For linear leaves: a baseline, and a share for each column that add up to each row's prediction.

    A column gets its average slope's effect, and its SHAP values in the intercept and in every slope.
    """
    expected = _expected_outputs(model.ensemble)
    offsets = model.slopes.offsets(matrix)
    factors = np.column_stack([np.ones(len(matrix)), offsets])
    shares = np.einsum("rco,ro->rc", Shapley(model.ensemble, model.schema).values(matrix, threads), factors)
    shares[:, list(model.slopes.columns)] += expected[1:] * offsets
    return float(expected[0]), shares


def _expected_outputs(ensemble: Ensemble) -> np.ndarray:
    roots = sum(node_values(ensemble.tree(number), len(ensemble.base))[0] for number in range(len(ensemble)))
    return ensemble.base + roots / (len(ensemble) if ensemble.averaged else 1)
