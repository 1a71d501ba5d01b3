"""Coding a table: columns out of a matrix, values into ranks, ranks into rows."""

import numpy as np

from .runtime.intrinsics import select
from .runtime.jit import inline, kernel
from .split.records import MISSING

BLOCK = 256


@kernel
def transpose(source: np.ndarray, first: int, destination: np.ndarray) -> None:
    """Fill the rows of `destination` with the columns of `source` from `first` on, a tile at a time."""
    for start in range(0, source.shape[0], BLOCK):
        tile = source[start : start + BLOCK]
        for column in range(destination.shape[0]):
            line = destination[column][start : start + BLOCK]
            for row in range(len(line)):
                line[row] = tile[row, np.uint64(first + column)]


@inline
def rank_block(values: np.ndarray, highest: np.ndarray, places: np.ndarray) -> None:
    """Find the first position in `highest` that is not below each value, or else the last.

    The binary searches advance in step, so that their cache misses overlap.
    """
    for i in range(len(values)):
        places[i] = 0
    remaining = len(highest)
    while remaining > 1:
        step = remaining >> 1
        probes = highest[step - 1 :]
        for i in range(len(values)):
            places[i] += np.uint32(select(probes[places[i]] < values[i], step, 0))
        remaining -= step


@kernel
def rank_values(values: np.ndarray, highest: np.ndarray, places: np.ndarray, codes: np.ndarray) -> None:
    """Code each value as 1 + its position in `highest`."""
    for start in range(0, len(values), BLOCK):
        block = values[start : start + BLOCK]
        coded = codes[start : start + BLOCK]
        rank_block(block, highest, places)
        for i in range(len(block)):
            coded[i] = select(block[i] == block[i], np.int64(places[i]) + 1, MISSING)


@kernel
def keep_distinct(ordered: np.ndarray, distinct: np.ndarray) -> tuple[int, int]:
    """Copy each value of a sorted column once, from place 1 on. Return the places used and the cells present."""
    count, present, previous = np.uint64(1), 0, np.nan
    distinct[MISSING] = np.nan
    while present < len(ordered) and ordered[present] == ordered[present]:
        distinct[count] = ordered[present]
        count += np.uint64(ordered[present] != previous)
        previous, present = ordered[present], present + 1
    return np.int64(count), present


@kernel
def finite_range(distinct: np.ndarray, steps: np.ndarray) -> tuple[float, float, int]:
    """The least and greatest finite value, and the first of `steps` that all of them are multiples of, or 0."""
    first, last = 0, len(distinct)
    while first < last and not abs(distinct[first]) < np.inf:
        first += 1
    while first < last and distinct[last - 1] == np.inf:
        last -= 1
    if first == last:
        return np.nan, np.nan, 0
    for step in steps:
        place = first
        while place < last and np.rint(distinct[place] / step) * step == distinct[place]:
            place += 1
        if place == last:
            return distinct[first], distinct[last - 1], step
    return distinct[first], distinct[last - 1], 0
