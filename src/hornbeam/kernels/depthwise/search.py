"""The best split of one node."""

from typing import Any

import numpy as np

from ..runtime.intrinsics import bit, read_shared, select
from ..runtime.jit import inline
from ..runtime.random import random_below, random_unit
from ..runtime.vectors import LANES, lane, load, vector
from ..split.records import BUCKETS, EVERY_VALUE, LEAF, MISSING, SUM, WEIGHT, Codes, Scratch, Settings
from ..split.scan import (
    NO_GAIN,
    TIE,
    TINY_NODE,
    least_best,
    scan_classes,
    score_cuts,
    sort_levels,
    sum_buckets,
    sum_left_of,
    sum_pairs,
)
from .buckets import UNIT_SCALE, code_with_rank, gather, holds_missing, last_code_of, rank_densely, stretch
from .histogram import clear_histogram, fill_class_histogram, fill_histogram, link_rows
from .summary import Extent, padded
from .tally import HEAVIEST, pack_rows, tally_rows

LARGE_NODE = 128
MANY_VALUES = 256
"""A small node of an extra tree draws among this many by rank: finding a drawn value would miss the cache."""
MOST_CLASS_ORDERS = 8
"""An exact tree orders a category's levels by the share of each of this many classes."""
CELLS_PER_ROW = 8
"""With more class-histogram cells than this for each row, lists of rows are cheaper."""
PERFECT = 1 - 1e-9


@inline
def order_levels(
    order: np.ndarray, slot: int, node: Any, total: Any, settings: Settings, scratch: Scratch
) -> None:
    """Sort levels by their smoothed mean, or by their share of the class in `slot`."""
    by_class = node.classes > 2
    mean = (scratch.class_totals[slot] if by_class else lane(total, SUM)) / node.weight
    for position in range(len(order)):
        bucket = np.int64(order[position])
        level = load(scratch.bins, bucket)
        moment = lane(level, SUM)
        if by_class:
            moment = scratch.class_bins[bucket * padded(node.classes) * LANES + slot]
        key = (moment - mean * lane(level, WEIGHT)) / (lane(level, WEIGHT) + settings.level_smoothing)
        scratch.level_keys[position] = random_unit(scratch.random) if settings.random_cuts else key
    sort_levels(order, scratch.level_keys, scratch.level_order)


@inline
def record_levels(node: Any, order: np.ndarray, position: int) -> None:
    left, right = np.uint64(0), np.uint64(0)
    for i in range(len(order)):
        if i <= position:
            left |= bit(order[i])
        else:
            right |= bit(order[i])
    node.left_levels, node.right_levels = left, right


@inline
def try_few(
    codes: np.ndarray,
    has_missing: bool,
    direction: int,
    node: Any,
    total: Any,
    settings: Settings,
    scratch: Scratch,
) -> bool:
    """Search one column of a tiny node. Record a better split in `node`."""
    improved, rows = False, np.int64(node.rows)
    for attempt in range(2 if has_missing else 1):
        sum_pairs(codes, rows, EVERY_VALUE if attempt else MISSING, scratch)
        best, gain = score_cuts(rows, node, total, settings, direction, scratch.prefixes)
        if gain > node.gain * TIE and gain >= 0:
            key = least_best(best, rows, scratch.few_keys, scratch.prefixes)
            if key != MISSING:
                improved, node.gain, node.cut = True, gain, np.int64(key)
                node.missing_side = (1 if attempt else -1) if has_missing else 0
    return improved


@inline
def try_cut(
    codes: np.ndarray, cut: int, direction: int, node: Any, total: Any, settings: Settings, scratch: Scratch
) -> bool:
    """Score one cut of a column with no missing cell, which needs no histogram. Record a better split in `node`."""
    sum_left_of(cut, codes, np.int64(node.rows), scratch)
    _, gain = score_cuts(1, node, total, settings, direction, scratch.prefixes)
    improved = gain > node.gain * TIE and gain >= 0
    if improved:
        node.gain, node.cut, node.missing_side = gain, cut, 0
    return improved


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
    count: int,
    linked: bool,
    is_set: bool,
    direction: int,
    node: Any,
    total: Any,
    settings: Settings,
    scratch: Scratch,
) -> bool:
    """Search and clear a histogram. Record a better split in `node`, with its last left bucket as the cut."""
    width = padded(node.classes) if node.classes > 2 else 0
    # Each pass scans one ordering: missing cells first then last, or levels by one class's share.
    order = scratch.order[:count]
    has_missing = order[0] == MISSING
    passes = 2 if has_missing else 1
    if is_set:
        passes = min(node.classes, MOST_CLASS_ORDERS) if width and settings.exact else 1
    improved = False
    for attempt in range(passes):
        if is_set:
            slot = np.int64(random_below(scratch.random, node.classes)) if width and passes == 1 else attempt
            order_levels(order, slot, node, total, settings, scratch)
        elif attempt:
            order = scratch.order[1 : count + 1]
            order[count - 1] = MISSING
        if width:
            gain, position = scan_classes(order, node, total, settings, linked, scratch)
        else:
            sum_buckets(order, scratch.bins, scratch.prefixes)
            best, gain = score_cuts(count - 1, node, total, settings, direction, scratch.prefixes)
            if gain <= node.gain * TIE or gain < 0:
                continue
            position = np.int64(least_best(best, count - 1, scratch.prefixes.positions, scratch.prefixes))
        # "Is missing" turns up in both passes. The second states it with missing cells on the right.
        if gain > node.gain * TIE and gain >= 0 and (is_set or order[position] != MISSING):
            improved = True
            node.gain = gain
            only_missing = order[position + 1] == MISSING
            node.cut = EVERY_VALUE if only_missing else np.int64(order[position])
            node.missing_side = (1 if attempt else -1) if has_missing else 0
            if is_set:
                record_levels(node, order, position)
    clear_histogram(order, 0 if linked else width, scratch)
    return improved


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
def settle_drawn(node: Any, table: Codes) -> None:
    """Look up the value of a cut that was drawn by rank, now that it has won."""
    if node.drawn != node.drawn and not table.is_set[node.feature] and node.cut != EVERY_VALUE:
        node.drawn = table.highest[table.first_value[node.feature] + node.cut]


@inline
def next_feature(visited: int, settings: Settings, scratch: Scratch) -> int:
    features = scratch.features
    if settings.shuffle:
        other = np.uint64(visited) + random_below(scratch.random, len(features) - visited)
        features[visited], features[other] = features[other], features[visited]
    return np.int64(features[visited])


@inline
def find_split(
    node: Any,
    members: np.ndarray,
    total: Any,
    extent: Extent,
    table: Codes,
    settings: Settings,
    random_cuts: bool,
    scratch: Scratch,
    stop: np.ndarray,
) -> int:
    """Record the best split in `node` and return where that column's codes start in `scratch.codes`.

    As in scikit-learn, constant columns count toward `max_features`, but the search goes on until it
    has tried one that varies. It ends early on a split that leaves no impurity.
    """
    rows, half = np.int64(node.rows), len(scratch.codes) >> 1
    tiny = rows <= TINY_NODE and node.classes <= 2 and not random_cuts
    cuts_directly = node.classes <= 2 and random_cuts
    node.gain, node.feature = NO_GAIN, LEAF
    perfect = node.impurity * node.weight * PERFECT
    tallied = settings.whole_weights and extent.weight <= HEAVIEST and not (tiny or cuts_directly)
    unit, tallied_total = 0.0, total
    if tallied:
        unit, moment = pack_rows(node, extent, scratch)
        tallied_total = vector(node.weight, moment, rows, 0.0)
    visited, tried, best_start, blur = 0, 0, half, 0
    while not read_shared(stop, 0):
        more = visited < settings.max_features or (tried == 0 and visited < table.columns)
        drawn, zooming = np.nan, not (more and node.gain < perfect)
        if zooming:
            if blur == 0:
                break
            # Shared buckets only found the neighbourhood of the best cut, so spread them over that alone.
            feature = np.int64(node.feature)
            codes = scratch.codes[best_start:]
            reach = max(blur, BUCKETS // 2 - 2)
            below = max(node.cut - reach - 1, 0)
            high = node.cut + reach + 1
            blur = 0
        else:
            feature = next_feature(visited, settings, scratch)
            codes = scratch.codes[np.uint64(half - best_start) :]
            visited += 1
            known = scratch.constant_in[np.uint64(feature)]
            if (known[0] <= node.start) & (node.start + rows <= known[1]):
                continue
            below, high = gather(table, feature, members, rows, codes)
            if high - below <= 1 and not (high and table.has_missing[feature] and holds_missing(codes, rows)):
                known[0], known[1] = node.start, node.start + rows
                continue
            tried += 1

        is_set = table.is_set[feature]
        direction = np.int64(settings.monotone[feature])
        scale, ranked = UNIT_SCALE, False
        if tiny and not is_set:
            has_missing = table.has_missing[feature] and holds_missing(codes, rows)
            improved = try_few(codes, has_missing, direction, node, total, settings, scratch)
        elif cuts_directly and not is_set and not (table.has_missing[feature] and holds_missing(codes, rows)):
            cut, drawn = draw_cut(table, feature, rows, below + 1, high, scratch.random)
            improved = try_cut(codes, cut, direction, node, total, settings, scratch)
        else:
            keys, buckets = scratch.keys, BUCKETS
            if random_cuts and not is_set:
                cut, drawn = draw_cut(table, feature, rows, below + 1, high, scratch.random)
                below, high = cut - 1, cut + 1
            if is_set or (high < BUCKETS and not (random_cuts or zooming)):
                keys, below = codes, 0
            elif settings.exact and high - below >= BUCKETS:
                buckets = rank_densely(codes[:rows], below, high, scratch) + 1
                ranked = True
            else:
                scale = stretch(codes, rows, below, high, keys)
            if tallied and buckets <= BUCKETS:
                sums = tallied_total
                count, linked = tally_rows(keys, node, unit, scratch), False
            else:
                sums = total
                count, linked = fill_floats(keys, min(buckets, high + 1), node, scratch)
            improved = try_buckets(count, linked, is_set, direction, node, sums, settings, scratch)
            if improved and node.cut != EVERY_VALUE:
                node.cut = (
                    code_with_rank(codes, keys, node.cut) if ranked else last_code_of(node.cut, below, scale)
                )
        if improved and not zooming:
            node.feature, node.drawn, best_start = feature, drawn, half - best_start
            blurred = scale < UNIT_SCALE and rows >= LARGE_NODE and node.cut != EVERY_VALUE
            blur = (high - below) // (BUCKETS - 1) + 1 if blurred else 0
    if random_cuts and node.feature != LEAF:
        settle_drawn(node, table)
    return best_start
