"""What the sums of a model's leaves mean: slopes, a link, and then classes, quantiles or one amount."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from .schema import Target

Link = Literal["identity", "logistic", "softmax", "exp", "sorted"]

LOWEST_LOG_ODDS = -700  # below this, exp overflows
_UNITS = {"logistic": "log-odds", "softmax": "log-odds", "exp": "logarithm"}


def two_class_shares(second: np.ndarray) -> np.ndarray:
    """(rows, 2), from the second class's probabilities."""
    second = second.reshape(-1, 1)
    return np.concatenate([1 - second, second], axis=1)


def offsets_from(centres: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A missing or infinite cell sits at its column's centre."""
    return np.nan_to_num(values - centres, posinf=0.0, neginf=0.0)


@dataclass(frozen=True)
class Slopes:
    """With linear leaves, sum 0 is an intercept and each further one is the slope of a column about its centre."""

    columns: tuple[int, ...] = ()
    centres: tuple[float, ...] = ()

    def __len__(self) -> int:
        return len(self.columns)

    def offsets(self, matrix: np.ndarray) -> np.ndarray:
        return offsets_from(np.array(self.centres), matrix[:, self.columns])

    def apply(self, sums: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """(rows, scores), from the sums for the same rows."""
        if not self.columns:
            return sums
        scores = sums[:, 0].copy()
        # In order, so that a row's last bit does not depend on the rows beside it.
        for slope, offset in zip(sums.T[1:], self.offsets(matrix).T, strict=True):
            scores += slope * offset
        return scores[:, None]


@dataclass(frozen=True)
class Outputs:
    """A score is a value before the link. An outcome is what users get: probabilities, quantiles or amounts."""

    target: Target
    link: Link

    @property
    def scores_are_shares(self) -> bool:
        """Whether the leaves hold probabilities, and not steps in log-odds or amounts."""
        return bool(self.target.classes) and self.link == "identity"

    @property
    def score_unit(self) -> str:
        return _UNITS.get(self.link, "probability" if self.target.classes else "prediction")

    @property
    def labels(self) -> list[str]:
        """The names of an outcome's columns in a table. A single amount has none."""
        if self.target.classes:
            return [f"probability_{label}" for label in self.target.classes]
        return [f"quantile_{level}" for level in self.target.quantiles]

    def linked(self, scores: np.ndarray) -> np.ndarray:
        if self.link == "logistic":
            return 1 / (1 + np.exp(-np.maximum(scores, LOWEST_LOG_ODDS)))
        if self.link == "softmax":
            shares = np.exp(scores - scores.max(axis=1, keepdims=True))
            return shares / shares.sum(axis=1, keepdims=True)
        if self.link == "sorted":
            return np.sort(scores, axis=1)  # keeps quantiles from crossing, and never adds to their loss
        return np.exp(scores) if self.link == "exp" else scores

    def outcome(self, scores: np.ndarray) -> np.ndarray:
        """(rows, classes) probabilities, (rows, quantiles), or (rows,) amounts."""
        linked, classes = self.linked(scores), len(self.target.classes)
        if not classes:
            return linked if self.target.quantiles else linked[:, 0]
        if classes > 2:
            return linked
        return two_class_shares(np.minimum(np.maximum(linked, 0.0), 1.0))[:, :classes]

    def point(self, outcome: np.ndarray) -> np.ndarray:
        """The outcome, with the middle one of several quantiles."""
        return outcome[:, self.target.middle] if self.target.quantiles else outcome

    def score_at(self, probability: float) -> float:
        """The score at which the second of two classes has this probability."""
        if self.link != "logistic":
            return probability
        if 0 < probability < 1:
            return math.log(probability / (1 - probability))
        return math.copysign(math.inf, probability - 0.5)
