"""Groups of people, and the score at which each group's decision turns positive."""

from dataclasses import dataclass

import numpy as np

from ..support.errors import HornbeamError, listing
from .schema import Column

MISSING_GROUP = "(missing)"


def group_name(columns: tuple[Column, ...], codes: tuple[int, ...]) -> str:
    return " / ".join(
        str(column.levels[code - 1]) if code else MISSING_GROUP
        for column, code in zip(columns, codes, strict=True)
    )


@dataclass(frozen=True)
class Groups:
    """The combinations of one or more categories that occur, and each row's."""

    columns: tuple[Column, ...]
    keys: list[tuple[int, ...]]
    of_row: np.ndarray

    @property
    def names(self) -> list[str]:
        return [group_name(self.columns, key) for key in self.keys]

    def take(self, rows: np.ndarray) -> "Groups":
        return Groups(self.columns, self.keys, self.of_row[rows])


@dataclass(frozen=True)
class GroupThresholds:
    """A decision is positive when the positive class's probability is at least its group's threshold."""

    constraint: str
    columns: tuple[Column, ...]
    keys: list[tuple[int, ...]]
    thresholds: list[float]

    def by_name(self) -> dict[str, float]:
        return {
            group_name(self.columns, key): threshold
            for key, threshold in zip(self.keys, self.thresholds, strict=True)
        }

    def for_rows(self, groups: Groups) -> np.ndarray:
        known = self.by_name()
        present = np.bincount(groups.of_row, minlength=len(groups.keys)) > 0
        occurring = (name for name, occurs in zip(groups.names, present, strict=True) if occurs)
        if strangers := [name for name in occurring if name not in known]:
            raise HornbeamError(
                f"No threshold was fitted for the group {listing(strangers)}. "
                f"The known groups are {listing(known)}."
            )
        return np.array([known.get(name, np.nan) for name in groups.names])[groups.of_row]

    def decide(self, shares: np.ndarray, positive: int, groups: Groups) -> np.ndarray:
        """Class numbers, from (rows, 2) probabilities."""
        return np.where(shares[:, positive] >= self.for_rows(groups), positive, 1 - positive)
