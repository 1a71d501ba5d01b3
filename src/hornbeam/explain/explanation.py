"""One row's explanation, as it is reported."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..model.reason_codes import STAR_NOTE, Line
from ..model.schema import Level
from ..model.term_text import STAR
from ..support.description import Block, Charts, Table, Text
from ..support.errors import count_of, printable, quote
from ..support.results import Result
from ..support.text import number, percent

MOST_SHOWN = 12
LONGEST_CELL = 40


@dataclass(frozen=True)
class Contribution:
    column: str
    value: Level | None
    contribution: float


@dataclass(frozen=True)
class PathStep:
    text: str
    value: Level | None  # the row's cell
    rows: int  # in training
    level: float  # the probability or mean among them


@dataclass(frozen=True, repr=False)
class Explanation(Result):
    target: str
    prediction: Level
    outcome: Level | None  # the class that the figures speak of
    probability: float | None
    threshold: float | None  # if the model has one
    agreement: dict[str, float]  # among a forest's trees
    steps: list[PathStep]
    unit: str  # of the baseline and the contributions
    baseline: float
    contributions: list[Contribution]  # the largest first
    group: str | None = None  # whose threshold it is, if the model has one for each
    row: int | None = None  # as the caller numbers it

    def amount(self, value: float, signed: bool = False) -> str:
        text = percent(value) if self.unit == "probability" else number(value, 3 if signed else 4)
        return f"+{text}" if signed and value > 0 else text

    @property
    def headline(self) -> str:
        subject = f"Predicted {printable(self.target)}" + (
            "" if self.row is None else f" for row {self.row:,}"
        )
        if self.outcome is None:
            return f"{subject}: {number(float(self.prediction), 4)}."
        text = (
            f"{subject}: {quote(self.prediction)}. "
            f"The probability of {quote(self.outcome)} is {percent(self.probability)}."
        )
        if self.threshold is not None:
            whose = "" if self.group is None else f" for {quote(self.group)}"
            text += f" The threshold{whose} is {percent(self.threshold)}."
        return text

    @property
    def consensus(self) -> str:
        if not self.agreement:
            return ""
        low, high = self.amount(self.agreement["low"]), self.amount(self.agreement["high"])
        text = f"The middle 80% of the trees say {low} to {high}."
        if "share" in self.agreement:
            text += f" {percent(self.agreement['share'], 0)} of them pick this class."
        return text

    def describe(self) -> Iterator[Block]:
        yield Text(self.headline, "headline")
        yield Text(self.consensus)
        steps = [
            (
                self.amount(step.level),
                f"of {step.rows:,} rows:",
                f"{step.text} (here {cell_text(step.value)})",
            )
            for step in self.steps
        ]
        yield Table(steps, caption="The steps through the tree:", left=(2,))
        yield Charts(self)
        yield self._contributions_table()

    def _contributions_table(self) -> Table:
        rows = [
            (each.column, cell_text(each.value), self.amount(each.contribution, signed=True))
            for each in self.contributions[:MOST_SHOWN]
            if each.contribution
        ]
        rest = [each.contribution for each in self.contributions[MOST_SHOWN:]]
        if any(rest):
            rows.append((count_of(len(rest), "other column"), "", self.amount(sum(rest), signed=True)))
        baseline = self.amount(self.baseline or 0)  # never "-0"
        subject = "" if self.outcome is None else f" for {quote(self.outcome)}"
        return Table(
            rows,
            caption=f"From the average {self.unit} of {baseline}{subject}, each column adds:",
            left=(0, 1),
        )


@dataclass(frozen=True, repr=False, kw_only=True)
class CardExplanation(Explanation):
    """A scorecard's row is told in points. Its `contributions` say the same in log-odds."""

    start: int
    lines: list[Line]
    points: int
    reasons: list[str]

    def describe(self) -> Iterator[Block]:
        yield Text(self.headline, "headline")
        cells = {each.column: cell_text(each.value) for each in self.contributions}
        rows = [(line.code, line.text, cells[line.column], line.points) for line in self.lines]
        yield Table(
            [("", "start", "", self.start), *rows, ("", "total", "", self.points)],
            ("code", "where", "here", "points"),
            f"More points make {quote(self.outcome)} less likely.",
            left=(0, 1, 2),
            marked=[len(rows) + 1],
            footnote=STAR_NOTE * any(line.text.endswith(STAR) for line in self.lines),
        )
        yield Table([(reason,) for reason in self.reasons], caption="Reason codes:")


def cell_text(value: Level | None) -> str:
    if value is None:
        return "missing"
    if isinstance(value, str):
        return quote(value, LONGEST_CELL)
    return f"{value:.10g}" if isinstance(value, float) else str(value)
