"""Searching one column of a node, with the accumulator that is quickest for it."""

from typing import Any, NamedTuple

import numpy as np

from ..runtime.intrinsics import select
from ..runtime.jit import inline
from ..runtime.random import random_below, random_unit
from ..runtime.vectors import LANES, vector
from ..split.cut import best_cut
from ..split.records import BUCKETS, EVERY_VALUE, Codes
from ..split.wide_sets import is_wide
from .buckets import UNIT_SCALE, code_with_rank, holds_missing, last_code_of, rank_densely, stretch
from .direct import TINY_NODE, try_cut, try_few
from .histogram import clear_histogram, fill_class_histogram, fill_histogram, link_rows
from .records import Settings
from .scores import Histogram, criterion_of
from .scratch import Scratch
from .summary import Extent, padded
from .tally import HEAVIEST, pack_rows, tally_rows

LARGE_NODE = 128
MANY_VALUES = 256
"""A small node of an extra tree draws among this many by rank: finding a drawn value would miss the cache."""
MOST_CLASS_ORDERS = 8
"""An exact tree orders a category's levels by the share of each of this many classes."""
CELLS_PER_ROW = 8
"""With more class-histogram cells than this for each row, lists of rows are cheaper."""


class Accumulators(NamedTuple):
    """Which ways of adding up suit a node."""

    total: Any
    random_cuts: bool
    direct: bool  # thresholds need no histogram
    tallied: bool  # the rows are packed into integers
    unit: float  # of a packed moment
    tallied_total: Any


class Candidate(NamedTuple):
    """One column of a node."""

    feature: Any
    codes: np.ndarray
    below: int  # the codes to tell apart are from below + 1 to high
    high: int
    zoomed: bool  # whether other codes lie outside those
    cost: float  # taken off a split's gain


@inline
def choose_accumulators(
    node: Any, total: Any, extent: Extent, settings: Settings, random_cuts: bool, scratch: Scratch
) -> Accumulators:
    direct = node.classes <= 2 and (random_cuts or node.rows <= TINY_NODE)
    tallied = settings.whole_weights and extent.weight <= HEAVIEST and not direct
    unit, moment = pack_rows(node, extent, scratch) if tallied else (0.0, 0.0)
    return Accumulators(
        total, random_cuts, direct, tallied, unit, vector(node.weight, moment, node.rows, 0.0)
    )


@inline
def draw_cut(
    table: Codes, feature: int, rows: int, low: int, high: int, state: np.ndarray
) -> tuple[int, float]:
    """A threshold drawn evenly between the node's extremes, and the last code at or under it."""
    if rows <= LARGE_NODE and high - low >= MANY_VALUES:
        return low + np.int64(random_below(state, high - low)), np.nan
    values = table.highest[table.first_value[feature] :]
    share = random_unit(state)
    drawn = values[low] * (1 - share) + values[high] * share
    if not abs(drawn) < np.inf:
        return low + np.int64(share * (high - low)), np.nan
    while high - low > 1:
        middle = (low + high) >> 1
        is_under = values[middle] <= drawn
        low, high = select(is_under, middle, low), select(is_under, high, middle)
    return low, drawn


@inline
def fill_floats(keys: np.ndarray, buckets: int, node: Any, scratch: Scratch) -> tuple[int, bool]:
    """Return how many buckets are occupied, and whether their classes are kept as lists of rows."""
    rows = np.int64(node.rows)
    width = padded(node.classes) if node.classes > 2 else 0
    affordable = min(CELLS_PER_ROW * rows, len(scratch.class_bins))
    linked = buckets > BUCKETS and buckets * width * LANES > affordable
    if linked:
        link_rows(keys, rows, buckets, scratch)
    elif width:
        fill_class_histogram(keys, rows, width, scratch)
    return fill_histogram(keys, rows, buckets, scratch), linked


@inline
def try_buckets(
    keys: np.ndarray,
    buckets: int,
    is_set: bool,
    direction: int,
    cost: float,
    node: Any,
    sums: Accumulators,
    settings: Settings,
    scratch: Scratch,
) -> bool:
    """Fill, search and clear a histogram. Record a better split in `node`, with its last left bucket as the cut."""
    if sums.tallied and buckets <= BUCKETS:
        total = sums.tallied_total
        count, linked = tally_rows(keys, node, sums.unit, scratch), False
    else:
        total = sums.total
        count, linked = fill_floats(keys, buckets, node, scratch)
    orderings, first_slot = np.int64(is_set), 0
    if is_set and node.classes > 2:
        if settings.exact:
            orderings = np.int64(min(node.classes, MOST_CLASS_ORDERS))
        else:
            first_slot = np.int64(random_below(scratch.random, node.classes))
    histogram = Histogram(node, total, linked, first_slot, settings, scratch)
    criterion = criterion_of(node, total, settings, cost)
    improved = best_cut(histogram, count, orderings, direction, criterion, node, scratch.cuts)
    width = padded(node.classes) if node.classes > 2 and not linked else 0
    clear_histogram(scratch.cuts.order[:count], width, scratch)
    return improved


@inline
def try_column(
    column: Candidate, node: Any, sums: Accumulators, table: Codes, settings: Settings, scratch: Scratch
) -> tuple[bool, float, int]:
    """Record a better split in `node`, and say whether there was one.

    Also return the threshold if it was drawn, and how many codes shared each bucket if a closer look would pay.
    """
    feature, codes, below, high, zoomed, cost = column
    random_cuts = sums.random_cuts
    rows, is_set = np.int64(node.rows), table.is_set[feature]
    is_number = not (is_set or is_wide(table, feature))
    direction = np.int64(settings.monotone[feature])
    cut, drawn = 0, np.nan
    if random_cuts and is_number:
        cut, drawn = draw_cut(table, feature, rows, below + 1, high, scratch.random)
    if sums.direct and is_number:
        has_missing = table.has_missing[feature] and holds_missing(codes, rows)
        if not random_cuts:
            return try_few(codes, has_missing, direction, node, sums.total, settings, scratch), drawn, 0
        if not has_missing:
            return try_cut(codes, cut, direction, node, sums.total, settings, scratch), drawn, 0

    keys, buckets, scale, ranked = scratch.keys, BUCKETS, UNIT_SCALE, False
    if random_cuts and is_number:
        below, high = cut - 1, cut + 1
    if not is_number or (high < BUCKETS and not (random_cuts or zoomed)):
        keys, below = codes, 0
    elif settings.exact and high - below >= BUCKETS:
        buckets, ranked = rank_densely(codes[:rows], below, high, scratch) + 1, True
    else:
        scale = stretch(codes, rows, below, high, keys)
    improved = try_buckets(
        keys, min(buckets, high + 1), is_set, direction, cost, node, sums, settings, scratch
    )
    if not improved or node.cut == EVERY_VALUE:
        return improved, drawn, 0
    node.cut = code_with_rank(codes, keys, node.cut) if ranked else last_code_of(node.cut, below, scale)
    is_blurred = scale < UNIT_SCALE and rows >= LARGE_NODE
    return True, drawn, (high - below) // (BUCKETS - 1) + 1 if is_blurred else 0
