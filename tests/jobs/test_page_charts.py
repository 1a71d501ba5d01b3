"""Charts: what they leave out, their figures without a mouse, the dark theme and paper."""

import datetime
import re

import numpy as np
import polars as pl
import pytest
from pages import cut_off, on_paper

import hornbeam as hb
from hornbeam.explain.dependence import Dependence, partial_dependence
from hornbeam.report.charts import charts_of
from hornbeam.report.labels import LONGEST_LABEL, shortened_apart


def figures_of(page):
    """The first chart's table, opened by keyboard."""
    if not page.locator("figure details[open]").count():
        page.locator("figure summary").first.press("Enter")
    page.wait_for_selector("figure td")
    return [row.split("\t") for row in page.locator("figure tbody tr").all_inner_texts()]


def test_of_many_classes_those_that_move_most_are_drawn_and_counted(show):
    labels = [f"c{number}" for number in range(26)]
    means = np.outer([0, 1], np.arange(26)) * 0.0136294824
    page = show(Dependence("x", "number", [0, 1], labels, means, are_shares=True))
    assert "8 of 26 classes" in page.inner_text("figure")
    assert {row[0] for row in figures_of(page)} == set(labels[-8:]) and ["c25", "1", "34.1%"] in figures_of(
        page
    )


def test_a_weak_column_is_drawn_on_the_scale_of_a_strong_one(cli, visit, tmp_path):
    strong, weak = np.random.default_rng(0).random((2, 600))
    pl.DataFrame({"strong": strong, "weak": weak, "y": 100 * strong + 20 * weak}).write_csv(
        data := tmp_path / "t.csv"
    )
    cli(
        "fit",
        data,
        "--target",
        "y",
        "--keep",
        "strong",
        "-o",
        tmp_path / "m",
        "--report",
        tmp_path / "r.html",
    )
    lines = visit(tmp_path / "r.html").locator("[data-chart*=dependence] .mark-line path")
    heights = lines.evaluate_all("lines => lines.map((line) => line.getBBox().height)")
    assert heights[1] / heights[0] == pytest.approx(0.2, abs=0.07)


def test_additive_curves_share_a_scale_and_show_a_pile_of_zeros_and_the_clock(show):
    random = np.random.default_rng(0)
    debt, hours = random.random(3000) * (random.random(3000) < 0.3), random.integers(24, size=3000)
    X = pl.DataFrame({"debt": debt, "at": map(datetime.time, hours)})
    page = show(hb.AdditiveRegressor(random_state=0).fit(X, 100 * debt + 20 * hours / 23).shapes())

    def box(column, marks):
        drawn = page.locator(f"[data-chart$='shape: {column}'] .role-mark{marks}")
        return drawn.first.evaluate(
            "marks => { const {width, height} = marks.getBBox(); return {width, height} }"
        )

    assert box("at", ".mark-rule")["height"] / box("debt", ".mark-rule")["height"] == pytest.approx(
        0.2, abs=0.03
    )
    zeros = box("debt", ".mark-rect > path")
    assert zeros["width"] > 3 and zeros["height"] > 30
    assert "12:00" in page.locator("[data-chart$='shape: at'] text").all_text_contents()


def test_pairs_share_one_scale_of_colour():
    X = np.random.default_rng(0).choice([-1.0, 1.0], (2000, 4))
    shapes = (
        hb.AdditiveRegressor(random_state=0).fit(X, 10 * X[:, 0] * X[:, 1] + 3 * X[:, 2] * X[:, 3]).shapes()
    )
    grids = [spec["layer"][0] for name, spec in charts_of(shapes).items() if "&" in name]
    reaches = [grid["encoding"]["color"]["scale"]["domain"][-1] for grid in grids]
    assert len(reaches) > 1 and reaches == pytest.approx([10] * len(reaches), rel=0.1)


def test_a_0_1_targets_rates_stand_apart_from_its_label(show):
    random = np.random.default_rng(0)
    x = random.random(3000)
    table = pl.DataFrame({"x": x, "y": (random.random(3000) < 0.8 * x).astype(int)})
    for tree in (False, True):
        text = show(hb.find_rules(table, "y", tree=tree)).inner_text("main")
        assert re.search(r"\d%", text) and not re.search(r"(?<![\d.,])[01] \d+%", text)


def test_dates_are_drawn_as_written_in_any_zone(show):
    page = show(Dependence("x", "date", ["2024-01-01", "2024-01-01 18:30:00"], ["y"], np.c_[[1, 2.0]], False))
    assert figures_of(page) == [["2024-01-01 00:00", "1"], ["2024-01-01 18:30", "2"]]


def test_times_of_day_are_drawn_by_the_clock(show):
    X = pl.DataFrame({"at": [datetime.time(6), datetime.time(18, 30)] * 20})
    model = hb.DecisionTreeRegressor().fit(X, [1.0, 2.0] * 20).model_
    page = show(partial_dependence(model, np.c_[[6 * 3600, 18.5 * 3600]], 0, 1))
    assert figures_of(page) == [["06:00", "1"], ["18:30", "2"]]
    assert "12:00" in page.locator("figure text").all_text_contents()


def test_long_names_stay_apart(show):
    names = [
        f"How likely are you to {verb} our product in the next year?" for verb in ("buy", "sell", "buy more")
    ]
    names += ["x" * 40, "x" * 41, 'short "one"']
    short = shortened_apart(names)
    assert all(len(text) <= LONGEST_LABEL for text in short.values()) and "sell" in short[names[1]]
    assert len({short[name] for name in names[:3]}) == 3
    page = show(Dependence("x", "category", names, ["y"], np.arange(6.0)[:, None], False))
    assert set(short.values()) <= set(page.locator("figure text").all_text_contents())
    assert {row[0] for row in figures_of(page)} == set(names)


def test_a_forecasts_figures_follow_its_menu_and_keep_their_hours(show):
    hours = [datetime.datetime(2024, 1, 1) + datetime.timedelta(hours=hour) for hour in range(60)]
    rows = [{"s": f"s{s}", "t": t, "y": 100.0 * s + t.hour % 5} for s in range(1, 31) for t in hours]
    result = hb.Forecaster().fit(pl.DataFrame(rows), target="y", time="t", series="s").forecast(1)
    page = show(result)
    assert page.locator("figure option").count() == 30
    assert page.locator(".role-legend-label text").all_text_contents()[:2] == ["history", "forecast"]
    page.select_option("figure select", label="s7")
    (ahead,) = [row for row in figures_of(page) if "forecast" in row]
    expected = result.table.filter(series="s7").row(0, named=True)
    assert ahead[0].startswith("2024-01-03 12:00")
    assert [float(cell) for cell in ahead[2:]] == pytest.approx(
        [expected[name] for name in ("value", "lower", "upper")], rel=1e-4
    )
    assert page.locator("figure .mark-rule.role-mark line").count() == 1  # the interval of the one step
    page.get_by_label("Search these rows").press_sequentially("S17")
    assert page.locator(".search + .scroll tbody tr:visible td:first-child").all_text_contents() == ["s17"]


def test_an_audit_fits_a_phone_and_paper_and_has_a_dark_theme(show):
    random = np.random.default_rng(0)
    scores, groups = random.random(900), random.choice(["a", "b", "an_unbroken_name_" * 4], 900)
    page = show(hb.audit(random.random(900) < scores, scores, sensitive_features=groups, threshold=0.5))

    def lightness(selector, style):
        colour = page.locator(selector).first.evaluate(f"element => getComputedStyle(element).{style}")
        return int(colour.removeprefix("rgb(").split(",")[0])

    assert cut_off(page) == []
    page.emulate_media(color_scheme="dark")
    assert lightness("body", "backgroundColor") < 50 and lightness("figure text", "fill") > 150
    assert cut_off(on_paper(page)) == []
    assert lightness("body", "backgroundColor") == 255 and lightness("figure text", "fill") < 110


def test_the_gains_of_a_list_end_at_its_coverage(churn):
    rules = hb.find_rules(churn, "churn")
    end, covered = charts_of(rules)["gains"]["data"]["values"][-1], rules.coverage["above"]
    assert (end["covered"], end["caught"]) == pytest.approx((covered.share, covered.case_share))
