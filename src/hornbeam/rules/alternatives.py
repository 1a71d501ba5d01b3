"""Other conditions that pick nearly the same rows. The data cannot say which of the two matters."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..model.condition import Condition
from ..model.schema import Column
from ..train.rows import sample_rows
from .columns import Encoded
from .grid import Grid
from .rounding import cut_point
from .rule import Alternative

MOST_ROWS = 5000
MOST_COLUMNS = 200
CLOSE = 0.9
"""Of the rows that either form of the rule matches, both must match this share."""
LEAST_FILTERING = 0.75
"""An alternative must also undo this share of the difference that leaving the condition out would make."""
SHARE_FOR_COMPLEXITY = 0.01
ROUNDING_LOSS = 0.005


class _Swap(NamedTuple):
    condition: Condition
    instead_of: Condition
    overlap: float


class Alternatives:
    def __init__(self, table: Encoded, columns: list[Column]) -> None:
        self.table, self.rows = table, sample_rows(table.rows, MOST_ROWS, 0)
        self.grid = Grid(table, columns[:MOST_COLUMNS], self.rows)

    def plainest(self, conditions: list[Condition]) -> list[Condition]:
        """Of two conditions that pick the very same rows, the shorter."""
        for place, condition in enumerate(conditions):
            twin = self._instead_of(condition, [condition], conditions)
            if twin and twin.overlap == 1 and len(str(twin.condition)) < len(str(condition)):
                conditions = [*conditions[:place], twin.condition, *conditions[place + 1 :]]
        return conditions

    def closest(self, conditions: list[Condition]) -> Alternative | None:
        swaps = filter(
            None, (self._instead_of(condition, conditions, conditions) for condition in conditions)
        )
        swap = max(swaps, key=lambda each: each.overlap, default=None)
        return swap and Alternative(str(swap.condition), str(swap.instead_of), swap.overlap)

    def _instead_of(
        self, condition: Condition, conditions: list[Condition], avoided: list[Condition]
    ) -> _Swap | None:
        mask = self.table.matches(conditions)
        others = self.table.matches([each for each in conditions if each is not condition])
        sampled = mask[self.rows]

        def score(totals: np.ndarray, complexity: np.ndarray) -> np.ndarray:
            return _overlap(totals[0], totals[1], sampled.sum()) - SHARE_FOR_COMPLEXITY * complexity

        used = {each.column.name for each in avoided}
        steps = self.grid.steps(np.flatnonzero(others[self.rows]), sampled[None].astype(np.float64), score)
        step = next((each for each in steps if self.grid.columns[each.place].name not in used), None)
        if step is None or step.score < CLOSE - 0.1:
            return None
        other = self._rounded(self.grid.condition(step.place, step.bins), others, mask)
        matched = others & self.table.matches([other])
        overlap = float(_overlap(matched.sum(), (matched & mask).sum(), mask.sum()))
        filters = 1 - overlap <= (1 - LEAST_FILTERING) * (1 - mask.sum() / others.sum())
        return _Swap(other, condition, overlap) if overlap >= CLOSE and filters else None

    def _rounded(self, condition: Condition, others: np.ndarray, mask: np.ndarray) -> Condition:
        cells, is_lower = self.table[condition.column], condition.high is None
        if condition.low == math.inf or (condition.low is None and is_lower):
            return condition
        is_known = others & ~np.isnan(cells)
        values, places = np.unique(cells[is_known], return_inverse=True)
        if len(values) < 2:
            return condition
        below = np.array([np.bincount(places, each).cumsum() for each in (None, mask[is_known])])
        inside = below[:, -1:] - below[:, :-1] if is_lower else below[:, :-1]
        overlaps = _overlap(inside[0], inside[1], mask.sum())
        cut = cut_point(values, overlaps, condition.column, is_lower, ROUNDING_LOSS)
        return replace(condition, low=cut) if is_lower else replace(condition, high=cut)


def _overlap(rows: np.ndarray, shared: np.ndarray, wanted: int) -> np.ndarray:
    return shared / np.maximum(rows + wanted - shared, 1)
