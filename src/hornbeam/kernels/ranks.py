"""Coding a table: columns out of a matrix, values into ranks, ranks into rows."""

import numpy as np

from .runtime.intrinsics import select
from .runtime.jit import inline, kernel
from .split.records import MISSING

BLOCK = 256
FEWEST_BINS_FOR_TAILS = 32
TAIL_BINS = 4
"""Toward each end of a column, this many bins halve in size, so that a rare tail can be split off."""
FEWEST_TAIL_ROWS = 10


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
def keep_distinct(ordered: np.ndarray, distinct: np.ndarray, ends: np.ndarray) -> tuple[int, int]:
    """Copy each value of a sorted column once, and count in `ends` the cells up to it.

    Return how many values there are, and how many cells are not missing.
    """
    count, present, previous = np.uint64(0), 0, np.nan
    while present < len(ordered) and ordered[present] == ordered[present]:
        distinct[count] = ordered[present]
        count += np.uint64(ordered[present] != previous)
        previous, present = ordered[present], present + 1
        ends[count - np.uint64(1)] = present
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


@inline
def heavy_values(ends: np.ndarray, most: int) -> tuple[float, int, int]:
    """The rows of an ordinary bin; how many values have that many on their own; and the rows of the others."""
    size, heavy, light_rows = ends[-1] / most, 0, np.int64(ends[-1])
    while True:
        found, rest, before = 0, 0, 0
        for end in ends:
            is_heavy = end - before >= size
            found, rest, before = found + is_heavy, rest + (end - before) * (not is_heavy), end
        if found == heavy or found >= most:
            return size, found, rest
        heavy, light_rows = found, rest
        size = max(light_rows / (most - heavy), 1.0)


@kernel
def choose_bins(ends: np.ndarray, lasts: np.ndarray) -> int:
    """Fill `lasts` with each bin's last value, and return how many bins there are. `ends` counts rows up to each value.

    A heavy value gets a bin of its own, and the others share the remaining bins evenly by rows.
    """
    most, total = len(lasts), np.int64(ends[-1])
    size, heavy, light_rows = heavy_values(ends, most)
    tail_bins = TAIL_BINS if most - heavy >= FEWEST_BINS_FOR_TAILS else 0
    smallest = max(size / 2**tail_bins, FEWEST_TAIL_ROWS) if tail_bins else np.float64(total)
    count, start, before = 0, 0, 0
    share = light_rows / max(most - heavy - tail_bins, 1)
    for place in range(len(ends) - 1):
        end = np.int64(ends[place])
        is_heavy, before = end - before >= size, end
        spare = most - count - heavy - 1
        wanted = min(share, max(min(start, total - end), smallest))
        precedes_heavy = ends[place + 1] - end >= size and (spare > heavy or 2 * (end - start) >= share)
        if (is_heavy or (spare > 0 and (precedes_heavy or end - start >= wanted))) and count < most - 1:
            heavy -= is_heavy
            light_rows -= (np.int64(ends[place - 1]) - start if place else 0) if is_heavy else end - start
            lasts[count], count, start = place, count + 1, end
            share = light_rows / max(most - count - heavy - tail_bins, 1)
    lasts[count] = len(ends) - 1
    return count + 1
