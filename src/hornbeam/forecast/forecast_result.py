"""A forecast as it is reported."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from ..model.schema import Level
from ..support.description import Block, Charts, Table, Text, View
from ..support.errors import count_of, listing, quote
from ..support.interface import worded
from ..support.results import Result, plain
from ..support.text import number, percent
from .drivers import Driver
from .scores import Score

MOST_ROWS_SHOWN = 60
MOST_SERIES_SHOWN = 20
_TRANSFORMS = {
    "log": "changes in logarithm",
    "rate": "rates of change",
    "difference": "differences",
    "none": "the level itself",
    "ratio": "how the calendar and any inputs move each series from its level",
}


@dataclass(frozen=True, repr=False)
class Forecast(Result):
    target: str
    frequency: str
    season_length: int
    transform: str
    level: float
    total: float  # over the horizon and all series
    total_lower: float
    total_upper: float
    total_before: float  # over as many periods at the end of the history
    estimated_before: float  # the share of those periods that are gaps, for which estimates stand in
    drivers: list[Driver]  # their effects add up to the difference
    baselines: dict[str, list[Level | None]]  # the series that each is used for, in place of the trees
    backtest_origins: int
    backtest: list[Score]
    backtest_coverage: float | None
    periods_since_backtest: int  # that updates have added
    _period_name: str
    _patterned: int  # how many series are forecast as a level and its patterns
    _table: pl.DataFrame
    _history: pl.DataFrame  # series, time, value: of the series that are drawn, with nulls in gaps
    _contrasts: pl.DataFrame  # series, time, and a column for each method

    @property
    def table(self) -> pl.DataFrame:
        return self._table

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"forecast": plain(self._table.to_dicts())}

    @property
    def _series(self) -> int:
        return self._table["series"].n_unique()

    @property
    def _horizon(self) -> int:
        return len(self._table) // self._series

    @property
    def _steps(self) -> str:
        return self._period_name if self._horizon == 1 else count_of(self._horizon, self._period_name)

    @property
    def interval_name(self) -> str:
        return f"{self.level * 100:.6g}% interval"

    def describe(self) -> Iterator[Block]:
        yield Text(self.headline, "headline")
        yield Text(
            "\n".join(filter(None, (self._total_interval(), self._last_step(), self._driver_sentence())))
        )
        yield Text(self.method, "method")
        yield Charts(SeriesPicker(self))
        if (drawn := self._history["series"].n_unique()) < self._series:
            yield View("caption", f"The menu holds the {drawn:,} largest of the {self._series:,} series.")
        yield from self._driver_blocks()
        if self._series > 1 and len(self._table) > MOST_ROWS_SHOWN:
            yield self._totals_table()
        yield self._rows_table()
        yield from self._backtest_blocks()

    @property
    def headline(self) -> str:
        steps, times = self._steps, self._table["time"]
        across = f" across {self._series:,} series" if self._series > 1 else ""
        ends = " to ".join(dict.fromkeys(time_texts(times).gather([0, len(times) - 1])))
        span = "" if times.n_unique() > self._horizon else f" ({ends})"
        change = ""
        if self.total_before > 0 and self.total >= 0:
            share = self.total / self.total_before - 1
            than = f"{abs(share):.1%} {'more' if share > 0 else 'less'} than"
            change = f", {than if abs(share) >= 5e-4 else 'as much as'} in the last {steps}"
            if self.estimated_before:
                change += f", of which {percent(self.estimated_before, 0)} are gaps filled by estimates"
        total = number(self.total, 4)
        return f"{quote(self.target)} is forecast to total {total}{across} in the next {steps}{span}{change}."

    def _total_interval(self) -> str:
        ends = number(self.total_lower, 4), number(self.total_upper, 4)
        return f"The total has a {self.interval_name} of {ends[0]} to {ends[1]}."

    def _last_step(self) -> str:
        if self._series > 1 or self._horizon == 1:
            return ""
        value, lower, upper = (_amount(self._table[name][-1]) for name in ("value", "lower", "upper"))
        last = f"The last {self._period_name} is forecast at {value}"
        return f"{last}, with a {self.interval_name} of {lower} to {upper}."

    def _driver_sentence(self) -> str:
        largest = abs(self.drivers[0].effect)
        main = [
            each for each in self.drivers[:3] if abs(each.effect) > max(largest / 5, 5e-4 * abs(self.total))
        ]
        named = ", ".join(f"{driver_name(each)} ({_signed(each.effect)})" for each in main)
        return named and f"What moves the total most: {named}."

    @property
    def method(self) -> str:
        season = f"a season of {self.season_length}" if self.season_length > 1 else "no season"
        sentences = [f"The data is {self.frequency}, with {season}."]
        by_trees = self._series - sum(map(len, self.baselines.values()))
        if by_trees:
            sentences.append(f"The trees predict {_TRANSFORMS[self.transform]}.")
        if 0 < self._patterned < self._series:
            sentences.append(
                f"For {self._patterned:,} sparse, erratic or short series, they predict ratios to a level."
            )
        for method, names in self.baselines.items():
            which = f"For {listing(names)}" if by_trees or len(self.baselines) > 1 else "Here"
            sentences.append(
                f"{which}, {quote(method)} beat the trees in the backtest, and is used in their place."
            )
        if not self.baselines and any(
            (each.rmse or 0) < (self.backtest[0].rmse or 0) for each in self.backtest
        ):
            sentences.append("A baseline did better in the backtest, but not by enough to replace them.")
        return " ".join(sentences)

    def _driver_blocks(self) -> Iterator[Block]:
        if len(self.drivers) > 1:
            rows = [
                (f"total of the last {self._steps}", number(self.total_before, 4)),
                *((driver_name(each), _signed(each.effect)) for each in self.drivers),
                ("total forecast", number(self.total, 4)),
            ]
            yield Table(rows, caption="What drives the forecast:", marked=[len(rows) - 1])
            yield Charts(DriverChart(self))

    def _totals_table(self) -> Table:
        totals = self._table.group_by("series", maintain_order=True).agg(pl.col("value").sum())
        largest = totals.sort(pl.col("value").abs(), descending=True, maintain_order=True).head(
            MOST_SERIES_SHOWN
        )
        hidden = len(totals) - len(largest)
        return Table(
            [(series, number(total, 4)) for series, total in largest.rows()],
            ("series", "total"),
            "Totals by series, largest first:",
            footnote=f"... and {hidden:,} more series." if hidden else "",
        )

    def _rows_table(self) -> Table:
        shown = self._table.head(MOST_ROWS_SHOWN)
        shown = shown.with_columns(time_texts(shown["time"]))
        rows = [[series, time, *map(_amount, values)] for series, time, *values in shown.rows()]
        first, hidden = int(self._series == 1), len(self._table) - len(shown)
        advice = worded(command="Pass -o FILE or --json for all.", python="The result's `table` has all.")
        return Table(
            [row[first:] for row in rows],
            shown.columns[first:],
            f"The forecast, with its {self.interval_name}{zone_text(self._table['time'])}:",
            left=range(2 - first),
            footnote=f"... and {hidden:,} more rows. {advice}" if hidden else "",
        )

    def _backtest_blocks(self) -> Iterator[Block]:
        if not self.backtest:
            yield Text("The history is too short for a backtest, so the intervals are rough.", "caution")
            return

        def cells(score: Score) -> tuple[str, ...]:
            bias = "n/a" if score.bias is None else f"{score.bias:+.1%}"
            used = (
                "used" if score.series == self._series else f"used for {score.series:,}" * bool(score.series)
            )
            errors = number(score.rmse), number(score.mae), f"{score.mase:.3f}", f"{score.smape:.1f}%"
            return score.method, *errors, bias, used

        coverage = (
            f"Coverage: {percent(self.backtest_coverage)} of these outcomes lie within their {self.interval_name}s, "
            "which were calibrated on them."
        )
        yield Table(
            list(map(cells, self.backtest)),
            ("method", "RMSE", "MAE", "MASE", "sMAPE", "bias", ""),
            f"Backtest from {count_of(self.backtest_origins, 'rolling origin')}:",
            left=(0, 6),
            marked=[place for place, score in enumerate(self.backtest) if score.series],
            footnote="" if self.backtest_coverage is None else coverage,
        )
        if self.periods_since_backtest:
            yield Text(
                "The backtest and the intervals date from the fit, and have not seen the latest "
                f"{count_of(self.periods_since_backtest, self._period_name)}. Fit again to test on the whole history.",
                "caution",
            )


@dataclass(frozen=True)
class SeriesPicker:
    """A part of a forecast that the page draws."""

    forecast: Forecast


@dataclass(frozen=True)
class DriverChart:
    forecast: Forecast


def driver_name(driver: Driver) -> str:
    return quote(driver.name) if driver.is_input else driver.name


def time_texts(times: pl.Series) -> pl.Series:
    """As the local clock shows them."""
    if times.dtype != pl.Datetime:
        return times.cast(pl.String)
    clock = times.dt.replace_time_zone(None)
    for grain, layout in (("1d", "%F"), ("1m", "%F %R"), ("1s", "%F %T")):
        if (clock.dt.truncate(grain) == clock).all():
            return clock.dt.strftime(layout)
    return clock.cast(pl.String)


def zone_text(times: pl.Series) -> str:
    zone = getattr(times.dtype, "time_zone", None)
    return f", by the clock of {zone}" if zone else ""


def _amount(value: float) -> str:
    return number(value, 1 if value % 1 == 0 and abs(value) < 1e15 else 4)


def _signed(value: float) -> str:
    return ("+" if value >= 0 else "-") + number(abs(value))
