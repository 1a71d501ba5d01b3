"""What comes round each year: single days that stand out, and a slow swing.

A row's factor comes from the other years alone, so that its fit is no better than a forecast's will be.
"""

import numpy as np

from ..calendar import YEAR
from .history import TINY, History

SURE = 2.0
"""A day's effect counts from this many times its variance."""
SEEN_ONCE = 5.0
"""The same in proportion, for a day that only one other year bears out. It then gets half its effect."""
TRUST_PRIOR = 20.0
"""How much evidence, in variances, the belief that such days recur is worth."""
LEAST_FACTOR = 0.02
SWING_BINS = 52
SWING_WIDTH = 1.0
"""In bins."""
SWING_MEMORY = 2
"""In years: the half-life of another year's say."""
DOUBT = 2
"""The standard errors taken off the trust in the swing."""
FEWEST_YEARS = 1.05


def recurring_days(
    history: History, fitted: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The factors of named holidays, and those of other days of the year."""
    dates, panel = history.dates, history.panel
    found = [np.ones(len(fitted)), np.ones(len(fitted))]
    if (history.cutoffs - panel.starts[:-1]).max() < history.year / 2:
        return found[0], found[1]
    numberings = [(0, dates.holiday_anniversaries)] if history.holidays else []
    numberings += [(1, numbers) for numbers in dates.anniversaries]
    days = dates.day_places[history.moments]
    for is_pooled in (True, False)[: len(panel.names)]:
        # A unit is one day of all series, or of one.
        units = (
            days if is_pooled else np.cumsum((np.diff(days, prepend=-1) != 0) | (history.runs.ages == 0)) - 1
        )
        unit_days, unit_owners = np.zeros((2, units.max() + 1), np.int64)
        unit_days[units], unit_owners[units] = days, 0 if is_pooled else panel.owners
        actual = np.bincount(units, history.values * weights)
        expected = np.bincount(units, fitted * found[0] * found[1] * weights)
        effects = np.ones((2, len(actual)))
        for kind, numbers in numberings:
            effect = _from_other_years(numbers[unit_days], unit_owners, actual, expected, is_pooled)
            effects[kind] *= effect
            expected = expected * effect
        found = [each * effect[units] for each, effect in zip(found, effects, strict=True)]
    return found[0], found[1]


def _from_other_years(
    numbers: np.ndarray, owners: np.ndarray, actual: np.ndarray, expected: np.ndarray, is_pooled: bool
) -> np.ndarray:
    cells = owners * (numbers.max() + 2) + numbers + 1
    is_known, excess = (expected > 0) * 1.0, actual - expected
    squares = excess**2 / np.maximum(expected, TINY)
    years, size, gain, square = (
        np.bincount(cells, each)[cells] - each for each in (is_known, expected, excess, squares)
    )
    size = np.maximum(size, TINY)
    usual = (np.bincount(owners, squares) / np.maximum(np.bincount(owners, is_known), 1))[owners]
    # Years that disagree, as when one of them holds an outlier, make the effect less sure.
    variance = np.maximum(usual, (square - gain**2 / size) / np.maximum(years - 1, 1))
    doubt = SURE * np.where(years == 1, SEEN_ONCE, 1) * variance * size / (gain**2 + TINY)
    factors = np.maximum(1 + gain / size * np.maximum(1 - doubt**2, 0), LEAST_FACTOR)
    factors = np.where(years == 1, np.sqrt(factors), factors)
    moves = np.where((numbers >= 0) & (years > 0), factors - 1, 0)
    # How well the other years foretell each one says how far to trust them. Without that check, a day of all
    # series is trusted; one of a single series is not, since among so many days some stand out by chance.
    prior = TRUST_PRIOR * usual.mean() + TINY
    trust = np.clip((moves @ excess + prior * is_pooled) / (moves**2 @ expected + prior), 0, 1)
    return 1 + moves * trust * (is_pooled | (years > 1))


def yearly_swing(
    history: History, values: np.ndarray, product: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    panel, swing = history.panel, np.ones(len(values))
    is_long = history.cutoffs - panel.starts[:-1] >= FEWEST_YEARS * history.year
    if not history.year or not is_long.any():
        return swing
    weights = weights * history.each(is_long)
    expected = _yearly_level(history, values, product) * product * weights
    bins = history.dates.share_of_year[history.moments] * SWING_BINS
    actual = values * weights
    for is_pooled in (True, False)[: len(panel.names)]:
        groups = panel.owners * (not is_pooled)
        above, below = (_in_other_years(history, groups, bins, each) for each in (actual, expected * swing))
        # How well the other years foretell this one says how far to trust them.
        moves = (above - below) / (below + 1)
        size = expected * swing
        agreement = np.bincount(groups, moves * (actual - size))
        spread = np.bincount(groups, moves**2 * size)
        shared = max(agreement.sum() - DOUBT * np.sqrt(spread.sum()), 0) / (spread.sum() + TINY)
        trust = (
            (agreement - DOUBT * np.sqrt(spread) + shared * spread.mean()) / (spread + spread.mean() + TINY)
        ).clip(0, 1)
        swing = swing * np.maximum(1 + trust[groups] * moves, LEAST_FACTOR)
    return swing


def _in_other_years(history: History, groups: np.ndarray, bins: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each place, a sum over its group's places near the same time of year, in the other years."""
    along = np.floor((history.dates.clock / YEAR)[history.moments]).astype(np.int64)
    position = (along - along.min()) * SWING_BINS + bins
    lower = position.astype(np.int64)
    share = position - lower
    width = (lower.max() // SWING_BINS + 2) * SWING_BINS
    cells, size = groups * width + lower, (groups.max() + 1) * width
    grid = np.bincount(cells, values * (1 - share), size) + np.bincount(cells + 1, values * share, size)
    grid = grid.reshape(-1, width)
    offsets = np.arange(-3, 4)
    near = sum(
        np.exp(-0.5 * (offset / SWING_WIDTH) ** 2) * np.roll(grid, offset, axis=1) for offset in offsets
    )
    by_year = np.reshape(near, (len(grid), -1, SWING_BINS))
    apart = np.abs(np.subtract.outer(*[np.arange(by_year.shape[1])] * 2))
    others = (np.where(apart, 0.5 ** ((apart - 1) / SWING_MEMORY), 0) @ by_year).ravel()
    return others[cells] * (1 - share) + others[cells + 1] * share


def _yearly_level(history: History, values: np.ndarray, product: np.ndarray) -> np.ndarray:
    """The mean over the year around each place. Near either end it goes on as it last moved."""
    year, known = round(history.year), history.known
    above, below = (np.append(0, np.cumsum(each * known)) for each in (values, product))
    firsts = history.each(history.runs.starts)
    lasts = np.maximum(history.each(history.cutoffs) - year, firsts)

    def log_mean(starts: np.ndarray) -> np.ndarray:
        stops = np.minimum(starts + year, len(values))
        return np.log((above[stops] - above[starts] + 1e-3) / (below[stops] - below[starts] + 1e-3))

    wanted = np.arange(len(values)) - year // 2
    nearest = wanted.clip(firsts, lasts)
    inner = np.where(wanted < nearest, nearest + year // 2, nearest - year // 2).clip(firsts, lasts)
    level = log_mean(nearest)
    slope = (level - log_mean(inner)) / (np.abs(nearest - inner) + year / 50)
    return np.exp(level + (slope * np.abs(wanted - nearest)).clip(-1, 1))
