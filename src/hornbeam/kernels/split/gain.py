"""What a split gains."""

from typing import Any

import numpy as np

from ..runtime.jit import inline

NO_GAIN = -1.0
BITS_PER_NAT = 1 / np.log(2)


@inline
def squared_gain(left_moment: Any, left_weight: Any, moment: Any, weight: Any) -> Any:
    """`weight` x the fall in squared error, for floats or vectors.

    That is sum(G^2 / H) over the children less the parent's, with one division and no cancellation.
    """
    contrast = left_moment * weight - moment * left_weight
    return contrast * contrast / (left_weight * (weight - left_weight))


@inline
def x_log_x(weight: float, table: np.ndarray) -> float:
    # Whole weights, the usual case, make entropy a look-up.
    if len(table):
        return table[np.uint64(np.int64(weight))]
    return weight * np.log(weight) if weight > 0 else 0.0


@inline
def two_class_entropy(weight: float, one_class: float, table: np.ndarray) -> float:
    """Weight x entropy in nats. Centring may have flipped the sign of `one_class`."""
    one_class = abs(one_class)
    return x_log_x(weight, table) - x_log_x(one_class, table) - x_log_x(weight - one_class, table)
