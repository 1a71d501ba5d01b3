"""The measures of predicted classes, as they are reported."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..model.schema import Level
from ..support.description import Block, Charts, Table, Text, View
from ..support.errors import count_of, quote
from ..support.interface import option, worded
from ..support.text import is_defined, number, percent
from .calibration import Calibration
from .confusion import describe_confusions
from .measures import Evaluation
from .ranking import Gain

RARE = 0.25
"""Up to this share of rows, accuracy says little about a class, and the ranking leads."""
LEADING_SHARE = 0.1
ALMOST_NOBODY = 0.25
"""A selection smaller than this share of the cases could not find most of them even if it made no error."""

Curve = list[dict[str, float]]


def selects_almost_nobody(selected: float, cases: float) -> bool:
    return selected < ALMOST_NOBODY * cases


@dataclass(frozen=True)
class Errors:
    count: int
    rate: float  # of the rows that could have had this error
    share_of_errors: float

    def cells(self, among: str) -> tuple[str, str]:
        note = f"{percent(self.rate)} of actual {among}, {percent(self.share_of_errors)} of all errors"
        return f"{self.count:,}", note


@dataclass(frozen=True, repr=False)
class ClassificationMetrics(Evaluation):
    """With more than two classes, precision, recall and AUC are means over one class against the rest."""

    classes: tuple[Level, ...]
    confusion: np.ndarray  # actual by predicted
    accuracy: float
    baseline_accuracy: float
    predicted_shares: np.ndarray
    precision: float
    recall: float
    auc: float = math.nan
    log_loss: float = math.nan
    brier: float = math.nan
    calibration: Calibration | None = None
    # For two classes:
    positive: Level | None = None
    base_rate: float | None = None
    threshold: float | None = None  # where one decided for all rows
    predicted_positive: float | None = None
    predicted_negative: float | None = None
    false_positives: Errors | None = None
    false_negatives: Errors | None = None
    cost: float | None = None  # of the errors, for each row, where the model has costs
    average_precision: float | None = None
    gains: list[Gain] = field(default_factory=list)
    _costs: tuple[float, ...] = (1, 1)  # as in `COSTS`
    _is_likeliest: bool = False  # whether each row got its likeliest class
    _curves: dict[str, Curve] = field(default_factory=dict)
    _sweep: dict[str, Any] | None = None  # counts at other thresholds

    @property
    def _leading_gain(self) -> Gain | None:
        return next((gain for gain in self.gains if gain.top == LEADING_SHARE), None)

    @property
    def _ranking_leads(self) -> bool:
        """A threshold gives up accuracy on purpose, so that says little then too."""
        return bool(self.gains) and (self.threshold is not None or (self.base_rate or 0) <= RARE)

    @property
    def headline(self) -> str:
        if self._ranking_leads and (gain := self._leading_gain):
            return (
                f"The top {gain.top:.0%} of rows by probability hold {percent(gain.recall, 0)} of the "
                f"{quote(self.positive)} cases: {percent(gain.precision)} of them are {quote(self.positive)}, "
                f"{gain.lift:.1f} times the base rate of {percent(self.base_rate)}."
            )
        return (
            f"The model gets {quote(self.target)} right in {percent(self.accuracy)} of rows; "
            f"always naming the majority gets {percent(self.baseline_accuracy)}."
        )

    @property
    def cautions(self) -> list[str]:
        cautions = super().cautions
        if self.base_rate is None or self.predicted_positive is None:
            return cautions
        if self._is_likeliest and selects_almost_nobody(self.predicted_positive, self.base_rate):
            selected = round(self.predicted_positive * self.rows)
            advice = worded(
                command="Choose a threshold with fit --false-negative-cost or --threshold, "
                "or take the likeliest rows with predict --top.",
                python="Choose a lower threshold on the probabilities, or take the likeliest rows.",
            )
            cautions.append(
                f"The likeliest class selects almost nobody: {quote(self.positive)} is predicted for {selected:,} of "
                f"{count_of(self.rows, 'row')}. {advice}"
            )
        if 1 - RARE <= self.base_rate < 1:
            rare = self.classes[1 - self.classes.index(self.positive)]
            cautions.append(
                f"These figures speak of {quote(self.positive)}, which is {percent(self.base_rate)} of rows. "
                f"To see how well the rare class is found, pass {option('positive', rare)}."
            )
        return cautions

    def details(self) -> Iterator[Block]:
        parts = [self._probabilities(), self._decisions()]
        for part in parts if self._ranking_leads else reversed(parts):
            yield from part
        if self._sweep:
            yield View("threshold", self._sweep | {"costs": self._costs})

    def _probabilities(self) -> Iterator[Block]:
        if not self.calibration:
            return
        yield self._gains_table()
        averaged, summed = (
            ("", "") if len(self.classes) == 2 else ("mean over classes", "summed over classes")
        )
        rows = [
            ("AUC", number(self.auc), self._noted("auc", averaged)),
            ("log loss", number(self.log_loss), self._noted("log_loss")),
            ("Brier score", number(self.brier), summed),
        ]
        if is_defined(self.average_precision):
            chance = f"a random order: {number(self.base_rate)}"
            rows.insert(0, ("average precision", number(self.average_precision), chance))
        yield Table(rows, left=(0, 2))
        came_true = "were of the likeliest class" if self.positive is None else f"were {quote(self.positive)}"
        yield Text(self.calibration.sentence(came_true))
        yield Charts(self)

    def _gains_table(self) -> Table:
        rows = [
            (
                f"{gain.top:.0%}",
                f"{gain.rows:,}",
                f"{gain.caught:,.0f}",
                percent(gain.recall),
                percent(gain.precision),
                f"{gain.lift:.1f}x",
                number(gain.threshold),
            )
            for gain in self.gains
        ]
        head = ("top", "rows", "cases caught", "of all cases", "precision", "lift", "from probability")
        return Table(rows, head, f"The rows that are likeliest to be {quote(self.positive)}:", left=())

    def _decisions(self) -> Iterator[Block]:
        caption = "Predicting the likeliest class:" if self._is_likeliest else "The decisions:"
        if self.threshold is not None:
            caption = f"Predicting {quote(self.positive)} from a probability of {self.threshold:g}:"
        yield from describe_confusions(self.classes, self.confusion, caption)
        majority = f"always the majority class: {percent(self.baseline_accuracy)}"
        rows, averaged = [("accuracy", percent(self.accuracy), majority)], "mean over classes"
        if self.false_positives and self.false_negatives:
            averaged = ""
            rows += [
                (
                    "predicted positive",
                    percent(self.predicted_positive),
                    f"positive means {quote(self.positive)}",
                ),
                ("predicted negative", percent(self.predicted_negative), ""),
                ("false positives", *self.false_positives.cells(among="negatives")),
                ("false negatives", *self.false_negatives.cells(among="positives")),
            ]
        if self.cost is not None:
            prices = "a false negative costs {:,g}, a false positive {:,g}".format(*self._costs)
            rows.append(("cost per row", number(self.cost), prices))
        rows += [("precision", percent(self.precision), averaged), ("recall", percent(self.recall), averaged)]
        yield Table(rows, left=(0, 2))

    def in_brief(self) -> dict[str, str]:
        decisions = {"precision": percent(self.precision), "recall": percent(self.recall)}
        if self.positive is None or not self.calibration:
            scores = {"AUC": number(self.auc), "log loss": number(self.log_loss)}
            return {"accuracy": percent(self.accuracy)} | decisions | scores
        gain = self._leading_gain
        return {
            "base rate": percent(self.base_rate),
            "expected": percent(self.calibration.mean_probability),
            "AUC": number(self.auc),
            "avg. precision": number(self.average_precision),
            f"top {LEADING_SHARE:.0%} catches": percent(gain.recall if gain else None),
            "selected": percent(self.predicted_positive),
        } | decisions
