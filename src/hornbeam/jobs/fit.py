"""From a source to a model, with an honest measure of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..fairness.policy import Policy
from ..problem.definition import Problem, define_problem, split_columns
from ..problem.large_sources import LARGE_CELLS
from ..screening.check import screen
from ..support.errors import HornbeamError
from ..support.interface import option
from ..support.results import with_notices
from ..tables.reading.names import resolve_names
from ..tables.reading.options import ReadOptions, Table
from ..tables.reading.sources import explained, open_source, read
from ..train.boosting.losses import AMOUNT_LOSSES
from .decisions import with_decisions, with_one_threshold
from .fit_in_parts import fit_large
from .fit_result import Fit
from .learner import Learner
from .trends import better_leaves, latest_rows_of_a_trend
from .trials import summed_up, train


@with_notices
def fit_source(
    source: str,
    target: str,
    learner: Learner,
    *,
    task: str | None = None,
    positive: str | None = None,
    keep: Sequence[str] = (),
    split_by: str | None = None,
    groups: Sequence[str] = (),
    policy: Policy | None = None,
    cluster: str | None = None,
    **reading: Any,
) -> Fit:
    """`groups` are audited and are not inputs, unless `keep` names them. A `policy` adds thresholds."""
    if policy and policy.is_by_group and not groups:
        raise HornbeamError(
            f"{option('constraint')} needs {option('group')}, the column whose groups should be treated alike."
        )
    roles = learner.roles
    if task is None and positive is None and learner.parameters.get("loss") in AMOUNT_LOSSES:
        task = "regression"  # counts of claims are few whole numbers, and no classes
    aside = [*groups, *split_columns(split_by), *roles.aside]
    needs_whole_table = (
        groups
        or replace(roles, weight=None)
        or learner.method not in ("forest", "boosting")
        or learner.options.leaves == "linear"
    )
    if cluster and needs_whole_table:
        raise HornbeamError(
            f"{option('cluster')} fits a forest or a boosted model with constant leaves, without {option('group')}, "
            f"{option('exposure')}, {option('increasing')} or {option('decreasing')}."
        )
    options = ReadOptions(needed=(target, *aside, *keep, *roles.constrained), **reading)

    def define(table: Table) -> Problem:
        problem = define_problem(table, target, task=task, positive=positive, aside=aside)
        if policy and len(problem.target.classes) != 2:
            raise HornbeamError(
                f"Thresholds decide between two classes. Pass {option('positive')} to name one against the rest."
            )
        return problem

    with explained(source):
        opened = open_source(source, options)
        in_parts = cluster or (opened.cells >= LARGE_CELLS and not needs_whole_table)
        if in_parts and (fit := fit_large(opened, options, define, learner, keep, split_by, cluster)):
            return with_one_threshold(fit, policy) if policy else fit
    problem = define(read(source, options, opened))
    del opened  # it may hold a second copy of the table
    learner = replace(learner, roles=roles.found_in(problem))
    problem = learner.roles.rows_that_count(problem)
    return _fit_whole(problem, learner, keep, split_by, groups, policy)


def _fit_whole(
    problem: Problem,
    learner: Learner,
    keep: Sequence[str],
    split_by: str | None,
    groups: Sequence[str],
    policy: Policy | None,
) -> Fit:
    names = problem.table.frame.columns
    inputs = {*problem.inputs, *resolve_names(keep, names)} - {problem.target.name}
    problem, screening = screen(
        problem.with_inputs([name for name in names if name in inputs]), keep, split_by
    )
    holdout = None
    if learner.roles.constrained:
        learner = learner.asking(monotonic_cst=learner.roles.directions(problem))
    if latest := latest_rows_of_a_trend(problem, learner):
        if not learner.roles.constrained:
            learner = learner.asking(leaves=better_leaves(problem, learner, latest))
        holdout = (
            None if problem.split_by else latest
        )  # rows picked at random would flatter any model of a trend
    fit = summed_up(learner, problem, screening, train(learner, problem, holdout, is_audited=bool(groups)))
    return with_decisions(fit, learner, problem, groups, policy)
