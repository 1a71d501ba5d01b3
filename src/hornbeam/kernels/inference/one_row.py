"""Scoring one row in one call. Its trees walk together, as the rows of a block do in `walk`."""

import numpy as np

from ..runtime.jit import inline, kernel
from .walk import goes_right, holds_nan

OPERATIONS = (
    "ratio", "difference", "sum", "product", "hour", "weekday", "day", "month", "score", "count", "pair_score"
)  # fmt: skip
"""Those of `model.derived`. A recipe names one by its place here."""
RATIO, DIFFERENCE, SUM, PRODUCT, HOUR, WEEKDAY, DAY, MONTH, SCORE, COUNT, PAIR_SCORE = range(len(OPERATIONS))
OPERATION, FIRST, SECOND, START, END, STRIDE = range(6)
"""A recipe: its operands' places, where its scores and keys lie, and what a pair's first code is multiplied by."""
SECONDS_PER_DAY = 86_400
FARTHEST_SECOND = 10**7 * SECONDS_PER_DAY
THURSDAY = 3
DAYS_PER_ERA = 146_097
ERA_DAY_OF_1970 = 135_080
"""The calendar repeats every 400 years, counted from 1 March so that a leap day ends its year."""
TREES_AT_ONCE = 64
STEPS = 3
"""Trees take this many steps between the checks that retire those at a leaf."""
SCRATCH = 4 * TREES_AT_ONCE
"""Cells to leave after the features."""


@inline
def date_part(operation: int, moment: float) -> float:
    if not abs(moment) < FARTHEST_SECOND:
        return 0.0 if operation in (WEEKDAY, MONTH) else np.nan
    seconds = np.int64(np.floor(moment))
    if operation == HOUR:
        return seconds // 3600 % 24
    if operation == WEEKDAY:
        return (seconds // SECONDS_PER_DAY + THURSDAY) % 7 + 1
    days = (seconds // SECONDS_PER_DAY + ERA_DAY_OF_1970) % DAYS_PER_ERA
    years = (days - days // 1460 + days // 36_524 - days // (DAYS_PER_ERA - 1)) // 365
    days -= years * 365 + years // 4 - years // 100
    months = (5 * days + 2) // 153  # from March on, every five months have 153 days
    return (months + 2) % 12 + 1 if operation == MONTH else days - (153 * months + 2) // 5 + 1


@inline
def pair_score(key: int, keys: np.ndarray, scores: np.ndarray) -> float:
    low, high = 0, len(keys) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return scores[low] if keys[low] == key else 0.0


@inline
def derived_value(recipe: np.ndarray, cells: np.ndarray, keys: np.ndarray, scores: np.ndarray) -> float:
    operation, first, second = recipe[OPERATION], cells[recipe[FIRST]], cells[recipe[SECOND]]
    start, end = recipe[START], recipe[END]
    if operation == PAIR_SCORE:
        key = np.int64(first) * recipe[STRIDE] + np.int64(second)
        return pair_score(key, keys[start:end], scores[start:end])
    if operation >= SCORE:
        return scores[start + np.int64(first)]
    if operation >= HOUR:
        return date_part(operation, first)
    if operation == RATIO:
        value = first / second
    elif operation == PRODUCT:
        value = first * second
    else:
        value = first + second if operation == SUM else first - second
    return value if abs(value) < np.inf else np.nan


@inline
def find_leaves(
    nodes: np.ndarray, roots: np.ndarray, sets: np.ndarray, cells: np.ndarray, work: np.ndarray, plain: bool
) -> None:
    """Leave each tree's leaf at the start of `work`. No step branches, so the trees' cache misses overlap."""
    leaves, active = work[:TREES_AT_ONCE], work[TREES_AT_ONCE:]
    starts, places = work[2 * TREES_AT_ONCE :], work[3 * TREES_AT_ONCE :]
    count = len(roots)
    for i in range(count):
        active[i], starts[i], places[i] = i, roots[i], roots[i]
    while count:
        for _ in range(STEPS):
            for i in range(count):
                node = nodes[places[i]]
                value = cells[np.uint64(node.feature)]
                right = goes_right(node, value, sets, (not plain, not plain))
                places[i] = starts[i] + np.uint64(node.child) + np.uint64(right)
        remaining = np.uint64(0)
        for i in range(count):
            tree, start, at = active[i], starts[i], places[i]
            leaves[tree], active[remaining], starts[remaining], places[remaining] = at, tree, start, at
            remaining += np.uint64(start + np.uint64(nodes[at].child) != at)
        count = np.int64(remaining)


@kernel
def score_row(
    nodes: np.ndarray,
    tree_starts: np.ndarray,
    entry_starts: np.ndarray,
    outputs: np.ndarray,
    values: np.ndarray,
    sets: np.ndarray,
    has_sets: bool,
    base: np.ndarray,
    divisor: float,
    recipes: np.ndarray,
    keys: np.ndarray,
    scores: np.ndarray,
    limits: np.ndarray,
    work: np.ndarray,
    sums: np.ndarray,
) -> bool:
    """Fill `sums` (1, outputs), adding the trees in order as a block's predictors do.

    `work` holds the row, then room for each recipe's feature, then SCRATCH. The result says whether a cell
    lies outside `limits`, which has a row of (place, least, most) for some columns.
    """
    cells, places = work[:-SCRATCH], work[-SCRATCH:].view(np.uint64)
    for i in range(len(recipes)):
        cells[len(cells) - len(recipes) + i] = derived_value(recipes[i], cells, keys, scores)
    plain = not (has_sets or holds_nan(cells))
    for output in range(len(base)):
        sums[0, output] = 0.0
    trees = len(tree_starts) - 1
    for first in range(0, trees, TREES_AT_ONCE):
        roots = tree_starts[first : min(first + TREES_AT_ONCE, trees)]
        if plain:
            find_leaves(nodes, roots, sets, cells, places, True)
        else:
            find_leaves(nodes, roots, sets, cells, places, False)
        if len(base) == 1:
            total = sums[0, 0]
            for i in range(len(roots)):
                total += values[entry_starts[places[i]]]
            sums[0, 0] = total
            continue
        for i in range(len(roots)):
            for entry in range(entry_starts[places[i]], entry_starts[places[i] + np.uint64(1)]):
                sums[0, outputs[entry]] += values[entry]
    for output in range(len(base)):
        sums[0, output] = sums[0, output] / divisor + base[output]
    is_outside = False
    for i in range(len(limits)):
        cell = cells[np.int64(limits[i, 0])]
        is_outside |= (cell < limits[i, 1]) | (cell > limits[i, 2])
    return is_outside
