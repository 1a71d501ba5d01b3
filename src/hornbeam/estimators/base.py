"""What every fitted estimator can do: predict and explain."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from ..explain.dependence import Dependence, partial_dependence
from ..explain.explanation import Explanation
from ..explain.importance import Importances, permutation_importance
from ..explain.one_row import explain
from ..explain.shap import expected_value, shap_interaction_values, shap_values
from ..explain.shap_plots import shap_explanation
from ..export.as_text import to_dot, to_text
from ..metrics.shift import Shift, measure_shift
from ..predict.intervals import predict_interval
from ..predict.predictions import find_leaves, predict_outcome, predict_point, predict_scores
from ..predict.ranges import OutOfRange, out_of_range
from ..support.checks import check, is_whole
from ..support.errors import ExtrapolationWarning, HornbeamError, quote, suggest
from ..tables.encoding import encode_actual
from ..tables.levels import UnseenLevels
from ..train.exposure import times_exposure
from .exporting import Exporting
from .fitting import Fitting
from .inputs import read_column, read_exposure
from .on_dask import lazy_on_dask
from .serving import class_answer, in_blocks, serving_of


class Estimator(Fitting, Exporting):
    def _encode(self, X: Any) -> np.ndarray:
        unseen = UnseenLevels()
        matrix = serving_of(self._model).encode(X, self.n_jobs, type(self).__name__, unseen)
        unseen.report()
        return matrix

    def _by_blocks(self, X: Any, work: Callable[[np.ndarray], Any]) -> list[Any]:
        """The work's result for each block of encoded rows. Only a sparse matrix has several."""
        serving, unseen = serving_of(self._model), UnseenLevels()
        results = [
            work(serving.encode(block, self.n_jobs, type(self).__name__, unseen)) for block in in_blocks(X)
        ]
        unseen.report()
        return results

    def _for_rows(self, X: Any, function: Callable[..., np.ndarray], *arguments: Any) -> np.ndarray:
        """`function` takes the model, encoded rows, the arguments and a number of threads."""
        parts = self._by_blocks(X, lambda rows: function(self._model, rows, *arguments, self._threads))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _outcome(self, X: Any) -> np.ndarray:
        serving = serving_of(self._model)
        if (row := serving.plain_row(X)) is not None:
            return serving.one_row.outcome(row)[0]
        return self._for_rows(X, predict_outcome)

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
        return self._for_rows(X, find_leaves)

    def out_of_range(self, X: Any) -> OutOfRange:
        """How many rows lie beyond the training range, in the columns that matter to the model."""
        return reduce(add, self._by_blocks(X, partial(out_of_range, self._model)))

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
        return self._for_rows(X, shap_values)

    def shap_interaction_values(self, X: Any) -> np.ndarray:
        """(rows, columns, columns), with the last axis of `shap_values`, which a sum over either column axis gives."""
        return self._for_rows(X, shap_interaction_values)

    def shap_explanation(self, X: Any) -> Any:
        """A `shap.Explanation`, for `shap.plots`. Of two classes, it speaks of the positive one."""
        return shap_explanation(self._model, self._encode(X), self._threads)

    @property
    def expected_value_(self) -> Any:
        return expected_value(self._model)

    def explain(self, X: Any, row: int = 0) -> Explanation:
        """Why the row at this position in X gets its prediction."""
        matrix = self._encode(X)
        check(
            "row",
            row,
            is_whole(row, -len(matrix)) and row < len(matrix),
            f"a position among {len(matrix):,} rows",
        )
        return explain(self._model, matrix[[row]], number=row)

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

    def to_dot(self) -> str:
        return to_dot(self._model)

    def to_text(self) -> str:
        return to_text(self._model)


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
        chosen = self._model.decide(self._outcome(X))
        return self.classes_[chosen]

    def predict_one(self, record: Mapping[str, Any]) -> dict[str, Any]:
        """`prediction` and `probabilities` by class, for a dict or pandas row. An absent key is missing."""
        model = self._model
        serving = serving_of(model)
        shares = serving.one_row.outcome(serving.records.encode_one(record))[0]
        return class_answer(model.target, shares, model.decide(shares))


class LogOddsClassifier(Classifier):
    @lazy_on_dask
    def decision_function(self, X: Any) -> np.ndarray:
        """Log-odds: (rows,) for two classes, else (rows, classes)."""
        scores = self._for_rows(X, predict_scores)
        return scores if scores.shape[1] > 1 else scores[:, 0]


class Regressor(RegressorMixin, Estimator):
    @lazy_on_dask
    def predict(self, X: Any) -> np.ndarray:
        """Warns with `ExtrapolationWarning` if over one row in a hundred lies where the prediction is flat."""
        model = self._model
        serving = serving_of(model)
        if (row := serving.plain_row(X)) is not None:
            amounts, is_outside = serving.one_row.outcome(row)
            if is_outside:
                _warn_if_flat(out_of_range(model, row), stacklevel=4)
            return amounts
        parts = self._by_blocks(
            X, lambda rows: (predict_outcome(model, rows, self._threads), out_of_range(model, rows))
        )
        _warn_if_flat(reduce(add, (found for _, found in parts)), stacklevel=4)
        return np.concatenate([amounts for amounts, _ in parts])

    def predict_one(self, record: Mapping[str, Any]) -> dict[str, Any]:
        """`prediction`, for a dict or pandas row. An absent key is missing. Several quantiles are a list."""
        model = self._model
        serving = serving_of(model)
        record = serving.records.as_dict(record)  # its exposure is read too
        amounts, is_outside = serving.one_row.outcome(row := serving.records.encode_one(record))
        if is_outside:
            _warn_if_flat(out_of_range(model, row), stacklevel=3)
        if model.exposure:
            exposure = read_exposure(model.exposure, serving.exposure_frame([record]), "exposure", True)
            amounts = times_exposure(amounts, exposure)
            return {"prediction": None if np.isnan(amounts[0]) else float(amounts[0])}
        return {"prediction": amounts.tolist()[0]}


def _warn_if_flat(found: OutOfRange, stacklevel: int) -> None:
    if found.is_common:
        warnings.warn(str(found), ExtrapolationWarning, stacklevel=stacklevel)


class IntervalRegressor(Regressor):
    def predict_interval(self, X: Any, level: float = 0.9) -> np.ndarray:
        """(rows, 2): bounds that hold this share of new rows, calibrated on out-of-bag or validation errors."""
        return self._for_rows(X, predict_interval, level)
