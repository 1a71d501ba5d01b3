"""Carrying a series' level forward: several simple ways, mixed by how each has done at that distance."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..views import Pairs
from .history import TINY, History

SHORTEST_MEMORY, MEMORY_RATIO = 0.5, 3.0
"""The half-lives, in steps, begin at the first and grow by the second."""
LONGEST_MEMORY = 0.7
"""In years."""
WHOLE_MEMORY = 8
"""For a level that hardly moves: this many times the longest of those."""
SLOT_MEMORY = 4
"""In cycles."""
TRIALS, FEWEST_TRIALS = 8000, 60
"""Past forecasts by which the ways are judged: in all, and for each series."""
STEP_RATIO = 3.0
"""Steps within this factor of each other share a mix."""
BREAK, BREAK_CYCLES = 3.5, 0.2
"""A break is this many usual distances wide, and shows in a half-life of at least this many cycles."""
CHANCE = 1.5
"""A trend counts from where its square is this many times what noise alone would give."""
EVEN_MIX = 20.0
"""How many independent trials the belief in an even mix is worth."""
SHARED_MIX = 500.0
"""The same for the mix that suits the other series."""


@dataclass(frozen=True)
class Levels:
    history: History
    values: np.ndarray
    pattern: np.ndarray  # what multiplies the level at each place, but for the yearly swing
    swing: np.ndarray
    noise: np.ndarray  # a value's variance over its mean
    horizon: int

    def predict(self, pairs: Pairs) -> tuple[Pairs, np.ndarray]:
        """The pairs with the trials after them, and the forecasts of all."""
        count = len(pairs.origins)
        both = Pairs(*map(np.concatenate, zip(pairs, self.trials, strict=True)))
        ways = np.column_stack(list(self._ways(both))) * self.pattern[both.targets, None]
        mixes = self._mixes(ways[count:])
        return both, np.einsum("ij,ij->i", ways, mixes[self._cells(both)])

    @cached_property
    def trials(self) -> Pairs:
        """Past origins and steps, with as many near steps as far ones, and recent origins more often."""
        history, random = self.history, np.random.default_rng(0)
        lengths = history.cutoffs - history.runs.starts
        each = np.minimum(
            max(TRIALS // len(lengths), FEWEST_TRIALS), (lengths - 1).clip(0) * min(self.horizon, 16)
        )
        owners = np.repeat(np.arange(len(lengths)), each)
        room = (lengths - 1 - np.minimum(lengths // 4, self._memories[-1]))[owners]
        steps = ((np.minimum(self.horizon, room) + 1) ** random.random(len(owners))).astype(np.int64)
        ages = (random.random(len(owners)) ** 1.5 * (room - steps + 1)).astype(np.int64)
        origins = history.cutoffs[owners] - 1 - ages - steps
        kept = history.known[origins] & history.known[origins + steps]
        return Pairs(origins[kept], steps[kept])

    @cached_property
    def _memories(self) -> list[float]:
        longest = self.history.year * LONGEST_MEMORY or 4 * max([*self.history.cycles, 12])
        longest = min(max(longest, 14), 5000)
        return [
            SHORTEST_MEMORY * MEMORY_RATIO**power
            for power in range(int(np.log(longest / SHORTEST_MEMORY) / np.log(MEMORY_RATIO)) + 1)
        ]

    def _ways(self, pairs: Pairs) -> Iterator[np.ndarray]:
        """Each way's level at the pairs' targets, from what was known at their origins."""
        history, (origins, steps), memories = self.history, pairs, self._memories
        runs, swing, now = history.runs, self.swing[pairs.targets], history.runs.ages[pairs.origins]
        values, plain = self.values * history.observed, self.pattern * history.observed
        expected = plain * self.swing
        dated = expected * runs.ages

        def recent(column: np.ndarray) -> np.ndarray:
            return np.array([runs.behind(column, memory)[origins] for memory in memories])

        sizes = np.maximum(recent(expected), TINY)
        means, ages = recent(values) / sizes, now - recent(dated) / sizes
        levels = self._after_breaks(means, history.panel.owners[origins])
        yield from levels * swing
        above, below = (
            runs.behind(each, WHOLE_MEMORY * memories[-1])[origins] for each in (values, expected)
        )
        yield above / np.maximum(below, TINY) * (levels[-1] + TINY) / (means[-1] + TINY) * swing
        if (self.swing != 1).any():  # this year may not swing like the others
            for place in (-4, -3):
                yield (
                    levels[place]
                    * sizes[place]
                    / np.maximum(runs.behind(plain, memories[place])[origins], TINY)
                )
        for start, far in ((-4, -1), (-3, -1), (0, -2)):
            rise = means[far - 1] - means[far]
            chance = CHANCE * self.noise[origins] * means[far] / sizes[far - 1]
            trend = (
                rise
                * np.maximum(1 - chance / (rise**2 + TINY**2), 0)
                / np.maximum(ages[far] - ages[far - 1], TINY)
            )
            yield np.maximum(means[start] + trend * (ages[start] + steps), 0) * swing
        for cycle in history.cycles:
            latest = pairs.targets - cycle * -(-steps // cycle)
            is_seen = now >= origins - latest
            above, below = (
                runs.behind(each, SLOT_MEMORY, cycle)[latest * is_seen] * is_seen
                for each in (values, expected)
            )
            alike = int(np.argmin(np.abs(np.log(np.array(memories) / (SLOT_MEMORY * cycle)))))
            prior = 0.1 * self.pattern[pairs.targets]
            own = (above + prior * means[alike]) / (below + prior)
            yield own * (levels[alike] + TINY) / (means[alike] + TINY) * swing

    def _after_breaks(self, means: np.ndarray, owners: np.ndarray) -> np.ndarray:
        """After a step to a new level, a long memory is kept within the usual distance of a shorter one."""
        levels, counts = means.copy(), np.maximum(np.bincount(owners), 1)
        shortest = max(max([0, *self.history.cycles]) * BREAK_CYCLES, 1)
        for place in np.flatnonzero(np.array(self._memories[:-1]) >= shortest):
            roots = np.sqrt(means[place + 1] + means[place] + TINY)
            usual = (np.bincount(owners, np.abs(means[place + 1] - means[place]) / roots) / counts)[owners]
            reach = BREAK * usual * roots
            levels[place + 1] = means[place + 1].clip(levels[place] - reach, levels[place] + reach)
        return levels

    @property
    def _distances(self) -> int:
        return int(np.log(self.horizon) / np.log(STEP_RATIO) + 0.5) + 1

    def _cells(self, pairs: Pairs) -> np.ndarray:
        """A number for each series and distance ahead."""
        distances = (np.log(np.minimum(pairs.steps, self.horizon)) / np.log(STEP_RATIO) + 0.5).astype(
            np.int64
        )
        return self.history.panel.owners[pairs.origins] * self._distances + distances

    def _mixes(self, ways: np.ndarray) -> np.ndarray:
        """(cells, ways): Bates and Granger's weights, from how the ways' errors have varied together."""
        history, count = self.history, ways.shape[1]
        errors = (ways - self.values[self.trials.targets, None]).T.copy()
        cells, shape = self._cells(self.trials), (len(history.counts), self._distances)
        products = np.empty((shape[0] * shape[1], count, count))
        for first, second in zip(*np.triu_indices(count), strict=True):
            sums = np.bincount(cells, errors[first] * errors[second], len(products))
            products[:, first, second] = products[:, second, first] = sums
        # Forecasts that overlap in time share their errors.
        evidence = np.minimum(
            np.bincount(cells, minlength=len(products)).reshape(shape),
            history.counts[:, None] / STEP_RATIO ** np.arange(shape[1]),
        )[..., None, None]
        sizes = np.diagonal(products, axis1=1, axis2=2)
        sizes = np.maximum(sizes.min(axis=1), 1e-6 * sizes.max(axis=1)) + TINY**2
        own = (products / sizes[:, None, None]).reshape(*shape, count, count) * evidence
        others = evidence.sum(axis=0) - evidence
        unusual = np.maximum(np.einsum("sdii->sd", own)[..., None, None] / (count * evidence + TINY) / 10, 1)
        shared = ((own / unusual).sum(axis=0) - own / unusual) * SHARED_MIX / (others + SHARED_MIX)
        even = EVEN_MIX * np.eye(count) * SHARED_MIX / (others + SHARED_MIX)
        return _least_variance((own + shared + even).reshape(-1, count, count))


def _least_variance(covariances: np.ndarray) -> np.ndarray:
    """For each matrix, weights that sum to 1. Those that would be negative are dropped, in a few rounds."""
    used: np.ndarray = np.ones(covariances.shape[:2])
    for _ in range(5):
        among_used = covariances * used[:, :, None] * used[:, None, :] + (1 - used[:, :, None]) * np.eye(
            used.shape[1]
        )
        weights = np.linalg.solve(among_used, used[..., None])[..., 0].clip(0)
        used = (weights > 0) * 1.0
    return weights / weights.sum(axis=1, keepdims=True)
