"""How the codes of a feature fall into groups: the cells that are boosted, and later a table's entries."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...kernels.levelwise.ranges import join_neighbours, short_thresholds
from ...kernels.split.records import MISSING
from ...model.terms import Axis
from ..binning.bins import Bins
from ..binning.coded_table import CodedTable
from .constants import FEWEST_LEVEL_ROWS

NEXT_TO_NOTHING = 1e-12
"""The share of the weight that an empty group is given, so that means over it are defined."""


@dataclass(frozen=True, eq=False)
class Grouping:
    """A number's groups are runs of its codes, rising. Missing cells, if there are any, are group 0 alone."""

    feature: int
    bins: Bins
    codes: np.ndarray  # uint8: each row's. A level score's are out of fold.
    final_codes: np.ndarray  # as the finished model sees the same rows
    rows: np.ndarray  # of each final code
    of_code: np.ndarray  # intp

    @classmethod
    def finest(cls, table: CodedTable, feature: int) -> "Grouping":
        """Each code is a group. Rare levels go with the unseen one."""
        bins, codes, beyond = (
            table.book.features[feature],
            table.by_column[feature],
            feature - len(table.book.columns),
        )
        if beyond >= 0 and (derived := table.schema.derived[beyond]).ranks_levels:
            codes = np.empty_like(codes)
            bins.code(derived.compute(table.levels[table.schema.sources[beyond][0]]), codes)
        rows = np.bincount(codes, minlength=len(bins.highest) + bins.column.is_set)
        of_code = np.arange(len(rows))
        if bins.column.is_set:
            of_code[1:][rows[1:] < FEWEST_LEVEL_ROWS] = bins.column.unseen_code
        return cls(feature, bins, table.by_column[feature], codes, rows, of_code)

    @property
    def is_set(self) -> bool:
        return self.bins.column.is_set

    @property
    def size(self) -> int:
        return int(self.of_code.max()) + 1

    @property
    def sizes(self) -> np.ndarray:
        """The rows of each group."""
        return np.bincount(self.of_code, self.rows)

    def of_rows(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self.of_code.astype(np.uint8).take(self.codes[rows])

    def regrouped(self, of_group: np.ndarray) -> "Grouping":
        return replace(self, of_code=of_group[self.of_code])

    def in_order(self, values: np.ndarray | None = None) -> tuple[np.ndarray, int]:
        """The groups that have rows, and how many of the first must stay alone. Levels are sorted by `values`."""
        occupied = np.flatnonzero(self.sizes)
        if not self.is_set:
            return occupied, int(0 < self.rows[MISSING] < self.rows.sum())
        return occupied if values is None else occupied[np.argsort(values[occupied], kind="stable")], 0

    def spread_over_all(self, order: np.ndarray, labels: np.ndarray, fallback: int) -> np.ndarray:
        """A new group for each old one, from those of `order`. An empty range joins the next one."""
        of_group = np.full(self.size, fallback)
        if not self.is_set:
            of_group = labels[np.searchsorted(order, np.arange(self.size)).clip(max=len(order) - 1)]
            of_group[: int(self.sizes[0] == 0)] = fallback
        of_group[order] = labels
        return of_group

    def evenly(self, most: int, values: np.ndarray) -> "Grouping":
        """At most so many groups, of about equal rows."""
        order, alone = self.in_order(values)
        labels, sizes = np.arange(len(order)), self.sizes[order[alone:]]
        if len(order) > most:
            middles = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
            labels[alone:] = alone + np.unique((middles * (most - alone)).astype(int), return_inverse=True)[1]
        return self.regrouped(self.spread_over_all(order, labels, _heaviest(labels, self.sizes[order])))

    def cuts_after(self, codes: np.ndarray) -> tuple[float, ...]:
        """Near the middle of the gap between each code and the next."""
        cuts = np.empty(len(codes))
        short_thresholds(self.bins.highest[codes], self.bins.lowest[codes + 1], cuts)
        return tuple(cuts.tolist())

    def axis(
        self, cuts_after: Callable[["Grouping", np.ndarray], tuple[float, ...]] = cuts_after
    ) -> tuple[Axis, np.ndarray]:
        """The groups as a table's entries, and each group's entry."""
        entries = np.arange(self.size)
        if self.is_set:
            return Axis(
                self.feature, int(self.of_code[MISSING]), of_level=tuple(self.of_code[1:].tolist())
            ), entries
        if self.in_order()[1]:
            entries = np.roll(entries, 1)  # missing cells come last
        cuts = cuts_after(self, 1 + np.flatnonzero(np.diff(self.of_code[1:])))
        return Axis(self.feature, int(entries[self.of_code[MISSING]]), cuts), entries


def _heaviest(labels: np.ndarray, weights: np.ndarray) -> int:
    return int(np.bincount(labels, weights).argmax())


def joined(values: np.ndarray, weights: np.ndarray, alone: int, most: int, allowed: float) -> np.ndarray:
    """Rising labels that join like neighbours among (groups, outputs) `values`, but for the first `alone`."""
    ends = np.ones(len(weights), np.int64)
    own = np.array(values[alone:], order="C"), weights[alone:] + NEXT_TO_NOTHING * weights.sum()
    join_neighbours(*own, int(most - alone), float(allowed), np.empty(len(ends)), ends[alone:])
    return np.cumsum(ends > 0) - 1


def cell_weights(groupings: tuple[Grouping, ...], weights: np.ndarray | None) -> np.ndarray:
    """Over the grid of these groups."""
    if weights is None and len(groupings) == 1:
        return groupings[0].sizes
    shape = [each.size for each in groupings]
    cells = np.ravel_multi_index([each.of_code.take(each.final_codes) for each in groupings], shape)
    return np.bincount(cells, weights, math.prod(shape)).reshape(shape).astype(float)
