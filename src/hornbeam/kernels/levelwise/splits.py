"""The best split of a node, from its histogram. Cuts are scored by the same scan as a forest's."""

from typing import Any

import numpy as np

from ..depthwise.search import record_levels
from ..runtime.intrinsics import next_step
from ..runtime.jit import inline, kernel
from ..runtime.random import random_below, random_bits
from ..runtime.vectors import vector
from ..split.records import EVERY_VALUE, LEAF, MISSING, Codes
from ..split.scan import TIE, best_gain, best_monotone_gain, least_best, sort_levels
from .records import GRADIENT, HEAVIEST_HESSIAN, HESSIAN, SEARCHING, Bundles, Growth, Objective, Plan, Search

LEAST_HESSIAN = 1e-3


@inline
def gradient_of(packed: int, objective: Objective) -> float:
    return np.float64(np.int32(packed >> (objective.gradient_shift & 63)))


@inline
def hessian_of(packed: int, objective: Objective) -> float:
    below_gradient = np.uint64(packed & ((1 << (objective.gradient_shift & 63)) - 1))
    return np.float64(np.int32(below_gradient >> np.uint64(objective.count_bits & 63)))


@inline
def list_codes(histogram: np.ndarray, feature: int, bundles: Bundles, search: Search) -> int:
    """List a column's occupied codes in `search.order`, with their sums in `search.column`. Return how many."""
    cells = histogram[bundles.bundle[feature] * bundles.pitch :][: bundles.sizes[bundles.bundle[feature]]]
    stride = bundles.stride[feature]
    radix = bundles.radix[feature]
    first_code = bundles.first_code[feature]
    if radix < len(cells):
        for digit in range(radix):
            total = 0
            for start in range(digit * stride, len(cells), radix * stride):
                for cell in cells[start : start + stride]:
                    total += cell
            search.running[digit] = total
        cells = search.running
    count = np.uint64(0)
    for digit in range(radix):
        search.order[count], search.column[count] = digit + first_code, cells[digit]
        count += np.uint64(cells[digit] != 0)
    return np.int64(count)


@inline
def order_levels(count: int, smoothing: float, objective: Objective, search: Search) -> None:
    for position in range(count):
        level = search.column[position]
        search.level_keys[position] = gradient_of(level, objective) / (
            hessian_of(level, objective) + smoothing
        )
        search.running[search.order[position]] = level
    sort_levels(search.order[:count], search.level_keys, search.level_order)
    for position in range(count):
        search.column[position] = search.running[search.order[position]]


@inline
def sum_prefixes(
    sums: np.ndarray,
    cuts: int,
    total: int,
    l2: float,
    objective: Objective,
    growth: Growth,
    scales: np.ndarray,
    search: Search,
) -> None:
    """Fill `search.prefixes` for a cut after each of `sums`. Its rows are 1 where both sides are large enough."""
    left, position, prefixes = 0, 0, search.prefixes
    while position < cuts:
        for step in range(4):
            left += sums[position + step]
            search.running[position + step] = left
        position = next_step(position + 3)
    mask = (1 << objective.count_bits) - 1
    hessian = hessian_of(total, objective)
    least = LEAST_HESSIAN * scales[HESSIAN]
    proof = growth.min_leaf * max(scales[HEAVIEST_HESSIAN], 1.0)
    for i in range((cuts + 3) & -4):
        left = search.running[i]
        own = hessian_of(left, objective)
        other = hessian - hessian_of(left, objective)
        has_rows = (((left & mask) >= growth.min_leaf) | (own > proof)) & (
            (((total - left) & mask) >= growth.min_leaf) | (other > proof)
        )
        prefixes.weights[i], prefixes.moments[i] = own + l2, gradient_of(left, objective)
        prefixes.rows[i] = 1.0 if has_rows & (min(own, other) >= least) else 0.0


@inline
def search_node(
    node: Any,
    totals: np.ndarray,
    histogram: np.ndarray,
    table: Codes,
    bundles: Bundles,
    objective: Objective,
    growth: Growth,
    scales: np.ndarray,
    search: Search,
) -> None:
    """Record the best split in `node`, and its left child's packed sum in `totals[1]`."""
    total = totals[0]
    l2 = growth.l2 * scales[HESSIAN]
    to_step = scales[HESSIAN] / scales[GRADIENT]
    gradient = gradient_of(total, objective)
    hessian = hessian_of(total, objective)
    # With the penalty added to each side, the forests' gain is the Newton gain, up to this constant.
    whole = vector(hessian + 2 * l2, gradient, 2.0, 0.0)
    penalty = gradient * gradient * (1 / (hessian + l2) - 1 / (hessian + 2 * l2))
    to_loss, wanted = to_step / scales[GRADIENT], growth.max_features
    best = (growth.min_gain / to_loss + penalty) * (hessian + 2 * l2)
    for feature in range(table.columns):
        if (
            wanted < table.columns - feature
            and np.int64(random_below(search.random, table.columns - feature)) >= wanted
        ):
            continue
        wanted -= 1
        count = list_codes(histogram, feature, bundles, search)
        if count < 2:
            continue
        is_set = table.is_set[feature]
        has_missing = search.order[0] == MISSING
        if is_set:
            order_levels(count, growth.level_smoothing * scales[HESSIAN], objective, search)
        search.order[count] = MISSING
        for skipped in range(2 if has_missing and not is_set else 1):  # missing cells first, then last
            sum_prefixes(search.column[skipped:], count - 1, total, l2, objective, growth, scales, search)
            score = best_gain(count - 1, whole, 1, search.prefixes)
            if growth.monotone[feature]:
                score = best_monotone_gain(
                    count - 1,
                    whole,
                    np.int64(growth.monotone[feature]),
                    node.lower / to_step,
                    node.upper / to_step,
                    search.prefixes,
                )
            if not score > best * TIE:
                continue
            position = np.int64(least_best(score, count - 1, search.prefixes.positions, search.prefixes))
            if is_set or search.order[position + skipped] != MISSING:
                best, totals[1], node.feature = score, search.running[position], feature
                node.gain = (score / (hessian + 2 * l2) - penalty) * to_loss
                node.above = search.order[position + skipped + 1]
                node.missing_side = (2 * skipped - 1) * has_missing
                node.cut = (
                    EVERY_VALUE if node.above == MISSING else np.int64(search.order[position + skipped])
                )
                if is_set:
                    record_levels(node, search.order[:count], position)


@kernel
def search_nodes(
    plan: Plan,
    first: int,
    step: int,
    histograms: np.ndarray,
    table: Codes,
    bundles: Bundles,
    objective: Objective,
    growth: Growth,
    scales: np.ndarray,
    tree_number: int,
    search: Search,
) -> None:
    """Search every `step`th of the plan's next nodes. `histograms` is (shards, slots, cells)."""
    for place in range(first, plan.counts[SEARCHING], step):
        index = plan.searching[place]
        histogram = histograms[0, plan.slots[index]]
        for shard in range(1, len(histograms)):
            other = histograms[shard, plan.slots[index]]
            for cell in range(len(other)):
                search.merged[cell] = histogram[cell] + other[cell]
            histogram = search.merged
        if index == 0:
            plan.totals[0, 0] = 0
            for cell in histogram[: bundles.pitch]:
                plan.totals[0, 0] += cell
        search.random[0] = (tree_number << 32) + index + objective.seed * 0x2545F491
        search.random[0] = random_bits(search.random)
        plan.nodes[index].feature = LEAF
        search_node(
            plan.nodes[index],
            plan.totals[index],
            histogram,
            table,
            bundles,
            objective,
            growth,
            scales,
            search,
        )
