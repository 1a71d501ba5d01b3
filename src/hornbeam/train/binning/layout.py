"""Which of a table's rows are set aside, decided by their numbers alone so that every part agrees."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .summary import SCATTER

TRAINING, VALIDATION, TESTING = range(3)


@dataclass(frozen=True)
class Layout:
    sizes: list[int]  # the rows in each part
    validation_rows: int = 0
    testing_rows: int = 0
    latest: bool = False  # whether the last rows are the ones set aside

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

    def uses(self, part: int) -> np.ndarray:
        """TRAINING, VALIDATION or TESTING, for each of a part's rows."""
        numbers = self.numbers(part)
        if self.latest:
            turn = self.rows - 1 - numbers
        else:
            # Multiples of the golden ratio spread evenly, and fall in step with no period of the data.
            turn = numbers.astype(np.uint64) * np.uint64(SCATTER) * (self.rows / 2.0**64)
        uses = np.full(len(numbers), TRAINING, np.uint8)
        uses[turn < self.testing_rows + self.validation_rows] = VALIDATION
        uses[turn < self.testing_rows] = TESTING
        return uses

    @cached_property
    def training_sizes(self) -> list[int]:
        if not self.validation_rows + self.testing_rows:
            return self.sizes
        return [int(np.count_nonzero(self.uses(part) == TRAINING)) for part in range(len(self.sizes))]
