"""Predicting one row, where each call to NumPy costs as much as a hundred trees."""

import numpy as np

from ..kernels.inference.one_row import OPERATIONS, SCRATCH, STRIDE, score_row
from ..model.fitted import Model
from ..model.outputs import LOWEST_LOG_ODDS
from ..model.schema import Schema
from .ranges import limits_of


class RowPredictor:
    """It gives what `predict_outcome` gives, to the last bit. Threads may share it."""

    def __init__(self, model: Model) -> None:
        ensemble, schema = model.ensemble, model.schema
        self._outputs, self._slopes = model.outputs, model.slopes if model.slopes else None
        self._is_logistic = model.link == "logistic" and len(model.target.classes) == 2
        self._is_amount = model.link == "identity" and not (model.target.classes or model.target.quantiles)
        self._columns, self._room = len(schema.columns), len(schema.features) + SCRATCH
        self._shape = (1, len(ensemble.base))
        self._arrays = (
            ensemble.nodes,
            ensemble.tree_starts,
            ensemble.entry_starts,
            ensemble.outputs,
            ensemble.values,
            ensemble.sets,
            ensemble.has_sets,
            np.array(ensemble.base, np.float64),
            float(len(ensemble) if ensemble.averaged else 1),
            *_recipes(schema),
            np.array(limits_of(model), np.float64).reshape(-1, 3),
        )

    def outcome(self, row: np.ndarray) -> tuple[np.ndarray, bool]:
        """For an encoded matrix of one row; and whether it may lie beyond the training range."""
        work, scores = np.empty(self._room), np.empty(self._shape)
        work[: self._columns] = row
        is_outside = score_row(*self._arrays, work, scores)
        if self._slopes is not None:
            scores = self._slopes.apply(scores, row)
        if self._is_amount:
            return scores[0], is_outside
        if self._is_logistic:
            # NumPy's exp and Python's may differ in the last bit.
            second = 1 / (1 + float(np.exp(-max(scores.item(), LOWEST_LOG_ODDS))))
            return np.array([[1 - second, second]]), is_outside
        return self._outputs.outcome(scores), is_outside


def _recipes(schema: Schema) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The derived features as the kernel reads them: a recipe for each, and their keys and scores end to end."""
    recipes = np.zeros((len(schema.derived), STRIDE + 1), np.int64)
    scores = np.concatenate([np.empty(0), *(feature.scores for feature in schema.derived)])
    keys, start = np.zeros(len(scores), np.int64), 0
    for recipe, feature, sources in zip(recipes, schema.derived, schema.sources, strict=True):
        end, stride = start + len(feature.scores), feature.operands[-1].unseen_code + 1
        recipe[:] = OPERATIONS.index(feature.operation), sources[0], sources[-1], start, end, stride
        keys[start : start + len(feature.keys)] = feature.keys
        start = end
    return recipes, keys, scores
