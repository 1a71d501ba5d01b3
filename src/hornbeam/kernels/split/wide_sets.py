"""Splitting a category by a set of any width, with no sort.

A node's levels are summed, and each goes to one of a few ordered buckets by its smoothed mean. Those are cut
as the bins of a number are. The table's rarest levels stay together, in the bucket of missing cells, and levels
that the node never saw go with them. A set pays for the gain that chance gives so many levels.
"""

from typing import Any, NamedTuple

import numpy as np

from ..runtime.intrinsics import bit, select
from ..runtime.jit import inline, kernel
from .levels import smoothed_mean
from .records import BUCKETS, MISSING, NOT_WIDE, Codes, WideLevels

FEWEST_ROWS = 32
BINS_PER_ROW = 4
"""A node with fewer rows than these allow tries no wide set, which bounds both the time and the model's size."""


class LevelSums(NamedTuple):
    """One wide category of a node, by bin."""

    weights: np.ndarray  # float64: 0 for a level that is not placed on its own
    moments: np.ndarray  # float64, and then the smoothed means
    buckets: np.ndarray  # uint32


def most_bins(levels: WideLevels) -> int:
    return int(np.diff(levels.first_bin).max(initial=0))


def most_words(levels: WideLevels) -> int:
    """Of a set of bins."""
    return -(-most_bins(levels) // 64)


def new_level_sums(levels: WideLevels) -> LevelSums:
    size = most_bins(levels)
    return LevelSums(np.empty(size), np.empty(size), np.empty(size, np.uint32))


@inline
def is_wide(table: Codes, feature: int) -> bool:
    return table.levels.number[np.uint64(feature)] != NOT_WIDE


@inline
def bin_count(table: Codes, feature: int) -> int:
    number = table.levels.number[feature]
    return table.levels.first_bin[number + 1] - table.levels.first_bin[number]


@inline
def word_count(table: Codes, feature: int) -> int:
    return (bin_count(table, feature) + 63) >> 6


@inline
def first_cell(table: Codes, feature: int) -> int:
    """Where a column starts in `table.levels.bins`."""
    return table.levels.number[feature] * table.rows


@inline
def has_enough_rows(table: Codes, feature: int, rows: int) -> bool:
    bins, words = bin_count(table, feature), table.levels.words[table.levels.number[feature]]
    return bins > 1 and rows >= max(FEWEST_ROWS, bins // BINS_PER_ROW, words)


@inline
def chance_gain(levels: int, price: float, dispersion: float) -> float:
    """`dispersion` is what a random split gains on average. The root allows for the luckiest of many nodes."""
    return price * dispersion * (levels + np.sqrt(np.float64(levels)))


@inline
def bucket_levels(sums: LevelSums, bins: int, node_mean: float, smoothing: float) -> int:
    """Fill `sums.buckets`, and return how many levels were placed on their own."""
    weights, means, placed, spread = sums.weights, sums.moments, 0, 0.0
    for level in range(bins):
        is_placed = weights[level] > 0
        means[level] = select(
            is_placed, smoothed_mean(means[level], weights[level], node_mean, smoothing), 0.0
        )
        placed += is_placed
    for level in range(bins):
        spread += abs(means[level])
    spread = max(spread / max(placed, 1), 1e-300)
    for level in range(bins):
        # Squashing keeps the middle finely cut, however far out a few levels lie.
        squashed = means[level] / (abs(means[level]) + 2 * spread)
        bucket = np.int32(BUCKETS / 2 + 0.5 + squashed * (BUCKETS / 2 - 1))
        sums.buckets[level] = select(weights[level] > 0, bucket, MISSING)
    return placed


@inline
def record_set(node: Any, sums: LevelSums, bins: int, weight: float, sets: np.ndarray, start: int) -> None:
    """Turn the node's cut of the buckets into the set of bins that go right, from `sets[start]` on."""
    rest_right = node.missing_side > 0
    if node.missing_side == 0:  # the larger child
        on_right = 0.0
        for level in range(bins):
            on_right += select(sums.buckets[level] > node.cut, sums.weights[level], 0.0)
        rest_right = 2 * on_right > weight
    for first in range(0, bins, 64):
        word, buckets = np.uint64(0), sums.buckets[first : min(first + 64, bins)]
        for place in range(len(buckets)):
            right = select(buckets[place] == MISSING, rest_right, buckets[place] > node.cut)
            word |= select(right, bit(place), np.uint64(0))
        sets[start + (first >> 6)] = word
    node.right_levels = start


@inline
def mark_levels(node: Any, table: Codes, sets: np.ndarray, members: np.ndarray, sides: np.ndarray) -> int:
    """As `mark_sides`, for a wide set. Return how many of the `members` go right."""
    bins, words = table.levels.bins[first_cell(table, np.int64(node.feature)) :], sets[node.right_levels :]
    right_rows = 0
    for i in range(len(members)):
        level = bins[members[i]]
        sides[i] = (words[np.uint64(level >> 6)] & bit(level)) != 0
        right_rows += sides[i]
    return right_rows


@kernel
def spell_sets(
    levels: WideLevels, numbers: np.ndarray, starts: np.ndarray, bin_sets: np.ndarray, code_sets: np.ndarray
) -> None:
    """Write sets of bins, each of wide category `numbers[i]` and at `starts[i]`, as one run of sets of codes."""
    first = 0
    for i in range(len(numbers)):
        source, words = bin_sets[starts[i] :], code_sets[first : first + levels.words[numbers[i]]]
        codes = levels.codes[levels.first_bin[numbers[i]] : levels.first_bin[numbers[i] + 1]]
        rest = np.uint64(0) - (source[0] & np.uint64(1))
        for word in range(len(words)):
            words[word] = rest
        for level in range(1, len(codes)):
            differs = ((source[level >> 6] ^ rest) & bit(level)) != 0
            words[codes[level] >> 6] ^= select(differs, bit(codes[level]), np.uint64(0))
        first += len(words)
