"""The few lines that a curve becomes on a scorecard, and the round numbers between them."""

import math

import numpy as np

from . import constants as c
from .groupings import Grouping, joined
from .tables import Curve


def coarse(curve: Curve, values: np.ndarray, most: int, tidy: bool) -> Grouping:
    """With `tidy`, cuts move to round numbers."""
    (fine,) = curve.groupings
    order, alone = fine.in_order(values)
    weights, own = curve.weights[order], values[order] - np.average(values, weights=curve.weights)
    labels = joined(own[:, None], weights, alone, most, c.CARD_JOINING_ERROR * (weights @ own**2))
    labels[alone:] = alone + _without_small_lines(labels[alone:] - alone, own[alone:], weights[alone:])
    if tidy and not fine.is_set:
        labels[alone:] = alone + _at_round_cuts(fine, order[alone:], labels[alone:] - alone)
    return fine.regrouped(fine.spread_over_all(order, labels, labels[np.abs(own).argmin()]))


def _without_small_lines(labels: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each joins its likest neighbour."""
    while len(sizes := np.bincount(labels, weights)) > 1 and sizes.min() < c.SMALLEST_LINE * sizes.sum():
        steps = np.abs(np.diff(np.bincount(labels, weights * values) / np.maximum(sizes, 1e-300)))
        line, steps = int(sizes.argmin()), np.pad(steps, 1, constant_values=np.inf)
        labels = labels - (labels > line - (steps[line] <= steps[line + 1]))
    return labels


def _at_round_cuts(fine: Grouping, codes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Move each cut past a few rows, if that makes it shorter to write."""
    below = np.cumsum(fine.rows[codes]) / fine.rows[codes].sum()
    starts = np.zeros(len(codes), np.intp)
    for gap in np.flatnonzero(np.diff(labels)):
        reach = min(c.CUT_LEEWAY, below[gap] / 4, (1 - below[gap]) / 4)
        near = np.flatnonzero(np.abs(below[:-1] - below[gap]) <= reach)
        digits = map(_digits, round_cuts(fine, codes[near]))
        starts[1 + min(zip(digits, np.abs(near - gap), near, strict=True))[-1]] = 1
    return np.cumsum(starts)


def round_cuts(column: Grouping, codes: np.ndarray) -> tuple[float, ...]:
    """The roundest number that parts each code from the next. Amounts pile up on such numbers, so it may be one."""
    lows, highs = column.bins.highest[codes].tolist(), column.bins.lowest[codes + 1].tolist()
    return tuple(map(_roundest, column.cuts_after(codes), lows, highs))


def _roundest(cut: float, low: float, high: float) -> float:
    rounded = (float(f"{each:.{digits}e}") for digits in range(_digits(cut)) for each in (cut, low))
    return next((each for each in (0.0, *rounded) if low <= each < high and math.isfinite(each)), cut)


def _digits(value: float) -> int:
    return len(np.format_float_scientific(abs(value)).partition("e")[0].replace(".", "").rstrip("0"))
