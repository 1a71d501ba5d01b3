"""Holding out rows of a table in parts, so that every part agrees without seeing the others."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..support.errors import HornbeamError
from .binning.level_scores import FOLDS, NEW_ROWS
from .binning.sketch import Sketch
from .rows import SCATTER, scattered_folds

TRAINING, VALIDATION, TESTING, UNUSED = range(4)
LEVEL_SCORING_ROWS = 1_000_000
MOST_OVERSHOOT = 2
"""One group or day can hold far more rows than were asked for. Past this multiple, only some of them are used."""


class Edge(NamedTuple):
    """Rows with this key or a greater one are held out."""

    key: float
    use: int
    rows: int
    share_used: float


@dataclass(frozen=True)
class PartRows:
    """Which rows are held out: by their keys (see `split_keys`) if they have any, or else by their numbers."""

    sizes: list[int]  # the rows in each part
    validation_rows: int = 0
    testing_rows: int = 0
    latest: bool = False  # whether the last rows are the ones held out
    edges: tuple[Edge, ...] = ()  # rising
    fold_edges: np.ndarray | None = None  # where the keys are times

    def by_keys(self, keys: Sketch, are_times: bool) -> "PartRows":
        """The greatest keys are held out: whole groups, or the latest times, as near the asked sizes as they come."""
        folds = np.arange(1, FOLDS) * self.rows // FOLDS
        fold_edges = keys.lowest[np.searchsorted(keys.ends, folds, "right")] if are_times else None
        asked = {TESTING: self.testing_rows, VALIDATION: self.validation_rows}
        uses = [use for use, rows in asked.items() if rows and (are_times or not self.latest)]
        edges, cells = [], len(keys.ends)
        if cells <= len(uses):
            raise HornbeamError(
                f"No rows can be held out: they have only {cells} {'time' if are_times else 'group'}"
                f"{'s' * (cells > 1)}, and this fit needs {len(uses) + 1}. Split them by another column."
            )
        for place, use in enumerate(uses):
            fewest_left = len(uses) - place
            sizes = keys.ends[cells - 1] - keys.ends[fewest_left - 1 : cells - 1]
            nearest = int(np.abs(sizes - asked[use]).argmin())
            cells, rows = fewest_left + nearest, int(sizes[nearest])
            edges.append(Edge(keys.lowest[cells], use, rows, MOST_OVERSHOOT * asked[use] / rows))
        return replace(self, edges=tuple(edges[::-1]), fold_edges=fold_edges)

    @property
    def in_time(self) -> bool:
        return self.fold_edges is not None

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum([0, *self.sizes])

    @property
    def rows(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def training_rows(self) -> int:
        if self.edges or not self.validation_rows + self.testing_rows:
            return self.rows - sum(edge.rows for edge in self.edges)
        return sum(int(np.count_nonzero(self.uses(part) == TRAINING)) for part in range(len(self.sizes)))

    def numbers(self, part: int) -> np.ndarray:
        return np.arange(self.starts[part], self.starts[part + 1])

    def turns(self, part: int) -> np.ndarray:
        """Each row's place in a shuffle of all rows."""
        return self.numbers(part).astype(np.uint64) * SCATTER * (self.rows / 2.0**64)

    def uses(self, part: int, keys: np.ndarray | None = None) -> np.ndarray:
        """TRAINING, VALIDATION, TESTING or UNUSED, for each of a part's rows."""
        uses = np.full(self.sizes[part], TRAINING, np.uint8)
        if keys is not None and self.edges:
            turn = self.turns(part)
            for edge in self.edges:
                is_held = keys >= edge.key
                uses[is_held] = np.where(turn[is_held] < edge.share_used * self.rows, edge.use, UNUSED)
            return uses
        turn = self.rows - 1 - self.numbers(part) if self.latest else self.turns(part)
        uses[turn < self.testing_rows + self.validation_rows] = VALIDATION
        uses[turn < self.testing_rows] = TESTING
        return uses

    def scores_levels(self, part: int) -> np.ndarray:
        """Whether each row is among those that wide categories are scored on."""
        return self.numbers(part) % (self.rows // LEVEL_SCORING_ROWS + 1) == 0

    def folds(self, part: int, keys: np.ndarray | None) -> np.ndarray:
        """For level scores. A row that gives no score still has a fold if others of its group or time may."""
        if keys is None:
            return np.where(self.scores_levels(part), scattered_folds(self.numbers(part), FOLDS), NEW_ROWS)
        if self.fold_edges is not None:
            return np.searchsorted(self.fold_edges, keys, "right").astype(np.uint8)
        return scattered_folds(keys.view(np.uint64), FOLDS)
