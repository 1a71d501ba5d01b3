"""Everything that a saved model holds."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ..support.errors import HornbeamError
from .calibration import Calibration
from .decision import GroupThresholds, decide
from .ensemble import Ensemble
from .outputs import Link, Outputs, Slopes
from .schema import Schema, Target
from .terms import Additive
from .training_summary import TrainingSummary

Method = Literal["tree", "forest", "extra_trees", "boosting", "additive", "scorecard"]
UNNAMED = ""
"""An exposure that came as values, and not as a column."""


@dataclass(frozen=True, eq=False)
class Model:
    method: Method
    schema: Schema
    target: Target
    ensemble: Ensemble
    importances: np.ndarray  # each column's share of the gain
    link: Link = "identity"
    slopes: Slopes = field(default_factory=Slopes)
    parameters: dict[str, Any] = field(default_factory=dict)  # as asked for
    tuned: dict[str, Any] = field(default_factory=dict)  # as the data chose them
    thresholds: GroupThresholds | None = None
    calibration: Calibration | None = None
    spread: Ensemble | None = None  # for intervals: the logarithm of a row's typical error
    curve: list[float] = field(default_factory=list)  # boosting's validation loss after each round
    summary: TrainingSummary | None = None  # for telling that new rows have shifted
    reading: dict[str, Any] = field(default_factory=dict)  # how the training file spelt its cells
    variance_power: float = 1.0  # under a log link, that of the deviance: 1 for Poisson, 2 for gamma
    exposure: str | None = None  # if the trees give a rate: the column that multiplies it, or UNNAMED
    scales: tuple[float, ...] = ()  # boosting's, so that a warm start rounds as one fit would; not saved
    additive: Additive | None = None  # the same terms as the trees, as tables

    @cached_property
    def outputs(self) -> Outputs:
        return Outputs(self.target, self.link)

    def decide(self, shares: np.ndarray) -> np.ndarray:
        """Class numbers, by the saved threshold if there is one."""
        return decide(shares, self.thresholds, self.target.positive)

    def require_no_exposure(self, feature: str) -> None:
        if self.exposure is not None:
            raise HornbeamError(
                f"{feature} are not given for a model with exposure. Fit with it as an input instead."
            )

    @property
    def levels(self) -> tuple[float, ...]:
        """The quantiles that it predicts, if it does."""
        if self.target.quantiles or self.parameters.get("loss") != "quantile":
            return self.target.quantiles
        asked = self.parameters.get("quantile") or self.parameters.get("alpha", 0.9)
        return (float(np.ravel(asked)[0]),)
