"""Gains as shares of the whole."""

import numpy as np


def shares(gains: np.ndarray) -> np.ndarray:
    total = gains.sum()
    return gains / total if total > 0 else gains
