"""Exact path-dependent SHAP values by quadrature.

For one leaf, let p be the share of the training weight that follows its path in a column, and o be 1 if the
row follows it too, else 0. The column's Shapley value is the leaf's value times (o - p) times the integral,
over t in 0..1, of the product of p (1 - t) + o t over the path's other columns. That is a polynomial, so a
few Gauss-Legendre points give it exactly, and a tree takes one walk: products go down and sums come up.
"""

from typing import Any, NamedTuple

import numpy as np

from ..runtime.intrinsics import next_step
from ..runtime.jit import inline, kernel
from ..runtime.vectors import LANES, add_to, lane_sum, load, splat, store
from .walk import goes_right

# What an edge means to a row: it left this column's path earlier, it leaves it here, or it stays on it.
GONE, LEAVING, STAYING = range(3)


class ShapScratch(NamedTuple):
    points: np.ndarray  # float64, a whole number of vectors
    weights: np.ndarray
    products: np.ndarray  # float64 (depth, rows x points)
    sums: np.ndarray  # float64 (depth, rows x points)
    states: np.ndarray  # uint8 (depth, rows)
    on_path: np.ndarray  # uint8 (columns, rows), all 1 between uses
    shares: np.ndarray  # float64 (columns,), all 1 between uses
    factors: np.ndarray  # float64 (3 x points): one set for each state
    frames: np.ndarray  # int64 (depth, 2): a node, and how many of its children have been entered
    earlier_shares: np.ndarray  # float64 (depth,)


def new_shap_scratch(
    points: np.ndarray, weights: np.ndarray, depth: int, rows: int, columns: int
) -> ShapScratch:
    levels, size = depth + 1, len(points)
    return ShapScratch(
        points,
        weights,
        products=np.empty((levels, rows * size)),
        sums=np.empty((levels, rows * size)),
        states=np.empty((levels, rows), np.uint8),
        on_path=np.ones((columns, rows), np.uint8),
        shares=np.ones(columns),
        factors=np.empty(3 * size),
        frames=np.empty((levels, 2), np.int64),
        earlier_shares=np.empty(levels),
    )


@inline
def enter(
    depth: int,
    node: Any,
    player: int,
    sets: np.ndarray,
    right: bool,
    ratio: float,
    block: np.ndarray,
    work: ShapScratch,
) -> None:
    width = len(work.points) // LANES
    before = work.shares[player]
    work.earlier_shares[depth], work.shares[player] = before, before * ratio
    for part in range(width):
        t = load(work.points, part)
        absent = splat(before) * (splat(1.0) - t)
        store(work.factors, GONE * width + part, splat(ratio))
        store(work.factors, LEAVING * width + part, absent * splat(ratio) / (absent + t))
        store(work.factors, STAYING * width + part, (absent * splat(ratio) + t) / (absent + t))
    above = work.products[depth - 1]
    products = work.products[depth]
    sums = work.sums[depth]
    on_path = work.on_path[player]
    for row in range(len(block)):
        follows = np.int64(goes_right(node, block[row, node.feature], sets) == right)
        state, part = on_path[row] * (1 + follows), 0
        work.states[depth, row], on_path[row] = state, state >> 1
        while part < width:
            store(
                products,
                row * width + part,
                load(above, row * width + part) * load(work.factors, state * width + part),
            )
            store(sums, row * width + part, splat(0.0))
            part = next_step(part)


@inline
def leave(
    depth: int, player: int, below: np.ndarray, value: float, work: ShapScratch, contributions: np.ndarray
) -> None:
    """`below` x `value` is the subtree's sum. An edge adds its column's term, less what an earlier edge on it added."""
    width = len(work.points) // LANES
    share = work.shares[player]
    before = work.earlier_shares[depth]
    for part in range(width):
        t, weight = load(work.points, part), load(work.weights, part)
        rest = splat(1.0) - t
        earlier = splat(1 - before) / (splat(before) * rest + t)
        store(work.factors, GONE * width + part, splat(0.0))
        store(work.factors, LEAVING * width + part, weight * (splat(-1.0) / rest - earlier))
        store(
            work.factors,
            STAYING * width + part,
            weight * (splat(1 - share) / (splat(share) * rest + t) - earlier),
        )
    above, on_path = work.sums[depth - 1], work.on_path[player]
    for row in range(contributions.shape[1]):
        state = np.int64(work.states[depth, row])
        total = splat(0.0)
        part = 0
        while part < width:
            subtree = load(below, row * width + part) * splat(value)
            add_to(above, row * width + part, subtree)
            total = total + subtree * load(work.factors, state * width + part)
            part = next_step(part)
        contributions[player, row] += lane_sum(total)
        on_path[row] = state != GONE
    work.shares[player] = before


@kernel
def add_contributions(
    nodes: np.ndarray,
    stats: np.ndarray,
    values: np.ndarray,
    matters: np.ndarray,
    sets: np.ndarray,
    players: np.ndarray,
    block: np.ndarray,
    work: ShapScratch,
    contributions: np.ndarray,
) -> None:
    """Add one output of one tree to `contributions` (columns, rows). Only subtrees that `matters` marks are visited.

    A feature's splits are credited to the column that `players` gives for it.
    """
    for i in range(work.products.shape[1]):
        work.products[0, i], work.sums[0, i] = 1.0, 0.0
    depth = 0
    work.frames[0, 0], work.frames[0, 1] = 0, 0
    while True:
        index, entered = work.frames[depth, 0], work.frames[depth, 1]
        left = np.int64(nodes[index].child)
        if left != index and entered < 2:
            work.frames[depth, 1] += 1
            if matters[left + entered]:
                depth += 1
                work.frames[depth, 0], work.frames[depth, 1] = left + entered, 0
                ratio = stats[left + entered].weight / (stats[left].weight + stats[left + 1].weight)
                enter(
                    depth, nodes[index], players[nodes[index].feature], sets, entered == 1, ratio, block, work
                )
            continue
        if depth == 0:
            return
        player = players[nodes[work.frames[depth - 1, 0]].feature]
        below, value = (work.products[depth], values[index]) if left == index else (work.sums[depth], 1.0)
        leave(depth, player, below, value, work, contributions)
        depth -= 1
