"""`hornbeam forecast`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from ...support.errors import HornbeamError, listing, quote
from ...support.files import is_standard_output
from ...support.interface import option
from ..options import Data, Output, Reading, given
from ..outputs import check_distinct, check_model_output, check_output
from ..terminal import show

if TYPE_CHECKING:
    from ...forecast.forecaster import Forecaster

Period = Literal["hour", "day", "week", "month", "quarter", "year", "step"]


def forecast(
    data: Data,
    reading: Reading,
    output: Output,
    target: Annotated[str | None, Option(metavar="COL", help="The column to forecast.")] = None,
    horizon: Annotated[int | None, Option(min=1, metavar="H", help="How many steps to forecast.")] = None,
    time: Annotated[
        list[str] | None,
        Option(
            metavar="COL",
            help="The dates or periods; repeat it for a year and a month. By default, what looks like them.",
        ),
    ] = None,
    series: Annotated[str | None, Option(metavar="COL", help="The column that tells series apart.")] = None,
    inputs: Annotated[
        list[str] | None,
        Option(
            "--input", metavar="COL", help="A column known ahead, in future rows with no target. Repeatable."
        ),
    ] = None,
    holidays: Annotated[
        str | None, Option(metavar="COUNTRY", help="Allow for its public holidays, such as US or DE-BY.")
    ] = None,
    sum_by: Annotated[
        Period | None, Option(help="Add the rows up by this period, as for transactions.")
    ] = None,
    gaps: Annotated[
        Literal["auto", "zero", "missing"] | None, Option(help="What a period with no row means.")
    ] = None,
    time_zone: Annotated[
        str | None,
        Option(metavar="ZONE", help="The local clock, such as Europe/Berlin. By default, the data's."),
    ] = None,
    season_length: Annotated[
        int | None, Option(min=1, metavar="N", help="Steps in a season. By default it follows the frequency.")
    ] = None,
    transform: Annotated[
        Literal["auto", "difference", "rate", "log", "none"] | None, Option(help="What the trees predict.")
    ] = None,
    level: Annotated[
        float | None,
        Option(metavar="SHARE", help="The share of outcomes that intervals should hold; 0.9 by default."),
    ] = None,
    model: Annotated[
        Path | None,
        Option(metavar="FILE", help="Add DATA to a saved forecaster's history, and use its trees."),
    ] = None,
    save: Annotated[
        Path | None, Option(metavar="FILE", help="Save the forecaster, with its history.")
    ] = None,
    out: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="Also write the forecast as CSV or Parquet."),
    ] = None,
) -> None:
    """Forecast one series or many, and show a backtest beside simple baselines."""
    from ...forecast.forecaster import Forecaster
    from ...tables.writing import write_table

    check_output(out, data, model)
    check_model_output(save, data, model)
    check_distinct({"--save": save, "-o": out})
    settings = given(season_length=season_length, level=level, transform=transform, holidays=holidays)
    layout = given(
        target=target, time=time, series=series, inputs=inputs, sum_by=sum_by, gaps=gaps, time_zone=time_zone
    )
    if model:
        forecaster = _saved(model, settings | layout).update(data, **given(reading))
    elif target is None or horizon is None:
        raise HornbeamError("Pass --target COL and --horizon H, or a saved forecaster with --model FILE.")
    else:
        forecaster = Forecaster(horizon=horizon, **settings).fit(data, **layout, **given(reading))
    result = forecaster.forecast(horizon or forecaster.backtest_.horizon)
    if save:
        forecaster.save(save)
    if out:
        write_table([result.table], str(out))
    if not is_standard_output(out):
        show(result, output)


def _saved(path: Path, options: dict[str, Any]) -> "Forecaster":
    """The options of the first run may be repeated, but not changed."""
    from ...forecast.forecaster import Forecaster

    forecaster = Forecaster.load(path)
    if changed := forecaster.differs_from(options):
        names = [option("input" if name == "inputs" else name) for name in changed]
        raise HornbeamError(
            f"{quote(path)} was fitted with another {listing(names)}. Leave that out, or fit again without --model."
        )
    return forecaster
