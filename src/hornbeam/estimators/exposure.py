"""Predicting with a model whose mean an exposure may multiply."""

from typing import Any

import numpy as np

from ..support.errors import HornbeamError
from ..train.exposure import times_exposure
from .base import IntervalRegressor
from .inputs import read_exposure
from .on_dask import is_dask
from .serving import serving_of


class ExposedRegressor(IntervalRegressor):
    def predict(self, X: Any, exposure: Any = None) -> np.ndarray:
        """Multiplied by `exposure`, or else by the column that `fit` named for it. With neither, it is taken as 1."""
        if is_dask(X):  # each partition comes back here
            if exposure is not None:
                raise HornbeamError("With Dask data, multiply the predictions by the exposure yourself.")
            return super().predict(X)
        factor = self._exposure(X, exposure)
        return times_exposure(super().predict(X), factor)

    def predict_interval(self, X: Any, level: float = 0.9) -> np.ndarray:
        """(rows, 2): bounds that hold this share of new rows, calibrated on validation errors."""
        self._model.require_no_exposure("Intervals")
        return super().predict_interval(X, level)

    def _exposure(self, X: Any, exposure: Any) -> np.ndarray | None:
        model = self._model
        if exposure is None and not model.exposure:
            return None
        if model.exposure is None:
            raise HornbeamError("The model was fitted without exposure. Pass it to fit too, or leave it out.")
        given = model.exposure if exposure is None else exposure
        return read_exposure(given, serving_of(model).exposure_frame(X), "exposure", may_be_missing=True)
