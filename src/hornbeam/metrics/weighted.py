"""The main measures of probabilities, with each row counted by its weight."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ..model.schema import Level, Target
from ..support.description import Block, Table
from ..support.errors import quote
from ..support.results import Result
from ..support.text import number, percent
from .evaluation import probability_scores
from .ranking import TOP_SHARES
from .statistics import counts_from_the_top, share_of

ROWS_COUNT_ONCE = (
    "The figures below count each row once, so weights that differ by class make probabilities look off."
)


@dataclass(frozen=True, repr=False)
class WeightedClasses(Result):
    column: str
    accuracy: float
    baseline_accuracy: float
    auc: float
    log_loss: float
    brier: float
    # For two classes:
    positive: Level | None = None
    base_rate: float | None = None
    mean_probability: float | None = None
    precision: float | None = None
    recall: float | None = None
    gains: list[dict[str, float]] = field(default_factory=list)  # the top share of the weight, and its recall

    def describe(self) -> Iterator[Block]:
        rows = [
            (
                "accuracy",
                percent(self.accuracy),
                f"always the majority class: {percent(self.baseline_accuracy)}",
            ),
            ("AUC", number(self.auc), ""),
            ("log loss", number(self.log_loss), ""),
            ("Brier score", number(self.brier), ""),
        ]
        if self.positive is not None:
            expected = f"mean probability: {percent(self.mean_probability)}"
            rows += [
                (f"share of {quote(self.positive)}", percent(self.base_rate), expected),
                ("precision", percent(self.precision), ""),
                ("recall", percent(self.recall), ""),
                *((f"top {each['top']:.0%} catches", percent(each["recall"]), "") for each in self.gains),
            ]
        yield Table(rows, caption=f"Weighted by {quote(self.column)}:", left=(0, 2), footnote=ROWS_COUNT_ONCE)


def measure_weighted(
    target: Target,
    actual: np.ndarray,
    shares: np.ndarray,
    decided: np.ndarray,
    weights: np.ndarray,
    column: str,
) -> WeightedClasses:
    actual, weights, is_binary = actual.astype(np.intp), weights / weights.sum(), len(target.classes) == 2
    sizes = np.bincount(actual, weights, len(target.classes))
    spoken_of = [target.positive] if is_binary else np.flatnonzero(sizes).tolist()
    measures = WeightedClasses(
        column=column,
        accuracy=float(weights @ (decided == actual)),
        baseline_accuracy=float(sizes.max()),
        **probability_scores(actual, shares, spoken_of, weights),
    )
    if not is_binary:
        return measures
    is_case, is_selected, scores = (
        actual == target.positive,
        decided == target.positive,
        shares[:, target.positive],
    )
    cases, caught = float(sizes[target.positive]), weights @ (is_case & is_selected)
    _, false_alarms, found = counts_from_the_top(is_case, scores, weights)
    selected = false_alarms + found
    return replace(
        measures,
        positive=target.classes[target.positive],
        base_rate=cases,
        mean_probability=float(weights @ scores),
        precision=share_of(caught, weights @ is_selected),
        recall=share_of(caught, cases),
        gains=[
            {"top": top, "recall": share_of(np.interp(top, selected, found), cases)} for top in TOP_SHARES
        ],
    )
