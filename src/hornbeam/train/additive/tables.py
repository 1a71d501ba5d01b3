"""From the bags' fine tables to one small table for each term, centred and with its band."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...metrics.statistics import t_score, z_score
from ...model.terms import Term
from ..outcome import Outcome
from . import constants as c
from .groupings import NEXT_TO_NOTHING, Grouping, cell_weights, joined

BAND_MISSES = 0.05
EVERY_DECIMAL = 400
DIGITS = 3
"""Values keep this many digits below the spread of the scores, so that the printed value is the real one."""


@dataclass(frozen=True, eq=False)
class Curve:
    """A term as it was boosted: by bag, over the grid of its groupings."""

    groupings: tuple[Grouping, ...]
    by_bag: np.ndarray  # (bags, *grid, outputs)
    drift: np.ndarray  # (*grid, outputs): where more rounds would have taken the mean
    weights: np.ndarray  # (*grid)

    def mean_of(self, values: np.ndarray) -> np.ndarray:
        """Over the grid, which comes just before the last axis."""
        flat = values.reshape(*values.shape[: -1 - self.weights.ndim], self.weights.size, -1)
        return self.weights.ravel() @ flat / self.weights.sum()

    def centred(self) -> "Curve":
        means = self.mean_of(self.by_bag).reshape(len(self.by_bag), *[1] * self.weights.ndim, -1)
        return replace(self, by_bag=self.by_bag - means, drift=self.drift - self.mean_of(self.drift))

    @property
    def variance(self) -> float:
        """Of its values over the rows."""
        return float(self.mean_of(self.centred().by_bag.mean(axis=0) ** 2).sum())


def main_curves(columns: list[Grouping], tables: np.ndarray, outcome: Outcome) -> list[Curve]:
    """`tables` has each bag's, and last their drift."""
    curves = []
    for term, each in enumerate(columns):
        own = tables[:, term, : each.size].copy()
        curves.append(Curve((each,), own[:-1], own[-1], cell_weights((each,), outcome.weights)))
    return curves


def term_of(curve: Curve, share: float, outcome: Outcome) -> Term:
    """Each bag learnt from `share` of the rows. Their spread gives the error of their mean, as in a jackknife."""
    curve = curve.centred()
    inflation = share / (1 - share) if share < 1 else 0.0
    mean, weights = curve.by_bag.mean(axis=0), curve.weights + NEXT_TO_NOTHING * curve.weights.sum()
    allowed = c.JOINING_ERROR * inflation * curve.mean_of(curve.by_bag.var(axis=0)).sum() * weights.sum()
    joins = [
        _joins(each, np.moveaxis(mean, at, 0), np.moveaxis(weights, at, 0), allowed)
        for at, each in enumerate(curve.groupings)
    ]
    groupings = tuple(each.regrouped(join) for each, join in zip(curve.groupings, joins, strict=True))
    axes, entries = zip(*(each.axis() for each in groupings), strict=True)
    shape = [axis.size for axis in axes]
    cells = np.ravel_multi_index(
        np.ix_(*(own[join] for own, join in zip(entries, joins, strict=True))), shape
    ).ravel()
    members = (cells == np.arange(math.prod(shape))[:, None]) * weights.ravel()
    members /= members.sum(axis=1, keepdims=True)

    def by_entry(fine: np.ndarray) -> np.ndarray:
        return members @ fine.reshape(*fine.shape[: -1 - weights.ndim], len(cells), -1)

    by_bag = by_entry(curve.by_bag)
    values = by_bag.mean(axis=0)
    noise = t_score(BAND_MISSES, max(len(by_bag) - 1, 1)) * np.sqrt(inflation * by_bag.var(axis=0))
    # The band also allows for stopping early, and for the curve's slope within a range.
    slope = np.sqrt(3 * by_entry((mean - values[cells].reshape(mean.shape)) ** 2))
    rows = curve.weights if outcome.weights is None else cell_weights(curve.groupings, None)
    return Term(
        axes,
        values,
        errors=noise + slope + np.abs(by_entry(curve.drift)),
        rows=np.bincount(cells, rows.ravel()).astype(np.int64),
        weights=np.bincount(cells, curve.weights.ravel()) * outcome.weight_unit,
    )


def widened(term: Term, row_noise: np.ndarray, widest: float) -> Term:
    """The band of a line with few rows, made about as wide as those rows alone would leave it."""
    rows = term.rows[:, None]
    alone = np.minimum(z_score(BAND_MISSES) * row_noise / np.sqrt(np.maximum(rows, 1)), widest)
    return replace(term, errors=np.hypot(term.errors, alone * (1 - rows / c.FEW_LINE_ROWS).clip(min=0)))


def _joins(grouping: Grouping, values: np.ndarray, weights: np.ndarray, allowed: float) -> np.ndarray:
    """Each group's new one, along the first axis. What training never saw joins the one nearest the average."""
    weights = weights.reshape(len(weights), -1)
    across = np.sqrt(weights.sum(axis=0) / weights.sum())[:, None]
    lines = (values.reshape(*weights.shape, -1) * across).reshape(len(weights), -1)
    order, alone = grouping.in_order()
    labels = np.arange(len(order))
    if not grouping.is_set or weights.shape[1] > 1:  # on its own, each level keeps its entry
        labels = joined(lines[order], weights.sum(axis=1)[order], alone, c.MOST_RANGES, allowed)
    return grouping.spread_over_all(order, labels, labels[np.square(lines[order]).sum(axis=1).argmin()])


def decimals_for(terms: list[Term]) -> int:
    spread = math.hypot(*(term.strength for term in terms))
    return DIGITS - math.floor(math.log10(spread)) if spread else EVERY_DECIMAL


def rounded(values: np.ndarray, decimals: int) -> np.ndarray:
    """Python's rounding is exact at any size, and NumPy's is not."""
    return np.reshape([round(value, decimals) + 0.0 for value in values.ravel().tolist()], values.shape)
