"""A model as an ONNX graph from the user's own columns to `prediction` and `probabilities`.

It follows `Outputs` and `decide`, step for step.
"""

import json
import math
import os
from functools import reduce

import numpy as np

from ..model.decision import GroupThresholds
from ..model.fitted import Model
from ..model.outputs import LOWEST_LOG_ODDS
from ..model.schema import Column, Level
from ..support.errors import HornbeamError, listing
from ..support.files import replacing
from .onnx_features import Features
from .onnx_graph import Graph, Tensor
from .onnx_trees import sums_of

PREDICTION, PROBABILITIES = "prediction", "probabilities"
UNKNOWN_GROUP = "No threshold was fitted for the group of a row"
"""The name of the step that fails then, which a runtime's error shows."""


def save_onnx(model: Model, path: str | os.PathLike[str]) -> None:
    target, columns = model.target, _input_columns(model)
    graph = Graph([*columns, PREDICTION, PROBABILITIES])
    features = Features(graph, model, columns)
    linked = _linked(model, _scores(graph, features, model))
    if target.classes:
        shares, labels = _shares(linked, len(target.classes)), _labels(target.classes)
        graph.output(PREDICTION, _decided(shares, features, model).pick_from(labels), labels.dtype)
        graph.output(PROBABILITIES, shares, np.float64, len(labels))
        graph.model.metadata_props.add(key="classes", value=json.dumps(target.classes))
    elif target.quantiles:
        graph.output(PREDICTION, linked, np.float64, len(target.quantiles))
        graph.model.metadata_props.add(key="quantiles", value=json.dumps(target.quantiles))
    else:
        amounts = linked.column(0)
        if model.exposure:
            amounts *= _sound(features.encoded(model.exposure))
        graph.output(PREDICTION, amounts, np.float64)
    with replacing(path) as file:
        file.write(graph.model.SerializeToString())


def _sound(exposure: Tensor) -> Tensor:
    """NaN for one that `predict` refuses."""
    is_sound = exposure.is_within(math.inf).then("And", exposure.then("GreaterOrEqual", 0.0))
    return is_sound.choose(exposure, math.nan)


def _input_columns(model: Model) -> dict[str, Column]:
    columns = {column.name: column for column in model.schema.columns}
    for group in model.thresholds.columns if model.thresholds else ():
        columns.setdefault(group.name, group)
    if model.exposure:
        columns.setdefault(model.exposure, Column(model.exposure, "number"))
    taken = ("", PREDICTION, PROBABILITIES) if model.target.classes else ("", PREDICTION)
    if clashes := [name for name in taken if name in columns]:
        raise HornbeamError(
            f"An ONNX input needs a name, and not that of an output, so no column can be called "
            f"{listing(clashes)}. Rename it, and fit again."
        )
    return columns


def _scores(graph: Graph, features: Features, model: Model) -> Tensor:
    sums, slopes = sums_of(graph, features, model.ensemble, model.schema), model.slopes
    if not slopes:
        return sums
    values = graph.side_by_side(features.as_number(model.schema.columns[place]) for place in slopes.columns)
    offsets = values - np.array(slopes.centres)
    terms = sums.then("Gather", np.arange(len(slopes)) + 1, axis=1)
    terms *= offsets.is_within(math.inf).choose(offsets, 0.0)
    return sums.then("Gather", [0], axis=1) + terms.then("ReduceSum", [1])


def _linked(model: Model, scores: Tensor) -> Tensor:
    if model.link == "logistic":
        return (scores.then("Max", float(LOWEST_LOG_ODDS)).then("Neg").then("Exp") + 1.0).then("Reciprocal")
    if model.link == "softmax":
        return scores.then("Softmax", axis=1)
    if model.link == "sorted":
        return scores.then("TopK", [model.target.outputs], axis=1, largest=0, results=2)
    return scores.then({"exp": "Exp", "identity": "Identity"}[model.link])


def _shares(linked: Tensor, classes: int) -> Tensor:
    if classes > 2:
        return linked
    second = linked.then("Clip", 0.0, 1.0)
    first = linked.graph.apply("Sub", 1.0, second)
    return first.then("Concat", second, axis=1) if classes == 2 else first


def _labels(classes: tuple[Level, ...]) -> np.ndarray:
    labels = np.array(classes)
    return labels if labels.dtype.kind in "biuf" else np.array(list(map(str, classes)), object)


def _decided(shares: Tensor, features: Features, model: Model) -> Tensor:
    """Class numbers."""
    if not model.thresholds:
        return shares.then("ArgMax", axis=1, keepdims=0)
    positive = model.target.positive
    is_positive = shares.column(positive).then("GreaterOrEqual", _thresholds(model.thresholds, features))
    return is_positive.choose(positive, 1 - positive)


def _thresholds(rule: GroupThresholds, features: Features) -> Tensor | float:
    if rule.shared is not None:
        return float(rule.shared)
    sizes = [column.unseen_code + 1 for column in rule.columns]
    strides = [math.prod(sizes[:place]) for place in range(len(sizes))]
    keys = reduce(Tensor.__add__, map(Tensor.__mul__, map(features.group_codes, rule.columns), strides))
    places = {int(np.dot(key, strides)): place for place, key in enumerate(rule.keys)}
    # As in Python, an unknown group is an error: its place lies beyond the thresholds.
    return keys.looked_up(places, len(places)).pick_from(np.array(rule.thresholds), UNKNOWN_GROUP)
