"""Predicting each training row with only the trees that did not see it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...explain.importance import Importances, permutation_importance
from ...model.ensemble import Ensemble
from ...model.fitted import Model
from ...predict.intervals import calibrate
from ...predict.predictions import row_blocks, walk_block
from ...support.threads import in_order
from ..binning.coded_table import CodedTable
from ..rows import sample_rows

CALIBRATION_ROWS = 8000


@dataclass(frozen=True)
class OutOfBag:
    model: Model
    table: CodedTable
    in_bag: np.ndarray  # (trees, bytes): one bit for each row

    def outcomes(self, threads: int) -> np.ndarray:
        """NaN for a row that every tree saw."""

        def work(rows: slice) -> np.ndarray:
            skipped = self.in_bag[:, rows.start // 8 : (rows.stop + 7) // 8]
            return self._predict(self.table.decode(rows), skipped)

        blocks = row_blocks(self.model.ensemble, self.table.codes.rows, self.table.codes.columns, threads)
        return np.concatenate(list(in_order(work, blocks, threads, "Scoring out of bag")))

    def importances(self, actual: np.ndarray, rows: np.ndarray, threads: int, most: int) -> Importances:
        skipped = self._bits(rows)
        return permutation_importance(
            self.model,
            self.table.decode(rows),
            actual[rows],
            lambda block: self._predict(block, skipped),
            threads,
            most,
        )

    def residuals(self, actual: np.ndarray) -> dict[str, Any]:
        """What prediction intervals need, from a sample of the rows."""
        rows = sample_rows(len(actual), CALIBRATION_ROWS, seed=0)
        block, skipped = self.table.decode(rows), self._bits(rows)
        return calibrate(self.model, actual[rows], lambda ensemble: self._means(ensemble, block, skipped))

    def _bits(self, rows: np.ndarray) -> np.ndarray:
        bits = (self.in_bag[:, rows >> 3] >> (rows & 7).astype(np.uint8)) & 1
        return np.packbits(bits, axis=1, bitorder="little")

    def _means(self, ensemble: Ensemble, block: np.ndarray, skipped: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(block), len(ensemble.base)))
        walk_block(ensemble, block, sums, skipped=np.ascontiguousarray(skipped))
        seen = np.unpackbits(skipped, axis=1, count=len(block), bitorder="little")
        votes = len(ensemble) - seen.sum(axis=0, dtype=np.int32)
        return self.model.slopes.apply(sums / np.where(votes, votes, np.nan)[:, None] + ensemble.base, block)

    def _predict(self, block: np.ndarray, skipped: np.ndarray) -> np.ndarray:
        return self.model.outputs.outcome(self._means(self.model.ensemble, block, skipped))


class Fitted(NamedTuple):
    model: Model
    out_of_bag: OutOfBag | None = None  # for a forest that was asked to keep its bags
