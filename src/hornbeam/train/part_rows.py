"""Holding out rows of a table in parts, so that every part agrees without seeing the others."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .rows import SCATTER

TRAINING, VALIDATION, TESTING = range(3)


@dataclass(frozen=True)
class PartRows:
    """Which rows of a table in parts are held out, decided by their numbers alone so that every part agrees."""

    sizes: list[int]  # the rows in each part
    validation_rows: int = 0
    testing_rows: int = 0
    latest: bool = False  # whether the last rows are the ones held out

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum([0, *self.sizes])

    @property
    def rows(self) -> int:
        return int(self.starts[-1])

    @property
    def training_rows(self) -> int:
        return sum(self.training_sizes)

    def numbers(self, part: int) -> np.ndarray:
        return np.arange(self.starts[part], self.starts[part + 1])

    def turns(self, part: int) -> np.ndarray:
        """Each row's place in a shuffle of all rows."""
        return self.numbers(part).astype(np.uint64) * SCATTER * (self.rows / 2.0**64)

    def uses(self, part: int) -> np.ndarray:
        """TRAINING, VALIDATION or TESTING, for each of a part's rows."""
        turn = self.rows - 1 - self.numbers(part) if self.latest else self.turns(part)
        uses = np.full(len(turn), TRAINING, np.uint8)
        uses[turn < self.testing_rows + self.validation_rows] = VALIDATION
        uses[turn < self.testing_rows] = TESTING
        return uses

    @cached_property
    def training_sizes(self) -> list[int]:
        if not self.validation_rows + self.testing_rows:
            return self.sizes
        return [int(np.count_nonzero(self.uses(part) == TRAINING)) for part in range(len(self.sizes))]
