"""The client's side of boosting: workers are the shards, and splits are chosen here."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from distributed import Future

from ..kernels.levelwise.gradients import choose_scales
from ..kernels.levelwise.planning import append_tree, extend_plan, start_tree
from ..kernels.levelwise.records import APPLYING, NODES, SEARCHING, TreeBuffer
from ..kernels.levelwise.splits import search_nodes
from ..kernels.split.records import Codes
from ..train.binning.parts import PartCoder
from ..train.boosting.workspace import BoostingConfig
from . import shards
from .workers import WorkerPool


class ClusterExecutor:
    def __init__(self, config: BoostingConfig, codes: Codes, tell: Callable[..., list[Any]]) -> None:
        self.config, self.codes, self.tell = config, codes, tell
        self.plan = config.plan()
        self.search = config.search()
        self.scales = config.scales()
        _, self.spans, self.histograms = config.shared(1)
        tell("start", config)

    def run(self, first_round: int, rounds: int) -> TreeBuffer:
        config, outputs = self.config, len(self.config.loss.start)
        buffer = config.buffer(rounds)
        step = config.growth.learning_rate * config.loss.step_unit
        for place, number in enumerate(range(first_round, first_round + rounds)):
            while True:
                sums = np.concatenate(self.tell("pack", self.scales, number))
                if choose_scales(sums, config.objective, self.scales):
                    break
            for output in range(outputs):
                self._grow(output, number * outputs + output)
                append_tree(self.plan, self.spans, self.codes, output, place, step, buffer)
        return buffer

    def _grow(self, output: int, tree_number: int) -> None:
        plan, config = self.plan, self.config
        rules = (config.objective, config.growth, self.scales)
        start_tree(plan)
        while True:
            histograms, spans = zip(*self.tell("advance", plan, output), strict=True)
            self.histograms[0, plan.slots[plan.searching[: plan.counts[SEARCHING]]]] = sum(histograms)
            self.spans[0, : plan.counts[NODES]] = sum(spans)
            search_nodes(
                plan, 0, 1, self.histograms, self.codes, config.bundles, *rules, tree_number, self.search
            )
            extend_plan(plan, *rules)
            if not plan.counts[APPLYING]:
                return


class ClusterRows:
    """Training rows that stay on the workers."""

    def __init__(self, pool: WorkerPool, coder: PartCoder, parts: list[Future], starting: np.ndarray) -> None:
        self.pool, self.coder, self.parts = pool, coder, parts
        self.table, _ = coder.assemble([], rows=0)
        self.count = coder.rows.training_rows
        self.sample = replace(coder.ends, values=starting)
        self.ends = coder.ends.values.min(), coder.ends.values.max()
        self.key = uuid.uuid4().hex
        self.workers: list[str] = []

    @contextmanager
    def placed(self) -> Iterator[Self]:
        futures = self._place_parts()
        try:
            self.pool.finish(futures)
            self.parts.clear()
            yield self
        finally:
            self.pool.client.cancel(futures)
            self.pool.client.run(shards.release, self.key, on_error="ignore")

    def _place_parts(self) -> list[Future]:
        """Each worker takes a run of whole parts, so that its rows' numbers are consecutive."""
        pool = self.pool
        starts = np.cumsum([0, *self.coder.rows.training_sizes])
        owners = (starts[:-1] + starts[1:]) * len(pool.threads) // (2 * starts[-1] + 1)
        placed = []
        for owner, (worker, threads) in enumerate(pool.threads.items()):
            own = np.flatnonzero((owners == owner) & (np.diff(starts) > 0))
            if not len(own):
                continue
            parts = [self.parts[number] for number in own]
            first_row = int(starts[own[0]])
            placed.append(
                pool.submit(worker, shards.hold, self.key, self.coder, parts, first_row, threads, worker)
            )
            self.workers.append(worker)
        return placed

    def executor(self, config: BoostingConfig) -> ClusterExecutor:
        return ClusterExecutor(
            config, self.table.codes, partial(self.pool.tell, self.workers, shards.call, self.key)
        )
