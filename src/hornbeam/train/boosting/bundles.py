"""Laying a coded table out by row, as the kernels add it up."""

import numpy as np

from ...kernels.levelwise.records import NONE_STORED, Bundles, StoredCells
from ...kernels.runtime.intrinsics import WORD_BYTES
from ..binning.bins import BYTE_VALUES
from ..binning.coded_table import CodedTable
from ..binning.sparse import SparseTable

BYTE = BYTE_VALUES + 1
ROWS_PER_CELL = 200
"""Sharing a byte makes a node's search longer, which only many rows repay."""
BUNDLING_ROWS = 2**14


def bundle_columns(table: CodedTable, rows: int, features: np.ndarray) -> Bundles:
    """A column that is not among `features` has no place value, and so costs nothing."""
    codes, zero_code = table.codes, np.empty(0, np.int64)
    if isinstance(table, SparseTable):
        features, zero_code = features[:0], table.zero_code
    first_code = 1 - codes.has_missing.astype(np.int64)
    radix = np.maximum(np.diff(codes.first_value) - first_code, 1)
    bundle = np.zeros_like(radix)
    stride = np.zeros_like(radix)
    sizes = [1]
    for column in features[np.argsort(radix[features], kind="stable")]:
        if sizes[-1] > 1 and sizes[-1] * radix[column] > min(BYTE, rows // ROWS_PER_CELL):
            sizes.append(1)
        bundle[column], stride[column] = len(sizes) - 1, sizes[-1]
        sizes[-1] *= int(radix[column])
    # An odd number of cache lines, so that the bundles' busiest cells do not evict each other.
    pitch = int(8 * (-(-max(sizes) // 8) | 1))
    return Bundles(
        count=len(sizes),
        pitch=pitch,
        bundle=bundle,
        stride=stride,
        radix=radix,
        first_code=first_code,
        sizes=np.array(sizes),
        zero_code=zero_code,
    )


def lay_out(table: CodedTable, rows: slice, bundles: Bundles) -> tuple[np.ndarray, StoredCells]:
    """Some rows' bundled bytes and stored cells."""
    if not isinstance(table, SparseTable):
        return _bundled(table.by_column[:, rows], bundles), NONE_STORED
    size = rows.stop - rows.start
    by_column = table.stored if size == table.codes.rows else table.stored[rows]
    by_row = by_column.tocsr()
    cells = table.codes.first_value.astype(np.uint32)[by_row.indices]
    cells += by_row.data
    return np.zeros(size + WORD_BYTES, np.uint8), StoredCells(
        row_starts=by_row.indptr.astype(np.int64),
        cells=cells,
        column_starts=by_column.indptr.astype(np.int64),
        rows=by_column.indices.astype(np.int32, copy=False).view(np.uint32),
        codes=by_column.data,
    )


def _bundled(by_column: np.ndarray, bundles: Bundles) -> np.ndarray:
    """Each row's bundles and then a spare word, from (columns, rows) codes."""
    rows = by_column.shape[1]
    flat = np.zeros(rows * bundles.count + WORD_BYTES, np.uint8)
    bundled = flat[:-WORD_BYTES].reshape(rows, bundles.count)
    for start in range(0, rows, BUNDLING_ROWS):
        some = slice(start, start + BUNDLING_ROWS)
        digits = by_column[:, some] - bundles.first_code.astype(np.uint8)[:, None]
        digits *= bundles.stride.astype(np.uint8)[:, None]
        joined = np.zeros((bundles.count, digits.shape[1]), np.uint8)
        for column, bundle in enumerate(bundles.bundle.tolist()):
            joined[bundle] += digits[column]
        bundled[some] = joined.T
    return flat
