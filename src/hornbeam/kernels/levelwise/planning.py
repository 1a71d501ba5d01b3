"""Keeping the tree: which nodes split, what their steps are, and whose rows move next."""

from typing import Any

import numpy as np

from ..runtime.jit import inline, kernel
from ..split.nodes import start_node, write_leaf, write_split
from ..split.records import LEAF, Codes
from ..split.wide_sets import is_wide, word_count
from .records import (
    APPLYING,
    FREE,
    GRADIENT,
    HESSIAN,
    NODES,
    SEARCHING,
    WAITING,
    Growth,
    Objective,
    Plan,
    TreeBuffer,
)
from .scores import LEAST_HESSIAN, gradient_of, hessian_of


@kernel
def start_tree(plan: Plan) -> None:
    start_node(plan.nodes[0], 0, 0, 0, -np.inf, np.inf)
    for word in range(plan.interactions.shape[1]):
        plan.interactions[0, word] = ~np.uint64(0)
    for slot in range(len(plan.free)):
        plan.free[slot] = len(plan.free) - 1 - slot
    counts = plan.counts
    counts[NODES] = 1
    counts[WAITING] = 0
    counts[APPLYING] = 0
    counts[SEARCHING] = 1
    counts[FREE] = len(plan.free) - 1
    plan.searching[0], plan.slots[0] = 0, 0


@inline
def set_step(node: Any, total: int, objective: Objective, growth: Growth, scales: np.ndarray) -> None:
    """Newton's step, limited so that a leaf with almost no curvature cannot run away."""
    hessian = hessian_of(total, objective) / scales[HESSIAN]
    step = gradient_of(total, objective) / scales[GRADIENT] / max(hessian + growth.l2, LEAST_HESSIAN)
    node.mean = min(max(min(max(step, -growth.longest_step), growth.longest_step), node.lower), node.upper)
    node.drawn = np.nan


@kernel
def extend_plan(plan: Plan, objective: Objective, growth: Growth, scales: np.ndarray) -> None:
    """Give the searched nodes their children, and pick the next to apply. None means that the tree is whole.

    Up to a level's worth go at once; a deeper tree goes a branch at a time, which bounds its histograms.
    """
    nodes, counts = plan.nodes, plan.counts
    for index in plan.searching[: counts[SEARCHING]]:
        node, left = nodes[index], counts[NODES]
        if index == 0:
            set_step(node, plan.totals[0, 0], objective, growth, scales)
        if node.feature != LEAF:
            node.child, counts[NODES] = left, left + 2
            plan.totals[left, 0] = plan.totals[index, 1]
            plan.totals[left + 1, 0] = plan.totals[index, 0] - plan.totals[index, 1]
            for child in range(left, left + 2):
                start_node(nodes[child], 0, 0, node.depth + 1, node.lower, node.upper)
                set_step(nodes[child], plan.totals[child, 0], objective, growth, scales)
                for word in range(plan.interactions.shape[1]):
                    own = growth.interactions[node.feature, word]
                    plan.interactions[child, word] = plan.interactions[index, word] & own
            if growth.monotone[node.feature]:
                lesser, greater = (left, left + 1) if growth.monotone[node.feature] > 0 else (left + 1, left)
                nodes[lesser].upper = nodes[greater].lower = (nodes[left].mean + nodes[left + 1].mean) / 2
        plan.waiting[counts[WAITING]] = index
        counts[WAITING] += 1
    counts[APPLYING], counts[SEARCHING] = min(counts[WAITING], len(plan.applying)), 0
    counts[WAITING] -= counts[APPLYING]
    for place in range(counts[APPLYING]):
        index = plan.applying[place] = plan.waiting[counts[WAITING] + place]
        left = np.int64(nodes[index].child)
        if left == LEAF or nodes[left].depth == growth.max_depth:
            plan.free[counts[FREE]] = plan.slots[index]
            counts[FREE] += 1
            continue
        counts[FREE] -= 1
        plan.slots[left], plan.slots[left + 1] = plan.slots[index], plan.free[counts[FREE]]
        plan.searching[counts[SEARCHING]], plan.searching[counts[SEARCHING] + 1] = left, left + 1
        counts[SEARCHING] += 2


@kernel
def append_tree(
    plan: Plan,
    spans: np.ndarray,
    table: Codes,
    output: int,
    round_number: int,
    step_scale: float,
    buffer: TreeBuffer,
) -> None:
    """Append the planned tree. `spans` is (shards, nodes, 2)."""
    size = plan.counts[NODES]
    first, entries, trees = (buffer.used[0], buffer.used[1], buffer.used[2])
    nodes, stats = buffer.nodes[first:], buffer.stats[first:]
    for index in range(size):
        rows = 0
        for shard in range(len(spans)):
            rows += spans[shard, index, 1]
        stats[index].rows, stats[index].weight, stats[index].impurity = min(rows, 2**31 - 1), rows, np.nan
    for index in range(size):
        node = plan.nodes[index]
        stats[index].entries = node.child == LEAF
        if node.child == LEAF:
            write_leaf(nodes[index], index)
            buffer.outputs[entries], buffer.values[entries] = output, node.mean * step_scale
            entries += 1
        else:
            write_split(nodes[index], node, stats[node.child + 1].weight > stats[node.child].weight, table)
            buffer.gains[round_number, node.feature] += node.gain
            if is_wide(table, np.int64(node.feature)):
                nodes[index].cut = buffer.used[3]
                for word in plan.sets[node.right_levels :][: word_count(table, np.int64(node.feature))]:
                    buffer.sets[buffer.used[3]] = word
                    buffer.used[3] += 1
    buffer.sizes[trees] = size
    buffer.used[0], buffer.used[1], buffer.used[2] = first + size, entries, trees + 1
