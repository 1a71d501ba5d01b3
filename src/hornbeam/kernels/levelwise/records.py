"""The arrays and settings that the boosting kernels share.

A row's gradient, Hessian and a count of 1 are packed into one int64, from the high bits down. Sums of
these do not depend on order, so the model is the same on any number of shards. The count wraps into the
Hessian's lowest bit, which is harmless: only small counts matter, and a large Hessian proves a large count.
"""

from typing import NamedTuple

import numpy as np

from ..runtime.vectors import CODE_LANES
from ..split.records import GROWN, Codes

SQUARED, LOGISTIC, SOFTMAX, POISSON, TWEEDIE, QUANTILE, HUBER, GIVEN = range(8)

# Places in a shard's `scales`, and in the sums that choose them.
GRADIENT, HESSIAN, WIDTH, HEAVIEST_HESSIAN = range(4)

# Places in a plan's `counts`.
NODES, WAITING, APPLYING, SEARCHING, FREE = range(5)

# A histogram holds the bundles' cells. Where there are categories, these follow, and then the wide ones' bins.
# A sparse table has one bundle of no columns, which sums the node, and then a cell for each code of each column.
ROW_COUNT, SQUARES, FIRST_LEVEL = range(3)

BLOCK = 512
"""Rows whose gradients are worked out together."""


class Objective(NamedTuple):
    loss: int
    levels: np.ndarray  # float64: each output's quantile, Huber's share of inliers, or Tweedie's power
    least_width_kept: float  # the share of a quantile loss's width that stays from one round to the next
    subsample: float
    seed: int
    rows: int  # in all shards
    count_bits: int
    gradient_shift: int


class Growth(NamedTuple):
    max_depth: int
    min_leaf: int
    features: np.ndarray  # int64: those that may be split
    max_features: int
    random_cuts: bool  # each number offers one cut, drawn at random
    learning_rate: float
    l2: float
    min_gain: float
    longest_step: float
    level_smoothing: float
    wide_set_price: float  # for each level, in units of what a random split gains
    narrow_set_price: float
    monotone: np.ndarray  # int8 (columns,)
    interactions: (
        np.ndarray
    )  # uint64 (columns, words): a bit for each set that holds the column; no words if free


class Bundles(NamedTuple):
    """Columns with few values share a byte, as the digits of one number, so a row needs fewer adds."""

    count: int
    pitch: int  # the histogram cells kept for each bundle
    bundle: np.ndarray  # int64 (columns,)
    stride: np.ndarray  # int64 (columns,): the place value of the column's digit
    radix: np.ndarray  # int64 (columns,)
    first_code: np.ndarray  # int64 (columns,): the code of digit 0; 1 if the column has no missing cell
    sizes: np.ndarray  # int64 (count,)
    zero_code: np.ndarray  # int64 (columns,) for a sparse table: the code of the cells that are not stored


class StoredCells(NamedTuple):
    """The cells of a sparse table that are not zero, by row and by column. All are empty for a dense one."""

    row_starts: np.ndarray  # int64 (rows + 1,)
    cells: np.ndarray  # uint32: each one's place in a histogram
    column_starts: np.ndarray  # int64 (columns + 1,)
    rows: np.ndarray  # uint32: rising within a column
    codes: np.ndarray  # uint8


NONE_STORED = StoredCells(
    *(np.empty(0, kind) for kind in (np.int64, np.uint32, np.int64, np.uint32, np.uint8))
)


class Shard(NamedTuple):
    table: Codes  # uint8, by column
    bundled: np.ndarray  # uint8 (rows x bundles), by row, and then a spare word
    stored: StoredCells
    first_row: int  # among all shards' rows
    targets: np.ndarray  # float64
    weights: np.ndarray  # float64, or empty
    scores: np.ndarray  # float64 (outputs, rows)
    given: np.ndarray  # float64 (2, outputs, rows): a custom loss's gradients and Hessians; else of no rows
    packed: np.ndarray  # int64 (outputs, rows)
    scales: np.ndarray  # float64 (4,)
    members: np.ndarray  # uint32: the rows of each node, in two halves
    codes: np.ndarray  # uint32
    block: np.ndarray  # float64 (5, BLOCK)
    odds: np.ndarray  # float64 (outputs, BLOCK): for softmax


def new_shard(
    table: Codes,
    bundled: np.ndarray,
    stored: StoredCells,
    first_row: int,
    targets: np.ndarray,
    weights: np.ndarray,
    scores: np.ndarray,
    scales: np.ndarray,
    loss: int,
) -> Shard:
    padded = len(targets) + CODE_LANES
    return Shard(
        table,
        bundled,
        stored,
        first_row,
        targets,
        weights,
        scores,
        given=np.empty((2, len(scores), len(targets) if loss == GIVEN else 0)),
        packed=np.empty(scores.shape, np.int64),
        scales=scales,
        members=np.empty(2 * padded, np.uint32),
        codes=np.empty(padded, np.uint32),
        block=np.empty((5, BLOCK)),
        odds=np.empty((len(scores) if loss == SOFTMAX else 1, BLOCK)),
    )


class Plan(NamedTuple):
    """The tree being grown. One shard writes it, and all read it."""

    nodes: np.ndarray  # GROWN; `mean` is the step, and `weight` the Hessian
    totals: np.ndarray  # int64 (nodes, 2): each node's packed sum, and its best left child's
    slots: np.ndarray  # int64 (nodes,): where each node's histogram is
    waiting: np.ndarray  # int64: searched nodes whose rows have not moved yet
    applying: np.ndarray  # int64: those that move next
    searching: np.ndarray  # int64: the nodes whose histograms that yields
    free: np.ndarray  # int64: unused slots
    counts: np.ndarray  # int64 (5,)
    sets: np.ndarray  # uint64: room for a wide set at each node
    interactions: np.ndarray  # uint64 (nodes, words): the sets that hold every column above the node


def new_plan(nodes: int, width: int, slots: int, set_words: int, interaction_words: int = 0) -> Plan:
    """For a tree of up to `nodes`, of which `width` are applied at once."""

    def indices(*shape: int) -> np.ndarray:
        return np.empty(shape, np.int64)

    return Plan(
        nodes=np.empty(nodes, GROWN),
        totals=indices(nodes, 2),
        slots=indices(nodes),
        waiting=indices(nodes),
        applying=indices(width),
        searching=indices(2 * width),
        free=indices(slots),
        counts=indices(5),
        sets=np.empty(nodes * set_words, np.uint64),
        interactions=np.empty((nodes, interaction_words), np.uint64),
    )


class TreeBuffer(NamedTuple):
    """Finished trees, one after another."""

    nodes: np.ndarray
    stats: np.ndarray
    outputs: np.ndarray
    values: np.ndarray
    sizes: np.ndarray  # int64: each tree's nodes
    gains: np.ndarray  # float64 (rounds, columns)
    sets: np.ndarray  # uint64: wide sets of bins
    used: np.ndarray  # int64 (4,): nodes, entries, trees and words of sets
