"""Charts of forecasts."""

from ...forecast.forecast_result import Forecast
from ..vega import (
    BLUE,
    GREEN,
    ORANGE,
    Spec,
    amount,
    chart,
    charts_of,
    label,
    layer,
    moment,
    with_rows,
)


@charts_of.register
def of_forecast(result: Forecast) -> dict[str, Spec]:
    if result.table["time"].dtype.is_temporal():
        x = moment("time")
    else:
        x = amount("time") | {"axis": {"format": "~f", "tickCount": 5}}
    y = amount("value", result.target)
    kinds = ["history", "forecast", "linear regression", "flat forest"]
    colour = label("method") | {"scale": {"domain": kinds, "range": ["#333333", BLUE, GREEN, ORANGE]}}
    dashes = label("method") | {"scale": {"domain": kinds, "range": [[1, 0], [1, 0], [6, 3], [2, 2]]}}
    lines = layer("line", {"strokeWidth": 1.8}, x=x, y=y, color=colour, strokeDash=dashes)
    band = layer("area", {"opacity": 0.18}, x=x, y=y | {"field": "lower"}, y2={"field": "upper"})
    charts = {}
    for name in result._history["series"].unique(maintain_order=True):
        history, future, contrasts = (
            frame.filter(frame["series"].eq_missing(name)).to_dicts()
            for frame in (result._history, result.table, result._contrasts)
        )
        rows = [
            *(row | {"method": "history"} for row in history),
            *contrasts,
            *(row | {"method": "forecast"} for row in future),
        ]
        charts[str(name)] = chart(str(name), rows, with_rows(band, future), lines, height=300)
    return charts
