"""The client's side of boosting: workers are the shards, and splits are chosen here."""

import uuid
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from distributed import Future

from ..kernels.boosting.gradients import choose_scales
from ..kernels.boosting.planning import extend_plan, harvest_tree, start_tree
from ..kernels.boosting.records import APPLYING, NODES, SEARCHING, Harvest
from ..kernels.boosting.splits import search_nodes
from ..kernels.records import Codes
from ..model.fitted import Model
from ..train.boosting.booster import Booster, Holdout
from ..train.boosting.losses import Loss, loss_for
from ..train.boosting.options import BoostingOptions
from ..train.boosting.workspace import Recipe, recipe_for
from ..train.coding import CodedTable
from ..train.outcome import Outcome
from ..train.partitioned.codebook import Codebook
from . import shards
from .crew import Crew


class WorkerTeam:
    def __init__(self, recipe: Recipe, codes: Codes, tell: Callable[..., list[Any]]) -> None:
        self.recipe, self.codes, self.tell = recipe, codes, tell
        self.plan = recipe.plan()
        self.search = recipe.search()
        self.scales = recipe.scales()
        _, self.spans, self.histograms = recipe.shared(1)
        tell("start", recipe)

    def run(self, first_round: int, rounds: int) -> Harvest:
        recipe, outputs = self.recipe, len(self.recipe.loss.start)
        harvest = recipe.harvest(rounds)
        step = recipe.growth.learning_rate * recipe.loss.step_unit
        for place, number in enumerate(range(first_round, first_round + rounds)):
            while True:
                sums = np.concatenate(self.tell("pack", self.scales, number))
                if choose_scales(sums, recipe.objective, self.scales):
                    break
            for output in range(outputs):
                self._grow(output, number * outputs + output)
                harvest_tree(self.plan, self.spans, self.codes, output, place, step, harvest)
        return harvest

    def _grow(self, output: int, tree_number: int) -> None:
        plan, recipe = self.plan, self.recipe
        rules = (recipe.objective, recipe.growth, self.scales)
        start_tree(plan)
        while True:
            histograms, spans = zip(*self.tell("advance", plan, output), strict=True)
            self.histograms[0, plan.slots[plan.searching[: plan.counts[SEARCHING]]]] = sum(histograms)
            self.spans[0, : plan.counts[NODES]] = sum(spans)
            search_nodes(
                plan, 0, 1, self.histograms, self.codes, recipe.bundles, *rules, tree_number, self.search
            )
            extend_plan(plan, *rules)
            if not plan.counts[APPLYING]:
                return


class ClusterBooster(Booster):
    """Its own table has no rows, and its own outcome only those that the start is read from."""

    def __init__(
        self, crew: Crew, book: Codebook, parts: list[Future], starting: np.ndarray, seed: int
    ) -> None:
        no_rows, _ = book.assemble([], rows=0)
        super().__init__(no_rows, replace(book.ends, values=starting), seed, threads=1)
        self.rows = book.layout.training_rows
        self.crew = crew
        self.book = book
        self.parts = parts
        self.key = uuid.uuid4().hex
        self.workers: list[str] = []

    def fit(self, options: BoostingOptions, holdout: Holdout | None = None) -> Model:
        crew = self.crew
        placed = self._place_parts()
        try:
            crew.finish(placed)
            self.parts.clear()
            return super().fit(options, holdout)
        finally:
            crew.client.cancel(placed)
            crew.client.run(shards.release, self.key, on_error="ignore")

    def _place_parts(self) -> list[Future]:
        """Each worker takes a run of whole parts, so that its rows' numbers are consecutive."""
        crew = self.crew
        starts = np.cumsum([0, *self.book.layout.training_sizes])
        owners = (starts[:-1] + starts[1:]) * len(crew.threads) // (2 * starts[-1] + 1)
        placed = []
        for owner, (worker, threads) in enumerate(crew.threads.items()):
            own = np.flatnonzero((owners == owner) & (np.diff(starts) > 0))
            if not len(own):
                continue
            parts = [self.parts[number] for number in own]
            first_row = int(starts[own[0]])
            placed.append(
                crew.submit(worker, shards.hold, self.key, self.book, parts, first_row, threads, worker)
            )
            self.workers.append(worker)
        return placed

    def _loss(self, options: BoostingOptions, outcome: Outcome) -> Loss:
        return loss_for(options, outcome, self.book.ends.values.min())

    def _team(self, options: BoostingOptions, table: CodedTable, outcome: Outcome) -> WorkerTeam:
        recipe = recipe_for(options, self._loss(options, outcome), table, outcome, self.rows, self.seed)
        return WorkerTeam(recipe, table.codes, partial(self.crew.tell, self.workers, shards.call, self.key))
