"""The best split of one node."""

from typing import Any

import numpy as np

from .histogram import (
    LARGE_NODE,
    UNIT_SCALE,
    clamp,
    clear_histogram,
    fill_class_histogram,
    fill_histogram,
    gather,
    last_key_of,
    link_rows,
    rank_densely,
    stretch,
)
from .intrinsics import LANES, bit, lane, load, read_shared
from .jit import inline
from .records import BUCKETS, LEAF, MISSING, SUM, WEIGHT, Codes, Scratch, Settings
from .sampling import random_below, random_unit
from .scan import NO_GAIN, TIE, scan_classes, scan_sums, sort_levels
from .summary import padded

MOST_CLASS_ORDERS = 8
"""An exact tree orders a category's levels by the share of each of this many classes."""
CELLS_PER_ROW = 8
"""With more class-histogram cells than this for each row, lists of rows are cheaper."""
PERFECT = 1 - 1e-9
EVERY_VALUE = 2**31 - 1
"""The cut of a split that sends only missing cells right."""


@inline
def order_levels(order: np.ndarray, slot: int, node: Any, total: Any, settings: Settings, scratch: Scratch) -> None:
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
def try_keys(
    keys: np.ndarray,
    below: int,
    span: int,
    is_set: bool,
    direction: int,
    node: Any,
    total: Any,
    settings: Settings,
    scratch: Scratch,
) -> bool:
    """Search keys that lie in `below` + 1 .. `below` + `span`. Record a better split in `node`."""
    scale = UNIT_SCALE if settings.exact else stretch(span)
    buckets = span + 1 if settings.exact else BUCKETS
    count = fill_histogram(keys, below, scale, buckets, scratch)
    width = padded(node.classes) if node.classes > 2 else 0
    cells = buckets * width * LANES
    linked = buckets > BUCKETS and cells > min(CELLS_PER_ROW * len(keys), len(scratch.class_bins))
    if linked:
        link_rows(keys, buckets, scratch)
    elif width:
        fill_class_histogram(keys, below, scale, width, scratch)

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
            gain, position = scan_sums(order, scratch.bins, node, total, settings, direction)
        # "Is missing" turns up in both passes. The second states it with missing cells on the right.
        if gain > node.gain * TIE and gain >= 0 and (is_set or order[position] != MISSING):
            improved = True
            node.gain = gain
            only_missing = order[position + 1] == MISSING
            node.cut = EVERY_VALUE if only_missing else last_key_of(order[position], below, scale)
            node.missing_side = (1 if attempt else -1) if has_missing else 0
            if is_set:
                record_levels(node, order, position)
    clear_histogram(order, 0 if linked else width, scratch)
    return improved


@inline
def draw_cut(table: Codes, feature: int, low: int, high: int, state: np.ndarray) -> tuple[int, float]:
    """A threshold drawn evenly between the node's extremes, and the last code at or under it."""
    values = table.highest[table.first_value[feature] :]
    share = random_unit(state)
    drawn = values[low] * (1 - share) + values[high] * share
    if not abs(drawn) < np.inf:
        return low + np.int64(share * (high - low)), np.nan
    while high - low > 1:
        middle = (low + high) >> 1
        if values[middle] <= drawn:
            low = middle
        else:
            high = middle
    return low, drawn


@inline
def code_with_key(codes: np.ndarray, keys: np.ndarray, key: int) -> int:
    i = 0
    while keys[i] != key:
        i += 1
    return np.int64(codes[i])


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
    rows: np.ndarray,
    total: Any,
    table: Codes,
    settings: Settings,
    scratch: Scratch,
    stop: np.ndarray,
) -> int:
    """Record the best split in `node` and return where that column's codes start in `scratch.codes`.

    As in scikit-learn, constant columns count toward `max_features`, but the search goes on until it
    has tried one that varies. It ends early on a split that leaves no impurity.
    """
    size, half = len(rows), len(scratch.codes) >> 1
    codes, best_codes, keys = scratch.codes[:size], scratch.codes[half : half + size], scratch.keys[:size]
    node.gain, node.feature = NO_GAIN, LEAF
    perfect = node.impurity * node.weight * PERFECT
    visited, tried, best_span, best_start = 0, 0, 0, half
    while not read_shared(stop, 0):
        drawn, ranked, zoomed = np.nan, False, False
        more = visited < settings.max_features or (tried == 0 and visited < table.columns)
        if more and node.gain < perfect:
            feature = next_feature(visited, settings, scratch)
            visited += 1
            known = scratch.constant_in[feature]
            if (known[0] <= node.start) & (node.start + size <= known[1]):
                continue
            below, high = gather(table, feature, rows, codes)
            span = high - below
            if high == MISSING or (span == 1 and not (table.has_missing[feature] and holds_missing(codes))):
                known[0], known[1] = node.start, node.start + size
                continue
            tried += 1
            source = codes
            if table.is_set[feature]:
                below, span = 0, high
            elif settings.random_cuts:
                cut, drawn = draw_cut(table, feature, below + 1, high, scratch.random)
                clamp(codes, cut, cut + 1, keys)
                source, below, span = keys, cut - 1, 2
            elif settings.exact and span >= BUCKETS:
                source, below, span, ranked = keys, 0, rank_densely(codes, below, high, scratch), True
        elif best_span >= BUCKETS and size >= LARGE_NODE and not settings.exact and node.cut != EVERY_VALUE:
            # Buckets only found the neighbourhood of the best cut, so spread them over that alone.
            feature, reach = np.int64(node.feature), max(best_span // (BUCKETS - 1) + 1, BUCKETS // 2 - 2)
            below = max(node.cut - reach - 1, 0)
            span, best_span = node.cut + reach + 1 - below, 0
            clamp(best_codes, below + 1, below + span, keys)
            source, zoomed = keys, True
        else:
            break
        is_set, direction = table.is_set[feature], np.int64(settings.monotone[feature])
        if try_keys(source, below, span, is_set, direction, node, total, settings, scratch) and not zoomed:
            if ranked and node.cut != EVERY_VALUE:
                node.cut = code_with_key(codes, keys, node.cut)
            node.feature, node.drawn, best_span = feature, drawn, span
            codes, best_codes, best_start = best_codes, codes, half - best_start
    return best_start


@inline
def holds_missing(codes: np.ndarray) -> bool:
    found = False
    for i in range(len(codes)):
        found |= codes[i] == MISSING
    return found
