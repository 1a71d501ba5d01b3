"""Measuring rules on held-out rows."""

import math

import numpy as np

from ..model.condition import Condition, sentence
from ..model.schema import Column
from ..scoring.statistics import share_of, t_score, wilson, z_score
from ..screening.holdout import Holdout
from ..screening.problem import Problem
from ..tables.encoding import encode
from .cover import Cover, signal_of
from .mining import Candidate
from .results import Rule

ERROR_RATE = 0.05
ANY_RULE_ERROR_RATE = 0.01
"""Before any rule is reported, the strongest must pass this stricter test."""
ADDS_SOMETHING = 1.0
"""Standard errors by which a rule must add to those before it."""


class Examiner:
    def __init__(self, problem: Problem, holdout: Holdout, tested: int) -> None:
        self.problem = problem
        self.holdout = holdout
        self.tested = max(tested, 1)
        self.actual = problem.actual[holdout.testing]
        self._encoded: dict[str, np.ndarray] = {}

    def encoded(self, column: Column) -> np.ndarray:
        if column.name not in self._encoded:
            self._encoded[column.name] = encode(column, self.problem.cells(column.name))
        return self._encoded[column.name]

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
        if len(inside) < 2 - bool(self.problem.target.classes):
            return math.nan, math.nan
        size, mean = float(len(inside)), float(inside.mean())
        if self.holdout.groups is not None and inside.var() > 0:
            # Rows of one group resemble each other, and so count for less.
            size = min(
                size,
                size**2
                * inside.var()
                / max((np.bincount(self.holdout.groups[mask], inside - mean) ** 2).sum(), 1e-300),
            )
        if self.problem.target.classes:
            return wilson(mean * size, size, z_score(error_rate))
        reach = t_score(error_rate, len(inside) - 1) * float(inside.std(ddof=1)) / math.sqrt(size)
        return mean - reach, mean + reach

    def measure(self, conditions: list[Condition], outcome: int) -> Rule:
        everywhere = self.matches(conditions)
        classes = self.problem.target.classes
        mask = everywhere[self.holdout.testing]
        signal = (self.actual == outcome) * 1.0 if classes else self.actual
        rows = int(mask.sum())
        rate = share_of(signal[mask].sum(), rows)
        average = float(signal.mean())
        counts = np.bincount(self.actual[mask].astype(np.intp), minlength=len(classes)) if classes else None
        spread = (
            math.nan
            if not rows
            else signal[mask].var()
            if counts is None
            else 1 - ((counts / rows) ** 2).sum()
        )
        return Rule(
            text=sentence(conditions),
            sql=" AND ".join(condition.sql() for condition in conditions) or "1 = 1",
            conditions=conditions,
            outcome=classes[outcome] if classes else None,
            rows=rows,
            all_rows=int(everywhere.sum()),
            value=rate if counts is None else counts.tolist(),
            impurity=float(spread),
            rate=rate,
            interval=self.interval(signal, mask, ERROR_RATE),
            average=average,
            lift=rate / average if average > 0 else math.nan,
        )

    def confirm(self, candidates: list[Candidate]) -> list[Rule]:
        """The rules that differ from the average on their own, and add to the ones before them."""
        target = self.problem.target
        kept: list[tuple[Candidate, np.ndarray]] = []
        any_strong, failures = False, 0
        for rule in candidates:
            mask = self.matches(rule.conditions)[self.holdout.testing]
            signal = signal_of(target, self.actual, rule.outcome)
            alone = rule.sign * Cover(signal, bool(target.classes), []).z(mask)
            added = rule.sign * Cover(
                signal,
                bool(target.classes),
                [each for earlier, each in kept if earlier.outcome == rule.outcome],
            ).z(mask)
            low, high = self.interval(signal, mask, ERROR_RATE)
            differs = (low > signal.mean() if rule.sign > 0 else high < signal.mean()) and alone > z_score(
                ERROR_RATE / self.tested
            )
            # Once a rule has failed, the search was probably into noise, so later ones must do better.
            if differs and added > ADDS_SOMETHING + 0.5 * failures:
                kept.append((rule, mask))
                any_strong |= alone > z_score(ANY_RULE_ERROR_RATE / self.tested) and _is_exactly_significant(
                    signal, mask, self.tested, bool(target.classes)
                )
            else:
                failures += 1
        return [self.measure(rule.conditions, rule.outcome) for rule, _ in kept] if any_strong else []


def _is_exactly_significant(signal: np.ndarray, mask: np.ndarray, tested: int, is_class: bool) -> bool:
    """A handful of rare outcomes can fool the normal approximation; the likelihood ratio is not fooled."""
    if not is_class:
        return True
    counts = np.bincount(2 * mask + (signal > 0), minlength=4).reshape(2, 2)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    ratio = 2 * (counts * np.log(np.maximum(counts, 1) / expected)).sum()
    return bool(ratio > z_score(ANY_RULE_ERROR_RATE / tested) ** 2)
