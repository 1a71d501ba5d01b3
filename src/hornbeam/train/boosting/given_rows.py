"""Rows that the caller gives for validation."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...model.schema import Schema
from ...tables.encoding import encode_frame
from ...tables.frames import Frame
from ..binning.sparse import SparseFrame
from ..exposure import as_rates
from ..outcome import outcome_of
from .executor import TrainingRows
from .options import BoostingOptions
from .rounds import Validation


@dataclass(frozen=True)
class GivenRows:
    """In the user's units."""

    rows: Frame | np.ndarray  # an array is already encoded
    actual: np.ndarray
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    exposure: np.ndarray | None = None

    def validation(self, rows: TrainingRows, options: BoostingOptions) -> Validation:
        held = outcome_of(rows.sample.target, self.actual, self.weights, self.groups)
        return Validation(self.block(rows.table.schema, held.rows), as_rates(held, self.exposure, options))

    def block(self, schema: Schema, kept: np.ndarray | None = None) -> Any:
        whole = self._whole_block(schema)
        return whole if kept is None else whole[kept]

    def _whole_block(self, schema: Schema) -> Any:
        frame = self.rows
        if (
            isinstance(frame, SparseFrame)
            and frame.is_worth_keeping_sparse
            and schema.is_plain
            and len(frame.names) == len(schema.features)
        ):
            return frame.stored
        return schema.with_derived(
            encode_frame(schema, self.rows, 1) if isinstance(self.rows, Frame) else self.rows
        )
