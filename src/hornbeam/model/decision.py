"""How probabilities become classes: the likeliest, or by a threshold for all rows or for each group."""

from dataclasses import dataclass, replace

import numpy as np

from ..support.errors import HornbeamError, listing
from .schema import Column

MISSING_GROUP = "(missing)"
ALL_ROWS = "all"
NO_CONSTRAINT = "none"
EVEN = 0.5
"""Where the likelier of two classes changes."""
COSTS = ("false_negative_cost", "false_positive_cost")
"""Among the parameters of a model with thresholds."""
ROUNDING = 2**-52
"""Keeps a probability that equals its threshold on the side that it was on."""


def group_name(columns: tuple[Column, ...], codes: tuple[int, ...]) -> str:
    if not columns:
        return ALL_ROWS
    return " / ".join(
        str(column.levels[code - 1]) if code else MISSING_GROUP
        for column, code in zip(columns, codes, strict=True)
    )


@dataclass(frozen=True)
class Groups:
    """The combinations of categories that occur, and each row's. With no columns, all rows are one group."""

    columns: tuple[Column, ...]
    keys: list[tuple[int, ...]]
    of_row: np.ndarray
    ordered: bool = False  # numbers, dates or bands of them, which read best in the order of their keys

    @classmethod
    def of_all(cls, rows: int) -> "Groups":
        return cls((), [()], np.zeros(rows, np.intp))

    @property
    def names(self) -> list[str]:
        return [group_name(self.columns, key) for key in self.keys]

    def take(self, rows: np.ndarray) -> "Groups":
        return replace(self, of_row=self.of_row[rows])

    def members(self) -> dict[str, np.ndarray]:
        """The rows of each group that has any: the largest group first, unless they have an order."""
        sizes = np.bincount(self.of_row, minlength=len(self.keys))
        rows = np.split(np.argsort(self.of_row.astype(np.uint16), kind="stable"), np.cumsum(sizes)[:-1])
        order = np.arange(len(sizes)) if self.ordered else np.argsort(-sizes, kind="stable")
        names = self.names
        return {names[group]: rows[group] for group in order if sizes[group]}


@dataclass(frozen=True)
class GroupThresholds:
    """A decision is positive when the positive class's probability is at least its group's threshold."""

    constraint: str
    columns: tuple[Column, ...]
    keys: list[tuple[int, ...]]
    thresholds: list[float]

    @classmethod
    def for_all(cls, threshold: float) -> "GroupThresholds":
        return cls(NO_CONSTRAINT, (), [()], [float(threshold)])

    @property
    def shared(self) -> float | None:
        """The threshold of all rows, if groups play no part."""
        return None if self.columns else self.thresholds[0]

    def mirrored(self) -> "GroupThresholds":
        """The same decisions, with the other class as the positive one."""
        return replace(self, thresholds=[1 - threshold + ROUNDING for threshold in self.thresholds])

    def by_name(self) -> dict[str, float]:
        return {
            group_name(self.columns, key): threshold
            for key, threshold in zip(self.keys, self.thresholds, strict=True)
        }

    def for_rows(self, groups: Groups | None) -> np.ndarray:
        """Each row's threshold, or the one that they share."""
        if not self.columns:
            return np.array(self.thresholds)
        if groups is None:
            names = listing(column.name for column in self.columns)
            raise HornbeamError(f"The model has thresholds by group, so the data needs {names}.")
        known = self.by_name()
        present = np.bincount(groups.of_row, minlength=len(groups.keys)) > 0
        occurring = (name for name, occurs in zip(groups.names, present, strict=True) if occurs)
        if strangers := [name for name in occurring if name not in known]:
            raise HornbeamError(
                f"No threshold was fitted for the group {listing(strangers)}. "
                f"The known groups are {listing(known)}."
            )
        return np.array([known.get(name, np.nan) for name in groups.names])[groups.of_row]


def decide(
    shares: np.ndarray, rule: GroupThresholds | None = None, positive: int = 1, groups: Groups | None = None
) -> np.ndarray:
    """Class numbers, from (rows, classes) probabilities. With no rule, the likeliest; the first in a tie."""
    if rule is None:
        return shares.argmax(axis=1)
    return np.where(shares[:, positive] >= rule.for_rows(groups), positive, 1 - positive)
