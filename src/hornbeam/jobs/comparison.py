"""The table that a comparison prints."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..screening.verdicts import ColumnCheck, Screening
from ..support.description import Block, Charts, Table, Text
from ..support.errors import count_of, quote
from ..support.results import Result
from ..support.text import number, percent

QUICK_FORMS = (
    "The last three are quick forms. Real fits take longer and often err less, boosting most of all."
)


@dataclass(frozen=True)
class Contender:
    name: str
    family: str  # baseline, tree, additive, forest or boosting
    criterion: str | None
    min_samples_leaf: int | None
    max_depth: int | None
    loss: float  # the Brier score, or the root mean squared error
    spread: float  # its standard error
    score: float  # accuracy, or R squared
    nodes: int
    fit_seconds: float
    within_noise: bool  # of the best


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    target: str
    rows: int
    sampled_rows: int
    tested_rows: int
    folds: int  # those that were tested
    split: str  # how rows went into folds
    loss: str
    score: str
    models: list[Contender]
    best: str
    recommended: str
    findings: list[str]
    left_out: list[ColumnCheck]
    suspects: list[ColumnCheck]

    def describe(self) -> Iterator[Block]:
        yield from Screening(self.left_out, self.suspects).describe()
        sample = f"a sample of {self.sampled_rows:,} of " if self.sampled_rows < self.rows else ""
        how = f"by {self.folds}-fold cross-validation on"
        if self.tested_rows < self.sampled_rows:
            how = f"tested on {self.tested_rows:,} of"
        yield Text(
            f"Models for {quote(self.target)}, {how} {sample}{count_of(self.rows, 'row')}, split {self.split}.",
            "headline",
        )
        yield Text("\n".join(self.findings))
        yield Charts(self)
        yield Table(
            list(map(self._row, self.models)),
            ("model", self.loss, "spread", self.score, "nodes", "fit time", "against the best"),
            caption=f"A lower {self.loss} is better; its spread is a standard error.",
            left=(0, 6),
            footnote=QUICK_FORMS,
            marked=[place for place, model in enumerate(self.models) if model.name == self.recommended],
        )

    def _row(self, model: Contender) -> tuple[str, ...]:
        verdict = "within noise" if model.within_noise else "worse"
        if model.name == self.best:
            verdict = "best"
        if model.name == self.recommended:
            verdict += " <- recommended"
        return (
            model.name,
            number(model.loss, 4),
            f"\u00b1{number(model.spread, 2)}",
            percent(model.score) if self.score == "accuracy" else f"{model.score:.3f}",
            f"{model.nodes:,}",
            f"{model.fit_seconds:.3f} s",
            verdict,
        )
