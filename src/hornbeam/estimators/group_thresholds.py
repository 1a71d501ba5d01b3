"""Deterministic thresholds by group, around any classifier."""

import os
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.utils.validation import check_is_fitted

from ..export.as_json import to_json
from ..export.as_sql import to_sql
from ..fairness.groups import find_groups, group_columns
from ..fairness.policy import DEFAULT_TOLERANCE, Policy
from ..fairness.threshold_search import Chooser
from ..fairness.trade_off import TradeOff, trade_off
from ..model.decision import Groups, GroupThresholds, decide
from ..model.fitted import Model
from ..model.schema import Target
from ..model.storage import save_model
from ..problem.positive import find_class
from ..support.errors import HornbeamError
from ..tables.cells import cells_of
from ..tables.encoding import encode_actual
from .forests import RandomForestClassifier

SAVED_TERMS = ("tolerance", "false_positive_cost", "false_negative_cost")


class GroupThresholdClassifier(ClassifierMixin, BaseEstimator):
    """Fit a two-class estimator, then choose each group's threshold on out-of-bag or cross-validated scores.

    `constraint` is "equalized_odds", "equal_opportunity", "equal_fpr" or "demographic_parity". Of the
    thresholds whose rates differ by at most `tolerance`, those with the least cost of errors are taken.
    """

    def __init__(
        self,
        estimator: Any = None,
        constraint: str = "equalized_odds",
        *,
        tolerance: float = DEFAULT_TOLERANCE,
        false_positive_cost: float = 1.0,
        false_negative_cost: float = 1.0,
        positive: Any = None,
        cv: int = 5,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def fit(self, X: Any, y: Any, *, sensitive_features: Any) -> Self:
        policy = Policy(self.constraint, self.tolerance, self.false_positive_cost, self.false_negative_cost)
        groups = find_groups(group_columns(sensitive_features), len(y))
        estimator = (
            RandomForestClassifier(random_state=0) if self.estimator is None else clone(self.estimator)
        )
        has_bags = getattr(estimator, "bootstrap", False) and hasattr(estimator, "oob_score")
        if has_bags:
            estimator.set_params(oob_score=True)
        estimator.fit(X, y)
        classes = tuple(np.asarray(estimator.classes_).tolist())
        if len(classes) != 2:
            raise HornbeamError(f"Thresholds decide between two classes, and y has {len(classes)}.")
        target = Target("y", classes, 1 if self.positive is None else find_class(classes, self.positive))
        shares = (
            _out_of_bag_shares(estimator, X)
            if has_bags
            else _cross_validated_shares(estimator, X, y, self.cv)
        )
        truth = encode_actual(target, cells_of(y, "y")) == target.positive
        self._chooser = Chooser(truth, shares[:, target.positive], groups, policy)
        return self._adopt(estimator, target, self._chooser.choose())

    def _adopt(self, estimator: Any, target: Target, rule: GroupThresholds) -> Self:
        self.estimator_ = estimator
        self.classes_ = estimator.classes_
        self.thresholds_ = rule.by_name()
        self._target, self._rule = target, rule
        return self

    def _groups(self, X: Any, sensitive_features: Any, rows: int) -> Groups:
        names = [column.name for column in self._rule.columns]
        if sensitive_features is None and set(names) <= set(getattr(X, "columns", ())):
            sensitive_features = {name: X[name] for name in names}
        columns = group_columns(sensitive_features)
        return find_groups(
            {name: columns[name] for name in names} if set(columns) == set(names) else columns, rows
        )

    def predict_proba(self, X: Any) -> np.ndarray:
        """The estimator's own probabilities, which the thresholds do not change."""
        check_is_fitted(self)
        return _shares(self.estimator_, X)

    def predict(self, X: Any, *, sensitive_features: Any = None) -> np.ndarray:
        """The groups may be left out if X has their columns."""
        shares = self.predict_proba(X)
        groups = self._groups(X, sensitive_features, len(shares))
        return self.classes_[decide(shares, self._rule, self._target.positive, groups)]

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, sensitive_features: Any = None) -> float:
        hits = self.predict(X, sensitive_features=sensitive_features) == np.asarray(y)
        return float(np.average(hits, weights=sample_weight))

    def trade_off(self, X: Any, y: Any, *, sensitive_features: Any = None) -> TradeOff:
        """On held-out rows: before and after, the best shared threshold, and the curve over tolerances."""
        shares = self.predict_proba(X)
        if not hasattr(self, "_chooser"):
            raise HornbeamError(
                "A saved model keeps its thresholds but not the scores behind them. "
                "Fit again for the trade-off."
            )
        return trade_off(
            self._chooser,
            self._target,
            encode_actual(self._target, cells_of(y, "y")),
            shares,
            self._groups(X, sensitive_features, len(shares)),
        )

    @property
    def _model(self) -> Model:
        check_is_fitted(self)
        if not hasattr(self.estimator_, "model_"):
            raise HornbeamError("Only Hornbeam's own estimators can be saved or exported. Pickle this one.")
        model = self.estimator_.model_
        target = replace(model.target, positive=self._target.positive)
        parameters = model.parameters | {name: float(getattr(self, name)) for name in SAVED_TERMS}
        return replace(model, thresholds=self._rule, target=target, parameters=parameters)

    def save(self, path: str | os.PathLike[str]) -> None:
        save_model(self._model, path)

    def to_json(self) -> str:
        return to_json(self._model)

    def to_sql(self, table: str, dialect: str = "postgresql") -> str:
        return to_sql(self._model, table, dialect)


def _scoring_method(estimator: Any) -> str:
    return "predict_proba" if hasattr(estimator, "predict_proba") else "decision_function"


def _shares(estimator: Any, X: Any) -> np.ndarray:
    return _as_shares(getattr(estimator, _scoring_method(estimator))(X))


def _out_of_bag_shares(forest: Any, X: Any) -> np.ndarray:
    """A row that every tree saw has none, and takes the whole forest's."""
    shares = forest.oob_decision_function_
    is_scored = shares.sum(axis=1, keepdims=True) > 0
    return shares if is_scored.all() else np.where(is_scored, shares, _shares(forest, X))


def _cross_validated_shares(estimator: Any, X: Any, y: Any, folds: int) -> np.ndarray:
    splits = StratifiedKFold(folds, shuffle=True, random_state=0)
    return _as_shares(
        cross_val_predict(estimator, X, np.asarray(y), cv=splits, method=_scoring_method(estimator))
    )


def _as_shares(scores: np.ndarray) -> np.ndarray:
    """Margins keep their order when squashed to 0..1, which is all that a threshold needs."""
    if scores.ndim == 2:
        return scores
    second = 0.5 + 0.5 * scores / (1 + np.abs(scores))
    return np.column_stack([1 - second, second])
