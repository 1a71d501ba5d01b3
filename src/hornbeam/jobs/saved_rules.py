"""Whether a saved list of rules still holds on new rows."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl

from ..model.schema import Level
from ..rules.columns import first_matches
from ..rules.examiner import Examiner
from ..rules.rule import Coverage
from ..rules.rule_list import Rules
from ..rules.saving import load_segments
from ..rules.segments import Segment, Segments
from ..support.description import Block, Table, Text
from ..support.errors import HornbeamError, count_of, quote
from ..support.interface import option, worded
from ..support.results import Result, with_notices
from ..support.text import number, percent
from ..tables.reading.options import ReadOptions
from .labelled import known_outcomes, target_column

Verdict = Literal["holds", "weaker", "unclear", "fails"]
FEWEST_ROWS = 10
WEAKER = 0.5
"""A rule is weaker if its rows are surely less than this share as far from the average as they were."""
MEANINGS = {
    "weaker": "weaker: on its side of the average, but under half as far as it was",
    "unclear": "unclear: these rows cannot tell whether it holds",
    "fails": "fails: no longer apart from the average as it was",
}


@dataclass(frozen=True)
class RuleCheck:
    text: str
    outcome: Level | None
    side: str
    verdict: Verdict
    holds: bool  # its rows are clearly on its side of the average
    saved_rate: float
    rows: int
    rate: float
    interval: tuple[float, float]
    average: float
    lift: float
    added: Coverage


@dataclass(frozen=True, repr=False)
class RulesEvaluation(Result):
    target: str
    rows: int
    rules: list[RuleCheck]

    def describe(self) -> Iterator[Block]:
        holding = sum(rule.holds for rule in self.rules)
        yield Text(
            f"{holding} of {count_of(len(self.rules), 'rule')} for {quote(self.target)} still "
            f"hold{'s' * (holding == 1)}, on {count_of(self.rows, 'row')}.",
            "headline",
        )
        verdicts = {rule.verdict for rule in self.rules}
        yield Table(
            [self._row(place, rule) for place, rule in enumerate(self.rules, 1)],
            ("", "verdict", "was", "now", "95% interval", "average", "rows", "rule"),
            left=(1, 7),
            marked=[place for place, rule in enumerate(self.rules) if rule.verdict == "fails"],
            footnote="; ".join(meaning for verdict, meaning in MEANINGS.items() if verdict in verdicts),
        )

    def _row(self, place: int, rule: RuleCheck) -> tuple[str, ...]:
        shown = number if rule.outcome is None else percent
        low, high = map(shown, rule.interval)
        figures = shown(rule.saved_rate), shown(rule.rate), f"{low} to {high}", shown(rule.average)
        names_class = len({each.outcome for each in self.rules}) > 1
        text = f"{rule.text}: {quote(rule.outcome)}" if names_class else rule.text
        return f"{place}.", rule.verdict, *figures, f"{rule.rows:,}", text


def rules_in(model: Any, **for_trees_only: Any) -> Segments | None:
    """The list in a result or a file, or None if that is no list. The keywords are options that need trees."""
    if isinstance(model, str | os.PathLike):
        model = load_segments(model)
    found = model._segments if isinstance(model, Rules) else model
    if not isinstance(found, Segments):
        return None
    for name, value in for_trees_only.items():
        if value is not None and value is not False:
            raise HornbeamError(
                f"{option(name)} does not apply to a list of rules. It needs "
                + worded(command="a model from `hornbeam fit`.", python="a fitted estimator.")
            )
    return found


@with_notices
def evaluate_rules(segments: Segments, data: Any, name: str | None, options: ReadOptions) -> RulesEvaluation:
    """`name` is the target's, if it has another here."""
    target = segments.target
    column = target_column(target, name)
    outcomes, matches = [], []
    for _, typed, masks in segments.matches(data, options, [column]):
        outcomes.append(typed[[column.name]])
        matches.append(np.array(masks, bool).reshape(len(masks), typed.height))
    known, actual = known_outcomes(target, pl.concat(outcomes, how="vertical_relaxed").to_series())
    examiner = Examiner(target, actual)
    masks = list(np.concatenate(matches, axis=1)[:, known])
    places = first_matches(masks, len(known))
    checks = [
        _checked(rule, masks[place], places >= place, examiner) for place, rule in enumerate(segments.rules)
    ]
    return RulesEvaluation(target.name, len(known), checks)


def _checked(rule: Segment, mask: np.ndarray, is_open: np.ndarray, examiner: Examiner) -> RuleCheck:
    side, classes = rule.side, examiner.target.classes
    now = examiner.figures(mask, is_open, side.outcome)
    is_enough = now.rows >= FEWEST_ROWS
    holds = is_enough and examiner.is_clearly_on(mask, side) and bool(examiner.excess(mask, side) > 0)
    # A rate that fell with the average has kept its lift, so the distance shrinks in proportion.
    scale = min(now.average / rule.average, 1) if examiner.has_total and rule.average > 0 else 1
    was = side.sign * (rule.rate - rule.average) * scale
    at_most = max(side.sign * (end - now.average) for end in now.interval)
    verdict: Verdict
    if holds:
        verdict = "weaker" if at_most < WEAKER * was else "holds"
    else:
        verdict = "fails" if is_enough and at_most < WEAKER * was else "unclear"
    return RuleCheck(
        text=rule.text,
        outcome=classes[side.outcome] if classes else None,
        side=side.name,
        verdict=verdict,
        holds=holds,
        saved_rate=rule.rate,
        rows=now.rows,
        rate=now.rate,
        interval=now.interval,
        average=now.average,
        lift=now.lift,
        added=now.added,
    )
