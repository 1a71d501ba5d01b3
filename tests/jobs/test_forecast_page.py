"""A forecast's page, in a browser that is in another time zone than the data."""

import numpy as np
import pandas as pd
import pytest

import hornbeam as hb
from hornbeam.forecast import projection

HOSTILE = "</script><img src=x>"


def drawn(page, mark):
    """The data behind each mark of one kind in the first chart."""
    marks = page.locator("figure").first.locator(f"g.mark-{mark}.role-mark > *")
    return marks.evaluate_all("marks => marks.map(mark => ({...mark.__data__.datum}))")


def test_every_series_can_be_picked_and_one_step_is_a_point_on_its_interval(show, monkeypatch):
    names = [*(f"shop {number:02}" for number in range(29)), HOSTILE]
    y = np.random.default_rng(0).normal(100, 5, (30, 60)) * np.arange(1, 31)[:, None]
    table = {"s": np.repeat(names, 60), "t": np.tile(pd.date_range("2024", periods=60), 30), "y": y.ravel()}
    forecaster = hb.Forecaster(level=0.975, horizon=1).fit(pd.DataFrame(table), target="y", series="s")
    page = show(result := forecaster.forecast(1))
    assert sorted(page.locator("select option").all_inner_texts()) == sorted(names)
    page.select_option("select", label="shop 28")
    page.wait_for_selector("figure svg text:has-text('shop 28')")
    _, _, value, lower, upper = result.table.filter(series="shop 28").row(0)
    assert [(bar["lower"], bar["upper"]) for bar in drawn(page, "rule")] == [
        (pytest.approx(lower), pytest.approx(upper))
    ]
    assert [point["value"] for point in drawn(page, "symbol")] == [pytest.approx(value)]
    assert "97.5% interval" in page.inner_text("figure") and page.locator("img").count() == 0
    monkeypatch.setattr(projection, "MOST_SERIES_DRAWN", 10)
    assert "the 10 largest of the 30 series" in show(forecaster.forecast(1)).inner_text("main")


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_times_are_the_tables_and_a_gap_is_a_gap(show, zone):
    hours = pd.date_range("2024-01-01", periods=400, freq="h", tz=zone)
    table = pd.DataFrame({"t": hours, "y": np.random.default_rng(0).normal(100 + hours.hour, 1)})
    page = show(hb.Forecaster().fit(table.drop(range(350, 370)), target="y").forecast(3))
    first = drawn(page, "symbol")[0]
    assert (
        pd.Timestamp(first["time"], unit="ms")
        == pd.Timestamp(first["when"])
        == pd.Timestamp("2024-01-17 16:00")
    )
    assert "2024-01-17 16:00" in page.inner_text("main") and "20 periods with no value" in page.inner_text(
        "main"
    )
    paths = page.locator("g.mark-line.role-mark > path").evaluate_all(
        "all => all.map(p => p.getAttribute('d'))"
    )
    assert sorted(path.count("M") for path in paths) == [1, 2]
    assert "hour and weekday" in page.locator("figure").nth(1).inner_text()


def test_the_series_that_use_a_baseline_are_named(show):
    noisy = np.random.default_rng(0).normal(100, 5, (2, 40))
    y = np.append(noisy, 10.0 + 3 * np.arange(40))
    table = {"s": np.repeat(["a", "b", "ramp"], 40), "t": np.tile(np.arange(40), 3), "y": y}
    result = hb.Forecaster().fit(table, target="y", series="s").forecast(3)
    assert result.to_dict()["baselines"] == {"linear regression": ["ramp"]}
    assert 'For "ramp", "linear regression" beat the trees' in show(result).inner_text("main")


def test_the_page_says_when_the_history_is_too_short(show):
    result = hb.Forecaster().fit({"t": [1, 2], "y": [3.0, 4.0]}, target="y").forecast(2)
    assert "too short for a backtest" in show(result).inner_text("main")
