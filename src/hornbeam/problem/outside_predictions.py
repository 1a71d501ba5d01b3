"""Making sense of a column of outcomes beside a column of predictions from anywhere."""

import numpy as np

from ..model.schema import Target
from ..support.errors import HornbeamError
from ..tables.cells import Cells
from ..tables.encoding import encode_actual, encode_target, level_order
from .positive import with_positive

GLANCE_ROWS = 5000
MOST_LABELS = 30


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
    values = np.concatenate([actual.values[:GLANCE_ROWS], predicted.values[:GLANCE_ROWS]]).astype(np.float64)
    return bool((values != np.rint(values)).any()) or len(np.unique(values)) > MOST_LABELS


def shared_classes(
    actual: Cells, predicted: Cells, positive: object
) -> tuple[Target, np.ndarray, np.ndarray]:
    """The classes that either column holds, and both columns as class numbers."""
    actual_target, _ = encode_target("y_true", actual, True)
    predicted_target, _ = encode_target("y_pred", predicted, True)
    labels = {*actual_target.classes, *predicted_target.classes}
    if labels <= {0, 1}:  # even if only one of them turns up
        label_type = type(next(iter(labels)))
        labels |= {label_type(0), label_type(1)}
    target = Target("y", tuple(sorted(labels, key=level_order)))
    truth = encode_actual(target, actual)
    said = encode_actual(target, predicted)
    if len(target.classes) == 2:
        target, truth = with_positive(target, truth, positive)
    return target, truth, said.astype(np.intp)
