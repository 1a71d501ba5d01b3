"""Reading a sparse table. Only the stored cells are added up: a column's zeros are what they leave of the node."""

import numpy as np

from ..runtime.jit import inline, kernel
from ..runtime.vectors import CODE_LANES
from .records import StoredCells
from .scores import PackedHistogram, holds_rows


@kernel
def fill_stored(
    members: np.ndarray, row_starts: np.ndarray, cells: np.ndarray, packed: np.ndarray, histogram: np.ndarray
) -> None:
    for i in range(len(members)):
        row = np.uint64(members[i])
        value = packed[row]
        if value:  # or else the row is not in this round's sample
            for place in range(np.uint64(row_starts[row]), np.uint64(row_starts[row + np.uint64(1)])):
                histogram[cells[place]] += value


@inline
def gather_stored(
    stored: StoredCells, feature: int, zero_code: int, members: np.ndarray, codes: np.ndarray
) -> None:
    """As `gather_padded`. The node's rows and the column's both rise, so one pass merges them."""
    place, end = stored.column_starts[feature], stored.column_starts[feature + 1]
    count, i = np.uint64(len(members)), np.uint64(0)
    for each in range(len(members)):
        codes[each] = zero_code
    while place < end and i < count:
        row = stored.rows[place]
        while i < count and members[i] < row:
            i += np.uint64(1)
        if i < count and members[i] == row:
            codes[i] = stored.codes[place]
        place += 1
    for lane in range(CODE_LANES):
        codes[len(members) + lane] = codes[0]


@inline
def list_stored(cells: np.ndarray, zero_code: int, histogram: PackedHistogram, order: np.ndarray) -> int:
    """As `list_codes`, from one column's cells. None are listed if too few are stored to fill a leaf."""
    stored = 0
    for code in range(len(cells)):
        stored += cells[code]
    if not holds_rows(stored, histogram.min_leaf, histogram):
        return 0
    count = np.uint64(0)
    for code in range(len(cells)):
        own = histogram.total - stored if code == zero_code else cells[code]
        order[count], histogram.sums[code] = code, own
        count += np.uint64(own != 0)
    return np.int64(count)
