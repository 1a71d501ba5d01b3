"""Random numbers and the rows that each tree sees."""

import numpy as np

from .jit import inline, kernel


@inline
def random_bits(state: np.ndarray) -> np.uint64:
    """SplitMix64: one word of state, so each tree can own a stream."""
    bits = state[0] + np.uint64(0x9E3779B97F4A7C15)
    state[0] = bits
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def random_unit(state: np.ndarray) -> float:
    return np.int64(random_bits(state) >> np.uint64(11)) * 2.0**-53


@inline
def random_below(state: np.ndarray, limit: int) -> np.uint64:
    """For a small limit, in the inner loop: one congruential step, of which only the high bits count."""
    bits = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    state[0] = bits
    return ((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32)


@kernel
def draw_bootstrap(
    state: np.ndarray, draws: int, cumulative: np.ndarray, guide: np.ndarray, counts: np.ndarray
) -> None:
    """Count how often each row is drawn.

    With weights, `cumulative` is their running share and `guide[i]` the first row where it passes i / rows.
    """
    rows = len(counts)
    for row in range(rows):
        counts[row] = 0
    for _ in range(draws):
        point = random_unit(state)
        drawn = np.int64(point * rows)
        if len(cumulative):
            drawn = guide[drawn]
            while cumulative[drawn] <= point:
                drawn += 1
        counts[np.uint64(drawn)] += 1
