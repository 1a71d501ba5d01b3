"""The table that a comparison prints."""

from dataclasses import dataclass

from ..errors import count_of, quote
from ..results import Result, number, paragraphs, percent, text_table
from ..screening.check import ColumnCheck, Screening


@dataclass(frozen=True)
class Contender:
    name: str
    family: str  # baseline, tree, forest or boosting
    criterion: str | None
    min_samples_leaf: int | None
    max_depth: int | None
    loss: float  # the Brier score, or the root mean squared error
    spread: float  # its standard deviation over the folds
    score: float  # accuracy, or R squared
    nodes: int
    fit_seconds: float
    within_noise: bool  # of the best


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    target: str
    rows: int
    sampled_rows: int
    folds: int
    loss: str
    score: str
    models: list[Contender]
    best: str
    recommended: str
    findings: list[str]
    left_out: list[ColumnCheck]
    suspects: list[ColumnCheck]

    def __str__(self) -> str:
        rows = [("model", self.loss, "spread", self.score, "nodes", "fit time", "against the best")]
        for model in self.models:
            verdict = "best" if model.name == self.best else "within noise" if model.within_noise else "worse"
            score = percent(model.score) if self.score == "accuracy" else f"{model.score:.3f}"
            marked = verdict + " <- recommended" * (model.name == self.recommended)
            rows.append(
                (
                    model.name,
                    number(model.loss, 4),
                    f"\u00b1{number(model.spread, 2)}",
                    score,
                    f"{model.nodes:,}",
                    f"{model.fit_seconds:.3f} s",
                    marked,
                )
            )
        sample = f"a sample of {self.sampled_rows:,} of " * (self.sampled_rows < self.rows)
        head = (
            f"Models for {quote(self.target)}, by {self.folds}-fold cross-validation on "
            f"{sample}{count_of(self.rows, 'row')}. A lower {self.loss} is better."
        )
        return paragraphs(
            str(Screening(self.left_out, self.suspects)),
            head,
            text_table(rows, (0, 6)),
            "\n".join(self.findings),
        )
