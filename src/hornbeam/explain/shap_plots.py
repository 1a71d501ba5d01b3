"""SHAP values as the object that the shap package's plots take."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from ..model.decision import MISSING_GROUP
from ..model.fitted import Model
from ..model.schema import Column
from ..support.errors import HornbeamError
from .shap import expected_value, shap_values

UNSEEN = "(unseen)"


def shap_explanation(model: Model, matrix: np.ndarray, threads: int) -> Any:
    """Of two classes, only the positive one is explained, since a plot takes one output."""
    if find_spec("shap") is None:
        raise HornbeamError("shap_explanation needs the shap package. Run: pip install shap")
    shap = import_module("shap")

    target, columns = model.target, model.schema.columns
    values, base = shap_values(model, matrix, threads), np.asarray(expected_value(model))
    if len(target.classes) == 2 and values.ndim == 3:
        values, base = values[:, :, target.positive], base[target.positive]
    elif len(target.classes) == 2 and not target.positive:
        values, base = -values, -base
    data = np.array(matrix, np.float64)
    shown = None if model.schema.is_plain else np.column_stack(list(map(_as_written, columns, data.T)))
    for cells, column in zip(data.T, columns, strict=True):
        if column.kind == "category":
            cells[cells == 0] = np.nan
    return shap.Explanation(
        values,
        base_values=np.full((len(matrix), *base.shape), base),
        data=data,
        display_data=shown,
        feature_names=list(model.schema.names),
        output_names=list(map(str, target.classes or target.quantiles)) if values.ndim == 3 else None,
    )


def _as_written(column: Column, cells: np.ndarray) -> np.ndarray:
    if column.kind == "category":
        return np.array([MISSING_GROUP, *map(str, column.levels), UNSEEN], object)[cells.astype(np.intp)]
    if column.is_plain:
        return cells.astype(object)
    return np.array([column.decode(cell) if np.isfinite(cell) else MISSING_GROUP for cell in cells], object)
