"""The measures of a model with a log link: its deviance, and whether its predictions add up."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np

from ..support.description import Block, Table
from ..support.errors import quote
from ..support.text import is_defined, number, percent
from .deviance import GAMMA_POWER, POISSON_POWER, TINY, family_of, half_deviance, is_possible
from .measures import RegressionMetrics
from .statistics import share_of


@dataclass(frozen=True, repr=False, kw_only=True)
class TotalsMetrics(RegressionMetrics):
    variance_power: float
    deviance: float  # the mean; undefined if an outcome is one that the loss rules out
    baseline_deviance: float  # of one rate for all rows
    predicted_total: float
    actual_total: float
    total_error: float  # the standard error of their difference

    @property
    def _family(self) -> str:
        return family_of(self.variance_power)

    @property
    def headline(self) -> str:
        totals = (
            f"The model predicts a total {quote(self.target)} of {number(self.predicted_total, 5)} "
            f"where there was {number(self.actual_total, 5)}."
        )
        saved = 1 - share_of(self.deviance, self.baseline_deviance)
        if not is_defined(saved):
            return totals
        side = "below" if saved >= 0 else "above"
        return f"{totals} Its {self._family} deviance is {percent(abs(saved))} {side} that of one rate for all rows."

    @property
    def cautions(self) -> list[str]:
        ruled_out = f"Some outcomes are too low for the {self._family} loss, so they have no deviance."
        return super().cautions + ([] if is_defined(self.deviance) else [ruled_out])

    def details(self) -> Iterator[Block]:
        chance = percent(share_of(2 * self.total_error, self.actual_total))
        ratio = percent(share_of(self.predicted_total, self.actual_total))
        power = f" ({self.variance_power:g})" if POISSON_POWER < self.variance_power < GAMMA_POWER else ""
        baseline = f"one rate for all rows: {number(self.baseline_deviance, 4)}"
        rows = [
            (f"{self._family}{power} deviance", number(self.deviance, 4), baseline),
            ("actual total", number(self.actual_total, 5), ""),
            (
                "predicted total",
                number(self.predicted_total, 5),
                f"{ratio} of it; chance explains up to {chance} either way",
            ),
        ]
        yield Table(rows, left=(0, 2))
        yield from super().details()

    def in_brief(self) -> dict[str, str]:
        return {
            "actual total": number(self.actual_total, 5),
            "predicted total": number(self.predicted_total, 5),
            "deviance": number(self.deviance),
            "MAE": number(self.mae),
        }


def with_totals(
    metrics: RegressionMetrics,
    power: float,
    actual: np.ndarray,
    predicted: np.ndarray,
    weights: np.ndarray | None,
    exposure: np.ndarray | None,
) -> TotalsMetrics:
    """`predicted` is already multiplied by any exposure."""
    weights, exposure = (np.ones(len(actual)) if each is None else each for each in (weights, exposure))

    def deviance(means: np.ndarray) -> float:
        if not is_possible(actual.min(), power):
            return math.nan
        return 2 * float(
            np.average(half_deviance(actual, np.log(np.maximum(means, TINY)), power), weights=weights)
        )

    return TotalsMetrics(
        **{field.name: getattr(metrics, field.name) for field in fields(metrics)},
        variance_power=power,
        deviance=deviance(predicted),
        baseline_deviance=deviance(exposure * (weights @ actual) / (weights @ exposure)),
        predicted_total=float(weights @ predicted),
        actual_total=float(weights @ actual),
        total_error=math.sqrt(len(actual)) * float(np.std(weights * (actual - predicted))),
    )
