"""One group's error rates, and how far two groups' differ."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..metrics.curves import calibration_curve
from ..metrics.statistics import auc, share_of, t_score, wilson, z_score
from ..support.results import plain

Z = z_score(0.05)
SMALL_GROUP = 100
FEW_CASES = 20


@dataclass(frozen=True)
class Estimate:
    value: float  # NaN where undefined
    interval: tuple[float, float]
    cases: int
    variance: float | None = None  # of one case; None for a proportion

    @classmethod
    def of_share(cls, hits: int, cases: int) -> "Estimate":
        return cls(share_of(hits, cases), wilson(hits, cases, Z), cases)

    @classmethod
    def of_mean(cls, values: np.ndarray) -> "Estimate":
        mean = share_of(values.sum(), len(values))
        variance = float(values.var(ddof=1)) if len(values) > 1 else math.nan
        reach = t_score(0.05, len(values) - 1) * math.sqrt(share_of(variance, len(values)))
        return cls(mean, (mean - reach, mean + reach), len(values), variance)


@dataclass(frozen=True)
class GroupRates:
    """Counts and estimates are attributes too: `rates.fp`, `rates.fpr`."""

    rows: int
    small: bool
    counts: dict[str, int]
    estimates: dict[str, Estimate]
    calibration: list[dict[str, float]] = field(default_factory=list)

    def __getattr__(self, name: str) -> Any:
        fields = vars(self)  # empty while an instance is being unpickled
        if name in fields.get("counts", ()):
            return self.counts[name]
        if name in fields.get("estimates", ()):
            return self.estimates[name].value
        raise AttributeError(name)

    def to_dict(self) -> dict[str, Any]:
        values = {name: each.value for name, each in self.estimates.items()}
        intervals = {name: each.interval for name, each in self.estimates.items()}
        return plain(
            {
                "rows": self.rows,
                "small": self.small,
                **self.counts,
                **values,
                "intervals": intervals,
                "calibration": self.calibration,
            }
        )


def decision_rates(
    truth: np.ndarray,
    decided: np.ndarray,
    scores: np.ndarray | None,
    bins: np.ndarray | None,
    are_probabilities: bool,
) -> GroupRates:
    rows = len(truth)
    positives, selected, tp = (int(np.count_nonzero(each)) for each in (truth, decided, truth & decided))
    fp, fn = selected - tp, positives - tp
    tn = rows - tp - fp - fn
    shares = {
        "base_rate": (positives, rows),
        "selection_rate": (selected, rows),
        "accuracy": (tp + tn, rows),
        "fpr": (fp, fp + tn),
        "fnr": (fn, positives),
        "tpr": (tp, positives),
        "ppv": (tp, selected),
        "npv": (tn, tn + fn),
    }
    estimates = {name: Estimate.of_share(*counts) for name, counts in shares.items()}
    curve = []
    if scores is not None:
        estimates["auc"] = _auc(truth, scores, positives)
        curve = calibration_curve(truth, scores, bins)
        if are_probabilities:
            estimates["calibration_error"] = Estimate.of_mean(scores - truth)
    small = rows < SMALL_GROUP or min(positives, rows - positives) < FEW_CASES
    return GroupRates(rows, small, {"tn": tn, "fp": fp, "fn": fn, "tp": tp}, estimates, curve)


def _auc(truth: np.ndarray, scores: np.ndarray, positives: int) -> Estimate:
    """With Hanley and McNeil's standard error."""
    area, negatives = auc(truth, scores), len(truth) - positives
    spread = (
        area * (1 - area)
        + (positives - 1) * (area / (2 - area) - area**2)
        + (negatives - 1) * (2 * area**2 / (1 + area) - area**2)
    )
    variance = abs(share_of(spread, positives * negatives))
    reach = Z * math.sqrt(variance)
    return Estimate(area, (max(area - reach, 0), min(area + reach, 1)), len(truth), variance * len(truth))


def error_rates(errors: np.ndarray) -> GroupRates:
    """For a numeric target. `errors` are predicted minus actual."""
    squared = Estimate.of_mean(errors**2)
    rmse = Estimate(
        math.sqrt(squared.value),
        (math.sqrt(max(squared.interval[0], 0)), math.sqrt(squared.interval[1])),
        len(errors),
        share_of(squared.variance or 0, 4 * squared.value),
    )
    return GroupRates(
        len(errors),
        len(errors) < SMALL_GROUP,
        {},
        {"mae": Estimate.of_mean(np.abs(errors)), "rmse": rmse, "bias": Estimate.of_mean(errors)},
    )


@dataclass(frozen=True)
class Gap:
    difference: float  # the group less the reference
    ratio: float
    noise: float  # the difference that sampling alone exceeds one time in twenty
    beyond_noise: bool


def gap_between(group: Estimate, reference: Estimate) -> Gap:
    difference = group.value - reference.value
    if group.variance is None or reference.variance is None:
        pooled = share_of(
            group.value * group.cases + reference.value * reference.cases, group.cases + reference.cases
        )
        variance = pooled * (1 - pooled) * (share_of(1, group.cases) + share_of(1, reference.cases))
    else:
        variance = share_of(group.variance, group.cases) + share_of(reference.variance, reference.cases)
    noise = Z * math.sqrt(abs(variance))
    return Gap(difference, share_of(group.value, reference.value), noise, abs(difference) > noise)


def widest_gap(groups: Iterable[GroupRates], measure: str) -> float:
    """Between any two groups where the measure is defined."""
    values = [group.estimates[measure].value for group in groups]
    return float(np.fmax.reduce(values) - np.fmin.reduce(values))
