"""One kind of model with its settings: fitting it to a table's rows, and measuring it on others."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..explain.importance import Importances, mean_importances, permutation_importance
from ..metrics.evaluation import measure_model
from ..metrics.weighted import measure_weighted
from ..model.decision import decide
from ..model.fitted import Model
from ..predict.predictions import predict_outcome, predict_point
from ..problem.definition import Problem
from ..problem.holdout import Holdout, hold_out, how_split
from ..problem.name_hints import time_columns
from ..screening.verdicts import Screening
from ..support.errors import HornbeamError, count_of
from ..support.interface import option
from ..support.threads import thread_count
from ..tables.encoding import encode_frame
from ..train.additive.options import AdditiveOptions, ScorecardOptions
from ..train.boosting.options import BoostingOptions
from ..train.exposure import times_exposure
from ..train.fit import fit_model
from ..train.intervals.bands import NO_LIMITS, limits_of
from ..train.intervals.spread import with_intervals
from ..train.options import TreeOptions
from ..train.outcome import Outcome
from ..train.rows import cross_validation, sample_rows
from ..train.trees.forest import ForestOptions
from ..train.trees.out_of_bag import Fitted
from .fit_result import NAMES, Fit, HeldOut
from .roles import Roles

FOLDS = 5
HELD_OUT = 1 / FOLDS
FEWEST_TESTED_ROWS, FEWEST_TESTED_CASES = 400, 100
"""Of all rows, and of the rarer of two classes. With fewer, a measure is largely luck, so further folds are tested."""
FEWEST_AUDITED_ROWS = 10_000
TESTING_ROWS = 50_000
PLENTY_OF_ROWS = 10 * TESTING_ROWS
"""From here on, a second fit for the sake of the testing rows would double the time and gain next to nothing."""
IMPORTANCE_ROWS = 2000
IMPORTANCE_COLUMNS = 30
OPTIONS: dict[str, Any] = {
    "tree": TreeOptions,
    "forest": ForestOptions,
    "boosting": BoostingOptions,
    "additive": AdditiveOptions,
    "scorecard": ScorecardOptions,
}


class Trained(NamedTuple):
    """A model, and predictions for some rows by trees that did not see them."""

    model: Model
    fitted_rows: int
    rows: np.ndarray
    actual: np.ndarray
    outcomes: np.ndarray
    measured_on: str
    importances: Importances
    weights: np.ndarray | None = None  # only where `rows` are not the problem's


@dataclass(frozen=True)
class Learner:
    method: str
    parameters: dict[str, Any]
    seed: int
    roles: Roles = field(default_factory=Roles)

    def asking(self, **parameters: Any) -> "Learner":
        return replace(self, parameters=self.parameters | parameters)

    @property
    def options(self) -> Any:
        kind = OPTIONS[self.method]
        if unsuited := sorted(self.parameters.keys() - kind.__dataclass_fields__.keys()):
            name = unsuited[-1]  # a quantile brings a loss with it, which the user did not name
            named = option({"n_estimators": "trees"}.get(name, name))
            suited = "forest" if name in ForestOptions.__dataclass_fields__ else "boosting"
            suited = {"interactions": "additive", "max_columns": "scorecard"}.get(name, suited)
            raise HornbeamError(
                f"{named} does not apply to {NAMES[self.method]}. Leave it out, or pass {option('model', suited)}."
            )
        return kind(**self.parameters)

    def outcome(self, problem: Problem, rows: np.ndarray | None = None) -> Outcome:
        return self.roles.outcome(problem, rows, self.options)

    def fit(self, problem: Problem, rows: np.ndarray | None = None) -> Model:
        return self._fit(problem, rows).model

    def fit_with_bags(self, problem: Problem, rows: np.ndarray | None = None) -> Fitted:
        """Only a forest has bags, and not when rows are split by time: a tree's bag holds later rows."""
        has_bags = self.method == "forest" and problem.outcome(rows).times is None
        return (self.asking(out_of_bag=True) if has_bags else self)._fit(problem, rows)

    def _fit(self, problem: Problem, rows: np.ndarray | None) -> Fitted:
        options = replace(self.options, time_columns=time_columns(problem.inputs))
        fitted = fit_model(
            problem.frame(rows), self.outcome(problem, rows), options, self.seed, thread_count()
        )
        return fitted._replace(model=replace(fitted.model, exposure=self.roles.exposure))

    def train(self, problem: Problem, holdout: Holdout | None = None, is_audited: bool = False) -> Trained:
        """Without a `holdout`, the rows to measure on are split off as the problem asks."""
        in_any_order = not holdout and problem.outcome().times is None
        if self.method == "forest" and in_any_order and (trained := self._measured_out_of_bag(problem)):
            return trained
        if in_any_order and problem.rows >= PLENTY_OF_ROWS:
            holdout = hold_out(problem, TESTING_ROWS / problem.rows, self.seed)
            trial = self._tested(
                self.fit(problem, holdout.training), problem, holdout._replace(description="of the fit")
            )
            return trial._replace(model=_calibrated(trial.model, problem, trial))
        holdout = holdout or hold_out(problem, HELD_OUT, self.seed)
        holdouts = [holdout]
        if in_any_order and (folds := _folds_to_test(problem, is_audited)) > 1:
            splits = cross_validation(problem.outcome(), FOLDS, self.seed, folds)
            holdouts = [Holdout(*split, holdout.description) for split in splits]
        trials = [self._tested(self.fit(problem, each.training), problem, each) for each in holdouts]
        trial = _pooled(trials, holdout.description) if len(trials) > 1 else trials[0]
        measured_on = f"{trial.measured_on}, before the final fit on all rows"
        model = _calibrated(self.fit(problem), problem, trial)
        return trial._replace(model=model, fitted_rows=problem.rows, measured_on=measured_on)

    def _tested(self, model: Model, problem: Problem, holdout: Holdout) -> Trained:
        rows = holdout.testing
        matrix, exposure = encoded_rows(model, problem, rows), self.roles.exposures(problem, rows)
        return tested(
            model, len(holdout.training), rows, matrix, problem.actual[rows], holdout.description, exposure
        )

    def _measured_out_of_bag(self, problem: Problem) -> Trained | None:
        """None if every tree saw every row."""
        model, bags = self.fit_with_bags(problem)
        assert bags is not None
        outcomes = bags.outcomes(thread_count())
        rows = np.flatnonzero(~np.isnan(outcomes.reshape(len(outcomes), -1)[:, 0]))
        if not len(rows):
            return None
        sample = problem.sample(IMPORTANCE_ROWS, rows)
        importances = bags.importances(problem.actual, sample, thread_count(), IMPORTANCE_COLUMNS)
        measured_on = count_of(len(rows), "out-of-bag row")
        if problem.outcome().groups is not None:
            measured_on += f", left out {how_split(problem)}"
        return Trained(
            model, problem.rows, rows, problem.actual[rows], outcomes[rows], measured_on, importances
        )

    def summed_up(self, problem: Problem, screening: Screening, trained: Trained) -> Fit:
        parameters = self.parameters | {"random_state": self.seed}
        roles, read = self.roles, [*problem.inputs, *filter(None, [self.roles.exposure])]
        model = replace(trained.model, parameters=parameters, reading=problem.table.reading_of(read))
        weights = roles.weights(problem, trained.rows) if trained.weights is None else trained.weights
        exposure = roles.exposures(problem, trained.rows)
        fit = Fit(
            target=problem.target.name,
            model=self.method,
            rows=trained.fitted_rows,
            columns=problem.inputs,
            trees=len(model.ensemble),
            nodes=len(model.ensemble.nodes),
            tuned=model.tuned,
            measured_on=trained.measured_on,
            metrics=measure_model(
                model, trained.actual, trained.outcomes, weights=weights, exposure=exposure
            ),
            importances=trained.importances,
            left_out=screening.left_out,
            suspects=screening.suspects,
            _model=model,
            _sample=encoded_rows(model, problem, problem.sample(IMPORTANCE_ROWS)),
            _held_out=HeldOut(trained.rows, trained.actual, trained.outcomes, weights),
            weight=roles.weight,
            exposure=roles.exposure,
        )
        return with_weighted_classes(fit)


def _folds_to_test(problem: Problem, is_audited: bool) -> int:
    share = (FEWEST_AUDITED_ROWS if is_audited else FEWEST_TESTED_ROWS) / problem.rows
    if len(problem.target.classes) == 2:
        share = max(share, FEWEST_TESTED_CASES / max(np.bincount(problem.actual.astype(np.intp)).min(), 1))
    return min(math.ceil(share * FOLDS), FOLDS)


def _pooled(trials: list[Trained], held_out: str) -> Trained:
    rows, actual, outcomes = map(
        np.concatenate, zip(*((each.rows, each.actual, each.outcomes) for each in trials), strict=True)
    )
    order = np.argsort(rows)
    return trials[0]._replace(
        rows=rows[order],
        actual=actual[order],
        outcomes=outcomes[order],
        measured_on=f"{count_of(len(rows), 'row')} held out {held_out} from {len(trials)} trial fits",
        importances=mean_importances([each.importances for each in trials]),
    )


def with_weighted_classes(fit: Fit) -> Fit:
    model, (_, actual, shares, weights) = fit._model, fit._held_out
    if weights is None or not fit.weight or not model.target.classes:
        return fit
    decided = decide(shares, model.thresholds, model.target.positive)
    return replace(fit, weighted=measure_weighted(model.target, actual, shares, decided, weights, fit.weight))


def encoded_rows(model: Model, problem: Problem, rows: np.ndarray) -> np.ndarray:
    return encode_frame(model.schema, problem.frame(rows), thread_count())


def predict_rows(model: Model, problem: Problem, rows: np.ndarray) -> np.ndarray:
    return predict_point(model, encoded_rows(model, problem, rows), thread_count())


def _calibrated(model: Model, problem: Problem, trial: Trained) -> Model:
    """A boosted model that held no rows out itself gets its intervals from the rows that measured it."""
    if model.calibration or model.target.classes or model.method != "boosting" or model.exposure:
        return model
    block = model.schema.with_derived(encoded_rows(model, problem, trial.rows))
    limits = (
        NO_LIMITS if model.slopes else limits_of(problem.actual, problem.actual.min(), problem.actual.max())
    )
    return with_intervals(
        model, block, problem.outcome(trial.rows), model.outputs.point(trial.outcomes), limits
    )


def tested(
    model: Model,
    fitted_rows: int,
    rows: np.ndarray,
    matrix: np.ndarray,
    actual: np.ndarray,
    held_out: str,
    exposure: np.ndarray | None = None,
) -> Trained:
    outcomes = times_exposure(predict_outcome(model, matrix, thread_count()), exposure)
    measured_on = f"{count_of(len(actual), 'row')} held out {held_out}"
    importances, _ = sampled_importances(model, matrix, actual, exposure)
    return Trained(model, fitted_rows, rows, actual, outcomes, measured_on, importances)


def sampled_importances(
    model: Model, matrix: np.ndarray, actual: np.ndarray, exposure: np.ndarray | None = None
) -> tuple[Importances, np.ndarray]:
    """With the rows that they were measured on."""
    some = sample_rows(len(actual), IMPORTANCE_ROWS)

    def predict(rows: np.ndarray) -> np.ndarray:
        return times_exposure(predict_point(model, rows, 1), None if exposure is None else exposure[some])

    importances = permutation_importance(
        model, matrix[some], actual[some], predict, thread_count(), IMPORTANCE_COLUMNS
    )
    return importances, matrix[some]
