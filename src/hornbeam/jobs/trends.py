"""Noticing that the target trends with time, which constant leaves cannot follow."""

import numpy as np

from ..metrics.statistics import correlation, ranks
from ..problem.definition import Problem
from ..problem.holdout import Holdout
from ..problem.name_hints import is_named_as_passing_time
from ..support.errors import quote
from ..support.progress import notify
from ..support.text import number
from .learner import Learner, predict_rows

TRENDING = 0.2
LATEST = 0.2
FEWEST_ROWS = 25
SAMPLE_ROWS = 20_000


def latest_rows_of_a_trend(problem: Problem, learner: Learner) -> Holdout | None:
    """The latest rows by the time-like column that the target trends with most, if the leaves are still open."""
    if (
        problem.target.classes
        or learner.parameters.keys() & {"leaves", "loss"}
        or learner.method in ("additive", "scorecard")
    ):
        return None
    sample, best = problem.sample(SAMPLE_ROWS), None
    strongest = max(TRENDING, 3 / np.sqrt(len(sample)))
    for name in problem.inputs:
        if not _may_be_time(problem, name):
            continue
        column, values = problem.encoded(name)
        known = sample[np.isfinite(values[sample])]
        if len(known) < FEWEST_ROWS:
            continue
        times = values[known]
        strength = abs(correlation(ranks(times), ranks(problem.actual[known])))
        edge = np.quantile(times, 1 - LATEST, method="higher")
        if strength > strongest and len(np.unique(times[times < edge])) > 2:
            strongest, held = strength, values >= edge
            description = f"from {column.decode(edge)} on, by {quote(name)}"
            best = Holdout(np.flatnonzero(~held), np.flatnonzero(held), description)
    return best


def _may_be_time(problem: Problem, name: str) -> bool:
    kind = problem.cells(name).kind
    return kind == "date" or (
        kind == "number" and (is_named_as_passing_time(name) or len(problem.inputs) == 1)
    )


def better_leaves(problem: Problem, learner: Learner, latest: Holdout) -> str:
    training, testing = (problem.sample(SAMPLE_ROWS, rows) for rows in (latest.training, latest.testing))
    errors = {}
    for leaves in ("constant", "linear"):
        predicted = predict_rows(learner.asking(leaves=leaves).fit(problem, training), problem, testing)
        errors[leaves] = float(np.sqrt(np.mean((predicted - problem.actual[testing]) ** 2)))
    better = min(errors, key=errors.__getitem__)
    notify(
        f"The target trends with time. On the latest rows ({latest.description}), "
        f"RMSE is {number(errors['constant'])} with constant leaves and {number(errors['linear'])} with linear ones, "
        f"so the model has {better} leaves. To predict the coming periods, see `hornbeam forecast`."
    )
    return better
