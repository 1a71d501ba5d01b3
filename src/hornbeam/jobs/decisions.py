"""What a fit adds for decisions: thresholds from costs, a budget or a constraint, and an audit by group."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..fairness.auditing import audit_outcome
from ..fairness.groups import find_groups
from ..fairness.held_out import has_enough_cases, held_out_chooser
from ..fairness.policy import Policy
from ..fairness.proxies import find_proxies
from ..fairness.threshold_choice import beside_neighbours
from ..fairness.threshold_search import Chooser
from ..fairness.trade_off import trade_off
from ..metrics.evaluation import measure_model
from ..model.decision import Groups, GroupThresholds
from ..problem.definition import Problem
from ..problem.holdout import hold_out
from ..support.errors import HornbeamError, quote
from ..support.interface import option
from ..support.progress import notify
from ..support.threads import thread_count
from ..tables.reading.names import resolve_names
from .fit_result import Fit, HeldOut
from .learner import Learner, predict_rows
from .weighting import warn_of_unweighted, weighted_classes

HELD_OUT = 0.3


def with_decisions(
    fit: Fit,
    learner: Learner,
    problem: Problem,
    names: Sequence[str],
    policy: Policy | None,
) -> Fit:
    """`names` are the columns of groups."""
    if policy and not policy.is_by_group:
        fit = with_one_threshold(fit, policy, _chooser_for_all(fit._held_out, learner, problem, policy))
    if not names:
        return fit
    warn_of_unweighted(fit._model, "an audit counts")
    cells = {name: problem.cells(name) for name in resolve_names(names, problem.table.frame.columns)}
    groups, model, held_out = find_groups(cells, problem.rows, banded=True), fit._model, fit._held_out
    outcome = model.outputs.point(held_out.outcomes)
    audit = audit_outcome(
        model.target, held_out.actual, outcome, groups.take(held_out.rows), rule=model.thresholds
    )
    fit = replace(
        fit, audit=replace(audit, proxies=find_proxies(map(problem.encoded, problem.inputs), groups))
    )
    if not (policy and policy.is_by_group):
        return fit
    by_value = find_groups(cells, problem.rows)
    if by_value.columns != groups.columns:
        notify(
            f"Thresholds go by each value of {quote(', '.join(cells))}, and not by the audit's bands. "
            "For a threshold in each band, add a column of bands."
        )
    return _with_thresholds_by_group(fit, learner, problem, by_value, policy)


def with_one_threshold(fit: Fit, policy: Policy, chooser: Chooser | None = None) -> Fit:
    """Without a `chooser`, it is chosen on the rows that the fit was measured on."""
    target, held_out = fit._model.target, fit._held_out
    chooser = chooser or Chooser(
        held_out.actual == target.positive,
        held_out.outcomes[:, target.positive],
        Groups.of_all(len(held_out.actual)),
        policy,
        held_out.weights,
    )
    fit = _deciding_by(fit, rule := chooser.choose(), policy)
    choice = beside_neighbours(
        rule.thresholds[0], target.classes[target.positive], chooser.truth, chooser.scores, policy
    )
    metrics = measure_model(fit._model, held_out.actual, held_out.outcomes)
    weighted = weighted_classes(fit._model, held_out.actual, held_out.outcomes, held_out.weights, fit.weight)
    warn_of_unweighted(fit._model, "the table of thresholds counts")
    return replace(fit, threshold_choice=choice, metrics=metrics, weighted=weighted)


def _chooser_for_all(held_out: HeldOut, learner: Learner, problem: Problem, policy: Policy) -> Chooser | None:
    """None where the scores at hand will do, and more fits would be wasted."""
    is_scored = len(held_out.rows) == problem.rows or has_enough_cases(held_out.actual)
    if is_scored or policy.threshold is not None:
        return None
    return _chooser_on_all_rows(held_out, learner, problem, Groups.of_all(problem.rows), policy)


def _with_thresholds_by_group(
    fit: Fit, learner: Learner, problem: Problem, groups: Groups, policy: Policy
) -> Fit:
    """The thresholds come from all rows. What they cost is measured by repeating the steps on some of them."""
    holdout = hold_out(problem, HELD_OUT, learner.seed)
    trial, bags = learner.fit_with_bags(problem, holdout.training)
    out_of_bag = bags.outcomes(thread_count()) if bags else None
    chooser = _chooser(learner, problem, holdout.training, groups, policy, out_of_bag)
    # A group must be among the rows that choose the thresholds before they can be measured on it.
    testing = holdout.testing[np.isin(groups.of_row[holdout.testing], chooser.present)]
    if not len(testing):
        raise HornbeamError(
            f"{option('split_by')} holds out whole groups, which then have no threshold. Split by another column."
        )
    shares = predict_rows(trial, problem, testing)
    costs = trade_off(chooser, problem.target, problem.actual[testing], shares, groups.take(testing))
    rule = _chooser_on_all_rows(fit._held_out, learner, problem, groups, policy).choose()
    return replace(_deciding_by(fit, rule, policy), trade_off=costs)


def _deciding_by(fit: Fit, rule: GroupThresholds, policy: Policy) -> Fit:
    model = replace(fit._model, thresholds=rule, parameters=fit._model.parameters | policy.saved_terms)
    return replace(fit, thresholds=rule.by_name(), _model=model)


def _chooser_on_all_rows(
    held_out: HeldOut, learner: Learner, problem: Problem, groups: Groups, policy: Policy
) -> Chooser:
    """The rows that measured the fit keep their scores, except in time, where the folds are other ones."""
    scored = np.full((problem.rows, 2), np.nan)
    if problem.outcome().times is None:
        scored[held_out.rows] = held_out.outcomes
    return _chooser(learner, problem, np.arange(problem.rows), groups, policy, scored)


def _chooser(
    learner: Learner,
    problem: Problem,
    rows: np.ndarray,
    groups: Groups,
    policy: Policy,
    scored: np.ndarray | None,
) -> Chooser:
    def refit(training: np.ndarray, testing: np.ndarray) -> np.ndarray:
        return predict_rows(learner.fit(problem, rows[training]), problem, rows[testing])

    outcome = learner.outcome(problem, rows)
    return held_out_chooser(outcome, groups.take(rows), policy, scored, refit, learner.seed)
