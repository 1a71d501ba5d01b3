"""Who does the rounds. Here the shards are threads."""

from typing import Protocol

import numpy as np

from ...kernels.boosting.lockstep import run_rounds
from ...kernels.boosting.records import Harvest
from ...threads import in_order, stop_flag
from ..coding import CodedTable
from ..outcome import Outcome
from .workspace import Recipe


class Team(Protocol):
    recipe: Recipe

    def run(self, first_round: int, rounds: int) -> Harvest: ...


class ThreadTeam:
    def __init__(self, recipe: Recipe, table: CodedTable, outcome: Outcome, threads: int) -> None:
        self.recipe = recipe
        self.shards = recipe.shards(table, outcome, threads)
        self.plan = recipe.plan()
        self.searches = [recipe.search() for _ in self.shards]
        self.sums, self.spans, self.histograms = recipe.shared(len(self.shards))

    def run(self, first_round: int, rounds: int) -> Harvest:
        recipe = self.recipe
        harvest = recipe.harvest(rounds)
        arrivals = np.zeros(16, np.int64)
        stop = stop_flag()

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
