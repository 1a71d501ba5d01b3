"""The settings that a tree grows by, and the rows that it grows on."""

from typing import NamedTuple

import numpy as np

from ..runtime.intrinsics import select
from ..runtime.jit import inline, kernel
from ..runtime.vectors import CODE_LANES
from ..split.partition import first_place

# The lanes of a statistics vector. Targets are centred on the node's first row.
WEIGHT, SUM, ROWS = range(3)


class Settings(NamedTuple):
    classes: int  # 0 for regression
    entropy: bool
    whole_weights: bool
    exact: bool  # try every threshold
    random_cuts: bool  # extra trees
    shuffle: bool  # visit the columns in random order
    max_features: int
    max_depth: int
    max_leaves: int  # 0 grows depth first; a limit grows the best split first
    min_leaf: int
    min_split: int
    min_gain: float  # for each unit of the tree's weight
    level_smoothing: float  # the weight that pulls a level's mean toward its node's
    wide_set_price: float  # for each level, in units of what a random split gains
    monotone: np.ndarray  # int8 (columns,)
    x_log_x: np.ndarray  # float64: a table for whole weights, else empty


class Sample(NamedTuple):
    """The rows of one tree. Each array has two halves, and a split moves rows from one to the other."""

    rows: np.ndarray  # uint32
    weights: np.ndarray  # float64
    targets: np.ndarray  # float64: the scaled target, or the number of the class


def new_sample(rows: int) -> Sample:
    """Zeroed, because a vector that reads past a node's rows must find finite numbers."""
    size = 2 * (rows + CODE_LANES)
    return Sample(np.zeros(size, np.uint32), np.zeros(size), np.zeros(size))


@inline
def half_of(sample: Sample, depth: int, start: int) -> Sample:
    """The sample from a node's first row on."""
    first = first_place(sample.rows, depth, start)
    return Sample(sample.rows[first:], sample.weights[first:], sample.targets[first:])


@kernel
def load_sample(counts: np.ndarray, weights: np.ndarray, targets: np.ndarray, sample: Sample) -> int:
    """Copy the drawn rows, in ascending order, to the first half of `sample`; return how many."""
    size = np.uint64(0)
    for row in range(len(counts)):
        weight = np.float64(counts[row])
        if len(weights):
            weight *= weights[row]
        sample.rows[size] = row
        sample.weights[size] = weight
        sample.targets[size] = targets[row]
        size += np.uint64(select(weight > 0, 1, 0))
    return np.int64(size)
