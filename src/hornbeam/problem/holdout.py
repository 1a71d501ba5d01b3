"""Setting rows aside to test on."""

from typing import NamedTuple

import numpy as np

from ..support.errors import HornbeamError, quote
from ..train.rows import assign_folds
from .definition import Problem

FOLDS = 10


class Holdout(NamedTuple):
    training: np.ndarray
    testing: np.ndarray
    description: str
    groups: np.ndarray | None = None  # for each testing row, where whole groups were held out


def hold_out(problem: Problem, share: float, split_by: str | None = None, seed: int = 0) -> Holdout:
    """Random rows with each class in proportion; or, by a column, its latest dates or whole groups."""
    groups = None
    if split_by is None:
        held = assign_folds(problem.outcome(), FOLDS, seed) < round(share * FOLDS)
        description = "at random"
    else:
        column, values = problem.encoded(split_by)
        if column.kind == "date":
            edge = _first_held_date(values, share)
            held = values >= edge
            description = f"from {column.decode(edge)} on, by {quote(split_by)}"
        else:
            held, groups = _whole_groups(values, share, seed)
            description = f"in whole groups of {quote(split_by)}"
    if held.all() or not held.any():
        cause = f"Column {quote(split_by)} has only one value" if split_by else "There are too few rows"
        raise HornbeamError(f"{cause}, so none can be held out.")
    return Holdout(np.flatnonzero(~held), np.flatnonzero(held), description, groups)


def _first_held_date(dates: np.ndarray, share: float) -> float:
    known = np.sort(dates[~np.isnan(dates)])
    if not len(known):
        return np.inf
    edge = known[int(len(known) * (1 - share))]
    # The earliest date must stay, or nothing is left to train on.
    return known[known > edge].min(initial=np.inf) if edge == known[0] else edge


def _whole_groups(values: np.ndarray, share: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Which rows are held out, and the group of each of those."""
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    order = np.random.default_rng(seed).permutation(len(sizes))
    misses = np.abs(np.cumsum(sizes[order])[:-1] - share * len(values))
    count = int(misses.argmin()) + 1 if len(misses) else 0
    held = np.isin(groups, order[:count])
    return held, groups[held]
