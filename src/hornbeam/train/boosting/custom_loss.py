"""A loss that the user writes: a function from targets and scores to gradients and Hessians."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...support.errors import HornbeamError

QUADRATURE_POINTS = 3


@dataclass(frozen=True)
class CustomLoss:
    function: Callable[[np.ndarray, np.ndarray], Any]

    def derivatives(self, actual: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """(2, *scores.shape). Scores are (rows,), or (rows, classes) for more than two."""
        returned = self.function(actual.copy(), scores.copy())
        shapes = [np.shape(part) for part in returned] if isinstance(returned, tuple | list) else []
        if len(shapes) != 2 or shapes[0] != scores.shape or shapes[1] not in (scores.shape, ()):
            raise HornbeamError(
                "The loss function must return (gradients, hessians), each shaped as the scores that it is "
                f"given, here {scores.shape}."
            )
        both = np.array(np.broadcast_arrays(*returned), np.float64)
        if not np.isfinite(both).all():
            raise HornbeamError(
                "The loss function returned a gradient or Hessian that is NaN or infinite. "
                "Check it for overflow and division by zero."
            )
        return both

    def for_kernel(self, actual: np.ndarray, scores: np.ndarray, unit: float) -> np.ndarray:
        """(2, outputs, rows), from (outputs, rows) scores in `unit`s. The kernel's gradients point downhill."""
        both = self.derivatives(actual * unit, (scores[0] if len(scores) == 1 else scores.T) * unit)
        if not (both[1] > 0).any() and both[0].any():
            raise HornbeamError(
                "The loss function returned no Hessian above zero. For a loss with no curvature, return ones."
            )
        both[0] /= -unit
        np.maximum(both[1], 0, out=both[1])  # where a loss curves down, Newton's step would climb
        return both.reshape(2, len(actual), -1).transpose(0, 2, 1)

    def integrated(self, actual: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Each row's loss above that of a perfect prediction: its gradient, integrated from there."""
        points, weights = np.polynomial.legendre.leggauss(QUADRATURE_POINTS)
        half = (scores - actual) / 2
        gradients = [self.derivatives(actual, actual + half * (1 + point))[0] for point in points]
        return half * np.dot(weights, gradients)
