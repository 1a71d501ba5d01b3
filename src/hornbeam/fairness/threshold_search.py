"""One deterministic threshold for each group: the cheapest set whose rates lie within a tolerance."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ..metrics.ranking import Ranking
from ..model.decision import Groups, GroupThresholds
from ..support.errors import HornbeamError
from ..support.progress import notify
from .policy import CONSTRAINTS, Policy
from .smoothing import smoothed

CANDIDATES = 500
SMALL_THRESHOLDS = np.concatenate([np.arange(10, 100) / 10**decimals for decimals in (6, 5, 4, 3)])
SHORT_THRESHOLDS = np.union1d(SMALL_THRESHOLDS, [0, *np.arange(100, 1001, 5) / 1000, 0.998, 0.999])
"""A threshold for all rows is one that people will read and type."""
NEGLIGIBLE_COST = 0.004
WINDOW_STEP = 0.0025
GRID = np.linspace(0, 1, round(1 / WINDOW_STEP) + 1)
Windows = tuple[np.ndarray, ...]
"""For each rate, where on the grid each window starts."""
MOST_GROUPS = 100
BLUNT = "Meeting this tolerance takes nearly the same decision for everyone. A wider one would tell more rows apart."
LEEWAYS = (0.0, 0.5, 1.0, 2.0)
"""In standard errors. A small group's rates are rough and move in steps, so holding it to the window exactly
would push every group to "always" or "never". It takes the least of these that lets it reach the window."""
NEVER = 2.0
"""A threshold that no probability reaches."""


class Curve:
    """One group's rates and cost at each threshold. Rates that are undefined for it are NaN."""

    def __init__(
        self,
        chances: np.ndarray,
        scores: np.ndarray,
        weights: np.ndarray,
        thresholds: np.ndarray,
        policy: Policy,
    ) -> None:
        self.thresholds = thresholds
        passed = np.searchsorted(thresholds, scores, "right")
        fn, tn = (
            np.cumsum(np.bincount(passed, share * weights, len(thresholds) + 1))
            for share in (chances, 1 - chances)
        )
        negatives = tn[-1]
        positives = fn[-1]
        fn = fn[:-1]
        fp = tn[-1] - tn[:-1]
        self.costs = fp * policy.false_positive_cost + fn * policy.false_negative_cost
        cases = {"fpr": negatives, "fnr": positives, "selection_rate": positives + negatives}
        counted = {"fpr": fp, "fnr": fn, "selection_rate": fp + positives - fn}
        names = CONSTRAINTS[policy.constraint]
        self.rates = np.array([counted[name] / (cases[name] or np.nan) for name in names])
        self.errors = np.array([0.5 / np.sqrt(max(cases[name], 1)) for name in names])
        # A point of leeway must save the group a point of errors, so it is taken only where it matters.
        self.leeway_price = (
            (positives + negatives) * (policy.false_positive_cost + policy.false_negative_cost) / 2
        )

    @cached_property
    def cheapest(self) -> np.ndarray:
        """[i, j]: the least cost among thresholds i to j."""
        is_span = np.triu(np.ones((len(self.costs),) * 2, bool))
        return np.minimum.accumulate(np.where(is_span, self.costs, np.inf), axis=1)

    def runs(self, windows: Windows, tolerance: float) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
        """For each leeway, the widest first: the first and last threshold in each window, and its price.

        Rates are monotone, so those thresholds form one run. A rate known to within the tolerance gets no leeway.
        """
        leeways = {tuple(np.maximum(each * self.errors - tolerance, 0)) for each in LEEWAYS}
        for leeway in np.array(sorted(leeways, reverse=True)):
            first, last = np.zeros(1, np.int16), np.full(1, len(self.thresholds) - 1, np.int16)
            for rates, places, margin in zip(self.rates, windows, leeway + 1e-12, strict=True):
                if not np.isnan(rates[0]):
                    rising, lows = (rates, GRID) if rates[0] < rates[-1] else (-rates, -GRID - tolerance)
                    first = np.maximum(first, np.searchsorted(rising, lows - margin).astype(np.int16)[places])
                    ends = np.searchsorted(rising, lows + tolerance + margin, "right")
                    last = np.minimum(last, ends.astype(np.int16)[places] - 1)
            yield first, last, self.leeway_price * leeway.max()

    def costs_within(self, windows: Windows, tolerance: float) -> np.ndarray:
        """The cost of the best threshold in each window; infinite where there is none."""
        costs = np.full(1, np.inf)
        for first, last, price in self.runs(windows, tolerance):
            cheapest = self.cheapest[first.clip(max=len(self.costs) - 1), last]
            costs = np.where(first <= last, cheapest + price, costs)
        return costs

    def best_within(self, window: Windows, tolerance: float) -> float:
        runs = [(first[0], last[0]) for first, last, _ in self.runs(window, tolerance) if first[0] <= last[0]]
        first, last = runs[-1]
        return float(self.thresholds[first + self.costs[first : last + 1].argmin()])


def candidate_thresholds(scores: np.ndarray) -> np.ndarray:
    """Short decimals between scores, so that no training row sits on one, from "always" to "never"."""
    ordered = np.sort(scores)
    distinct = np.unique(ordered)
    above = np.arange(1, len(distinct))
    if len(above) > CANDIDATES:
        quantiles = ordered[np.arange(1, CANDIDATES) * len(ordered) // CANDIDATES]
        above = np.unique(np.searchsorted(distinct, quantiles).clip(min=1))
    low, high = distinct[above - 1], distinct[above]
    cuts = np.where(low < (low + high) / 2, (low + high) / 2, high)
    for decimals in range(8, 1, -1):
        short = cuts.round(decimals)
        cuts = np.where((low < short) & (short < high), short, cuts)
    return np.concatenate([[0.0], cuts, [NEVER]])


def is_blunt(selected: float, selected_before: float) -> bool:
    return min(selected, 1 - selected) < min(selected_before, 1 - selected_before) / 4


class Chooser:
    def __init__(
        self,
        truth: np.ndarray,
        scores: np.ndarray,
        groups: Groups,
        policy: Policy,
        weights: np.ndarray | None = None,
    ) -> None:
        """With no constraint, `groups` is the one group of all rows."""
        self.policy, self.groups, self.truth, self.scores = policy, groups, truth, scores
        self.weights = np.ones(len(truth)) if weights is None else weights / weights.mean()
        self.present = np.unique(groups.of_row).tolist()
        if len(self.present) > MOST_GROUPS:
            raise HornbeamError(
                f"There are {len(self.present):,} groups; thresholds can be fitted for at most {MOST_GROUPS}."
            )
        self.members = [np.flatnonzero(groups.of_row == group) for group in self.present]
        self.chances = smoothed(truth, scores, self.weights, self.members)
        self.curves = [
            Curve(
                chances,
                scores[rows],
                self.weights[rows],
                candidate_thresholds(scores[rows]) if groups.columns else SHORT_THRESHOLDS,
                policy,
            )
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
        # Only the few windows that every group can reach are costed.
        # Steps far finer than any group's standard error would add nothing.
        finest = min(curve.errors.min() for curve in self.curves) / 4
        stride = max(each for each in (1, 2, 4) if each == 1 or each * WINDOW_STEP <= finest)
        windows = np.ix_(*[np.arange(0, len(GRID), stride)] * len(self.curves[0].rates))
        for curve in self.curves:
            first, last, _ = next(curve.runs(windows, tolerance))
            reached, *places = np.broadcast_arrays(first <= last, *windows)
            windows = tuple(each[reached] for each in places)
        total = np.sum(
            [
                np.broadcast_to(curve.costs_within(windows, tolerance), windows[0].shape)
                for curve in self.curves
            ],
            axis=0,
        )
        window = tuple(places[[total.argmin()]] for places in windows)
        return float(total.min()), [curve.best_within(window, tolerance) for curve in self.curves]

    def choose(self) -> GroupThresholds:
        """The policy's own thresholds."""
        if not self.policy.is_by_group:
            return self.shared(self._for_all())
        rule = self.by_group(self.policy.tolerance)
        selected = np.mean(self.scores >= rule.for_rows(self.groups))
        if is_blunt(float(selected), float(np.mean(self.scores >= self.policy.break_even))):
            notify(BLUNT)
        return rule

    def _for_all(self) -> float:
        policy, (curve,) = self.policy, self.curves
        if policy.threshold is not None:
            return float(policy.threshold)
        if policy.top:
            return Ranking(self.truth, self.scores).threshold_for(policy.top.rows_of(len(self.scores)))
        # Between two scores the cost is flat, and new rows are best served where the probabilities break even.
        return float(
            curve.thresholds[np.lexsort((np.abs(curve.thresholds - policy.break_even), curve.costs))[0]]
        )

    def by_group(self, tolerance: float) -> GroupThresholds:
        """Slack that buys next to nothing is left unused, as a margin for new rows."""
        cost, thresholds = self._solve(tolerance)
        for share in (0.25, 0.5, 0.75):
            tighter_cost, tighter = self._solve(max(tolerance * share, min(tolerance, WINDOW_STEP)))
            if tighter_cost <= cost * (1 + NEGLIGIBLE_COST):
                return self._as_rule(tighter)
        return self._as_rule(thresholds)

    def shared(self, threshold: float) -> GroupThresholds:
        return self._as_rule([threshold] * len(self.present))

    def best_shared(self) -> GroupThresholds:
        """The one threshold for everyone with the smallest gap, among those no costlier than thresholds by group."""
        thresholds = candidate_thresholds(self.scores)
        curves = [
            Curve(chances, self.scores[rows], self.weights[rows], thresholds, self.policy)
            for chances, rows in zip(self.chances, self.members, strict=True)
        ]
        costs = np.sum([curve.costs for curve in curves], axis=0)
        rates = np.array([curve.rates for curve in curves])
        gaps = np.nan_to_num(np.fmax.reduce(rates) - np.fmin.reduce(rates)).max(axis=0)
        affordable = costs <= max(self._solve(self.policy.tolerance)[0], costs.min())
        best = np.lexsort((costs, np.maximum(gaps, self.policy.tolerance), ~affordable))[0]
        return self.shared(float(thresholds[best]))
