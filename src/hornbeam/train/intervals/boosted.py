"""Intervals for boosting, from its validation rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ...model.fitted import Model
from ...model.schema import Schema
from ..boosting.blocks import dense_columns, renumbered
from ..boosting.executor import TrainingRows
from ..outcome import Outcome
from .bands import NO_LIMITS, limits_of
from .spread import with_intervals

SPARSE_SPREAD_COLUMNS = 100
Offset = Callable[[np.ndarray], np.ndarray]
"""What was taken off the targets, for a block of rows."""


def limits_of_rows(rows: TrainingRows) -> tuple[float | None, float | None]:
    sample = rows.sample
    return limits_of(sample.actual, *(float(end * sample.unit) for end in rows.ends))


def with_boosted_intervals(
    model: Model,
    rows: TrainingRows,
    blocks: list[Any],
    held: Outcome,
    scores: np.ndarray,
    offset: Offset | None,
) -> Model:
    """`blocks` hold the cells of the `held` rows, and `scores` is (rows, outputs). Sparse ones give few columns."""
    predicted = model.outputs.point(model.outputs.outcome(scores))
    if not isinstance(blocks[0], np.ndarray):
        places = np.argsort(-model.importances, kind="stable")[:SPARSE_SPREAD_COLUMNS]
        schema = Schema(tuple(model.schema.columns[place] for place in places), model.schema.named)
        blocks = [dense_columns(each, places) for each in blocks]
        few = with_boosted_intervals(replace(model, schema=schema), rows, blocks, held, scores, offset)
        return replace(few, schema=model.schema, spread=few.spread and renumbered(few.spread, places))
    block = np.concatenate(blocks)
    if offset is None:
        return with_intervals(model, block, held, predicted, limits_of_rows(rows))
    offsets = offset(block)
    return with_intervals(
        model, block, held.with_values(held.actual + offsets), predicted + offsets, NO_LIMITS
    )
