"""How far a forecast may miss, row by row, from how the past's forecasts missed."""

import numpy as np

from ...metrics.statistics import t_score, z_score
from ..views import Pairs
from .factors import Factors, shrunken_ratios
from .history import TINY, History

UNTRIED_MISS = 0.25
"""As a share of the forecast, where the past offers no trial at all."""
TRIALS_PER_SHAPE, MOST_SHAPES = 1500, 5
LARGEST_MISS = 8
"""In units of the expected miss. The cap keeps one wild row from setting the others' widths."""
RIDGE = 0.02


def reaches(
    history: History, factors: Factors, pairs: Pairs, forecasts: np.ndarray, trials: int, level: float
) -> tuple[np.ndarray, np.ndarray]:
    """How far below and above its forecast each interval goes. Below, it is infinite where zero is likely.

    The last `trials` of the pairs lie in the past. They are learnt from, and get no interval.
    """
    asked = len(forecasts) - trials
    if trials < 3:
        width = z_score(1 - level) * UNTRIED_MISS * np.maximum(forecasts[:asked], TINY)
        return width, width
    actual = history.values[pairs.targets[asked:]]
    errors = actual - forecasts[asked:]
    spreads = _spreads(history, factors, pairs, forecasts, np.abs(errors))
    # Errors that are large beside their forecast are skewed, so each such class has quantiles of its own.
    relative = spreads / (forecasts + TINY)
    count = min(max(trials // TRIALS_PER_SHAPE, 1), MOST_SHAPES)
    shapes = np.searchsorted(np.quantile(relative[asked:], np.arange(1, count) / count), relative)
    tail, scores = (1 - level) / 2, errors / spreads[asked:]
    below, above, is_often_zero = np.zeros((3, count))
    for shape in range(count):
        rows = shapes[asked:] == shape
        rows = rows if rows.any() else ~rows
        is_often_zero[shape] = np.mean(actual[rows] == 0) > tail
        # Where nothing can fall below the interval, all the misses are allowed above it.
        below[shape], above[shape] = np.quantile(
            scores[rows], [tail, 1 - tail * (1 + is_often_zero[shape] / 2)]
        )
    owners = history.panel.owners[pairs.origins[:asked]]
    shapes, spreads = shapes[:asked], spreads[:asked]
    # Few rows make the level itself unsure, and few in all the spread.
    spreads = spreads * np.sqrt(1 + 1 / history.counts[owners])
    spreads *= t_score(1 - level, int(history.counts.sum()) // 2) / z_score(1 - level)
    reaches_zero = (is_often_zero[shapes] > 0) & (history.panel.lows[owners] == 0)
    return np.where(reaches_zero, np.inf, -below[shapes].clip(max=0) * spreads), above[shapes].clip(
        0
    ) * spreads


def _spreads(
    history: History, factors: Factors, pairs: Pairs, forecasts: np.ndarray, misses: np.ndarray
) -> np.ndarray:
    """Each pair's expected miss: a regression on what all series share, then each one's own and each slot's."""
    owners, past = history.panel.owners[pairs.origins], slice(len(forecasts) - len(misses), None)
    fitted, observed = factors.level * factors.product, history.observed
    roughness = np.abs(factors.values - fitted) / np.sqrt(fitted) * observed
    usual, memory = history.means(roughness)[owners] + TINY, 2 * max([*history.cycles, 6])
    lately = history.runs.behind(roughness, memory)[pairs.origins] + usual
    lately /= history.runs.behind(observed * 1.0, memory)[pairs.origins] + 1
    steps = np.log(pairs.steps)
    design = np.column_stack(
        [
            np.log(forecasts + 0.02),
            np.log(history.scales[owners]),
            steps,
            np.minimum(steps, 1.5),
            np.log(lately.clip(0.1 * usual) / usual),
            np.abs(np.log((factors.dates * factors.holidays)[pairs.targets])).clip(max=0.3) * 5,
        ]
    )
    design = design.clip(design[past].min(axis=0) - 1, design[past].max(axis=0) + 1) - design[past].mean(
        axis=0
    )
    gram = design[past].T @ design[past] + (RIDGE * len(misses) + 5) * np.eye(design.shape[1])
    spreads = np.full(len(forecasts), misses.mean() + TINY)
    cells = [owners, *(history.slots(cycle)[pairs.targets] for cycle in history.cycles[:1])]
    # Trials overlap, so together they are worth no more than the rows behind them.
    worth = min(history.counts.sum() / len(misses), 1) / 3
    weights = np.append(np.zeros(past.start), np.full(len(misses), worth))
    padded = np.append(np.zeros(past.start), misses)

    def ratios() -> np.ndarray:
        return np.minimum(padded / spreads, LARGEST_MISS)

    for _ in range(5):
        moves = ratios()[past] - 1
        spreads = spreads * np.exp((design @ np.linalg.solve(gram, design[past].T @ moves)).clip(-1, 1))
        spreads *= ratios()[past].mean() + TINY
    for numbers in cells * 2:
        spreads = spreads * shrunken_ratios(numbers, ratios() * weights, weights)
    return spreads + TINY
