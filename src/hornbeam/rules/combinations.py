"""Ratios and differences that separate the rows clearly better than their two columns can."""

from itertools import combinations

import numpy as np

from ..model.derived import Derived, combination
from ..model.schema import Column
from .columns import Encoded
from .gain import Gain

MOST_OPERANDS = 7
MOST_COMBINATIONS = 3
FEWEST_VALUES = 12
BANDS = 20
CLEARLY_BETTER = 1.2
LEAST_ADVANTAGE = 8.0
"""One cut of a combination must gain that multiple of the best cuts of both columns, and this much more."""
LIKE_SCALES = 4
"""A difference means something only if neither column spreads this many times wider than the other."""


def useful_combinations(
    table: Encoded, ranked: list[Column], labels: np.ndarray, gain: Gain
) -> list[Derived]:
    """`ranked` has the most important columns first."""
    numbers = [each for each in ranked if each.is_plain and not isinstance(each, Derived)][
        : 2 * MOST_OPERANDS
    ]
    numbers = [each for each in numbers if len(np.unique(table[each])) >= FEWEST_VALUES][:MOST_OPERANDS]
    bands = {each.name: _bands(table[each]) for each in numbers}
    found = []
    for first, second in combinations(numbers, 2):
        plain = _best_corner(bands[first.name], bands[second.name], labels, gain)
        options = []
        for derived in _meaningful(first, second, table):
            values = _bands(derived.compute(*(table[each] for each in derived.operands)))
            advantage = _best_corner(values, np.zeros_like(values), labels, gain) - CLEARLY_BETTER * plain
            is_known = values < BANDS
            rises = (values[is_known] - BANDS / 2) @ (labels[is_known] - gain.average) > 0
            if advantage > LEAST_ADVANTAGE:
                options.append((rises, advantage, derived))
        if options:  # of a ratio and its inverse, the one that rises with the outcome reads better
            found.append(max(options, key=lambda option: option[:2])[1:])
    return [derived for _, derived in sorted(found, key=lambda entry: -entry[0])[:MOST_COMBINATIONS]]


def _meaningful(first: Column, second: Column, table: Encoded) -> list[Derived]:
    options = []
    with np.errstate(all="ignore"):
        spreads = [table[each][np.isfinite(table[each])].std() for each in (first, second)]
    for one, other in ((first, second), (second, first)):
        if (other.low or 0) >= 0 and (table[other] == 0).mean() < 1 / BANDS:
            options.append(combination("ratio", one, other))
        if max(spreads) < LIKE_SCALES * min(spreads):
            options.append(combination("difference", one, other))
    return options


def _bands(values: np.ndarray) -> np.ndarray:
    """Ranges of about equal size. Missing cells get `BANDS`."""
    is_missing = np.isnan(values)
    ordered = np.sort(values[~is_missing])
    edges = ordered[np.arange(1, BANDS) * len(ordered) // BANDS] if len(ordered) else ordered
    return np.where(is_missing, BANDS, np.searchsorted(edges, values))


def _best_corner(first: np.ndarray, second: np.ndarray, labels: np.ndarray, gain: Gain) -> float:
    """The most that one bound on each of two columns gains, by setting some rows apart from the rest."""
    size, best = BANDS + 1, 0.0
    cells = np.array([np.bincount(first * size + second, each, size**2) for each in (None, labels)])
    cells = cells.reshape(2, size, size)[:, :BANDS, :BANDS]
    for turned in (cells, cells[:, ::-1], cells[:, :, ::-1], cells[:, ::-1, ::-1]):
        inside = turned.cumsum(axis=1).cumsum(axis=2)
        parts = (inside, inside[:, -1:, -1:] - inside)
        best = max(
            best, np.add(*(gain.of(rows, sums, sums / np.maximum(rows, 1)) for rows, sums in parts)).max()
        )
    return best
