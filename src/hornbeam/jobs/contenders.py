"""How each kind of model predicts the tested rows of shared folds. The ensembles come in quick forms."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..model.fitted import Model
from ..model.outputs import Outputs
from ..problem.definition import Problem
from ..support.threads import in_order, stop_flag, thread_count
from ..tables.encoding import encode_frame
from ..train.additive.bags import Bags, draw_bags
from ..train.additive.fitting import boost_bags
from ..train.additive.options import AdditiveOptions
from ..train.binning.frames import code_frame
from ..train.blending.members import further_members
from ..train.blending.weights import blend_weights
from ..train.boosting.executor import LocalRows
from ..train.boosting.losses import loss_for
from ..train.boosting.options import BoostingOptions
from ..train.options import TreeOptions
from ..train.preparing import coding_for, tames
from ..train.rows import Split
from ..train.trees.grower import Grower, predict_tree
from ..train.tuning.boosting_pilot import Trial, fold_of, most_rounds, pilot_options
from ..train.tuning.constants import MOST_PILOT_ROUNDS
from ..train.wild_values import tamed
from .learner import Learner, has_fair_bags, predict_rows
from .trials import HELD_OUT

FOREST_DRAWS = -math.log(1 - (1 - HELD_OUT) * (1 - 1 / math.e))
"""As a share of all rows. A tree then sees as many different ones as in a forest of a fold's training rows."""
BAGS_IN_A_FOLD = 2
SHALLOW_MEMBER = BoostingOptions(max_depth=4, min_samples_leaf=8)
RANDOM_MEMBER = BoostingOptions(max_depth=8, min_samples_leaf=3, random_cuts=True)
"""Two unlike members suit most tables, and spare the search for a depth."""
DEEP_MEMBER = BoostingOptions(max_depth=9, min_samples_leaf=8, max_features=0.7)
"""It joins where shallow trees keep learning. Without it, a forest would seem better than boosting there."""


class Predictions(NamedTuple):
    outcomes: np.ndarray  # for one fold's tested rows after another
    nodes: float  # of one model
    seconds: float  # to fit one

    @classmethod
    def joined(cls, folds: list["Predictions"]) -> "Predictions":
        """The first fold may load kernels, so the time is the least."""
        outcomes, nodes, seconds = zip(*folds, strict=True)
        return cls(np.concatenate(outcomes), float(np.mean(nodes)), min(seconds))


@dataclass(frozen=True)
class Contenders:
    problem: Problem
    rows: np.ndarray
    splits: list[Split]  # of places among `rows`
    seed: int

    @cached_property
    def tested(self) -> np.ndarray:
        """Places among `rows`."""
        return np.concatenate([split.testing for split in self.splits])

    @property
    def _folds(self) -> list[Split]:
        """Of the problem's rows."""
        return [Split(self.rows[training], self.rows[testing]) for training, testing in self.splits]

    def baseline(self) -> Predictions:
        classes = len(self.problem.target.classes)

        def usual(fold: Split) -> Predictions:
            known = self.problem.actual[fold.training]
            mean = (
                np.bincount(known.astype(np.intp), minlength=classes) / len(known)
                if classes
                else known.mean()
            )
            return Predictions(np.broadcast_to(mean, (len(fold.testing), *np.shape(mean))), 1, 0.0)

        return Predictions.joined(list(map(usual, self._folds)))

    def trees(self, kinds: list[TreeOptions]) -> list[Predictions]:
        by_fold = [self._trees_of(fold, kinds) for fold in self._folds]
        return [Predictions.joined(list(folds)) for folds in zip(*by_fold, strict=True)]

    def _trees_of(self, fold: Split, kinds: list[TreeOptions]) -> list[Predictions]:
        problem, threads, outcome = self.problem, thread_count(), self.problem.outcome(fold.training)
        coding = coding_for(TreeOptions(), len(outcome))
        table = code_frame(problem.frame(fold.training), outcome, coding, threads).table
        block = table.schema.with_derived(encode_frame(table.schema, problem.frame(fold.testing), threads))
        grower, counts = Grower(table, outcome, stop_flag()), np.ones(len(outcome), np.uint32)

        def grow(options: TreeOptions) -> Predictions:
            start = time.perf_counter()
            grower.seed(self.seed)
            grower.grow(options.settings(table.schema, outcome, outcome.whole_weight), counts, None)
            tree, seconds = grower.finish().tree, time.perf_counter() - start
            scores = predict_tree(tree, block, problem.target.outputs)
            return Predictions(Outputs(problem.target, "identity").outcome(scores), len(tree.nodes), seconds)

        return list(in_order(grow, kinds, threads, "Growing trees", grower.stop))

    def additive(self) -> Predictions:
        """With few bags."""

        def fit(rows: np.ndarray) -> Model:
            coded = self._coded(rows, options := AdditiveOptions())
            loss = loss_for(options, coded.sample, coded.ends[0])
            splits = draw_bags(coded.outcome, self.seed)[:BAGS_IN_A_FOLD]
            bags = Bags.of(coded.table, coded.outcome, options, loss, self.seed, coded.threads, splits)
            return boost_bags(coded, bags, options)[0]

        return self._refitted(fit)

    def forest(self) -> Predictions:
        """One forest scores every row out of bag, unless bags would flatter it."""
        learner, start = Learner("forest", {}, self.seed), time.perf_counter()
        if not has_fair_bags(self.problem, self.rows):
            return self._refitted(lambda rows: learner.fit(self.problem, rows))
        model, bags = learner.asking(max_samples=FOREST_DRAWS).fit_with_bags(self.problem, self.rows)
        assert bags is not None
        seconds = time.perf_counter() - start
        return Predictions(bags.predict(self.tested)[1], len(model.ensemble.nodes), seconds)

    def boosting(self) -> Predictions:
        """A blend of trials like those that tune a real fit. The tested rows say when they stop."""
        start, coded = time.perf_counter(), self._coded(self.rows, asked := BoostingOptions())
        loss = loss_for(asked, coded.sample, coded.ends[0])
        folds, most = (
            [fold_of(coded, split) for split in self.splits],
            most_rounds(asked, loss, MOST_PILOT_ROUNDS),
        )

        def tried(*members: BoostingOptions) -> list[Trial]:
            return Trial.of_each(
                [(pilot_options(each, coded, loss), self.seed) for each in members], folds, most
            )

        (shallow,) = tried(SHALLOW_MEMBER)
        # The others get the derived columns of a real fit.
        folds = further_members(self.problem.frame(self.rows), coded, folds, shallow, loss, self.seed).folds
        trials = [
            shallow,
            *(tried(RANDOM_MEMBER) if shallow.soon_overfits else tried(RANDOM_MEMBER, DEEP_MEMBER)),
        ]
        scores, held = np.array([trial.scores(folds) for trial in trials]), coded.outcome.take(self.tested)
        blended = np.einsum("m,mor->ro", blend_weights(loss, scores, held.actual, None), scores)
        return Predictions(
            Outputs(loss.target, loss.link).outcome(blended),
            sum(len(run.ensemble.nodes) for trial in trials for run in trial.best_runs) / len(folds),
            (time.perf_counter() - start) / len(folds),
        )

    def _refitted(self, fit: Callable[[np.ndarray], Model]) -> Predictions:
        def of_fold(fold: Split) -> Predictions:
            start = time.perf_counter()
            model, seconds = fit(fold.training), time.perf_counter() - start
            outcomes = predict_rows(model, self.problem, fold.testing)
            return Predictions(outcomes, len(model.ensemble.nodes), seconds)

        return Predictions.joined(list(map(of_fold, self._folds)))

    def _coded(self, rows: np.ndarray, options: BoostingOptions) -> LocalRows:
        outcome, threads = self.problem.outcome(rows), thread_count()
        if tames(options, len(outcome)) and not outcome.class_count:
            outcome = tamed(outcome)
        table, outcome, _ = code_frame(
            self.problem.frame(rows), outcome, coding_for(options, len(rows)), threads
        )
        return LocalRows(table, outcome, threads)
