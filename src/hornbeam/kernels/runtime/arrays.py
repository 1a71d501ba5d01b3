"""Arrays that start on a cache line, so that no vector straddles two."""

import numpy as np

CACHE_LINE = 64


def aligned_empty(size: int, dtype: type = np.float64) -> np.ndarray:
    return _aligned(np.empty(size + CACHE_LINE, dtype), size)


def aligned_zeros(size: int, dtype: type = np.float64) -> np.ndarray:
    return _aligned(np.zeros(size + CACHE_LINE, dtype), size)


def _aligned(padded: np.ndarray, size: int) -> np.ndarray:
    return padded[-padded.ctypes.data % CACHE_LINE // padded.itemsize :][:size]
