"""Running rounds on threads. A level takes microseconds, so threads meet in the kernel and not in Python."""

import numpy as np

from ..runtime.barrier import Barrier, meet
from ..runtime.jit import kernel
from .gradients import choose_scales, pack_gradients
from .planning import append_tree, extend_plan, start_tree
from .records import APPLYING, Bundles, Growth, Objective, Plan, Shard, TreeBuffer
from .shards import advance_shard
from .splits import Search, search_nodes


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
    barrier: Barrier,
) -> None:
    """One thread's part. `sums`, `spans` and `histograms` have a first axis of shards."""
    threads, outputs = len(histograms), len(shard.scores)
    for round_number in range(rounds[0], rounds[1]):
        fits = False
        while not fits:
            pack_gradients(shard, objective, round_number, sums[thread])
            if not meet(barrier, thread):
                return
            fits = choose_scales(sums, objective, shard.scales)
            meet(barrier, thread)
        for output in range(outputs):
            if thread == 0:
                start_tree(plan)
            if not meet(barrier, thread):
                return
            while True:
                advance_shard(
                    shard, bundles, objective, growth, plan, output, spans[thread], histograms[thread]
                )
                if not meet(barrier, thread):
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
                if not meet(barrier, thread):
                    return
                if thread == 0:
                    extend_plan(plan, objective, growth, shard.scales)
                if not meet(barrier, thread):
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
            meet(barrier, thread)
