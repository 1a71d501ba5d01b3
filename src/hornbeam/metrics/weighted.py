"""The main measures of probabilities, with each row counted by its weight."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..model.schema import Level, Target
from ..support.description import Block, Table
from ..support.errors import quote
from ..support.results import Result
from ..support.text import number, percent
from .evaluation import SMALLEST_PROBABILITY
from .statistics import share_of, squared_errors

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
    positive: Level | None  # these three are for two classes
    base_rate: float | None
    mean_probability: float | None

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
            rows.append((f"share of {quote(self.positive)}", percent(self.base_rate), expected))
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
    given_to_actual = np.maximum(shares[np.arange(len(actual)), actual], SMALLEST_PROBABILITY)
    return WeightedClasses(
        column=column,
        accuracy=float(weights @ (decided == actual)),
        baseline_accuracy=float(sizes.max()),
        auc=float(np.mean([_auc(actual == each, shares[:, each], weights) for each in spoken_of])),
        log_loss=float(-weights @ np.log(given_to_actual)),
        brier=float(weights @ squared_errors(shares, actual)) / (2 if is_binary else 1),
        positive=target.classes[target.positive] if is_binary else None,
        base_rate=float(sizes[target.positive]) if is_binary else None,
        mean_probability=float(weights @ shares[:, target.positive]) if is_binary else None,
    )


def _auc(is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> float:
    places = np.unique(scores, return_inverse=True)[1]
    negatives, positives = (np.bincount(places, weights * side) for side in (~is_positive, is_positive))
    return share_of(
        float(positives @ (np.cumsum(negatives) - negatives / 2)), negatives.sum() * positives.sum()
    )
