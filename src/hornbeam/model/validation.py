"""What a loaded model must satisfy. Kernels check no bounds, so every index is checked here."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from types import UnionType
from typing import Any, Literal, get_args, get_origin

import numpy as np

from . import term_checks
from .derived import OPERAND_KINDS
from .ensemble import Ensemble, set_sizes, thresholds_of, wide_splits
from .fitted import Method, Model
from .outputs import Link
from .schema import Column
from .scorecard import check_scale
from .stored import stored_in

HABITS = {
    "decimal": Literal[".", ","],
    "date_order": Literal["dmy", "mdy", "ymd"],
    "missing": list[str],
    "database": Literal["postgresql", "sqlite"],
}


def require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def validate(model: Model) -> None:
    _validate_header(model)
    _validate_trees(model.ensemble, model.schema.features)
    require(bool(model.additive) == (model.method in ("additive", "scorecard")), "the terms are missing")
    if model.additive:
        require(term_checks.is_sound(model.additive, model.schema, model.ensemble), "a term is malformed")
        if model.additive.scale:
            check_scale(model.additive.scale)
    if model.spread:
        require(model.spread.base.shape == (1,) and model.spread.averaged is False, "intervals are malformed")
        _validate_trees(model.spread, model.schema.features)


def is_well_typed(value: Any, kind: Any = None) -> bool:
    """Whether a record read from JSON has the types that its class declares. NaN is no float here."""
    return _test_for(kind or type(value))(value)


def _test_for(kind: Any) -> Callable[[Any], bool]:
    origin, arguments = get_origin(kind), get_args(kind)
    if dataclasses.is_dataclass(kind):
        tests = [(field.name, _test_for(field.type)) for field in dataclasses.fields(kind)]
        return lambda value: all(test(getattr(value, name)) for name, test in tests)
    if origin is Literal:
        return lambda value: value in arguments
    if origin in (list, tuple):
        item_test = _test_for(arguments[0])
        return lambda value: isinstance(value, list | tuple) and all(map(item_test, value))
    if kind is int:
        return lambda value: type(value) is int and abs(value) < 2**64
    types = set(arguments) if origin is UnionType else {kind}
    types |= {int} if float in types else set()
    return lambda value: type(value) in types and value == value


def _validate_header(model: Model) -> None:
    ensemble, columns = model.ensemble, model.schema.columns
    require(model.method in get_args(Method), "the kind of model is unknown")
    require(
        columns and is_well_typed(columns, tuple[Column, ...]) and is_well_typed(model.schema.named, bool),
        "a column is malformed",
    )
    require(len(set(model.schema.names)) == len(columns), "a column name repeats")
    require(is_well_typed(model.target) and model.target.positive in (0, 1), "the target is malformed")
    is_sum = model.method == "boosting" or bool(model.additive)
    require(ensemble.averaged is (not is_sum), "the trees do not suit the kind of model")
    require(model.link in _links_for(model), "the link does not suit the target")
    power = model.variance_power
    require(is_well_typed(power, float) and 1 <= power <= 2, "the power of the variance is malformed")
    is_sound = model.exposure is None or (is_well_typed(model.exposure, str) and model.link == "exp")
    require(is_sound, "the exposure does not suit the model")
    require(model.importances.shape == (len(columns),), "importances do not match the columns")
    outputs = model.target.outputs + len(model.slopes)
    require(ensemble.base.shape == (outputs,), "outputs do not match the target")
    for feature in model.schema.derived:
        kinds = {operand.kind for operand in feature.operands}
        require(kinds == {OPERAND_KINDS[feature.operation]}, "a derived column does not suit its operands")
        if len(feature.keys):
            first, second = feature.operands
            is_sound = feature.keys[0] >= 0 and feature.keys[-1] < (first.unseen_code + 1) * (
                second.unseen_code + 1
            )
            require(
                is_sound and (np.diff(feature.keys) > 0).all() and np.isfinite(feature.scores).all(),
                "a lookup is malformed",
            )
    for place, centre in zip(model.slopes.columns, model.slopes.centres, strict=True):
        is_sound = is_well_typed(place, int) and 0 <= place < len(columns) and math.isfinite(centre)
        require(is_sound and not model.target.classes, "a slope is malformed")
    if calibration := model.calibration:
        bands = calibration.bands
        is_sound = is_well_typed(calibration) and len(bands) == len(calibration.edges) + 1
        require(is_sound and all(len(band.errors) > 1 for band in bands), "intervals are malformed")
        require(
            not model.target.classes and (model.spread or ensemble.averaged),
            "intervals do not suit the model",
        )
    if summary := model.summary:
        require(
            summary.is_sound(len(columns), len(model.target.classes)), "the training summary is malformed"
        )
    validate_reading(model.reading)
    if rule := model.thresholds:
        codes = [code for key in rule.keys for code in key]
        is_sound = is_well_typed(rule) and bool(rule.by_name()) and min(codes, default=0) >= 0
        require(is_sound and len(model.target.classes) == 2, "thresholds are malformed")


def validate_reading(reading: Mapping[str, Any]) -> None:
    for name, habit in reading.items():
        if name == "columns":
            is_sound = all(is_well_typed(stored_in(reading, column)) for column in habit)
        else:
            is_sound = is_well_typed(habit, HABITS[name])
        require(is_sound, "the spelling of the training file is malformed")


def _links_for(model: Model) -> tuple[Link, ...]:
    target = model.target
    if model.ensemble.averaged:
        return () if target.quantiles else ("identity",)
    if target.classes:
        return ("softmax",) if len(target.classes) > 2 else ("logistic",)
    return ("sorted",) if target.quantiles else ("identity", "exp")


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
    is_category = np.array([column.kind == "category" for column in columns])
    require(
        (nodes["is_set"] == is_category[nodes["feature"]])[is_split].all(), "a split does not suit its column"
    )
    words = np.array([column.set_words for column in columns])[nodes["feature"]] * is_split
    is_sound = np.array_equal(wide_splits(nodes), np.flatnonzero(words))
    require(is_sound and (set_sizes(nodes) == words[words > 0]).all(), "a set does not suit its column")
    require(not np.isnan(thresholds_of(nodes)[~nodes["is_set"]]).any(), "a threshold is not a number")
    require(np.where(is_split, stats["entries"] == 0, stats["entries"] > 0).all(), "a leaf has no value")
    require(ensemble.outputs.max() < len(ensemble.base), "a leaf names no output")
    require(np.isfinite(ensemble.values).all() and np.isfinite(ensemble.base).all(), "a value is not finite")
    require((stats["weight"] > 0).all() and (stats["rows"] > 0).all(), "a node is empty")
    require(np.isfinite(stats["weight"]).all(), "a weight is not finite")
