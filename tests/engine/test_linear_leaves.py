import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import error_of, mixed

import hornbeam as hb

X = np.linspace(0, 10, 100)[:, None]
LINE = X[:, 0] / 2


@pytest.fixture(params=["DecisionTree", "RandomForest", "ExtraTrees", "GradientBoosting"])
def linear(request):
    return lambda **settings: getattr(hb, request.param + "Regressor")(
        **{"leaves": "linear", "random_state": 0} | settings
    )


@pytest.mark.parametrize("shift", [0, 1.7e9])
def test_a_line_goes_on(linear, shift):
    assert np.abs(linear().fit(X[:70] + shift, LINE[:70]).predict(X[70:] + shift) - LINE[70:]).mean() < 1e-5


def test_a_noisy_line_goes_on(linear):
    noisy = (LINE + np.random.default_rng(seed).normal(0, 0.3, 100) for seed in range(20))
    assert (
        np.mean([np.abs(linear().fit(X[:70], y[:70]).predict(X[70:]) - LINE[70:]).mean() for y in noisy])
        < 0.12
    )


def test_a_bent_line_keeps_its_last_slope(linear):
    y = np.where(X[:, 0] < 4, LINE, 2 - 1.5 * (X[:, 0] - 4))
    assert np.abs(linear().fit(X[:70], y[:70]).predict(X[70:]) - y[70:]).mean() < 0.05


@pytest.mark.parametrize("is_steep", [False, True])
def test_a_narrow_leaf_cannot_shoot_off(linear, is_steep):
    random = np.random.default_rng(0)
    x = np.concatenate([np.linspace(0, 0.005, 40), np.linspace(1, 5, 160)])
    y = np.concatenate([x[:40] * 1000 if is_steep else random.random(40) * 5, random.random(160) * 5])
    assert -5 < linear(min_samples_leaf=1).fit(x[:, None], y).predict([[-3]])[0] < 10


def test_gaps_categories_and_collinear_columns(linear, tmp_path):
    frame, y = mixed(1500)
    frame = frame.with_columns(twice=frame["count"] * 2)
    model, flat = (linear(leaves=leaves).fit(frame[:1000], y[:1000]) for leaves in ("linear", "constant"))
    assert model.score(frame[1000:], y[1000:]) > flat.score(frame[1000:], y[1000:]) - 0.03
    model.save(tmp_path / "model")
    assert (hb.load(tmp_path / "model").predict(frame) == model.predict(frame)).all()


def test_a_monotone_constraint_is_refused(linear):
    assert "monotone" in error_of(lambda: linear(monotonic_cst=[1]).fit(X, LINE))


def test_constant_leaves_say_where_they_go_flat(linear):
    model = linear(leaves="constant").fit(X[:70], LINE[:70])
    with pytest.warns(hb.ExtrapolationWarning, match="30 of 100 rows .* flat"):
        model.predict(X)
    assert (
        model.out_of_range(X).columns[0].above == 30
        and not linear().fit(X[:70], LINE[:70]).out_of_range(X).beyond
    )


def test_the_command_line_picks_linear_leaves_for_a_trend(cli, tmp_path):
    (tmp_path / "past.csv").write_text(
        "year,sales\n" + "".join(f"{1950 + row},{3 + row / 2}\n" for row in range(60))
    )
    (tmp_path / "next.csv").write_text("year\n2050\n")
    assert "linear leaves" in cli("fit", tmp_path / "past.csv", "--target", "sales", "-o", tmp_path / "m").err
    assert float(cli("predict", tmp_path / "m", tmp_path / "next.csv").out.split(",")[-1]) == pytest.approx(
        53
    )
    cli("fit", tmp_path / "past.csv", "--target", "sales", "--leaves", "constant", "-o", tmp_path / "m")
    assert "flat" in cli("predict", tmp_path / "m", tmp_path / "next.csv").err
    assert (
        "sales = -972 + 0.5 * year"
        in cli("rules", tmp_path / "past.csv", "--target", "sales", "--tree", "--leaves", "linear").out
    )


@pytest.mark.parametrize("library", [pd, pl])
def test_dates_held_as_text_are_dates(library):
    days = np.arange("2020-01-01", "2021-01-01", dtype="datetime64[D]").astype(str).tolist()
    model = hb.DecisionTreeRegressor(leaves="linear").fit(
        library.DataFrame({"day": days[:300]}), np.arange(300.0)
    )
    assert model.predict(library.DataFrame({"day": days[-1:]})) == pytest.approx([365])
    assert model.predict(pd.DataFrame({"day": days[-1:]}, dtype="category")) == pytest.approx([365])
    assert '"soon"' in error_of(lambda: model.predict(library.DataFrame({"day": [days[0], "soon"]})))
    labels = hb.DecisionTreeClassifier().fit([[0], [1]], library.Series(days[:2]))
    assert labels.predict([[1]]).tolist() == [days[1]]


@pytest.mark.parametrize("family", ["DecisionTree", "RandomForest", "GradientBoosting"])
def test_linear_leaves_are_explained_by_column(family):
    X = np.random.default_rng(0).normal(size=(2000, 3))
    model = getattr(hb, f"{family}Regressor")(leaves="linear", random_state=0).fit(
        X, 3 * X[:, 0] + (X[:, 1] > 0)
    )
    told = model.explain([[10.0, 1.0, 0.0]])
    shares = {each.column: each.contribution for each in told.contributions}
    assert told.baseline + sum(shares.values()) == pytest.approx(told.prediction)
    assert shares == pytest.approx({"x0": 30, "x1": 0.5, "x2": 0}, abs=0.7)


def test_columns_that_move_together_do_not_shoot_off_where_they_part():
    random = np.random.default_rng(0)
    due, late = random.uniform(0, 1000, 2000), random.normal(0, 30, 2000)
    came, y = due + random.normal(0, 12, 2000), late + random.normal(0, 10, 2000)
    model = hb.RandomForestRegressor(leaves="linear", random_state=0)
    model.fit(np.column_stack([late, due, came]), y + 0.5 * came - 0.48 * due)
    wrapped, later = model.predict([[0, 990, 10], [300, 500, 500]])
    assert abs(wrapped) < 100  # the plane through all three columns gives -470
    assert later == pytest.approx(310, rel=0.1)


def test_a_leaf_that_is_narrow_in_one_column_learns_no_slope_for_its_twin(linear):
    random = np.random.default_rng(0)
    due, late = random.uniform(0, 1000, 2000), random.normal(0, 30, 2000)
    came, y = due + random.normal(0, 12, 2000), late + random.normal(0, 10, 2000)
    model = linear().fit(np.column_stack([late, due, came])[:1500], (y + 0.5 * (came - due))[:1500])
    rows = np.array([[0, 990, 10], [0, 10, 990], [0, 500, 10], [0, 990, 500], [0, 500, 990], [0, 10, 500]])
    beyond = rows + np.array([300, 0, 0])
    assert np.abs(model.predict(rows)).max() < 3 * y.std()
    assert model.predict(beyond) == pytest.approx(np.full(len(rows), 300), abs=3 * y.std())


def test_groups_that_lie_apart_keep_their_own_exact_slopes():
    x = np.concatenate([np.linspace(0, 10, 200), np.linspace(45, 55, 200), np.linspace(90, 100, 200)])
    group = np.repeat([0, 1, 2], 200)
    table = pl.DataFrame({"group": np.array(list("abc"))[group], "x": x})
    y = np.array([0, 900, -400])[group] + np.array([2, -3, 1])[group] * x
    model = hb.DecisionTreeRegressor(leaves="linear", random_state=0).fit(table, y)
    assert model.predict([{"group": "c", "x": 120}]) == pytest.approx([-280], abs=3)


def test_an_exact_difference_of_columns_that_move_together_goes_on(linear):
    random = np.random.default_rng(0)
    cost = random.uniform(0, 1000, 500)
    revenue = cost + random.normal(0, 40, 500)
    model = linear().fit(np.column_stack([revenue, cost]), revenue - cost + random.normal(0, 1, 500))
    assert model.predict([[2000, 1000]]) == pytest.approx([1000], rel=0.02)
