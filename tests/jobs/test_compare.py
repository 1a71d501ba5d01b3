"""The figures of `compare` and of `fit` against models that are fitted plainly and tested on unseen rows."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import cross_val_predict

import hornbeam as hb
from hornbeam.model.schema import Target
from hornbeam.train.outcome import outcome_of
from hornbeam.train.rows import FOLDS, cross_validation

pytestmark = pytest.mark.filterwarnings("ignore::hornbeam.ExtrapolationWarning")


def curved(rows):
    random = np.random.default_rng(0)
    a, b, c, d = random.uniform(-2, 2, (4, rows))
    return pl.DataFrame(
        {"a": a, "b": b, "c": c, "d": d, "y": np.sin(2 * a) + b * c + random.normal(size=rows)}
    )


def test_quick_forms_err_about_as_much_as_real_fits_on_the_same_folds():
    table = curved(2500)
    X, y = table.drop("y").to_numpy(), table["y"].to_numpy()
    folds = cross_validation(outcome_of(Target("y"), y), FOLDS, seed=0)
    losses = {model.name: model.loss for model in hb.compare(table, "y").models}
    for name, estimator, tolerance in [
        ("tree, leaves of 20", hb.DecisionTreeRegressor(min_samples_leaf=20), 1e-9),
        ("additive model", hb.AdditiveRegressor(), 0.03),
        ("forest", hb.RandomForestRegressor(), 0.03),
        ("boosting", hb.GradientBoostingRegressor(), 0.05),
    ]:
        errors = cross_val_predict(estimator.set_params(random_state=0), X, y, cv=folds) - y
        assert losses[name] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=tolerance), name


def test_a_large_table_tests_one_fold_and_says_so():
    table = curved(20_000)
    result = hb.compare(table, "y")
    assert (result.folds, result.tested_rows) == (1, 4000) and "4,000 of 20,000 rows" in str(result)
    random, baseline = np.random.default_rng(0), result.models[0]
    spread = np.std([random.choice(table["y"], 4000).std() for _ in range(300)])
    assert baseline.spread == pytest.approx(spread, rel=0.2)


def test_few_groups_are_all_tested_however_many_rows_they_have(monkeypatch):
    monkeypatch.setattr("hornbeam.jobs.compare.ENOUGH_TESTED_ROWS", 100)
    shops = np.arange(1000) % 5
    table = curved(1000).with_columns(pl.col("y") + 3 * shops, shop=np.char.add("s", shops.astype(str)))
    result = hb.compare(table, "y", split_by="shop")
    y = table["y"].to_numpy()
    by_shop = [np.mean((y[shops == shop] - y[shops != shop].mean()) ** 2) for shop in range(5)]
    baseline, reach = result.models[0], np.std(by_shop) / np.sqrt(5)
    assert result.tested_rows == 1000
    assert (baseline.loss + baseline.spread) ** 2 == pytest.approx(np.mean(by_shop) + reach)


@pytest.mark.parametrize("levels", [5, 300])
def test_noise_gets_the_baseline(levels):
    random = np.random.default_rng(0)
    table = {
        f"x{place}": np.char.add("k", random.integers(levels, size=1500).astype(str)) for place in range(6)
    }
    assert hb.compare(table | {"y": random.random(1500) < 0.2}, "y").recommended == "the majority"


def test_a_forest_with_wide_categories_is_not_flattered(cli, public, tmp_path):
    """Out of bag, its Brier score is about a tenth too low."""
    table = pl.read_parquet(public / "amazon_access.parquet").sample(fraction=1, shuffle=True, seed=0)[:1500]
    table.write_parquet(path := tmp_path / "t.parquet")
    fit = cli("fit", path, "--target", "ACTION", "--model", "forest", "-o", tmp_path / "m", "--json").json
    X, y = table.drop("ACTION").to_pandas(), table["ACTION"].to_numpy()
    shares = cross_val_predict(hb.RandomForestClassifier(random_state=0), X, y, cv=10, method="predict_proba")
    expected = brier_score_loss(y == np.unique(y)[1], shares[:, 1])
    assert fit["metrics"]["brier"] > 0.97 * expected
    assert hb.compare(table, "ACTION").models[-2].loss > 0.97 * expected


def test_boosting_is_not_called_worse_for_want_of_depth(public):
    """A real fit errs about a tenth less than the forest here."""
    table = (
        pl.read_parquet(public / "flights.parquet")
        .drop(["dep_time", "dep_delay", "arr_time", "air_time", "time_hour"])
        .drop_nulls("arr_delay")
    )
    assert hb.compare(table.sample(fraction=1, shuffle=True, seed=0), "arr_delay").models[-1].within_noise


def test_boosting_is_recommended_where_its_derived_columns_decide(public):
    """Real fits of the forest and the additive model err 7% and 11% more than one of boosting here."""
    table = pl.read_parquet(public / "amazon_access.parquet").sample(fraction=1, shuffle=True, seed=0)
    result = hb.compare(table[:20_000], "ACTION")
    assert result.best == result.recommended == "boosting"
