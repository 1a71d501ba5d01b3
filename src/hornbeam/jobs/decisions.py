"""What a fit adds for groups: an audit, and thresholds that even out the errors."""

from dataclasses import asdict, replace

import numpy as np

from ..fairness.audit_result import Audit
from ..fairness.auditing import audit_outcomes
from ..fairness.policy import Policy
from ..fairness.proxies import find_proxies
from ..fairness.threshold_search import Chooser
from ..fairness.trade_off import trade_off
from ..model.decision import Groups
from ..model.fitted import Model
from ..problem.definition import Problem
from ..problem.holdout import hold_out
from ..support.errors import HornbeamError
from ..support.threads import thread_count
from ..train.rows import assign_folds
from .fit_result import Fit
from .learner import Learner, Trained, predict_rows

HELD_OUT = 0.3
FOLDS = 5


def audit_fit(problem: Problem, trained: Trained, groups: Groups) -> Audit:
    target, outcomes = trained.model.target, trained.outcomes
    decided = outcomes.argmax(axis=1) if target.classes else None
    outcomes = outcomes[:, target.middle] if target.quantiles else outcomes
    audit = audit_outcomes(target, trained.actual, outcomes, decided, groups.take(trained.rows), None)
    return replace(audit, proxies=find_proxies(map(problem.encoded, problem.inputs), groups))


def with_thresholds(fit: Fit, learner: Learner, problem: Problem, groups: Groups, policy: Policy) -> Fit:
    """The thresholds come from all rows. What they cost is measured by repeating the steps on some of them."""
    holdout = hold_out(problem, HELD_OUT, learner.seed)
    # A group must be among the rows that choose the thresholds before they can be measured on it.
    testing = holdout.testing[np.isin(groups.of_row[holdout.testing], groups.of_row[holdout.training])]
    if not len(testing):
        raise HornbeamError(
            "--split-by holds out whole groups, which then have no threshold. Split by another column."
        )
    trial, chooser = _fit_and_score(learner, problem, holdout.training, groups, policy)
    shares = predict_rows(trial, problem, testing)
    costs = trade_off(chooser, problem.target, problem.actual[testing], shares, groups.take(testing))
    rule = _fit_and_score(learner, problem, np.arange(problem.rows), groups, policy)[1].choose()
    model = replace(fit._model, thresholds=rule, parameters=fit._model.parameters | asdict(policy))
    return replace(fit, trade_off=costs, thresholds=rule.by_name(), _model=model)


def _fit_and_score(
    learner: Learner, problem: Problem, rows: np.ndarray, groups: Groups, policy: Policy
) -> tuple[Model, Chooser]:
    """A model of `rows`, and a chooser of thresholds from their out-of-bag or cross-validated scores."""
    model, bags = learner.fit_with_bags(problem, rows)
    shares = bags.outcomes(thread_count()) if bags else np.full((len(rows), 2), np.nan)
    folds, unscored = assign_folds(problem.outcome(rows), FOLDS, learner.seed), np.isnan(shares[:, 0])
    for fold in np.unique(folds[unscored]):
        own = unscored & (folds == fold)
        shares[own] = predict_rows(learner.fit(problem, rows[folds != fold]), problem, rows[own])
    positive = problem.target.positive
    return model, Chooser(problem.actual[rows] == positive, shares[:, positive], groups.take(rows), policy)
