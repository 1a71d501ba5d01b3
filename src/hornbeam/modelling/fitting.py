"""From a table to a model, with an honest measure of it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..errors import HornbeamError, count_of, quote
from ..fairness.audit_result import Audit
from ..fairness.auditing import audit_outcomes
from ..fairness.groups import find_groups
from ..fairness.policy import Policy
from ..fairness.proxies import find_proxies
from ..fairness.thresholds import Chooser
from ..fairness.trade_off import TradeOff, thresholds_text, trade_off
from ..model.decision import Groups
from ..model.fitted import Model
from ..progress import notify
from ..results import Result, number, paragraphs
from ..scoring.dependence import Dependence, main_dependences
from ..scoring.importance import Importances, permutation_importance
from ..scoring.metrics import Evaluation, measure
from ..scoring.predict import predict_point
from ..screening.check import ColumnCheck, Screening, screen
from ..screening.holdout import Holdout, hold_out
from ..screening.problem import Problem, pose
from ..tables.encoding import encode_frame
from ..tables.reading.names import resolve_name, resolve_names
from ..threads import thread_count
from ..train.boosting.fitting import fit_boosting
from ..train.boosting.options import BoostingOptions
from ..train.forest import ForestOptions, fit_forest
from ..train.options import TreeOptions
from ..train.tree import assign_folds, fit_tree
from .trends import latest_rows_of_a_trend

HELD_OUT = 0.2
HELD_OUT_FOR_THRESHOLDS = 0.3
FOLDS = 5
TREND_TRIAL_ROWS = 20_000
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
    _sample: np.ndarray
    audit: Audit | None = None
    trade_off: TradeOff | None = None
    thresholds: dict[str, float] | None = None

    def dependences(self) -> list[Dependence]:
        return main_dependences(self._model, self._sample, self.importances, thread_count())

    @property
    def headline(self) -> str:
        size = count_of(self.nodes, "node") if self.trees == 1 else f"{self.trees:,} trees"
        return (
            f"Fitted a {NAMES[self.model]} of {size} for {quote(self.target)}, on "
            f"{count_of(self.rows, 'row')} and {count_of(len(self.columns), 'column')}."
        )

    def __str__(self) -> str:
        return paragraphs(
            str(Screening(self.left_out, self.suspects)),
            f"{self.headline}\nOn {self.measured_on}:",
            str(self.metrics),
            str(self.importances),
            *(str(part) for part in (self.audit, self.trade_off) if part),
            thresholds_text(rule) if (rule := self._model.thresholds) else "",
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
    groups: Sequence[str] = (),
    policy: Policy | None = None,
    seed: int = 0,
    **options: Any,
) -> Fit:
    """`groups` are audited and are not inputs, unless `keep` names them. A `policy` adds thresholds by group."""
    if policy and not groups:
        raise HornbeamError("--constraint needs --group, the column whose groups should be treated alike.")
    problem = pose(data, target, aside=[*groups, *([split_by] if split_by else [])], **options)
    names = problem.table.frame.columns
    asked = set(problem.inputs) | (set(resolve_names(keep, names)) - {problem.target.name})
    problem, screening = screen(problem.with_inputs([name for name in names if name in asked]), keep)
    if policy and len(problem.target.classes) != 2:
        raise HornbeamError(
            "Thresholds decide between two classes. Pass --positive to name one against the rest."
        )
    parameters = parameters or {}
    split_by = split_by and resolve_name(split_by, names)
    holdout = hold_out(problem, HELD_OUT, split_by, seed) if split_by else None
    if (
        "leaves" not in parameters
        and "loss" not in parameters
        and (latest := latest_rows_of_a_trend(problem))
    ):
        parameters = parameters | {"leaves": _better_leaves(problem, latest, model, parameters, seed)}
        holdout = holdout or latest  # rows picked at random would flatter any model of a trend
    trained = train(problem, model, parameters, holdout, seed)
    actual = problem.actual[trained.rows]
    result = summed_up(problem, screening, trained, actual, model, parameters, seed)
    if not groups:
        return result

    members = find_groups({name: problem.cells(name) for name in resolve_names(groups, names)}, problem.rows)
    decided = trained.outcomes.argmax(axis=1) if problem.target.classes else None
    audit = audit_outcomes(
        problem.target, actual, trained.outcomes, decided, members.take(trained.rows), None
    )
    result = replace(
        result, audit=replace(audit, proxies=find_proxies(map(problem.encoded, problem.inputs), members))
    )
    if not policy:
        return result
    holdout = hold_out(problem, HELD_OUT_FOR_THRESHOLDS, split_by, seed)
    # A group must be among the rows that choose the thresholds before they can be measured on it.
    testing = holdout.testing[np.isin(members.of_row[holdout.testing], members.of_row[holdout.training])]
    trial, chooser = _choose(problem, holdout.training, members, policy, model, parameters, seed)
    shares = predict_point(
        trial, encode_frame(trial.schema, problem.frame(testing), thread_count()), thread_count()
    )
    _, final = _choose(problem, np.arange(problem.rows), members, policy, model, parameters, seed)
    rule = final.choose()
    costs = trade_off(chooser, problem.target, problem.actual[testing], shares, members.take(testing))
    return replace(
        result,
        trade_off=costs,
        thresholds=rule.by_name(),
        _model=replace(result._model, thresholds=rule, parameters=result._model.parameters | asdict(policy)),
    )


def summed_up(
    problem: Problem,
    screening: Screening,
    trained: Trained,
    actual: np.ndarray,
    method: str,
    parameters: dict[str, Any],
    seed: int,
) -> Fit:
    model = replace(
        trained.model, parameters=parameters | {"random_state": seed}, reading=dict(problem.table.habits)
    )
    return Fit(
        problem.target.name,
        method,
        problem.rows,
        problem.inputs,
        len(model.ensemble),
        len(model.ensemble.nodes),
        model.tuned,
        trained.measured_on,
        measure(model.target, actual, trained.outcomes),
        trained.importances,
        screening.left_out,
        screening.suspects,
        model,
        encode_frame(model.schema, problem.frame(problem.sample(IMPORTANCE_ROWS)), 1),
    )


def _better_leaves(
    problem: Problem, latest: Holdout, method: str, parameters: dict[str, Any], seed: int
) -> str:
    errors = {}
    training = problem.sample(TREND_TRIAL_ROWS, latest.training)
    testing = problem.sample(TREND_TRIAL_ROWS, latest.testing)
    for leaves in ("constant", "linear"):
        trial = fit_rows(problem, training, method, parameters | {"leaves": leaves}, seed)
        predicted = predict_point(
            trial, encode_frame(trial.schema, problem.frame(testing), 1), thread_count()
        )
        errors[leaves] = float(np.sqrt(np.mean((predicted - problem.actual[testing]) ** 2)))
    better = min(errors, key=errors.__getitem__)
    notify(
        f"The target trends with time. On the latest rows ({latest.description}), RMSE is "
        f"{number(errors['constant'])} with "
        f"constant leaves and {number(errors['linear'])} with linear ones, so the model has {better} leaves."
    )
    return better


def _choose(
    problem: Problem,
    rows: np.ndarray,
    groups: Groups,
    policy: Policy,
    method: str,
    parameters: dict[str, Any],
    seed: int,
) -> tuple[Model, Chooser]:
    """A model of `rows`, and a chooser of thresholds from their out-of-bag or cross-validated scores."""
    threads, shares = thread_count(), np.full((len(rows), 2), np.nan)
    if method == "forest":
        model, bags = fit_forest(
            problem.frame(rows),
            problem.outcome(rows),
            options_for("forest", parameters | {"out_of_bag": True}),
            seed,
            threads,
        )
        shares = bags.outcomes(threads) if bags else shares
    else:
        model = fit_rows(problem, rows, method, parameters, seed)
    folds = assign_folds(problem.outcome(rows), FOLDS, seed)
    for fold in np.unique(folds[unscored := np.isnan(shares[:, 0])]):
        trial = fit_rows(problem, rows[folds != fold], method, parameters, seed)
        own = unscored & (folds == fold)
        shares[own] = predict_point(
            trial, encode_frame(trial.schema, problem.frame(rows[own]), threads), threads
        )
    positive = problem.target.positive
    return model, Chooser(problem.actual[rows] == positive, shares[:, positive], groups.take(rows), policy)


def train(
    problem: Problem, method: str, parameters: dict[str, Any], holdout: Holdout | None, seed: int
) -> Trained:
    threads = thread_count()
    if method == "forest" and not holdout:
        model, bags = fit_forest(
            problem.frame(),
            problem.outcome(),
            options_for("forest", parameters | {"out_of_bag": True}),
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

    holdout = holdout or hold_out(problem, HELD_OUT, None, seed)
    trial = fit_rows(problem, holdout.training, method, parameters, seed)
    matrix = encode_frame(trial.schema, problem.frame(holdout.testing), threads)
    actual = problem.actual[holdout.testing]
    measured_on = (
        f"{count_of(len(actual), 'row')} held out {holdout.description}, before the final fit on all rows"
    )
    tried = held_out_trial(trial, holdout.testing, matrix, actual, measured_on)
    return tried._replace(model=fit_rows(problem, None, method, parameters, seed))


def held_out_trial(
    model: Model, rows: np.ndarray, matrix: np.ndarray, actual: np.ndarray, measured_on: str
) -> Trained:
    outcomes = predict_point(model, matrix, thread_count())
    return Trained(model, rows, outcomes, measured_on, sampled_importances(model, matrix, actual)[0])


def sampled_importances(
    model: Model, matrix: np.ndarray, actual: np.ndarray
) -> tuple[Importances, np.ndarray]:
    """With the rows that they were measured on."""
    some = np.random.default_rng(0).permutation(len(actual))[:IMPORTANCE_ROWS]
    predict = partial(predict_point, model, threads=1)
    importances = permutation_importance(
        model, matrix[some], actual[some], predict, thread_count(), IMPORTANCE_COLUMNS
    )
    return importances, matrix[some]


def fit_rows(
    problem: Problem, rows: np.ndarray | None, method: str, parameters: dict[str, Any], seed: int
) -> Model:
    frame = problem.frame(rows)
    outcome = problem.outcome(rows)
    threads = thread_count()
    options = options_for(method, parameters)
    if method == "boosting":
        return fit_boosting(frame, outcome, options, seed, threads)
    if method == "tree":
        return fit_tree(frame, outcome, options, seed, threads)
    return fit_forest(frame, outcome, options, seed, threads).model


def options_for(method: str, parameters: dict[str, Any]) -> Any:
    kind: Any = {"boosting": BoostingOptions, "tree": TreeOptions, "forest": ForestOptions}[method]
    for name in parameters.keys() - kind.__dataclass_fields__.keys():
        option = "--trees" if name == "n_estimators" else "--" + name.replace("_", "-")
        suited = "forest" if name in ForestOptions.__dataclass_fields__ else "boosting"
        raise HornbeamError(
            f"{option} does not apply to a {NAMES[method]}. Leave it out, or pass --model {suited}."
        )
    return kind(**parameters)
