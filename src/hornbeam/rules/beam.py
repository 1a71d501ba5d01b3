"""A beam search for the best few conditions."""

import math
from typing import NamedTuple

import numpy as np

from ..model.condition import Condition
from .grid import SECOND_BOUND, Grid, Score, Step

WIDTH = 6
LEAST_FILTERED = 0.1
"""A condition must turn away this share of the rows that the others let through."""


class Box(NamedTuple):
    score: float
    steps: dict[int, Step]  # by the column's place
    rows: np.ndarray

    @property
    def complexity(self) -> float:
        return sum(step.complexity for step in self.steps.values())


class Beam:
    def __init__(self, grid: Grid, rows: np.ndarray, weights: np.ndarray, score: Score, most: int) -> None:
        """`most` limits the conditions. Both ends of a range count as one."""
        self.grid, self.weights, self.score, self.most = grid, weights, score, most
        self.root = Box(-math.inf, {}, rows)

    def search(self) -> list[list[Condition]]:
        """The best rule for each set of columns, best first."""
        best: dict[frozenset[int], Box] = {}
        beam = [self.root]
        for depth in range(self.most + 1):
            options = [(step, box) for box in beam for step in self._steps(box)]
            beam, shapes = [], set()
            for step, box in sorted(options, key=lambda option: -option[0].score):
                shape = frozenset({*box.steps, step.place})
                if (shape, step.place in box.steps) in shapes:
                    continue
                shapes.add((shape, step.place in box.steps))
                beam.append(self._narrowed(box, step))
                if step.score > best.get(shape, self.root).score:
                    best[shape] = beam[-1]
                if len(beam) == (WIDTH if depth < self.most - 1 else 2):
                    break
        boxes = sorted(best.values(), key=lambda box: -box.score)
        boxes[:1] = map(self._reconsidered, boxes[:1])
        return [[self.grid.condition(place, step.bins) for place, step in box.steps.items()] for box in boxes]

    def _steps(self, box: Box) -> list[Step]:
        def score(totals: np.ndarray, complexity: np.ndarray) -> np.ndarray:
            filters = totals[0] <= (1 - LEAST_FILTERED) * len(box.rows)
            return np.where(filters, self.score(totals, box.complexity + complexity), -math.inf)

        def is_allowed(step: Step) -> bool:
            if step.place in box.steps:
                return self.grid.columns[step.place].kind != "category"
            return len(box.steps) < self.most

        return list(filter(is_allowed, self.grid.steps(box.rows, self.weights, score)))[:WIDTH]

    def _narrowed(self, box: Box, step: Step) -> Box:
        if earlier := box.steps.get(step.place):
            bins = step.bins & earlier.bins
            is_range = not (bins[1] or bins[-1])
            step = step._replace(bins=bins, complexity=step.complexity + SECOND_BOUND * is_range)
        rows = box.rows[step.bins[self.grid.codes[box.rows, step.place]]]
        return Box(step.score, box.steps | {step.place: step}, rows)

    def _reconsidered(self, box: Box) -> Box:
        """The first conditions were chosen without the later ones, so each gets another chance."""
        for place in list(box.steps)[:-1]:
            others = self.root
            for step in box.steps.values():
                others = others if step.place == place else self._narrowed(others, step)
            steps = self._steps(others)
            if steps and steps[0].score > box.score:
                box = self._narrowed(others, steps[0])
        return box
