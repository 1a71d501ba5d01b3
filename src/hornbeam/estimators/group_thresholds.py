"""Deterministic thresholds by group, around any classifier."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from ..fairness.groups import find_groups, group_columns
from ..fairness.held_out import held_out_chooser
from ..fairness.policy import DEFAULT_TOLERANCE, SAVED_TERMS, Policy
from ..fairness.trade_off import TradeOff, trade_off
from ..model.decision import NO_CONSTRAINT, Groups, GroupThresholds, decide
from ..model.fitted import Model
from ..model.outputs import two_class_shares
from ..model.schema import Schema, Target
from ..problem.positive import with_positive
from ..support.checks import check, is_whole
from ..support.errors import HornbeamError, listing, quote
from ..tables.cells import cells_of
from ..tables.encoding import encode_actual
from ..tables.levels import UnseenLevels
from ..tables.records import RecordEncoder, are_records
from ..train.copies import with_copies_grouped
from ..train.outcome import outcome_of
from ..train.rows import groups_and_times
from .base import Estimator
from .exporting import Exporting
from .forests import RandomForestClassifier
from .inputs import read_column, read_inputs, read_weights
from .serving import class_answer, serving_of


class GroupThresholdClassifier(ClassifierMixin, Exporting, BaseEstimator):
    """Fit a two-class estimator, then choose each group's threshold on out-of-bag or cross-validated scores.

    `constraint` is "equalized_odds", "equal_opportunity", "equal_fpr" or "demographic_parity". Of the
    thresholds whose rates differ by at most `tolerance`, those with the least cost of errors are taken.
    With None, all rows share the one threshold that costs least.
    """

    def __init__(
        self,
        estimator: Any = None,
        constraint: str | None = "equalized_odds",
        *,
        tolerance: float = DEFAULT_TOLERANCE,
        false_positive_cost: float = 1.0,
        false_negative_cost: float = 1.0,
        positive: Any = None,
        cv: int = 5,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, sensitive_features: Any = None
    ) -> Self:
        """`sensitive_features` say whose rates to even out. `groups` say which rows no fold may split."""
        constraint = NO_CONSTRAINT if self.constraint is None else self.constraint
        policy = Policy(constraint, self.tolerance, self.false_positive_cost, self.false_negative_cost)
        check("cv", self.cv, is_whole(self.cv, 2), "a number of folds, at least 2")
        people = Groups.of_all(len(y))
        if policy.is_by_group:
            people = find_groups(group_columns(sensitive_features), len(y))
        keys = (None, None) if groups is None else groups_and_times(read_column(groups, "groups", len(y)))
        base = RandomForestClassifier(random_state=0) if self.estimator is None else self.estimator
        extras = {
            "sample_weight": sample_weight,
            "groups": groups if has_fit_parameter(base, "groups") else None,
        }
        extras = {name: cells for name, cells in extras.items() if cells is not None}
        # A bag is a fair test only if it leaves out whole groups, and it never leaves out the future.
        has_bags = getattr(base, "bootstrap", False) and hasattr(base, "oob_score")
        has_bags = has_bags and keys[1] is None and (groups is None or "groups" in extras)
        estimator = clone(base).set_params(**{"oob_score": True} if has_bags else {}).fit(X, y, **extras)
        target, actual = self._target_of(estimator, y)
        outcome = outcome_of(target, actual, read_weights(sample_weight, None, target, actual), *keys)
        if isinstance(base, Estimator):
            outcome = with_copies_grouped(read_inputs(X), outcome)
            # The scores of a wide category's levels carry a row's label into every bag.
            has_bags = has_bags and not any(column.set_words for column in estimator.model_.schema.columns)
        rows = np.arange(len(actual)) if outcome.rows is None else outcome.rows

        def refit(training: np.ndarray, testing: np.ndarray) -> np.ndarray:
            take = partial(_safe_indexing, indices=rows[training])
            own = {name: take(cells) for name, cells in extras.items()}
            return _shares(clone(base).fit(take(X), take(y), **own), _safe_indexing(X, rows[testing]))

        out_of_bag = estimator.oob_decision_function_[rows] if has_bags else None
        seed: Any = getattr(base, "random_state", None)
        self._chooser = held_out_chooser(
            outcome, people.take(rows), policy, out_of_bag, refit, seed if is_whole(seed, 0) else 0, self.cv
        )
        return self._adopt(estimator, target, self._chooser.choose())

    def _target_of(self, estimator: Any, y: Any) -> tuple[Target, np.ndarray]:
        classes = tuple(np.asarray(estimator.classes_).tolist())
        if len(classes) != 2:
            raise HornbeamError(f"Thresholds decide between two classes, and y has {len(classes)}.")
        target = Target("y", classes)
        return with_positive(target, encode_actual(target, cells_of(y, "y")), self.positive)

    def _adopt(self, estimator: Any, target: Target, rule: GroupThresholds) -> Self:
        self.estimator_ = estimator
        self.classes_ = estimator.classes_
        self.thresholds_ = rule.by_name()
        self._target, self._rule = target, rule
        return self

    def _groups(self, X: Any, sensitive_features: Any, rows: int) -> Groups:
        if not (names := [column.name for column in self._rule.columns]):
            return Groups.of_all(rows)
        if sensitive_features is None and are_records(X):
            return self._groups_in(X)
        if sensitive_features is None and set(names) <= set(getattr(X, "columns", ())):
            sensitive_features = {name: X[name] for name in names}
        columns = group_columns(sensitive_features)
        return find_groups(
            {name: columns[name] for name in names} if set(columns) == set(names) else columns, rows
        )

    def _groups_in(self, records: Any) -> Groups:
        columns, unseen = self._rule.columns, UnseenLevels()
        reading = self.estimator_.model_.reading if hasattr(self.estimator_, "model_") else {}
        codes = RecordEncoder(Schema(columns, named=True), reading).encode(records, unseen)
        for column in columns:
            if strangers := unseen.rows.get(column.name):
                raise HornbeamError(
                    f"No threshold was fitted for {listing(strangers)} in column {quote(column.name)}. "
                    f"The known groups are {listing(self.thresholds_)}."
                )
        places: dict[tuple[int, ...], int] = {}
        of_row = [places.setdefault(tuple(key), len(places)) for key in codes.astype(int).tolist()]
        return Groups(columns, list(places), np.array(of_row))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The estimator's own probabilities, which the thresholds do not change."""
        check_is_fitted(self)
        return _shares(self.estimator_, X)

    def predict(self, X: Any, *, sensitive_features: Any = None) -> np.ndarray:
        """The groups may be left out if X has their columns."""
        shares = self.predict_proba(X)
        groups = self._groups(X, sensitive_features, len(shares))
        return self.classes_[decide(shares, self._rule, self._target.positive, groups)]

    def predict_one(self, record: Mapping[str, Any]) -> dict[str, Any]:
        """`prediction` and `probabilities` by class, for a dict that holds the group's columns too."""
        check_is_fitted(self)
        if not isinstance(self.estimator_, Estimator):
            raise HornbeamError("Only Hornbeam's own estimators read records. Pass a data frame to predict.")
        record = serving_of(self.estimator_.model_).records.as_dict(record)
        shares = np.array([list(self.estimator_.predict_one(record)["probabilities"].values())])
        decided = decide(shares, self._rule, self._target.positive, self._groups([record], None, 1))
        return class_answer(self._target, shares, decided)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, sensitive_features: Any = None) -> float:
        hits = self.predict(X, sensitive_features=sensitive_features) == np.asarray(y)
        return float(np.average(hits, weights=sample_weight))

    def trade_off(self, X: Any, y: Any, *, sensitive_features: Any = None) -> TradeOff:
        """On held-out rows: before and after, the best shared threshold, and the curve over tolerances."""
        shares = self.predict_proba(X)
        if not self._rule.columns:
            raise HornbeamError(
                "With no constraint there is no trade-off between groups. Use evaluate or audit."
            )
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

    def reasons(self, X: Any, count: int = 3, *, sensitive_features: Any = None) -> Any:
        """Led by those for the decision, or for the likelier class if the groups are not given."""
        from ..explain.reasons import reasons

        model, names, decided = self._model, {column.name for column in self._rule.columns}, None
        if sensitive_features is not None or names <= set(getattr(X, "columns", ())):
            decided = (self.predict(X, sensitive_features=sensitive_features) == self.classes_[1]).astype(int)
        return reasons(model, self.estimator_._encode(X), count, self.estimator_._threads, decided)


def _shares(estimator: Any, X: Any) -> np.ndarray:
    """Margins keep their order when squashed to 0..1, which is all that a threshold needs."""
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(X)
    margins = estimator.decision_function(X)
    return two_class_shares(0.5 + 0.5 * margins / (1 + np.abs(margins)))
