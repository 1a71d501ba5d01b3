"""The half of every estimator that takes parameters and fits, by scikit-learn's protocol."""

import dataclasses
from collections.abc import Mapping
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from ..model.fitted import UNNAMED, Model
from ..problem.name_hints import time_columns
from ..problem.positive import with_positive
from ..support.errors import HornbeamError
from ..support.threads import thread_count
from ..tables.cells import name_of_column
from ..tables.encoding import encode_target
from ..tables.frames import Frame
from ..tables.habits import decimal_columns, reading_of_decimals, with_decimals
from ..train.exposure import as_rates
from ..train.fit import fit_model
from ..train.outcome import Outcome, outcome_of
from ..train.rows import groups_and_times
from ..train.trees.out_of_bag import Fitted
from .inputs import (
    Rows,
    notify_of_constrained_class,
    notify_of_text_dates,
    only_exposed,
    read_categorical,
    read_column,
    read_exposure,
    read_inputs,
    read_labels,
    read_validation,
    read_weights,
    without_column,
)
from .on_dask import DaskData, fit_on_dask, is_dask
from .peer_names import complaint, naming_ours


class Fitting(BaseEstimator):
    model_: Model
    _kind_of_options: ClassVar[type]

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        for name in {"__init__", "fit"} & vars(cls).keys():
            setattr(cls, name, naming_ours(vars(cls)[name]))

    def set_params(self, **params: Any) -> Self:
        own = [name.partition("__")[0] for name in params]
        if message := complaint(type(self), own, self.get_params(deep=False)):
            raise HornbeamError(f"Invalid parameter: {message}")
        super().set_params(**params)
        return self

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's arguments untouched, as scikit-learn's protocol asks."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def _options(self, **extra: Any) -> Any:
        names = {field.name for field in dataclasses.fields(self._kind_of_options)}
        return self._kind_of_options(
            **{name: value for name, value in self.get_params().items() if name in names} | extra
        )

    def _seed(self) -> int:
        seed = self.random_state
        return int(
            seed
            if isinstance(seed, Integral) and int(seed) >= 0
            else check_random_state(seed).randint(2**31 - 1)
        )

    def _keep_bags(self, fitted: Fitted, frame: Frame, outcome: Outcome) -> None:
        """Only forests have any."""

    def _class_weight(self) -> Any:
        return getattr(self, "class_weight", None)

    def _earlier(self) -> Model | None:
        """The model that this fit adds to, if any."""
        return None

    @naming_ours
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit to a NumPy array or a pandas, Polars or Arrow table. Text, dates and gaps need no preparation.

        Rows that share a value in `groups` stay on one side of every split that tunes or measures the model.
        If `groups` holds dates, the latest rows are the ones held out.
        """
        return self._fit(X, y, sample_weight, groups)

    def _fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        groups: Any,
        validation: Rows | None = None,
        exposure: Any = None,
    ) -> Self:
        fit = self._fit_on_dask if is_dask(X) else self._fit_in_memory
        model = fit(X, y, sample_weight, groups, validation, exposure)
        parameters = {name: _plain(value) for name, value in self.get_params().items() if name != "n_jobs"}
        self._adopt(dataclasses.replace(model, parameters=parameters), getattr(y, "dtype", None))
        return self

    def _fit_on_dask(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, validation: Rows | None, exposure: Any
    ) -> Model:
        classify = isinstance(self, ClassifierMixin)
        if exposure is not None or callable(getattr(self, "loss", None)) or self._earlier():
            raise HornbeamError(
                "A fit to Dask data takes no exposure, custom loss or warm start. "
                "Call .compute() on the data first."
            )
        data = DaskData(X, y, sample_weight, groups, validation and validation[:2], self.categorical_features)
        return fit_on_dask(data, classify, self._class_weight(), self._options(), self._seed())

    def _fit_in_memory(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, validation: Rows | None, exposure: Any
    ) -> Model:
        classify = isinstance(self, ClassifierMixin)
        frame = read_inputs(X)
        exposures = read_exposure(exposure, frame, "exposure")
        frame = without_column(frame, exposure) if isinstance(exposure, str) else frame
        target, values = encode_target(name_of_column(y, "y"), read_labels(y, frame.rows, classify), classify)
        target, values = with_positive(target, values, None)
        weights = read_weights(sample_weight, self._class_weight(), target, values)
        keys = () if groups is None else groups_and_times(read_column(groups, "groups", frame.rows))
        categorical = read_categorical(self.categorical_features, frame)
        frame = with_decimals(frame, decimals := decimal_columns(frame, categorical))
        options = self._options(
            time_columns=time_columns(frame.names) if getattr(self, "leaves", "") == "linear" else ()
        )
        weights = only_exposed(weights, exposures, target, values)
        outcome = as_rates(outcome_of(target, values, weights, *keys), exposures, options)
        given = read_validation(target, validation) if validation else None
        if given and isinstance(given.rows, Frame):
            given = dataclasses.replace(given, rows=with_decimals(given.rows, decimals))
        fitted = fit_model(
            frame, outcome, options, self._seed(), self._threads, categorical, given, self._earlier()
        )
        self._keep_bags(fitted, frame, outcome)
        column = exposure if exposure is None or isinstance(exposure, str) else UNNAMED
        model = dataclasses.replace(fitted.model, exposure=column, reading=reading_of_decimals(decimals))
        notify_of_text_dates(model.schema, categorical)
        notify_of_constrained_class(model.target, self.monotonic_cst)
        return model

    def _adopt(self, model: Model, label_dtype: Any = None) -> None:
        self.model_ = model
        self.n_features_in_ = len(model.schema.columns)
        self.__dict__.pop("feature_names_in_", None)
        if model.schema.named:
            self.feature_names_in_ = np.array(model.schema.names, object)
        if labels := model.target.classes:
            if not (isinstance(label_dtype, np.dtype) and label_dtype.kind in "fiuUSM"):
                label_dtype = object if any(isinstance(label, str) for label in labels) else None
            self.classes_ = np.array(labels, label_dtype)
            self.n_classes_ = len(labels)

    @property
    def _model(self) -> Model:
        if "model_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.model_

    @property
    def _threads(self) -> int:
        return thread_count(self.n_jobs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def _plain(value: Any) -> Any:
    """A parameter as JSON can hold it. Mappings become pairs, since their keys need not be text."""
    if isinstance(value, Mapping):
        return {"pairs": [[_plain(key), _plain(item)] for key, item in value.items()]}
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, value), key=str)
    if isinstance(value, list | tuple) or np.ndim(value):
        return [_plain(item) for item in value]
    return "custom" if callable(value) else None
