"""What a segment is worth: the log-likelihood gained by giving its rows their own mean, not the average."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

EDGE = 1e-4
"""Shares stay this far from 0 and 1, where their logarithms would be infinite."""
TAIL_SHARE = 0.9
TAIL_REACH = 2


class Side(NamedTuple):
    outcome: int  # the class whose rate is meant
    sign: int  # 1 for above the average, -1 for below

    @property
    def name(self) -> Literal["above", "below"]:
        return "above" if self.sign > 0 else "below"


@dataclass(frozen=True)
class Gain:
    average: float
    noise: float | None  # the variance of an amount; None for the share of a class

    def of(self, rows: np.ndarray | float, sums: np.ndarray | float, means: np.ndarray | float) -> np.ndarray:
        """The gain from predicting `means` for so many rows, whose signal adds up to `sums`."""
        if self.noise is not None:
            return np.asarray(
                (means - self.average) * (sums - rows * (means + self.average) / 2) / self.noise
            )
        shares = np.clip(means, EDGE, 1 - EDGE)
        return sums * np.log(shares / self.average) + (rows - sums) * np.log(
            (1 - shares) / (1 - self.average)
        )

    def variance(self, mean: float) -> float:
        return max(mean * (1 - mean), EDGE) if self.noise is None else self.noise

    def contrast(self, first: np.ndarray, second: np.ndarray) -> float:
        """By how many standard errors the mean of some rows exceeds that of others."""
        if not len(first) or not len(second):
            return 0.0
        pooled = (first.sum() + second.sum()) / (len(first) + len(second))
        error = np.sqrt(self.variance(pooled) * (1 / len(first) + 1 / len(second)))
        return float((first.mean() - second.mean()) / error)


def tamed(amounts: np.ndarray) -> np.ndarray:
    """On a unit scale, with each tail capped, so that a few giants neither make a rule nor hide one."""
    centred = amounts - np.median(amounts)
    low, high = (
        TAIL_REACH * np.quantile(tail, TAIL_SHARE) if len(tail) else 0.0
        for tail in (-centred[centred < 0], centred[centred > 0])
    )
    return np.clip(centred, -low, high) / (max(low, high) or 1.0)


def facing(values: np.ndarray, sign: int, is_class: bool) -> np.ndarray:
    """The values turned so that the side of interest is the high one."""
    return values if sign > 0 else is_class - values
