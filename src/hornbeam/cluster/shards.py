"""A worker's side of boosting: it holds rows, moves them as planned, and returns sums of integers."""

import asyncio
from collections.abc import Callable
from typing import Any

import numpy as np

from ..kernels.levelwise.gradients import pack_gradients
from ..kernels.levelwise.records import NODES, SEARCHING, Plan
from ..kernels.levelwise.shards import advance_shard
from ..support.threads import in_order
from ..train.binning.parts import Coded, PartCoder
from ..train.boosting.workspace import BoostingConfig

HELD: dict[str, "WorkerShards"] = {}
"""By fit. Shards change in place, which nothing in Dask's own memory may do."""


class WorkerShards:
    def __init__(self, coder: PartCoder, parts: list[Coded], first_row: int, threads: int) -> None:
        self.table, self.outcome = coder.assemble(parts, sum(len(part.values) for part in parts))
        self.first_row, self.threads = first_row, threads

    def start(self, config: BoostingConfig) -> None:
        self.shards = []  # the last trial's go first, so that two sets never share the memory
        self.config = config
        self.shards = config.shards(self.table, self.outcome, self.threads, self.first_row)
        self.sums, self.spans, self.histograms = config.shared(len(self.shards))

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


def hold(key: str, coder: PartCoder, parts: list[Coded], first_row: int, threads: int, worker: str) -> None:
    HELD[key + worker] = WorkerShards(coder, parts, first_row, threads)


async def call(key: str, method: str, *arguments: Any, dask_worker: Any) -> Any:
    """On a thread, so that the worker keeps answering the scheduler."""
    return await asyncio.to_thread(getattr(HELD[key + dask_worker.address], method), *arguments)


def release(key: str, dask_worker: Any) -> None:
    HELD.pop(key + dask_worker.address, None)
