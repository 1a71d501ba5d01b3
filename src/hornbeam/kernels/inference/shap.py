"""Exact path-dependent SHAP values by quadrature, four rows at a time.

Let each column be known with probability t. A column's Shapley value is the integral, over t in 0..1, of
how fast the tree's expected value grows with that column's probability. That is a polynomial, so a few
Gauss-Legendre points give it exactly, and a tree takes one walk: the chance of reaching each node goes down,
and expected values come up.

At a split, a row's `pull` is 1 if it goes right, else 0, less the share of the training weight that goes right;
or 0 once the row has left the path in this column. The chance of going right is that share, plus the pull
times the chance that the column is known, given the path so far.
"""

from typing import Any, NamedTuple

import numpy as np

from ..runtime.arrays import aligned_empty
from ..runtime.intrinsics import as_float, next_step, select
from ..runtime.jit import inline, kernel
from ..runtime.vectors import LANES, add_to, load, splat, store
from .walk import goes_right

NOBODY = -1
FRAME = np.dtype(
    [
        ("node", "i8"),
        ("entered", "i8"),  # how many of its children
        ("slot", "i8"),  # of `expected`: its own and its right child's; the left child has the next
        ("earlier", "i8"),  # the depth of the path's last edge on the same player, or 0
        ("share", "f8"),  # of the training weight that follows the path this far, in the last edge's player
    ]
)


class Game(NamedTuple):
    """An ensemble, and whom its splits are credited to."""

    nodes: np.ndarray
    stats: np.ndarray
    tree_starts: np.ndarray
    entry_starts: np.ndarray
    outputs: np.ndarray
    values: np.ndarray
    sets: np.ndarray
    players: np.ndarray  # int64 (features,)
    point_starts: np.ndarray  # int64 (trees, 2): each tree's first point and the one past its last
    points: np.ndarray  # float64
    weights: np.ndarray


class ShapScratch(NamedTuple):
    reach: np.ndarray  # float64 (depth, points, rows)
    expected: np.ndarray  # float64 (depth, points, rows)
    pulls: np.ndarray  # float64 (depth, rows)
    on_path: np.ndarray  # float64 (depth, rows): 1 if the row has followed the path in that edge's player
    known: np.ndarray  # float64 (depth, points): the chance that the split's player is known
    credits: np.ndarray  # float64 (depth, points): how fast that chance grows, times the point's weight
    frames: np.ndarray  # FRAME (depth,)
    latest: np.ndarray  # int64 (features,): the depth of each player's last edge; all 0 between uses
    values: np.ndarray  # float64 (nodes,): of the leaves, in one output
    is_open: np.ndarray  # bool (nodes,): a split with something other than 0 below it
    has_output: np.ndarray  # bool (outputs,), all False between uses


def new_shap_scratch(game: Game, depth: int, rows: int, outputs: int) -> ShapScratch:
    """`rows` is a whole number of vectors."""
    levels, points, nodes = depth + 2, np.diff(game.point_starts).max(), np.diff(game.tree_starts).max()
    reach, expected = aligned_empty(2 * levels * points * rows).reshape(2, levels, points, rows)
    pulls, on_path = aligned_empty(2 * levels * rows).reshape(2, levels, rows)
    reach[0], on_path[0] = 1.0, 1.0
    return ShapScratch(
        reach,
        expected,
        pulls,
        on_path,
        known=np.empty((levels, points)),
        credits=np.empty((levels, points)),
        frames=np.empty(levels, FRAME),
        latest=np.zeros(len(game.players), np.int64),
        values=np.empty(nodes),
        is_open=np.empty(nodes, np.bool_),
        has_output=np.zeros(outputs, np.bool_),
    )


@kernel
def measure_trees(
    nodes: np.ndarray, tree_starts: np.ndarray, players: np.ndarray, heights: np.ndarray, used: np.ndarray
) -> None:
    """Fill zeroed `heights` (nodes,), and mark in `used` (trees, features) the players of each tree."""
    for number in range(len(tree_starts) - 1):
        root = tree_starts[number]
        for index in range(tree_starts[number + 1] - 1, root - 1, -1):
            left = root + np.int64(nodes[index].child)
            if left != index:
                heights[index] = 1 + max(heights[left], heights[left + 1])
                used[number, players[nodes[index].feature]] = True


@inline
def read_leaves(game: Game, number: int, output: int, work: ShapScratch) -> None:
    root = game.tree_starts[number]
    for index in range(game.tree_starts[number + 1] - root - 1, -1, -1):
        left, value = np.int64(game.nodes[root + index].child), 0.0
        for entry in range(game.entry_starts[root + index], game.entry_starts[root + index + 1]):
            value += select(game.outputs[entry] == output, game.values[entry], 0.0)
        work.values[index] = value
        work.is_open[index] = left != index and (
            work.is_open[left]
            | work.is_open[left + 1]
            | (work.values[left] != 0)
            | (work.values[left + 1] != 0)
        )


@inline
def find_pulls(
    node: Any, sets: np.ndarray, cells: np.ndarray, ratio: float, depth: int, work: ShapScratch
) -> None:
    """Also leave in `on_path` the rows that follow the edge to the right."""
    before, after = work.on_path[work.frames[depth].earlier], work.on_path[depth + 1]
    cut, missing_right = node.cut, node.missing_right
    # Thresholds and narrow sets have loops of their own, because those vectorise.
    if not node.is_set:
        for row in range(len(cells)):
            right = (cells[row] > as_float(cut)) | ((cells[row] != cells[row]) & missing_right)
            after[row] = select(right, before[row], 0.0)
    elif not missing_right:
        for row in range(len(cells)):
            right = (cut >> np.uint64(np.int32(cells[row]) & 63)) & np.uint64(1) != 0
            after[row] = select(right, before[row], 0.0)
    else:
        for row in range(len(cells)):
            after[row] = select(goes_right(node, cells[row], sets, (True, True)), before[row], 0.0)
    pulls, part = work.pulls[depth], 0
    while part < len(cells) // LANES:
        store(pulls, part, load(after, part) - load(before, part) * splat(ratio))
        part = next_step(part)


@inline
def go_down(depth: int, points: int, ratio: float, sign: float, work: ShapScratch) -> None:
    pulls = work.pulls[depth]
    for point in range(points):
        above, below = work.reach[depth, point], work.reach[depth + 1, point]
        known, part = splat(sign * work.known[depth, point]), 0
        while part < len(pulls) // LANES:
            store(below, part, load(above, part) * (splat(ratio) + load(pulls, part) * known))
            part = next_step(part)


@inline
def come_up(
    depth: int, points: int, left: int, ratio: float, work: ShapScratch, credited: np.ndarray
) -> None:
    pulls, slot = work.pulls[depth], work.frames[depth].slot
    left_is_open, right_is_open = work.is_open[left], work.is_open[left + 1]
    left_value, right_value = splat(work.values[left]), splat(work.values[left + 1])
    for point in range(points):
        reach, own, lefts = (
            work.reach[depth, point],
            work.expected[slot, point],
            work.expected[slot + 1, point],
        )
        known, credit, part = splat(work.known[depth, point]), splat(work.credits[depth, point]), 0
        while part < len(pulls) // LANES:
            on_left = load(lefts, part) if left_is_open else left_value
            gap = (load(own, part) if right_is_open else right_value) - on_left
            pull = load(pulls, part)
            store(own, part, on_left + gap * (splat(ratio) + pull * known))
            add_to(credited, part, gap * pull * (load(reach, part) * credit))
            part = next_step(part)


@inline
def explain_tree(
    game: Game,
    number: int,
    cells: np.ndarray,
    held: int,
    held_at: float,
    work: ShapScratch,
    found: np.ndarray,
) -> None:
    nodes, stats = game.nodes[game.tree_starts[number] :], game.stats[game.tree_starts[number] :]
    first = game.point_starts[number, 0]
    points, depth = game.point_starts[number, 1] - first, 0
    root = work.frames[0]
    root.node, root.entered, root.slot, root.share = 0, 0, 0, 1.0
    while depth >= 0:
        frame = work.frames[depth]
        node = nodes[frame.node]
        left, player = np.int64(node.child), game.players[node.feature]
        ratio = stats[left + 1].weight / (stats[left].weight + stats[left + 1].weight)
        if frame.entered == 0:
            frame.earlier, work.latest[player] = work.latest[player], depth + 1
            find_pulls(node, game.sets, cells[node.feature], ratio, depth, work)
            share = work.frames[frame.earlier].share
            for point in range(points):
                t = held_at if player == held else game.points[first + point]
                inverse = 1 / (share * (1 - t) + t) if t else 0.0
                work.known[depth, point] = t * inverse
                work.credits[depth, point] = game.weights[first + point] * share * inverse * inverse
            frame.entered = 0 if work.is_open[left + 1] else 1
        if frame.entered == 2 or (frame.entered == 1 and not work.is_open[left]):
            come_up(depth, points, left, ratio, work, found[player])
            work.latest[player], depth = frame.earlier, depth - 1
            continue
        goes_left = frame.entered
        if goes_left:
            before, after = work.on_path[frame.earlier], work.on_path[depth + 1]
            for part in range(len(after) // LANES):
                store(after, part, load(before, part) - load(after, part))
            ratio = 1 - ratio
        go_down(depth, points, ratio, 1.0 - 2 * goes_left, work)
        frame.entered, depth = frame.entered + 1, depth + 1
        below = work.frames[depth]
        below.node, below.entered, below.slot = left + 1 - goes_left, 0, frame.slot + goes_left
        below.share = work.frames[frame.earlier].share * ratio


@kernel
def add_contributions(
    game: Game,
    trees: np.ndarray,
    cells: np.ndarray,
    held: int,
    held_at: float,
    work: ShapScratch,
    contributions: np.ndarray,
) -> None:
    """Add some trees' SHAP values for `cells` (features, rows) to `contributions` (outputs, features, rows).

    The player `held`, unless NOBODY, is always known (`held_at` 1) or never (0). Its own values then mean nothing.
    """
    for number in trees:
        root, end = game.tree_starts[number], game.tree_starts[number + 1]
        for entry in range(game.entry_starts[root], game.entry_starts[end]):
            work.has_output[game.outputs[entry]] = True
        for output in range(len(work.has_output)):
            if work.has_output[output]:
                work.has_output[output] = False
                read_leaves(game, number, output, work)
                if work.is_open[0]:
                    explain_tree(game, number, cells, held, held_at, work, contributions[output])
