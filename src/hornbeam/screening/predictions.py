"""Making sense of a column of outcomes beside a column of predictions from anywhere."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import HornbeamError
from ..model.schema import Target
from ..tables.cells import Cells
from ..tables.encoding import encode_actual, encode_target
from .problem import default_positive, find_class


def check_same_length(actual: Cells, predicted: Cells) -> None:
    shapes = actual.values.shape, predicted.values.shape
    if shapes[0] != shapes[1] or len(shapes[0]) != 1 or not shapes[0][0]:
        raise HornbeamError(
            f"y_true and y_pred must be columns of one length, not of shapes {shapes[0]} and {shapes[1]}."
        )


def are_amounts(actual: Cells, predicted: Cells) -> bool:
    """Whether two columns are measurements and not class labels."""
    if actual.kind != "number" or predicted.kind != "number":
        return False
    values = np.concatenate([actual.values[:5000], predicted.values[:5000]]).astype(np.float64)
    return bool((values != np.rint(values)).any()) or len(np.unique(values)) > 30


def shared_classes(actual: Cells, predicted: Cells, positive: Any) -> tuple[Target, np.ndarray, np.ndarray]:
    """The classes that either column holds, and both columns as class numbers."""
    found = [
        encode_target(name, cells, True)[0].classes
        for name, cells in (("y_true", actual), ("y_pred", predicted))
    ]
    labels = {*found[0], *found[1]}
    if labels <= {0, 1}:  # even if only one of them turns up
        labels |= {type(next(iter(labels)))(each) for each in (0, 1)}
    target = Target("y", tuple(sorted(labels, key=lambda label: (isinstance(label, str), label))))
    truth = encode_actual(target, actual)
    said = encode_actual(target, predicted)
    if len(target.classes) == 2:
        target = replace(
            target,
            positive=default_positive(target.classes, truth)
            if positive is None
            else find_class(target.classes, positive),
        )
    return target, truth, said.astype(np.intp)
