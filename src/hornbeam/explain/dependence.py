"""Partial dependence: the mean prediction as one column moves and the others stay."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..model.fitted import Model
from ..model.schema import Column, Kind, Level
from ..predict.predictions import predict_outcome
from ..support.description import Block, Charts, Table
from ..support.results import Result
from ..support.text import number
from .importance import Importances

MOST_ROWS = 500
MOST_ROWS_IN_A_REPORT = 200
MOST_POINTS = 20
CELLS_AT_ONCE = 2**19
MOST_COLUMNS = 6


@dataclass(frozen=True, repr=False)
class Dependence(Result):
    column: str
    kind: Kind
    values: list[Level]
    outputs: list[str]
    means: np.ndarray  # (values, outputs)
    are_shares: bool
    _clock_times: tuple[str, ...] = ()  # the values as people read them, if they are times of day

    def describe(self) -> Iterator[Block]:
        yield Charts(self)
        values = self._clock_times or self.values
        rows = [(value, *map(number, row)) for value, row in zip(values, self.means, strict=True)]
        yield Table(rows, (self.column, *self.outputs))


def partial_dependence(
    model: Model, matrix: np.ndarray, place: int, threads: int, most_rows: int = MOST_ROWS
) -> Dependence:
    column = model.schema.columns[place]
    grid = _grid(column, matrix[:, place].astype(np.float64))
    sample = np.array(
        matrix[np.linspace(0, len(matrix) - 1, min(most_rows, len(matrix)), dtype=np.intp)], np.float64
    )
    target = model.target
    outputs = [str(label) for label in target.classes or target.quantiles or [target.name]]
    means = _means(model, sample, place, grid, threads).reshape(len(grid), len(outputs))
    values = [
        column.levels[int(value) - 1] if column.kind == "category" else column.decode(value) for value in grid
    ]
    spoken = [target.positive] if len(target.classes) == 2 else list(range(len(outputs)))
    return Dependence(
        column=column.name,
        kind=column.kind,
        values=values,
        outputs=[outputs[each] for each in spoken],
        means=means[:, spoken],
        are_shares=bool(target.classes),
        _clock_times=tuple(map(column.spell, values)) if column.clock else (),
    )


def _means(model: Model, sample: np.ndarray, place: int, grid: np.ndarray, threads: int) -> np.ndarray:
    """As many points go at once as fit the cache."""
    step = max(min(CELLS_AT_ONCE // sample.size, len(grid)), 1)
    moved, means = np.tile(sample, (step, 1)), [np.empty(0)]
    for start in range(0, len(grid), step):
        points = grid[start : start + step]
        rows = moved[: len(points) * len(sample)]
        rows[:, place] = np.repeat(points, len(sample))
        means.append(
            predict_outcome(model, rows, threads).reshape(len(points), len(sample), -1).mean(axis=1).ravel()
        )
    return np.concatenate(means)


def _grid(column: Column, cells: np.ndarray) -> np.ndarray:
    """The encoded values to try: the commonest levels, or round numbers spread over the range."""
    distinct, counts = np.unique(cells[np.isfinite(cells)], return_counts=True)
    if column.kind == "category":
        known = (distinct > 0) & (distinct < column.unseen_code)
        commonest = np.argsort(-counts[known], kind="stable")[:MOST_POINTS]
        return np.sort(distinct[known][commonest])
    if len(distinct) <= MOST_POINTS:
        return distinct
    # No value counts for more than one point, or a pile of zeros would take them all.
    spread = np.repeat(distinct, np.minimum(counts, counts.sum() // (4 * MOST_POINTS) + 1))
    grid = np.quantile(spread, np.linspace(0.025, 0.975, MOST_POINTS), method="nearest")
    # Rounding would merge points that lie close together and far from zero, such as dates.
    round_below = 10 * np.ptp(grid)
    return np.unique([float(f"{value:.3g}") if abs(value) < round_below else value for value in grid])


def main_dependences(
    model: Model, sample: np.ndarray, importances: Importances, threads: int
) -> list[Dependence]:
    """For the few columns that matter most."""
    names = [each.name for each in importances.columns[:MOST_COLUMNS] if each.importance > 0]
    places = map(model.schema.names.index, names)
    return [partial_dependence(model, sample, place, threads, MOST_ROWS_IN_A_REPORT) for place in places]
