"""One class for each loss: where boosting starts, and how predictions are scored on validation rows.

Its gradient and Hessian are in `kernels/levelwise/gradients.py`, under its `kind`.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import ClassVar

import numpy as np

from ...kernels.levelwise.records import GIVEN, HUBER, LOGISTIC, POISSON, QUANTILE, SOFTMAX, SQUARED, TWEEDIE
from ...metrics.deviance import GAMMA_POWER, POISSON_POWER, family_of, half_deviance, is_possible
from ...model.outputs import Link
from ...support.checks import check_choice
from ...support.errors import HornbeamError, quote
from ..outcome import Outcome
from .custom_loss import CustomLoss
from .options import BoostingOptions

STARTING_ROWS = 200_000


def starting_stride(rows: int) -> int:
    """The start is read off every so-many-th row, which any set of shards can agree on."""
    return rows // STARTING_ROWS + 1


class Loss(ABC):
    kind: ClassVar[int]
    link: Link = "identity"
    longest_step = math.inf
    """In log units. Where curvature vanishes, as for a rare class, Newton's step would overshoot without end."""
    fewest_rows = 20  # for a leaf
    levels = np.empty(0)  # the kernel's parameters
    width = 1.0  # of the parabola in a quantile or Huber loss, at the start
    power = POISSON_POWER  # under a log link, the variance goes with this power of the mean

    def __init__(self, options: BoostingOptions, sample: Outcome, least: float) -> None:
        """`sample` is every `starting_stride`th row, and `least` the smallest target of all."""
        self.target, self.unit, self.least = sample.target, sample.unit, least
        self.metric = options.scoring
        self.custom = CustomLoss(options.loss) if callable(options.loss) else None
        self.start = self.prepare(options, sample)

    @abstractmethod
    def prepare(self, options: BoostingOptions, sample: Outcome) -> np.ndarray:
        """Return the first scores, in the scaled target's units."""

    @abstractmethod
    def of(self, scores: np.ndarray, actual: np.ndarray) -> np.ndarray:
        """(rounds, rows) losses, from (rounds, outputs, rows) scores and the target in the user's units."""

    @property
    def step_unit(self) -> float:
        """What turns the kernel's steps into the model's."""
        return self.unit if self.link in ("identity", "sorted") else 1.0

    @property
    def base(self) -> np.ndarray:
        return self.start + np.log(self.unit) if self.link == "exp" else self.start * self.step_unit


class SquaredError(Loss):
    kind = SQUARED

    def prepare(self, options: BoostingOptions, sample: Outcome) -> np.ndarray:
        return np.array([np.average(sample.values, weights=sample.weights)])

    def of(self, scores: np.ndarray, actual: np.ndarray) -> np.ndarray:
        return (scores[:, 0] - actual) ** 2


class Tweedie(Loss):
    kind, link, longest_step = TWEEDIE, "exp", 1.5

    @staticmethod
    def power_in(options: BoostingOptions) -> float:
        return float(options.tweedie_power)

    def prepare(self, options: BoostingOptions, sample: Outcome) -> np.ndarray:
        mean = np.average(sample.values, weights=sample.weights)
        self.power = self.power_in(options)
        self.levels = np.array([self.power])
        if not is_possible(self.least, self.power) or mean <= 0:
            allows_zero = is_possible(0, self.power)
            needed = "never negative and not all zero" if allows_zero else "always above zero"
            remedy = "" if allows_zero or self.least else " For amounts with zeros, use the tweedie loss."
            raise HornbeamError(
                f"The {family_of(self.power)} loss needs a target that is {needed}, "
                f"and {quote(self.target.name)} is not.{remedy}"
            )
        return np.log([mean])

    def of(self, scores: np.ndarray, actual: np.ndarray) -> np.ndarray:
        return half_deviance(actual, scores[:, 0], self.power)


class Poisson(Tweedie):
    kind = POISSON

    @staticmethod
    def power_in(options: BoostingOptions) -> float:
        return POISSON_POWER


class Gamma(Tweedie):
    @staticmethod
    def power_in(options: BoostingOptions) -> float:
        return GAMMA_POWER


class Quantile(Loss):
    kind = QUANTILE

    def prepare(self, options: BoostingOptions, sample: Outcome) -> np.ndarray:
        self.levels = np.unique(
            np.asarray(options.quantile if options.loss == "quantile" else 0.5, np.float64)
        )
        # A quantile is learnt from the rows beyond it, so a far one needs larger leaves. But where most rows lie
        # in one pile, as zeros do, the few others must still be able to fill several.
        off_the_pile = float(np.mean(sample.values != _quantiles(sample, np.array([0.5])))) or 1.0
        tail = min(self.levels.min(), 1 - self.levels.max())
        self.fewest_rows = max(round(10 / tail * min(2 * off_the_pile, 1)), Loss.fewest_rows)
        if len(self.levels) > 1:
            self.target, self.link = replace(self.target, quantiles=tuple(self.levels.tolist())), "sorted"
        start = _quantiles(sample, self.levels)
        # Rows that tie with the start, such as a pile of zeros, say nothing of how far the others must move.
        distances = np.abs(sample.values - start.mean())
        self.width = _typical(distances[distances > 0]) / 2 if distances.any() else 0.5
        # The pile's rows in a leaf move with the others, by up to a width, and are slow to come back.
        self.width *= min(2 * off_the_pile, 1) ** 0.4
        return start

    def of(self, scores: np.ndarray, actual: np.ndarray) -> np.ndarray:
        levels = self.levels[:, None]
        return np.maximum((actual - scores) * levels, (scores - actual) * (1 - levels)).mean(axis=1)


class Huber(Loss):
    kind = HUBER

    def prepare(self, options: BoostingOptions, sample: Outcome) -> np.ndarray:
        self.levels, start = np.array([options.alpha]), _quantiles(sample, np.array([0.5]))
        distances = np.abs(sample.values - start[0])
        self.width = float(np.quantile(distances, options.alpha) or _typical(distances))
        return start

    def of(self, scores: np.ndarray, actual: np.ndarray) -> np.ndarray:
        distance = np.abs(scores[:, 0] - actual)
        inner = np.minimum(distance, self.width * self.unit)
        return inner * (2 * distance - inner)


class Logistic(Loss):
    kind, link, longest_step = LOGISTIC, "logistic", 4.0

    def prepare(self, options: BoostingOptions, sample: Outcome) -> np.ndarray:
        return np.diff(_log_shares(sample))

    def of(self, scores: np.ndarray, actual: np.ndarray) -> np.ndarray:
        return np.log1p(np.exp(np.minimum(scores[:, 0] * (1 - 2 * actual), 700)))


class Softmax(Loss):
    kind, link, longest_step = SOFTMAX, "softmax", 3.0

    def prepare(self, options: BoostingOptions, sample: Outcome) -> np.ndarray:
        return _log_shares(sample)

    def of(self, scores: np.ndarray, actual: np.ndarray) -> np.ndarray:
        shifted = (scores - scores.max(axis=1, keepdims=True)).astype(np.float32)
        own_class = shifted[:, actual.astype(np.intp), np.arange(len(actual))]
        return np.log(np.exp(shifted).sum(axis=1)) - own_class


class CustomAmount(SquaredError):
    kind = GIVEN

    def of(self, scores: np.ndarray, actual: np.ndarray) -> np.ndarray:
        assert self.custom
        return np.array([self.custom.integrated(actual, own) for own in scores[:, 0]])


class CustomLogistic(Logistic):
    kind = GIVEN


class CustomSoftmax(Softmax):
    kind = GIVEN


AMOUNT_LOSSES: dict[str, type[Loss]] = {
    "squared_error": SquaredError,
    "absolute_error": Quantile,
    "huber": Huber,
    "quantile": Quantile,
    "poisson": Poisson,
    "gamma": Gamma,
    "tweedie": Tweedie,
}


def variance_power(options: object) -> float | None:
    """None unless these are the options of boosting under a log link."""
    if not isinstance(options, BoostingOptions) or not isinstance(options.loss, str):
        return None
    kind = AMOUNT_LOSSES.get(options.loss, Loss)
    return kind.power_in(options) if issubclass(kind, Tweedie) else None


def loss_for(options: BoostingOptions, sample: Outcome, least: float) -> Loss:
    if callable(options.loss):
        for_classes = CustomSoftmax if sample.class_count > 2 else CustomLogistic
        return (for_classes if sample.class_count else CustomAmount)(options, sample, least)
    check_choice("loss", options.loss, ("log_loss",) if sample.class_count else tuple(AMOUNT_LOSSES))
    if sample.class_count:
        return (Softmax if sample.class_count > 2 else Logistic)(options, sample, least)
    return AMOUNT_LOSSES[options.loss or "squared_error"](options, sample, least)


def _log_shares(sample: Outcome) -> np.ndarray:
    sizes = np.bincount(sample.values.astype(np.intp), sample.weights, max(sample.class_count, 2))
    return np.log(np.maximum(sizes, 1e-6 * sizes.sum()) / sizes.sum())


def _quantiles(sample: Outcome, levels: np.ndarray) -> np.ndarray:
    return np.quantile(sample.values, levels, weights=sample.weights, method="inverted_cdf")


def _typical(distances: np.ndarray) -> float:
    """Their mean, with the few largest capped."""
    cap = np.quantile(distances, 0.99) or distances.max()
    return float(np.minimum(distances, cap).mean() or 1.0)
