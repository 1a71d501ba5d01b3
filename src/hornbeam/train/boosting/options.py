"""Boosting's parameters."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ...model.schema import Target
from ...support.checks import is_amount, is_share, is_whole, is_word
from ..binning.bins import BYTE_VALUES
from ..options import AUTO, Rule, check_fields
from ..tuning.constants import FEWEST_ROWS_TO_TUNE, MOST_VALIDATION_ROWS

DEFAULT_RATE, DEFAULT_DEPTH, DEFAULT_ROUNDS = 0.1, 6, 100
"""What "auto" means when there is no validation to choose by."""
OPEN_FOR_A_BLEND = (
    "n_estimators",
    "learning_rate",
    "max_depth",
    "min_samples_leaf",
    "subsample",
    "max_features",
)

Metric = Callable[[Target, np.ndarray, np.ndarray, np.ndarray | None, Any], float]
"""From the target, then validation rows' actual values, predicted outcomes, weights and cells. Lower is better."""


def _are_levels(value: Any) -> bool:
    return np.size(value) > 0 and all(is_amount(each) and 0 < each < 1 for each in np.ravel(value))


_RULES: dict[str, Rule] = {
    "n_estimators": (lambda v: is_word(v, AUTO) or is_whole(v, 1), '"auto" or a whole number from 1'),
    "learning_rate": (lambda v: is_word(v, AUTO) or (is_amount(v) and v > 0), '"auto" or a number above 0'),
    "max_depth": (
        lambda v: v is None or is_word(v, AUTO) or is_whole(v, 1),
        '"auto", None or a whole number from 1',
    ),
    "l2_regularization": (is_amount, "a number from 0"),
    "min_split_gain": (is_amount, "a number from 0"),
    "subsample": (
        lambda v: is_word(v, AUTO) or (is_amount(v) and 0 < v <= 1),
        '"auto" or a share of the rows',
    ),
    "max_bins": (
        lambda v: is_word(v, AUTO) or (is_whole(v, 2) and v <= 255),
        '"auto" or a whole number from 2 to 255',
    ),
    "early_stopping": (lambda v: is_word(v, AUTO) or isinstance(v, bool | np.bool_), '"auto", True or False'),
    "validation": (lambda v: is_word(v, "random", "latest"), '"random" or "latest"'),
    "validation_fraction": (lambda v: is_share(v) and v < 1, "a share of the rows"),
    "n_iter_no_change": (
        lambda v: v is None or is_word(v, AUTO) or is_whole(v, 1),
        '"auto", None or a whole number from 1',
    ),
    "quantile": (_are_levels, "a number between 0 and 1, or a list of them"),
    "alpha": (lambda v: np.ndim(v) == 0 and _are_levels(v), "a number between 0 and 1"),
    "tweedie_power": (lambda v: is_amount(v) and 1 <= v <= 2, "a number from 1 to 2"),
    "warm_start": (lambda v: isinstance(v, bool | np.bool_), "True or False"),
}


@dataclass(frozen=True)
class BoostingOptions:
    loss: Any = None  # a name, or a function that gives gradients and Hessians
    n_estimators: Any = AUTO
    learning_rate: Any = AUTO
    max_depth: Any = AUTO
    min_samples_leaf: Any = AUTO
    l2_regularization: float = 1.0
    min_split_gain: float = 0.0
    subsample: Any = AUTO
    max_features: Any = AUTO
    max_bins: Any = AUTO
    monotonic_cst: Any = None
    early_stopping: Any = AUTO
    validation: str = "random"
    validation_fraction: float = 0.15
    n_iter_no_change: Any = AUTO
    quantile: Any = None
    alpha: float = 0.9
    tweedie_power: float = 1.5
    interaction_cst: Any = None
    scoring: Metric | None = None  # judges validation rows, in place of the loss
    warm_start: bool = False
    leaves: str = "constant"
    random_cuts: bool = False
    is_refit: bool = False  # with the settings that a trial chose, whose totals it should keep
    features: tuple[int, ...] | None = None  # those that may be split, if not all
    time_columns: tuple[str, ...] = ()  # numbers that count time, which linear leaves should follow

    def __post_init__(self) -> None:
        if self.quantile is None:  # scikit-learn's two boosters each have their own name for it
            object.__setattr__(self, "quantile", self.alpha)
        check_fields(self, _RULES)

    def settled(self, **choices: Any) -> Self:
        """These options, with the choices wherever they say "auto"."""
        return replace(
            self, **{name: value for name, value in choices.items() if getattr(self, name) == AUTO}
        )

    def stops_early(self, rows: int, has_validation: bool = False) -> bool:
        if self.n_iter_no_change is None:
            return False
        if self.early_stopping != AUTO:
            return bool(self.early_stopping)
        is_asked_for = (
            self.n_estimators == AUTO or self.n_iter_no_change != AUTO or self.validation == "latest"
        )
        return has_validation or (is_asked_for and rows >= FEWEST_ROWS_TO_TUNE)

    @property
    def leaves_all_to_the_data(self) -> bool:
        """Whether the trees' size and number are all open, so that several kinds of tree may be blended."""
        return (
            all(getattr(self, name) == AUTO for name in OPEN_FOR_A_BLEND)
            and self.leaves == "constant"
            and not (self.is_customised or self.warm_start)
        )

    @property
    def is_customised(self) -> bool:
        """Whether the user's own loss, metric or sets of columns govern the trees."""
        return callable(self.loss) or self.scoring is not None or self.interaction_cst is not None

    def validation_size(self, rows: int) -> int:
        return max(min(round(rows * self.validation_fraction), MOST_VALIDATION_ROWS), 1)

    def bins(self, rows: int) -> int:
        """Finer bins than a small table can tell apart only slow the search. On the smallest they cost nothing."""
        if self.max_bins != AUTO:
            return int(self.max_bins)
        if self.loss in ("quantile", "absolute_error"):  # a quantile can jump, as where a pile of zeros ends
            return BYTE_VALUES
        return min(max(rows // 64, int(BYTE_VALUES * (1000 / max(rows, 1)) ** 2), 63), BYTE_VALUES)
