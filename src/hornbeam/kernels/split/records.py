"""The coded table and the growing node, as both growers see them."""

from typing import NamedTuple

import numpy as np

MISSING = 0
"""The code of a missing cell. Values and levels are coded from 1."""

EVERY_VALUE = 2**31 - 1
"""The cut of a split that sends only missing cells right."""

BUCKETS = 64
"""Histogram size. One machine word marks the occupied buckets, or the levels on one side of a split."""

LEAF = -1
NOT_WIDE = -1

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
        ("right_levels", "u8"),  # for a wide category, where its set of bins starts
        ("drawn", "f8"),  # the random threshold of an extra tree, else NaN
        ("gain", "f8"),  # the fall in weight x impurity
        ("weight", "f8"),
        ("mean", "f8"),
        ("impurity", "f8"),
        ("lower", "f8"),  # bounds on the value that monotone constraints impose
        ("upper", "f8"),
    ]
)


class WideLevels(NamedTuple):
    """The categories whose sets do not fit a word. Each common level has a bin, and the rest share bin 0."""

    number: np.ndarray  # int64 (columns,): among the wide categories; NOT_WIDE for any other column
    bins: np.ndarray  # uint16: each row's, for one wide category after another
    first_bin: np.ndarray  # int64 (wide categories + 1,)
    codes: np.ndarray  # int64: the code of each bin's level
    words: np.ndarray  # int64 (wide categories,): of a set with a bit for each code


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
    levels: WideLevels  # in `narrow` and `wide`, those columns hold only a placeholder
