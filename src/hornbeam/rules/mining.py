"""Building the list for one side of the average, a rule at a time."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..model.condition import Condition
from .beam import Beam
from .columns import Encoded, first_matches
from .gain import Gain
from .grid import Grid, complexity_of
from .opening import Opening, priced
from .refining import refine

MOST_TRIED, FINALISTS = 8, 2
LEAST_EFFECT = 0.07
"""In standard deviations. Rows that differ less from the average are not worth acting on."""
KEEPS_UP = 0.75
"""A rule must be this share as far from the average as the next, which leaves room for a near tie."""
LEAST_EVIDENCE, CLEAR_EVIDENCE = 2.5, 4.5
"""The log-likelihood that a rule must add by the labels themselves. It needs more on the lesser side, or
if it is carved out of later rules."""
MOSTLY = 0.75
LEAST_SHARE = 0.005
LEAST_NEW = 0.15
"""Of a rule's rows. With fewer that are new, its own figures would be those of the rules before it."""
MOST_OF_A_SHAPE = 2
"""Rules on the same columns. A single column gets only its best cut."""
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
        self.is_free = np.ones(len(labels), bool)
        self.least_evidence = LEAST_EVIDENCE

    @property
    def covered(self) -> np.ndarray:
        return first_matches([entry.mask for entry in self.entries], len(self.labels)) < len(self.entries)

    def follow(self, other: "Miner") -> None:
        """Look only among the rows that the other side leaves, or conditions would just step round its rules."""
        self.least_evidence = CLEAR_EVIDENCE
        is_free = ~other.covered
        if is_free.mean() > 0.5 and self.labels[is_free].var():  # or else the other side is the background
            self.is_free, self.gain = is_free, replace(self.gain, average=self.labels[is_free].mean())

    def proposal(self) -> Entry | None:
        """The best rule to add: at the end of the list, or carved out of its rules at an earlier place."""
        count, sizes = len(self.entries), self._segments([entry.mask for entry in self.entries])[1]
        largest = int(sizes[:-1].argmax()) if count else 0
        found = (self._best_at(self.entries, place) for place in sorted({0, largest, count}))
        return max(filter(None, found), key=lambda entry: entry.score, default=None)

    def proposal_at_the_end(self) -> Entry | None:
        return self._best_at(self.entries, len(self.entries))

    def add(self, entry: Entry) -> None:
        self.entries.insert(entry.place, entry)

    def reconsider(self) -> None:
        """The first rules were chosen without the later ones, so each gets another chance."""
        for place, entry in enumerate(self.entries):
            others = self.entries[:place] + self.entries[place + 1 :]
            best = self._best_at(others, place, entry.conditions)
            self.entries[place] = best or entry

    def _opening(self, entries: list[Entry], place: int) -> Opening:
        segments, _, means = self._segments([entry.mask for entry in entries])
        least = self.gain.average + LEAST_EFFECT * float(self.labels[self.is_free].std())
        return Opening(
            self.gain,
            self.labels,
            self.signal,
            is_open=self.is_free & (segments >= place),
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

        def usable(rules: list[list[Condition]]) -> Iterator[Entry]:
            options = (self._entry(refine(each, table, opening), entries, place) for each in rules)
            return (entry for entry in options if self._is_usable(entry, entries, opening))

        best = list(islice(usable(found[:MOST_TRIED]), FINALISTS))
        if rival:
            best += [*usable([rival]), self._entry(rival, entries, place)]
        return max(best, key=lambda entry: entry.score, default=None)

    def _entry(self, conditions: list[Condition], others: list[Entry], place: int) -> Entry:
        """Unlike the search, this allows for the change in the means of the rules that lose rows."""
        mask, masks = self.search.table.matches(conditions), [other.mask for other in others]
        added = self._gain_of([*masks[:place], mask, *masks[place:]]) - self._gain_of(masks)
        return Entry(conditions, mask, float(priced(added, sum(map(complexity_of, conditions)))), place)

    def _gain_of(self, masks: list[np.ndarray]) -> float:
        _, sizes, means = self._segments(masks)
        return float(self.gain.of(sizes, sizes * means, means).sum())

    def _segments(self, masks: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's segment, and each segment's size and mean. The last holds the rest, at the average."""
        segments = np.where(self.is_free, first_matches(masks, len(self.signal)), len(masks))
        sizes, sums = (np.bincount(segments, each, len(masks) + 1) for each in (None, self.signal))
        means = np.append(sums[:-1] / np.maximum(sizes[:-1], 1), self.gain.average)
        return segments, sizes, np.maximum(means, self.gain.average)

    def _is_usable(self, entry: Entry, others: list[Entry], opening: Opening) -> bool:
        totals = opening.totals(entry.mask, self.labels)
        if not totals[0]:
            return False
        is_carved = (opening.means[entry.mask & opening.is_open] > self.gain.average).mean() > MOSTLY
        return bool(
            entry.score > LEAST_SHARE * max((other.score for other in others), default=0)
            and entry.mask.mean() <= MOST_ROWS
            and (entry.mask & opening.is_open).sum() >= LEAST_NEW * entry.mask.sum()
            and [other.shape for other in others].count(entry.shape) < min(len(entry.shape), MOST_OF_A_SHAPE)
            and opening.score(totals) > (CLEAR_EVIDENCE if is_carved else self.least_evidence)
        )
