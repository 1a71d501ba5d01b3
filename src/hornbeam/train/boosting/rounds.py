"""Running rounds until a count is reached or the validation loss stops falling."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ...model.ensemble import Ensemble, EnsembleBuilder, set_sizes
from ...predict.predictions import block_leaves
from ...predict.sweep import sweeper_for
from ...support.progress import report
from ..outcome import Outcome
from .executor import Executor
from .losses import Loss
from .workspace import trees_in

ROUNDS_BETWEEN_CHECKS = 10
LIKELY_CHECKS = 8
NODES_PER_STRETCH = 500_000
WORK_PER_STRETCH = 5_000_000
"""Rows x trees between returns to Python: about a tenth of a second."""


@dataclass
class Validation:
    block: np.ndarray  # encoded rows, with their derived features
    outcome: Outcome
    scores: np.ndarray = field(init=False)

    @cached_property
    def actual(self) -> np.ndarray:
        return self.outcome.values * self.outcome.unit

    def start(self, loss: Loss) -> None:
        self.scores = np.repeat(loss.base[:, None], len(self.actual), axis=1)

    def losses(self, loss: Loss, stretch: Ensemble) -> np.ndarray:
        """The mean loss after each of the stretch's rounds."""
        if sweeper := sweeper_for(stretch, len(self.block)):
            scores = sweeper.add_up(self.block, None)
        else:
            leaves = block_leaves(stretch, self.block).T + stretch.tree_starts[:-1, None]
            scores = stretch.values[stretch.entry_starts[leaves]]
        scores = scores.reshape(-1, *self.scores.shape)
        for steps in scores:
            steps += self.scores
            self.scores = steps
        return np.average(loss.of(scores, self.actual), axis=1, weights=self.outcome.weights)


@dataclass(frozen=True)
class Run:
    ensemble: Ensemble
    gains: np.ndarray  # (rounds, columns)
    curve: np.ndarray  # the validation loss after each round, if there was any

    @property
    def best_round(self) -> int:
        return int(self.curve.argmin()) + 1

    def first_rounds(self, rounds: int) -> "Run":
        ensemble = self.ensemble
        starts = ensemble.tree_starts[: rounds * len(ensemble.base) + 1]
        nodes, entries = starts[-1], ensemble.entry_starts[starts[-1]]
        shorter = replace(
            ensemble,
            nodes=ensemble.nodes[:nodes],
            stats=ensemble.stats[:nodes],
            outputs=ensemble.outputs[:entries],
            values=ensemble.values[:entries],
            sets=ensemble.sets[: set_sizes(ensemble.nodes[:nodes]).sum()],
            tree_starts=starts,
        )
        return Run(shorter, self.gains[:rounds], self.curve)


def run(
    executor: Executor,
    rounds: int,
    label: str,
    validation: Validation | None = None,
    is_done: Callable[[np.ndarray], bool] = lambda _: False,
) -> Run:
    config, loss = executor.config, executor.config.loss
    outputs = len(loss.start)
    by_nodes = NODES_PER_STRETCH // (outputs * config.most_nodes)
    by_work = WORK_PER_STRETCH // (outputs * config.objective.rows)
    stretch = max(min(by_nodes, by_work), 1)
    if validation:
        validation.start(loss)
        stretch = min(stretch, ROUNDS_BETWEEN_CHECKS)
    trees = EnsembleBuilder(LIKELY_CHECKS if validation else -(-rounds // stretch))
    gains = []
    curve = np.empty(0)
    for first in range(0, rounds, stretch):
        buffer = executor.run(first, min(stretch, rounds - first))
        grown, sizes = trees_in(buffer, config.levels)
        trees.add(grown, sizes.tolist())
        gains.append(buffer.gains)
        report(label, min(first + stretch, rounds), rounds)
        if validation:
            latest = Ensemble(*grown, np.append(0, np.cumsum(sizes)), loss.base, averaged=False)
            curve = np.append(curve, validation.losses(loss, latest))
            if is_done(curve):
                report(label, rounds, rounds)
                break
    return Run(trees.build(loss.base, averaged=False), np.concatenate(gains), curve)
