"""What a loaded model must satisfy. Kernels check no bounds, so every index is checked here."""

from typing import get_args

import numpy as np

from .ensemble import Ensemble, Link, thresholds_of
from .fitted import Method, Model
from .schema import Column, Kind, Level


def require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def validate(model: Model) -> None:
    _validate_header(model)
    _validate_trees(model.ensemble, model.schema.columns)


def _validate_header(model: Model) -> None:
    ensemble, columns = model.ensemble, model.schema.columns
    is_known = model.method in get_args(Method) and ensemble.link in get_args(Link)
    require(is_known, "the kind of model is unknown")
    require(columns and all(map(_is_sound, columns)), "a column is malformed")
    require(len(set(model.schema.names)) == len(columns), "a column name repeats")
    require(all(isinstance(label, Level) for label in model.target.classes), "a class is malformed")
    require(model.target.positive in (0, 1), "the positive class is malformed")
    require(model.importances.shape == (len(columns),), "importances do not match the columns")
    outputs = model.target.outputs + len(ensemble.slope_columns)
    require(ensemble.base.shape == (outputs,), "outputs do not match the target")
    scored = {
        place for place, column in enumerate(columns) if column.kind == "category" and not column.is_set
    }
    require(set(ensemble.level_scores) == scored, "level scores do not match the columns")

    for place, centre in zip(ensemble.slope_columns, ensemble.centres, strict=True):
        require(place in range(len(columns)) and isinstance(centre, float), "a slope is malformed")
    if model.residuals:
        numbers = np.array([model.residuals["floor"], *model.residuals["quantiles"]], float)
        require(numbers.size > 2, "intervals are malformed")
    if rule := model.thresholds:
        is_binary = len(model.target.classes) == 2
        require(
            is_binary and all(map(_is_sound, rule.columns)) and rule.by_name(), "thresholds are malformed"
        )


def _validate_trees(ensemble: Ensemble, columns: tuple[Column, ...]) -> None:
    nodes, stats = ensemble.nodes, ensemble.stats
    sizes = np.diff(ensemble.tree_starts)
    first = np.repeat(ensemble.tree_starts[:-1], sizes)
    left, own = first + nodes["child"], np.arange(len(nodes))
    is_split = left != own
    inside = (left > own) & (left + 1 < first + np.repeat(sizes, sizes))
    require(inside[is_split].all(), "a child lies outside its tree")
    parents = np.bincount(np.concatenate([left[is_split], left[is_split] + 1]), minlength=len(nodes))
    require((parents == (own != first)).all(), "the nodes do not form trees")
    require(nodes["feature"].max() < len(columns), "a split names no column")
    is_set = np.array([column.is_set for column in columns])
    require((nodes["is_set"] == is_set[nodes["feature"]])[is_split].all(), "a split does not suit its column")
    require(not np.isnan(thresholds_of(nodes)[~nodes["is_set"]]).any(), "a threshold is not a number")
    require(np.where(is_split, stats["entries"] == 0, stats["entries"] > 0).all(), "a leaf has no value")
    require(ensemble.outputs.max() < len(ensemble.base), "a leaf names no output")
    require(np.isfinite(ensemble.values).all() and np.isfinite(ensemble.base).all(), "a value is not finite")
    require((stats["weight"] > 0).all() and (stats["rows"] > 0).all(), "a node is empty")


def _is_sound(column: Column) -> bool:
    return (
        isinstance(column.name, str)
        and column.kind in get_args(Kind)
        and all(isinstance(level, Level) for level in column.levels)
        and all(isinstance(bound, float | None) for bound in (column.low, column.high))
        and all(isinstance(number, int) for number in (column.step, column.origin))
    )
