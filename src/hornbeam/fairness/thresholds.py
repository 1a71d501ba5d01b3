"""One deterministic threshold for each group: the cheapest set whose rates lie within a tolerance."""

from dataclasses import dataclass

import numpy as np

from ..errors import HornbeamError
from ..model.decision import Groups, GroupThresholds
from ..scoring.statistics import fit_logistic, ranks
from ..train.options import check, is_amount, is_word

CONSTRAINTS = {
    "equalized_odds": ("fpr", "fnr"),
    "equal_opportunity": ("fnr",),
    "equal_fpr": ("fpr",),
    "demographic_parity": ("selection_rate",),
}
ALIASES = {
    "equalised_odds": "equalized_odds",
    "false_positive_rate_parity": "equal_fpr",
    "true_positive_rate_parity": "equal_opportunity",
}
DEFAULT_TOLERANCE = 0.02
CANDIDATES = 500
SMOOTHING_CELLS = 1000
CASES_FOR_A_BEND = 400
PULL_TO_SHARED_SHAPE = 400.0
NEGLIGIBLE_COST = 0.004
WINDOW_STEP = 0.0025
NEVER = 2.0
"""A threshold that no probability reaches."""


@dataclass(frozen=True)
class Policy:
    constraint: str = "equalized_odds"
    tolerance: float = DEFAULT_TOLERANCE
    false_positive_cost: float = 1.0
    false_negative_cost: float = 1.0

    def __post_init__(self) -> None:
        name = str(self.constraint).replace("-", "_")
        object.__setattr__(self, "constraint", ALIASES.get(name, name))
        check("constraint", name, is_word(self.constraint, *CONSTRAINTS), ", ".join(CONSTRAINTS))
        check(
            "tolerance",
            self.tolerance,
            is_amount(self.tolerance) and self.tolerance <= 1,
            "a gap between 0 and 1",
        )
        for cost in ("false_positive_cost", "false_negative_cost"):
            check(
                cost,
                getattr(self, cost),
                is_amount(getattr(self, cost)) and getattr(self, cost) > 0,
                "a number above 0",
            )

    @property
    def break_even(self) -> float:
        """The threshold that is best for honest probabilities, with no constraint."""
        return self.false_positive_cost / (self.false_positive_cost + self.false_negative_cost)


class Curve:
    """One group's rates and cost at each threshold. Rates that are undefined for it are NaN."""

    def __init__(
        self, chances: np.ndarray, scores: np.ndarray, thresholds: np.ndarray, policy: Policy
    ) -> None:
        self.thresholds = thresholds
        passed = np.searchsorted(thresholds, scores, "right")
        fn, tn = (
            np.cumsum(np.bincount(passed, share, len(thresholds) + 1)) for share in (chances, 1 - chances)
        )
        negatives = tn[-1]
        positives = fn[-1]
        fn = fn[:-1]
        fp = tn[-1] - tn[:-1]
        self.costs = fp * policy.false_positive_cost + fn * policy.false_negative_cost
        rates = {
            "fpr": fp / (negatives or np.nan),
            "fnr": fn / (positives or np.nan),
            "selection_rate": (fp + positives - fn) / len(scores),
        }
        self.rates = np.array([rates[name] for name in CONSTRAINTS[policy.constraint]])
        # cheapest[i, j]: the best of thresholds i to j
        spans = np.where(np.triu(np.ones((len(thresholds),) * 2, bool)), self.costs, np.inf)
        self.cheapest = np.minimum.accumulate(spans, axis=1)

    def within(self, lows: list[np.ndarray], tolerance: float) -> tuple[np.ndarray, np.ndarray]:
        """The first and last threshold whose rates lie in each window. Rates are monotone, so they form one run."""
        first = np.zeros(1, np.intp)
        last = np.full(1, len(self.thresholds) - 1)
        for rates, low in zip(self.rates, lows, strict=True):
            if not np.isnan(rates[0]):
                rising, start = (rates, low) if rates[0] < rates[-1] else (-rates, -low - tolerance)
                first = np.maximum(first, np.searchsorted(rising, start - 1e-12))
                last = np.minimum(last, np.searchsorted(rising, start + tolerance + 1e-12, "right") - 1)
        return first, last


def smoothed(truth: np.ndarray, scores: np.ndarray, members: list[np.ndarray]) -> list[np.ndarray]:
    """For each group, its rows' chances of being positive, as a smooth curve in the score.

    Counting raw outcomes would let the search pick the thresholds where luck hides a gap. Each group has its
    own level, and departs from the shared shape only as far as its rows insist.
    """
    cells = (ranks(scores) * SMOOTHING_CELLS).astype(np.intp)
    size = SMOOTHING_CELLS
    sizes = np.bincount(cells, minlength=size)
    means = np.clip(np.bincount(cells, scores, size) / np.maximum(sizes, 1), 1e-3, 1 - 1e-3)
    bends = np.linspace(0, 1, 2 + min(min(truth.sum(), (~truth).sum()) // CASES_FOR_A_BEND, 12))[:-1]
    hinges = np.maximum((np.arange(size)[:, None] + 0.5) / size - bends, 0)
    design = np.column_stack([np.ones(size), np.log(means / (1 - means)), hinges])
    shared = np.clip(fit_logistic(design, sizes, np.bincount(cells, truth, size)), 1e-9, 1 - 1e-9)
    offsets = np.log(shared / (1 - shared))

    def own(rows: np.ndarray) -> np.ndarray:
        if truth[rows].all() or not truth[rows].any():
            return truth[rows] * 1.0
        counts = np.bincount(cells[rows], minlength=size), np.bincount(cells[rows], truth[rows], size)
        return fit_logistic(design, *counts, offsets, PULL_TO_SHARED_SHAPE)[cells[rows]]

    return list(map(own, members))


def candidate_thresholds(scores: np.ndarray) -> np.ndarray:
    """Short decimals between scores, so that no training row sits on one, from "always" to "never"."""
    ordered = np.sort(scores)
    distinct = np.unique(ordered)
    above = np.arange(1, len(distinct))
    if len(above) > CANDIDATES:
        above = np.unique(
            np.searchsorted(distinct, ordered[np.arange(1, CANDIDATES) * len(ordered) // CANDIDATES]).clip(
                min=1
            )
        )
    low, high = distinct[above - 1], distinct[above]
    cuts = np.where(low < (low + high) / 2, (low + high) / 2, high)
    for decimals in range(8, 1, -1):
        cuts = np.where(
            (low < cuts.round(decimals)) & (cuts.round(decimals) < high), cuts.round(decimals), cuts
        )
    return np.concatenate([[0.0], cuts, [NEVER]])


class Chooser:
    def __init__(self, truth: np.ndarray, scores: np.ndarray, groups: Groups, policy: Policy) -> None:
        self.policy, self.groups, self.scores = policy, groups, scores
        self.present = np.unique(groups.of_row).tolist()
        if len(self.present) > 100:
            raise HornbeamError(
                f"There are {len(self.present):,} groups; thresholds can be fitted for at most 100."
            )
        self.members = [np.flatnonzero(groups.of_row == group) for group in self.present]
        self.chances = smoothed(truth, scores, self.members)
        self.curves = [
            Curve(chances, scores[rows], candidate_thresholds(scores[rows]), policy)
            for chances, rows in zip(self.chances, self.members, strict=True)
        ]

    def _as_rule(self, thresholds: list[float]) -> GroupThresholds:
        return GroupThresholds(
            self.policy.constraint,
            self.groups.columns,
            [self.groups.keys[group] for group in self.present],
            thresholds,
        )

    def _solve(self, tolerance: float) -> tuple[float, list[float]]:
        """Slide a window of the tolerance's width over each rate; every group takes its best threshold inside."""
        grid = np.linspace(0, 1, round(1 / WINDOW_STEP) + 1)
        lows = [grid] if len(self.curves[0].rates) == 1 else [grid[:, None], grid[None, :]]
        total = np.zeros(np.broadcast_shapes(*(low.shape for low in lows)))
        for curve in self.curves:
            first, last = curve.within(lows, tolerance)
            total += np.where(
                first <= last, curve.cheapest[first.clip(max=len(curve.costs) - 1), last], np.inf
            )
        window = [grid[[place]] for place in np.unravel_index(total.argmin(), total.shape)]
        thresholds = []
        for curve in self.curves:
            start, stop = (int(end[0]) for end in curve.within(window, tolerance))
            thresholds.append(float(curve.thresholds[start + curve.costs[start : stop + 1].argmin()]))
        return float(total.min()), thresholds

    def by_group(self, tolerance: float) -> GroupThresholds:
        """Slack that buys next to nothing is left unused, as a margin for new rows."""
        cost, thresholds = self._solve(tolerance)
        for share in (0.75, 0.5, 0.25):
            tighter_cost, tighter = self._solve(max(tolerance * share, min(tolerance, WINDOW_STEP)))
            thresholds = tighter if tighter_cost <= cost * (1 + NEGLIGIBLE_COST) else thresholds
        return self._as_rule(thresholds)

    def shared(self, threshold: float) -> GroupThresholds:
        return self._as_rule([threshold] * len(self.present))

    def best_shared(self) -> GroupThresholds:
        """The one threshold for everyone with the smallest gap, among those no costlier than thresholds by group."""
        thresholds = candidate_thresholds(self.scores)
        curves = [
            Curve(chances, self.scores[rows], thresholds, self.policy)
            for chances, rows in zip(self.chances, self.members, strict=True)
        ]
        costs = np.sum([curve.costs for curve in curves], axis=0)
        rates = np.array([curve.rates for curve in curves])
        gaps = np.nan_to_num(np.fmax.reduce(rates) - np.fmin.reduce(rates)).max(axis=0)
        affordable = costs <= max(self._solve(self.policy.tolerance)[0], costs.min())
        return self.shared(
            float(thresholds[np.lexsort((costs, np.maximum(gaps, self.policy.tolerance), ~affordable))[0]])
        )
