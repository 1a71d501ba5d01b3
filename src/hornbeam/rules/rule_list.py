"""Rules as they are reported."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from ..export.as_text import indent
from ..model.fitted import Model
from ..model.schema import Level
from ..screening.verdicts import ColumnCheck, Screening
from ..support.description import Block, Charts, Text, View
from ..support.errors import count_of, quote
from ..support.results import Result, plain
from ..support.text import is_defined, number, percent
from .rule import Coverage, Rule
from .saving import save_segments
from .segments import Segments

NOTABLE = 0.02
TOO_MANY_FOR_LUCK = 30
HEADINGS = {
    "above": "Above the average, in the order to work through them:",
    "below": "Below the average, the clearest first:",
}


@dataclass(frozen=True)
class TreeNode:
    id: int
    depth: int
    rule: str  # the last step
    leaf: bool
    summary: Rule

    @property
    def caption(self) -> str:
        rule = self.summary
        outcome = "" if rule.outcome is None else f" {quote(rule.outcome)}"
        return f"{rule.shown(rule.rate)}{outcome}, {count_of(rule.rows, 'row')}"

    def to_dict(self) -> dict[str, Any]:
        facts = self.summary
        return {
            "id": self.id,
            "rule": self.rule,
            "samples": facts.rows,
            "value": plain(facts.value),
            "impurity": plain(facts.impurity),
            "rate": plain(facts.rate),
        }


@dataclass(frozen=True, repr=False)
class Rules(Result):
    target: str
    classes: tuple[Level, ...]
    rows: int
    overall: float  # the rate or mean of all those rows; NaN for many classes
    search_rows: int
    held_out_rows: int
    held_out: str  # how they were chosen
    tested: int
    left_out: list[ColumnCheck]
    suspects: list[ColumnCheck]
    rules: list[Rule]
    coverage: dict[str, Coverage]  # the held-out rows whose first rule is "above" or "below", and the "rest"
    _segments: Segments
    _nodes: list[TreeNode] | None = None
    _model: Model | None = None

    def __len__(self) -> int:
        return len(self.rules)

    def __getitem__(self, place: int) -> Rule:
        return self.rules[place]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the list as a model, for `load` and for the commands `predict`, `evaluate` and `export`."""
        save_segments(self._segments, path)

    def predict(self, data: Any, **reading: Any) -> pl.DataFrame:
        """For each row of a frame or source: `segment`, the number of the first rule that it meets."""
        return self._segments.predict(data, **reading)

    def to_sql(self, table: str = "data", dialect: str = "postgresql") -> str:
        return self._segments.to_sql(table, dialect)

    def to_dict(self) -> dict[str, Any]:
        described = super().to_dict()
        path: list[dict[str, Any]] = []
        for node in self._nodes or ():
            path[node.depth :] = [plain(node)]
            if node.depth:
                path[-2].setdefault("children", []).append(path[-1])
        return described | ({"tree": path[0]} if path else {})

    def describe(self) -> Iterator[Block]:
        yield from Screening(self.left_out, self.suspects).describe()
        if not self.rules:
            yield Text(f"No reliable rule found for {quote(self.target)}.", "headline")
            yield Text(
                f"Searched {count_of(self.search_rows, 'row')} and held out {self.held_out_rows:,} others."
            )
            return
        yield Text(self._heading(), "headline")
        if self._nodes:
            outline = "\n".join(f"{indent(node.depth)}{node.rule}: {node.caption}" for node in self._nodes)
            captions = {node.id: node.caption for node in self._nodes}
            yield View("tree", {"model": self._model, "captions": captions}, outline)
        yield View("rules", self, self._listing())
        yield Text("" if self._nodes else self._summary())
        yield Charts(self, ["gains"])
        yield from self._cautions()
        yield Text(self.method, "method")

    def _cautions(self) -> Iterator[Block]:
        for place, rule in enumerate(self.rules, 1):
            is_dated = any(each.column.kind == "date" for each in rule.conditions)
            if self.classes and is_dated and rule.rate in (0, 1) and rule.rows >= TOO_MANY_FOR_LUCK:
                yield Text(
                    f"Rule {place} rests on a date and is never wrong. If those rows had too little time to show "
                    "another outcome, leave the rows out: with the column dropped, another date will stand in.",
                    "caution",
                )

    @property
    def row_name(self) -> str:
        return "held-out row" if self.held_out_rows else "row"

    @property
    def scale(self) -> tuple[float, float]:
        """A range that holds every interval and the average."""
        ends = [end for rule in self.rules for end in (*rule.interval, rule.average) if is_defined(end)]
        if self.classes:
            ends.append(0.0)
        low, high = min(ends), max(ends)
        return low, (high if high > low else low + 1)

    @property
    def method(self) -> str:
        if not self.held_out_rows:
            return (
                f"With only {count_of(self.rows, 'row')}, none was held out: "
                "these figures are from the rows that grew the tree."
            )
        text = (
            f"Found on {count_of(self.search_rows, 'row')} and measured on {self.held_out_rows:,} others, "
            f"held out {self.held_out}."
        )
        if self.rules and abs(self.rules[0].average - self.overall) > NOTABLE * abs(self.overall):
            text += f" Lifts compare with their own average, {self._average(self.rules[0].average)}."
        return f"{text} Intervals are 95%."

    def _average(self, value: float) -> str:
        return percent(value) if self.classes else number(value)

    def _heading(self) -> str:
        title = f"{'A tree' if self._nodes else 'Rules'} for {quote(self.target)}"
        if len(self.classes) > 2:
            return f"{title} ({count_of(self.rows, 'row')})"
        overall, rows = self._average(self.overall), count_of(self.rows, "row")
        if not self.classes:
            return f"{title} (overall, mean {overall} in {rows})"
        return f"{title} (overall, {overall} of {rows} are {quote(self.rules[0].outcome)})"

    def heading_before(self, place: int) -> str:
        side = self.rules[place].side
        is_first = not place or self.rules[place - 1].side != side
        return HEADINGS[side] if is_first and not self._nodes else ""

    def _listing(self) -> str:
        lines = []
        for place, rule in enumerate(self.rules):
            if heading := self.heading_before(place):
                lines.append(f"\n{heading}" if place else heading)
            details = [rule.finding(self.target, self.row_name)]
            details += [] if self._nodes else [rule.reach(self.row_name)]
            details += [str(rule.alternative)] if rule.alternative else []
            lines += [f"{place + 1:>2}. {rule.text}", *(f"      {detail}" for detail in details)]
        return "\n".join(lines)

    def _summary(self) -> str:
        lines: list[str] = []
        first = self.rules[0]
        for side in HEADINGS:
            if count := sum(rule.side == side for rule in self.rules):
                covered, s = self.coverage[side], "s" * (count == 1)
                which = f"{count} rules" if count > 1 else "rule"
                verb = f"add{s}" if lines else f"cover{s}"
                line = (
                    f"The {which} {side} the average {verb} {percent(covered.share, 0)} of the held-out rows"
                )
                if len(self.classes) > 2:
                    line += (
                        f"; {percent(covered.rate, 0)} of those have the class that their first rule names"
                    )
                elif is_defined(covered.case_share):
                    line += f" and {percent(covered.case_share, 0)} of their {first.cases}"
                else:
                    line += f", with a mean of {number(covered.rate)}"
                lines.append(f"{line}.")
        rest = self.coverage["rest"]
        if rest.rows and len(self.classes) <= 2:
            rate = f"{percent(rest.rate, 0)} are {quote(first.outcome)}" if self.classes else ""
            rate = rate or f"the mean is {number(rest.rate)}"
            lines.append(f"In the other {percent(rest.share, 0)}, {rate}.")
        return "\n".join(lines)
