"""How far two groups' rates differ, and whether sampling alone could have done it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..metrics.statistics import share_of, t_score
from .rates import Estimate, GroupRates

FALSE_ALARMS = 0.05
"""The share of audits of groups that are alike which may report any gap at all."""
TAIL_DEVIATIONS = 12


@dataclass(frozen=True)
class Gap:
    difference: float  # the group less the reference
    ratio: float
    noise: float  # where sampling ceases to explain a difference in this direction, given all the comparisons made
    beyond_noise: bool
    widest_plausible: float  # the far end of the 95% interval of the difference


def gap_between(group: Estimate, reference: Estimate, comparisons: int) -> Gap:
    difference = group.value - reference.value
    if math.isnan(difference):
        return Gap(math.nan, math.nan, math.nan, False, math.nan)
    error_rate = 1 - (1 - FALSE_ALARMS) ** (1 / max(comparisons, 1))  # Sidak's correction
    if group.variance is None:
        noise = _noise_of_shares(group, reference, error_rate)
    else:
        noise = _noise_of_means(group, reference, error_rate)
    # Newcombe's interval for a difference, from the intervals of its two sides.
    low = difference - math.hypot(group.value - group.interval[0], reference.interval[1] - reference.value)
    high = difference + math.hypot(group.interval[1] - group.value, reference.value - reference.interval[0])
    ratio = share_of(group.value, reference.value)
    return Gap(difference, ratio, noise, abs(difference) > noise * (1 + 1e-9) + 1e-12, max(-low, high))


def _noise_of_shares(group: Estimate, reference: Estimate, error_rate: float) -> float:
    """By Fisher's exact test with mid-p values: the normal curve has too thin a tail for small groups."""
    own, other = group.cases, reference.cases
    hits = round(group.value * own + reference.value * other)
    if group.value < reference.value:
        hits = own + other - hits  # too few hits are too many misses
    expected = hits * own / (own + other)
    reach = TAIL_DEVIATIONS * (math.sqrt(min(expected, own - expected)) + 1)
    counts = np.arange(max(hits - other, int(expected - reach), 0), min(hits, own, int(expected + reach)) + 1)
    below = counts[:-1].astype(np.float64)
    steps = np.log((hits - below) * (own - below) / ((below + 1) * (other - hits + below + 1)))
    logs = np.append(0, np.cumsum(steps))
    chances = np.exp(logs - logs.max())
    tails = (np.cumsum(chances[::-1])[::-1] - chances / 2) / chances.sum()
    # The bound lies between two counts. The last one that chance explains is often the very one observed.
    last = np.flatnonzero(tails >= error_rate / 2)[-1]
    within, beyond = np.append(tails, 0)[last : last + 2]
    bound = counts[last] + (within - error_rate / 2) / (within - beyond)
    return float(np.clip(bound / own - (hits - bound) / other, 0, 1))


def _noise_of_means(group: Estimate, reference: Estimate, error_rate: float) -> float:
    """A small group that has missed the tail of a skewed error understates its own variance."""
    small, large = sorted((group, reference), key=lambda each: each.cases)
    assert small.variance is not None and large.variance is not None
    variance = max(small.variance, large.variance) / small.cases + large.variance / large.cases
    return t_score(error_rate, small.cases - 1) * math.sqrt(variance)


def widest_gap(groups: Iterable[GroupRates], measure: str) -> float:
    """Between any two groups where the measure is defined."""
    values = [group.estimates[measure].value for group in groups]
    return float(np.fmax.reduce(values) - np.fmin.reduce(values))
