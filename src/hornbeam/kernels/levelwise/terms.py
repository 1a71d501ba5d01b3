"""Boosting an additive model: each term is a table with a cell for each code of one byte.

One pass over the rows gives every term's histogram. A tree on one term needs no more than that, and its
effect on the histogram is known, so many trees are fitted for each pass.
"""

from typing import NamedTuple

import numpy as np

from ..runtime.intrinsics import nearest_integer
from ..runtime.jit import inline, kernel
from ..runtime.random import random_below
from ..split.cut import Criterion, best_monotone_score, score_cuts
from ..split.records import MISSING
from .bundled import fill_bundles
from .gradients import choose_scales, pack_gradients
from .records import GRADIENT, HEAVIEST_HESSIAN, HESSIAN, Growth, Objective, Shard
from .scores import LEAST_HESSIAN, PackedHistogram, gradient_of, hessian_of
from .splits import Search

NUMBER, LEVELS, PAIR = range(3)
SIDE = 16
"""A pair's code is its first column's range x SIDE + its second's."""


class Layout(NamedTuple):
    kinds: np.ndarray  # int64 (terms,)
    sizes: np.ndarray  # int64 (terms, 2): the codes in use, along each axis
    directions: np.ndarray  # int64 (terms,): 1 or -1 for a monotone one


class Pace(NamedTuple):
    rate: float  # the most of a round's steps that is taken
    tree_rate: float  # within a round
    greedy_trees: int  # after one tree for each term, these go to whichever gains most
    sharpness: int  # a cut weighs its gain, squared this many times
    greedy_sharpness: int
    level_share: float  # a level with this share of the Hessian learns at half speed


class Work(NamedTuple):
    histograms: np.ndarray  # int64 (terms, pitch)
    cells: np.ndarray  # the same, flat
    proposals: np.ndarray  # float64 (terms, pitch): each term's next tree
    gains: np.ndarray  # float64 (terms,): and what it gains
    steps: np.ndarray  # float64 (terms, pitch): the round's trees, added up
    flat_steps: np.ndarray  # the same
    line: np.ndarray  # float64 (SIDE,)
    changes: np.ndarray  # float64 (rows,)
    sums: np.ndarray  # int64 (1, outputs, 4)


@inline
def reading(sums: np.ndarray, like: PackedHistogram) -> PackedHistogram:
    """Other sums, read by the same rules."""
    total = 0
    for own in sums:
        total += own
    return PackedHistogram(
        sums,
        like.running,
        total,
        like.objective,
        like.ridge,
        like.smoothing,
        like.min_leaf,
        like.least_hessian,
        like.heaviest_hessian,
    )


@inline
def propose_cuts(
    column: PackedHistogram, direction: int, sharpness: int, search: Search, steps: np.ndarray
) -> float:
    """Fill `steps` with the mean of all trees of one cut, weighted by their gains, and return the best gain.

    Bagging tends to this mean: it is smooth where the place of a cut is in doubt.
    """
    cuts, count, ridge = search.cuts, len(column.sums) - 1, column.ridge
    for code in range(len(steps)):
        steps[code] = 0.0
    if count < 1:
        return 0.0
    gradient, hessian = (
        gradient_of(column.total, column.objective),
        hessian_of(column.total, column.objective),
    )
    best = score_cuts(column, cuts.order[: count + 1], cuts)
    if direction:
        unbounded = Criterion(hessian, gradient, ridge, -np.inf, np.inf, 1.0, 0.0)
        best = best_monotone_score(count, direction, unbounded, cuts)
    if not best > 0:
        return 0.0
    shares, weights, moments = cuts.scores, cuts.weights, cuts.moments
    for cut in range(count):
        shares[cut] = max(shares[cut], 0.0) * (1 / best)
    for _ in range(sharpness):
        for cut in range(count):
            shares[cut] *= shares[cut]
    for cut in range(count):
        left, right = weights[cut] + ridge, hessian - weights[cut] + ridge
        moments[cut] = (
            shares[cut] * ((gradient - moments[cut]) * left - moments[cut] * right) / (left * right)
        )
    height, whole, mean = 0.0, 0.0, 0.0
    for cut in range(count):
        height, whole = height + moments[cut], whole + shares[cut]
        mean += moments[cut] * (hessian - weights[cut])
        steps[cut + 1] = height
    for code in range(count + 1):
        steps[code] = (steps[code] - mean / hessian) * (1 / whole)
    return best / (hessian + 2 * ridge)


@inline
def propose_levels(column: PackedHistogram, count: int, level_share: float, steps: np.ndarray) -> float:
    """Step each of the first `count` codes away from the rest. A rare one moves slowly, unless it stands out."""
    objective = column.objective
    whole = max(hessian_of(column.total, objective), 1.0)
    mean, all_gains, gain = gradient_of(column.total, objective) / whole, 1e-300, 0.0
    for code in range(count):
        hessian = hessian_of(column.sums[code], objective)
        excess = gradient_of(column.sums[code], objective) - mean * hessian
        steps[code] = excess / (hessian + column.ridge)
        all_gains += excess * steps[code]
    for code in range(count):
        hessian = hessian_of(column.sums[code], objective)
        own = steps[code] * steps[code] * (hessian + column.ridge)
        standing = own / all_gains if count > 1 else 0.0
        share = max(hessian / (hessian + level_share * whole), standing * standing)
        steps[code] *= share
        gain += own * share
    return gain


@inline
def propose_pair(
    grid: PackedHistogram,
    sizes: np.ndarray,
    sharpness: int,
    search: Search,
    line: np.ndarray,
    steps: np.ndarray,
) -> float:
    """Cut one column at random, since an interaction need not show in either alone, and then the other."""
    axis = np.int64(random_below(search.random, 2))
    across, along = (1, SIDE) if axis else (SIDE, 1)
    places, length = sizes[axis], sizes[1 - axis]
    cut, gain = 1 + np.int64(random_below(search.random, places - 1)), 0.0
    sums = search.column[:length]
    for side in range(2):
        first, last = (cut, places) if side else (0, cut)
        for code in range(length):
            sums[code] = 0
            for place in range(first, last):
                sums[code] += grid.sums[place * across + code * along]
        gain += propose_cuts(reading(sums, grid), 0, sharpness, search, line)
        for place in range(first, last):
            for code in range(length):
                steps[place * across + code * along] = line[code]
    return gain


@inline
def cells_of(layout: Layout, term: int) -> int:
    return layout.sizes[term, 0] * (SIDE if layout.kinds[term] == PAIR else 1)


@inline
def propose(
    term: int, sharpness: int, like: PackedHistogram, layout: Layout, pace: Pace, search: Search, work: Work
) -> float:
    cells, kind = cells_of(layout, term), layout.kinds[term]
    column, steps = reading(work.histograms[term][:cells], like), work.proposals[term][:cells]
    if kind == PAIR:
        return propose_pair(column, layout.sizes[term], sharpness, search, work.line, steps)
    gain = propose_levels(column, cells if kind == LEVELS else MISSING + 1, pace.level_share, steps)
    if kind == NUMBER:
        values = reading(column.sums[MISSING + 1 :], like)
        gain += propose_cuts(values, layout.directions[term], sharpness, search, steps[MISSING + 1 :])
    return gain


@inline
def fit_trees(like: PackedHistogram, layout: Layout, pace: Pace, search: Search, work: Work) -> None:
    """Fill `work.steps`. Each tree is taken off its own term's histogram; the other terms' go stale."""
    terms, objective = len(layout.kinds), like.objective
    for tree in range(terms + pace.greedy_trees):
        term = tree
        if tree < terms:
            for cell in range(work.steps.shape[1]):
                work.steps[term, cell] = 0.0
        else:
            term = 0
            for other in range(terms):
                term = other if work.gains[other] > work.gains[term] else term
        sums, steps, proposal = work.histograms[term], work.steps[term], work.proposals[term]
        for is_next in range(np.int64(tree >= terms), 2):
            if is_next:
                for cell in range(cells_of(layout, term)):
                    step = proposal[cell] * pace.tree_rate
                    steps[cell] += step
                    explained = nearest_integer(step * hessian_of(sums[cell], objective))
                    sums[cell] -= explained << (objective.gradient_shift & 63)
            sharpness = pace.greedy_sharpness if is_next else pace.sharpness
            work.gains[term] = propose(term, sharpness, like, layout, pace, search, work)


@inline
def look_up(bundled: np.ndarray, work: Work) -> None:
    steps, cells, changes, one = work.steps, work.flat_steps, work.changes, np.uint64(1)
    terms, pitch = np.uint64(steps.shape[0]), np.uint64(steps.shape[1])
    for row in range(np.uint64(len(changes))):
        codes, even, odd = bundled[row * terms :], 0.0, 0.0
        for half in range(terms >> one):
            term = half + half
            even += cells[term * pitch + codes[term]]
            odd += cells[(term + one) * pitch + codes[term + one]]
        if terms & one:
            even += cells[(terms - one) * pitch + codes[terms - one]]
        changes[row] = even + odd


@inline
def safe_rate(packed: np.ndarray, changes: np.ndarray, objective: Objective, most: float) -> float:
    """Terms that say the same thing all step at once, so together they could overshoot the least loss."""
    slope, curvature = 0.0, 1e-300
    for row in range(len(packed)):
        slope += gradient_of(packed[row], objective) * changes[row]
        curvature += hessian_of(packed[row], objective) * changes[row] * changes[row]
    return max(min(slope / curvature, most), 0.0)


@kernel
def boost_terms(
    rounds: tuple[int, int],
    shard: Shard,
    objective: Objective,
    growth: Growth,
    layout: Layout,
    pace: Pace,
    search: Search,
    work: Work,
    tables: np.ndarray,
) -> None:
    """Add to `tables` (outputs, terms, pitch) and to all the shard's scores, learning from its `members` alone."""
    terms, pitch = work.histograms.shape
    scales, members = shard.scales, shard.members
    for code in range(pitch):
        search.cuts.order[code] = code
    for number in range(rounds[0], rounds[1]):
        fits = False
        while not fits:
            pack_gradients(shard, objective, number, work.sums[0])
            fits = choose_scales(work.sums, objective, scales)
        to_step = scales[HESSIAN] / scales[GRADIENT]
        like = PackedHistogram(
            search.column,
            search.running,
            0,
            objective,
            max(growth.l2, LEAST_HESSIAN) * scales[HESSIAN],
            0.0,
            growth.min_leaf,
            LEAST_HESSIAN * scales[HESSIAN],
            max(scales[HEAVIEST_HESSIAN], 1.0),
        )
        for output in range(len(tables)):
            packed, scores = shard.packed[output], shard.scores[output]
            fill_bundles(members, shard.bundled, packed, terms, pitch, work.cells)
            total = reading(work.histograms[0], like).total
            fit_trees(like, layout, pace, search, work)
            for cell in range(pitch):  # the first term carries the intercept
                work.steps[0, cell] += gradient_of(total, objective) / (
                    hessian_of(total, objective) + like.ridge
                )
            look_up(shard.bundled, work)
            longest = 1e-300
            for term in range(terms):
                for cell in range(cells_of(layout, term)):
                    longest = max(longest, abs(work.steps[term, cell]))
            most = min(pace.rate, growth.longest_step / (longest * to_step))
            rate = safe_rate(packed[: len(members)], work.changes, objective, most) * to_step
            for row in range(len(scores)):
                scores[row] += rate * work.changes[row]
            for term in range(terms):
                for cell in range(pitch):
                    tables[output, term, cell] += rate * work.steps[term, cell]
