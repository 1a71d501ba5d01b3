"""One group's error rates."""

import math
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

    @property
    def is_rough(self) -> bool:
        return self.cases < SMALL_GROUP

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

    @staticmethod
    def is_small(rows: int, positives: int) -> bool:
        return rows < SMALL_GROUP or min(positives, rows - positives) < FEW_CASES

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
    scores: np.ndarray | None = None,
    bins: np.ndarray | None = None,
    are_probabilities: bool = False,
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
        estimates["mean_score"] = Estimate.of_mean(scores)
        curve = calibration_curve(truth, scores, bins)
        if are_probabilities:
            estimates["calibration_error"] = Estimate.of_mean(scores - truth)
    small = GroupRates.is_small(rows, positives)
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
