"""Measuring rules on held-out rows."""

import math

import numpy as np

from ..metrics.statistics import gini, share_of, t_score, wilson, z_score
from ..model.condition import Condition, sentence
from ..model.schema import Column
from ..problem.definition import Problem
from ..problem.holdout import Holdout
from ..tables.encoding import encode
from .cover import Cover, signal_of
from .mining import Candidate
from .rule_list import Rule

ERROR_RATE = 0.05
ANY_RULE_ERROR_RATE = 0.01
"""Before any rule is reported, the strongest must pass this stricter test."""
ADDS_SOMETHING = 1.0
"""Standard errors by which a rule must add to those before it."""
PRICE_OF_A_FAILURE = 0.5
"""Once a rule has failed, the search was probably into noise, so later ones must add this much more."""


class Examiner:
    def __init__(self, problem: Problem, holdout: Holdout, tested: int) -> None:
        self.problem = problem
        self.holdout = holdout
        self.tested = max(tested, 1)
        self.is_class = bool(problem.target.classes)
        self.actual = problem.actual[holdout.testing]
        self._encoded: dict[str, np.ndarray] = {}

    def encoded(self, column: Column) -> np.ndarray:
        if column.name not in self._encoded:
            self._encoded[column.name] = encode(column, self.problem.cells(column.name))
        return self._encoded[column.name]

    def has_missing(self, column: Column) -> bool:
        return bool(self.problem.cells(column.name).is_missing().any())

    def has_unseen(self, column: Column) -> bool:
        return column.kind == "category" and bool((self.encoded(column) == column.unseen_code).any())

    def matches(self, conditions: list[Condition]) -> np.ndarray:
        """Over all rows."""
        mask = np.ones(self.problem.rows, bool)
        for condition in conditions:
            mask &= condition.matches(self.encoded(condition.column))
        return mask

    def interval(self, signal: np.ndarray, mask: np.ndarray, error_rate: float) -> tuple[float, float]:
        inside, error_rate = signal[mask], error_rate / self.tested
        if len(inside) < (1 if self.is_class else 2):
            return math.nan, math.nan
        size, mean = float(len(inside)), float(inside.mean())
        if self.holdout.groups is not None and inside.var() > 0:
            # Rows of one group resemble each other, and so count for less.
            between_groups = (np.bincount(self.holdout.groups[mask], inside - mean) ** 2).sum()
            size = min(size, size**2 * inside.var() / max(between_groups, 1e-300))
        if self.is_class:
            return wilson(mean * size, size, z_score(error_rate))
        reach = t_score(error_rate, len(inside) - 1) * float(inside.std(ddof=1)) / math.sqrt(size)
        return mean - reach, mean + reach

    def measure(self, conditions: list[Condition], outcome: int) -> Rule:
        everywhere = self.matches(conditions)
        classes = self.problem.target.classes
        mask = everywhere[self.holdout.testing]
        signal = (self.actual == outcome).astype(np.float64) if classes else self.actual
        rows = int(mask.sum())
        rate = share_of(signal[mask].sum(), rows)
        average = float(signal.mean())
        counts = np.bincount(self.actual[mask].astype(np.intp), minlength=len(classes)) if classes else None
        impurity = math.nan
        if rows:
            impurity = float(signal[mask].var()) if counts is None else gini(counts)
        return Rule(
            text=sentence(conditions),
            sql=" AND ".join(condition.sql() for condition in conditions) or "1 = 1",
            conditions=conditions,
            outcome=classes[outcome] if classes else None,
            rows=rows,
            all_rows=int(everywhere.sum()),
            value=rate if counts is None else counts.tolist(),
            impurity=impurity,
            rate=rate,
            interval=self.interval(signal, mask, ERROR_RATE),
            average=average,
            lift=rate / average if average > 0 else math.nan,
        )

    def confirm(self, candidates: list[Candidate]) -> list[Rule]:
        """The rules that differ from the average on their own, and add to the ones before them."""
        kept: list[tuple[Candidate, np.ndarray]] = []
        any_strong, failures = False, 0
        for rule in candidates:
            mask = self.matches(rule.conditions)[self.holdout.testing]
            signal = signal_of(self.problem.target, self.actual, rule.outcome)
            earlier_masks = [each for earlier, each in kept if earlier.outcome == rule.outcome]
            alone = rule.sign * Cover(signal, self.is_class, []).z(mask)
            added = rule.sign * Cover(signal, self.is_class, earlier_masks).z(mask)
            low, high = self.interval(signal, mask, ERROR_RATE)
            excludes_average = low > signal.mean() if rule.sign > 0 else high < signal.mean()
            differs = excludes_average and alone > z_score(ERROR_RATE / self.tested)
            if differs and added > ADDS_SOMETHING + PRICE_OF_A_FAILURE * failures:
                kept.append((rule, mask))
                any_strong |= self._is_strong(signal, mask, alone)
            else:
                failures += 1
        return [self.measure(rule.conditions, rule.outcome) for rule, _ in kept] if any_strong else []

    def _is_strong(self, signal: np.ndarray, mask: np.ndarray, z: float) -> bool:
        needed = z_score(ANY_RULE_ERROR_RATE / self.tested)
        # A handful of rare outcomes can fool the normal approximation; the likelihood ratio is not fooled.
        return z > needed and (not self.is_class or _likelihood_ratio(signal, mask) > needed**2)


def _likelihood_ratio(signal: np.ndarray, mask: np.ndarray) -> float:
    """The G statistic of a rule against a class, which is chi-squared if they are unrelated."""
    counts = np.bincount(2 * mask + (signal > 0), minlength=4).reshape(2, 2)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return float(2 * (counts * np.log(np.maximum(counts, 1) / expected)).sum())
