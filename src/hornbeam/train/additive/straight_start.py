"""Where boosting starts on a small table: a ridge regression on straight lines and levels.

Steps of one cut flatten a slope at its ends, and untangle related columns slowly. Few rows cannot afford either.
"""

import numpy as np

from ...kernels.levelwise.terms import Layout
from ...kernels.split.records import MISSING
from . import constants as c
from .bags import Bag, Bags
from .groupings import Grouping


def start_straight(bags: Bags, columns: list[Grouping], codes: np.ndarray, layout: Layout) -> None:
    """Add to each bag's tables as much of its regression as the held-out rows bear."""
    if len(codes) > c.MOST_STRAIGHT_ROWS:
        return
    end_share = min(max(c.STRAIGHT_END_SHARE, bags.each[0].config.growth.min_leaf / len(codes)), 0.5)
    bases = [_levels(each) if each.is_set else _lines(each, end_share) for each in columns]
    signs = np.concatenate(
        [sign * ~basis[MISSING].astype(bool) for basis, sign in zip(bases, layout.directions, strict=True)]
    )
    if max(len(codes), len(signs)) * len(signs) ** 2 > c.MOST_STRAIGHT_WORK:
        return
    inputs = np.hstack([basis[own] for basis, own in zip(bases, codes.T, strict=True)])
    ends = np.cumsum([basis.shape[1] for basis in bases])[:-1]
    before = bags.held_scores
    for bag in bags.each:
        shifts, slopes = _regress(bag, inputs[bag.rows], signs, layout)
        bag.tables[:, 0] += shifts[:, None]
        for term, (basis, own) in enumerate(zip(bases, np.split(slopes, ends, axis=1), strict=True)):
            bag.tables[:, term, : len(basis)] += own @ basis.T
    change = bags.held_scores - before
    share = min(c.STRAIGHT_SHARES, key=lambda share: bags.losses(before + share * change).mean())
    for bag in bags.each:
        bag.tables *= share
        bag.shard.scores[:] -= (1 - share) * (bag.shard.scores - bag.loss.start[:, None])


def _levels(column: Grouping) -> np.ndarray:
    """(groups, inputs): a flag for each level that has rows."""
    return np.eye(column.size)[:, column.sizes > 0]


def _lines(column: Grouping, end_share: float) -> np.ndarray:
    """(groups, inputs): a rising line in the value, one in its rank, and a flag for missing cells.

    The lines are flat at both ends, so that no outlier swings them.
    """
    sizes, inputs = column.sizes, []
    if sizes[1:].any():
        shares = sizes[1:] / sizes[1:].sum()
        below = np.cumsum(shares)
        places = np.arange(len(shares)).clip(*np.searchsorted(below[:-1], [end_share, 1 - end_share]))
        for line in (column.bins.lowest[1:][places], (below - shares / 2)[places]):
            if np.isfinite(line).all() and line[0] < line[-1]:
                line = line / np.abs(line).max()  # so that its square is finite
                line -= shares @ line
                inputs.append(np.append(0, line / np.sqrt(2 * shares @ line**2)))
    if sizes[MISSING]:
        inputs.append(2.0 * (np.arange(column.size) == MISSING))
    return np.reshape(inputs, (-1, column.size)).T


def _regress(
    bag: Bag, inputs: np.ndarray, signs: np.ndarray, layout: Layout
) -> tuple[np.ndarray, np.ndarray]:
    """Each output's shift and (outputs, inputs) slopes, which the bag's scores take on.

    The first Hessians give every step its direction, so one inverse serves all. The latest give its length.
    """
    count, scores = len(bag.split.training), bag.shard.scores
    gradients, hessians = bag.training_derivatives(layout)
    weights = hessians.sum(axis=0) / max(hessians.sum(), np.finfo(float).tiny)
    centres = weights @ inputs[:count]
    inputs = inputs - centres
    own, ridge = inputs[:count], c.STRAIGHT_RIDGE * hessians.mean(axis=1, keepdims=True)
    scaled = own * np.sqrt(count * weights)[:, None]
    inverse = np.linalg.inv(scaled.T @ scaled + c.STRAIGHT_RIDGE * np.eye(len(signs)))
    shifts, slopes = np.zeros(len(scores)), np.zeros((len(scores), len(signs)))
    for _ in range(c.STRAIGHT_STEPS):
        pull, shift = gradients @ own - ridge * slopes, gradients.mean(axis=1)
        step = pull @ inverse
        step[(signs * step < 0) & (slopes == 0)] = 0
        changes = step @ own.T + shift[:, None]
        gain = (pull * step).sum(axis=1) + count * shift**2
        curvature = (hessians * changes**2).sum(axis=1) + (ridge * step**2).sum(axis=1)
        lengths = np.minimum(
            gain.clip(min=0) / (curvature + 1e-300),
            bag.config.growth.longest_step / (np.abs(changes).max(axis=1) + 1e-300),
        )
        step *= lengths[:, None]
        step = np.where(signs * (slopes + step) < 0, -slopes, step)  # a monotone line stops at flat
        scores += step @ inputs.T + (lengths * shift)[:, None]
        shifts, slopes = shifts + lengths * shift, slopes + step
        gradients, hessians = bag.training_derivatives(layout)
    return shifts - slopes @ centres, slopes
