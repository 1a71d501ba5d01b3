"""Searching a column with no histogram: every cut of a tiny node, or one drawn cut."""

from typing import Any

import numpy as np

from ..runtime.intrinsics import next_step
from ..runtime.jit import inline
from ..runtime.vectors import (
    CODE_LANES,
    LANES,
    as_floats,
    first_lanes,
    lane_sum,
    load,
    splat,
    store,
    where_above,
)
from ..split.cut import choose_cut
from ..split.records import EVERY_VALUE, MISSING
from .records import Settings
from .scores import criterion_of, score_sums
from .scratch import Scratch

TINY_NODE = 16


@inline
def sum_left_of(cut: int, codes: np.ndarray, rows: int, scratch: Scratch) -> None:
    """Fill `scratch.cuts` for one cut."""
    none, edge, part = splat(0.0), splat(np.float64(cut)), 0
    weight, moment, count = none, none, none
    while part * LANES < rows:
        keys = as_floats(load(codes[np.uint64(part * LANES) :], 0), 0)
        weights = where_above(keys, edge, none, load(scratch.weights, part))
        moment = moment + where_above(keys, edge, none, load(scratch.moments, part))
        weight, count = weight + weights, count + where_above(weights, none, splat(1.0), none)
        part = next_step(part)
    store(scratch.cuts.weights, 0, splat(lane_sum(weight)))
    store(scratch.cuts.moments, 0, splat(lane_sum(moment)))
    store(scratch.left_rows, 0, splat(lane_sum(count)))


@inline
def sum_pairs(codes: np.ndarray, rows: int, missing_key: int, scratch: Scratch) -> None:
    """Fill `scratch.cuts` for a cut after each row of a tiny node, where comparing all pairs beats a histogram."""
    keys = scratch.few_keys
    none = splat(0.0)
    part = 0
    for block in range(TINY_NODE // CODE_LANES):
        chosen = where_above(load(codes, block), splat(MISSING), load(codes, block), splat(missing_key))
        chosen = first_lanes(rows - block * CODE_LANES, chosen, splat(EVERY_VALUE))
        store(keys, 2 * block, as_floats(chosen, 0))
        store(keys, 2 * block + 1, as_floats(chosen, 1))
    while part * LANES < rows:
        cuts = load(keys, part)
        left_weight = none
        left_moment = none
        left_rows = none
        i = 0
        while i < rows:
            for step in range(LANES):
                key = splat(keys[i + step])
                left_weight = left_weight + where_above(key, cuts, none, splat(scratch.weights[i + step]))
                left_moment = left_moment + where_above(key, cuts, none, splat(scratch.moments[i + step]))
                left_rows = left_rows + where_above(key, cuts, none, splat(1.0))
            i = next_step(i + LANES - 1)
        store(scratch.cuts.weights, part, left_weight)
        store(scratch.cuts.moments, part, left_moment)
        store(scratch.left_rows, part, left_rows)
        part = next_step(part)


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
    criterion = criterion_of(node, total, settings, 0.0)
    for attempt in range(2 if has_missing else 1):
        sum_pairs(codes, rows, EVERY_VALUE if attempt else MISSING, scratch)
        best = score_sums(rows, node, total, settings, scratch)
        gain, key = choose_cut(best, rows, scratch.few_keys, direction, criterion, node.gain, scratch.cuts)
        if gain >= 0 and key != MISSING:
            improved, node.gain, node.cut = True, gain, key
            node.missing_side = (1 if attempt else -1) if has_missing else 0
    return improved


@inline
def try_cut(
    codes: np.ndarray, cut: int, direction: int, node: Any, total: Any, settings: Settings, scratch: Scratch
) -> bool:
    """Score one cut of a column with no missing cell. Record a better split in `node`."""
    sum_left_of(cut, codes, np.int64(node.rows), scratch)
    best = score_sums(1, node, total, settings, scratch)
    criterion = criterion_of(node, total, settings, 0.0)
    gain, _ = choose_cut(best, 1, scratch.cuts.positions, direction, criterion, node.gain, scratch.cuts)
    if gain >= 0:
        node.gain, node.cut, node.missing_side = gain, cut, 0
    return gain >= 0
