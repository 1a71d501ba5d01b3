"""Choosing a threshold that prints short, so that the printed cut is the real one."""

import numpy as np

from ..runtime.intrinsics import as_bits, select
from ..runtime.jit import inline

LARGEST = np.finfo(np.float64).max
EXACT_POWERS = 22
# Rounding to 10**e multiplies by one of these and divides by the other. Both are exact.
DIVISORS = 10.0 ** np.maximum(np.arange(-EXACT_POWERS, EXACT_POWERS + 1), 0)
MULTIPLIERS = DIVISORS[::-1].copy()
WINDOW = 0.1
"""The share of a gap, around the point aimed at, that is searched for a short decimal."""


@inline
def threshold_between(low: float, high: float, aim: float) -> float:
    """A value t with low <= t < high, near `aim` or, if that is NaN, near the middle."""
    if high == np.inf:
        return LARGEST if low == -np.inf else low
    if low == -np.inf:
        return -LARGEST if high > -LARGEST else low
    if not low <= aim < high:
        aim = low / 2 + high / 2
    if not aim < high:
        return low
    reach = (high / 2 - low / 2) * WINDOW
    # The binary exponent gives the decimal one to within a step, far faster than a logarithm.
    coarsest = np.int64(np.floor((np.int64(as_bits(reach) >> np.uint64(52)) - 1021) * 0.30103)) + 1
    chosen = aim
    if 2 - EXACT_POWERS <= coarsest <= EXACT_POWERS:
        for finer in (2, 1, 0):
            power = np.uint64(EXACT_POWERS + coarsest - finer)
            short = np.rint(aim * MULTIPLIERS[power] / DIVISORS[power]) * DIVISORS[power] / MULTIPLIERS[power]
            chosen = select((abs(short - aim) <= reach) & (low <= short) & (short < high), short, chosen)
    return chosen + 0.0  # never minus zero
