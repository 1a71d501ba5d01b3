"""The one place that draws samples, folds and held-out rows. It keeps groups whole, and time in order."""

from functools import cached_property
from numbers import Integral
from typing import NamedTuple

import numpy as np

from ..kernels.runtime.random import draw_bootstrap
from ..support.errors import HornbeamError
from ..tables.cells import Cells
from ..tables.encoding import level_order
from .outcome import Outcome

SCATTER = np.uint64(0x9E3779B97F4A7C15)
"""2**64 over the golden ratio. Its multiples spread evenly, and fall in step with no period of the data."""
FOLDS = 5
HOLDOUT_FOLDS = 10
MOST_FOLDS = 250
LATEST_SHARE = 0.2
FEWEST_DRAWS = 10
MOST_DRAWS_PER_ROW = 100
"""Beyond this, a bootstrap hardly differs from the weights themselves."""


class Split(NamedTuple):
    """Row numbers, rising."""

    training: np.ndarray
    testing: np.ndarray

    @classmethod
    def holding(cls, is_held: np.ndarray) -> "Split":
        return cls(np.flatnonzero(~is_held), np.flatnonzero(is_held))


def groups_and_times(cells: Cells) -> tuple[np.ndarray | None, np.ndarray | None]:
    """What a column says about splitting rows. Dates are times, and a missing one is the earliest.

    Anything else names groups, and a row that names none is a group of its own.
    """
    if cells.kind == "date":
        return None, np.where(cells.is_missing(), -np.inf, cells.values)
    cells = cells.as_category()
    places = np.argsort(sorted(range(len(cells.labels)), key=lambda place: level_order(cells.labels[place])))
    missing = cells.is_missing()
    return np.where(missing, len(places) + np.cumsum(missing), np.append(places, 0)[cells.values]), None


def sample_rows(rows: int, most: int, seed: int | np.random.Generator = 0) -> np.ndarray:
    """Up to `most` row numbers, rising."""
    return (
        np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))
        if rows > most
        else np.arange(rows)
    )


def assign_folds(outcome: Outcome, folds: int, seed: int) -> np.ndarray:
    """Each row's fold: stretches of time, or else whole groups at random with every class spread evenly."""
    if outcome.times is not None:
        edges = np.quantile(outcome.times, np.arange(1, folds) / folds, method="higher")
        return np.searchsorted(edges, outcome.times, "right").astype(np.uint8)
    groups = outcome.group_numbers
    count = len(outcome) if groups is None else int(groups.max()) + 1
    order = np.random.default_rng(seed).permutation(count)
    if outcome.class_count:
        classes = np.empty(count, np.uint16)
        classes[slice(None) if groups is None else groups] = outcome.values
        order = order[np.argsort(classes[order], kind="stable")]
    assigned = np.empty(count, np.uint8)
    assigned[order] = np.arange(count) % folds
    return assigned if groups is None else assigned[groups]


def scattered_folds(numbers: np.ndarray, folds: int) -> np.ndarray:
    """Folds that depend only on the numbers of rows or groups, so that every part of a table agrees on them."""
    bits = numbers.astype(np.uint64) * SCATTER
    bits = (bits ^ (bits >> np.uint64(29))) * SCATTER
    return ((bits >> np.uint64(32)) % np.uint64(folds)).astype(np.uint8)


def cross_validation(outcome: Outcome, folds: int, seed: int, most: int | None = None) -> list[Split]:
    """Up to `most` of the splits. In time, each tests a stretch of the later half on all before it, the last first."""
    if outcome.times is None:
        assigned = assign_folds(outcome, min(folds, MOST_FOLDS), seed)
        splits = [Split.holding(assigned == fold) for fold in range(min(folds, most or folds))]
    else:
        assigned = assign_folds(outcome, 2 * folds, seed)
        latest = np.unique(assigned)[::-1][: most or folds]
        splits = [Split(np.flatnonzero(assigned < fold), np.flatnonzero(assigned == fold)) for fold in latest]
    return _usable(splits)


def tuning_splits(outcome: Outcome, folds: int, seed: int, most: int) -> list[Split]:
    """As `cross_validation`; but in time, only the latest rows can say what suits the rows to come."""
    return (
        cross_validation(outcome, folds, seed, most)
        if outcome.times is None
        else [hold_out(outcome, 1 / folds)]
    )


def hold_out(outcome: Outcome, share: float, seed: int = 0) -> Split:
    """About this share of the rows: the latest, or whole groups, or random rows with each class in proportion."""
    if outcome.times is not None:
        is_held = outcome.times >= _first_held_time(outcome.times, share)
    elif outcome.group_numbers is not None and outcome.group_numbers.max() < 10 * HOLDOUT_FOLDS:
        is_held = _some_of_few_groups(outcome.group_numbers, share, seed)
    else:
        folds = min(max(round(1 / share), HOLDOUT_FOLDS), MOST_FOLDS)
        is_held = assign_folds(outcome, folds, seed) < max(round(share * folds), 1)
    return _usable([Split.holding(is_held)])[0]


def _usable(splits: list[Split]) -> list[Split]:
    if usable := [split for split in splits if len(split.training) and len(split.testing)]:
        return usable
    raise HornbeamError("No rows can be held out: there are too few, or all share one group or one time.")


def _first_held_time(times: np.ndarray, share: float) -> float:
    ordered = np.sort(times)
    edge = ordered[min(int(len(ordered) * (1 - share)), len(ordered) - 1)]
    # The earliest time must stay, or nothing is left to train on.
    return ordered[ordered > edge].min(initial=np.inf) if edge == ordered[0] else edge


def _some_of_few_groups(groups: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Few groups can differ much in size, so they are taken until their rows come nearest the share."""
    sizes = np.bincount(groups)
    order = np.random.default_rng(seed).permutation(len(sizes))
    misses = np.abs(np.cumsum(sizes[order])[:-1] - share * len(groups))
    return np.isin(groups, order[: int(misses.argmin()) + 1 if len(misses) else 0])


def _draws(outcome: Outcome, max_samples: float | None, by_weight: bool) -> int:
    """A share is one of the total weight, as in scikit-learn, unless the weights are too small to be counts of rows."""
    rows = len(outcome)
    if max_samples is None or isinstance(max_samples, Integral):
        return int(max_samples or rows)
    total = outcome.weight_unit * (rows if outcome.weights is None else float(outcome.weights.sum()))
    total = total if by_weight and max_samples * total >= max(FEWEST_DRAWS, rows ** (1 / 3)) else rows
    return max(int(min(max_samples * total, MOST_DRAWS_PER_ROW * rows)), 1)


class Bagging:
    """Which rows each tree of a forest sees. As in scikit-learn, a bootstrap draws rows in proportion to their weights.

    That leaves a heavy row out of no bag, so a forest that tunes itself draws `evenly`, and rows keep their weights.
    So do groups, which are drawn whole.
    """

    def __init__(
        self, outcome: Outcome, bootstrap: bool, max_samples: float | None, balance: bool, evenly: bool
    ) -> None:
        self.outcome = outcome
        self.bootstrap = bootstrap
        self.balance = balance
        self.groups = outcome.group_numbers
        rows = len(outcome)
        self.by_weight = bootstrap and self.groups is None and not (evenly and outcome.weights is not None)
        self.draws = _draws(outcome, max_samples, self.by_weight)
        self.cumulative, self.guide = np.empty(0), np.empty(0, np.int64)
        if self.groups is not None:
            self.group_count = int(self.groups.max()) + 1
            self.draws = max(self.draws * self.group_count // rows, 1)
        elif self.by_weight and outcome.weights is not None:
            self.cumulative = np.cumsum(outcome.weights)
            self.cumulative /= self.cumulative[-1]
            self.guide = np.searchsorted(self.cumulative, np.arange(rows) / rows)

    @property
    def whole_weight(self) -> float | None:
        """A bound on a tree's total weight, if all its weights are whole numbers."""
        if self.balance:
            return None
        if not self.bootstrap:
            return self.outcome.whole_weight
        if self.by_weight:
            return self.draws
        if self.groups is None or self.outcome.weights is not None:
            return None
        return self.draws * int(np.bincount(self.groups).max())

    @cached_property
    def latest(self) -> np.ndarray | None:
        """With times, the rows that a trial leaves out."""
        return None if self.outcome.times is None else hold_out(self.outcome, LATEST_SHARE).testing

    def draw(self, state: np.ndarray, counts: np.ndarray, trial: bool = False) -> np.ndarray | None:
        """Fill `counts` and return the weights that go with them. A `trial` leaves some rows out in any case."""
        if not self.bootstrap and not trial:
            counts[:] = 1
            return self.outcome.weights
        drawn = counts if self.groups is None else np.empty(self.group_count, np.uint32)
        draw_bootstrap(state, self.draws, self.cumulative, self.guide, drawn)
        if self.groups is not None:
            drawn.take(self.groups, out=counts)
        if trial and self.latest is not None:
            counts[self.latest] = 0
        if not self.bootstrap:
            np.minimum(counts, 1, out=counts)
        weights = None if self.by_weight else self.outcome.weights
        if not self.balance:
            return weights
        classes, own = self.outcome.values.astype(np.intp), 1.0 if weights is None else weights
        sizes = np.bincount(classes, counts * own)
        return (sizes.sum() / np.count_nonzero(sizes) / np.maximum(sizes, 1e-9))[classes] * own
