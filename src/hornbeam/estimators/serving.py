"""From whatever a caller passes as X to encoded rows, by the quickest way that it allows."""

from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..model.fitted import Model
from ..model.reason_codes import CodedCard
from ..model.schema import Column, Schema, Target
from ..predict.one_row import RowPredictor
from ..support.threads import thread_count
from ..tables.encoding import encode_frame
from ..tables.frames import Frame
from ..tables.levels import UnseenLevels
from ..tables.records import RecordEncoder, are_records
from .inputs import read_inputs

DENSE_CELLS = 2**23
"""Of a sparse matrix, no more than these are dense at a time."""

_PREPARED: WeakKeyDictionary[Model, "Serving"] = WeakKeyDictionary()


class Serving:
    """What is worked out once for a model. It is kept apart, so that a pickle does not carry it."""

    def __init__(self, model: Model) -> None:
        self.records, self.one_row = RecordEncoder(model.schema, model.reading), RowPredictor(model)
        self.card = CodedCard(model) if model.method == "scorecard" else None
        habits = self.records.habits
        is_encoded = model.schema.is_plain and not (habits.decimals or habits.sentinels)
        self._encoded_shape = (1, len(model.schema.columns)) if is_encoded else None
        exposure = (Column(model.exposure, "number"),) if model.exposure else ()
        self._exposures = RecordEncoder(Schema(exposure, named=True), model.reading)

    def exposure_frame(self, X: Any) -> Frame:
        """A frame with X's rows, and its column of exposures if the model names one."""
        if not are_records(X):
            return read_inputs(X)
        matrix = self._exposures.encode(X, UnseenLevels())
        return Frame(self._exposures.schema.names, True, len(X), matrix.T.__getitem__)

    def plain_row(self, X: Any) -> np.ndarray | None:
        """X encoded, if it is one row that needs no checks."""
        if type(X) is np.ndarray:
            return X if X.shape == self._encoded_shape and X.dtype.kind in "fiu" else None
        return self.records.encode_lone_row(X)

    def encode(self, X: Any, n_jobs: int | None, asker: str, unseen: UnseenLevels) -> np.ndarray:
        if are_records(X):
            return self.records.encode(X, unseen)
        frame = read_inputs(X.toarray() if _is_sparse(X) else X)
        matrix = encode_frame(self.records.schema, frame, thread_count(n_jobs), asker, unseen)
        return self.records.habits.applied(matrix)


def serving_of(model: Model) -> Serving:
    try:
        return _PREPARED[model]
    except KeyError:
        return _PREPARED.setdefault(model, Serving(model))


def class_answer(target: Target, shares: np.ndarray, decided: np.ndarray) -> dict[str, Any]:
    """One row's probabilities and class number, in the types that JSON has."""
    return {
        "prediction": target.classes[decided.item()],
        "probabilities": dict(zip(target.classes, shares.tolist()[0], strict=False)),
    }


def in_blocks(X: Any) -> Iterator[Any]:
    """A sparse matrix, some rows at a time. Anything else, whole."""
    if not _is_sparse(X) or X.ndim != 2 or 0 in X.shape:
        yield X
        return
    rows, size = X.tocsr(), max(DENSE_CELLS // X.shape[1], 1)
    for start in range(0, X.shape[0], size):
        yield rows[start : start + size]


def _is_sparse(X: Any) -> bool:
    return hasattr(type(X), "tocsr")
