"""Letting out-of-bag rows choose a forest's regularisation.

A few fully grown pilot trees are scored under every cut-off node size and shrinkage at once, for each
number of columns that is tried.
"""

from typing import NamedTuple

import numpy as np

from ...kernels.depthwise.records import Settings
from ...kernels.inference.node_values import node_values
from ...kernels.inference.shrinkage import Trials, new_trials, try_regularisers
from ...kernels.runtime.vectors import LANES
from ...model.ensemble import Tree
from ...support.threads import in_order
from ..options import column_count
from ..rows import Bagging, sample_rows
from ..trees.grower import Grower
from .constants import (
    CUTOFFS,
    FURTHER_WITH_MORE_COLUMNS,
    MOST_SHRUNK_CLASSES,
    NEGLIGIBLE_FOR_SIZE,
    PILOT_TREES,
    STRENGTHS,
    WORTH_MORE_COLUMNS,
)

SCORED_CELLS = 24_000
FEWEST_SCORED_ROWS = 1000
DECODED_CELLS = 2**22
PILOT_CELLS = 50_000_000


class Choice(NamedTuple):
    loss: float
    max_features: int
    min_split: int
    shrinkage: float


class Pilot:
    def __init__(self, grower: Grower, bagging: Bagging, trees: int, seed: int, threads: int) -> None:
        self.grower = grower
        self.bagging = bagging
        self.trees = trees
        self.threads = threads
        outcome, random = grower.outcome, np.random.default_rng([seed, 1])
        self.outputs = outcome.target.outputs
        self.seeds = random.integers(2**63, size=PILOT_TREES).tolist()
        wanted = max(SCORED_CELLS // max(self.outputs, 2), FEWEST_SCORED_ROWS)
        scored = min(wanted, DECODED_CELLS // grower.table.codes.columns + 500)
        among = np.arange(len(outcome)) if bagging.latest is None else bagging.latest
        self.rows = among[sample_rows(len(among), scored, random)]
        self.by_column = np.ascontiguousarray(grower.table.decode(self.rows).T)
        # Pilot trees hold every class at every node, so with very many classes they see fewer rows.
        self.seen_rows = None
        if len(outcome) * self.outputs > PILOT_CELLS:
            self.seen_rows = np.zeros(len(outcome), bool)
            self.seen_rows[sample_rows(len(outcome), PILOT_CELLS // self.outputs, random)] = True

    def column_counts(self) -> list[int]:
        """The values of `max_features` worth trying, cheapest first."""
        columns = self.grower.table.codes.columns
        counts = [columns / 3, 2 * columns / 3, columns]
        if self.grower.outcome.class_count:
            root = column_count("sqrt", columns)
            counts = [root, 2 * root, 3 * root]
        return sorted({min(max(round(count), 1), columns) for count in counts})

    def choose(self, settings: Settings, candidates: list[int]) -> Choice:
        """Try the numbers of columns in order, for as long as the loss keeps falling."""
        can_shrink = self.outputs <= MOST_SHRUNK_CLASSES and not settings.monotone.any()
        trials = new_trials(
            len(self.rows), self.outputs, CUTOFFS, STRENGTHS if can_shrink else np.zeros(LANES)
        )
        best = self.score(settings._replace(max_features=candidates[0]), trials.cleared(len(CUTOFFS)))
        for max_features in candidates[1:]:
            # Trees that choose among more columns overfit sooner, so they need not be grown much further.
            cutoffs = np.count_nonzero(best.min_split <= CUTOFFS * FURTHER_WITH_MORE_COLUMNS)
            trial = self.score(settings._replace(max_features=max_features), trials.cleared(int(cutoffs)))
            if trial.loss > best.loss * (1 - WORTH_MORE_COLUMNS):
                break
            best = trial
        return best

    def score(self, settings: Settings, trials: Trials) -> Choice:
        settings = settings._replace(min_split=max(settings.min_split, int(trials.cutoffs[-1])))
        votes = np.zeros(len(self.rows))
        trees = in_order(
            lambda seed: self._grow(settings, seed), self.seeds, self.threads, "Tuning", self.grower.stop
        )
        for tree, means, unseen in trees:
            votes[unseen] += 1
            try_regularisers(tree.nodes, tree.stats, tree.sets, means, self.by_column, unseen, trials)
        losses = self._losses(trials, votes)
        is_good = losses <= losses.min() + abs(losses.min()) * NEGLIGIBLE_FOR_SIZE
        cutoff = int(is_good.any(axis=1).argmax())
        # The Brier score hardly minds a probability too near 0, so classes take the most shrinkage that is good.
        is_classes = self.grower.outcome.class_count > 0
        strength = int(np.flatnonzero(is_good[cutoff])[-1] if is_classes else losses[cutoff].argmin())
        # Without a bootstrap the real trees see all rows, where the pilots saw two in three.
        growth = 1.0 if self.bagging.bootstrap or CUTOFFS[cutoff] == 2 else 1.5
        return Choice(
            loss=float(losses.min()),
            max_features=settings.max_features,
            min_split=int(CUTOFFS[cutoff] * growth),
            shrinkage=float(trials.strengths[strength] * growth),
        )

    def _grow(self, settings: Settings, seed: int) -> tuple[Tree, np.ndarray, np.ndarray]:
        grower = self.grower
        grower.seed(seed)
        weights = self.bagging.draw(grower.scratch.random, grower.counts, trial=True)
        if self.seen_rows is not None:
            grower.counts *= self.seen_rows
        grower.grow(settings, grower.counts, weights)
        tree = grower.finish().tree
        means = node_values(tree, self.outputs)
        means /= grower.outcome.unit
        means -= self._centre
        return tree, means, np.flatnonzero(grower.counts[self.rows] == 0).astype(np.uint32)

    @property
    def _centre(self) -> float:
        outcome = self.grower.outcome
        return 0.0 if outcome.class_count else float(outcome.values[0])

    def _losses(self, trials: Trials, votes: np.ndarray) -> np.ndarray:
        """(cut-offs, strengths): the squared error that the whole forest should have.

        Products of different trees' votes estimate the error of an endless forest without bias. The
        spread between votes then adds what a forest of the real size has on top.
        """
        outcome = self.grower.outcome
        weights = np.maximum(votes - 1, 0) ** 1.5
        if outcome.weights is not None:
            weights *= outcome.weights[self.rows]
        if not weights.any():
            return np.where(trials.cutoffs == 2, 0.0, 1.0)[:, None].repeat(LANES, axis=1)
        weights, votes = weights / weights.sum(), np.maximum(votes, 2)
        actual = outcome.values[self.rows] - self._centre
        sums, pairs = trials.sums, weights / (votes * (votes - 1))
        if self.outputs == 1:
            own, hit_weights, constant = sums[:, :, 0], weights * actual / votes, np.sum(weights * actual**2)
        else:
            own, hit_weights, constant = (
                sums[:, np.arange(len(actual)), actual.astype(np.intp)],
                weights / votes,
                1.0,
            )
        hits = _weighted(hit_weights, own)
        sums *= sums
        between = _weighted(pairs, sums) - _weighted(pairs, trials.squares)
        within = _weighted(weights / votes, trials.squares)
        return between + (within - between) / self.trees - 2 * hits + constant


def _weighted(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(cut-offs, strengths), from values for each cut-off, row and perhaps output, and strength."""
    totals = np.einsum("i,cik->ck", weights, values.reshape(len(values), len(weights), -1))
    return totals.reshape(len(values), -1, LANES).sum(axis=1)
