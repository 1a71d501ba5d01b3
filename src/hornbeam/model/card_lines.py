"""Making a scorecard's lines fit to be applied by hand: every cell has one, and an unknown cell earns no favour."""

from dataclasses import replace
from itertools import compress

import numpy as np

from .derived import Derived
from .schema import Column, Schema
from .terms import Term


def counts_whole_numbers(column: Column) -> bool:
    """A flag's lines, and those of dates and times, are said in words of their own."""
    is_flag = (column.low, column.high) == (0, 1)
    return column.kind == "number" and column.step == 1 and not (is_flag or column.clock or column.origin)


def with_whole_cuts(term: Term, schema: Schema) -> Term:
    """Each range then ends at a whole number, where the next one starts."""
    (axis,) = term.axes
    if not counts_whole_numbers(schema.features[axis.feature]):
        return term
    return replace(term, axes=(replace(axis, cuts=tuple(np.floor(axis.cuts).tolist())),))


def with_equal_lines_joined(term: Term, points: np.ndarray) -> tuple[Term, np.ndarray]:
    """Levels, or neighbouring ranges, that earn the same points share a line. Also the lines' points."""
    (axis,) = term.axes
    if axis.of_level:
        lines = np.unique(points, return_inverse=True)[1]
        axis = replace(axis, of_level=tuple(lines[list(axis.of_level)].tolist()))
    else:
        differs = np.diff(points) != 0
        differs[len(axis.cuts) :] = True  # missing cells keep their own line
        lines = np.append(0, np.cumsum(differs))
        axis = replace(axis, cuts=tuple(compress(axis.cuts, differs)))
    firsts = np.unique(lines, return_index=True)[1]
    rows, weights = np.bincount(lines, term.rows).astype(np.int64), np.bincount(lines, term.weights)
    axis = replace(axis, missing=int(lines[axis.missing]))
    return Term((axis,), term.values[firsts], term.errors[firsts], rows, weights), points[firsts]


def with_cautious_unknowns(term: Term, points: np.ndarray, schema: Schema) -> tuple[Term, Schema]:
    """What training never saw gets the most points that are not above the column's average."""
    (axis,) = term.axes
    column, surplus = schema.features[axis.feature], (points[:, None] - points) @ term.weights
    line = int(np.where((surplus <= 0) & (term.weights > 0), points, -1).argmax())
    if isinstance(column, Derived) and column.ranks_levels:  # its levels reach their lines by their scores
        scores, is_on_line = column.scores.copy(), axis.entries_of(column.scores) == line
        if is_on_line.any():
            scores[[-1] if column.operands[0].has_missing else [0, -1]] = scores[is_on_line][0]
        derived = (replace(column, scores=scores) if each is column else each for each in schema.derived)
        return term, replace(schema, derived=tuple(derived))
    if axis.of_level:
        axis = replace(axis, of_level=(*axis.of_level[:-1], line))
    if not column.has_missing:
        axis = replace(axis, missing=line)
    return replace(term, axes=(axis,)), schema
