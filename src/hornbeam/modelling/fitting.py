"""From a table to a model, with an honest measure of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..errors import HornbeamError, count_of, quote
from ..model.fitted import Model
from ..results import Result, paragraphs
from ..scoring.importance import Importances, permutation_importance
from ..scoring.metrics import Evaluation, measure
from ..scoring.predict import predict_outcome
from ..screening.check import ColumnCheck, Screening, screen
from ..screening.holdout import hold_out
from ..screening.problem import Problem, pose
from ..tables.encoding import encode_frame
from ..tables.reading.names import resolve_name
from ..threads import thread_count
from ..train.forest import ForestOptions, fit_forest
from ..train.options import TreeOptions
from ..train.tree import fit_tree

HELD_OUT = 0.2
IMPORTANCE_ROWS = 2000
IMPORTANCE_COLUMNS = 30
NAMES = {
    "tree": "tree",
    "forest": "forest",
    "extra_trees": "forest of extra trees",
    "boosting": "boosted model",
}


@dataclass(frozen=True, repr=False)
class Fit(Result):
    target: str
    model: str
    rows: int
    columns: list[str]
    trees: int
    nodes: int
    tuned: dict[str, Any]
    measured_on: str
    metrics: Evaluation
    importances: Importances
    left_out: list[ColumnCheck]
    suspects: list[ColumnCheck]
    _model: Model

    def __str__(self) -> str:
        size = count_of(self.nodes, "node") if self.trees == 1 else f"{self.trees:,} trees"
        head = f"Fitted a {NAMES[self.model]} of {size} for {quote(self.target)}, on {count_of(self.rows, 'row')} and {count_of(len(self.columns), 'column')}."
        return paragraphs(
            str(Screening(self.left_out, self.suspects)),
            f"{head}\nOn {self.measured_on}:",
            str(self.metrics),
            str(self.importances),
        )


class Trained(NamedTuple):
    """A model of all rows, and predictions for some rows by trees that did not see them."""

    model: Model
    rows: np.ndarray
    outcomes: np.ndarray
    measured_on: str
    importances: Importances


def fit_table(
    data: Any,
    target: str,
    *,
    model: str = "forest",
    parameters: dict[str, Any] | None = None,
    split_by: str | None = None,
    keep: Sequence[str] = (),
    seed: int = 0,
    **options: Any,
) -> Fit:
    problem, screening = screen(pose(data, target, aside=[split_by] if split_by else [], **options), keep)
    parameters = parameters or {}
    trained = train(
        problem, model, parameters, split_by and resolve_name(split_by, problem.table.frame.columns), seed
    )
    fitted = replace(
        trained.model, parameters=parameters | {"random_state": seed}, reading=dict(problem.table.habits)
    )
    metrics = measure(problem.target, problem.actual[trained.rows], trained.outcomes)
    sizes = (len(fitted.ensemble), len(fitted.ensemble.nodes))
    return Fit(
        problem.target.name,
        model,
        problem.rows,
        problem.inputs,
        *sizes,
        fitted.tuned,
        trained.measured_on,
        metrics,
        trained.importances,
        screening.left_out,
        screening.suspects,
        fitted,
    )


def train(
    problem: Problem, method: str, parameters: dict[str, Any], split_by: str | None, seed: int
) -> Trained:
    threads = thread_count()
    if method == "forest" and not split_by:
        model, bags = fit_forest(
            problem.frame(),
            problem.outcome(),
            _options(ForestOptions, parameters | {"out_of_bag": True}),
            seed,
            threads,
        )
        assert bags is not None
        outcomes = bags.outcomes(threads)
        rows = np.flatnonzero(~np.isnan(outcomes.reshape(len(outcomes), -1)[:, 0]))
        if len(rows):
            importances = bags.importances(
                problem.actual, problem.sample(IMPORTANCE_ROWS, rows), threads, IMPORTANCE_COLUMNS
            )
            return Trained(model, rows, outcomes[rows], count_of(len(rows), "out-of-bag row"), importances)

    holdout = hold_out(problem, HELD_OUT, split_by, seed)
    trial = fit_rows(problem, holdout.training, method, parameters, seed)
    matrix, actual = (
        encode_frame(trial.schema, problem.frame(holdout.testing), threads),
        problem.actual[holdout.testing],
    )
    some = problem.sample(IMPORTANCE_ROWS, np.arange(len(actual)))
    importances = permutation_importance(
        trial,
        matrix[some],
        actual[some],
        lambda block: predict_outcome(trial, block, 1),
        threads,
        IMPORTANCE_COLUMNS,
    )
    measured_on = (
        f"{count_of(len(actual), 'row')} held out {holdout.description}, before the final fit on all rows"
    )
    return Trained(
        fit_rows(problem, None, method, parameters, seed),
        holdout.testing,
        predict_outcome(trial, matrix, threads),
        measured_on,
        importances,
    )


def fit_rows(
    problem: Problem, rows: np.ndarray | None, method: str, parameters: dict[str, Any], seed: int
) -> Model:
    frame, outcome, threads = problem.frame(rows), problem.outcome(rows), thread_count()
    if method == "tree":
        return fit_tree(frame, outcome, _options(TreeOptions, parameters), seed, threads)
    return fit_forest(frame, outcome, _options(ForestOptions, parameters), seed, threads).model


def _options(kind: Any, parameters: dict[str, Any]) -> Any:
    for name in parameters.keys() - kind.__dataclass_fields__.keys():
        raise HornbeamError(f"This kind of model has no parameter {name}.")
    return kind(**parameters)
