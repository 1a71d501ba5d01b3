"""Rules as they are reported."""

from dataclasses import dataclass
from typing import Any

from ..export.as_text import indent
from ..model.condition import Condition
from ..model.fitted import Model
from ..model.schema import Level
from ..screening.verdicts import ColumnCheck, Screening
from ..support.errors import count_of, printable, quote
from ..support.results import Result, plain
from ..support.text import is_defined, number, paragraphs, percent


@dataclass(frozen=True, repr=False)
class Rule(Result):
    """All figures but `all_rows` come from held-out rows."""

    text: str
    sql: str
    conditions: list[Condition]
    outcome: Level | None  # the class whose rate this is
    rows: int
    all_rows: int
    value: list[int] | float  # rows of each class, or the mean
    impurity: float  # Gini, or the variance
    rate: float
    interval: tuple[float, float]
    average: float  # the rate among all held-out rows
    lift: float
    formula: str | None = None  # of a linear leaf

    def __str__(self) -> str:
        return self.text

    def finding(self, target: str, rows: str) -> str:
        if not self.rows:
            return f"no {rows}s"
        name = printable(target)
        lift = f"{number(self.lift, 2)}x the average"
        size = count_of(self.rows, rows)
        if self.outcome is not None:
            low, high = (percent(end, 0) for end in self.interval)
            outcome = f"{name} = {printable(str(self.outcome))}"
            return f"{outcome}: {percent(self.rate, 0)} ({low[:-1]}-{high}), {lift}, {size}"
        low, high = map(number, self.interval)
        contrast = lift if is_defined(self.lift) else f"against {number(self.average)} on average"
        lead = f"{name} = {self.formula}; " if self.formula else ""
        return f"{lead}mean {name} {number(self.rate)} ({low} to {high}), {contrast}, {size}"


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
        size = count_of(rule.rows, "row")
        if rule.outcome is None:
            return f"{number(rule.rate)}, {size}"
        return f"{printable(str(rule.outcome))} {percent(rule.rate, 0)}, {size}"

    def to_dict(self) -> dict[str, Any]:
        facts = self.summary
        return {
            "id": self.id,
            "rule": self.rule,
            "samples": facts.rows,
            "value": facts.value,
            "impurity": facts.impurity if facts.rows else None,
            "rate": facts.rate if facts.rows else None,
        }


@dataclass(frozen=True, repr=False)
class Rules(Result):
    target: str
    classes: tuple[Level, ...]
    rows: int
    search_rows: int
    held_out_rows: int
    held_out: str  # how they were chosen
    tested: int
    left_out: list[ColumnCheck]
    suspects: list[ColumnCheck]
    rules: list[Rule]
    _nodes: list[TreeNode] | None = None
    _model: Model | None = None

    def __len__(self) -> int:
        return len(self.rules)

    def __getitem__(self, place: int) -> Rule:
        return self.rules[place]

    def to_dict(self) -> dict[str, Any]:
        described = super().to_dict()
        path: list[dict[str, Any]] = []
        for node in self._nodes or ():
            path[node.depth :] = [plain(node)]
            if node.depth:
                path[-2].setdefault("children", []).append(path[-1])
        return described | ({"tree": path[0]} if path else {})

    @property
    def strongest(self) -> Rule:
        """The rule that is surely furthest above the average or, if none is above it, the first."""
        return max(self.rules, key=_sure_excess)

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
        found = (
            f"Found on {count_of(self.search_rows, 'row')} and measured on {self.held_out_rows:,} others, "
            f"held out {self.held_out}."
        )
        if self.rules and self.tested > 1:
            found += f" Intervals are 95% for all {self.tested} candidates together."
        return found

    def _heading(self) -> str:
        title = f"{'A tree' if self._nodes else 'Rules'} for {quote(self.target)}"
        first = self.rules[0]
        if len(self.classes) > 2:
            return title
        if first.outcome is None:
            return f"{title} (overall, mean {number(first.average)})"
        return f"{title} (overall, {percent(first.average)} are {quote(first.outcome)})"

    def __str__(self) -> str:
        screening = str(Screening(self.left_out, self.suspects))
        rows = "held-out row" if self.held_out_rows else "row"
        if not self.rules:
            return paragraphs(
                screening,
                f"No reliable rule found for {quote(self.target)}. "
                f"Searched {count_of(self.search_rows, 'row')} and held out {self.held_out_rows:,} others.",
            )
        outline = "\n".join(f"{indent(node.depth)}{node.rule}: {node.caption}" for node in self._nodes or ())
        listed = "\n".join(
            f"{place:>2}. {rule.text}\n      {rule.finding(self.target, rows)}"
            for place, rule in enumerate(self.rules, 1)
        )
        return paragraphs(screening, self._heading(), outline, listed, self.method)


def _sure_excess(rule: Rule) -> float:
    """How far the whole interval lies above the average, with a mild preference for more rows."""
    if rule.rows <= 1:
        return 0
    return max(rule.interval[0] - rule.average, 0) * rule.rows**0.25
