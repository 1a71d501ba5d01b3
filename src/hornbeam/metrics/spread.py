"""How far the main measures would move on other rows of the same kind: their standard errors."""

import math

import numpy as np

from ..model.schema import Target
from .evaluation import log_losses
from .statistics import counts_by_score, share_of, standard_error


def spreads_of(
    target: Target,
    actual: np.ndarray,
    outcome: np.ndarray,
    weights: np.ndarray | None,
    groups: np.ndarray | None,
) -> dict[str, float]:
    """By the measures' names. As in the measures, `weights` count for amounts only."""
    if not target.classes:
        predicted = outcome.reshape(len(actual), -1)[:, target.middle]
        influences = _on_amounts(actual, predicted, np.ones(len(actual)) if weights is None else weights)
    elif len(target.classes) == 2:
        influences = {"auc": _on_auc(actual == target.positive, outcome[:, target.positive])}
    else:
        influences = {"log_loss": log_losses(actual.astype(np.intp), outcome)}
    units = np.arange(len(actual)) if groups is None else np.unique(groups, return_inverse=True)[1]
    return {
        name: standard_error(each, units) if units.any() else math.nan for name, each in influences.items()
    }


def _on_amounts(actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    """Each row's influence on a measure, by the delta method."""
    weights, misses = weights / weights.mean(), np.abs(predicted - actual)
    errors, deviations = weights * misses**2, weights * (actual - np.mean(weights * actual)) ** 2
    per_variance = share_of(1, deviations.mean())
    return {
        "mae": weights * (misses - np.mean(weights * misses)),
        "r2": (errors.mean() * per_variance * deviations - errors) * per_variance,
    }


def _on_auc(is_positive: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """After DeLong: from the share of the other class that each row is rightly ordered against."""
    if is_positive.all() or not is_positive.any():
        return np.full(len(scores), np.nan)
    distinct, negatives, positives = counts_by_score(is_positive, scores)
    below, above = negatives.cumsum() - negatives / 2, positives[::-1].cumsum()[::-1] - positives / 2
    places, rate = np.searchsorted(distinct, scores), is_positive.mean()
    in_order = np.where(is_positive, below[places] / negatives.sum(), above[places] / positives.sum())
    return (in_order - in_order.mean()) / np.where(is_positive, rate, 1 - rate)
