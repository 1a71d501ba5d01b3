"""The pages, driven in a real browser."""

import numpy as np
import polars as pl
import pytest
from pages import cut_off, on_paper

import hornbeam as hb

HOSTILE = "</script><img src=x>"


@pytest.fixture(scope="module")
def hostile(churn):
    table = hb.read_table(churn).with_columns(
        pl.col("contract").replace("Month-to-month", HOSTILE),
        pl.col("region").replace("North", HOSTILE + "'"),
        t=pl.int_range(pl.len()),
    )
    table.rename({"tenure": HOSTILE}).write_csv(path := churn.with_name("hostile.csv"))
    return path


@pytest.mark.parametrize(
    "words",
    [
        "check DATA --target churn",
        "rules DATA --target churn",
        "rules DATA --target monthly_charge --tree",
        "compare DATA --target churn --only contract --only customer_id --only HOSTILE --only exit_reason "
        "--keep exit_reason",
        "fit DATA --target churn --group region --constraint equal_fpr -o MODEL",
        "fit DATA --target contract --model tree -o MODEL",
        "fit DATA --target HOSTILE --model boosting -o MODEL",
        "fit DATA --target churn --model additive -o MODEL",
        "fit DATA --target churn --model scorecard -o MODEL",
        "evaluate MODEL DATA --by contract",
        "explain MODEL DATA --row 2",
        "audit DATA --target churn --group region --model MODEL",
        "forecast DATA --target HOSTILE --time t --horizon 5",
    ],
)
def test_every_report_draws_fits_a_phone_and_paper_and_keeps_text_as_text(
    words, hostile, cli, visit, tmp_path
):
    if "-o MODEL" not in words and "MODEL" in words:
        cli("fit", hostile, "--target", "churn", "--model", "tree", "-o", tmp_path / "m")
    cli(
        *(
            {"DATA": hostile, "MODEL": tmp_path / "m", "HOSTILE": HOSTILE}.get(word, word)
            for word in words.split()
        ),
        "--report",
        tmp_path / "r.html",
    )
    page = visit(tmp_path / "r.html")
    assert page.locator("h1").count() == 1 and page.locator("img").count() == 0
    assert page.locator("figure svg").count() == page.locator("figure").count()
    assert HOSTILE in page.inner_text("main") or words.startswith(("compare", "rules DATA --target monthly"))
    assert page.evaluate("document.documentElement.scrollWidth") <= 390 and "C00002" not in page.content()
    assert cut_off(on_paper(page)) == []


def test_sliders_give_the_audits_counts(visit, tmp_path):
    random = np.random.default_rng(0)
    y, scores, groups = (
        random.integers(2, size=5000),
        random.integers(1, 11, 5000),
        random.choice(["a", "b"], 5000),
    )
    hb.audit(y, scores, sensitive_features=groups, threshold=5).to_html(tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    for slider, thresholds in (
        ("[data-shared]", {"a": 6, "b": 6}),
        ("[data-group=b] input", {"a": 6, "b": 7}),
    ):
        page.locator(slider).press("ArrowRight")
        for name, threshold in thresholds.items():
            shown = [
                int(text.replace(",", ""))
                for text in page.locator(f"[data-group={name}] [data-cell]").all_inner_texts()
            ]
            assert shown == list(
                hb.audit(y, scores, sensitive_features=groups, threshold=threshold)
                .groups[name]
                .counts.values()
            )


def test_rules_sort_and_offer_altair_charts(churn, visit, tmp_path):
    rules = hb.find_rules(churn, "churn")
    rules.to_html(tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    page.get_by_role("button", name="Coverage").press("Enter")
    number, widest = max(enumerate(rules.rules, 1), key=lambda entry: entry[1].rows)
    assert page.inner_text(".rules tbody td").startswith(f"{number}. {widest.text}")
    coverage = page.locator("[data-label=covers]").first.inner_text()
    assert coverage.startswith(f"{widest.share:.0%}") and f"{widest.rows:,} held-out rows" in coverage
    assert "Every share is of the held-out rows" in page.inner_text("main")
    assert [row["rate"] for row in rules.charts()["rules"].to_dict()["datasets"].popitem()[1]] == [
        rule.rate for rule in rules.rules
    ]
    assert (
        "<iframe" in rules._repr_html_()
        and "<iframe" in hb.DecisionTreeClassifier().fit([[0], [1]], [0, 1])._repr_mimebundle_()["text/html"]
    )
