"""Adding up a node's rows by bucket, in floats: for any weights and any number of buckets."""

import numpy as np

from ..runtime.intrinsics import next_step
from ..runtime.jit import inline
from ..runtime.vectors import LANES, add_to, lane, load, splat, store, vector
from .records import ROWS
from .scratch import Scratch

END_OF_LIST = 0


@inline
def fill_histogram(keys: np.ndarray, rows: int, buckets: int, scratch: Scratch) -> int:
    """Add each row to its bucket, list the occupied buckets in `scratch.cuts.order` and return how many."""
    bins, i, count = scratch.bins, 0, 0
    while i < rows:
        add_to(bins, keys[i], vector(scratch.weights[i], scratch.moments[i], 1.0, 0.0))
        i = next_step(i)
    for bucket in range(buckets):
        scratch.cuts.order[np.uint64(count)] = bucket
        count += np.int64(lane(load(bins, bucket), ROWS) > 0)
    return count


@inline
def fill_class_histogram(keys: np.ndarray, rows: int, width: int, scratch: Scratch) -> None:
    """Add each row's weight to its bucket and class. A bucket is `width` vectors long."""
    i = 0
    while i < rows:
        cell = np.uint64(keys[i] * width * LANES + scratch.slots[i])
        scratch.class_bins[cell] += scratch.weights[i]
        i = next_step(i)


@inline
def link_rows(keys: np.ndarray, rows: int, buckets: int, scratch: Scratch) -> None:
    """List the rows of each dense rank, where buckets x classes would be too large to hold."""
    for bucket in range(buckets):
        scratch.first_row[bucket] = END_OF_LIST
    for i in range(rows):
        scratch.next_row[i] = scratch.first_row[keys[i]]
        scratch.first_row[keys[i]] = i + 1


@inline
def clear_histogram(order: np.ndarray, width: int, scratch: Scratch) -> None:
    position = 0
    while position < len(order):
        bucket, part = np.int64(order[position]), 0
        store(scratch.bins, bucket, splat(0.0))
        while part < width:
            store(scratch.class_bins, bucket * width + part, splat(0.0))
            part = next_step(part)
        position = next_step(position)
