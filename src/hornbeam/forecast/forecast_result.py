"""A forecast as it is reported."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from ..support.errors import count_of, quote
from ..support.results import Result, plain
from ..support.text import number, paragraphs, percent, text_table
from .backtest import Score

MOST_ROWS_SHOWN = 60
_TRANSFORMS = {
    "log": "changes in logarithm",
    "rate": "rates of change",
    "difference": "differences",
    "none": "the level itself",
}


@dataclass(frozen=True, repr=False)
class Forecast(Result):
    target: str
    frequency: str
    season_length: int
    transform: str
    level: float
    backtest_origins: int
    backtest: list[Score]
    _table: pl.DataFrame
    _history: pl.DataFrame  # series, time, value: of the first few series
    _contrasts: pl.DataFrame  # series, time, method, value

    @property
    def table(self) -> pl.DataFrame:
        return self._table

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"forecast": plain(self._table.to_dicts())}

    @property
    def headline(self) -> str:
        count = self._table["series"].n_unique()
        last = self._table.row(-1, named=True)
        if count > 1:
            return (
                f"Forecasts of {quote(self.target)} for {count:,} series, "
                f"{count_of(len(self._table) // count, 'step')} ahead."
            )
        value, lower, upper = (number(last[name], 4) for name in ("value", "lower", "upper"))
        return (
            f"{quote(self.target)} is forecast at {value} for {last['time']}, "
            f"with a {percent(self.level, 0)} interval of {lower} to {upper}."
        )

    @property
    def method(self) -> str:
        season = f"a season of {self.season_length}" if self.season_length > 1 else "no season"
        sentences = [f"The data is {self.frequency}, with {season}."]
        if not self.backtest or self.backtest[0].series:
            sentences.append(f"The trees predict {_TRANSFORMS[self.transform]}.")
        rivals = [score for score in self.backtest[1:] if score.series]
        sentences += [
            f"The {score.method} clearly beat the trees in the backtest, and is used for {score.series:,} series."
            for score in rivals
        ]
        if not rivals and any(score.mase < self.backtest[0].mase for score in self.backtest):
            sentences.append("A baseline did better in the backtest, but not by enough to replace them.")
        return " ".join(sentences)

    def __str__(self) -> str:
        return paragraphs(f"{self.headline}\n{self.method}", self._rows_text(), self._backtest_text())

    def _rows_text(self) -> str:
        rows = [self._table.columns]
        for series, time, *values in self._table.head(MOST_ROWS_SHOWN).rows():
            rows.append([str(series), str(time), *(number(value, 4) for value in values)])
        if self._table["series"].n_unique() == 1:
            text = text_table([row[1:] for row in rows], (0,))
        else:
            text = text_table(rows, (0, 1))
        hidden = len(self._table) - MOST_ROWS_SHOWN
        if hidden > 0:
            text += f"\n  ... and {hidden:,} more rows. Pass -o FILE or --json for all."
        return text

    def _backtest_text(self) -> str:
        if not self.backtest:
            return "The history is too short for a backtest, so the intervals are rough."
        rows = [("method", "MAE", "MASE", "sMAPE", "")]
        for score in self.backtest:
            mark = "used" if score.series else ""
            rows.append((score.method, number(score.mae), f"{score.mase:.3f}", f"{score.smape:.1f}%", mark))
        return f"Backtest from {count_of(self.backtest_origins, 'rolling origin')}:\n{text_table(rows)}"
