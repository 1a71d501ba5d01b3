"""Gradient boosting."""

from typing import Any, Self

import numpy as np

from ..predict.predictions import predict_scores
from ..support.errors import HornbeamError
from ..train.boosting.options import BoostingOptions
from .base import Classifier, Estimator, IntervalRegressor
from .on_dask import lazy_on_dask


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
    ) -> Self:
        """With `X_val` and `y_val`, those rows stop the rounds and none of X is held out."""
        if (X_val is None) != (y_val is None):
            raise HornbeamError("Pass both X_val and y_val, or neither.")
        return self._fit(X, y, sample_weight, groups, None if X_val is None else (X_val, y_val))

    @property
    def n_estimators_(self) -> int:
        """The rounds in the model."""
        return len(self._model.ensemble) // self._model.target.outputs - bool(self._model.slopes)

    @property
    def validation_loss_(self) -> np.ndarray:
        """The validation loss after each round of the run that chose their number; empty if none did."""
        return np.array(self._model.curve)


class GradientBoostingClassifier(_Boosting, Classifier):
    """Boosted trees. By default, validation rows choose the depth, the rate and the number of rounds."""

    def __init__(
        self,
        n_estimators: int | str = "auto",
        *,
        loss: str = "log_loss",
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
        class_weight: Any = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    @lazy_on_dask
    def decision_function(self, X: Any) -> np.ndarray:
        """Log-odds: (rows,) for two classes, else (rows, classes)."""
        scores = predict_scores(self._model, self._encode(X), self._threads)
        return scores if scores.shape[1] > 1 else scores[:, 0]


class GradientBoostingRegressor(_Boosting, IntervalRegressor):
    """Boosted trees. By default, validation rows choose the depth, the rate and the number of rounds.

    `loss` is "squared_error", "absolute_error", "huber", "poisson" or "quantile". With a list for
    `quantile`, `predict` gives (rows, quantiles) in rising order, and they never cross.
    """

    def __init__(
        self,
        n_estimators: int | str = "auto",
        *,
        loss: str = "squared_error",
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
        quantile: Any = None,
        alpha: float = 0.9,
        leaves: str = "constant",
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())
