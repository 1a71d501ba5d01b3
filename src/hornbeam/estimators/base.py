"""What every estimator shares: input, prediction, saving and exports."""

import dataclasses
import os
import warnings
from collections.abc import Mapping
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from ..explain.dependence import Dependence, partial_dependence
from ..explain.explanation import Explanation
from ..explain.importance import Importances, permutation_importance
from ..explain.one_row import explain
from ..explain.shap import expected_value, shap_values
from ..export.as_json import to_json
from ..export.as_sql import to_sql
from ..export.as_text import to_dot, to_text
from ..metrics.shift import Shift, measure_shift
from ..model.decision import decide
from ..model.fitted import Model
from ..model.storage import save_model
from ..predict.intervals import predict_interval
from ..predict.predictions import find_leaves, predict_outcome, predict_point
from ..predict.ranges import OutOfRange, out_of_range
from ..problem.name_hints import time_columns
from ..problem.positive import with_positive
from ..support.errors import ExtrapolationWarning, HornbeamError, quote, suggest
from ..support.threads import thread_count
from ..tables.cells import name_of_column
from ..tables.encoding import encode_actual, encode_frame, encode_target
from ..tables.frames import Frame
from ..tables.levels import UnseenLevels
from ..train.fit import fit_model
from ..train.outcome import Outcome, outcome_of
from ..train.rows import groups_and_times
from ..train.trees.out_of_bag import Fitted
from .inputs import (
    notify_of_constrained_class,
    notify_of_text_dates,
    read_categorical,
    read_column,
    read_inputs,
    read_labels,
    read_validation,
    read_weights,
)
from .on_dask import DaskData, fit_on_dask, is_dask, lazy_on_dask


class Estimator(BaseEstimator):
    model_: Model
    _kind_of_options: ClassVar[type]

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

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit to a NumPy array or a pandas, Polars or Arrow table. Text, dates and gaps need no preparation.

        Rows that share a value in `groups` stay on one side of every split that tunes or measures the model.
        If `groups` holds dates, the latest rows are the ones held out.
        """
        return self._fit(X, y, sample_weight, groups)

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, validation: tuple[Any, Any] | None = None
    ) -> Self:
        classify = isinstance(self, Classifier)
        if is_dask(X):
            data = DaskData(X, y, sample_weight, groups, validation, self.categorical_features)
            model = fit_on_dask(data, classify, self._class_weight(), self._options(), self._seed())
        else:
            frame = read_inputs(X)
            target, values = encode_target(
                name_of_column(y, "y"), read_labels(y, frame.rows, classify), classify
            )
            target, values = with_positive(target, values, None)
            weights = read_weights(sample_weight, self._class_weight(), target, values)
            keys = () if groups is None else groups_and_times(read_column(groups, "groups", frame.rows))
            outcome = outcome_of(target, values, weights, *keys)
            categorical = read_categorical(self.categorical_features, frame)
            options = self._options(
                time_columns=time_columns(frame.names) if getattr(self, "leaves", "") == "linear" else ()
            )
            given = read_validation(target, *validation) if validation else None
            fitted = fit_model(frame, outcome, options, self._seed(), self._threads, categorical, given)
            self._keep_bags(fitted, frame, outcome)
            model = fitted.model
            notify_of_text_dates(model.schema, categorical)
            notify_of_constrained_class(model.target, self.monotonic_cst)
        parameters = {name: _plain(value) for name, value in self.get_params().items() if name != "n_jobs"}
        self._adopt(dataclasses.replace(model, parameters=parameters), getattr(y, "dtype", None))
        return self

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

    def _encode(self, X: Any) -> np.ndarray:
        unseen = UnseenLevels()
        matrix = encode_frame(self._model.schema, read_inputs(X), self._threads, type(self).__name__, unseen)
        unseen.report()
        return matrix

    def _outcome(self, X: Any) -> np.ndarray:
        return predict_outcome(self._model, self._encode(X), self._threads)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the fall in impurity. It favours columns with many values."""
        return self._model.importances

    @property
    def tuned_(self) -> dict[str, Any]:
        """What the data chose where a parameter was "auto"."""
        return self._model.tuned

    def apply(self, X: Any) -> np.ndarray:
        """(rows, trees): the number of the leaf that each row reaches."""
        return find_leaves(self._model, self._encode(X), self._threads)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file that `hornbeam.load` and the command line read."""
        save_model(self._model, path)

    def out_of_range(self, X: Any) -> OutOfRange:
        """How many rows lie beyond the training range, in the columns that matter to the model."""
        return out_of_range(self._model, self._encode(X))

    def permutation_importance(self, X: Any, y: Any) -> Importances:
        """How much the loss on held-out rows rises when each column is shuffled."""
        model, matrix = self._model, self._encode(X)
        actual = encode_actual(model.target, read_column(y, "y", len(matrix)))
        return permutation_importance(
            model, matrix, actual, lambda rows: predict_point(model, rows, 1), self._threads
        )

    def shap_values(self, X: Any) -> np.ndarray:
        """Exact path-dependent SHAP values: (rows, columns), with a last axis if there are several outputs.

        With `expected_value_` they add up to the prediction; for boosting, to the score before its link.
        """
        return shap_values(self._model, self._encode(X), self._threads)

    @property
    def expected_value_(self) -> Any:
        return expected_value(self._model)

    def explain(self, X: Any, row: int = 0) -> Explanation:
        """Why the row at this position in X gets its prediction."""
        return explain(self._model, self._encode(X)[[row]], number=row)

    def reasons(self, X: Any, count: int = 3) -> Any:
        """A Polars table of `reason_1` and on: the columns that pushed each row most, by their SHAP values."""
        from ..explain.reasons import reasons  # the only method that needs Polars

        return reasons(self._model, self._encode(X), count, self._threads)

    def shift(self, X: Any) -> Shift:
        """Which columns of X have moved since training, by the population stability index."""
        return measure_shift(self._model, self._encode(X))

    def partial_dependence(self, X: Any, column: str | int) -> Dependence:
        """The mean prediction for the rows of X as one column moves through its values."""
        names = self._model.schema.names
        if column not in names and column not in range(len(names)):
            raise HornbeamError(f"There is no column {quote(column)}. {suggest(str(column), names)}")
        return partial_dependence(
            self._model,
            self._encode(X),
            names.index(column) if isinstance(column, str) else column,
            self._threads,
        )

    def to_json(self) -> str:
        """The trees as nested JSON, with each node's rule, impurity, samples and value."""
        return to_json(self._model)

    def to_sql(self, table: str, dialect: str = "postgresql") -> str:
        """A SELECT on `table` that adds a column `prediction`, for "postgresql", "sqlite" or "duckdb"."""
        return to_sql(self._model, table, dialect)

    def to_dot(self) -> str:
        return to_dot(self._model)

    def to_text(self) -> str:
        return to_text(self._model)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Classifier(ClassifierMixin, Estimator):
    @lazy_on_dask
    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes), in the order of `classes_`."""
        return self._outcome(X)

    @lazy_on_dask
    def predict_log_proba(self, X: Any) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self._outcome(X))

    @lazy_on_dask
    def predict(self, X: Any) -> np.ndarray:
        """The most probable class; the first of them in a tie. A threshold saved with the model overrides that."""
        chosen = decide(self._outcome(X), self._model.thresholds, self._model.target.positive)
        return self.classes_[chosen]


class Regressor(RegressorMixin, Estimator):
    @lazy_on_dask
    def predict(self, X: Any) -> np.ndarray:
        """Warns with `ExtrapolationWarning` if over one row in a hundred lies where the prediction is flat."""
        matrix = self._encode(X)
        if (found := out_of_range(self._model, matrix)).beyond * 100 > found.rows:
            warnings.warn(str(found), ExtrapolationWarning, stacklevel=3)
        return predict_outcome(self._model, matrix, self._threads)


class IntervalRegressor(Regressor):
    def predict_interval(self, X: Any, level: float = 0.9) -> np.ndarray:
        """(rows, 2): bounds that hold this share of new rows, calibrated on out-of-bag or validation errors."""
        return predict_interval(self._model, self._encode(X), level, self._threads)


def _plain(value: Any) -> Any:
    """A parameter as JSON can hold it. Mappings become pairs, since their keys need not be text."""
    if isinstance(value, Mapping):
        return {"pairs": [[_plain(key), _plain(item)] for key, item in value.items()]}
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    return [_plain(item) for item in value] if np.ndim(value) else None
