"""Predicting each training row with only the trees that did not see it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...explain.importance import Importances, permutation_importance
from ...model.fitted import Model
from ...predict.predictions import row_blocks, walk_block
from ...support.threads import in_order
from ..binning.coded_table import CodedTable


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

    def predict(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Some rows as a block, and their outcomes."""
        block = self.table.decode(rows)
        return block, self._predict(block, self._bits(rows))

    def _bits(self, rows: np.ndarray) -> np.ndarray:
        bits = (self.in_bag[:, rows >> 3] >> (rows & 7).astype(np.uint8)) & 1
        return np.packbits(bits, axis=1, bitorder="little")

    def _predict(self, block: np.ndarray, skipped: np.ndarray) -> np.ndarray:
        ensemble = self.model.ensemble
        sums = np.zeros((len(block), len(ensemble.base)))
        walk_block(ensemble, block, sums, skipped=np.ascontiguousarray(skipped))
        seen = np.unpackbits(skipped, axis=1, count=len(block), bitorder="little")
        votes = len(ensemble) - seen.sum(axis=0, dtype=np.int32)
        scores = self.model.slopes.apply(
            sums / np.where(votes, votes, np.nan)[:, None] + ensemble.base, block
        )
        return self.model.outputs.outcome(scores)


class Fitted(NamedTuple):
    model: Model
    out_of_bag: OutOfBag | None = None  # for a forest that was asked to keep its bags
