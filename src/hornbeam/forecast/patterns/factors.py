"""The factors by which cycles, inputs and dates move a series from its level, fitted in turn.

Each is found for all series together, and then for each alone as far as its own rows bear out.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from ..drivers import CYCLE, HOLIDAYS, YEARLY, Cause
from .history import TINY, History
from .yearly import recurring_days, yearly_swing

SWEEPS, NEWTON_STEPS = 3, 2
LEAST_FACTOR, LEAST_LEVEL = 1e-4, 1e-3
OUTLIER = 6
"""In units of a series' usual miss."""
WIDEST_PRECISION = 10
"""No series counts for more than this many typical ones, however smooth it is."""
LEVEL_MEMORY, SHORTEST_LEVEL_MEMORY = 4, 8
"""The level's half-life in cycles, and at least in steps. Within a day, half as many weeks are enough."""
QUICKER, BREAK = 10, 2.0
"""The level stays within this many usual distances of one with so much shorter a memory."""
CYCLE_MEMORY = 20
"""In cycles: the half-life of a row's say in the cycle's shape."""
CURVED_VALUES = 10
"""An input with this many distinct values may have a curved effect."""


@dataclass(frozen=True)
class Factors:
    """Each array has a value for each place."""

    cycle: np.ndarray
    inputs: list[np.ndarray]  # as logarithms, one for each of the history's
    holidays: np.ndarray
    dates: np.ndarray
    swing: np.ndarray  # the slow rise and fall over a year
    product: np.ndarray  # of all the above
    level: np.ndarray  # from both sides, so of no use for a forecast
    values: np.ndarray  # without outliers
    precision: np.ndarray


def find_factors(history: History) -> Factors:
    known, values = history.known, history.values
    half_life = max(
        max([1, *history.cycles]) * LEVEL_MEMORY / max(len(history.cycles), 1), SHORTEST_LEVEL_MEMORY
    )
    cycle, holidays, dates, swing, product = (np.ones(len(values)) for _ in range(5))
    inputs = [
        [_Slope(history, shape, half_life) for shape in _shapes(column, known)]
        for _, column in history.inputs
    ]

    def level_now(memory: float = half_life) -> np.ndarray:
        above, below = (history.runs.around(each * known, memory) for each in (values, product))
        return np.maximum((above + LEAST_LEVEL) / (below + LEAST_LEVEL), LEAST_LEVEL)

    def with_breaks(level: np.ndarray) -> np.ndarray:
        """A step to a new level, smoothed over, would be taken for a pattern."""
        quick = level_now(half_life / QUICKER)
        roots = np.sqrt(level + quick)
        reach = BREAK * history.each(history.means(np.abs(level - quick) / roots)) * roots
        return np.maximum(level.clip(quick - reach, quick + reach), LEAST_LEVEL)

    for sweep in range(SWEEPS):
        level = level_now()
        if sweep:
            values = _without_outliers(history, level * product)
            level = level_now()
        noise = history.means((values - level * product) ** 2 / (level * product)) + TINY
        precision = history.each(1 / np.maximum(noise, np.median(noise) / WIDEST_PRECISION))
        weights = precision * known
        sharp, product = with_breaks(level), product / cycle
        cycle = _cycle_factors(history, values, sharp * product, weights)
        product = product * cycle
        for slope in chain(*inputs):
            product = product * slope.refit(values, level * product, weights)
        if history.year and sweep >= SWEEPS - 2:
            product = product / swing
            swing = yearly_swing(history, values, product, weights)
            product = product * swing
            level = level_now()
            product = product / (holidays * dates)
            holidays, dates = recurring_days(history, level * product, weights)
            product = product * holidays * dates
    level = level_now()
    values = _without_outliers(history, level * product)
    return Factors(
        cycle=cycle,
        inputs=[np.sum([slope.effect for slope in slopes], axis=0) for slopes in inputs],
        holidays=holidays,
        dates=dates,
        product=product,
        swing=swing,
        level=with_breaks(level_now()),
        values=values,
        precision=precision,
    )


def named_factors(history: History, factors: Factors) -> Iterator[tuple[Cause, np.ndarray]]:
    yield CYCLE, factors.cycle
    yield YEARLY, factors.dates * factors.swing
    yield HOLIDAYS, factors.holidays
    for (cause, _), effect in zip(history.inputs, factors.inputs, strict=True):
        yield cause, np.exp(effect)


def _without_outliers(history: History, fitted: np.ndarray) -> np.ndarray:
    """A value far from its fit, among neighbours that are not, is brought back."""
    values, observed = history.values, history.observed
    roots = np.sqrt(fitted)
    misses = np.abs(values - fitted) / roots * observed
    # Zeros stay out of the usual miss, or every sale of a slow product would be an outlier.
    counted = history.known & (values > 0)
    counts = np.maximum(history.panel.totals(counted), 1)
    usual = np.full(len(values), np.inf)
    for _ in range(4):
        usual = history.each(
            np.sqrt(history.panel.totals(np.minimum(misses, 3 * usual) ** 2 * counted) / counts)
        )
    nearby = history.runs.around(misses, 1) / (history.runs.around(observed * 1.0, 1) + TINY)
    is_outlier = (misses > OUTLIER * usual) & (misses > 2 * nearby) & history.each(counts > OUTLIER)
    return np.where(is_outlier, np.maximum(fitted + np.sign(values - fitted) * usual * roots, 0), values)


def shrunken_ratios(cells: np.ndarray, actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Each row's cell's ratio of two sums, drawn toward 1 as far as chance explains how the cells differ.

    The rows are weighted so that a sum's variance is about its expected value.
    """
    above, below = np.bincount(cells, actual), np.bincount(cells, expected)
    excess = ((above - below) ** 2 / (below + TINY)).sum() - np.count_nonzero(below)
    prior = below.sum() / max(excess, TINY) + TINY
    return np.maximum((above + prior) / (below + prior), LEAST_FACTOR)[cells]


def _cycle_factors(
    history: History, values: np.ndarray, fitted: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    factors, panel = np.ones(len(values)), history.panel
    if not history.cycles:
        return factors
    for is_pooled in (True, False)[: len(panel.names)]:
        for cycle in history.cycles:
            cells = history.slots(cycle) + (0 if is_pooled else panel.owners * cycle)
            factors *= shrunken_ratios(cells, values * weights, fitted * factors * weights)
    factors /= history.each(panel.totals(factors) / history.runs.sizes)
    # A cycle's shape drifts over the years, so each place also learns from its slot in the cycles around it.
    actual, expected = values * weights, fitted * factors * weights
    above, below = (
        history.runs.around(each, CYCLE_MEMORY, history.cycles[-1]) for each in (actual, expected)
    )
    moves = (above - below) / (below + 1)
    trust = np.clip(moves @ (actual - expected) / (moves**2 @ expected + 1), 0, 1)
    return factors * np.maximum(1 + trust * moves, LEAST_FACTOR)


def _shapes(column: np.ndarray, known: np.ndarray) -> list[np.ndarray]:
    """An input as it is, and if it takes many values, the bend of a parabola through them."""
    seen = column[known][:: known.sum() // 5000 + 1]
    if len(np.unique(seen)) < CURVED_VALUES:
        return [column]
    inside = column.clip(seen.min(), seen.max())
    return [column, inside**2 - np.polyval(np.polyfit(seen, seen**2, 1), inside)]


class _Slope:
    """An input's effect on the logarithm, learnt from its moves about its own recent mean."""

    def __init__(self, history: History, column: np.ndarray, half_life: float) -> None:
        self.history, known = history, history.known
        self.centred = column - history.each(history.means(column))
        around = history.runs.around(self.centred * known, half_life)
        self.moves = self.centred - around / (history.runs.around(known * 1.0, half_life) + TINY)
        self.slopes = np.zeros(len(history.counts))
        self.effect = np.zeros(len(column))

    def refit(self, values: np.ndarray, fitted: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Take Newton's steps, and return the factor by which they change the fit."""
        totals, before = self.history.panel.totals, self.slopes
        weighted = weights * self.moves
        for _ in range(NEWTON_STEPS):
            # The level will absorb the input's slow part, so only its moves change the fit here.
            now = fitted * np.exp(self.history.each(self.slopes - before) * self.moves)
            curvature = totals(weighted * self.moves * now) + TINY
            pull = totals(weighted * (values - now)) + curvature * self.slopes
            shared = pull.sum() / curvature.sum()
            shared *= shared**2 / (shared**2 + 1 / curvature.sum())
            excess = ((pull - shared * curvature) ** 2 / curvature).sum() - np.count_nonzero(
                curvature > 2 * TINY
            )
            prior = curvature.sum() / max(excess, TINY)
            wanted = (pull + prior * shared) / (curvature + prior)
            reach = 1 / np.maximum(np.maximum.reduceat(np.abs(self.moves), self.history.runs.starts), TINY)
            self.slopes = self.slopes + (wanted - self.slopes).clip(-reach, reach)
        effect = (self.history.each(self.slopes) * self.centred).clip(
            np.log(LEAST_FACTOR), -np.log(LEAST_FACTOR)
        )
        change, self.effect = np.exp(effect - self.effect), effect
        return change
