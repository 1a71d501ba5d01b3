"""Finding the pairs of columns whose joint effect is more than the sum of their curves."""

from itertools import combinations

import numpy as np

from ...metrics.statistics import z_score
from ..rows import sample_rows
from . import constants as c
from .bags import Bags
from .groupings import NEXT_TO_NOTHING, Grouping

Pair = tuple[Grouping, Grouping]

PURIFYING_PASSES = 30
MOST_OUTPUTS = 8
"""Of many classes, only the commonest are searched."""


def candidates(columns: list[Grouping], bags: Bags, most: int) -> list[Pair]:
    """The pairs whose held-out residuals differ between four corners by more than chance, the clearest first."""
    pairs = list(combinations(range(len(columns)), 2))
    if not pairs:
        return []
    some = sample_rows(len(bags.held), c.PAIR_ROWS)
    rows = bags.held_rows[some]
    gradients, hessians = (each[:, some] for each in bags.held_derivatives())
    outputs = np.argsort(-hessians.sum(axis=1), kind="stable")[:MOST_OUTPUTS]
    groups, side = [each.of_rows(rows).astype(np.intp) for each in columns], c.PAIR_RANGES
    parts = [None, *gradients[outputs], *hessians[outputs], *gradients[outputs] ** 2]
    sums = np.empty((len(parts), len(pairs), side * side))
    for place, (first, second) in enumerate(pairs):
        cells = groups[first] * side + groups[second]
        for part, own in zip(parts, sums, strict=True):
            own[place] = np.bincount(cells, part, side * side)
    scores = _corner_scores(sums.reshape(len(parts), -1, side, side))
    cuts = [each.size - 1 for each in columns]
    tests = len(outputs) * sum(cuts[first] * cuts[second] for first, second in pairs)
    bar = z_score(min(c.PAIR_FALSE_ALARMS / tests, 0.99)) ** 2
    clearest = [pairs[place] for place in np.argsort(-scores, kind="stable")[:most] if scores[place] > bar]
    return [(columns[first], columns[second]) for first, second in clearest]


def _corner_scores(sums: np.ndarray) -> np.ndarray:
    """For each pair, the greatest squared z-score of a difference in differences, over all cuts of both columns."""
    below = sums.cumsum(axis=2).cumsum(axis=3)
    both, first, second, whole = (
        below[..., :-1, :-1],
        below[..., :-1, -1:],
        below[..., -1:, :-1],
        below[..., -1:, -1:],
    )
    _, all_hessians, all_squares = np.split(whole[1:], 3)
    usual = all_squares / np.maximum(all_hessians, 1e-300)
    contrast, variance, fewest = 0.0, 1e-300, np.inf
    for sign, corner in (
        (1, both),
        (-1, first - both),
        (-1, second - both),
        (1, whole - first - second + both),
    ):
        gradient, hessian, squares = np.split(corner[1:], 3)
        hessian = np.maximum(hessian, 1e-9 * all_hessians + 1e-100)
        # Noise may be greater in one corner. It may not be less: a rare class would seem to have none.
        variance = variance + np.maximum(squares, usual * hessian) / hessian**2
        contrast, fewest = contrast + sign * gradient / hessian, np.minimum(fewest, corner[0])
    return (np.square(contrast) / variance * (fewest >= c.FEWEST_CORNER_ROWS)).max(axis=(0, 2, 3))


def purified(grids: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Split (bags, first, second, outputs) into what neither column can say alone, and what each one can."""
    weights = weights + NEXT_TO_NOTHING * weights.sum()
    along_rows, along_columns = weights / weights.sum(axis=1, keepdims=True), weights / weights.sum(axis=0)
    row_means, column_means = (
        np.einsum("bijo,ij->bio", grids, along_rows),
        np.einsum("bijo,ij->bjo", grids, along_columns),
    )
    second = np.zeros_like(column_means)
    for _ in range(PURIFYING_PASSES):
        first = row_means - along_rows @ second
        second = column_means - along_columns.T @ first
    return grids - first[:, :, None] - second[:, None], first, second
