"""A panel under one transform, described from any set of origins."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..kernels import series as kernel
from ..support.threads import in_order, thread_count
from .drivers import CYCLE, Cause
from .panel import Panel

TRANSFORMS = ("log", "rate", "difference", "none")
ROWS_PER_TASK = 20_000
SHIFT = 0.1
"""As a share of the series' mean."""
QUIET_NOISE = 0.25
"""In logarithms. Below it, the share of the theta method already lifts the median to about the mean."""
LARGEST_LOG = 700
LARGEST_CHANGE = 5.0
"""In units of a series' usual change. Capping the training target keeps one wild series from teaching the rest."""


class Pairs(NamedTuple):
    """Places on the grid to forecast from, in rising order, and how many steps ahead."""

    origins: np.ndarray
    steps: np.ndarray

    @classmethod
    def every_step(cls, origins: np.ndarray, horizon: int) -> "Pairs":
        return cls(np.repeat(origins, horizon), np.tile(np.arange(1, horizon + 1), len(origins)))

    @property
    def targets(self) -> np.ndarray:
        return self.origins + self.steps

    def observed(self, panel: Panel, cutoffs: np.ndarray) -> "Pairs":
        """Those whose targets are known, and lie before their series' cutoff."""
        targets = self.targets
        rows = np.flatnonzero(targets < cutoffs[panel.owners[self.origins]])
        rows = rows[~np.isnan(panel.actual[targets[rows]])]
        return Pairs(self.origins[rows], self.steps[rows])


@dataclass(frozen=True)
class View:
    panel: Panel
    transform: str
    season: int
    cutoffs: np.ndarray  # for each series: the inputs' effects are estimated before this place
    gives_means: bool = True  # of a logarithm's forecast, which undone is a median

    @cached_property
    def is_log(self) -> np.ndarray:
        """A series that goes below zero has no logarithm, and stays as it is."""
        return (
            (self.panel.lows >= 0) & (self.shifts + self.panel.lows > 0) & (self.transform in ("log", "rate"))
        )

    @cached_property
    def shifts(self) -> np.ndarray:
        """What is added to a series that touches zero, so that it has a logarithm."""
        panel = self.panel
        return np.where(
            panel.lows == 0, SHIFT * panel.totals(np.nan_to_num(panel.actual)) / panel.lengths, 0.0
        )

    def forward(self, values: np.ndarray, owners: np.ndarray) -> np.ndarray:
        is_log = self.is_log[owners]
        positive = np.where(is_log, np.maximum(values + self.shifts[owners], 1e-300), 1)
        return np.where(is_log, np.log(positive), values)

    def backward(self, values: np.ndarray, owners: np.ndarray) -> np.ndarray:
        unlogged = np.exp(np.minimum(values, LARGEST_LOG)) - self.shifts[owners]
        return np.where(self.is_log[owners], np.maximum(unlogged, 0), values)

    @cached_property
    def input_effects(self) -> np.ndarray:
        """(places, inputs): what each known input adds."""
        panel = self.panel
        effects = np.zeros(panel.inputs.shape)
        if not panel.inputs.shape[1]:
            return effects
        values = self.forward(panel.actual, panel.owners)
        for start, stop, cutoff in zip(panel.starts[:-1], panel.starts[1:], self.cutoffs, strict=True):
            effects[start:stop] = _input_effects(panel.inputs[start:stop], values[start:cutoff], self.season)
        return effects

    @cached_property
    def effects(self) -> np.ndarray:
        return self.input_effects.sum(axis=1)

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
                np.empty((kernel.WORK_ROWS, room)),
                features[rows],
                facts[rows],
            )

        list(in_order(work, range(0, len(origins), ROWS_PER_TASK), thread_count()))
        ahead = np.minimum(origins + steps, len(values) - 1)
        extra = [
            *panel.calendar.features(panel.periods(origins, steps)),
            *(panel.inputs[ahead] - panel.inputs[origins]).T,
        ]
        if extra:
            features = np.column_stack([features, *extra])
        return Described(self, pairs, owners, features, facts, self.effects[ahead])


def _input_effects(inputs: np.ndarray, past: np.ndarray, season: int) -> np.ndarray:
    """Regress one series' changes on those of its inputs, which may run on beyond `past`."""
    means = np.nansum(inputs, axis=0) / np.maximum((~np.isnan(inputs)).sum(axis=0), 1)
    inputs = np.nan_to_num(inputs - means)
    past_inputs = inputs[: len(past)]
    best_loss, effects = np.inf, np.zeros(inputs.shape)
    for lag in {1, season}:  # differences remove the trend, and seasonal ones the season too
        changes = past[lag:] - past[:-lag]
        known = ~np.isnan(changes)
        if known.sum() <= inputs.shape[1] + 4:
            continue
        moves = (past_inputs[lag:] - past_inputs[:-lag])[known]
        moves = moves - moves.mean(axis=0)
        changes = changes[known] - changes[known].mean()
        gram = moves.T @ moves
        ridge = np.diag(np.diag(gram)) / len(changes)
        slopes = np.linalg.lstsq(gram + ridge, moves.T @ changes)[0]
        loss = np.mean((changes - moves @ slopes) ** 2)
        if loss < best_loss:
            best_loss, effects = loss, inputs * slopes
    return effects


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
        return self.view.panel.actual[self.pairs.targets]

    def take(self, rows: np.ndarray) -> "Described":
        pairs = Pairs(self.pairs.origins[rows], self.pairs.steps[rows])
        columns = (self.owners, self.features, self.facts, self.effects)
        return Described(self.view, pairs, *(each[rows] for each in columns))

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
        if self.view.gives_means and self.view.transform == "log":
            # Of a step's error, the part that the smoother does not follow is noise around the level.
            error = (
                self.features[:, kernel.ONE_STEP_ERROR]
                * self.facts[:, kernel.SCALE]
                / np.sqrt(self.pairs.steps)
            )
            noise = np.minimum(error, 1) ** 2 * (1 - self.features[:, kernel.WEIGHT])
            moves = moves + self.view.is_log[self.owners] * np.maximum(noise - QUIET_NOISE**2, 0) / 2
        theta = self.facts[:, kernel.THETA] + self.effects
        return self.view.backward(trust * (self._anchor() + moves) + (1 - trust) * theta, self.owners)

    def classical(self, fact: int) -> np.ndarray:
        return self.view.backward(self.facts[:, fact] + self.effects, self.owners)

    def as_before(self, values: np.ndarray, earlier: np.ndarray) -> Iterator[tuple[Cause, np.ndarray]]:
        """The forecasts, as the season and then each input is put back to what it was at `earlier`."""
        view, origins = self.view, self.pairs.origins
        same_season = view.describe(Pairs(origins, (earlier - origins - 1) % view.season + 1))
        moves = [
            same_season.facts[:, kernel.SEASON] - self.facts[:, kernel.SEASON],
            *(view.input_effects[earlier] - view.input_effects[self.pairs.targets]).T,
        ]
        moved = view.forward(values, self.owners)
        for cause, move in zip([CYCLE, *view.panel.input_causes], moves, strict=True):
            moved = moved + move
            yield cause, view.backward(moved, self.owners)
