import numpy as np
import polars as pl
import pytest
from samples import AWKWARD_NAME, mixed
from sklearn.metrics import roc_auc_score

import hornbeam as hb

COMPAS_INPUTS = [
    "age",
    "sex",
    "priors_count",
    "juv_fel_count",
    "juv_misd_count",
    "juv_other_count",
    "c_charge_degree",
]


def test_an_additive_model_is_fitted_read_and_turned_into_a_scorecard(cli, churn, tmp_path):
    path = tmp_path / "m"
    fit = cli("fit", churn, "--target", "churn", "--model", "additive", "--interactions", "0", "-o", path)
    assert "Fitted an additive model" in fit.out
    model = hb.load(path)
    assert model.interactions == 0
    tables = cli("export", path).out
    assert all(entry.text in tables for shape in model.shapes().terms for entry in shape.entries)
    assert cli("export", path, "--format", "scorecard").out.strip() == str(model.scorecard())
    refusal = cli(
        "fit", churn, "--target", "churn", "--model", "additive", "--max-depth", "2", "-o", path, status=2
    )
    assert "no depth" in refusal.err


def test_a_saved_scorecard_is_applied_and_audited(cli, churn, tmp_path):
    path = tmp_path / "m"
    cli("fit", churn, "--target", "churn", "--model", "scorecard", "--max-columns", "3", "-o", path)
    cli("predict", path, churn, "--reasons", "2", "-o", tmp_path / "scored.csv")
    scored, card = pl.read_csv(tmp_path / "scored.csv"), hb.load(path)
    assert len(card.sheet().columns) == 3
    assert (
        scored["points"].to_numpy() == card.points(hb.read_table(churn).select(card.feature_names_in_))
    ).all()
    assert set(scored["reason_1"].drop_nulls().str.slice(0, 2)) <= {line.code for line in card.sheet().lines}
    assert "South" in cli("audit", churn, "--target", "churn", "--group", "region", "--model", path).out


def test_compare_finds_that_additive_data_needs_no_more():
    X, y = mixed(700)
    comparison = hb.compare(X.with_columns(y=y), "y")
    assert comparison.best == "additive model"


@pytest.mark.parametrize("classes", [2, 3])
def test_pages_draw_every_term_and_keep_text_as_text(classes, visit, tmp_path):
    X, y = mixed(1500, classes)
    model = hb.AdditiveClassifier(random_state=0).fit(X, y)
    shapes = model.shapes()
    shapes.to_html(tmp_path / "shapes.html")
    page = visit(tmp_path / "shapes.html")
    assert page.locator("figure svg").count() == sum(len(shape.entries) > 1 for shape in shapes.terms)
    assert page.locator("details tbody tr").count() == sum(len(shape.entries) for shape in shapes.terms)
    assert AWKWARD_NAME in page.inner_text("main") and "</script>" in page.text_content("main")
    if classes == 2:
        model.scorecard().to_html(tmp_path / "card.html")
        points = visit(tmp_path / "card.html").locator(".scorecard table").first.locator("td:nth-child(3)")
        assert points.all_inner_texts() == [str(line.points) for line in model.scorecard().sheet().lines]


def test_five_columns_rank_defendants_better_than_compas(public):
    people = hb.read_table(public / "raw" / "compas-scores-two-years.csv")
    X, y = people.select(COMPAS_INPUTS), people["two_year_recid"].to_numpy()
    scores, folds = np.empty(len(y)), np.arange(len(y)) % 5
    for fold in range(5):
        card = hb.Scorecard(5, random_state=0).fit(X.filter(folds != fold), y[folds != fold])
        scores[folds == fold] = card.decision_function(X.filter(folds == fold))
    assert roc_auc_score(y, scores) > 0.72 > roc_auc_score(y, people["decile_score"])
