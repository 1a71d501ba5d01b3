"""The memory that one thread grows trees in."""

from typing import NamedTuple

import numpy as np

from ..runtime.arrays import aligned_empty, aligned_zeros
from ..runtime.vectors import CODE_LANES, LANES
from ..split.cut import Cuts, new_cuts
from ..split.records import BUCKETS, Codes
from ..split.wide_sets import LevelSums, new_level_sums

COPIES = 4
"""Of the tallies."""
CLASS_CELLS = 2**18
SET_WORDS_PER_ROW = 4
"""Enough for wide sets at every node of some sixty levels."""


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
    cuts: Cuts
    left_rows: np.ndarray  # float64: for each cut
    weights: np.ndarray  # float64: each row's weight
    moments: np.ndarray  # float64: and its weight x centred target
    packed: np.ndarray  # int64: the same and a count of 1, in one integer
    packed_classes: np.ndarray  # uint32: the same without a moment
    cells: np.ndarray  # uint32: where each row is added
    turns: np.ndarray  # uint32: the offset of each lane's copy of the tallies
    tallies: np.ndarray  # int64: sums of packed rows, for each copy and bucket
    class_tallies: np.ndarray  # uint32: and for each class
    bins: np.ndarray  # one vector for each bucket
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
    levels: LevelSums
    signal: np.ndarray  # float64: each row's weight x its target less the node's mean, along one direction
    direction: np.ndarray  # float64: a number for each class
    sets: np.ndarray  # uint64: the tree's wide sets
    set_words: np.ndarray  # int64 (1,): how many of those words are in use
    heap: np.ndarray  # int32: nodes that wait to be split, best gain first
    stack: np.ndarray  # int32: nodes that wait to be searched


def new_scratch(table: Codes, rows: int, classes: int) -> Scratch:
    """The operating system backs only the pages that are touched, so sizes can be worst cases."""
    rows += CODE_LANES
    buckets = max(rows, BUCKETS) + 2
    wide_rows = rows if len(table.levels.words) else 0
    padded = classes + CODE_LANES
    cuts = new_cuts(int(np.diff(table.first_value).max()))

    def indices(size: int) -> np.ndarray:
        return aligned_empty(size, np.uint32)

    return Scratch(
        random=np.zeros(1, np.uint64),
        features=indices(table.columns),
        constant_in=np.empty((table.columns, 2), np.int32),
        codes=indices(2 * CODE_LANES * (buckets // CODE_LANES + 1)),
        keys=indices(rows),
        few_keys=aligned_empty(BUCKETS),
        cuts=cuts,
        left_rows=aligned_empty(len(cuts.scores)),
        weights=aligned_empty(rows),
        moments=aligned_empty(rows),
        packed=np.empty(rows, np.int64),
        packed_classes=indices(rows),
        cells=indices(rows),
        turns=indices(CODE_LANES),
        tallies=np.zeros(COPIES * (BUCKETS + 1), np.int64),
        class_tallies=aligned_zeros(COPIES * (BUCKETS + 1) * padded, np.uint32),
        bins=aligned_zeros(LANES * buckets),
        words=np.zeros(rows + 4, np.uint64),
        word_ranks=indices(rows + 4),
        slot_of=np.full(padded, -1, np.int32),
        class_at=indices(padded),
        slots=indices(rows),
        class_spread=aligned_zeros(LANES * padded),
        class_totals=aligned_empty(padded),
        class_left=aligned_empty(padded),
        class_bins=aligned_zeros(max(BUCKETS * padded, CLASS_CELLS) if classes > 2 else 0),
        first_row=indices(buckets),
        next_row=indices(rows),
        levels=new_level_sums(table.levels),
        signal=np.empty(wide_rows),
        direction=np.empty(padded),
        sets=np.empty(SET_WORDS_PER_ROW * wide_rows, np.uint64),
        set_words=np.empty(1, np.int64),
        heap=np.empty(rows, np.int32),
        stack=np.empty(rows + 1, np.int32),
    )
