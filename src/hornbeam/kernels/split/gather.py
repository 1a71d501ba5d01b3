"""Reading one column's codes for the rows of a node."""

from typing import Any

import numpy as np

from ..runtime.intrinsics import eight_at, next_step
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
    vectors_for,
)
from .records import MISSING, Codes

LONG_RUN = 128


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
        a, b, c, d, e, f, g, h = eight_at(members, part * CODE_LANES)
        cells = (narrow[a], narrow[b], narrow[c], narrow[d], narrow[e], narrow[f], narrow[g], narrow[h])
        for i in range(CODE_LANES):
            codes[np.uint64(part * CODE_LANES + i)] = cells[i]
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
def swap_padding(members: np.ndarray, rows: int, padding: Any) -> Any:
    """Put a vector after a node's rows, so that loops need no tail, and return the one that was there."""
    after = members[np.uint64(rows) :]
    replaced = load(after, 0)
    store(after, 0, padding)
    return replaced


@inline
def gather_padded(table: Codes, feature: int, members: np.ndarray, rows: int, codes: np.ndarray) -> None:
    neighbours = swap_padding(members, rows, splat(members[0]))
    gather(table, feature, members, rows, codes)
    swap_padding(members, rows, neighbours)
