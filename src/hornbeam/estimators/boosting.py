"""Gradient boosting."""

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from ..model.fitted import Model
from ..predict.stages import staged_scores
from ..support.errors import HornbeamError
from ..train.boosting.options import BoostingOptions
from ..train.exposure import times_exposure
from .base import Estimator, LogOddsClassifier
from .exposure import ExposedRegressor
from .inputs import Rows
from .scoring import metric_for


def _validation(rows: Rows) -> Rows | None:
    if all(part is None for part in rows):
        return None
    if rows.X is None or rows.y is None:
        raise HornbeamError("Pass both X_val and y_val, or neither and nothing else for validation rows.")
    return rows


class _Boosting(Estimator):
    _kind_of_options = BoostingOptions

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """With `X_val` and `y_val`, those rows stop the rounds and none of X is held out."""
        return self._fit(X, y, sample_weight, groups, _validation(Rows(X_val, y_val, sample_weight_val)))

    def _options(self, **extra: Any) -> Any:
        return super()._options(scoring=metric_for(self.scoring), **extra)

    def _earlier(self) -> Model | None:
        return vars(self).get("model_") if self.warm_start else None

    def _staged_scores(self, X: Any) -> Iterator[np.ndarray]:
        return staged_scores(self._model, self._encode(X))

    def _staged_outcomes(self, X: Any) -> Iterator[np.ndarray]:
        return map(self._model.outputs.outcome, self._staged_scores(X))

    @property
    def n_estimators_(self) -> int:
        """The rounds in the model."""
        return len(self._model.ensemble) // self._model.target.outputs - bool(self._model.slopes)

    @property
    def validation_loss_(self) -> np.ndarray:
        """The validation loss after each round of the run that chose their number; empty if none did."""
        return np.array(self._model.curve)


class GradientBoostingClassifier(_Boosting, LogOddsClassifier):
    """Boosted trees. By default, validation rows choose the depth, the rate and the number of rounds."""

    def __init__(
        self,
        n_estimators: int | str = "auto",
        *,
        loss: str | Callable[..., Any] = "log_loss",
        learning_rate: float | str = "auto",
        max_depth: int | str | None = "auto",
        min_samples_leaf: float | str = "auto",
        l2_regularization: float = 1.0,
        min_split_gain: float = 0.0,
        subsample: float | str = "auto",
        max_features: float | str | None = "auto",
        max_bins: int | str = "auto",
        early_stopping: bool | str = "auto",
        validation: str = "random",
        validation_fraction: float = 0.15,
        n_iter_no_change: int | str | None = "auto",
        scoring: Any = "loss",
        class_weight: Any = None,
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        warm_start: bool = False,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        """After each round. A blend's rounds are those of one member after another."""
        return (scores if scores.shape[1] > 1 else scores[:, 0] for scores in self._staged_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        return self._staged_outcomes(X)

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        return (self.classes_[self._model.decide(shares)] for shares in self._staged_outcomes(X))


class GradientBoostingRegressor(_Boosting, ExposedRegressor):
    """Boosted trees. By default, validation rows choose the depth, the rate and the number of rounds.

    `loss` is "squared_error", "absolute_error", "huber", "poisson", "gamma", "tweedie", "quantile", or a function
    from (y_true, scores) to (gradients, hessians). With a list for `quantile`, `predict` gives (rows, quantiles) in
    rising order, and they never cross.
    """

    def __init__(
        self,
        n_estimators: int | str = "auto",
        *,
        loss: str | Callable[..., Any] = "squared_error",
        learning_rate: float | str = "auto",
        max_depth: int | str | None = "auto",
        min_samples_leaf: float | str = "auto",
        l2_regularization: float = 1.0,
        min_split_gain: float = 0.0,
        subsample: float | str = "auto",
        max_features: float | str | None = "auto",
        max_bins: int | str = "auto",
        early_stopping: bool | str = "auto",
        validation: str = "random",
        validation_fraction: float = 0.15,
        n_iter_no_change: int | str | None = "auto",
        scoring: Any = "loss",
        quantile: Any = None,
        alpha: float = 0.9,
        tweedie_power: float = 1.5,
        leaves: str = "constant",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        warm_start: bool = False,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        exposure: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        exposure_val: Any = None,
    ) -> Self:
        """With `X_val` and `y_val`, those rows stop the rounds and none of X is held out.

        Under a log link, `exposure` multiplies each row's mean. It holds values, or names a column of X that is
        then no input, and that the model reads whenever it predicts.
        """
        if X_val is not None and exposure_val is None and isinstance(exposure, str):
            exposure_val = exposure
        validation = _validation(Rows(X_val, y_val, sample_weight_val, exposure_val))
        if validation and (exposure is None) != (exposure_val is None):
            raise HornbeamError("With X_val, pass both exposure and exposure_val, or neither.")
        return self._fit(X, y, sample_weight, groups, validation, exposure)

    def staged_predict(self, X: Any, exposure: Any = None) -> Iterator[np.ndarray]:
        """After each round. A blend's rounds are those of one member after another."""
        factor = self._exposure(X, exposure)
        return (times_exposure(each, factor) for each in self._staged_outcomes(X))
