"""Cross-validating every contender on the same folds."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..metrics.statistics import squared_errors, standard_error
from ..model.decision import decide
from ..problem.definition import Problem, define_problem, split_columns
from ..problem.holdout import how_split
from ..screening.check import screen
from ..support.errors import HornbeamError
from ..support.results import with_notices
from ..support.text import percent
from ..train.options import TreeOptions
from ..train.rows import FOLDS, Split, cross_validation
from .comparison import Comparison, Contender
from .contenders import Contenders, Predictions
from .trials import rows_to_test

MOST_ROWS, FEWEST_ROWS = 50_000, 2000
MOST_CELLS = 3_000_000
ENOUGH_TESTED_ROWS, ENOUGH_TESTED_CASES = 4000, 300
"""Of all rows, and of the rarer of two classes. Further folds would only tell apart models that hardly differ."""
ENOUGH_TESTED_GROUPS = 200
LEAF_SIZES = (1, 5, 20, 50, 100, 200, 500)
DEPTHS = (1, 2, 3, 4, 6, 8, 12)
NOISE = 2
"""In standard errors."""
NOTABLE = 0.01
ENSEMBLES = ("forest", "boosting")


@dataclass(frozen=True)
class Tested:
    """The rows of one fold after another."""

    actual: np.ndarray
    groups: np.ndarray | None
    folds: int


@dataclass(frozen=True)
class Trial:
    name: str
    family: str
    predictions: Predictions
    tested: Tested
    options: TreeOptions | None = None

    @cached_property
    def errors(self) -> np.ndarray:
        return squared_errors(self.predictions.outcomes, self.tested.actual)

    @property
    def mean(self) -> float:
        return float(self.errors.mean())

    def as_loss(self, squared_error: float) -> float:
        """The RMSE, or the Brier score, in which only one of two classes counts by convention."""
        outcomes = self.predictions.outcomes
        if outcomes.ndim == 1:
            return math.sqrt(squared_error)
        return squared_error / 2 if outcomes.shape[1] == 2 else squared_error

    @property
    def loss(self) -> float:
        return self.as_loss(self.mean)

    def is_worse_than(self, other: "Trial") -> bool:
        excess = self.errors - other.errors
        # Folds share their training rows, which Nadeau and Bengio's correction allows for.
        noise = NOISE * math.sqrt(1 + self.tested.folds / (FOLDS - 1))
        return bool(excess.mean() > noise * standard_error(excess, self.tested.groups) + 1e-12 * self.mean)


@with_notices
def compare(
    data: Any,
    target: str,
    *,
    split_by: str | None = None,
    keep: Sequence[str] = (),
    seed: int = 0,
    **options: Any,
) -> Comparison:
    """Cross-validate trees of many sizes beside ensembles, and recommend the simplest within noise of the best.

    `data` is a frame, a path or a database URL. The options are `task`, `positive` and those of `read_table`.
    """
    problem, screening = screen(
        define_problem(data, target, keep=keep, aside=split_columns(split_by), **options), keep, split_by
    )
    if problem.rows < 2 * FOLDS:
        raise HornbeamError(f"Comparing needs at least {2 * FOLDS} rows, and there are {problem.rows}.")
    rows = problem.sample(min(MOST_ROWS, max(MOST_CELLS // len(problem.inputs), FEWEST_ROWS)), seed=seed)
    contenders = Contenders(problem, rows, _splits(problem, rows, seed), seed)
    trials, is_class = _trials(contenders), bool(problem.target.classes)
    best, loss = _best_of(trials), "Brier score" if is_class else "RMSE"
    recommended = _simplest_like(best, trials)
    return Comparison(
        target=problem.target.name,
        rows=problem.rows,
        sampled_rows=len(rows),
        tested_rows=len(contenders.tested),
        folds=len(contenders.splits),
        split=how_split(problem),
        loss=loss,
        score="accuracy" if is_class else "R\u00b2",
        models=[_contender(trial, best) for trial in trials],
        best=best.name,
        recommended=recommended.name,
        findings=[*_advice(trials, best, recommended, loss), *_criterion_findings(trials)],
        left_out=screening.left_out,
        suspects=screening.suspects,
    )


def _splits(problem: Problem, rows: np.ndarray, seed: int) -> list[Split]:
    splits = cross_validation(outcome := problem.outcome(rows), FOLDS, seed)
    if len(splits) < 2:
        raise HornbeamError(
            f"Comparing needs several folds, and the rows give one when split {how_split(problem)}."
        )
    wanted = rows_to_test(problem, ENOUGH_TESTED_ROWS, ENOUGH_TESTED_CASES)
    is_short = np.cumsum([len(split.testing) for split in splits]) < wanted
    if (groups := outcome.groups) is not None:
        is_short |= (
            np.cumsum([len(np.unique(groups[split.testing])) for split in splits]) < ENOUGH_TESTED_GROUPS
        )
    return splits[: np.count_nonzero(is_short) + 1]


def _trials(contenders: Contenders) -> list[Trial]:
    problem, rows = contenders.problem, contenders.rows[contenders.tested]
    tested = Tested(problem.actual[rows], problem.outcome(rows).group_numbers, len(contenders.splits))
    is_class = bool(problem.target.classes)
    kinds = _kinds_of_tree(is_class, len(contenders.rows))
    trees = zip(kinds.items(), contenders.trees(list(kinds.values())), strict=True)
    return [
        Trial("the majority" if is_class else "the mean", "baseline", contenders.baseline(), tested),
        *(Trial(name, "tree", predictions, tested, options) for (name, options), predictions in trees),
        Trial("additive model", "additive", contenders.additive(), tested),
        Trial("forest", "forest", contenders.forest(), tested),
        Trial("boosting", "boosting", contenders.boosting(), tested),
    ]


def _kinds_of_tree(is_class: bool, rows: int) -> dict[str, TreeOptions]:
    kinds = {}
    for criterion in ("gini", "entropy") if is_class else (None,):
        name = f"{criterion} tree" if criterion else "tree"
        for depth in DEPTHS:
            kinds[f"{name}, depth {depth}"] = TreeOptions(criterion, max_depth=depth, min_samples_leaf=1)
        for size in LEAF_SIZES:
            if size * 3 <= rows:
                kinds[f"{name}, leaves of {size}"] = TreeOptions(criterion, min_samples_leaf=size)
    return kinds


def _contender(trial: Trial, best: Trial) -> Contender:
    (outcomes, nodes, seconds), actual = trial.predictions, trial.tested.actual
    score = 1 - trial.mean / actual.var() if outcomes.ndim == 1 else np.mean(decide(outcomes) == actual)
    tree = trial.options
    return Contender(
        name=trial.name,
        family=trial.family,
        criterion=tree.criterion if tree else None,
        min_samples_leaf=tree.min_samples_leaf if tree else None,
        max_depth=tree.max_depth if tree else None,
        loss=trial.loss,
        spread=trial.as_loss(trial.mean + standard_error(trial.errors, trial.tested.groups)) - trial.loss,
        score=float(score),
        nodes=round(nodes),
        fit_seconds=seconds,
        within_noise=not trial.is_worse_than(best),
    )


def _best_of(trials: list[Trial]) -> Trial:
    return min(trials, key=lambda trial: trial.mean)


def _simplest_like(best: Trial, trials: list[Trial]) -> Trial:
    """Any model that can be read comes before an ensemble. Of those, boosting gains most from a real fit."""
    alike = (trial for trial in trials if not trial.is_worse_than(best))
    return min(
        alike,
        key=lambda trial: (trial.family in ENSEMBLES, trial.family == "forest", trial.predictions.nodes),
    )


def _advice(trials: list[Trial], best: Trial, recommended: Trial, loss: str) -> Iterator[str]:
    if recommended.family == "baseline":
        yield "No model beats the baseline by more than noise: these columns do not predict the target."
        return

    def cost_of(trial: Trial) -> str:
        return f"Its {loss} is {percent(trial.loss / (best.loss or 1e-300) - 1, 0)} above the best."

    cost = f" {cost_of(recommended)}" if recommended.loss > (1 + NOTABLE) * best.loss else ""
    yield f"Recommended: {recommended.name}, the simplest model within noise of the best.{cost}"
    if recommended.family != "tree":
        trees = [trial for trial in trials if trial.options]
        tree = _simplest_like(_best_of(trees), trees)
        yield f"To read one tree, take: {tree.name}. {cost_of(tree)}"
    if recommended.family in ENSEMBLES:
        additive = next(trial for trial in trials if trial.family == "additive")
        yield f"To read a curve for each column, take the additive model. {cost_of(additive)}"


def _criterion_findings(trials: list[Trial]) -> list[str]:
    def grown_by(criterion: str) -> list[Trial]:
        return [trial for trial in trials if trial.options and trial.options.criterion == criterion]

    if not grown_by("entropy"):
        return []
    gini, entropy = _best_of(grown_by("gini")), _best_of(grown_by("entropy"))
    if gini.is_worse_than(entropy):
        return ["At their best, entropy beats Gini by more than noise."]
    if entropy.is_worse_than(gini):
        return ["At their best, Gini beats entropy by more than noise."]
    return ["Gini and entropy differ by no more than noise."]
