"""`hornbeam forecast`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from ..options import (
    Data,
    Output,
    Reading,
    Target,
    check_output,
    given,
)
from ..terminal import show


def forecast(
    data: Data,
    target: Target,
    horizon: Annotated[
        int, Option(min=1, metavar="H", help="How many steps to forecast.", show_default=False)
    ],
    reading: Reading,
    output: Output,
    time: Annotated[
        str | None,
        Option(metavar="COL", help="The dates or periods. By default, the only column that looks like them."),
    ] = None,
    series: Annotated[str | None, Option(metavar="COL", help="The column that tells series apart.")] = None,
    inputs: Annotated[
        list[str] | None,
        Option(
            "--input", metavar="COL", help="A column known ahead, in future rows with no target. Repeatable."
        ),
    ] = None,
    season_length: Annotated[
        int | None, Option(min=1, metavar="N", help="Steps in a season. By default it follows the frequency.")
    ] = None,
    transform: Annotated[
        Literal["auto", "difference", "rate", "log", "none"], Option(help="What the trees predict.")
    ] = "auto",
    level: Annotated[
        float, Option(metavar="SHARE", help="The share of outcomes that intervals should hold.")
    ] = 0.9,
    out: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="Also write the forecast as CSV or Parquet."),
    ] = None,
) -> None:
    """Forecast one series or many, and show a backtest beside simple baselines."""
    from ...forecast.forecaster import Forecaster
    from ...tables.writing import write_table

    check_output(out, data)
    forecaster = Forecaster(season_length, level, horizon=horizon, transform=transform)
    forecaster.fit(data, target=target, time=time, series=series, inputs=inputs or (), **given(reading))
    result = forecaster.forecast(horizon)
    if out:
        write_table([result.table], str(out))
    if str(out) != "-":
        show(result, output)
