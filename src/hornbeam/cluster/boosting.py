"""The client's side of boosting: workers are the shards, and splits are chosen here."""

import time
import uuid
from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any, Self

import numpy as np
from distributed import Future

from ..kernels.levelwise.gradients import choose_scales
from ..kernels.levelwise.planning import append_tree, extend_plan, start_tree
from ..kernels.levelwise.records import APPLYING, NODES, SEARCHING, TreeBuffer
from ..kernels.levelwise.splits import search_nodes
from ..support.progress import notify
from ..train.binning.parts import HeldOut, PartCoder
from ..train.boosting.workspace import BoostingConfig
from . import shards
from .workers import WorkerPool


class RowsLostError(Exception):
    """Some rows did not answer."""


class ClusterRows:
    """Training rows that stay on the workers."""

    def __init__(self, pool: WorkerPool, coder: PartCoder, held_out: HeldOut) -> None:
        self.pool, self.coder, self.sizes = pool, coder, held_out.training_sizes
        self.table, _ = coder.assemble([], rows=0)
        self.count = int(self.sizes.sum())
        self.sample = coder.outcome(held_out.starting)
        self.ends = coder.ends.values.min(), coder.ends.values.max()
        self.fit = uuid.uuid4().hex
        self.holders: dict[int, Future] = {}  # by first row

    @contextmanager
    def placed(self, parts: list[Future]) -> Iterator[Self]:
        """Each worker takes a run of whole parts, so that its rows' numbers are consecutive. `parts` is emptied."""
        pool, workers = self.pool, self.pool.workers()
        starts = np.cumsum([0, *self.sizes])
        owners = (starts[:-1] + starts[1:]) * len(workers) // (2 * starts[-1] + 1)
        keys = []
        try:
            for owner, worker in enumerate(workers):
                if len(own := np.flatnonzero((owners == owner) & (self.sizes > 0))):
                    first_row, size = int(starts[own[0]]), int(self.sizes[own].sum())
                    rows = pool.submit(worker, self.coder.assemble, [parts[number] for number in own], size)
                    self.holders[first_row] = pool.submit(worker, shards.hold, self.fit, rows, first_row)
                    keys += [rows.key, self.holders[first_row].key]
                    rows.release()
            parts.clear()
            yield self
        finally:
            while self.holders:
                self.holders.popitem()[1].release()
        # While a holder lasts, its worker remembers the tasks behind it. Sent one of their keys with other
        # dependencies, as Dask's optimiser does when the same table is next used, it would wait for ever.
        while any(pool.ask(shards.remembers, keys)):
            time.sleep(shards.SECONDS_BETWEEN_CHECKS / 4)

    def wait_for_all(self) -> None:
        while set(chain(*self.pool.ask(shards.first_rows, self.fit))) != self.holders.keys():
            self.pool.wait_a_moment(list(self.holders.values()))

    def tell(self, method: str, *arguments: Any) -> list[Any]:
        """Call a method of every `WorkerShards`."""
        answers = ChainMap(*self.pool.ask(shards.call, self.fit, method, *arguments))
        if len(answers) < len(self.holders):
            raise RowsLostError
        return list(answers.values())

    def executor(self, config: BoostingConfig) -> "ClusterExecutor":
        return ClusterExecutor(config, self)


class ClusterExecutor:
    def __init__(self, config: BoostingConfig, rows: ClusterRows) -> None:
        self.config, self.rows, self.codes = config, rows, rows.table.codes
        self.plan = config.plan()
        self.search = config.search()
        self.scales = config.scales()
        _, self.spans, self.histograms = config.shared(1)
        self.trees: list[shards.GrownTree] = []  # of the finished rounds
        self.is_started = False

    def run(self, first_round: int, rounds: int) -> TreeBuffer:
        buffer = self.config.buffer(rounds)
        for place in range(rounds):
            while not self._try_round(first_round + place, place, buffer):
                notify("A worker was lost. Its rows are being computed again, and the fit goes on.")
        return buffer

    def _try_round(self, number: int, place: int, buffer: TreeBuffer) -> bool:
        """A round that loses rows leaves no trace, and the next try starts all shards from the finished trees."""
        scales, used = self.scales.copy(), buffer.used.copy()
        try:
            if not self.is_started:
                self.rows.wait_for_all()
                self.rows.tell("start", self.config, self.trees)
            self.trees += self._round(number, place, buffer)
            self.is_started = True
        except RowsLostError:
            self.scales[:], buffer.used[:], buffer.gains[place] = scales, used, 0
            self.is_started = False
        return self.is_started

    def _round(self, number: int, place: int, buffer: TreeBuffer) -> list[shards.GrownTree]:
        config, outputs, trees = self.config, len(self.config.loss.start), []
        step = config.growth.learning_rate * config.loss.step_unit
        while True:
            sums = np.concatenate(self.rows.tell("pack", self.scales, number))
            if choose_scales(sums, config.objective, self.scales):
                break
        for output in range(outputs):
            self._grow(output, number * outputs + output)
            trees.append(shards.GrownTree.of(self.plan, output))
            append_tree(self.plan, self.spans, self.codes, output, place, step, buffer)
        return trees

    def _grow(self, output: int, tree_number: int) -> None:
        plan, config = self.plan, self.config
        rules = (config.objective, config.growth, self.scales)
        start_tree(plan)
        while True:
            histograms, spans = zip(*self.rows.tell("advance", plan, output), strict=True)
            self.histograms[0, plan.slots[plan.searching[: plan.counts[SEARCHING]]]] = sum(histograms)
            self.spans[0, : plan.counts[NODES]] = sum(spans)
            search_nodes(
                plan, 0, 1, self.histograms, self.codes, config.bundles, *rules, tree_number, self.search
            )
            extend_plan(plan, *rules)
            if not plan.counts[APPLYING]:
                return
