"""Cross-validating every contender on the same folds."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ..metrics.statistics import squared_errors
from ..model.decision import decide
from ..model.fitted import Model
from ..predict.predictions import predict_outcome
from ..problem.definition import Problem, define_problem, split_columns
from ..problem.holdout import how_split
from ..screening.check import screen
from ..support.errors import HornbeamError
from ..support.progress import report
from ..support.results import with_notices
from ..support.text import percent
from ..support.threads import in_order, thread_count
from ..tables.encoding import encode_frame
from ..train.additive.options import AdditiveOptions
from ..train.binning.frames import code_frame
from ..train.boosting.options import BoostingOptions
from ..train.fit import coding_for, fit_model
from ..train.options import TreeOptions
from ..train.rows import cross_validation
from ..train.trees.forest import ForestOptions
from ..train.trees.tree import grow_single_tree
from .comparison import Comparison, Contender

FOLDS = 5
MOST_ROWS, FEWEST_ROWS = 50_000, 2000
MOST_CELLS = 3_000_000
LEAF_SIZES = (1, 5, 20, 50, 100, 200, 500)
DEPTHS = (1, 2, 3, 4, 6, 8, 12)
NOISE = 2 * math.sqrt(1 + FOLDS / (FOLDS - 1))
"""In standard errors. Folds share their training rows, which Nadeau and Bengio's correction allows for."""


@dataclass
class Trial:
    name: str
    family: str
    options: TreeOptions | None = None
    errors: list[np.ndarray] = field(default_factory=list)  # for each fold and row
    hits: int = 0
    nodes: int = 0
    seconds: list[float] = field(default_factory=list)
    tuned: dict[str, Any] = field(default_factory=dict)  # on the first fold
    groups: np.ndarray | None = None  # of the rows that were tested

    def record(self, outcome: np.ndarray, actual: np.ndarray) -> None:
        self.errors.append(squared_errors(outcome, actual))
        if outcome.ndim == 2:
            self.hits += int((decide(outcome) == actual).sum())

    def run(self, fit: Callable[[], Model], matrix: np.ndarray, actual: np.ndarray) -> None:
        start = time.perf_counter()
        model = fit()
        self.seconds.append(time.perf_counter() - start)
        self.tuned = self.tuned or model.tuned
        self.nodes += len(model.ensemble.nodes)
        self.record(predict_outcome(model, matrix, threads=1), actual)

    @property
    def mean(self) -> float:
        return float(np.concatenate(self.errors).mean())

    def is_worse_than(self, other: "Trial") -> bool:
        excess = np.concatenate(self.errors) - np.concatenate(other.errors)
        deviations = excess - excess.mean()
        if self.groups is not None:  # rows of one group err together
            deviations = np.bincount(self.groups, deviations)
        return bool(excess.mean() > NOISE * np.linalg.norm(deviations) / len(excess) + 1e-12 * self.mean)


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
    is_class = bool(problem.target.classes)
    trials = _trials(is_class, len(rows))
    splits = cross_validation(problem.outcome(rows), FOLDS, seed)
    if len(splits) < 2:
        raise HornbeamError(
            f"Comparing needs several folds, and the rows give one when split {how_split(problem)}."
        )
    for done, split in enumerate(splits, 1):
        _run_fold(trials, problem, rows[split.training], rows[split.testing], seed)
        report("Cross-validating", done, len(splits))
    tested = rows[np.concatenate([split.testing for split in splits])]
    groups = problem.outcome(tested).group_numbers
    for trial in trials:
        trial.groups = groups

    best = _best_of(trials)
    recommended = _simplest_like(best, trials)
    return Comparison(
        target=problem.target.name,
        rows=problem.rows,
        sampled_rows=len(rows),
        folds=len(splits),
        split=how_split(problem),
        loss="Brier score" if is_class else "RMSE",
        score="accuracy" if is_class else "R\u00b2",
        models=[
            _contender(trial, best, len(problem.target.classes), problem.actual[tested]) for trial in trials
        ],
        best=best.name,
        recommended=recommended.name,
        findings=_findings(trials, best, recommended),
        left_out=screening.left_out,
        suspects=screening.suspects,
    )


def _trials(is_class: bool, rows: int) -> list[Trial]:
    """The baseline comes first."""
    trials = [Trial("the majority" if is_class else "the mean", "baseline")]
    criteria = ("gini", "entropy") if is_class else (None,)
    for criterion in criteria:
        name = f"{criterion} tree" if criterion else "tree"
        for depth in DEPTHS:
            options = TreeOptions(criterion, max_depth=depth, min_samples_leaf=1)
            trials.append(Trial(f"{name}, depth {depth}", "tree", options))
        trials += [
            Trial(f"{name}, leaves of {size}", "tree", TreeOptions(criterion, min_samples_leaf=size))
            for size in LEAF_SIZES
            if size * 3 <= rows
        ]
    return [
        *trials,
        Trial("additive model", "additive"),
        Trial("forest", "forest"),
        Trial("boosting", "boosting"),
    ]


def _contender(trial: Trial, best: Trial, classes: int, actual: np.ndarray) -> Contender:
    losses = np.array([trial.mean] + [errors.mean() for errors in trial.errors])
    if not classes:
        losses = np.sqrt(losses)
    elif classes == 2:
        losses /= 2  # by convention, only one of two classes counts
    score = trial.hits / len(actual) if classes else 1 - trial.mean / actual.var()
    tree = trial.options
    return Contender(
        name=trial.name,
        family=trial.family,
        criterion=tree.criterion if tree else None,
        min_samples_leaf=tree.min_samples_leaf if tree else None,
        max_depth=tree.max_depth if tree else None,
        loss=float(losses[0]),
        spread=float(losses[1:].std(ddof=1)),
        score=float(score),
        nodes=round(trial.nodes / len(trial.errors)),
        # The first fold may load kernels, but only that one tunes boosting.
        fit_seconds=trial.seconds[0] if trial.family == "boosting" else min(trial.seconds, default=0.0),
        within_noise=not trial.is_worse_than(best),
    )


def _run_fold(
    trials: list[Trial], problem: Problem, training: np.ndarray, testing: np.ndarray, seed: int
) -> None:
    threads = thread_count()
    frame = problem.frame(training)
    outcome = problem.outcome(training)
    actual = problem.actual[testing]
    table = code_frame(frame, outcome, coding_for(TreeOptions(), len(outcome)), threads).table
    matrix = encode_frame(table.schema, problem.frame(testing), threads)
    if outcome.class_count:
        usual = np.bincount(outcome.values.astype(np.intp), minlength=outcome.class_count) / len(outcome)
    else:
        usual = problem.actual[training].mean()
    baseline = trials[0]
    baseline.record(np.broadcast_to(usual, (len(testing), *np.shape(usual))), actual)
    baseline.nodes += 1

    def run_tree(trial: Trial) -> None:
        assert trial.options is not None
        trial.run(partial(grow_single_tree, table, outcome, trial.options, seed, 1), matrix, actual)

    list(in_order(run_tree, [trial for trial in trials if trial.options], threads))
    additive, forest, boosting = trials[-3:]
    additive.run(lambda: fit_model(frame, outcome, AdditiveOptions(), seed, threads).model, matrix, actual)
    forest.run(lambda: fit_model(frame, outcome, ForestOptions(), seed, threads).model, matrix, actual)
    # Plain boosting, and no blend. Tuning is most of its time, so later folds keep the first one's choices.
    boosting.run(
        lambda: (
            fit_model(
                frame, outcome, BoostingOptions(**boosting.tuned or {"subsample": 0.8}), seed, threads
            ).model
        ),
        matrix,
        actual,
    )


def _best_of(trials: list[Trial]) -> Trial:
    return min(trials, key=lambda trial: trial.mean)


def _simplest_like(best: Trial, trials: list[Trial]) -> Trial:
    return min((trial for trial in trials if not trial.is_worse_than(best)), key=lambda trial: trial.nodes)


def _findings(trials: list[Trial], best: Trial, recommended: Trial) -> list[str]:
    trees = [trial for trial in trials if trial.options]
    findings = _criterion_findings(trees)
    if recommended.family == "baseline":
        findings.append(
            "No model beats the baseline by more than noise: these columns do not predict the target."
        )
        return findings
    findings.append(f"Recommended: {recommended.name}, the simplest model within noise of the best.")
    if recommended.family != "tree":
        tree = _simplest_like(_best_of(trees), trees)
        excess = percent(tree.mean / (best.mean or 1e-300) - 1, 0)
        findings.append(f"To read one tree, take: {tree.name}. Its squared error is {excess} higher.")
    if recommended.family in ("forest", "boosting"):
        additive = next(trial for trial in trials if trial.family == "additive")
        excess = percent(additive.mean / (best.mean or 1e-300) - 1, 0)
        findings.append(
            f"To read a curve for each column, take the additive model. Its squared error is {excess} higher."
        )
    return findings


def _criterion_findings(trees: list[Trial]) -> list[str]:
    def grown_by(criterion: str) -> list[Trial]:
        return [trial for trial in trees if trial.options and trial.options.criterion == criterion]

    if not grown_by("entropy"):
        return []
    gini, entropy = _best_of(grown_by("gini")), _best_of(grown_by("entropy"))
    if gini.is_worse_than(entropy):
        return ["At their best, entropy beats Gini by more than noise."]
    if entropy.is_worse_than(gini):
        return ["At their best, Gini beats entropy by more than noise."]
    return ["Gini and entropy differ by no more than noise."]
