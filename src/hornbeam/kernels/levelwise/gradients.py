"""Each row's gradient and Hessian, rounded to integers. Every loop here vectorises."""

import math

import numpy as np

from ..runtime.intrinsics import ROUNDER, as_bits, as_float, nearest_integer, select
from ..runtime.jit import inline, kernel
from .records import (
    BLOCK,
    GIVEN,
    GRADIENT,
    HEAVIEST_HESSIAN,
    HESSIAN,
    HUBER,
    LOGISTIC,
    POISSON,
    QUANTILE,
    SOFTMAX,
    TWEEDIE,
    WIDTH,
    Objective,
    Shard,
)

LARGEST_TERM = 2.0**30
FIXED_POINT = 1024.0
WIDEST = 20.0
"""In widths: further residuals count as this when the next width is chosen, so outliers cannot set it."""
LOG2_E, LN_2 = math.log2(math.e), math.log(2)


@inline
def exp(x: float) -> float:
    """Good to eight digits. The C library's does not vectorise, and differs between machines."""
    power = min(max(x, -60.0), 60.0) * LOG2_E
    whole = power + ROUNDER
    r = (power - (whole - ROUNDER)) * LN_2
    square = r * r  # terms go in pairs, which do not wait for each other
    tail = (1 / 24 + r * (1 / 120)) + square * (1 / 720 + r * (1 / 5040))
    series = ((1 + r) + square * (1 / 2 + r * (1 / 6))) + square * square * tail
    return series * as_float((as_bits(whole) + np.uint64(1023)) << np.uint64(52))


@inline
def scramble(row: int, key: int) -> np.uint32:
    bits = np.uint32(np.uint32(row) * np.uint32(0x9E3779B1) + np.uint32(key))
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(15))) * np.uint32(0x85EBCA77))
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(13))) * np.uint32(0xC2B2AE3D))
    return np.uint32(bits ^ (bits >> np.uint32(16)))


@inline
def draw_chances(first_row: int, key: int, subsample: float, dithers: np.ndarray, masks: np.ndarray) -> None:
    """Rounding up by chance keeps sums unbiased, however few bits a row has. A mask is all ones if its row is kept."""
    kept_below = np.uint32(min(subsample * 2.0**32, 2.0**32 - 1))
    for i in range(len(dithers)):
        bits = scramble(first_row + i, key)
        dithers[i] = np.int32(bits & np.uint32(0xFFF)) * (1 / 4096) - 0.4998
        masks[i] = as_float(np.uint64(-np.int64(bits <= kept_below)))


@inline
def prepare_softmax(scores: np.ndarray, start: int, odds: np.ndarray, shares: np.ndarray) -> None:
    """A class's chance is its `odds` x the row's `shares`."""
    tops = shares
    for i in range(len(tops)):
        tops[i] = -1e300
    for output in range(len(scores)):
        own = scores[output][start:]
        for i in range(len(tops)):
            tops[i] = select(own[i] > tops[i], own[i], tops[i])
    for output in range(len(scores)):
        own, own_odds = scores[output][start:], odds[output]
        for i in range(len(tops)):
            own_odds[i] = exp(own[i] - tops[i])
    for i in range(len(shares)):
        shares[i] = odds[0, i]
    for output in range(1, len(scores)):
        own_odds = odds[output]
        for i in range(len(shares)):
            shares[i] += own_odds[i]
    for i in range(len(shares)):
        shares[i] = 1 / shares[i]


@inline
def derivatives(
    objective: Objective,
    output: int,
    width: float,
    targets: np.ndarray,
    scores: np.ndarray,
    given: tuple[np.ndarray, np.ndarray],
    odds: np.ndarray,
    block: np.ndarray,
) -> int:
    """Fill the block's gradients (downhill) and Hessians. Return the statistic that chooses the next width.

    Quantile and Huber losses have no curvature to speak of, so they use that of the parabola that touches
    them from above. Its minimum is still the exact quantile, and it needs no pass over a leaf's rows.
    """
    gradients = block[0]
    hessians = block[1]
    shares = block[2]
    statistic = 0
    if objective.loss == LOGISTIC:
        for i in range(len(targets)):
            chance = 1 / (1 + exp(-scores[i]))
            gradients[i], hessians[i] = targets[i] - chance, chance * (1 - chance)
    elif objective.loss == SOFTMAX:
        own_odds = odds[output]
        for i in range(len(targets)):
            chance = own_odds[i] * shares[i]
            gradients[i], hessians[i] = np.float64(targets[i] == output) - chance, chance * (1 - chance)
    elif objective.loss == POISSON:
        for i in range(len(targets)):
            mean = exp(scores[i])
            gradients[i], hessians[i] = targets[i] - mean, mean
    elif objective.loss == TWEEDIE:
        power = objective.levels[0]
        for i in range(len(targets)):
            seen, expected = targets[i] * exp((1 - power) * scores[i]), exp((2 - power) * scores[i])
            gradients[i], hessians[i] = seen - expected, (power - 1) * seen + (2 - power) * expected
    elif objective.loss == GIVEN:
        for i in range(len(targets)):
            gradients[i], hessians[i] = given[0][i], given[1][i]
    elif objective.loss == QUANTILE:
        above = 2 * width * objective.levels[output]
        below = 2 * width * (objective.levels[output] - 1)
        flatness = 2 * math.sqrt(objective.levels[output] * (1 - objective.levels[output]))
        for i in range(len(targets)):
            residual = targets[i] - scores[i]
            gradients[i] = above if residual > 0 else below if residual < 0 else 0.0
            hessians[i] = flatness * width / max(abs(residual), width)
            statistic += np.int64(np.int32(min(abs(residual) / width, WIDEST) * FIXED_POINT))
    elif objective.loss == HUBER:
        for i in range(len(targets)):
            residual = targets[i] - scores[i]
            gradients[i], hessians[i] = min(max(residual, -width), width), width / max(abs(residual), width)
            statistic += np.int64(abs(residual) > width)
    else:
        for i in range(len(targets)):
            gradients[i], hessians[i] = targets[i] - scores[i], 1.0
    return statistic


@kernel
def pack_gradients(shard: Shard, objective: Objective, round_number: int, sums: np.ndarray) -> None:
    """Fill `shard.packed`, and `sums` (outputs, 4) with what `choose_scales` needs."""
    block = shard.block
    rows = len(shard.targets)
    outputs = len(shard.scores)
    gradient_scale = shard.scales[GRADIENT]
    hessian_scale = shard.scales[HESSIAN]
    key = scramble(round_number, objective.seed)
    hessian_shift = objective.count_bits & 63
    gradient_shift = objective.gradient_shift & 63
    for output in range(outputs):
        for place in range(4):
            sums[output, place] = 0
    for start in range(0, rows, BLOCK):
        targets = shard.targets[start : start + BLOCK]
        dithers, masks = block[3][: len(targets)], block[4]
        draw_chances(shard.first_row + start, key, objective.subsample, dithers, masks)
        if objective.loss == SOFTMAX:
            prepare_softmax(shard.scores, start, shard.odds, block[2][: len(targets)])
        for output in range(outputs):
            given = (shard.given[0, output][start:], shard.given[1, output][start:])
            sums[output, WIDTH] += derivatives(
                objective,
                output,
                shard.scales[WIDTH],
                targets,
                shard.scores[output][start:],
                given,
                shard.odds,
                block,
            )
            gradients = block[0]
            hessians = block[1]
            packed = shard.packed[output][start:]
            weights = shard.weights[start:]
            if len(weights):
                for i in range(len(targets)):
                    gradients[i], hessians[i] = gradients[i] * weights[i], hessians[i] * weights[i]
            gradient_sum, hessian_sum, heaviest = 0, 0, np.int32(0)
            for i in range(len(targets)):
                dither, kept = dithers[i], np.int64(as_bits(masks[i]))
                gradient = nearest_integer(
                    min(max(gradients[i] * gradient_scale + dither, -LARGEST_TERM), LARGEST_TERM)
                )
                hessian = nearest_integer(min(hessians[i] * hessian_scale + dither, LARGEST_TERM))
                packed[i] = ((gradient << gradient_shift) + (hessian << hessian_shift) + 1) & kept
                gradient_sum = gradient_sum + abs(gradient)
                hessian_sum = hessian_sum + hessian
                heaviest = max(heaviest, np.int32(hessian))
            sums[output, GRADIENT] += gradient_sum
            sums[output, HESSIAN] += hessian_sum
            sums[output, HEAVIEST_HESSIAN] = max(sums[output, HEAVIEST_HESSIAN], heaviest)


@kernel
def choose_scales(sums: np.ndarray, objective: Objective, scales: np.ndarray) -> bool:
    """From all shards' `sums`: whether the packed rows fill their fields without overflow. If not, mend `scales`."""
    fits, statistic, heaviest = True, 0, 0
    for field in (GRADIENT, HESSIAN):
        hessian_bits = objective.gradient_shift - objective.count_bits - 1
        room = 2.0 ** (63 - objective.gradient_shift if field == GRADIENT else hessian_bits)
        largest = 0
        for output in range(sums.shape[1]):
            total = 0
            for shard in range(len(sums)):
                total += sums[shard, output, field]
                statistic += sums[shard, output, WIDTH] * np.int64(field == GRADIENT)
                heaviest = max(heaviest, sums[shard, output, HEAVIEST_HESSIAN])
            largest = max(largest, total)
        if largest >= room or (largest < room / 8 and scales[field] < 2.0**70):
            factor = min(room / 2 / max(largest, 1), 2.0**16)
            scales[field] *= as_float(as_bits(factor * 1.4) & np.uint64(0x7FF << 52))  # a power of two
            fits = False
    if fits:
        scales[HEAVIEST_HESSIAN] = heaviest
        mean = statistic / (objective.rows * sums.shape[1])
        if objective.loss == QUANTILE:
            scales[WIDTH] = max(
                scales[WIDTH] * max(0.5 * mean / FIXED_POINT, objective.least_width_kept), 1e-14
            )
        elif objective.loss == HUBER:
            excess = (mean + 1e-9) / (1 - objective.levels[0])
            scales[WIDTH] = max(scales[WIDTH] * math.sqrt(math.sqrt(min(max(excess, 0.2), 5.0))), 1e-14)
    return fits
