"""Charts of forecasts."""

from typing import Any

import polars as pl

from ...forecast.forecast_result import (
    DriverChart,
    Forecast,
    SeriesPicker,
    driver_name,
    time_texts,
    zone_text,
)
from ..labels import shortened_apart
from ..vega import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    ROW_HEIGHT,
    Spec,
    amount,
    chart,
    charts_of,
    label,
    layer,
    moment,
    wrapped,
)

KINDS = {"history": (GREY, [1, 0]), "forecast": (BLUE, [1, 0])}
CONTRASTS = {"linear regression": (GREEN, [6, 3]), "flat forest": (ORANGE, [2, 2])}
MOST_MARKED_STEPS = 31
LONGEST_LABEL = 36


@charts_of.register
def of_forecast(result: Forecast) -> dict[str, Spec]:
    """A chart for each series, under its name, and one of the drivers."""
    charts = {
        str(name): series_chart(result, str(name), rows.to_dicts()) for name, rows in rows_by_series(result)
    }
    return of_drivers(DriverChart(result)) | charts


def rows_by_series(result: Forecast) -> list[tuple[Any, pl.DataFrame]]:
    history, keys = result._history, ["series", "time"]
    drawn = result.table.join(
        history.select("series").unique(), "series", "semi", nulls_equal=True, maintain_order="left"
    )
    contrasts = result._contrasts.unpivot(index=keys, variable_name="kind")
    rows = pl.concat(
        [
            history.with_columns(kind=pl.lit("history")),
            *([contrasts] if len(contrasts) else []),
            drawn.with_columns(kind=pl.lit("forecast")),
        ],
        how="diagonal",
    )
    times, value = rows["time"], pl.col("value")
    if times.dtype.is_temporal():
        # The local clock's reading, drawn on a UTC axis, is the same in every reader's zone.
        times = times.cast(pl.Datetime("ms")) if times.dtype == pl.Date else times.dt.replace_time_zone(None)
        times = times.dt.epoch("ms")
    # A line needs two points, so a lone value gets a mark; so does a forecast's end, or each of a few steps.
    is_alone = value.shift(1).is_null() & value.shift(-1).is_null()
    is_ahead, is_few = pl.col("kind") == "forecast", pl.len() <= MOST_MARKED_STEPS
    rows = rows.with_columns(
        when=time_texts(rows["time"]),
        time=times,
        marked=(is_alone | (is_ahead & (is_few | value.shift(-1).is_null()))).over("series", "kind"),
    ).with_columns(pl.col("value", "lower", "upper").round_sig_figs(7))
    parts = rows.partition_by("series", as_dict=True, include_key=False)
    return [(name, part) for (name,), part in parts.items()]


def series_chart(result: Forecast, title: str, rows: list[dict[str, Any]]) -> Spec:
    times = result.table["time"]
    if times.dtype.is_temporal():
        x = moment("time") | {"title": zone_text(times).removeprefix(", ") or None}
    else:
        x = amount("time") | {"axis": {"format": "~f", "tickCount": 5}}
    y = amount("value", result.target)
    kinds = KINDS | (CONTRASTS if len(result._contrasts) else {})
    colours, dashes = zip(*kinds.values(), strict=True)
    colour = label("kind") | {"scale": {"domain": list(kinds), "range": colours}}
    dash = label("kind") | {"scale": {"domain": list(kinds), "range": dashes}}
    tips: Any = [
        {"field": "when", "title": "time"},
        {"field": "kind", "title": "of"},
        *({"field": name, "type": "quantitative", "format": ",.5~r"} for name in ("value", "lower", "upper")),
    ]
    bounds = {"x": x, "y": y | {"field": "lower"}, "y2": {"field": "upper"}, "tooltip": tips}
    band = layer("area", {"opacity": 0.18}, **bounds)
    bar = layer("rule", {"opacity": 0.4, "strokeWidth": 8, "color": BLUE}, **bounds)
    line = {"strokeWidth": 1.8, "invalid": "break-paths-filter-domains"}
    is_forecast = "datum.kind == 'forecast'"
    layers = [
        (band if result._horizon > 1 else bar) | {"transform": [{"filter": is_forecast}]},
        layer("line", line, x=x, y=y, color=colour, strokeDash=dash, tooltip=tips[:3]),
        layer("circle", {"size": 30, "opacity": 1}, x=x, y=y, color=colour, tooltip=tips)
        | {"transform": [{"filter": "datum.marked"}]},
    ]
    return chart(title, rows, *layers, height=300, note=f"Shaded: the {result.interval_name}")


@charts_of.register
def of_picker(picker: SeriesPicker) -> dict[str, Spec]:
    """One chart, with a menu of the series."""
    result = picker.forecast
    names, parts = zip(*rows_by_series(result), strict=True)
    if len(names) == 1:
        return {"forecast": series_chart(result, str(names[0]), parts[0].to_dicts())}
    used = {name: f", by {method}" for method, each in result.baselines.items() for name in each}
    places = list(range(len(names)))
    short = shortened_apart(map(str, names), LONGEST_LABEL)
    labels = [short[str(name)] for name in names]
    menu = {"input": "select", "name": "Series ", "options": places, "labels": labels}
    packed = [{"place": place} | part.to_dict(as_series=False) for place, part in enumerate(parts)]
    titles = [wrapped(f"{name}{used.get(name, '')}") for name in names]
    spec = series_chart(result, "", packed)
    picking = {
        "title": spec["title"] | {"text": {"expr": "titles[picked]"}},
        "params": [{"name": "picked", "value": 0, "bind": menu}, {"name": "titles", "value": titles}],
        "transform": [{"filter": "datum.place == picked"}, {"flatten": parts[0].columns}],
    }
    return {"forecast": spec | picking}


@charts_of.register
def of_drivers(drivers: DriverChart) -> dict[str, Spec]:
    result = drivers.forecast
    rows = [{"driver": driver_name(each), "effect": each.effect} for each in result.drivers]
    colour = {"condition": {"test": "datum.effect < 0", "value": ORANGE}, "value": BLUE}
    x = amount("effect", f"effect on the total of {result.target}", zero=True)
    bars = layer("bar", x=x, y=label("driver"), color=colour)
    return {"drivers": chart("What moves the total", rows, bars, height=ROW_HEIGHT * len(rows) + 30)}
