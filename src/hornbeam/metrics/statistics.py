"""The few statistics that several jobs share."""

import math
from statistics import NormalDist

import numpy as np

NEWTON_STEPS = 40
LONGEST_STEP = 2
CONVERGED = 1e-6
MOST_LOG_ODDS = 30
RIDGE = 1e-2


def z_score(error_rate: float) -> float:
    """How many standard errors a two-sided interval needs, to miss with this probability."""
    return NormalDist().inv_cdf(1 - error_rate / 2)


def t_score(error_rate: float, freedom: int) -> float:
    """The same for Student's t, by the Cornish-Fisher expansion."""
    z, freedom = z_score(error_rate), max(freedom, 1)
    return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)


def chi_squared_limit(error_rate: float, freedom: float) -> float:
    """What a chi-squared statistic exceeds with this probability, by Wilson and Hilferty's cube."""
    spread = 2 / (9 * freedom)
    return freedom * (1 - spread + z_score(2 * error_rate) * math.sqrt(spread)) ** 3


def share_of(part: float, whole: float) -> float:
    """NaN where a share is undefined."""
    return float(part / whole) if whole else math.nan


def standard_error(values: np.ndarray, groups: np.ndarray | None) -> float:
    """Of their mean."""
    deviations = values - values.mean()
    if groups is not None:  # rows of one group err together
        deviations = np.bincount(groups, deviations)
    return float(np.linalg.norm(deviations)) / len(values)


def wilson(hits: float, trials: float, z: float) -> tuple[float, float]:
    """Wilson's interval for a proportion, which holds up near 0 and 1."""
    if not trials:
        return math.nan, math.nan
    centre = (hits + z * z / 2) / (trials + z * z)
    reach = z * math.sqrt(hits * (trials - hits) / trials + z * z / 4) / (trials + z * z)
    return (centre - reach if hits else 0.0), (centre + reach if hits < trials else 1.0)


def counts_by_score(
    is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct scores in rising order, and how many negatives and positives have each, or how much weight."""
    if weights is not None:
        distinct, places = np.unique(scores, return_inverse=True)
        return (
            distinct,
            np.bincount(places, weights * ~is_positive),
            np.bincount(places, weights * is_positive),
        )
    ordered = np.sort(scores)
    starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]])[: len(ordered)])
    positives = np.diff(np.searchsorted(np.sort(scores[is_positive]), ordered[starts], "right"), prepend=0)
    return ordered[starts], np.diff(starts, append=len(ordered)) - positives, positives


def counts_from_the_top(
    is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct scores in falling order; and after a 0, the negatives and the positives at or above each."""
    distinct, negatives, positives = counts_by_score(is_positive, scores, weights)
    return distinct[::-1], np.append(0, negatives[::-1].cumsum()), np.append(0, positives[::-1].cumsum())


def auc(is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> float:
    _, negatives, positives = counts_by_score(is_positive, scores, weights)
    pairs_in_order = (positives * (np.cumsum(negatives) - negatives / 2)).sum()  # a tie counts as half
    return share_of(pairs_in_order, float(negatives.sum()) * float(positives.sum()))


def ranks(values: np.ndarray) -> np.ndarray:
    """From 0 to 1, with ties at their middle."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ((np.cumsum(counts) - counts / 2) / len(values))[places]


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    first, second = first - first.mean(), second - second.mean()
    return share_of((first * second).sum(), math.sqrt((first**2).sum() * (second**2).sum()))


def squared_errors(predicted: np.ndarray, actual: np.ndarray) -> np.ndarray:
    """For each row: its squared error, or its Brier score summed over the (rows, classes) probabilities."""
    if predicted.ndim == 1:
        return (predicted - actual) ** 2
    given_to_actual = predicted[np.arange(len(actual)), actual.astype(np.intp)]
    return np.einsum("ij,ij->i", predicted, predicted) - 2 * given_to_actual + 1


def gini(counts: np.ndarray) -> float:
    return float(1 - ((counts / counts.sum()) ** 2).sum())


def fit_logistic(
    design: np.ndarray,
    sizes: np.ndarray,
    hits: np.ndarray,
    offsets: np.ndarray | float = 0.0,
    ridge: float = RIDGE,
) -> np.ndarray:
    """The fitted chance for each row of `design`, which has `sizes` cases. Its first column is all ones."""
    weights = np.zeros(design.shape[1])
    ridges = np.append(RIDGE, np.full(design.shape[1] - 1, ridge))

    def chances() -> np.ndarray:
        return 1 / (1 + np.exp(-np.clip(design @ weights + offsets, -MOST_LOG_ODDS, MOST_LOG_ODDS)))

    for _ in range(NEWTON_STEPS):
        shares = chances()
        curvature = design.T @ (design * (sizes * shares * (1 - shares))[:, None]) + np.diag(ridges)
        step = np.linalg.solve(curvature, design.T @ (hits - sizes * shares) - ridges * weights)
        weights += step / max(np.abs(step).max() / LONGEST_STEP, 1)
        if np.abs(step).max() < CONVERGED:
            break
    return chances()
