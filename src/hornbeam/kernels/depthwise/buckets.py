"""From one column of a node to a bucket number for each of its rows."""

import numpy as np

from ..runtime.intrinsics import bit, count_bits, next_step, select
from ..runtime.jit import inline
from ..runtime.vectors import lane_min, load, maximum, minimum, splat, store, vectors_for, where_above
from ..split.records import BUCKETS, MISSING
from .scratch import Scratch

SCALE_BITS = 25
UNIT_SCALE = 1 << SCALE_BITS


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
