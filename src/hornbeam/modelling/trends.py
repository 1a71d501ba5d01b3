"""Noticing that the target trends with time, which constant leaves cannot follow."""

import numpy as np

from ..errors import quote
from ..model.name_hints import is_named_as_time
from ..scoring.statistics import correlation, ranks
from ..screening.holdout import Holdout
from ..screening.problem import Problem

TRENDING = 0.2
LATEST = 0.2
FEWEST_ROWS = 25


def latest_rows_of_a_trend(problem: Problem) -> Holdout | None:
    """The latest rows by the time-like column that the target trends with most, if there is one."""
    if problem.target.classes or problem.rows < FEWEST_ROWS:
        return None
    sample, best = problem.sample(20_000), None
    least = max(TRENDING, 3 / np.sqrt(len(sample)))
    for name in problem.inputs:
        is_timelike = (
            problem.table.frame[name].dtype.is_temporal()
            or is_named_as_time(name)
            or len(problem.inputs) == 1
        )
        if is_timelike and problem.cells(name).kind != "category":
            column, values = problem.encoded(name)
            known = sample[np.isfinite(values[sample])]
            if (
                len(known) >= FEWEST_ROWS
                and (strength := abs(correlation(ranks(values[known]), ranks(problem.actual[known])))) > least
            ):
                edge = np.quantile(values[known], 1 - LATEST, method="higher")
                if len(np.unique(values[known][values[known] < edge])) > 2:
                    least, held = strength, values >= edge
                    best = Holdout(
                        np.flatnonzero(~held),
                        np.flatnonzero(held),
                        f"from {column.decode(edge)} on, by {quote(name)}",
                    )
    return best
