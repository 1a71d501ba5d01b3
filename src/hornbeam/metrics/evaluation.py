"""Measuring how good predictions are."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..model.decision import COSTS, EVEN, Groups, GroupThresholds, decide
from ..model.fitted import Model
from ..model.schema import Target
from .calibration import judge_calibration
from .class_measures import ClassificationMetrics, Errors
from .curves import calibration_curve, fit_curve, roc_curve
from .measures import Evaluation, QuantileScore, RegressionMetrics
from .ranking import CURVE_SHARES, Ranking, round_thresholds
from .statistics import auc, share_of, squared_errors
from .totals import with_totals

SMALLEST_PROBABILITY = 1e-15


def measure_model(
    model: Model,
    actual: np.ndarray,
    outcome: np.ndarray,
    groups: Groups | None = None,
    weights: np.ndarray | None = None,
    exposure: np.ndarray | None = None,
) -> Evaluation:
    """By the model's own thresholds and costs. `groups` are those that its thresholds go by.

    `weights` count for amounts only. The outcome is already multiplied by any `exposure`.
    """
    metrics = measure(model.target, actual, outcome, model.levels, model.thresholds, groups, weights)
    if isinstance(metrics, RegressionMetrics) and model.link == "exp":
        return with_totals(metrics, model.variance_power, actual, outcome, weights, exposure)
    if isinstance(metrics, ClassificationMetrics):
        return _with_costs(metrics, *(model.parameters.get(name, 1) for name in COSTS))
    return metrics


def _with_costs(
    metrics: ClassificationMetrics, of_a_miss: float, of_an_alarm: float
) -> ClassificationMetrics:
    misses, alarms = metrics.false_negatives, metrics.false_positives
    if not (misses and alarms) or of_a_miss == of_an_alarm == 1:
        return metrics
    cost = (misses.count * of_a_miss + alarms.count * of_an_alarm) / metrics.rows
    return replace(metrics, cost=cost, _costs=(of_a_miss, of_an_alarm))


def measure(
    target: Target,
    actual: np.ndarray,
    outcome: np.ndarray,
    levels: tuple[float, ...] = (),
    rule: GroupThresholds | None = None,
    groups: Groups | None = None,
    weights: np.ndarray | None = None,
) -> Evaluation:
    """`outcome` holds probabilities, which `rule` turns into classes, or values, such as the quantiles `levels`."""
    if target.classes:
        decided = decide(outcome, rule, target.positive, groups)
        return measure_classes(target, actual, decided, outcome, rule.shared if rule else None)
    columns = outcome.reshape(len(actual), -1).T
    scores = [_measure_quantile(level, actual, columns[place], weights) for place, level in enumerate(levels)]
    return replace(_measure_values(target, actual, columns[target.middle], weights), quantiles=scores)


def _mean(values: np.ndarray, weights: np.ndarray | None) -> float:
    return float(np.average(values, weights=weights))


def _measure_quantile(
    level: float, actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None
) -> QuantileScore:
    errors = actual - predicted
    return QuantileScore(level, _mean(errors <= 0, weights), _mean(errors * (level - (errors < 0)), weights))


def _measure_values(
    target: Target, actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None
) -> RegressionMetrics:
    errors, mean = predicted - actual, _mean(actual, weights)
    mse, variance = _mean(errors**2, weights), _mean((actual - mean) ** 2, weights)
    median = np.quantile(actual, 0.5, weights=weights, method="inverted_cdf")
    return RegressionMetrics(
        target=target.name,
        rows=len(actual),
        likely_leak=mse <= variance * 1e-20 and variance > 0,
        mae=_mean(np.abs(errors), weights),
        rmse=math.sqrt(mse),
        r2=1 - share_of(mse, variance),
        bias=_mean(errors, weights),
        baseline_mae=_mean(np.abs(actual - median), weights),
        mean=mean,
        _curve=fit_curve(actual, predicted),
    )


def measure_classes(
    target: Target,
    actual: np.ndarray,
    decided: np.ndarray,
    shares: np.ndarray | None,
    threshold: float | None = None,
) -> ClassificationMetrics:
    """`decided` holds class numbers from anywhere. `threshold` is the one that gave them, if one did."""
    size, rows, actual = len(target.classes), len(actual), actual.astype(np.intp)
    confusion = np.bincount(actual * size + decided, minlength=size * size).reshape(size, size)
    hits = np.diag(confusion)
    actuals = confusion.sum(axis=1)
    predictions = confusion.sum(axis=0)
    spoken_of = [target.positive] if size == 2 else np.flatnonzero(actuals).tolist()
    errors = rows - int(hits.sum())
    # Among many classes, one that is never predicted counts as 0 and does not leave the mean undefined.
    predicted_counts = predictions if size == 2 else np.maximum(predictions, 1)
    metrics = ClassificationMetrics(
        target=target.name,
        rows=rows,
        likely_leak=errors == 0 and bool(np.count_nonzero(actuals) > 1),
        classes=target.classes,
        confusion=confusion,
        accuracy=1 - errors / rows,
        baseline_accuracy=float(actuals.max() / rows),
        predicted_shares=predictions / rows,
        precision=float(np.mean([share_of(hits[each], predicted_counts[each]) for each in spoken_of])),
        recall=float(np.mean([share_of(hits[each], actuals[each]) for each in spoken_of])),
        threshold=threshold,
        _is_likeliest=threshold is None and shares is not None and np.array_equal(decided, decide(shares)),
    )
    if size == 2:
        metrics = _with_kinds_of_error(metrics, target.positive)
    if shares is not None:
        metrics = _with_probabilities(metrics, actual, shares, spoken_of)
    return metrics


def _with_kinds_of_error(metrics: ClassificationMetrics, positive: int) -> ClassificationMetrics:
    confusion, negative = metrics.confusion, 1 - positive
    all_errors = metrics.rows - int(confusion.trace())

    def errors_among(truth: int) -> Errors:
        count = int(confusion[truth, 1 - truth])
        return Errors(count, share_of(count, confusion[truth].sum()), share_of(count, all_errors))

    return replace(
        metrics,
        positive=metrics.classes[positive],
        base_rate=float(confusion[positive].sum() / metrics.rows),
        predicted_positive=metrics.predicted_shares[positive],
        predicted_negative=metrics.predicted_shares[negative],
        false_positives=errors_among(negative),
        false_negatives=errors_among(positive),
    )


def log_losses(actual: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(shares[np.arange(len(actual)), actual], SMALLEST_PROBABILITY))


def probability_scores(
    actual: np.ndarray, shares: np.ndarray, spoken_of: list[int], weights: np.ndarray | None = None
) -> dict[str, Any]:
    """The AUC, as a mean over the classes that are `spoken_of`, the log loss and the Brier score."""
    brier = max(_mean(squared_errors(shares, actual), weights), 0.0)
    return {
        "auc": float(np.mean([auc(actual == each, shares[:, each], weights) for each in spoken_of])),
        "log_loss": _mean(log_losses(actual, shares), weights) + 0.0,  # turns -0.0 into 0.0
        "brier": brier / 2
        if shares.shape[1] == 2
        else brier,  # by convention, only one of two classes counts
    }


def _with_probabilities(
    metrics: ClassificationMetrics, actual: np.ndarray, shares: np.ndarray, spoken_of: list[int]
) -> ClassificationMetrics:
    if len(metrics.classes) == 2:
        came_true, scores = actual == spoken_of[0], shares[:, spoken_of[0]]
        metrics = _with_ranking(metrics, came_true, scores)
    else:
        came_true, scores = decide(shares) == actual, shares.max(axis=1)
    curve = calibration_curve(came_true, scores)
    return replace(
        metrics,
        **probability_scores(actual, shares, spoken_of),
        calibration=judge_calibration(curve),
        _curves=metrics._curves | {"calibration": curve},
    )


def _with_ranking(
    metrics: ClassificationMetrics, is_positive: np.ndarray, scores: np.ndarray
) -> ClassificationMetrics:
    ranking = Ranking(is_positive, scores)
    if not ranking.cases:
        return metrics
    start = EVEN if metrics.threshold is None else metrics.threshold
    thresholds = round_thresholds(scores, [start])
    caught, false_alarms = ranking.counts_at(thresholds)
    gains = [{"top": gain.top, "recall": gain.recall} for gain in ranking.gains(CURVE_SHARES)]
    return replace(
        metrics,
        average_precision=ranking.average_precision(),
        gains=ranking.gains(),
        _curves={"gains": [{"top": 0, "recall": 0}, *gains], "roc": roc_curve(is_positive, scores)},
        _sweep={
            "positive": str(metrics.positive),
            "rows": ranking.rows,
            "cases": ranking.cases,
            "thresholds": thresholds,
            "tp": caught,
            "fp": false_alarms,
            "start": np.searchsorted(thresholds, start),
        },
    )
