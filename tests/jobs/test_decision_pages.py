"""The pages of fits, evaluations and audits say what the terminal says, in a real browser."""

import numpy as np
import polars as pl
import pytest

import hornbeam as hb


def scored(rows=5000):
    random = np.random.default_rng(0)
    scores = random.beta(1, 8, rows)
    return random.random(rows) < scores, scores, random.choice(["a", "b", "c"], rows)


def cards(page):
    return {
        card.get_attribute("data-group"): [
            int(text.replace(",", "")) for text in card.locator("[data-cell]").all_inner_texts()
        ]
        for card in page.locator(".card").all()
    }


def counts(audit):
    return {name: list(rates.counts.values()) for name, rates in audit.groups.items()}


@pytest.mark.parametrize("label", ["0.1234", "0.5", "as audited"])
def test_cards_open_on_the_audited_counts_and_return_to_them(label, show):
    y, scores, groups = scored()
    if label == "0.1234":
        audit = hb.audit(y, scores, sensitive_features=groups, threshold=0.1234)
    else:
        decided = scores > 0.5 if label == "0.5" else np.roll(y, 1)
        audit = hb.audit(y, decided, sensitive_features=groups, scores=scores)
    page = show(audit)
    shown = page.locator(".sliders > .slider b")
    assert cards(page) == counts(audit) and shown.inner_text() == label
    page.locator("[data-shared]").fill("40")
    assert cards(page) == counts(
        hb.audit(y, scores, sensitive_features=groups, threshold=float(shown.inner_text()))
    )
    page.locator("[data-group=b] input").press("ArrowRight")
    assert shown.inner_text() == "set by group"
    page.click("[data-reset]")
    assert cards(page) == counts(audit)
    opening = page.input_value("[data-group=b] input")
    page.locator("[data-shared]").fill("10")
    page.goto("data:text/html,away")
    page.go_back()
    assert cards(page) == counts(audit) and page.input_value("[data-group=b] input") == opening


def test_the_widest_gap_names_its_groups_and_sets_small_ones_apart(show):
    y, scores, groups = scored()
    groups[:8], groups[8:16] = "x", "z"
    audit = hb.audit(
        y, scores + (groups == "x") + 0.05 * (groups == "b"), sensitive_features=groups, threshold=0.2
    )
    rates = sorted((audit.groups[name].fpr, name) for name in "abc")
    text = show(audit).inner_text(".gaps")
    assert f'FPR {100 * (rates[2][0] - rates[0][0]):.1f} points ("b" over "{rates[0][1]}")' in text
    assert 'left out: "x", "z"' in text


def test_groups_that_are_not_shown_are_counted(show):
    y, scores, _ = scored()
    page = show(
        hb.audit(y, scores, sensitive_features=[f"g{row % 50}" for row in range(5000)], threshold=0.2)
    )
    assert page.locator(".card").count() == 40 and "40 of 50 groups" in page.inner_text("main")


def test_a_threshold_can_be_dragged_against_costs_or_a_budget(show):
    y, scores, _ = scored()
    page = show(hb.evaluate(y, scores > 0.5, scores))

    def threshold():
        found = float(page.inner_text("#threshold data"))
        selected = scores >= found
        assert page.inner_text("[data-fact=selected]").startswith(f"{selected.sum():,} (")
        assert page.inner_text("[data-fact=caught]").startswith(f"{(selected & y).sum():,} (")
        return found

    assert threshold() == 0.5 and "Gains" in page.inner_text("main") and "--" not in page.inner_text("main")
    page.fill("[name=miss]", "9")
    page.click("[name=cheapest]")
    selected = scores >= threshold()
    assert threshold() == pytest.approx(0.1, abs=0.04)
    assert float(page.inner_text("[data-fact=cost]")) == pytest.approx(
        np.mean(9 * (y & ~selected) + (~y & selected)), abs=1e-3
    )
    page.fill("[name=budget]", "20")
    assert 0.185 <= np.mean(scores >= threshold()) <= 0.2
    page.click("#threshold svg", position={"x": 20, "y": 20})
    assert threshold() < 0.02


def test_a_small_cost_of_fairness_is_drawn_small(cli, churn, visit, tmp_path):
    terms = "--group", "region", "--constraint", "equal_fpr", "--report", tmp_path / "r.html"
    cli("fit", churn, "--target", "churn", "--trees", 10, "-o", tmp_path / "m", *terms)
    page = visit(tmp_path / "r.html")
    ticks = page.locator("[data-chart$=trade_off] .role-axis-label").last.locator("text").all_text_contents()
    accuracies = [float(tick.removesuffix("%")) for tick in ticks]
    assert min(accuracies) > 70 and np.ptp(accuracies) >= 1.5
    assert page.locator("[data-chart$=selection_rate] svg").count() == 1


@pytest.mark.parametrize("classes", [26, 45])
def test_many_classes_get_the_commonest_confusions_and_a_matrix_that_fits(classes, show):
    labels = np.array([f"a long name of class {number}" for number in range(classes)])
    y = np.arange(3000) % classes
    page = show(
        hb.evaluate(labels[y], labels[np.where((y == 3) | (np.arange(3000) % 7 == 0), (y + 1) % classes, y)])
    )
    assert page.locator("tbody tr").first.locator("td").all_inner_texts()[:2] == [labels[3], labels[4]]
    assert page.locator(".compact tbody tr").count() == min(classes, 30)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator(".compact tbody th").first.bounding_box()["width"] > 50
    assert ("30 of 45 classes" in page.inner_text("main")) == (classes > 30)


def test_pages_name_the_class_the_row_the_gaps_and_the_periods(cli, churn, visit, tmp_path):
    def text_of(*words):
        cli(*words, "--report", tmp_path / "r.html")
        page = visit(tmp_path / "r.html")
        page.set_viewport_size({"width": 1000, "height": 800})  # a phone shows headings beside each cell
        return page.inner_text("main")

    model, terms = tmp_path / "m", ["--group", "region", "--constraint", "equal_fpr", "--tolerance", 0.03]
    fitted = text_of("fit", churn, "--target", "churn", "--trees", 10, "-o", model, *terms)
    assert all(
        each in fitted for each in ('"churn" = "yes"', "PPV gap", 'probability of "yes"', "a tolerance of 3")
    )
    assert "Pass --threshold 0." in text_of(
        "fit", churn, "--target", "churn", "--trees", 3, "-o", tmp_path / "plain"
    )
    explained = text_of("explain", model, churn, "--row", 7)
    assert "for row 7" in explained and 'of "yes"' in explained and 'threshold for "' in explained
    table = hb.read_table(churn).with_columns(year=2020 + pl.int_range(pl.len()) // 2000)
    table.with_columns(tenure=pl.col("tenure") + 30 * (pl.col("year") == 2022)).write_csv(
        tmp_path / "later.csv"
    )
    evaluated = text_of("evaluate", model, tmp_path / "later.csv", "--by", "year")
    assert '2022\t"tenure" (PSI' in evaluated and '2021\t"tenure"' not in evaluated
    assert "Shift of the main columns" in evaluated
