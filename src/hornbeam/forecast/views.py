"""A panel under one transform, described from any set of origins."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..kernels import series as kernel
from ..threads import in_order, thread_count
from .panel import Panel

TRANSFORMS = ("log", "rate", "difference", "none")
ROWS_PER_TASK = 20_000
LARGEST_CHANGE = 5.0
"""In units of a series' usual change. Capping the training target keeps one wild series from teaching the rest."""


class Pairs(NamedTuple):
    """Places on the grid to forecast from, in rising order, and how many steps ahead."""

    origins: np.ndarray
    steps: np.ndarray

    def take(self, rows: np.ndarray) -> "Pairs":
        return Pairs(self.origins[rows], self.steps[rows])


@dataclass(frozen=True)
class View:
    panel: Panel
    transform: str
    season: int
    cutoffs: np.ndarray  # for each series: the inputs' effects are estimated before this place

    @cached_property
    def lows(self) -> np.ndarray:
        return np.fmin.reduceat(self.panel.actual, self.panel.starts[:-1])

    @cached_property
    def is_log(self) -> np.ndarray:
        """A series that goes below zero has no logarithm, and stays as it is."""
        return (self.lows >= 0) & (self.shifts + self.lows > 0) & (self.transform in ("log", "rate"))

    @cached_property
    def shifts(self) -> np.ndarray:
        panel = self.panel
        return (
            (self.lows == 0)
            * 0.1
            * np.add.reduceat(np.nan_to_num(panel.actual), panel.starts[:-1])
            / (panel.ends - panel.starts[:-1])
        )

    def forward(self, values: np.ndarray, owners: np.ndarray) -> np.ndarray:
        is_log = self.is_log[owners]
        return np.where(
            is_log, np.log(np.where(is_log, np.maximum(values + self.shifts[owners], 1e-300), 1)), values
        )

    def backward(self, values: np.ndarray, owners: np.ndarray) -> np.ndarray:
        return np.where(
            self.is_log[owners], np.maximum(np.exp(np.minimum(values, 700)) - self.shifts[owners], 0), values
        )

    @cached_property
    def effects(self) -> np.ndarray:
        """What the known inputs add at each place, by regressing each series' changes on theirs."""
        panel, effects = self.panel, np.zeros(len(self.panel.actual))
        values = self.forward(panel.actual, panel.owners)
        for start, stop, cutoff in (
            zip(panel.starts[:-1], panel.starts[1:], self.cutoffs, strict=True)
            if panel.inputs.shape[1]
            else ()
        ):
            inputs = panel.inputs[start:stop]
            inputs = np.nan_to_num(
                inputs - np.nansum(inputs, axis=0) / np.maximum((~np.isnan(inputs)).sum(axis=0), 1)
            )
            best = np.inf
            for lag in {1, self.season}:  # differences remove the trend, and seasonal ones the season too
                moves = inputs[lag : cutoff - start] - inputs[: max(cutoff - start - lag, 0)]
                changes = values[start + lag : cutoff] - values[start : max(cutoff - lag, start)]
                moves = moves[~np.isnan(changes)]
                changes = changes[~np.isnan(changes)]
                if len(changes) > inputs.shape[1] + 4:
                    moves = moves - moves.mean(axis=0)
                    changes = changes - changes.mean()
                    gram = moves.T @ moves
                    slopes = np.linalg.lstsq(gram + np.diag(np.diag(gram)) / len(changes), moves.T @ changes)[
                        0
                    ]
                    if (loss := np.mean((changes - moves @ slopes) ** 2)) < best:
                        best, effects[start:stop] = loss, inputs @ slopes
        return effects

    @cached_property
    def values(self) -> np.ndarray:
        return self.forward(self.panel.filled, self.panel.owners) - self.effects

    def describe(self, pairs: Pairs) -> "Described":
        panel, (origins, steps), values = self.panel, pairs, self.values
        owners = panel.owners[origins]
        features = np.empty((len(origins), kernel.FEATURES))
        facts = np.empty((len(origins), kernel.FACTS))
        is_log, firsts = self.is_log[owners], panel.starts[owners]

        def work(start: int) -> None:
            rows = slice(start, start + ROWS_PER_TASK)
            room = max(kernel.SEASONS_REMEMBERED * self.season, kernel.STEPS_REMEMBERED)
            kernel.describe_origins(
                values,
                is_log[rows],
                self.season,
                firsts[rows],
                origins[rows],
                steps[rows],
                np.empty((5, room)),
                features[rows],
                facts[rows],
            )

        list(in_order(work, range(0, len(origins), ROWS_PER_TASK), thread_count()))
        ahead = np.minimum(origins + steps, len(values) - 1)
        extra = [
            *panel.calendar.features(panel.periods(origins, steps)),
            *(panel.inputs[ahead] - panel.inputs[origins]).T,
        ]
        return Described(
            self,
            pairs,
            owners,
            np.column_stack([features, *extra]) if extra else features,
            facts,
            self.effects[ahead],
        )


@dataclass(frozen=True)
class Described:
    view: View
    pairs: Pairs
    owners: np.ndarray
    features: np.ndarray
    facts: np.ndarray
    effects: np.ndarray

    @property
    def actual(self) -> np.ndarray:
        return self.view.panel.actual[self.pairs.origins + self.pairs.steps]

    def _anchor(self) -> np.ndarray:
        return self.facts[:, kernel.LEVEL] + self.facts[:, kernel.SEASON] + self.effects

    def changes(self) -> np.ndarray:
        """What the trees learn: the move from the smoothed level, in units of the series' own volatility."""
        moves = self.view.forward(self.actual, self.owners) - self._anchor()
        if self.view.transform == "rate":
            moves = np.where(self.view.is_log[self.owners], np.expm1(np.minimum(moves, 3)), moves)
        return np.clip(moves / self.facts[:, kernel.SCALE], -LARGEST_CHANGE, LARGEST_CHANGE)

    def from_changes(self, changes: np.ndarray, trust: float) -> np.ndarray:
        """Values in the user's units. What is not trusted to the trees goes to the theta method."""
        moves = changes * self.facts[:, kernel.SCALE]
        if self.view.transform == "rate":
            moves = np.where(self.view.is_log[self.owners], np.log1p(np.maximum(moves, -0.95)), moves)
        return self.view.backward(
            trust * (self._anchor() + moves) + (1 - trust) * (self.facts[:, kernel.THETA] + self.effects),
            self.owners,
        )

    def classical(self, fact: int) -> np.ndarray:
        return self.view.backward(self.facts[:, fact] + self.effects, self.owners)
