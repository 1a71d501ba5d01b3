"""A fit as it is reported."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..explain.importance import Importances
from ..fairness.audit_result import Audit
from ..fairness.threshold_choice import ThresholdChoice
from ..fairness.trade_off import TradeOff, thresholds_text
from ..metrics.evaluation import Evaluation
from ..metrics.weighted import WeightedClasses
from ..model.fitted import Model
from ..screening.verdicts import ColumnCheck, Screening
from ..support.description import Block, Text
from ..support.errors import count_of, quote
from ..support.results import Result
from .drivers import Drivers
from .weighting import describe_measures

BEFORE_THRESHOLDS = (
    "These measures and the audit decide by the likeliest class. The saved thresholds by group come last."
)
NAMES = {
    "tree": "a tree",
    "forest": "a forest",
    "boosting": "a boosted model",
    "additive": "an additive model",
    "scorecard": "a scorecard",
}


class HeldOut(NamedTuple):
    """The rows that a fit was measured on, and what it predicted for them."""

    rows: np.ndarray
    actual: np.ndarray
    outcomes: np.ndarray
    weights: np.ndarray | None = None


@dataclass(frozen=True, repr=False)
class Fit(Result):
    target: str
    model: str
    rows: int
    columns: list[str]
    trees: int
    nodes: int
    tuned: dict[str, Any]
    measured_on: str
    metrics: Evaluation
    spread: dict[str, float]  # the standard errors of the main measures
    importances: Importances
    left_out: list[ColumnCheck]
    suspects: list[ColumnCheck]
    _model: Model
    _sample: np.ndarray
    _held_out: HeldOut
    audit: Audit | None = None
    trade_off: TradeOff | None = None
    thresholds: dict[str, float] | None = None
    threshold_choice: ThresholdChoice | None = None
    weight: str | None = None  # the names of those columns
    exposure: str | None = None
    weighted: WeightedClasses | None = None  # for amounts, `metrics` itself is weighted

    @property
    def _drivers(self) -> Drivers:
        return Drivers(self._model, self._sample, self.importances)

    @property
    def headline(self) -> str:
        size = count_of(self.nodes, "node") if self.trees == 1 else f"{self.trees:,} trees"
        if additive := self._model.additive:
            size = count_of(len(additive.terms), "term")
        target = self._model.target
        outcome = f" = {quote(target.classes[target.positive])}" if len(target.classes) == 2 else ""
        per = f" per unit of {quote(self.exposure)}" if self.exposure else ""
        return (
            f"Fitted {NAMES[self.model]} of {size} for {quote(self.target)}{outcome}{per}, on "
            f"{count_of(self.rows, 'row')} and {count_of(len(self.columns), 'column')}."
        )

    def describe(self) -> Iterator[Block]:
        yield from Screening(self.left_out, self.suspects).describe()
        heading = f"{self.headline}\nMeasured on {self.measured_on}"
        yield from describe_measures(
            heading, replace(self.metrics, _spread=self.spread), self.weight, self.weighted
        )
        if self.trade_off:
            yield Text(BEFORE_THRESHOLDS, "caution")
        if self.threshold_choice:
            yield from self.threshold_choice.describe()
        yield from self._drivers.describe()
        for part in (self.audit, self.trade_off):
            yield from part.describe() if part else ()
        if self.trade_off and self._model.thresholds:
            yield Text(thresholds_text(self._model.thresholds))
