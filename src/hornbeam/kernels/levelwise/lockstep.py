"""Running rounds on threads. A level takes microseconds, so threads meet in the kernel and not in Python."""

import numpy as np

from ..runtime.intrinsics import add_shared, give_way, read_shared
from ..runtime.jit import inline, kernel
from .gradients import choose_scales, pack_gradients
from .planning import append_tree, extend_plan, start_tree
from .records import APPLYING, Bundles, Growth, Objective, Plan, Search, Shard, TreeBuffer
from .shards import advance_shard
from .splits import search_nodes

SPINS = 2000


@inline
def meet(arrivals: np.ndarray, threads: int, stop: np.ndarray) -> bool:
    """Wait until every thread is here. False means stop."""
    complete = (add_shared(arrivals, 0) // threads + 1) * threads
    spins = 0
    while read_shared(arrivals, 0) < complete and not read_shared(stop, 0):
        spins += 1
        if spins > SPINS:  # with more threads than cores, the awaited one may need this core
            give_way()
    return not read_shared(stop, 0)


@kernel
def run_rounds(
    thread: int,
    rounds: tuple[int, int],
    shard: Shard,
    bundles: Bundles,
    objective: Objective,
    growth: Growth,
    unit: float,
    plan: Plan,
    search: Search,
    sums: np.ndarray,
    spans: np.ndarray,
    histograms: np.ndarray,
    buffer: TreeBuffer,
    arrivals: np.ndarray,
    stop: np.ndarray,
) -> None:
    """One thread's part. `sums`, `spans` and `histograms` have a first axis of shards."""
    threads, outputs = len(histograms), len(shard.scores)
    for round_number in range(rounds[0], rounds[1]):
        fits = False
        while not fits:
            pack_gradients(shard, objective, round_number, sums[thread])
            if not meet(arrivals, threads, stop):
                return
            fits = choose_scales(sums, objective, shard.scales)
            meet(arrivals, threads, stop)
        for output in range(outputs):
            if thread == 0:
                start_tree(plan)
            if not meet(arrivals, threads, stop):
                return
            while True:
                advance_shard(shard, bundles, growth, plan, output, spans[thread], histograms[thread])
                if not meet(arrivals, threads, stop):
                    return
                search_nodes(
                    plan,
                    thread,
                    threads,
                    histograms,
                    shard.table,
                    bundles,
                    objective,
                    growth,
                    shard.scales,
                    round_number * outputs + output,
                    search,
                )
                if not meet(arrivals, threads, stop):
                    return
                if thread == 0:
                    extend_plan(plan, objective, growth, shard.scales)
                if not meet(arrivals, threads, stop):
                    return
                if plan.counts[APPLYING] == 0:
                    break
            if thread == 0:
                append_tree(
                    plan,
                    spans,
                    shard.table,
                    output,
                    round_number - rounds[0],
                    growth.learning_rate * unit,
                    buffer,
                )
            meet(arrivals, threads, stop)
