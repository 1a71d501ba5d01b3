"""What every evaluation holds, and the measures of numeric predictions, as they are reported."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ..support.description import Block, Charts, Table, Text
from ..support.errors import quote
from ..support.results import Result
from ..support.text import is_defined, number, percent

NO_ERRORS = (
    "No errors at all. That is rare in real data, and likely a leak: check whether an input holds the answer."
)


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    target: str
    rows: int
    likely_leak: bool
    _spread: dict[str, float] = field(default_factory=dict, kw_only=True)  # standard errors to show

    @property
    def headline(self) -> str:
        raise NotImplementedError

    @property
    def cautions(self) -> list[str]:
        return [NO_ERRORS] if self.likely_leak else []

    def _noted(self, measure: str, note: str = "") -> str:
        """A measure's note in a table, after its standard error if that is known."""
        if not is_defined(spread := self._spread.get(measure)):
            return note
        return f"\u00b1{number(spread, 2)} (standard error); {note}".removesuffix("; ")

    def details(self) -> Iterator[Block]:
        """The tables and charts below the headline."""
        raise NotImplementedError

    def in_brief(self) -> dict[str, str]:
        """The main measures by heading, for a row in a table of periods or groups."""
        raise NotImplementedError

    def describe(self, basis: str = "") -> Iterator[Block]:
        """`basis` says what was measured, and on which rows."""
        yield Text(self.headline, "headline")
        yield Text(basis or f"Measured on {self.rows:,} rows.")
        yield from (Text(caution, "caution") for caution in self.cautions)
        yield from self.details()

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"findings": [self.headline, *self.cautions]}


@dataclass(frozen=True)
class QuantileScore:
    quantile: float
    at_or_below: float  # the share of outcomes, which should be near `quantile`
    pinball_loss: float


@dataclass(frozen=True, repr=False)
class RegressionMetrics(Evaluation):
    mae: float
    rmse: float
    r2: float
    bias: float
    baseline_mae: float
    mean: float  # of the outcomes
    quantiles: list[QuantileScore] = field(default_factory=list)
    _curve: dict[str, list[float]] = field(default_factory=dict)

    @property
    def headline(self) -> str:
        return (
            f"The model misses {quote(self.target)} by {number(self.mae)} on average; "
            f"always giving the median misses by {number(self.baseline_mae)}."
        )

    def details(self) -> Iterator[Block]:
        rows = [
            (
                "MAE",
                number(self.mae, 4),
                self._noted("mae", f"always the median: {number(self.baseline_mae, 4)}"),
            ),
            ("RMSE", number(self.rmse, 4), ""),
            ("R\u00b2", number(self.r2), self._noted("r2")),
            ("bias", number(self.bias), "predicted minus actual"),
        ]
        for each in self.quantiles:
            note = f"of outcomes at or below it; pinball loss {number(each.pinball_loss, 4)}"
            rows.append((f"quantile {each.quantile:g}", percent(each.at_or_below), note))
        yield Table(rows, left=(0, 2))
        yield Charts(self)

    def in_brief(self) -> dict[str, str]:
        figures = {
            "mean": self.mean,
            "bias": self.bias,
            "MAE": self.mae,
            "RMSE": self.rmse,
            "R\u00b2": self.r2,
        }
        held = {f"quantile {each.quantile:g}": percent(each.at_or_below) for each in self.quantiles}
        return {name: number(value) for name, value in figures.items()} | held
