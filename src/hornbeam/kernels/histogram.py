"""From one column of a node to its occupied buckets."""

import numpy as np

from .intrinsics import LANES, bit, count_bits, lane, load, lowest_bit, select, splat, store
from .jit import inline
from .records import BUCKETS, COPIES, WEIGHT, Codes, Scratch

SCALE_BITS = 31
UNIT_SCALE = 1 << SCALE_BITS
LARGE_NODE = 192
END_OF_LIST = 0


@inline
def gather_from(cells: np.ndarray, stride: int, rows: np.ndarray, codes: np.ndarray) -> tuple[int, int]:
    below = np.uint32(0xFFFFFFFF)
    high = np.uint32(0)
    for i in range(len(rows)):
        code = np.uint32(cells[np.uint64(rows[i]) * np.uint64(stride)])
        codes[i] = code
        # The missing code wraps round to the top, and so drops out of the minimum.
        before = np.uint32(code - np.uint32(1))
        below = select(before < below, before, below)
        high = select(code > high, code, high)
    return np.int64(below), np.int64(high)


@inline
def gather(table: Codes, feature: int, rows: np.ndarray, codes: np.ndarray) -> tuple[int, int]:
    """Copy out a column's codes. Return the code before the lowest value, and the highest code."""
    start, stride = feature * table.rows, 1
    if len(rows) < table.by_row_below:
        # Scattered rows cost a cache line each, so let that line serve all the columns.
        start, stride = table.rows * table.columns + feature, table.columns
    if len(table.wide):
        return gather_from(table.wide[start:], stride, rows, codes)
    return gather_from(table.narrow[start:], stride, rows, codes)


@inline
def stretch(span: int) -> int:
    """The fixed-point scale that fits `span` codes into the buckets after the missing one."""
    return UNIT_SCALE if span < BUCKETS else np.int64((BUCKETS - 1) * UNIT_SCALE / span)


@inline
def bucket_of(key: int, below: int, scale: int) -> int:
    step = np.int64(key) - below
    return (select(step > 0, step, 0) * scale + (UNIT_SCALE - 1)) >> SCALE_BITS


@inline
def last_key_of(bucket: int, below: int, scale: int) -> int:
    return below + np.int64(np.uint64(bucket << SCALE_BITS) // np.uint64(scale))


@inline
def clamp(codes: np.ndarray, low: int, high: int, keys: np.ndarray) -> None:
    """Merge all values up to `low`, and all from `high` on. Missing cells stay missing."""
    for i in range(len(codes)):
        code = np.int64(codes[i])
        keys[i] = select(code > 0, min(max(code, low), high), 0)


@inline
def rank_densely(codes: np.ndarray, below: int, high: int, scratch: Scratch) -> int:
    """Number the node's distinct values from 1 in `scratch.keys`, without sorting. Return how many.

    Each round marks the leading bits of every value in a bitmap and ranks them by counting marks; the
    next round appends six more bits to that rank. It stops once all rows are told apart.
    """
    keys, words, word_ranks = scratch.keys, scratch.words, scratch.word_ranks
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
            return distinct - 1
        size = ((distinct << step) >> 6) + 1


@inline
def fill_histogram(keys: np.ndarray, below: int, scale: int, buckets: int, scratch: Scratch) -> int:
    """Add each row to its bucket, list the occupied buckets in `scratch.order` and return how many.

    More than BUCKETS buckets are dense ranks, so all but the missing one are known to be occupied.
    """
    bins, order = scratch.bins, scratch.order
    spread = COPIES - 1 if len(keys) >= LARGE_NODE and buckets <= BUCKETS else 0
    occupied = np.uint64(0)
    for i in range(len(keys)):
        bucket = bucket_of(keys[i], below, scale)
        occupied |= bit(bucket)
        slot = bucket + (i & spread) * (BUCKETS + 1)
        store(bins, slot, load(bins, slot) + load(scratch.stats, i))
    if buckets > BUCKETS:
        first = 0 if lane(load(bins, 0), WEIGHT) > 0 else 1
        for position in range(buckets - first):
            order[position] = position + first
        return buckets - first
    count = 0
    while occupied:
        bucket = lowest_bit(occupied)
        occupied &= occupied - np.uint64(1)
        order[np.uint64(count)] = bucket
        count += 1
        if spread:
            for copy in range(1, COPIES):
                store(bins, bucket, load(bins, bucket) + load(bins, bucket + copy * (BUCKETS + 1)))
                store(bins, bucket + copy * (BUCKETS + 1), splat(0.0))
    return count


@inline
def fill_class_histogram(keys: np.ndarray, below: int, scale: int, width: int, scratch: Scratch) -> None:
    """Add each row's weight to its bucket and class. A bucket is `width` vectors long."""
    for i in range(len(keys)):
        cell = bucket_of(keys[i], below, scale) * width * LANES + scratch.slots[i]
        scratch.class_bins[np.uint64(cell)] += scratch.stats[i * LANES + WEIGHT]


@inline
def link_rows(keys: np.ndarray, buckets: int, scratch: Scratch) -> None:
    """List the rows of each dense rank, where buckets x classes would be too large to hold."""
    for bucket in range(buckets):
        scratch.first_row[bucket] = END_OF_LIST
    for i in range(len(keys)):
        scratch.next_row[i] = scratch.first_row[keys[i]]
        scratch.first_row[keys[i]] = i + 1


@inline
def clear_histogram(order: np.ndarray, width: int, scratch: Scratch) -> None:
    for position in range(len(order)):
        bucket = np.int64(order[position])
        store(scratch.bins, bucket, splat(0.0))
        for part in range(width):
            store(scratch.class_bins, bucket * width + part, splat(0.0))
