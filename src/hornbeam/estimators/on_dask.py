"""What the estimators do when X is a Dask collection."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..model.fitted import Model
from ..model.schema import Level, Target
from ..support.errors import HornbeamError, require_extra
from ..tables.cells import name_of_column
from ..tables.encoding import encode_target, level_order
from ..tables.frames import frame_of
from ..train.binning.part_summary import Part
from ..train.fit_parts import fit_parts
from ..train.options import TreeOptions
from ..train.outcome import check_weights
from ..train.placement import Parts
from .inputs import read_categorical, read_column, read_labels, read_weights


class DaskData(NamedTuple):
    """What `fit` was given."""

    X: Any
    y: Any
    sample_weight: Any
    groups: Any
    validation: tuple[Any, Any] | None
    categorical_features: Any


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def lazy_on_dask(method: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    @functools.wraps(method)
    def either(self: Any, X: Any) -> Any:
        if not is_dask(X):
            return method(self, X)
        require_extra("distributed", "cluster", "Dask collections")
        from ..cluster.collections import by_partition

        return by_partition(getattr(self, method.__name__), X)

    return either


def fit_on_dask(data: DaskData, classify: bool, class_weight: Any, options: Any, seed: int) -> Model:
    if type(options) is TreeOptions:
        raise HornbeamError("A single tree is not grown on a cluster. Call .compute() on the data first.")
    if data.validation:
        raise HornbeamError(
            "A fit to Dask data holds out its own validation rows. Leave out X_val and y_val."
        )
    require_extra("distributed", "cluster", "Dask collections")
    from ..cluster.collections import partitions_of

    optional = {"sample_weight": data.sample_weight, "groups": data.groups}
    columns = {"y": data.y} | {name: column for name, column in optional.items() if column is not None}
    name, read = name_of_column(data.y, "y"), functools.partial(_as_part, classify, data.categorical_features)
    parts: Parts = partitions_of(data.X, columns).converted(read)
    try:
        if class_weight is not None:
            parts = parts.converted(functools.partial(_weighted, _class_weights(parts, name, class_weight)))
        return fit_parts(parts, name, classify, options, seed).model
    finally:
        parts.release()


def _as_part(classify: bool, categorical_features: Any, partition: tuple[Any, dict[str, Any]]) -> Part:
    frame, columns = frame_of(partition[0]), partition[1]
    labels = read_labels(columns["y"], frame.rows, classify)
    weights, groups = columns.get("sample_weight"), columns.get("groups")
    return Part(
        frame.with_categories(read_categorical(categorical_features, frame)),
        labels.as_category() if classify else labels,
        read_weights(weights, None, Target("y"), labels.values),
        None if groups is None else read_column(groups, "groups", frame.rows),
    )


def _class_weights(parts: Parts, name: str, class_weight: Any) -> dict[Level, float]:
    """Each class stands as one row with the weight of all its rows."""

    def totals_of(_: int, part: Part) -> dict[Level, float]:
        target, classes = encode_target(name, part.target, classify=True)
        if part.weights is not None:
            check_weights(part.weights)
        return dict(zip(target.classes, np.bincount(classes.astype(np.intp), part.weights), strict=True))

    def merge(first: dict[Level, float], second: dict[Level, float]) -> dict[Level, float]:
        return {label: first.get(label, 0) + second.get(label, 0) for label in first | second}

    by_label = parts.reduce(totals_of, merge)
    target = Target(name, tuple(sorted(by_label, key=level_order)))
    totals = np.array([by_label[label] for label in target.classes], np.float64)
    weighted = read_weights(totals, class_weight, target, np.arange(len(totals)))
    assert weighted is not None
    return dict(zip(target.classes, weighted / np.where(totals > 0, totals, 1), strict=True))


def _weighted(by_class: dict[Level, float], part: Part) -> Part:
    weights = np.array([by_class.get(label, 0.0) for label in part.target.labels])[part.target.values]
    return part._replace(weights=weights if part.weights is None else weights * part.weights)
