"""The parameters of trees and forests: their defaults, their checks and their meaning for the kernels."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any

import numpy as np

from ..kernels.depthwise.records import Settings
from ..model.schema import Schema
from ..support.checks import check, check_choice, is_amount, is_share, is_whole, is_word
from ..support.errors import HornbeamError, quote, suggest
from .outcome import Outcome
from .tuning.constants import FEWEST_ROWS_TO_TUNE, WIDE_SET_PRICE

AUTO = "auto"
LONGEST_LOG_TABLE = 2**24
UNLIMITED = 2**31 - 1


Rule = tuple[Callable[[Any], bool], str]
"""A test, and what it expects in words."""

_RULES: dict[str, Rule] = {
    "n_estimators": (lambda v: is_whole(v, 1), "a whole number from 1"),
    "max_depth": (lambda v: v is None or is_whole(v, 1), "None or a whole number from 1"),
    "max_leaf_nodes": (lambda v: v is None or is_whole(v, 2), "None or a whole number from 2"),
    "min_samples_split": (
        lambda v: is_whole(v, 2) or is_share(v),
        "a whole number from 2 or a share of the rows",
    ),
    "min_samples_leaf": (
        lambda v: is_word(v, AUTO) or is_whole(v, 1) or (is_share(v) and v < 1),
        '"auto", a whole number from 1 or a share of the rows',
    ),
    "max_features": (
        lambda v: v is None or is_word(v, AUTO, "sqrt", "log2") or is_whole(v, 1) or is_share(v),
        '"auto", "sqrt", "log2", None, a whole number from 1 or a share of the columns',
    ),
    "max_samples": (
        lambda v: v is None or is_whole(v, 1) or (is_amount(v) and v > 0),
        "None, a whole number from 1 or a share of the rows",
    ),
    "min_impurity_decrease": (is_amount, "a number from 0"),
    "leaves": (lambda v: is_word(v, "constant", "linear"), '"constant" or "linear"'),
    "ccp_alpha": (is_amount, "a number from 0"),
    "bootstrap": (lambda v: isinstance(v, bool | np.bool_), "True or False"),
}


def check_fields(options: Any, rules: Mapping[str, Rule]) -> None:
    for field in fields(options):
        if rule := rules.get(field.name) or _RULES.get(field.name):
            value = getattr(options, field.name)
            is_valid, expected = rule
            check(field.name, value, is_valid(value), expected)


@dataclass(frozen=True)
class TreeOptions:
    """Names and meanings are scikit-learn's."""

    criterion: str | None = None
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: Any = AUTO
    max_features: Any = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    monotonic_cst: Any = None
    leaves: str = "constant"
    time_columns: tuple[str, ...] = ()  # numbers that count time, which linear leaves should follow

    def __post_init__(self) -> None:
        check_fields(self, {})

    def is_tuned(self, rows: int) -> bool:
        return self.min_samples_leaf == AUTO and rows >= FEWEST_ROWS_TO_TUNE

    def settings(self, schema: Schema, outcome: Outcome, whole_weight: float | None) -> Settings:
        """Settings for an exact tree. `whole_weight` bounds its total weight if all weights are whole."""
        rows, columns = len(outcome), len(schema.features)
        criteria = ("gini", "entropy", "log_loss") if outcome.class_count else ("squared_error",)
        check_choice("criterion", self.criterion, criteria)
        entropy = self.criterion in ("entropy", "log_loss")
        max_features = column_count(self.max_features, columns)
        return Settings(
            classes=outcome.class_count,
            entropy=entropy,
            whole_weights=whole_weight is not None,
            exact=True,
            random_cuts=False,
            shuffle=max_features < columns,
            max_features=max_features,
            max_depth=min(int(self.max_depth or UNLIMITED), UNLIMITED),
            max_leaves=min(int(self.max_leaf_nodes or 0), UNLIMITED),
            min_leaf=1 if self.min_samples_leaf == AUTO else row_count(self.min_samples_leaf, rows),
            min_split=max(row_count(self.min_samples_split, rows), 2),
            min_gain=float(self.min_impurity_decrease) / outcome.unit / outcome.unit,
            level_smoothing=0.0,
            wide_set_price=WIDE_SET_PRICE,
            monotone=directions(self.monotonic_cst, schema, outcome),
            x_log_x=_x_log_x_table(whole_weight) if entropy and whole_weight else np.empty(0),
        )

    def price(self, outcome: Outcome) -> float:
        return float(self.ccp_alpha) / outcome.unit / outcome.unit


def _x_log_x_table(total_weight: float) -> np.ndarray:
    """x log x for whole weights up to a total; empty, so that kernels compute it, when that is too long."""
    if total_weight > LONGEST_LOG_TABLE:
        return np.empty(0)
    weights = np.arange(int(total_weight) + 1, dtype=np.float64)
    return weights * np.log(np.maximum(weights, 1))


def row_count(value: float, rows: int) -> int:
    return min(int(value), UNLIMITED) if isinstance(value, Integral) else math.ceil(value * rows)


def column_count(value: Any, columns: int) -> int:
    if value is None or value == AUTO:
        return columns
    if isinstance(value, str):
        return max(int(math.sqrt(columns) if value == "sqrt" else math.log2(columns)), 1)
    return min(int(value), columns) if isinstance(value, Integral) else max(int(value * columns), 1)


def constrained_columns(constraints: Any, names: list[str]) -> frozenset[str]:
    if isinstance(constraints, Mapping):
        return frozenset(name for name, sign in constraints.items() if sign)
    return frozenset(name for name, sign in zip(names, np.ravel(constraints), strict=False) if sign)


def directions(constraints: Any, schema: Schema, outcome: Outcome) -> np.ndarray:
    """`monotonic_cst`, given by position or by name, as int8 for each feature."""
    if constraints is None:
        return np.zeros(len(schema.features), np.int8)
    if isinstance(constraints, Mapping):
        if unknown := set(constraints) - set(schema.names):
            name = unknown.pop()
            raise HornbeamError(
                f"monotonic_cst names no column: {quote(name)}. {suggest(str(name), schema.names)}"
            )
        constraints = [constraints.get(name, 0) for name in schema.names]
    signs = np.asarray(constraints)
    valid = signs.shape == (len(schema.columns),) and bool(np.isin(signs, (-1, 0, 1)).all())
    check("monotonic_cst", constraints, valid, f"-1, 0 or 1 for each of the {len(schema.columns)} columns")
    if signs.any() and outcome.class_count > 2:
        raise HornbeamError("Monotone constraints need a numeric target or two classes. Remove them.")
    for column, sign in zip(schema.columns, signs, strict=True):
        if sign and column.kind == "category":
            raise HornbeamError(
                f"Column {quote(column.name)} is a category, so it has no order to keep. "
                "Set its constraint to 0."
            )
    return np.append(signs, np.zeros(len(schema.derived))).astype(np.int8)
