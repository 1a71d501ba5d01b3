"""What the estimators do when X is a Dask collection."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from ..model.fitted import Model
from ..support.errors import HornbeamError, require_extra
from ..tables.cells import name_of_column
from ..tables.frames import frame_of
from ..train.binning.parts import Part
from ..train.fit_parts import fit_parts
from ..train.options import TreeOptions
from .inputs import read_categorical, read_labels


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
    X, y, sample_weight, groups, validation, categorical_features = data
    if sample_weight is not None or groups is not None or class_weight or validation:
        raise HornbeamError("A fit to Dask data takes no sample_weight, groups, class_weight or X_val.")
    if type(options) is TreeOptions:
        raise HornbeamError("A single tree is not grown on a cluster. Call .compute() on the data first.")
    require_extra("distributed", "cluster", "Dask collections")
    from ..cluster.collections import pairs_of

    def as_part(pair: tuple[Any, Any]) -> Part:
        frame = frame_of(pair[0])
        labels = read_labels(pair[1], frame.rows, classify)
        categorical = read_categorical(categorical_features, frame)
        return Part(frame.with_categories(categorical), labels.as_category() if classify else labels)

    return fit_parts(pairs_of(X, y).converted(as_part), name_of_column(y, "y"), classify, options, seed).model
