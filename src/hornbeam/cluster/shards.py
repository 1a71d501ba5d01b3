"""A worker's side of boosting: it holds rows, moves them as planned, and returns sums of integers."""

import asyncio
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from distributed import Reschedule, Status, get_worker, secede

from ..kernels.levelwise.gradients import pack_gradients
from ..kernels.levelwise.records import APPLYING, NODES, SEARCHING, Plan
from ..kernels.levelwise.shards import advance_shard
from ..support.threads import in_order
from ..train.binning.coded_table import CodedTable
from ..train.boosting.workspace import BoostingConfig
from ..train.outcome import Outcome

SECONDS_BETWEEN_CHECKS = 0.1
ENDED = (Status.closing, Status.closed, Status.failed)

HELD: dict[tuple[str, str, int], "WorkerShards"] = {}
"""By fit, worker and first row. Shards change in place, which nothing in Dask's own memory may do."""


class GrownTree(NamedTuple):
    """What is needed of a finished plan, to add its steps to the scores again."""

    output: int
    nodes: np.ndarray
    sets: np.ndarray

    @classmethod
    def of(cls, plan: Plan, output: int) -> "GrownTree":
        size, words = plan.counts[NODES], len(plan.sets) // len(plan.nodes)
        return cls(output, plan.nodes[:size].copy(), plan.sets[: size * words].copy())


class WorkerShards:
    """A run of consecutive rows."""

    def __init__(self, table: CodedTable, outcome: Outcome, first_row: int, threads: int) -> None:
        self.table, self.outcome, self.first_row, self.threads = table, outcome, first_row, threads
        self.is_started = False

    def start(self, config: BoostingConfig, trees: list[GrownTree]) -> None:
        """With the scores that these trees give."""
        self.shards = []  # the last trial's go first, so that two sets never share the memory
        self.config = config
        self.shards = config.shards(self.table, self.outcome, self.threads, self.first_row)
        self.sums, self.spans, self.histograms = config.shared(len(self.shards))
        self._on_each(lambda place: self._replay(place, trees))
        self.is_started = True

    def _replay(self, place: int, trees: list[GrownTree]) -> None:
        """By the kernel that grew them, so that the scores agree to the bit; but with no histograms to fill."""
        config, plan = self.config, self.config.plan()
        settings = (self.shards[place], config.bundles._replace(count=0), config.objective, config.growth)
        no_histograms = np.empty((1, 0), np.int64)
        plan.slots[:] = 0
        for output, nodes, sets in trees:
            applying = np.flatnonzero(nodes["depth"] < config.growth.max_depth)
            plan = plan._replace(applying=applying)
            plan.nodes[: len(nodes)], plan.sets[: len(sets)] = nodes, sets
            for counts in (
                (1, 0),
                (len(nodes), len(applying)),
            ):  # gather the rows at the root, then move them
                plan.counts[[NODES, APPLYING]] = counts
                advance_shard(*settings, plan, output, self.spans[place], no_histograms)

    def _on_each(self, work: Callable[[int], None]) -> None:
        list(in_order(work, range(len(self.shards)), len(self.shards)))

    def pack(self, scales: np.ndarray, round_number: int) -> np.ndarray:
        def work(place: int) -> None:
            self.shards[place].scales[:] = scales
            pack_gradients(self.shards[place], self.config.objective, round_number, self.sums[place])

        self._on_each(work)
        return self.sums

    def advance(self, plan: Plan, output: int) -> tuple[np.ndarray, np.ndarray]:
        """The histograms of the nodes to be searched, and every node's span."""
        settings = (self.config.bundles, self.config.objective, self.config.growth)

        def work(place: int) -> None:
            shard = self.shards[place]
            advance_shard(shard, *settings, plan, output, self.spans[place], self.histograms[place])

        self._on_each(work)
        histograms = self.histograms[:, plan.slots[plan.searching[: plan.counts[SEARCHING]]]]
        return histograms.sum(axis=0), self.spans[:, : plan.counts[NODES]].sum(axis=0)


def hold(fit: str, rows: tuple[CodedTable, Outcome], first_row: int) -> None:
    """A task that lasts until it is cancelled, or its client is gone.

    So an adaptive cluster keeps this worker, and if the worker is lost, Dask computes the rows again for another.
    """
    worker = get_worker()
    task, name = worker.state.tasks[worker.get_current_task()], (fit, worker.address, first_row)
    HELD[name] = WorkerShards(*rows, first_row, worker.state.nthreads)
    try:
        secede()
        while task.state in ("executing", "long-running") and worker.status not in ENDED:
            time.sleep(SECONDS_BETWEEN_CHECKS)
    finally:
        del HELD[name]
    raise Reschedule


def _held(fit: str, worker: Any) -> list[WorkerShards]:
    return [run for name, run in HELD.copy().items() if name[:2] == (fit, worker.address)]


def first_rows(fit: str, dask_worker: Any) -> list[int]:
    return [run.first_row for run in _held(fit, dask_worker)]


def remembers(keys: list[Any], dask_worker: Any) -> bool:
    return any(key in dask_worker.state.tasks for key in keys)


async def call(fit: str, method: str, *arguments: Any, dask_worker: Any) -> dict[int, Any]:
    """Each run's answer, by its first row. On a thread, so that the worker keeps answering the scheduler."""
    return {
        run.first_row: await asyncio.to_thread(getattr(run, method), *arguments)
        for run in _held(fit, dask_worker)
        if run.is_started or method == "start"
    }
