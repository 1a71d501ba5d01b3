"""Building the list for one side of the average, a rule at a time."""

from typing import NamedTuple

import numpy as np

from ..model.condition import Condition
from .beam import Beam
from .columns import Encoded, first_matches
from .gain import Gain
from .grid import Grid, complexity_of
from .opening import Opening
from .refining import refine

FINALISTS = 4
LEAST_EFFECT = 0.1
"""In standard deviations. Rows that differ less from the average are not worth acting on."""
KEEPS_UP = 0.75
"""A rule must be this share as far from the average as the next, which leaves room for a near tie."""
LEAST_EVIDENCE = 2.5
"""The log-likelihood that a rule must add by the labels themselves."""
LEAST_SHARE = 0.005
MOST_ROWS = 0.75
"""A rule that covers more than this is most of the average. It is the other rows that stand out."""


class Search(NamedTuple):
    """What the lists of all sides share."""

    table: Encoded
    grid: Grid
    grid_rows: np.ndarray  # the rows of `table` that the grid holds
    fewest_rows: int
    max_conditions: int


class Entry(NamedTuple):
    conditions: list[Condition]
    mask: np.ndarray
    score: float  # what it adds to the list, less the price of its complexity
    place: int

    @property
    def shape(self) -> frozenset[str]:
        return frozenset(each.column.name for each in self.conditions)


class Miner:
    """Finds the segments where `labels` are high. `signal` is the labels with less noise."""

    def __init__(self, search: Search, labels: np.ndarray, signal: np.ndarray, gain: Gain) -> None:
        self.search, self.labels, self.signal, self.gain = search, labels, signal, gain
        self.entries: list[Entry] = []

    def proposal(self) -> Entry | None:
        """The best rule to add: at the end of the list, or carved out of its rules at an earlier place."""
        count = len(self.entries)
        found = (self._best_at(self.entries, place) for place in sorted({0, count // 2, count}))
        return max(filter(None, found), key=lambda entry: entry.score, default=None)

    def add(self, entry: Entry) -> None:
        self.entries.insert(entry.place, entry)

    def reconsider(self) -> None:
        """The first rules were chosen without the later ones, so each gets another chance."""
        for place, entry in enumerate(self.entries):
            others = self.entries[:place] + self.entries[place + 1 :]
            best = self._best_at(others, place, entry.conditions)
            self.entries[place] = best or entry

    def _opening(self, entries: list[Entry], place: int) -> Opening:
        segments = first_matches([entry.mask for entry in entries], len(self.signal))
        sizes, sums = (np.bincount(segments, each, len(entries) + 1) for each in (None, self.signal))
        means = np.append(sums[:-1] / np.maximum(sizes[:-1], 1), self.gain.average)
        least = self.gain.average + LEAST_EFFECT * float(self.labels.std())
        return Opening(
            self.gain,
            self.labels,
            self.signal,
            is_open=segments >= place,
            means=means[segments],
            floor=least + KEEPS_UP * max(means[place] - least, 0),
            fewest_rows=self.search.fewest_rows,
        )

    def _best_at(
        self, entries: list[Entry], place: int, rival: list[Condition] | None = None
    ) -> Entry | None:
        opening, (table, grid, rows, _, max_conditions) = self._opening(entries, place), self.search
        scale = table.rows / len(rows)
        found = Beam(
            grid,
            np.flatnonzero(opening.is_open[rows]),
            opening.weights(self.signal)[:, rows],
            lambda totals, complexity: opening.score(totals * scale, complexity),
            max_conditions,
        ).search()
        refined = (self._entry(refine(each, table, opening), opening, place) for each in found[:FINALISTS])
        usable = (entry for entry in refined if self._is_usable(entry, entries, opening))
        best = [next(usable, None)]
        if rival:
            again = self._entry(refine(rival, table, opening), opening, place)
            best += [
                again if self._is_usable(again, entries, opening) else None,
                self._entry(rival, opening, place),
            ]
        return max(filter(None, best), key=lambda entry: entry.score, default=None)

    def _entry(self, conditions: list[Condition], opening: Opening, place: int) -> Entry:
        mask = self.search.table.matches(conditions)
        score = opening.score(opening.totals(mask, self.signal), sum(map(complexity_of, conditions)))
        return Entry(conditions, mask, float(score), place)

    def _is_usable(self, entry: Entry, others: list[Entry], opening: Opening) -> bool:
        return bool(
            entry.score > LEAST_SHARE * max((other.score for other in others), default=0)
            and entry.mask.mean() <= MOST_ROWS
            and entry.shape not in [other.shape for other in others]
            and opening.score(opening.totals(entry.mask, self.labels)) > LEAST_EVIDENCE
        )
