"""Permutation importance on rows that the model did not learn from. Unlike gain, it does not favour IDs."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ..metrics.statistics import gini, share_of, squared_errors
from ..model.fitted import Model
from ..support.description import Block, Charts, Table, View
from ..support.results import Result
from ..support.text import percent
from ..support.threads import in_order

MOST_SHOWN = 10
LONGEST_BAR = 24


@dataclass(frozen=True)
class ColumnImportance:
    name: str
    importance: float  # the rise in loss when the column is shuffled, as a share of a constant's loss
    error: float  # its standard error


@dataclass(frozen=True, repr=False)
class Importances(Result):
    columns: list[ColumnImportance]  # the most important first

    def __getitem__(self, name: str) -> float:
        return {column.name: column.importance for column in self.columns}[name]

    def describe(self) -> Iterator[Block]:
        shown = [each for each in self.columns[:MOST_SHOWN] if each.importance > 0]
        if not shown:
            return
        top = max(shown[0].importance, 1e-12)
        rows = [
            (each.name, percent(each.importance), "#" * round(LONGEST_BAR * each.importance / top))
            for each in shown
        ]
        caption = "Loss added by shuffling a column, as a share of the baseline's loss:"
        yield View("heading", caption, str(Table(rows, caption=caption, left=(0, 2))))
        yield Charts(self)


def mean_importances(each_fit: list[Importances]) -> Importances:
    """A column that a fit did not try counts as 0 there."""
    sums: defaultdict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))
    for column in (column for importances in each_fit for column in importances.columns):
        sums[column.name] += column.importance, column.error**2
    columns = [
        ColumnImportance(name, float(total / len(each_fit)), float(variance**0.5 / len(each_fit)))
        for name, (total, variance) in sums.items()
    ]
    return Importances(sorted(columns, key=lambda column: -column.importance))


def permutation_importance(
    model: Model,
    matrix: np.ndarray,
    actual: np.ndarray,
    predict: Callable[[np.ndarray], np.ndarray],
    threads: int,
    most: int | None = None,
) -> Importances:
    """`predict` maps rows like `matrix` to outcomes. With `most`, only the columns with the most gain are tried."""
    before = squared_errors(predict(matrix), actual)
    scored = ~np.isnan(before)
    constant_loss = gini(np.bincount(actual.astype(np.intp))) if model.target.classes else actual.var()
    baseline = constant_loss or 1.0
    order = np.random.default_rng(0).permutation(len(matrix))
    own = threading.local()  # one copy of the rows for each thread, and not for each column

    def shuffle(place: int) -> ColumnImportance:
        name = model.schema.names[place]
        is_used = model.importances[place] or place in model.slopes.columns
        if not is_used or not scored.any():
            return ColumnImportance(name, 0.0, 0.0)
        if not hasattr(own, "rows"):
            own.rows = np.array(matrix, np.float64, order="C")
        # Out of bag, the rows already hold their derived features.
        moved = [each for each in model.schema.features_from([place]) if each < matrix.shape[1]]
        own.rows[:, moved] = matrix[:, moved][order]
        rise = (squared_errors(predict(own.rows), actual) - before)[scored]
        own.rows[:, moved] = matrix[:, moved]
        error = share_of(rise.std(), baseline * np.sqrt(len(rise)))
        return ColumnImportance(name, float(rise.mean() / baseline), error)

    places = np.argsort(-model.importances, kind="stable")[:most].tolist()
    columns = in_order(shuffle, places, threads, "Shuffling columns")
    return Importances(sorted(columns, key=lambda column: -column.importance))
