import io
import json
import re
import zipfile

import numpy as np
import polars as pl
import pytest
from samples import error_of, into_sqlite, mixed, numeric, outcome
from sklearn.utils.estimator_checks import parametrize_with_checks

import hornbeam as hb
from hornbeam.train.additive import constants
from hornbeam.train.additive.groupings import joined

CURVES = [np.sin, lambda x: x / 2, lambda x: (x > 0.5) * 1.0, lambda x: x**2 / 3, np.zeros_like]


def planted(rows, seed, classify=False):
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, (rows, len(CURVES)))
    X[:, 1] = (X[:, 0] + 2 * X[:, 1]) / 3
    parts = np.column_stack([curve(cells) for curve, cells in zip(CURVES, X.T, strict=True)])
    y = parts.sum(axis=1) + random.logistic(size=rows)
    return X, y > 0.8 if classify else y, parts - parts.mean(axis=0)


def fitted(X, y, classify, **parameters):
    return (hb.AdditiveClassifier if classify else hb.AdditiveRegressor)(random_state=0, **parameters).fit(
        X, y
    )


def score_of(model, X):
    return model.decision_function(X) if hasattr(model, "classes_") else model.predict(X)


def share_within_bands(model, X, parts):
    terms = model.model_.additive.terms
    errors = np.column_stack([term.errors[term.cells(X), 0] for term in terms])
    return (np.abs(model.term_values(X) - parts) <= errors).mean(axis=0)


@pytest.fixture(scope="module", params=[0, 2, 3])
def on_mixed(request):
    X, y = mixed(1500, request.param)
    new = mixed(200, seed=1)[0].with_columns(pl.col("level", "wide").replace({"plain": "new", "w7": "new"}))
    return fitted(X, y, bool(request.param)), new


@parametrize_with_checks(
    [
        hb.AdditiveClassifier(n_estimators=10, learning_rate=0.3),
        hb.AdditiveRegressor(n_estimators=10, learning_rate=0.3),
    ],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "weights are not equivalent to repeated rows"
        for kind in ("dense", "sparse")
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classify", [False, True])
def test_bands_hold_planted_curves_and_no_pair_is_invented(classify):
    held = []
    for seed in range(4):
        X, y, parts = planted(4000, seed, classify)
        model = fitted(X, y, classify)
        assert model.term_names_ == [f"x{place}" for place in range(len(CURVES))]
        assert max(term.errors[:, 0] @ term.rows for term in model.model_.additive.terms) < 0.4 * len(y)
        held.append(share_within_bands(model, X, parts))
    assert np.mean(held) > 0.93 and np.mean(held, axis=0).min() > 0.85


def test_bags_of_a_large_table_take_few_folds_and_their_bands_still_hold(monkeypatch):
    monkeypatch.setattr(constants, "ROWS_IN_A_BAG", 2500)
    X, y, parts = planted(20_000, 0)
    assert share_within_bands(fitted(X, y, False), X, parts).mean() > 0.85


def test_a_pair_with_no_curves_of_its_own_is_found_and_holds_nothing_else():
    X, y, _ = planted(3000, 0)
    y = y + 2 * np.sign(X[:, 4]) * np.sign(X[:, 3])
    model = fitted(X, y, False)
    (pair,) = model.model_.additive.terms[len(CURVES) :]
    assert {axis.feature for axis in pair.axes} == {3, 4}
    sums = (pair.values[:, 0] * pair.weights).reshape(pair.shape)
    assert max(np.abs(sums.sum(axis=axis)).max() for axis in (0, 1)) < 0.001 * len(X)
    assert model.score(X, y) > fitted(X, y, False, interactions=0).score(X, y) + 0.3
    assert np.allclose(model.shap_values(X[:50]).sum(axis=1) + model.expected_value_, model.predict(X[:50]))


@pytest.mark.filterwarnings("ignore::hornbeam.ExtrapolationWarning")
def test_tables_trees_sql_and_saved_file_agree(on_mixed, tmp_path):
    model, X = on_mixed
    assert np.allclose(model.term_values(X).sum(axis=1) + model.intercept_, score_of(model, X), 0, 1e-12)
    model.save(tmp_path / "m")
    loaded = hb.load(tmp_path / "m")
    assert (outcome(loaded, X) == outcome(model, X)).all() and str(loaded.shapes()) == str(model.shapes())
    query = model.to_sql("data", "sqlite")
    rows = pl.read_database(query, into_sqlite(X))
    got = rows.select("^probability_.*$") if hasattr(model, "classes_") else rows["prediction"]
    assert np.allclose(got.to_numpy(), outcome(model, X))
    assert json.loads(model.to_json())["method"] == "additive"


def test_each_curve_is_one_flat_case():
    model = fitted(*planted(2000, 0)[:2], False)
    query = model.to_sql("data", "duckdb")
    assert "THEN CASE" not in query
    assert all(len(term.values) <= 40 for term in model.model_.additive.terms)


def test_sql_puts_each_level_beside_its_printed_value():
    model = fitted(pl.DataFrame({"home": list("abcdef") * 50}), np.arange(300) % 6 + 0.5, False)
    written = re.findall(r"WHEN '(\w)' THEN \(?([-.e\d]+)", model.to_sql("data", "duckdb"))
    assert {level: float(value) for level, value in written} == {
        re.search(r'"(\w)"', entry.text)[1]: entry.values[0] for entry in model.shapes()["home"].entries
    }


def test_printed_terms_add_up_to_the_prediction():
    X, y = numeric(2000)
    model = fitted(X, y, False)
    shapes = model.shapes()
    assert any(len(shape.columns) == 2 for shape in shapes.terms)
    text = str(shapes)
    totals = np.full(len(X), float(re.search(r"prediction is (\S+),", text)[1]))
    for shape in shapes.terms:
        for entry in shape.entries:
            printed = re.search(rf"(?m)^  {re.escape(entry.text)} +([+-]\S+)", text)[1]
            meets = [each.matches(X[:, int(each.column.name[1:])]) for each in entry.conditions]
            assert np.all(meets, axis=0).sum() == entry.rows
            totals += np.all(meets, axis=0) * float(printed)
    assert np.allclose(totals, model.predict(X), 0, 1e-12)
    assert np.abs(model.term_values(X).mean(axis=0)).max() < 0.001
    explanation = model.explain(X, 3)
    assert {each.column: each.contribution for each in explanation.contributions} == dict(
        zip(model.term_names_, model.term_values(X)[3], strict=True)
    )
    assert explanation.baseline == model.intercept_


def test_missing_cells_and_rare_levels_have_their_own_entries():
    random = np.random.default_rng(0)
    x, level = random.normal(size=1000), np.array(["a", "b"] * 480 + [f"rare {each}" for each in range(40)])
    x[::10] = np.nan
    y = 3 * np.isnan(x) + 2 * np.char.startswith(level, "rare") + random.normal(size=1000) / 5
    model = fitted(pl.DataFrame({"x": x, "level": level}), y, False)
    asked = pl.DataFrame({"x": [0.0, None, 0.0], "level": ["a", "a", "never seen"]})
    assert model.predict(asked) == pytest.approx([0, 3, 2], abs=0.15)


def test_a_monotone_curve_never_turns_back():
    X, y = numeric(2000, classes=2)
    model = fitted(X, y, True, monotonic_cst=[-1, 1, 0, 0, 0, 0])
    for each in (model, model.scorecard()):
        for place, sign in (0, -1), (1, 1):
            rows = np.repeat(X[:20], 50, axis=0)
            rows[:, place] = np.tile(np.linspace(-3, 3, 50), 20)
            assert (sign * np.diff(each.decision_function(rows).reshape(20, 50)) >= 0).all()


def test_weights_losses_groups_and_threads():
    X, y, _ = planted(2000, 0)
    is_high = np.arange(len(y)) % 2
    model = hb.AdditiveRegressor(random_state=0).fit(X, y + 10 * is_high, sample_weight=1 + 8 * is_high)
    assert model.predict(X).mean() == pytest.approx(y.mean() + 9, abs=0.2)
    assert (y < fitted(X, y, False, loss="quantile", quantile=0.8).predict(X)).mean() == pytest.approx(
        0.8, abs=0.03
    )
    counts = np.random.default_rng(0).poisson(np.exp(X[:, 0]))
    assert np.abs(fitted(X, counts, False, loss="poisson").term_values(X)[:, 0] - X[:, 0]).mean() < 0.12
    assert (fitted(X, y, False, n_jobs=1).predict(X) == fitted(X, y, False, n_jobs=3).predict(X)).all()

    people, noise = np.repeat(np.arange(100), 20), np.random.default_rng(1).normal(size=(100, 4))
    repeated = np.column_stack([noise[people, 1:], X[:, 0]])
    apart = hb.AdditiveRegressor(random_state=0).fit(repeated, noise[people, 0], groups=people)
    by_heart = hb.AdditiveRegressor(random_state=0).fit(repeated, noise[people, 0])
    assert apart.score(repeated, noise[people, 0]) < 0.6 < 0.9 < by_heart.score(repeated, noise[people, 0])


def test_joining_neighbours_is_wards_method():
    random = np.random.default_rng(0)
    values, weights = random.normal(size=(12, 2)), random.uniform(1, 5, 12)

    def error(labels):
        means = np.array([np.average(values[labels == each], 0, weights[labels == each]) for each in labels])
        return weights @ ((values - means) ** 2).sum(axis=1)

    labels = np.arange(12)
    for most in range(11, 0, -1):
        labels = min((labels - (labels > each) for each in range(most)), key=error)
        assert (joined(values, weights, 0, most, 0.0) == labels).all()


def test_a_file_whose_tables_are_not_its_trees_is_refused(tmp_path):
    fitted(*numeric(), False).save(tmp_path / "m")
    with (
        zipfile.ZipFile(io.BytesIO((tmp_path / "m").read_bytes())) as old,
        zipfile.ZipFile(tmp_path / "m", "w") as new,
    ):
        header = json.loads(old.read("model.json"))
        header["additive"]["terms"][0]["values"][0][0] += 1
        for name in old.namelist():
            new.writestr(name, json.dumps(header) if name == "model.json" else old.read(name))
    assert "damaged" in error_of(lambda: hb.load(tmp_path / "m"))


def test_bad_requests_are_named():
    assert "two classes" in error_of(fitted(*numeric(classes=3), True).scorecard)
    assert "interactions" in error_of(lambda: fitted(*numeric(), False, interactions=-1))
    model = fitted(*numeric(columns=12, classes=2), True)
    assert "max_columns" in error_of(lambda: model.scorecard(11))
    assert "points_to_double" in error_of(lambda: model.scorecard(points_to_double=0))


def test_empty_and_constant_columns_add_nothing():
    X, y = numeric(300, classes=2)
    X[:, 3], X[:, 4], X[::2, 5], X[1::2, 5] = np.nan, 7, np.nan, 1
    model = fitted(X, y, True)
    assert not model.term_values(X)[:, 3:5].any()
    assert not {"x3", "x4"} & set(model.scorecard().sheet().columns)
    assert (fitted(X, np.full(300, 2.5), False).predict(X) == 2.5).all()


def test_exposure_multiplies_the_mean():
    random = np.random.default_rng(0)
    X, years = random.uniform(-1, 1, (3000, 2)), random.uniform(0.1, 5, 3000)
    claims = random.poisson(years * np.exp(X[:, 0]))
    model = hb.AdditiveRegressor(loss="poisson", random_state=0).fit(X, claims, exposure=years)
    assert np.abs(np.log(model.predict(X)) - X[:, 0]).mean() < 0.06
    assert model.predict(X, exposure=years).sum() == pytest.approx(claims.sum(), rel=0.001)


@pytest.mark.parametrize("classify", [False, True])
def test_bands_hold_on_lines_of_two_or_three_rows(classify):
    held = []
    for seed in range(8):
        random = np.random.default_rng(seed)
        x, level, effects = random.normal(size=600), random.integers(2, size=600), random.normal(size=8)
        level[:18], x[-2:] = np.repeat(np.arange(2, 8), 3), np.nan
        truth = np.column_stack([np.nan_to_num(x, nan=1.5), effects[level]])
        y = truth.sum(axis=1) + random.logistic(size=600)
        X = pl.DataFrame({"x": x, "level": [f"l{each}" for each in level]})
        model = fitted(X, y > 0 if classify else y, classify, interactions=0)
        misses, rows = np.abs(model.term_values(X) - truth + truth.mean(axis=0)), model._encode(X)
        for place, (term, few) in enumerate(zip(model.model_.additive.terms, ([-1], range(18)), strict=True)):
            held.append(np.mean(misses[few, place] <= term.errors[term.cells(rows[few]), 0]))
    assert np.mean(held) > 0.9


def test_the_straight_start_helps_on_few_rows_of_related_columns(monkeypatch):
    random = np.random.default_rng(0)
    X = random.normal(size=(5000, 6)) + random.normal(size=(5000, 1))
    truth = X @ [1, -1, 1, -1, 0.5, 0]
    y = truth + random.normal(size=5000)

    def error():
        return np.mean((fitted(X[:800], y[:800], False).predict(X[:800]) - truth[:800]) ** 2)

    with_start = error()
    monkeypatch.setattr(constants, "MOST_STRAIGHT_ROWS", 0)
    assert with_start < 0.9 * error()
