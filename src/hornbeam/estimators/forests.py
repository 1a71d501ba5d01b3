"""Random forests and extra trees."""

from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score, r2_score

from ..model.decision import decide
from ..predict.predictions import predict_outcome
from ..support.checks import is_word
from ..tables.encoding import encode_frame
from ..tables.frames import Frame
from ..train.outcome import Outcome
from ..train.trees.forest import ForestOptions
from ..train.trees.out_of_bag import Fitted
from .base import Classifier, Estimator, IntervalRegressor


class _Forest(Estimator):
    _kind_of_options = ForestOptions
    _random_cuts = False

    @property
    def _balances_samples(self) -> bool:
        return is_word(super()._class_weight(), "balanced_subsample")

    def _class_weight(self) -> Any:
        if self._balances_samples:
            return None if self.bootstrap else "balanced"
        return super()._class_weight()

    def _options(self, **extra: Any) -> ForestOptions:
        return super()._options(
            **extra,
            out_of_bag=bool(self.oob_score),
            random_cuts=self._random_cuts,
            balance_samples=self._balances_samples and self.bootstrap,
        )

    def _keep_bags(self, fitted: Fitted, frame: Frame, outcome: Outcome) -> None:
        model, bags = fitted
        for name in ("oob_score_", "oob_prediction_", "oob_decision_function_"):
            self.__dict__.pop(name, None)
        if bags is not None:
            out_of_bag = bags.outcomes(self._threads)
            self.oob_score_ = self._score_out_of_bag(out_of_bag, outcome)
            if outcome.rows is not None:  # rows without weight are out of every bag
                everyone = predict_outcome(
                    model, encode_frame(model.schema, frame, self._threads), self._threads
                )
                everyone[outcome.rows] = out_of_bag
                out_of_bag = everyone
            setattr(self, "oob_decision_function_" if outcome.class_count else "oob_prediction_", out_of_bag)

    def _score_out_of_bag(self, predicted: np.ndarray, outcome: Outcome) -> float:
        scored = ~np.isnan(predicted.reshape(len(predicted), -1)[:, 0])
        if not scored.any():
            return np.nan
        actual = outcome.values[scored] * outcome.unit
        predicted = predicted[scored]
        if not outcome.class_count:
            return (self.oob_score if callable(self.oob_score) else r2_score)(actual, predicted)
        labels = np.array(outcome.target.classes)
        score = self.oob_score if callable(self.oob_score) else accuracy_score
        return score(labels[actual.astype(np.intp)], labels[decide(predicted)])


class RandomForestClassifier(_Forest, Classifier):
    """Trees on bootstrap samples. By default, out-of-bag rows choose their regularisation."""

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float | str = "auto",
        max_features: float | str | None = "auto",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: Any = False,
        class_weight: Any = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())


class RandomForestRegressor(_Forest, IntervalRegressor):
    """Trees on bootstrap samples. By default, out-of-bag rows choose their regularisation."""

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float | str = "auto",
        max_features: float | str | None = "auto",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: Any = False,
        leaves: str = "constant",
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())


class ExtraTreesClassifier(_Forest, Classifier):
    """Trees with random thresholds. By default, out-of-bag rows choose their regularisation."""

    _random_cuts = True

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float | str = "auto",
        max_features: float | str | None = "auto",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        bootstrap: bool = False,
        max_samples: float | None = None,
        oob_score: Any = False,
        class_weight: Any = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())


class ExtraTreesRegressor(_Forest, IntervalRegressor):
    """Trees with random thresholds. By default, out-of-bag rows choose their regularisation."""

    _random_cuts = True

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float | str = "auto",
        max_features: float | str | None = "auto",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        bootstrap: bool = False,
        max_samples: float | None = None,
        oob_score: Any = False,
        leaves: str = "constant",
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())
