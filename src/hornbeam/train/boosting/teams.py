"""Who does the rounds. Here the shards are threads."""

from typing import Protocol

import numpy as np

from ...kernels.boosting.lockstep import run_rounds
from ...kernels.boosting.records import Harvest
from ...threads import in_order, stop_flag
from ..coding import CodedTable
from ..outcome import Outcome
from .workspace import Recipe

ROWS_FOR_EACH_CELL = 30
"""Threads must swap histograms, so each needs this many rows for a bundle's cell to be worth having."""


class Team(Protocol):
    recipe: Recipe

    def run(self, first_round: int, rounds: int) -> Harvest: ...


class ThreadTeam:
    def __init__(self, recipe: Recipe, table: CodedTable, outcome: Outcome, threads: int) -> None:
        self.recipe, rows = recipe, len(outcome)
        count = min(threads, max(rows // (ROWS_FOR_EACH_CELL * max(recipe.bundles.pitch, 64)), 1))
        parts = [slice(rows * shard // count, rows * (shard + 1) // count) for shard in range(count)]
        self.shards = list(
            in_order(lambda part: recipe.shard(table, outcome, part, part.start), parts, count)
        )
        self.plan, self.searches = recipe.plan(), [recipe.search() for _ in parts]
        self.sums = np.zeros((count, len(recipe.loss.start), 4), np.int64)
        self.spans = np.zeros((count, recipe.most_nodes, 2), np.int64)
        self.histograms = np.empty((count, recipe.slots, recipe.cells), np.int64)

    def run(self, first_round: int, rounds: int) -> Harvest:
        recipe, harvest, arrivals, stop = (
            self.recipe,
            self.recipe.harvest(rounds),
            np.zeros(16, np.int64),
            stop_flag(),
        )

        def work(thread: int) -> None:
            settings = (recipe.bundles, recipe.objective, recipe.growth, recipe.loss.step_unit)
            shared = (self.sums, self.spans, self.histograms, harvest, arrivals, stop)
            run_rounds(
                thread,
                (first_round, first_round + rounds),
                self.shards[thread],
                *settings,
                self.plan,
                self.searches[thread],
                *shared,
            )

        list(in_order(work, range(len(self.shards)), len(self.shards), stop=stop))
        return harvest
