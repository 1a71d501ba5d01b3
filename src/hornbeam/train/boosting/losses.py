"""Each loss: where boosting starts, and how predictions are scored on validation rows."""

from dataclasses import dataclass, field, replace

import numpy as np

from ...kernels.levelwise.records import HUBER, LOGISTIC, POISSON, QUANTILE, SOFTMAX, SQUARED
from ...model.ensemble import Link
from ...model.schema import Target
from ...support.checks import check_choice
from ...support.errors import HornbeamError, quote
from ..outcome import Outcome
from .options import BoostingOptions

KINDS = {
    "squared_error": SQUARED,
    "absolute_error": QUANTILE,
    "huber": HUBER,
    "quantile": QUANTILE,
    "poisson": POISSON,
}
LINKS: dict[int, Link] = {LOGISTIC: "logistic", SOFTMAX: "softmax", POISSON: "exp"}
LONGEST_STEPS = {LOGISTIC: 4.0, SOFTMAX: 3.0, POISSON: 1.5}
"""In log units. Where curvature vanishes, as it does for a rare class, Newton's step would overshoot without end."""
STARTING_ROWS = 200_000


def starting_stride(rows: int) -> int:
    """The start is read off every so-many-th row, which any set of shards can agree on."""
    return rows // STARTING_ROWS + 1


@dataclass(frozen=True)
class Loss:
    kind: int
    target: Target
    start: np.ndarray  # the first scores, in the scaled target's units
    unit: float = 1.0
    levels: np.ndarray = field(default_factory=lambda: np.empty(0))
    width: float = 1.0  # of the parabola in a quantile or Huber loss, at the start

    @property
    def link(self) -> Link:
        return "sorted" if self.target.quantiles else LINKS.get(self.kind, "identity")

    @property
    def fewest_rows(self) -> int:
        """For a leaf. A quantile is learnt from the rows beyond it, so a far one needs larger leaves."""
        tail = min(self.levels.min(), 1 - self.levels.max()) if self.kind == QUANTILE else 0.5
        return round(10 / tail)

    @property
    def step_unit(self) -> float:
        return 1.0 if self.kind in LINKS else self.unit

    @property
    def base(self) -> np.ndarray:
        return self.start + np.log(self.unit) if self.kind == POISSON else self.start * self.step_unit

    def of(self, scores: np.ndarray, actual: np.ndarray) -> np.ndarray:
        """(rounds, rows) losses, from (rounds, outputs, rows) scores and the target in the user's units."""
        if self.kind == SOFTMAX:
            shifted = (scores - scores.max(axis=1, keepdims=True)).astype(np.float32)
            own_class = shifted[:, actual.astype(np.intp), np.arange(len(actual))]
            return np.log(np.exp(shifted).sum(axis=1)) - own_class
        if self.kind == QUANTILE:
            levels = self.levels[:, None]
            return np.maximum((actual - scores) * levels, (scores - actual) * (1 - levels)).mean(axis=1)
        score = scores[:, 0]
        if self.kind == LOGISTIC:
            return np.log1p(np.exp(np.minimum(score * (1 - 2 * actual), 700)))
        if self.kind == POISSON:
            return np.exp(score) - actual * (score + 1 - np.log(np.maximum(actual, 1e-300)))
        distance = np.abs(score - actual)
        inner = np.minimum(distance, self.width * self.unit) if self.kind == HUBER else distance
        return inner * (2 * distance - inner)


def loss_for(options: BoostingOptions, sample: Outcome, least: float) -> Loss:
    """`sample` is every `starting_stride`th row, and `least` the smallest target of all."""
    target = sample.target
    check_choice("loss", options.loss, ("log_loss",) if target.classes else tuple(KINDS))
    if target.classes:
        return _class_loss(sample)
    kind = KINDS[options.loss or "squared_error"]
    if kind in (QUANTILE, HUBER):
        return _robust_loss(kind, options, sample)
    mean = np.average(sample.values, weights=sample.weights)
    if kind == POISSON and (least < 0 or mean <= 0):
        raise HornbeamError(
            "The Poisson loss needs a target that is never negative and not all zero, "
            f"and {quote(target.name)} is not."
        )
    start = np.log(mean) if kind == POISSON else mean
    return Loss(kind, target, np.array([start]), sample.unit)


def _class_loss(sample: Outcome) -> Loss:
    sizes = np.bincount(sample.values.astype(np.intp), sample.weights, max(sample.class_count, 2))
    logs = np.log(np.maximum(sizes, 1e-6 * sizes.sum()) / sizes.sum())
    if len(sizes) > 2:
        return Loss(SOFTMAX, sample.target, logs)
    return Loss(LOGISTIC, sample.target, logs[1:] - logs[0])


def _robust_loss(kind: int, options: BoostingOptions, sample: Outcome) -> Loss:
    target = sample.target
    levels = np.unique(np.asarray(options.quantile if options.loss == "quantile" else 0.5, np.float64))
    start = np.quantile(sample.values, levels, weights=sample.weights, method="inverted_cdf")
    distances = np.abs(sample.values - start.mean())
    cap = np.quantile(distances, 0.99) or distances.max()
    typical = np.minimum(distances, cap).mean() or 1.0
    if kind == HUBER:
        width = float(np.quantile(distances, options.alpha) or typical)
        return Loss(kind, target, start, sample.unit, levels=np.array([options.alpha]), width=width)
    if len(levels) > 1:
        target = replace(target, quantiles=tuple(levels.tolist()))
    return Loss(kind, target, start, sample.unit, levels=levels, width=float(typical / 2))
