"""Additive models and scorecards."""

import os
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from ..explain.contributions import term_values
from ..explain.scorecard import ScorecardSheet, scorecard_sheet
from ..explain.shapes import Shapes, shapes_of
from ..model.scorecard import CARD_COLUMNS, CARD_RANGES, as_scorecard, total_points
from ..model.terms import Scale
from ..support.errors import HornbeamError
from ..train.additive.options import AdditiveOptions, ScorecardOptions
from .base import Estimator, LogOddsClassifier
from .exposure import ExposedRegressor
from .on_dask import is_dask
from .serving import class_answer, serving_of


class _Additive(Estimator):
    _kind_of_options: ClassVar[type] = AdditiveOptions

    def _fit(self, X: Any, *arguments: Any, **options: Any) -> Self:
        if is_dask(X):
            raise HornbeamError(
                "An additive model is not fitted on a cluster. Call .compute() on the data first."
            )
        return super()._fit(X, *arguments, **options)

    def shapes(self) -> Shapes:
        """Every term's table, with its band and its column's distribution. Print it, or show it as a page."""
        return shapes_of(self._model)

    @property
    def term_names_(self) -> list[str]:
        """The columns, and then the pairs."""
        model = self._model
        assert model.additive
        return [term.name(model.schema) for term in model.additive.terms]

    @property
    def intercept_(self) -> Any:
        base = self._model.ensemble.base
        return base if len(base) > 1 else float(base[0])

    def term_values(self, X: Any) -> np.ndarray:
        """(rows, terms), with a last axis if there are several outputs. With `intercept_` they add up to the score."""
        values = term_values(self._model, self._encode(X))
        return values if values.shape[2] > 1 else values[:, :, 0]


class AdditiveClassifier(_Additive, LogOddsClassifier):
    """Log-odds that are a sum of one curve for each column, and of at most `interactions` tables for pairs."""

    def __init__(
        self,
        *,
        interactions: int | str = "auto",
        n_estimators: int | str = "auto",
        learning_rate: float | str = "auto",
        min_samples_leaf: float | str = "auto",
        max_bins: int | str = "auto",
        class_weight: Any = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    def scorecard(
        self,
        max_columns: int = CARD_COLUMNS,
        *,
        points_to_double: float = Scale.points_to_double,
        base_points: float = Scale.base_points,
        base_odds: float = Scale.base_odds,
    ) -> "Scorecard":
        """For two classes: whole points for a few ranges of a few columns. It needs no data."""
        scale = Scale(points_to_double, base_points, base_odds)
        shared = {
            name: value for name, value in self.get_params().items() if name in Scorecard().get_params()
        }
        card = Scorecard(max_columns, **vars(scale), **shared)
        card._adopt(as_scorecard(self._model, max_columns, scale), self.classes_.dtype)
        return card


class AdditiveRegressor(_Additive, ExposedRegressor):
    """A sum of one curve for each column, and of at most `interactions` tables for pairs. Losses are boosting's."""

    def __init__(
        self,
        *,
        interactions: int | str = "auto",
        loss: str = "squared_error",
        quantile: Any = None,
        alpha: float = 0.9,
        tweedie_power: float = 1.5,
        n_estimators: int | str = "auto",
        learning_rate: float | str = "auto",
        min_samples_leaf: float | str = "auto",
        max_bins: int | str = "auto",
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, exposure: Any = None
    ) -> Self:
        """Under a log link, `exposure` multiplies each row's mean. It holds values, or names a column of X."""
        return self._fit(X, y, sample_weight, groups, None, exposure)


class Scorecard(_Additive, LogOddsClassifier):
    """Whole points for a few ranges of a few columns. Once it is fitted, it prints as one page.

    At `base_points` the odds against the positive class are `base_odds` to 1, and `points_to_double` more double them.
    """

    _kind_of_options = ScorecardOptions

    def __init__(
        self,
        max_columns: int = CARD_COLUMNS,
        *,
        max_ranges: int = CARD_RANGES,
        points_to_double: float = Scale.points_to_double,
        base_points: float = Scale.base_points,
        base_odds: float = Scale.base_odds,
        class_weight: Any = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    def _options(self, **extra: Any) -> Any:
        return super()._options(scale=Scale(self.points_to_double, self.base_points, self.base_odds), **extra)

    def points(self, X: Any) -> np.ndarray:
        """Each row's total."""
        return total_points(self._model, self._encode(X))

    def predict_one(self, record: Mapping[str, Any]) -> dict[str, Any]:
        """As any classifier's, and also `points` and up to four `reasons`."""
        model = self._model
        serving = serving_of(model)
        assert serving.card
        shares = serving.one_row.outcome(row := serving.records.encode_one(record))[0]
        answer = class_answer(model.target, shares, model.decide(shares))
        _, points, reasons = serving.card.of_row(row)
        return answer | {"points": points, "reasons": reasons}

    def sheet(self) -> ScorecardSheet:
        return scorecard_sheet(self._model)

    def to_dict(self) -> dict[str, Any]:
        return self.sheet().to_dict()

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        return self.sheet().to_html(path)

    def __str__(self) -> str:
        return str(self.sheet()) if "model_" in vars(self) else repr(self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if "model_" not in vars(self):
            return super()._repr_mimebundle_(**options)
        return {"text/plain": str(self), "text/html": self.sheet()._repr_html_()}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
