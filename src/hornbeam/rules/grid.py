"""Columns in a few bins each, so that every condition on every column is scored at once."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..model.condition import Condition
from ..model.derived import Derived
from ..model.schema import Column
from .columns import Encoded

BINS = 40
"""Bin 0 holds the missing cells. A category's last bin holds its rare levels, which are never named."""
TAILS = (0.005, 0.01, 0.02)
MOST_LEVELS = 5
MOST_NEGATED = 2
MOST_IN_PLACE_OF_A_NEGATION = 3
PRIOR_ROWS = 10
LEVEL, NEGATION, OR_MISSING, SECOND_BOUND, COMBINATION = 0.6, 1.0, 0.5, 1.0, 5.0
"""What each adds to a condition's complexity, which is 1 for a cut."""
ONE_LEVEL = 0.5
"""A level is simpler than a cut, which had many places to choose from."""

Score = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From (statistics, ...) totals, of which the first counts rows, and complexities, to how good each is."""


class Step(NamedTuple):
    score: float
    place: int  # of the column
    bins: np.ndarray  # which of them pass
    complexity: float


class Grid:
    def __init__(self, table: Encoded, columns: list[Column], rows: np.ndarray) -> None:
        self.columns = columns
        self.marks: list[np.ndarray] = []  # for each column: its bins' highest values, or their levels' codes
        self.codes = np.empty((len(rows), len(columns)), np.uint8)
        for place, column in enumerate(columns):
            binned = _level_bins if column.kind == "category" else _number_bins
            marks, self.codes[:, place] = binned(table[column][rows])
            self.marks.append(marks)
        self._cells = self.codes + np.arange(len(columns)) * BINS
        is_category = np.array([column.kind == "category" for column in columns])
        self._categories, self._numbers = np.flatnonzero(is_category), np.flatnonzero(~is_category)
        self._extra = np.array([COMBINATION * _is_combination(each) for each in columns])

    def steps(self, rows: np.ndarray, weights: np.ndarray, score: Score) -> list[Step]:
        """Each column's best conditions on `rows`, best first. `weights` is (statistics, all rows)."""
        cells, width = self._cells[rows].ravel(), len(self.columns)
        sums = [np.bincount(cells, minlength=width * BINS)]
        sums += [np.bincount(cells, each[rows].repeat(width), width * BINS) for each in weights]
        totals = np.array(sums, np.float64).reshape(-1, width, BINS)
        steps = self._cuts(totals[:, self._numbers], score) + self._lists(totals[:, self._categories], score)
        return sorted(steps, key=lambda step: -step.score)

    def _cuts(self, totals: np.ndarray, score: Score) -> list[Step]:
        """The best upper and lower bound of each number, with or without its missing cells."""
        missing = totals[..., :1]
        below = totals.cumsum(axis=-1) - missing
        above = below[..., -1:] - below
        options = np.stack([below, below + missing, above, above + missing], axis=2)
        complexity = 1 + self._extra[self._numbers, None, None] + np.array([0, OR_MISSING] * 2)[:, None]
        # "Is missing" is all that is left when no value passes, and is as simple as a condition can be.
        complexity = np.where(np.stack([below[0]] * 2 + [above[0]] * 2, axis=1) > 0, complexity, 1)
        scores = score(options, complexity).reshape(-1, 2 * BINS)
        steps = []
        for entry, best in enumerate(scores.argmax(axis=1).tolist()):
            if scores[entry, best] > -math.inf:
                (place, is_lower), (with_missing, cut) = divmod(entry, 2), divmod(best, BINS)
                bins = (np.arange(BINS) > cut) == is_lower
                bins[0] = with_missing
                cost = complexity[place, 2 * is_lower + with_missing, cut]
                steps.append(Step(scores[entry, best], int(self._numbers[place]), bins, cost))
        return steps

    def _lists(self, totals: np.ndarray, score: Score) -> list[Step]:
        """For each category, the best short list of levels to name, as those that are in or are out."""
        sizes, everything = totals[0], totals.sum(axis=-1, keepdims=True)
        excess = totals[1] - sizes * everything[1] / np.maximum(everything[0], 1)
        is_nameable = (sizes > 0) & (np.arange(BINS) < BINS - 1)
        mean, strength = excess / (sizes + PRIOR_ROWS), excess / np.sqrt(sizes + PRIOR_ROWS)
        keys = np.where(is_nameable[:, None], np.stack([-mean, -strength, strength], axis=1), math.inf)
        orders = keys.argsort(axis=-1, kind="stable")[..., :MOST_LEVELS]
        options = np.take_along_axis(totals[:, :, None], orders[None], axis=-1).cumsum(axis=-1)
        options[:, :, -1] = everything - options[:, :, -1]
        counts = np.arange(MOST_LEVELS)
        complexity = ONE_LEVEL + np.array([LEVEL * counts] * 2 + [NEGATION * (1 + counts)])
        scores = np.where(
            counts < is_nameable.sum(axis=1)[:, None, None], score(options, complexity), -math.inf
        )
        scores[:, -1, MOST_NEGATED:] = -math.inf
        scores = scores.reshape(-1, 3 * MOST_LEVELS)
        steps = []
        for place, best in enumerate(scores.argmax(axis=1).tolist()):
            if scores[place, best] > -math.inf:
                order, count = divmod(best, MOST_LEVELS)
                bins = np.zeros(BINS, bool)
                bins[orders[place, order, : count + 1]] = True
                bins = ~bins if order == 2 else bins
                steps.append(
                    Step(scores[place, best], int(self._categories[place]), bins, complexity[order, count])
                )
        return steps

    def condition(self, place: int, bins: np.ndarray) -> Condition:
        column, marks = self.columns[place], self.marks[place]
        missing = bool(bins[0]) and column.has_missing
        if column.kind == "category":
            named = frozenset(marks[bins[1 : len(marks) + 1] != bins[-1]].tolist())
            codes = frozenset(range(1, column.unseen_code + 1)) - named if bins[-1] else named
            return _in_plainest_form(Condition(column, codes=codes, missing=missing))
        inside = np.flatnonzero(bins[1 : len(marks) + 2])
        if not len(inside):
            return Condition(column, low=math.inf, missing=True)
        low = float(marks[inside[0] - 1]) if inside[0] else None
        high = float(marks[inside[-1]]) if inside[-1] < len(marks) else None
        return Condition(column, low, high, missing=missing)


def _in_plainest_form(condition: Condition) -> Condition:
    """A negation as the levels that it lets through, if they are few; and all levels as "not missing"."""
    column = condition.column
    levels = condition.codes - {column.unseen_code}
    if len(levels) == len(column.levels) > 1:
        return replace(condition, codes=levels | {column.unseen_code})
    return replace(condition, codes=levels) if len(levels) <= MOST_IN_PLACE_OF_A_NEGATION else condition


def complexity_of(condition: Condition) -> float:
    column = condition.column
    if column.kind == "category":
        levels, negated = condition.named_levels()
        if negated:
            return ONE_LEVEL + NEGATION * len(levels)
        return ONE_LEVEL + LEVEL * max(len(levels) + condition.missing - 1, 0)
    if condition.low == math.inf:
        return 1
    is_range = condition.low is not None and condition.high is not None
    return (
        1 + OR_MISSING * condition.missing + SECOND_BOUND * is_range + COMBINATION * _is_combination(column)
    )


def _is_combination(column: Column) -> bool:
    return isinstance(column, Derived) and len(column.operands) > 1


def _number_bins(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    is_missing = np.isnan(values)
    ordered = np.sort(values[~is_missing])
    marks = np.unique(ordered)
    if len(marks) >= BINS:
        even = np.linspace(0, 1, BINS - 2 * len(TAILS) - 1)[1:-1]
        shares = np.concatenate([TAILS, even, 1 - np.array(TAILS), [1]])
        marks = np.unique(ordered[(shares * (len(ordered) - 1)).astype(np.intp)])
    marks = marks[:-1]
    return marks, np.where(is_missing, 0, 1 + np.searchsorted(marks, values))


def _level_bins(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    counts = np.bincount(codes)
    marks = 1 + np.argsort(-counts[1:], kind="stable")[: min(np.count_nonzero(counts[1:]), BINS - 2)]
    bins = np.full(len(counts), BINS - 1)
    bins[0], bins[marks] = 0, 1 + np.arange(len(marks))
    return marks, bins[codes]
