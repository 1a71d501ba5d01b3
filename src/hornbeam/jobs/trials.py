"""Measuring a learner on rows that it did not learn from, and then fitting it to all."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..explain.importance import Importances, mean_importances, permutation_importance
from ..metrics.evaluation import measure_model
from ..metrics.spread import spreads_of
from ..model.fitted import Model
from ..predict.predictions import predict_outcome, predict_point
from ..problem.definition import Problem
from ..problem.holdout import Holdout, hold_out, how_split
from ..screening.verdicts import Screening
from ..support.errors import count_of
from ..support.threads import thread_count
from ..train.exposure import times_exposure
from ..train.intervals.bands import NO_LIMITS, limits_of
from ..train.intervals.spread import with_intervals
from ..train.outcome import Outcome
from ..train.rows import FOLDS, cross_validation, sample_rows
from .fit_result import Fit, HeldOut
from .learner import Learner, encoded_rows, has_fair_bags
from .weighting import WEIGHT, weighted_classes

HELD_OUT = 1 / FOLDS
FEWEST_TESTED_ROWS, FEWEST_TESTED_CASES = 400, 100
"""Of all rows, and of the rarer of two classes. With fewer, a measure is largely luck, so further folds are tested."""
FEWEST_AUDITED_ROWS = 10_000
TESTING_ROWS = 50_000
PLENTY_OF_ROWS = 10 * TESTING_ROWS
"""From here on, a second fit for the sake of the testing rows would double the time and gain next to nothing."""
IMPORTANCE_ROWS = 2000
IMPORTANCE_COLUMNS = 30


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
    held: Outcome | None = None  # likewise, for their groups


def train(
    learner: Learner, problem: Problem, holdout: Holdout | None = None, is_audited: bool = False
) -> Trained:
    """Without a `holdout`, the rows to measure on are split off as the problem asks."""
    in_any_order = not holdout and problem.outcome().times is None
    has_bags = learner.method == "forest" and not holdout and has_fair_bags(problem)
    if has_bags and (trained := _measured_out_of_bag(learner, problem)):
        return trained
    if in_any_order and problem.rows >= PLENTY_OF_ROWS:
        holdout = hold_out(problem, TESTING_ROWS / problem.rows, learner.seed)
        trial = _tested(
            learner,
            learner.fit(problem, holdout.training),
            problem,
            holdout._replace(description="of the fit"),
        )
        return trial._replace(model=_calibrated(trial.model, problem, trial))
    holdout = holdout or hold_out(problem, HELD_OUT, learner.seed)
    holdouts = [holdout]
    wanted = rows_to_test(
        problem, FEWEST_AUDITED_ROWS if is_audited else FEWEST_TESTED_ROWS, FEWEST_TESTED_CASES
    )
    folds = min(math.ceil(wanted / problem.rows * FOLDS), FOLDS)
    if in_any_order and (folds > 1 or not problem.split_by):  # the folds that thresholds are chosen on too
        splits = cross_validation(problem.outcome(), FOLDS, learner.seed, folds)
        holdouts = [Holdout(*split, holdout.description) for split in splits]
    trials = [_tested(learner, learner.fit(problem, each.training), problem, each) for each in holdouts]
    trial = _pooled(trials, holdout.description) if len(trials) > 1 else trials[0]
    measured_on = f"{trial.measured_on}, before the final fit on all rows"
    model = _calibrated(learner.fit(problem), problem, trial)
    return trial._replace(model=model, fitted_rows=problem.rows, measured_on=measured_on)


def _tested(learner: Learner, model: Model, problem: Problem, holdout: Holdout) -> Trained:
    rows = holdout.testing
    matrix, exposure = encoded_rows(model, problem, rows), learner.roles.exposures(problem, rows)
    return tested(
        model, len(holdout.training), rows, matrix, problem.actual[rows], holdout.description, exposure
    )


def _measured_out_of_bag(learner: Learner, problem: Problem) -> Trained | None:
    """None if every tree saw every row."""
    model, bags = learner.fit_with_bags(problem)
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
    return Trained(model, problem.rows, rows, problem.actual[rows], outcomes[rows], measured_on, importances)


def summed_up(learner: Learner, problem: Problem, screening: Screening, trained: Trained) -> Fit:
    parameters = (
        learner.parameters
        | {"random_state": learner.seed}
        | ({WEIGHT: learner.roles.weight} if learner.roles.weight else {})
    )
    roles, read = learner.roles, [*problem.inputs, *filter(None, [learner.roles.exposure])]
    model = replace(trained.model, parameters=parameters, reading=problem.table.reading_of(read))
    weights = roles.weights(problem, trained.rows) if trained.weights is None else trained.weights
    exposure = roles.exposures(problem, trained.rows)
    groups = (trained.held or problem.outcome(trained.rows)).groups
    return Fit(
        target=problem.target.name,
        model=learner.method,
        rows=trained.fitted_rows,
        columns=problem.inputs,
        trees=len(model.ensemble),
        nodes=len(model.ensemble.nodes),
        tuned=model.tuned,
        measured_on=trained.measured_on,
        metrics=measure_model(model, trained.actual, trained.outcomes, weights=weights, exposure=exposure),
        spread=spreads_of(model.target, trained.actual, trained.outcomes, weights, groups),
        importances=trained.importances,
        left_out=screening.left_out,
        suspects=screening.suspects,
        _model=model,
        _sample=encoded_rows(model, problem, problem.sample(IMPORTANCE_ROWS)),
        _held_out=HeldOut(trained.rows, trained.actual, trained.outcomes, weights),
        weight=roles.weight,
        exposure=roles.exposure,
        weighted=weighted_classes(model, trained.actual, trained.outcomes, weights, roles.weight),
    )


def rows_to_test(problem: Problem, rows: int, cases: int) -> float:
    """At least these `rows`, and enough to hold these `cases` of the rarer of two classes."""
    if len(problem.target.classes) != 2:
        return rows
    return max(rows, cases * problem.rows / max(np.bincount(problem.actual.astype(np.intp)).min(), 1))


def _pooled(trials: list[Trained], held_out: str) -> Trained:
    rows, actual, outcomes = map(
        np.concatenate, zip(*((each.rows, each.actual, each.outcomes) for each in trials), strict=True)
    )
    order = np.argsort(rows)
    return trials[0]._replace(
        rows=rows[order],
        actual=actual[order],
        outcomes=outcomes[order],
        measured_on=f"{count_of(len(rows), 'row')} held out {held_out}, from {len(trials)} trial fits",
        importances=mean_importances([each.importances for each in trials]),
    )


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
