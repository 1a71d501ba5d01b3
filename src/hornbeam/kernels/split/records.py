"""The arrays and settings that the tree-growing kernels share."""

from typing import NamedTuple

import numpy as np

MISSING = 0
"""The code of a missing cell. Values and levels are coded from 1."""

EVERY_VALUE = 2**31 - 1
"""The cut of a split that sends only missing cells right."""

BUCKETS = 64
"""Histogram size. One machine word marks the occupied buckets, or the levels on one side of a split."""

# The lanes of a statistics vector. Targets are centred on the node's first row.
WEIGHT, SUM, ROWS = range(3)

LEAF = -1

GROWN = np.dtype(
    [
        ("start", "i4"),  # where the node's rows begin in the sample
        ("rows", "i4"),
        ("depth", "i4"),
        ("child", "i4"),  # the left child, with the right one next to it; LEAF for none
        ("feature", "i4"),
        ("missing_side", "i4"),  # -1 left, 1 right, 0 when the node saw no missing cell
        ("classes", "i8"),  # how many classes the node holds
        ("cut", "i4"),  # the last code on the left
        ("above", "i4"),  # the first code on the right; MISSING when only missing cells go right
        ("left_levels", "u8"),
        ("right_levels", "u8"),
        ("drawn", "f8"),  # the random threshold of an extra tree, else NaN
        ("gain", "f8"),  # the fall in weight x impurity
        ("weight", "f8"),
        ("mean", "f8"),
        ("impurity", "f8"),
        ("lower", "f8"),  # bounds on the value that monotone constraints impose
        ("upper", "f8"),
    ]
)


class Codes(NamedTuple):
    """A table with each cell replaced by its rank in its column.

    The cells are stored by column and, for large tables, once more by row. Exactly one of `narrow` and
    `wide` holds them.
    """

    narrow: np.ndarray  # uint16, or uint8 for boosting
    wide: np.ndarray  # uint32, for an exact tree on a column with over 65,535 values
    rows: int
    columns: int
    by_row_below: int  # nodes with fewer rows than this read the copy stored by row
    is_set: np.ndarray  # bool (columns,): split by a set of levels, not by a threshold
    has_missing: np.ndarray  # bool (columns,)
    first_value: np.ndarray  # int64 (columns + 1,): where each column starts in the next two
    lowest: np.ndarray  # float64: the least value that has each code
    highest: np.ndarray  # float64: the greatest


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
    monotone: np.ndarray  # int8 (columns,)
    x_log_x: np.ndarray  # float64: a table for whole weights, else empty


class Sample(NamedTuple):
    """The rows of one tree. Each array has two halves, and a split moves rows from one to the other."""

    rows: np.ndarray  # uint32
    weights: np.ndarray  # float64
    targets: np.ndarray  # float64: the scaled target, or the number of the class


class PrefixSums(NamedTuple):
    """What lies on the left of each cut that is being tried, and that cut's score. All float64."""

    weights: np.ndarray
    moments: np.ndarray
    rows: np.ndarray
    gains: np.ndarray
    positions: np.ndarray  # 0, 1, 2 and so on


class Scratch(NamedTuple):
    """One thread's working memory. Histograms are all zero between uses.

    Arrays over a node's rows are padded to whole vectors with weightless copies of its first row.
    """

    random: np.ndarray  # uint64 (1,)
    features: np.ndarray  # uint32: a permutation of the columns
    constant_in: np.ndarray  # int32 (columns, 2): a span of the sample where the column is constant
    codes: np.ndarray  # uint32, two halves: the column being tried and the best so far
    keys: np.ndarray  # uint32: each row's bucket
    few_keys: np.ndarray  # float64: the codes of a tiny node
    prefixes: PrefixSums
    weights: np.ndarray  # float64: each row's weight
    moments: np.ndarray  # float64: and its weight x centred target
    packed: np.ndarray  # int64: the same and a count of 1, in one integer
    packed_classes: np.ndarray  # uint32: the same without a moment
    cells: np.ndarray  # uint32: where each row is added
    turns: np.ndarray  # uint32: the offset of each lane's copy of the tallies
    tallies: np.ndarray  # int64: sums of packed rows, for each copy and bucket
    class_tallies: np.ndarray  # uint32: and for each class
    bins: np.ndarray  # one vector for each bucket
    order: np.ndarray  # uint32: the occupied buckets in scanning order
    level_keys: np.ndarray  # float64 (BUCKETS,)
    level_order: np.ndarray  # uint32 (BUCKETS,)
    words: np.ndarray  # uint64: the bitmap behind dense ranks
    word_ranks: np.ndarray  # uint32
    slot_of: np.ndarray  # int32 (classes,): each class's number within the node, else -1
    class_at: np.ndarray  # uint32: the reverse
    slots: np.ndarray  # uint32: each row's class number within the node
    class_spread: np.ndarray  # one vector of partial sums for each class
    class_totals: np.ndarray  # float64, padded to whole vectors
    class_left: np.ndarray  # float64, padded to whole vectors
    class_bins: np.ndarray  # float64: buckets x padded classes
    first_row: np.ndarray  # uint32: with next_row, the rows of each bucket as linked lists
    next_row: np.ndarray  # uint32
    heap: np.ndarray  # int32: nodes that wait to be split, best gain first
    stack: np.ndarray  # int32: nodes that wait to be searched
