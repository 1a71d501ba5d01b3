"""The target, scaled for the kernels, and what else belongs to each row: its weight, group and time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..model.schema import Target
from ..support.errors import HornbeamError

PER_ROW = ("values", "weights", "groups", "times", "scores", "volumes")


@dataclass(frozen=True)
class Outcome:
    target: Target
    values: np.ndarray  # float64: class numbers, or the target in `unit`s
    weights: np.ndarray | None  # positive, in `weight_unit`s; None when all are equal
    unit: float
    weight_unit: float
    rows: np.ndarray | None  # the rows of the frame that have weight; None for all
    groups: np.ndarray | None = None  # whole numbers; rows that share one stay on one side of every split
    times: np.ndarray | None = None  # float64; with these, validation rows are the latest
    scores: np.ndarray | None = None  # (rows, outputs): an earlier model's, for boosting to go on from
    volumes: np.ndarray | None = (
        None  # if the values are rates: weight x exposure, by which they add up to totals
    )

    def __len__(self) -> int:
        return len(self.values)

    @property
    def actual(self) -> np.ndarray:
        """The values in the user's units."""
        return self.values * self.unit

    def take(self, rows: np.ndarray | slice) -> "Outcome":
        taken = {name: own[rows] for name in PER_ROW if (own := getattr(self, name)) is not None}
        return replace(self, **taken, rows=None)

    @staticmethod
    def joined(parts: "list[Outcome]") -> "Outcome":
        """Of parts that were taken from one outcome."""
        first = parts[0]
        names = [name for name in PER_ROW if getattr(first, name) is not None]
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in names
        }
        return replace(first, **arrays)

    def with_values(self, values: np.ndarray) -> "Outcome":
        """The same rows and weights, with another numeric target in the user's units."""
        scaled = outcome_of(self.target, values)
        return replace(self, values=scaled.values, unit=scaled.unit)

    def per_exposure(self, exposure: np.ndarray, power: float) -> "Outcome":
        """As rates. Weighted so, their deviance is that of the amounts about exposure x rate.

        The unit keeps each row's Hessian as it was, and so what `l2_regularization` means.
        """
        typical = _power_of_two_near(exposure.mean())
        relative, weights = exposure / typical, 1.0 if self.weights is None else self.weights
        return replace(
            self,
            values=self.values / relative,
            unit=self.unit / typical,
            weights=weights * relative ** (2 - power),
            volumes=weights * relative,
        )

    @property
    def class_count(self) -> int:
        return len(self.target.classes)

    @cached_property
    def group_numbers(self) -> np.ndarray | None:
        """The groups that occur, numbered from 0."""
        return None if self.groups is None else (np.cumsum(np.bincount(self.groups) > 0) - 1)[self.groups]

    @property
    def whole_weight(self) -> float | None:
        """The total weight, if all weights are whole numbers."""
        if self.weights is None:
            return len(self)
        return float(self.weights.sum()) if (self.weights == np.rint(self.weights)).all() else None


def outcome_of(
    target: Target,
    values: np.ndarray,
    weights: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    times: np.ndarray | None = None,
) -> Outcome:
    """Scale by powers of two, which is exact, so that squares neither overflow nor vanish."""
    rows, weight_unit = None, 1.0
    if weights is not None:
        check_weights(weights)
        if not weights.any():
            raise HornbeamError("All sample weights are zero; at least one must be above zero.")
        if not weights.all():
            rows = np.flatnonzero(weights)
            values, weights = values[rows], weights[rows]
            groups, times = (None if each is None else each[rows] for each in (groups, times))
        if (weights == weights[0]).all():
            weight_unit = float(weights[0])
            weights = None
        else:
            weight_unit = unit_of_weights(weights.mean(), are_counts(weights))
            weights = weights / weight_unit
    unit = 1.0 if target.classes else _power_of_two_near(np.abs(values).max())
    return Outcome(target, values / unit, weights, unit, weight_unit, rows, groups, times)


def check_weights(weights: np.ndarray) -> None:
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise HornbeamError("Weights must be finite and not negative.")


def are_counts(weights: np.ndarray) -> bool:
    return bool(weights.max() < 2**20 and (weights == np.rint(weights)).all())


def unit_of_weights(mean: float, count_rows: bool) -> float:
    return 1.0 if count_rows else _power_of_two_near(mean)


def _power_of_two_near(value: float) -> float:
    return float(np.ldexp(0.5, np.frexp(value)[1]))
