"""Dividing and sampling rows at random."""

import numpy as np

from ..metrics.statistics import random_rows
from .outcome import Outcome


def assign_folds(outcome: Outcome, folds: int, seed: int) -> np.ndarray:
    """Each row's fold, at random but with every class spread evenly."""
    order = np.random.default_rng(seed).permutation(len(outcome))
    if outcome.class_count:
        order = order[np.argsort(outcome.values[order].astype(np.uint16), kind="stable")]
    assigned = np.empty(len(outcome), np.uint8)
    assigned[order] = np.arange(len(outcome)) % folds
    return assigned


def sample_rows(rows: int, most: int, seed: int) -> np.ndarray:
    return np.sort(random_rows(rows, most, seed))
