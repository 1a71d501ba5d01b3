"""Running rounds until a count is reached or the validation loss stops falling."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...model.ensemble import Ensemble, EnsembleBuilder, set_sizes
from ...model.outputs import Outputs
from ...support.progress import report
from ..outcome import Outcome
from .blocks import steps_of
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
    block: Any  # encoded rows, with their derived features; sparse if the table is
    outcome: Outcome
    scores: np.ndarray = field(init=False)

    @cached_property
    def actual(self) -> np.ndarray:
        return self.outcome.actual

    def start(self, loss: Loss) -> None:
        earlier = self.outcome.scores
        self.scores = (
            np.repeat(loss.base[:, None], len(self.actual), axis=1) if earlier is None else earlier.T
        )

    def losses(self, loss: Loss, stretch: Ensemble) -> np.ndarray:
        """The mean loss, or the chosen metric, after each of the stretch's rounds."""
        scores = np.ascontiguousarray(steps_of(stretch, self.block)).reshape(-1, *self.scores.shape)
        for steps in scores:
            steps += self.scores
            self.scores = steps
        if metric := loss.metric:
            outcomes = (Outputs(loss.target, loss.link).outcome(own.T) for own in scores)
            weights = self.outcome.weights
            return np.array(
                [metric(loss.target, self.actual, each, weights, self.block) for each in outcomes]
            )
        return np.average(loss.of(scores, self.actual), axis=1, weights=self.outcome.weights)


@dataclass(frozen=True)
class Run:
    ensemble: Ensemble
    gains: np.ndarray  # (rounds, columns)
    curve: np.ndarray  # the validation loss after each round, if there was any
    scales: tuple[float, ...] = ()  # the kernel's, after the last round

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
    rounds_before: int = 0,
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
        buffer = executor.run(rounds_before + first, min(stretch, rounds - first))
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
    return Run(
        trees.build(loss.base, averaged=False), np.concatenate(gains), curve, tuple(executor.scales.tolist())
    )
