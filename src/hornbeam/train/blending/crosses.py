"""Columns derived from one or two of the user's, where trees would need many splits to say the same."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ...model.derived import ARITHMETIC, Derived, Operation, combination, lookup, pair_keys
from ...model.schema import MOST_SET_LEVELS, Column
from ..binning.bins import Bins
from ..binning.coded_table import CodedTable
from ..binning.level_scores import NEW_ROWS, score_levels, scoring_folds
from ..binning.sketch import Sketch
from ..outcome import Outcome
from ..tuning.constants import CROSSED_CATEGORIES, CROSSED_NUMBERS, SCORE_BINS


class Cross(NamedTuple):
    operation: Operation
    places: tuple[int, ...]  # of its operands


def candidate_crosses(table: CodedTable, ranked: Sequence[int]) -> list[Cross]:
    """`ranked` are the columns worth crossing, the most useful first."""
    book, columns = table.book, table.schema.columns
    free = [place for place in ranked if columns[place].name not in book.coding.underived]
    numbers = [place for place in free if _is_amount(book.columns[place])][:CROSSED_NUMBERS]
    categories = [place for place in free if columns[place].kind == "category"]
    crosses = [Cross(operation, pair) for pair in combinations(numbers, 2) for operation in ARITHMETIC]
    crosses += [Cross("count", (place,)) for place in categories if place in table.levels]
    for first, second in combinations(categories[:CROSSED_CATEGORIES], 2):
        if len(columns[first].levels) * len(columns[second].levels) > MOST_SET_LEVELS:
            crosses.append(Cross("pair_score", (first, second)))
    return crosses


def _is_amount(bins: Bins) -> bool:
    return bins.column.is_plain and not bins.column.clock and len(bins.highest) > 3


def with_crosses(
    table: CodedTable, outcome: Outcome, crosses: Sequence[Cross], operands: Mapping[int, np.ndarray]
) -> CodedTable:
    """`operands` holds the encoded cells of the table's rows."""
    most, features, codes = table.book.coding.most_values or SCORE_BINS, [], []
    for operation, places in crosses:
        columns, cells = (
            [table.schema.columns[place] for place in places],
            [operands[place] for place in places],
        )
        if operation == "pair_score":
            feature, values = _pair_score(columns, cells, outcome)
        elif operation == "count":
            counts = np.bincount(cells[0].astype(np.intp), minlength=columns[0].unseen_code + 1).astype(
                np.float64
            )
            feature = lookup(operation, (columns[0],), counts)
            values = (
                feature.compute(*cells) - 1
            )  # a new row is not among those counted, so neither is this one
        else:
            feature = combination(operation, *columns)
            values = feature.compute(*cells)
        sketch = Sketch.of(feature, values)
        features.append(Bins.of(sketch, min(most, SCORE_BINS) if operation == "pair_score" else most))
        codes.append(np.empty(len(values), table.by_column.dtype))
        features[-1].code(values, codes[-1])
    return table.extended(features, codes)


def _pair_score(
    columns: list[Column], cells: list[np.ndarray], outcome: Outcome
) -> tuple[Derived, np.ndarray]:
    keys, pairs = np.unique(pair_keys(columns[1], *cells), return_inverse=True)
    folds = scoring_folds(outcome)
    scores = score_levels(pairs, len(keys), outcome, folds, "out_of_fold")
    return lookup("pair_score", tuple(columns), scores[:, NEW_ROWS].copy(), keys), scores[pairs, folds]
