"""From one column of a node to a bucket number for each of its rows."""

import numpy as np

from ..runtime.intrinsics import bit, count_bits, next_step, select
from ..runtime.jit import inline
from ..runtime.vectors import (
    CODE_LANES,
    lane_max,
    lane_min,
    load,
    maximum,
    minimum,
    pick,
    splat,
    store,
    where_above,
)
from ..split.records import BUCKETS, MISSING, Codes, Scratch

LONG_RUN = 128
SCALE_BITS = 25
UNIT_SCALE = 1 << SCALE_BITS


@inline
def vectors_for(rows: int) -> int:
    return (rows + CODE_LANES - 1) >> 3


@inline
def locate(table: Codes, feature: int, rows: int) -> tuple[np.uint64, int]:
    """A column's start and stride. Scattered rows cost a cache line each, so they read the copy stored by row."""
    if rows < table.by_row_below:
        return np.uint64(table.rows * table.columns + feature), table.columns
    return np.uint64(feature * table.rows), 1


@inline
def gather(table: Codes, feature: int, members: np.ndarray, rows: int, codes: np.ndarray) -> tuple[int, int]:
    """Copy out a column's codes. Return the code before the lowest value, and the highest code."""
    start, stride = locate(table, feature, rows)
    narrow, wide = table.narrow[start:], table.wide[start:]
    below, high, part = splat(0xFFFFFFFF), splat(MISSING), 0
    # A long, dense run is quicker copied cell by cell; a short one, assembled in a register.
    copied = rows > LONG_RUN and stride == 1 and not len(table.wide)
    while copied and part < vectors_for(rows):
        for i in range(CODE_LANES):
            codes[np.uint64(part * CODE_LANES + i)] = narrow[members[np.uint64(part * CODE_LANES + i)]]
        part = next_step(part)
    part = 0
    while part < vectors_for(rows):
        if copied:
            picked = load(codes, part)
        else:
            picked = (
                pick(wide, members, stride, part) if len(table.wide) else pick(narrow, members, stride, part)
            )
            store(codes, part, picked)
        # The missing code wraps round to the top, and so drops out of the minimum.
        below = minimum(below, picked - splat(1))
        high = maximum(high, picked)
        part = next_step(part)
    return np.int64(lane_min(below)), np.int64(lane_max(high))


@inline
def holds_missing(codes: np.ndarray, rows: int) -> bool:
    least, part = splat(1), 0
    while part < vectors_for(rows):
        least, part = minimum(least, load(codes, part)), next_step(part)
    return lane_min(least) == MISSING


@inline
def stretch(codes: np.ndarray, rows: int, below: int, high: int, keys: np.ndarray) -> int:
    """Spread the codes from `below` + 1 to `high` evenly over the buckets, and return the fixed-point scale.

    Values beyond that range join the first or last bucket. Bucket 0 is for missing cells.
    """
    scale = min(np.int64((BUCKETS - 1) * UNIT_SCALE / (high - below)), UNIT_SCALE)
    part = 0
    while part < vectors_for(rows):
        code = load(codes, part)
        step = minimum(maximum(code, splat(below + 1)), splat(high)) - splat(below)
        bucket = (step * splat(scale) + splat(UNIT_SCALE - 1)) >> splat(SCALE_BITS)
        store(keys, part, where_above(code, splat(MISSING), bucket, code))
        part = next_step(part)
    return scale


@inline
def last_code_of(bucket: int, below: int, scale: int) -> int:
    return below + np.int64(np.uint32(bucket << SCALE_BITS) // np.uint32(scale))


@inline
def rank_densely(codes: np.ndarray, below: int, high: int, scratch: Scratch) -> int:
    """Number the node's distinct values from 1 in `scratch.keys`, without sorting. Return how many.

    Each round marks the leading bits of every value in a bitmap and ranks them by counting marks; the
    next round appends six more bits to that rank. It stops once all rows are told apart.
    """
    keys = scratch.keys
    words = scratch.words
    word_ranks = scratch.word_ranks
    rows = len(codes)
    shift = 0
    while (high - below) >> shift >= 64 * (rows + 2):
        shift += 1
    size = ((high - below) >> shift >> 6) + 2
    for i in range(rows):
        # The first word is kept for missing cells, so they rank first in every round.
        keys[i] = select(codes[i] > 0, ((codes[i] - below) >> shift) + 64, 0)
    while True:
        words[0] = 1
        for i in range(rows):
            words[np.uint64(keys[i] >> 6)] |= bit(keys[i])
        distinct = 0
        for word in range(size):
            word_ranks[word] = distinct
            distinct += count_bits(words[word])
        step = min(shift, 6) if distinct <= rows else 0
        shift -= step
        for i in range(rows):
            word = np.uint64(keys[i] >> 6)
            rank = word_ranks[word] + count_bits(words[word] & (bit(keys[i]) - np.uint64(1)))
            digits = ((codes[i] - below) >> shift) & ((1 << step) - 1)
            keys[i] = select(codes[i] > 0, (np.int64(rank) << step) + digits, 0)
        for word in range(size):
            words[word] = 0
        if step == 0:
            store(keys[rows:], 0, splat(keys[0]))  # tallies read whole vectors, so no stale key may follow
            return distinct - 1
        size = ((distinct << step) >> 6) + 1


@inline
def code_with_rank(codes: np.ndarray, ranks: np.ndarray, rank: int) -> int:
    i = 0
    while ranks[i] != rank:
        i += 1
    return np.int64(codes[i])
