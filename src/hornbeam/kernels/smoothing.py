"""Exponentially weighted sums along series that lie end to end."""

import numpy as np

from .runtime.jit import kernel


@kernel
def decayed_sums(values: np.ndarray, starts: np.ndarray, stride: int, decay: float, sums: np.ndarray) -> None:
    """Each value plus `decay` times the sum `stride` places before it; or after it, for a negative stride."""
    reach = abs(stride)
    for series in range(len(starts) - 1):
        size = starts[series + 1] - starts[series]
        place = starts[series] if stride > 0 else starts[series + 1] - 1
        for age in range(size):
            total = values[np.uint64(place)]
            if age >= reach:
                earlier = sums[np.uint64(place - stride)]
                # Left to fade through a long run of zeros, a sum would become subnormal, which is slow.
                total += decay * earlier if abs(earlier) > 1e-200 else 0.0
            sums[np.uint64(place)] = total
            place += 1 if stride > 0 else -1
