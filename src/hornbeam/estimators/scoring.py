"""`scoring`: a scikit-learn scorer as the metric that stops boosting."""

import inspect
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from ..model.schema import Target
from ..support.checks import check, is_word
from ..support.errors import HornbeamError, quote, suggest
from ..train.boosting.options import Metric


class _Amounts(RegressorMixin, BaseEstimator):
    """Stands for the model so far. Its predictions for the validation rows are already known."""

    def __init__(self, outcome: np.ndarray) -> None:
        self.outcome = outcome

    def predict(self, X: Any) -> np.ndarray:
        return self.outcome


class _Classes(ClassifierMixin, BaseEstimator):
    def __init__(self, outcome: np.ndarray, labels: np.ndarray) -> None:
        self.outcome, self.labels, self.classes_ = outcome, labels, labels

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.outcome

    def predict(self, X: Any) -> np.ndarray:
        return self.labels[self.outcome.argmax(axis=1)]


@dataclass(frozen=True)
class _Negated:
    scorer: Any
    by_name: bool  # those scorers know no positive label but 1, so they get class numbers

    def __call__(
        self, target: Target, actual: np.ndarray, outcome: np.ndarray, weights: np.ndarray | None, block: Any
    ) -> float:
        model: BaseEstimator = _Amounts(outcome)
        if target.classes:
            labels = np.arange(len(target.classes)) if self.by_name else np.array(target.classes)
            model, actual = _Classes(outcome, labels), labels[actual.astype(np.intp)]
        weighting = {} if weights is None else {"sample_weight": weights}
        score = float(self.scorer(model, block, actual, **weighting))
        if not math.isfinite(score):
            raise HornbeamError(
                f"scoring gave {score} on the validation rows, which may lack a class. "
                "Choose another metric, or pass X_val and y_val."
            )
        return -score


def metric_for(scoring: Any) -> Metric | None:
    if scoring is None or is_word(scoring, "loss"):
        return None
    if isinstance(scoring, str):
        if scoring not in get_scorer_names():
            raise HornbeamError(
                f"scoring names no scorer: {quote(scoring)}. {suggest(scoring, get_scorer_names())}"
            )
        return _Negated(get_scorer(scoring), by_name=True)
    check("scoring", scoring, callable(scoring), '"loss", the name of a scikit-learn scorer, or a function')
    try:
        inspect.signature(scoring).bind("estimator", "X", "y")
    except TypeError:
        raise HornbeamError(
            "A function for scoring takes (estimator, X, y), and higher is better. "
            "Wrap a metric of (y_true, y_pred) in sklearn.metrics.make_scorer."
        ) from None
    return _Negated(scoring, by_name=False)
