"""Shrinking a node toward its parent, and trying that on out-of-bag rows."""

from typing import Any, NamedTuple

import numpy as np

from ..runtime.intrinsics import next_step, select
from ..runtime.jit import inline, kernel
from ..runtime.vectors import LANES, add_to, load, splat, store
from .walk import goes_right

STACK = 34
"""Each pending node halves the rows that are still followed."""


@kernel
def shrink_downward(
    nodes: np.ndarray, stats: np.ndarray, strength: float, means: np.ndarray, shrunk: np.ndarray
) -> None:
    """Hierarchical shrinkage: each step from a parent of n rows is scaled by n / (n + strength)."""
    for output in range(means.shape[1]):
        shrunk[0, output] = means[0, output]
    for index in range(len(nodes)):
        left = np.int64(nodes[index].child)
        if left == index:
            continue
        trust = stats[index].rows / (stats[index].rows + strength)
        for child in range(left, left + 2):
            for output in range(means.shape[1]):
                step = means[child, output] - means[index, output]
                shrunk[child, output] = shrunk[index, output] + trust * step


class Trials(NamedTuple):
    """Some rows' votes, under each cut-off node size and each of four strengths of shrinkage."""

    cutoffs: np.ndarray  # int64, falling
    strengths: np.ndarray  # float64: one vector
    sums: np.ndarray  # float64 (cut-offs, rows, outputs, 4)
    squares: np.ndarray  # float64 (cut-offs, rows, 4): summed over outputs too
    pending: np.ndarray  # int64 (STACK, 4): a node, its first and last row, and the cut-offs reached above it
    values: np.ndarray  # float64 (STACK, outputs x 4): each pending node's shrunk value
    aside: np.ndarray  # uint32 (rows,)

    def cleared(self, cutoffs: int) -> "Trials":
        """With no votes, and only the first few cut-offs."""
        sums, squares = self.sums[:cutoffs], self.squares[:cutoffs]
        sums.fill(0)
        squares.fill(0)
        return self._replace(cutoffs=self.cutoffs[:cutoffs], sums=sums, squares=squares)


def new_trials(rows: int, outputs: int, cutoffs: np.ndarray, strengths: np.ndarray) -> Trials:
    return Trials(
        cutoffs,
        strengths,
        sums=np.empty((len(cutoffs), rows, outputs, LANES)),
        squares=np.empty((len(cutoffs), rows, LANES)),
        pending=np.empty((STACK, 4), np.int64),
        values=np.empty((STACK, outputs * LANES)),
        aside=np.empty(rows, np.uint32),
    )


@inline
def add_votes(value: np.ndarray, rows: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> None:
    width, square, i = sums.shape[1], splat(0.0), 0
    for output in range(width):
        square = square + load(value, output) * load(value, output)
    while i < len(rows):
        add_to(squares, rows[i], square)
        output = 0
        while output < width:
            add_to(sums, rows[i] * width + output, load(value, output))
            output = next_step(output)
        i = next_step(i)


@inline
def divide_rows(node: Any, sets: np.ndarray, cells: np.ndarray, rows: np.ndarray, aside: np.ndarray) -> int:
    """Put the rows that go left first, and return how many they are."""
    left, right, i = np.uint64(0), np.uint64(0), 0
    while i < len(rows):
        row = rows[i]
        side = np.uint64(goes_right(node, cells[row], sets, (True, True)))
        rows[left], aside[right] = row, row
        left, right, i = left + np.uint64(1) - side, right + side, next_step(i)
    i = 0
    while i < np.int64(right):
        rows[left + np.uint64(i)] = aside[i]
        i = next_step(i)
    return np.int64(left)


@kernel
def try_regularisers(
    nodes: np.ndarray,
    stats: np.ndarray,
    sets: np.ndarray,
    means: np.ndarray,
    by_column: np.ndarray,
    rows: np.ndarray,
    trials: Trials,
) -> None:
    """Add one tree's votes for `rows`, which it reorders. A cut-off stops them at the first node with fewer rows."""
    pending, values, cutoffs = trials.pending, trials.values, trials.cutoffs
    for output in range(means.shape[1]):
        store(values[0], output, splat(means[0, output]))
    at, first, last, reached, top = 0, 0, len(rows), 0, 0
    while True:
        node, size, own = nodes[at], stats[at].rows, rows[first:last]
        while reached < len(cutoffs) and (size < cutoffs[reached] or node.child == at):
            add_votes(values[top], own, trials.sums[reached], trials.squares[reached])
            reached += 1
        if reached == len(cutoffs):
            top -= 1
            if top < 0:
                return
            at, first, last, reached = pending[top, 0], pending[top, 1], pending[top, 2], pending[top, 3]
            continue
        middle = first + divide_rows(node, sets, by_column[node.feature], own, trials.aside)
        # The side with fewer rows goes first, which bounds the stack.
        is_left_less = middle - first < last - middle
        less, more = node.child + np.int64(not is_left_less), node.child + np.int64(is_left_less)
        trust = splat(np.float64(size)) / (splat(np.float64(size)) + load(trials.strengths, 0))
        for output in range(means.shape[1]):
            value, mean = load(values[top], output), means[at, output]
            store(values[top], output, value + trust * splat(means[more, output] - mean))
            store(values[top + 1], output, value + trust * splat(means[less, output] - mean))
        if first < middle < last:
            pending[top, 0], pending[top, 3] = more, reached
            pending[top, 1], pending[top, 2] = (
                select(is_left_less, middle, first),
                select(is_left_less, last, middle),
            )
            first, last = select(is_left_less, first, middle), select(is_left_less, middle, last)
            at, top = less, top + 1
        else:
            at = more
