"""Adding up rows of bundled codes, a word of eight bundles at a time."""

import numpy as np

from ..runtime.intrinsics import WORD_BYTES, next_step, prefetch, word_at
from ..runtime.jit import inline, kernel

RUN = 128
"""Rows that are added together, word after word, so that eight bundles' cells stay in the nearest cache."""
AHEAD = 16
LINE_BYTES = 64
CACHED_BYTES = 2**18


@inline
def add_word(word: np.uint64, value: int, bundles: int, pitch: int, histogram: np.ndarray) -> None:
    for bundle in range(WORD_BYTES):
        if bundle < bundles:
            histogram[np.uint64(bundle * pitch) + ((word >> np.uint64(8 * bundle)) & np.uint64(255))] += value


@inline
def add_run(
    members: np.ndarray,
    bundled: np.ndarray,
    packed: np.ndarray,
    count: int,
    bundles: int,
    pitch: int,
    fetched: int,
    histogram: np.ndarray,
) -> None:
    """Add the first `bundles` of the first RUN rows, and fetch `fetched` bytes of each row before it is needed.

    A row is read before the one ahead of it is added: an add that waits for its address holds up later loads.
    """
    last, i = len(members) - 1, 0
    word, value = word_at(bundled, np.int64(members[0]) * count), packed[members[0]]
    while i < min(RUN - 1, last):
        i = next_step(i)
        if fetched:
            later = np.int64(members[np.uint64(min(i + AHEAD, last))])
            prefetch(bundled, later * count)
            prefetch(bundled, later * count + fetched - 1)
            prefetch(packed, later)
        next_word, next_value = word_at(bundled, np.int64(members[i]) * count), packed[members[i]]
        add_word(word, value, bundles, pitch, histogram)
        word, value = next_word, next_value
    add_word(word, value, bundles, pitch, histogram)


@kernel
def fill_bundles(
    members: np.ndarray,
    bundled: np.ndarray,
    packed: np.ndarray,
    count: int,
    pitch: int,
    histogram: np.ndarray,
) -> None:
    """`bundled` has `count` bytes for each row, and then a spare word."""
    for cell in range(len(histogram)):
        histogram[cell] = 0
    is_scattered = len(members) * 2 < len(packed) and len(bundled) > CACHED_BYTES
    for start in range(0, len(members), RUN):
        for first in range(0, count, WORD_BYTES):
            rows, own, cells, rest = (
                members[start:],
                bundled[first:],
                histogram[first * pitch :],
                count - first,
            )
            if is_scattered and first % LINE_BYTES == 0:
                add_run(rows, own, packed, count, rest, pitch, min(rest, LINE_BYTES), cells)
            elif rest < WORD_BYTES:
                add_run(rows, own, packed, count, rest, pitch, 0, cells)
            else:
                add_run(rows, own, packed, count, WORD_BYTES, pitch, 0, cells)
