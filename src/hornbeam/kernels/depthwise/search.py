"""The best split of one node: which columns are tried, and in what order."""

from typing import Any

import numpy as np

from ..runtime.intrinsics import read_shared
from ..runtime.jit import inline
from ..runtime.random import random_below
from ..split.gain import NO_GAIN
from ..split.gather import gather
from ..split.records import BUCKETS, EVERY_VALUE, LEAF, Codes
from ..split.wide_sets import bin_count, is_wide, record_set, word_count
from .buckets import holds_missing
from .column import Candidate, choose_accumulators, try_column
from .records import Settings
from .scratch import Scratch
from .summary import Extent
from .wide import can_try_set, gather_buckets

PERFECT = 1 - 1e-9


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
    has tried one that varies and is no wide category, whose sets may all be refused. It ends early on a split
    that leaves no impurity.
    """
    rows, half = np.int64(node.rows), len(scratch.codes) >> 1
    node.gain, node.feature = NO_GAIN, LEAF
    perfect = node.impurity * node.weight * PERFECT
    sums = choose_accumulators(node, total, extent, settings, random_cuts, scratch)
    visited, tried, best_start, blur = 0, 0, half, 0
    while not read_shared(stop, 0):
        more = visited < settings.max_features or (tried == 0 and visited < table.columns)
        zooming = not (more and node.gain < perfect)
        cost = 0.0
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
            if is_wide(table, feature):
                if not can_try_set(table, feature, rows, scratch):
                    continue
                placed, cost = gather_buckets(table, feature, members, node, total, settings, scratch, codes)
                if not placed:
                    continue
                below, high = 0, BUCKETS - 1
            else:
                below, high = gather(table, feature, members, rows, codes)
                if high - below <= 1 and not (
                    high and table.has_missing[feature] and holds_missing(codes, rows)
                ):
                    known[0], known[1] = node.start, node.start + rows
                    continue
                tried += 1

        column = Candidate(feature, codes, below, high, zooming, cost)
        improved, drawn, shared = try_column(column, node, sums, table, settings, scratch)
        if improved and not zooming:
            node.feature, node.drawn, best_start, blur = feature, drawn, half - best_start, shared
            if is_wide(table, feature):
                bins = bin_count(table, feature)
                record_set(node, scratch.levels, bins, node.weight, scratch.sets, scratch.set_words[0])
    if node.feature != LEAF and is_wide(table, np.int64(node.feature)):
        scratch.set_words[0] += word_count(table, np.int64(node.feature))
    elif random_cuts and node.feature != LEAF:
        settle_drawn(node, table)
    return best_start
