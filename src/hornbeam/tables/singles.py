"""Float32 numbers that stand for short decimals. Stored in one, 0.3 is a little above 0.3."""

import numpy as np

SINGLE_DIGITS = 2**23
"""Decimals whose digits stay below this are all different as float32."""
SCALES = 10.0 ** np.arange(7)
"""For each number of decimal places that is tried."""
SINGLES_GLANCED_AT = 16
SINGLES_TRIED = 1000
CACHED_ROWS = 2**14


def as_decimals(values: np.ndarray) -> np.ndarray:
    """As float64, with each cell that is the float32 of a short decimal as that decimal. Others stay as they are."""
    widened = values.astype(np.float64)
    for start in range(0, len(widened), CACHED_ROWS):
        part = widened[start : start + CACHED_ROWS]
        places = np.greater.outer(SINGLE_DIGITS / SCALES[1:], np.abs(part)).sum(axis=0, dtype=np.uint8)
        scales = SCALES.take(places)
        with np.errstate(over="ignore"):
            decimals = np.rint(part * scales) / scales
            np.copyto(part, decimals, where=decimals.astype(np.float32) == part)
    return widened


def are_decimals(singles: np.ndarray) -> bool:
    """Whether a column of float32 was rounded to a few places, and is not whole or in full precision."""
    for count in (SINGLES_GLANCED_AT, SINGLES_TRIED):
        probe = singles[:count][np.isfinite(singles[:count])].astype(np.float64)
        digits = np.rint(probe * SCALES[:, None])
        is_short = ((digits / SCALES[:, None]).astype(np.float32) == probe) & (abs(digits) < SINGLE_DIGITS)
        if not (fits := is_short.all(axis=1)).any():
            return False
    return not fits[0]
