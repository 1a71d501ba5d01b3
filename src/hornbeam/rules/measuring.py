"""Giving rules their figures."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..metrics.statistics import share_of
from ..model.condition import Condition, sentence
from ..model.sql_conditions import where_clause
from ..problem.definition import Problem
from ..problem.holdout import Holdout
from ..problem.large_sources import LargeSource
from .columns import Encoded, first_matches, own_columns
from .examiner import Examiner
from .gain import Side
from .rule import Coverage, Rule


class Measurer:
    def __init__(self, problem: Problem, holdout: Holdout, large: LargeSource | None) -> None:
        self.problem, self.testing, self.large = problem, holdout.testing, large
        self.table = Encoded.of(problem)
        self.examiner = Examiner(problem.target, problem.actual[holdout.testing], holdout.groups)

    def reading_for(self, conditions: Iterable[Condition]) -> dict[str, Any]:
        """How the source spells and stores the columns that these conditions read."""
        return self.problem.table.reading_of([column.name for column in own_columns(conditions)])

    def rule(self, conditions: list[Condition], outcome: int, is_open: np.ndarray | None = None) -> Rule:
        everywhere, classes = self.table.matches(conditions), self.problem.target.classes
        mask = everywhere[self.testing]
        figures = self.examiner.figures(mask, mask if is_open is None else is_open, outcome)
        return Rule(
            **vars(figures),
            text=sentence(conditions),
            sql=where_clause(conditions, self.reading_for(conditions)),
            conditions=conditions,
            outcome=classes[outcome] if classes else None,
            side="above" if figures.rate > figures.average else "below",
            all_rows=int(everywhere.sum()),
        )

    def in_turn(
        self, listed: Sequence[tuple[list[Condition], Side]]
    ) -> tuple[list[Rule], dict[str, Coverage]]:
        """Each rule with what it adds to those before it, and what the rules of each side cover together."""
        masks = [self.table.matches(conditions)[self.testing] for conditions, _ in listed]
        segments, target = first_matches(masks, len(self.testing)), self.problem.target
        rules = [
            self.rule(conditions, side.outcome, segments >= place)
            for place, (conditions, side) in enumerate(listed)
        ]
        sides = np.array([*(rule.side for rule in rules), "rest"])[segments]
        coverage = {
            name: self.examiner.coverage(sides == name, target.positive)
            for name in ("above", "below", "rest")
        }
        if len(target.classes) > 2:  # a case is a row of the class that its own rule names
            is_case = self.examiner.actual == np.array([*(side.outcome for _, side in listed), -1])[segments]
            above = coverage["above"]
            coverage = {
                "above": replace(above, rate=share_of(is_case.sum(), above.rows), case_share=is_case.mean()),
                "rest": replace(coverage["rest"], rate=np.nan, case_share=np.nan),
            }
        return rules, coverage

    def with_all_rows(self, rules: list[Rule]) -> list[Rule]:
        """Count what each rule's SQL selects: also the rows that lack a target, or that a sample left out."""
        counts = np.zeros(len(rules), int)
        for table in self._whole_source(rules):
            counts += [table.matches(rule.conditions).sum() for rule in rules]
        return [replace(rule, all_rows=count) for rule, count in zip(rules, counts.tolist(), strict=True)]

    def _whole_source(self, rules: list[Rule]) -> Iterator[Encoded]:
        columns = own_columns(condition for rule in rules for condition in rule.conditions)
        if self.large and columns:
            yield from (Encoded.of_frame(batch, batch.height) for batch in self.large.batches(columns))
        elif rules:
            yield self.table
            if (unlabelled := self.problem.unlabelled) is not None:
                yield Encoded.of_frame(unlabelled, unlabelled.height)
